"""Calls that fill, compare, select and rearrange."""

import operator
from itertools import product

import numpy as np
import pytest
from tensor_calls.harness import assert_same, numpy_type, on_ub, random_values, refused
from tensor_calls.layouts import Layout, cases, seeded, signatures

import perfmodel as pm
from perfmodel import ascendc as ac

GIVEN_MASK = {"stored": "bits", "stored_counter": "counter"}
"""The forms that stand in for calls that cannot use the stored mask."""


def operands(name, dtype, form, count):
    rng, dtype = seeded(name, dtype, form), numpy_type(dtype)
    layout = Layout.random(rng, form, 256 // min(dtype.itemsize, 4), count)
    arrays = [random_values(rng, dtype, layout.length(index, dtype.itemsize)) for index in range(count)]
    return layout, arrays, [layout.positions(index, dtype.itemsize) for index in range(count)]


def types_of(name, level="level2"):
    return [dtype for dtype, _ in signatures(name, level)]


@pytest.mark.parametrize(("name", "dtype", "_", "form"), cases(["duplicate", "create_vec_index"]))
def test_fills(name, dtype, _, form):
    form = form if name == "duplicate" else GIVEN_MASK.get(form, form)
    layout, (dst,), (places,) = operands(name, dtype, form, 1)
    expected = dst.copy()
    expected[places] = (4 + np.flatnonzero(layout.active) * (name != "duplicate")).astype(dst.dtype)

    def body(dst):
        if form == "count":
            return getattr(ac, name)(dst, 4, layout.mask)
        mask, times, options = layout.prepare()
        return getattr(ac, name)(dst, 4, mask, times, *layout.block_strides, *layout.repeat_strides, **options)

    on_ub(body, dst)
    assert_same(dst, expected)


@pytest.mark.parametrize("dtype", types_of("arith_progression"))
def test_progressions(dtype):
    on_ub(lambda dst: ac.arith_progression(dst, -7, 3, 300), dst := np.ones(310, numpy_type(dtype)))
    assert dst.tolist() == list(range(-7, 893, 3)) + [1] * 10


@pytest.mark.parametrize(("name", "dtype", "_", "form"), cases(["compare", "compare_scalar"]))
def test_comparisons(name, dtype, _, form):
    form = GIVEN_MASK.get(form, form) if name == "compare" else form
    layout, (_, *sources), (_, *places) = operands(name, dtype, form, 3 if name == "compare" else 2)
    mode = list(ac.CMPMODE)[seeded(name, dtype, form).integers(6)]
    scalar = [] if name == "compare" else [1]
    values = [source[place] for source, place in zip(sources, places, strict=True)]
    bits = np.zeros(layout.active.shape, bool)
    bits[layout.active] = getattr(operator, mode.value)(*values, *scalar)
    dst = np.full(bits.size // 8 + 5, 0xEE, np.uint8)
    on_ub(lambda *tensors: layout.call(getattr(ac, name), *tensors, *scalar, mode), dst, *sources)
    assert dst.tolist() == np.packbits(bits, bitorder="little").tolist() + [0xEE] * 5


@pytest.mark.parametrize(("name", "dtype", "_", "form"), cases(["select"]))
@pytest.mark.parametrize("mode", ac.SelMode)
def test_select(name, dtype, _, form, mode):
    layout, arrays, places = operands(name, dtype, GIVEN_MASK.get(form, form), 3)
    bits = seeded(dtype).random(layout.active.shape) < 0.5
    used = np.broadcast_to(bits[0] if mode is ac.SelMode.VSEL_CMPMASK_SPR else bits, bits.shape)[layout.active]
    has_scalar, expected = mode is ac.SelMode.VSEL_TENSOR_SCALAR_MODE, arrays[0].copy()
    other = expected.dtype.type(9) if has_scalar else arrays[2][places[2]]
    expected[places[0]] = np.where(used, arrays[1][places[1]], other)

    def body(choices, dst, src0, src1):
        layout.call(ac.select, dst, choices, src0, 9 if has_scalar else src1, mode)

    on_ub(body, np.packbits(bits, bitorder="little"), *arrays)
    assert_same(arrays[0], expected)


@pytest.mark.parametrize(("name", "dtype", "_", "form"), cases(["copy"]))
def test_copy(name, dtype, _, form):
    layout, (dst, src), places = operands(
        name, dtype, {"counter": "lanes", "stored_counter": "bits"}.get(form, form), 2
    )
    expected = dst.copy()
    expected[places[0]] = src[places[1]]
    on_ub(lambda dst, src: layout.call(ac.copy, dst, src, params=ac.CopyRepeatParams), dst, src)
    assert_same(dst, expected)


def test_copy_in_counter_mode_repeats_a_row():
    def body(dst, src):
        ac.set_mask_count()
        ac.copy(dst, src, 150, 3, ac.CopyRepeatParams(1, 1, 20, 0))

    on_ub(body, dst := np.zeros((3, 160), np.int32), np.arange(160, dtype=np.int32))
    assert dst.tolist() == [list(range(150)) + [0] * 10] * 3


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_brcb(dtype):
    src, dst = np.arange(1, 25).astype(dtype), np.zeros((3, 8, 2, 32 // np.dtype(dtype).itemsize), dtype)
    on_ub(lambda dst, src: ac.brcb(dst, src, 3, ac.BrcbRepeatParams(2, 16)), dst, src)
    assert (dst[:, :, 0] == src.reshape(3, 8, 1)).all()
    assert not dst[:, :, 1].any()


@pytest.mark.parametrize("dtype", ["u8", "bf16", "f32", "i64"])
@pytest.mark.parametrize("count", [2, 64, 602])
def test_interleaving_and_back(dtype, count):
    arrays = [random_values(seeded(index), numpy_type(dtype), count + 9) for index in range(8)]
    expected = [array.copy() for array in arrays]
    mixed = np.stack([arrays[0][:count], arrays[1][:count]], 1).ravel()
    results = mixed[:count], mixed[count:], mixed[::2], mixed[1::2], mixed[:count:2], mixed[1:count:2]
    for array, result in zip(expected[2:], results, strict=True):
        array[: result.size] = result

    def body(a, b, low, high, even, odd, first_even, first_odd):
        ac.interleave(low, high, a, b, count)
        ac.de_interleave(even, odd, low, high, count)
        ac.de_interleave(first_even, first_odd, low, count)

    on_ub(body, *arrays)
    assert_same(np.stack(arrays), np.stack(expected))


def test_interleaving_in_place_is_a_race():
    """The first half of the result covers the part of the source that the second half is made of."""
    with pytest.raises(pm.KernelError, match="its operands overlap, so give its result bytes of its own"):
        on_ub(lambda a, b: ac.interleave(a, b, a, b, 256), *np.zeros((2, 256), np.uint8))


@pytest.mark.parametrize("name", ["gather", "scatter"])
@pytest.mark.parametrize(("dtype", "form"), [("u8", "count"), *product(["f16", "i32", "i64"], ["count", "bits"])])
def test_gather_and_scatter(name, dtype, form):
    layout = Layout.random(seeded(name, dtype, form), form, 256 // max(numpy_type(dtype).itemsize, 2), 1)
    layout.block_strides = [1]
    in_order = random_values(seeded(dtype), numpy_type(dtype), layout.length(0, numpy_type(dtype).itemsize))
    rng, size, places = seeded(name), in_order.itemsize, layout.positions(0, in_order.itemsize)
    table, indices = random_values(rng, in_order.dtype, 1003), rng.permutation(1000)[: layout.active.size]
    expected, chosen = (in_order.copy(), table.copy()), 3 + indices[layout.active.ravel()]
    if name == "gather":
        expected[0][places] = table[chosen]
    else:
        expected[1][chosen] = in_order[places]

    def body(in_order, table, offsets):
        amounts = (layout.mask,) if form == "count" else (layout.mask, layout.repeats, layout.repeat_strides[0])
        getattr(ac, name)(*(in_order, table)[:: 1 if name == "gather" else -1], offsets, 3 * size, *amounts)

    on_ub(body, in_order, table, (indices * size).astype(np.uint32))
    assert_same(in_order, expected[0])
    assert_same(table, expected[1])


def test_a_gather_outside_its_source():
    arrays = np.zeros(8, np.float32), np.zeros(8, np.float32), np.full(8, 4000, np.uint32)
    refused("out_of_bounds", "gather", lambda *tensors: ac.gather(*tensors, 0, 8), *arrays)


@pytest.mark.parametrize("dtype", [np.float16, np.int32])
@pytest.mark.parametrize(("pattern", "picked"), [(1, np.s_[::2]), (2, np.s_[1::2]), (5, np.s_[2::4]), (7, np.s_[:])])
@pytest.mark.parametrize("count", [None, 203])
def test_gather_mask(dtype, pattern, picked, count):
    src, dst, kept = np.arange(1, 769).astype(dtype).reshape(3, 256), np.zeros(768, dtype), []
    expected = src[:, : count or 256 // src.itemsize][:, picked].ravel()
    params = ac.GatherMaskParams(1, 3, 8 * src.itemsize, 0)
    on_ub(lambda dst, src: kept.append(ac.gather_mask(dst, src, pattern, bool(count), count or 0, params)), dst, src)
    assert kept == [expected.size]
    assert dst.tolist() == expected.tolist() + [0] * (768 - expected.size)


@pytest.mark.parametrize("dtype", [np.float16, np.int32])
@pytest.mark.parametrize("pitch", [0, 1])
@pytest.mark.parametrize("count", [None, 203])
def test_gather_mask_by_the_bits_of_a_tensor(dtype, pitch, count):
    src, dst, kept = np.arange(1, 769).astype(dtype).reshape(3, 256), np.zeros(768, dtype), []
    chosen, width = np.random.default_rng(0).random((3, 256)) < 0.4, count or 256 // src.itemsize
    bits = np.packbits(chosen, bitorder="little").view(f"u{src.itemsize}")
    expected = src[:, :width][chosen[[0, pitch, 2 * pitch], :width]]
    params = ac.GatherMaskParams(1, 3, 8 * src.itemsize, pitch)
    on_ub(lambda *tensors: kept.append(ac.gather_mask(*tensors, bool(count), count or 0, params)), dst, src, bits)
    assert kept == [expected.size]
    assert dst.tolist() == expected.tolist() + [0] * (768 - expected.size)
