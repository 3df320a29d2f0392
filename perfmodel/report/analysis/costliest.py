"""The few lines of the source that take most of the critical path."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from perfmodel.model.timeline import Timeline
from perfmodel.report.analysis.lines import ELSEWHERE, START_UP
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
    """For a line of C++ outside the kernel's own folder: the line in that folder which leads to it."""


def costliest_lines(timeline: Timeline, critical: Mapping[tuple[str, str], float]) -> list[CostlyLine]:
    by_site: dict[str, Counter[str]] = defaultdict(Counter)
    for (site, name), cycles in critical.items():
        if cycles > 0 and name != START_UP and site != ELSEWHERE:
            by_site[site].update({name: cycles})
    found: list[CostlyLine] = []
    for site in sorted(by_site, key=lambda site: -by_site[site].total())[:_MOST_LINES]:
        cycles, ((name, _),) = by_site[site].total(), by_site[site].most_common(1)
        if not found or cycles >= _LEAST_SHARE * timeline.cycles:
            times = timeline.device.microseconds(cycles), cycles / timeline.cycles
            found.append(CostlyLine(str.__str__(site), name, statement_at(site), *times, _own_caller(site)))
    return found


def _own_caller(site: str) -> str | None:
    """The kernel's folder is that of its entry, which is the outermost caller."""
    chain: list[str] = [site, *getattr(site, "callers", ())]
    folder = os.path.join(os.path.dirname(split_site(chain[-1])[0]), "")
    own = next(line for line in chain if line.startswith(folder))
    return None if own is site else own
