"""The queue protocol: which slot comes next, and the commands that `alloc`, `enque`, `deque` and `free` issue.

`Queue` keeps the slots and checks the order of the calls. Its two subclasses are the two mechanisms by which a device
hands a slot from one pipe to another. Kernels, the published cases and the advice for more slots all go through them.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence

from perfmodel.engine.checks import queues as findings
from perfmodel.engine.checks.flags_and_mutexes import queue_meets_lock
from perfmodel.engine.record.sync import CoreSync
from perfmodel.model.device.system import QueueMechanism
from perfmodel.model.errors import Finding, KernelError
from perfmodel.model.pipes import S, V
from perfmodel.model.program import (
    AcquireMutex,
    Buffer,
    Call,
    Command,
    Copy,
    QueueStep,
    ReleaseMutex,
    ScalarAccess,
    SetFlag,
    Slot,
    TakeSlot,
    WaitFlag,
    describe_address,
    queue_step,
)
from perfmodel.model.thread_calls import ThreadCall

Route = tuple[int, int]
"""The pipe that has filled a slot, and the pipe that gets it next."""

_ALLOC, _ENQUE, _DEQUE, _FREE = QueueStep
_MUTEX_STEPS: dict[QueueStep, tuple[type[AcquireMutex | ReleaseMutex], str]] = {
    _ALLOC: (AcquireMutex, "alloc_tensor"),
    _ENQUE: (ReleaseMutex, "enque"),
    _DEQUE: (AcquireMutex, "deque"),
    _FREE: (ReleaseMutex, "free_tensor"),
}


class Allocation:
    """The UB behind a tensor: a queue's slot from `alloc_tensor` to `free_tensor`, or a buffer that is never freed."""

    __slots__ = ("allocated_at", "enqueued_at", "freed_at", "slot", "start", "user_tag")

    def __init__(self, start: int, slot: Slot | None = None, allocated_at: str = "") -> None:
        self.start, self.slot, self.allocated_at = start, slot, allocated_at
        self.enqueued_at: str | None = None
        self.freed_at: str | None = None
        self.user_tag = -1


class Queue(ABC):
    """The queue of `buffers[index]`. `depth` bounds the tensors that are enqueued at once, unless it is 0."""

    leaves_flags: bool
    """An `enque` without its `deque` leaves a flag set."""

    def __init__(self, sync: CoreSync, buffers: Sequence[Buffer], index: int, depth: int) -> None:
        buffer = buffers[index]
        assert buffer.queue is not None
        self._sync, self._issue, self._buffers, self.index, self.depth = sync, sync.issue, buffers, index, depth
        self.pipes, self.route = buffer.queue, (buffer.queue.producer, buffer.queue.consumer)
        self.allocations: list[Allocation | None] = [None] * buffer.slots
        """By slot. A free slot has None."""
        self.enqueued: list[Allocation] = []
        self.findings: list[Finding] = []
        self._cursor = 0
        self._slots = [
            (buffer.address + number * buffer.slot_bytes, (index, number), (number + 1) % buffer.slots)
            for number in range(buffer.slots)
        ]
        """For each: its address, its name in commands, and the number of the next."""

    @property
    def name(self) -> str:
        return self._buffers[self.index].name

    def alloc(self, site: str) -> Allocation:
        """Takes the first free slot after the one taken last, so two slots alternate even when both are free."""
        allocations, number = self.allocations, self._cursor
        while allocations[number] is not None:
            number = (number + 1) % len(allocations)
            if number == self._cursor:
                holders = (each.allocated_at for each in allocations if each)
                raise findings.no_free_slot(self._buffers[self.index], site, holders)
        start, slot, self._cursor = self._slots[number]
        self._await_free(slot, site)
        allocation = allocations[number] = Allocation(start, slot, site)
        return allocation

    def enque(self, allocation: Allocation, route: Route, site: str, second_consumer: bool = False) -> None:
        slot = self._own_slot(allocation, "enque", site)
        if allocation.enqueued_at is not None:
            again = findings.still_enqueued("enque", self.name, "fault", site, allocation.enqueued_at)
            self._misused(KernelError([again]))
            self.enqueued = [each for each in self.enqueued if each is not allocation]
        if self.enqueued and self.depth == 1 and self.enqueued[0].freed_at is not None:
            # This overwrites the only entry. A deeper queue would hand the freed tensor out again.
            del self.enqueued[0]
        if 0 < self.depth <= len(self.enqueued):
            self._misused(findings.beyond_depth(self.name, self.depth, site, self.enqueued[-1].enqueued_at))
        self._signal_filled(slot, route, site, second_consumer)
        allocation.enqueued_at = site
        self.enqueued.append(allocation)

    def deque(
        self, allocation: Allocation | None, route: Route, site: str, second_consumer: bool = False
    ) -> Allocation:
        """Takes the given allocation out of the queue, or else the oldest."""
        if not self.enqueued:
            raise findings.nothing_enqueued(self.name, site)
        if allocation is None:
            allocation = self.enqueued[0]
        elif allocation not in self.enqueued:
            raise findings.not_enqueued(self.name, site)
        self._await_filled(self._own_slot(allocation, "deque", site), route, site, second_consumer)
        self.enqueued.remove(allocation)
        allocation.enqueued_at = None
        return allocation

    def free(self, allocation: Allocation, site: str) -> None:
        slot = self._own_slot(allocation, "free_tensor", site)
        if allocation.enqueued_at is not None:
            self._free_without_deque(allocation, site, allocation.enqueued_at)
        self._signal_free(slot, site)
        if allocation.freed_at is None:
            allocation.freed_at, self.allocations[slot[1]] = site, None

    def _misused(self, error: KernelError) -> None:
        """A mutex that is taken and given back once too often harms nothing. A flag would stay raised."""
        if self.leaves_flags:
            raise error
        self._sync.survive(error)

    def _free_without_deque(self, allocation: Allocation, *sites: str) -> None:
        if self.leaves_flags:
            raise KernelError([findings.still_enqueued("free_tensor", self.name, "fault", *sites)])
        self.findings.append(findings.still_enqueued("free_tensor", self.name, "warning", *sites))
        # Freeing leaves the tensor's entry for the next deque to find, but a queue of depth 0 keeps no entries.
        if self.depth == 0 and allocation in self.enqueued:
            self.enqueued.remove(allocation)

    def _own_slot(self, allocation: Allocation, call: str, site: str) -> Slot:
        slot = allocation.slot
        if slot is None or slot[0] != self.index:
            raise KernelError([self.foreign_tensor(allocation, call, site)])
        if allocation.freed_at is not None:
            self._misused(findings.already_freed(call, self.name, site, allocation.freed_at))
        return slot

    def foreign_tensor(self, allocation: Allocation, call: str, site: str) -> Finding:
        place = describe_address(self._buffers, allocation.start)
        return findings.foreign_tensor(call, self.name, place, site, allocation.allocated_at)

    def leftovers(self) -> list[Finding]:
        """What there is to report once the queue is no longer used."""
        return self.findings + [
            findings.left_in_queue(self.name, each.enqueued_at, leaves_flag=self.leaves_flags)
            if each.enqueued_at
            else findings.never_freed(self.name, each.allocated_at)
            for each in self.allocations
            if each
        ]

    @abstractmethod
    def free_all_events(self, site: str) -> None:
        """Gives back the event ids that freed slots hold."""

    @abstractmethod
    def _await_free(self, slot: Slot, site: str) -> None: ...

    @abstractmethod
    def _signal_filled(self, slot: Slot, route: Route, site: str, second_consumer: bool) -> None: ...

    @abstractmethod
    def _await_filled(self, slot: Slot, route: Route, site: str, second_consumer: bool) -> None: ...

    @abstractmethod
    def _signal_free(self, slot: Slot, site: str) -> None: ...


class MutexQueue(Queue):
    """Each slot has a mutex of its own, and another if the queue has a second consumer."""

    leaves_flags = False

    def __init__(self, sync: CoreSync, buffers: Sequence[Buffer], index: int, depth: int, mutexes: list[int]) -> None:
        super().__init__(sync, buffers, index, depth)
        each = self.pipes.mutexes_per_slot
        self._mutexes = [mutexes[first : first + each] for first in range(0, len(mutexes), each)]
        self._second_consumer = self.pipes.second_consumer
        self._commands: dict[tuple[int, ...], Command] = {}
        """Those issued so far. A loop issues the same objects again, which saves time and memory in every stage."""

    def free_all_events(self, site: str) -> None:
        """The slots hold none."""

    def _use(self, step: QueueStep, slot: Slot, pipe: int, site: str, which: int) -> None:
        """Acquires or releases one of the slot's mutexes."""
        if self._sync.locked:
            for mutex, (_, locked_at) in self._sync.locked.items():
                if mutex in self._mutexes[slot[1]]:
                    raise queue_meets_lock(mutex, self.name, site, locked_at)
        # Two C++ sites can be equal and still have different callers, so a site counts by its identity.
        if (command := self._commands.get(key := (step, slot[1], pipe, id(site), which))) is None:
            kind, name = _MUTEX_STEPS[step]
            command = self._commands[key] = kind(pipe, site, name, self._mutexes[slot[1]][which], slot, step)
        self._issue(command)

    def _await_free(self, slot: Slot, site: str) -> None:
        self._use(_ALLOC, slot, self.route[0], site, 0)
        if self._second_consumer is not None:
            self._use(_ALLOC, slot, self.route[0], site, 1)

    def _signal_filled(self, slot: Slot, route: Route, site: str, second_consumer: bool) -> None:
        self._use(_ENQUE, slot, route[0], site, second_consumer)

    def _await_filled(self, slot: Slot, route: Route, site: str, second_consumer: bool) -> None:
        self._use(_DEQUE, slot, route[1], site, second_consumer)

    def _signal_free(self, slot: Slot, site: str) -> None:
        self._use(_FREE, slot, self.route[1], site, 0)
        if self._second_consumer is not None:
            self._use(_FREE, slot, self._second_consumer, site, 1)


class FlagQueue(Queue):
    """Each `enque` and `free` sets a flag with the lowest unused event id, which the matching wait gives back."""

    leaves_flags = True

    def __init__(self, sync: CoreSync, buffers: Sequence[Buffer], index: int, depth: int) -> None:
        super().__init__(sync, buffers, index, depth)
        self._raised: dict[Slot, SetFlag] = {}
        """The flag of each slot that is enqueued, or freed and not yet taken again."""

    def free_all_events(self, site: str) -> None:
        for slot in sorted(slot for slot, flag in self._raised.items() if flag.step is _FREE):
            self._wait(slot, site, "free_all_event", None)

    def _set(self, slot: Slot, source: int, target: int, site: str, name: str, step: QueueStep) -> None:
        event = self._sync.take_event(source, target, site)
        flag = self._raised[slot] = SetFlag(source, site, name, target, event, slot, step)
        self._issue(flag)

    def _wait(self, slot: Slot, site: str, name: str, step: QueueStep | None) -> None:
        flag = self._raised.pop(slot)
        self._issue(WaitFlag(flag.target, site, name, flag.pipe, flag.event, slot, step))
        self._sync.return_event(*flag.flag)

    def _await_free(self, slot: Slot, site: str) -> None:
        if slot in self._raised:
            self._wait(slot, site, "alloc_tensor", _ALLOC)
        else:
            self._issue(TakeSlot(S, site, "alloc_tensor", slot))

    def _signal_filled(self, slot: Slot, route: Route, site: str, second_consumer: bool) -> None:
        self._set(slot, *route, site, "enque", _ENQUE)

    def _await_filled(self, slot: Slot, route: Route, site: str, second_consumer: bool) -> None:
        if route != (flag := self._raised[slot]).flag[:2]:
            raise findings.positions_differ(self.name, site, flag.site)
        self._wait(slot, site, "deque", _DEQUE)

    def _signal_free(self, slot: Slot, site: str) -> None:
        self._set(slot, self.route[1], self.route[0], site, "free_tensor", _FREE)


def was_only_reserved(slot: Slot | None, commands: Sequence[Command]) -> bool:
    """Whether a slot was last freed straight after it was taken, with no use between, and has not been taken since."""
    is_freed = False
    for command in reversed(commands):
        if is_freed and isinstance(command, Copy | Call | ThreadCall | ScalarAccess):
            break
        if getattr(command, "slot", None) == slot:
            if (step := getattr(command, "step", _ALLOC)) is not _FREE:
                return is_freed and step is _ALLOC
            is_freed = True
    return False


def awaits_vector_pipe(slot: Slot | None, buffers: Sequence[Buffer], commands: Sequence[Command]) -> bool:
    """Whether a slot is free, and the vector pipe will be the one to fill it. That pipe can then still use its data."""
    queue = buffers[slot[0]].queue if slot else None
    steps = (step for step in map(queue_step, reversed(commands)) if step and step[1] == slot)
    return queue is not None and queue.producer == V and next(steps, None) == (_FREE, slot)


def make_queue(
    sync: CoreSync, buffers: Sequence[Buffer], index: int, depth: int = 0, spare_mutexes: list[int] | None = None
) -> Queue:
    """A queue with the device's mechanism. Its mutexes come from a pool's `spare_mutexes`, or else from the core."""
    if sync.figures.queues is QueueMechanism.FLAGS:
        return FlagQueue(sync, buffers, index, depth)
    buffer = buffers[index]
    assert buffer.queue is not None
    count = buffer.slots * buffer.queue.mutexes_per_slot
    mutexes = [] if spare_mutexes is None else [spare_mutexes.pop(0) for _ in spare_mutexes[:count]]
    mutexes += sync.take_mutexes(count - len(mutexes), f"'{buffer.name}'", buffer.site)
    return MutexQueue(sync, buffers, index, depth, mutexes)
