"""What a run gives back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from perfmodel.analysis.usage import Usage, usage_of
from perfmodel.device import Device
from perfmodel.dtypes import Array
from perfmodel.errors import Finding, KernelError
from perfmodel.gm_accesses import GmAccesses
from perfmodel.program import GlobalArray, Program
from perfmodel.timeline import Timeline
from perfmodel.timing.simulation import Conditions

if TYPE_CHECKING:
    import pandas as pd


@dataclass(eq=False, repr=False)
class Run:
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
    """None if the outputs were not compared with anything."""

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

    @cached_property
    def usage(self) -> Usage:
        return usage_of(self.timeline)

    @property
    def bound(self) -> str:
        return self.usage.bound

    @property
    def faults(self) -> list[Finding]:
        return [finding for finding in self.reported if finding.severity == "fault"]

    @property
    def findings(self) -> list[Finding]:
        return self.reported

    @cached_property
    def events(self) -> pd.DataFrame:
        from perfmodel.analysis.tables import events_table

        return events_table(self.timeline)

    @cached_property
    def pipes(self) -> pd.DataFrame:
        from perfmodel.analysis.tables import pipes_table

        return pipes_table(self.timeline)

    def checked(self) -> Run:
        """Itself, if it has no fault."""
        if self.faults:
            raise KernelError(self.faults, self)
        return self

    def to_dict(self) -> dict[str, Any]:
        """What `perfmodel run --json` prints."""
        return {
            "kernel": self.name,
            "device": self.device.name,
            "parameters": {k: v if isinstance(v, int | float | None) else str(v) for k, v in self.parameters.items()},
            "task_us": self.task_us,
            "bound": self.bound,
            "cores": self.cores,
            "verified": self.verified,
            "findings": [asdict(finding) for finding in self.findings],
        }

    def __repr__(self) -> str:
        from perfmodel.views.text import summary

        return summary(self)
