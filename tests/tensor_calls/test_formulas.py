import numpy as np
import pytest
from tensor_calls import oracle
from tensor_calls.harness import assert_same, on_ub, ulps
from tensor_calls.layouts import seeded

from perfmodel import ascendc as ac

FACTORS = {
    ("log2", "float32"): 0x3FB8AA3B,
    ("log2", "float16"): 0x3FB8AA3B,
    ("log10", "float32"): 0x3EDE5BD9,
    ("log10", "float16"): 0x3EDE6000,
}
POSITIVE_F16 = np.arange(1, 0x7C00, dtype=np.uint16).view(np.float16)


def applied(name, src, *args, **options):
    dst = np.zeros_like(src)
    on_ub(lambda dst, src: getattr(ac, name)(dst, src, *args), dst, src.copy(), **options)
    return dst


@pytest.mark.parametrize("name", ["log", "log2", "log10"])
@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_logarithms_follow_their_sequence(name, dtype):
    every_f16 = np.arange(1 << 16, dtype=np.uint16).view(np.float16).reshape(2, -1)
    for src in every_f16 if dtype == "float16" else [np.frombuffer(seeded().bytes(80_000), np.float32)]:
        if name == "log":
            expected = oracle.log(src)
        else:
            factor = np.uint32(FACTORS[name, dtype]).view(np.float32)
            expected = (oracle.log(src.astype(np.float32)) * factor).astype(dtype)
        assert_same(applied(name, src), expected, name == "log" or dtype == "float32")


def test_the_rounded_constant_costs_f16_log10_one_ulp():
    errors = ulps(applied("log10", POSITIVE_F16), oracle.rounded(np.log10(oracle.wide(POSITIVE_F16)), np.float16))
    assert (np.count_nonzero(errors), errors.max()) == (3392, 1)
    assert applied("log10", np.float16([5]))[0] == 0.69921875


@pytest.mark.parametrize(("name", "bound"), [("log2", 1.5), ("log10", 1.8)])
def test_f32_errors(name, bound):
    src = np.exp(seeded().uniform(-80, 80, 30_000)).astype(np.float32)
    true = getattr(np, name)(oracle.wide(src))
    assert 1 < np.max(np.abs(applied(name, src) - true) / np.spacing(np.abs(true).astype(np.float32))) < bound


def test_only_widened_subnormals_have_a_logarithm():
    assert applied("log", np.float16([2.0**-20]))[0] == applied("log2", np.float32([1e-40]))[0] == -np.inf
    assert applied("log2", np.float16([2.0**-20]))[0] == -20


@pytest.mark.parametrize(
    ("saturate", "expected"), [(False, [-np.inf, np.inf, np.nan, np.nan]), (True, [-65504, 65504, 0, 0])]
)
def test_special_values_in_f16(saturate, expected):
    assert_same(applied("log2", np.float16([0, np.inf, -1, np.nan]), saturate=saturate), np.float16(expected))


def test_the_count_defaults_to_the_source_and_bounds_the_result():
    def body(dst, src):
        ac.log2(dst, src, src, 5)
        src.set_size(3)
        ac.log2(dst[16], src)

    on_ub(body, dst := np.zeros(32, np.float16), np.full(16, 4, np.float16))
    assert dst.tolist() == [2] * 5 + [0] * 11 + [2] * 3 + [0] * 13


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float16, 3e-3), (np.float32, 1e-6)])
@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("sigmoid", lambda x: 1 / (1 + np.exp(-x))),
        ("silu", lambda x: x / (1 + np.exp(-x))),
        ("tanh", np.tanh),
        ("gelu", lambda x: x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))),
    ],
)
def test_activations(name, formula, dtype, tolerance):
    src = np.linspace(-10, 10, 1001).astype(dtype)
    np.testing.assert_allclose(applied(name, src), formula(oracle.wide(src)), tolerance, tolerance / 4)
