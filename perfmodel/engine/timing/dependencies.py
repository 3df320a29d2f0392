"""Turns a program's flags, mutexes and barriers into what each operation, and the scalar unit, has to wait for."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import repeat
from typing import Any, TypeVar

import numpy as np

from perfmodel.model.dtypes import Array
from perfmodel.model.handovers import CoreSignal, CoreWait
from perfmodel.model.pipes import ALL_PIPES, S
from perfmodel.model.program import Call, Command, Copy, Order, Program, ReleaseMutex, SetFlag
from perfmodel.model.thread_calls import ThreadCall
from perfmodel.model.timeline import Dependency

Record = TypeVar("Record", bound=tuple[Any, ...])

_HOLD_NO_PIPE = (SetFlag, ReleaseMutex, Copy, Call, ThreadCall, CoreSignal, CoreWait)
_NO_PIPE = -1


def records(kind: type[Record], *columns: Iterable[Any]) -> list[Record]:
    """Named tuples from columns for all their fields, several times quicker than by calling the class."""
    return list(map(tuple.__new__, repeat(kind), zip(*columns, strict=True)))


def dependencies_of(program: Program, order: Order, by_pipe: Mapping[int, Array]) -> dict[int, tuple[Dependency, ...]]:
    """By the index of the command that waits. `by_pipe` has the indices of each working pipe's operations.

    An operation takes on the waits of its pipe since the operation before it. Nothing waits for what its pipe or the
    scalar unit has waited for before, or for what another of its dependencies implies.
    """
    waiter, pipe, count, cause = _new_waits(program, order, by_pipe)
    if not len(waiter):
        return {}
    # Of several waits for one pipe, the last asks for most. It takes the place of the first.
    keys = waiter * len(program.pipes) + pipe
    by_key = keys.argsort(kind="stable")
    starts, ends = _runs(keys[by_key])
    chosen = by_key[ends - 1][(waiter[by_key[starts]] * len(keys) + by_key[starts]).argsort(kind="stable")]
    waiter, pipe, count, cause = waiter[chosen], pipe[chosen], count[chosen], cause[chosen]

    first_of_pipe = np.cumsum([0, 0, *map(len, by_pipe.values())])
    awaited = np.concatenate(list(by_pipe.values()))[first_of_pipe[pipe] + count - 1]
    is_needed = np.ones(len(waiter), bool)
    for distance in range(1, len(by_pipe)):
        first = np.flatnonzero(waiter[distance:] == waiter[:-distance])
        for one, other in ((first, first + distance), (first + distance, first)) if len(first) else ():
            is_needed[one] &= count[one] > order.clocks[awaited[other], pipe[one]]
    needed = tuple(records(Dependency, *(column[is_needed].tolist() for column in (pipe, count, cause))))
    starts, ends = _runs(waiter := waiter[is_needed])
    slices = map(slice, starts.tolist(), ends.tolist())
    return dict(zip(waiter[starts].tolist(), map(needed.__getitem__, slices), strict=True))


def _runs(values: Array) -> tuple[Array, Array]:
    """Where each run of equal values starts and ends."""
    edges = np.concatenate([[0], np.flatnonzero(values[1:] != values[:-1]) + 1, [len(values)]])
    return edges[:-1], edges[1:]


def _held_pipe(command: Command) -> int:
    return _NO_PIPE if type(command) in _HOLD_NO_PIPE else S if command.pipe == ALL_PIPES else command.pipe


def _new_waits(program: Program, order: Order, by_pipe: Mapping[int, Array]) -> Array:
    """A column each time that a pipe has to wait for more of some pipe's operations than it has so far.

    The rows are the command that then waits, the awaited pipe, how many of its operations, and the cause.
    """
    held, counts = program.column(_held_pipe), order.clocks[:, S + 1 : len(program.pipes)]
    nothing, on_scalar = np.zeros((1, counts.shape[1]), counts.dtype), np.flatnonzero(held == S)
    by_scalar = np.maximum.accumulate(np.concatenate([nothing, counts[on_scalar]]))
    found = []
    for pipe, waiters in ((S, on_scalar), *by_pipe.items()):
        causes, reached = on_scalar, by_scalar
        if pipe != S:
            causes = np.flatnonzero(held[: waiters[-1] if len(waiters) else 0] == pipe)
            own = counts.take(causes, axis=0)
            own *= own > by_scalar.take(on_scalar.searchsorted(causes), axis=0)
            reached = np.maximum.accumulate(np.concatenate([nothing, own]))
        rows, columns = (reached[1:] > reached[:-1]).nonzero()
        causes = causes[rows]
        found.append([waiters[waiters.searchsorted(causes)], columns + S + 1, reached[rows + 1, columns], causes])
    return np.concatenate(found, axis=1)
