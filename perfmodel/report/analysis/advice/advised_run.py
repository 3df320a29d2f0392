"""The run that advice starts from, and the advice itself."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from perfmodel.engine.checks.order import order_of
from perfmodel.engine.source import CalledSite
from perfmodel.engine.timing.repeat_unit import time_by_repeats
from perfmodel.engine.timing.simulation import Conditions, simulate
from perfmodel.engine.timing.vector_unit import binding_time
from perfmodel.model.errors import Finding
from perfmodel.model.gm_accesses import GmAccesses
from perfmodel.model.program import Call, Command, GlobalArray, Order, Program
from perfmodel.model.timeline import Timeline
from perfmodel.report.analysis.activity import slowest
from perfmodel.report.analysis.lines import START_UP, CriticalLines
from perfmodel.report.analysis.usage import Usage

LEAST_SPEEDUP = 1.05
"""Smaller gains are within the noise of the model, and of a measurement."""

_LEAST_SHARE = 0.01
"""Of the task. Changing a line that takes less is not worth the reader's trouble."""
_MOST_LOCATIONS = 8
_CALLS_FOR_A_LINE = 2
"""So many of a line's distinct calls stand for all of them, where a change is only estimated."""


@dataclass(frozen=True, kw_only=True)
class Advice(Finding):
    predicted_us: float
    speedup: float


@dataclass(frozen=True)
class AdvisedRun:
    """The run as it is."""

    timeline: Timeline
    usage: Usage
    conditions: Conditions
    accesses: GmAccesses
    arrays: Sequence[GlobalArray]
    critical: CriticalLines
    scalar_time_on_path: float

    @cached_property
    def last_program(self) -> Program:
        """That of the core which ends last."""
        return slowest(self.timeline).schedule.program

    @cached_property
    def last_commands(self) -> Counter[Command]:
        return Counter(self.last_program.commands)

    @cached_property
    def _time_by_site(self) -> dict[str, float]:
        times: dict[str, float] = defaultdict(float)
        for (site, name, _), cycles in self.critical.items():
            times[site] += cycles * (name != START_UP)
        return times

    def time_on_path(self, sites: Iterable[str]) -> float:
        return sum(self._time_by_site.get(site, 0.0) for site in dict.fromkeys(sites))

    @cached_property
    def calls_on_path(self) -> dict[Call, float]:
        """The vector calls of the lines that matter, each with its part of its line's time. The costliest first."""
        by_site: dict[str, Counter[Call]] = defaultdict(Counter)
        for command, count in self.last_commands.items():
            if type(command) is Call and self.is_worth_naming(self.time_on_path([command.site])):
                by_site[command.site][command] = count * command.binding.trace.outline.executed
        times: dict[Call, float] = {}
        for site, calls in by_site.items():
            usual = calls.most_common(_CALLS_FOR_A_LINE)
            total = max(sum(steps for _, steps in usual), 1)
            times |= {call: self.time_on_path([site]) * steps / total for call, steps in usual}
        return dict(sorted(times.items(), key=lambda item: -item[1]))

    def call_cycles(self, call: Call) -> float:
        device = self.timeline.device
        if device.repeat_unit.exists:
            return time_by_repeats(call.binding, device.repeat_unit).cycles
        return binding_time(call.binding, device.vector).cycles

    def could_pay(self, saved_cycles: float) -> bool:
        """Whether taking so much off the critical path could be a gain worth advising."""
        return (self.timeline.cycles - saved_cycles) * LEAST_SPEEDUP <= self.timeline.cycles

    def is_worth_naming(self, cycles: float) -> bool:
        return cycles >= _LEAST_SHARE * self.timeline.cycles

    def lines_that_gain(self, calls: Sequence[Call], change: Callable[[Call], Call]) -> list[str]:
        """Of some `calls_on_path`, the lines that a change shortens most. None if together they could not pay."""
        if not self.could_pay(self.time_on_path(call.site for call in calls)):
            return []
        saved: dict[str, float] = defaultdict(float)
        for call in dict.fromkeys(calls):
            saved[call.site] += self.calls_on_path[call] * (1 - self.call_cycles(change(call)) / self.call_cycles(call))
        sites = sorted(saved, key=saved.__getitem__, reverse=True)[:_MOST_LOCATIONS]
        sites = [site for site in sites if self.is_worth_naming(saved[site])]
        return sites if self.could_pay(sum(map(saved.__getitem__, sites))) else []

    def cycles_with_calls(self, change: Callable[[Call], Call], sites: Collection[str] | None = None) -> float:
        """The time if the calls at these lines, or all calls, are changed in a way that keeps their order."""
        programs = self.timeline.programs
        calls = {c for program in programs for c in set(program.commands) if type(c) is Call}
        changed: dict[Command, Command] = {call: change(call) for call in calls if sites is None or call.site in sites}
        rewritten = [replace(p, commands=[changed.get(command, command) for command in p.commands]) for p in programs]
        return self.cycles_in_order(rewritten, self.timeline.orders, self.accesses.without_threads())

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
