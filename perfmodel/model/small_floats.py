"""The float formats that NumPy lacks: HiFloat8, and the two 4-bit formats."""

from __future__ import annotations

import math
from functools import cache
from typing import NamedTuple

FOUR_BIT_MAGNITUDES = {
    "e2m1x2": (0, 0.5, 1, 1.5, 2, 3, 4, 6),
    "e1m2x2": (0, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 1.75),
}
"""By the low three bits of a code. The fourth is the sign, and there is no infinity or NaN."""


class ExponentBand(NamedTuple):
    """HiFloat8 codes whose exponents have the same number of mantissa bits. The eighth bit of a code is the sign."""

    first_code: int
    first_exponent: int
    exponents: int
    direction: int
    """Whether the exponent rises or falls with the code."""
    mantissa_bits: int


HIF8_BANDS = (
    ExponentBand(1, -22, 7, 1, 0),
    ExponentBand(8, 0, 2, 1, 3),
    ExponentBand(24, -1, 1, -1, 3),
    ExponentBand(32, 2, 2, 1, 3),
    ExponentBand(48, -2, 2, -1, 3),
    ExponentBand(64, 4, 4, 1, 2),
    ExponentBand(80, -4, 4, -1, 2),
    ExponentBand(96, 8, 8, 1, 1),
    ExponentBand(112, -8, 8, -1, 1),
)
"""In the order of their codes."""
HIF8_INFINITY, HIF8_NAN = 0x6F, 0x80


@cache
def _hif8_magnitudes() -> list[float]:
    """By code. Infinity has the place of 49,152, which numbers round to from 40,960 on."""
    return [0.0] + [
        (1 + fraction / 2**band.mantissa_bits) * 2.0 ** (band.first_exponent + band.direction * step)
        for band in HIF8_BANDS
        for step in range(band.exponents)
        for fraction in range(1 << band.mantissa_bits)
    ]


def hif8_value(code: int) -> float:
    if code == HIF8_NAN:
        return math.nan
    magnitude = math.inf if code & 0x7F == HIF8_INFINITY else _hif8_magnitudes()[code & 0x7F]
    return -magnitude if code & 0x80 else magnitude


def hif8_code(number: float) -> int:
    """The nearest, with ties away from zero."""
    if math.isnan(number):
        return HIF8_NAN
    magnitudes = _hif8_magnitudes()
    wanted = min(abs(number), magnitudes[HIF8_INFINITY])
    code = min(range(len(magnitudes)), key=lambda code: (abs(magnitudes[code] - wanted), -magnitudes[code]))
    return code and code | (number < 0) << 7
