"""The buffers that a kernel has set up in UB."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple


class QueuePipes(NamedTuple):
    """The pipe that waits for a free slot of a queue, and the pipes that free one."""

    producer: int
    consumer: int
    second_consumer: int | None = None

    @property
    def mutexes_per_slot(self) -> int:
        return 1 if self.second_consumer is None else 2


class Buffer(NamedTuple):
    """The UB of one `init_buffer` call, or of a tensor at a fixed address."""

    name: str
    kind: str
    """`TBuf`, or the name of a position such as `VECIN`."""
    address: int
    slot_bytes: int
    slots: int
    site: str
    queue: QueuePipes | None = None

    @property
    def end(self) -> int:
        return self.address + self.slots * self.slot_bytes


Slot = tuple[int, int]
"""A buffer's index in its program, and a slot's number in that buffer."""


def describe_address(buffers: Sequence[Buffer], address: int) -> str:
    """`'loaded' (slot 1)`, or the bare address if no buffer holds it."""
    for buffer in reversed(buffers):
        if buffer.address <= address < buffer.end:
            slot = f" (slot {(address - buffer.address) // buffer.slot_bytes})" if buffer.slots > 1 else ""
            return f"'{buffer.name}'{slot}"
    return f"UB byte {address:,}"
