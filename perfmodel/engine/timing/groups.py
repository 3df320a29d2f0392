"""When cores start, which of them have the same times, and what each of their copies costs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from perfmodel.engine.timing.delays import Delays
from perfmodel.engine.timing.l2 import Traffic
from perfmodel.engine.timing.nd_loads import nd_load_cycles
from perfmodel.model.device import Device
from perfmodel.model.dtypes import Array
from perfmodel.model.gm_accesses import GmAccesses
from perfmodel.model.pipes import Work, pipes_doing
from perfmodel.model.timeline import CoreGroup, MemoryDemand, Schedule


class CopyCosts(NamedTuple):
    """For each copy of a pipe: how long it holds that pipe, and its latency after that."""

    own: list[float]
    latency: list[float]


def groups_of(
    schedule: Schedule,
    pipes: Array,
    least: Array,
    traffic: Traffic,
    delays: Delays,
    wave_starts: list[float],
    device: Device,
) -> Iterator[tuple[CoreGroup, dict[int, CopyCosts]]]:
    """Groups the cores of a program that start together and have the same traffic, and gives their copies' costs.

    `traffic` and `delays` have a row for each core and a column for each access to GM. `pipes` has the pipe of each
    column, and `least` its `least_copy_cycles`.
    """
    cores = schedule.program.cores
    contents, members = dict[bytes, int](), dict[tuple[float, int], list[int]]()
    table = np.stack((*traffic, *delays), axis=1)
    # Comparing with the core before is quicker than hashing, and usually enough.
    differs = [True, *(table[1:] != table[:-1]).any(axis=(1, 2)).tolist()]
    for row, core in enumerate(cores):
        if differs[row]:
            content = contents.setdefault(table[row].tobytes(), row)
        members.setdefault((wave_starts[core // device.launch.cores_per_wave], content), []).append(row)
    priced: dict[tuple[int, int], dict[int, tuple[MemoryDemand, CopyCosts]]] = {}
    for (start, content), rows in members.items():
        if (key := (len(rows), content)) not in priced:
            priced[key] = {
                pipe: _price(pipe, table[rows[0]][:, pipes == pipe], least[pipes == pipe], len(rows), device)
                for pipe in pipes_doing(device.pipes, Work.COPY)
            }
        group = CoreGroup([cores[row] for row in rows], schedule, start)
        for pipe, (demand, costs) in priced[key].items():
            group.tracks[pipe].demand, group.tracks[pipe].own = demand, costs.own
        yield group, {pipe: costs for pipe, (_, costs) in priced[key].items()}


def wave_starts(cores: int, device: Device, *, is_cold: bool, first_launch: bool) -> list[float]:
    """Cores are prepared one after another. They start in waves, each as soon as its last core is prepared.

    With cold code they all miss on the same lines, and each waits for the others' turns.
    """
    launch = device.launch
    first = launch.start_cycles + launch.first_launch_cycles * first_launch
    first += (cores - 1) * launch.cold_cycles_per_core * is_cold
    ends = range(launch.cores_per_wave, cores + launch.cores_per_wave, launch.cores_per_wave)
    return [first + (min(end, cores) - 1) * launch.cycles_per_core for end in ends]


def least_copy_cycles(accesses: GmAccesses, device: Device) -> Array:
    """For each row, how long it holds its pipe however quick the memory is."""
    cycles = np.array([0, *(nd_load_cycles(load, device.nd_dma) for load in accesses.nd_loads)])
    least: Array = np.maximum(cycles, device.copies.issue_cycles)[accesses.nd_load]
    return np.maximum(least, accesses.bursts * device.copies.burst_cycles, out=least)


def _price(pipe: int, table: Array, least: Array, cores: int, device: Device) -> tuple[MemoryDemand, CopyCosts]:
    copies, (l2, fetched, written, holding, later) = device.copies, table
    if not device.stores_to_gm(pipe):
        moving = fetched / copies.load_miss_rate + (l2 - fetched) / copies.load_hit_rate
        latency = np.where(fetched > 0, copies.load_miss_latency, copies.load_hit_latency)
    else:
        moving, latency = l2 / copies.store_rate, copies.store_latency + later
    demand = memory_demand(Traffic(l2, fetched, written), cores, device)
    return demand, CopyCosts((np.maximum(moving, least) + holding).tolist(), latency.tolist())


def memory_demand(traffic: Traffic, cores: int, device: Device) -> MemoryDemand:
    memory, (l2, fetched, written) = device.memory, traffic
    return MemoryDemand(
        hbm_bytes=(fetched + written) * cores,
        l2_bytes=l2 * cores,
        hbm_cycles=(fetched + written * memory.hbm_write_cost) * (cores / memory.reached_hbm_rate),
        l2_cycles=l2 * (cores / memory.l2_rate),
        hbm_written=written * cores,
    )
