"""Why a vector function takes as long as it does."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from perfmodel.engine.timing.vector_unit.critical_path import CriticalWait, critical_path
from perfmodel.engine.timing.vector_unit.function_time import FunctionTime, summarise
from perfmodel.engine.timing.vector_unit.lowering import lower
from perfmodel.engine.timing.vector_unit.opcodes import COMPUTE, LOAD, RENAME, STORE
from perfmodel.engine.timing.vector_unit.scheduler import ScheduledOp, Scheduler
from perfmodel.model.device.vector_unit import VectorUnit
from perfmodel.model.vector.ir import Body

_UB_PORTS = 2


@dataclass(frozen=True)
class Explanation:
    time: FunctionTime
    operations: int
    busy: Mapping[str, float]
    """The share of its capacity that `dispatch`, `execution`, `load`, `store` and `ub` (both of the UB's
    ports together) each used over the whole function."""
    pipeline_busy: Mapping[str, float]
    """The same for each pipeline in use, such as `transcendental`."""
    bank_conflict_cycles: int
    """Cycles in which an access was replayed or found its banks taken. Other work may hide them."""
    stalls: Mapping[str, int]
    """Cycles without dispatch, because of a `loop`, unaligned `addresses`, a full `queue` or no free `registers`."""
    live_vectors: int
    """The most vector registers that are live at once. `time.spills` says how many did not fit."""
    live_masks: int
    limit: str
    """The largest of `causes`."""
    causes: Mapping[str, float]
    """The function's cycles by what the critical path waited for, largest first: a `CriticalWait`'s causes and
    `start and drain`."""
    chain: tuple[CriticalWait, ...]
    """The instructions on the critical path."""


def explain_function(body: Body, addresses: Sequence[int], unit: VectorUnit) -> Explanation:
    """Like `time_function`, but it follows every instruction and so takes longer."""
    function = lower(body, addresses, unit)
    events: list[ScheduledOp] = []
    scheduler = Scheduler(function, unit, events)
    time = summarise(function, scheduler.run(), unit)
    chain = critical_path(events, unit)
    causes = {"start and drain": time.cycles - sum(wait.cycles for wait in chain)}
    for wait in chain:
        causes[wait.cause] = causes.get(wait.cause, 0) + wait.cycles
    causes = dict(sorted(causes.items(), key=lambda item: -item[1]))
    use = _Utilisation(events, unit)
    cycles = max(time.cycles, 1)
    return Explanation(
        time=time,
        operations=use.operations,
        busy={name: used / cycles for name, used in use.units.items()},
        pipeline_busy={name: used / cycles for name, used in use.pipelines.items()},
        bank_conflict_cycles=use.replays + scheduler.access_ports.bank_waits,
        stalls=_stalls(events),
        live_vectors=function.pressure.vectors,
        live_masks=function.pressure.masks,
        limit=next(iter(causes)),
        causes=causes,
        chain=chain,
    )


def _stalls(events: Sequence[ScheduledOp]) -> dict[str, int]:
    stalls = dict.fromkeys(("loop", "addresses", "queue", "registers"), 0)
    for previous, event in pairwise(events):
        if event.stall in stalls:
            stalls[event.stall] += max(event.dispatch - previous.dispatch - 1, 0)
    return stalls


class _Utilisation:
    """The cycles that each resource would need if it worked flat out."""

    def __init__(self, events: Sequence[ScheduledOp], unit: VectorUnit) -> None:
        kinds = Counter(event.operation.kind for event in events)
        self.operations = len(events) - kinds[RENAME]
        self.pipelines: dict[str, float] = {}
        self.replays = 0
        port_cycles = {LOAD: 0, STORE: 0}
        store_cycles = 0
        names = list(unit.pipelines)
        for operation, placed, *_ in events:
            if operation.kind == COMPUTE:
                name = names[operation.pipeline]
                self.pipelines[name] = self.pipelines.get(name, 0) + operation.interval / operation.ports
            elif operation.kind in port_cycles:
                reservation = placed.reservation_of(operation)
                port_cycles[operation.kind] += reservation.port_cycles
                store_cycles += 1 + reservation.extra_cycles if operation.kind == STORE else 0
                self.replays += reservation.conflict_cycles
        self.units = {
            "dispatch": self.operations / unit.front_end.dispatch_width,
            "execution": kinds[COMPUTE] / unit.execution_ports,
            "load": port_cycles[LOAD] / _UB_PORTS,
            "store": float(store_cycles),
            "ub": (port_cycles[LOAD] + port_cycles[STORE]) / _UB_PORTS,
        }
