"""A traced vector function: every instruction it executed, in order, grouped by hardware loop.

This one record gives the machine code, the cycle count and the memory footprint.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from operator import add
from typing import Any, NamedTuple

REGISTER_BYTES = 256
BLOCK_BYTES = 32
UNROLL_ANY = 0
"""Leaves the factor of unrolling to the compiler, as `#pragma unroll` without a count does."""


class Instruction(NamedTuple):
    """What an instruction does, without the numbers that change from one loop trip to the next.

    Registers are named by class: `v3` holds data, `p0` a mask, and `u1` the bytes that one unaligned access
    passes to the next.
    """

    name: str
    """Its row in the instruction table."""
    opcode: str
    """The hardware mnemonic (`VADD`), `MEMBAR` for a barrier, or empty if no instruction is issued."""
    dtype: str
    """The type of the result, or of the elements accessed."""
    dst: tuple[str, ...] = ()
    src: tuple[str, ...] = ()
    """Includes a destination that is also read, as in a multiply-add or a merging move."""
    mask: str | None = None
    source_dtype: str | None = None
    """Set when the sources have another type than the result, as in a cast."""
    mode: str = ""
    """Loads and stores: `norm`, `broadcast`, `unpack`, `unpack4`, `upsample`, `downsample`, `block`, `spread`,
    `deinterleave`, `pack`, `pack4`, `first`, `interleave`, `strided`, `unaligned`, `indexed` or `mask`.
    Barriers: `store_load`, `load_store`, `store_store` or `all`. Otherwise a variant, such as a rounding mode."""
    pointer: int | None = None
    """For a UB access: which of the call's addresses it is relative to."""
    post_update: bool = False
    options: tuple[int, ...] = ()
    """Fixed settings that change the result and not the time, such as saturation."""


class Step(NamedTuple):
    """One executed instruction."""

    instruction: Instruction
    values: tuple[int, ...] = ()
    """Scalar operands. An access has its byte offset first; a `strided` one then has its stride in blocks.
    For timing, an `indexed` one may be given its passes over the banks there."""
    site: str = ""


class LoopForm(NamedTuple):
    """What the source tells the compiler about a loop. It changes the time, and never the values."""

    unroll: int = 1
    is_constant: bool = False
    """The trip count is known at compile time."""


class Loop(NamedTuple):
    """A hardware loop: what each trip executed. It may have no trips."""

    trips: Sequence[Sequence[Step | Loop]]
    form: LoopForm = LoopForm()


Body = Sequence[Step | Loop]


class AlikeTrips(NamedTuple):
    """Consecutive trips that differ only in their steps' values, which grow evenly. Loops in them list every trip."""

    first: Body
    strides: Sequence[tuple[int, ...]]
    """For each step of `first`, in program order: how much each of its values grows from one trip to the next."""
    times: int

    def trip(self, number: int) -> Body:
        return _advanced(self.first, iter(self.strides), number) if number else self.first


class FoldedTrips(Sequence[Body]):
    """A long loop's trips. Code that goes by `parts` takes the same time however many there are."""

    def __init__(self, parts: list[Body | AlikeTrips]) -> None:
        self.parts = parts

    @cached_property
    def _written_out(self) -> list[Body]:
        trips: list[Body] = []
        for part in self.parts:
            trips += map(part.trip, range(part.times)) if isinstance(part, AlikeTrips) else [part]
        return trips

    def __len__(self) -> int:
        return sum(part.times if isinstance(part, AlikeTrips) else 1 for part in self.parts)

    def __iter__(self) -> Iterator[Body]:
        return iter(self._written_out)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice) and index.start is index.step is None:
            return self._first(index.indices(len(self))[1])
        is_first = index == 0 and bool(self.parts) and not isinstance(self.parts[0], AlikeTrips)
        return self.parts[0] if is_first else self._written_out[index]

    def _first(self, count: int) -> Sequence[Body]:
        parts: list[Body | AlikeTrips] = []
        for part in self.parts:
            if count > 0:
                parts.append(part._replace(times=min(part.times, count)) if isinstance(part, AlikeTrips) else part)
            count -= part.times if isinstance(part, AlikeTrips) else 1
        return FoldedTrips(parts)


def parts_of(loop: Loop) -> Sequence[Body | AlikeTrips]:
    return loop.trips.parts if isinstance(loop.trips, FoldedTrips) else loop.trips


def advanced(step: Step, strides: tuple[int, ...], trips: int) -> Step:
    """The step as it is so many trips later."""
    if not any(strides):
        return step
    return Step(step.instruction, tuple(map(add, step.values, map(trips.__mul__, strides))), step.site)


def _advanced(body: Body, strides: Iterator[tuple[int, ...]], trips: int) -> Body:
    return [
        advanced(node, next(strides), trips)
        if isinstance(node, Step)
        else Loop([_advanced(trip, strides, trips) for trip in node.trips], node.form)
        for node in body
    ]


def steps_of(body: Body) -> Iterator[Step]:
    """Every executed instruction, in program order."""
    for node in body:
        if isinstance(node, Loop):
            for trip in node.trips:
                yield from steps_of(trip)
        else:
            yield node
