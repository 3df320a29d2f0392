import json

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from ml_dtypes import bfloat16, float8_e8m0fnu

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.testing import assert_close

QUICK = settings(max_examples=150, derandomize=True, deadline=None, database=None)
SHAPES = [(64,), (1000,), (8, 64), (100, 2), (70, 1), (3, 5, 16), (4, 300)]


@QUICK
@given(
    shape=st.sampled_from(SHAPES),
    dtype=st.sampled_from([np.float32, np.float16, bfloat16]),
    huge=st.sampled_from([-1e4, 65504, -1e9, 1e30, np.inf]),
    share=st.sampled_from([0, 0.1, 0.5, 0.85]),
    varies=st.booleans(),
    size=st.sampled_from([0, 1e-6, 1, 10]),
    seed=st.integers(0, 999),
)
def test_huge_values_excuse_no_garbage_beside_them(shape, dtype, huge, share, varies, size, seed):
    # Beside a majority of varied large values, tiny ones cannot be told from the tail of an activation.
    assume(not (varies and share >= 0.5 and size == 1e-6))
    rng = np.random.default_rng(seed)
    masked = rng.random(shape) < share
    masked.flat[rng.integers(masked.size)] = True
    with np.errstate(over="ignore"):
        expected = np.where(masked, huge * rng.uniform(1 - varies / 2, 1, shape), size * rng.uniform(-1, 1, shape))
        right = expected.astype(dtype)
    assert_close(right, expected)
    with pytest.raises(AssertionError):
        assert_close(np.where(masked, right, right + dtype(size / 2 or 0.5)), expected)


@pytest.mark.parametrize("mask", [-1e4, -1e6, -1e9])
@pytest.mark.parametrize("row", [0, 1, 5, 40])
def test_each_row_under_an_added_causal_mask_is_checked(mask, row):
    expected = np.random.default_rng(0).normal(size=(64, 64)) + np.triu(np.full((64, 64), mask), 1)
    actual = expected.astype(np.float32)
    assert_close(actual, expected)
    actual[row, 0] += 0.001
    with pytest.raises(AssertionError, match=f"row {row}; column 0"):
        assert_close(actual, expected)


@pytest.mark.parametrize("size", [1e-12, 1, 300, 1e5, 1e20])
@pytest.mark.parametrize("shape", [(20000,), (2000, 16), (10, 4096), (9001, 1), (5000, 3)])
def test_real_cancellation_passes_at_any_scale(size, shape):
    terms = (np.random.default_rng(1).normal(size=(4, *shape)) * size).astype(np.float32)
    actual, expected = terms.sum(axis=0), terms.astype(np.float64).sum(axis=0)
    assert_close(actual, expected)
    with pytest.raises(AssertionError):
        assert_close(actual, expected, pm.Tolerance(ulps=2, rtol=2**-18))


@pytest.mark.parametrize("reach", [10, 10_000])
def test_the_tail_of_an_activation_passes(reach):
    def gelu(x):
        return x / 2 * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x**3)))

    x = np.random.default_rng(2).uniform(-reach, reach, (2000, 16)).astype(np.float32)
    assert_close(gelu(x), gelu(x.astype(np.float64)))


def test_truncation_passes_but_is_named():
    exact = np.random.default_rng(3).uniform(-10, 10, 4096).astype(np.float32)
    truncated = (exact.view(np.uint32) >> 16).astype(np.uint16).view(bfloat16)
    verdict = assert_close(truncated, exact)
    assert (verdict.rule, verdict.bias, verdict.vendor_passes) == ("strict", "toward zero", True)
    assert verdict.largest_error == np.abs(truncated.astype(np.float64) - exact).max()
    assert "truncated" in str(verdict)
    assert assert_close(exact.astype(bfloat16), exact).largest_error == 0
    assert assert_close(exact * np.float32(3) / np.float32(3), exact).bias is None


@pytest.mark.parametrize(("factor", "vendor"), [(1.0001, "pass"), (1.01, "fail")])
def test_a_failure_says_what_the_vendors_rule_would(factor, vendor):
    expected = np.linspace(1, 2, 64, dtype=np.float32)
    with pytest.raises(
        AssertionError, match=f"rule strict; largest error .* too high; the vendor's rule would {vendor}"
    ):
        assert_close(expected * np.float32(factor), expected)


@pytest.mark.parametrize(
    ("actual", "expected"),
    [(np.int64(2**62 + 1), 2**62), (np.uint64(2**64 - 1), 0), (np.int64(-(2**63)), 2**63 - 1), (np.int8(44), 300)],
)
def test_integers_are_compared_and_printed_exactly(actual, expected):
    with pytest.raises(AssertionError, match=f"{actual} for {expected}.* largest error {abs(int(actual) - expected)};"):
        assert_close(np.array([actual]), np.array([expected]), pm.Tolerance(atol=0.5))


def test_a_scale_that_is_off_by_a_factor_of_two_is_wrong():
    scales = np.array([1, 4], float8_e8m0fnu)
    assert_close(scales, np.array([1.0, 4.0]))
    with pytest.raises(AssertionError, match="4 for 8"):
        assert_close(scales, np.array([1.0, 8.0]))


def copy_twice(x, y, z, count):
    if count:
        staged = ac.LocalTensor(ac.float32, ac.TPosition.VECCALC, 0, count)
        ac.data_copy(staged, ac.GlobalTensor(x), count)
        ac.pipe_barrier(ac.PipeID.PIPE_ALL)
        for output in (y, z):
            ac.data_copy(ac.GlobalTensor(output), staged, count)


@pm.workload
def copies(device, count: int = 64, checked: str = "yz"):
    tensors = pm.Input("x", (count,), "f32"), pm.Output("y", (count,), "f32"), pm.Output("z", (count,), "f32")
    return pm.Job(copy_twice, (*tensors, count), reference=lambda x: dict.fromkeys(checked, x), by_rows=["x"])


X = np.linspace(-1, 1, 64)
INPUTS = {"x": X.astype(np.float32)}


@pytest.mark.parametrize("how", [{"checked": "y"}, {"golden": {"y": X}}])
def test_an_output_that_nothing_was_compared_with_is_named(how):
    run = pm.run(copies, inputs=INPUTS, **how)
    assert (run.verified, run.to_dict()["unchecked"]) == (None, ["z"])
    assert "not verified" in repr(run) and "'z'" in run.reported[-1].message
    assert pm.run(copies, inputs=INPUTS).verified is True


def test_one_output_cannot_hide_behind_another_of_its_name():
    tensors = pm.Input("x", (64,), "f32"), pm.Output("y", (64,), "f32"), pm.Output("y", (64,), "f32")
    with pytest.raises(pm.InputError, match="several outputs named 'y'"):
        pm.run(pm.workload(lambda device: pm.Job(copy_twice, (*tensors, 64), reference=lambda x: x)))


def test_the_summary_and_the_json_hold_the_verdict():
    run = pm.run(copies)
    assert "'z' passes rule strict; largest error 0; no bias; the vendor's rule would pass" in repr(run)
    with pytest.raises(pm.KernelError) as error:
        pm.run(copies, golden={"y": X * np.nan})
    verdict = json.loads(json.dumps(error.value.run.to_dict(), allow_nan=False))["verdicts"]["y"]
    assert (verdict["passed"], verdict["vendor_passes"], verdict["largest_error"]) == (False, False, "inf")


@pytest.mark.parametrize("suffix", ["npy", "bin"])
def test_golden_files_may_be_float64(suffix, tmp_path):
    right, wrong = tmp_path / f"right.{suffix}", tmp_path / f"wrong.{suffix}"
    for path, values in ((right, X), (wrong, X + 0.01)):
        np.save(path, values) if suffix == "npy" else values.tofile(path)
    assert pm.run(copies, inputs=INPUTS, golden={"y": right, "z": right}).verified
    with pytest.raises(pm.KernelError, match="'z'"):
        pm.run(copies, inputs=INPUTS, golden={"y": right, "z": wrong})


def test_tensors_may_be_empty(tmp_path):
    empty = np.empty(0, np.float32)
    np.save(tmp_path / "empty.npy", empty)
    (tmp_path / "empty.bin").touch()
    assert pm.run(copies, count=0).verified and pm.run(copies, count=0, data=False).task_us > 0
    for source in (empty, tmp_path / "empty.npy", tmp_path / "empty.bin"):
        run = pm.run(copies, count=0, inputs={"x": source}, golden={"y": source})
        assert run.verified and run.outputs["z"].shape == (0,)
    assert run.save(tmp_path / "out") and assert_close(empty.reshape(3, 0), np.empty((3, 0))).passed
    assert not pm.launch(copy_twice, empty, empty.copy(), empty.copy(), 0).faults
    with pytest.raises(pm.KernelError, match="out_of_bounds"):
        pm.launch(copy_twice, empty, empty.copy(), empty.copy(), 8)
