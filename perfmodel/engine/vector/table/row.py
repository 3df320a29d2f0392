"""What a row of the instruction table holds, and the operands that its functions work on."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

from perfmodel.engine.native import conversions
from perfmodel.engine.native.builder import Function, Operand, Value
from perfmodel.engine.native.context import COMPUTED
from perfmodel.model.dtypes import DType, as_dtype
from perfmodel.model.vector.ir import REGISTER_BYTES, Instruction

FLOATS = ("f16", "f32")
ALL_FLOATS = ("f16", "bf16", "f32")
SIGNED_INTEGERS = ("i8", "i16", "i32", "i64")
WIDE_INTEGERS = ("i16", "u16", "i32", "u32", "i64", "u64")
INTEGERS = ("i8", "u8", *WIDE_INTEGERS)
NUMBERS = ALL_FLOATS + INTEGERS
ANY = (*NUMBERS, "e4m3", "e5m2", "e8m0", "hif8", "i4x2", "e2m1x2", "e1m2x2", "complex32", "complex64", "f64")
UP_TO_32_BITS = tuple(name for name in ANY if name not in ("i64", "u64", "complex64", "f64"))

_EVERY_BYTE = 0x0101010101010101


class InstructionSettings(NamedTuple):
    """`Instruction.options`: the fixed settings that machine code is specialised on."""

    operands: int = 0
    """How many scalar operands each step has."""
    argument: int = -1
    """The call's run-time scalar that is used in place of a constant operand."""
    saturate: int = 0
    keep_nan: int = 0
    pairs: int = 0
    """This is zero unless the instruction has the two-register form.

    Then bit 0 is set, and so is bit i + 1 if source i has two registers.
    """
    guarded: int = 0
    """Set for a store under a mask that data made. It checks as it runs that its active lanes lie in its tensor."""
    part: int = 0
    """A cast's layout, the half that a pack uses, a mask's bits or an access's element width."""


class InstructionInputs:
    """One instruction's inputs while its machine code is written. Registers are vectors of bytes.

    When undefined bytes are tracked, a row runs a second time with `sources` and `memory` holding tags.
    """

    def __init__(self, code: Function, instruction: Instruction, sources: list[Value], mask: Value | None) -> None:
        self.code, self.instruction, self.mask = code, instruction, mask
        self.sources = self.real_sources = sources
        self.settings = InstructionSettings(*instruction.options)
        self.dtype = as_dtype(instruction.dtype)
        self.source_dtype = as_dtype(instruction.source_dtype or instruction.dtype)
        self.register_bytes = REGISTER_BYTES
        """Doubled in the two-register form."""
        self.on_tags = False
        self.mask_tags: Value | None = None
        self.spread_over: list[int] = []
        """For each source, the lane size for which `spread_tags` has already been applied to its tags."""
        self.possible_bits: list[Value | None] = []
        """For each source, the bits that can be set whatever the data are, if constants limit them."""
        self.values: list[Value] = []

    memory: Value
    """The start of UB."""
    base: Value
    """The address that the instruction's pointer argument holds."""
    limit: Value
    """The end of that pointer's tensor."""
    scalar: Value
    """The bits of the scalar operand."""

    def lanes(self, size: int = 0) -> int:
        return self.register_bytes // (size or self.dtype.size)

    def raw(self, index: int, size: int = 0) -> Value:
        """A source as unsigned lanes."""
        return self.sources[index].view(unsigned(size or self.source_dtype.size))

    def scalar_lanes(self) -> Value:
        size = self.source_dtype.size
        bits = self.scalar.to(unsigned(size))
        return (bits.like(0) if self.on_tags else bits).splat(self.lanes(size))

    def active(self, size: int = 0, byte: int = 0) -> Value:
        """Which lanes of `size` bytes the mask selects, by the bit of their first byte or of another."""
        if self.mask is None:
            return self.code.constant("bool", True, self.lanes(size))
        return (self.mask.view(unsigned(size or self.dtype.size)) >> 8 * byte).to("bool")

    def doubt(self, size: int = 0, byte: int = 0) -> Value:
        """For each lane, the tag that it gets because its mask bit is undefined. All zero when not on tags."""
        size = size or self.dtype.size
        if self.mask_tags is None or not self.on_tags:
            return self.code.constant(unsigned(size), 0, self.lanes(size))
        return repeated(spread_tags((self.mask_tags.view(unsigned(size)) >> 8 * byte).to("u8"), 1), size)

    def choose(self, active: Value, inactive: Operand, size: int = 0, byte: int = 0) -> Value:
        """Takes `active` where the mask is set and `inactive` elsewhere.

        The mask is read for lanes of `size` bytes, which by default are those of `active`.
        """
        if self.mask is None:
            return active
        size = size or active.bits // 8
        chosen = self.active(size, byte).choose(active, inactive)
        return overlaid(chosen, self.doubt(size, byte).to(chosen.kind)) if self.on_tags else chosen

    def zeroing(self, lanes: Value) -> Value:
        return self.choose(lanes, 0)


class LiveBytes(NamedTuple):
    """How much of one executed instruction can reach a later store, counted in leading bytes of whole lanes."""

    results: tuple[int, ...]
    active: int
    """The bytes up to the last lane that its mask may select."""
    instruction: Instruction


Meaning = Callable[[InstructionInputs], Value | Sequence[Value]]
MaskRule = Callable[[Instruction, tuple[int, ...], list[int], int], Sequence[int]]


@dataclass(frozen=True)
class TableRow:
    """Everything about one instruction but its cycles, which the device file lists under `opcode`."""

    opcode: str
    types: tuple[str, ...]
    values: Meaning
    tags: Meaning | None = None
    """Computes the tags of the results. Without it, the instruction only moves bytes, and `values` moves tags too."""
    lanewise: bool = False
    """Result lane i depends on lane i of the sources alone, and is zero where inactive unless `reads` is given."""
    reads: Callable[[LiveBytes], int] | None = None
    """How many leading bytes of the sources matter. Without it, all do unless the row is lanewise."""
    joins_sources: bool = False
    """`reads` counts through the sources one after the other, as if they were one long register."""
    masks: MaskRule | None = None
    """Works out its mask results while tracing, from its scalar operands, its source masks and its own mask."""
    steers: bool = False
    """Data decides which lanes or addresses are used."""
    spreads_tags: bool = False
    """Its result's tags are as `spread_tags` leaves them, which spares the next instruction that work."""
    possible_bits: Callable[[InstructionInputs], Value | None] | None = None
    """The bits of its result that can be set whatever the data are. The others are defined in any byte."""
    writes: bool = False
    """It stores to UB."""
    takes_pairs: bool = True
    """Its 64-bit types also have the two-register form."""


def active_lanes(live: LiveBytes) -> int:
    return live.active


def wanted_lanes(live: LiveBytes) -> int:
    return max(live.results)


def unsigned(size: int) -> str:
    return f"u{8 * size}"


def decode(lanes: Value, dtype: DType) -> Value:
    """Unsigned lanes as numbers to compute on: f32, or integers of their own type."""
    return conversions.widen(lanes, dtype.name) if dtype.is_float else lanes.view(dtype.name)


def encode(numbers: Value, dtype: DType, *, saturate: bool = False) -> Value:
    if dtype.is_float:
        return conversions.narrow(numbers, dtype.name, saturate=saturate)
    if saturate:
        numbers = conversions.clamp_integer(numbers, 8 * dtype.size, dtype.is_signed)
    return numbers.to(unsigned(dtype.size))


def repeated(tags: Value, size: int) -> Value:
    """Widens each byte to a lane of `size` bytes that all hold it."""
    return tags.to(unsigned(size)) * _EVERY_BYTE


def overlaid(tags: Value, others: Value) -> Value:
    """Combines two sets of tags, so that a byte is undefined if it is in either."""
    return tags.view("u8").max(others.view("u8")).view(tags.kind)


def spread_tags(tags: Value, size: int) -> Value:
    """Marks every byte of a lane of `size` bytes as computed from undefined data, if any one of them is undefined."""
    lanes = tags.view(unsigned(size))
    for shift in (8, 16, 32)[: size.bit_length() - 1]:
        lanes = overlaid(lanes, lanes.intrinsic("fshl", lanes, shift))
    return lanes.differs(0).choose(lanes | COMPUTED * _EVERY_BYTE, 0)


def merged_tags(x: InstructionInputs) -> Value:
    """Combines the tags of all sources, byte by byte."""
    return reduce(overlaid, x.sources)


def source_tags(x: InstructionInputs, size: int) -> Value:
    """The tags of all sources, spread over lanes of `size` bytes. Spreading is slow to compile, so it is done once."""
    known = list(zip(x.sources, x.spread_over or [0] * len(x.sources), strict=True))
    spread = [tags.view(unsigned(size)) for tags, over in known if over >= size]
    if others := [tags for tags, over in known if over < size]:
        spread.append(spread_tags(reduce(overlaid, others), size))
    return reduce(Value.max, spread)


def lane_tags(x: InstructionInputs) -> Value:
    return x.zeroing(source_tags(x, x.dtype.size))


def no_tags(x: InstructionInputs) -> Value:
    return x.code.constant("u8", 0, x.register_bytes)
