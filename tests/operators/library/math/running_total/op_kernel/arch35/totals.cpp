#include "kernel_operator.h"
#include "keys.h"
using namespace AscendC;

// Each core puts its row in the workspace, and then adds up the rows up to its own.
template <typename T, int rows, bool negates>
__global__ __aicore__ void running_total(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling)
{
    GET_TILING_DATA(data, tiling);
    const uint32_t columns = data.columns, row = GetBlockIdx();
    GlobalTensor<T> xs, ys, shared;
    xs.SetGlobalBuffer((__gm__ T*)x);
    ys.SetGlobalBuffer((__gm__ T*)y);
    shared.SetGlobalBuffer((__gm__ T*)GetUserWorkspace(workspace));
    TPipe pipe;
    TBuf<TPosition::VECCALC> buffer;
    pipe.InitBuffer(buffer, rows * columns * sizeof(T));
    LocalTensor<T> tile = buffer.Get<T>();

    DataCopy(tile, xs[row * columns], columns);
    PipeBarrier<PIPE_ALL>();
    DataCopy(shared[row * columns], tile, columns);
    SyncAll();
    DataCopy(tile, shared, rows * columns);
    PipeBarrier<PIPE_ALL>();
    for (uint32_t earlier = 1; earlier <= row; ++earlier) {
        Add(tile, tile, tile[earlier * columns], columns);
    }
    Muls(tile, tile, (T)(negates ? -1.0f : 1.0f), columns);
    PipeBarrier<PIPE_ALL>();
    DataCopy(ys[row * columns], tile, columns);
}
