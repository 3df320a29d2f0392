"""What the pipes and the memory were doing, as arrays."""

from __future__ import annotations

from typing import Literal

import numpy as np

from perfmodel.model.device import Device
from perfmodel.model.dtypes import Array
from perfmodel.model.intervals import union
from perfmodel.model.program import Command, Copy
from perfmodel.model.timeline import CoreGroup, Schedule, Timeline, Track

Level = Literal["hbm", "l2"]
LEVELS: tuple[Level, ...] = ("hbm", "l2")
Spans = tuple[Array, Array]


def busy_spans(track: Track) -> Spans:
    """When the pipe was busy. Time in which several copies were in flight counts once."""
    return union(np.array(track.start, float), np.array(track.end, float))


def length_of(spans: Spans) -> float:
    return float((spans[1] - spans[0]).sum())


def exclusive_cycles(track: Track) -> Array:
    """What each operation adds to its pipe's busy time, beyond the end of the operation before it."""
    starts, ends = np.array(track.start, float), np.array(track.end, float)
    np.maximum(starts[1:], ends[:-1], out=starts[1:])
    added: Array = ends - starts
    return added


def commands_on(schedule: Schedule, pipe: int) -> list[Command]:
    commands = schedule.program.commands
    return [commands[operation.command] for operation in schedule.operations[pipe]]


def copied_bytes(schedule: Schedule, pipe: int) -> list[int]:
    """What each of one core's operations on a pipe moves between GM and UB."""
    return [c.bursts * c.burst_bytes if type(c) is Copy else 0 for c in commands_on(schedule, pipe)]


def slowest(timeline: Timeline) -> CoreGroup:
    return max(timeline.groups, key=lambda group: group.end)


def peak_rate(device: Device, level: Level) -> float:
    return device.memory.hbm_rate if level == "hbm" else device.memory.l2_rate


def asked_of(group: CoreGroup, level: Level, measure: str) -> Array:
    """The `bytes` or `cycles` that each load, and then each store, asks of HBM or L2."""
    return np.concatenate([getattr(track.demand, f"{level}_{measure}") for track in group.tracks if track.demand])


class TrafficCurve:
    """The `bytes` that HBM or L2 has moved, or the `cycles` it has worked, as a function of time."""

    def __init__(self, timeline: Timeline, level: Level, measure: Literal["bytes", "cycles"]) -> None:
        groups = timeline.groups
        starts = np.concatenate([getattr(track, f"{level}_start") for group in groups for track in group.tracks])
        cycles, amounts = (np.concatenate([asked_of(g, level, name) for g in groups]) for name in ("cycles", measure))
        # It serves one copy at a time, so its busy periods do not overlap.
        order = np.flatnonzero(cycles)[np.argsort(starts[cycles > 0], kind="stable")]
        self._times = np.maximum.accumulate(np.append(0, np.column_stack([starts, starts + cycles])[order]))
        self._totals = np.cumsum(np.append(0, np.column_stack([np.zeros_like(cycles), amounts])[order]))

    def rates(self, starts: Array, ends: Array) -> Array:
        """The mean amount a cycle within each span."""
        done = np.interp(ends, self._times, self._totals) - np.interp(starts, self._times, self._totals)
        rates: Array = done / np.maximum(ends - starts, 1e-9)
        return rates
