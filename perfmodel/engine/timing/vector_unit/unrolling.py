"""The loops that the vendor's compiler makes of those in the source: without invariants, unrolled, or written out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from perfmodel.engine.timing.vector_unit.blocks import Lap
from perfmodel.engine.timing.vector_unit.hoisting import hoist_invariants, instructions_of, renamed
from perfmodel.engine.timing.vector_unit.shortening import ShortenedTrips, shortened
from perfmodel.model.device.vector_unit import Window
from perfmodel.model.vector.ir import UNROLL_ANY, Body, Instruction, Loop, Step

# These are LLVM's defaults for a loop whose count is known only at run time. The vendor's compiler is built on LLVM.
_DEFAULT_FACTOR = 8
_LONGEST_DEFAULT_TRIP = 150

_Code = tuple[Instruction, ...]


def with_compiled_loops(body: Body, window: Window) -> Body:
    if Loop not in map(type, body):
        return body
    compiled: list[Step | Loop] = []
    for node in body:
        if isinstance(node, Step):
            compiled.append(node)
            continue
        short = shortened(node, _largest_factor(node))
        hoisted, trips = hoist_invariants([with_compiled_loops(trip, window) for trip in short])
        compiled += [*hoisted, *_unrolled(trips, short.laps, _factor(node, trips), node.form.is_constant, window)]
    return compiled


def _largest_factor(loop: Loop) -> int:
    """A multiple of `_factor`, whatever the trips hold."""
    if loop.form.unroll != UNROLL_ANY:
        return max(loop.form.unroll, 1)
    return max(len(loop.trips), 1) if loop.form.is_constant else _DEFAULT_FACTOR


def _factor(loop: Loop, trips: Sequence[Body]) -> int:
    if loop.form.unroll != UNROLL_ANY or not trips:
        return max(loop.form.unroll, 1)
    if loop.form.is_constant:
        return len(trips)
    factor = 1 if Loop in map(type, trips[0]) else _DEFAULT_FACTOR
    while factor > 1 and factor * len(trips[0]) > _LONGEST_DEFAULT_TRIP:
        factor //= 2
    return factor


def _unrolled(trips: Sequence[Body], laps: Sequence[Lap], factor: int, is_constant: bool, window: Window) -> Body:
    """A loop over groups of `factor` trips, then a loop over the trips left. A single group needs no loop."""
    if not laps and (len(trips) == factor > 1 or (is_constant and len(trips) <= factor)):
        return _merged(trips, window)
    if factor == 1:
        return [Loop(ShortenedTrips(trips, laps) if laps else trips)]
    grouped = len(trips) - len(trips) % factor
    groups = [_merged(trips[first : first + factor], window) for first in range(0, grouped, factor)]
    in_groups = [Lap(start // factor, length // factor, times) for start, length, times in laps]
    parts = ((groups, in_groups), (trips[grouped:], in_groups[:0]))
    return [node for part, own in parts if part for node in _unrolled(part, own, 1, is_constant, window)]


def _merged(trips: Sequence[Body], window: Window) -> list[Step | Loop]:
    """The compiler interleaves unrolled trips, each in its own registers, where dependences allow that."""
    copies = [[node for node in trip if isinstance(node, Step)] for trip in trips]
    code = instructions_of(copies[0]) if len(copies) > 1 else ()
    are_alike = all(
        len(copy) == len(trip) and instructions_of(copy) == code for copy, trip in zip(copies, trips, strict=True)
    )
    width = _interleaved_trips(code, window) if code and are_alike else 1
    if width == 1:
        return [node for trip in trips for node in trip]
    merged: list[Step | Loop] = []
    for first in range(0, len(copies), width):
        together = copies[first : first + width]
        for same_steps, instructions in zip(
            zip(*together, strict=True), _renamed_code(code, len(together)), strict=True
        ):
            merged += [Step(new, values, site) for (_, values, site), new in zip(same_steps, instructions, strict=True)]
    return merged


def _reads(instruction: Instruction) -> set[str]:
    return {*instruction.src, instruction.mask or ""} - {""}


def _inputs(code: _Code) -> set[str]:
    """The registers whose values come from before a trip."""
    live: set[str] = set()
    for instruction in reversed(code):
        live = live.difference(instruction.dst) | _reads(instruction)
    return live


@lru_cache(maxsize=256)
def _interleaved_trips(code: _Code, window: Window) -> int:
    """As many as fit in the registers, or one if there is a barrier or a recurrence of several instructions."""
    inputs = _inputs(code)
    carried = inputs.intersection(name for instruction in code for name in instruction.dst)
    users = Counter(name for instruction in code for name in _reads(instruction).union(instruction.dst))
    if any(instruction.opcode == "MEMBAR" for instruction in code) or any(users[name] > 1 for name in carried):
        return 1
    live: set[str] = set()
    most = 1
    for instruction in reversed(code):
        live = live.difference(instruction.dst) | _reads(instruction) - inputs
        most = max(most, sum(name.startswith("v") for name in live))
    return max((window.vector_registers - sum(name.startswith("v") for name in inputs)) // most, 1)


@lru_cache(maxsize=256)
def _renamed_code(code: _Code, copies: int) -> list[_Code]:
    """Each instruction in each copy's registers. The last copy keeps the names that later code reads."""
    own = {name for instruction in code for name in instruction.dst} - _inputs(code)
    names = [{name: f"{name}.{copy}" for name in own} for copy in range(copies - 1)]
    return [(*(renamed(instruction, each) for each in names), instruction) for instruction in code]
