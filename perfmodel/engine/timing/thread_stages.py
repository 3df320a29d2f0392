"""The time that a block's warps take from one barrier to the next. `docs/simt.md` describes the model.

Every array here ends in the axes of `ThreadWork.counts`, less those that have been summed.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from perfmodel.model.device import Device
from perfmodel.model.dtypes import Array
from perfmodel.model.thread_calls import InstructionKind, ThreadCount


class Floors(NamedTuple):
    """The cycles that each part of the core would need by itself."""

    issue: Array
    ub: Array
    gm: Array
    """The data cache and its path to L2."""
    dependence: Array
    """The longest warp's own instructions, one after another."""
    latency: Array
    """That warp's waits for L2 and HBM."""


def instruction_costs(device: Device) -> Array:
    """By `InstructionKind`, in plain instructions. A spilled register goes to the data cache."""
    simt = device.simt
    spill = 1 + simt.line_cycles * simt.issue_rate
    return np.array([1, simt.wide_cost, simt.branch_cost, simt.division_cost, simt.large_angle_cost, spill])


def floors_of(counts: Array, device: Device, fetched_share: Array | float) -> Floors:
    """`fetched_share` is that of the lines asked of L2 which come from HBM."""
    simt, copies, of = device.simt, device.copies, np.moveaxis(counts, -1, 0)
    issued = of[ThreadCount.WARP_INSTRUCTIONS] + counts[..., : len(InstructionKind)] @ (instruction_costs(device) - 1)
    longest = of[ThreadCount.LONGEST_WARP_INSTRUCTIONS] * ratio(issued, of[ThreadCount.WARP_INSTRUCTIONS])
    # A warp waits for the last of its lines, so one from HBM is enough to delay it.
    lines_awaited = np.maximum(ratio(of[ThreadCount.LOADED_LINES], of[ThreadCount.GM_INSTRUCTIONS]), 1)
    from_hbm = 1 - (1 - fetched_share) ** lines_awaited
    latency = copies.load_hit_latency + from_hbm * (copies.load_miss_latency - copies.load_hit_latency)
    # A stage ends only once its last stores have arrived. Other warps' loads are under way meanwhile.
    draining = runs_of(counts) * (of[ThreadCount.STORED_LINES] + of[ThreadCount.GM_ATOMICS] > 0) * copies.store_latency
    return Floors(
        issue=issued / simt.issue_rate,
        ub=of[ThreadCount.UB_PASSES] * simt.ub_pass_cycles + of[ThreadCount.UB_ATOMICS] * simt.ub_atomic_cycles,
        gm=(of[ThreadCount.LOADED_LINES] + of[ThreadCount.STORED_LINES]) * simt.line_cycles
        + of[ThreadCount.MISSED_LINES] * simt.miss_cycles
        + of[ThreadCount.STORED_LINES] * simt.write_cycles
        + of[ThreadCount.GM_ATOMICS] * simt.atomic_cycles,
        dependence=longest * simt.warp_cycles + of[ThreadCount.LONGEST_WARP_LOADS] * simt.load_cycles,
        latency=np.maximum(of[ThreadCount.LONGEST_WARP_MISSES] * latency, draining),
    )


def stage_cycles(counts: Array, floors: Floors, memory_cycles: Array, device: Device) -> Array:
    """`memory_cycles` is the floor of what all cores share: L2, HBM and the lines that atomic operations contend for.

    Warps leave a barrier in step, so at first they all want the same part of the core, and the parts work in turn.
    In a loop they drift apart, and the parts overlap.
    """
    simt, of = device.simt, np.moveaxis(counts, -1, 0)
    issue, ub, gm, dependence, waits = floors
    memory = np.maximum(gm, memory_cycles)
    overlapped = np.linalg.norm([issue, ub, memory, dependence + waits], simt.overlap, axis=0)
    in_turn = np.maximum(issue, dependence) + ub + memory + waits
    runs = runs_of(counts)
    first_round = ratio(runs, np.maximum(of[ThreadCount.ROUNDS], runs))
    cycles: Array = overlapped + np.maximum(in_turn - overlapped, 0) * first_round * simt.serial_share
    return cycles


def fixed_cycles(counts: Array, device: Device) -> Array:
    """For starting blocks and for passing barriers."""
    simt, of = device.simt, np.moveaxis(counts, -1, 0)
    started = of[ThreadCount.BLOCKS] * ratio(of[ThreadCount.WARPS], runs_of(counts))
    starting = of[ThreadCount.BLOCKS] * simt.start_cycles + started * simt.warp_start_cycles
    cycles: Array = starting + of[ThreadCount.BARRIERS] * simt.barrier_cycles
    return cycles


def runs_of(counts: Array) -> Array:
    runs: Array = counts[..., ThreadCount.BLOCKS] + counts[..., ThreadCount.BARRIERS]
    return runs


def ratio(part: Array, whole: Array) -> Array:
    """Zero where `whole` is."""
    quotient: Array = part / np.where(whole > 0, whole, np.inf)
    return quotient
