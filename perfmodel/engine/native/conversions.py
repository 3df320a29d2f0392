"""Exact conversions between the core's number formats, in every rounding mode.

Floats narrower than f32 travel as unsigned integers of their bits, and are computed on as f32.
"""

from __future__ import annotations

from typing import NamedTuple

from perfmodel.engine.native.builder import Operand, Value

F32_INFINITY = 0x7F800000
F32_MAGNITUDE = 0x7FFFFFFF
_LARGEST_F32_IN_I32 = 2**31 - 128


class Format(NamedTuple):
    bits: int
    mantissa: int
    largest: int

    @property
    def bias(self) -> int:
        return (1 << self.bits - self.mantissa - 2) - 1

    @property
    def smallest_normal(self) -> float:
        return 2.0 ** (1 - self.bias)

    @property
    def largest_value(self) -> float:
        exponent, fraction = divmod(self.largest, 1 << self.mantissa)
        return (1 + fraction * 2.0**-self.mantissa) * 2.0 ** (exponent - self.bias)

    @property
    def nan(self) -> int:
        return (1 << self.bits - 1) - 1


FORMATS = {
    "f16": Format(16, 10, 0x7BFF),
    "bf16": Format(16, 7, 0x7F7F),
    "e5m2": Format(8, 2, 0x7B),
    "e4m3": Format(8, 3, 0x7E),
}


def widen(bits: Value, name: str) -> Value:
    """A float format's bits as f32, exactly."""
    if name == "f32":
        return bits.view("f32")
    if name == "bf16":
        return (bits.to("u32") << 16).view("f32")
    if name == "f16" and bits.code.converts_half:
        return bits.view("f16").to("f32")
    form, wide = FORMATS[name], bits.to("u32")
    magnitude = wide & form.nan
    shifted = magnitude << 23 - form.mantissa
    subnormal = (magnitude.view("i32").to("f32") * 2.0 ** (1 - form.bias - form.mantissa)).view("u32")
    finite = (magnitude < 1 << form.mantissa).choose(subnormal, shifted + (127 - form.bias << 23))
    result = (magnitude > form.largest).choose(shifted | F32_INFINITY, finite)
    return (result | wide >> form.bits - 1 << 31).view("f32")


def narrow(
    number: Value, name: str, rounding: str = "rint", *, saturate: bool = False, keep_nan: bool = False
) -> Value:
    """f32 to a float format's bits. Saturation clamps infinities and, unless `keep_nan`, makes NaN zero."""
    if name == "f32":
        return number.view("u32")
    form = FORMATS[name]
    kind = f"u{form.bits}"
    if saturate:
        number = clamp(number, -form.largest_value, form.largest_value)
        number = number if keep_nan else number.is_nan().choose(0, number)
    bits = number.view("u32")
    if (name, rounding) == ("f16", "rint") and number.code.converts_half:
        return number.to("f16").view(kind)
    if (name, rounding) == ("bf16", "rint"):
        return (number.is_nan().choose(bits | 0x400000, bits + 0x7FFF + (bits >> 16 & 1)) >> 16).to(kind)
    magnitude = _nearest(number, form) if rounding == "rint" else _directed(number, form, rounding)
    return number.is_nan().choose(form.nan, magnitude | bits >> 31 << form.bits - 1).to(kind)


def clamp(number: Value, lowest: float, highest: float) -> Value:
    """A NaN stays."""
    number = (number < lowest).choose(lowest, number)
    return (number > highest).choose(highest, number)


def _nearest(number: Value, form: Format) -> Value:
    """The magnitude's bits, ties to even. For a subnormal, adding a power of two makes the processor round."""
    dropped, magnitude = 23 - form.mantissa, number.abs()
    bits = magnitude.view("u32")
    normal = bits + ((form.bias - 127 << 23) + (1 << dropped - 1) - 1) + (bits >> dropped & 1) >> dropped
    subnormal = (magnitude + form.smallest_normal * 2**dropped).view("u32") & 0xFFFF
    return (magnitude < form.smallest_normal).choose(subnormal, normal).min(form.largest + 1)


def _directed(number: Value, form: Format, rounding: str) -> Value:
    """The magnitude's bits in any rounding mode. Rounding toward zero never overflows to infinity."""
    negative, magnitude = number.view("i32") < 0, number.view("u32") & F32_MAGNITUDE
    exponent = (magnitude >> 23).max(1).min(128 - form.bias)
    shift = (151 - form.mantissa - form.bias - exponent).min(26)
    rounded = _shift_rounding(magnitude - (exponent - 1 << 23), shift, negative, rounding)
    toward_zero: Operand = {"floor": ~negative, "ceil": negative}.get(rounding, rounding != "round")
    stays_finite = (magnitude < F32_INFINITY) & toward_zero
    return rounded.min(stays_finite.choose(form.largest, rounded.like(form.largest + 1)))


def _shift_rounding(digits: Value, shift: Value, negative: Value, rounding: str) -> Value:
    """The magnitude `digits` divided by two to the `shift`, rounded."""
    kept = digits >> shift
    unit = 1 << shift
    lost = digits & unit - 1
    inexact = lost.differs(0)
    if rounding == "trunc":
        return kept
    if rounding == "odd":
        return kept | inexact.to(kept.kind)
    if rounding == "rint":
        away = (lost << 1) + (kept & 1) > unit
    elif rounding == "round":
        away = lost << 1 >= unit
    else:
        away = inexact & (negative if rounding == "floor" else ~negative)
    return kept + away.to(kept.kind)


def round_to_whole(number: Value, rounding: str) -> Value:
    # Without the fence, LLVM rounds a widened f16 as f16, one lane at a time.
    number = number.intrinsic("arithmetic.fence")
    if rounding == "round":
        whole = number.intrinsic("trunc")
        step = whole.like(1).intrinsic("copysign", number)
        return ((number - whole).abs() >= 0.5).choose(whole + step, whole)
    return number.intrinsic(rounding)


def float_to_integer(number: Value, bits: int, signed: bool, rounding: str, *, saturate: bool) -> Value:
    """In a lane of at least 32 bits. NaN gives 0 and infinities the limits; other overflow clamps or wraps."""
    kind = f"u{max(bits, 32)}"
    whole = round_to_whole(number, rounding)
    lowest, highest = _limits(bits, signed)
    if saturate and bits <= 32:
        inside = clamp(number.is_nan().choose(0, whole), lowest, min(highest, _LARGEST_F32_IN_I32))
        integer = inside.to("i32").view(kind)
        return integer if bits < 32 else (whole >= highest + 1).choose(highest, integer)

    raw = whole.view("u32")
    exponent = (raw >> 23 & 0xFF).to(kind)
    significand = (raw & 0x7FFFFF | 0x800000).to(kind)
    left = exponent - 150
    grown = (left < max(bits, 32)).choose(significand << (left & max(bits, 32) - 1), 0)
    magnitude = (exponent >= 150).choose(grown, significand >> (150 - exponent).min(31))
    low_bits = (whole < 0).choose(-magnitude, magnitude)

    above = whole >= (float(highest + 1) if saturate else float("inf"))
    below = whole <= (float(lowest) if saturate else float("-inf"))
    return number.is_nan().choose(0, above.choose(highest, below.choose(lowest, low_bits)))


def integer_to_float(number: Value, rounding: str) -> Value:
    """A signed integer as f32."""
    if rounding == "rint" or number.bits < 32:
        return number.to("f32")
    negative, magnitude = number < 0, number.abs().view(f"u{number.bits}")
    length = number.bits - magnitude.intrinsic("ctlz", flags="i1 false")
    shift = length.max(24) - 24
    scale = (shift.to("u32") + 127 << 23).view("f32")
    result = _shift_rounding(magnitude, shift, negative, rounding).to("i32").to("f32") * scale
    return negative.choose(-result, result)


def clamp_integer(number: Value, bits: int, signed: bool) -> Value:
    """Limited to the range of another integer type, in its own lane width."""
    lowest, highest = _limits(bits, signed)
    own_lowest, own_highest = _limits(number.bits, number.is_signed)
    return number.max(max(lowest, own_lowest)).min(min(highest, own_highest))


def _limits(bits: int, signed: bool) -> tuple[int, int]:
    return (-(1 << bits - 1), (1 << bits - 1) - 1) if signed else (0, (1 << bits) - 1)


def flush_subnormal(number: Value, name: str) -> Value:
    """f32 values below the smallest normal number of format `name` become a zero of their sign."""
    smallest = FORMATS[name].smallest_normal if name in FORMATS else 2.0**-126
    return (number.abs() < smallest).choose((number.view("u32") & 1 << 31).view("f32"), number)
