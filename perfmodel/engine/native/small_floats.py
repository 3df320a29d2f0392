"""Machine code that converts between f32 and the formats of `model.small_floats`."""

from __future__ import annotations

from itertools import pairwise

from perfmodel.engine.native.builder import Value
from perfmodel.engine.native.conversions import F32_INFINITY, F32_MAGNITUDE
from perfmodel.model.small_floats import FOUR_BIT_MAGNITUDES, HIF8_BANDS, HIF8_INFINITY, HIF8_NAN, ExponentBand

_F32_NAN = 0x7FC00000
_BIAS = 127
_HIF8_LEAST, _HIF8_GREATEST = -22, 15
"""Exponents."""


def widen_four_bits(codes: Value, name: str) -> Value:
    """The codes are in the low bits of 32-bit lanes."""
    magnitude = codes.like(0).view("f32")
    for code, value in enumerate(FOUR_BIT_MAGNITUDES[name]):
        magnitude = (codes & 7).equals(code).choose(magnitude.like(value), magnitude)
    return (magnitude.view("u32") | (codes & 8) << 28).view("f32")


def narrow_to_four_bits(number: Value, name: str, rounding: str) -> Value:
    """The code counts the boundaries that the magnitude has passed. Large numbers clamp, and NaN becomes zero."""
    magnitude, sign = number.abs(), number.view("u32") >> 31
    code = sign.like(0)
    for lower_code, (low, high) in enumerate(pairwise(FOUR_BIT_MAGNITUDES[name])):
        if rounding in ("floor", "ceil"):
            passed = sign.equals(int(rounding == "floor")).choose(magnitude > low, magnitude >= high)
        elif rounding == "trunc":
            passed = magnitude >= high
        elif rounding == "rint" and lower_code % 2 == 0:
            passed = magnitude > (low + high) / 2
        else:
            passed = magnitude >= (low + high) / 2
        code += passed.to("u32")
    return number.is_nan().choose(0, code | sign << 3)


def widen_hif8(codes: Value) -> Value:
    wide = codes.to("u32")
    code, magnitude = (wide & 0x7F).view("i32"), wide.like(0)
    for band in HIF8_BANDS:
        within = code - band.first_code
        exponent = (within >> band.mantissa_bits) * band.direction + (band.first_exponent + _BIAS)
        fraction = within & (1 << band.mantissa_bits) - 1
        magnitude = (within >= 0).choose((exponent << 23 | fraction << 23 - band.mantissa_bits).view("u32"), magnitude)
    magnitude = code.equals(HIF8_INFINITY).choose(F32_INFINITY, magnitude)
    return wide.equals(HIF8_NAN).choose(_F32_NAN, magnitude | wide >> 7 << 31).view("f32")


def narrow_to_hif8(number: Value, rounding: str, *, from_half: bool, saturate: bool, keep_nan: bool) -> Value:
    """`round` has ties away from zero. `hybrid` does so only near 1, and elsewhere lets the lowest bits decide."""
    magnitude = (number.view("u32") & F32_MAGNITUDE).view("i32")
    exponent = (magnitude >> 23) - _BIAS
    dropped_bits = (exponent < _HIF8_LEAST).choose(exponent.like(24), 23)
    for band in HIF8_BANDS:
        dropped_bits = _is_in(band, exponent).choose(23 - band.mantissa_bits, dropped_bits)
    dropped = (magnitude & 0x7FFFFF | 0x800000) & (1 << dropped_bits) - 1
    goes_up = (dropped >> dropped_bits - 1).differs(0)
    if rounding == "hybrid":
        width, threshold = (2, magnitude >> 12 & 2 | 1) if from_half else (14, magnitude & 0x3FFF)
        goes_up = (exponent.abs() < 4).choose(goes_up, dropped >> dropped_bits - width >= threshold)
    rounded = (magnitude >> dropped_bits) + goes_up.to("i32") << dropped_bits
    code = (exponent.equals(_HIF8_LEAST - 1) & goes_up).to("i32")
    for band in HIF8_BANDS:
        step = ((rounded >> 23) - (_BIAS + band.first_exponent)) * band.direction
        in_band = (step << band.mantissa_bits) + ((rounded & 0x7FFFFF) >> 23 - band.mantissa_bits) + band.first_code
        code = (_is_in(band, (rounded >> 23) - _BIAS) & (exponent >= _HIF8_LEAST)).choose(in_band, code)
    overflows = (exponent > _HIF8_GREATEST) | ((rounded >> 23) > _HIF8_GREATEST + _BIAS) | code.equals(HIF8_INFINITY)
    code = overflows.choose(HIF8_INFINITY - saturate, code).view("u32")
    signed = code.equals(0).choose(0, code | number.view("u32") >> 31 << 7)
    return number.is_nan().choose(0 if saturate and not keep_nan else HIF8_NAN, signed).to("u8")


def _is_in(band: ExponentBand, exponent: Value) -> Value:
    return ((exponent - band.first_exponent) * band.direction).view("u32") < band.exponents
