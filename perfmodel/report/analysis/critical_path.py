"""The chain of operations that decides when the task ends."""

from __future__ import annotations

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from perfmodel.model.dtypes import Array
from perfmodel.model.pipes import S, Work, pipes_doing
from perfmodel.model.timeline import CoreGroup, Dependency, PipeOperation, Timeline
from perfmodel.report.analysis.activity import LEVELS, TrafficCurve, slowest
from perfmodel.report.analysis.waits import issued_at, met_at, work_of

CAUSES = ("hbm", "l2", "copy", "vector", "scalar", "latency", "launch")
SATURATED = 0.85
"""While HBM or L2 runs above this share of its limit, the time of a copy is put down to it."""

_SAME_TIME = 1e-6
_LAUNCH, _OWN_PIPE, _ISSUE, _OTHER_CORES = "the launch", "its pipe", "the scalar unit", "the other cores, at sync_all"
_FLAG = "another core's flag"


class PathStep(NamedTuple):
    """One operation on the critical path: operation `number` of a pipe, from its start until the next step starts."""

    group: CoreGroup
    pipe: int
    number: int
    start: float
    end: float
    waited_for: Dependency | str


class CriticalPath(NamedTuple):
    steps: list[PathStep]
    cycles: dict[str, Array]
    """For each cause but `launch`, the cycles of every step that are put down to it."""
    totals: dict[str, float]
    """The task's cycles by cause. Here the first step's start-up counts as `launch`."""


def critical_path_of(timeline: Timeline) -> CriticalPath:
    steps = _steps(timeline)
    cycles = _split_by_cause(timeline, steps)
    totals = {cause: float(parts.sum()) for cause, parts in cycles.items()}
    totals["scalar"] = max(totals["scalar"] - steps[0].group.schedule.start_up_cycles, 0.0)
    return CriticalPath(steps, cycles, totals | {"launch": timeline.cycles - sum(totals.values())})


def _steps(timeline: Timeline) -> list[PathStep]:
    group = slowest(timeline)
    pipe = max(range(len(group.tracks)), key=lambda pipe: group.tracks[pipe].end[-1:])
    number, end = len(group.tracks[pipe].end) - 1, group.end
    arrivals, steps = _SyncAllArrivals(timeline), []
    while number >= 0:
        here, start = (group, pipe, number), group.tracks[pipe].start[number]
        waited_for: Dependency | str
        if pipe != S:
            pipe, number, waited_for = _before_operation(group, pipe, number)
        elif group.schedule.segments[number].after_sync_all:
            group, number = arrivals.last_to_arrive(group, number)
            (pipe, number, _), waited_for = _before_segment(group, number), _OTHER_CORES
        elif (wait := group.schedule.segments[number].wait) and start > group.tracks[S].end[number - 1] + _SAME_TIME:
            group, signal, _ = timeline.last_signals[wait.handover]
            (pipe, number, _), waited_for = _last_awaited(group, signal)[1], _FLAG
        else:
            pipe, number, waited_for = _before_segment(group, number)
        steps.append(PathStep(*here, start, end, waited_for))
        end = start
    return steps[::-1]


def _last_awaited(group: CoreGroup, operation: PipeOperation) -> tuple[float, tuple[int, int, Dependency | str]]:
    """When an operation has been issued and its dependencies are met, and which of these came last."""
    ready = issued_at(group, operation)
    found: tuple[int, int, Dependency | str] = (S, operation.segment, _ISSUE)
    for dependency in operation.dependencies:
        if (time := met_at(group, dependency)) > ready:
            ready, found = time, (dependency.pipe, dependency.operations - 1, dependency)
    return ready, found


def _before_operation(group: CoreGroup, pipe: int, number: int) -> tuple[int, int, Dependency | str]:
    track, (ready, found) = group.tracks[pipe], _last_awaited(group, group.schedule.operations[pipe][number])
    if number and min(track.start[number], track.end[number - 1]) > ready + _SAME_TIME:
        return pipe, number - 1, _OWN_PIPE
    return found


def _before_segment(group: CoreGroup, number: int) -> tuple[int, int, Dependency | str]:
    dependency = max(
        group.schedule.segments[number].dependencies, key=lambda dependency: met_at(group, dependency), default=None
    )
    if dependency and number and met_at(group, dependency) > group.tracks[S].end[number - 1]:
        return dependency.pipe, dependency.operations - 1, dependency
    return S, number - 1, _OWN_PIPE if number else _LAUNCH


class _SyncAllArrivals:
    def __init__(self, timeline: Timeline) -> None:
        self._groups = timeline.groups
        self._segments = {
            schedule: [number for number, segment in enumerate(schedule.segments) if segment.after_sync_all]
            for schedule in {group.schedule for group in timeline.groups}
        }

    def last_to_arrive(self, group: CoreGroup, segment: int) -> tuple[CoreGroup, int]:
        """The group that was last to reach the `sync_all` before `segment`, and its segment after that `sync_all`."""
        sync_number = bisect_left(self._segments[group.schedule], segment)

        def arrival(candidate: tuple[CoreGroup, int]) -> float:
            pipe, number, _ = _before_segment(*candidate)
            return candidate[0].tracks[pipe].end[number]

        return max(((other, self._segments[other.schedule][sync_number]) for other in self._groups), key=arrival)


def _split_by_cause(timeline: Timeline, steps: list[PathStep]) -> dict[str, Array]:
    copying, vector = (pipes_doing(timeline.device.pipes, work) for work in (Work.COPY, Work.VECTOR))
    rows = [
        (
            pipe,
            start,
            end,
            group.tracks[pipe].own[number] if pipe in copying else group.tracks[pipe].end[number] - start,
        )
        for group, pipe, number, start, end, _ in steps
    ]
    pipes, starts, ends, own = np.array(rows, float).reshape(-1, 4).T
    whole, is_copy = ends - starts, np.isin(pipes, copying)
    cycles: dict[str, Array] = {}
    # SIMT threads use the memory too.
    may_wait = np.array([step.group.tracks[step.pipe].demand is not None for step in steps], bool)
    working = np.minimum(own, whole)
    for level in LEVELS:
        full = may_wait & (TrafficCurve(timeline, level, "cycles").rates(starts, ends) >= SATURATED)
        cycles[level], may_wait, working = whole * full, may_wait & ~full, working * ~full
    cycles |= {"copy": working * is_copy, "vector": working * np.isin(pipes, vector), "scalar": working * (pipes == S)}
    return cycles | {"latency": whole - sum(cycles.values())}


def command_of(step: PathStep) -> int:
    return work_of(step.group, step.pipe)[step.number].command
