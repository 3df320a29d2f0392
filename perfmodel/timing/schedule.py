"""Turns a program's flags and barriers into what each operation waits for, and costs its scalar work."""

from __future__ import annotations

from perfmodel.device.system import Scalar
from perfmodel.program import (
    ALL_PIPES,
    WORKING_PIPES,
    Bookkeeping,
    Call,
    Command,
    Copy,
    Order,
    Program,
    S,
    ScalarAccess,
)
from perfmodel.timeline import Need, Operation, Schedule, Stretch


def scalar_cycles(command: Command, scalar: Scalar) -> float:
    """What it costs the scalar unit to issue a command, or to carry it out."""
    if type(command) is Copy or type(command) is Call:
        return scalar.operation_cycles
    if type(command) is ScalarAccess:
        return scalar.ub_access_cycles if command.array is None else scalar.gm_access_cycles
    if type(command) is Bookkeeping:
        costs = {"init_buffer": scalar.buffer_cycles, "ub_access": scalar.ub_access_cycles}
        return costs.get(command.name, scalar.flag_cycles) * command.repeats
    return scalar.flag_cycles


def schedule_of(program: Program, order: Order, scalar: Scalar) -> Schedule:
    schedule = Schedule(program, order, [], {pipe: [] for pipe in WORKING_PIPES})
    awaited = [[0] * 4 for _ in range(4)]
    pending: list[dict[int, Need]] = [{} for _ in range(4)]
    stretch, cycles = Stretch(0, 0, (), False), 0.0
    batch = max(scalar.queue_depth // 2, 1)

    def stall(index: int, needs: list[Need], after_sync_all: bool = False) -> None:
        nonlocal stretch, cycles
        schedule.stretches.append(stretch._replace(cycles=cycles))
        stretch, cycles = Stretch(index, 0, tuple(needs), after_sync_all), 0.0

    for index, (command, clock) in enumerate(zip(program.commands, order.clocks, strict=True)):
        pipe, kind = command.pipe, type(command)
        if kind is Copy or kind is Call:
            operations = schedule.operations[pipe]
            # The scalar unit runs ahead until a pipe's queue is full, and resumes when half of it has drained.
            if len(operations) >= scalar.queue_depth and len(operations) % batch == 0:
                stall(index, [Need(pipe, len(operations) - batch, index)])
            cycles += scalar.operation_cycles
            operations.append(Operation(index, len(schedule.stretches), cycles, tuple(pending[pipe].values())))
            pending[pipe].clear()
            continue
        waiter = S if pipe == ALL_PIPES else pipe
        if command.name not in ("set_flag", "enque", "free_tensor"):
            known = awaited[waiter]
            needs = [
                Need(other, clock[other], index)
                for other in WORKING_PIPES
                if clock[other] > max(known[other], awaited[S][other])
            ]
            for need in needs:
                known[need.pipe] = need.operations
                pending[waiter][need.pipe] = need
            if waiter == S and (needs or command.name == "sync_all"):
                stall(index, needs, command.name == "sync_all")
        cycles += scalar_cycles(command, scalar)
    schedule.stretches.append(stretch._replace(cycles=cycles))
    return schedule
