"""A launch that has been recorded once, and can be timed again under other figures."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from perfmodel.engine.timing.simulation import Conditions, simulate
from perfmodel.model.device import Device
from perfmodel.model.gm_accesses import GmAccesses
from perfmodel.model.program import Call, Order, Program
from perfmodel.model.timeline import Timeline
from perfmodel.report.analysis.counters import profiled_cycles
from perfmodel.report.run_report import RunReport


class Prediction(NamedTuple):
    value: float
    pipes: dict[str, float]
    """Busy times and ratios, under the names that `measured` uses."""
    note: str | None = None
    effort: int = 0
    """About how many steps of simulation it takes."""


@dataclass(eq=False)
class RecordedLaunch:
    programs: Sequence[Program]
    orders: Sequence[Order]
    accesses: GmAccesses
    conditions: Conditions

    @classmethod
    def of(cls, run: RunReport) -> RecordedLaunch:
        accesses = GmAccesses.of(run.programs, run.arrays)
        return cls(run.programs, run.timeline.orders, accesses, run.conditions)

    @cached_property
    def effort(self) -> int:
        """A traced instruction is quicker to time than a command, and a row of the access table quicker still."""
        traces = {c.binding.trace for program in self.programs for c in program.commands if type(c) is Call}
        instructions = sum(len(trace.steps) for trace in traces)
        return sum(len(program.commands) for program in self.programs) + instructions // 2 + len(self.accesses) // 10

    def timeline(self, device: Device) -> Timeline:
        return simulate(self.programs, self.orders, self.accesses, device, self.conditions)


def pipe_figures(timeline: Timeline) -> dict[str, float]:
    """Each pipe's busy time and its share of the core's time, as means over the cores."""
    groups, device, figures = timeline.groups, timeline.device, dict[str, float]()
    weights = [len(group.cores) for group in groups]
    core_cycles, by_pipe = (
        np.average(column, axis=0, weights=weights).tolist()
        for column in zip(*(profiled_cycles(group, device) for group in groups), strict=True)
    )
    for name, busy in zip((pipe.counter for pipe in device.pipes), by_pipe, strict=True):
        figures |= {f"{name}_us": device.microseconds(busy), f"{name}_ratio": busy and busy / core_cycles}
    return figures
