"""When everything ran: plain records from the simulation. Times are cycles from the start of the task."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from perfmodel.model.device import Device
from perfmodel.model.dtypes import Array
from perfmodel.model.program import Order, Program


class Need(NamedTuple):
    """The first `operations` of `pipe` must have finished, because of the command at index `cause`."""

    pipe: int
    operations: int
    cause: int


class Operation(NamedTuple):
    """A copy or a vector function. The scalar unit hands it over `offset` cycles into one of its stretches."""

    command: int
    stretch: int
    offset: float
    needs: tuple[Need, ...]


class Stretch(NamedTuple):
    """Scalar work without a stall: the commands from index `command` up to the next stretch."""

    command: int
    cycles: float
    needs: tuple[Need, ...]
    after_sync_all: bool


@dataclass(eq=False)
class Schedule:
    """A program as work for each pipe, with what that work waits for. It holds no absolute times."""

    program: Program
    order: Order
    stretches: list[Stretch]
    operations: dict[int, list[Operation]]


class Service(NamedTuple):
    """A spell in which HBM or L2 works for one copy of every core in a group. `bytes` is their sum."""

    start: float
    end: float
    bytes: float


class Demand(NamedTuple):
    """What each copy of a pipe asks of HBM and L2, for all the cores of a group together."""

    hbm_bytes: Array
    l2_bytes: Array
    hbm_cycles: Array
    l2_cycles: Array
    hbm_written: Array
    """The part of `hbm_bytes` that is written. Loads have one too: the dirty lines that they evict."""


@dataclass(eq=False)
class Track:
    """One pipe's times, parallel to its operations or, for the scalar pipe, its stretches."""

    start: list[float] = field(default_factory=list)
    end: list[float] = field(default_factory=list)
    demand: Demand | None = None
    """Only a pipe that copies has one."""
    own: list[float] = field(default_factory=list)
    """How long each copy would hold its pipe if memory were idle. Its latency comes after that."""
    hbm_start: list[float] = field(default_factory=list)
    l2_start: list[float] = field(default_factory=list)

    @cached_property
    def hbm(self) -> list[Service]:
        return _services(self.hbm_start, self.demand.hbm_cycles, self.demand.hbm_bytes) if self.demand else []

    @cached_property
    def l2(self) -> list[Service]:
        return _services(self.l2_start, self.demand.l2_cycles, self.demand.l2_bytes) if self.demand else []


def _services(starts: list[float], cycles: Array, sizes: Array) -> list[Service]:
    return list(map(Service, starts, (cycles + starts).tolist(), sizes.tolist()))


@dataclass(eq=False)
class Group:
    """Cores that start together, run the same program and find the same in L2, and so have the same times."""

    cores: list[int]
    schedule: Schedule
    start: float
    tracks: list[Track] = field(init=False)

    def __post_init__(self) -> None:
        self.tracks = [Track() for _ in self.schedule.program.pipes]

    @property
    def end(self) -> float:
        return max([self.start, *(track.end[-1] for track in self.tracks if track.end)])


@dataclass(eq=False)
class Timeline:
    device: Device
    programs: Sequence[Program]
    groups: Sequence[Group]
    cycles: float
    """The whole task, from launch to completion."""
    assumed_opcodes: frozenset[str] = frozenset()
