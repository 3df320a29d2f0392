"""What `tune` learns from one point: its outcome, a floor under all tilings, or its pace over a first stretch."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from perfmodel.api.results import Run
from perfmodel.api.timing_only import with_least_data
from perfmodel.api.workloads.running import run
from perfmodel.engine.pipeline import collector_paused
from perfmodel.model.errors import KernelError
from perfmodel.model.gm_accesses import GmAccesses
from perfmodel.model.intervals import union
from perfmodel.model.pipes import Work, pipes_doing
from perfmodel.report.analysis.activity import copied_bytes
from perfmodel.studies.sweeping.grid import Grid
from perfmodel.studies.sweeping.outcomes import Outcome, crash, failure, summary

SAMPLED_COMMANDS = 1000
"""On each core. That is some dozens of tiles."""
_FEWEST_COPIES = 16


class Estimate(NamedTuple):
    outcome: Outcome | None
    """None for a point that has not been run to its end."""
    needed_bytes: int = 0
    """The distinct bytes that it loads and stores, apart from workspaces. Every tiling is taken to need them."""
    floor_us: float = 0
    """The least time in which the device could launch a kernel and move those."""
    bytes_per_us: float | None = None
    """What its cores copied together during a first stretch, if that says anything."""


def crashed(reason: str) -> Estimate:
    return Estimate(crash(reason))


def in_full(grid: Grid, index: int, *, finds_floor: bool = True) -> Estimate:
    """A kernel whose time depends on its data gets the same data as it will when it is verified."""
    keywords = grid.keywords(index)

    def launch(needs_data: bool) -> Run:
        return run(grid.workload, **keywords | {"data": True, "verify": False} if needs_data else keywords)

    try:
        with collector_paused():
            result = launch(False) if keywords["data"] else with_least_data(launch)[0]
            return Estimate(summary(result), *_needs(result) if finds_floor else ())
    except (Exception, SystemExit) as error:
        return Estimate(failure(error))


def only_outcome(grid: Grid, index: int) -> Estimate:
    return in_full(grid, index, finds_floor=False)


def sampled(grid: Grid, index: int) -> Estimate:
    """Runs the first commands of each core. A point that ends within them, or fails, needs no other run."""
    keywords: dict[str, Any] = grid.keywords(index)
    if keywords["data"] or keywords.get("max_commands", np.inf) <= SAMPLED_COMMANDS:
        return in_full(grid, index)
    try:
        with collector_paused():
            keywords |= {"max_commands": SAMPLED_COMMANDS, "keep_going": True}
            result = run(grid.workload, **keywords)
            is_final = not any(program.indexed_calls() for program in result.programs)
            return Estimate(summary(result), *_needs(result)) if is_final else Estimate(None)
    except KernelError as error:
        if all(finding.kind == "runaway" for finding in error.findings):
            return Estimate(None, bytes_per_us=error.run and _pace(error.run))
    except (Exception, SystemExit):
        pass  # It may only lack its data. If not, the full run meets the same error and reports it.
    return Estimate(None)


def _needs(result: Run) -> tuple[int, float]:
    device, start, accesses = result.device, result.conditions.l2_start, result.accesses.in_bursts()[0]
    is_kept = ~np.isin(
        accesses.array, [array.index for array in result.arrays if array.is_workspace or array.is_uncleared]
    )
    is_input = np.isin(accesses.array, [array.index for array in result.arrays if not array.writable])
    is_copy = np.isin(accesses.pipe, pipes_doing(device.pipes, Work.COPY))
    loaded, stored = (_distinct_bytes(accesses, is_copy & own) for own in (is_input, is_kept & accesses.writes))
    memory = device.memory
    fetched = max(loaded - memory.l2_bytes * (start == "inputs"), 0)
    written = max(stored - memory.l2_bytes * (start != "streaming"), 0)
    hbm_cycles = (fetched + written * memory.hbm_write_cost) / memory.reached_hbm_rate
    cycles = max(hbm_cycles, (loaded + stored) / memory.l2_rate)
    cycles += device.launch.start_cycles + device.launch.finish_cycles
    return loaded + stored, cycles * result.task_us / result.timeline.cycles


def _distinct_bytes(accesses: GmAccesses, chosen: Any) -> int:
    windows = accesses.where(np.flatnonzero(chosen)).ranges.windows()
    return sum(int((ends - starts).sum()) for starts, ends in (union(*window[1:]) for window in windows))


def _pace(start: Run) -> float | None:
    """Between the filling and the draining of the pipes. None unless every core was copying throughout."""
    if any(len(program.commands) < SAMPLED_COMMANDS // 2 for program in start.programs):
        return None
    per_cycle = 0.0
    for group in start.timeline.groups:
        for pipe in pipes_doing(start.device.pipes, Work.COPY):
            sizes, ends = copied_bytes(group.schedule, pipe), group.tracks[pipe].end
            first, last = len(sizes) // 4, len(sizes) * 7 // 8
            if len(sizes) >= _FEWEST_COPIES and ends[last] > ends[first]:
                per_cycle += len(group.cores) * sum(sizes[first + 1 : last + 1]) / (ends[last] - ends[first])
            else:
                per_cycle += len(group.cores) * sum(sizes) / max(group.end - group.start, 1)
    return per_cycle * start.timeline.cycles / start.task_us or None
