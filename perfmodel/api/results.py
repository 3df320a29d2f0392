"""What a run gives back."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from perfmodel.model.errors import Finding, KernelError
from perfmodel.report.run_report import RunReport


class Run(RunReport):
    """A finished launch, which can save and display itself. `docs/diagnosis.md` describes its tables."""

    def save(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Writes what `perfmodel run --out` writes; see `docs/files.md`."""
        from perfmodel.report.views.saving import save

        return save(self, folder)

    def checked(self) -> Run:
        """Itself, if it has no fault."""
        if self.faults:
            raise KernelError(self.faults, self)
        return self

    def __repr__(self) -> str:
        from perfmodel.report.views.text import summary

        return summary(self)

    def _repr_html_(self) -> str:
        from perfmodel.report.views.report import notebook_html

        return notebook_html(self)


def stopped_as_dict(findings: Sequence[Finding]) -> dict[str, Any]:
    """What stands for `Run.to_dict` when a fault stopped the kernel, so that there is no run."""
    unknown = dict.fromkeys(("task_us", "bound", "cores", "verified"))
    empty: dict[str, Any] = {"costliest_lines": [], "verdicts": {}, "unchecked": []}
    return {**unknown, **empty, "findings": [asdict(finding) for finding in findings]}
