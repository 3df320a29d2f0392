"""A program's device memory: a file that this process maps, and that the program's copies read and write."""

from __future__ import annotations

import mmap
import os
import sys
import tempfile
from collections import deque
from dataclasses import dataclass

import numpy as np

from perfmodel.api.launching import global_array
from perfmodel.api.sequences import DeviceState, GmBlock
from perfmodel.cpp.protocol import PointerKind, pointer_to, split_pointer
from perfmodel.engine.host_memory import check_room
from perfmodel.model.dtypes import Array, DType, uint8
from perfmodel.model.errors import InputError
from perfmodel.model.program import GlobalArray

MOST_ALLOCATIONS = 10_000
_FREED_REMEMBERED = 64
"""The pointer of a freed allocation is given out again only after so many more have been freed."""
_LEAST_MAPPED = 256 << 20
"""Each mapping takes a file descriptor, so small allocations share one."""


@dataclass(eq=False)
class DeviceBuffer:
    """What one `aclrtMalloc` gave. Frames are places in the program's code; see `cpp/host/crashes.py`."""

    name: str
    block: GmBlock
    data: Array
    place_in_file: int
    mapping: mmap.mmap | None
    allocated_at: int
    freed_at: int | None = None
    dtype: DType = uint8

    def as_array(self) -> GlobalArray:
        dtype = uint8 if self.data.nbytes % self.dtype.size else self.dtype
        name = self.name if self.freed_at is None else f"{self.name} (freed)"
        return self.block.placed(global_array(name, self.data.view(dtype.dtype)))


class DeviceMemory:
    """The program holds the very pointers that kernels use, so they also work inside structs and tables."""

    def __init__(self, state: DeviceState) -> None:
        self.buffers: list[DeviceBuffer] = []
        """By the number in their pointers."""
        self.free_bytes = self._capacity = state.options.device.chip.gm_bytes
        self._state, self._freed, self._count = state, deque[int](), 0
        self._mapping: mmap.mmap | None = None
        self._mapped_from = self._used_to = self._mapped_to = 0
        if sys.platform == "linux":
            self.file = os.memfd_create("perfmodel")
        else:
            self.file, path = tempfile.mkstemp()
            os.unlink(path)

    def close(self) -> None:
        os.close(self.file)
        self.buffers, self._mapping = [], None

    def allocate(self, size: int, frame: int) -> int:
        """Returns the pointer. Pages cost nothing until they are written."""
        if len(self.buffers) - len(self._freed) == MOST_ALLOCATIONS:
            raise InputError(f"the program holds more allocations on the device than the limit of {MOST_ALLOCATIONS:,}")
        check_room(self._capacity - self.free_bytes + size)
        room = _whole_pages(size + 1)
        if self._mapping is None or self._used_to + room > self._mapped_to:
            self._mapped_from = self._used_to = self._mapped_to
            self._mapped_to += max(room, _LEAST_MAPPED)
            os.ftruncate(self.file, self._mapped_to)
            self._mapping = mmap.mmap(self.file, self._mapped_to - self._mapped_from, offset=self._mapped_from)
        data = np.frombuffer(self._mapping, np.uint8, size, self._used_to - self._mapped_from)
        self._count += 1
        block = self._state.allocate(size, is_defined=False)
        buffer = DeviceBuffer(f"allocation {self._count}", block, data, self._used_to, self._mapping, frame)
        self._used_to += room
        self.free_bytes -= size
        number = self._freed.popleft() if len(self._freed) > _FREED_REMEMBERED else len(self.buffers)
        self.buffers[number : number + 1] = [buffer]
        return pointer_to(PointerKind.GM, number)

    def free(self, pointer: int, frame: int) -> None:
        self._freed.append(number := split_pointer(pointer)[1])
        buffer = self.buffers[number]
        if sys.platform == "linux" and buffer.mapping is not None:
            start = buffer.data.ctypes.data - np.frombuffer(buffer.mapping, np.uint8).ctypes.data
            buffer.mapping.madvise(mmap.MADV_REMOVE, start, _whole_pages(buffer.data.nbytes))
        self.free_bytes += buffer.data.nbytes
        buffer.data, buffer.mapping, buffer.freed_at = np.zeros(0, np.uint8), None, frame

    def at(self, pointer: int) -> tuple[DeviceBuffer, int] | None:
        """The buffer that a pointer was made from, and its offset, which may lie outside. None for the host's."""
        region, number, offset = split_pointer(pointer)
        return (self.buffers[number], offset) if region == PointerKind.GM and number < len(self.buffers) else None


def _whole_pages(size: int) -> int:
    return -(-size // mmap.ALLOCATIONGRANULARITY) * mmap.ALLOCATIONGRANULARITY
