"""A recorded program as it would be if some of its queues had one more slot."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from perfmodel.ascendc.allocation import EVENT_IDS, MOST_SLOTS
from perfmodel.model.pipes import S
from perfmodel.model.program import (
    Buffer,
    Command,
    InitBuffer,
    Program,
    SetFlag,
    Slot,
    TakeSlot,
    WaitFlag,
)
from perfmodel.model.timeline import Timeline
from perfmodel.report.analysis.activity import slowest
from perfmodel.report.analysis.waits import SLOT, waits_of

Queue = tuple[int, Buffer]
"""A buffer with its index in a program."""


def queues_to_grow(timeline: Timeline) -> set[Queue]:
    """Of the queues that refill a slot, those with the fewest slots: as many as fit, the most waited for first."""
    waited: dict[Queue, float] = {}
    for program in timeline.programs:
        refills = (c.slot[0] for c in program.commands if type(c) is WaitFlag and c.name == "alloc_tensor" and c.slot)
        waited |= {(index, program.buffers[index]): 0.0 for index in dict.fromkeys(refills)}
    group = slowest(timeline)
    program = group.schedule.program
    for wait in (wait for pipe in group.schedule.operations for wait in waits_of(group, pipe) if wait.state == SLOT):
        cause = program.commands[wait.dependency.cause]
        if (
            type(cause) is WaitFlag
            and cause.slot
            and (queue := (cause.slot[0], program.buffers[cause.slot[0]])) in waited
        ):
            waited[queue] += wait.end - wait.start
    for slots in sorted({buffer.slots for _, buffer in waited}):
        chosen: set[Queue] = set()
        for queue in sorted((queue for queue in waited if queue[1].slots == slots), key=lambda queue: -waited[queue]):
            if all(_fits(p.buffers, chosen | {queue}, timeline.device.chip.ub_bytes) for p in timeline.programs):
                chosen.add(queue)
        if chosen:
            return chosen
    return set()


def _fits(buffers: Sequence[Buffer], grown: Collection[Queue], ub_bytes: int) -> bool:
    for queues in _side_by_side(buffers):
        slots: dict[str, int] = defaultdict(int)
        for queue in queues:
            slots[queue[1].kind] += queue[1].slots + (queue in grown)
        extra = sum(queue[1].slot_bytes for queue in queues if queue in grown)
        lacks_flags = any(slots[queue[1].kind] > EVENT_IDS for queue in queues if queue in grown)
        if queues[-1][1].end + extra > ub_bytes or sum(slots.values()) > MOST_SLOTS or lacks_flags:
            return False
    return True


def _side_by_side(buffers: Sequence[Buffer]) -> Iterator[list[Queue]]:
    """The buffers that are in UB together. Resetting a TPipe starts again from address 0."""
    together: list[Queue] = []
    for index, buffer in enumerate(buffers):
        if together and buffer.address < together[-1][1].end:
            yield together
            together = []
        together.append((index, buffer))
    if together:
        yield together


def with_more_slots(program: Program, queues: Collection[Queue]) -> Program:
    """Each `alloc_tensor` waits for the `free_tensor` one before the one it waited for. Addresses stay as they are."""
    grown = {index for index, buffer in enumerate(program.buffers) if (index, buffer) in queues}
    frees: dict[Slot, int] = {}
    previous: dict[int, int] = {}
    commands: list[Command] = []
    for position, command in enumerate(program.commands):
        if type(command) is SetFlag and command.name == "free_tensor" and command.slot and command.slot[0] in grown:
            frees[command.slot] = -position  # an id that no real flag has
            command = command._replace(event=frees[command.slot])
        elif type(command) is WaitFlag and command.name != "deque" and command.slot and command.slot[0] in grown:
            queue = command.slot[0]
            event: int | None = frees[command.slot]
            if command.name == "alloc_tensor":
                event, previous[queue] = previous.get(queue), frees[command.slot]
            if event is None:
                command = TakeSlot(S, command.site, command.name, command.slot)
            else:
                command = command._replace(event=event)
        elif type(command) is InitBuffer and command.buffer in grown:
            command = command._replace(slots=command.slots + 1)
        commands.append(command)
    return replace(program, commands=commands)
