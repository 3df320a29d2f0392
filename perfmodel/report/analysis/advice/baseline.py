"""The run that advice starts from, and the advice itself."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from perfmodel.engine.checks.order import order_of
from perfmodel.engine.source import CalledSite
from perfmodel.engine.timing.simulation import Conditions, simulate
from perfmodel.model.errors import Finding
from perfmodel.model.gm_accesses import GmAccesses
from perfmodel.model.program import GlobalArray, Order, Program
from perfmodel.model.timeline import Timeline
from perfmodel.report.analysis.lines import CriticalLines
from perfmodel.report.analysis.usage import Usage

LEAST_SPEEDUP = 1.05
"""Smaller gains are within the noise of the model, and of a measurement."""

_MOST_LOCATIONS = 8


@dataclass(frozen=True, kw_only=True)
class Advice(Finding):
    predicted_us: float
    speedup: float


@dataclass(frozen=True)
class Baseline:
    """The run as it is."""

    timeline: Timeline
    usage: Usage
    conditions: Conditions
    accesses: GmAccesses
    arrays: Sequence[GlobalArray]
    critical: CriticalLines

    def cycles_of(self, programs: Sequence[Program]) -> float:
        orders = [order_of(program, auto_sync=True) for program in programs]
        return self.cycles_in_order(programs, orders, GmAccesses.of(programs, self.arrays))

    def cycles_in_order(self, programs: Sequence[Program], orders: Sequence[Order], accesses: GmAccesses) -> float:
        return simulate(programs, orders, accesses, self.timeline.device, self.conditions).cycles

    def could_gain(self, *unchanged: str) -> bool:
        """False if the `unchanged` resources alone need nearly the whole time, so that no change can pay."""
        return max(self.usage.floors[name] for name in unchanged) * LEAST_SPEEDUP < self.timeline.cycles

    def advice(self, kind: str, change: str, cycles: float, sites: Iterable[str] = ()) -> Advice:
        """`change` names calls as Python does. For a kernel in another language, they are put in its terms."""
        microseconds, speedup = self.timeline.device.microseconds, self.timeline.cycles / cycles
        predicted = microseconds(cycles)
        firsts = (command.site for program in self.timeline.programs for command in program.commands[:1])
        if isinstance(site := next(firsts, None), CalledSite):
            change = site.reworded(change)
        message = f"{change}. Predicted: {predicted:,.2f} us, {speedup:.2f} times as fast"
        locations = tuple(dict.fromkeys(map(str.__str__, sites)))[:_MOST_LOCATIONS]
        return Advice(kind, message, locations, "advice", predicted_us=predicted, speedup=speedup)
