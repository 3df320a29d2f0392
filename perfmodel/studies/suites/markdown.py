"""The results of a test as Markdown, for a pull request."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from perfmodel.studies.suites.text import first_failures, line_rows, time_rows, verdict
from perfmodel.studies.suites.totals import SuiteResults

_MOST_LINES = 8


def as_markdown(results: SuiteResults) -> str:
    *notes, outcome = verdict(results)
    parts = [f"## perfmodel: {outcome}", *notes]
    for case in first_failures(results.cases):
        reason = "\n".join(f"    {line}" for line in (case.reason or "").splitlines()[:_MOST_LINES])
        parts += [f"**{case.status}**: {_code(case.operator)} {_code(case.name)}", reason]
    if len(times := time_rows(results.cases)) > 1:
        parts.append("\n".join(_table(times, texts=(0,))))
    for case, rows in line_rows(results.cases):
        parts += [f"Lines of {_code(case.name)}:", "\n".join(_table(rows, texts=(3, 4)))]
    return "\n\n".join([*parts, "All times are a model's predictions."]) + "\n"


def _table(rows: Sequence[Sequence[str]], texts: Sequence[int]) -> Iterator[str]:
    """`texts` are the columns that hold other people's text."""
    header, *body = rows
    yield f"| {' | '.join(header)} |"
    yield "|" + "".join("---|" if at in texts else "---:|" for at in range(len(header)))
    for row in body:
        cells = (_code(cell).replace("|", r"\|") if at in texts else cell for at, cell in enumerate(row))
        yield f"| {' | '.join(cells)} |"


def _code(text: str) -> str:
    """Nothing in a code span is markup, as long as its fence is longer than any run of backticks inside."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {' '.join(text.split())} {fence}" if text.strip() else ""
