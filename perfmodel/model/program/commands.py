"""The commands that a kernel's calls issue.

Every command has a `pipe`, the `site` (`file:line`) that issued it, and the `name` of the call. The name is only for
people to read: a command's meaning lies in its type and its other fields.
"""

from __future__ import annotations

from collections.abc import Iterable
from enum import IntEnum, auto
from typing import NamedTuple

from perfmodel.model.handovers import CoreSignal, CoreWait
from perfmodel.model.intervals import Span
from perfmodel.model.nd_loads import NdLoad
from perfmodel.model.program.buffers import Slot
from perfmodel.model.thread_calls import ThreadCall
from perfmodel.model.vector.trace import Binding


class QueueStep(IntEnum):
    """The call of a queue that a flag or a mutex stands for."""

    ALLOC = auto()
    ENQUE = auto()
    DEQUE = auto()
    FREE = auto()


class Padding(NamedTuple):
    """What a copy into UB adds around each burst, in bytes."""

    left: int
    right: int
    element_bytes: int
    value: int | None
    """The element's bits, or None for filler: copies of the burst's first element."""


class Filler(NamedTuple):
    """The line of a copy that added filler."""

    site: str
    is_broadcast: bool
    """Its bursts are single elements, so each fills a block with itself. Kernels do that on purpose."""


class Copy(NamedTuple):
    """Bursts between GM and UB. Its operand is the byte offset in the array."""

    pipe: int
    site: str
    name: str
    writes_gm: bool
    array: int
    address: int
    bursts: int
    burst_bytes: int
    gm_pitch: int
    ub_pitch: int
    padding: Padding | None = None
    bypass_l2: bool = False
    dropped_bytes: int = 0
    """Asked for but not moved, because the length was rounded down to whole blocks."""
    atomic: tuple[str, str] | None = None
    """For a store that combines with what GM holds: `add`, `max` or `min`, and the name of the elements' type."""
    stale_bytes: int = 0
    """For a load: those of the dropped bytes whose place in UB still holds an earlier tile's."""
    nd: NdLoad | None = None
    """The shape of an N-dimensional load. Its one burst then tells only how many bytes it reads."""
    is_poll: bool = False
    """It loads a flag that another core sets, so it is meant to race with that store."""

    @property
    def ub_width(self) -> int:
        """The bytes that one burst takes in UB."""
        return self.burst_bytes + (self.padding.left + self.padding.right if self.padding else 0)

    @property
    def ub_spans(self) -> list[Span]:
        if self.nd:
            offsets, pitch, count, length = self.nd.in_ub()
            starts = (self.address + offset + trip * pitch for offset in offsets.tolist() for trip in range(count))
            return [(start, start + length) for start in starts]
        width = self.ub_width
        if self.ub_pitch <= width:
            return [(self.address, self.address + (self.bursts - 1) * self.ub_pitch + width)]
        end = self.address + self.bursts * self.ub_pitch
        return [(start, start + width) for start in range(self.address, end, self.ub_pitch)]


class Call(NamedTuple):
    """One vector function. Its operands are the bits of its run-time scalars."""

    pipe: int
    site: str
    name: str
    binding: Binding


class ScalarAccess(NamedTuple):
    """`get_value` or `set_value`. Its operands are the byte offset, for GM, and then the bits to write."""

    pipe: int
    site: str
    name: str
    array: int | None
    """None for UB."""
    address: int
    size: int
    writes: bool
    repeats: int = 1
    """How many accesses to elements of these bytes it stands for."""
    bypasses_cache: bool = False
    atomic: tuple[str, str] | None = None
    """As of a `Copy`, with `exch` and `cas` too. Two values follow the offset, and the recording carries it out."""
    is_heeded: bool = False
    """The kernel uses the result of the atomic operation, and so may learn from it how far other cores are."""
    is_poll: bool = False


Flag = tuple[int, int, int]
"""The pipe that sets a flag, the pipe that waits for it, and its event id."""


class SetFlag(NamedTuple):
    """Raises a flag for `target` once all earlier work on its own pipe has finished."""

    pipe: int
    site: str
    name: str
    target: int
    event: int
    slot: Slot | None = None
    step: QueueStep | None = None
    """These two are given if a queue issued the command."""

    @property
    def flag(self) -> Flag:
        return self.pipe, self.target, self.event


class WaitFlag(NamedTuple):
    """Holds all later work on its pipe until `source` has raised the flag, and lowers it."""

    pipe: int
    site: str
    name: str
    source: int
    event: int
    slot: Slot | None = None
    step: QueueStep | None = None

    @property
    def flag(self) -> Flag:
        return self.source, self.pipe, self.event


class ReleaseMutex(NamedTuple):
    """Takes effect once all earlier work on its pipe has finished. It holds nothing up."""

    pipe: int
    site: str
    name: str
    mutex: int
    slot: Slot | None = None
    step: QueueStep | None = None


class AcquireMutex(NamedTuple):
    """Holds all later work on its pipe until the other pipes' earlier releases of the mutex have taken effect.

    It counts as a release too, since a queue's call gives the mutex back at once.
    """

    pipe: int
    site: str
    name: str
    mutex: int
    slot: Slot | None = None
    step: QueueStep | None = None


class Barrier(NamedTuple):
    """Later work on one pipe, or on all, starts after the earlier work there has finished."""

    pipe: int
    site: str
    name: str
    is_implied: bool = False
    """It is part of another call, such as `reset`, so the kernel's author cannot remove it."""
    is_assumed: bool = False
    """The model has it, and the device may not: see `engine/checks/resets.py`."""
    starts_block: bool = False
    """It stands between two blocks that take turns on a core."""


class SyncAll(NamedTuple):
    """A barrier on all pipes, after which the core waits until every other core has reached its own."""

    pipe: int
    site: str
    name: str


class CacheFlush(NamedTuple):
    """The scalar unit writes back and forgets what it has cached of GM. Its operand is a byte offset in the array."""

    pipe: int
    site: str
    name: str
    array: int | None
    """The array of the one line to flush, or None for the whole cache."""


class InitBuffer(NamedTuple):
    """The scalar work of setting up a buffer's slots."""

    pipe: int
    site: str
    name: str
    buffer: int
    slots: int


class TakeSlot(NamedTuple):
    """On a device whose queues use flags, an `alloc_tensor` that has no flag to wait for."""

    pipe: int
    site: str
    name: str
    slot: Slot


Command = (
    Copy
    | Call
    | ThreadCall
    | ScalarAccess
    | CacheFlush
    | SetFlag
    | WaitFlag
    | AcquireMutex
    | ReleaseMutex
    | Barrier
    | SyncAll
    | CoreSignal
    | CoreWait
    | InitBuffer
    | TakeSlot
)


def queue_step(command: Command) -> tuple[QueueStep, Slot] | None:
    """What a command does to which slot, if a queue's call issued it."""
    if type(command) is TakeSlot:
        return QueueStep.ALLOC, command.slot
    if isinstance(command, SetFlag | WaitFlag | AcquireMutex | ReleaseMutex) and command.step and command.slot:
        return command.step, command.slot
    return None


def operand_count(command: Command) -> int:
    if type(command) is Copy:
        return 1
    if type(command) is Call:
        return len(command.binding.trace.scalars)
    if type(command) is CacheFlush:
        return int(command.array is not None)
    if type(command) is ScalarAccess:
        if command.atomic:
            return 3
        # A store to GM may stand for many elements, and has a word for every eight of their bytes.
        return int(command.writes) if command.array is None else 1 + command.writes * -(-command.size // 8)
    return 0


def stored_arrays(commands: Iterable[Command]) -> set[int]:
    """The indices of the arrays that these commands write to."""
    stored: set[int] = set()
    for command in commands:
        if type(command) is ThreadCall:
            stored |= command.work.stored
        elif type(command) is Copy:
            stored.update([command.array] * command.writes_gm)
        elif type(command) is ScalarAccess and command.writes and command.array is not None:
            stored.add(command.array)
    return stored
