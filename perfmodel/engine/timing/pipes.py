"""The SimPy processes: the pipes of a group of cores, and what all groups share.

A pipe learns when another pipe's operation ends through `KnownTimes`. A process works out its own times as far ahead
as it can. It yields to the clock only when it needs a time that is not yet known, or uses the shared memory.
The loops compare with `if`, because calls of `max` would take a fifth of their time.
"""

from __future__ import annotations

from collections.abc import Generator, Mapping, Sequence
from itertools import pairwise

import numpy as np
import simpy

from perfmodel.engine.timing.groups import CopyCosts
from perfmodel.engine.timing.handovers import HandoverTimes
from perfmodel.engine.timing.memory_system import MemorySystem
from perfmodel.engine.timing.vector_unit import FunctionTime
from perfmodel.model.device import Device
from perfmodel.model.dtypes import Array
from perfmodel.model.pipes import S
from perfmodel.model.thread_calls import ThreadCall
from perfmodel.model.timeline import CoreGroup, Dependency, MemoryDemand, PipeOperation, ScalarSegment

Process = Generator[simpy.Event, float, None]
_Waiting = tuple[int, int, float, tuple[Dependency, ...]]
"""A `PipeOperation`, or in the same form, the scalar unit at the end of a segment."""


class KnownTimes:
    """A pipe's times as they become known, and the other pipes that wait to know one."""

    def __init__(self, env: simpy.Environment, times: list[float]) -> None:
        self.times, self._env = times, env
        self.awaited: dict[int, simpy.Event] = {}

    def until(self, count: int) -> simpy.Event:
        event = self.awaited.get(count)
        if event is None:
            event = self.awaited[count] = simpy.Event(self._env)
        return event

    def advance(self, time: float) -> None:
        self.times.append(time)
        if self.awaited and len(self.times) in self.awaited:
            self.awaited.pop(len(self.times)).succeed()


class SharedResources:
    """What all cores share: the clock, HBM and L2, their handovers, and the barrier behind `sync_all`."""

    def __init__(self, device: Device, groups: Sequence[CoreGroup]) -> None:
        self.device, self.env = device, simpy.Environment()
        self.memory = MemorySystem(self.env, device)
        self.handovers = HandoverTimes(self.env, device, groups)
        self.cores = sum(len(group.cores) for group in groups)
        self._groups, self._sync_cycles = len(groups), device.launch.sync_all_cycles
        self._arrivals: list[float] = []
        self._all_arrived = self.env.event()

    def arrive_at_sync_all(self, arrival: float) -> simpy.Event:
        """An event whose value is the time at which `sync_all` lets the cores go."""
        event = self._all_arrived
        self._arrivals.append(arrival)
        if len(self._arrivals) == self._groups:
            event.succeed(max(self._arrivals) + self._sync_cycles)
            self._arrivals, self._all_arrived = [], self.env.event()
        return event


class PipeProcesses:
    """Fills in a group's tracks as the chip's clock runs."""

    def __init__(self, shared: SharedResources, group: CoreGroup) -> None:
        self._shared, self._group = shared, group
        self._finished = [KnownTimes(shared.env, track.end) for track in group.tracks]
        self._issuing = KnownTimes(shared.env, group.tracks[S].start)
        self._segment_starts, self._ends = self._issuing.times, [track.end for track in group.tracks]

    def start(
        self, functions: Mapping[int, Sequence[FunctionTime]], costs: Mapping[int, CopyCosts], cold_cycles: float
    ) -> None:
        """Starts a process for each pipe. `cold_cycles` delays the first load."""
        self._shared.env.process(self._scalar())
        for signal in self._group.schedule.signals:
            self._shared.env.process(self._signal(signal))
        for pipe in self._group.schedule.operations:
            is_load = not self._shared.device.stores_to_gm(pipe)
            self._shared.env.process(
                self._copies(pipe, costs[pipe], is_load, cold_cycles * is_load)
                if pipe in costs
                else (self._threads if self._group.tracks[pipe].demand else self._vector)(pipe, functions[pipe])
            )

    def _ready(self, operation: _Waiting) -> float | simpy.Event:
        """When it is issued and its dependencies are met. Until that is known, an event after which to ask again."""
        _, segment, offset, dependencies = operation
        if segment >= len(self._segment_starts):
            return self._issuing.until(segment + 1)
        time = self._segment_starts[segment] + offset
        for pipe, count, _ in dependencies:
            ends = self._ends[pipe]
            if count > len(ends):
                return self._finished[pipe].until(count)
            if ends[count - 1] > time:
                time = ends[count - 1]
        return time

    def _scalar(self) -> Process:
        segments, dealt = self._group.schedule.segments, self._group.start
        self._begin_segment(segments[0], self._group.start)
        for number, (before, segment) in enumerate(pairwise(segments)):
            resuming = segment.command, number, before.cycles, segment.dependencies
            while not isinstance(start := self._ready(resuming), float):
                yield start
            if segment.after_sync_all:
                start = yield self._shared.arrive_at_sync_all(start)
            elif segment.wait:
                arrival = yield self._shared.handovers.completion(segment.wait)
                start = max(start, arrival + self._shared.handovers.time_to_notice(segment.wait))
            elif segment.starts_block:
                dealt += self._shared.device.dealing_cycles
                start = max(start + self._shared.device.launch.block_cycles, dealt)
            self._begin_segment(segment, start)

    def _begin_segment(self, segment: ScalarSegment, start: float) -> None:
        self._issuing.advance(start)
        self._finished[S].advance(start + segment.cycles)

    def _signal(self, signal: PipeOperation) -> Process:
        while not isinstance(ready := self._ready(signal), float):
            yield ready
        self._shared.handovers.fire(self._group, signal, ready)

    def _vector(self, pipe: int, functions: Sequence[FunctionTime]) -> Process:
        starts, finish, free = self._group.tracks[pipe].start, self._finished[pipe].advance, 0.0
        for operation, function in zip(self._group.schedule.operations[pipe], functions, strict=True):
            while not isinstance(ready := self._ready(operation), float):
                yield ready
            starts.append(ready if ready > free else free)
            free -= function.overlap
            free = (ready if ready > free else free) + function.cycles
            finish(free)

    def _threads(self, pipe: int, functions: Sequence[FunctionTime]) -> Process:
        """A vector pipe that runs SIMT functions too. They ask the memory for all their lines when they start."""
        memory, track, free = self._shared.memory, self._group.tracks[pipe], 0.0
        switching = self._group.switch_cycles
        assert track.demand is not None
        columns = (functions, track.demand.hbm_cycles.tolist(), track.demand.l2_cycles.tolist())
        for operation, function, hbm, l2 in zip(self._group.schedule.operations[pipe], *columns, strict=True):
            while not isinstance(ready := self._ready(operation), float):
                yield ready
            if switching and type(self._group.schedule.program.commands[operation.command]) is ThreadCall:
                ready = max(ready, self._issuing.times[operation.segment] + operation.offset + switching)
                switching = 0.0
            hbm_start = l2_start = start = max(ready, free)
            free = max(ready, free - function.overlap) + function.cycles
            if l2:
                batch = memory.batch_at(start)
                hbm_ahead, l2_ahead = batch.hbm_cycles, batch.l2_cycles
                batch.hbm_cycles, batch.l2_cycles = hbm_ahead + hbm, l2_ahead + l2
                yield batch
                if not batch.is_served:
                    memory.serve(batch, start)
                hbm_start, l2_start = batch.hbm_start + hbm_ahead if hbm else start, batch.l2_start + l2_ahead
                free = max(free, batch.l2_end, batch.hbm_end * bool(hbm))
            track.start.append(start)
            track.hbm_start.append(hbm_start)
            track.l2_start.append(l2_start)
            self._finished[pipe].advance(free)

    def _copies(self, pipe: int, costs: CopyCosts, is_load: bool, cold_cycles: float) -> Process:
        memory, track, finish = self._shared.memory, self._group.tracks[pipe], self._finished[pipe].advance
        assert track.demand is not None
        memory_costs = (track.demand.hbm_cycles, track.demand.l2_cycles, *self._precedence(track.demand, is_load))
        columns = (self._group.schedule.operations[pipe], *costs, *(column.tolist() for column in memory_costs))
        starts, hbm_starts, l2_starts, free, end = track.start, track.hbm_start, track.l2_start, 0.0, 0.0
        stored = 0.0
        for operation, own, latency, hbm, l2, deferred, longest in zip(*columns, strict=True):
            while not isinstance(start := self._ready(operation), float):
                yield start
            if free > start:
                start = free
            batch = memory.batch_at(start)
            hbm_ahead, l2_ahead = batch.hbm_cycles, batch.l2_cycles
            batch.hbm_cycles, batch.l2_cycles = hbm_ahead + hbm, l2_ahead + l2
            batch.deferred_cycles += deferred
            yield batch
            if not batch.is_served:
                memory.serve(batch, start)

            sent = free = start + own
            if is_load:
                # Even a load that hits waits for HBM's earlier requests.
                served = batch.hbm_end - batch.deferred_cycles
                if hbm:
                    sent += batch.queueing
            elif hbm:
                served = (start if start > stored else stored) + longest
                stored = served = served if served < batch.hbm_end else batch.hbm_end
            else:
                served = 0.0
            if batch.l2_end > served:
                served = batch.l2_end
            # While memory is behind, the pipe cannot run further ahead of it than one latency.
            if served - latency > free:
                free = served - latency
            arrival = (sent if sent > served else served) + latency + cold_cycles
            if arrival > end:
                end = arrival
            cold_cycles = 0.0
            starts.append(start)
            hbm_starts.append(batch.hbm_start + hbm_ahead if hbm else start)
            l2_starts.append(batch.l2_start + l2_ahead)
            finish(end)

    def _precedence(self, demand: MemoryDemand, is_load: bool) -> tuple[Array, Array]:
        """For each copy: its cycles of HBM that loads go ahead of, and as a store, the longest that HBM takes over it.

        The last store waits its turn, since the task does not end before HBM has done the work that came before.
        """
        memory, longest = self._shared.device.memory, np.full(len(demand.hbm_cycles), np.inf)
        if is_load:
            return demand.hbm_written * (memory.hbm_write_cost / memory.reached_hbm_rate), longest
        if memory.store_share:
            longest[:-1] = demand.hbm_cycles[:-1] * (self._shared.cores / len(self._group.cores) / memory.store_share)
        return demand.hbm_cycles, longest
