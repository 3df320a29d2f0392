"""Outputs that mean nothing in one call, which the kernel is then free to leave unwritten."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from perfmodel.api.results import Run
from perfmodel.model.errors import Finding


def written_arrays(run: Run) -> set[str]:
    return {run.arrays[index].name for index in np.unique(run.accesses.array[run.accesses.writes])}


def excuse_unwritten(run: Run, outputs: Collection[str], what: str, *, even_in_part: bool = False) -> None:
    """Turns the fault into a warning for those of `outputs` that the kernel leaves alone. `what` describes one."""
    unused = set(outputs) if even_in_part or not outputs else set(outputs) - written_arrays(run)

    def excused(finding: Finding) -> Finding:
        name = next((name for name in unused if f"output '{name}' are never written" in finding.message), None)
        message = f"the kernel never writes {'all of ' * even_in_part}{what} '{name}'"
        return Finding(finding.kind, message, severity="warning") if name else finding

    run.reported = list(map(excused, run.reported))
