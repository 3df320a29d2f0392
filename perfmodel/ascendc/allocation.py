"""Handing out UB: `TPipe` and its plain buffers. The state behind them is in `engine/record/ub_allocation.py`."""

from __future__ import annotations

import operator
from typing import Any

from perfmodel.ascendc.enums import HardEvent, TPosition
from perfmodel.ascendc.local_tensor import LocalTensor
from perfmodel.ascendc.mutex import alloc_mutex_id, release_mutex_id
from perfmodel.ascendc.sync import checked_event_id, pipes_of_event
from perfmodel.engine.checks import queues as findings
from perfmodel.engine.record.core import scalar_core
from perfmodel.engine.record.queues import Allocation
from perfmodel.engine.record.ub_allocation import BufferHandle, Region, whole_blocks
from perfmodel.engine.source import here, variable_name
from perfmodel.model.dtypes import DType, as_dtype
from perfmodel.model.program import Buffer


class Storage:
    """What `init_buffer` gives UB to: a `TBuf` or a queue."""

    kind = "TBuf"
    _handle: BufferHandle | None = None

    def _initialise(self, region: Region, slots: int, size: int, site: str, address: int | None) -> None:
        self._handle = region.add_buffer(self, self.kind, slots, size, site, None, 0, address)

    def _in_use(self) -> Buffer:
        handle = self._handle
        if handle is None or not handle.is_valid:
            raise findings.used_before_init(variable_name(self) or self.kind, here())
        if not handle.is_used:
            handle.first_use()
        return handle.buffer

    def __fingerprint__(self) -> tuple[tuple[Any, ...], bool]:
        return (self._handle.buffer if self._handle and self._handle.is_valid else None,), True


class TBuf(Storage):
    """One slot, with no synchronisation at all. It has a queue's calls too, and they order nothing."""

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

    def alloc_tensor(self, dtype: DType) -> LocalTensor:
        return self.get(dtype)

    deque = alloc_tensor

    def enque(self, tensor: LocalTensor) -> None:
        self._in_use()

    free_tensor = enque


class BufferSource:
    """The calls that `TPipe` and `TBufPool` share."""

    _region: Region | None = None
    _most_slots: int

    def _own_region(self) -> Region:
        scalar_core()
        if self._region is None:
            raise findings.pool_used_before_init(here())
        return self._region

    def init_buffer(
        self,
        que: Storage | None = None,
        num: int | None = None,
        len: int | None = None,
        *,
        buf: TBuf | None = None,
        address: int | None = None,
    ) -> None:
        """`init_buffer(queue, slots, bytes per slot)` or `init_buffer(tbuf, bytes)`.

        With an `address`, the slots lie there, and later buffers are placed as if these did not exist.
        """
        storage = que or buf
        if isinstance(storage, TBuf) and (num is None or len is None):
            num, len = 1, num if len is None else len
        if not isinstance(storage, Storage) or num is None or len is None:
            raise TypeError("call init_buffer(queue, num, len) or init_buffer(tbuf, len)")
        storage._initialise(self._own_region(), operator.index(num), operator.index(len), here(), address)

    def start_address(self) -> int:
        return self._own_region().start

    def init_buf_pool(self, buf_pool: BufferSource, len: int, share_buf: BufferSource | None = None) -> None:
        """Gives a `TBufPool` `len` bytes: new ones, or the first of those that `share_buf` has."""
        region, size = self._own_region(), operator.index(len)
        if not isinstance(buf_pool, BufferSource) or isinstance(buf_pool, TPipe):
            raise TypeError(f"init_buf_pool takes a TBufPool, not {type(buf_pool).__name__}")
        if size <= 0 or buf_pool is self or not (buf_pool._region is None or buf_pool._region.is_empty):
            raise findings.bad_pool(here())
        shared = None if share_buf is None else share_buf._own_region()
        buf_pool._region = region.add_pool(buf_pool, size, buf_pool._most_slots, shared, here())

    def reset(self) -> None:
        """Waits for all earlier work, and releases all buffers."""
        self._own_region().reset(here())

    def __fingerprint__(self) -> tuple[tuple[Any, ...], bool]:
        return (), True


class TPipe(BufferSource):
    """Hands out UB from address 0 upwards, and the ids of flags and mutexes."""

    def __init__(self) -> None:
        self.init()
        scalar_core().modes.reset()

    def init(self) -> None:
        """Starts again after `destroy`. Unlike making a `TPipe`, it leaves the core's modes as they are."""
        self._region = scalar_core().ub.new_tpipe(self, here())

    def reset(self) -> None:
        """Waits for all earlier work, releases all buffers and ids, and restores the core's modes."""
        super().reset()
        scalar_core().modes.reset()

    def destroy(self) -> None:
        """Waits for all earlier work, and releases all buffers and ids."""
        self._own_region().destroy(here(), drains=True)

    def destroy_without_pipe_all(self) -> None:
        self._own_region().destroy(here(), drains=False)

    def fetch_event_id(self, event: HardEvent = HardEvent.V_S) -> int:
        """The lowest unused id, without reserving it."""
        return scalar_core().sync.fetch_event(*pipes_of_event(event), here())

    def alloc_event_id(self, event: HardEvent = HardEvent.V_S) -> int:
        return scalar_core().sync.take_event(*pipes_of_event(event), here())

    def release_event_id(self, id: int | HardEvent, event: HardEvent | int = HardEvent.V_S) -> None:
        """The id and the event may come in either order."""
        if isinstance(id, HardEvent):
            id, event = event, id
        scalar_core().sync.return_event(*pipes_of_event(event), checked_event_id(id))

    alloc_mutex_id, release_mutex_id = staticmethod(alloc_mutex_id), staticmethod(release_mutex_id)


def get_tpipe_ptr() -> TPipe:
    region = scalar_core().ub.tpipe
    if region is None:
        raise findings.no_tpipe(here())
    assert isinstance(region.owner, TPipe)
    return region.owner


def pop_stack_buffer(dtype: DType) -> LocalTensor:
    """All the UB behind the buffers. It is not reserved, so the next `init_buffer` takes the same bytes.

    Many of the vendor's calls take it and never use it, so an empty one is a fault only where it is used.
    """
    core = scalar_core()
    if core.ub.tpipe is None:
        start = end = limit = core.ub.chip.ub_bytes
        core.warn("queue_misuse", "the stack buffer is taken before any TPipe exists, so it is empty", here())
    else:
        start, end = get_tpipe_ptr()._own_region().unused(here())
        limit = core.ub.stack_limit(start, end, here())
    return LocalTensor.at(as_dtype(dtype), start, limit, Allocation(start), end=end)
