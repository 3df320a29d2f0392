"""Whole kernels: values, locations and tiling data."""

import pickle
import re
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from cpp.support import KERNELS, load, results

import perfmodel as pm
from perfmodel.cli import main

SCALE = KERNELS / "scale/op_kernel/scale.cpp"
TILING = {"perCore": 1000, "tile": 384, "factor": 0.3}


@pytest.fixture(scope="module")
def scale():
    return pm.load_source(SCALE, defines={"DTYPE_X": "float"})


def scaled(kernel, tiling=TILING, dtype=np.float32, count=3000, **options):
    x = np.linspace(-5, 5, count).astype(dtype)
    y = np.zeros_like(x)
    run = pm.launch(kernel, x, y, None, tiling, cores=3, **options)
    np.testing.assert_array_equal(y, x * dtype(0.3))
    return run


def line_of(path, text):
    number = next(n for n, line in enumerate(path.read_text().splitlines(), 1) if text in line)
    return f"{path}:{number}"


@pytest.mark.parametrize("key", [0, 1])
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_scale_is_exact(key, dtype):
    scaled(pm.load_source(SCALE, defines={"DTYPE_X": dtype}), dtype=dtype, tiling_key=key)


def test_events_and_findings_point_at_the_source(scale):
    header = SCALE.with_name("scale.h")
    sources = set(scaled(scale, tiling_key=1).events["source"])
    assert {line_of(header, "DataCopyPad(src"), line_of(header, "__VEC_SCOPE__")} <= sources
    with pytest.raises(pm.KernelError) as error:
        scaled(scale, count=2900)
    assert (error.value.findings[0].kind, *error.value.findings[0].locations) == (
        "out_of_bounds",
        line_of(header, "DataCopyPad(src"),
        line_of(SCALE, "op.Process"),
    )


def test_kernel_survives_pickling(scale):
    scaled(pickle.loads(pickle.dumps(scale)))


def test_workload_file_of_the_manual():
    path = KERNELS / "scale/workload.py"
    assert path.read_text() in (Path(__file__).parents[2] / "docs/cpp.md").read_text()
    assert main(["run", f"{path}:scale", "per_core=1000", "tile=256"]) == 0


def test_tiling_may_be_a_dataclass(scale):
    @dataclass
    class Tiling:
        perCore: int = 1000
        tile: int = 256
        factor: float = 0.3

    scaled(scale, Tiling())


@pytest.mark.parametrize(
    ("tiling", "message"),
    [
        ({"perCore": 1000, "factor": 0.3}, "no field 'tile'"),
        ({"perCore": 1000, "tlie": 384, "factor": 0.3}, "'tlie'. Did you mean 'tile'"),
        (TILING | {"tile": -1}, "tiling.tile' is -1"),
        (TILING | {"tile": 1.5}, "whole number"),
        (7, "'tiling' is a pointer"),
    ],
)
def test_bad_tiling_is_named(scale, tiling, message):
    with pytest.raises(pm.InputError, match=re.escape(message)):
        scaled(scale, tiling)


def test_undeclared_tiling_takes_its_types_from_the_values(tmp_path):
    kernel = load(
        tmp_path,
        """int64_t half_of(const MyTilingData& t) { return t.n / 2 * 10; }
        __global__ void k(__gm__ int64_t* out, GM_ADDR tiling) {
            GET_TILING_DATA(t, tiling);
            out[0] = half_of(t); out[1] = t.inner.sizes[1]; out[2] = t.n - 8;
        }""",
    )
    inner = {"inner": {"sizes": [4, 5]}}
    assert results(kernel, 3, {"n": 7} | inner) == [30, 5, -1]
    assert results(kernel, 3, {"n": 7.0} | inner) == [35, 5, -1]
    assert results(kernel, 3, {"n": np.uint32(7)} | inner) == [30, 5, 2**32 - 1]
    with pytest.raises(pm.InputError, match=r"no field 'n'.*kernel.cpp:\d\. Is 'N'"):
        results(kernel, 3, {"N": 7})


@pytest.mark.parametrize(
    "reading",
    [
        "REGISTER_TILING_DEFAULT(PlanTilingData); GET_TILING_DATA(t, tiling);",
        "GET_TILING_DATA(t, tiling);",
        "GET_TILING_DATA_WITH_STRUCT(PlanTilingData, t, tiling);",
        "const __gm__ PlanTilingData& t = *reinterpret_cast<__gm__ PlanTilingData*>(tiling);",
        """PlanTilingData t; auto to = reinterpret_cast<uint32_t*>(&t); auto from = (__gm__ uint32_t*)tiling;
        for (uint32_t i = 0; i < sizeof(PlanTilingData) / 4; i++, to++) *to = *(from + i);""",
    ],
)
def test_ways_to_read_declared_tiling(tmp_path, reading):
    kernel = load(
        tmp_path,
        f"""struct Part {{ uint16_t sizes[3]; }}; struct PlanTilingData {{ uint8_t n; Part part; int spare = 6; }};
        __global__ void k(__gm__ int64_t* out, GM_ADDR tiling) {{
            {reading} out[0] = t.n + t.part.sizes[1]; out[1] = t.part.sizes[2] + t.spare;
        }}""",
    )
    assert results(kernel, 2, {"n": 255, "part": {"sizes": [1, 2]}}) == [257, 6]


def test_an_offset_that_wraps_in_32_bits_is_reported(tmp_path):
    kernel = load(tmp_path, "__global__ void k(__gm__ int64_t* out, int rows) {\n out[rows * 65536] = 1; }")
    with pytest.raises(pm.KernelError, match=r"(?s)wrapped in 32 bits.*kernel.cpp:2"):
        results(kernel, 4, 40000)


def test_each_vector_scope_starts_from_its_functions_counter_and_pointer(tmp_path):
    scope = """__VEC_SCOPE__ {
        Reg::RegTensor<int32_t> value; Reg::Duplicate(value, %s);
        Reg::MaskReg mask = Reg::UpdateMask<int32_t>(left);
        Reg::StoreAlign<int32_t, Reg::PostLiteral::POST_MODE_UPDATE>(next, value, 64, mask); }"""
    kernel = load(
        tmp_path,
        f"""using namespace AscendC;
        __global__ void k(__gm__ int32_t* out) {{
            LocalTensor<int32_t> ub(TPosition::VECCALC, 256, 256);
            Duplicate(ub, 0, 256);
            uint32_t left = 150; auto next = (__ubuf__ int32_t*)ub.GetPhyAddr();
            {scope % 7}
            for (int i = 1; i < 3; i++) {{ {scope % "i"} }}
            PipeBarrier<PIPE_ALL>();
            GlobalTensor<int32_t> gm; gm.SetGlobalBuffer(out); DataCopy(gm, ub, 256);
        }}""",
    )
    out = np.ones(256, np.int32)
    pm.launch(kernel, out)
    assert out.tolist() == [2] * 64 + [0] * 192


def test_a_template_entry_takes_its_arguments_from_the_caller_or_the_host(tmp_path):
    text = """template <typename T, int N> __global__ void k(__gm__ int64_t* out) { *out = sizeof(T) * N; }
    int main() { constexpr int n = 5; std::vector<char> host; k<half, n><<<1, nullptr, stream>>>(host.data()); }"""
    assert results(load(tmp_path, text, entry="k<float, 3>"), 1) == [12]
    assert results(load(tmp_path, text), 1) == [10]


def test_an_absent_input_is_null(tmp_path):
    kernel = load(
        tmp_path,
        """__global__ void k(__gm__ int64_t* out, GM_ADDR bias) {
            AscendC::GlobalTensor<int64_t> gm; gm.SetGlobalBuffer((__gm__ int64_t*)bias + 1);
            *out = bias != nullptr ? gm.GetValue(0) : -1; }""",
    )
    assert results(kernel, 1, None) == [-1]
    assert results(kernel, 1, np.array([3, 4])) == [4]


def test_an_unset_variable_is_a_warning(tmp_path):
    kernel = load(tmp_path, "__global__ void k(__gm__ int64_t* out) { int unused, n;\n *out = n + 1; }")
    (finding,) = [f for f in pm.launch(kernel, np.zeros(1, np.int64)).findings if f.kind == "uninitialized"]
    assert "'n'" in finding.message and finding.locations[0].endswith("kernel.cpp:2")


ACCUMULATE = """using namespace AscendC;
__global__ void k(__gm__ T* x, __gm__ T* y) {
    GlobalTensor<T> from, to; from.SetGlobalBuffer(x); to.SetGlobalBuffer(y);
    LocalTensor<T> ub(TPosition::VECIN, 0, 64);
    DataCopy(ub, from[GetBlockIdx() * 64], 64);
    PipeBarrier<PIPE_ALL>();
    if (GetBlockIdx() < ATOMIC_CORES) ATOMIC<T>();
    DataCopy(to, ub, 64);
    SetAtomicNone();
}"""


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16, np.int32, np.int8])
@pytest.mark.parametrize(("name", "combine"), [("Add", np.add), ("Max", np.maximum), ("Min", np.minimum)])
def test_atomic_copies_combine_without_a_race(tmp_path, dtype, name, combine):
    kernel = load(tmp_path, ACCUMULATE, defines={"T": dtype, "ATOMIC": f"SetAtomic{name}", "ATOMIC_CORES": 4})
    y, *rows = np.random.default_rng(0).uniform(-20, 20, (5, 64)).astype(dtype)
    expected = reduce(combine, rows, y)
    pm.launch(kernel, np.array(rows), y, cores=4)
    np.testing.assert_array_equal(y, expected)


def test_a_plain_copy_races_with_atomic_ones(tmp_path):
    kernel = load(tmp_path, ACCUMULATE, defines={"T": "float", "ATOMIC": "SetAtomicAdd", "ATOMIC_CORES": 3})
    with pytest.raises(pm.KernelError, match="race"):
        pm.launch(kernel, np.ones(256, np.float32), np.zeros(64, np.float32), cores=4)


def test_queues_that_free_each_others_tensors_are_a_warning_only_in_pairs(tmp_path):
    text = """using namespace AscendC;
    __global__ void k() {
        TPipe pipe; TQue<TPosition::VECIN, 1> a, b; pipe.InitBuffer(a, 1, 32); pipe.InitBuffer(b, 1, 32);
        for (int i = 0; i < 2; i++) {
            auto first = a.AllocTensor<float>(), second = b.AllocTensor<float>();
            b.FreeTensor(first); QUEUE.FreeTensor(second);
        }
    }"""
    findings = pm.launch(load(tmp_path, text, defines={"QUEUE": "a"})).findings
    assert [f.severity for f in findings if f.kind == "queue_misuse"] == ["warning"]
    with pytest.raises(pm.KernelError, match="FreeTensor on 'b' is given a tensor of 'a'"):
        pm.launch(load(tmp_path, text, defines={"QUEUE": "b"}))


def test_undeclared_tiling_field_takes_the_type_of_the_other_argument(tmp_path):
    text = """template <typename T> T share(T total, T parts) { return (total + parts - 1) / parts; }
    __global__ void k(__gm__ int64_t* out, GM_ADDR tiling) {
        GET_TILING_DATA(data, tiling);
        uint32_t parts = 4;
        if TILING_KEY_IS (0) { *out = share(data.total, parts); }
    }"""
    assert results(load(tmp_path, text), 1, {"total": 10}) == [3]


def test_set_size_changes_one_tensor_and_not_its_copies(tmp_path):
    text = """using namespace AscendC;
    struct Holder { LocalTensor<float> held; void Cut() { held.SetSize(24); } };
    void cut_copy(LocalTensor<float> tensor) { tensor.SetSize(1); }
    void cut(LocalTensor<float>& tensor) { tensor.SetSize(40); }
    __global__ void k(__gm__ int64_t* out) {
        LocalTensor<float> a(TPosition::VECCALC, 0, 64), b = a, some[] = {a, a};
        Holder holder{a};
        b.SetSize(16); holder.Cut(); some[1].SetSize(8); cut_copy(a);
        out[0] = a.GetSize(); out[1] = b.GetSize(); out[2] = b[8].GetSize(); out[3] = holder.held.GetSize();
        out[4] = some[0].GetSize(); out[5] = some[1].GetSize();
        cut(a); out[6] = a.GetSize();
    }"""
    assert results(load(tmp_path, text), 7) == [64, 16, 8, 24, 64, 8, 40]


@pytest.mark.parametrize(
    ("name", "dtype", "nans"),
    [
        ("float", np.float32, np.array([0x7F800001, 0xFF912345, 0x7FC00000, 0xFFFFFFFF], np.uint32)),
        ("half", np.float16, np.array([0x7C01, 0xFD23, 0x7E00, 0xFFFF], np.uint16)),
        ("bfloat16_t", ml_dtypes.bfloat16, np.array([0x7F81, 0xFFA3, 0x7FC0, 0xFFFF], np.uint16)),
    ],
)
def test_a_nan_keeps_its_bits_through_variables(name, dtype, nans, tmp_path):
    text = """__global__ void k(__gm__ T* x, __gm__ T* y) {
        for (int i = 0; i < 4; i++) { T value = x[i]; U bits = *(U*)&value; y[i] = value; y[4 + i] = *(T*)&bits; }
    }"""
    y = np.zeros(8, dtype)
    pm.launch(load(tmp_path, text, defines={"T": name, "U": nans.dtype}), nans.view(dtype), y)
    assert y.view(nans.dtype).tolist() == 2 * nans.tolist()
