"""What limits a run, in one word."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from perfmodel.report.analysis.usage import Usage

MEANINGS = {
    "hbm": "the cores together use most of HBM's bandwidth",
    "l2": "the cores together use most of L2's bandwidth",
    "copy": "a core's own copy pipes set the pace, by their rate or by the cost of each copy",
    "vector": "the vector unit sets the pace",
    "scalar": "the scalar unit sets the pace",
    "latency": "no unit is kept busy: the pipes wait for memory and for each other",
    "launch": "starting and ending the task costs more than any unit's work",
}
LAUNCH_SHARE = 0.4
"""Of the whole task."""
BUSY_SHARE = 0.7
"""Of the task without its launch."""


def bound_of(cycles: float, usage: Usage, path_cycles: Callable[[], Mapping[str, float]]) -> str:
    """`path_cycles` is costly, so it is called only if no single resource stands out as busy."""
    floors = usage.floors
    if usage.launch_cycles >= max(LAUNCH_SHARE * cycles, *floors.values()):
        return "launch"
    most = BUSY_SHARE * (cycles - usage.launch_cycles)
    busy = [name for name, floor in floors.items() if floor >= most]
    if len(busy) == 1:
        return busy[0]
    on_path = path_cycles()
    leader = max(busy or floors, key=lambda name: (on_path[name], floors[name]))
    return leader if busy or on_path[leader] >= most else "latency"
