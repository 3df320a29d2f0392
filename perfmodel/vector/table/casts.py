"""Rows whose sources and result differ in type."""

from __future__ import annotations

from collections.abc import Callable

from perfmodel.native import conversions, elementary
from perfmodel.native.builder import Value
from perfmodel.vector.table.row import ANY, Operands, Row, decode, merged_tags, spread_tags

FIVE_ROUNDINGS = ("rint", "round", "floor", "ceil", "trunc")
EXACT = ()


def _pairs(sources: str, results: str, roundings: tuple[str, ...]) -> dict[tuple[str, str], tuple[str, ...]]:
    return {(source, result): roundings for source in sources.split() for result in results.split()}


CASTS = {
    **_pairs("f16 bf16 e4m3 e5m2 i16", "f32", EXACT),
    **_pairs("i8 u8 i4x2", "f16", EXACT),
    **_pairs("i8", "i16 i32", EXACT),
    **_pairs("u8", "u16 u32", EXACT),
    **_pairs("i16", "i32 u32 u8", EXACT),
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


def lane_sizes(source: str, source_size: int, result: str, result_size: int) -> tuple[int, int]:
    """The bytes that convert into each other. A byte of 4-bit integers matches two f16."""
    return 4 if result == "i4x2" else source_size, 4 if source == "i4x2" else result_size


def _across_widths(x: Operands, convert: Callable[..., Value], sources: list[Value]) -> Value:
    """Picks source lanes by layout, converts them, and places the results by layout."""
    source_size, size = lane_sizes(x.source_dtype.name, x.source_dtype.size, x.dtype.name, x.dtype.size)
    wide = f"u{8 * max(source_size, size)}"
    picked = 8 * source_size * x.settings.part if source_size < size else 0
    placed = 8 * size * x.settings.part if source_size > size else 0
    results = convert(*((source.view(wide) >> picked).to(f"u{8 * source_size}") for source in sources))
    results = results.to(f"u{8 * size}").to(wide) << placed
    return results if x.mask is None else (x.mask.view(wide) >> picked).to("bool").choose(results, 0)


def _convert(x: Operands, lanes: Value) -> Value:
    source, result, rounding = x.source_dtype, x.dtype, x.instruction.mode or "rint"
    saturate = bool(x.settings.saturate)
    if source.name == "i4x2":
        nibbles = ((lanes.to("u32") << 12 | lanes.to("u32") >> 4 << 28).view("i16") >> 12).to("f32")
        return conversions.narrow(nibbles, result.name).view("u32")
    if result.name == "i4x2":
        numbers = decode(lanes.view("u16"), source)
        pair = conversions.float_to_integer(numbers, 4, True, rounding, saturate=saturate).to("u16").view("u32")
        return pair & 0xF | pair >> 12 & 0xF0
    numbers = decode(lanes, source)
    if result.is_float:
        numbers = numbers if source.is_float else conversions.integer_to_float(numbers, rounding)
        keep_nan = bool(x.settings.keep_nan)
        return conversions.narrow(numbers, result.name, rounding, saturate=saturate, keep_nan=keep_nan)
    bits = 8 * result.size
    if source.is_float:
        always_clamps = (source.name, result.name) == ("f16", "i16")
        saturate = saturate or always_clamps
        return conversions.float_to_integer(numbers, bits, result.is_signed, rounding, saturate=saturate)
    if saturate or source.size < result.size:
        numbers = conversions.clamp_integer(numbers, bits, result.is_signed)
    return numbers.to(result.name)


def _tags(x: Operands) -> Value:
    def resize(tags: Value) -> Value:
        return (spread_tags(tags, tags.bits // 8).to("u8").to(wide)) * 0x0101010101010101

    wide = "u64" if x.dtype.size == 8 else "u32"
    return _across_widths(x, resize, [merged_tags(x)])


def _exp_of_difference(x: Operands) -> Value:
    def convert(a: Value, b: Value) -> Value:
        result = elementary.exp(decode(a, x.source_dtype) - decode(b, x.source_dtype))
        return conversions.flush_subnormal(result, "f32").view("u32")

    return _across_widths(x, convert, x.sources)


def _scale_and_narrow(x: Operands) -> Value:
    def convert(a: Value) -> Value:
        product = a.view("f32") * x.scalar_lanes().view("f32")
        return conversions.narrow(product, "f16", "round", saturate=bool(x.settings.saturate))

    return _across_widths(x, convert, x.sources)


ROWS = {
    "cast": Row("VCVT", ANY, lambda x: _across_widths(x, lambda a: _convert(x, a), x.sources), _tags, True),
    "exp_sub": Row("VEXPDIF", ("f32",), _exp_of_difference, _tags, lanewise=True),
    "muls_cast": Row("VMULSCVT", ("f16",), _scale_and_narrow, _tags, lanewise=True),
}
