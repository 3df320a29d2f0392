"""Casts and comparisons of f64, against exact fractions and NumPy."""

import math
import operator
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from tensor_calls.harness import assert_same, on_ub, refused

from perfmodel import ascendc as ac

ROUNDINGS = {
    "CAST_RINT": round,
    "CAST_FLOOR": math.floor,
    "CAST_CEIL": math.ceil,
    "CAST_TRUNC": math.trunc,
    "CAST_ROUND": lambda number: math.floor(abs(number) + Fraction(1, 2)) * (1 if number > 0 else -1),
}
RNG = np.random.default_rng(5)


def rounded(number, digits, mode):
    if not number:
        return 0.0
    exponent = abs(number).bit_length() if isinstance(number, int) else math.frexp(number)[1]
    unit = Fraction(2) ** (exponent - digits)
    return float(ROUNDINGS[mode](Fraction(number) / unit) * unit)


def cast(values, dtype, mode):
    result, types = np.zeros(len(values) + 3, dtype), [ac.float64 if t == "f8" else t for t in (dtype, values.dtype)]
    stored = [array.view(np.int64) if array.dtype == "f8" else array for array in (result, values)]

    def body(dst, src):
        ac.cast(dst.reinterpret_cast(types[0]), src.reinterpret_cast(types[1]), ac.RoundMode[mode], len(values))

    on_ub(body, *stored)
    assert not result[-3:].any()
    return result[:-3]


@pytest.mark.parametrize(
    ("dtype", "digits", "mode"), [*((np.float32, 24, mode) for mode in ROUNDINGS), (ml_dtypes.bfloat16, 8, "CAST_RINT")]
)
def test_to_narrower_floats(dtype, digits, mode):
    ties = (RNG.integers(2 ** (digits - 1), 2**digits, 40) + 0.5) * RNG.choice([-1, 1], 40)
    values = np.concatenate([RNG.standard_normal(60) * 10.0 ** RNG.integers(-30, 30, 60), ties, [2 - 2**-40]])
    extremes = {np.inf: np.inf, -np.inf: -np.inf, -1e300: -np.inf, np.nan: np.nan, -1e-300: 0.0, 0.0: 0.0}
    expected = np.array([*(rounded(value, digits, mode) for value in values), *extremes.values()]).astype(dtype)
    assert_same(cast(np.array([*values, *extremes]), np.dtype(dtype), mode), expected)


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_to_integers_it_truncates_and_saturates(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    values = np.array([*(RNG.standard_normal(90) * 2.0 ** RNG.integers(-3, 70, 90)), low, -low, -0.0, 5e-324, 2.0**52])
    expected = [min(max(int(value), low), high) for value in values]
    result = cast(np.array([*values, np.nan, -np.inf]), np.dtype(dtype), "CAST_TRUNC")
    assert result.tolist() == [*expected, 0, low]


@pytest.mark.parametrize("mode", ["CAST_RINT", "CAST_FLOOR"])
def test_from_integers(mode):
    values = RNG.integers(-(2**63), 2**63, 90) >> RNG.integers(0, 64, 90) % RNG.choice([8, 64], 90)
    values = np.array([*values, 0, 1, -1, -(2**63), 2**63 - 1, 2**53 + 1, 2**53 + 3, -(2**53) - 1], np.int64)
    assert cast(values, np.dtype("f8"), mode).tolist() == [rounded(value, 53, mode) for value in values.tolist()]


def test_a_rounding_that_the_vendor_lacks_is_a_fault():
    def body(dst, src):
        ac.cast(dst, src.reinterpret_cast(ac.float64), ac.RoundMode.CAST_RINT, 4)

    refused("round_mode", "use CAST_TRUNC", body, np.zeros(4, np.int64), np.zeros(4, np.int64))


@pytest.mark.parametrize("mode", list(ac.CMPMODE))
def test_comparisons_follow_ieee(mode):
    numbers = np.array([-np.inf, -2.5, -5e-324, -0.0, 0.0, 1.0, 1 + 2**-52, np.inf, np.nan, -np.nan])
    left, right = np.repeat(numbers, 10), np.tile(numbers, 10)
    by_tensor, by_scalar = np.zeros(32, np.uint8), np.zeros(32, np.uint8)

    def body(by_tensor, by_scalar, left, right):
        ac.compare(by_tensor, left.reinterpret_cast(ac.float64), right.reinterpret_cast(ac.float64), mode, 100)
        ac.compare_scalar(by_scalar, left.reinterpret_cast(ac.float64), -2.5, mode, 100)

    on_ub(body, by_tensor, by_scalar, left.view(np.int64), right.view(np.int64))
    for bits, other in ((by_tensor, right), (by_scalar, -2.5)):
        assert (np.unpackbits(bits, bitorder="little")[:100] == getattr(operator, mode.value)(left, other)).all()
