"""Splits a program into work for each pipe, and finds where the scalar unit stalls."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import pairwise, repeat
from operator import attrgetter

import numpy as np

from perfmodel.engine.timing.dependencies import dependencies_of, records
from perfmodel.model.device.system import Scalar
from perfmodel.model.dtypes import Array
from perfmodel.model.gm_accesses import GmAccesses
from perfmodel.model.handovers import CoreSignal, CoreWait, Means
from perfmodel.model.pipes import S, working_pipes
from perfmodel.model.program import (
    Barrier,
    Call,
    Command,
    Copy,
    Order,
    Program,
    SyncAll,
)
from perfmodel.model.thread_calls import ThreadCall
from perfmodel.model.timeline import Dependency, PipeOperation, ScalarCycles, ScalarSegment, Schedule

_ROOM_TO_RESUME = 4
"""When a pipe's instruction queue is full, the scalar unit stalls until a quarter of it has drained."""


def miss_cycles(accesses: GmAccesses, delays: Array, rows: slice, cores: int, scalar: Scalar) -> dict[int, float]:
    """For each scalar access to GM, by command index: what missing the cache costs it, as a mean over the cores."""
    commands, pipes, starts = (c[rows].reshape(cores, -1) for c in (accesses.command, accesses.pipe, accesses.start))
    columns = np.flatnonzero(pipes[0] == S)
    if not len(columns):
        return {}
    misses = np.zeros(len(columns))
    cached, polls, writes, atomic = (
        column[rows][columns] for column in (accesses.is_cached, accesses.is_poll, accesses.writes, accesses.atomic)
    )
    for lines in starts[:, columns[cached]] // scalar.cache_line_bytes:
        misses[np.flatnonzero(cached)[np.unique(lines, return_index=True)[1]]] += 1 / cores
    # These wait for an answer from memory every time. A plain store past the cache waits for none.
    misses[polls | (atomic > 0) | ~cached & ~writes] = 1
    cycles = misses * (scalar.cache_miss_cycles + delays[rows].reshape(cores, -1)[:, columns].mean(axis=0))
    return dict(zip(commands[0, columns].tolist(), cycles.tolist(), strict=True))


def schedule_of(
    program: Program, order: Order, scalar: Scalar, spent: ScalarCycles, misses: Mapping[int, float]
) -> Schedule:
    issued = program.indices_of(Copy, Call, ThreadCall)
    by_pipe = {pipe: issued[program.command_pipes[issued] == pipe] for pipe in working_pipes(program.pipes)}
    dependencies = dependencies_of(program, order, by_pipe)
    stalls, resuming = _stalls(program, by_pipe, dependencies, scalar)
    cycles = _scalar_steps(program, scalar, spent, misses, resuming)
    # A segment begins just before its first command, after the arithmetic that leads up to it.
    steps, edges = cycles.reshape(-1), [0, *(cycles.shape[1] * stall.command + 1 for stall in stalls), cycles.size]
    segments = []
    for stall, (first, end) in zip([ScalarSegment(0, 0, (), False), *stalls], pairwise(edges), strict=True):
        own = steps[first:end]
        segments.append(ScalarSegment(stall.command, np.add.accumulate(own, out=own).item(-1), *stall[2:]))
    stalled_at = np.array([stall.command for stall in stalls], np.int64)

    def operations(indices: Array, waits: Iterable[tuple[Dependency, ...]]) -> list[PipeOperation]:
        columns = (indices, stalled_at.searchsorted(indices, "right"), cycles[indices, -1])
        return records(PipeOperation, *(column.tolist() for column in columns), waits)

    on_pipes = {pipe: operations(own, map(dependencies.get, own.tolist(), repeat(()))) for pipe, own in by_pipe.items()}
    signals = program.indices_of(CoreSignal)
    after = (_before_signal(program, order, by_pipe, index) for index in signals.tolist())
    return Schedule(program, order, spent, segments, on_pipes, operations(signals, after))


def _stalls(
    program: Program, by_pipe: Mapping[int, Array], dependencies: Mapping[int, tuple[Dependency, ...]], scalar: Scalar
) -> tuple[list[ScalarSegment], list[int]]:
    """The segments after the first, still without their cycles; and the commands at which resuming takes time."""
    depth, batch = scalar.queue_depth, max(scalar.queue_depth // _ROOM_TO_RESUME, 1)
    stalls = [
        ScalarSegment(index, 0, (Dependency(pipe, (turn + 1) * batch, index),), False)
        for pipe, own in by_pipe.items()
        for turn, index in enumerate(own[depth::batch].tolist())
    ]
    resuming, may_stall = [], program.column(_always_stalls, bool)
    may_stall[list(dependencies)] = True
    for own in by_pipe.values():
        may_stall[own] = False
    for index in np.flatnonzero(may_stall).tolist():
        command, awaited = program.commands[index], dependencies.get(index, ())
        if type(command) is CoreWait:
            stalls.append(ScalarSegment(index, 0, (), False, command))
        elif type(command) is Barrier and command.starts_block:
            stalls.append(ScalarSegment(index, 0, awaited, False, starts_block=True))
        else:
            stalls.append(ScalarSegment(index, 0, awaited, type(command) is SyncAll))
            resuming.append(index)
    return sorted(stalls, key=attrgetter("command")), resuming


def _always_stalls(command: Command) -> bool:
    return type(command) is CoreWait or type(command) is SyncAll or type(command) is Barrier and command.starts_block


def _scalar_steps(
    program: Program, scalar: Scalar, spent: ScalarCycles, misses: Mapping[int, float], resuming: list[int]
) -> Array:
    """A row for each command and one for the end: the cycles before it, to resume after its stall, and its own."""
    cycles = np.zeros((len(program.commands) + 1, 3))
    cycles[:, 0] = spent.start_up + spent.arithmetic
    cycles[resuming, 1] = scalar.resume_cycles
    cycles[:-1, 2] = spent.own
    cycles[list(misses), 2] += list(misses.values())
    on_channel = program.column(lambda command: type(command) is CoreWait and bool(command.channel), bool)
    cycles[np.flatnonzero(on_channel), 2] += scalar.resume_cycles
    return cycles


def _before_signal(program: Program, order: Order, by_pipe: Mapping[int, Array], index: int) -> tuple[Dependency, ...]:
    signal, counts = program.commands[index], {pipe: order.clocks.item(index, pipe) for pipe in by_pipe}
    if type(signal) is CoreSignal and signal.means is Means.COPY:
        counts[signal.pipe] = int(by_pipe[signal.pipe].searchsorted(index))
    return tuple(Dependency(pipe, count, index) for pipe, count in counts.items() if count)
