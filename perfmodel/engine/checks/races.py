"""Races: two accesses to a byte, one of them a write, with nothing to order them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from perfmodel.engine.checks.order import ub_footprint
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import Finding, on_cores
from perfmodel.model.gm_accesses import GmAccesses
from perfmodel.model.intervals import any_overlap, conflicts, counted
from perfmodel.model.pipes import Pipe, S, Work
from perfmodel.model.program import Call, Command, Copy, GlobalArray, Order, Program, describe_address
from perfmodel.model.vector.trace import REACH_TOP

DATA_CACHE_LINE = 64


class Precedence:
    """Whether one command of a program is certain to finish before another starts."""

    def __init__(self, program: Program, order: Order, *, auto_sync: bool) -> None:
        self.program, self._auto_sync = program, auto_sync
        numbers = np.array(order.numbers, np.int64)
        self.operations = np.flatnonzero(numbers >= 0)
        chosen = self.operations.tolist()
        self._row = np.cumsum(numbers >= 0) - 1
        self._numbers = numbers[self.operations]
        self._clocks = np.array([order.clocks[index] for index in chosen], np.int64).reshape(-1, len(program.pipes))
        self._in_order = np.array([pipe.in_order for pipe in program.pipes])
        self._pipes = np.array([program.commands[index].pipe for index in chosen], np.int64)

    def holds(self, earlier: Array, later: Array) -> Array:
        first, second = self._row[earlier], self._row[later]
        pipe, other = self._pipes[first], self._pipes[second]
        in_order = (pipe == other) & self._in_order[pipe] | (pipe == S) & self._auto_sync
        ordered: Array = in_order | (self._clocks[second, pipe] > self._numbers[first]) | (first == second)
        return ordered


def ub_races(precedence: Precedence) -> list[Finding]:
    """Of a gather or scatter, the first and last bytes that it reached are known, and those between are not."""
    program = precedence.program
    distinct: dict[Command, int] = {}
    kinds = np.array(
        [distinct.setdefault(program.commands[index], len(distinct)) for index in precedence.operations.tolist()],
        np.int64,
    )
    footprints = [c.binding.certain if program.reaches and type(c) is Call else ub_footprint(c) for c in distinct]
    spans = [[(*span, writes) for writes in (0, 1) for span in footprint[writes]] for footprint in footprints]
    counts = np.array([len(own) for own in spans], np.int64)
    table = np.array([span for own in spans for span in own], np.int64).reshape(-1, 3)
    owners, numbers = counted(counts[kinds])
    accesses = np.vstack([owners, table[(np.cumsum(counts) - counts)[kinds[owners]] + numbers].T])
    if not program.reaches:
        return list(_ub_races(precedence, kinds, accesses))

    def with_indexed(*more: Array) -> list[Finding]:
        together = np.hstack([accesses, *more])
        return list(_ub_races(precedence, kinds, together[:, np.argsort(together[0], kind="stable")]))

    owners, starts, ends, writes = reached = _reached(precedence)
    if not (possible := with_indexed(reached)):
        return []
    doubt = ", unless the indices skip those bytes"
    return with_indexed(np.array([owners, starts, starts + 1, writes]), np.array([owners, ends - 1, ends, writes])) or [
        replace(finding, message=finding.message + doubt, severity="warning") for finding in possible
    ]


def _reached(precedence: Precedence) -> Array:
    """For each pointer that indices were used with: its operation, lowest and highest byte, and whether it stores."""
    program = precedence.program
    commands = (program.commands[index] for index in precedence.operations.tolist())
    words = [command.binding.reach_words if type(command) is Call else 0 for command in commands]
    below_top, ends = np.max(program.reaches, axis=0).reshape(-1, 2).T
    owners, numbers = counted(np.array(words) // 2)
    reached: Array = np.array([owners, REACH_TOP - below_top, ends, numbers % 2])[:, ends > 0]
    return reached


def _ub_races(precedence: Precedence, kinds: Array, accesses: Array) -> Iterator[Finding]:
    program, (owners, starts, ends, writes) = precedence.program, accesses
    commands = precedence.operations[owners]
    on_one_pipe = []
    for earlier, later, addresses in conflicts(starts, ends, writes.astype(bool)):
        racing = np.flatnonzero(~precedence.holds(commands[earlier], commands[later]))
        for pair, count in _by_kind(
            kinds[owners[earlier[racing]]], kinds[owners[later[racing]]], owners[later[racing]]
        ):
            first, second, address = earlier[racing[pair]], later[racing[pair]], int(addresses[racing[pair]])
            sides = [(program.commands[commands[side]], bool(writes[side])) for side in (first, second)]
            inner = [c.binding.site_touching(address, w) for c, w in sides if isinstance(c, Call)]
            finding = _within_core(program.pipes, sides, describe_address(program.buffers, address), count, inner)
            if sides[0][0].pipe == sides[1][0].pipe:
                on_one_pipe.append(on_cores(finding, program.cores))
            else:
                yield on_cores(finding, program.cores)
    yield from on_one_pipe  # last, since the flag that is missing between two pipes often cures these too


def gm_races(
    accesses: GmAccesses, precedences: Sequence[Precedence], arrays: Sequence[GlobalArray]
) -> Iterator[Finding]:
    written = [arrays[index] for index in np.flatnonzero(np.bincount(accesses.array[accesses.writes])).tolist()]
    shared = np.array([any(array.overlaps(other) for other in written) for array in arrays])
    if not written:
        return
    table = accesses.where(np.flatnonzero(shared[accesses.array]))
    rows, starts, ends = table.spans
    if not any_overlap(starts, ends):
        return
    by_phase = np.argsort(table.phase[rows], kind="stable")
    rows, starts, ends = rows[by_phase], starts[by_phase], ends[by_phase]
    on_one_core = []
    for earlier, later, addresses in conflicts(starts, ends, table.writes[rows]):
        first, second = rows[earlier], rows[later]
        ordered = table.phase[first] != table.phase[second]
        for number, precedence in enumerate(precedences):
            own = np.flatnonzero((table.core[first] == table.core[second]) & (table.program[first] == number))
            ordered[own] |= precedence.holds(table.command[first[own]], table.command[second[own]])
        if not ordered.all():  # atomic stores of one kind give the same result in either order
            atomics = _atomic_kinds(table, precedences)
            ordered |= (atomics[first] > 0) & (atomics[first] == atomics[second])
        first, second, addresses = first[~ordered], second[~ordered], addresses[~ordered]
        if not len(first):
            continue
        sites = _site_numbers(table, precedences)
        kinds = 2 * sites[first] + (table.core[first] == table.core[second])
        for pair, count in _by_kind(kinds, sites[second], second):
            a, b = first[pair], second[pair]
            array = arrays[table.array[a]]
            place = f"element {(addresses[pair] - array.base) // array.dtype.size:,} of '{array.name}'"
            sides = [
                (
                    precedences[table.program[row]].program.commands[table.command[row]],
                    bool(table.writes[row]),
                )
                for row in (a, b)
            ]
            involved = (kinds == kinds[pair]) & (sites[second] == sites[b])
            cores = tuple(np.unique(table.core[np.append(first[involved], second[involved])]).tolist())
            if table.core[a] == table.core[b]:
                finding = _within_core(precedences[0].program.pipes, sides, place, count, ())
                on_one_core.append(Finding("race", finding.message, finding.locations, cores=cores, count=count))
            else:
                message = (
                    f"core {table.core[a]} {_verb(sides[0][1])}s and core {table.core[b]} {_verb(sides[1][1])}s "
                    f"{place} with no sync_all between; add one, or give each core its own bytes"
                )
                locations = tuple(dict.fromkeys(command.site for command, _ in sides))
                yield Finding("race", message, locations, cores=cores, count=count)
    yield from on_one_core  # last, since a sync_all between the same two lines cures these too


def shared_cache_lines(
    accesses: GmAccesses, programs: Sequence[Program], arrays: Sequence[GlobalArray]
) -> Iterator[Finding]:
    """Scalar writes to GM go through each core's own data cache, which writes whole lines back."""
    writes = accesses.where(np.flatnonzero(accesses.writes & (accesses.pipe == S)))
    lines = writes.start // DATA_CACHE_LINE
    order = np.lexsort((writes.core, lines, writes.phase))
    earlier, later = order[:-1], order[1:]
    is_shared = (lines[earlier] == lines[later]) & (writes.phase[earlier] == writes.phase[later])
    clashes = later[is_shared & (writes.core[earlier] != writes.core[later])]
    if len(clashes):
        row = clashes[0]
        message = (
            f"set_value writes to a {DATA_CACHE_LINE}-byte line of '{arrays[writes.array[row]].name}' that another "
            "core writes too, and the device can lose either update; keep to whole lines, or use data_copy_pad"
        )
        site = programs[writes.program[row]].commands[writes.command[row]].site
        cores = tuple(np.unique(writes.core[clashes]).tolist())
        yield Finding("shared_cache_line", message, (site,), "warning", cores, len(clashes))


def _site_numbers(table: GmAccesses, precedences: Sequence[Precedence]) -> Array:
    return _numbered(table, precedences, lambda command: command.site)


def _atomic_kinds(table: GmAccesses, precedences: Sequence[Precedence]) -> Array:
    return _numbered(table, precedences, lambda command: command.atomic if type(command) is Copy else None)


def _numbered(table: GmAccesses, precedences: Sequence[Precedence], key: Callable[[Command], Hashable]) -> Array:
    """For each access, a number that stands for its command's key. None is 0."""
    known: dict[Hashable, int] = {None: 0}
    numbers = np.zeros(len(table), np.int64)
    for number, precedence in enumerate(precedences):
        own = np.array([known.setdefault(key(c), len(known)) for c in precedence.program.commands], np.int64)
        numbers[table.program == number] = own[table.command[table.program == number]]
    return numbers


def _by_kind(first: Array, second: Array, occurrences: Array) -> Iterator[tuple[int, int]]:
    """For each distinct `(first, second)`: its earliest pair, and how many distinct occurrences it has."""
    if len(first):
        kinds = first * (second.max() + 1) + second
        order = np.lexsort((occurrences, kinds))
        for group in np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1):
            yield int(group[0]), int(np.count_nonzero(np.diff(occurrences[group]))) + 1


def _verb(writes: bool) -> str:
    return "write" if writes else "read"


def _word_for(pipe: Pipe) -> str:
    return pipe.name if pipe.work is Work.COPY else pipe.work.value


def _within_core(
    pipes: Sequence[Pipe],
    sides: Sequence[tuple[Command, bool]],
    place: str,
    count: int,
    inner_sites: Sequence[str],
) -> Finding:
    (a, a_writes), (b, b_writes) = sides
    source, target = pipes[a.pipe].name, pipes[b.pipe].name
    if a.pipe == b.pipe:
        fix = f"copies on one pipe overlap in time; add pipe_barrier(PipeID.PIPE_{source}) between them"
    else:
        fix = f"add an {source}→{target} flag between them: set_flag and wait_flag with HardEvent.{source}_{target}"
    message = (
        f"the {_word_for(pipes[b.pipe])} {_verb(b_writes)} of {place} in {b.name} is not ordered after the "
        f"{_word_for(pipes[a.pipe])} {_verb(a_writes)} in {a.name}; {fix.replace('an V', 'a V')}"
    )
    return Finding("race", message, tuple(dict.fromkeys(filter(None, (a.site, b.site, *inner_sites)))), count=count)
