"""Answers and checks a program's calls on memory. `cpp/programs/runtime/acl.cpp` makes them."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from enum import IntEnum

from perfmodel.api.programs.memory import DeviceBuffer, DeviceMemory
from perfmodel.api.sequences import DeviceState
from perfmodel.model.errors import Finding, Severity
from perfmodel.model.intervals import within


class CallStatus(IntEnum):
    """An error of the runtime, or what is left for the program's side to do."""

    DONE = 0
    WITHIN_HOST = 1
    WRITE_TO_FILE = 2
    READ_FROM_FILE = 3
    INVALID_PARAMETER = 100000
    OUT_OF_MEMORY = 207001


Answer = tuple[int, int]
"""A `CallStatus`, and a value."""


class Misuse(Exception):
    """A call that the runtime refuses, or that would damage memory on a device."""

    def __init__(self, kind: str, message: str, buffer: DeviceBuffer | None = None) -> None:
        self.kind, self.message, self.buffer = kind, message, buffer


class MemoryCalls:
    """Each public call takes the frame that made it, and then the request's numbers."""

    def __init__(self, memory: DeviceMemory, state: DeviceState) -> None:
        self.being_written: set[DeviceBuffer] = set()
        """By launches since the host last waited for the device."""
        self._memory, self._state = memory, state
        self._noted: dict[tuple[str, int], tuple[Finding, list[int], int]] = {}

    def note(self, frame: int, misuse: Misuse, severity: Severity = "fault") -> None:
        buffer = misuse.buffer
        frames = [frame, *filter(None, (buffer.freed_at, buffer.allocated_at) if buffer else ())]
        first = Finding(misuse.kind, misuse.message, severity=severity), frames, 0
        finding, frames, count = self._noted.get((misuse.kind, frame), first)
        self._noted[misuse.kind, frame] = finding, frames, count + 1

    def findings(self) -> Iterator[tuple[Finding, Sequence[int], int]]:
        """Each with its frames, which are the call's and then those of the buffer's end and start, and its count."""
        yield from self._noted.values()

    def allocate(self, frame: int, size: int) -> Answer:
        if not size:
            self.note(frame, Misuse("host_memory", "aclrtMalloc refuses a size of 0"), "warning")
            return CallStatus.INVALID_PARAMETER, 0
        if size > self._memory.free_bytes:
            message = f"aclrtMalloc refuses {size:,} B, since the device has {self._memory.free_bytes:,} B left"
            self.note(frame, Misuse("host_memory", message), "warning")
            return CallStatus.OUT_OF_MEMORY, 0
        return CallStatus.DONE, self._memory.allocate(size, frame)

    def free(self, frame: int, pointer: int) -> Answer:
        if not pointer:
            return CallStatus.INVALID_PARAMETER, 0
        if not (found := self._memory.at(pointer)) or found[1]:
            raise Misuse("host_memory", "aclrtFree is given a pointer that aclrtMalloc did not return")
        if found[0].freed_at is not None:
            raise Misuse("host_memory", f"aclrtFree is given '{found[0].name}', which is already freed", found[0])
        self._memory.free(pointer, frame)
        return CallStatus.DONE, 0

    def free_of_host_failed(self, frame: int, pointer: int) -> Answer:
        if pointer:
            raise Misuse("host_memory", "aclrtFreeHost is given memory that is freed, or is not from aclrtMallocHost")
        return CallStatus.INVALID_PARAMETER, 0

    def room(self, frame: int) -> Answer:
        return CallStatus.DONE, self._memory.free_bytes

    def synchronise(self, frame: int) -> Answer:
        self.being_written.clear()
        return CallStatus.DONE, 0

    def fill(self, frame: int, target: int, value: int, size: int, stated_room: int, host_room: int) -> Answer:
        _check_stated_room("aclrtMemset", size, stated_room)
        if not (found := self._checked("aclrtMemset writes", target, size, host_room)):
            return CallStatus.WITHIN_HOST, 0
        buffer, offset = found
        buffer.data[offset : offset + size] = value
        self._state.note_host_write(buffer.block, offset, size)
        return CallStatus.DONE, 0

    def copy(
        self,
        frame: int,
        target: int,
        source: int,
        size: int,
        stated_room: int,
        target_room: int,
        source_room: int,
        is_in_stream: int,
    ) -> Answer:
        """The pointers tell the direction. The last two rooms are those of buffers from `aclrtMallocHost`."""
        if not size:
            return CallStatus.DONE, 0
        _check_stated_room("aclrtMemcpy", size, stated_room)
        to = self._checked("aclrtMemcpy writes", target, size, target_room)
        if not (found := self._checked("aclrtMemcpy reads", source, size, source_room)):
            if not to:
                return CallStatus.WITHIN_HOST, 0
            self._state.note_host_write(to[0].block, to[1], size)
            return CallStatus.WRITE_TO_FILE, to[0].place_in_file + to[1]
        buffer, offset = found
        if buffer in self.being_written and not is_in_stream:
            message = (
                f"aclrtMemcpy reads '{buffer.name}' while a launch may still write it; synchronise the stream first"
            )
            self.note(frame, Misuse("race", message), "warning")
        starts, ends = within(*buffer.block.undefined, offset, offset + size)
        if to:
            to[0].data[to[1] : to[1] + size] = buffer.data[offset : offset + size]
            self._state.note_host_write(to[0].block, to[1], size, (starts - offset, ends - offset))
            return CallStatus.DONE, 0
        if len(starts):
            message = (
                f"{(ends - starts).sum():,} of the {size:,} B that are copied from '{buffer.name}' to the host are "
                f"undefined, the first at byte {starts[0]:,}; a device does not clear new memory"
            )
            self.note(frame, Misuse("undefined_output", message), "warning")
        return CallStatus.READ_FROM_FILE, buffer.place_in_file + offset

    def copy_failed(self, frame: int, size: int, done: int, error: int) -> Answer:
        message = f"aclrtMemcpy stopped after {done:,} of {size:,} B of the host's memory: {os.strerror(error).lower()}"
        raise Misuse("host_memory", message)

    def _checked(self, doing: str, pointer: int, size: int, host_room: int) -> tuple[DeviceBuffer, int] | None:
        if not pointer:
            raise Misuse("host_memory", f"{doing} through a null pointer")
        if size > host_room:
            raise Misuse("out_of_bounds", f"{doing} {size:,} B where aclrtMallocHost's buffer has {host_room:,} B left")
        if found := self._memory.at(pointer):
            buffer, offset = found
            if buffer.freed_at is not None:
                raise Misuse("host_memory", f"{doing} '{buffer.name}' after it was freed", buffer)
            if not 0 <= offset <= buffer.block.size - size:
                span = f"bytes {offset:,} to {offset + size - 1:,} of '{buffer.name}'"
                raise Misuse("out_of_bounds", f"{doing} {span}, which has {buffer.block.size:,} B", buffer)
        return found


def _check_stated_room(call: str, size: int, stated_room: int) -> None:
    if size > stated_room:
        raise Misuse(
            "host_memory", f"{call} is given {size:,} B for a destination that is said to hold {stated_room:,} B"
        )
