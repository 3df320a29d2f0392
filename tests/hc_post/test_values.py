import numpy as np
import pytest
from hc_post import oracle
from hypothesis import given
from hypothesis import strategies as st
from ml_dtypes import bfloat16, finfo

import perfmodel as pm

pytestmark = pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning")


def make_inputs(tokens, d, dtype=bfloat16, coef_dtype=np.float32, seed=0):
    rng = np.random.default_rng(seed)
    shapes = {"x": (tokens, d), "residual": (tokens, 4, d), "post": (tokens, 4), "comb": (tokens, 4, 4)}
    return {
        name: rng.uniform(-10, 10, shape).astype(dtype if name in ("x", "residual") else coef_dtype)
        for name, shape in shapes.items()
    }


@pytest.mark.parametrize("dtype", [bfloat16, np.float16])
@pytest.mark.parametrize("coef_dtype", [np.float32, bfloat16, np.float16])
def test_equals_the_ordered_fused_formula_on_special_values(dtype, coef_dtype):
    inputs = make_inputs(4, 144, dtype, coef_dtype)
    rng = np.random.default_rng(1)
    info = finfo(dtype)
    specials = np.array([np.inf, -np.inf, np.nan, 0.0, -0.0, info.smallest_subnormal, -info.max, info.max], dtype)
    for name in ("x", "residual"):
        values = inputs[name]
        chosen = rng.random(values.shape) < 0.08
        values[chosen] = rng.choice(specials, chosen.sum())
        values[1] = (rng.integers(-60, 60, values[1].shape) * float(info.smallest_subnormal)).astype(dtype)
    inputs["comb"][2, 1] = finfo(coef_dtype).smallest_subnormal
    inputs["post"][3, 0] = np.inf

    y = pm.run("hc_post", inputs=inputs).outputs["y"]

    assert y.dtype == dtype
    assert oracle.same_bits(y, oracle.hc_post(**inputs))


def test_multiply_add_rounds_once():
    # After stream 0 the sum is 1 + 2**-8, a bf16 tie. Stream 3 adds a hair over half an f32 ulp, which f64 loses.
    inputs = {name: np.zeros_like(array) for name, array in make_inputs(1, 64).items()}
    weight, value = np.float32(float.fromhex("0x1.f81f82p-25")), 130 / 128
    inputs["residual"][0, 0], inputs["comb"][0, 0] = 1, 1 + 2**-8
    inputs["residual"][0, 3], inputs["comb"][0, 3] = value, weight
    through_f64 = np.float32(np.float64(weight) * value + (1 + 2**-8)).astype(bfloat16)

    y = pm.run("hc_post", inputs=inputs).outputs["y"]

    assert oracle.same_bits(y, oracle.hc_post(**inputs))
    assert (y != through_f64).all()


def test_streams_are_summed_in_the_original_order():
    inputs = {name: np.zeros_like(array) for name, array in make_inputs(1, 64).items()}
    inputs["comb"][:] = 1
    inputs["residual"][0] = np.array([2.0**24, -(2.0**24), 1, 1])[:, None]
    assert (pm.run("hc_post", inputs=inputs).outputs["y"] == 1).all()


@pytest.fixture(scope="module")
def baseline():
    inputs = make_inputs(11, 1408)
    return inputs, pm.run("hc_post", inputs=inputs).outputs["y"]


@given(cores=st.integers(1, 64), tile=st.integers(1, 64), buffers=st.integers(1, 2))
def test_outputs_do_not_depend_on_the_tiling(baseline, cores, tile, buffers):
    inputs, expected = baseline
    run = pm.run("hc_post", inputs=inputs, cores=cores, tile=64 * tile, buffers=buffers)
    assert run.cores == min(cores, 11)
    assert oracle.same_bits(run.outputs["y"], expected)


@pytest.mark.parametrize(("tokens", "d"), [(1, 7168), (8, 7168), (100, 7168), (4096, 4096)])
def test_real_shapes_verify(tokens, d):
    run = pm.run("hc_post", tokens=tokens, d=d)
    assert run.verified is True
    assert run.outputs["y"].shape == (tokens, 4, d)


def test_strided_read_only_and_big_endian_inputs():
    inputs = make_inputs(6, 128)
    expected = pm.run("hc_post", inputs=inputs).outputs["y"]
    awkward = {
        "x": np.asfortranarray(inputs["x"]),
        "residual": np.repeat(inputs["residual"], 2, axis=2)[:, :, ::2],
        "post": inputs["post"].astype(">f4"),
        "comb": inputs["comb"].copy(),
    }
    awkward["comb"].flags.writeable = False
    assert oracle.same_bits(pm.run("hc_post", inputs=awkward).outputs["y"], expected)


def test_leading_axes_are_kept():
    inputs = make_inputs(6, 128)
    batched = {name: array.reshape(2, 3, *array.shape[1:]) for name, array in inputs.items()}
    y = pm.run("hc_post", inputs=batched).outputs["y"]
    assert y.shape == (2, 3, 4, 128)
    assert oracle.same_bits(y.reshape(6, 4, 128), pm.run("hc_post", inputs=inputs).outputs["y"])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda a: {"x": a["x"][:, :64]}, "shape"),
        (lambda a: {"post": a["post"][:2]}, "'post' has shape"),
        (lambda a: {"comb": a["comb"].astype(np.float16)}, "'comb' has dtype f16"),
        (lambda a: {"residual": a["residual"].astype(np.float16)}, "'residual' has dtype f16"),
        (lambda a: {"x": a["x"].astype(np.float64)}, "float64"),
        (lambda a: {name: array[:0] for name, array in a.items()}, "tokens must be a whole number"),
        (lambda a: {"x": a["x"][0]}, "needs"),
        (lambda a: {"residuals": a["residual"]}, "Did you mean 'residual'"),
        (lambda a: {"x": a["x"].tolist()}, "NumPy array"),
    ],
)
def test_bad_arrays_are_refused(change, cause):
    inputs = make_inputs(3, 128)
    with pytest.raises(pm.InputError, match=cause):
        pm.run("hc_post", inputs=inputs | change(inputs))
