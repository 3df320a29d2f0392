"""Tags for kernels that pack fields into a lane: masks and shifts keep undefined bytes away from the other bytes.

A run without data looks only at constants. It thus finds at least the undefined bytes that any core finds with data.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from perfmodel.engine.native.builder import Value
from perfmodel.engine.native.context import Word
from perfmodel.engine.vector.table.row import InstructionInputs, lane_tags, merged_tags, source_tags, unsigned


def constant_lanes(x: InstructionInputs) -> Value | None:
    """The scalar operand in every lane, as bytes. None if it is only known at run time."""
    if x.settings.argument >= 0:
        return None
    return x.scalar.to(unsigned(x.dtype.size)).splat(x.lanes()).view("u8")


def bits_of_and(x: InstructionInputs) -> Value | None:
    known = [bits for bits in x.possible_bits if bits is not None]
    return reduce(lambda a, b: a & b, known) if known else None


def and_tags(x: InstructionInputs) -> Value:
    tags, possible = merged_tags(x).view("u8"), bits_of_and(x)
    kept = tags if possible is None else possible.differs(0).choose(tags, 0)
    lacks_data = x.code.context.word(Word.HAS_DATA).equals(0).to("u8").splat(x.register_bytes)
    for own_tags, values in zip(x.sources, x.real_sources, strict=True):
        is_defined_zero = (own_tags.view("u8") | values.view("u8") | lacks_data).equals(0)
        kept = is_defined_zero.choose(0, kept)
    return x.zeroing(kept.view(unsigned(x.dtype.size)))


def shifted_tags(shift: Callable[..., Value], x: InstructionInputs) -> Value:
    """A byte of the result is undefined if the shift moves an undefined bit into it."""
    if x.settings.pairs or (count := constant_lanes(x)) is None:
        return lane_tags(x)
    lanes, tags, possible = unsigned(x.dtype.size), x.sources[0].view("u8"), x.possible_bits[0]
    undefined = tags.differs(0).choose(tags.like(0xFF) if possible is None else possible, 0)
    is_reached = shift(x, undefined.view(lanes), count.view(lanes)).view("u8").differs(0)
    return x.zeroing(is_reached.choose(source_tags(x, x.dtype.size).view("u8"), 0).view(lanes))
