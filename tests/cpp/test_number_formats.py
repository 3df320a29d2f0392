"""The formats that C++ itself lacks, as kernels spell them."""

import ml_dtypes
import numpy as np
from cpp.support import load

import perfmodel as pm

KERNEL = """#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __aicore__ void kernel(GM_ADDR x, GM_ADDR y) {
    GlobalTensor<uint8_t> in, out;
    in.SetGlobalBuffer(x);
    out.SetGlobalBuffer(y);
    LocalTensor<uint8_t> first(TPosition::VECCALC, 0, 1024), second(TPosition::VECCALC, 1024, 1024);
    DataCopy(first, in, 512);
    DataCopy(second, out, 512);
    PipeBarrier<PIPE_ALL>();
    auto a = first.ReinterpretCast<%s>();
    auto b = second.ReinterpretCast<%s>();
    %s
    PipeBarrier<PIPE_ALL>();
    DataCopy(out, second, 512);
}"""


def run(folder, source_type, result_type, body, x):
    y = np.zeros(512, np.uint8)
    pm.launch(load(folder, KERNEL % (source_type, result_type, body)), x.view(np.uint8), y)
    return y


def test_complex_numbers(tmp_path):
    body = """Muls(b, a, complex64(0.0f, 2.0f), 64);
    auto p = (__ubuf__ complex64*)b.GetPhyAddr();
    __VEC_SCOPE__ {
        Reg::RegTensor<complex64, Reg::RegTraitNumTwo> r;
        auto all = Reg::CreateMask<complex64, Reg::MaskPattern::ALL, Reg::RegTraitNumTwo>();
        Reg::LoadAlign(r, p);
        Reg::Mul(r, r, r, all);
        Reg::StoreAlign(p, r, all);
    }
    b.SetValue(0, complex64(b.GetValue(1).imag, 7.0f));"""
    x = (np.arange(64) + 1j * np.arange(64)[::-1]).astype(np.complex64)
    expected = (2j * x) ** 2
    expected[0] = expected[1].imag + 7j
    assert run(tmp_path, "complex64", "complex64", body, x).view(np.complex64).tolist() == expected.tolist()


def test_hif8_in_tensors_and_as_a_scalar(tmp_path):
    body = """auto narrow = second[512].ReinterpretCast<hifloat8_t>();
    Cast(narrow, a, RoundMode::CAST_ROUND, 128);
    Cast(b, narrow, RoundMode::CAST_NONE, 128);
    b.SetValue(0, ToFloat(narrow.GetValue(18)) + ToFloat(hifloat8_t(0.3f)));"""
    y = run(tmp_path, "float", "float", body, np.arange(128, dtype=np.float32)).view(np.float32)
    assert y[[0, 15, 17, 18, 127]].tolist() == [20.3125, 15, 16, 20, 128]


def test_four_bit_floats(tmp_path):
    x = np.linspace(-7, 7, 256).astype(ml_dtypes.bfloat16)
    y = run(tmp_path, "bfloat16_t", "fp4x2_e2m1_t", "Cast(b, a, RoundMode::CAST_RINT, 256);", x)
    codes = x.astype(ml_dtypes.float4_e2m1fn).view(np.uint8)
    assert y[:128].tolist() == (codes[::2] | codes[1::2] << 4).tolist()
