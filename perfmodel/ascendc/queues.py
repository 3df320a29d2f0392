"""`TQue` and `TQueBind`: positions become pipes here, and `engine/record/queues.py` does the rest."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import NamedTuple

from perfmodel.ascendc.allocation import Storage
from perfmodel.ascendc.arguments import unsupported
from perfmodel.ascendc.enums import TPosition
from perfmodel.ascendc.local_tensor import LocalTensor
from perfmodel.engine.checks.queues import against_config
from perfmodel.engine.record.queues import Queue, Route
from perfmodel.engine.record.ub_allocation import Region, whole_blocks
from perfmodel.engine.source import here
from perfmodel.model.device.system import QueueMechanism
from perfmodel.model.dtypes import DType, as_dtype
from perfmodel.model.pipes import MTE2, MTE3, V
from perfmodel.model.program import QueuePipes

GM, VECIN, VECOUT, VECCALC = TPosition.GM, TPosition.VECIN, TPosition.VECOUT, TPosition.VECCALC


class TQueConfig(NamedTuple):
    """Settings of a queue. Where `buffer_len` and `buffer_number` are not 0, `init_buffer` must be given the same."""

    nd2nz: bool = False
    nz2nd: bool = False
    scm_block_group: bool = False
    """These three concern only the queues of cube cores."""
    buffer_len: int = 0
    buffer_number: int = 0
    consumer_size: int = 0
    consumer: Sequence[TPosition] = ()
    """With two consumers, a slot is free once the pipes of both these positions have finished with it."""
    enable_static_evt_id: bool = False
    enable_loop_queue: bool = False


def _route_between(src: TPosition | None, dst: TPosition | None) -> Route:
    """A queue's pipes follow from whether each position is in GM or in UB, whatever really touches the data."""
    if not (isinstance(src, TPosition) and isinstance(dst, TPosition)) or src is dst is GM:
        raise unsupported(f"a vector core has no queue from {src} to {dst}")
    return (MTE2, V) if src is GM else (V, MTE3) if dst is GM else (MTE2, MTE3)


def _pipe_at(position: TPosition, other_end: TPosition) -> int:
    """On mutexes, the pipe that one of the two positions of an `enque` or `deque` stands for."""
    if position is GM:
        return MTE2 if other_end is VECIN else MTE3
    if position is VECCALC or other_end is GM:
        return V
    return MTE2 if position is VECIN else MTE3


class TQueBind(Storage):
    """A queue between any two positions. `depth` bounds the tensors enqueued and not yet dequeued, unless it is 0."""

    def __init__(
        self, src: TPosition = VECIN, dst: TPosition = VECIN, depth: int = 0, mask: int | TQueConfig = 0
    ) -> None:
        self._route, self._dst, self.depth = _route_between(src, dst), dst, operator.index(depth)
        self.kind = (dst if src is GM else src).name
        # The bits of a plain mask are the first three settings.
        self._config = mask if isinstance(mask, TQueConfig) else TQueConfig()
        if self._config.enable_static_evt_id:
            raise unsupported("enable_static_evt_id is a compile error for the queues of a vector core")

    def _initialise(self, region: Region, slots: int, size: int, site: str, address: int | None) -> None:
        config, self._ub = self._config, region.ub
        for field, given in (("buffer_number", slots), ("buffer_len", whole_blocks(size))):
            if getattr(config, field) not in (0, given):
                raise against_config(field, getattr(config, field), given, site)
        self._on_mutexes = region.ub.sync.figures.queues is QueueMechanism.MUTEXES
        if config.enable_loop_queue and not self._on_mutexes:
            raise unsupported("enable_loop_queue is not modelled on a device whose queues use flags")
        pipes = QueuePipes(*self._route)
        if config.consumer_size > 1 and self._on_mutexes:
            other = config.consumer[config.consumer[0] is self._dst]
            pipes = QueuePipes(pipes.producer, _pipe_at(self._dst, VECCALC), _pipe_at(other, VECCALC))
        self._handle = region.add_buffer(self, self.kind, slots, size, site, pipes, self.depth, address)
        self._queue = region.ub.queues[self._handle.index]
        self._dtypes: dict[int, DType] = {}
        """By address, the type that each slot was last enqueued with."""

    def _ready(self) -> Queue:
        self._in_use()
        return self._queue

    def _step(self, src: TPosition | None, dst: TPosition | None) -> tuple[Route, bool]:
        """The pipes of an `enque` or `deque` with these positions, and whether it is for the second consumer."""
        if src is None and dst is None:
            return self._route, False
        route = _route_between(src, dst)
        if not self._on_mutexes:
            return route, False
        assert src is not None and dst is not None
        return (_pipe_at(src, dst), _pipe_at(dst, src)), self._config.consumer_size > 1 and dst is not self._dst

    def alloc_tensor(
        self, dtype: DType | LocalTensor | None = None, *, tensor: LocalTensor | None = None
    ) -> LocalTensor:
        """A tensor on the next free slot. Given a tensor in place of a type, it moves that tensor there."""
        size, wanted = self._in_use().slot_bytes, tensor or dtype
        if isinstance(wanted, LocalTensor):
            wanted.set_addr_with_offset(self.alloc_tensor(wanted.dtype), 0)
            return wanted
        if wanted is None:
            raise TypeError("alloc_tensor needs the type of the tensor's elements, such as ac.float32")
        allocation = self._queue.alloc(here())
        return LocalTensor.at(as_dtype(wanted), allocation.start, allocation.start + size, allocation)

    def enque(
        self, tensor: LocalTensor, src_user_pos: TPosition | None = None, dst_user_pos: TPosition | None = None
    ) -> bool:
        """Two positions name the step that this hand-over stands for, in place of the queue's own."""
        self._in_use()
        route, second_consumer = self._step(src_user_pos, dst_user_pos)
        self._queue.enque(tensor.allocation, route, here(), second_consumer)
        self._dtypes[tensor.allocation.start] = tensor.dtype
        return True

    def deque(
        self,
        dtype: DType | LocalTensor | None = None,
        src_user_pos: TPosition | None = None,
        dst_user_pos: TPosition | None = None,
        *,
        tensor: LocalTensor | None = None,
    ) -> LocalTensor:
        """The oldest tensor in the queue. Given a tensor in place of a type, it dequeues that one."""
        size, wanted = self._in_use().slot_bytes, tensor or dtype
        route, second_consumer = self._step(src_user_pos, dst_user_pos)
        if isinstance(wanted, LocalTensor):
            self._queue.deque(wanted.allocation, route, here(), second_consumer)
            return wanted
        allocation = self._queue.deque(None, route, here(), second_consumer)
        start = allocation.start
        return LocalTensor.at(as_dtype(wanted or self._dtypes[start]), start, start + size, allocation)

    def free_tensor(self, tensor: LocalTensor) -> None:
        self._in_use()
        self._ub.free(self._queue, tensor.allocation, here())

    def has_tensor_in_que(self) -> bool:
        return bool(self._ready().enqueued)

    def get_tensor_count_in_que(self) -> int:
        return len(self._ready().enqueued)

    def vacant_in_que(self) -> bool:
        return not 0 < self.depth <= self.get_tensor_count_in_que()

    def has_idle_buffer(self) -> bool:
        return None in self._ready().allocations

    def free_all_event(self) -> None:
        """On flags, waits for every freed slot now, which gives their event ids back. On mutexes it does nothing."""
        self._ready().free_all_events(here())


class TQue(TQueBind):
    def __init__(self, pos: TPosition = VECIN, depth: int = 1, mask: int | TQueConfig = 0) -> None:
        super().__init__(GM if pos is VECIN else pos, GM if pos is VECOUT else pos, depth, mask)
