#include "hc_post_bfloat16.h"

__global__ void hc_post(GM_ADDR x, GM_ADDR residual, GM_ADDR post, GM_ADDR comb, GM_ADDR y, GM_ADDR tiling)
{
    GET_TILING_DATA_WITH_STRUCT(HcPostTilingData, sizes, tiling);
    AscendC::TPipe pipe;
    HcPostRegBase::HcPostRegBaseBfloat16<bfloat16_t, float> mixer;
    mixer.Init(x, residual, post, comb, y, nullptr, &sizes, &pipe);
    mixer.Process();
}
