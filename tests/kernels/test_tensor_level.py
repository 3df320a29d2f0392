"""binary, log and col_expand_expdif: every operation, form and type, and special values."""

import math
from fractions import Fraction
from typing import get_args

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from perfmodel_kernels._host import multiply_add
from perfmodel_kernels.binary import READS_DST, Form, Op

import perfmodel as pm
from perfmodel.testing import assert_close

INF, NAN = math.inf, math.nan
FORMS, OPS = get_args(Form), get_args(Op)
FLOATS, INTEGERS, BYTES = {"f16", "f32"}, {"i16", "u16", "i32", "u32"}, {"i8", "u8"}
TYPES = sorted({*FLOATS, *INTEGERS, *BYTES, "bf16", "i64", "u64"})
ON_L300 = {
    **dict.fromkeys(["add", "sub", "mul", "max", "min"], (FLOATS | INTEGERS, BYTES)),
    **dict.fromkeys(["and", "or"], (INTEGERS, BYTES)),
    **dict.fromkeys(["mul_add_dst", "fused_mul_add"], (FLOATS, set())),
    **dict.fromkeys(["add_relu", "fused_mul_add_relu", "add_deq_relu"], (set(), set())),
    "div": (FLOATS | INTEGERS, set()),
    "sub_relu": (FLOATS | {"i16"}, {"i64", "u64"}),
}
"""The types of Level 0, and those that Level 2 adds."""


def is_accepted(name, **parameters):
    try:
        pm.run(name, **parameters, data=False)
    except pm.KernelError as error:
        assert [finding.kind for finding in error.findings] == ["unsupported"]
        return False
    return True


def edge_values(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        return np.array([0, 1, 2, 7, info.max, info.max - 1, *([info.min, -1, -7] if info.min else [])], dtype)
    info = ml_dtypes.finfo(dtype)
    sizes = [0, 1, 3, 0.1, INF, NAN, info.max, info.smallest_normal, info.smallest_subnormal, 1 + info.eps]
    return np.array([sign * float(size) for size in sizes for sign in (1, -1)], dtype)


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("form", FORMS)
def test_every_operation_in_every_form(op, form):
    assert pm.run("binary", op=op, form=form, count=1001, cores=2, tile=300).verified


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("device", ["950pr", "l300"])
def test_f16_into_f32(form, device):
    parameters = {"op": "mul_add_dst", "dtype": "f16", "dst_dtype": "f32", "count": 777}
    assert pm.run("binary", **parameters, form=form, device=device).verified


@pytest.mark.parametrize("form", FORMS)
def test_more_repeats_than_one_call_takes(form):
    assert pm.run("binary", form=form, count=20_011, tile=20_011, buffers=1, cores=1).verified


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("form", FORMS)
def test_l300_takes_exactly_its_types(op, form):
    accepted = {
        dtype for dtype in TYPES if is_accepted("binary", op=op, form=form, dtype=dtype, count=3, device="l300")
    }
    level0, more = ON_L300[op]
    assert accepted == (level0 | more if form == "level2" else level0)


@pytest.mark.parametrize("op", OPS)
def test_every_type_on_every_combination_of_edge_values(op):
    dtypes = [dtype for dtype in TYPES if is_accepted("binary", op=op, dtype=dtype, count=1)]
    assert dtypes
    for dtype in dtypes:
        names = ["src0", "src1", "dst"][: 2 + (op in READS_DST)]
        grids = np.meshgrid(*[edge_values(pm.Input("", (1,), dtype).dtype.dtype)] * len(names))
        run = pm.run("binary", op=op, inputs=dict(zip(names, grids, strict=True)))
        assert run.verified
        assert run.outputs["dst"].shape == grids[0].shape


@pytest.mark.parametrize(
    ("op", "dtype", "expected"),
    [
        ("div", np.int32, [-3, 0]),
        ("sub_relu", np.float32, [0, 7]),
        ("add_relu", np.float32, [0, 0]),
        ("and", np.int16, [0, 2]),
        ("mul_add_dst", np.float32, [-4, 0]),
        ("fused_mul_add", np.float32, [-68, 15]),
        ("fused_mul_add_relu", np.float32, [0, 15]),
    ],
)
def test_operands_are_in_the_documented_order(op, dtype, expected):
    inputs = {"src0": [-7, 2], "src1": [2, -5]} | ({"dst": [10, 10]} if op in READS_DST else {})
    run = pm.run("binary", op=op, inputs={name: np.array(values, dtype) for name, values in inputs.items()})
    assert run.outputs["dst"].tolist() == expected


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
@given(seed=st.integers(0, 2**32))
def test_the_reference_multiply_add_rounds_once(dtype, seed):
    rng = np.random.default_rng(seed)
    # Many of these products lie halfway between two numbers, so a tiny addend decides.
    a, b = rng.uniform(1, 2, 16).astype(dtype), np.full(16, 1.5, dtype)
    c = (rng.choice([-1, 1], 16) * np.exp2(rng.integers(-70, 0, 16))).astype(dtype)
    for *operands, result in zip(a, b, c, multiply_add(a, b, c), strict=True):
        x, y, z, rounded = (Fraction(float(number)) for number in (*operands, result))
        exact = x * y + z
        spacing = Fraction(float(ml_dtypes.finfo(dtype).eps)) * Fraction(2) ** ((exact >= 2) - (exact < 1))
        assert rounded == round(exact / spacing) * spacing


@pytest.mark.parametrize("base", ["e", 2, 10])
@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_log_over_the_whole_range(base, dtype):
    bits = np.arange(65536, dtype=np.uint16) if dtype is np.float16 else np.arange(0, 2**32, 32749, dtype=np.uint32)
    assert pm.run("log", base=base, inputs={"src": bits.view(dtype)}).verified
    src = np.array([[0, -1, INF], [NAN, 1, 1000]], dtype)
    expected = np.array([[-INF, NAN, INF], [NAN, 0, math.log(1000, math.e if base == "e" else base)]])
    assert_close(pm.run("log", base=base, inputs={"src": src}).outputs["dst"], expected, pm.Tolerance(ulps=2))


@pytest.mark.parametrize("name", ["log", "col_expand_expdif"])
@pytest.mark.parametrize("dtype", ["bf16", "i32"])
def test_only_f16_and_f32(name, dtype):
    assert not is_accepted(name, dtype=dtype)


@pytest.mark.parametrize("row_shape", [(5,), (1, 5)])
@pytest.mark.parametrize("matrix_shape", [(2, 5), (5, 5), (2, 3, 5)])
def test_expdif_is_src0_minus_src1_whichever_is_broadcast(row_shape, matrix_shape):
    rng = np.random.default_rng(0)
    row, matrix = (rng.integers(-5, 5, shape).astype(np.float32) for shape in (row_shape, matrix_shape))
    for src0, src1 in ((matrix, row), (row, matrix)):
        dst = pm.run("col_expand_expdif", inputs={"src0": src0, "src1": src1}).outputs["dst"]
        assert_close(dst, np.exp((src0 - src1).astype(np.float64)), pm.Tolerance(ulps=1))


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_expdif_on_edge_values(dtype):
    values = np.concatenate([edge_values(dtype), np.array([-9.7, -9.71, 11.08, 11.1, -87.3, -87.4, 88.7, 88.8], dtype)])
    assert pm.run("col_expand_expdif", inputs={"src0": np.meshgrid(values, values)[1], "src1": values}).verified


def test_expdif_refuses_two_matrices():
    with pytest.raises(pm.InputError, match="'src1' has shape"):
        pm.run("col_expand_expdif", inputs=dict.fromkeys(["src0", "src1"], np.ones((2, 8), np.float32)))
