"""Exponential, logarithm and fused multiply-add on f32 lanes, with the same bits on every host.

The polynomials use fused multiply-adds only on hosts that have them. With the coefficients below, that changes no
f32 result. After changing a coefficient, compare all inputs with `python tests/registers/all_inputs.py`.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from perfmodel.engine.native.builder import Operand, Value
from perfmodel.engine.native.conversions import F32_INFINITY, clamp

_ROUNDING_BIAS = 1.5 * 2.0**52
"""Adding it rounds an f64 to a whole number, which then stands in the low bits."""
_SQUARE_ROOT_OF_HALF = 0x3FE6A09E667F3BCD
_POWER_OF_TWO = (
    0.9999999999595722,
    0.6931471805568341,
    0.24022651213495422,
    0.055504109063177154,
    0.009618025613598036,
    0.0013333478480888061,
    0.00015469729140704658,
    1.5303699001378845e-05,
)
"""2 ** x for x within 1/2 of zero, interpolated at Chebyshev points. The relative error is under 6e-11."""
_ARTANH = (2.000000000008358, 0.666666652475539, 0.4000038466280402, 0.28535051538081857, 0.23616350547469905)
"""2 artanh(s) / s in powers of s ** 2, for s up to 0.172, likewise. The relative error is under 5e-12."""


def exp(number: Value) -> Value:
    """In f64, so that almost every f32 result is correctly rounded."""
    x = clamp(number, -110.0, 90.0).to("f64")
    biased = _step(x, math.log2(math.e), _ROUNDING_BIAS)
    fraction = _step(x, math.log2(math.e), _ROUNDING_BIAS - biased)
    return (_polynomial(fraction, _POWER_OF_TWO).view("u64") + (biased.view("u64") << 52)).view("f64").to("f32")


def log(number: Value) -> Value:
    """From the series of artanh in f64, with the significand centred on 1."""
    bits = number.to("f64").view("i64")
    exponent = bits - _SQUARE_ROOT_OF_HALF >> 52
    significand = (bits - (exponent << 52)).view("f64")
    ratio = (significand - 1.0) / (significand + 1.0)
    whole = (exponent + bits.code.constant("f64", _ROUNDING_BIAS).view("i64")).view("f64") - _ROUNDING_BIAS
    result = _step(ratio, _polynomial(ratio * ratio, _ARTANH), whole * math.log(2)).to("f32")
    special = number.equals(0).choose(-math.inf, (number < 0).choose(math.nan, number))
    return (number.view("u32") - 1 < F32_INFINITY - 1).choose(result, special)


def _step(a: Value, b: Operand, c: Operand) -> Value:
    return a.intrinsic("fma", b, c) if a.code.fuses else a * b + c


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    total = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = _step(total, x, coefficient)
    return total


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
    """Rounds `nearest + lost` to odd. The odd last bit records inexactness, so a second rounding stays correct."""
    bits = nearest.view(f"i{nearest.bits}")
    inexact = (lost.abs() > 0) & (nearest.abs() < math.inf)
    overshot = inexact & ((lost < 0) ^ (bits < 0))
    return (bits - overshot.to(bits.kind) | inexact.to(bits.kind)).view(nearest.kind)
