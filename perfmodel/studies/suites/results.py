"""What came of each test case, and of all of them."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

if TYPE_CHECKING:
    import pandas as pd

Status = Literal["passed", "wrong", "fault", "refused", "unsupported", "skipped", "error"]
STATUSES: tuple[Status, ...] = get_args(Status)

_PARTICULARS = (
    (r" \(at [^()]*\)$|^cores? [-\d, .]+: ", ""),
    (r"(?<![\w.])/[^\s:'\"()]+(:\d+)*:?", "FILE"),
    (r"\b\w+=\w+:[\dx]*\S*", ""),
    (r"(?<![\w.])-?\d[\d,]*(\.\d+)?(e[-+]?\d+)?\b", "N"),
    (r"\s+", " "),
)


def cause_of(reason: str) -> str:
    """A reason without the places, shapes and numbers that tell one case from another."""
    lines = reason.splitlines() or [""]
    cause = next(
        (line.partition("error: ")[2] for line in lines if re.search(r":\d+: (fatal )?error: ", line)), lines[0]
    )
    for pattern, replacement in _PARTICULARS:
        cause = re.sub(pattern, replacement, cause)
    return cause.strip()[:200]


@dataclass(frozen=True)
class LineChange:
    """A source line's time on the critical path, before and after a change."""

    source: str
    text: str
    old_us: float
    new_us: float


class AxisOutcome(NamedTuple):
    """What a search found when it changed only one axis of a case."""

    start: str
    axis: str
    failing: list[int]
    passing: list[int]


@dataclass(frozen=True, kw_only=True)
class CaseResult:
    operator: str
    """The name of its folder."""
    name: str
    status: Status = "error"
    reason: str | None = None
    """None if it passed."""
    task_us: float | None = None
    """None unless the kernel ran to its end."""
    causes: tuple[str, ...] = ()
    """What stopped it, in words that are the same for all the cases that one thing stops."""
    warnings: tuple[str, ...] = ()
    folder: str
    """Its operator's path from the folder that was tested."""
    table: str
    line: int
    seconds: float = 0
    """How long the case took on this machine, with any build that it waited for."""
    old_task_us: float | None = None
    old_reason: str | None = None
    """Against an earlier version: its time, or why it has none."""
    slowdown: float | None = None
    """In per cent."""
    too_slow: bool = False
    lines: tuple[LineChange, ...] = ()

    @property
    def is_failure(self) -> bool:
        return self.status not in ("passed", "skipped")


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
        from perfmodel.studies.suites.junit import save_junit

        save_junit(self, path)

    def to_markdown(self) -> str:
        from perfmodel.studies.suites.markdown import as_markdown

        return as_markdown(self)

    def __repr__(self) -> str:
        from perfmodel.studies.suites.text import summary

        return summary(self)
