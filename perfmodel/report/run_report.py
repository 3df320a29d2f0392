"""A finished launch with its diagnosis: all that the views of a run show."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from perfmodel.engine.timing.simulation import Conditions
from perfmodel.model.device import Device
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import Finding
from perfmodel.model.gm_accesses import GmAccesses
from perfmodel.model.program import GlobalArray, Program
from perfmodel.model.timeline import Timeline
from perfmodel.model.verdict import Verdict
from perfmodel.report.analysis.bound import bound_of
from perfmodel.report.analysis.costliest import CostlyLine, costliest_lines
from perfmodel.report.analysis.critical_path import CriticalPath, critical_path_of
from perfmodel.report.analysis.lines import CriticalLines, critical_by_line
from perfmodel.report.analysis.uncertainty import OtherStart, expected_error, other_start
from perfmodel.report.analysis.usage import Usage, usage_of

if TYPE_CHECKING:
    import pandas as pd

    from perfmodel.report.analysis.advice import Advice


@dataclass(eq=False, repr=False)
class RunReport:
    """A finished launch. Its tables and its diagnosis are worked out on first use; see `docs/diagnosis.md`."""

    name: str
    timeline: Timeline
    conditions: Conditions
    accesses: GmAccesses
    arrays: list[GlobalArray]
    """Their names, shapes and addresses, without their data."""
    reported: list[Finding]
    """What the checks found."""
    parameters: dict[str, Any] = field(default_factory=dict)
    outputs: dict[str, Array] = field(default_factory=dict)
    verified: bool | None = None
    """False if an output is wrong. Otherwise it is None if any output was compared with nothing."""
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    """For each output that was compared: the rule, the largest error and any bias."""
    left_lockstep: str | None = None
    """Why a Python kernel had to run once for each core, which is slower. None if it did not."""

    @property
    def unchecked(self) -> list[str]:
        """The outputs that were compared with nothing. An empty one needs no comparison."""
        return [name for name, output in self.outputs.items() if output.size and name not in self.verdicts]

    @property
    def device(self) -> Device:
        return self.timeline.device

    @property
    def programs(self) -> Sequence[Program]:
        return self.timeline.programs

    @property
    def cores(self) -> int:
        return sum(len(group.cores) for group in self.timeline.groups)

    @property
    def task_us(self) -> float:
        """Launch included, as the profiler's Task Duration."""
        return self.device.microseconds(self.timeline.cycles)

    @property
    def expected_error(self) -> float:
        """Of `task_us`, as a share of it: the mean error on measured kernels of this kind."""
        return expected_error(self.timeline)

    @cached_property
    def other_start(self) -> OtherStart | None:
        """Another `l2_start` and its time, if that differs by more than the expected error."""
        return other_start(self.timeline, self.usage, self.conditions, self.accesses)

    @cached_property
    def usage(self) -> Usage:
        return usage_of(self.timeline)

    @cached_property
    def path(self) -> CriticalPath:
        """The critical path as plain records."""
        return critical_path_of(self.timeline)

    @cached_property
    def critical_by_line(self) -> CriticalLines:
        """The critical path's cycles as plain records, which `lines` has as a column."""
        return critical_by_line(self.timeline, self.path)

    @cached_property
    def costliest_lines(self) -> list[CostlyLine]:
        """The few lines with most time on the critical path, as plain records."""
        return costliest_lines(self.timeline, self.critical_by_line)

    @cached_property
    def bound(self) -> str:
        """`hbm`, `l2`, `copy`, `vector`, `scalar`, `latency` or `launch`."""
        return bound_of(self.timeline.cycles, self.usage, lambda: self.path.totals)

    @property
    def faults(self) -> list[Finding]:
        return [finding for finding in self.reported if finding.severity == "fault"]

    @cached_property
    def advice(self) -> list[Advice]:
        """Changes with their predicted gains, the largest first. A faulty kernel gets none."""
        from perfmodel.report.analysis.advice import AdvisedRun, advice_for

        if self.faults:
            return []
        launch = self.conditions, self.accesses, self.arrays
        on_path = self.critical_by_line, self.path.totals["scalar"]
        return advice_for(AdvisedRun(self.timeline, self.usage, *launch, *on_path))

    @property
    def findings(self) -> list[Finding]:
        """Warnings and advice, after the faults if there are any."""
        return [*self.reported, *self.advice]

    @cached_property
    def events(self) -> pd.DataFrame:
        """A row per timed operation, in cycles."""
        from perfmodel.report.analysis.tables import events_table

        return events_table(self.timeline)

    @cached_property
    def pipes(self) -> pd.DataFrame:
        """A row per core, under msprof's column names."""
        from perfmodel.report.analysis.tables import pipes_table

        return pipes_table(self.timeline)

    @cached_property
    def critical_path(self) -> pd.DataFrame:
        """The operations that decide the task's time, each with what it waited for."""
        from perfmodel.report.analysis.tables import critical_path_table

        return critical_path_table(self.timeline, self.path)

    @cached_property
    def stalls(self) -> pd.DataFrame:
        """The cycles of each core's pipes: busy, waiting for data, waiting for a free slot and idle."""
        from perfmodel.report.analysis.tables import stalls_table

        return stalls_table(self.timeline)

    @cached_property
    def bounds(self) -> pd.DataFrame:
        """The least time that each resource allows, beside the simulated time."""
        from perfmodel.report.analysis.tables import bounds_table

        return bounds_table(self.timeline, self.usage, self.path)

    @cached_property
    def lines(self) -> pd.DataFrame:
        """Time by source line."""
        from perfmodel.report.analysis.tables import lines_table

        return lines_table(self.timeline, self.path)

    @cached_property
    def functions(self) -> pd.DataFrame:
        """Port use and the limiting chain of each vector function."""
        from perfmodel.report.analysis.tables import functions_table

        return functions_table(self.timeline)

    def to_dict(self) -> dict[str, Any]:
        """What `perfmodel run --json` prints."""
        return {
            "kernel": self.name,
            "device": self.device.name,
            "parameters": {name: _for_json(value) for name, value in self.parameters.items()},
            "l2_start": self.conditions.l2_start,
            "code_start": self.conditions.code_start,
            "first_launch": self.conditions.first_launch,
            "task_us": self.task_us,
            "expected_error": self.expected_error,
            "other_start": self.other_start and self.other_start._asdict(),
            "bound": self.bound,
            "costliest_lines": [line._asdict() for line in self.costliest_lines],
            "cores": self.cores,
            "verified": self.verified,
            "verdicts": {
                name: {key: _for_json(value) for key, value in asdict(verdict).items()}
                for name, verdict in self.verdicts.items()
            },
            "unchecked": self.unchecked,
            "left_lockstep": self.left_lockstep,
            "findings": [asdict(finding) for finding in self.findings],
        }


def _for_json(value: object) -> object:
    return value if isinstance(value, int | None) or isinstance(value, float) and math.isfinite(value) else str(value)
