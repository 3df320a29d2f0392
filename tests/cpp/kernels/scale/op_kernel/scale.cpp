#include "kernel_operator.h"
#include "scale.h"

extern "C" __global__ __aicore__ void scale(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling)
{
    if (workspace == nullptr) {
        return;
    }
    GET_TILING_DATA(tilingData, tiling);
    AscendC::TPipe pipe;
    if (TILING_KEY_IS(0)) {
        Scale<DTYPE_X, false> op(&pipe, &tilingData);
        op.Process(x, y);
    } else if (TILING_KEY_IS(1)) {
        Scale<DTYPE_X, true> op(&pipe, &tilingData);
        op.Process(x, y);
    }
}
