"""Handing out UB: `TPipe`, its buffers, and the event ids of flags."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

from perfmodel.ascendc.enums import HardEvent, TPosition
from perfmodel.ascendc.local_tensor import Allocation, LocalTensor, check_budget, whole_blocks
from perfmodel.engine.record.core import Core, current, scalar_core
from perfmodel.engine.source import here, variable_name
from perfmodel.model.dtypes import DType, as_dtype
from perfmodel.model.errors import Finding, KernelError, fault
from perfmodel.model.pipes import ALL_PIPES, S
from perfmodel.model.program import Barrier, Buffer, InitBuffer

if TYPE_CHECKING:
    from perfmodel.ascendc.queues import TQueBind

EVENT_IDS = 8
MOST_SLOTS = 64


def misuse(message: str, *other_sites: str | None) -> KernelError:
    return fault("queue_misuse", message, here(), *other_sites)


def _name_of(storage: Storage, core: Core, key: tuple[Any, ...]) -> str | None:
    """Searching the kernel's variables is slow, so the first core's answer serves them all."""
    names = core.setup.buffer_names
    if key not in names:
        names[key] = variable_name(storage)
    return names[key]


class Storage:
    """What `TPipe.init_buffer` gives UB to."""

    kind = "TBuf"
    _buffer: Buffer | None = None

    def attach(self, pipe: TPipe, buffer: Buffer, index: int) -> None:
        self._pipe, self._buffer, self._index, self._is_used = pipe, buffer, index, False

    def detach(self) -> None:
        self._buffer = None

    def leftovers(self) -> list[Finding]:
        return []

    @property
    def buffer(self) -> Buffer:
        if self._buffer is None:
            raise misuse(f"'{variable_name(self) or self.kind}' is used before init_buffer")
        return self._buffer

    def _in_use(self) -> Buffer:
        """The buffer, named again at its first use: a helper may have made it under a name of its own."""
        buffer = self._buffer or self.buffer
        if not self._is_used:
            core = current()
            # Not at init_buffer, so that the table also holds the buffers behind the first that overflows.
            check_budget(self._pipe.buffers)
            self._is_used = True
            name = _name_of(self, core, (buffer.site, self._index, "used")) or buffer.name
            buffer = self._buffer = core.buffers[self._index] = buffer._replace(name=name)
        return buffer

    def __fingerprint__(self) -> tuple[tuple[Any, ...], bool]:
        return (self._buffer,), True


class TBuf(Storage):
    """One slot, with no synchronisation at all."""

    def __init__(self, pos: TPosition = TPosition.VECCALC) -> None:
        self.position = pos

    def get(self, dtype: DType, len: int | None = None) -> LocalTensor:
        """The whole slot, or its first `len` elements."""
        if len is not None:
            return self.get_with_offset(len, 0, dtype)
        buffer = self._in_use()
        return LocalTensor.at(as_dtype(dtype), buffer.address, buffer.end, Allocation(buffer.address))

    def get_with_offset(self, size: int, buf_offset: int, dtype: DType) -> LocalTensor:
        """`size` elements from byte `buf_offset`."""
        tensor = self.get(dtype)
        tensor.address += operator.index(buf_offset)
        length = operator.index(size) * tensor.dtype.size
        tensor.check_span("a tensor", length)
        tensor.limit, tensor.end = tensor.address + whole_blocks(length), tensor.address + length
        return tensor


class Arena:
    """A stretch of UB that is handed out upwards: all of it for a `TPipe`, or a pool's part."""

    def __init__(self, most_slots: int) -> None:
        self._most_slots, self._start, self._top = most_slots, 0, 0
        self._size: int | None = None
        self._owner: TPipe | None = None
        self._storages: list[Storage] = []
        self._pools: list[Arena] = []

    @property
    def buffers(self) -> list[Buffer]:
        return [storage.buffer for storage in self._storages]

    def init_buffer(
        self,
        que: Storage | None = None,
        num: int | None = None,
        len: int | None = None,
        *,
        buf: TBuf | None = None,
    ) -> None:
        """`init_buffer(queue, slots, bytes per slot)` or `init_buffer(tbuf, bytes)`."""
        storage, site = que or buf, here()
        if isinstance(storage, TBuf) and (num is None or len is None):
            num, len = 1, num if len is None else len
        if not isinstance(storage, Storage) or num is None or len is None:
            raise TypeError("call init_buffer(queue, num, len) or init_buffer(tbuf, len)")
        self._allocate(storage, operator.index(num), operator.index(len), site)

    def _allocate(self, storage: Storage, slots: int, size: int, site: str) -> None:
        core, pipe = scalar_core(), self._pipe()
        name = _name_of(storage, core, (site, len(core.buffers))) or f"{storage.kind} {len(core.buffers)}"
        if storage in self._storages:
            raise misuse(f"init_buffer is called twice on '{name}'", storage.buffer.site)
        if size <= 0 or slots <= 0:
            raise misuse(f"'{name}' asks for {slots} slots of {size} B; both must be above zero")
        if (total := slots + sum(buffer.slots for buffer in self.buffers)) > self._most_slots:
            limit = f"a TPipe has {MOST_SLOTS}" if self is pipe else f"its pool's buf_id_size is {self._most_slots}"
            raise misuse(f"'{name}' brings the slots of all buffers to {total}; {limit}")
        size = whole_blocks(size)
        buffer = Buffer(name, storage.kind, self._take(f"'{name}'", slots * size), size, slots, site)
        core.buffers.append(buffer)
        storage.attach(pipe, buffer, len(core.buffers) - 1)
        self._storages.append(storage)
        core.issue(InitBuffer(S, site, "init_buffer", len(core.buffers) - 1, slots))

    def init_buf_pool(self, buf_pool: Arena, len: int, share_buf: Arena | None = None) -> None:
        """Gives a `TBufPool` `len` bytes: new ones, or the first of those that `share_buf` has."""
        pipe, size = self._pipe(), whole_blocks(operator.index(len))
        if not isinstance(buf_pool, Arena) or isinstance(buf_pool, TPipe):
            raise TypeError(f"init_buf_pool takes a TBufPool, not {type(buf_pool).__name__}")
        if size <= 0 or buf_pool is self or buf_pool._storages or buf_pool._pools:
            raise misuse("init_buf_pool needs a length above zero, and another pool that holds nothing")
        if share_buf is not None and size > (share_buf._size or 0):
            message = f"a pool of {size:,} B cannot share one of {share_buf._size or 0:,} B"
            raise fault("ub_overflow", message, here())
        start = self._take("a pool", size) if share_buf is None else share_buf._start
        check_budget([*self.buffers, Buffer(variable_name(buf_pool) or "pool", "TBufPool", start, size, 1, here())])
        buf_pool._owner, buf_pool._start, buf_pool._top, buf_pool._size = pipe, start, start, size
        self._pools.append(buf_pool)

    def _pipe(self) -> TPipe:
        if self._owner is None:
            raise misuse("a TBufPool is used before init_buf_pool")
        return self._owner

    def _take(self, what: str, size: int) -> int:
        address, self._top = self._top, self._top + size
        if self._size is not None and self._top - self._start > self._size:
            message = f"{what} brings its pool's contents to {self._top - self._start:,} of {self._size:,} B"
            raise fault("ub_overflow", message, here())
        return address

    def reset(self) -> None:
        """Waits for every freed slot, and releases all buffers."""
        for pool in self._pools:
            pool.reset()
        self._pools.clear()
        self.report_leftovers()
        for storage in self._storages:
            storage.detach()
        self._storages.clear()
        self._top = self._start

    def report_leftovers(self) -> None:
        check_budget(self.buffers)
        for pool in self._pools:
            pool.report_leftovers()
        for storage in self._storages:
            self._pipe().core.stream.findings += storage.leftovers()

    def __fingerprint__(self) -> tuple[tuple[Any, ...], bool]:
        return (), True


class TPipe(Arena):
    """Hands out UB from address 0 upwards, and the event ids of flags."""

    def __init__(self) -> None:
        super().__init__(MOST_SLOTS)
        self.core = core = scalar_core()
        if core.pipe is not None:
            core.pipe.reset()
        core.pipe = self._owner = self
        core.modes.reset()
        self.queues: dict[TQueBind, None] = {}
        self.strays: dict[tuple[TQueBind, TQueBind], Finding] = {}
        """For a queue that freed another's tensor: the finding, until the other does the same in return."""
        self._events_in_use = [[0] * len(core.pipes) for _ in core.pipes]

    def fetch_event_id(self, event: HardEvent) -> int:
        """The lowest unused id, without reserving it."""
        identifier = self.alloc_event_id(event)
        self.release_event_id(event, identifier)
        return identifier

    def alloc_event_id(self, event: HardEvent) -> int:
        return self.take_event(*event.value)

    def release_event_id(self, event: HardEvent, id: int) -> None:
        self.return_event(*event.value, operator.index(id))

    def take_event(self, source: int, target: int) -> int:
        used = self._events_in_use[source][target]
        event = (~used & used + 1).bit_length() - 1
        if event >= EVENT_IDS:
            kind = f"{self.core.pipes[source].name}_{self.core.pipes[target].name}"
            raise misuse(
                f"all {EVENT_IDS} ids of flag {kind} are in use. Every slot that "
                f"is freed or enqueued holds one, so keep to {EVENT_IDS} slots over all queues of one position"
            )
        self._events_in_use[source][target] = used | 1 << event
        return event

    def return_event(self, source: int, target: int, event: int) -> None:
        self._events_in_use[source][target] &= ~(1 << event)

    def reset(self) -> None:
        """Drains the pipes and releases all buffers."""
        super().reset()
        self.core.issue(Barrier(ALL_PIPES, here(), "pipe_barrier"))

    destroy = reset

    def unused(self, dtype: DType) -> LocalTensor:
        end = self.core.setup.device.chip.ub_bytes
        check_budget(self.buffers)
        if self._top >= end:
            raise fault("ub_overflow", "the buffers leave no UB for a stack buffer", here())
        return LocalTensor.at(as_dtype(dtype), self._top, end, Allocation(self._top))


def get_tpipe_ptr() -> TPipe:
    pipe = scalar_core().pipe
    if not isinstance(pipe, TPipe):
        raise misuse("get_tpipe_ptr is called before any TPipe exists")
    return pipe


def pop_stack_buffer(dtype: DType) -> LocalTensor:
    """All the UB behind the buffers. It is not reserved, so the next `init_buffer` takes the same bytes."""
    return get_tpipe_ptr().unused(dtype)
