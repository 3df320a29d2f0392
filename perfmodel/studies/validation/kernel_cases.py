"""The time of a published kernel, from its set-up alone."""

from __future__ import annotations

from typing import cast

from perfmodel.engine.checks.order import order_of
from perfmodel.engine.timing.l2 import L2_STARTS, L2Start
from perfmodel.engine.timing.simulation import CODE_STARTS, CodeStart, Conditions
from perfmodel.model.device import Device
from perfmodel.model.errors import InputError
from perfmodel.model.gm_accesses import GmAccesses
from perfmodel.model.timeline import Timeline
from perfmodel.studies.validation.fields import Case, choice, given
from perfmodel.studies.validation.kernel_programs import programs_of
from perfmodel.studies.validation.recorded_launch import Prediction, RecordedLaunch, pipe_figures

SPANS = {"task": "task_us", "back_to_back": "launch_period_us", "host_timed": "call_us", "section": "section_us"}
"""The measurement that each span is scored on."""


class KernelCase:
    """A case as programs, which can be timed again under other figures."""

    def __init__(self, case: Case, device: Device) -> None:
        self._span = choice(given(case, "span", "task"), "span", SPANS)
        l2_start = choice(given(case, "l2_start", "streaming"), "l2_start", L2_STARTS)
        if not isinstance(first_launch := given(case, "first_launch", False), bool):
            raise InputError(f"first_launch must be true or false, not {first_launch!r:.60}")
        # A method that launches the kernel again and again, or on inputs that it left in L2, leaves its code warm.
        is_repeated = (self._span != "task" or l2_start == "inputs") and not first_launch
        code_start = choice(given(case, "code_start", "warm" if is_repeated else "cold"), "code_start", CODE_STARTS)
        conditions = Conditions(
            l2_start=cast(L2Start, l2_start), code_start=cast(CodeStart, code_start), first_launch=first_launch
        )
        programs, arrays = programs_of(case, device)
        orders = [order_of(program, auto_sync=False) for program in programs]
        self.launch = RecordedLaunch(programs, orders, GmAccesses.of(programs, arrays), conditions)
        is_opaque = any("opaque_vf" in step for step in given(case, "compute", []))
        self._note = "its vector function is not published: only its loads and stores are timed" if is_opaque else None

    def predict(self, device: Device) -> Prediction:
        timeline = self.launch.timeline(device)
        return Prediction(device.microseconds(self._cycles(timeline)), pipe_figures(timeline), self._note)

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
