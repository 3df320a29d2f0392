"""How much each resource was used."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from perfmodel.model.pipes import S, Work, pipes_doing
from perfmodel.model.timeline import Timeline
from perfmodel.report.analysis.activity import LEVELS, asked_of, copied_bytes, exclusive_cycles, slowest


class Usage(NamedTuple):
    occupancy: list[float]
    """By pipe: its busy share of its core's time, averaged over the cores."""
    loaded_bytes: int
    stored_bytes: int
    hbm_bytes: float
    l2_bytes: float
    launch_cycles: float
    """Before the slowest core starts, while it fetches its arguments and first code, and after it ends."""
    floors: dict[str, float]
    """The cycles that `hbm`, `l2`, `copy`, `vector` and `scalar` would each need if they never had to wait."""


def usage_of(timeline: Timeline) -> Usage:
    groups, last = timeline.groups, slowest(timeline)
    weights = [len(group.cores) for group in groups]
    busy = np.array([[exclusive_cycles(track).sum() for track in group.tracks] for group in groups])
    spans = np.array([max(group.end - group.start, 1e-9) for group in groups])
    occupancy = np.average(busy / spans[:, None], axis=0, weights=weights).tolist()
    schedules = {group.schedule for group in groups}
    device, copied, copying = timeline.device, [0, 0], pipes_doing(timeline.device.pipes, Work.COPY)
    for schedule in schedules:
        for pipe in copying:
            copied[device.stores_to_gm(pipe)] += len(schedule.program.cores) * sum(copied_bytes(schedule, pipe))
    loaded, stored = copied
    hbm, l2 = (sum(float(asked_of(group, level, "bytes").sum()) for group in groups) for level in LEVELS)
    floors: dict[str, float] = {
        **{level: sum(float(asked_of(group, level, "cycles").sum()) for group in groups) for level in LEVELS},
        "copy": max(sum(group.tracks[pipe].own) for group in groups for pipe in copying),
        # SIMT threads keep their pipe busy while they wait for memory, so there the pipe's own cycles count.
        "vector": max(
            min(float(own[pipe]), sum(group.tracks[pipe].own) or np.inf)
            for group, own in zip(groups, busy, strict=True)
            for pipe in pipes_doing(device.pipes, Work.VECTOR)
        ),
        "scalar": float((busy[:, S] - [group.schedule.start_up_cycles for group in groups]).max()),
    }
    launch = timeline.cycles - (last.end - last.start) + last.schedule.start_up_cycles
    return Usage(occupancy, loaded, stored, hbm, l2, launch, floors)
