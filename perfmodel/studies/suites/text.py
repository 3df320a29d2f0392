"""The results of a test as text for a terminal."""

from __future__ import annotations

import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby

from perfmodel.studies.comparison.figures import slowdown_text
from perfmodel.studies.suites.results import STATUSES, CaseResult
from perfmodel.studies.suites.totals import RankedCause, SuiteResults

_MOST_FAILURES, _MOST_CAUSES, _MOST_EXAMPLES, _MOST_LINES = 20, 30, 3, 8
_SOURCE_WIDTH, _REASON_WIDTH = 70, 400
_NOTES = {
    "old_as_golden": "no golden could run, so the earlier version's outputs took its place",
    "outputs_changed": "the outputs pass, but their bits differ from the earlier version's",
    "old_faulty": "the earlier version has a fault",
    "same_library": "both versions use the new one's library, so changes to its shared code are not compared",
}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def summary(results: SuiteResults) -> str:
    by_operator: dict[str, list[CaseResult]] = defaultdict(list)
    for case in results.cases:
        by_operator[case.folder].append(case)
    parts = [_failures(results.cases), _by_status(by_operator), _ranking(results.ranked_causes()), axis_lines(results)]
    if len(times := time_rows(results.cases)) > 1:
        parts.append(aligned(times, right=range(1, 4)))
    for case, rows in line_rows(results.cases):
        parts.append(chain([f"lines of {case.operator} {case.name}:"], aligned(rows, right=range(4))))
    noted = (f"{note}: {quoted}" if quoted else note for note, quoted in notes(results))
    return for_terminal([*parts, [*noted, verdict(results)]])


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


def axis_lines(results: SuiteResults) -> Iterator[str]:
    """What a search found along each axis."""
    unverified = {case.name for case in results.cases if case.status == "error"} if results.axes else set()
    for start, group in groupby(results.axes, key=lambda axis: axis.start):
        yield f"changing one axis of {start}{', by the checks alone' * (start in unverified)}:"
        for _, name, failing, passing in group:
            if failing:
                yield f"    {name} fails at {_numbers(failing)}"
                yield f"    {' ' * len(name)} passes at {_numbers(passing) or 'none of those tried'}"
            elif len(passing) > 1:
                yield f"    {name} passes at all {len(passing)} sizes that ran, from {passing[0]} to {passing[-1]}"
            else:
                yield f"    {name} ran at no other size"
    if results.axes and (keys := sorted({case.tiling_key for case in results.cases if case.tiling_key is not None})):
        yield f"tiling keys reached: {', '.join(map(str, keys))}"


def _numbers(ascending: Sequence[int]) -> str:
    runs = ([number for _, number in run] for _, run in groupby(enumerate(ascending), lambda each: each[1] - each[0]))
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def _by_change(cases: Sequence[CaseResult]) -> list[CaseResult]:
    """Those that were timed on both versions. The ones that are too slow come first, and then the largest changes."""
    compared = (case for case in cases if case.slowdown is not None)
    return sorted(compared, key=lambda case: (not case.too_slow, -abs(case.slowdown or 0)))


def time_rows(cases: Sequence[CaseResult]) -> list[list[str]]:
    rows = [["case", "old (us)", "new (us)", "change", ""]]
    for case in (compared := _by_change(cases))[:_MOST_FAILURES]:
        times = f"{case.old_task_us:,.2f}", f"{case.task_us:,.2f}", slowdown_text(case.slowdown or 0)
        remarks = ["too slow"] * case.too_slow + [case.status] * case.is_failure
        rows.append([f"{case.operator} {case.name}", *times, ", ".join(remarks)])
    if rest := compared[_MOST_FAILURES:]:
        slow = sum(case.too_slow for case in rest)
        rows.append([f"... and {len(rest):,} more", "", "", "", f"{slow:,} too slow" * bool(slow)])
    return rows


def line_rows(cases: Sequence[CaseResult]) -> Iterator[tuple[CaseResult, list[list[str]]]]:
    """For the cases that changed most, the lines that gained or lost time. Each operator gets its turn first."""
    changed = [case for case in _by_change(cases) if case.lines]
    firsts = {case.folder: case for case in reversed(changed)}
    for case in sorted(changed, key=lambda case: (not case.too_slow, firsts[case.folder] is not case))[:_MOST_EXAMPLES]:
        rows = [["old (us)", "new (us)", "change", "calls", "line", "source"]]
        for line in case.lines:
            times = f"{line.old_us:,.2f}", f"{line.new_us:,.2f}", f"{line.new_us - line.old_us:+,.2f}"
            calls = " to ".join(f"{count:,}" for count in dict.fromkeys((line.old_calls, line.new_calls)))
            text = line.text if len(line.text) <= _SOURCE_WIDTH else f"{line.text[: _SOURCE_WIDTH - 4]} ..."
            rows.append([*times, calls * (calls != "0"), line.source, text])
        yield case, rows


def aligned(rows: Sequence[Sequence[str]], right: range) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell.rjust(widths[at]) if at in right else cell.ljust(widths[at]) for at, cell in enumerate(row))
        yield "  ".join(cells).rstrip()


def notes(results: SuiteResults) -> Iterator[tuple[str, str]]:
    """What the verdict leaves unsaid. Each note has our words, and then any text that is other people's."""
    if count := len(results.without_cases):
        yield f"{count:,} {'operator has' if count == 1 else 'operators have'} no table of cases", ""
    warnings = Counter(kind for case in results.cases for kind in case.warnings)
    yield from ((f"in {_cases(warnings[kind])}, {note}", "") for kind, note in _NOTES.items() if warnings[kind])
    reasons: dict[str, list[str]] = defaultdict(list)
    for case in results.cases:
        reasons[case.folder] += filter(None, [case.old_reason])
    uncompared = [(folder, own) for folder, own in reasons.items() if own]
    for folder, own in uncompared[:_MOST_LINES]:
        first = textwrap.shorten(own[0], _REASON_WIDTH, placeholder=" ...")
        yield f"the earlier version could not run {_cases(len(own))}", f"{folder}: {first}"
    if more := len(uncompared[_MOST_LINES:]):
        yield f"nor some cases of {more:,} more operators, whose old_reason is in --json", ""


def _cases(count: int) -> str:
    return f"{count:,} {'case' if count == 1 else 'cases'}"


def verdict(results: SuiteResults) -> str:
    counts = ", ".join(f"{count:,} {status}" for status, count in results.counts.items() if count) or "no cases"
    if slow := sum(case.too_slow for case in results.cases):
        counts += f"; {slow:,} slower than allowed"
    if results.unfinished:
        return f"interrupted: {counts}, and {results.unfinished:,} not finished"
    if results.counts["skipped"] == len(results.cases):
        return f"FAILED, because nothing ran: {counts}"
    if results.lacks_baseline:
        return f"FAILED, because nothing was compared with the earlier version: {counts}"
    return f"{'ok' if results.passed else 'FAILED'}: {counts}"
