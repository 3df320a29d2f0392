"""The trips of a scope's loop that differ only by even steps are traced once."""

import numpy as np
import pytest
from cpp.running import kernel_of

import perfmodel as pm

KERNEL = """using namespace Reg; using Floats = RegTensor<float>; using Ub = __ubuf__ float*;
__global__ void k(__gm__ float* x, __gm__ float* y, int which, uint16_t trips) {
    TPipe pipe; TBuf<> one, other; GlobalTensor<float> in, out;
    pipe.InitBuffer(one, 256 * 24); pipe.InitBuffer(other, 256 * 24);
    in.SetGlobalBuffer(x); out.SetGlobalBuffer(y);
    auto a = one.Get<float>(), b = other.Get<float>();
    DataCopy(a, in, 64 * 24); DataCopy(b, out, 64 * 24); PipeBarrier<PIPE_ALL>();
    Ub from = (Ub)a.GetPhyAddr(), to = (Ub)b.GetPhyAddr();
    __VEC_SCOPE__ {
        MaskReg all = CreateMask<float>(); Floats held[24], last; uint32_t left = 64 * trips - 5;
        LoadAlign(last, from);
        for (uint16_t i = 0; i < trips; i++) {
            Floats r; MaskReg mask = UpdateMask<float>(left);
            if (which == 0) { LoadAlign(r, from + 64 * i); StoreAlign(to + 64 * i, r, mask); }
            if (which == 1) { LoadAlign(r, from + 64 * (i == 15 ? 0 : i)); StoreAlign(to + 64 * i, r, all); }
            if (which == 2) LoadAlign(held[i], from + 64 * i);
            if (which == 3) { LoadAlign(r, from + 64 * i); StoreAlign(to + 64 * i, last, all); last = (Floats&&)r; }
        }
        if (which == 2) for (uint16_t i = 0; i < trips; i++) StoreAlign(to + 64 * i, held[trips - 1 - i], all);
    }
    PipeBarrier<PIPE_ALL>(); DataCopy(out, b, 64 * 24);
}"""
X, ROW = np.arange(1, 24 * 64 + 1, dtype=np.float32).reshape(24, 64), np.arange(24)
CASES = {
    "a tail": (X * (X.size - 5 >= X), True),
    "one trip differs": (X[ROW * (ROW != 15)], True),
    "registers from an array": (X[::-1], False),
    "a register outlives its trip": (X[np.maximum(ROW - 1, 0)], False),
}


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    return kernel_of(tmp_path_factory.mktemp("long_scopes"), KERNEL)


@pytest.mark.parametrize("name", CASES)
def test_a_long_loop_gives_its_formula(kernel, name):
    expected, skips = CASES[name]
    run = pm.launch(kernel, X, y := np.zeros_like(X), list(CASES).index(name), 24)
    np.testing.assert_array_equal(y, expected)
    (trace,) = (command.binding.trace for command in run.programs[0].commands if hasattr(command, "binding"))
    assert (len(trace.outline.steps) < len(trace.steps)) == skips
