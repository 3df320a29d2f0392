"""The high-level calls of `library.h`, against NumPy."""

import math

import numpy as np
import pytest
from cpp.support import load

import perfmodel as pm

KERNEL = """using namespace AscendC;
__global__ void k(__gm__ T* x, __gm__ T* y, uint32_t rows, uint32_t cols, uint32_t count) {
    TPipe pipe; TBuf<> from, to, spare; GlobalTensor<T> in, out;
    pipe.InitBuffer(from, 4096 * sizeof(T)); pipe.InitBuffer(to, 4096 * sizeof(T)); pipe.InitBuffer(spare, 4096);
    in.SetGlobalBuffer(x); out.SetGlobalBuffer(y);
    LocalTensor<T> a = from.Get<T>(), b = to.Get<T>();
    auto scratch = spare.Get<uint8_t>();
    uint32_t shape[] = {rows, cols}, column[] = {rows, 1}, row[] = {1, cols};
    DataCopy(a, in, 4096); PipeBarrier<PIPE_ALL>();
    %s;
    PipeBarrier<PIPE_ALL>(); DataCopyPad(out, b, DataCopyExtParams{1, uint32_t(count * sizeof(T)), 0, 0, 0});
}"""
X = np.random.default_rng(0).normal(0, 2, 4096).astype(np.float16).astype(np.float64)
X[:4] = 0, 0.5, -2.5, 1e-4
X = X.astype(np.float16).astype(np.float64)
TYPES = pytest.mark.parametrize("dtype", [np.float32, np.float16])
SHAPES = [(5, 3), (7, 150), (4, 256)]


def compiled(folder, call, dtype):
    return load(folder, KERNEL % call, defines={"T": dtype})


def check(kernel, dtype, expected, rows=0, cols=0, atol=0.0):
    y = np.zeros(expected.size, dtype)
    run = pm.launch(kernel, X.astype(dtype), y, rows, cols, y.size)
    np.testing.assert_allclose(y, expected.ravel(), rtol=2e-6 if dtype is np.float32 else 1e-3, atol=atol)
    assert {finding.kind for finding in run.findings if finding.severity != "advice"} <= {"assumed_timing"}
    return run


def gelu(x):
    return x / (1 + np.exp(-2 * math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


@TYPES
@pytest.mark.parametrize(
    ("call", "formula"),
    [
        ("Floor(b, a, count)", np.floor),
        ("Ceil<T>(b, a, scratch, count)", np.ceil),
        ("Trunc(b, a)", np.trunc),
        ("Round(a, a, scratch, count); b = a", np.rint),
        ("Frac(b, a, scratch)", lambda x: x - np.trunc(x)),
        ("Sign(b, a, count)", np.sign),
        ("Erf<T, false>(b, a, count)", np.vectorize(math.erf)),
        ("Gelu<T, true>(b, a, scratch, count)", gelu),
        (
            "static constexpr TanhConfig precise{TanhAlgo::SUBSECTION_COMPENSATION}; Tanh<T, false, precise>(b, a)",
            np.tanh,
        ),
        ("SwiGLU(b, a[512], a, 1.0f, count)", lambda x: X[512:812] * x / (1 + np.exp(-x))),
        ("GeGLU(b, a[512], a, scratch, count)", lambda x: X[512:812] * gelu(x)),
        ("ClampMax(b, a, scratch, T(1), count); ClampMin(b, b, T(-2), count)", lambda x: np.clip(x, -2, 1)),
    ],
)
def test_formulas(tmp_path, dtype, call, formula):
    check(compiled(tmp_path, call, dtype), dtype, formula(X[:300]), atol=1e-7)


def test_swish(tmp_path):
    kernel = compiled(tmp_path, "Swish(b, a, count, T(1.5))", np.float32)
    check(kernel, np.float32, X[:300] / (1 + np.exp(-1.5 * X[:300])))


@pytest.mark.parametrize(("name", "dtype"), [("Sum", np.float32), ("Max", np.float16), ("Min", np.float32)])
@pytest.mark.parametrize(("pattern", "axis"), [("AR", 1), ("RA", 0)])
@pytest.mark.parametrize("padded", [True, False])
def test_reductions_along_an_axis(tmp_path, name, dtype, pattern, axis, padded):
    rest = "scratch, shape, true" if padded else "shape, false"
    kernel = compiled(tmp_path, f"Reduce{name}<T, Pattern::Reduce::{pattern}, true>(b, a, {rest})", dtype)
    for rows, cols in SHAPES:
        matrix = X[: rows * cols].reshape(rows, cols)
        check(kernel, dtype, getattr(matrix, name.lower())(axis), rows, cols, atol=1e-5)


def test_sum_of_rows(tmp_path):
    kernel = compiled(tmp_path, "Sum(b, a, scratch, {rows, 152, cols})", np.float32)
    check(kernel, np.float32, X[:456].reshape(3, 152)[:, :150].sum(1), 3, 150, atol=1e-5)


@TYPES
def test_broadcast(tmp_path, dtype):
    down = compiled(tmp_path, "Broadcast<T, 2, 0>(b, a, shape, row)", dtype)
    across = compiled(tmp_path, "BroadCast<T, 2, 1>(b, a, shape, column, scratch)", dtype)
    for rows, cols in SHAPES:
        check(down, dtype, np.tile(X[:cols], rows), rows, cols)
        check(across, dtype, np.repeat(X[:rows], cols), rows, cols)


@TYPES
@pytest.mark.parametrize(("cols", "pitch"), [(10, 16), (150, 160)])
def test_softmax(tmp_path, dtype, cols, pitch):
    matrix = X[: 4 * pitch].reshape(4, pitch)[:, :cols]
    powers = np.exp(matrix - matrix.max(1, keepdims=True))
    info = f"SoftMaxTiling(), {{rows, {pitch}, rows, cols}}"
    in_place = compiled(tmp_path, f"SoftMax<T, true>(a, a, scratch, {info}); b = a", dtype)
    padding = X[: 4 * pitch].reshape(4, pitch)[:, cols:]
    check(in_place, dtype, np.hstack([powers / powers.sum(1, keepdims=True), padding]), 4, cols, 1e-7)
    block = 32 // dtype().itemsize
    totals = compiled(tmp_path, f"SoftMax(b[2048], b, b[{4 * block}], a, {info})", dtype)
    check(totals, dtype, np.repeat([powers.sum(1), matrix.max(1)], block), 4, cols)


def test_findings_point_at_each_call(tmp_path):
    kernel = compiled(tmp_path, "Floor(b, a, 64);\nFloor(b, a, 5000)", np.float32)
    with pytest.raises(pm.KernelError) as error:
        check(kernel, np.float32, X[:64])
    assert error.value.findings[0].kind == "out_of_bounds"
    assert error.value.findings[0].locations[0].endswith("kernel.cpp:11")
    with pytest.raises(pm.KernelError, match=r"not i32[\s\S]*kernel.cpp:10"):
        check(compiled(tmp_path, "Sign(b, a, 64)", np.int32), np.int32, X[:64])


def test_a_top_k_through_the_sorting_calls(tmp_path):
    call = """LocalTensor<T> free, scores;
    PopStackBuffer<T, TPosition::LCM>(free);
    auto indices = scratch.ReinterpretCast<uint32_t>();
    CreateVecIndex(scratch.ReinterpretCast<int32_t>(), 0, 256);
    Concat(scores, a, free, 16);
    Sort<T, true>(b, scores, indices, free, 3);
    Sort32(b[GetSortOffset<T>(96)], scores[96], indices[96], 1);
    uint16_t lengths[MRG_SORT_ELEMENT_LEN] = {96, 32};
    MrgSortSrcList<T> lists;
    lists.src1 = b; lists.src2 = b[GetSortLen<T>(96)];
    MrgSort(free, lists, MrgSort4Info{lengths, false, 0b11, 1});
    Extract(b, indices, free, 4)"""
    for dtype in np.float32, np.float16:
        run = check(compiled(tmp_path, call, dtype), dtype, -np.sort(-X[:128])[:20])
        assert {source.rpartition("/")[2].partition(":")[0] for source in run.events.source} == {"kernel.cpp"}
