#include "kernel_operator.h"
using namespace AscendC;

#define PLAIN 10
#define WITH_BIAS (PLAIN * 2)

template <typename T>
__aicore__ inline LocalTensor<T> Load(TQue<TPosition::VECIN, 1>& queue, GM_ADDR from, int64_t start, uint32_t count)
{
    GlobalTensor<T> source;
    source.SetGlobalBuffer((__gm__ T*)from + start);
    LocalTensor<T> tile = queue.AllocTensor<T>();
    DataCopyPad(tile, source, DataCopyExtParams{1, uint32_t(count * sizeof(T)), 0, 0, 0}, DataCopyPadExtParams<T>{false, 0, 0, 0});
    queue.EnQue(tile);
    return queue.DeQue<T>();
}

template <typename T, bool hasBias>
__aicore__ inline void ScaleAdd(GM_ADDR x, GM_ADDR bias, GM_ADDR y, const ScaleAddTiling& tiling)
{
    TPipe pipe;
    TQue<TPosition::VECIN, 1> xQueue, biasQueue;
    TQue<TPosition::VECOUT, 1> yQueue;
    pipe.InitBuffer(xQueue, SLOTS, tiling.tile * sizeof(T));
    pipe.InitBuffer(biasQueue, SLOTS, tiling.tile * sizeof(T));
    pipe.InitBuffer(yQueue, SLOTS, tiling.tile * sizeof(T));
    GlobalTensor<T> results;
    results.SetGlobalBuffer((__gm__ T*)y);
    const int64_t first = GetBlockIdx() * tiling.shares.perCore;
    const int64_t end = first + tiling.shares.perCore < tiling.elements ? first + tiling.shares.perCore : tiling.elements;
    for (int64_t start = first; start < end; start += tiling.tile) {
        const uint32_t count = end - start < tiling.tile ? end - start : tiling.tile;
        LocalTensor<T> xs = Load<T>(xQueue, x, start, count), ys = yQueue.AllocTensor<T>();
        Muls(ys, xs, (T)tiling.scale, count);
        xQueue.FreeTensor(xs);
        if constexpr (hasBias) {
            LocalTensor<T> biases = Load<T>(biasQueue, bias, start, count);
            Add(ys, ys, biases, count);
            biasQueue.FreeTensor(biases);
        }
        yQueue.EnQue(ys);
        ys = yQueue.DeQue<T>();
        DataCopyPad(results[start], ys, DataCopyExtParams{1, uint32_t(count * sizeof(T)), 0, 0, 0});
        yQueue.FreeTensor(ys);
    }
}

extern "C" __global__ __aicore__ void scale_add(GM_ADDR x, GM_ADDR bias, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling)
{
    GET_TILING_DATA(data, tiling);
    if (TILING_KEY_IS(PLAIN)) {
        ScaleAdd<DTYPE_X, false>(x, bias, y, data);
    }
#ifdef DTYPE_BIAS
    if (TILING_KEY_IS(WITH_BIAS)) {
        ScaleAdd<DTYPE_BIAS, true>(x, bias, y, data);
    }
#endif
}
