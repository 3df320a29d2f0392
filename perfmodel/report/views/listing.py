"""The kernel's source as HTML, with its time and its findings beside each line."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from html import escape

from perfmodel.model.errors import Finding
from perfmodel.report.analysis.lines import START_UP
from perfmodel.report.analysis.source_lines import lines_in, split_site
from perfmodel.report.run_report import RunReport
from perfmodel.report.views.paths import ShortPaths

_MOST_FILES, _OPEN_FILES = 30, 3
_CONTEXT = 6
"""So many lines are shown around each that has a time or a finding."""
_SHORT_FILE = 150
"""A file of up to so many lines is shown whole."""
_LEAST_US = 0.005
_HEAD = "<tr><th>critical µs<th>in its calls<th>busy µs<th>line<th></tr>"
LISTING_STYLE = """
summary { cursor: pointer; margin-top: 0.6em }
table.source { font: 12.5px/1.4 ui-monospace, monospace; width: 100%; border: 1px solid #ddd }
.source th, .source td { padding: 0 6px; text-align: right; white-space: nowrap; color: #666 }
.source td:first-child { color: #1c1c1c; min-width: 7em }
.source td:last-child { width: 100%; text-align: left; color: #1c1c1c; tab-size: 4 }
.source td:last-child { white-space: pre-wrap; overflow-wrap: anywhere }
.source p { font: 13px/1.35 system-ui, sans-serif; margin: 2px 0; padding: 2px 8px; background: #f6f6f6 }
.source .gap td { background: #f6f6f6 }
"""
SEVERITY_COLOURS = {"fault": "#d62728", "warning": "#e69f00", "advice": "#0072b2"}


@dataclass
class _Notes:
    """What stands beside one line. Times are in microseconds."""

    critical: float = 0.0
    in_calls: float = 0.0
    busy: float = 0.0
    findings: list[tuple[Finding, bool]] = field(default_factory=list)
    """Each with whether this is its first location."""


def listing_html(run: RunReport, short: ShortPaths) -> str:
    files = _notes_by_file(run)

    def rank(file: str) -> tuple[bool, float]:
        notes = files[file].values()
        has_fault = any(finding.severity == "fault" for each in notes for finding, _ in each.findings)
        return has_fault, sum(each.critical for each in notes)

    texts = {file: lines for file in sorted(files, key=rank, reverse=True) if (lines := lines_in(file))}
    parts = []
    for place, (file, lines) in enumerate(list(texts.items())[:_MOST_FILES]):
        is_open = place < _OPEN_FILES or any(is_first for each in files[file].values() for _, is_first in each.findings)
        heading = f"<b>{escape(short(file))}</b>: {rank(file)[1]:,.2f} µs on the critical path"
        table = f'<table class="source">{_HEAD}{_rows(run, lines, files[file], short)}</table>'
        parts.append(f"<details{' open' * is_open}><summary>{heading}</summary>{table}</details>")
    if len(texts) > _MOST_FILES:
        parts.append(f"<p>And {len(texts) - _MOST_FILES:,} more files.</p>")
    return "".join(parts) or "<p>No source file could be read.</p>"


def _notes_by_file(run: RunReport) -> dict[str, dict[int, _Notes]]:
    files: dict[str, dict[int, _Notes]] = defaultdict(lambda: defaultdict(_Notes))

    def notes_at(site: str) -> _Notes:
        file, number = split_site(site)
        return files[file][number]

    table = run.lines[run.lines["op"] != START_UP]
    for site, critical, busy in zip(table["source"], table["critical_us"], table["busy_us"], strict=True):
        notes_at(site).critical += critical
        notes_at(site).busy += busy
    for (_, name, callers), cycles in run.critical_by_line.items():
        for caller in set(callers) if name != START_UP else ():
            notes_at(caller).in_calls += run.device.microseconds(cycles)
    for finding in run.findings:
        for number, site in enumerate(finding.locations):
            notes_at(site).findings.append((finding, not number))
    return files


def _rows(run: RunReport, lines: list[str], notes: dict[int, _Notes], short: ShortPaths) -> str:
    count = len(lines) - (not lines[-1])
    reach = count if count <= _SHORT_FILE else _CONTEXT
    marked = (at for at, each in notes.items() if each != _Notes())
    shown = sorted({at for number in marked for at in range(max(number - reach, 1), min(number + reach, count) + 1)})
    rows = []
    for before, number in zip([0, *shown], shown, strict=False):
        if number > before + 1:
            rows.append('<tr class="gap"><td><td><td><td>…<td></tr>')
        own = notes.get(number, _Notes())
        critical, *others = (f"{us:,.2f}" * (us >= _LEAST_US) for us in (own.critical, own.in_calls, own.busy))
        bar = f' style="background:linear-gradient(90deg,#f3a8a8 {own.critical / run.task_us:.0%},#fdeeee 0)"'
        text = escape(short(lines[number - 1])) + "".join(_finding(*each, short) for each in own.findings)
        rows.append(f"<tr><td{bar * bool(critical)}>{'<td>'.join([critical, *others])}<td>{number}<td>{text}</tr>\n")
    return "".join(rows)


def _finding(finding: Finding, is_first: bool, short: ShortPaths) -> str:
    """The message stands at the first of its lines, and the others point there."""
    words = finding.message if is_first else f"see {finding.locations[0]}"
    style = f"border-left:4px solid {SEVERITY_COLOURS[finding.severity]}"
    return f'<p style="{style}"><b>{finding.severity}</b> {escape(short(f"{finding.kind}: {words}"))}</p>'
