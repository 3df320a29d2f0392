"""The chain of waits that leads to a function's last operation."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from perfmodel.engine.timing.vector_unit.opcodes import BARRIER, COMPUTE, LOAD, STORE
from perfmodel.engine.timing.vector_unit.scheduler import ScheduledOp
from perfmodel.model.device.vector_unit import VectorUnit

_PORT_OF = {COMPUTE: "execution ports", LOAD: "UB ports", STORE: "UB ports"}


class CriticalWait(NamedTuple):
    """All the time that the critical path spends on one instruction for one cause."""

    site: str
    opcode: str
    cause: str
    """`dependence`, `execution ports`, `UB ports`, `barrier`, `dispatch`, `loop`, `addresses`, `queue` or
    `registers`."""
    cycles: int
    times: int
    """How often the path passes here."""


class _Node(NamedTuple):
    """An operation's dispatch or its start. `previous` is the index of the node that it waited for."""

    time: int
    event: ScheduledOp | None
    cause: str
    previous: int


def critical_path(events: Sequence[ScheduledOp], unit: VectorUnit) -> tuple[CriticalWait, ...]:
    """The waits on the path, in the order in which they first occur. They add up to the last operation's start."""
    nodes = _WaitGraph(events, unit).nodes
    cycles: Counter[tuple[str, str, str]] = Counter()
    times: Counter[tuple[str, str, str]] = Counter()
    path = []
    node = max(reversed(nodes), key=lambda node: node.time)
    while node.event is not None:
        previous = nodes[node.previous]
        operation = node.event.operation
        path.append(((operation.site, operation.opcode, node.cause), node.time - previous.time))
        node = previous
    for key, wait in reversed(path):
        if wait:
            cycles[key] += wait
            times[key] += 1
    return tuple(CriticalWait(*key, total, times[key]) for key, total in cycles.items())


def _result_time(event: ScheduledOp) -> int:
    operation = event.operation
    passes = event.placed.reservation_of(operation).extra_cycles if operation.kind == LOAD else 0
    return event.start + passes + operation.result_delay


class _WaitGraph:
    """Finds what each node waited for. The tables hold indices into `nodes`."""

    def __init__(self, events: Sequence[ScheduledOp], unit: VectorUnit) -> None:
        self.nodes = [_Node(0, None, "", 0)]
        self._dispatched = 0
        self._writers: dict[int, tuple[int, ScheduledOp]] = {}
        # For a cause of waiting and the cycle in which it ends: the operation whose start ended it.
        self._enabled: dict[tuple[str, int], int] = {}
        self._port_users: dict[tuple[str, int], int] = {}
        self._last_access = 0
        for event in events:
            self._add_dispatch(event)
            started = self._add(event.start, event, *self._start_wait(event))
            self._record(event, started, unit)

    def _add(self, time: int, event: ScheduledOp, cause: str, previous: int) -> int:
        self.nodes.append(_Node(time, event, cause, previous))
        return len(self.nodes) - 1

    def _add_dispatch(self, event: ScheduledOp) -> None:
        if event.dispatch > self.nodes[self._dispatched].time:
            previous = self._enabled.get((event.stall, event.dispatch), self._dispatched)
            self._dispatched = self._add(event.dispatch, event, event.stall, previous)

    def _start_wait(self, event: ScheduledOp) -> tuple[str, int]:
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
        started, producer = max(producers, key=lambda pair: _result_time(pair[1]))
        was_replayed = (
            producer.operation.kind == LOAD and producer.placed.reservation_of(producer.operation).conflict_cycles
        )
        return "UB ports" if was_replayed else "dependence", started

    def _record(self, event: ScheduledOp, started: int, unit: VectorUnit) -> None:
        operation = event.operation
        self._writers.update(dict.fromkeys(operation.writes, (started, event)))
        if operation.frees:
            self._enabled["registers", event.start + unit.window.register_release] = started
        if operation.kind in _PORT_OF:
            self._enabled["queue", event.start + 1] = started
            self._port_users[_PORT_OF[operation.kind], event.start] = started
        if operation.kind == BARRIER:
            for cycles in (operation.latency, operation.interval):
                self._enabled["barrier", event.start + cycles] = started
        if operation.kind in (LOAD, STORE, BARRIER) and event.start >= self.nodes[self._last_access].time:
            self._last_access = started
