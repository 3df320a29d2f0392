"""The results of a test as Markdown, for a pull request."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from perfmodel.studies.suites.text import axis_lines, first_failures, for_terminal, line_rows, notes, time_rows, verdict
from perfmodel.studies.suites.totals import SuiteResults

_MOST_LINES = 8


def as_markdown(results: SuiteResults) -> str:
    parts = [f"## perfmodel: {verdict(results)}"]
    parts += (f"- {note}: {_code(quoted)}" if quoted else f"- {note}" for note, quoted in notes(results))
    for case in first_failures(results.cases):
        reason = _block((case.reason or "").splitlines()[:_MOST_LINES])
        parts += [f"**{case.status}**: {_code(case.operator)} {_code(case.name)}", reason]
    if axes := list(axis_lines(results)):
        parts += ["The search:", _block(axes)]
    if len(times := time_rows(results.cases)) > 1:
        parts.append("\n".join(_table(times, texts=(0,))))
    for case, rows in line_rows(results.cases):
        parts += [f"Lines of {_code(case.operator)} {_code(case.name)}:", "\n".join(_table(rows, texts=(4, 5)))]
    return for_terminal([part] for part in (*parts, "All times are a model's predictions.")) + "\n"


def _block(lines: Sequence[str]) -> str:
    """Indented lines are shown as they are."""
    return "\n".join(f"    {part}" for line in lines for part in line.splitlines())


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
