"""Every access to global memory by every core, as one table of NumPy columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from perfmodel.model.dtypes import Array
from perfmodel.model.intervals import counted
from perfmodel.model.program import Copy, GlobalArray, Program, ScalarAccess, SyncAll, operand_count


@dataclass(eq=False)
class GmAccesses:
    """A row per core and copy or scalar access: program by program, then core by core, in program order."""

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

    @classmethod
    def of(cls, programs: Sequence[Program], arrays: Sequence[GlobalArray]) -> GmAccesses:
        bases = np.array([array.base for array in arrays], np.int64)
        tables = [_columns(number, program, bases) for number, program in enumerate(programs)]
        table = cls(*(np.concatenate(tables, axis=1) if len(tables) > 1 else tables[0]))
        table.writes, table.bypass_l2 = table.writes.astype(bool), table.bypass_l2.astype(bool)
        return table

    def __len__(self) -> int:
        return len(self.start)

    def where(self, rows: Array) -> GmAccesses:
        return GmAccesses(*(getattr(self, column.name)[rows] for column in fields(self)))

    @cached_property
    def spans(self) -> tuple[Array, Array, Array]:
        """Every run of bytes, in row order: `(row, start, end)`. Bursts that touch count as one run."""
        touching = self.pitch <= self.burst_bytes
        lengths = np.where(touching, (self.bursts - 1) * self.pitch, 0) + self.burst_bytes
        rows, numbers = counted(np.where(touching, 1, self.bursts))
        starts = self.start[rows] + numbers * self.pitch[rows]
        return rows, starts, starts + lengths[rows]

    def rows_at(self, addresses: Array) -> Array:
        """For each address that any row covers, the row that starts nearest below it."""
        rows, starts, ends = self.spans
        if not len(rows):
            return rows
        order = np.argsort(starts, kind="stable")
        nearest = np.maximum(np.searchsorted(starts[order], addresses, side="right") - 1, 0)
        reach = np.maximum.accumulate(ends[order])
        farthest = np.maximum.accumulate(np.where(ends[order] == reach, np.arange(len(order)), 0))
        found: Array = rows[order[np.where(addresses < ends[order][nearest], nearest, farthest[nearest])]]
        return found[(starts[order[nearest]] <= addresses) & (addresses < reach[nearest])]


def _columns(number: int, program: Program, bases: Array) -> Array:
    rows: list[tuple[int, ...]] = []
    operand = phase = 0
    for index, command in enumerate(program.commands):
        if type(command) is Copy:
            shape = (command.bursts, command.burst_bytes, command.gm_pitch)
            extras = (command.bypass_l2, command.dropped_bytes)
            rows.append((operand, index, phase, command.pipe, command.array, command.writes_gm, *shape, *extras))
        elif type(command) is ScalarAccess and command.array is not None:
            rows.append((operand, index, phase, command.pipe, command.array, command.writes, 1, command.size, 0, 0, 0))
        elif type(command) is SyncAll:
            phase += 1
        operand += operand_count(command)
    shared = np.array(rows, np.int64).reshape(-1, 11).T
    table = np.empty((13, len(program.cores), len(rows)), np.int64)
    table[0], table[1] = number, np.array(program.cores)[:, None]
    table[2] = program.operands[:, shared[0]] + bases[shared[4]]
    table[3:] = shared[1:, None, :]
    return table.reshape(13, -1)
