"""The ordered, fused formula in exact rational arithmetic. Slow, and independent of the product."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np


def rounded(exact, dtype):
    """A non-zero rational to the nearest value of a float type, ties to even."""
    info = ml_dtypes.finfo(dtype)
    magnitude = abs(exact)
    exponent = magnitude.numerator.bit_length() - magnitude.denominator.bit_length()
    exponent -= Fraction(2) ** exponent > magnitude
    unit = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    nearest = round(magnitude / unit) * unit
    return math.copysign(math.inf if nearest > float(info.max) else float(nearest), 1 if exact > 0 else -1)


def fma(a, b, c):
    """a * b + c in f32, rounded once. The operands are Python floats that hold f32 values."""
    if not all(map(math.isfinite, (a, b, c))):
        return a * b + c
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    return rounded(exact, np.float32) if exact else a * b + c


def hc_post(x, residual, post, comb):
    y = np.empty(residual.shape, np.float64)
    with np.errstate(invalid="ignore"):
        x_, residual_, post_, comb_ = (array.astype(np.float64).tolist() for array in (x, residual, post, comb))
    for token, row, column in np.ndindex(y.shape):
        total = -0.0
        for stream in (0, 3, 1, 2):
            total = fma(comb_[token][stream][row], residual_[token][stream][column], total)
        total = fma(post_[token][row], x_[token][column], total)
        y[token, row, column] = rounded(Fraction(total), x.dtype) if total and math.isfinite(total) else total
    return y.astype(x.dtype)


def same_bits(actual, expected):
    """Signed zeros differ; NaN is a class."""
    both_nan = np.isnan(actual.astype(np.float32)) & np.isnan(expected.astype(np.float32))
    bits = f"u{actual.itemsize}"
    return bool(((actual.view(bits) == expected.view(bits)) | both_nan).all())
