"""What compiling showed of each operator, and of all of them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, get_args

from perfmodel.studies.suites.text import aligned, for_terminal

SupportStatus = Literal["supported", "unsupported", "fault", "error", "skipped"]
_STATUSES: tuple[SupportStatus, ...] = get_args(SupportStatus)
_MOST_OPERATORS, _MOST_CAUSES, _MOST_EXAMPLES, _MOST_LINES = 20, 30, 3, 8


@dataclass(frozen=True, kw_only=True)
class OperatorSupport:
    folder: str
    status: SupportStatus = "error"
    reason: str | None = None
    """None if it is supported."""
    causes: tuple[str, ...] = ()
    """What stops it, in words that are the same for all the operators that one thing stops."""
    kernels: tuple[str, ...] = ()
    """The types and the key of each kernel that was compiled."""


@dataclass(frozen=True, repr=False)
class SupportResults:
    operators: Sequence[OperatorSupport]
    unfinished: int = 0
    """The operators that an interruption left without a result."""

    @property
    def counts(self) -> dict[SupportStatus, int]:
        counts = Counter(each.status for each in self.operators)
        return {status: counts[status] for status in _STATUSES}

    @property
    def can_run(self) -> bool:
        counts = self.counts
        return not self.unfinished and 0 < counts["supported"] == len(self.operators) - counts["skipped"]

    def ranked_causes(self) -> list[tuple[SupportStatus, str, list[str]]]:
        """Each with its operators. Those that stop the most come first, and the reasons for skipping last."""
        stopped: dict[tuple[SupportStatus, str], list[str]] = defaultdict(list)
        for operator in self.operators:
            for cause in operator.causes:
                stopped[operator.status, cause].append(operator.folder)
        ranked = [(status, cause, folders) for (status, cause), folders in stopped.items()]
        return sorted(ranked, key=lambda each: (each[0] == "skipped", -len(each[2]), each[1]))

    def to_dict(self) -> dict[str, Any]:
        return {
            "can_run": self.can_run,
            "interrupted": bool(self.unfinished),
            "counts": self.counts,
            "causes": [dict(zip(("status", "cause", "operators"), each, strict=True)) for each in self.ranked_causes()],
            "operators": list(map(asdict, self.operators)),
        }

    def __repr__(self) -> str:
        return for_terminal([self._failures(), self._ranking(), [self._verdict()]])

    def _failures(self) -> Iterator[str]:
        is_alone = len(self.operators) == 1
        failed = [each for each in self.operators if each.reason and (is_alone or each.status != "skipped")]
        for operator in failed[:_MOST_OPERATORS]:
            yield f"{operator.status}: {operator.folder}"
            lines = (operator.reason or "").splitlines()
            yield from (f"    {line}" for line in (lines if is_alone else lines[:_MOST_LINES]))
        if len(failed) > _MOST_OPERATORS:
            yield f"... and {len(failed) - _MOST_OPERATORS:,} more; --json gives the reason for every operator"

    def _ranking(self) -> Iterator[str]:
        causes = self.ranked_causes() if len(self.operators) > 1 else []
        rows = [["operators", "status", "cause"]]
        for status, cause, folders in causes[:_MOST_CAUSES]:
            examples = [folder.rpartition("/")[2] for folder in folders[:_MOST_EXAMPLES]]
            more = ["..."] * (len(folders) > _MOST_EXAMPLES)
            rows.append([str(len(folders)), status, f"{cause} [{', '.join(examples + more)}]"])
        yield from aligned(rows, right=range(1)) if causes else ()
        if len(causes) > _MOST_CAUSES:
            yield f"... and {len(causes) - _MOST_CAUSES:,} more causes, which --json lists"

    def _verdict(self) -> str:
        counts = ", ".join(f"{count:,} {status}" for status, count in self.counts.items() if count) or "no operators"
        kernels = sum(len(each.kernels) for each in self.operators)
        if self.unfinished:
            return f"interrupted: {counts}, and {self.unfinished:,} not finished"
        return f"{'ok' if self.can_run else 'FAILED'}: {counts}; {kernels:,} kernel{'s' * (kernels != 1)} compiled"
