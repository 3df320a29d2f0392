"""Which operations use each queue slot, and when the slots hold data."""

from __future__ import annotations

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from perfmodel.engine.checks.order import ub_footprint
from perfmodel.model.program import Buffer, Call, Command, Copy, InitBuffer, QueueStep, Slot, queue_step
from perfmodel.model.thread_calls import ThreadCall
from perfmodel.model.timeline import CoreGroup, Schedule
from perfmodel.report.analysis.activity import Spans


class SlotUse(NamedTuple):
    """Operation `number` of a pipe touches a slot."""

    pipe: int
    number: int
    fills: bool
    """It is the first to touch the slot after `alloc_tensor`."""
    frees: bool = False
    """It is the last on its pipe before `free_tensor`, which takes effect when it ends. It need not touch the slot."""


class HandOver(NamedTuple):
    """A filled slot passes from one pipe to another."""

    source: int
    given: float
    target: int
    taken: float


def slot_uses(schedule: Schedule) -> dict[Slot, list[SlotUse]]:
    """For every slot of every queue that is used at all, in program order."""
    program = schedule.program
    uses: dict[Slot, list[SlotUse]] = defaultdict(list)
    live: dict[int, Buffer] = {}
    touched: dict[Command, list[Slot]] = {}
    allocated: set[Slot] = set()
    numbers, clocks = schedule.order.numbers.tolist(), schedule.order.clocks.tolist()
    for command, number, clock in zip(program.commands, numbers, clocks, strict=True):
        if isinstance(command, Copy | Call | ThreadCall):
            if command not in touched:
                touched[command] = _slots_under(command, live)
            for slot in touched[command]:
                uses[slot].append(SlotUse(command.pipe, number, slot in allocated))
                allocated.discard(slot)
        elif step_on_slot := queue_step(command):
            step, slot = step_on_slot
            if step is QueueStep.ALLOC:
                allocated.add(slot)
            elif step is QueueStep.FREE and slot in uses and slot not in allocated and clock[command.pipe]:
                uses[slot].append(SlotUse(command.pipe, clock[command.pipe] - 1, False, frees=True))
        elif type(command) is InitBuffer:
            new = program.buffers[command.buffer]
            live = {index: old for index, old in live.items() if old.end <= new.address or new.end <= old.address}
            live |= {command.buffer: new} if new.queue else {}
            touched = {}
    return dict(sorted(uses.items()))


def _slots_under(command: Command, buffers: dict[int, Buffer]) -> list[Slot]:
    reads, writes = ub_footprint(command)
    slots = {
        (index, number)
        for start, end in (*reads, *writes)
        for index, buffer in buffers.items()
        for number in range(
            max((start - buffer.address) // buffer.slot_bytes, 0),
            min((end - 1 - buffer.address) // buffer.slot_bytes + 1, buffer.slots),
        )
    }
    return sorted(slots)


def times_of(group: CoreGroup, uses: list[SlotUse]) -> Spans:
    tracks = group.tracks
    starts = [tracks[use.pipe].start[use.number] for use in uses]
    return np.array(starts, float), np.array([tracks[use.pipe].end[use.number] for use in uses], float)


def held_spans(group: CoreGroup, uses: list[SlotUse]) -> Spans:
    """From the start of each filling until its `free_tensor` takes effect."""
    starts, ends = times_of(group, uses)
    firsts = np.flatnonzero([True, *(use.fills for use in uses[1:])])
    return starts[firsts], np.maximum.reduceat(ends, firsts)


def hand_overs(group: CoreGroup, uses: list[SlotUse]) -> list[HandOver]:
    tracks = group.tracks
    return [
        HandOver(a.pipe, tracks[a.pipe].end[a.number], b.pipe, tracks[b.pipe].start[b.number])
        for a, b in pairwise(use for use in uses if not use.frees)
        if a.pipe != b.pipe and not b.fills
    ]
