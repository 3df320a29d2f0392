"""The SimPy processes: the pipes of a group of cores, and what all groups share.

Pipes hand queue slots and flags to each other through `Progress`. A process works out its own times as far ahead
as it can, and yields to the clock only to meet another pipe or to take its turn at the shared memory.
The loops compare with `if`, because calls of `max` would take a fifth of their time.
"""

from __future__ import annotations

from collections.abc import Generator, Mapping, Sequence

import simpy

from perfmodel.engine.timing.groups import CopyCosts
from perfmodel.engine.timing.memory_system import MemorySystem
from perfmodel.engine.timing.vector_unit import FunctionTime
from perfmodel.model.device import Device
from perfmodel.model.pipes import S
from perfmodel.model.timeline import Group, Need, Operation

Process = Generator[simpy.Event, float, None]


class Progress:
    """A pipe's times as they become known, and the other pipes that wait to know one."""

    def __init__(self, env: simpy.Environment, times: list[float]) -> None:
        self.times, self._env = times, env
        self.awaited: dict[int, simpy.Event] = {}

    def until(self, count: int) -> simpy.Event:
        if count not in self.awaited:
            self.awaited[count] = simpy.Event(self._env)
        return self.awaited[count]

    def advance(self, time: float) -> None:
        self.times.append(time)
        if len(self.times) in self.awaited:
            self.awaited.pop(len(self.times)).succeed()


class Chip:
    def __init__(self, device: Device, groups: int) -> None:
        self.device, self.env = device, simpy.Environment()
        self.memory = MemorySystem(self.env, device.memory)
        self._groups, self._sync_cycles = groups, device.launch.sync_all_cycles
        self._arrivals: list[float] = []
        self._all_arrived = self.env.event()

    def meet(self, arrival: float) -> simpy.Event:
        """An event whose value is the time at which `sync_all` lets the cores go."""
        event = self._all_arrived
        self._arrivals.append(arrival)
        if len(self._arrivals) == self._groups:
            event.succeed(max(self._arrivals) + self._sync_cycles)
            self._arrivals, self._all_arrived = [], self.env.event()
        return event


class Pipes:
    """Fills in a group's tracks as the chip's clock runs."""

    def __init__(self, chip: Chip, group: Group) -> None:
        self._chip, self._group = chip, group
        self._finished = [Progress(chip.env, track.end) for track in group.tracks]
        self._issuing = Progress(chip.env, group.tracks[S].start)

    def start(
        self, functions: Mapping[int, Sequence[FunctionTime]], costs: Mapping[int, CopyCosts], cold_cycles: float
    ) -> None:
        """`functions` has the vector pipes' work and `costs` that of the pipes that copy."""
        self._chip.env.process(self._scalar())
        for pipe in self._group.schedule.operations:
            is_load = not self._chip.device.stores_to_gm(pipe)
            self._chip.env.process(
                self._copies(pipe, costs[pipe], is_load, cold_cycles * is_load)
                if pipe in costs
                else self._vector(pipe, functions[pipe])
            )

    def _met(self, needs: Sequence[Need], time: float) -> float | simpy.Event:
        """When `needs` are met, from `time` on; or, if that is not yet known, an event after which to ask again."""
        for pipe, count, _ in needs:
            times = self._finished[pipe].times
            if len(times) < count:
                return self._finished[pipe].until(count)
            if times[count - 1] > time:
                time = times[count - 1]
        return time

    def _ready(self, operation: Operation) -> float | simpy.Event:
        _, stretch, offset, needs = operation
        starts = self._issuing.times
        if len(starts) <= stretch:
            return self._issuing.until(stretch + 1)
        return self._met(needs, starts[stretch] + offset) if needs else starts[stretch] + offset

    def _scalar(self) -> Process:
        free = self._group.start
        for stretch in self._group.schedule.stretches:
            while isinstance(start := self._met(stretch.needs, free), simpy.Event):
                yield start
            if stretch.after_sync_all:
                start = yield self._chip.meet(start)
            free = start + stretch.cycles
            self._issuing.advance(start)
            self._finished[S].advance(free)

    def _vector(self, pipe: int, functions: Sequence[FunctionTime]) -> Process:
        starts, finish, free = self._group.tracks[pipe].start, self._finished[pipe].advance, 0.0
        for operation, function in zip(self._group.schedule.operations[pipe], functions, strict=True):
            while isinstance(ready := self._ready(operation), simpy.Event):
                yield ready
            starts.append(ready if ready > free else free)
            free -= function.overlap
            free = (ready if ready > free else free) + function.cycles
            finish(free)

    def _copies(self, pipe: int, costs: CopyCosts, is_load: bool, cold_cycles: float) -> Process:
        memory, track, finish = self._chip.memory, self._group.tracks[pipe], self._finished[pipe].advance
        assert track.demand is not None
        columns = (*costs, track.demand.hbm_cycles.tolist(), track.demand.l2_cycles.tolist())
        free = end = 0.0
        for operation, own, latency, hbm, l2 in zip(self._group.schedule.operations[pipe], *columns, strict=True):
            while isinstance(start := self._ready(operation), simpy.Event):
                yield start
            if free > start:
                start = free
            turn = memory.turn_at(start)
            hbm_ahead, l2_ahead = turn.hbm_cycles, turn.l2_cycles
            turn.hbm_cycles, turn.l2_cycles = hbm_ahead + hbm, l2_ahead + l2
            yield turn
            if not turn.is_served:
                memory.serve(turn, start)

            sent = free = start + own
            served = turn.l2_start + turn.l2_cycles
            # Hits queue behind the misses ahead of them. Only a store that L2 absorbs does not.
            if (hbm or is_load) and turn.hbm_start + turn.hbm_cycles > served:
                served = turn.hbm_start + turn.hbm_cycles
            if hbm and is_load:
                sent += turn.queueing
            # A backlog holds the pipe, except for the one latency's worth that it can keep in flight.
            if served - latency > free:
                free = served - latency
            arrival = (sent if sent > served else served) + latency + cold_cycles
            if arrival > end:
                end = arrival
            cold_cycles = 0.0
            track.start.append(start)
            track.hbm_start.append(turn.hbm_start + hbm_ahead if hbm else start)
            track.l2_start.append(turn.l2_start + l2_ahead)
            finish(end)
