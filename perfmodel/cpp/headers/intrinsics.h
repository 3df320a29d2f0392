// The compiler's own names for the scalar unit's instructions, which some operators use in place of Ascend C.
#pragma once

PM_INLINE int64_t get_ctrl() { return pm::ask<int64_t>("ac.get_ctrl_spr(0, 63)"); }
PM_INLINE void set_ctrl(uint64_t bits) { pm::call("ac.set_ctrl_spr(0, 63, {0})", bits); }
PM_INLINE void set_mask_norm() { AscendC::SetMaskNorm(); }
PM_INLINE void set_mask_count() { AscendC::SetMaskCount(); }
PM_INLINE void set_vector_mask(uint64_t high, uint64_t low) { pm::call("ac.set_vector_mask", high, low); }
PM_INLINE void trap() { AscendC::Trap(); }

enum mem_dsb_t { DSB_ALL, DSB_DDR, DSB_UB, DSB_SEQ };
PM_INLINE void dsb(mem_dsb_t memory) {
    if (memory != DSB_SEQ) AscendC::DataSyncBarrier<AscendC::MemDsbT::ALL>();
}
enum cache_line_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum dcci_dst_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };
PM_INLINE void dcci(__gm__ const volatile void* address, uint64_t lines, uint64_t target = CACHELINE_OUT) {
    if (target == CACHELINE_UB) return;
    if (lines == ENTIRE_DATA_CACHE) pm::call("ac.data_cache_clean_and_invalid");
    else pm::call("ac.data_cache_clean_and_invalid", (__gm__ uint8_t*)address);
}
PM_WITHOUT_EFFECT(dc_preload)

// A flag's word has its mode in bits 4 and 5, and its id in bits 8 to 11.
PM_INLINE void ffts_cross_core_sync(pipe_t pipe, uint64_t word) {
    pm::call("ac.cross_core_set_flag", word >> 8 & 15, word >> 4 & 3, pipe);
}
PM_INLINE void wait_flag_dev(pipe_t pipe, int64_t id) { pm::call("ac.cross_core_wait_flag", id, 0, pipe); }
PM_INLINE void wait_flag_dev(int64_t id) { wait_flag_dev(PIPE_S, id); }
PM_INLINE void get_buf(pipe_t pipe, int64_t id, bool goesOn) {
    pm::call("ac.Mutex.lock({0}, {1}, blocking={2})", id, pipe, !goesOn);
}
PM_INLINE void rls_buf(pipe_t pipe, int64_t id, bool) { pm::call("ac.Mutex.unlock", id, pipe); }

// A stride of these copies is in bytes, from the start of one burst to the next. Cache modes from 4 on bypass L2.
template <typename T = uint8_t>
PM_INLINE auto __tensor_at(__ubuf__ void* data) { return AscendC::LocalTensor<T>((__ubuf__ T*)data); }
template <typename T, typename Mode> PM_INLINE auto __tensor_at(__gm__ const void* data, Mode cache) {
    AscendC::GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer((__gm__ T*)data), tensor.__bypasses_l2 = (int)cache >= 4;
    return tensor;
}
template <typename T, typename Mode>
PM_INLINE void copy_gm_to_ubuf_align_v2(__ubuf__ T* dst, __gm__ const void* src, int, int64_t bursts, int64_t bytes,
                                        int64_t left, int64_t right, bool padsWithConstant, Mode cache,
                                        int64_t srcStride, int64_t dstStride) {
    pm::call("ac.copies.copy_by_pitches", __tensor_at<T>(dst), __tensor_at<T>(src, cache), bursts, bytes, dstStride,
             srcStride, AscendC::DataCopyPadParams(padsWithConstant, left, right, 0));
}
template <typename T, typename Mode>
PM_INLINE void copy_ubuf_to_gm_align_v2(__gm__ void* dst, __ubuf__ T* src, int, int64_t bursts, int64_t bytes,
                                        Mode cache, int64_t dstStride, int64_t srcStride) {
    using Element = std::conditional_t<__is_void(T), uint8_t, T>;
    pm::call("ac.copies.copy_by_pitches", __tensor_at<Element>(dst, cache), __tensor_at<Element>(src), bursts, bytes,
             dstStride, srcStride);
}
PM_INLINE void copy_ubuf_to_ubuf(__ubuf__ void* dst, __ubuf__ void* src, int, int64_t bursts, int64_t blocks,
                                 int64_t srcGap, int64_t dstGap) {
    AscendC::DataCopy(__tensor_at(dst), __tensor_at(src), AscendC::DataCopyParams(bursts, blocks, srcGap, dstGap));
}

// The rest are not modelled.
PM_EACH(PM_INSTRUCTION, vector_dup, get_imm, get_para_base, copy_gm_to_ubuf, copy_ubuf_to_gm)
