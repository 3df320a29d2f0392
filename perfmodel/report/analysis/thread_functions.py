"""The SIMT functions of a run, with what limits each."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from perfmodel.model.device import Device
from perfmodel.model.dtypes import Array
from perfmodel.model.pipes import V
from perfmodel.model.thread_calls import WARP_LANES, InstructionKind, ThreadCall, ThreadCount
from perfmodel.model.timeline import Timeline
from perfmodel.report.analysis.activity import commands_on, exclusive_cycles

LIMITS = {
    "start": "starting blocks and passing barriers; give each thread more work",
    "issue": "the instructions that its warps issue",
    "dependence": "each warp's own instructions; more threads would overlap them",
    "latency": "waits for L2 and HBM; more threads or wider loads would hide them",
    "ub": "its accesses to UB",
    "gm": "the lines of GM that pass through the data cache",
    "l2": "L2's bandwidth",
    "hbm": "HBM's bandwidth",
    "contention": "atomic operations of all cores on one line",
}
_FLOOR_OF_PORT = {"dispatch": "issue", "execution": "issue", "load": "gm", "store": "gm", "ub": "ub"}


@dataclass
class ThreadFunction:
    """The calls of one function from one line. All its numbers are sums over all cores."""

    name: str
    site: str
    device: Device
    calls: int = 0
    cycles: float = 0
    counts: Array = field(default_factory=lambda: np.zeros(ThreadCount.COUNT))
    floors: Counter[str] = field(default_factory=Counter)
    """By the names in `LIMITS`."""

    @property
    def limit(self) -> str:
        return max(self.floors, key=self.floors.__getitem__)

    def busy(self, port: str) -> float:
        """The share of its time. Loads and stores of GM take one path, so both have that path's."""
        return self.floors[_FLOOR_OF_PORT[port]] / self.cycles

    @property
    def bank_conflict_cycles(self) -> int:
        """Of one call."""
        passes = max(self.counts[ThreadCount.UB_PASSES] - self.counts[ThreadCount.UB_INSTRUCTIONS], 0)
        return round(float(passes) * self.device.simt.ub_pass_cycles / self.calls)

    @property
    def spills(self) -> int:
        """The instructions of one call that store and load registers which do not fit."""
        return round(float(self.counts[InstructionKind.SPILL]) / self.calls)

    @property
    def summary(self) -> str:
        of = self.counts.tolist()
        parts = []
        if issued := of[ThreadCount.WARP_INSTRUCTIONS]:
            parts.append(f"{of[ThreadCount.THREAD_INSTRUCTIONS] / (WARP_LANES * issued):.0%} of the lanes active")
        if accesses := of[ThreadCount.GM_INSTRUCTIONS]:
            lines = of[ThreadCount.LOADED_LINES] + of[ThreadCount.STORED_LINES] + of[ThreadCount.GM_ATOMICS]
            parts.append(f"{lines / accesses:.1f} lines for each access of a warp to GM")
        if loaded := of[ThreadCount.LOADED_LINES]:
            parts.append(f"{1 - of[ThreadCount.MISSED_LINES] / loaded:.0%} of loaded lines in the data cache")
        if accesses := of[ThreadCount.UB_INSTRUCTIONS]:
            passes = of[ThreadCount.UB_PASSES] + of[ThreadCount.UB_ATOMICS]
            parts.append(f"{passes / accesses:.1f} passes for each access to UB")
        return "; ".join(parts)


def thread_functions_of(timeline: Timeline) -> list[ThreadFunction]:
    """The costliest first."""
    found: dict[tuple[str, str], ThreadFunction] = {}
    for group in (group for group in timeline.groups if group.schedule.program.has_threads):
        timed = zip(commands_on(group.schedule, V), exclusive_cycles(group.tracks[V]).tolist(), strict=True)
        for number, (call, cycles) in enumerate((call, cycles) for call, cycles in timed if type(call) is ThreadCall):
            key = call.work.function, call.site
            function = found.get(key) or found.setdefault(key, ThreadFunction(*key, timeline.device))
            function.calls += len(group.cores)
            function.cycles += len(group.cores) * cycles
            function.counts += call.work.counts_of(group.cores).sum(axis=(0, 1))
            function.floors.update(
                {name: len(group.cores) * each[number] for name, each in group.thread_floors.items()}
            )
    return sorted(found.values(), key=lambda function: -function.cycles)
