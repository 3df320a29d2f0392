"""Calls that compute and then narrow."""

import numpy as np
import pytest
from tensor_calls.harness import assert_same, numpy_type, on_ub, refused
from tensor_calls.layouts import Layout, seeded

from perfmodel import ascendc as ac

FORMULAS = {
    "mul_cast": lambda a, b: a * b,
    "add_relu_cast": lambda a, b: np.maximum(a + b, 0),
    "sub_relu_cast": lambda a, b: np.maximum(a - b, 0),
}


@pytest.mark.parametrize(
    ("name", "source", "result", "form"),
    [
        ("mul_cast", "f16", "u8", "bits"),
        ("mul_cast", "i64", "f32", "count"),
        ("add_relu_cast", "i16", "i8", "count"),
        ("add_relu_cast", "f32", "f16", "lanes"),
        ("sub_relu_cast", "f16", "i8", "count"),
        ("sub_relu_cast", "i64", "i32", "count"),
    ],
)
def test_they_round_to_even_and_saturate(name, source, result, form):
    rng, source, result = seeded(name, source), numpy_type(source), numpy_type(result)
    layout = Layout.random(rng, form, 256 // source.itemsize, 3)
    sources = [(rng.integers(-600, 600, layout.length(at, source.itemsize)) / 4).astype(source) for at in (1, 2)]
    exact = FORMULAS[name](*(sources[at][layout.positions(at + 1, source.itemsize)] for at in (0, 1)))
    if result.kind != "f":
        exact = np.clip(np.rint(exact.astype(float)), np.iinfo(result).min, np.iinfo(result).max)
    dst = np.full(layout.length(0, result.itemsize), 7, result)
    expected = dst.copy()
    expected[layout.positions(0, result.itemsize)] = exact
    on_ub(lambda *tensors: layout.call(getattr(ac, name), *tensors), dst, *sources)
    assert_same(dst, expected)


def test_muls_cast_rounds_ties_away_from_zero():
    src, factor = np.array([2049, -2049, 2051, 3], np.float32) / 2, np.full(8, 2, np.float32)
    by_number, by_tensor = np.zeros(4, np.float16), np.zeros(4, np.float16)

    def body(by_number, by_tensor, src, factor):
        ac.muls_cast(by_number, src, 2.0, 4)
        ac.muls_cast(by_tensor, factor, src, 4, scalar_tensor_index=0)

    on_ub(body, by_number, by_tensor, src, factor)
    assert by_number.tolist() == by_tensor.tolist() == [2050, -2050, 2052, 3]


@pytest.mark.parametrize(("dtype", "wide"), [(np.int32, np.int64), (np.uint32, np.uint64)])
def test_mull_gives_both_words(dtype, wide):
    left, right = (np.frombuffer(seeded(side).bytes(400), dtype).copy() for side in "lr")
    low, high = np.zeros(100, dtype), np.zeros(100, dtype)
    on_ub(lambda *tensors: ac.mull(*tensors, 100), low, high, left, right)
    assert (np.stack([low, high], 1).view(wide).ravel() == left.astype(wide) * right).all()


def test_reciprocals_of_integers():
    values = np.array([1, -1, 2, -(2**40)], np.int64)
    on_ub(lambda values: ac.reciprocal(values, values, 4), values)
    assert values.tolist() == [1, -1, 0, 0]


def dequantised(numbers, scale, offset, is_signed):
    sums = np.clip(np.rint(numbers * scale), -256, 255) + offset
    return np.where(is_signed, np.clip(sums, -128, 127), np.clip(sums, 0, 255)).astype(int) % 256


@pytest.mark.parametrize("half_block", [False, True])
def test_cast_deq_by_count_fills_one_half_of_each_block(half_block):
    src, dst = seeded("deq").integers(-900, 900, 256).astype(np.int16), np.full((16, 2, 16), 9, np.uint8)

    def body(dst, src):
        ac.set_deq_scale(0.375, 20, True)
        ac.cast_deq(dst, src, 256, is_vec_deq=False, half_block=half_block)

    on_ub(body, dst, src)
    assert (dst[:, int(half_block)].ravel() == dequantised(src, 0.375, 20, True)).all()
    assert not dst[:, int(not half_block)].any()


def test_cast_deq_takes_a_table_and_keeps_to_its_mask():
    src, dst = seeded("deq").integers(-900, 900, (16, 16)).astype(np.int16), np.full((16, 2, 16), 9, np.uint8)
    info = ac.VdeqInfo(np.arange(1, 17) / 16, np.arange(16) * 9 - 70, np.arange(16) % 3 == 0)

    def body(dst, src, table):
        ac.set_deq_scale(table, info)
        ac.pipe_barrier(ac.PipeID.PIPE_ALL)
        ac.cast_deq(dst, src, 101, 2, ac.UnaryRepeatParams(1, 1, 8, 8))

    on_ub(body, dst, src, np.zeros(16, np.uint64))
    is_active = np.arange(256).reshape(16, 16) % 128 < 101
    assert (dst[:, 1] == np.where(is_active, dequantised(src, *info), 9)).all()
    assert (dst[:, 0] == 9).all()


def test_cast_deq_needs_the_parameters_of_its_kind():
    def body(dst, src):
        ac.set_deq_scale(0.5, 0, False)
        ac.cast_deq(dst, src, 128)

    refused("unsupported", "a tensor and a VdeqInfo", body, np.zeros(256, np.uint8), np.zeros(128, np.int16))
