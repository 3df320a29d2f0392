"""UB allocation, and queues built on flags as the vendor's are."""

from __future__ import annotations

import operator
from collections import deque
from typing import Any

from perfmodel.ascendc.core import Core, current, scalar_core, unsupported
from perfmodel.ascendc.enums import HardEvent, TPosition
from perfmodel.ascendc.local_tensor import Lease, LocalTensor, check_budget, whole_blocks
from perfmodel.dtypes import DType, as_dtype
from perfmodel.errors import Finding, KernelError, fault
from perfmodel.program import (
    ALL_PIPES,
    MTE2,
    MTE3,
    PIPE_NAMES,
    Barrier,
    Bookkeeping,
    Buffer,
    S,
    SetFlag,
    V,
    WaitFlag,
)
from perfmodel.source import here, variable_name

EVENT_IDS = 8
MOST_SLOTS = 64

_PIPES = {
    (TPosition.GM, TPosition.VECIN): (MTE2, V),
    (TPosition.VECOUT, TPosition.GM): (V, MTE3),
    (TPosition.VECIN, TPosition.VECOUT): (MTE2, MTE3),
    (TPosition.VECOUT, TPosition.VECIN): (MTE3, MTE2),
    (TPosition.VECCALC, TPosition.VECCALC): (V, V),
}
"""The producing and the consuming pipe. They follow from the positions, whatever touches the data."""


def _misuse(message: str, *other_sites: str | None) -> KernelError:
    return fault("queue_misuse", message, here(), *other_sites)


def _name_of(storage: _Storage, core: Core, key: tuple[Any, ...]) -> str | None:
    """Searching the kernel's variables is slow, so the first core's answer serves them all."""
    names = core.setup.buffer_names
    if key not in names:
        names[key] = variable_name(storage)
    return names[key]


class _Storage:
    """What `TPipe.init_buffer` gives UB to."""

    kind = "TBuf"
    _buffer: Buffer | None = None

    def attach(self, pipe: TPipe, buffer: Buffer, index: int) -> None:
        self._pipe, self._buffer, self._index, self._is_used = pipe, buffer, index, False

    def detach(self) -> None:
        self._buffer = None

    @property
    def buffer(self) -> Buffer:
        if self._buffer is None:
            raise _misuse(f"'{variable_name(self) or self.kind}' is used before init_buffer")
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


class TBuf(_Storage):
    """One slot, with no synchronisation at all."""

    def __init__(self, pos: TPosition = TPosition.VECCALC) -> None:
        self.position = pos

    def get(self, dtype: DType, len: int | None = None) -> LocalTensor:
        """The whole slot, or its first `len` elements."""
        if len is not None:
            return self.get_with_offset(len, 0, dtype)
        buffer = self._in_use()
        return LocalTensor.at(as_dtype(dtype), buffer.address, buffer.end, Lease(buffer.address))

    def get_with_offset(self, size: int, buf_offset: int, dtype: DType) -> LocalTensor:
        """`size` elements from byte `buf_offset`."""
        tensor = self.get(dtype)
        tensor.address += operator.index(buf_offset)
        length = operator.index(size) * tensor.dtype.size
        tensor.check_span("a tensor", length)
        tensor.limit, tensor.lease.end = tensor.address + whole_blocks(length), tensor.address + length
        return tensor


class TQueBind(_Storage):
    """A queue between any two positions. `depth` bounds the tensors enqueued and not yet dequeued."""

    def __init__(self, src: TPosition, dst: TPosition, depth: int = 1) -> None:
        if (src, dst) not in _PIPES:
            raise unsupported(f"a vector core has no queue from {src} to {dst}")
        self._producer, self._consumer = _PIPES[src, dst]
        self.kind = (dst if src is TPosition.GM else src).name
        self.depth = operator.index(depth) or MOST_SLOTS
        self._leases: list[Lease | None] = []

    def attach(self, pipe: TPipe, buffer: Buffer, index: int) -> None:
        super().attach(pipe, buffer, index)
        self._issue = scalar_core().issue
        pipe.queues[self] = None
        self._leases = [None] * buffer.slots
        self._freed_event: list[int | None] = [None] * buffer.slots
        self._enqueued: deque[tuple[LocalTensor, int]] = deque()
        self._cursor = 0

    def detach(self) -> None:
        super().detach()
        self._leases = []

    def alloc_tensor(self, dtype: DType) -> LocalTensor:
        buffer, leases, site = self._in_use(), self._leases, here()
        if None not in leases:
            message = (
                f"alloc_tensor finds all {buffer.slots} slots of '{buffer.name}' in use, and the device would spin "
                "for ever; free a tensor first or give the queue more slots"
            )
            raise _misuse(message, *(lease.allocated_at for lease in leases if lease))
        number = self._cursor
        while leases[number] is not None:
            number = (number + 1) % buffer.slots
        self._cursor = (number + 1) % buffer.slots
        if self._freed_event[number] is None:
            self._issue(Bookkeeping(S, site, "alloc_tensor", (self._index, number)))
        else:
            self._await_free(number, site, "alloc_tensor")
        address = buffer.address + number * buffer.slot_bytes
        lease = leases[number] = Lease(address, (self._index, number), site)
        return LocalTensor.at(as_dtype(dtype), address, address + buffer.slot_bytes, lease)

    def enque(self, tensor: LocalTensor) -> bool:
        lease, site = self._own_lease(tensor, "enque"), here()
        if len(self._enqueued) >= self.depth:
            message = f"enque exceeds the depth {self.depth} of '{self.buffer.name}'; deque first or raise the depth"
            raise _misuse(message, self._enqueued[-1][0].lease.enqueued_at)
        event = self._pipe.take_event(self._producer, self._consumer)
        self._issue(SetFlag(self._producer, site, "enque", self._consumer, event, lease.slot))
        lease.enqueued_at = site
        self._enqueued.append((tensor, event))
        return True

    def deque(self, dtype: DType | None = None) -> LocalTensor:
        buffer = self.buffer
        if not self._enqueued:
            raise _misuse(f"deque finds '{buffer.name}' empty; enque a tensor first")
        tensor, event = self._enqueued.popleft()
        lease = tensor.lease
        lease.enqueued_at = None
        self._issue(WaitFlag(self._consumer, here(), "deque", self._producer, event, lease.slot))
        self._pipe.return_event(self._producer, self._consumer, event)
        return LocalTensor.at(as_dtype(dtype or tensor.dtype), lease.start, lease.start + buffer.slot_bytes, lease)

    def free_tensor(self, tensor: LocalTensor) -> None:
        if tensor.lease not in self._leases and (owner := self._twin_holding(tensor.lease)):
            self._note_stray(owner, tensor)
            owner.free_tensor(tensor)
            return
        lease, site = self._own_lease(tensor, "free_tensor"), here()
        assert lease.slot is not None
        number = lease.slot[1]
        event = self._freed_event[number] = self._pipe.take_event(self._consumer, self._producer)
        self._issue(SetFlag(self._consumer, site, "free_tensor", self._producer, event, lease.slot))
        lease.freed_at, self._leases[number] = site, None

    def _twin_holding(self, lease: Lease) -> TQueBind | None:
        """Another queue between the same pipes that a tensor belongs to. The device frees it all the same."""
        self._in_use()
        twins = (queue for queue in self._pipe.queues if queue.kind == self.kind and queue._consumer == self._consumer)
        return next((queue for queue in twins if lease in queue._leases), None)

    def _note_stray(self, owner: TQueBind, tensor: LocalTensor) -> None:
        """A fault, unless two queues free each other's tensors, which leaves both their counts right."""
        findings, strays = scalar_core().stream.findings, self._pipe.strays
        message = f"free_tensor on '{self.buffer.name}' is given a tensor of {tensor.describe()}"
        if mirrored := strays.pop((owner, self), None):
            findings.remove(mirrored)
            message += ", and the other way round; that is harmless only while the two stay paired"
            findings.append(Finding("queue_misuse", message, (here(), mirrored.locations[0]), "warning"))
        else:
            strays[self, owner] = Finding("queue_misuse", message, (here(), tensor.lease.allocated_at))
            findings.append(strays[self, owner])

    def has_tensor_in_que(self) -> bool:
        return bool(self._enqueued)

    def get_tensor_count_in_que(self) -> int:
        return len(self._enqueued)

    def vacant_in_que(self) -> bool:
        return len(self._enqueued) < self.depth

    def has_idle_buffer(self) -> bool:
        return None in self._leases

    def free_all_event(self) -> None:
        """Waits for every freed slot now, which gives their event ids back."""
        for number in range(self.buffer.slots):
            self._await_free(number, here(), "free_all_event")

    def _await_free(self, number: int, site: str, call: str) -> None:
        event, self._freed_event[number] = self._freed_event[number], None
        if event is not None:
            self._issue(WaitFlag(self._producer, site, call, self._consumer, event, (self._index, number)))
            self._pipe.return_event(self._consumer, self._producer, event)

    def _own_lease(self, tensor: LocalTensor, call: str) -> Lease:
        lease = tensor.lease
        if lease in self._leases and lease.enqueued_at is None:
            return lease
        name = self._in_use().name
        if lease.slot is None or lease.slot[0] != self._index:
            raise _misuse(f"{call} on '{name}' is given a tensor of {tensor.describe()}", lease.allocated_at or None)
        if lease.freed_at is not None:
            raise _misuse(f"{call} is given a tensor of '{name}' that was already freed", lease.freed_at)
        raise _misuse(f"{call} is given a tensor that is still in '{name}'; deque it first", lease.enqueued_at)

    def leftovers(self) -> list[Finding]:
        name = self.buffer.name
        return [
            Finding(
                "queue_misuse",
                f"a tensor is left in '{name}', so its flag stays set; deque it",
                (lease.enqueued_at,),
            )
            if lease.enqueued_at
            else Finding("queue_misuse", f"a tensor of '{name}' is never freed", (lease.allocated_at,), "warning")
            for lease in self._leases
            if lease
        ]


class TQue(TQueBind):
    def __init__(self, pos: TPosition, depth: int = 1) -> None:
        src = TPosition.GM if pos is TPosition.VECIN else pos
        super().__init__(src, TPosition.GM if pos is TPosition.VECOUT else pos, depth)


class Arena:
    """A stretch of UB that is handed out upwards: all of it for a `TPipe`, or a pool's part."""

    def __init__(self, most_slots: int) -> None:
        self._most_slots, self._start, self._top = most_slots, 0, 0
        self._size: int | None = None
        self._owner: TPipe | None = None
        self._storages: list[_Storage] = []
        self._pools: list[Arena] = []

    @property
    def buffers(self) -> list[Buffer]:
        return [storage.buffer for storage in self._storages]

    def init_buffer(
        self,
        que: _Storage | None = None,
        num: int | None = None,
        len: int | None = None,
        *,
        buf: TBuf | None = None,
    ) -> None:
        """`init_buffer(queue, slots, bytes per slot)` or `init_buffer(tbuf, bytes)`."""
        storage, site = que or buf, here()
        if isinstance(storage, TBuf) and (num is None or len is None):
            num, len = 1, num if len is None else len
        if not isinstance(storage, _Storage) or num is None or len is None:
            raise TypeError("call init_buffer(queue, num, len) or init_buffer(tbuf, len)")
        self._allocate(storage, operator.index(num), operator.index(len), site)

    def _allocate(self, storage: _Storage, slots: int, size: int, site: str) -> None:
        core, pipe = scalar_core(), self._pipe()
        name = _name_of(storage, core, (site, len(core.buffers))) or f"{storage.kind} {len(core.buffers)}"
        if storage in self._storages:
            raise _misuse(f"init_buffer is called twice on '{name}'", storage.buffer.site)
        if size <= 0 or slots <= 0:
            raise _misuse(f"'{name}' asks for {slots} slots of {size} B; both must be above zero")
        if (total := slots + sum(buffer.slots for buffer in self.buffers)) > self._most_slots:
            limit = f"a TPipe has {MOST_SLOTS}" if self is pipe else f"its pool's buf_id_size is {self._most_slots}"
            raise _misuse(f"'{name}' brings the slots of all buffers to {total}; {limit}")
        size = whole_blocks(size)
        buffer = Buffer(name, storage.kind, self._take(f"'{name}'", slots * size), size, slots, site)
        core.buffers.append(buffer)
        storage.attach(pipe, buffer, len(core.buffers) - 1)
        self._storages.append(storage)
        core.issue(Bookkeeping(S, site, "init_buffer", None, slots))

    def init_buf_pool(self, buf_pool: Arena, len: int, share_buf: Arena | None = None) -> None:
        """Gives a `TBufPool` `len` bytes: new ones, or the first of those that `share_buf` has."""
        pipe, size = self._pipe(), whole_blocks(operator.index(len))
        if not isinstance(buf_pool, Arena) or isinstance(buf_pool, TPipe):
            raise TypeError(f"init_buf_pool takes a TBufPool, not {type(buf_pool).__name__}")
        if size <= 0 or buf_pool is self or buf_pool._storages or buf_pool._pools:
            raise _misuse("init_buf_pool needs a length above zero, and another pool that holds nothing")
        if share_buf is not None and size > (share_buf._size or 0):
            message = f"a pool of {size:,} B cannot share one of {share_buf._size or 0:,} B"
            raise fault("ub_overflow", message, here())
        start = self._take("a pool", size) if share_buf is None else share_buf._start
        check_budget([*self.buffers, Buffer(variable_name(buf_pool) or "pool", "TBufPool", start, size, 1, here())])
        buf_pool._owner, buf_pool._start, buf_pool._top, buf_pool._size = pipe, start, start, size
        self._pools.append(buf_pool)

    def _pipe(self) -> TPipe:
        if self._owner is None:
            raise _misuse("a TBufPool is used before init_buf_pool")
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
            if isinstance(storage, TQueBind):
                storage.free_all_event()
            storage.detach()
        self._storages.clear()
        self._top = self._start

    def report_leftovers(self) -> None:
        check_budget(self.buffers)
        for pool in self._pools:
            pool.report_leftovers()
        for storage in self._storages:
            if isinstance(storage, TQueBind):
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
        core.reset_modes()
        self.queues: dict[TQueBind, None] = {}
        self.strays: dict[tuple[TQueBind, TQueBind], Finding] = {}
        """For a queue that freed another's tensor: the finding, until the other does the same in return."""
        self._events_in_use = [[0] * 4 for _ in range(4)]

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
            raise _misuse(
                f"all {EVENT_IDS} ids of flag {PIPE_NAMES[source]}_{PIPE_NAMES[target]} are in use. Every slot that "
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


def get_tpipe_ptr() -> TPipe:
    pipe = scalar_core().pipe
    if pipe is None:
        raise _misuse("get_tpipe_ptr is called before any TPipe exists")
    return pipe
