"""The results of a test as text for a terminal."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from perfmodel.studies.suites.results import STATUSES, CaseResult, RankedCause, SuiteResults

_MOST_FAILURES, _MOST_CAUSES, _MOST_EXAMPLES, _MOST_LINES = 20, 30, 3, 8
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def summary(results: SuiteResults) -> str:
    by_operator: dict[str, list[CaseResult]] = defaultdict(list)
    for case in results.cases:
        by_operator[case.folder].append(case)
    parts = [_failures(results.cases), _by_status(by_operator), _ranking(results.ranked_causes()), _verdict(results)]
    return for_terminal(parts)


def for_terminal(parts: Iterable[Iterable[str]]) -> str:
    """Joins paragraphs of lines. Names and reasons are other people's text, which must not steer the terminal."""
    return _CONTROL.sub("?", "\n\n".join(filter(None, ("\n".join(lines) for lines in parts))))


def _failures(cases: Sequence[CaseResult]) -> Iterator[str]:
    """The first case that each cause stops in each operator, since the others seldom say more."""
    failed = [case for case in cases if case.is_failure]
    firsts: dict[object, CaseResult] = {}
    for case in failed:
        firsts.setdefault((case.folder, case.status, case.causes), case)
    shown = list(firsts.values())[:_MOST_FAILURES]
    for case in shown:
        yield f"{case.status}: {case.operator} {case.name} ({case.table}:{case.line})"
        yield from (f"    {line}" for line in (case.reason or "").splitlines()[:_MOST_LINES])
    if more := len(failed) - len(shown):
        yield f"... and {more:,} more; --json and --junit give the reason for every case"


def _by_status(by_operator: dict[str, list[CaseResult]]) -> Iterator[str]:
    everything = [case for cases in by_operator.values() for case in cases]
    groups = [*by_operator.items(), *[("all", everything)] * (len(by_operator) != 1)]
    rows = [["operator", *STATUSES]]
    for name, cases in groups:
        rows.append([name, *(f"{sum(case.status == status for case in cases) or '.'}" for status in STATUSES)])
    return aligned(rows, right=range(1, len(STATUSES) + 1))


def _ranking(causes: Sequence[RankedCause]) -> Iterator[str]:
    if causes:
        rows = [["operators", "cases", "status", "cause"]]
        for status, cause, operators, cases in causes[:_MOST_CAUSES]:
            examples = ", ".join(folder.rpartition("/")[2] for folder in operators[:_MOST_EXAMPLES])
            more = ", ..." * (len(operators) > _MOST_EXAMPLES)
            rows.append([str(len(operators)), str(cases), status, f"{cause} [{examples}{more}]"])
        yield from aligned(rows, right=range(2))
    if len(causes) > _MOST_CAUSES:
        yield f"... and {len(causes) - _MOST_CAUSES:,} more causes, which --json lists"


def aligned(rows: Sequence[Sequence[str]], right: range) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell.rjust(widths[at]) if at in right else cell.ljust(widths[at]) for at, cell in enumerate(row))
        yield "  ".join(cells).rstrip()


def _verdict(results: SuiteResults) -> Iterator[str]:
    if count := len(results.without_cases):
        yield f"{count:,} {'operator has' if count == 1 else 'operators have'} no table of cases"
    counts = ", ".join(f"{count:,} {status}" for status, count in results.counts.items() if count) or "no cases"
    if results.unfinished:
        yield f"interrupted: {counts}, and {results.unfinished:,} not finished"
    elif results.counts["skipped"] == len(results.cases):
        yield f"FAILED, because nothing ran: {counts}"
    else:
        yield f"{'ok' if results.passed else 'FAILED'}: {counts}"
