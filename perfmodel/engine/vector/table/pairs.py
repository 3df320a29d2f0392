"""The two-register form of 64-bit types: 64 elements, low words in one register and high words in another.

A row runs unchanged on registers of twice the length. Masks and 32-bit operands stand for the low words.
"""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy

from perfmodel.engine.native.builder import Operand, Value
from perfmodel.engine.vector.table.movement import deinterleaved, interleaved
from perfmodel.engine.vector.table.row import InstructionInputs
from perfmodel.model.dtypes import uint64
from perfmodel.model.vector.ir import Instruction

_WORDS = 64


def split(results: list[Value], instruction: Instruction) -> list[Value]:
    """Splits 64-bit results over the destination registers: into low and high words, or into the low words alone."""
    words = deinterleaved(_WORDS)[: 1 + (len(instruction.dst) > len(results))]
    return [result.view("u32").take(order) for result in results for order in words]


def doubled(x: InstructionInputs) -> InstructionInputs:
    long = copy(x)
    long.register_bytes = 2 * x.register_bytes
    long.spread_over = []
    long.sources = list(_joined_sources(x.sources, x.settings.pairs))
    long.real_sources = list(_joined_sources(x.real_sources, x.settings.pairs))
    long.mask, long.mask_tags = (mask and _joined(mask) for mask in (x.mask, x.mask_tags))
    if x.instruction.mode == "indexed":
        long.source_dtype = uint64
    return long


def _joined_sources(registers: list[Value], pairs: int) -> Iterator[Value]:
    remaining = iter(registers)
    for position, low in enumerate(remaining, 1):
        yield _joined(low, next(remaining).view("u32")) if pairs >> position & 1 else _joined(low)


def _joined(low: Value, high: Operand = 0) -> Value:
    first, second = interleaved(_WORDS)
    return low.view("u32").take(first + second, high).view("u8")
