"""Finds, once a recording has ended, which reads were polls and which stores of other cores they saw.

A line polls if it reads bytes that another core stores to, and either it decides the end of a waiting loop, or some
core spun there and went on as soon as it saw a store. Any other read of such bytes stays a race.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from perfmodel.engine.checks.order import ub_footprint
from perfmodel.engine.record.exchange import ExchangeLog, Issued
from perfmodel.engine.record.waiting_loops import WaitingLoop
from perfmodel.model.gm_accesses import GmAccesses
from perfmodel.model.intervals import Span
from perfmodel.model.program import Call, Copy, GlobalArray, Program, ScalarAccess, operand_count

LoopAt = Callable[[str], WaitingLoop | None]
"""For the line of a read, the waiting loop whose end it decides."""

Moment = tuple[int, int, int]
"""A tick, a core and a command index, which sort as the commands ran."""

_RECENT_WRITERS = 16


class Look(NamedTuple):
    """One scalar read of a flag."""

    read: int
    fetch: int
    """The command that reads GM: the same one, or the copy that brought the value to UB."""
    span: Span
    seen: tuple[Issued, ...] = ()
    """The stores of other cores, in the same phase, that the value comes from."""


class Moments:
    """When commands ran. One that never did comes after all the others."""

    def __init__(self, log: ExchangeLog) -> None:
        self._never = len(log.runs) + 1
        self._runs: dict[int, list[tuple[int, int]]] = defaultdict(list)
        self._reads: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for tick, (cores, end) in enumerate(log.runs):
            for core in cores:
                self._runs[core].append((end, tick))
        for cores, end, ticks in log.reads:
            for core in cores:
                self._reads[core].append((end, ticks))

    def of_run(self, core: int, index: int) -> Moment:
        return self._tick(self._runs[core], index), core, index

    def of_scalar_read(self, core: int, index: int) -> Moment:
        return self._tick(self._reads[core], index), -1, index

    def _tick(self, ends: list[tuple[int, int]], index: int) -> int:
        position = bisect_left(ends, (index + 1,))
        return ends[position][1] if position < len(ends) else self._never


class _Stores:
    """Tells which stores some bytes came from at a moment."""

    def __init__(self, programs: Sequence[Program], arrays: Sequence[GlobalArray], log: ExchangeLog, moments: Moments):
        accesses = GmAccesses.of(programs, arrays)
        self._table = accesses.where(np.flatnonzero(accesses.writes))
        self._ends = self._table.start + (self._table.bursts - 1) * self._table.pitch + self._table.burst_bytes
        self._idle, self._moments = log.idle_atomics, moments
        self._versions: dict[tuple[Span, int], tuple[list[Moment], list[tuple[Issued, ...]], set[int]]] = {}

    def versions(self, span: Span, phase: int) -> tuple[list[Moment], list[tuple[Issued, ...]], set[int]]:
        """The stores' moments, what the bytes come from before the first and after each, and the storing cores."""
        if (span, phase) not in self._versions:
            table, (low, high) = self._table, span
            rows = np.flatnonzero((table.start < high) & (low < self._ends) & (table.phase == phase))
            first_burst = np.maximum(
                (low - table.start - table.burst_bytes)[rows] // np.maximum(table.pitch[rows], 1) + 1, 0
            )
            starts = table.start[rows] + first_burst * table.pitch[rows]
            replaces = (starts <= low) & (high <= starts + table.burst_bytes[rows]) & (table.atomic[rows] == 0)
            columns = (column[starts < high].tolist() for column in (table.core[rows], table.command[rows], replaces))
            stores = sorted(
                (self._moments.of_run(core, index), whole)
                for core, index, whole in zip(*columns, strict=True)
                if (core, index) not in self._idle
            )
            latest: dict[int, int] = {}
            sources: list[tuple[Issued, ...]] = [()]
            for (_, core, index), whole in stores:
                latest = {core: index} if whole else latest | {core: index}
                sources.append(tuple(latest.items()))
            moments = [moment for moment, _ in stores]
            self._versions[span, phase] = moments, sources, {core for _, core, _ in moments}
        return self._versions[span, phase]


def find_polls(
    programs: Sequence[Program], arrays: Sequence[GlobalArray], log: ExchangeLog, moments: Moments, loop_at: LoopAt
) -> dict[int, list[Look]]:
    """By core, in program order."""
    reads = {program: list(_candidates(program, arrays, log.spun_at, loop_at)) for program in programs}
    if not any(reads.values()):
        return {}
    stores, looks, polling = _Stores(programs, arrays, log, moments), defaultdict[int, list[Look]](list), set[str]()
    for program, candidates in reads.items():
        commands, columns = program.commands, operand_columns(program)
        for core, operands in zip(program.cores, program.operands, strict=True) if candidates else ():
            for read, fetch, base, size in candidates:
                access, start = commands[fetch], base + int(operands[columns[fetch]])
                span, phase = (start, start + size), bisect_right(program.phase_ends, fetch)
                times, sources, writers = stores.versions(span, phase)
                is_plain_read = type(access) is ScalarAccess and not access.atomic
                now = (moments.of_scalar_read if is_plain_read else moments.of_run)(core, fetch)
                seen = tuple(store for store in sources[bisect_left(times, now)] if store[0] != core)
                looks[core].append(Look(read, fetch, span, seen))
                if len(writers) > (core in writers) and loop_at(commands[read].site):
                    polling.add(commands[read].site)
            polling |= set(_left_on_news(program, looks[core]))
    return {
        core: [look for look in looks[core] if program.commands[look.read].site in polling]
        for program in programs
        for core in program.cores
    }


def operand_columns(program: Program) -> list[int]:
    """For each command and for the end, the column of its first operand."""
    return [0, *accumulate(map(operand_count, program.commands))]


def _candidates(
    program: Program, arrays: Sequence[GlobalArray], spun_at: set[str], loop_at: LoopAt
) -> Iterator[tuple[int, int, int, int]]:
    """The reads that may poll: each with its fetch, its address less that command's operand, and its size."""
    commands, writers = program.commands, list[int]()
    for index, command in enumerate(commands):
        if type(command) is Call or (type(command) is Copy and not command.writes_gm):
            writers.append(index)
        elif type(command) is ScalarAccess and (command.atomic or not command.writes):
            has_spun = command.site in spun_at
            if not (has_spun or loop_at(command.site)):
                continue
            if command.array is not None:
                yield index, index, arrays[command.array].base, command.size
            elif source := _load_behind(program, command, writers[-_RECENT_WRITERS:], may_be_computed=has_spun):
                load = commands[source[0]]
                assert type(load) is Copy
                yield index, source[0], arrays[load.array].base + source[1], source[2]


def _load_behind(
    program: Program, read: ScalarAccess, writers: list[int], *, may_be_computed: bool
) -> tuple[int, int, int] | None:
    """The copy that a value in UB comes from, and the offset and size of its bytes in what that copy reads."""
    is_computed = False
    for index in reversed(writers):
        writer = program.commands[index]
        covers = any(start <= read.address < end for start, end in ub_footprint(writer)[1])
        if type(writer) is not Copy:
            is_computed |= covers
        elif is_computed or (covers and writer.nd):
            extent = (writer.bursts - 1) * writer.gm_pitch + writer.burst_bytes
            return (index, 0, extent) if may_be_computed and not writer.nd else None
        elif covers:
            (burst, byte), (last_burst, last_byte) = (
                divmod(address - writer.address, max(writer.ub_pitch, writer.ub_width))
                for address in (read.address, read.address + read.size - 1)
            )
            first = burst * writer.gm_pitch + byte - (writer.padding.left if writer.padding else 0)
            return index, first, (last_burst - burst) * writer.gm_pitch + last_byte - byte + 1
    return None


def _left_on_news(program: Program, looks: list[Look]) -> Iterator[str]:
    """The lines at which a core read a place for the last time in a row just when its value had changed."""
    rows: dict[tuple[str, Span], list[Look]] = defaultdict(list)
    for look in looks:
        rows[program.commands[look.read].site, look.span].append(look)
    for (site, _), own in rows.items():
        for first, second, last, following in zip(own, own[1:], own[2:], [*own[3:], None], strict=False):
            if first.seen == second.seen != last.seen:
                trip = second.read - first.read
                if not (following and following.read - last.read == trip and following.seen == last.seen):
                    yield site
                    break
