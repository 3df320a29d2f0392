"""Exponential, logarithm and fused multiply-add on f32 lanes, with the same bits on every host.

The polynomials use no fused operations, which some hosts lack.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from perfmodel.native.builder import Value

_ROUNDING_BIAS = 1.5 * 2.0**52
"""Adding it rounds an f64 to a whole number, which then stands in the low bits."""
_SQUARE_ROOT_OF_HALF = 0x3FE6A09E667F3BCD


def exp(number: Value) -> Value:
    """In f64 with an error near 1e-11, so almost every f32 result is correctly rounded."""
    bounded = (number < -110.0).choose(-110.0, number)
    exponent = (bounded > 90.0).choose(90.0, bounded).to("f64") * math.log2(math.e)
    biased = exponent + _ROUNDING_BIAS
    fraction = exponent - (biased - _ROUNDING_BIAS)
    power_of_two = (biased.view("u64") + 1023 << 52).view("f64")
    series = _polynomial(fraction, [math.log(2) ** k / math.factorial(k) for k in range(10)])
    return (series * power_of_two).to("f32")


def log(number: Value) -> Value:
    """From the series of artanh in f64, with the significand centred on 1."""
    bits = number.to("f64").view("i64")
    exponent = bits - _SQUARE_ROOT_OF_HALF >> 52
    significand = (bits - (exponent << 52)).view("f64")
    ratio = (significand - 1.0) / (significand + 1.0)
    series = ratio * _polynomial(ratio * ratio, [2 / k for k in range(1, 15, 2)])
    result = (exponent.to("i32").to("f64") * math.log(2) + series).to("f32")
    special = number.equals(0).choose(-math.inf, (number < 0).choose(math.nan, number))
    return ((number > 0) & (number < math.inf)).choose(result, special)


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """By Estrin's scheme, whose steps can overlap."""
    terms = [x.like(coefficient) for coefficient in coefficients]
    while len(terms) > 1:
        terms = [terms[k] + terms[k + 1] * x if k + 1 < len(terms) else terms[k] for k in range(0, len(terms), 2)]
        x = x * x
    return terms[0]


def multiply_add(a: Value, b: Value, c: Value, name: str) -> Value:
    """a * b + c for format `name`. If that is narrower than f32, narrowing the result is the only rounding."""
    if name == "f32" and a.code.fuses:
        return a.intrinsic("fma", b, c)
    if name == "f16":
        return _sum_to_odd(a * b, c)
    total = _sum_to_odd(a.to("f64") * b.to("f64"), c.to("f64"))
    nearest = total.to("f32")
    return nearest if name == "f32" else _to_odd(nearest, total - nearest.to("f64"))


def _sum_to_odd(a: Value, b: Value) -> Value:
    total = a + b
    from_b = total - a
    return _to_odd(total, (a - (total - from_b)) + (b - from_b))


def _to_odd(nearest: Value, lost: Value) -> Value:
    """Of the two numbers around `nearest + lost`, the odd one: it remembers that something was lost."""
    bits = nearest.view(f"i{nearest.bits}")
    inexact = (lost.abs() > 0) & (nearest.abs() < math.inf)
    overshot = inexact & ((lost < 0) ^ (bits < 0))
    return (bits - overshot.to(bits.kind) | inexact.to(bits.kind)).view(nearest.kind)
