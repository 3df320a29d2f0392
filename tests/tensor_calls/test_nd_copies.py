"""N-dimensional loads, against NumPy's strided views and padding."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import as_strided
from tensor_calls.harness import ALL
from tensor_calls.layouts import seeded

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.model.nd_loads import NdAxis, NdLoad

LOOP = st.tuples(
    st.sampled_from([1, 2, 3, 4]), st.sampled_from([0, 1, 2, 3, 12, 40]), *[st.sampled_from([0, 0, 0, 1])] * 3
)
"""Size, source stride, left and right padding, and the gap behind it in UB."""


def tile(dtype, size, address=0):
    return ac.LocalTensor(dtype, ac.TPosition.VECCALC, address, size)


def nd(*columns, value=0):
    return ac.NdDmaParams(ac.NdDmaLoopInfo(*columns), value)


def findings(kernel, *arrays, start=pm.launch, **options):
    try:
        found = start(kernel, *arrays, **options).findings
    except pm.KernelError as error:
        found = error.findings
    return [finding for finding in found if finding.kind != "assumed_timing" and finding.severity != "advice"]


def kinds(kernel, *arrays, **options):
    return [finding.kind for finding in findings(kernel, *arrays, **options)]


def loaded(x, image, params, config, start=0):
    def kernel(x, y):
        local, whole = tile(x.dtype, image.size), ac.GlobalTensor(y)
        ac.data_copy(local, whole, image.size)
        ac.pipe_barrier(ALL)
        ac.data_copy(local[start:], ac.GlobalTensor(x)[start:], params, config=config)
        ac.pipe_barrier(ALL)
        ac.data_copy(whole, local, image.size)

    result = image.copy()
    assert not findings(kernel, x, result)
    return result


@settings(max_examples=120)
@given(st.sampled_from([1, 2, 4, 8]), st.lists(LOOP, min_size=1, max_size=5), st.booleans(), st.data())
def test_any_strides_and_padding(width, loops, nearest, data):
    sizes, src_strides, lefts, rights, gaps = map(list, zip(*loops, strict=True))
    sizes[0] *= data.draw(st.sampled_from([1, 11] if len(loops) < 5 else [1]))
    nearest, value, start = nearest and width < 8, 0 if width == 8 else 77, data.draw(st.integers(0, 3))
    dst_strides, reach = [0] * len(loops), 1
    for axis in data.draw(st.permutations(range(len(loops)))):
        dst_strides[axis] = reach + gaps[axis]
        reach = dst_strides[axis] * (lefts[axis] + sizes[axis] + rights[axis])
    x = seeded().integers(0, 256, 4096 * width, np.uint8).view(f"u{width}")
    image = np.full((reach + start + 31) // 32 * 32, 5, x.dtype)

    read = as_strided(x[start:], sizes, np.multiply(src_strides, width))
    mode = {"mode": "edge"} if nearest else {"constant_values": value}
    padded, expected = np.pad(read, list(zip(lefts, rights, strict=True)), **mode), image.copy()
    as_strided(expected[start:], padded.shape, np.multiply(dst_strides, width))[...] = padded

    params = nd(src_strides, dst_strides, sizes, lefts, rights, value=value)
    np.testing.assert_array_equal(loaded(x, image, params, ac.NdDmaConfig(nearest), start), expected)


def test_the_pad_sizes_of_the_config_replace_those_of_the_loops():
    x, params = np.arange(6, dtype=np.float32), nd([1, 3], [1, 8], [3, 2], [2, 2], [3, 0], value=-1.5)
    result = loaded(x, np.zeros(32, np.float32), params, ac.NdDmaConfig(loop_lp_size=2))
    np.testing.assert_array_equal(result.reshape(4, 8), np.pad(x.reshape(2, 3), [(2, 0), (2, 3)], constant_values=-1.5))
    result = loaded(x, np.zeros(16, np.float32), params, ac.NdDmaConfig(loop_lp_size=0, loop_rp_size=0))
    np.testing.assert_array_equal(result.reshape(2, 8), np.pad(x.reshape(2, 3), [(0, 0), (0, 5)]))


@given(st.lists(st.tuples(st.integers(1, 6), st.integers(0, 30)), min_size=1, max_size=5))
def test_the_footprint_is_exact(loops):
    load = NdLoad(tuple(NdAxis(size, 2 * stride, 0) for size, stride in loops), 2, 0)
    expected, covered = np.zeros((2, load.gm_span), bool)
    as_strided(expected, [2, *(size for size, _ in loops)], [1, *(2 * stride for _, stride in loops)])[...] = True
    offsets, pitch, count, length = load.in_gm()
    for start in np.add.outer(offsets, np.arange(count) * pitch).ravel():
        covered[start : start + length] = True
    np.testing.assert_array_equal(covered, expected)


@pytest.mark.parametrize(
    ("params", "kind"),
    [
        (nd([1, 16], [1, 16], [16, 4]), None),
        (nd([1, 17], [1, 16], [16, 4]), "out_of_bounds"),
        (nd([1, 16], [1, 16], [16, 4], [0, 0], [0, 1]), "out_of_bounds"),
        (nd([1, 16], [1, 15], [16, 4]), "overlapping_copy"),
        (nd([1, -16], [1, 16], [16, 4]), "field_overflow"),
        (nd([1, -16], [1, 1 << 20], [16, 1]), None),
        (nd([0], [1], [1 << 20]), "field_overflow"),
        (nd([1, 999], [1, 999], [0, 4]), None),
        (nd([1], [1, 16], [16, 4]), "unsupported"),
    ],
)
def test_bad_loops(params, kind):
    def kernel(x):
        ac.data_copy(tile(ac.float32, 64), ac.GlobalTensor(x), params)

    assert kinds(kernel, np.zeros(64, np.float32)) == [kind] * bool(kind)


def test_a_device_without_the_unit_refuses():
    def kernel(x):
        ac.data_copy(tile(ac.float32, 64), ac.GlobalTensor(x), nd([1], [1], [8]))

    assert kinds(kernel, np.zeros(64, np.float32), device="l300") == ["unsupported"]


@pytest.mark.parametrize(("right", "expected"), [(0, ["undefined_output"]), (2, [])])
def test_gaps_in_ub_stay_undefined(right, expected):
    def kernel(x, y):
        local = tile(ac.float32, 32)
        ac.data_copy(local, ac.GlobalTensor(x), nd([1, 6], [1, 8], [6, 4], [0, 0], [right, 0]))
        ac.pipe_barrier(ALL)
        ac.data_copy(ac.GlobalTensor(y), local, 32)

    assert kinds(kernel, np.ones(24, np.float32), np.zeros(32, np.float32)) == expected


@pytest.mark.parametrize("stores_undefined", [False, True])
@pytest.mark.parametrize(("column", "expected"), [(7, []), (8, ["undefined_output"])])
def test_undefined_gm_is_followed_element_by_element(stores_undefined, column, expected):
    def kernel(x, scratch, y):
        rows, picked, middle = tile(ac.float32, 128), tile(ac.float32, 16, 512), ac.GlobalTensor(scratch)
        ac.data_copy(rows, ac.GlobalTensor(x), ac.DataCopyParams(8, 1, 0, 1))
        ac.pipe_barrier(ALL)
        ac.data_copy(middle, rows, 128 if stores_undefined else ac.DataCopyParams(8, 1, 1, 1))
        ac.pipe_barrier(ALL)
        ac.data_copy(picked, middle[column:], nd([0, 16], [1, 2], [2, 8]))
        ac.pipe_barrier(ALL)
        ac.data_copy(ac.GlobalTensor(y), picked, 16)

    @pm.workload
    def case(device):
        tensors = pm.Input("x", (64,), ac.float32), pm.Workspace("scratch", (128,), ac.float32)
        return pm.Job(kernel, (*tensors, pm.Output("y", (16,), ac.float32)))

    assert kinds(case, start=pm.run) == expected


@pytest.mark.parametrize(("start", "expected"), [(8, []), (16, ["race"]), (32, []), (72 + 16, ["race"])])
def test_races_count_only_the_bytes_that_the_loops_reach(start, expected):
    def between_cores(x):
        local = tile(ac.float32, 256)
        if ac.get_block_idx() == 0:
            ac.data_copy(local, ac.GlobalTensor(x), nd([1, 16, 72], [1, 8, 16], [8, 2, 3]))
        else:
            ac.duplicate(local, 1.0, 8)
            ac.pipe_barrier(ALL)
            ac.data_copy(ac.GlobalTensor(x)[start:], local, 8)

    def between_pipes(x):
        local = tile(ac.float32, 256)
        ac.data_copy(local, ac.GlobalTensor(x), nd([1, 8, 16], [1, 16, 72], [8, 2, 3]))
        ac.duplicate(local[start:], 1.0, 8)

    assert kinds(between_cores, np.zeros(256, np.float32), cores=2) == expected
    assert kinds(between_pipes, np.zeros(256, np.float32)) == expected


@pytest.mark.parametrize(
    ("invalidates", "stored_at", "expected"), [(False, 0, ["missing_flush"]), (True, 0, []), (False, 8, [])]
)
def test_a_second_load_of_changed_bytes_needs_an_empty_cache(invalidates, stored_at, expected):
    def kernel(x):
        local, gm = tile(ac.float32, 8), ac.GlobalTensor(x)
        ac.nd_dma_dci()
        ac.data_copy(local, gm, nd([1], [1], [8]))
        ac.sync_all()
        if ac.get_block_idx() == 1:
            ac.data_copy(gm[stored_at:], local, 8)
        ac.sync_all()
        if invalidates:
            ac.nd_dma_dci()
        ac.data_copy(local, gm, nd([1], [1], [8]))

    assert set(kinds(kernel, np.zeros(16, np.float32), cores=2)) == set(expected)


def test_time_follows_the_lines_read_and_the_rows_written():
    def run(params):
        def kernel(x):
            ac.data_copy(tile(ac.float32, 16384), ac.GlobalTensor(x), params)

        return pm.launch(kernel, np.zeros(16384, np.float32))

    plain, flat = run(16384), run(nd([1, 128], [1, 128], [128, 128]))
    broadcast, transposed = run(nd([1, 0], [1, 128], [128, 128])), run(nd([128, 1], [1, 128], [128, 128]))
    assert broadcast.task_us < flat.task_us == plain.task_us < transposed.task_us
    assert run(nd([8192, 1], [1, 2], [2, 8192])).task_us > 2 * transposed.task_us


@pytest.mark.parametrize("stores", [False, True])
def test_a_slice(stores):
    x, y = np.arange(5 * 3 * 30, dtype=np.float32).reshape(5, 3, 30), np.zeros((2, 2, 16), np.float32)
    wide = [ac.SliceInfo(2, 20, 3, 1, 30), ac.SliceInfo(1, 2, 0, 1, 3), ac.SliceInfo(1, 4, 1, 1, 5)]
    dense = [ac.SliceInfo(0, 15, 0, 1, 16), ac.SliceInfo(0, 1, 0, 1, 2), ac.SliceInfo(0, 1, 0, 1, 2)]
    picked, expected = np.ix_([1, 3], [1, 2], np.r_[2:10, 13:21]), x.copy()

    def kernel(x, y):
        local = tile(ac.float32, 64)
        ac.data_copy(local, ac.GlobalTensor(y), 64) if stores else ac.data_copy(local, ac.GlobalTensor(x), dense, wide)
        ac.pipe_barrier(ALL)
        ac.data_copy(ac.GlobalTensor(x), local, wide, dense) if stores else ac.data_copy(ac.GlobalTensor(y), local, 64)

    assert not findings(kernel, x, y)
    expected[picked] *= not stores
    np.testing.assert_array_equal(x, expected)
    np.testing.assert_array_equal(y, expected[picked])


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_a_store_from_the_nz_format(dtype):
    bands, y = seeded().normal(size=(2, 2, 272, 16)).astype(dtype), np.zeros((2, 260, 24), dtype)

    def kernel(x, y):
        local = tile(x.dtype, bands.size)
        ac.data_copy(local, ac.GlobalTensor(x), bands.size)
        ac.pipe_barrier(ALL)
        ac.data_copy(ac.GlobalTensor(y), local, ac.Nz2NdParamsFull(2, 260, 21, 34, 272, 24, 260 * 24))

    assert not findings(kernel, bands, y)
    matrices = bands.transpose(0, 2, 1, 3).reshape(2, 272, 32)[:, :260, :21]
    np.testing.assert_array_equal(y, np.pad(matrices, [(0, 0), (0, 0), (0, 3)]))
