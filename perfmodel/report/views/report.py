"""A run as HTML: a summary for Jupyter, and a whole page that needs no other file."""

from __future__ import annotations

from base64 import b64encode
from html import escape

import pandas as pd

from perfmodel.report.analysis.source_lines import short_source
from perfmodel.report.run_report import RunReport
from perfmodel.report.views import plots
from perfmodel.report.views.listing import LISTING_STYLE, SEVERITY_COLOURS, listing_html
from perfmodel.report.views.paths import ShortPaths
from perfmodel.report.views.text import facts, title

_MOST_ROWS = 20
_SOURCE_NOTE = (
    "Beside each line: its time on the critical path, that of the functions which it calls, "
    "and how long it keeps a pipe of a mean core busy."
)
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 1120px; margin: 2em auto; padding: 0 1em; color: #1c1c1c }
h2 { margin: 1.6em 0 0.2em; border-bottom: 1px solid #ddd }
div { overflow-x: auto }
table { border-collapse: collapse }
table.dataframe { font-size: 13px; font-variant-numeric: tabular-nums }
th, td { padding: 2px 10px; text-align: left; vertical-align: top }
.dataframe tbody tr:nth-child(odd) { background: #f4f4f4 }
"""


def notebook_html(run: RunReport) -> str:
    return f"<div>{_summary(run, 'h4', ShortPaths(run))}{_image('timeline', plots.png(plots.timeline(run)))}</div>"


def report_html(run: RunReport, timeline_png: bytes) -> str:
    path = run.critical_path.groupby(["pipe", "op", "cause", "waited_for", "source"])
    steps = path.agg(times=("cycles", "size"), cycles=("cycles", "sum")).reset_index()
    longest = steps.sort_values("cycles", ascending=False)
    ports, chains = run.functions.drop(columns="chain"), run.functions[["function", "source", "chain"]]
    short = ShortPaths(run, run.lines["source"])
    sections = [
        ("Timeline", "The core that ends last.", _image("timeline", timeline_png)),
        ("Source", _SOURCE_NOTE, listing_html(run, short)),
        ("Bounds", "The least time that each resource allows.", _table(run.bounds.reset_index())),
        ("Critical path", "Its steps, with like ones summed, the longest first.", _table(longest)),
        ("Source lines", "Times are means over the cores, except on the critical path.", _table(run.lines)),
        ("Vector functions", "Cycles of one call, and the share of each port that it uses.", _table(ports)),
        ("Limiting chains", "The instructions that cost each function most, in order.", _table(chains)),
    ]
    pictures = {
        "Pipes and queues": plots.occupancy,
        "Bandwidth": plots.bandwidth,
        "All cores": plots.cores,
        "Unified buffer": plots.ub_map,
        "Roofline": plots.roofline,
    }
    sections += [(name, "", _image(name, plots.png(plot(run)))) for name, plot in pictures.items()]
    body = "".join(f"<h2>{name}</h2><p>{note}</p>{content}\n" for name, note, content in sections)
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8"><link rel="icon" href="data:,">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(short(run.name))}: perfmodel</title><style>{_STYLE}{LISTING_STYLE}</style></head>\n"
        f"<body>{_summary(run, 'h1', short)}{body}<p>All times are a model's predictions.</p></body></html>\n"
    )


def _summary(run: RunReport, heading: str, short: ShortPaths) -> str:
    left = "text-align:left;white-space:pre-wrap"
    rows = "".join(
        f'<tr><th style="{left}">{name}</th>'
        f'<td style="{left}{";font:13px/1.6 monospace" * (name == "costliest")}">{escape(short(text))}</td></tr>'
        for name, text in facts(run).items()
    )
    findings = "".join(
        f'<p style="border-left:4px solid {SEVERITY_COLOURS[finding.severity]};padding-left:8px;white-space:pre-wrap">'
        f"<b>{finding.severity}</b> {escape(short(str(finding)))}</p>"
        for finding in run.findings
    )
    name, parameters = (escape(short(text)) for text in (run.name, title(run).removeprefix(run.name)))
    return f"<{heading}>{name}</{heading}><p><code>{parameters}</code></p><table>{rows}</table>{findings}"


def _image(name: str, png: bytes) -> str:
    return f'<img alt="{name}" style="max-width:100%" src="data:image/png;base64,{b64encode(png).decode()}">'


def _table(table: pd.DataFrame) -> str:
    if table.empty:
        return "<p>None.</p>"
    shown = table.head(_MOST_ROWS)
    if "source" in shown:
        shown = shown.assign(source=shown["source"].map(short_source))
    more = f"<p>And {len(table) - len(shown):,} more.</p>" if len(table) > len(shown) else ""
    return f"<div>{shown.to_html(index=False, border=0, na_rep='', float_format='{:,.2f}'.format)}</div>{more}"
