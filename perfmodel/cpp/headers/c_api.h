// The toolkit's C API, which is read only where a kernel includes it. Its calls are second spellings of Ascend C's.
#pragma once

enum class asc_load_l2_cache_mode : uint8_t {
    NORMAL_FIRST_VICTIM, NORMAL_LAST_VICTIM, NORMAL_PERSISTENT, NOTALLOC_KEEP = 4, NOTALLOC_CLEAN, NOTALLOC_DROP
};
enum class asc_store_l2_cache_mode : uint8_t {
    NORMAL_FIRST_VICTIM, NORMAL_LAST_VICTIM, NORMAL_PERSISTENT, NOTALLOC_CLEAN = 4
};
enum ascMutexExecuteMode { ASC_LOCK_BLOCK, ASC_LOCK_NON_BLOCK };
using iter_reg = vector_address;
using addr_reg = vector_address;
using vector_load_unalign = vector_align;
using vector_store_unalign = vector_align;

#include "c_api_registers.h"

PM_INLINE void asc_init() { AscendC::SetAtomicNone(), AscendC::SetMaskNorm(), AscendC::ResetMask(); }
PM_INLINE int64_t asc_get_block_idx() { return AscendC::GetBlockIdx(); }
PM_INLINE int64_t asc_get_block_num() { return AscendC::GetBlockNum(); }
constexpr int64_t asc_get_sub_block_id() { return AscendC::GetSubBlockIdx(); }
constexpr int64_t asc_get_sub_block_num() { return AscendC::GetSubBlockNum(); }
constexpr int64_t asc_get_vf_len() { return AscendC::GetVecLen(); }
constexpr uint64_t asc_get_phy_buf_addr(uint64_t offset) { return offset; }
inline void asc_get_arch_ver(uint32_t& version) { AscendC::GetArchVersion(version); }
PM_INLINE int64_t asc_get_system_cycle() { return AscendC::GetSystemCycle(); }
PM_INLINE int64_t asc_get_ar_spr() { return AscendC::GetSpr<AscendC::SpecialPurposeReg::AR>(); }
PM_INLINE int64_t asc_get_squeeze_status() { return asc_get_ar_spr(); }

inline int64_t asc_clz(uint64_t word) { return AscendC::ScalarCountLeadingZero(word); }
inline int64_t asc_sflbits(int64_t word) { return AscendC::CountBitsCntSameAsSignBit(word); }
inline int64_t asc_ffz(uint64_t word) { return AscendC::GetSFFValue<0>(word); }
inline int64_t asc_ffs(uint64_t word) { return AscendC::GetSFFValue<1>(word); }
inline int64_t asc_zero_bits_cnt(uint64_t word) { return AscendC::GetBitCount<0>(word); }
inline int64_t asc_popc(uint64_t word) { return AscendC::GetBitCount<1>(word); }
inline uint64_t asc_set_nthbit(uint64_t word, int64_t bit) { return word | 1ul << (bit & 63); }
inline uint64_t asc_clear_nthbit(uint64_t word, int64_t bit) { return word & ~(1ul << (bit & 63)); }

PM_INLINE void asc_sync_notify(pipe_t source, pipe_t target, int64_t id) { set_flag(source, target, id); }
PM_INLINE void asc_sync_wait(pipe_t source, pipe_t target, int64_t id) { wait_flag(source, target, id); }
PM_INLINE void asc_sync_pipe(pipe_t pipe) { pipe_barrier(pipe); }
PM_INLINE void asc_sync() { pipe_barrier(PIPE_ALL); }
PM_INLINE void asc_sync_vec() { asc_sync(); }
PM_INLINE void __c_others_wait_for(pipe_t copies, pipe_t other, int64_t id) {
    set_flag(copies, other, id), set_flag(copies, PIPE_V, id), wait_flag(copies, other, id),
    wait_flag(copies, PIPE_V, id);
    pipe_barrier(copies);
}
PM_INLINE void asc_sync_mte2(int64_t id) { __c_others_wait_for(PIPE_MTE2, PIPE_MTE3, id); }
PM_INLINE void asc_sync_mte3(int64_t id) { __c_others_wait_for(PIPE_MTE3, PIPE_MTE2, id); }
PM_INLINE void asc_sync_data_barrier(mem_dsb_t memory) { dsb(memory); }
PM_INLINE void asc_lock(pipe_t pipe, int64_t id, ascMutexExecuteMode mode = ASC_LOCK_BLOCK) {
    get_buf(pipe, id, mode != ASC_LOCK_BLOCK);
}
PM_INLINE void asc_unlock(pipe_t pipe, int64_t id, ascMutexExecuteMode = ASC_LOCK_BLOCK) { rls_buf(pipe, id, false); }

PM_INLINE int64_t asc_get_ctrl() { return get_ctrl(); }
PM_INLINE void asc_set_ctrl(uint64_t bits) { set_ctrl(bits); }

PM_INLINE void asc_dcci_single(__gm__ void* address) { dcci(address, SINGLE_CACHE_LINE); }
PM_INLINE void asc_dcci_entire_out() { dcci(nullptr, ENTIRE_DATA_CACHE); }
PM_INLINE void asc_dcci_entire_all() { asc_dcci_entire_out(); }
template <typename T, typename Value> PM_INLINE void asc_store_dev(__gm__ T* address, Value value) {
    AscendC::WriteGmByPassDCache(address, (T)value);
}
PM_EACH(PM_WITHOUT_EFFECT, asc_icache_preload, asc_datacache_preload, asc_ub_dcci_single, asc_dcci_entire_ub)

PM_INLINE void asc_set_atomic_none() { AscendC::SetAtomicNone(); }
#define PM_C_ATOMIC(name, Name, T) PM_INLINE void asc_set_atomic_##name() { AscendC::SetAtomic##Name<T>(); }
#define PM_C_ATOMICS(type, T) \
    PM_C_ATOMIC(add_##type, Add, T) PM_C_ATOMIC(max_##type, Max, T) PM_C_ATOMIC(min_##type, Min, T)
PM_C_ATOMICS(float, float) PM_C_ATOMICS(float16, half) PM_C_ATOMICS(bfloat, bfloat16_t)
PM_C_ATOMICS(int, int32_t) PM_C_ATOMICS(int8, int8_t) PM_C_ATOMICS(int16, int16_t)

template <typename T, typename U, typename Mode>
PM_INLINE void asc_copy_gm2ub_align(__ubuf__ T* dst, __gm__ U* src, int64_t bursts, int64_t bytes, int64_t left,
                                    int64_t right, bool padsWithConstant,
                                    Mode cache, int64_t srcStride, int64_t dstStride) {
    copy_gm_to_ubuf_align_v2(dst, src, 0, bursts, bytes, left, right, padsWithConstant, cache, srcStride, dstStride);
}
template <typename T, typename U, typename Mode>
PM_INLINE void asc_copy_ub2gm_align(__gm__ U* dst, __ubuf__ T* src, int64_t bursts, int64_t bytes, Mode cache,
                                    int64_t dstStride, int64_t srcStride) {
    copy_ubuf_to_gm_align_v2(dst, src, 0, bursts, bytes, cache, dstStride, srcStride);
}
PM_INLINE void asc_copy_gm2ub(__ubuf__ void* dst, __gm__ void* src, int64_t bursts, int64_t bytes, int64_t srcStride,
                              int64_t dstStride) {
    asc_copy_gm2ub_align((__ubuf__ uint8_t*)dst, src, bursts, bytes, 0, 0, false, 0, srcStride, dstStride);
}
PM_INLINE void asc_copy_ub2gm(__gm__ void* dst, __ubuf__ void* src, int64_t bursts, int64_t bytes, int64_t dstStride,
                              int64_t srcStride) {
    asc_copy_ub2gm_align(dst, (__ubuf__ uint8_t*)src, bursts, bytes, 0, dstStride, srcStride);
}
PM_INLINE void asc_copy_ub2ub(__ubuf__ void* dst, __ubuf__ void* src, int64_t bursts, int64_t blocks, int64_t srcGap,
                              int64_t dstGap) {
    copy_ubuf_to_ubuf(dst, src, 0, bursts, blocks, srcGap, dstGap);
}
#define PM_C_WHOLE_COPY(name, ...)                                                                                 \
    template <typename To, typename From>                                                                          \
    PM_INLINE void asc_copy_##name(To dst, From src, int64_t bytes) { asc_copy_##name(dst, src, 1, __VA_ARGS__); } \
    template <typename To, typename From> PM_INLINE void asc_copy_##name##_sync(To dst, From src, int64_t bytes) { \
        asc_copy_##name(dst, src, bytes), asc_sync();                                                              \
    }
PM_C_WHOLE_COPY(gm2ub, bytes, 0, 0) PM_C_WHOLE_COPY(ub2gm, bytes, 0, 0)
PM_C_WHOLE_COPY(ub2ub, bytes / AscendC::ONE_BLK_SIZE, 0, 0) PM_C_WHOLE_COPY(gm2ub_align, bytes, 0, 0, false, 0, 0, 0)
PM_C_WHOLE_COPY(ub2gm_align, bytes, 0, 0, 0)
template <typename T> PM_INLINE void asc_set_copy_pad_val(T value) { AscendC::SetPadValue(value); }
PM_INLINE void asc_set_gm2ub_pad(uint32_t bits) { AscendC::SetPadValue(bits); }

// The C API sets the registers of loop mode and of N-dimensional loads one by one. They are gathered here.
#define PM_C_LOOP_SETTER(name, direction, DIRECTION, first, second)          \
    PM_INLINE void asc_set_##direction##_##name(int64_t a, int64_t b) {      \
        auto& loops = __c_##direction##_loops;                               \
        loops.first = a, loops.second = b;                                   \
        AscendC::SetLoopModePara(loops, AscendC::DataCopyMVType::DIRECTION); \
    }
#define PM_C_LOOPS(direction, DIRECTION)                                                 \
    inline AscendC::LoopModeParams __c_##direction##_loops = {1, 1, 0, 0, 0, 0};         \
    PM_C_LOOP_SETTER(loop_size, direction, DIRECTION, loop1Size, loop2Size)              \
    PM_C_LOOP_SETTER(loop1_stride, direction, DIRECTION, loop1SrcStride, loop1DstStride) \
    PM_C_LOOP_SETTER(loop2_stride, direction, DIRECTION, loop2SrcStride, loop2DstStride)
PM_C_LOOPS(gm2ub, OUT_TO_UB) PM_C_LOOPS(ub2gm, UB_TO_OUT)

union asc_ndim_pad_count_config {
    uint64_t config = 0;
    struct {
        uint8_t loop1_lp_count, loop1_rp_count, loop2_lp_count, loop2_rp_count, loop3_lp_count, loop3_rp_count,
        loop4_lp_count, loop4_rp_count;
    };
};
constexpr asc_ndim_pad_count_config ASC_DEFAULT_NDIM_PAD_COUNT_CONFIG{};
inline AscendC::NdDmaLoopInfo<5> __c_nd_loops;
inline uint64_t __c_nd_padding = 0;
#define PM_C_ND_STRIDES(loop)                                                           \
    inline void asc_set_ndim_loop##loop##_stride(uint64_t dst, uint64_t src) {          \
        __c_nd_loops.loopDstStride[loop] = dst, __c_nd_loops.loopSrcStride[loop] = src; \
    }
PM_EACH(PM_C_ND_STRIDES, 0, 1, 2, 3, 4)
inline void asc_set_ndim_pad_count(const asc_ndim_pad_count_config& counts) {
    for (int loop = 1; loop < 5; loop++) {
        __c_nd_loops.loopLpSize[loop] = counts.config >> (16 * loop - 16);
        __c_nd_loops.loopRpSize[loop] = counts.config >> (16 * loop - 8);
    }
}
template <typename T> void asc_set_ndim_pad_value(T value) { __c_nd_padding = pm::bits_of(value); }
template <typename T, typename Mode>
PM_INLINE void asc_ndim_copy_gm2ub(__ubuf__ T* dst, __gm__ T* src, uint32_t size0, uint32_t size1, uint32_t size2,
                                   uint32_t size3, uint32_t size4,
                                   uint8_t left, uint8_t right, bool padsWithConstant, Mode cache) {
    using Bits = AscendC::__BitsOf<T>;
    static constexpr AscendC::NdDmaConfig nearest = {true};
    AscendC::NdDmaParams<Bits, 5> params = {__c_nd_loops, (Bits)__c_nd_padding};
    uint32_t* sizes = params.loopInfo.loopSize;
    sizes[0] = size0, sizes[1] = size1, sizes[2] = size2, sizes[3] = size3, sizes[4] = size4;
    params.loopInfo.loopLpSize[0] = left, params.loopInfo.loopRpSize[0] = right;
    const auto source = __tensor_at<Bits>(src, cache);
    if (padsWithConstant) AscendC::DataCopy(__tensor_at<Bits>(dst), source, params);
    else AscendC::DataCopy<Bits, 5, nearest>(__tensor_at<Bits>(dst), source, params);
}
PM_INLINE void asc_ndim_copy_dci() { AscendC::NdDmaDci(); }

template <typename T>
PM_INLINE void asc_transpose(__ubuf__ T* dst, __ubuf__ T* src) {
    AscendC::Transpose(__tensor_at<T>(dst), __tensor_at<T>(src));
}
template <typename T>
PM_INLINE void asc_bitsort(__ubuf__ T* dst, __ubuf__ T* scores, __ubuf__ uint32_t* indices, int64_t repeats) {
    AscendC::Sort32(__tensor_at<T>(dst), __tensor_at<T>(scores), __tensor_at<uint32_t>(indices), repeats);
}
template <typename T>
PM_INLINE void asc_mrgsort4(__ubuf__ T* dst, __ubuf__ T** lists, int64_t repeats, uint16_t length0, uint16_t length1,
                            uint16_t length2, uint16_t length3,
                            bool stops, uint8_t used) {
    const uint16_t lengths[] = {length0, length1, length2, length3};
    AscendC::MrgSortSrcList<T> sources(__tensor_at<T>(lists[0]), __tensor_at<T>(lists[1]), __tensor_at<T>(lists[2]),
                                       __tensor_at<T>(lists[3]));
    AscendC::MrgSort(__tensor_at<T>(dst), sources, AscendC::MrgSort4Info(lengths, stops, used, repeats));
}
#define PM_C_THEN_SYNC(name)   \
    template <typename... Any> \
    PM_INLINE void asc_##name##_sync(Any... operands) { asc_##name(operands...), asc_sync(); }
PM_EACH(PM_C_THEN_SYNC, transpose, bitsort, mrgsort4)

// The rest are not modelled. Most are the calls on tensors, which only earlier architectures have.
#define PM_C(name) void asc_##name(...);
#define PM_C_VALUE(name) int64_t asc_##name(...);
#define PM_C_OR_SYNC(name) PM_C(name) PM_C(name##_sync)
#define PM_C_OR_SCALAR(name) PM_C_OR_SYNC(name) PM_C_OR_SYNC(name##_scalar)
#define PM_C_BLOCK_REDUCTION(kind) PM_C_OR_SYNC(datablock_reduce_##kind)
#define PM_C_EXTREMES(order) PM_C_OR_SYNC(repeat_reduce_max_##order) PM_C_OR_SYNC(repeat_reduce_min_##order)
PM_EACH(PM_C_BLOCK_REDUCTION, sum, max, min)
PM_EACH(PM_C_EXTREMES, index_value, value_index, only_value, only_index)
PM_EACH(PM_C_OR_SCALAR, add, sub, mul, max, min, eq, ne, lt, le, gt, ge, shiftleft, shiftright, duplicate)
PM_EACH(PM_C_OR_SYNC, div, and, or, not, abs, relu, leakyrelu, exp, log, sqrt, rsqrt, rcp, axpy, fma, add_relu,
        sub_relu, mul_add, mul_add_relu, shiftright_round, select, copy, gather, gather_datablock, brcb, reduce,
        pair_reduce_sum, repeat_reduce_sum, deq_int322half, deq_int162b8_h, deq_int162b8_l, vdeq_int162b8_h,
        vdeq_int162b8_l, mul_cast_half2int8, mul_cast_half2uint8)
PM_EACH(PM_C, sync_block_arrive, sync_block_wait, sync_inter_arrive, sync_inter_wait, sync_intra_arrive,
        sync_intra_wait, dci, dcci_entire_atomic, set_va_reg, get_cmp_mask, set_cmp_mask, set_mask_count,
        set_mask_norm, set_vector_mask, set_deq_scale)
PM_EACH(PM_C_VALUE, get_core_id, get_status, get_phy_stack_base, get_rsvd_count,
        get_acc_val, get_icache_preload_status, get_program_counter)
