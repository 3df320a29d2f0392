"""Runs one point, and keeps the few figures that a table needs."""

from __future__ import annotations

from typing import NamedTuple

from perfmodel.api.results import Run
from perfmodel.api.workloads.running import run
from perfmodel.engine.host_memory import memory_shortage
from perfmodel.engine.pipeline import collector_paused
from perfmodel.engine.source import user_error
from perfmodel.model.errors import Finding, InputError, KernelError
from perfmodel.model.pipes import MTE2, MTE3, S, V
from perfmodel.studies.sweeping.grid import Grid

REFUSED = "input"
"""The `error_kind` of a point that the workload would not plan."""
NO_MEMORY = "memory"
"""That of a point for which this machine has too little memory."""
ILLEGAL = (REFUSED, "ub_overflow")
"""A search over tilings is bound to meet these kinds. Any other means that something is wrong."""


class Outcome(NamedTuple):
    """The result columns of a sweep. A point has either a time or an error."""

    task_us: float | None = None
    bound: str | None = None
    error: str | None = None
    error_kind: str | None = None
    cores_used: int | None = None
    ub_kib: float | None = None
    hbm_tb_s: float | None = None
    aiv_scalar_ratio: float | None = None
    aiv_mte2_ratio: float | None = None
    aiv_vec_ratio: float | None = None
    aiv_mte3_ratio: float | None = None
    verified: bool | None = None
    warnings: str | None = None


def measure(grid: Grid, index: int) -> Outcome:
    try:
        with collector_paused():
            return summary(run(grid.workload, **grid.keywords(index)))
    except (Exception, SystemExit) as error:
        return failure(error)


def crash(reason: str) -> Outcome:
    return Outcome(error=f"crash: {reason}", error_kind="crash")


def failure(error: BaseException) -> Outcome:
    if shortage := memory_shortage(error):
        return Outcome(error=shortage, error_kind=NO_MEMORY)
    if isinstance(error, InputError):
        return Outcome(error=str(error), error_kind=REFUSED)
    if isinstance(error, KernelError):
        finding = error.findings[0]
    else:
        located = user_error(error) if isinstance(error, Exception) else None
        finding = located or Finding("exception", f"{type(error).__name__}: {error}")
    place = f" (at {finding.locations[0]})" if finding.locations else ""
    is_wrong = isinstance(error, KernelError) and any(each.kind == "mismatch" for each in error.findings)
    verified = False if is_wrong else None
    headline = finding.message.partition("\n")[0]
    return Outcome(error=f"{finding.kind}: {headline}{place}", error_kind=finding.kind, verified=verified)


def summary(result: Run) -> Outcome:
    usage = result.usage
    warnings = dict.fromkeys(finding.kind for finding in result.reported if finding.severity == "warning")
    return Outcome(
        task_us=result.task_us,
        bound=result.bound,
        cores_used=result.cores,
        ub_kib=max(program.ub_bytes for program in result.programs) / 1024,
        hbm_tb_s=usage.hbm_bytes / result.task_us / 1e6,
        aiv_scalar_ratio=usage.occupancy[S],
        aiv_mte2_ratio=usage.occupancy[MTE2],
        aiv_vec_ratio=usage.occupancy[V],
        aiv_mte3_ratio=usage.occupancy[MTE3],
        verified=result.verified,
        warnings=", ".join(warnings) or None,
    )
