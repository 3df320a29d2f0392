"""Faults of the scalar unit's cache of global memory, which no other core and no copy looks into.

A core's first `get_value` or `set_value` in a line fetches the whole line. It stays until the kernel flushes it or
ends, and is then written back whole if any byte of it was set. The device may evict it sooner, but nothing says when.
"""

from __future__ import annotations

import sys
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from perfmodel.engine.checks.across_cores import OrderAcrossCores
from perfmodel.engine.checks.races import Precedence
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import Finding
from perfmodel.model.gm_accesses import GmAccesses
from perfmodel.model.intervals import counted
from perfmodel.model.program import CacheFlush, Command, GlobalArray, SyncAll, operand_count

FLUSH = "data_cache_clean_and_invalid (DataCacheCleanAndInvalid)"
_WHOLE_CACHE = -1


class _Moment(NamedTuple):
    phase: int
    command: int


_KERNEL_END = _Moment(sys.maxsize, sys.maxsize)


class _Touch(NamedTuple):
    """The part of one access that lies in one line."""

    phase: int
    core: int
    command: int
    program: int
    array: int
    is_cached: bool
    writes: bool
    is_atomic: bool
    is_poll: bool
    epoch: int
    low: int
    high: int

    def overlaps(self, other: _Touch) -> bool:
        return self.low < other.high and other.low < self.high


def scalar_cache_findings(
    accesses: GmAccesses,
    precedences: Sequence[Precedence],
    across: OrderAcrossCores | None,
    arrays: Sequence[GlobalArray],
    line_bytes: int,
) -> Iterator[Finding]:
    if not accesses.is_cached.any():
        return
    table, check = accesses.of_written_arrays(arrays), _Check(precedences, across, arrays, line_bytes)
    epochs = across.epochs(table.core, table.command) if across else np.zeros(len(table), np.int64)
    for line, touches in _contested_lines(table, epochs, line_bytes):
        yield from check.line(line, touches)


def _contested_lines(table: GmAccesses, epochs: Array, line_bytes: int) -> Iterator[tuple[int, list[_Touch]]]:
    """The lines that a scalar unit shares with a copy or another core, unless all stores came in earlier phases."""
    is_cached = table.is_cached
    firsts, lasts = table.start[is_cached] // line_bytes, (table.start + table.burst_bytes - 1)[is_cached] // line_bytes
    owners, numbers = counted(lasts - firsts + 1)
    cached = np.unique(firsts[owners] + numbers)
    for rows, starts, ends in table.ranges.windows(line_bytes) if len(cached) else ():
        first = np.searchsorted(cached, starts // line_bytes)
        owners, numbers = counted(np.searchsorted(cached, (ends - 1) // line_bytes, side="right") - first)
        row, lines = rows[owners], first[owners] + numbers

        def highest(values: Array, lines: Array = lines) -> Array:
            found = np.full(len(cached), np.iinfo(np.int64).min)
            np.maximum.at(found, lines, values)
            return found

        agents, phases = np.where(is_cached[row], table.core[row], -1), table.phase[row]
        last_store = highest(np.where(table.writes[row], phases, -1))
        first_use = -highest(np.where(is_cached[row], -phases, -sys.maxsize))
        chosen = np.flatnonzero(((highest(agents) != -highest(-agents)) & (last_store >= first_use))[lines])
        chosen = chosen[
            np.lexsort((table.command[row[chosen]], table.core[row[chosen]], phases[chosen], lines[chosen]))
        ]
        for own in np.split(chosen, np.flatnonzero(np.diff(lines[chosen])) + 1) if len(chosen) else ():
            line = int(cached[lines[own[0]]])
            columns = (table.phase, table.core, table.command, table.program, table.array, is_cached, table.writes)
            lows = np.maximum(starts[owners[own]], line * line_bytes)
            highs = np.minimum(ends[owners[own]], (line + 1) * line_bytes)
            fields = (*(column[row[own]] for column in columns), table.atomic[row[own]] > 0)
            fields += (table.is_poll[row[own]], epochs[row[own]], lows, highs)
            yield line, list(map(_Touch, *(field.tolist() for field in fields)))


class _Check:
    def __init__(
        self,
        precedences: Sequence[Precedence],
        across: OrderAcrossCores | None,
        arrays: Sequence[GlobalArray],
        line_bytes: int,
    ) -> None:
        self._across = across
        self._precedences, self._arrays, self._line_bytes = precedences, arrays, line_bytes
        self._flushes: dict[tuple[int, int], list[_Moment]] = defaultdict(list)
        """By core and line."""
        for program in (precedence.program for precedence in precedences):
            operand = phase = 0
            for index, command in enumerate(program.commands):
                if type(command) is CacheFlush:
                    lines = [_WHOLE_CACHE] * len(program.cores)
                    if command.array is not None:
                        lines = ((arrays[command.array].base + program.operands[:, operand]) // line_bytes).tolist()
                    for place in zip(program.cores, lines, strict=True):
                        self._flushes[place].append(_Moment(phase, index))
                phase += type(command) is SyncAll
                operand += operand_count(command)

    def _command(self, touch: _Touch) -> Command:
        return self._precedences[touch.program].program.commands[touch.command]

    def _next_flush(self, touch: _Touch, line: int) -> _Moment:
        found = _KERNEL_END
        for flushes in (self._flushes.get((touch.core, flushed), ()) for flushed in (line, _WHOLE_CACHE)):
            following = bisect_left(flushes, _Moment(touch.phase, touch.command))
            found = min([found, *flushes[following : following + 1]])
        return found

    def _is_handed_over(self, earlier: _Touch, later: _Touch) -> bool:
        pair = np.array([[earlier.core], [earlier.command], [later.core], [later.command]])
        return self._across is not None and bool(self._across.holds(*pair)[0])

    def _is_issued_before(self, store: _Touch, later: _Touch) -> bool:
        return store.command < later.command if store.core == later.core else self._has_finished(store, later)

    def _has_finished(self, store: _Touch, later: _Touch) -> bool:
        if store.phase != later.phase:
            return store.phase < later.phase
        if self._across and self._is_handed_over(store, later):
            return True
        if store.core != later.core:
            return False
        holds = self._precedences[store.program].holds
        return store.command < later.command and bool(holds(np.array(store.command), np.array(later.command)))

    def _distinct(self, touches: Sequence[_Touch]) -> list[_Touch]:
        """The first and the last of those that differ only in when a core made them within a phase and an epoch."""
        alike = defaultdict(list)
        for touch in touches:
            when, site = (touch.phase, touch.epoch), self._command(touch).site
            alike[when, touch.core, site, touch.writes, touch.low, touch.high].append(touch)
        return sorted({touch for group in alike.values() for touch in (group[0], group[-1])})

    def _meanwhile(self, others: Array, fill: _Touch, end: _Moment) -> Array:
        """Which of some touches, given as rows, no handover puts before a line's fill or after its flush."""
        assert self._across is not None
        cores, commands, ones = others[:, 1], others[:, 2], np.ones(len(others), np.int64)
        apart = self._across.holds(cores, commands, fill.core * ones, fill.command * ones)
        if end != _KERNEL_END:
            apart |= self._across.holds(fill.core * ones, end.command * ones, cores, commands)
        return np.flatnonzero(~apart & (cores != fill.core))

    def line(self, line: int, touches: list[_Touch]) -> Iterator[Finding]:
        """`touches` are sorted. Each stay of the line in a core's cache is compared with what others do meanwhile."""
        stays: dict[tuple[int, _Moment], list[_Touch]] = defaultdict(list)
        copies: dict[int, list[_Touch]] = defaultdict(list)
        for touch in touches:
            (stays[touch.core, self._next_flush(touch, line)] if touch.is_cached else copies[touch.core]).append(touch)
        everyones, phase, command = self._distinct(touches), attrgetter("phase"), attrgetter("command")
        stores = {core: [copy for copy in own if copy.writes] for core, own in copies.items()}
        table = np.array(everyones if self._across else (), np.int64)
        for (core, end), own in stays.items():
            if all(touch.is_poll for touch in own):
                continue
            fill, own_copies, own_stores = own[0], copies[core], stores.get(core, [])
            during = slice(bisect_left(everyones, fill.phase, key=phase), bisect_right(everyones, end.phase, key=phase))
            if self._across:
                others = [everyones[during.start + row] for row in self._meanwhile(table[during], fill, end).tolist()]
            else:
                others = [touch for touch in everyones[during] if touch.core != core]
            during = slice(*(bisect_left(own_copies, at.command, key=command) for at in (fill, end)))
            others += self._distinct(own_copies[during])
            before = bisect_left(own_stores, fill.command, key=command)
            others += [store for store in own_stores[before - 1 : before] if not self._has_finished(store, fill)]
            own = self._distinct(own) if others else []
            for other in others:
                if finding := next(self._clashes(own, other), None):
                    yield finding

    def _clashes(self, own: list[_Touch], other: _Touch) -> Iterator[Finding]:
        """What goes wrong if `other` happens while a core holds the line for the accesses `own`."""
        writes = [touch for touch in own if touch.writes]
        for write in (write for write in writes if write.overlaps(other) and self._is_issued_before(write, other)):
            if other.is_cached or other.is_atomic or not other.writes:
                use = f"{self._agent(other, write)} {'writes' if other.writes else 'reads'} it"
                text = f"stays in core {write.core}'s data cache, and {use}; call {FLUSH} on it after the store"
                yield self._finding(f"what {self._command(write).name} stores to", write, text, other)
        for read in (touch for touch in own if other.writes and not touch.writes and touch.overlaps(other)):
            # A poll reads again until it sees the store. Whether it flushes in between is checked with its loop.
            if not read.is_poll and self._has_finished(other, read):
                text = (
                    f"can be stale: core {read.core} had its line in its data cache before {self._agent(other, read)} "
                    f"wrote it; call {FLUSH} on it before the read"
                )
                yield self._finding(f"what {self._command(read).name} reads from", read, text, other)
        for write in writes if other.writes else ():
            size, name = f"{self._line_bytes}-byte line", self._command(write).name
            if not other.is_cached:
                text = (
                    f"is in a {size} that {self._agent(other, write)} writes too, and the cached line overwrites that "
                    f"when it is written back. Call {FLUSH} between the two, with the copy finished if it comes "
                    "first; or store these elements with data_copy_pad"
                )
                yield self._finding(f"what {name} stores to", write, text, other)
            elif not any(other.overlaps(own_write) for own_write in writes):  # the same bytes are a matter of order
                message = (
                    f"{name} writes to a {size} of '{self._arrays[write.array].name}' that another core writes too, "
                    "and the device can lose either update; keep to whole lines, or use data_copy_pad"
                )
                yield Finding("shared_cache_line", message, (self._command(write).site,), cores=(write.core,))

    def _agent(self, other: _Touch, touch: _Touch) -> str:
        return self._command(other).name + ("" if other.core == touch.core else f" on core {other.core}")

    def _finding(self, subject: str, touch: _Touch, text: str, other: _Touch) -> Finding:
        array = self._arrays[touch.array]
        place = f"element {(touch.low - array.base) // array.dtype.size:,} of '{array.name}'"
        sites = tuple(dict.fromkeys(self._command(each).site for each in (touch, other)))
        return Finding("missing_flush", f"{subject} {place} {text}", sites, cores=(touch.core,))
