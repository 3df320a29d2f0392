// Kernels that work through their tiles element by element, on the scalar unit.
#include "kernel_operator.h"
using namespace AscendC;

constexpr int TILE = 1024;

template <typename Compute> __aicore__ void streamed(__gm__ int* x, __gm__ int* y, int count, Compute compute) {
    TPipe pipe;
    TQue<TPosition::VECIN, 1> loaded;
    TQue<TPosition::VECOUT, 1> results;
    GlobalTensor<int> from, to;
    from.SetGlobalBuffer(x + GetBlockIdx() * count);
    to.SetGlobalBuffer(y + GetBlockIdx() * count);
    pipe.InitBuffer(loaded, 2, TILE * sizeof(int));
    pipe.InitBuffer(results, 2, TILE * sizeof(int));
    for (int first = 0; first < count; first += TILE) {
        LocalTensor<int> in = loaded.AllocTensor<int>(), out = results.AllocTensor<int>();
        DataCopy(in, from[first], TILE);
        loaded.EnQue(in);
        compute(out, loaded.DeQue<int>());
        loaded.FreeTensor(in);
        results.EnQue(out);
        DataCopy(to[first], results.DeQue<int>(), TILE);
        results.FreeTensor(out);
    }
}

__global__ void doubling(__gm__ int* x, __gm__ int* y, int count) {
    streamed(x, y, count, [](LocalTensor<int> out, LocalTensor<int> in) {
        for (int i = 0; i < TILE; i++) out.SetValue(i, 2 * in.GetValue(i));
    });
}

__global__ void histogram(__gm__ int* x, __gm__ int* y, int count) {
    streamed(x, y, count, [](LocalTensor<int> out, LocalTensor<int> in) {
        Duplicate(out, 0, TILE);
        for (int i = 0; i < TILE; i++) out(in(i))++;
    });
}
