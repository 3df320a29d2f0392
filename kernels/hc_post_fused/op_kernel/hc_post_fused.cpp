#include "arch35/hc_post_fused_tiles.h"
#include "arch35/hc_post_fused_tiling_key.h"

template <uint32_t HC>
__global__ __aicore__ void hc_post_fused(
    GM_ADDR x, GM_ADDR residual, GM_ADDR post, GM_ADDR comb, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    REGISTER_TILING_DEFAULT(HcPostFusedTilingData);
    // Reading these few fields in place saves their copy through UB, which is a fifth of a small launch.
    GET_TILING_DATA_PTR_WITH_STRUCT(HcPostFusedTilingData, tilingData, tiling);
    AscendC::TPipe pipe;
    HcPostFused::Tiles<DTYPE_X, DTYPE_POST, HC> tiles;
    tiles.Init(x, residual, post, comb, y, tilingData, &pipe);
    tiles.Process();
}
