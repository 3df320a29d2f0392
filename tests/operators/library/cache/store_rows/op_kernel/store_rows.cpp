#include "kernel_operator.h"
using namespace AscendC;

#ifndef ROWS_ARE_WHOLE_BLOCKS
#error "The library's table of options gives this macro."
#endif

struct StoreRowsTiling {
    int64_t columns;
};

extern "C" __global__ __aicore__ void store_rows(
    GM_ADDR cache, GM_ADDR data, GM_ADDR slots, GM_ADDR cacheOut, GM_ADDR workspace, GM_ADDR tiling)
{
    GET_TILING_DATA_WITH_STRUCT(StoreRowsTiling, sizes, tiling);
    const int64_t rowBytes = sizes.columns * sizeof(DTYPE_CACHE_REF);
    GlobalTensor<uint8_t> from, to;
    from.SetGlobalBuffer(data + GetBlockIdx() * rowBytes);
    to.SetGlobalBuffer(cacheOut + ((__gm__ int64_t*)slots)[GetBlockIdx()] * rowBytes);
    TPipe pipe;
    TBuf<TPosition::VECCALC> buffer;
    pipe.InitBuffer(buffer, rowBytes);
    DataCopy(buffer.Get<uint8_t>(), from, rowBytes);
    PipeBarrier<PIPE_ALL>();
    DataCopy(to, buffer.Get<uint8_t>(), rowBytes);
}
