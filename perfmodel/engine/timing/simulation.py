"""Times programs, giving a timeline. `docs/timing.md` describes the model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from perfmodel.engine.timing.delays import Delays, delays_of
from perfmodel.engine.timing.groups import groups_of, least_copy_cycles, wave_starts
from perfmodel.engine.timing.l2 import L2Contents, L2Start, Traffic, traffic_of
from perfmodel.engine.timing.pipes import PipeProcesses, SharedResources
from perfmodel.engine.timing.repeat_unit import time_by_repeats
from perfmodel.engine.timing.scalar_time import scalar_cycles
from perfmodel.engine.timing.schedule import miss_cycles, schedule_of
from perfmodel.engine.timing.thread_calls import PlannedGroup, ThreadTimes, with_thread_calls
from perfmodel.engine.timing.vector_unit import FunctionTime, call_times
from perfmodel.model.device import Device
from perfmodel.model.gm_accesses import GmAccesses
from perfmodel.model.pipes import S, Work, pipes_doing
from perfmodel.model.program import Call, Order, Program
from perfmodel.model.timeline import Schedule, Timeline

CodeStart = Literal["cold", "warm"]
CODE_STARTS: tuple[CodeStart, ...] = get_args(CodeStart)


@dataclass(frozen=True, kw_only=True)
class Conditions:
    """The state of the chip when the task starts."""

    l2_start: L2Start = "streaming"
    code_start: CodeStart = "cold"
    """Whether the kernel's code is in the cores' caches."""
    first_launch: bool = False
    l2_contents: L2Contents | None = field(default=None, compare=False, repr=False)
    """What earlier launches of a sequence left. `l2_start` then describes the time before them."""


def simulate(
    programs: Sequence[Program],
    orders: Sequence[Order],
    accesses: GmAccesses,
    device: Device,
    conditions: Conditions,
) -> Timeline:
    launch, is_first, is_cold = device.launch, conditions.first_launch, conditions.code_start == "cold"
    traffic = traffic_of(accesses, device.memory, conditions.l2_start, conditions.l2_contents)
    starts = wave_starts(
        max(max(program.cores) for program in programs) + 1, device, is_cold=is_cold, first_launch=is_first
    )
    edges = accesses.program.searchsorted(range(len(programs) + 1))
    least_cycles, delays = least_copy_cycles(accesses, device), delays_of(accesses, traffic, device)
    threads = ThreadTimes(programs, device, conditions.l2_start, is_cold=is_cold)
    planned: list[PlannedGroup] = []
    assumed = threads.assumed
    for number, (program, order) in enumerate(zip(programs, orders, strict=True)):
        rows, cores = slice(edges[number], edges[number + 1]), len(program.cores)
        misses = miss_cycles(accesses, delays.holding, rows, cores, device.scalar)
        spent = scalar_cycles(program, device, is_cold=is_cold, is_first_launch=is_first)
        schedule = schedule_of(program, order, device.scalar, spent, misses)
        vector_pipes = pipes_doing(device.pipes, Work.VECTOR)
        functions = {pipe: _function_times(schedule, pipe, device, conditions) for pipe in vector_pipes}
        assumed.update(*{function.assumed for times in functions.values() for function in times})
        pipes, least, holding, later, *own_traffic = (
            column[rows].reshape(cores, -1) for column in (accesses.pipe, least_cycles, *delays, *traffic)
        )
        # A core can do nothing until its tiling data has come, so it counts as starting only then.
        own_starts = [start + launch.tiling_cycles * bool(program.tiling_bytes) for start in starts]
        own_delays = Delays(holding, later)
        groups = groups_of(schedule, pipes[0], least[0], Traffic(*own_traffic), own_delays, own_starts, device)
        if program.has_threads:
            planned += with_thread_calls(groups, functions, threads.costs(program), device)
        else:
            planned += [(group, functions, costs) for group, costs in groups]
    planned.sort(key=lambda plan: plan[0].cores[0])

    timed = [group for group, _, _ in planned]
    shared = SharedResources(device, timed)
    for group, times, costs in planned:
        PipeProcesses(shared, group).start(times, costs, launch.cold_load_cycles * is_first)
    shared.env.run()
    # SimPy also returns when every process is blocked. The recorded order rules that out.
    assert all(len(group.tracks[S].end) == len(group.schedule.segments) for group in timed)
    cycles = max(group.end for group in timed) + launch.finish_cycles
    return Timeline(device, programs, timed, cycles, frozenset(assumed), shared.handovers.last_signals)


def _function_times(schedule: Schedule, pipe: int, device: Device, conditions: Conditions) -> list[FunctionTime]:
    if not device.repeat_unit.exists:
        return call_times(schedule, pipe, device.vector, is_cold=conditions.code_start == "cold")
    calls = (schedule.program.commands[operation.command] for operation in schedule.operations[pipe])
    bindings = [call.binding for call in calls if type(call) is Call]
    times = {binding: time_by_repeats(binding, device.repeat_unit) for binding in set(bindings)}
    return [times[binding] for binding in bindings]
