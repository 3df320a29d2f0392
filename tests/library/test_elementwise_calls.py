"""The library's element-wise calls, against NumPy and `math` in float64."""

import math

import ml_dtypes
import numpy as np
import pytest
from tensor_calls.harness import on_ub

import perfmodel as pm
from perfmodel import ascendc as ac

FLOATS = pytest.mark.parametrize("dtype", [np.float16, np.float32])
X = np.concatenate([[0, 0.5, 1.5, -2.5, 1e-3, -1e-3, 30, -30], np.linspace(-6, 6, 293)])
erf = np.vectorize(math.erf)


def applied(call, *sources, **options):
    dst = np.full(sources[0].size + 40, 7, sources[0].dtype)
    copies = [source.copy() for source in sources]
    run = on_ub(lambda *tensors: call(*tensors, count=sources[0].size, **options), dst, *copies)
    assert {finding.kind for finding in run.findings if finding.severity != "advice"} <= {"assumed_timing"}
    assert (dst[-40:] == 7).all()
    np.testing.assert_array_equal(copies, sources)
    return dst[:-40]


def gelu(x):
    return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


@FLOATS
@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("floor", np.floor),
        ("ceil", np.ceil),
        ("trunc", np.trunc),
        ("round", np.rint),
        ("rint", np.rint),
        ("frac", lambda x: np.modf(x)[0]),
        ("sign", np.sign),
    ],
)
def test_exact_calls(name, formula, dtype):
    src = X.astype(dtype)
    np.testing.assert_array_equal(applied(getattr(ac, name), src, is_reuse_source=True), formula(src))


def test_types_beyond_f16_and_f32():
    whole = np.array([-(2**40), -1, 0, 1, 2**32] * 20)
    np.testing.assert_array_equal(applied(ac.sign, whole), np.sign(whole))
    coarse = X.astype(ml_dtypes.bfloat16)
    np.testing.assert_array_equal(applied(ac.floor, coarse), np.floor(coarse))
    with pytest.raises(pm.KernelError, match="takes f16, f32, not bf16"):
        applied(ac.erf, coarse)


def test_ceil_of_integers_divides():
    assert ac.ceil(7, 2) == 4


@FLOATS
def test_clamps(dtype):
    src = X.astype(dtype)
    np.testing.assert_array_equal(applied(ac.clamp_max, src, scalar=1.5), np.minimum(src, 1.5))
    np.testing.assert_array_equal(applied(ac.clamp_min, src, scalar=-2), np.maximum(src, -2))


@pytest.mark.parametrize(
    ("call", "algo", "formula", "relative", "absolute"),
    [
        (ac.erf, ac.ErfAlgo.PADE_APPROXIMATION, erf, 1e-6, 0),
        (ac.erf, ac.ErfAlgo.SUBSECTION_POLYNOMIAL_APPROXIMATION, erf, 1.5e-7, 0),
        (ac.tanh, ac.TanhAlgo.INTRINSIC, np.tanh, 0, 2e-7),
        (ac.tanh, ac.TanhAlgo.SUBSECTION_COMPENSATION, np.tanh, 3e-7, 0),
    ],
)
def test_each_algorithm_has_its_precision(call, algo, formula, relative, absolute):
    src = X.astype(np.float32)
    np.testing.assert_allclose(applied(call, src, algo=algo), formula(src.astype(float)), relative, absolute)
    src = X.astype(np.float16)
    np.testing.assert_allclose(applied(call, src, algo=algo), formula(src.astype(float)), 6e-4)


def test_the_default_tanh_loses_relative_precision_near_zero():
    src = np.linspace(1e-6, 1e-5, 64, dtype=np.float32)
    assert np.abs(applied(ac.tanh, src) / np.tanh(src) - 1).max() > 1e-3


def test_gelu_with_high_precision_rounds_once():
    src = X.astype(np.float16)
    once = applied(ac.gelu, src.astype(np.float32)).astype(np.float16)
    np.testing.assert_array_equal(applied(ac.gelu, src, high_precision=True), once)
    assert (applied(ac.gelu, src, high_performance=True) != once).any()


def test_swish_rounds_each_step_to_the_data_type():
    src = X[8:].astype(np.float16)
    power = np.exp((src * np.float16(-1.3)).astype(float)).astype(np.float16)
    np.testing.assert_array_equal(applied(ac.swish, src, scalar_value=1.3), src / (power + np.float16(1)))


@FLOATS
def test_gated_calls(dtype):
    gate, src = X[::-1].astype(dtype), X.astype(dtype)
    a, x, tolerance = gate.astype(float), src.astype(float), 6e-4 if dtype is np.float16 else 2e-6
    swiglu = applied(ac.swiglu, gate, src, scalar_value=0.5)
    np.testing.assert_allclose(swiglu, a * x / (1 + np.exp(-x / 2)), tolerance, 1e-7)
    np.testing.assert_allclose(applied(ac.geglu, gate, src), a * gelu(x), tolerance, 1e-7)
