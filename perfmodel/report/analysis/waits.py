"""Why a pipe was not working."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from perfmodel.model.pipes import MTE2, MTE3, S, V
from perfmodel.model.program import Barrier, Program, ScalarAccess, SyncAll, WaitFlag
from perfmodel.model.timeline import Group, Need, Operation, Stretch

DATA, SLOT = "waiting_for_data", "waiting_for_slot"
STATES = ("busy", DATA, SLOT, "idle")

SLOT_FLAGS = {(V, MTE2), (MTE3, V), (MTE3, MTE2), (MTE3, S)}
"""Data flows from MTE2 through V to MTE3, so a flag the other way says that a buffer may be used again."""


class Wait(NamedTuple):
    """Operation `number` of a pipe had been issued, and stood still for `need`."""

    number: int
    start: float
    end: float
    state: str
    need: Need


def work_of(group: Group, pipe: int) -> Sequence[Operation | Stretch]:
    return group.schedule.stretches if pipe == S else group.schedule.operations[pipe]


def met_at(group: Group, need: Need) -> float:
    return group.tracks[need.pipe].end[need.operations - 1]


def issued_at(group: Group, operation: Operation) -> float:
    return group.tracks[S].start[operation.stretch] + operation.offset


def state_of(program: Program, need: Need) -> str:
    cause = program.commands[need.cause]
    if type(cause) is not WaitFlag:
        return DATA if isinstance(cause, Barrier | SyncAll | ScalarAccess) else SLOT
    if cause.slot is not None:
        return DATA if cause.name == "deque" else SLOT
    return SLOT if (cause.source, cause.pipe) in SLOT_FLAGS else DATA


def reason_of(program: Program, need: Need) -> str:
    """What was waited for, in words."""
    cause, pipe = program.commands[need.cause], program.pipes[need.pipe].name
    if type(cause) is WaitFlag and cause.slot is not None:
        name = program.buffers[cause.slot[0]].name
        return f"data in '{name}'" if cause.name == "deque" else f"a free slot of '{name}'"
    if type(cause) is WaitFlag:
        return f"flag {program.pipes[cause.source].name}_{program.pipes[cause.pipe].name}"
    if isinstance(cause, Barrier | SyncAll | ScalarAccess):
        return f"{pipe}, at {cause.name}"
    return f"room in the instruction queue of {pipe}"


def waits_of(group: Group, pipe: int) -> Iterator[Wait]:
    """An operation that lacks both its data and a slot is waiting for data."""
    program, track, free = group.schedule.program, group.tracks[pipe], group.start
    for number, (work, start, end) in enumerate(zip(work_of(group, pipe), track.start, track.end, strict=True)):
        if start > free and work.needs:
            since = max(free, issued_at(group, work)) if type(work) is Operation else free
            needs = [(state_of(program, need), min(met_at(group, need), start), need) for need in work.needs]
            for wanted in (DATA, SLOT):
                until, need = max(((time, need) for state, time, need in needs if state == wanted), default=(0, None))
                if need and until > since:
                    yield Wait(number, since, until, wanted, need)
                    since = until
        free = max(free, end)
