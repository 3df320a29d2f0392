"""What a row of the instruction table holds, and the operands that its functions work on."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from perfmodel.dtypes import DType, as_dtype
from perfmodel.native import conversions
from perfmodel.native.builder import Function, Value
from perfmodel.native.context import COMPUTED
from perfmodel.vector.ir import Instruction

FLOATS = ("f16", "f32")
ALL_FLOATS = ("f16", "bf16", "f32")
SIGNED_INTEGERS = ("i8", "i16", "i32", "i64")
WIDE_INTEGERS = ("i16", "u16", "i32", "u32", "i64", "u64")
INTEGERS = ("i8", "u8", *WIDE_INTEGERS)
NUMBERS = ALL_FLOATS + INTEGERS
ANY = (*NUMBERS, "e4m3", "e5m2", "e8m0", "i4x2")


class Settings(NamedTuple):
    """`Instruction.options`: the fixed settings that machine code is specialised on."""

    operands: int = 0
    """How many scalar operands each step has."""
    argument: int = -1
    """The call's run-time scalar that is used in place of a constant operand."""
    saturate: int = 0
    keep_nan: int = 0
    part: int = 0
    """A cast's layout, the half that a pack uses, a mask's bits or an access's element width."""


class Operands:
    """One instruction's inputs while its machine code is written. Registers are 256 bytes.

    When undefined bytes are tracked, a row runs a second time with `sources` and `memory` holding tags.
    """

    def __init__(self, code: Function, instruction: Instruction, sources: list[Value], mask: Value | None) -> None:
        self.code, self.instruction, self.mask = code, instruction, mask
        self.sources = self.real_sources = sources
        self.settings = Settings(*instruction.options)
        self.dtype = as_dtype(instruction.dtype)
        self.source_dtype = as_dtype(instruction.source_dtype or instruction.dtype)
        self.on_tags = False
        self.values: list[Value] = []

    memory: Value
    """The start of UB."""
    base: Value
    """The address that the instruction's pointer argument holds."""
    limit: Value
    """The end of that pointer's tensor."""
    scalar: Value
    """The bits of the scalar operand."""

    def raw(self, index: int, size: int = 0) -> Value:
        """A source as unsigned lanes."""
        return self.sources[index].view(f"u{8 * (size or self.source_dtype.size)}")

    def scalar_lanes(self) -> Value:
        lanes = 256 // self.source_dtype.size
        bits = self.scalar.to(f"u{8 * self.source_dtype.size}")
        return (bits.like(0) if self.on_tags else bits).splat(lanes)

    def active(self, size: int = 0) -> Value:
        """Which lanes of `size` bytes the mask selects."""
        size = size or self.dtype.size
        if self.mask is None:
            return self.code.constant("bool", True, 256 // size)
        return self.mask.view(f"u{8 * size}").to("bool")

    def zeroing(self, lanes: Value) -> Value:
        return lanes if self.mask is None else self.active(lanes.bits // 8).choose(lanes, 0)


Meaning = Callable[[Operands], Value | Sequence[Value]]
MaskRule = Callable[[Instruction, tuple[int, ...], list[int], int], Sequence[int]]


@dataclass(frozen=True)
class Row:
    """Everything about one instruction but its cycles, which the device file lists under `opcode`."""

    opcode: str
    types: tuple[str, ...]
    values: Meaning
    tags: Meaning | None = None
    """Where undefined bytes go. None if the instruction only moves bytes: `values` then moves their tags."""
    lanewise: bool = False
    """Result lane i depends on lane i of the sources alone."""
    masks: MaskRule | None = None
    """The bits of its mask results from its operands, source masks and governing mask, when tracing knows them."""
    steers: bool = False
    """Data decides which lanes or addresses are used."""


def decode(lanes: Value, dtype: DType) -> Value:
    """Unsigned lanes as numbers to compute on: f32, or integers of their own type."""
    return conversions.widen(lanes, dtype.name) if dtype.is_float else lanes.view(dtype.name)


def encode(numbers: Value, dtype: DType, *, saturate: bool = False) -> Value:
    if dtype.is_float:
        return conversions.narrow(numbers, dtype.name, saturate=saturate)
    if saturate:
        numbers = conversions.clamp_integer(numbers, 8 * dtype.size, dtype.is_signed)
    return numbers.to(f"u{8 * dtype.size}")


def spread_tags(tags: Value, size: int) -> Value:
    """Lanes of `size` bytes in which one undefined byte marks them all as computed from it."""
    lanes = tags.view(f"u{8 * size}")
    shift = 8
    while shift < 8 * size:
        lanes = lanes.view("u8").max(lanes.intrinsic("fshl", lanes, shift).view("u8")).view(lanes.kind)
        shift *= 2
    return lanes.differs(0).choose(lanes | COMPUTED * 0x0101010101010101, 0)


def merged_tags(x: Operands) -> Value:
    """Byte by byte, a tag of any source."""
    merged = x.code.constant("u8", 0, 256)
    for tags in x.sources:
        merged = merged.max(tags)
    return merged


def lane_tags(x: Operands) -> Value:
    return x.zeroing(spread_tags(merged_tags(x), x.dtype.size))


def no_tags(x: Operands) -> Value:
    return x.code.constant("u8", 0, 256)
