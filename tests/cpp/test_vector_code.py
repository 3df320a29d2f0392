"""Registers, buffers and variables around vector functions keep C++'s rules for copies."""

import numpy as np
import pytest
from cpp.support import load

import perfmodel as pm

KERNEL = """using namespace AscendC;
using Reg::RegTensor; using Reg::MaskReg;
using Floats = RegTensor<float>;
Floats doubled(Floats value, MaskReg mask) { Muls(value, value, 2.0f, mask); return value; }
Floats same(Floats value) { return value; }
void cleared(Floats value) { Duplicate((RegTensor<uint32_t>&)value, 0); }
struct Holder { TBuf<> buffer; void Init(TBuf<> given) { buffer = given; } };
template <int RoundMode> struct Rounding {
    static constexpr Reg::CastTrait trait = [] {
        return Reg::CastTrait{Reg::RegLayout::ZERO, Reg::SatMode::NO_SAT, Reg::MaskMergeMode::ZEROING,
                              RoundMode::CAST_FLOOR};
    }();
};
#define EACH(...) __VEC_SCOPE__ { Floats x; MaskReg all = Reg::CreateMask<float>(); \\
    for (uint16_t i = 0; i < 4; i++) { \\
        LoadAlign<float>(x, from + 64 * i); __VA_ARGS__; StoreAlign(to + 64 * i, x, all); } }

__global__ void k(__gm__ float* x, __gm__ float* y) {
    TPipe pipe; TQue<TPosition::VECIN, 1> queue; TBuf<> result; GlobalTensor<float> in, out;
    pipe.InitBuffer(queue, 1, 1024); pipe.InitBuffer(result, 1024);
    in.SetGlobalBuffer(x + 256 * GetBlockIdx()); out.SetGlobalBuffer(y + 256 * GetBlockIdx());
    auto a = queue.AllocTensor<float>(), b = result.Get<float>();
    DataCopy(a, in, 256);
    queue.EnQue<TPosition::GM, TPosition::VECIN>(a);
    a = queue.DeQue<TPosition::GM, TPosition::VECIN, float>();
    auto from = (__ubuf__ float*)a.GetPhyAddr(), to = (__ubuf__ float*)b.GetPhyAddr();
    %s;
    TQueSync<PIPE_V, PIPE_MTE3> sync;
    sync.SetFlag(0); sync.WaitFlag(0);
    DataCopy(out, b, 256);
    queue.FreeTensor(a);
}"""
CARRIED = """uint32_t next = 0;
for (int trip = 0; trip < 4; trip++) {
    uint32_t at = next;
    __VEC_SCOPE__ { Floats x; next = at + 64; LoadAlign(x, from + at); Reg::Store(to + at, x); }
}"""
CASES = {
    "written parameter": ("EACH(Floats y = doubled(x, all); Add(x, x, y, all))", lambda x: 3 * x),
    "returned parameter": ("EACH(auto y = same(x); Adds(y, y, 1, all); Add(x, x, y, all))", lambda x: 2 * x + 1),
    "view of a parameter": ("EACH(cleared(x))", lambda x: x),
    "trait from a lambda": (
        "EACH(Cast<int32_t, float, Rounding<1>::trait>((RegTensor<int32_t>&)x, x, all))",
        lambda x: np.floor(x).astype(np.int32).view(np.float32),
    ),
    "multiply and add": ("EACH(Mula(x, x, x, all))", lambda x: x * x + x),
    "compiler's spellings": ("EACH(uint32_t n = 64; all = plt_b32(n, POST_UPDATE); mem_bar(VST_VLD))", lambda x: x),
    "shared enumeration": (
        "EACH(Reg::Reduce<AscendC::ReduceType::MAX>(x, x, all); Duplicate(x, x, all))",
        lambda x: np.repeat(x[63::64], 64),
    ),
    "limits of a tensor": ("NumericLimits<float>::NegativeInfinity(b, 256)", lambda x: x - np.inf),
    "variable carried between trips": (CARRIED, lambda x: x),
    "assigned buffer": ("Holder h; h.Init(result); Adds(h.buffer.Get<float>(), a, 1, 256)", lambda x: x + 1),
    "gaps": ("DataCopyParams p{2, 16, 1, 1}; p.srcGap = p.dstGap = 0; DataCopy(b, a, p)", lambda x: x),
}


@pytest.mark.parametrize("name", CASES)
def test_kernel_gives_its_formula(tmp_path, name):
    body, formula = CASES[name]
    x = np.arange(3 * 256, dtype=np.float32) / 4
    y = np.zeros_like(x)
    pm.launch(load(tmp_path, KERNEL % body), x, y, cores=3)
    np.testing.assert_array_equal(y, formula(x))
