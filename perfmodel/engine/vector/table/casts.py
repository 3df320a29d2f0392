"""Rows whose sources and result differ in type."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from perfmodel.engine.native import conversions, elementary, small_floats
from perfmodel.engine.native.builder import Value
from perfmodel.engine.vector.table.row import ANY, InstructionInputs, TableRow, decode, repeated, source_tags, unsigned
from perfmodel.model.dtypes import FOUR_BIT_PAIRS, DType, hifloat8
from perfmodel.model.small_floats import FOUR_BIT_MAGNITUDES

FIVE_ROUNDINGS = ("rint", "round", "floor", "ceil", "trunc")
EXACT = ()


def _pairs(sources: str, results: str, roundings: tuple[str, ...]) -> dict[tuple[str, str], tuple[str, ...]]:
    return {(source, result): roundings for source in sources.split() for result in results.split()}


CASTS = {
    **_pairs("f16 bf16 e4m3 e5m2 i16", "f32", EXACT),
    **_pairs("i8 u8 i4x2", "f16", EXACT),
    **_pairs("i4x2 e2m1x2 e1m2x2 e8m0", "bf16", EXACT),
    **_pairs("hif8", "f16 f32", EXACT),
    **_pairs("f16 f32", "hif8", ("round", "hybrid")),
    **_pairs("bf16", "e2m1x2 e1m2x2", FIVE_ROUNDINGS),
    **_pairs("bf16", "e8m0", EXACT),
    **_pairs("i4x2", "i16", EXACT),
    **_pairs("i8", "i16 i32", EXACT),
    **_pairs("u8", "u16 u32", EXACT),
    **_pairs("i16", "i32 u32 u8 i4x2", EXACT),
    **_pairs("u16", "u32 u8", EXACT),
    **_pairs("i32", "i64", EXACT),
    **_pairs("i32 u32", "u8 i16 u16", EXACT),
    **_pairs("i64", "i32", EXACT),
    **_pairs("f32", "f16", (*FIVE_ROUNDINGS, "odd")),
    **_pairs("f32", "bf16 i16 i32 i64", FIVE_ROUNDINGS),
    **_pairs("f32", "e4m3 e5m2", ("rint",)),
    **_pairs("f16", "bf16 i4x2 i8 u8 i16 i32", FIVE_ROUNDINGS),
    **_pairs("bf16", "f16 i32", FIVE_ROUNDINGS),
    **_pairs("i16", "f16", FIVE_ROUNDINGS),
    **_pairs("i32 i64", "f32", FIVE_ROUNDINGS),
}
"""The rounding modes of each (source, result) that the hardware converts in one instruction."""

_SHORT_FORMULAS = {(source, "f32", "rint") for source in ("f16", "bf16", "i16", "i32")} | {
    ("f32", result, "rint") for result in ("f16", "bf16")
}
_BF16_NAN = 0x7FC0


def lane_sizes(source: DType, result: DType) -> tuple[int, int]:
    """How many bytes of the source become how many of the result.

    4-bit numbers come in pairs, so one byte of them goes with two 16-bit elements.
    """
    return 4 if result in FOUR_BIT_PAIRS else source.size, 4 if source in FOUR_BIT_PAIRS else result.size


def _across_widths(
    x: InstructionInputs, convert: Callable[..., Value], sources: list[Value], *, long: bool = False
) -> Value:
    """Picks source lanes by layout, converts them, and places the results by layout."""
    source_size, size = lane_sizes(x.source_dtype, x.dtype)
    wide = max(source_size, size)
    picked = source_size * x.settings.part if source_size < size else 0
    placed = size * x.settings.part if source_size > size else 0
    lanes = [(source.view(unsigned(wide)) >> 8 * picked).to(unsigned(source_size)) for source in sources]
    results = (x.code.in_parts(convert, *lanes) if long else convert(*lanes)).to(unsigned(size))
    return x.choose(results, 0, wide, picked).to(unsigned(wide)) << 8 * placed


def _cast(x: InstructionInputs) -> Value:
    source, result = x.source_dtype, x.dtype
    is_long = (source.is_float or result.is_float) and (
        (source.name, result.name, x.instruction.mode) not in _SHORT_FORMULAS
    )
    return _across_widths(x, partial(_convert, x), x.sources, long=is_long)


def _convert(x: InstructionInputs, lanes: Value) -> Value:
    source, result = x.source_dtype, x.dtype
    if source.name == "e8m0":
        return lanes.equals(0xFF).choose(_BF16_NAN, lanes.to("u16") << 7)
    if result.name == "e8m0":
        return lanes >> 7
    if source.name == "i4x2":
        nibbles = (lanes.to("u32") << 12 | lanes.to("u32") >> 4 << 28).view("i16") >> 12
        return (_to_float(x, nibbles) if result.is_float else nibbles).view("u32")
    if result.name == "i4x2":
        pair = _to_integer(x, decode(lanes.view("u16"), source), 4).to("u16").view("u32")
        return pair & 0xF | pair >> 12 & 0xF0
    if source.name in FOUR_BIT_MAGNITUDES:
        first, second = (small_floats.widen_four_bits(lanes.to("u32") >> shift, source.name) for shift in (0, 4))
        return first.view("u32") >> 16 | second.view("u32")
    if result.name in FOUR_BIT_MAGNITUDES:
        numbers = decode(lanes.view("u16"), source)
        pair = small_floats.narrow_to_four_bits(numbers, result.name, x.instruction.mode).to("u16").view("u32")
        return pair & 0xF | pair >> 12 & 0xF0
    numbers = small_floats.widen_hif8(lanes) if source is hifloat8 else decode(lanes, source)
    return _to_float(x, numbers) if result.is_float else _to_integer(x, numbers, 8 * result.size).to(result.name)


def _to_float(x: InstructionInputs, numbers: Value) -> Value:
    rounding, settings = x.instruction.mode, x.settings
    numbers = numbers if numbers.is_float else conversions.integer_to_float(numbers, rounding)
    overflow = {"saturate": bool(settings.saturate), "keep_nan": bool(settings.keep_nan)}
    if x.dtype is hifloat8:
        return small_floats.narrow_to_hif8(numbers, rounding, from_half=x.source_dtype.size == 2, **overflow)
    return conversions.narrow(numbers, x.dtype.name, rounding, **overflow)


def _to_integer(x: InstructionInputs, numbers: Value, bits: int) -> Value:
    saturate, signed = bool(x.settings.saturate), x.dtype.is_signed
    if numbers.is_float:
        always_clamps = x.source_dtype.name == "f16" and bits >= 16
        return conversions.float_to_integer(
            numbers, bits, signed, x.instruction.mode, saturate=saturate or always_clamps
        )
    return conversions.clamp_integer(numbers, bits, signed) if saturate or numbers.bits < bits else numbers


def _tags(x: InstructionInputs) -> Value:
    source_size, size = lane_sizes(x.source_dtype, x.dtype)

    def resize(tags: Value) -> Value:
        return tags if source_size >= size else repeated(tags.to("u8"), size)

    return _across_widths(x, resize, [source_tags(x, source_size)])


def _exp_of_difference(x: InstructionInputs) -> Value:
    def convert(a: Value, b: Value) -> Value:
        result = elementary.exp(decode(a, x.source_dtype) - decode(b, x.source_dtype))
        return conversions.flush_subnormal(result, "f32").view("u32")

    return _across_widths(x, convert, x.sources)


def _scale_and_narrow(x: InstructionInputs) -> Value:
    def convert(a: Value) -> Value:
        product = a.view("f32") * x.scalar.to("u32").view("f32")
        return conversions.narrow(product, "f16", "round", saturate=bool(x.settings.saturate))

    return _across_widths(x, convert, x.sources, long=True)


ROWS = {
    "cast": TableRow("VCVT", ANY, _cast, _tags, lanewise=True, spreads_tags=True),
    "exp_sub": TableRow("VEXPDIF", ("f32",), _exp_of_difference, _tags, lanewise=True, spreads_tags=True),
    "muls_cast": TableRow("VMULSCVT", ("f16",), _scale_and_narrow, _tags, lanewise=True, spreads_tags=True),
}
