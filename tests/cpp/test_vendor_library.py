"""A checkout of asc-devkit gives a kernel its high-level library. The one here is a stand-in with made-up calls."""

import numpy as np
import pytest
from cpp.support import load

import perfmodel as pm
from perfmodel.model.errors import InputError, KernelError

CHECKOUT = {
    "include/basic_api/kernel_tensor.h": "#error perfmodel's own basic API stands for this\n",
    "include/adv_api/kernel_api.h": '#include "hccl/hccl.h"\n#include "math/calls.h"\n',
    "include/adv_api/hccl/hccl.h": "#include <driver.h>\n",
    "include/adv_api/math/calls_tilingdata.h": """BEGIN_TILING_DATA_DEF(ScaleTiling)
        TILING_DATA_FIELD_DEF(float, factor); END_TILING_DATA_DEF;""",
    "include/adv_api/math/calls.h": """#include "kernel_tensor.h"
        #include "../../../impl/adv_api/detail/scale.h"
        namespace AscendC {
        #define CALL(name) template <typename T> void name(const LocalTensor<T>& y, const LocalTensor<T>& x, int n)
        CALL(Sin) { ScaleBy(y, x, SINE_FACTOR); }
        CALL(Floor) { int unread = 1 / (n - 64); ScaleBy(y, x, 5); }
        CALL(Ceil) { NeverDeclared(y); }
        CALL(Cos) { NeverDeclared(y); }
        template <typename T> void Fill(GlobalTensor<T>& y, const uint64_t size, const T value) {}
        void NeverDefined();
        CALL(Trunc) { NeverDefined(); }
        template <typename T> void Scale(const LocalTensor<T>& y, const LocalTensor<T>& x, ScaleTiling tiling) {
            ScaleBy(y, x, tiling.factor);
        }
        }""",
    "impl/adv_api/detail/scale.h": """#include "../../../include/basic_api/kernel_tensor.h"
        namespace AscendC {
        __simd_vf__ inline void ScaleRegister(__ubuf__ float* y, __ubuf__ float* x, float factor) {
            Reg::RegTensor<float> given, scaled;
            Reg::MaskReg all = Reg::CreateMask<float>();
            for (int i = 0; i < 1; i++) {
                Reg::LoadAlign(given, x);
                Reg::StoreAlign(y, given, all);
                Reg::Muls(scaled, given, factor, all);
                Reg::StoreAlign(y, scaled, all);
            }
        }
        inline void ScaleBy(const LocalTensor<float>& y, const LocalTensor<float>& x, float factor) {
            ScaleRegister((__ubuf__ float*)y.GetPhyAddr(), (__ubuf__ float*)x.GetPhyAddr(), factor);
        }
        }""",
    "impl/basic_api/utils/constants.h": """namespace AscendC {
        const int ONE_BLK_SIZE = 999;
        const Unknown NOT_MENTIONED = 0;
        #if __NPU_ARCH__ == 3510
        constexpr float HALF_OF_IT = 1.5;
        #else
        constexpr float HALF_OF_IT = 100;
        #endif
        constexpr float SINE_FACTOR = HALF_OF_IT * ONE_BLK_SIZE / 16;
        }""",
}
KERNEL = """#include "adv_api/math/calls.h"
using namespace AscendC;
__global__ void k(__gm__ float* given, __gm__ float* result) {
    TPipe pipe; TBuf<> from, to; GlobalTensor<float> in, out;
    pipe.InitBuffer(from, 256); pipe.InitBuffer(to, 256); in.SetGlobalBuffer(given); out.SetGlobalBuffer(result);
    LocalTensor<float> a = from.Get<float>(), b = to.Get<float>();
    DataCopy(a, in, 64); PipeBarrier<PIPE_ALL>();
    %s;
    PipeBarrier<PIPE_ALL>(); DataCopy(out, b, 64);
}"""
LINE_OF_CALL = "kernel.cpp:8"
X = np.linspace(-4, 4, 64, dtype=np.float32)


def write_checkout(root, changes=()):
    for name, text in (CHECKOUT | dict(changes)).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    return write_checkout(tmp_path_factory.mktemp("asc-devkit"))


def result(folder, call, *sources):
    y = np.zeros_like(X)
    run = pm.launch(load(folder, KERNEL % call, sources=sources), X, y)
    assert {finding.kind for finding in run.findings if finding.severity != "advice"} <= {"assumed_timing"}
    return y


@pytest.mark.parametrize(
    ("call", "factor"), [("Sin(b, a, 64)", 3), ("Floor(b, a, 64)", 5), ("Scale(b, a, ScaleTiling{7})", 7)]
)
def test_the_checkouts_code_runs_whether_we_lack_the_call_or_have_it_or_never_declare_it(
    tmp_path, checkout, call, factor
):
    np.testing.assert_array_equal(result(tmp_path, call, checkout), X * factor)


def test_our_fill_gives_way_to_the_checkouts(tmp_path, checkout):
    np.testing.assert_array_equal(result(tmp_path, "Fill(in, 64, 0.0f); Sin(b, a, 64)", checkout), X * 3)


@pytest.mark.parametrize(("call", "expected"), [("Ceil", np.ceil(X)), ("Trunc", np.trunc(X))])
def test_our_call_runs_where_the_checkouts_cannot(tmp_path, checkout, call, expected):
    np.testing.assert_array_equal(result(tmp_path, f"{call}(b, a, 64)", checkout), expected)


@pytest.mark.parametrize("call", ["Sin(b, a, 64)", "Fma(b, a, a, a, 64)", "RmsNorm(b, a, a)"])
def test_without_a_checkout_the_message_says_which_to_give(tmp_path, call):
    with pytest.raises(KernelError, match=rf"{call.partition('(')[0]} .* not modelled.*asc-devkit with --sources"):
        load(tmp_path, KERNEL % call)


def test_a_call_that_neither_library_can_run_gives_the_compilers_reason(tmp_path, checkout):
    with pytest.raises(KernelError, match=r"Cos .* not modelled.*calls.h:\d+.*NeverDeclared"):
        load(tmp_path, KERNEL % "Cos(b, a, 64)", sources=[checkout])


def test_an_error_in_the_kernel_is_still_its_own(tmp_path, checkout):
    with pytest.raises(InputError, match=rf"{LINE_OF_CALL}.*misspelt"):
        load(tmp_path, KERNEL % "Sin(b, misspelt, 64)", sources=[checkout])


def test_a_fault_in_the_library_points_at_the_call(tmp_path, checkout):
    with pytest.raises(KernelError) as caught:
        result(tmp_path, "Sin(b, a[1], 64)", checkout)
    assert caught.value.findings[0].kind == "misaligned"
    assert caught.value.findings[0].locations[0].endswith(LINE_OF_CALL)


def test_an_edit_of_the_checkout_is_noticed(tmp_path):
    root, name = write_checkout(tmp_path / "devkit"), "impl/basic_api/utils/constants.h"
    np.testing.assert_array_equal(result(tmp_path, "Sin(b, a, 64)", root), X * 3)
    write_checkout(root, {name: CHECKOUT[name].replace("1.5", "2.0")})
    np.testing.assert_array_equal(result(tmp_path, "Sin(b, a, 64)", root), X * 4)


def test_scatter_starts_at_any_element_and_a_reduction_has_an_address(tmp_path):
    call = """auto y = (__ubuf__ float*)b.GetPhyAddr(), x = (__ubuf__ float*)a.GetPhyAddr();
    Duplicate(b, 0.0f, 64); PipeBarrier<PIPE_V>();
    using Floats = Reg::RegTensor<float>;
    constexpr auto largest = Reg::ReduceMax<float, Reg::MaskMergeMode::ZEROING, Floats>;
    __VEC_SCOPE__ {
        Floats given, top; Reg::RegTensor<uint32_t> index;
        Reg::LoadAlign(given, x); Reg::Duplicate(index, 2u);
        largest(top, given, Reg::CreateMask<float>());
        Reg::Scatter(y + 1, top, index, Reg::CreateMask<float, Reg::MaskPattern::VL1>());
    }"""
    np.testing.assert_array_equal(result(tmp_path, call), 4 * np.eye(64)[3])


def test_a_load_may_be_primed_through_a_pointer_and_made_through_a_bare_address(tmp_path):
    call = """auto y = (__ubuf__ float*)b.GetPhyAddr(), x = (__ubuf__ float*)a.GetPhyAddr();
    __VEC_SCOPE__ {
        Reg::RegTensor<float> given; Reg::UnalignReg carry; uint64_t address = (uint64_t)x + 4;
        Reg::LoadUnAlignPre(carry, (__ubuf__ float*&)address);
        Reg::LoadUnAlign(given, carry, (__ubuf__ float*&)address, 64);
        Reg::StoreAlign(y, given, Reg::CreateMask<float, Reg::MaskPattern::VL32>());
    }"""
    filled = "Duplicate(b, 0.0f, 64); PipeBarrier<PIPE_V>();"
    np.testing.assert_array_equal(result(tmp_path, filled + call)[:32], X[1:33])
    with pytest.raises(KernelError, match="not primed"):
        result(tmp_path, filled + call.replace("address);", "address + 8);"))
