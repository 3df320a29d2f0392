"""Turns a program's flags, mutexes and barriers into what each operation waits for, and finds where it stalls."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from perfmodel.model.device.system import Scalar
from perfmodel.model.gm_accesses import GmAccesses
from perfmodel.model.handovers import CoreSignal, CoreWait, Means
from perfmodel.model.pipes import ALL_PIPES, S, working_pipes
from perfmodel.model.program import (
    Barrier,
    Call,
    Clock,
    Copy,
    Order,
    Program,
    ReleaseMutex,
    SetFlag,
    SyncAll,
)
from perfmodel.model.thread_calls import ThreadCall
from perfmodel.model.timeline import Dependency, PipeOperation, ScalarCycles, ScalarSegment, Schedule

_ROOM_TO_RESUME = 4
"""When a pipe's instruction queue is full, the scalar unit stalls until a quarter of it has drained."""


def cache_misses(accesses: GmAccesses, rows: slice, cores: int, scalar: Scalar) -> dict[int, float]:
    """For each scalar access to GM, by command index: the share of the program's cores on which it misses the cache."""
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
    return dict(zip(commands[0, columns].tolist(), misses.tolist(), strict=True))


def schedule_of(
    program: Program, order: Order, scalar: Scalar, spent: ScalarCycles, misses: Mapping[int, float]
) -> Schedule:
    working = working_pipes(program.pipes)
    schedule = Schedule(program, order, spent, [], {pipe: [] for pipe in working})
    clocks, segments, issued = order.clocks, schedule.segments, schedule.operations
    awaited = [[0] * len(program.pipes) for _ in program.pipes]
    pending: list[dict[int, Dependency]] = [{} for _ in program.pipes]
    segment, cycles = ScalarSegment(0, 0, (), False), 0.0
    seen: Clock | None = None
    depth, batch = scalar.queue_depth, max(scalar.queue_depth // _ROOM_TO_RESUME, 1)

    def stall(
        index: int, dependencies: tuple[Dependency, ...], after_sync_all: bool = False, wait: CoreWait | None = None
    ) -> None:
        nonlocal segment, cycles
        segments.append(ScalarSegment(segment.command, cycles, *segment[2:]))
        segment, cycles = ScalarSegment(index, 0, dependencies, after_sync_all, wait), 0.0

    def await_clock(waiter: int, clock: Clock, index: int) -> None:
        known, waits = awaited[waiter], pending[waiter]
        for pipe in working:
            count = clock[pipe]
            if count > known[pipe] and count > awaited[S][pipe]:
                known[pipe] = count
                waits[pipe] = Dependency(pipe, count, index)

    def take_dependencies(waiter: int) -> tuple[Dependency, ...]:
        """Takes what a pipe has to wait for, leaving out any dependency that another of them implies."""
        waits = pending[waiter]
        if len(waits) > 1:
            for pipe, count, _ in list(waits.values()):
                implied = clocks[issued[pipe][count - 1].command]
                for other in [other for other, dependency in waits.items() if dependency.operations <= implied[other]]:
                    del waits[other]
        dependencies = tuple(waits.values())
        waits.clear()
        return dependencies

    ahead = (spent.start_up + spent.arithmetic).tolist()
    for index, (command, before, own) in enumerate(zip(program.commands, ahead, spent.own.tolist(), strict=False)):
        pipe = command.pipe
        cycles += before
        if type(command) is SetFlag or type(command) is ReleaseMutex:
            cycles += own
        elif type(command) is Copy or type(command) is Call or type(command) is ThreadCall:
            operations = issued[pipe]
            if len(operations) >= depth and (len(operations) - depth) % batch == 0:
                stall(index, (Dependency(pipe, len(operations) - depth + batch, index),))
            cycles += own
            operations.append(PipeOperation(index, len(segments), cycles, take_dependencies(pipe)))
        elif type(command) is CoreSignal:
            cycles += own
            counts = {other: clocks[index][other] for other in working}
            if command.means is Means.COPY:
                counts[pipe] = len(issued[pipe])
            after = tuple(Dependency(other, count, index) for other, count in counts.items() if count)
            schedule.signals.append(PipeOperation(index, len(segments), cycles, after))
        elif type(command) is CoreWait:
            stall(index, (), wait=command)
            cycles += own + scalar.resume_cycles * bool(command.channel)
        elif pipe != S and pipe != ALL_PIPES:
            await_clock(pipe, clocks[index], index)
            cycles += own
        else:
            if clocks[index] is not seen:
                seen = clocks[index]
                await_clock(S, clocks[index], index)
            if type(command) is Barrier and command.starts_block:
                stall(index, take_dependencies(S))
                segment = segment._replace(starts_block=True)
            elif pending[S] or type(command) is SyncAll:
                stall(index, take_dependencies(S), type(command) is SyncAll)
                cycles += scalar.resume_cycles
            cycles += own + scalar.cache_miss_cycles * misses.get(index, 0)
    cycles += ahead[-1]
    stall(len(program.commands), ())
    return schedule
