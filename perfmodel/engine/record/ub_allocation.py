"""Handing out a core's UB: the state behind `TPipe`, `TBufPool` and tensors at fixed addresses."""

from __future__ import annotations

from typing import Any

from perfmodel.engine.checks import queues as findings
from perfmodel.engine.checks import ub_bounds
from perfmodel.engine.record.queues import Allocation, Queue, make_queue
from perfmodel.engine.record.sync import CoreSync
from perfmodel.engine.source import variable_name
from perfmodel.model.device.chip import Chip
from perfmodel.model.device.system import QueueMechanism
from perfmodel.model.errors import Finding, fault
from perfmodel.model.pipes import ALL_PIPES, MTE2, MTE3, S, V
from perfmodel.model.program import AcquireMutex, Barrier, Buffer, InitBuffer, QueuePipes, ReleaseMutex
from perfmodel.model.vector.ir import BLOCK_BYTES

BufferNames = dict[tuple[Any, ...], str | None]


def whole_blocks(size: int) -> int:
    return -(-size // BLOCK_BYTES) * BLOCK_BYTES


class CoreUb:
    """All the buffers that one core has made, and its current `TPipe`."""

    def __init__(self, chip: Chip, sync: CoreSync, reported: list[Finding], names: BufferNames) -> None:
        self.chip, self.sync, self.reported, self._names = chip, sync, reported, names
        self.buffers: list[Buffer] = []
        self._places: set[tuple[int, int]] = set()
        self._placed = 0
        """How many of the buffers have their address and size in `_places`."""
        self.static_bytes = 0
        """Of the variables that a C++ kernel declares in UB. All that is allocated comes after them."""
        self.queues: dict[int, Queue] = {}
        """By the index of their buffers."""
        self.tpipe: Region | None = None
        self.scratch_users: dict[str, str] = {}
        """By line, the calls that keep data in the UB that is reserved for the vendor's library."""
        self.short_stack_at: str | None = None
        """The line that took a stack buffer which may run on into that reserved UB."""
        self._foreign_frees: dict[tuple[Queue, Queue], Finding] = {}
        """For a queue that freed another's tensor: the finding, until the other does the same in return."""

    def name_of(self, variable: object, *key: Any) -> str | None:
        """Searching the kernel's variables is slow, so the first core's answer serves them all."""
        if key not in self._names:
            self._names[key] = variable_name(variable)
        return self._names[key]

    def new_tpipe(self, owner: object, site: str) -> Region:
        """Python cannot tell when a `TPipe` goes out of scope, so the one before is destroyed now."""
        if self.tpipe is not None and not self.tpipe.is_destroyed:
            self.tpipe.destroy(site, drains=True)
        self.sync.return_all_ids()
        self.tpipe = Region(self, owner, self.static_bytes, None, self.sync.figures.slots)
        return self.tpipe

    def has_buffer_at(self, address: int, size: int) -> bool:
        self._places.update((each.address, each.slot_bytes) for each in self.buffers[self._placed :])
        self._placed = len(self.buffers)
        return (address, size) in self._places

    def add_fixed(self, buffer: Buffer) -> None:
        if buffer.end > self.chip.ub_total_bytes:
            ub_bounds.check_capacity([*self.buffers, buffer], self.chip)
        self.buffers.append(buffer)

    def stack_limit(self, start: int, end: int, site: str) -> int:
        """How far accesses to a stack buffer may go.

        The vendor's library keeps small tables there without looking at its size. In a full UB they fall into the
        scratch space that is reserved for that library, which does no harm.
        """
        chip = self.chip
        if end - start >= chip.ub_library_bytes:
            return end
        self.short_stack_at = self.short_stack_at or site
        return max(end, chip.ub_bytes + chip.ub_library_bytes)

    def free(self, queue: Queue, allocation: Allocation, site: str) -> None:
        """The device frees a tensor of another queue all the same, if that queue runs between the same pipes."""
        owner = self.queues.get(allocation.slot[0], queue) if allocation.slot else queue
        if owner is queue or owner.pipes != queue.pipes or allocation.freed_at is not None:
            queue.free(allocation, site)
            return
        finding = queue.foreign_tensor(allocation, "free_tensor", site)
        if mirrored := self._foreign_frees.pop((owner, queue), None):
            self.reported.remove(mirrored)
            self.reported.append(findings.swapped_frees(mirrored, finding))
        else:
            self._foreign_frees[queue, owner] = finding
            self.reported.append(finding)
        owner.free(allocation, site)


class BufferHandle:
    """What `init_buffer` gives to a `TBuf` or a queue. It is valid until its region is reset."""

    def __init__(self, region: Region, variable: object, index: int) -> None:
        self.region, self.variable, self.index = region, variable, index
        self.buffer = region.ub.buffers[index]
        self.is_valid, self.is_used = True, False

    def first_use(self) -> None:
        """Names the buffer again, since a helper function may have made it under a name of its own."""
        ub = self.region.ub
        # Checking here and not at init_buffer lets the message list the buffers behind the first that overflows.
        ub_bounds.check_capacity(self.region.buffers, ub.chip)
        self.is_used = True
        name = ub.name_of(self.variable, self.buffer.site, self.index, "used") or self.buffer.name
        self.buffer = ub.buffers[self.index] = self.buffer._replace(name=name)


class Region:
    """A part of UB that is handed out upwards: all of it for a `TPipe`, or `size` bytes for a pool.

    A pool comes with the mutex ids for its queues. Those of a `TPipe` come from the core.
    """

    def __init__(
        self, ub: CoreUb, owner: object, start: int, size: int | None, most_slots: int, mutexes: list[int] | None = None
    ) -> None:
        self.ub, self.owner, self.start, self.size, self._most_slots = ub, owner, start, size, most_slots
        self.top, self.is_destroyed = start, False
        self._mutexes, self._spare_mutexes = mutexes, mutexes and mutexes.copy()
        self._handles: list[BufferHandle] = []
        self._pools: list[Region] = []

    @property
    def buffers(self) -> list[Buffer]:
        return [handle.buffer for handle in self._handles]

    @property
    def is_empty(self) -> bool:
        return not (self._handles or self._pools)

    def add_buffer(
        self,
        variable: object,
        kind: str,
        slots: int,
        size: int,
        site: str,
        pipes: QueuePipes | None,
        depth: int,
        address: int | None = None,
    ) -> BufferHandle:
        """With `pipes`, the buffer is a queue's. Without an `address`, it takes the next bytes."""
        ub, index = self.ub, len(self.ub.buffers)
        name = ub.name_of(variable, site, index) or f"{kind} {index}"
        ub.reported += (findings.initialised_twice(h.buffer, site) for h in self._handles if h.variable is variable)
        if size < 0 or slots <= 0:
            raise findings.empty_buffer(name, slots, size, site)
        if size == 0:
            ub.reported.append(findings.buffer_of_no_bytes(name, site))
        if (total := slots + sum(buffer.slots for buffer in self.buffers)) > self._most_slots:
            raise findings.too_many_slots(name, total, self._most_slots, site, in_pool=self.size is not None)
        size = whole_blocks(size)
        if address is None:
            address = self._take(f"'{name}'", slots * size, site)
        elif address < self.start or address % BLOCK_BYTES:
            message = f"'{name}' is placed at byte {address:,}; it must start a block, at {self.start:,} or later"
            raise fault("misaligned" if address % BLOCK_BYTES else "out_of_bounds", message, site)
        else:
            self._check_end(f"'{name}'", address + slots * size, site)
        ub.buffers.append(Buffer(name, kind, address, size, slots, site, pipes))
        if pipes is not None:
            ub.queues[index] = make_queue(ub.sync, ub.buffers, index, depth, self._spare_mutexes)
        ub.sync.issue(InitBuffer(S, site, "init_buffer", index, slots))
        self._handles.append(BufferHandle(self, variable, index))
        self.is_destroyed = False
        return self._handles[-1]

    def add_pool(self, variable: object, size: int, most_slots: int, shared: Region | None, site: str) -> Region:
        """A pool on new bytes, or on the first of those that `shared` has."""
        ub, size = self.ub, whole_blocks(size)
        if shared is not None and size > (shared.size or 0):
            raise ub_bounds.shared_pool_too_small(size, shared.size or 0, site)
        name = ub.name_of(variable, site, len(ub.buffers), len(self._pools)) or "pool"
        start = self._take("a pool", size, site) if shared is None else shared.start
        ub_bounds.check_capacity([*self.buffers, Buffer(name, "TBufPool", start, size, 1, site)], ub.chip)
        # A pool that shares another, or lies in another, uses the ids that the other has not given to its queues.
        mutexes = (shared or self)._spare_mutexes
        if mutexes is None and ub.sync.figures.queues is QueueMechanism.MUTEXES:
            mutexes = ub.sync.take_mutexes(most_slots, f"'{name}'", site)
        self._pools.append(Region(ub, variable, start, size, most_slots, mutexes and mutexes.copy()))
        return self._pools[-1]

    def _take(self, what: str, size: int, site: str) -> int:
        address, self.top = self.top, self.top + size
        self._check_end(what, self.top, site)
        return address

    def _check_end(self, what: str, end: int, site: str) -> None:
        if self.size is not None and end - self.start > self.size:
            raise ub_bounds.pool_overflow(what, end - self.start, self.size, site)

    def unused(self, site: str) -> tuple[int, int]:
        """The first byte behind the buffers, and the end of the UB that is not reserved."""
        ub_bounds.check_capacity(self.buffers, self.ub.chip)
        if self.top >= self.ub.chip.ub_bytes:
            self.ub.reported.append(ub_bounds.no_stack_buffer(site, "warning"))
        return self.top, max(self.top, self.ub.chip.ub_bytes)

    def reset(self, site: str) -> None:
        """Releases all buffers. It issues what the vendor's library does, and then a barrier that is assumed."""
        self._release(site)
        sync = self.ub.sync
        if sync.figures.queues is QueueMechanism.MUTEXES:
            if self is self.ub.tpipe:
                sync.issue(ReleaseMutex(V, site, "reset", 0))
                sync.issue(AcquireMutex(MTE3, site, "reset", 0))
            for pipe in (MTE2, MTE3):
                sync.issue(Barrier(pipe, site, "reset", is_implied=True))
        sync.issue(Barrier(ALL_PIPES, site, "reset", is_implied=True, is_assumed=True))

    def destroy(self, site: str, *, drains: bool) -> None:
        self._release(site)
        self.is_destroyed = True
        if drains:
            self.ub.sync.issue(Barrier(ALL_PIPES, site, "destroy", is_implied=True))

    def _release(self, site: str) -> None:
        for pool in self._pools:
            pool._release(site)
        self._pools.clear()
        self.report_leftovers()
        for handle in self._handles:
            handle.is_valid = False
            if queue := self.ub.queues.pop(handle.index, None):
                queue.free_all_events(site)
        self._handles.clear()
        self.top, self._spare_mutexes = self.start, self._mutexes and self._mutexes.copy()
        if self is self.ub.tpipe:
            self.ub.sync.return_all_ids()

    def report_leftovers(self) -> None:
        ub_bounds.check_capacity(self.buffers, self.ub.chip)
        for pool in self._pools:
            pool.report_leftovers()
        for handle in self._handles:
            if queue := self.ub.queues.get(handle.index):
                self.ub.reported += queue.leftovers()
