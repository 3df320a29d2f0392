"""The few lines of the source that take most of the critical path."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from perfmodel.model.timeline import Timeline
from perfmodel.report.analysis.lines import ELSEWHERE, START_UP, CriticalLines
from perfmodel.report.analysis.source_lines import split_site, statement_at

_MOST_LINES = 4
_LEAST_SHARE = 0.03
"""A line with less than this is named only if it is the costliest."""


class CostlyLine(NamedTuple):
    source: str
    op: str
    """The call that takes most of the line's time, or `arithmetic`."""
    text: str
    """The statement as it is written. Empty if its file cannot be read."""
    critical_us: float
    share: float
    """Of the whole task."""
    called_from: str | None
    """The call that leads to most of that time, for a line of C++ that has several or is another project's."""


def costliest_lines(timeline: Timeline, critical: CriticalLines) -> list[CostlyLine]:
    names: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    chains: dict[str, dict[tuple[str, ...], float]] = defaultdict(dict)
    for (site, name, callers), cycles in critical.items():
        if cycles > 0 and name != START_UP and site != ELSEWHERE:
            names[site][name] += cycles
            chains[site] |= {callers: cycles} if callers else {}
    totals = {site: sum(own.values()) for site, own in names.items()}
    found: list[CostlyLine] = []
    for site in sorted(totals, key=totals.__getitem__, reverse=True)[:_MOST_LINES]:
        if not found or totals[site] >= _LEAST_SHARE * timeline.cycles:
            call = max(names[site], key=names[site].__getitem__), statement_at(site)
            times = timeline.device.microseconds(totals[site]), totals[site] / timeline.cycles
            found.append(CostlyLine(str.__str__(site), *call, *times, _telling_caller(site, chains[site])))
    return found


def _telling_caller(site: str, chains: Mapping[tuple[str, ...], float]) -> str | None:
    """The kernel's own folder is that of its entry, which is the outermost caller."""
    if not chains:
        return None
    costliest = max(chains, key=chains.__getitem__)
    folder = os.path.join(os.path.dirname(split_site(costliest[-1])[0]), "")
    if site.startswith(folder) and len({chain[0] for chain in chains}) == 1:
        return None
    return next(line for line in costliest if line.startswith(folder))
