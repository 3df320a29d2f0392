// Doubles rows whose lengths come from a tensor, by a call or in a vector scope.
#include "kernel_operator.h"
using namespace AscendC;

constexpr int SIZE = 16384;

__global__ __aicore__ void rows(__gm__ float* x, __gm__ float* y, __gm__ int* lengths, int count, int inScope) {
    TPipe pipe;
    TBuf<> one, other;
    GlobalTensor<float> in, out;
    pipe.InitBuffer(one, 4 * SIZE);
    pipe.InitBuffer(other, 4 * SIZE);
    in.SetGlobalBuffer(x);
    out.SetGlobalBuffer(y);
    auto src = one.Get<float>(), dst = other.Get<float>();
    DataCopy(src, in, SIZE);
    DataCopy(dst, in, SIZE);
    PipeBarrier<PIPE_ALL>();
    auto from = (__ubuf__ float*)src.GetPhyAddr(), to = (__ubuf__ float*)dst.GetPhyAddr();
    for (int row = 0; row < count; row++) {
        uint32_t length = lengths[row];
        uint16_t trips = (length + 63) / 64;
        if (!inScope) {
            Muls(dst, src, 2.0f, length);
            continue;
        }
        __VEC_SCOPE__ {
            Reg::RegTensor<float> data;
            for (uint16_t trip = 0; trip < trips; trip++) {
                Reg::MaskReg mask = Reg::UpdateMask<float>(length);
                Reg::LoadAlign(data, from + 64 * trip);
                Reg::Muls(data, data, 2.0f, mask);
                Reg::StoreAlign(to + 64 * trip, data, mask);
            }
        }
    }
    PipeBarrier<PIPE_ALL>();
    DataCopy(out, dst, SIZE);
}
