"""The maths library, conversions and integer operations, against Python's and NumPy's."""

import math
from fractions import Fraction
from statistics import NormalDist

import ml_dtypes
import numpy as np
import pytest
from cpp.simt.threaded import result, thread_kernel

COUNT = 512


def computed(folder, expressions, x, x_type, y_type, dtype):
    """A row for each expression of `v`, which is the thread's element of `x`."""
    stores = " ".join(f"y[{row * len(x)} + t] = {text};" for row, text in enumerate(expressions))
    kernel = thread_kernel(folder, f"auto v = x[t]; {stores}", threads=len(x), x=x_type, y=y_type)
    return result(kernel, x, np.zeros((len(expressions), len(x)), dtype))


def bessel_j(order, x):
    angles = (np.arange(400) + 0.5) * np.pi / 400
    return np.cos(order * angles - x * np.sin(angles)).mean()


QUANTILE = NormalDist().inv_cdf
FUNCTIONS = {
    "expf(9 * v)": lambda v: math.exp(np.float32(9) * v),
    "Simt::Log1p(v)": math.log1p,
    "exp10f(8 * v)": lambda v: 10 ** (8 * float(v)),
    "rsqrtf(v + 1)": lambda v: float(v + np.float32(1)) ** -0.5,
    "rcbrtf(v)": lambda v: 1 / math.cbrt(v),
    "sinpif(8 * v)": lambda v: math.sin(8 * math.pi * float(v)),
    "Simt::Cospi(8 * v)": lambda v: math.cos(8 * math.pi * float(v)),
    "erfinvf(v)": lambda v: QUANTILE((float(v) + 1) / 2) / math.sqrt(2),
    "erfcinvf(fabsf(v) * 0x1p-90f)": lambda v: -QUANTILE(abs(float(v)) * 2.0**-91) / math.sqrt(2),
    "normcdff(4 * v)": lambda v: math.erfc(-4 * float(v) / math.sqrt(2)) / 2,
    "normcdfinvf(fabsf(v))": lambda v: QUANTILE(abs(float(v))),
    "erfcxf(8 * v)": lambda v: math.exp(64 * float(v) ** 2) * math.erfc(8 * float(v)),
    "cyl_bessel_i0f(64 * v)": lambda v: np.i0(64 * float(v)),
    "j1f(16 * v)": lambda v: bessel_j(1, 16 * float(v)),
    "Simt::Jn(3, 4 + v)": lambda v: bessel_j(3, float(np.float32(4) + v)),
    "norm3df(v, 1e30f, -1e30f) / 0x1p100f": lambda v: math.hypot(v, np.float32(1e30), np.float32(1e30)) / 2.0**100,
    "({ float s, c; sincosf(v, &s, &c); c; })": math.cos,
    "({ int e; float m = frexpf(v, &e); m + 0 * e; })": lambda v: math.frexp(v)[0],
    "({ int e; frexpf(v, &e); e; })": lambda v: math.frexp(v)[1],
    "({ float w; modff(8 * v, &w); })": lambda v: math.modf(8 * float(v))[0],
    "({ int q; remquof(64 * v, 3, &q); q; })": lambda v: math.fmod(round(64 * float(v) / 3), 8),
    "Simt::Max(v, NAN)": float,
}


def test_float_functions_are_within_two_units_in_the_last_place(tmp_path):
    x = np.random.default_rng(0).uniform(-1, 1, COUNT).astype(np.float32)
    rows = computed(tmp_path, FUNCTIONS, x, "float", "float", np.float32)
    for (text, function), row in zip(FUNCTIONS.items(), rows, strict=True):
        expected = np.array([function(value) for value in x])
        assert (np.abs(row - expected) <= 2 * np.spacing(np.abs(expected).astype(np.float32))).all(), text


def rounded(value, below, above, mode):
    """`below` and `above` are the neighbours of an exact value, each with whether its last bit is set."""
    (low, low_is_odd), (high, _) = below, above
    if value == low:
        return low
    outward, inward = (high, low) if value > 0 else (low, high)
    excess = 2 * Fraction(value) - Fraction(low) - Fraction(high)
    nearest = low if excess < 0 else high
    ties = {"rn": high if low_is_odd else low, "rna": outward}
    if mode in ties:
        return nearest if excess else ties[mode]
    return {"rz": inward, "rd": low, "ru": high, "ro": low if low_is_odd else high}[mode]


MODES = ("rn", "rz", "rd", "ru", "rna", "ro")


@pytest.mark.parametrize(
    ("name", "x_type", "dtype"),
    [
        ("float2half", "float", np.float16),
        ("float2bfloat16", "float", ml_dtypes.bfloat16),
        ("ll2float", "int64_t", np.float32),
    ],
)
def test_conversions_to_floats_in_every_rounding(tmp_path, name, x_type, dtype):
    random, kept = np.random.default_rng(1), ml_dtypes.finfo(dtype).nmant
    whole = random.integers(-(4 << kept + 1), 4 << kept + 1, COUNT)
    if x_type == "float":
        x = (whole * 2.0 ** random.integers(-34, 2, COUNT)).astype(np.float32)
    else:
        x = (whole << random.integers(0, 36, COUNT)) + random.integers(-1, 2, COUNT)
    rows = computed(tmp_path, [f"(float)__{name}_{mode}(v)" for mode in MODES], x, x_type, "float", np.float32)
    for position, value in enumerate(x.tolist()):
        near = np.array(value, np.float64).astype(dtype)
        low = near if float(near) <= value else np.nextafter(near, dtype(-np.inf))
        sides = [(float(each), each.view(f"u{each.itemsize}") & 1) for each in (low, np.nextafter(low, dtype(np.inf)))]
        assert rows[:, position].tolist() == [rounded(value, *sides, mode) for mode in MODES], value


def test_conversions_saturate(tmp_path):
    x = np.array([2.5, -2.5, 3.5, 7e4, -np.inf, np.nan, 3e9], np.float32)
    expressions = [
        "__float2int_rn(v)",
        "__float2uint_rna(v)",
        "Simt::Cast<int, float, RoundMode::CAST_FLOOR>(v)",
        "__float2half_rn_sat(v)",
        "__float2half_rz(v)",
    ]
    top = 2**31 - 1
    expected = [
        [2, -2, 4, 7e4, -top - 1, 0, top],
        [3, 0, 4, 7e4, 0, 0, 3e9],
        [2, -3, 3, 7e4, -top - 1, 0, top],
        [2.5, -2.5, 3.5, 65504, -65504, 0, 65504],
        [2.5, -2.5, 3.5, 65504, -np.inf, np.nan, 65504],
    ]
    rows = computed(tmp_path, expressions, x, "float", "float", np.float32)
    np.testing.assert_array_equal(rows, np.array(expected, np.float32))


def test_halves_and_their_pairs(tmp_path):
    x = np.random.default_rng(2).normal(size=COUNT).astype(np.float16)
    wide, third = x.astype(np.float64), np.float16(1 / 3)
    expected = {
        "hexp(v)": np.exp(x.astype(np.float32)),
        "__hfma(v, v, half(1.0 / 3))": wide * wide + float(third),
        "__high2half(__hmulx2(make_half2(1, v), __half2half2(half(1.0 / 3))))": x * third,
        "h2floor(make_half2(v, 0)).x": np.floor(x),
        "__hgtu(v, ASCRT_NAN_FP16) + 2 * __hne(v, ASCRT_NAN_FP16)": np.ones(COUNT),
        "__hltx2_mask(make_half2(v, 1), make_half2(0, 0)) == 0xFFFF": x < 0,
        "__bfloat162float(__hadd(__float2bfloat16(v), ASCRT_ONE_BF16))": x.astype(ml_dtypes.bfloat16)
        + ml_dtypes.bfloat16(1),
    }
    rows = computed(tmp_path, expected, x, "half", "half", np.float16)
    np.testing.assert_array_equal(rows, [np.asarray(row).astype(np.float16) for row in expected.values()])


def test_integer_operations(tmp_path):
    random = np.random.default_rng(3)
    x = random.integers(0, 1 << 63, COUNT, dtype=np.uint64) >> random.integers(0, 64, COUNT, dtype=np.uint64)
    divide = "({{ {0} m, s; GetUintDivMagicAndShift<{0}>(m, s, {2}); Simt::UintDiv<{0}>({1}, m, s); }})".format
    expected = {
        divide("uint64_t", "v", 1000003): lambda v: v // 1000003,
        divide("uint32_t", "v & INT32_MAX", 7): lambda v: v % 2**31 // 7,
        "__umul64hi(v, v)": lambda v: v * v >> 64,
        "(uint32_t)Simt::MulHi((int)v, -5)": lambda v: ((v + 2**31) % 2**32 - 2**31) * -5 >> 32 & 0xFFFFFFFF,
        "__brev((uint32_t)v)": lambda v: int(f"{v % 2**32:032b}"[::-1], 2),
        "__clz((long)v)": lambda v: 64 - v.bit_length(),
        "Simt::Ffs((int64_t)v)": lambda v: (v & -v).bit_length(),
        "__byte_perm(v, v >> 32, 0x7140)": lambda v: int.from_bytes(
            [v.to_bytes(8, "little")[at] for at in (7, 1, 4, 0)]
        ),
    }
    rows = computed(tmp_path, expected, x, "uint64_t", "uint64_t", np.uint64)
    assert rows.tolist() == [list(map(function, x.tolist())) for function in expected.values()]
