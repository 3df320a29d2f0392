"""What each core issued: plain records, made by running the kernel and read by every later stage.

Every command has a `pipe`, the `site` (`file:line`) that issued it, and the `name` of the call. The name is only for
people to read: a command's meaning lies in its type and its other fields.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from functools import cached_property
from itertools import count
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from perfmodel.model.dtypes import Array, DType
from perfmodel.model.handovers import CoreSignal, CoreWait
from perfmodel.model.intervals import Span
from perfmodel.model.nd_loads import NdLoad
from perfmodel.model.pipes import Pipe
from perfmodel.model.scalar_work import ScalarWork
from perfmodel.model.thread_calls import ThreadCall
from perfmodel.model.vector.trace import Binding


@dataclass(eq=False)
class GlobalArray:
    """One tensor in global memory. `data` is None in a run without data."""

    name: str
    dtype: DType
    shape: tuple[int, ...]
    nbytes: int
    data: Array | None = None
    writable: bool = True
    is_output: bool = False
    """The kernel must write every byte."""
    is_workspace: bool = False
    """It may be left holding anything."""
    is_padded: bool = False
    """The runtime allocated it, and that rounds every size up to whole blocks."""
    is_uncleared: bool = False
    """For an array that is not an output: the host does not give it any contents."""
    index: int = 0
    base: int = 0
    """Its address in the model's global memory."""
    undefined_ranges: tuple[Array, Array] | None = None
    """Only for an array that outlasts the launch, and so keeps its `base`: the starts and ends of the bytes that hold
    nothing defined. The launch brings them up to date."""

    @property
    def starts_undefined(self) -> bool:
        """The host has put nothing there, so on a device it holds whatever an earlier task left."""
        return self.is_output or self.is_uncleared

    def overlaps(self, other: GlobalArray) -> bool:
        return self.base < other.base + other.nbytes and other.base < self.base + self.nbytes


class QueuePipes(NamedTuple):
    """The pipe that waits for a free slot of a queue, and the pipes that free one."""

    producer: int
    consumer: int
    second_consumer: int | None = None

    @property
    def mutexes_per_slot(self) -> int:
        return 1 if self.second_consumer is None else 2


class QueueStep(IntEnum):
    """The call of a queue that a flag or a mutex stands for."""

    ALLOC = auto()
    ENQUE = auto()
    DEQUE = auto()
    FREE = auto()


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


IndexLogs = dict[int, set[bytes]]
"""Where indices led, on any core. The key counts the calls that gather or scatter; see `LOG_ENTRY_WORDS`."""


@dataclass(eq=False)
class Program:
    """The commands that some cores issued alike. Every wait for a flag comes after its set.

    The numbers that may differ between those cores, such as GM offsets, are `operands`: a row per core.
    """

    cores: list[int]
    commands: list[Command]
    operands: Array
    pipes: Sequence[Pipe]
    buffers: Sequence[Buffer] = ()
    index_logs: IndexLogs = field(default_factory=dict)
    """Empty in a run without data."""
    scalar_work: ScalarWork | None = None
    """None unless the kernel was compiled. It is then estimated from the commands."""
    tiling_bytes: int = 0
    """The tiling data that the kernel copies from GM to its stack before it starts."""
    reads_tiling_in_gm: bool = False
    """It has tiling data that it does not copy, but reads through a pointer."""
    probed_logs: IndexLogs | None = None
    """In a run without data, the first core's logs, as far as its indices need no data. Only timing uses them."""

    @cached_property
    def _numbered(self) -> tuple[list[Command], Array]:
        # Commands are tuples, so two of different types can be equal.
        numbers: dict[tuple[type, Command], int] = defaultdict(count().__next__)
        keys = zip(map(type, self.commands), self.commands, strict=True)
        kinds = np.fromiter(map(numbers.__getitem__, keys), np.intp, len(self.commands))
        return [command for _, command in numbers], kinds

    @property
    def distinct(self) -> list[Command]:
        """Each command once, in order of first use. Loops repeat their commands, so there are usually few."""
        return self._numbered[0]

    @property
    def kinds(self) -> Array:
        """For each command, its place in `distinct`."""
        return self._numbered[1]

    def column(self, function: Callable[[Command], float], dtype: type = np.int64) -> Array:
        """The function's value for each command. It is called only for the distinct ones."""
        values: Array = np.fromiter(map(function, self.distinct), dtype, len(self.distinct))[self.kinds]
        return values

    def indices_of(self, *types: type) -> Array:
        """Where the commands of these types stand."""
        return self.column(lambda command: type(command) in types, bool).nonzero()[0]

    @cached_property
    def command_pipes(self) -> Array:
        return self.column(attrgetter("pipe"))

    @cached_property
    def call_counts(self) -> dict[Call, int]:
        """How often each distinct vector call is issued."""
        counts = zip(self.distinct, np.bincount(self.kinds).tolist(), strict=True)
        return {command: times for command, times in counts if type(command) is Call}

    @cached_property
    def phase_ends(self) -> list[int]:
        """The command after each `sync_all`, and the end."""
        return [*(self.indices_of(SyncAll) + 1).tolist(), len(self.commands)]

    @cached_property
    def has_threads(self) -> bool:
        return ThreadCall in map(type, self.distinct)

    @property
    def is_grid(self) -> bool:
        """Whether it is of a pure SIMT kernel, which has one call for all of a core's blocks."""
        return self.has_threads and any(type(each) is ThreadCall and each.work.is_grid for each in self.commands)

    def indexed_calls(self) -> list[tuple[int, Call]]:
        """The calls that write logs of their indices, each after its index. Logs are numbered in this order."""
        return [
            (at, call) for at, call in enumerate(self.commands) if type(call) is Call and call.binding.trace.indexed
        ]

    def add_index_logs(self, logs: IndexLogs) -> None:
        for call, own in logs.items():
            self.index_logs.setdefault(call, set()).update(own)

    def phase(self, number: int) -> list[Command]:
        return self.commands[self.phase_ends[number - 1] if number else 0 : self.phase_ends[number]]

    @property
    def ub_bytes(self) -> int:
        return max((buffer.end for buffer in self.buffers), default=0)


def describe_address(buffers: Sequence[Buffer], address: int) -> str:
    """`'loaded' (slot 1)`, or the bare address if no buffer holds it."""
    for buffer in reversed(buffers):
        if buffer.address <= address < buffer.end:
            slot = f" (slot {(address - buffer.address) // buffer.slot_bytes})" if buffer.slots > 1 else ""
            return f"'{buffer.name}'{slot}"
    return f"UB byte {address:,}"


@dataclass(eq=False)
class Order:
    """The happens-before order of one program, by command index. It does not depend on any timing."""

    clocks: Array
    """A row for what has finished before an operation starts, a set or a release takes effect, or a wait ends.

    It gives for each pipe how many of its operations are certain to have finished. If the program waits for other
    cores, there follows for each pipe how many of those waits are certain to have ended.
    """
    numbers: Array
    """An operation's number on its pipe, from 0; -1 for the other commands."""
    waits_for_cores: bool = False
