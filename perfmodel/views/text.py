"""A run as a few lines of text."""

from __future__ import annotations

from typing import TYPE_CHECKING

from perfmodel.program import PIPE_NAMES

if TYPE_CHECKING:
    from perfmodel.results import Run


def summary(run: Run) -> str:
    usage, seconds = run.usage, run.task_us * 1e-6
    verdict = {True: "verified", False: "WRONG", None: "not verified"}[run.verified]
    ub = max(program.ub_bytes for program in run.programs)
    lines = [
        f"{run.name} {' '.join(f'{name}={value}' for name, value in run.parameters.items())}",
        f"result     {verdict}",
        f"time       {run.task_us:,.2f} us on {run.cores} cores of {run.device.name}",
        f"bound      {run.bound}",
        "pipes      " + "  ".join(f"{PIPE_NAMES[pipe]} {share:.0%}" for pipe, share in enumerate(usage.occupancy)),
        f"bandwidth  HBM {usage.hbm_bytes / seconds / 1e12:.2f} TB/s",
        f"UB         {ub / 1024:.1f} of {run.device.chip.ub_bytes / 1024:g} KiB",
        *map(str, run.findings),
    ]
    return "\n".join(lines)
