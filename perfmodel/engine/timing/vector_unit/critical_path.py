"""The chain of waits that leads to a function's last operation."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from perfmodel.engine.timing.vector_unit.opcodes import BARRIER, COMPUTE, LOAD, STORE
from perfmodel.engine.timing.vector_unit.scheduler import Event
from perfmodel.model.device.vector_unit import VectorUnit

_PORT_OF = {COMPUTE: "execution ports", LOAD: "UB ports", STORE: "UB ports"}


class Link(NamedTuple):
    """All the time that the critical path spends on one instruction for one cause."""

    site: str
    opcode: str
    cause: str
    """`dependence`, `execution ports`, `UB ports`, `barrier`, `dispatch`, `loop`, `queue` or `registers`."""
    cycles: int
    times: int
    """How often the path passes here."""


class _Moment(NamedTuple):
    """An operation's dispatch or start, with the earlier moment that it waited for."""

    time: int
    event: Event | None
    cause: str
    previous: int


def critical_path(events: Sequence[Event], unit: VectorUnit) -> tuple[Link, ...]:
    """Its links, in the order in which the path first meets them. They add up to the latest start."""
    moments = _Waits(events, unit).moments
    cycles: Counter[tuple[str, str, str]] = Counter()
    times: Counter[tuple[str, str, str]] = Counter()
    path = []
    moment = max(reversed(moments), key=lambda moment: moment.time)
    while moment.event is not None:
        previous = moments[moment.previous]
        operation = moment.event.operation
        path.append(((operation.site, operation.opcode, moment.cause), moment.time - previous.time))
        moment = previous
    for key, wait in reversed(path):
        if wait:
            cycles[key] += wait
            times[key] += 1
    return tuple(Link(*key, total, times[key]) for key, total in cycles.items())


class _Waits:
    """Finds what each moment waited for. The tables hold indices into `moments`."""

    def __init__(self, events: Sequence[Event], unit: VectorUnit) -> None:
        self.moments = [_Moment(0, None, "", 0)]
        self._dispatched = 0
        self._writers: dict[int, tuple[int, Event]] = {}
        self._enabled: dict[tuple[str, int], int] = {}  # Whose start ends a wait, by cause and cycle.
        self._port_users: dict[tuple[str, int], int] = {}
        self._last_access = 0
        for event in events:
            self._add_dispatch(event)
            started = self._add(event.start, event, *self._start_wait(event))
            self._record(event, started, unit)

    def _add(self, time: int, event: Event, cause: str, previous: int) -> int:
        self.moments.append(_Moment(time, event, cause, previous))
        return len(self.moments) - 1

    def _add_dispatch(self, event: Event) -> None:
        if event.dispatch > self.moments[self._dispatched].time:
            previous = self._enabled.get((event.stall, event.dispatch), self._dispatched)
            self._dispatched = self._add(event.dispatch, event, event.stall, previous)

    def _start_wait(self, event: Event) -> tuple[str, int]:
        kind = event.operation.kind
        if event.start > event.ready:
            if kind == BARRIER:
                return "barrier", self._last_access
            if kind != COMPUTE and ("barrier", event.start) in self._enabled:
                return "barrier", self._enabled["barrier", event.start]
            port = _PORT_OF[kind]
            for cycle in range(event.start - 1, -1, -1):
                if (port, cycle) in self._port_users:
                    return port, self._port_users[port, cycle]
            return port, self._dispatched
        producers = [self._writers[name] for name in event.operation.reads if name in self._writers]
        if event.ready == event.dispatch or not producers:
            return "dispatch", self._dispatched
        started, producer = max(producers, key=lambda pair: pair[1].start + pair[1].operation.result_delay)
        was_replayed = producer.operation.kind == LOAD and producer.piece.claim_of(producer.operation).conflict_cycles
        return "UB ports" if was_replayed else "dependence", started

    def _record(self, event: Event, started: int, unit: VectorUnit) -> None:
        operation = event.operation
        self._writers.update(dict.fromkeys(operation.writes, (started, event)))
        if operation.frees:
            self._enabled["registers", event.start + unit.window.register_release] = started
        if operation.kind in _PORT_OF:
            self._enabled["queue", event.start + 1] = started
            self._port_users[_PORT_OF[operation.kind], event.start] = started
        if operation.kind == BARRIER:
            self._enabled["barrier", event.start + operation.latency] = started
        if operation.kind in (LOAD, STORE, BARRIER) and event.start >= self.moments[self._last_access].time:
            self._last_access = started
