// The compiler's own instructions, and the rarer ways to place buffers. The tiling key chooses a case.
#include "kernel_operator.h"
#include "simt_api/cooperative_groups.h"
using namespace AscendC;

__simd_vf__ inline void compute(__ubuf__ float* a, __ubuf__ float* b) {
    vector_f32 x, y;
    Reg::RegTensor<float> z;
    vector_s32 whole;
    vector_bool all = pset_b32(PAT_ALL), some;
    vlds(x, a, 0, NORM), vlds(y, a, 64, NORM);
    vsub(z, x, y, all, MODE_ZEROING), vmuls(z, z, 3, all);
    vsts(z, b, 64, NORM_B32, all, POST_UPDATE);
    vcmps_gt(some, x, 0.0f, all), vdup(z, 7, some, MODE_MERGING), vsts(z, b, 0, NORM_B32, all);
    vcvt(whole, x, all, ROUND_C, RS_ENABLE), vcvt(y, whole, all, ROUND_R), vsts(y, b, 64, NORM_B32, all);
    vcmax(y, x, all), vdup(y, y, all, POS_LOWEST, MODE_ZEROING), vsts(y, b + 128, 0, NORM_B32, all);
    vlds(x, y, a, 0, DINTLV_B32), vsts(y, b, 192, NORM_B32, all);
    static constexpr Reg::CastTrait trait = {Reg::RegLayout::ZERO, {}, Reg::MaskMergeMode::ZEROING};
    Reg::Cast<float, float, trait>(y, x, all), vsts(y, b, 256, NORM_B32, all);
}

struct BackwardsPool {
    template <typename Queue> void InitBuffer(Queue& queue, uint8_t slots, uint32_t bytes) {
        TBufHandle handle = GetBufHandle(GetCurBufSize());
        queue.InitStartBufHandle(handle, slots, bytes);
        for (uint32_t slot = 0; slot < slots; slot++)
            queue.InitBufHandle(this, slot, handle, GetCurAddr() + 1024 - (slots - slot) * bytes, bytes);
    }
    EXTERN_IMPL_BUFPOOL(BackwardsPool, TPosition::VECCALC, 4);
};

__simt_vf__ inline void in_groups(__gm__ float* in, __gm__ float* out) {
    namespace groups = cooperative_groups;
    auto tile = groups::tiled_partition<8>(groups::this_thread_block());
    const uint32_t rank = groups::this_thread_block().thread_rank();
    out[rank] = tile.shfl_down(in[rank], 3), out[64 + rank] = tile.meta_group_rank();
    auto alike = groups::binary_partition(tile, in[rank] > 0);
    out[128 + rank] = alike.shfl(in[rank], 0), out[192 + rank] = tile.ballot(in[rank] > 0);
}

__global__ void k(__gm__ float* in, __gm__ float* out, GM_ADDR counters) {
    if (!GetSysWorkSpacePtr()) return;
    TPipe pipe;
    GlobalTensor<float> ins, outs;
    ins.SetGlobalBuffer(in), outs.SetGlobalBuffer(out);
    LocalTensor<float> tile(TPosition::VECCALC, 8192, 512);
    if (TILING_KEY_IS(0)) {
        auto *a = (__ubuf__ float*)tile.GetPhyAddr(), *b = (__ubuf__ float*)4096;
        get_buf(PIPE_MTE2, 1, false), copy_gm_to_ubuf_align_v2(a, in, 0, 1, 512, 0, 0, false, 0, 0, 0);
        rls_buf(PIPE_MTE2, 1, false), get_buf(PIPE_V, 1, false), compute(a, b), rls_buf(PIPE_V, 1, false);
        get_buf(PIPE_MTE3, 1, false), copy_ubuf_to_gm_align_v2(out, b, 0, 1, 1536, 0, 0, 0);
        rls_buf(PIPE_MTE3, 1, false);
    } else if (TILING_KEY_IS(1)) {
        set_ctrl(sbitset1(get_ctrl(), 53));
        out[0] = GetSaturationFlag<SaturationMode::INT>(), out[1] = get_ctrl() >> 60;
        const auto layout = MakeLayout(MakeShape(MakeShape(4, 2), 3), MakeStride(MakeStride(1, 100), 10));
        out[2] = layout(MakeCoord(MakeCoord(3, 1), 2)), out[3] = Crd2Idx(MakeCoord(6, 1), layout);
        dcci(out, cache_line_t::SINGLE_CACHE_LINE, dcci_dst_t::CACHELINE_OUT);
    } else if (TILING_KEY_IS(2)) {
        TQue<TPosition::VECIN, 1> placed, pooled;
        TBuf<> first;
        BackwardsPool pool;
        pipe.InitBuffer(placed, Std::make_tuple(4096, 64), Std::make_tuple(4160, 64));
        pipe.InitBuffer(first, 256), pipe.InitBufPool(pool, 1024), pool.InitBuffer(pooled, 2, 96);
        for (auto* queue : {&placed, &pooled}) {
            auto one = queue->AllocTensor<float>(), two = queue->AllocTensor<float>();
            *out++ = one.GetPhyAddr(), *out++ = two.GetPhyAddr();
            queue->FreeTensor(one), queue->FreeTensor(two);
        }
    } else if (TILING_KEY_IS(3)) {
        DataCopy(tile, ins, Nd2NzParams{1, 4, 16, 0, 24, 4, 1, 0});
        PipeBarrier<PIPE_ALL>(), DataCopy(outs, tile, 64);
    } else if (TILING_KEY_IS(4)) {
        Duplicate(tile, 0.0f, 512);
        asc_vf_call<in_groups>(dim3(64), in, out);
    } else {
        // Two cores store a block each, and three others add those up. With key 6 they do not wait.
        GroupBarrier<PipeMode::MTE3_MODE> barrier(counters, 2, 3);
        const int core = GetBlockIdx();
        if (core < 2) {
            DataCopy(tile, ins[8 * core], 8), PipeBarrier<PIPE_ALL>(), DataCopy(outs[16 * core], tile, 8);
            barrier.Arrive(core);
        } else {
            if (TILING_KEY_IS(5)) barrier.Wait(core - 2);
            out[16 * core] = out[0] + out[16];
            dcci(out + 16 * core, SINGLE_CACHE_LINE);
        }
    }
}
