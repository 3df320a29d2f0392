"""The library's calls on matrices: their values against NumPy, and what else they overwrite."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from tensor_calls.harness import on_ub

import perfmodel as pm
from perfmodel import ascendc as ac

AR, RA = ac.ReducePattern.AR, ac.ReducePattern.RA
UNTOUCHED = 77
REDUCTIONS = [
    *(("sum", dtype) for dtype in (np.float32, np.uint32, np.int64)),
    *(("max", dtype) for dtype in (np.float16, ml_dtypes.bfloat16, np.uint8)),
    *(("min", dtype) for dtype in (np.int8, np.int16, np.uint64)),
]
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=25)
lengths = st.sampled_from([1, 2, 3, 8, 16, 24, 32, 37, 48, 64, 72, 128, 150, 200, 256, 520])


def checked(body, *arrays):
    """Runs with a stack buffer behind the arrays, and allows no finding but an assumed timing."""

    def with_pipe(*tensors):
        ac.TPipe().init_buffer(ac.TBuf(), sum(array.nbytes + 32 for array in arrays))
        body(*tensors)

    run = on_ub(with_pipe, *arrays)
    assert {finding.kind for finding in run.findings if finding.severity != "advice"} <= {"assumed_timing"}
    return run


def filled(count, dtype=np.float32):
    return np.full(count, UNTOUCHED, dtype)


def small_integers(shape, dtype):
    """Their sums are exact in any order."""
    return np.random.default_rng(0).integers(0 if np.dtype(dtype).kind == "u" else -99, 99, shape).astype(dtype)


def reduced(kind, src, pattern, *scratch, **options):
    dst = filled(src.shape[pattern is RA], src.dtype)
    call = getattr(ac.adv, f"reduce_{kind}")
    checked(lambda y, x, *tmp: call(y, x, src.shape, True, *tmp, pattern=pattern, **options), dst, src, *scratch)
    return dst


@pytest.mark.parametrize("pattern", [AR, RA])
@seeded
@given(
    st.sampled_from(REDUCTIONS),
    st.sampled_from([1, 2, 3, 8, 13, 32, 37]),
    lengths,
    st.booleans(),
)
@example(("sum", np.float32), 2, 2120, False)
@example(("sum", np.float32), 2, 2123, False)
@example(("sum", np.int64), 17, 201, True)
@example(("sum", np.float32), 300, 40, True)
def test_reductions(pattern, call, rows, cols, reuse):
    kind, dtype = call
    src = small_integers((rows if np.dtype(dtype).itemsize < 8 else min(rows, 17), cols), dtype)
    expected = getattr(src.astype(float), kind)(1 if pattern is AR else 0)
    np.testing.assert_array_equal(reduced(kind, src, pattern, is_reuse_source=reuse).astype(float), expected)


def test_a_column_sum_folds_halves_onto_each_other():
    src = np.random.default_rng(1).normal(size=(11, 8)).astype(np.float32)
    expected = src[:8].copy()
    expected[:3] += src[8:]
    while len(expected) > 1:
        expected = np.add(*np.split(expected, 2))
    np.testing.assert_array_equal(reduced("sum", src, RA), expected[0])


@pytest.mark.parametrize(
    ("pattern", "shape", "reuse", "source_kept", "scratch_kept"),
    [
        (AR, (3, 200), False, True, False),
        (AR, (3, 200), True, False, True),
        (AR, (3, 201), False, False, True),
        (AR, (3, 61), True, True, True),
        (RA, (5, 16), False, True, False),
        (RA, (5, 16), True, False, True),
        (RA, (5, 15), False, False, True),
    ],
)
def test_what_a_reduction_overwrites(pattern, shape, reuse, source_kept, scratch_kept):
    src, scratch = np.ones(shape, np.float32), filled(1024)
    reduced("sum", src, pattern, scratch, is_reuse_source=reuse)
    assert ((src == 1).all(), (scratch == UNTOUCHED).all()) == (source_kept, scratch_kept)


def test_scratch_memory_must_hold_the_first_fold():
    src = np.ones((3, 200), np.float32)
    assert reduced("sum", src, AR, filled(3 * 128)).tolist() == [200] * 3
    with pytest.raises(pm.KernelError, match=r"temp_buffer.*32 B past the end"):
        reduced("sum", src, AR, filled(3 * 128 - 8))


@pytest.mark.parametrize(("rows", "cols", "pitch"), [(5, 3, 16), (3, 150, 160), (2, 4200, 4208)])
@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_sum_skips_the_padding(rows, cols, pitch, dtype):
    src, dst = small_integers((rows, pitch), dtype) % 3 - 1, filled(rows + 1, dtype)
    checked(lambda y, x: ac.sum(y, x, ac.SumParams(rows, pitch, cols)), dst, src)
    assert dst.tolist() == [*src[:, :cols].astype(float).sum(1), UNTOUCHED]


@pytest.mark.parametrize("repeats_row", [True, False])
@seeded
@given(st.sampled_from([np.int8, np.float16, np.float32]), st.sampled_from([1, 2, 9, 70]), lengths)
def test_broadcast(repeats_row, dtype, rows, cols):
    src = small_integers((1, cols) if repeats_row else (rows, 1), dtype)
    dst = filled(rows * cols, dtype)
    checked(lambda y, x: ac.broadcast(y, x, (rows, cols), src.shape), dst, src)
    np.testing.assert_array_equal(dst.reshape(rows, cols), np.broadcast_to(src, (rows, cols)))


@pytest.mark.parametrize(("cols", "kept"), [(5, False), (40, True)])
def test_a_narrow_broadcast_overwrites_the_stack_buffer(cols, kept):
    def body(dst, src, seen):
        ac.duplicate(stack := ac.pop_stack_buffer(ac.float32), UNTOUCHED, 64)
        ac.broadcast(dst, src, (4, cols), (4, 1))
        ac.copy(seen, stack, 64)

    checked(body, filled(4 * cols), filled(4), seen := np.zeros(64, np.float32))
    assert (seen == UNTOUCHED).all() == kept


def test_broadcast_refuses_shapes_that_do_not_fit():
    with pytest.raises(pm.KernelError, match=r"cannot make \(4, 8\) from \(2, 1\)"):
        checked(lambda y, x: ac.broadcast(y, x, (4, 8), (2, 1)), filled(32), filled(8))


@pytest.mark.parametrize(
    ("dtype", "statistics"), [(np.float32, np.float32), (np.float16, np.float16), (np.float16, np.float32)]
)
@pytest.mark.parametrize(
    ("rows", "cols", "pitch"), [(11, 5, 8), (7, 3, 16), (9, 13, 16), (3, 40, 48), (3, 128, 128), (2, 150, 160)]
)
def test_softmax(dtype, statistics, rows, cols, pitch):
    pitch, block = max(pitch, 32 // dtype().itemsize), 32 // statistics().itemsize
    src = np.random.default_rng(2).normal(-9, 2, (rows, pitch)).astype(dtype)
    src[:, cols:] = np.nan
    dst, sums, maxima = filled((rows, pitch), dtype), *(filled((rows, block), statistics) for _ in range(2))
    shape = ac.SoftMaxShapeInfo(rows, pitch, rows, cols)
    checked(lambda *tensors: ac.softmax(*tensors, shape=shape), dst, sums, maxima, src)
    top = src[:, :cols].astype(float).max(1, keepdims=True)
    powers, tolerance = np.exp(src[:, :cols] - top), 6e-4 if dtype is np.float16 else 2e-6
    np.testing.assert_allclose(dst[:, :cols], powers / powers.sum(1, keepdims=True), tolerance, 1e-7)
    np.testing.assert_allclose(sums, powers.sum(1, keepdims=True).repeat(block, 1), tolerance)
    np.testing.assert_array_equal(maxima, top.repeat(block, 1))
    assert (dst[:, cols:] == UNTOUCHED).all()


@pytest.mark.parametrize("cols", [8, 128])
@pytest.mark.parametrize("reuse", [True, False])
def test_softmax_keeps_its_exponentials_in_a_source_that_it_may_reuse(cols, reuse):
    src, dst, tiling = filled(2 * cols), filled(2 * cols), ac.SoftmaxTiling(src_m=2, src_k=cols)
    checked(lambda y, x: ac.adv.softmax(y, None, None, x, tiling, reuse_source=reuse), dst, src)
    assert (set(dst), set(src)) == ({1 / cols}, {1 if reuse else UNTOUCHED})


@pytest.mark.parametrize(("pitch", "written"), [(16, [1] * 3 + [UNTOUCHED] * 13), (24, [1] * 16)])
def test_softmax_of_short_rows_leaves_its_mask_set(pitch, written):
    def body(matrix, later):
        ac.softmax(matrix, None, None, matrix, shape=ac.SoftMaxShapeInfo(2, pitch, 2, 3))
        ac.duplicate(later, 1, 0, 1, 1, 8, is_set_mask=False)

    checked(body, filled(2 * pitch), later := filled(64))
    assert later.tolist() == written * 4


def test_softmax_refuses_what_it_cannot_do():
    with pytest.raises(pm.KernelError, match="needs its sizes"):
        checked(lambda x: ac.softmax(x, None, None, x, ac.SoftmaxTiling()), filled(64))
    with pytest.raises(pm.KernelError, match="NZ format"):
        checked(lambda x: ac.softmax(x, x, x, x, ac.SoftmaxTiling(1, 64), data_format_nz=True), filled(64))


@pytest.mark.parametrize("is_used", [False, True])
@pytest.mark.parametrize("kind", ["ub_overflow", "queue_misuse"])
def test_an_empty_stack_buffer_is_a_fault_only_if_it_is_used(kind, is_used):
    def kernel(x):
        if kind == "ub_overflow":
            ac.TPipe().init_buffer(ac.TBuf(), 248 * 1024)
        stack = ac.pop_stack_buffer(ac.float32)
        if is_used:
            ac.duplicate(stack, 1.0, 520)

    if is_used:
        with pytest.raises(pm.KernelError, match="past the end"):
            pm.launch(kernel, np.zeros(1, np.float32))
    else:
        assert [(f.kind, f.severity) for f in pm.launch(kernel, np.zeros(1, np.float32)).reported] == [
            (kind, "warning")
        ]


@pytest.mark.parametrize(("room", "warnings"), [(256, {"reserved_ub"}), (512, set())])
def test_a_short_stack_buffer_runs_on_into_the_scratch_space_of_the_library(room, warnings):
    def kernel(x):
        ac.TPipe().init_buffer(ac.TBuf(), 248 * 1024 - room)
        stack = ac.pop_stack_buffer(ac.uint8)
        assert stack.get_size() == room
        ac.duplicate(stack, 1, 512)

    assert {finding.kind for finding in pm.launch(kernel, np.zeros(1, np.float32)).reported} == warnings
