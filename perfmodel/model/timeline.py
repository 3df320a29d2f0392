"""When everything ran: plain records from the simulation. Times are cycles from the start of the task."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from perfmodel.model.device import Device
from perfmodel.model.dtypes import Array
from perfmodel.model.handovers import CoreWait
from perfmodel.model.program import Order, Program


class Dependency(NamedTuple):
    """Work may start only after the first `operations` of `pipe` have finished, because of command number `cause`."""

    pipe: int
    operations: int
    cause: int


class PipeOperation(NamedTuple):
    """A copy or a vector function. The scalar unit issues it `offset` cycles after the start of `segment`."""

    command: int
    segment: int
    offset: float
    dependencies: tuple[Dependency, ...]


class ScalarSegment(NamedTuple):
    """The scalar unit's work between two stalls: the commands from index `command` up to the next segment."""

    command: int
    cycles: float
    dependencies: tuple[Dependency, ...]
    after_sync_all: bool
    wait: CoreWait | None = None
    """The wait for other cores that it starts with."""
    starts_block: bool = False
    """It is the start of a later block, in a launch with more blocks than cores."""


class ScalarCycles(NamedTuple):
    """By command. The first two come before it, and have one more entry for what follows the last."""

    start_up: Array
    """Fetching the arguments, the tiling data, and code that runs for the first time."""
    arithmetic: Array
    """The kernel's own compiled code."""
    own: Array
    """Issuing the command, or carrying it out."""


@dataclass(eq=False)
class Schedule:
    """A program as work for each pipe, with what that work waits for. It holds no absolute times."""

    program: Program
    order: Order
    scalar_cycles: ScalarCycles
    segments: list[ScalarSegment]
    operations: dict[int, list[PipeOperation]]
    signals: list[PipeOperation] = field(default_factory=list)
    """Those to other cores. They take no time on any pipe."""

    @cached_property
    def start_up_cycles(self) -> float:
        """What the scalar unit spends on fetching before it first stalls or gives another pipe any work."""
        firsts = [operations[0].command for operations in self.operations.values() if operations]
        first = min([*firsts, *(segment.command for segment in self.segments[1:2]), len(self.program.commands)])
        return float(self.scalar_cycles.start_up[: first + 1].sum())


class BusyPeriod(NamedTuple):
    """A time in which HBM or L2 serves one copy, for all the cores of a group. `bytes` counts them all."""

    start: float
    end: float
    bytes: float


class MemoryDemand(NamedTuple):
    """What each copy of a pipe asks of HBM and L2, for all the cores of a group together."""

    hbm_bytes: Array
    l2_bytes: Array
    hbm_cycles: Array
    l2_cycles: Array
    hbm_written: Array
    """The part of `hbm_bytes` that is written to HBM. A load causes writes too, when it evicts dirty lines."""


@dataclass(eq=False)
class Track:
    """One pipe's times. Each list has an entry for every operation or, on the scalar pipe, for every segment."""

    start: list[float] = field(default_factory=list)
    end: list[float] = field(default_factory=list)
    demand: MemoryDemand | None = None
    """Only a pipe that copies has one."""
    own: list[float] = field(default_factory=list)
    """How long each copy would hold its pipe if memory were idle. Its latency comes after that."""
    hbm_start: list[float] = field(default_factory=list)
    l2_start: list[float] = field(default_factory=list)

    @cached_property
    def hbm(self) -> list[BusyPeriod]:
        return _busy_periods(self.hbm_start, self.demand.hbm_cycles, self.demand.hbm_bytes) if self.demand else []

    @cached_property
    def l2(self) -> list[BusyPeriod]:
        return _busy_periods(self.l2_start, self.demand.l2_cycles, self.demand.l2_bytes) if self.demand else []


def _busy_periods(starts: list[float], cycles: Array, sizes: Array) -> list[BusyPeriod]:
    return list(map(BusyPeriod, starts, (cycles + starts).tolist(), sizes.tolist()))


@dataclass(eq=False)
class CoreGroup:
    """Cores that start together, run the same program and have the same hits in L2, and so have the same times."""

    cores: list[int]
    schedule: Schedule
    start: float
    tracks: list[Track] = field(init=False)
    switch_cycles: float = 0.0
    """From the issue of the first SIMT function until it can start."""
    thread_floors: dict[str, Array] = field(default_factory=dict)
    """For each call of a SIMT function, the cycles that each thing which may limit it would need by itself."""

    def __post_init__(self) -> None:
        self.tracks = [Track() for _ in self.schedule.program.pipes]

    @property
    def end(self) -> float:
        return max([self.start, *(track.end[-1] for track in self.tracks if track.end)])


class LastSignal(NamedTuple):
    """The signal that completed a handover."""

    group: CoreGroup
    operation: PipeOperation
    arrival: float


@dataclass(eq=False)
class Timeline:
    device: Device
    programs: Sequence[Program]
    groups: Sequence[CoreGroup]
    cycles: float
    """The whole task, from launch to completion."""
    assumed_opcodes: frozenset[str] = frozenset()
    last_signals: dict[int, LastSignal] = field(default_factory=dict)
    """By handover."""

    @property
    def orders(self) -> list[Order]:
        """That of each program."""
        orders = {group.schedule.program: group.schedule.order for group in self.groups}
        return [orders[program] for program in self.programs]
