import numpy as np
import pytest
from tensor_calls import oracle
from tensor_calls.harness import assert_same, is_float, numpy_type, on_ub, random_values, refused
from tensor_calls.layouts import Layout, cases, seeded

from perfmodel import ascendc as ac


def finite(rng, dtype, count):
    return rng.uniform(-1, 1, count).astype(dtype) if is_float(dtype) else random_values(rng, dtype, count)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("registers", [0.01, 1, 1.5, 2, 2.2, 3.9, 4, 4.1, 64, 65.5, 130])
def test_sums_in_the_library_order(dtype, registers):
    count = int(np.ceil(registers * 256 / np.dtype(dtype).itemsize))
    src, dst = finite(seeded(count), dtype, count + 50), np.ones(16, dtype)
    on_ub(lambda dst, src, scratch: ac.reduce_sum(dst[3], src, scratch, count), dst, src, np.zeros(160, dtype))
    assert dst.tolist() == [1] * 3 + [oracle.library_sum(src[:count])] + [1] * 12


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_64_bit_sums_wrap(dtype):
    src, dst = finite(seeded(), dtype, 200), np.zeros(4, dtype)
    on_ub(lambda dst, src: ac.reduce_sum(dst, src, src, 150), dst, src)
    assert dst.tolist() == [src[:150].sum(), 0, 0, 0]


def source_for(rng, form, dtype):
    layout = Layout.random(rng, form, 256 // min(dtype.itemsize, 4), 1)
    layout.block_strides = [1]
    return layout, finite(rng, dtype, layout.length(0, dtype.itemsize)), layout.positions(0, dtype.itemsize)


def call_reduce(function, layout, *tensors, **options):
    if layout.form == "count":
        function(*tensors, layout.mask, **options)
    else:
        function(*tensors, *layout.prepare()[:2], layout.repeat_strides[0], **options)


def by_lane(layout, values, neutral=0):
    rows = np.full(layout.active.shape, neutral, values.dtype)
    rows[layout.active] = values
    return rows


@pytest.mark.parametrize("dtype", ["f16", "f32"])
@pytest.mark.parametrize("form", ["lanes", "bits", "counter"])
def test_level_0_sums(dtype, form):
    layout, src, places = source_for(seeded(dtype, form), form, numpy_type(dtype))
    rows, dst = by_lane(layout, src[places]), np.zeros(1, src.dtype)
    on_ub(lambda *tensors: call_reduce(ac.reduce_sum, layout, *tensors), dst, src, np.zeros(16, src.dtype))
    assert dst[0] == oracle.library_sum(rows.ravel() if form == "counter" else oracle.tree_sum(rows))


@pytest.mark.parametrize("cal_index", [False, True])
@pytest.mark.parametrize(("name", "dtype", "_", "form"), cases(["reduce_max", "reduce_min"]))
def test_extremes_and_their_first_position(name, dtype, _, form, cal_index):
    form = {"stored": "bits", "stored_counter": "counter"}.get(form, form)
    layout, src, places = source_for(seeded(name, dtype, form), form, numpy_type(dtype))
    best = getattr(src[places], name[-3:])()
    src[places[[len(places) // 2, -1]]] = best
    dst = np.ones(4, src.dtype)
    expected = dst.copy()
    expected[0] = best
    if cal_index:
        expected.view(f"u{src.itemsize}")[1] = places[src[places] == best][0]
    on_ub(lambda dst, src: call_reduce(getattr(ac, name), layout, dst, src, src, cal_index=cal_index), dst, src)
    assert dst.tobytes() == expected.tobytes()


def test_a_sum_by_count_stalls_the_scalar_unit():
    def gap_after(reduce):
        def body(dst, src, scratch):
            reduce(dst, src, scratch, 8192)
            ac.duplicate(dst, 0, 8)

        events = on_ub(body, *(np.ones(size, np.float32) for size in (8, 8192, 1024))).events
        first, second = events[events["pipe"] == "V"].itertuples()
        return second.start - first.end

    assert gap_after(ac.reduce_max) <= 0 < gap_after(ac.reduce_sum)


def test_a_scratch_tensor_too_small_for_the_partial_sums():
    arrays = (np.ones(size, np.float32) for size in (8, 640, 8))
    refused("out_of_bounds", "shared_tmp_buffer", lambda *tensors: ac.reduce_sum(*tensors, 640), *arrays)


PARTIAL = [f"{span}_reduce_{kind}" for span in ("whole", "block") for kind in ("sum", "max", "min")]


@pytest.mark.parametrize(("name", "source", "result", "form"), cases([*PARTIAL, "pair_reduce_sum"]))
def test_reductions_within_repeats(name, source, result, form):
    rng, source, (span, _, kind) = seeded(name, source), numpy_type(source), name.split("_")
    lanes, pitch = 256 // source.itemsize, int(rng.integers(1, 3))
    layout = Layout.random(rng, form, lanes, 1)
    src = finite(rng, source, layout.length(0, source.itemsize))
    values = src[layout.positions(0, source.itemsize)].astype(numpy_type(result))
    limits = (-np.inf, np.inf) if is_float(source) else (np.iinfo(source).min, np.iinfo(source).max)
    rows = by_lane(layout, values, {"sum": 0, "max": limits[0], "min": limits[1]}[kind])
    groups = rows.reshape(layout.repeats, {"whole": 1, "block": 8, "pair": lanes // 2}[span], -1)
    results = oracle.tree_sum(groups) if kind == "sum" else getattr(groups, kind)(-1)
    if span == "whole" and kind != "sum":
        positions = getattr(rows, f"arg{kind}")(-1).astype(f"u{source.itemsize}")
        results = np.stack([results[:, 0], positions.view(source)], 1)
    dst = np.ones((layout.repeats, pitch, results.shape[1]), results.dtype)
    expected = dst.copy()
    expected[:, 0] = results

    def body(dst, src):
        *amounts, options = layout.prepare()
        strides = pitch, layout.block_strides[0], layout.repeat_strides[0]
        getattr(ac, name)(dst, src, *amounts[:: 1 if span == "whole" else -1], *strides, **options)

    on_ub(body, dst, src)
    assert_same(dst, expected)


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        ("ORDER_VALUE_INDEX", [90, 5, 70, 6, 1]),
        ("ORDER_INDEX_VALUE", [5, 90, 6, 70, 1]),
        ("ORDER_ONLY_VALUE", [90, 70, 1, 1, 1]),
        ("ORDER_ONLY_INDEX", [5, 0, 6, 0, 1]),
    ],
)
def test_the_order_of_value_and_index(order, expected):
    src, dst = np.zeros(256, np.int16), np.ones(5, np.int16)
    src[[5, 134]] = 90, 70
    options = {"order": ac.ReduceOrder[order], "reduce_type": ac.ReduceType.MAX}
    on_ub(lambda dst, src: ac.reduce_repeat(dst, src, 128, 2, 1, 1, 8, **options), dst, src)
    assert dst.tolist() == expected
