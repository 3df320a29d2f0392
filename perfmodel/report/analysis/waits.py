"""Why a pipe was not working."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from perfmodel.model.pipes import Pipe, S
from perfmodel.model.program import AcquireMutex, Barrier, Program, QueueStep, ScalarAccess, SyncAll, WaitFlag
from perfmodel.model.timeline import CoreGroup, Dependency, PipeOperation, ScalarSegment

DATA, SLOT = "waiting_for_data", "waiting_for_slot"
STATES = ("busy", DATA, SLOT, "idle")


class Wait(NamedTuple):
    """Operation `number` of a pipe had been issued, and stood still for `dependency`."""

    number: int
    start: float
    end: float
    state: str
    dependency: Dependency


def work_of(group: CoreGroup, pipe: int) -> Sequence[PipeOperation | ScalarSegment]:
    return group.schedule.segments if pipe == S else group.schedule.operations[pipe]


def met_at(group: CoreGroup, dependency: Dependency) -> float:
    return group.tracks[dependency.pipe].end[dependency.operations - 1]


def issued_at(group: CoreGroup, operation: PipeOperation) -> float:
    return group.tracks[S].start[operation.segment] + operation.offset


def stage_of(pipes: Sequence[Pipe], pipe: int) -> int:
    """Data flows from the pipes that load (0), through those that compute (1), to those that store (2)."""
    local = pipes[S].source
    return 0 if pipes[pipe].source != local else 2 if pipes[pipe].target != local else 1


def frees_buffer(pipes: Sequence[Pipe], source: int, target: int) -> bool:
    """A signal against the flow of data says that a buffer may be used again."""
    return stage_of(pipes, source) > stage_of(pipes, target)


def state_of(program: Program, dependency: Dependency) -> str:
    cause = program.commands[dependency.cause]
    if type(cause) is not WaitFlag and type(cause) is not AcquireMutex:
        return DATA if isinstance(cause, Barrier | SyncAll | ScalarAccess) else SLOT
    if cause.slot is not None:
        return DATA if cause.step is QueueStep.DEQUE else SLOT
    source = cause.source if type(cause) is WaitFlag else dependency.pipe
    return SLOT if frees_buffer(program.pipes, source, cause.pipe) else DATA


def reason_of(program: Program, dependency: Dependency) -> str:
    """What was waited for, in words."""
    cause, pipe = program.commands[dependency.cause], program.pipes[dependency.pipe].name
    if isinstance(cause, WaitFlag | AcquireMutex) and cause.slot is not None:
        name = program.buffers[cause.slot[0]].name
        return f"data in '{name}'" if cause.step is QueueStep.DEQUE else f"a free slot of '{name}'"
    if type(cause) is WaitFlag:
        return f"flag {program.pipes[cause.source].name}_{program.pipes[cause.pipe].name}"
    if type(cause) is AcquireMutex:
        return f"mutex {cause.mutex}, from {pipe}"
    if isinstance(cause, Barrier | SyncAll | ScalarAccess):
        return f"{pipe}, at {cause.name}"
    return f"room in the instruction queue of {pipe}"


def waits_of(group: CoreGroup, pipe: int) -> Iterator[Wait]:
    """The waits of one pipe. While an operation lacks both its data and a slot, it counts as waiting for data."""
    program, track, free = group.schedule.program, group.tracks[pipe], group.start
    for number, (work, start, end) in enumerate(zip(work_of(group, pipe), track.start, track.end, strict=True)):
        if start > free and work.dependencies:
            since = max(free, issued_at(group, work)) if type(work) is PipeOperation else free
            dependencies = [
                (state_of(program, dependency), min(met_at(group, dependency), start), dependency)
                for dependency in work.dependencies
            ]
            for wanted in (DATA, SLOT):
                until, dependency = max(
                    ((time, dependency) for state, time, dependency in dependencies if state == wanted),
                    default=(0, None),
                )
                if dependency and until > since:
                    yield Wait(number, since, until, wanted, dependency)
                    since = until
        free = max(free, end)
