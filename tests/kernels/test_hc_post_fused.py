"""The fused kernel's bits and its predicted times, against the original's."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import perfmodel as pm

DEVICES = ["950pr", "950dt"]
TOKENS = [1, 2, 3, 5, 8, 13, 21, 32, 33, 63, 64, 65, 127, 128, 129, *range(40, 300, 11), 386, 500, 1024, 2047, 8192]
"""Closest together where HBM is just saturated, and the margin is least."""


def arrays(tokens, d, hc, dtype, coef_dtype, special=False):
    rng = np.random.default_rng([tokens, d, hc])

    def draw(dtype, *shape):
        values, info = rng.uniform(-10, 10, shape).astype(dtype), ml_dtypes.finfo(dtype)
        choices = np.array([np.inf, -np.inf, np.nan, -0.0, 0, info.max, -info.max, info.smallest_subnormal], dtype)
        return np.where(rng.random(shape) < 0.05 * special, rng.choice(choices, shape), values)

    return {
        "x": draw(dtype, tokens, d),
        "residual": draw(dtype, tokens, hc, d),
        "post": draw(coef_dtype, tokens, hc),
        "comb": draw(coef_dtype, tokens, hc, hc),
    }


def bits(name, inputs, **tiling):
    """With one pattern for all NaNs."""
    y = pm.run(name, inputs=inputs, verify=False, **tiling).outputs["y"]
    return np.where(np.isnan(y.astype(np.float32)), 1, y.view(f"u{y.itemsize}").astype(np.int64) << 1)


def speedup(**shape):
    original, fused = (pm.run(name, data=False, **shape).task_us for name in ("hc_post", "hc_post_fused"))
    return original / fused


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, np.float16])
@pytest.mark.parametrize("coef_dtype", [np.float32, ml_dtypes.bfloat16, np.float16])
@pytest.mark.parametrize(("tokens", "d", "special"), [(70, 80, True), (3, 7168, False)])
def test_same_bits_as_the_original(dtype, coef_dtype, tokens, d, special):
    inputs = arrays(tokens, d, 4, dtype, coef_dtype, special)
    np.testing.assert_array_equal(bits("hc_post_fused", inputs), bits("hc_post", inputs))


def test_streams_are_summed_in_the_original_order():
    inputs = {name: np.ones_like(array) for name, array in arrays(1, 5, 4, np.float32, np.float32).items()}
    inputs["x"][:], inputs["residual"][0, :2] = 0, [[2**24], [-(2**24)]]
    assert (pm.run("hc_post_fused", inputs=inputs).outputs["y"] == 1).all()


@pytest.mark.parametrize("hc", range(1, 9))
@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16])
def test_any_number_of_streams(hc, dtype):
    inputs = arrays(7, 131, hc, dtype, dtype)
    run = pm.run("hc_post_fused", inputs=inputs, cores=2)
    assert run.verified
    x, residual, post, comb = (array.astype(np.float64) for array in inputs.values())
    expected = np.einsum("th,td->thd", post, x) + np.einsum("tkh,tkd->thd", comb, residual)
    np.testing.assert_allclose(run.outputs["y"].astype(np.float64), expected, float(ml_dtypes.finfo(dtype).eps), 2e-4)


@pytest.mark.parametrize("d", [1, 64, 1000, 20_000])
def test_the_default_tile_fits_the_largest_rows(d):
    assert not pm.run("hc_post_fused", tokens=20_000_000 // (d + 2000), d=d, hc=8, dtype="f32", data=False).reported


def test_more_streams_are_refused():
    with pytest.raises(pm.InputError, match="between 1 and 8"):
        pm.run("hc_post_fused", hc=9)


@given(tile=st.integers(20, 4096), buffers=st.integers(1, 3), cores=st.integers(1, 64))
def test_tiling_changes_no_bit(tile, buffers, cores):
    inputs = arrays(5, 1333, 4, ml_dtypes.bfloat16, np.float32, special=True)
    tiled = bits("hc_post_fused", inputs, tile=tile, buffers=buffers, cores=cores)
    np.testing.assert_array_equal(tiled, bits("hc_post_fused", inputs))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("d", [4096, 7168])
def test_predicted_gains(device, d):
    gains = {tokens: speedup(tokens=tokens, d=d, device=device) for tokens in TOKENS}
    assert gains[8] >= 1.5
    assert {tokens: gain for tokens, gain in gains.items() if gain < 1 / 1.02} == {}
