#include "kernel_operator.h"
#include "tiling.h"
using namespace AscendC;

// A list starts with the offset of its table of addresses.
__aicore__ inline __gm__ int32_t* Item(GM_ADDR list, int64_t index)
{
    __gm__ uint64_t* words = (__gm__ uint64_t*)list;
    return (__gm__ int32_t*)words[words[0] / 8 + index];
}

extern "C" __global__ __aicore__ void add_to_each(GM_ADDR x, GM_ADDR amounts, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling)
{
    REGISTER_TILING_DEFAULT(AddToEachTiling);
    GET_TILING_DATA(data, tiling);
    const int64_t index = GetBlockIdx();
    GlobalTensor<int32_t> xs, ys;
    xs.SetGlobalBuffer(Item(x, index));
    ys.SetGlobalBuffer(Item(y, index));
    TPipe pipe;
    TBuf<TPosition::VECCALC> buffer;
    pipe.InitBuffer(buffer, 4096);
    LocalTensor<int32_t> tile = buffer.Get<int32_t>();
    DataCopy(tile, xs, data.sizes[index]);
    PipeBarrier<PIPE_ALL>();
    Adds(tile, tile, data.amounts[index], data.sizes[index]);
    PipeBarrier<PIPE_ALL>();
    DataCopy(ys, tile, data.sizes[index]);
}
