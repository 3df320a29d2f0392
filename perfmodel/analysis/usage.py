"""How busy each resource was."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from perfmodel.intervals import union
from perfmodel.program import MTE2, MTE3, Copy, S, V
from perfmodel.timeline import Group, Timeline, Track


class Usage(NamedTuple):
    occupancy: list[float]
    """By pipe: its busy share of its core's time, averaged over the cores."""
    loaded_bytes: int
    stored_bytes: int
    hbm_bytes: float
    l2_bytes: float
    bound: str


def busy_cycles(track: Track) -> float:
    """Copies in flight together count once."""
    starts, ends = union(np.array(track.start), np.array(track.end))
    return float((ends - starts).sum())


def copied_bytes(group: Group, pipe: int) -> list[int]:
    """What each of one core's operations on a pipe moves between GM and UB."""
    commands = (group.schedule.program.commands[operation.command] for operation in group.schedule.operations[pipe])
    return [command.bursts * command.burst_bytes if type(command) is Copy else 0 for command in commands]


def usage_of(timeline: Timeline) -> Usage:
    groups, memory = timeline.groups, timeline.device.memory
    weights = [len(group.cores) for group in groups]
    busy = np.array([[busy_cycles(track) for track in group.tracks] for group in groups])
    spans = np.array([max(group.end - group.start, 1e-9) for group in groups])
    occupancy = np.average(busy / spans[:, None], axis=0, weights=weights).tolist()
    loaded, stored = (sum(len(g.cores) * sum(copied_bytes(g, pipe)) for g in groups) for pipe in (MTE2, MTE3))
    hbm = sum(service.bytes for group in groups for track in group.tracks for service in track.hbm)
    l2 = sum(service.bytes for group in groups for track in group.tracks for service in track.l2)
    shares = {
        "launch": timeline.cycles - spans.max(),
        "hbm": hbm / memory.hbm_rate * 1.2,
        "l2": l2 / memory.l2_rate * 1.2,
        "vector": busy[:, V].max(),
        "scalar": busy[:, S].max(),
        "copy": busy[:, [MTE2, MTE3]].max(),
        "latency": timeline.cycles / 2,
    }
    return Usage(occupancy, loaded, stored, hbm, l2, max(shares, key=lambda name: shares[name]))
