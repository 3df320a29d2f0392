"""Races on the bytes of global memory, between cores and between the pipes of one core."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from perfmodel.engine.checks.across_cores import OrderAcrossCores
from perfmodel.engine.checks.races import Precedence, by_kind, race_within_core, verb
from perfmodel.engine.replay.global_memory import GlobalMemory
from perfmodel.engine.replay.history import DISPUTED
from perfmodel.model.dtypes import Array, as_dtype
from perfmodel.model.errors import Finding
from perfmodel.model.gm_accesses import GmAccesses
from perfmodel.model.intervals import any_overlap, covered_before, pieces, with_fewer_edges
from perfmodel.model.pipes import V
from perfmodel.model.program import Command, Copy, GlobalArray, ScalarAccess
from perfmodel.model.thread_calls import ThreadCall


class _Harm(IntEnum):
    """What comes of two unordered accesses."""

    NONE = 0
    RACE = 1
    SAME_VALUES = 2
    ROUNDING = 3


def gm_races(
    accesses: GmAccesses,
    precedences: Sequence[Precedence],
    across: OrderAcrossCores | None,
    arrays: Sequence[GlobalArray],
    gm: GlobalMemory | None = None,
) -> list[Finding]:
    """`gm` is the memory after the replay. It tells which unordered stores could not have changed the result."""
    table = accesses.of_written_arrays(arrays)
    if table.is_poll.any():
        table = table.where(np.flatnonzero(~table.is_poll))
    search, found = _Search(table, precedences, across, arrays, gm), list[Array]()
    for rows, starts, ends in table.ranges.windows():
        if any_overlap(starts, ends):
            order = np.argsort(search.ranks[rows], kind="stable")
            found += search.among(rows[order], starts[order], ends[order])
    return search.findings(np.hstack(found)) if found else []


class _Search:
    def __init__(
        self,
        table: GmAccesses,
        precedences: Sequence[Precedence],
        across: OrderAcrossCores | None,
        arrays: Sequence[GlobalArray],
        gm: GlobalMemory | None,
    ) -> None:
        self._table, self._precedences, self._arrays, self._gm = table, precedences, arrays, gm
        self._across = across
        self._disputed: dict[int, tuple[Array, Array]] = {}

    @cached_property
    def ranks(self) -> Array:
        """Each row's place when they are sorted by phase, by epoch, by core and in program order."""
        table = self._table
        epochs = [self._across.epochs(table.core, table.command)] if self._across else []
        return np.argsort(np.lexsort((table.command, table.core, *epochs, table.phase)))

    @cached_property
    def _sites(self) -> Array:
        known: dict[str, int] = {}
        numbers = np.zeros(len(self._table), np.int64)
        for number, precedence in enumerate(self._precedences):
            own = np.array([known.setdefault(c.site, len(known)) for c in precedence.program.commands], np.int64)
            numbers[self._table.program == number] = own[self._table.command[self._table.program == number]]
        return numbers

    def _command(self, row: int) -> Command:
        return self._precedences[int(self._table.program[row])].program.commands[int(self._table.command[row])]

    def among(self, rows: Array, starts: Array, ends: Array) -> Iterator[Array]:
        """`_unordered` for ranges in order of rank."""

        def search(starts: Array, ends: Array) -> Iterator[Array]:
            for owners, lows, highs in pieces(starts, ends):
                yield from self._unordered(rows[owners], lows, highs)

        # Without values, only which ranges overlap matters. Lower starts would name wrong addresses, so those
        # serve only to rule races out.
        wide_starts, wide_ends = with_fewer_edges(starts, ends) if self._gm is None else (starts, ends)
        if wide_starts is starts or next(search(wide_starts, wide_ends), None) is not None:
            yield from search(starts, wide_ends)

    def _unordered(self, rows: Array, lows: Array, highs: Array) -> Iterator[Array]:
        """From pieces sorted by address and rank: columns of an earlier row, a later one, an address and the harm.

        Atomic stores do not order each other, so order is not passed along a chain of neighbours. Each access is
        therefore paired with the latest earlier one of every kind, and with the first of that kind on another core.
        Handovers order some cores and not others, so then the accesses of each core are kinds of their own.
        """
        table, position = self._table, np.arange(len(rows))
        cores, writes, atomic = table.core[rows], table.writes[rows], table.atomic[rows]
        opens = (np.diff(lows, prepend=-1) != 0) | (np.diff(table.phase[rows], prepend=-1) != 0)
        opener = np.maximum.accumulate(position * opens)

        def latest_of(chosen: Array) -> Array:
            latest: Array = np.append(-1, np.maximum.accumulate(np.where(chosen, position, -1))[:-1])[: len(rows)]
            return latest

        is_plain_store = writes & (atomic == 0)
        own_store = latest_of(is_plain_store)
        knows_value = is_plain_store | ~writes & (own_store >= opener) & (cores[own_store] == cores)
        kinds = (atomic * 2 + writes) * (table.pipe.max() + 1) + table.pipe[rows]
        if self._across:
            kinds = kinds * (cores.max(initial=0) + 1) + cores
        for kind in np.flatnonzero(np.bincount(kinds)):
            latest = latest_of(kinds == kind)
            first = np.minimum.accumulate(np.where(kinds == kind, position, len(rows))[::-1])[::-1][opener]
            later = np.flatnonzero((latest >= opener) & (writes | writes[latest]))
            hidden = later[(cores[latest[later]] == cores[later]) & (cores[first[later]] != cores[later])]
            earlier, later = np.append(latest[later], first[hidden]), np.append(later, hidden)
            open_pairs = ~self._ordered(rows[earlier], rows[later])
            earlier, later = earlier[open_pairs], later[open_pairs]
            if len(later):
                a, b = rows[earlier], rows[later]
                harm = self._harm(a, b, lows[later], highs[later], knows_value[earlier] & knows_value[later])
                pairs = np.array([a, b, lows[later], harm])[:, harm != _Harm.NONE]
                if pairs.size:
                    kinds_of_pair = self._kinds(pairs) * len(table) + pairs[1]
                    yield pairs[:, np.unique(kinds_of_pair, return_index=True)[1]]

    def _ordered(self, first: Array, second: Array) -> Array:
        table = self._table
        ordered = np.zeros(len(first), bool)
        if self._across:
            ordered = self._across.holds(
                table.core[first], table.command[first], table.core[second], table.command[second]
            )
        on_one_core = np.flatnonzero(table.core[first] == table.core[second])
        programs = table.program[first[on_one_core]]
        for number in np.flatnonzero(np.bincount(programs)).tolist():
            own = on_one_core[programs == number]
            ordered[own] |= self._precedences[number].holds(table.command[first[own]], table.command[second[own]])
        # Only SIMT threads reach GM from this pipe, and they were checked against each other as they ran.
        ordered |= (table.pipe[first] == V) & (table.pipe[second] == V)
        return ordered

    def _harm(self, first: Array, second: Array, lows: Array, highs: Array, may_agree: Array) -> Array:
        """`may_agree` marks pairs of plain stores, and of a store and a read of what the reader itself stored."""
        table = self._table
        harm = np.full(len(first), _Harm.RACE)
        atomics = table.atomic[first] * (table.atomic[first] == table.atomic[second])
        for kind in np.unique(atomics[atomics > 0]):
            store = self._command(first[np.argmax(atomics == kind)])
            assert isinstance(store, Copy | ScalarAccess) and store.atomic
            rounds = store.atomic[0] == "add" and as_dtype(store.atomic[1]).is_float
            harm[atomics == kind] = _Harm.ROUNDING if rounds else _Harm.NONE
        in_one_array = table.array[first] == table.array[second]
        for index in self._gm.watched if self._gm else ():
            own = np.flatnonzero(in_one_array & (table.array[first] == index))
            if len(own):
                disputed = self._disputed_ranges(index)
                agreed = own[covered_before(*disputed, lows[own]) == covered_before(*disputed, highs[own])]
                harm[agreed[harm[agreed] == _Harm.ROUNDING]] = _Harm.NONE
                on_two_cores = table.core[first[agreed]] != table.core[second[agreed]]
                harm[agreed[may_agree[agreed] & on_two_cores]] = _Harm.SAME_VALUES
        return harm

    def _disputed_ranges(self, index: int) -> tuple[Array, Array]:
        if index not in self._disputed:
            assert self._gm is not None
            array = self._arrays[index]
            edges = np.flatnonzero(np.diff(self._gm.history(array) >= DISPUTED, prepend=False, append=False))
            self._disputed[index] = edges[::2] + array.base, edges[1::2] + array.base
        return self._disputed[index]

    def _kinds(self, pairs: Array) -> Array:
        """Pairs with the same number and the same later line make one finding."""
        first, second, _, harm = pairs
        on_one_core = self._table.core[first] == self._table.core[second]
        kinds: Array = (self._sites[first] * len(_Harm) + harm) * 2 + on_one_core
        return kinds

    def findings(self, pairs: Array) -> list[Finding]:
        table, kinds, later_sites = self._table, self._kinds(pairs), self._sites[pairs[1]]
        found: list[tuple[bool, Finding]] = []
        for pair, count in by_kind(kinds, later_sites, pairs[1]):
            a, b, address, harm = pairs[:, pair].tolist()
            involved = pairs[:2, (kinds == kinds[pair]) & (later_sites == later_sites[pair])]
            cores = tuple(np.unique(table.core[involved]).tolist())
            finding = replace(self._finding(a, b, address, _Harm(harm)), cores=cores, count=count)
            found.append((table.core[a] == table.core[b], finding))
        harmful = {finding.locations for _, finding in found if finding.severity == "fault"}
        found = [entry for entry in found if entry[1].severity == "fault" or entry[1].locations not in harmful]
        # Those on one core come last, since a sync_all between the same two lines cures them too.
        return [finding for _, finding in sorted(found, key=lambda entry: entry[0])]

    def _finding(self, a: int, b: int, address: int, harm: _Harm) -> Finding:
        table = self._table
        array, on_one_core = self._arrays[table.array[a]], table.core[a] == table.core[b]
        place = f"element {(address - array.base) // array.dtype.size:,} of '{array.name}'"
        sides = [(self._command(row), bool(table.writes[row])) for row in (a, b)]
        calls = ((command.work, writes) for command, writes in sides if type(command) is ThreadCall)
        inner = [work.site_touching(address - array.base, writes, array.index) for work, writes in calls]
        locations = tuple(dict.fromkeys([*(command.site for command, _ in sides), *filter(None, inner)]))
        if harm is _Harm.ROUNDING:
            fix = "add pipe_barrier(PipeID.PIPE_MTE3) between them" if on_one_core else "sum in a workspace instead"
            message = (
                f"floats are added atomically to {place} in no fixed order, so the last bits of the sum vary from run "
                f"to run; for a repeatable result, {fix}"
            )
            return Finding("atomic_order", message, locations, "warning")
        if on_one_core:
            return race_within_core(self._precedences[0].program.pipes, sides, place, 1, inner)
        first, second = (
            f"core {table.core[row]} {'atomically updates' if table.atomic[row] else verb(table.writes[row]) + 's'}"
            for row in (a, b)
        )
        message = f"{first} and {second} {place} with no sync_all between"
        if self._across and harm is _Harm.RACE:
            fix = "a flag orders only what has finished before it is set, and what starts after it has been seen"
            return Finding("race", f"{message}, and no flag orders them; {fix}", locations)
        if harm is _Harm.SAME_VALUES:
            return Finding(
                "race",
                f"{message}. That is harmless while they store the same values, as they did here",
                locations,
                "warning",
            )
        return Finding("race", f"{message}; add one, or give each core its own bytes", locations)
