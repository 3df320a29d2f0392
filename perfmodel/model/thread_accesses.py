"""Adds the bytes of GM that SIMT threads used to the table of accesses, for the checks. Timing has their counts."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from perfmodel.model.dtypes import Array
from perfmodel.model.gm_accesses import GmAccesses
from perfmodel.model.pipes import V
from perfmodel.model.program import GlobalArray, Program, SyncAll
from perfmodel.model.thread_calls import GmUse, ThreadCall, ThreadWork

_PROGRAM, _COMMAND, _PHASE, _CORE, _ARRAY, _USE, _OFFSET, _LENGTH, _PITCH, _COUNT = range(10)


def _calls(programs: Sequence[Program]) -> Iterator[tuple[tuple[int, int, int], ThreadWork]]:
    """Each with its program, its command and its phase."""
    for number, program in enumerate(programs):
        phase = 0
        for index, command in enumerate(program.commands if program.has_threads else ()):
            phase += type(command) is SyncAll
            if type(command) is ThreadCall:
                yield (number, index, phase), command.work


def _rows(programs: Sequence[Program], chosen: Callable[[int, Array], Array]) -> Array:
    """`chosen` takes a call's phase and its `gm_rows`, and marks those that are wanted."""
    tables = [np.zeros((0, _COUNT + 1), np.int64)]
    for place, work in _calls(programs):
        rows, cores = work.gm_rows[chosen(place[_PHASE], work.gm_rows)], programs[place[_PROGRAM]].cores
        rows = rows if len(cores) == len(work.cores) else rows[np.isin(rows[:, 0], cores)]
        tables.append(np.hstack([np.broadcast_to(place, (len(rows), len(place))), rows]))
    return np.concatenate(tables)


def with_thread_stores(accesses: GmAccesses, programs: Sequence[Program], arrays: Sequence[GlobalArray]) -> GmAccesses:
    """For the checks of what the arrays hold."""
    return _joined(accesses, _rows(programs, lambda _, rows: rows[:, 2] != GmUse.READ), arrays)


def with_rivals_of_copies(
    accesses: GmAccesses, programs: Sequence[Program], arrays: Sequence[GlobalArray]
) -> GmAccesses:
    """For the checks of order. Threads were checked against each other as they ran, so these are only their accesses
    to arrays that the scalar unit uses, or that a copy uses in the same phase."""
    if not any(program.has_threads for program in programs):
        return accesses
    used = np.zeros((max(len(program.phase_ends) for program in programs), len(arrays), 2), bool)
    used[accesses.phase, accesses.array, accesses.writes.astype(int)] = True
    used[:, accesses.array[accesses.is_cached], accesses.writes[accesses.is_cached].astype(int)] = True
    sharing = np.array([[array.overlaps(other) for other in arrays] for array in arrays], bool).reshape(
        len(arrays), len(arrays)
    )
    is_read, is_written = used[..., 0] @ sharing, used[..., 1] @ sharing

    def has_rival(phase: int, rows: Array) -> Array:
        found: Array = is_written[phase, rows[:, 1]] | is_read[phase, rows[:, 1]] & (rows[:, 2] != GmUse.READ)
        found[rows[:, 2] == GmUse.SOME_STORE] = False
        return found

    return _joined(accesses, _rows(programs, has_rival), arrays)


def _joined(accesses: GmAccesses, rows: Array, arrays: Sequence[GlobalArray]) -> GmAccesses:
    if not len(rows):
        return accesses
    own = {
        "program": rows[:, _PROGRAM],
        "core": rows[:, _CORE],
        "start": np.array([array.base for array in arrays])[rows[:, _ARRAY]] + rows[:, _OFFSET],
        "command": rows[:, _COMMAND],
        "phase": rows[:, _PHASE],
        "pipe": np.full(len(rows), V),
        "array": rows[:, _ARRAY],
        "writes": rows[:, _USE] != GmUse.READ,
        "bursts": rows[:, _COUNT],
        "burst_bytes": rows[:, _LENGTH],
        "pitch": rows[:, _PITCH],
        "atomic": (rows[:, _USE] == GmUse.ATOMIC) * (accesses.atomic.max(initial=0) + 1),
    }
    columns = (
        np.concatenate([column, own[name] if name in own else np.zeros(len(rows), column.dtype)])
        for name, column in accesses.columns.items()
    )
    table = GmAccesses(accesses.nd_loads, *columns)
    return table.where(np.lexsort((table.command, table.core, table.program)))
