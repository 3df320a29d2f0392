"""Every access to global memory by every core, as one table of NumPy columns."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields

import numpy as np

from perfmodel.model.dtypes import Array
from perfmodel.model.intervals import Strided, counted
from perfmodel.model.nd_loads import NdLoad
from perfmodel.model.pipes import V
from perfmodel.model.program import Copy, GlobalArray, Program, ScalarAccess, operand_count
from perfmodel.model.thread_calls import ThreadCall

_FLAGS = ("writes", "bypass_l2", "is_cached", "is_poll")


@dataclass(eq=False)
class GmAccesses:
    """A row per core and copy or scalar access: program by program, then core by core, in program order.

    A column that has one value throughout may hold it only once, and cannot then be written to.
    """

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
        starts, shared = zip(*(_accesses_of(program, bases, atomics, nd_loads) for program in programs), strict=True)
        counts, sizes = [len(program.cores) for program in programs], [own.shape[1] for own in shared]
        length, first = sum(map(len, starts)), np.concatenate(shared, axis=1)
        is_constant = (first == first[:, :1]).all(axis=1).tolist()

        def column(row: int, dtype: type) -> Array:
            if is_constant[row]:
                return _repeated(first[row].astype(dtype), length)
            parts = zip(shared, counts, strict=True)
            return _joined([own[row : row + 1].astype(dtype).repeat(count, axis=0).ravel() for own, count in parts])

        numbers = np.arange(len(programs))
        return cls(
            list(nd_loads),
            numbers.repeat(list(map(len, starts))) if len(programs) > 1 else _repeated(numbers, length),
            np.concatenate([program.cores for program in programs]).repeat(np.repeat(sizes, counts)),
            _joined(starts),
            *(column(row, bool if field.name in _FLAGS else np.int64) for row, field in enumerate(fields(cls)[4:])),
        )

    def __len__(self) -> int:
        return len(self.start)

    @property
    def columns(self) -> dict[str, Array]:
        return {column.name: getattr(self, column.name) for column in fields(self)[1:]}

    def where(self, rows: Array) -> GmAccesses:
        """The rows with these indices, or those that a mask selects."""
        columns, rows = self.columns.values(), np.flatnonzero(rows) if rows.dtype == bool else rows
        return GmAccesses(self.nd_loads, *(c.take(rows) if c.strides[0] else _repeated(c, len(rows)) for c in columns))

    def without_threads(self) -> GmAccesses:
        """The table as timing takes it. The rows of SIMT threads are added only for the checks."""
        is_kept = self.pipe != V
        return self if is_kept.all() else self.where(is_kept)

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
        table.pitch, table.bursts, table.burst_bytes = map(np.array, (table.pitch, table.bursts, table.burst_bytes))
        table.start = table.start + offsets[(np.cumsum(counts) - counts)[table.nd_load] + numbers]
        rows, shapes = np.flatnonzero(table.nd_load), np.array([(0, 0, 0), *(lattice[1:] for lattice in lattices)])
        table.pitch[rows], table.bursts[rows], table.burst_bytes[rows] = shapes[table.nd_load[rows]].T
        return table, owners

    @property
    def stored_to(self) -> list[int]:
        """The indices of the arrays that are stored to."""
        indices: list[int] = np.flatnonzero(np.bincount(self.array.compress(self.writes))).tolist()
        return indices

    def written_arrays(self, arrays: Sequence[GlobalArray]) -> list[GlobalArray]:
        """Those that are stored to, and any that share bytes with them."""
        stored = [arrays[index] for index in self.stored_to]
        return [array for array in arrays if any(array.overlaps(other) for other in stored)]

    def of_written_arrays(self, arrays: Sequence[GlobalArray]) -> GmAccesses:
        """The accesses to `written_arrays`, as plain bursts."""
        is_written = np.zeros(len(arrays), bool)
        is_written[[array.index for array in self.written_arrays(arrays)]] = True
        return self.where(np.flatnonzero(is_written.take(self.array))).in_bursts()[0]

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


def _repeated(column: Array, length: int) -> Array:
    """Its first value so many times, in no more memory."""
    return np.broadcast_to(column[:1], length)


def _joined(parts: Sequence[Array]) -> Array:
    return np.concatenate(parts) if len(parts) > 1 else parts[0]


def _accesses_of(
    program: Program, bases: Array, atomics: dict[Hashable, int], nd_loads: dict[NdLoad, int]
) -> tuple[Array, Array]:
    """The column `start` for all its cores, and the later columns for any one core."""
    rows: dict[int, tuple[int, ...]] = {}
    for kind, command in enumerate(program.distinct):
        if type(command) is Copy:
            shape = (command.writes_gm, command.bursts, command.burst_bytes, command.gm_pitch)
            extras = (command.bypass_l2, command.dropped_bytes, atomics.setdefault(command.atomic, len(atomics)))
            nd = nd_loads.setdefault(command.nd, len(nd_loads) + 1) if command.nd else 0
            rows[kind] = (command.pipe, command.array, *shape, *extras, nd, False, command.is_poll)
        elif type(command) is ScalarAccess and command.array is not None:
            shape = (command.writes, 1, command.size, 0)
            extras = (False, 0, atomics.setdefault(command.atomic, len(atomics)))
            rows[kind] = (command.pipe, command.array, *shape, *extras, 0, not command.bypasses_cache, command.is_poll)
    places = np.full(len(program.distinct), -1)
    places[list(rows)] = np.arange(len(rows))
    commands = np.flatnonzero((places >= 0)[program.kinds])
    own = np.array(list(rows.values()), np.int64).reshape(-1, 12).T.take(places[program.kinds[commands]], axis=1)
    operands = program.column(operand_count)
    starts = program.operands.take((np.cumsum(operands) - operands)[commands], axis=1)
    starts += bases[own[1]]
    return starts.ravel(), np.vstack([commands, np.searchsorted(program.phase_ends, commands, "right"), own])
