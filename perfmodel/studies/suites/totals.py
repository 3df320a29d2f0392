"""What came of all the cases of a test."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from perfmodel.studies.suites.junit import save_junit
from perfmodel.studies.suites.results import STATUSES, CaseResult, Status

if TYPE_CHECKING:
    import pandas as pd


class AxisOutcome(NamedTuple):
    """What a search found when it changed only one axis of a case."""

    start: str
    axis: str
    failing: list[int]
    passing: list[int]


class RankedCause(NamedTuple):
    status: Status
    cause: str
    operators: list[str]
    cases: int


@dataclass(frozen=True, repr=False)
class SuiteResults:
    cases: Sequence[CaseResult]
    without_cases: Sequence[str]
    """The operators that have no table."""
    unfinished: int = 0
    """The cases that an interruption left without a result."""
    axes: Sequence[AxisOutcome] = ()
    """Only a search has any."""

    @classmethod
    def of(cls, results: Sequence[CaseResult | None], without_cases: Sequence[str] = ()) -> SuiteResults:
        """None stands for a case that did not finish."""
        return cls(list(filter(None, results)), without_cases, results.count(None))

    @property
    def counts(self) -> dict[Status, int]:
        counts = Counter(case.status for case in self.cases)
        return {status: counts[status] for status in STATUSES}

    @property
    def passed(self) -> bool:
        """A test in which nothing ran has not passed."""
        has_failed = any(case.is_failure or case.too_slow for case in self.cases)
        return self.counts["passed"] > 0 and not (self.unfinished or has_failed or self.lacks_baseline)

    @property
    def lacks_baseline(self) -> bool:
        """It was run against an earlier version, which could run none of the cases."""
        return any(case.old_reason for case in self.cases) and all(case.old_task_us is None for case in self.cases)

    def __bool__(self) -> bool:
        return self.passed

    def ranked_causes(self) -> list[RankedCause]:
        """Those that stop the most operators come first, and the reasons for skipping last."""
        stopped: dict[tuple[Status, str], list[str]] = defaultdict(list)
        for case in self.cases:
            for cause in case.causes:
                stopped[case.status, cause].append(case.folder)
        ranked = [RankedCause(*key, sorted(set(folders)), len(folders)) for key, folders in stopped.items()]
        return sorted(
            ranked, key=lambda each: (each.status == "skipped", -len(each.operators), -each.cases, each.cause)
        )

    def table(self) -> pd.DataFrame:
        """A row for each case."""
        import pandas as pd

        return pd.DataFrame(map(asdict, self.cases), columns=list(CaseResult.__dataclass_fields__))

    def to_dict(self) -> dict[str, Any]:
        return {
            "passed": self.passed,
            "interrupted": bool(self.unfinished),
            "counts": self.counts,
            "causes": [cause._asdict() for cause in self.ranked_causes()],
            "without_cases": list(self.without_cases),
            "axes": [axis._asdict() for axis in self.axes],
            "cases": list(map(asdict, self.cases)),
        }

    def save_junit(self, path: str | os.PathLike[str]) -> None:
        """A reader of the file alone must not take a test that was interrupted, or compared nothing, for a success."""
        problems = {}
        if self.unfinished:
            problems["interrupted"] = f"it was interrupted with {self.unfinished:,} cases to go"
        if self.lacks_baseline:
            problems["against"] = "the earlier version could run none of the cases"
        save_junit(self.cases, problems, path)

    def to_markdown(self) -> str:
        from perfmodel.studies.suites.markdown import as_markdown

        return as_markdown(self)

    def __repr__(self) -> str:
        from perfmodel.studies.suites.text import summary

        return summary(self)
