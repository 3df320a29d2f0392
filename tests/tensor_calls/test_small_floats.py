"""HiFloat8 and the 4-bit floats, against their value tables and exact fractions."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from tensor_calls.harness import on_ub, refused

from perfmodel import ascendc as ac

Mode = ac.RoundMode
BF16 = ml_dtypes.bfloat16
MAGNITUDES = {
    ac.float4_e2m1x2: np.arange(8, dtype=np.uint8).view(ml_dtypes.float4_e2m1fn).astype(float),
    ac.float4_e1m2x2: np.arange(8) / 4,
}


def hif8_by_its_fields(code):
    """As published: a sign, a prefix that gives the exponent's width, a signed exponent and a fraction."""
    sign, bits = (-1) ** (code >> 7), f"{code & 0x7F:07b}"
    if bits == "1101111":
        return sign * math.inf
    for prefix, width in {"11": 4, "10": 3, "01": 2, "001": 1, "0001": 0}.items():
        if bits.startswith(prefix):
            exponent, fraction = bits[len(prefix) :][:width], bits[len(prefix) + width :]
            power = (-1) ** int(exponent[0]) * int("1" + exponent[1:], 2) if width else 0
            return sign * (1 + int(fraction, 2) / 2 ** len(fraction)) * 2.0**power
    return sign * 2.0 ** (int(bits, 2) - 23) if code & 0x7F else math.nan if code else 0.0


HIF8 = np.array([hif8_by_its_fields(code) for code in range(256)])


def converted(source, source_type, result, result_type, mode, count, **options):
    def body(dst, src):
        ac.cast(dst.reinterpret_cast(result_type), src.reinterpret_cast(source_type), mode, count)

    on_ub(body, result, source, **options)
    return result


def to_hif8(x, mode=Mode.CAST_ROUND, **options):
    return HIF8[converted(x, x.dtype, np.zeros(len(x), np.uint8), ac.hifloat8, mode, len(x), **options)]


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_every_hif8_code_widens_exactly(dtype):
    wide = converted(np.arange(256, dtype=np.uint8), ac.hifloat8, np.zeros(256, dtype), dtype, Mode.CAST_NONE, 256)
    np.testing.assert_array_equal(wide, HIF8)
    np.testing.assert_array_equal([ac.hifloat8.value_of(code) for code in range(256)], HIF8)


def test_hif8_rounds_to_the_nearest_with_ties_away():
    steps = np.append(np.sort(HIF8[:128][np.isfinite(HIF8[:128])]), 49152)
    middles = ((steps[1:] + steps[:-1]) / 2).astype(np.float32)
    x = np.concatenate([steps, middles, np.nextafter(middles, 0), [1e-40, 1e30, np.inf]]).astype(np.float32)
    expected = np.concatenate([steps, steps[1:], steps[:-1], [0, np.inf, np.inf]])
    expected[expected == 49152] = np.inf
    for sign in (1, -1):
        np.testing.assert_array_equal(to_hif8(sign * x), sign * expected)
        np.testing.assert_array_equal(HIF8[[ac.hifloat8.bits_of(value) for value in sign * x]], sign * expected)


def test_hif8_saturates_and_drops_nan_only_when_asked():
    x = np.float16([np.nan, -np.inf, 60000, 1])
    np.testing.assert_array_equal(to_hif8(x), [np.nan, -np.inf, np.inf, 1])
    np.testing.assert_array_equal(to_hif8(x, saturate=True), [0, -32768, 32768, 1])


@pytest.mark.parametrize(("dtype", "width"), [(np.float32, 14), (np.float16, 2)])
def test_hybrid_rounding_compares_the_dropped_fraction_with_the_lowest_bits(dtype, width):
    x = np.exp2(np.random.default_rng(0).uniform(-14, 14.9, 2048)).astype(dtype)
    steps, expected = np.sort(HIF8[:128]), []
    for value, bits in zip(x.tolist(), x.view(f"u{x.itemsize}").tolist(), strict=True):
        low, high = steps[np.searchsorted(steps, value, side="right") - 1 :][:2]
        share = (Fraction(value) - Fraction(low)) / Fraction(high - low)
        threshold = bits & 0x3FFF if dtype is np.float32 else (bits & 1) * 2 + 1
        expected.append(high if (share >= 0.5 if 2**-3 <= value < 16 else share * 2**width >= threshold) else low)
    np.testing.assert_array_equal(to_hif8(x, Mode.CAST_HYBRID), expected)


def test_hif8_has_no_rounding_to_even():
    def body(dst, src):
        ac.cast(dst.reinterpret_cast(ac.hifloat8), src, Mode.CAST_RINT, 8)

    refused("round_mode", "CAST_ROUND or CAST_HYBRID", body, np.zeros(8, np.uint8), np.ones(8, np.float32))


def four_bit_values(packed, dtype):
    codes = np.stack([packed & 15, packed >> 4], axis=1).ravel()
    return np.where(codes > 7, -1, 1) * MAGNITUDES[dtype][codes & 7]


@pytest.mark.parametrize("dtype", MAGNITUDES)
def test_every_pair_of_four_bit_codes_widens_exactly(dtype):
    packed = np.arange(256, dtype=np.uint8)
    wide = converted(packed, dtype, np.zeros(512, BF16), BF16, Mode.CAST_NONE, 512)
    assert wide.astype(float).tolist() == four_bit_values(packed, dtype).tolist()


@pytest.mark.parametrize("mode", ["RINT", "ROUND", "FLOOR", "CEIL", "TRUNC"])
@pytest.mark.parametrize("dtype", MAGNITUDES)
def test_four_bit_floats_round_and_clamp(dtype, mode):
    x = np.append(np.arange(-128, 128) / 16, [np.inf, -np.inf]).astype(BF16)
    steps, expected = np.append(-MAGNITUDES[dtype][:0:-1], MAGNITUDES[dtype]), []
    for value in np.clip(x.astype(float), steps[0], steps[-1]):
        low, high = steps[steps <= value][-1], steps[steps >= value][0]
        ranks = {
            "RINT": lambda step, value=value: (abs(step - value), list(MAGNITUDES[dtype]).index(abs(step)) % 2),
            "ROUND": lambda step, value=value: (abs(step - value), -abs(step)),
            "FLOOR": float,
            "CEIL": lambda step: -step,
            "TRUNC": abs,
        }
        expected.append(min(low, high, key=ranks[mode]))
    x = np.append(x, np.array([np.nan, np.nan], BF16))
    packed = converted(x, BF16, np.zeros(len(x) // 2, np.uint8), dtype, Mode[f"CAST_{mode}"], len(x))
    assert four_bit_values(packed, dtype).tolist() == [*expected, 0, 0]


@pytest.mark.parametrize(("dtype", "source", "per_byte"), [(ac.hifloat8, np.float16, 1), (ac.float4_e2m1x2, BF16, 2)])
def test_level_0_agrees_with_level_2(dtype, source, per_byte):
    x = np.linspace(-7, 7, 256).astype(source)
    strides = ac.UnaryRepeatParams(1, 1, 4 // per_byte, 8)
    by_repeats = np.zeros(256 // per_byte, np.uint8)
    on_ub(lambda dst, src: ac.cast(dst.reinterpret_cast(dtype), src, Mode.CAST_ROUND, 128, 2, strides), by_repeats, x)
    assert (by_repeats == converted(x, source, np.zeros_like(by_repeats), dtype, Mode.CAST_ROUND, 256)).all()
