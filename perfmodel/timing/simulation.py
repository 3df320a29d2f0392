"""The SimPy model: a process for each pipe of each group of cores, around one memory system.

Pipes hand queue slots and flags to each other through `Progress`. A process works out its own times as far ahead
as it can, and yields to the clock only to meet another pipe or to take its turn at the shared memory.
"""

from __future__ import annotations

from collections.abc import Generator, Sequence
from dataclasses import dataclass

import numpy as np
import simpy

from perfmodel.device import Device
from perfmodel.gm_accesses import GmAccesses
from perfmodel.program import MTE2, MTE3, Call, Copy, Order, Program, S, V
from perfmodel.timeline import Group, Need, Operation, Timeline
from perfmodel.timing.memory_system import Channel, L2Start, Traffic, traffic_of
from perfmodel.timing.schedule import schedule_of
from perfmodel.timing.vector_unit import ADDRESS_PERIOD, FunctionTime, time_function
from perfmodel.vector.trace import Binding

Process = Generator[simpy.Event, float, None]


@dataclass(frozen=True, kw_only=True)
class Conditions:
    """The state of the chip when the task starts."""

    l2_start: L2Start = "streaming"
    first_launch: bool = False


class Progress:
    """The times at which a pipe's operations finish, as they become known."""

    def __init__(self, env: simpy.Environment, times: list[float]) -> None:
        self.times, self._env = times, env
        self._waiting: list[tuple[int, simpy.Event]] = []

    def until(self, count: int) -> simpy.Event:
        self._waiting.append((count, self._env.event()))
        return self._waiting[-1][1]

    def advance(self, time: float) -> None:
        self.times.append(time)
        if self._waiting:
            for waiter in [waiter for waiter in self._waiting if waiter[0] <= len(self.times)]:
                self._waiting.remove(waiter)
                waiter[1].succeed()


class _Chip:
    def __init__(self, device: Device, groups: int) -> None:
        self.device, self.env = device, simpy.Environment()
        self.hbm, self.l2 = Channel(device.memory.hbm_rate), Channel(device.memory.l2_rate)
        self.assumed: set[str] = set()
        self._groups = groups
        self._arrivals: list[float] = []
        self._all_arrived = self.env.event()

    def meet(self, arrival: float) -> simpy.Event:
        """An event whose value is the time at which `sync_all` lets the cores go."""
        event = self._all_arrived
        self._arrivals.append(arrival)
        if len(self._arrivals) == self._groups:
            event.succeed(max(self._arrivals) + self.device.launch.sync_all_cycles)
            self._arrivals, self._all_arrived = [], self.env.event()
        return event

    def function_time(self, binding: Binding) -> FunctionTime:
        unit, memo = self.device.vector, binding.trace.memo
        key = (unit, *(address % ADDRESS_PERIOD for address in binding.addresses))
        if key not in memo:
            memo[key] = time_function(binding.trace.body, binding.addresses, unit)
        found: FunctionTime = memo[key]
        self.assumed |= found.assumed
        return found


class _Pipes:
    """The four pipes of one group of cores."""

    def __init__(self, chip: _Chip, group: Group, traffic: dict[int, list[tuple[float, float]]]) -> None:
        self._chip, self._group = chip, group
        self._commands = group.schedule.program.commands
        self._finished = [Progress(chip.env, track.end) for track in group.tracks]
        self._issuing = Progress(chip.env, group.tracks[S].start)
        for process in (
            self._scalar(),
            self._copies(MTE2, traffic[MTE2]),
            self._vector(),
            self._copies(MTE3, traffic[MTE3]),
        ):
            chip.env.process(process)

    def _met(self, needs: Sequence[Need], time: float) -> Generator[simpy.Event, float, float]:
        for pipe, count, _ in needs:
            progress = self._finished[pipe]
            if len(progress.times) < count:
                yield progress.until(count)
            time = max(time, progress.times[count - 1])
        return time

    def _ready(self, operation: Operation) -> Generator[simpy.Event, float, float]:
        if len(self._issuing.times) <= operation.stretch:
            yield self._issuing.until(operation.stretch + 1)
        return (yield from self._met(operation.needs, self._issuing.times[operation.stretch] + operation.offset))

    def _scalar(self) -> Process:
        time = self._group.start
        for stretch in self._group.schedule.stretches:
            time = yield from self._met(stretch.needs, time)
            if stretch.after_sync_all:
                time = yield self._chip.meet(time)
            self._issuing.advance(time)
            time += stretch.cycles
            self._finished[S].advance(time)

    def _vector(self) -> Process:
        track, free = self._group.tracks[V], 0.0
        times: dict[Binding, FunctionTime] = {}
        for operation in self._group.schedule.operations[V]:
            call = self._commands[operation.command]
            assert type(call) is Call
            if call.binding not in times:
                times[call.binding] = self._chip.function_time(call.binding)
            function = times[call.binding]
            ready = yield from self._ready(operation)
            track.start.append(max(ready, free))
            free = max(ready, free - function.overlap) + function.cycles
            self._finished[V].advance(free)

    def _copies(self, pipe: int, traffic: list[tuple[float, float]]) -> Process:
        chip, track, cores = self._chip, self._group.tracks[pipe], len(self._group.cores)
        env, figures = chip.env, chip.device.copies
        free = end = 0.0
        for operation, (l2_bytes, hbm_bytes) in zip(self._group.schedule.operations[pipe], traffic, strict=True):
            assert type(self._commands[operation.command]) is Copy
            start = max(free, (yield from self._ready(operation)))
            if start > env.now:
                yield env.timeout(start - env.now)
            hbm, l2 = chip.hbm.serve(start, hbm_bytes), chip.l2.serve(start, l2_bytes)
            if pipe == MTE3:
                moving, latency = l2_bytes / figures.store_rate, figures.store_latency
            else:
                moving = hbm_bytes / figures.load_miss_rate + (l2_bytes - hbm_bytes) / figures.load_hit_rate
                latency = figures.load_miss_latency if hbm_bytes else figures.load_hit_latency
            free = max(start + max(moving / cores, figures.issue_cycles), hbm.end - latency, l2.end - latency)
            end = max(end, free + latency)
            track.start.append(start)
            track.hbm.append(hbm)
            track.l2.append(l2)
            self._finished[pipe].advance(end)


def simulate(
    programs: Sequence[Program],
    orders: Sequence[Order],
    accesses: GmAccesses,
    device: Device,
    conditions: Conditions,
) -> Timeline:
    launch = device.launch
    first_start = launch.start_cycles + launch.first_launch_cycles * conditions.first_launch
    core_count = sum(len(program.cores) for program in programs)
    traffic = traffic_of(accesses, device.memory, conditions.l2_start)
    planned = []
    for number, (program, order) in enumerate(zip(programs, orders, strict=True)):
        schedule = schedule_of(program, order, device.scalar)
        waves = np.array(program.cores) // launch.cores_per_wave
        by_pipe = {pipe: _by_core(accesses, traffic, number, pipe, len(waves)) for pipe in (MTE2, MTE3)}
        for wave in dict.fromkeys(waves.tolist()):
            last_core = min((wave + 1) * launch.cores_per_wave, core_count) - 1
            members = np.flatnonzero(waves == wave)
            group = Group(
                [program.cores[row] for row in members],
                schedule,
                first_start + last_core * launch.cycles_per_core,
            )
            planned.append((group, {pipe: table[members].sum(axis=0).tolist() for pipe, table in by_pipe.items()}))
    planned.sort(key=lambda pair: pair[0].cores[0])
    chip = _Chip(device, len(planned))
    for group, group_traffic in planned:
        _Pipes(chip, group, group_traffic)
    chip.env.run()
    groups = [group for group, _ in planned]
    # SimPy also returns when every process is blocked. The recorded order rules that out.
    assert all(len(group.tracks[S].end) == len(group.schedule.stretches) for group in groups)
    return Timeline(
        device,
        programs,
        groups,
        max(group.end for group in groups) + launch.finish_cycles,
        frozenset(chip.assumed),
    )


def _by_core(accesses: GmAccesses, traffic: Traffic, program: int, pipe: int, cores: int) -> np.ndarray:
    """L2 and HBM bytes of one pipe's copies: cores x copies x 2."""
    rows = np.flatnonzero((accesses.program == program) & (accesses.pipe == pipe))
    return np.stack([traffic.l2[rows], traffic.hbm[rows]], axis=1).reshape(cores, -1, 2)
