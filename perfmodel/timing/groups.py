"""When cores start, which of them keep step, and what each of their copies costs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from perfmodel.device import Device
from perfmodel.dtypes import Array
from perfmodel.program import MTE2, MTE3
from perfmodel.timeline import Demand, Group, Schedule
from perfmodel.timing.l2 import Traffic


class CopyCosts(NamedTuple):
    """For each copy of a pipe: how long it holds that pipe, and its latency after that."""

    own: list[float]
    latency: list[float]


def groups_of(
    schedule: Schedule, pipes: Array, traffic: Traffic, wave_starts: list[float], device: Device
) -> Iterator[tuple[Group, dict[int, CopyCosts]]]:
    """Divides a program's cores. `traffic` has a row for each core and a column for each entry of `pipes`."""
    cores = schedule.program.cores
    members: dict[tuple[float, bytes, bytes], list[int]] = {}
    for row, core in enumerate(cores):
        start = wave_starts[core // device.launch.cores_per_wave]
        members.setdefault((start, traffic.l2[row].tobytes(), traffic.hbm[row].tobytes()), []).append(row)
    columns = {pipe: np.flatnonzero(pipes == pipe) for pipe in (MTE2, MTE3)}
    priced: dict[tuple[int, bytes, bytes], dict[int, tuple[Demand, CopyCosts]]] = {}
    for (start, l2, hbm), rows in members.items():
        if (key := (len(rows), l2, hbm)) not in priced:
            priced[key] = {
                pipe: _price(pipe, traffic.l2[rows[0], own], traffic.hbm[rows[0], own], len(rows), device)
                for pipe, own in columns.items()
            }
        group = Group([cores[row] for row in rows], schedule, start)
        for pipe, (demand, costs) in priced[key].items():
            group.tracks[pipe].demand, group.tracks[pipe].own = demand, costs.own
        yield group, {pipe: costs for pipe, (_, costs) in priced[key].items()}


def wave_starts(cores: int, device: Device, first_launch: bool) -> list[float]:
    """Cores are prepared one after another, and a wave starts when its last core is."""
    launch = device.launch
    first = launch.start_cycles + launch.first_launch_cycles * first_launch
    ends = range(launch.cores_per_wave, cores + launch.cores_per_wave, launch.cores_per_wave)
    return [first + (min(end, cores) - 1) * launch.cycles_per_core for end in ends]


def _price(pipe: int, l2: Array, hbm: Array, cores: int, device: Device) -> tuple[Demand, CopyCosts]:
    copies, memory = device.copies, device.memory
    if pipe == MTE2:
        moving = hbm / copies.load_miss_rate + (l2 - hbm) / copies.load_hit_rate
        latency = np.where(hbm > 0, copies.load_miss_latency, copies.load_hit_latency)
    else:
        moving, latency = l2 / copies.store_rate, np.full(len(l2), copies.store_latency)
    hbm_cycles = hbm * (cores * (memory.hbm_write_cost if pipe == MTE3 else 1) / memory.hbm_rate)
    demand = Demand(hbm * cores, l2 * cores, hbm_cycles, l2 * (cores / memory.l2_rate))
    return demand, CopyCosts(np.maximum(moving, copies.issue_cycles).tolist(), latency.tolist())
