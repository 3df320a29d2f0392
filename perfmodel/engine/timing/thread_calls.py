"""The time of a SIMT function, from what its threads were counted to do. `docs/simt.md` describes the model."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from perfmodel.engine.timing.groups import CopyCosts, memory_demand
from perfmodel.engine.timing.l2 import L2Start, Traffic
from perfmodel.engine.timing.vector_unit import FunctionTime
from perfmodel.model.device import Device
from perfmodel.model.dtypes import Array
from perfmodel.model.pipes import V
from perfmodel.model.thread_calls import ThreadCall, ThreadCount, ThreadWork
from perfmodel.model.timeline import CoreGroup, MemoryDemand

ASSUMED = "SIMT threads"

PlannedGroup = tuple[CoreGroup, Mapping[int, Sequence[FunctionTime]], dict[int, CopyCosts]]
"""With the times of its vector functions and the costs of its copies, each by pipe."""


class ThreadCosts(NamedTuple):
    """Each has a number for each core."""

    cycles: Array
    """If the memory keeps up."""
    l2_bytes: Array
    fetched_bytes: Array
    written_bytes: Array


def floors_of(counts: Array, device: Device) -> dict[str, Array]:
    """For each row of counts, the cycles that each part of the core would need by itself."""
    simt, of = device.simt, {name: counts[..., name] for name in list(ThreadCount)[:-1]}
    lines = of[ThreadCount.LOADED_LINES] + of[ThreadCount.STORED_LINES]
    # A load waits for L2 only if the data cache lacks its line. The cache is taken to keep every line of a call.
    misses = of[ThreadCount.DISTINCT_LINES_READ] + of[ThreadCount.GM_ATOMICS]
    share_missing = np.minimum(misses / np.maximum(of[ThreadCount.GM_INSTRUCTIONS], 1), 1)
    waits = of[ThreadCount.LONGEST_WARP_LOADS] * share_missing * device.copies.load_hit_latency
    return {
        "issue": of[ThreadCount.WARP_INSTRUCTIONS] / simt.issue_rate,
        "latency": of[ThreadCount.LONGEST_WARP_INSTRUCTIONS] * simt.warp_cycles + waits,
        "ub": of[ThreadCount.UB_PASSES] * simt.ub_pass_cycles,
        "gm": lines * simt.line_cycles + of[ThreadCount.GM_ATOMICS] * simt.atomic_cycles,
    }


def thread_costs(work: ThreadWork, cores: list[int], device: Device, l2_start: L2Start) -> ThreadCosts:
    """A line that several cores read comes from HBM once, so they share that in proportion to their reads."""
    simt, line = device.simt, device.memory.line_bytes
    counts = work.counts_of(cores)
    fixed = counts[:, ThreadCount.BLOCKS] * simt.block_cycles + counts[:, ThreadCount.BARRIERS] * simt.barrier_cycles
    cycles = simt.start_cycles + fixed + np.max(list(floors_of(counts, device).values()), axis=0)
    read = counts[:, ThreadCount.DISTINCT_LINES_READ] + counts[:, ThreadCount.GM_ATOMICS]
    stored = counts[:, ThreadCount.STORED_LINES] + counts[:, ThreadCount.GM_ATOMICS]
    fetched = read * counts[:, ThreadCount.FETCHED_LINES].sum() / max(read.sum(), 1) * (l2_start != "inputs")
    written = stored * counts[:, ThreadCount.DIRTIED_LINES].sum() / max(stored.sum(), 1) * (l2_start == "streaming")
    moved = read + counts[:, ThreadCount.STORED_LINES]
    return ThreadCosts(cycles, moved * line, fetched * line, written * line)


def with_thread_calls(
    groups: Iterable[tuple[CoreGroup, dict[int, CopyCosts]]],
    functions: Mapping[int, Sequence[FunctionTime]],
    device: Device,
    l2_start: L2Start,
) -> Iterator[PlannedGroup]:
    """Parts the groups of one program by the costs of their threads. `functions` has the times of all other calls."""
    table: Array | None = None
    for whole, copy_costs in groups:
        schedule, program = whole.schedule, whole.schedule.program
        calls = [program.commands[operation.command] for operation in schedule.operations[V]]
        if table is None:
            table = np.zeros((len(program.cores), len(ThreadCosts._fields), len(calls)))
            for position, call in enumerate(calls):
                if type(call) is ThreadCall:
                    table[:, :, position] = np.transpose(thread_costs(call.work, program.cores, device, l2_start))
        members: dict[bytes, list[int]] = {}
        for core in whole.cores:
            members.setdefault(table[program.cores.index(core)].tobytes(), []).append(core)
        for cores in members.values():
            group, (cycles, *traffic) = CoreGroup(cores, schedule, whole.start), table[program.cores.index(cores[0])]
            for track, shared in zip(group.tracks, whole.tracks, strict=True):
                share = len(cores) / len(whole.cores)
                track.own, track.demand = (
                    shared.own,
                    shared.demand and MemoryDemand(*(share * c for c in shared.demand)),
                )
            group.tracks[V].demand, others = memory_demand(Traffic(*traffic), len(cores), device), iter(functions[V])
            times = [
                FunctionTime(own, 0, frozenset()) if type(call) is ThreadCall else next(others)
                for call, own in zip(calls, cycles.tolist(), strict=True)
            ]
            group.tracks[V].own = [time.cycles for time in times]
            yield group, {**functions, V: times}, copy_costs
