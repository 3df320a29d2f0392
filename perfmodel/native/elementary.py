"""Exponential, logarithm and fused multiply-add on f32 lanes, with the same bits on every host."""

from __future__ import annotations

import math
from collections.abc import Sequence

from perfmodel.native.builder import Value

_ROUNDING_BIAS = 1.5 * 2.0**52
"""Adding it rounds an f64 to a whole number, which then stands in the low bits."""


def exp(number: Value) -> Value:
    """In f64 with an error near 1e-11, so almost every f32 result is correctly rounded."""
    x = (number < -110.0).choose(-110.0, (number > 90.0).choose(90.0, number)).to("f64")
    biased = x.intrinsic("fma", math.log2(math.e), _ROUNDING_BIAS)
    rest = (biased - _ROUNDING_BIAS).intrinsic("fma", -math.log(2), x)
    power_of_two = (biased.view("u64") + 1023 << 52).view("f64")
    return (_polynomial(rest, [1 / math.factorial(k) for k in range(10)]) * power_of_two).to("f32")


def log(number: Value) -> Value:
    """From the series of artanh in f64, with the significand centred on 1."""
    bits = number.to("f64").view("i64")
    exponent = bits - 0x3FE6A09E667F3BCD >> 52  # the bits of the square root of 1/2
    significand = (bits - (exponent << 52)).view("f64")
    ratio = (significand - 1.0) / (significand + 1.0)
    series = ratio * _polynomial(ratio * ratio, [2 / k for k in range(1, 15, 2)])
    result = exponent.to("i32").to("f64").intrinsic("fma", math.log(2), series).to("f32")
    special = number.equals(0).choose(-math.inf, (number < 0).choose(math.nan, number))
    return ((number > 0) & (number < math.inf)).choose(result, special)


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    total = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total.intrinsic("fma", x, coefficient)
    return total


def multiply_add_to_odd(a: Value, b: Value, c: Value) -> Value:
    """a * b + c as f32 rounded to odd, so that narrowing it to 16 bits rounds only once."""
    product, addend = a.to("f64") * b.to("f64"), c.to("f64")
    total = product + addend
    from_addend = total - product
    error = (product - (total - from_addend)) + (addend - from_addend)
    nearest = total.to("f32")
    residual = (total - nearest.to("f64")) + error
    bits = nearest.view("u32")
    inexact = (residual.abs() > 0) & (nearest.abs() < math.inf)
    overshot = inexact & ((residual < 0) ^ (bits.view("i32") < 0))
    return (bits - overshot.to("u32") | inexact.to("u32")).view("f32")
