"""The time of one call of a vector function."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from perfmodel.engine.timing.vector_unit.lowering import LoweredFunction, lower
from perfmodel.engine.timing.vector_unit.scheduler import Scheduler
from perfmodel.model.device.vector_unit import VectorUnit
from perfmodel.model.vector.ir import Body


@dataclass(frozen=True)
class FunctionTime:
    cycles: float
    """From its start to its completion, with no other function before it."""
    overlap: float
    """How many of those cycles are hidden when it directly follows another function."""
    assumed: frozenset[str]
    """Opcodes in it whose timing is assumed, not published."""
    spills: int = 0
    """How many values did not fit in the registers, at the point of the highest pressure."""


def time_function(body: Body, addresses: Sequence[int], unit: VectorUnit) -> FunctionTime:
    """Times `body` with its pointers at the UB byte `addresses`."""
    function = lower(body, addresses, unit)
    return summarise(function, Scheduler(function, unit).run(), unit)


def summarise(function: LoweredFunction, cycles: float, unit: VectorUnit) -> FunctionTime:
    overlap = min(unit.overlap_cycles, unit.start_cycles + unit.drain_cycles)
    return FunctionTime(cycles, overlap, function.assumed, function.pressure.spills)
