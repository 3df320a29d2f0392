"""What a run gives back."""

from __future__ import annotations

import os
from pathlib import Path

from perfmodel.model.errors import KernelError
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
