"""A test case as it is sent to a worker, and the settings that all the cases of one test share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from perfmodel.api.launching import Options
from perfmodel.engine.checks.tolerances import Rule
from perfmodel.model.device import Device
from perfmodel.model.errors import Finding
from perfmodel.studies.suites.earlier import EarlierOperator
from perfmodel.studies.suites.results import NO_CUBE, CaseResult, Status, cause_of, needs_cube
from perfmodel.studies.suites.rows import TableCall

_MOST_FINDINGS = 10


@dataclass(frozen=True, kw_only=True)
class SuiteSettings:
    identity: str
    """It differs for each test, so that a worker never keeps what it has built or loaded for an earlier one."""
    sources: tuple[Path, ...]
    options: Options
    device: Device | None
    """The one that the user named. Without one, each operator runs on its usual device."""
    golden: Path | None
    rule: Rule | None
    seed: int
    timeout: float
    max_slowdown: float | None = None
    """In per cent."""


@dataclass(frozen=True)
class OperatorCase:
    blank: CaseResult
    """Its result, with only its name and its place filled in."""
    folder: Path
    operator_type: str
    """As its row writes it. It is blank if the row does not say."""
    call: TableCall
    is_borrowed: bool = False
    """Its table is for another chip, so this chip's build may refuse it."""
    is_made_up: bool = False
    """A search chose its shapes, so the operator may refuse it."""
    asks_only_golden: bool = False
    """It passes if the golden gives outputs of the right sizes. The kernel is not run."""
    earlier: EarlierOperator | str | None = None
    """The earlier version to compare with, or why there is none although one was given."""


Entry = OperatorCase | CaseResult
"""A case to run, or the result of one that will not be."""


def within_size(case: OperatorCase, max_mib: float) -> Entry:
    if case.call.nbytes <= max_mib * 2**20:
        return case
    size = f"its tensors take {-(-case.call.nbytes // 2**20):,} MiB"
    return ended(case.blank, "skipped", f"{size}, over the limit of {max_mib:g} MiB (--max-mib)")


def ended(blank: CaseResult, status: Status, reason: str, causes: Sequence[str] = ()) -> CaseResult:
    """The result of a case that did not pass."""
    return replace(blank, status=status, reason=reason, causes=tuple(dict.fromkeys(causes or [cause_of(reason)])))


def of_error(blank: CaseResult, error: Exception) -> CaseResult:
    if needs_cube(error):
        return ended(blank, "unsupported", f"{NO_CUBE}\n{error}", [NO_CUBE])
    return ended(blank, "error", str(error))


def of_faults(blank: CaseResult, findings: Sequence[Finding]) -> CaseResult:
    """Wrong values may be only the effect of a fault, and a fault only that of something that is not supported."""
    faults = [finding for finding in findings if finding.severity == "fault"] or list(findings)
    unsupported = [finding for finding in faults if finding.kind == "unsupported"]
    others = [finding for finding in faults if finding.kind != "mismatch"]
    status: Status = "unsupported" if unsupported else "fault" if others else "wrong"
    causes = [cause_of(finding.message) for finding in unsupported] or [finding.kind for finding in others or faults]
    shown = unsupported or sorted(faults, key=lambda finding: finding.kind == "mismatch")
    return ended(blank, status, "\n".join(map(str, shown[:_MOST_FINDINGS])), causes)
