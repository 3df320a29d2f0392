"""The form in which the scheduler takes a function: basic blocks of micro-operations, and loops around them.

Blocks and loops compare by identity, since equal ones are shared between the trips of a loop.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from perfmodel.engine.timing.vector_unit.banks import PLAIN_LOAD, PLAIN_STORE, Reservation
from perfmodel.engine.timing.vector_unit.opcodes import RENAME, STORE


class MicroOp(NamedTuple):
    """A hardware operation: the fields of its `OpTiming`, then its operands as register numbers."""

    kind: int
    pipeline: int
    ports: int
    interval: int
    latency: int
    slow_bypass: bool
    result_delay: int
    slow_result_delay: int
    dispatch_wait: int
    reads: tuple[int, ...]
    writes: tuple[int, ...]
    access: int
    """For a load or store, an index into its `PlacedBlock`'s reservations. It is negative for a spill."""
    mode: str
    opcode: str
    site: str
    takes: int = 0
    """Physical registers that it needs at dispatch."""
    frees: int = 0
    """Physical registers that are dead once it has started."""


@dataclass(eq=False)
class BasicBlock:
    """Straight-line code."""

    operations: list[MicroOp]

    @cached_property
    def instructions(self) -> int:
        """How many of its operations are fetched. Ask only once its spills have been added."""
        return sum(operation.kind != RENAME for operation in self.operations)


@dataclass(eq=False, slots=True)
class PlacedBlock:
    """A basic block whose accesses have addresses, and so reserve particular banks."""

    block: BasicBlock
    reservations: tuple[Reservation, ...]

    def reservation_of(self, access: MicroOp) -> Reservation:
        if access.access >= 0:
            return self.reservations[access.access]
        return PLAIN_STORE if access.kind == STORE else PLAIN_LOAD


class Lap(NamedTuple):
    """So many trips of a loop, from the one at `start`, run `times` times over."""

    start: int
    length: int
    times: int


@dataclass(eq=False, slots=True)
class HardwareLoop:
    """What each trip of a loop runs."""

    trips: tuple[tuple[PlacedBlock | HardwareLoop, ...], ...]
    laps: tuple[Lap, ...] = ()
