"""The time of the SIMT functions of a launch, and what they ask of L2 and HBM. `docs/simt.md` describes the model."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from perfmodel.engine.timing.groups import CopyCosts, memory_demand
from perfmodel.engine.timing.l2 import L2Start, Traffic
from perfmodel.engine.timing.thread_stages import fixed_cycles, floors_of, ratio, stage_cycles
from perfmodel.engine.timing.vector_unit import FunctionTime
from perfmodel.model.device import Device
from perfmodel.model.dtypes import Array
from perfmodel.model.pipes import V
from perfmodel.model.program import Program
from perfmodel.model.thread_calls import ThreadCall, ThreadCount
from perfmodel.model.timeline import CoreGroup, MemoryDemand

PlannedGroup = tuple[CoreGroup, Mapping[int, Sequence[FunctionTime]], dict[int, CopyCosts]]
"""With the times of its vector functions and the costs of its copies, each by pipe."""


class ThreadCosts(NamedTuple):
    """Each array has a number for each core of a program and each of its calls of SIMT functions."""

    cycles: Array
    """If no copy competes for the memory."""
    own: Array
    """If L2 and HBM could serve any number of lines at once."""
    traffic: Traffic
    switch_cycles: float
    floors: dict[str, Array]
    """The cycles that each thing which may limit a call would need by itself."""


class ThreadTimes:
    """Threads' lines are not followed through L2 one by one. Each core has its part of the launch's totals."""

    def __init__(self, programs: Sequence[Program], device: Device, l2_start: L2Start, *, is_cold: bool) -> None:
        self._device, self._is_cold = device, is_cold
        self._counts = {
            program: np.stack([c.work.counts_of(program.cores) for c in program.commands if type(c) is ThreadCall], 1)
            for program in programs
            if program.has_threads
        }
        self._cores = sum(len(counts) for counts in self._counts.values())
        self._total = total = sum(
            (each.sum(axis=(0, 1, 2)) for each in self._counts.values()), np.zeros(ThreadCount.COUNT)
        )
        memory, fetched, dirtied = device.memory, total[ThreadCount.FETCHED_LINES], total[ThreadCount.DIRTIED_LINES]
        evicted = max(1 - memory.l2_bytes * memory.l2_usable / memory.line_bytes / max(fetched + dirtied, 1), 0)
        # A line that cores ask for at about the same time comes from HBM once. Others may be evicted between uses.
        new_share = ratio(total[ThreadCount.NEW_PROBED_LINES], total[ThreadCount.PROBED_LINES])
        unshared = total[ThreadCount.MISSED_LINES] * new_share
        self._fetched = max(fetched * (l2_start != "inputs" or evicted > 0), unshared * evicted)
        self._written_back = dirtied * (1 if l2_start == "streaming" else evicted)

    @property
    def assumed(self) -> set[str]:
        """What the launch uses that no published figure covers."""
        return {"threads' atomic operations on GM"} if self._total[ThreadCount.GM_ATOMICS] else set()

    def costs(self, program: Program) -> ThreadCosts:
        device, counts = self._device, self._counts[program]
        traffic, of_launch = self._traffic(counts), self._traffic(self._total)
        floors = floors_of(counts, device, min(self._fetched / max(_lines_read(self._total), 1), 1))
        asked, total = self._shared_cycles(counts, traffic), self._shared_cycles(self._total, of_launch)
        # The cores run side by side, so each gets the share of a common resource that it has of the launch's demand.
        shared = {
            name: cycles * np.minimum(ratio(total[name], cycles.sum(axis=(1, 2), keepdims=True)), self._cores)
            for name, cycles in asked.items()
        }
        working = stage_cycles(counts, floors, np.max(list(shared.values()), axis=0), device).sum(axis=2)
        own = stage_cycles(counts, floors, shared["contention"], device).sum(axis=2)
        starting = self._starting_cycles(counts, working)
        named = {name: each.sum(axis=2) for name, each in (floors._asdict() | shared).items()} | {"start": starting}
        # A warp's waits and its instructions add up, and the larger part names the sum.
        chain, mostly_waits = named["dependence"] + named["latency"], named["latency"] > named["dependence"]
        named |= {"latency": chain * mostly_waits, "dependence": chain * ~mostly_waits}
        switch_cycles = device.simt.switch_cycles * (self._is_cold and not program.is_grid)
        of_calls = Traffic(*(each.sum(axis=2) for each in traffic))
        return ThreadCosts(starting + working, starting + own, of_calls, switch_cycles, named)

    def _starting_cycles(self, counts: Array, working: Array) -> Array:
        """All that a call takes beyond its stages. A core whose blocks are very short waits to be dealt the next."""
        device, later_blocks = self._device, counts[..., ThreadCount.BLOCKS].sum(axis=2) - 1
        fixed = fixed_cycles(counts, device).sum(axis=2) + later_blocks * device.launch.block_cycles
        cycles: Array = np.maximum(fixed, later_blocks * device.dealing_cycles - working)
        cycles[:, 0] += device.simt.cold_cycles * self._is_cold
        return cycles

    def _traffic(self, counts: Array) -> Traffic:
        read, written, line = _lines_read(counts), _lines_written(counts), self._device.memory.line_bytes
        return Traffic(
            (read + counts[..., ThreadCount.STORED_LINES]) * line,
            read * self._fetched / max(_lines_read(self._total), 1) * line,
            written * self._written_back / max(_lines_written(self._total), 1) * line,
        )

    def _shared_cycles(self, counts: Array, traffic: Traffic) -> dict[str, Array]:
        demand, total = memory_demand(traffic, 1, self._device), self._total
        turns = counts[..., ThreadCount.GM_ATOMICS] * ratio(
            total[ThreadCount.CONTENDED_ATOMICS], total[ThreadCount.GM_ATOMICS]
        )
        return {
            "hbm": demand.hbm_cycles,
            "l2": demand.l2_cycles,
            "contention": turns * self._device.simt.contention_cycles,
        }


def _lines_read(counts: Array) -> Array:
    lines: Array = counts[..., ThreadCount.MISSED_LINES] + counts[..., ThreadCount.GM_ATOMICS]
    return lines


def _lines_written(counts: Array) -> Array:
    lines: Array = counts[..., ThreadCount.STORED_LINES] + counts[..., ThreadCount.GM_ATOMICS]
    return lines


def with_thread_calls(
    groups: Iterable[tuple[CoreGroup, dict[int, CopyCosts]]],
    functions: Mapping[int, Sequence[FunctionTime]],
    costs: ThreadCosts,
    device: Device,
) -> Iterator[PlannedGroup]:
    """Parts the groups of one program by the costs of their threads. `functions` has the times of all other calls."""
    table = np.stack([costs.cycles, costs.own, *costs.traffic], axis=1)
    for whole, copy_costs in groups:
        schedule, program = whole.schedule, whole.schedule.program
        is_threads = [type(program.commands[operation.command]) is ThreadCall for operation in schedule.operations[V]]
        members: dict[bytes, list[int]] = {}
        for core in whole.cores:
            members.setdefault(table[program.cores.index(core)].tobytes(), []).append(core)
        for cores in members.values():
            group, share = CoreGroup(cores, schedule, whole.start), len(cores) / len(whole.cores)
            for track, shared in zip(group.tracks, whole.tracks, strict=True):
                track.own = shared.own
                track.demand = shared.demand and MemoryDemand(*(share * column for column in shared.demand))
            cycles, own, *traffic = columns = np.zeros((table.shape[1], len(is_threads)))
            columns[:, is_threads] = table[row := program.cores.index(cores[0])]
            group.switch_cycles = costs.switch_cycles
            group.thread_floors = {name: floor[row] for name, floor in costs.floors.items()}
            group.tracks[V].demand, others = memory_demand(Traffic(*traffic), len(cores), device), iter(functions[V])
            times = [
                FunctionTime(time, 0, frozenset()) if runs_threads else next(others)
                for runs_threads, time in zip(is_threads, cycles.tolist(), strict=True)
            ]
            group.tracks[V].own = np.where(is_threads, own, [time.cycles for time in times]).tolist()
            yield group, {**functions, V: times}, copy_costs
