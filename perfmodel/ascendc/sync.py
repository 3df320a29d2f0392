"""Flags and barriers between the pipes of one core."""

from __future__ import annotations

from typing import Any

from perfmodel.ascendc.arguments import field_value, unsupported
from perfmodel.ascendc.enums import HardEvent, MemDsbT, PipeID
from perfmodel.engine.record.core import current, scalar_core
from perfmodel.engine.source import here
from perfmodel.model.pipes import S, V
from perfmodel.model.program import Barrier, SetFlag, WaitFlag


def set_flag(event: HardEvent, event_id: int = 0) -> None:
    """Fires once all earlier work on the event's first pipe has finished."""
    source, target = pipes_of_event(event)
    scalar_core().issue(SetFlag(source, here(), "set_flag", target, checked_event_id(event_id)))


def wait_flag(event: HardEvent, event_id: int = 0) -> None:
    """Holds all later work on the event's second pipe until the flag is up."""
    source, target = pipes_of_event(event)
    scalar_core().issue(WaitFlag(target, here(), "wait_flag", source, checked_event_id(event_id)))


def checked_event_id(event_id: Any) -> int:
    return field_value("event_id", event_id, (current().sync.figures.event_ids - 1).bit_length())


def pipes_of_event(event: object) -> tuple[int, int]:
    if type(event) is not HardEvent:
        raise TypeError(f"a flag's event is a HardEvent, such as HardEvent.MTE2_V, not {event!r}")
    return event.value


def pipe_barrier(pipe: PipeID) -> None:
    """Later work on the pipe starts after its earlier work has finished. On a pipe that is in order, it always does."""
    if type(pipe) is not PipeID:
        raise TypeError(f"pipe_barrier takes a PipeID, such as PipeID.PIPE_ALL, not {pipe!r}")
    if pipe is PipeID.PIPE_S:
        raise unsupported("pipe_barrier(PIPE_S) is a compile error on the device: the scalar pipe is in order")
    if pipe is not PipeID.PIPE_ALL and current().pipes[pipe.value].in_order:
        current().stream.count(1, here())
    else:
        scalar_core().issue(Barrier(pipe.value, here(), "pipe_barrier"))
        if pipe is PipeID.PIPE_ALL or pipe.value == V:
            current().vector_barriers.note_barrier()


def data_sync_barrier(arg0: MemDsbT = MemDsbT.ALL) -> None:
    """The scalar unit's earlier accesses finish before any later call starts, on whichever pipe."""
    core = scalar_core()
    if arg0 is not MemDsbT.SEQ:
        core.issue(Barrier(S, here(), "data_sync_barrier", is_implied=True))
