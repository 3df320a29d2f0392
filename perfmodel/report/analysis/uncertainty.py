"""How far a run's time can be trusted: the model's error, and the effect of the state that L2 was taken to be in."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from perfmodel.engine.timing.l2 import L2Start
from perfmodel.engine.timing.simulation import Conditions, simulate
from perfmodel.model.device.system import SHORT_US
from perfmodel.model.gm_accesses import GmAccesses
from perfmodel.model.timeline import Timeline
from perfmodel.report.analysis.usage import Usage


class OtherStart(NamedTuple):
    l2_start: L2Start
    task_us: float


def expected_error(timeline: Timeline) -> float:
    """The mean relative error on measured cases of this kind that were left out of the fit."""
    device, accuracy = timeline.device, timeline.device.accuracy
    if any(program.has_threads for program in timeline.programs):
        return accuracy.simt_error
    return accuracy.short_error if device.microseconds(timeline.cycles) < SHORT_US else accuracy.simd_error


def other_start(timeline: Timeline, usage: Usage, conditions: Conditions, accesses: GmAccesses) -> OtherStart | None:
    """The state of L2 that moves the time furthest, if it does so by more than the expected error.

    `streaming` is the slowest state and `inputs` the fastest, so only those two are tried, and only if they can matter.
    """
    device, margin = timeline.device, expected_error(timeline) * timeline.cycles
    memory = device.memory
    if conditions.l2_contents is not None or not usage.l2_bytes:
        return None
    # A state can save or cost no more than reading and writing all that L2 holds, beside the wait for each load.
    waits = max(len(operations) for group in timeline.groups for operations in group.schedule.operations.values())
    exposed = waits * (device.copies.load_miss_latency + memory.queueing_cycles) * memory.l2_bytes / usage.l2_bytes
    if memory.l2_bytes * (1 + memory.hbm_write_cost) / memory.reached_hbm_rate + exposed < margin:
        return None
    least = usage.launch_cycles + max(usage.floors[name] for name in ("l2", "vector"))
    extremes: list[L2Start] = ["streaming", "inputs"] if least < timeline.cycles - margin else ["streaming"]
    tried = [start for start in extremes if start != conditions.l2_start]
    if not tried:
        return None
    launch = timeline.programs, timeline.orders, accesses.without_threads(), device
    cycles = {start: simulate(*launch, replace(conditions, l2_start=start)).cycles for start in tried}
    furthest = max(cycles, key=lambda start: abs(cycles[start] - timeline.cycles))
    if abs(cycles[furthest] - timeline.cycles) <= margin:
        return None
    return OtherStart(furthest, device.microseconds(cycles[furthest]))
