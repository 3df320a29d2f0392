"""Rows that make masks. Machine code holds a mask as 256 bytes of 0 or 1; tracing holds it as an integer."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any

from perfmodel.engine.native.builder import Value
from perfmodel.engine.vector.table.accesses import bits_to_mask
from perfmodel.engine.vector.table.movement import deinterleaved, interleaved
from perfmodel.engine.vector.table.row import (
    ANY,
    NUMBERS,
    InstructionInputs,
    InstructionSettings,
    LiveBytes,
    TableRow,
    decode,
    lane_tags,
    no_tags,
    overlaid,
    unsigned,
    wanted_lanes,
)
from perfmodel.model.dtypes import as_dtype
from perfmodel.model.vector.ir import Instruction

ALL_BITS = (1 << 256) - 1
LANE_BITS = {size: ALL_BITS // ((1 << size) - 1) for size in (1, 2, 4, 8)}
"""The mask bit of every lane, by lane size."""


def first_lanes(count: int, size: int) -> int:
    return LANE_BITS[size] & (1 << count * size) - 1


def _constant(x: InstructionInputs) -> Value:
    return x.code.vector("u8", [x.settings.part >> bit & 1 for bit in range(256)])


def _counted(x: InstructionInputs) -> Value:
    kind = unsigned(x.dtype.size)
    lane_kind = "u16" if x.dtype.size == 1 else kind
    return (x.code.vector(lane_kind, range(256 // x.dtype.size)) < x.values[0].to(lane_kind)).to(kind)


def _from_words(x: InstructionInputs) -> Value:
    words = x.values[0].splat(1).take([0, 1], x.values[1])
    words = words.take(range(4), x.values[2].splat(1).take([0, 1], x.values[3]))
    return words.view("bool").to("u8")


def _join_words(words: tuple[int, ...]) -> int:
    return sum(word % (1 << 64) << 64 * index for index, word in enumerate(words))


def _from_register(x: InstructionInputs) -> Value:
    """Takes the register as a row of pieces with one bit for each lane, and makes a mask of piece `settings.part`."""
    first = x.settings.part * x.lanes()
    return bits_to_mask(x, x.sources[0], [first + bit // x.dtype.size for bit in range(256)])


def _up_to_piece(live: LiveBytes) -> int:
    instruction = live.instruction
    return (InstructionSettings(*instruction.options).part + 1) * 32 // as_dtype(instruction.dtype).size


def _compare(x: InstructionInputs) -> Value:
    other = x.raw(1) if len(x.sources) == 2 else x.scalar_lanes()
    holds = decode(x.raw(0), x.dtype).compare(x.instruction.mode, decode(other, x.dtype))
    return (holds & x.active()).to(other.kind)


def _compare_tags(x: InstructionInputs) -> Value:
    return lane_tags(x) & 0xFF


def _logic(opcode: str, formula: Callable[..., Any]) -> TableRow:
    """`formula(governing, *sources)` must suit integers and machine-code values alike."""

    def values(x: InstructionInputs) -> Value:
        result: Value = formula(x.active(1).to("u8"), *x.sources)
        return result

    def tags(x: InstructionInputs) -> Value:
        """A bit is undefined if the undefined operands can be filled in to give either answer."""
        operands, found = [x.active(1).to("u8"), *x.real_sources], [x.doubt(1), *x.sources]
        # Each byte holds all eight ways to fill in three operands.
        trials = [
            tag.differs(0).choose(pattern, -(bits & 1))
            for bits, tag, pattern in zip(operands, found, (0xAA, 0xCC, 0xF0), strict=False)
        ]
        answers: Value = formula(*trials)
        return (answers.equals(0) | answers.equals(0xFF)).choose(0, reduce(overlaid, found))

    return TableRow(
        opcode,
        ANY,
        values,
        tags,
        lanewise=True,
        reads=wanted_lanes,
        masks=lambda i, v, sources, mask: [formula(mask, *sources)],
    )


def _shuffle(opcode: str, orders: Callable[[int, int], list[list[int]]]) -> TableRow:
    """A row that only moves the bits of masks.

    `orders(lane size, part)` lists, for each result, which source bit goes to each place. Bits from 256 on are
    those of the second source, or zeros if there is none.
    """

    def values(x: InstructionInputs) -> list[Value]:
        following = x.sources[1] if len(x.sources) == 2 else 0
        return [x.sources[0].take(order, following) for order in orders(x.dtype.size, x.settings.part)]

    def masks(instruction: Instruction, _: tuple[int, ...], sources: list[int], __: int) -> list[int]:
        bits = "".join(f"{source:0256b}"[::-1] for source in sources) + "0"
        chosen = orders(as_dtype(instruction.dtype).size, InstructionSettings(*instruction.options).part)
        return [int("".join([bits[index] for index in reversed(order)]), 2) for order in chosen]

    return TableRow(opcode, ANY, values, masks=masks)


def _by_lane(orders: Callable[[int], list[list[int]]]) -> Callable[[int, int], list[list[int]]]:
    return lambda size, _: [
        [lane * size + bit for lane in order for bit in range(size)] for order in orders(256 // size)
    ]


def _packed(_: int, part: int) -> list[list[int]]:
    even, zeros = list(range(0, 256, 2)), [256] * 128
    return [zeros + even if part else even + zeros]


def _unpacked(_: int, part: int) -> list[list[int]]:
    return [[256 if bit % 2 else 128 * part + bit // 2 for bit in range(256)]]


ROWS = {
    "create_mask": TableRow(
        "PSET", ANY, _constant, no_tags, masks=lambda i, v, s, m: [InstructionSettings(*i.options).part]
    ),
    "update_mask": TableRow(
        "PLT", ANY, _counted, no_tags, masks=lambda i, v, s, m: [first_lanes(v[0], as_dtype(i.dtype).size)]
    ),
    "move_mask": TableRow("MOVP", ANY, _from_words, no_tags, masks=lambda i, v, s, m: [_join_words(v)]),
    "mask_from_register": TableRow("MOVVP", ANY, _from_register, reads=_up_to_piece, steers=True),
    "compare": TableRow("VCMP", NUMBERS, _compare, _compare_tags, lanewise=True, steers=True),
    "compares": TableRow("VCMPS", NUMBERS, _compare, _compare_tags, lanewise=True, steers=True),
    "mask_and": _logic("PAND", lambda governing, a, b: a & b & governing),
    "mask_or": _logic("POR", lambda governing, a, b: (a | b) & governing),
    "mask_xor": _logic("PXOR", lambda governing, a, b: (a ^ b) & governing),
    "mask_not": _logic("PNOT", lambda governing, a: ~a & governing),
    "mask_move": _logic("PMOV", lambda governing, a: a & governing),
    "mask_select": _logic("PSEL", lambda governing, a, b: a & governing | b & ~governing),
    "mask_pack": _shuffle("PPACK", _packed),
    "mask_unpack": _shuffle("PUNPACK", _unpacked),
    "mask_interleave": _shuffle("PINTLV", _by_lane(interleaved)),
    "mask_deinterleave": _shuffle("PDINTLV", _by_lane(deinterleaved)),
}
