"""Queues, built on flags as the vendor's are."""

from __future__ import annotations

import operator
from collections import deque

from perfmodel.ascendc.allocation import MOST_SLOTS, Storage, TPipe, misuse
from perfmodel.ascendc.arguments import unsupported
from perfmodel.ascendc.enums import TPosition
from perfmodel.ascendc.local_tensor import Allocation, LocalTensor
from perfmodel.engine.record.core import scalar_core
from perfmodel.engine.source import here
from perfmodel.model.dtypes import DType, as_dtype
from perfmodel.model.errors import Finding
from perfmodel.model.pipes import MTE2, MTE3, S, V
from perfmodel.model.program import Buffer, SetFlag, TakeSlot, WaitFlag

_PIPES = {
    (TPosition.GM, TPosition.VECIN): (MTE2, V),
    (TPosition.VECOUT, TPosition.GM): (V, MTE3),
    (TPosition.VECIN, TPosition.VECOUT): (MTE2, MTE3),
    (TPosition.VECOUT, TPosition.VECIN): (MTE3, MTE2),
    (TPosition.VECCALC, TPosition.VECCALC): (V, V),
}
"""The producing and the consuming pipe. They follow from the positions, whatever touches the data."""


def _pipes_between(src: TPosition | None, dst: TPosition | None) -> tuple[int, int]:
    if src is None or dst is None or (src, dst) not in _PIPES:
        raise unsupported(f"a vector core has no queue from {src} to {dst}")
    return _PIPES[src, dst]


class TQueBind(Storage):
    """A queue between any two positions. `depth` bounds the tensors enqueued and not yet dequeued."""

    def __init__(self, src: TPosition, dst: TPosition, depth: int = 1) -> None:
        self._pipes = self._producer, self._consumer = _pipes_between(src, dst)
        self.kind = (dst if src is TPosition.GM else src).name
        self.depth = operator.index(depth) or MOST_SLOTS
        self._allocations: list[Allocation | None] = []

    def attach(self, pipe: TPipe, buffer: Buffer, index: int) -> None:
        super().attach(pipe, buffer, index)
        self._issue = scalar_core().issue
        pipe.queues[self] = None
        self._allocations = [None] * buffer.slots
        self._freed_event: list[int | None] = [None] * buffer.slots
        self._enqueued: deque[tuple[LocalTensor, tuple[int, int], int]] = deque()
        self._cursor = 0

    def detach(self) -> None:
        self.free_all_event()
        super().detach()
        self._allocations = []

    def alloc_tensor(self, dtype: DType) -> LocalTensor:
        buffer, allocations, site = self._in_use(), self._allocations, here()
        if None not in allocations:
            message = (
                f"alloc_tensor finds all {buffer.slots} slots of '{buffer.name}' in use, and the device would spin "
                "for ever; free a tensor first or give the queue more slots"
            )
            raise misuse(message, *(allocation.allocated_at for allocation in allocations if allocation))
        number = self._cursor
        while allocations[number] is not None:
            number = (number + 1) % buffer.slots
        self._cursor = (number + 1) % buffer.slots
        if self._freed_event[number] is None:
            self._issue(TakeSlot(S, site, "alloc_tensor", (self._index, number)))
        else:
            self._await_free(number, site, "alloc_tensor")
        address = buffer.address + number * buffer.slot_bytes
        allocation = allocations[number] = Allocation(address, (self._index, number), site)
        return LocalTensor.at(as_dtype(dtype), address, address + buffer.slot_bytes, allocation)

    def enque(
        self, tensor: LocalTensor, src_user_pos: TPosition | None = None, dst_user_pos: TPosition | None = None
    ) -> bool:
        """Two positions name the step that this hand-over stands for, in place of the queue's own."""
        allocation, site = self._own_allocation(tensor, "enque"), here()
        if len(self._enqueued) >= self.depth:
            message = f"enque exceeds the depth {self.depth} of '{self.buffer.name}'; deque first or raise the depth"
            raise misuse(message, self._enqueued[-1][0].allocation.enqueued_at)
        pipes = _pipes_between(src_user_pos, dst_user_pos) if src_user_pos or dst_user_pos else self._pipes
        event = self._pipe.take_event(*pipes)
        self._issue(SetFlag(pipes[0], site, "enque", pipes[1], event, allocation.slot))
        allocation.enqueued_at = site
        self._enqueued.append((tensor, pipes, event))
        return True

    def deque(
        self, dtype: DType | None = None, src_user_pos: TPosition | None = None, dst_user_pos: TPosition | None = None
    ) -> LocalTensor:
        buffer = self.buffer
        if not self._enqueued:
            raise misuse(f"deque finds '{buffer.name}' empty; enque a tensor first")
        tensor, pipes, event = self._enqueued.popleft()
        allocation = tensor.allocation
        if pipes != (_pipes_between(src_user_pos, dst_user_pos) if src_user_pos or dst_user_pos else self._pipes):
            message = f"deque on '{buffer.name}' waits for a flag that enque did not set; give both the same positions"
            raise misuse(message, allocation.enqueued_at)
        allocation.enqueued_at = None
        self._issue(WaitFlag(pipes[1], here(), "deque", pipes[0], event, allocation.slot))
        self._pipe.return_event(*pipes, event)
        return LocalTensor.at(
            as_dtype(dtype or tensor.dtype), allocation.start, allocation.start + buffer.slot_bytes, allocation
        )

    def free_tensor(self, tensor: LocalTensor) -> None:
        if tensor.allocation not in self._allocations and (owner := self._twin_holding(tensor.allocation)):
            self._note_stray(owner, tensor)
            owner.free_tensor(tensor)
            return
        allocation, site = self._own_allocation(tensor, "free_tensor"), here()
        assert allocation.slot is not None
        number = allocation.slot[1]
        event = self._freed_event[number] = self._pipe.take_event(self._consumer, self._producer)
        self._issue(SetFlag(self._consumer, site, "free_tensor", self._producer, event, allocation.slot))
        allocation.freed_at, self._allocations[number] = site, None

    def _twin_holding(self, allocation: Allocation) -> TQueBind | None:
        """Another queue between the same pipes that a tensor belongs to. The device frees it all the same."""
        self._in_use()
        twins = (queue for queue in self._pipe.queues if queue.kind == self.kind and queue._consumer == self._consumer)
        return next((queue for queue in twins if allocation in queue._allocations), None)

    def _note_stray(self, owner: TQueBind, tensor: LocalTensor) -> None:
        """A fault, unless two queues free each other's tensors, which leaves both their counts right."""
        findings, strays = scalar_core().stream.findings, self._pipe.strays
        message = f"free_tensor on '{self.buffer.name}' is given a tensor of {tensor.describe()}"
        if mirrored := strays.pop((owner, self), None):
            findings.remove(mirrored)
            message += ", and the other way round; that is harmless only while the two stay paired"
            findings.append(Finding("queue_misuse", message, (here(), mirrored.locations[0]), "warning"))
        else:
            strays[self, owner] = Finding("queue_misuse", message, (here(), tensor.allocation.allocated_at))
            findings.append(strays[self, owner])

    def has_tensor_in_que(self) -> bool:
        return bool(self._enqueued)

    def get_tensor_count_in_que(self) -> int:
        return len(self._enqueued)

    def vacant_in_que(self) -> bool:
        return len(self._enqueued) < self.depth

    def has_idle_buffer(self) -> bool:
        return None in self._allocations

    def free_all_event(self) -> None:
        """Waits for every freed slot now, which gives their event ids back."""
        for number in range(self.buffer.slots):
            self._await_free(number, here(), "free_all_event")

    def _await_free(self, number: int, site: str, call: str) -> None:
        event, self._freed_event[number] = self._freed_event[number], None
        if event is not None:
            self._issue(WaitFlag(self._producer, site, call, self._consumer, event, (self._index, number)))
            self._pipe.return_event(self._consumer, self._producer, event)

    def _own_allocation(self, tensor: LocalTensor, call: str) -> Allocation:
        allocation = tensor.allocation
        if allocation in self._allocations and allocation.enqueued_at is None:
            return allocation
        name = self._in_use().name
        if allocation.slot is None or allocation.slot[0] != self._index:
            raise misuse(
                f"{call} on '{name}' is given a tensor of {tensor.describe()}", allocation.allocated_at or None
            )
        if allocation.freed_at is not None:
            raise misuse(f"{call} is given a tensor of '{name}' that was already freed", allocation.freed_at)
        raise misuse(f"{call} is given a tensor that is still in '{name}'; deque it first", allocation.enqueued_at)

    def leftovers(self) -> list[Finding]:
        name = self.buffer.name
        return [
            Finding(
                "queue_misuse",
                f"a tensor is left in '{name}', so its flag stays set; deque it",
                (allocation.enqueued_at,),
            )
            if allocation.enqueued_at
            else Finding("queue_misuse", f"a tensor of '{name}' is never freed", (allocation.allocated_at,), "warning")
            for allocation in self._allocations
            if allocation
        ]


class TQue(TQueBind):
    def __init__(self, pos: TPosition, depth: int = 1) -> None:
        src = TPosition.GM if pos is TPosition.VECIN else pos
        super().__init__(src, TPosition.GM if pos is TPosition.VECOUT else pos, depth)
