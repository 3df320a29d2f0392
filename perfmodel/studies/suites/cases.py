"""A test case as it is sent to a worker, and the settings that all the cases of one test share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from perfmodel.api.launching import Options
from perfmodel.engine.checks.tolerances import Rule
from perfmodel.model.device import Device
from perfmodel.studies.suites.results import CaseResult, Status, cause_of
from perfmodel.studies.suites.rows import TableCall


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


def ended(blank: CaseResult, status: Status, reason: str, causes: Sequence[str] = ()) -> CaseResult:
    """The result of a case that did not pass."""
    return replace(blank, status=status, reason=reason, causes=tuple(dict.fromkeys(causes or [cause_of(reason)])))
