"""The SIMT functions of a run, with what limits each."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from perfmodel.engine.timing.thread_calls import floors_of
from perfmodel.model.device import Device
from perfmodel.model.dtypes import Array
from perfmodel.model.pipes import V
from perfmodel.model.thread_calls import WARP_LANES, ThreadCall, ThreadCount
from perfmodel.model.timeline import Timeline
from perfmodel.report.analysis.activity import commands_on, exclusive_cycles

_FLOOR_OF_PORT = {"dispatch": "issue", "execution": "issue", "load": "gm", "store": "gm", "ub": "ub"}


@dataclass
class ThreadFunction:
    """The calls of one function from one line. `calls`, `cycles` and `counts` are sums over all cores."""

    name: str
    site: str
    device: Device
    calls: int = 0
    cycles: float = 0
    counts: Array = field(default_factory=lambda: np.zeros(ThreadCount.COUNT, np.int64))

    @property
    def limit(self) -> str:
        floors = floors_of(self.counts, self.device)
        return max(floors, key=lambda name: float(floors[name]))

    def busy(self, port: str) -> float:
        """The share of its time. Loads and stores of GM take one path, so both have that path's."""
        return float(floors_of(self.counts, self.device)[_FLOOR_OF_PORT[port]]) / self.cycles

    @property
    def bank_conflict_cycles(self) -> int:
        """Of one call."""
        passes = self.counts[ThreadCount.UB_PASSES] - self.counts[ThreadCount.UB_INSTRUCTIONS]
        return round(int(passes) * self.device.simt.ub_pass_cycles / self.calls)

    @property
    def summary(self) -> str:
        counts = self.counts.tolist()
        active = counts[ThreadCount.THREAD_INSTRUCTIONS] / max(WARP_LANES * counts[ThreadCount.WARP_INSTRUCTIONS], 1)
        lines = sum(
            counts[each] for each in (ThreadCount.LOADED_LINES, ThreadCount.STORED_LINES, ThreadCount.GM_ATOMICS)
        )
        parts = [f"{active:.0%} of the lanes active"]
        if accesses := counts[ThreadCount.GM_INSTRUCTIONS]:
            parts.append(f"{lines / accesses:.1f} lines for each access of a warp to GM")
        if accesses := counts[ThreadCount.UB_INSTRUCTIONS]:
            parts.append(f"{counts[ThreadCount.UB_PASSES] / accesses:.1f} passes for each to UB")
        return "; ".join(parts)


def thread_functions_of(timeline: Timeline) -> list[ThreadFunction]:
    """The costliest first."""
    found: dict[tuple[str, str], ThreadFunction] = {}
    for group in (group for group in timeline.groups if group.schedule.program.has_threads):
        for call, cycles in zip(
            commands_on(group.schedule, V), exclusive_cycles(group.tracks[V]).tolist(), strict=True
        ):
            if type(call) is ThreadCall:
                key = call.work.function, call.site
                function = found.get(key) or found.setdefault(key, ThreadFunction(*key, timeline.device))
                function.calls += len(group.cores)
                function.cycles += len(group.cores) * cycles
                function.counts += call.work.counts_of(group.cores).sum(axis=0)
    return sorted(found.values(), key=lambda function: -function.cycles)
