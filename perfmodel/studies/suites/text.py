"""The results of a test as text for a terminal."""

from __future__ import annotations

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby

from perfmodel.studies.suites.results import STATUSES, CaseResult
from perfmodel.studies.suites.totals import AxisOutcome, RankedCause, SuiteResults

_MOST_FAILURES, _MOST_CAUSES, _MOST_EXAMPLES, _MOST_LINES = 20, 30, 3, 8
_SOURCE_WIDTH = 70
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def summary(results: SuiteResults) -> str:
    by_operator: dict[str, list[CaseResult]] = defaultdict(list)
    for case in results.cases:
        by_operator[case.folder].append(case)
    parts = [_failures(results.cases), _by_status(by_operator), _ranking(results.ranked_causes()), _axes(results.axes)]
    if len(times := time_rows(results.cases)) > 1:
        parts.append(aligned(times, right=range(1, 4)))
    for case, rows in line_rows(results.cases):
        parts.append(chain([f"lines of {case.name}:"], aligned(rows, right=range(3))))
    return for_terminal([*parts, verdict(results)])


def for_terminal(parts: Iterable[Iterable[str]]) -> str:
    """Joins paragraphs of lines. Names and reasons are other people's text, which must not steer the terminal."""
    return _CONTROL.sub("?", "\n\n".join(filter(None, ("\n".join(lines) for lines in parts))))


def first_failures(cases: Sequence[CaseResult]) -> list[CaseResult]:
    """The first case that each cause stops in each operator, since the others seldom say more."""
    firsts: dict[object, CaseResult] = {}
    for case in (case for case in cases if case.is_failure):
        firsts.setdefault((case.folder, case.status, case.causes), case)
    return list(firsts.values())[:_MOST_FAILURES]


def _failures(cases: Sequence[CaseResult]) -> Iterator[str]:
    for case in (shown := first_failures(cases)):
        yield f"{case.status}: {case.operator} {case.name}" + f" ({case.table}:{case.line})" * bool(case.table)
        yield from (f"    {line}" for line in (case.reason or "").splitlines()[:_MOST_LINES])
    if more := sum(case.is_failure for case in cases) - len(shown):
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


def _axes(axes: Sequence[AxisOutcome]) -> Iterator[str]:
    for start, group in groupby((axis for axis in axes if axis.failing), key=lambda axis: axis.start):
        yield f"changing one axis of {start}:"
        for _, name, failing, passing in group:
            yield f"    {name} fails at {', '.join(map(str, failing))}"
            yield f"    {' ' * len(name)} passes at {', '.join(map(str, passing)) or 'none of those tried'}"


def _by_change(cases: Sequence[CaseResult]) -> list[CaseResult]:
    """Those that were timed on both versions. The ones that are too slow come first, and then the largest changes."""
    compared = (case for case in cases if case.slowdown is not None)
    return sorted(compared, key=lambda case: (not case.too_slow, -abs(case.slowdown or 0)))


def time_rows(cases: Sequence[CaseResult]) -> list[list[str]]:
    rows = [["case", "old (us)", "new (us)", "change", ""]]
    for case in _by_change(cases)[:_MOST_FAILURES]:
        times = f"{case.old_task_us:,.2f}", f"{case.task_us:,.2f}", f"{case.slowdown:+.1f}%"
        rows.append([f"{case.operator} {case.name}", *times, "too slow" * case.too_slow])
    return rows


def line_rows(cases: Sequence[CaseResult]) -> Iterator[tuple[CaseResult, list[list[str]]]]:
    """For the cases that changed most, the lines that gained or lost time."""
    for case in [case for case in _by_change(cases) if case.lines][:_MOST_EXAMPLES]:
        rows = [["old (us)", "new (us)", "change", "line", "source"]]
        for line in case.lines:
            times = f"{line.old_us:,.2f}", f"{line.new_us:,.2f}", f"{line.new_us - line.old_us:+,.2f}"
            rows.append([*times, line.source, textwrap.shorten(line.text, _SOURCE_WIDTH, placeholder=" ...")])
        yield case, rows


def aligned(rows: Sequence[Sequence[str]], right: range) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell.rjust(widths[at]) if at in right else cell.ljust(widths[at]) for at, cell in enumerate(row))
        yield "  ".join(cells).rstrip()


def verdict(results: SuiteResults) -> Iterator[str]:
    if count := len(results.without_cases):
        yield f"{count:,} {'operator has' if count == 1 else 'operators have'} no table of cases"
    counts = ", ".join(f"{count:,} {status}" for status, count in results.counts.items() if count) or "no cases"
    if slow := sum(case.too_slow for case in results.cases):
        counts += f"; {slow:,} slower than allowed"
    if reasons := [case.old_reason for case in results.cases if case.old_reason]:
        yield f"the earlier version could not run {len(reasons):,} of the cases: {reasons[0].splitlines()[0]}"
    if results.unfinished:
        yield f"interrupted: {counts}, and {results.unfinished:,} not finished"
    elif results.counts["skipped"] == len(results.cases):
        yield f"FAILED, because nothing ran: {counts}"
    elif results.lacks_baseline:
        yield f"FAILED, because nothing was compared with the earlier version: {counts}"
    else:
        yield f"{'ok' if results.passed else 'FAILED'}: {counts}"
