"""Rows that combine lanes, in the hardware's order: a balanced tree over neighbours."""

from __future__ import annotations

import math
from collections.abc import Callable

from perfmodel.engine.native.builder import Value
from perfmodel.engine.vector.table.row import (
    FLOATS,
    WIDE_INTEGERS,
    InstructionInputs,
    TableRow,
    active_lanes,
    decode,
    encode,
    repeated,
    source_tags,
)

_BLOCKS = 8
_TYPES = {"register": FLOATS + WIDE_INTEGERS, "block": (*FLOATS, "i16", "u16", "i32", "u32"), "pair": FLOATS}


def _tree(lanes: Value, combine: Callable[[Value, Value], Value], results: int) -> Value:
    while lanes.lanes > results:
        lanes = combine(lanes.take(range(0, lanes.lanes, 2)), lanes.take(range(1, lanes.lanes, 2)))
    return lanes


def _results(x: InstructionInputs, span: str) -> int:
    return {"register": 1, "block": _BLOCKS, "pair": x.lanes() // 2}[span]


def _sum(x: InstructionInputs, span: str) -> Value:
    def add(a: Value, b: Value) -> Value:
        return decode(encode(a + b, x.dtype, saturate=x.dtype.is_float and bool(x.settings.saturate)), x.dtype)

    numbers = decode(x.zeroing(x.raw(0)), x.source_dtype)
    sums = _tree(numbers if x.dtype.is_float else numbers.to(x.dtype.name), add, _results(x, span))
    return encode(sums, x.dtype).padded(x.lanes())


def _extreme(x: InstructionInputs, span: str, largest: bool) -> Value:
    numbers = decode(x.raw(0), x.dtype)
    if x.dtype.is_float:
        neutral = -math.inf if largest else math.inf
    else:
        lowest = -(1 << numbers.bits - 1) if x.dtype.is_signed else 0
        neutral = lowest if largest else ~lowest
    best = _tree(x.active().choose(numbers, neutral), Value.max if largest else Value.min, _results(x, span))
    bits = encode(best, x.dtype)
    if span == "block":
        return bits.padded(numbers.lanes)
    matches = x.raw(0).equals(bits.lane(0))
    matches = matches | numbers.is_nan() if x.dtype.is_float else matches
    positions = (matches & x.active()).choose(x.code.vector(bits.kind, range(numbers.lanes)), numbers.lanes)
    first = positions.fold("umin") & numbers.lanes - 1
    return bits.take([0, 1], first).padded(numbers.lanes)


def _reduction(opcode: str, span: str, largest: bool | None = None) -> TableRow:
    """A sum, or with `largest` given, a maximum or minimum."""

    def tags(x: InstructionInputs) -> Value:
        found = _tree(x.zeroing(source_tags(x, x.source_dtype.size)), Value.max, _results(x, span))
        found = repeated(found.to("u8"), x.dtype.size)
        has_index = largest is not None and span == "register"
        return (found.take([0, 0]) if has_index else found).padded(x.lanes())

    def values(x: InstructionInputs) -> Value:
        return _sum(x, span) if largest is None else _extreme(x, span, largest)

    return TableRow(opcode, _TYPES[span], values, tags, reads=active_lanes, spreads_tags=True)


ROWS = {
    "reduce_sum": _reduction("VCADD", "register"),
    "reduce_max": _reduction("VCMAX", "register", largest=True),
    "reduce_min": _reduction("VCMIN", "register", largest=False),
    "reduce_block_sum": _reduction("VCGADD", "block"),
    "reduce_block_max": _reduction("VCGMAX", "block", largest=True),
    "reduce_block_min": _reduction("VCGMIN", "block", largest=False),
    "reduce_pair_sum": _reduction("VCPADD", "pair"),
}
