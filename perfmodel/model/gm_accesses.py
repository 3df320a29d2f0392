"""Every access to global memory by every core, as one table of NumPy columns."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields

import numpy as np

from perfmodel.model.dtypes import Array
from perfmodel.model.intervals import Strided, counted
from perfmodel.model.nd_loads import NdLoad
from perfmodel.model.program import Copy, GlobalArray, Program, ScalarAccess, SyncAll, operand_count
from perfmodel.model.thread_calls import ThreadCall


@dataclass(eq=False)
class GmAccesses:
    """A row per core and copy or scalar access: program by program, then core by core, in program order."""

    nd_loads: Sequence[NdLoad]
    program: Array
    core: Array
    start: Array
    """The address in the model's global memory."""
    command: Array
    phase: Array
    """How many `sync_all` came before it."""
    pipe: Array
    array: Array
    writes: Array
    bursts: Array
    burst_bytes: Array
    pitch: Array
    bypass_l2: Array
    dropped_bytes: Array
    atomic: Array
    """Zero for a plain access. Atomic stores of the same operation and type have the same number."""
    nd_load: Array
    """For an N-dimensional load, its place in `nd_loads`, from 1. Only `in_bursts` tells which bytes it reads."""
    is_cached: Array
    """It goes through the scalar unit's cache."""
    is_poll: Array

    @classmethod
    def of(cls, programs: Sequence[Program], arrays: Sequence[GlobalArray]) -> GmAccesses:
        bases = np.array([array.base for array in arrays], np.int64)
        atomics: dict[Hashable, int] = {None: 0}
        nd_loads: dict[NdLoad, int] = {}
        tables = [_columns(number, program, bases, atomics, nd_loads) for number, program in enumerate(programs)]
        table = cls(list(nd_loads), *(np.concatenate(tables, axis=1) if len(tables) > 1 else tables[0]))
        table.writes, table.bypass_l2 = table.writes.astype(bool), table.bypass_l2.astype(bool)
        table.is_cached, table.is_poll = table.is_cached.astype(bool), table.is_poll.astype(bool)
        return table

    def __len__(self) -> int:
        return len(self.start)

    @property
    def columns(self) -> dict[str, Array]:
        return {column.name: getattr(self, column.name) for column in fields(self)[1:]}

    def where(self, rows: Array) -> GmAccesses:
        return GmAccesses(self.nd_loads, *(column[rows] for column in self.columns.values()))

    def in_bursts(self, least_gap: int = 1) -> tuple[GmAccesses, Array]:
        """The table with each N-dimensional load as some rows of plain bursts, and the row that each row came from.

        Those bursts take in any gap that is shorter than `least_gap`.
        """
        if not self.nd_loads:
            return self, np.arange(len(self))
        lattices = [load.in_gm(least_gap) for load in self.nd_loads]
        offsets = np.concatenate([[0], *(lattice.offsets for lattice in lattices)])
        counts = np.array([1, *(len(lattice.offsets) for lattice in lattices)])
        owners, numbers = counted(counts[self.nd_load])
        table = self.where(owners)
        table.start += offsets[(np.cumsum(counts) - counts)[table.nd_load] + numbers]
        rows, shapes = np.flatnonzero(table.nd_load), np.array([(0, 0, 0), *(lattice[1:] for lattice in lattices)])
        table.pitch[rows], table.bursts[rows], table.burst_bytes[rows] = shapes[table.nd_load[rows]].T
        return table, owners

    def written_arrays(self, arrays: Sequence[GlobalArray]) -> list[GlobalArray]:
        """Those that are stored to, and any that share bytes with them."""
        stored = [arrays[index] for index in np.flatnonzero(np.bincount(self.array[self.writes])).tolist()]
        return [array for array in arrays if any(array.overlaps(other) for other in stored)]

    def of_written_arrays(self, arrays: Sequence[GlobalArray]) -> GmAccesses:
        """The accesses to `written_arrays`, as plain bursts."""
        table = self.where(np.flatnonzero(np.isin(self.array, [array.index for array in self.written_arrays(arrays)])))
        return table.in_bursts()[0]

    @property
    def ranges(self) -> Strided:
        """The bytes of each row. Bursts that touch count as one range."""
        return Strided(self.start, self.pitch, self.bursts, self.burst_bytes).joined()

    def site_of(self, row: int, programs: Sequence[Program], arrays: Sequence[GlobalArray]) -> str:
        """The line that made the access. For SIMT threads, that is one in their function."""
        command, array = programs[int(self.program[row])].commands[int(self.command[row])], int(self.array[row])
        if type(command) is not ThreadCall:
            return command.site
        offset = int(self.start[row]) - arrays[array].base
        return command.work.site_touching(offset, bool(self.writes[row]), array) or command.site

    def rows_at(self, addresses: Array) -> Array:
        """For each of some ascending addresses that any row covers, the row that starts nearest below it."""
        found = [self.start[:0]]
        for rows, starts, ends in self.ranges.windows():
            if len(rows):
                own = addresses[slice(*np.searchsorted(addresses, (starts.min(), ends.max())))]
                order = np.argsort(starts, kind="stable")
                nearest = np.searchsorted(starts[order], own, side="right") - 1
                reach = np.maximum.accumulate(ends[order])
                farthest = np.maximum.accumulate(np.where(ends[order] == reach, np.arange(len(order)), 0))
                covering = rows[order[np.where(own < ends[order][nearest], nearest, farthest[nearest])]]
                found.append(covering[own < reach[nearest]])
        return np.concatenate(found)


def _columns(
    number: int, program: Program, bases: Array, atomics: dict[Hashable, int], nd_loads: dict[NdLoad, int]
) -> Array:
    rows: list[tuple[int, ...]] = []
    operand = phase = 0
    for index, command in enumerate(program.commands):
        if type(command) is Copy:
            shape = (command.bursts, command.burst_bytes, command.gm_pitch)
            extras = (command.bypass_l2, command.dropped_bytes, atomics.setdefault(command.atomic, len(atomics)))
            nd = nd_loads.setdefault(command.nd, len(nd_loads) + 1) if command.nd else 0
            common = (operand, index, phase, command.pipe, command.array)
            rows.append((*common, command.writes_gm, *shape, *extras, nd, False, command.is_poll))
        elif type(command) is ScalarAccess and command.array is not None:
            common = (operand, index, phase, command.pipe, command.array)
            shape, extras = (1, command.size, 0), (False, 0, atomics.setdefault(command.atomic, len(atomics)))
            rows.append((*common, command.writes, *shape, *extras, 0, not command.bypasses_cache, command.is_poll))
        elif type(command) is SyncAll:
            phase += 1
        operand += operand_count(command)
    shared = np.array(rows, np.int64).reshape(-1, 15).T
    table = np.empty((17, len(program.cores), len(rows)), np.int64)
    table[0], table[1] = number, np.array(program.cores)[:, None]
    table[2] = program.operands[:, shared[0]] + bases[shared[4]]
    table[3:] = shared[1:, None, :]
    return table.reshape(17, -1)
