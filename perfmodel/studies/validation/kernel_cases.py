"""The time of a published kernel, from its set-up alone."""

from __future__ import annotations

from typing import NamedTuple, cast

import numpy as np

from perfmodel.engine.checks.order import order_of
from perfmodel.engine.timing.l2 import L2_STARTS, L2Start
from perfmodel.engine.timing.simulation import Conditions, simulate
from perfmodel.model.device import Device
from perfmodel.model.errors import InputError
from perfmodel.model.gm_accesses import GmAccesses
from perfmodel.model.timeline import Timeline
from perfmodel.report.analysis.activity import busy_spans, length_of
from perfmodel.studies.validation.fields import Case, choice, given
from perfmodel.studies.validation.kernel_programs import programs_of

SPANS = {"task": "task_us", "back_to_back": "launch_period_us", "host_timed": "call_us", "section": "section_us"}
"""The measurement that each span is scored on."""


class Prediction(NamedTuple):
    value: float
    pipes: dict[str, float]
    """Busy times and ratios, under the names that `measured` uses."""


class KernelCase:
    """A case as programs, which can be timed again under other figures."""

    def __init__(self, case: Case, device: Device) -> None:
        self._span = choice(given(case, "span", "task"), "span", SPANS)
        l2_start = choice(given(case, "l2_start", "streaming"), "l2_start", L2_STARTS)
        if not isinstance(first_launch := given(case, "first_launch", False), bool):
            raise InputError(f"first_launch must be true or false, not {first_launch!r:.60}")
        self._conditions = Conditions(l2_start=cast(L2Start, l2_start), first_launch=first_launch)
        self._programs, arrays = programs_of(case, device)
        self._orders = [order_of(program, auto_sync=False) for program in self._programs]
        self._accesses = GmAccesses.of(self._programs, arrays)

    def predict(self, device: Device) -> Prediction:
        timeline = simulate(self._programs, self._orders, self._accesses, device, self._conditions)
        groups, pipes = timeline.groups, dict[str, float]()
        weights = [len(group.cores) for group in groups]
        core_cycles = float(np.average([group.end - group.start for group in groups], weights=weights))
        for pipe, name in enumerate(pipe.counter for pipe in device.pipes):
            busy = float(np.average([length_of(busy_spans(group.tracks[pipe])) for group in groups], weights=weights))
            pipes |= {f"{name}_us": device.microseconds(busy), f"{name}_ratio": busy and busy / core_cycles}
        return Prediction(device.microseconds(self._cycles(timeline)), pipes)

    def _cycles(self, timeline: Timeline) -> float:
        launch = timeline.device.launch
        if self._span == "back_to_back":
            return max(timeline.cycles + launch.gap_cycles, launch.host_cycles)
        if self._span == "host_timed":
            return timeline.cycles + launch.host_cycles
        if self._span == "section":
            return max(
                group.end
                - min(
                    (t for pipe in group.schedule.operations for t in group.tracks[pipe].start[:1]), default=group.start
                )
                for group in timeline.groups
            )
        return timeline.cycles
