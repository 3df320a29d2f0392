"""A core's event ids and mutex ids, and the mutexes that the kernel has locked."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Self

from perfmodel.engine.checks import flags_and_mutexes as findings
from perfmodel.model.device import Device
from perfmodel.model.device.system import QueueMechanism, Sync
from perfmodel.model.errors import Finding, KernelError
from perfmodel.model.pipes import Pipe, S
from perfmodel.model.program import AcquireMutex, Command, ReleaseMutex, SetFlag, WaitFlag

_PLENTY_OF_IDS = 1 << 16


def _stop(error: KernelError) -> None:
    raise error


class CoreSync:
    """Ids are handed out lowest first, as the vendor's library does."""

    def __init__(self, figures: Sync, pipes: Sequence[Pipe], issue: Callable[[Command], None], first_id: int = 0):
        self.figures, self.issue, self._pipes, self._first_id = figures, issue, pipes, first_id
        self.locked: dict[int, tuple[int, str]] = {}
        """For each mutex between its lock and its unlock: the pipe and the line."""
        self._events: dict[tuple[int, int], int] = defaultdict(int)
        """For each pair of pipes, a bit for every event id in use."""
        self._mutexes: set[int] = set()
        self.survive: Callable[[KernelError], None] = _stop
        """Takes the faults of queues after which a device carries on."""

    @classmethod
    def unlimited(cls, device: Device, issue: Callable[[Command], None]) -> Self:
        """For programs that are only timed. Its ids do not run out, and no kernel's flag or mutex has one of them."""
        figures = replace(device.sync, event_ids=_PLENTY_OF_IDS, mutex_ids=_PLENTY_OF_IDS)
        return cls(figures, device.pipes, issue, first_id=_PLENTY_OF_IDS)

    def fetch_event(self, source: int, target: int, site: str) -> int:
        """The lowest unused id, without reserving it."""
        used = self._events[source, target]
        event = (~used & used + 1).bit_length() - 1
        if event >= self.figures.event_ids:
            pipes, on_flags = self._pipes, self.figures.queues is QueueMechanism.FLAGS
            raise findings.no_event_id(pipes[source], pipes[target], event, site, queues_use_flags=on_flags)
        return self._first_id + event

    def take_event(self, source: int, target: int, site: str) -> int:
        event = self.fetch_event(source, target, site)
        self._events[source, target] |= 1 << event - self._first_id
        return event

    def return_event(self, source: int, target: int, event: int) -> None:
        self._events[source, target] &= ~(1 << event - self._first_id)

    def take_mutexes(self, count: int, taker: str, site: str) -> list[int]:
        if count > (left := self.figures.mutex_ids - len(self._mutexes)):
            raise findings.no_mutex_id(taker, count, left, self.figures.mutex_ids, site)
        candidates = range(self._first_id, self._first_id + len(self._mutexes) + count)
        taken = [mutex for mutex in candidates if mutex not in self._mutexes][:count]
        self._mutexes.update(taken)
        return taken

    def return_mutex(self, mutex: int) -> None:
        self._mutexes.discard(mutex)

    def return_all_ids(self) -> None:
        self._events.clear()
        self._mutexes.clear()

    def lock(self, mutex: int, pipe: int, site: str, *, blocking: bool) -> None:
        if mutex in self.locked:
            raise findings.locked_twice(mutex, site, self.locked[mutex][1])
        self.locked[mutex] = pipe, site
        if blocking:
            self.issue(AcquireMutex(pipe, site, "lock", mutex))

    def unlock(self, mutex: int, pipe: int, site: str) -> None:
        holder, locked_at = self.locked.pop(mutex, (None, None))
        if holder != pipe:
            raise findings.unlocked_without_lock(self._pipes[pipe], mutex, site, locked_at)
        self.issue(ReleaseMutex(pipe, site, "unlock", mutex))

    def stall_scalar_until(self, pipe: int, name: str, site: str, event: int | None = None) -> None:
        """The scalar unit waits for the pipe's earlier work. Without an `event`, the flag is none that a kernel has."""
        event = self.figures.event_ids if event is None else event
        self.issue(SetFlag(pipe, site, name, S, event))
        self.issue(WaitFlag(S, site, name, pipe, event))

    def leftovers(self) -> list[Finding]:
        return [findings.left_locked(mutex, site) for mutex, (_, site) in self.locked.items()]
