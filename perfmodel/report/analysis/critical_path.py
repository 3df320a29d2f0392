"""The chain of operations that decides when the task ends."""

from __future__ import annotations

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from perfmodel.model.dtypes import Array
from perfmodel.model.pipes import S, Work, pipes_doing
from perfmodel.model.timeline import Group, Need, Timeline
from perfmodel.report.analysis.activity import LEVELS, Flow, slowest
from perfmodel.report.analysis.waits import issued_at, met_at, work_of

CAUSES = ("hbm", "l2", "copy", "vector", "scalar", "latency", "launch")
SATURATED = 0.85
"""While HBM or L2 runs above this share of its limit, the time of a copy is put down to it."""

_SAME_TIME = 1e-6
_LAUNCH, _OWN_PIPE, _ISSUE, _OTHER_CORES = "the launch", "its pipe", "the scalar unit", "the other cores, at sync_all"


class Link(NamedTuple):
    """Operation `number` of a pipe, from its start until the next link starts."""

    group: Group
    pipe: int
    number: int
    start: float
    end: float
    waited_for: Need | str


class CriticalPath(NamedTuple):
    links: list[Link]
    cycles: dict[str, Array]
    """For each cause but `launch`, its part of every link."""
    totals: dict[str, float]
    """The task's cycles by cause."""


def critical_path_of(timeline: Timeline) -> CriticalPath:
    links = _links(timeline)
    cycles = _split_by_cause(timeline, links)
    totals = {cause: float(parts.sum()) for cause, parts in cycles.items()}
    return CriticalPath(links, cycles, totals | {"launch": timeline.cycles - sum(totals.values())})


def _links(timeline: Timeline) -> list[Link]:
    group = slowest(timeline)
    pipe = max(range(len(group.tracks)), key=lambda pipe: group.tracks[pipe].end[-1:])
    number, end = len(group.tracks[pipe].end) - 1, group.end
    meetings, links = _Meetings(timeline), []
    while number >= 0:
        here, start = (group, pipe, number), group.tracks[pipe].start[number]
        waited_for: Need | str
        if pipe != S:
            pipe, number, waited_for = _before_operation(group, pipe, number)
        elif group.schedule.stretches[number].after_sync_all:
            group, number = meetings.last_to_arrive(group, number)
            (pipe, number, _), waited_for = _before_stretch(group, number), _OTHER_CORES
        else:
            pipe, number, waited_for = _before_stretch(group, number)
        links.append(Link(*here, start, end, waited_for))
        end = start
    return links[::-1]


def _before_operation(group: Group, pipe: int, number: int) -> tuple[int, int, Need | str]:
    operation, track = group.schedule.operations[pipe][number], group.tracks[pipe]
    ready = issued_at(group, operation)
    found: tuple[int, int, Need | str] = (S, operation.stretch, _ISSUE)
    for need in operation.needs:
        if (time := met_at(group, need)) > ready:
            ready, found = time, (need.pipe, need.operations - 1, need)
    if number and min(track.start[number], track.end[number - 1]) > ready + _SAME_TIME:
        return pipe, number - 1, _OWN_PIPE
    return found


def _before_stretch(group: Group, number: int) -> tuple[int, int, Need | str]:
    need = max(group.schedule.stretches[number].needs, key=lambda need: met_at(group, need), default=None)
    if need and number and met_at(group, need) > group.tracks[S].end[number - 1]:
        return need.pipe, need.operations - 1, need
    return S, number - 1, _OWN_PIPE if number else _LAUNCH


class _Meetings:
    def __init__(self, timeline: Timeline) -> None:
        self._groups = timeline.groups
        self._stretches = {
            schedule: [number for number, stretch in enumerate(schedule.stretches) if stretch.after_sync_all]
            for schedule in {group.schedule for group in timeline.groups}
        }

    def last_to_arrive(self, group: Group, stretch: int) -> tuple[Group, int]:
        """At the `sync_all` that this stretch follows: the group, and its own stretch that follows it."""
        meeting = bisect_left(self._stretches[group.schedule], stretch)

        def arrival(candidate: tuple[Group, int]) -> float:
            pipe, number, _ = _before_stretch(*candidate)
            return candidate[0].tracks[pipe].end[number]

        return max(((other, self._stretches[other.schedule][meeting]) for other in self._groups), key=arrival)


def _split_by_cause(timeline: Timeline, links: list[Link]) -> dict[str, Array]:
    copying, vector = (pipes_doing(timeline.device.pipes, work) for work in (Work.COPY, Work.VECTOR))
    rows = [
        (
            pipe,
            start,
            end,
            group.tracks[pipe].own[number] if pipe in copying else group.tracks[pipe].end[number] - start,
        )
        for group, pipe, number, start, end, _ in links
    ]
    pipes, starts, ends, own = np.array(rows, float).reshape(-1, 4).T
    whole, is_copy = ends - starts, np.isin(pipes, copying)
    cycles: dict[str, Array] = {}
    for level in LEVELS:
        full = is_copy & (Flow(timeline, level, "cycles").rates(starts, ends) >= SATURATED)
        cycles[level], is_copy = whole * full, is_copy & ~full
    working = np.minimum(own, whole)
    cycles |= {"copy": working * is_copy, "vector": working * np.isin(pipes, vector), "scalar": working * (pipes == S)}
    return cycles | {"latency": whole - sum(cycles.values())}


def command_of(link: Link) -> int:
    return work_of(link.group, link.pipe)[link.number].command
