"""A recorded program as it would be if some of its queues had one more slot."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from perfmodel.engine.record.queues import Allocation, make_queue
from perfmodel.engine.record.sync import CoreSync
from perfmodel.model.device import Device
from perfmodel.model.device.system import QueueMechanism
from perfmodel.model.program import (
    AcquireMutex,
    Buffer,
    Command,
    InitBuffer,
    Program,
    QueueStep,
    SetFlag,
    Slot,
    WaitFlag,
    queue_step,
)
from perfmodel.model.timeline import Timeline
from perfmodel.report.analysis.activity import slowest
from perfmodel.report.analysis.advice.ub_room import bytes_behind_buffers
from perfmodel.report.analysis.waits import SLOT, waits_of

IndexedBuffer = tuple[int, Buffer]
"""A buffer with its index in a program."""


def queues_to_grow(timeline: Timeline) -> set[IndexedBuffer]:
    """Of the queues that use a slot again, those with the fewest slots: as many as fit, the most waited for first."""
    waited = dict.fromkeys((queue for program in timeline.programs for queue in _refilled(program)), 0.0)
    group = slowest(timeline)
    program = group.schedule.program
    for wait in (wait for pipe in group.schedule.operations for wait in waits_of(group, pipe) if wait.state == SLOT):
        if step := queue_step(program.commands[wait.dependency.cause]):
            index, _ = step[1]
            if (queue := (index, program.buffers[index])) in waited:
                waited[queue] += wait.end - wait.start
    locked = {program: own_mutexes(program) for program in timeline.programs}
    behind = {program: bytes_behind_buffers(program, timeline.device) for program in timeline.programs}
    for slots in sorted({buffer.slots for _, buffer in waited}):
        chosen: set[IndexedBuffer] = set()
        for queue in sorted((queue for queue in waited if queue[1].slots == slots), key=lambda queue: -waited[queue]):
            grown = chosen | {queue}
            if all(_fits(p.buffers, grown, len(locked[p]), behind[p], timeline.device) for p in timeline.programs):
                chosen.add(queue)
        if chosen:
            return chosen
    return set()


def own_mutexes(program: Program) -> set[int]:
    """The mutexes that the kernel itself passes between pipes, outside any queue."""
    locks = {(c.mutex, c.pipe) for c in program.commands if type(c) is AcquireMutex and c.slot is None}
    return {mutex for mutex, pipes in Counter(mutex for mutex, _ in locks).items() if pipes > 1}


def _refilled(program: Program) -> list[IndexedBuffer]:
    """The queues with one consumer in which some slot is allocated more than once."""
    counts = Counter(filter(None, map(queue_step, program.commands)))
    indices = dict.fromkeys(slot[0] for (step, slot), count in counts.items() if step is QueueStep.ALLOC and count > 1)
    queues = ((index, program.buffers[index]) for index in indices)
    return [(index, buffer) for index, buffer in queues if buffer.queue and buffer.queue.second_consumer is None]


def _fits(
    buffers: Sequence[Buffer], grown: Collection[IndexedBuffer], locked: int, behind: int, device: Device
) -> bool:
    """Whether the device has the UB, the slots and the ids.

    The kernel keeps `locked` mutexes for itself, and uses some bytes `behind` its buffers.
    """
    for together in _side_by_side(buffers):
        larger = [buffer._replace(slots=buffer.slots + ((index, buffer) in grown)) for index, buffer in together]
        extra = sum(buffer.slot_bytes for index, buffer in together if (index, buffer) in grown)
        queues = [(buffer.queue, buffer.slots) for buffer in larger if buffer.queue]
        if device.sync.queues is QueueMechanism.MUTEXES:
            has_ids = locked + sum(slots * pipes.mutexes_per_slot for pipes, slots in queues) <= device.sync.mutex_ids
        else:
            has_ids = all(
                sum(n for alike, n in queues if alike == pipes) <= device.sync.event_ids for pipes, _ in queues
            )
        has_room = max(buffer.end for _, buffer in together) + behind + extra <= device.chip.ub_bytes
        if extra and not (has_ids and has_room and sum(buffer.slots for buffer in larger) <= device.sync.slots):
            return False
    return True


def _side_by_side(buffers: Sequence[Buffer]) -> Iterator[list[IndexedBuffer]]:
    """The sets of buffers that are in UB together. Resetting a TPipe starts again from address 0."""
    together: list[IndexedBuffer] = []
    for index, buffer in enumerate(buffers):
        if together and buffer.address < together[-1][1].end:
            yield together
            together = []
        together.append((index, buffer))
    if together:
        yield together


def with_more_slots(program: Program, grown: Collection[IndexedBuffer], device: Device) -> Program:
    """Makes the recorded calls again on larger queues. Addresses stay as they are, so the result can only be timed."""
    commands: list[Command] = []
    sync = CoreSync.unlimited(device, commands.append)
    buffers = [b._replace(slots=b.slots + ((index, b) in grown)) for index, b in enumerate(program.buffers)]
    queues = {index: make_queue(sync, buffers, index) for index, b in enumerate(program.buffers) if (index, b) in grown}
    allocations: dict[Slot, Allocation] = {}
    for command in program.commands:
        step, slot = queue_step(command) or (None, None)
        if slot and (queue := queues.get(slot[0])):
            route = command.flag[:2] if isinstance(command, SetFlag | WaitFlag) else (command.pipe, command.pipe)
            if step is QueueStep.ALLOC:
                allocations[slot] = queue.alloc(command.site)
            elif step is QueueStep.ENQUE:
                queue.enque(allocations[slot], route, command.site)
            elif step is QueueStep.DEQUE:
                queue.deque(allocations[slot], route, command.site)
            else:
                queue.free(allocations[slot], command.site)
        elif type(command) is WaitFlag and command.slot and command.slot[0] in queues:
            queues[command.slot[0]].free_all_events(command.site)
        elif type(command) is InitBuffer and command.buffer in queues:
            commands.append(command._replace(slots=command.slots + 1))
        else:
            commands.append(command)
    return replace(program, commands=commands)
