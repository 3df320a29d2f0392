"""softmax, rms_norm, swiglu and gelu against scalar definitions, on their callers' arrays and special values."""

import math

import ml_dtypes
import numpy as np
import pytest

import perfmodel as pm
from perfmodel.testing import assert_close

INF, NAN = math.inf, math.nan
FLOATS = [np.float32, np.float16, ml_dtypes.bfloat16]
TILINGS = [{}, {"tile": 64, "cores": 1}, {"tile": 64, "cores": 64}]
"""The rows of these tests stay whole, are cut into tiles, and are shared between cores."""


def out(name, input, weight=None, **parameters):
    """The output, once it has passed the kernel's own reference."""
    run = pm.run(name, inputs={"input": input} | ({} if weight is None else {"weight": weight}), **parameters)
    assert run.verified
    return run.outputs["out"]


def normal(*shape):
    return np.random.default_rng(1).normal(size=shape).astype(np.float32)


def spread_over(dtype, count=65536):
    """Every 16-bit value, or random f32 bit patterns with the special ones."""
    if dtype is not np.float32:
        return np.arange(count, dtype=np.uint16).view(dtype)
    values = np.random.default_rng(2).integers(0, 2**32, count, np.uint32).view(dtype)
    values[:6] = 0.0, -0.0, INF, -INF, NAN, np.finfo(dtype).max
    return values


def softmax_of(row):
    return [math.exp(x) / math.fsum(map(math.exp, row)) for x in row]


def rms_norm_of(row, eps=2**-23):
    return [x / math.sqrt(math.hypot(*row) ** 2 / len(row) + eps) for x in row]


def swiglu_of(row):
    return [gate / (1 + math.exp(-gate)) * value for gate, value in zip(row[:5], row[5:], strict=True)]


def gelu_of(row):
    return [x / 2 * math.erfc(-x / math.sqrt(2)) for x in row]


@pytest.mark.parametrize("definition", [softmax_of, rms_norm_of, swiglu_of, gelu_of])
@pytest.mark.parametrize("leading", [(), (1,), (10,), (2, 1, 3)], ids=str)
def test_any_leading_axes(definition, leading):
    x = normal(*leading, 10)
    expected = np.apply_along_axis(lambda row: definition(row.tolist()), -1, x)
    assert_close(out(definition.__name__.removesuffix("_of"), x), expected, pm.Tolerance(rtol=1e-6))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("tiling", TILINGS, ids=str)
def test_softmax_special_rows(dtype, tiling):
    largest, x = float(ml_dtypes.finfo(dtype).max), np.zeros((9, 200), dtype)
    x[0, :136] = x[1, 64:] = x[2] = -INF
    x[3, 150], x[4, 3] = INF, NAN
    x[5], x[6], x[7] = largest, -largest, -largest
    x[7, 199] = largest
    x[8] = np.linspace(-300, 300, 200)
    y = out("softmax", x, **tiling).astype(np.float64)
    assert y[0].tolist() == [0] * 136 + [1 / 64] * 64
    assert y[1].tolist() == [1 / 64] * 64 + [0] * 136
    assert np.isnan(y[2:5]).all()
    np.testing.assert_allclose(y[5:7], 1 / 200, rtol=2**-8)
    assert y[7].tolist() == [0] * 199 + [1]


@pytest.mark.parametrize("name", ["softmax", "rms_norm"])
@pytest.mark.parametrize("row", [np.full(10**6, 0.7), np.linspace(-40, 40, 10**6), np.tile([0, -0.1], 10**6)], ids=len)
@pytest.mark.parametrize("cores", [1, 64])
def test_long_rows_whose_roundings_add_up(name, row, cores):
    y = out(name, row.astype(np.float32), cores=cores).astype(np.float64)
    assert (y.sum() if name == "softmax" else np.mean(y * y)) == pytest.approx(1, abs=5e-5)


def test_softmax_refuses_another_axis():
    with pytest.raises(pm.InputError, match="dim"):
        pm.run("softmax", dim=0)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("tiling", TILINGS, ids=str)
def test_rms_norm_special_rows(dtype, tiling):
    info, x = ml_dtypes.finfo(dtype), np.ones((6, 200), dtype)
    x[0], x[1], x[2] = 0, -info.max, info.smallest_subnormal
    x[3, 150], x[4, 3], x[5, 199] = INF, NAN, info.max
    y = out("rms_norm", x, **tiling).astype(np.float64)
    assert not y[0].any()
    np.testing.assert_allclose(y[1], -1, rtol=1e-6)
    np.testing.assert_array_equal(y[3], np.where(np.arange(200) == 150, NAN, 0))
    assert np.isnan(y[4]).all()
    assert y[5, 199] == pytest.approx(math.sqrt(200), rel=2**-8)


@pytest.mark.parametrize("tiling", TILINGS, ids=str)
def test_rms_norm_at_every_magnitude(tiling):
    x = normal(1, 200) * np.exp2(np.arange(-140, 126, dtype=np.float32))[:, None]
    expected = np.array([rms_norm_of(row) for row in x.tolist()])
    assert_close(out("rms_norm", x, **tiling), expected, pm.Tolerance(ulps=1, rtol=1e-6))


@pytest.mark.parametrize("tiling", TILINGS, ids=str)
def test_rms_norm_with_eps_and_a_wider_weight(tiling):
    x, weight = normal(200, 200).astype(np.float16), normal(200)
    expected = np.array([rms_norm_of(row, 0.25) for row in x.tolist()]) * weight
    assert_close(out("rms_norm", x, weight, eps=0.25, **tiling), expected, pm.Tolerance(ulps=0.51))


@pytest.mark.parametrize("eps", [-1e-6, NAN, INF])
def test_rms_norm_refuses_a_senseless_eps(eps):
    with pytest.raises(pm.InputError, match="eps"):
        pm.run("rms_norm", eps=eps)


@pytest.mark.parametrize("shape", [(9,), (1, 10)])
def test_rms_norm_refuses_a_weight_of_another_shape(shape):
    with pytest.raises(pm.InputError, match="'weight' has shape"):
        out("rms_norm", normal(3, 10), normal(*shape))


@pytest.mark.parametrize("dtype", FLOATS)
def test_swiglu_over_the_whole_range(dtype):
    gates = spread_over(dtype)
    out("swiglu", np.concatenate([gates, np.random.default_rng(3).permutation(gates)]))
    y = out("swiglu", np.array([INF, -INF, NAN, -1000, 1000, *[2] * 5], dtype))
    np.testing.assert_array_equal(y.astype(np.float32), [INF, NAN, NAN, 0, 2000])


def test_swiglu_refuses_an_odd_row():
    with pytest.raises(pm.InputError, match="7 is odd"):
        out("swiglu", normal(2, 7))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("approximate", ["none", "tanh"])
def test_gelu_over_the_whole_range(dtype, approximate):
    out("gelu", spread_over(dtype), approximate=approximate)
    largest = float(ml_dtypes.finfo(dtype).max)
    y = out("gelu", np.array([INF, -INF, NAN, largest, -largest, 0], dtype), approximate=approximate)
    np.testing.assert_array_equal(y.astype(np.float64), [INF, NAN, NAN, largest, 0, 0])


def test_gelu_keeps_its_relative_accuracy_in_the_tail():
    x = np.linspace(-12.5, 6, 50_001, dtype=np.float32)
    np.testing.assert_allclose(out("gelu", x), gelu_of(x.tolist()), rtol=5e-6)


def test_gelu_variants_differ_as_they_should():
    x = np.linspace(-4, 4, 1001, dtype=np.float32)
    assert np.abs(out("gelu", x) - out("gelu", x, approximate="tanh")).max() == pytest.approx(4.73e-4, rel=0.01)
