"""A stretch from the middle of a long run that is short enough to read."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from perfmodel.model.program import Copy
from perfmodel.model.timeline import CoreGroup
from perfmodel.report.analysis.activity import commands_on

_LONG = 100
"""With more operations than this on one pipe, they are too narrow to read in a picture of the whole run."""
_MOST_OPERATIONS, _TRIPS, _LEAST_TRIPS = 60, 4, 8


def steady_stretch(group: CoreGroup) -> tuple[float, float] | None:
    """A few trips of the core's main loop, in cycles, or less if they are crowded. None for a short run."""
    starts = [np.array(group.tracks[pipe].start) for pipe in group.schedule.operations]
    if max(map(len, starts)) <= _LONG:
        return None
    by_copy: dict[tuple[str, int], list[float]] = defaultdict(list)
    for pipe in group.schedule.operations:
        for command, start in zip(commands_on(group.schedule, pipe), group.tracks[pipe].start, strict=True):
            if type(command) is Copy:
                by_copy[command.site, command.array].append(start)
    # The copy that recurs least often marks the trips of the outermost loop.
    marks = min((times for times in by_copy.values() if len(times) >= _LEAST_TRIPS), key=len, default=None)
    if marks:
        first = (len(marks) - _TRIPS) // 2
        start, end = marks[first], marks[first + _TRIPS]
    else:
        start, end = float(np.median(max(starts, key=len))), group.end
    for own in starts:
        later = own[own > start]
        end = min(end, later[_MOST_OPERATIONS]) if len(later) > _MOST_OPERATIONS else end
    return (start, float(end)) if end > start else None
