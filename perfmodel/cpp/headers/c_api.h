// The toolkit's C API, which is read only where a kernel includes it. It is not modelled, so its calls are only
// declared.
#pragma once

enum class asc_load_l2_cache_mode : uint8_t {
    NORMAL_FIRST_VICTIM, NORMAL_LAST_VICTIM, NORMAL_PERSISTENT, NOTALLOC_KEEP = 4, NOTALLOC_CLEAN, NOTALLOC_DROP
};
enum class asc_store_l2_cache_mode : uint8_t {
    NORMAL_FIRST_VICTIM, NORMAL_LAST_VICTIM, NORMAL_PERSISTENT, NOTALLOC_CLEAN = 4
};
using iter_reg = vector_address;
using addr_reg = vector_address;
using vector_load_unalign = vector_align;
using vector_store_unalign = vector_align;

#define PM_C(name) void asc_##name(...);
#define PM_C_VALUE(name) int64_t asc_##name(...);
#define PM_C_OR_SYNC(name) PM_C(name) PM_C(name##_sync)
#define PM_C_OR_SCALAR(name) PM_C_OR_SYNC(name) PM_C_OR_SYNC(name##_scalar)
#define PM_C_VERSIONS(name) PM_C_OR_SYNC(name) PM_C(name##_v2) PM_C(name##_v3) PM_C(name##_v4)
#define PM_C_OR_SATURATING(name) PM_C_VERSIONS(name) PM_C_VERSIONS(name##_sat)
#define PM_C_ROUNDED(name)                                                                    \
    PM_C_OR_SATURATING(name) PM_C_OR_SATURATING(name##_rn) PM_C_OR_SATURATING(name##_rna)     \
    PM_C_OR_SATURATING(name##_rd) PM_C_OR_SATURATING(name##_ru) PM_C_OR_SATURATING(name##_rz) \
    PM_C_OR_SATURATING(name##_ro) PM_C_OR_SATURATING(name##_rh)
#define PM_C_ACCESS(name) PM_C_VERSIONS(name) PM_C_VERSIONS(name##_postupdate)
#define PM_C_BY_WIDTH(bits)                                                                             \
    vector_bool asc_create_mask_b##bits(...), asc_update_mask_b##bits(...), asc_get_mask_spr_b##bits(); \
    vector_address asc_update_addr_reg_b##bits(...), asc_create_iter_reg_b##bits(...);                  \
    PM_C(intlv_b##bits) PM_C(deintlv_b##bits)

PM_EACH(PM_C_BY_WIDTH, 8, 16, 32)
PM_EACH(PM_C_OR_SCALAR, add, sub, mul, max, min, eq, ne, lt, le, gt, ge, shiftleft, shiftright, duplicate)
PM_EACH(PM_C_VERSIONS, div, and, or, xor, not, abs, neg, relu, leakyrelu, prelu, exp, ln, log, sqrt, rsqrt, rcp, axpy,
        madd, fma, mull, muls, addc, subc, abs_sub, exp_sub, add_relu, sub_relu, mul_add, mul_add_relu,
        shiftright_round, select, squeeze, unsqueeze, squeeze_with_status, intlv, deintlv, pack, unpack_upper,
        unpack_lower, copy, arange, arange_descend, gather, gather_datablock, scatter, brcb, bitsort, mrgsort4,
        transpose, ceil, floor, rint, round, trunc, reduce, pair_reduce_sum, cumulative_histogram_bin0,
        cumulative_histogram_bin1, frequency_histogram_bin0, frequency_histogram_bin1)
#define PM_C_REDUCTION(kind) PM_C(reduce_##kind##_datablock) PM_C_OR_SYNC(datablock_reduce_##kind)
PM_EACH(PM_C_REDUCTION, sum, max, min)
#define PM_C_EXTREMES(order) PM_C_OR_SYNC(repeat_reduce_max_##order) PM_C_OR_SYNC(repeat_reduce_min_##order)
PM_EACH(PM_C_EXTREMES, index_value, value_index, only_value, only_index)
#define PM_C_OF_REGISTERS(name) \
    template <typename R, typename S> void asc_##name(R& dst, const S& src, const vector_bool& mask);
PM_EACH(PM_C_OF_REGISTERS, reduce_sum, reduce_max, reduce_min)
PM_EACH(PM_C_ROUNDED, float2half, float2bfloat16, float2float, float2int16, float2int32, float2int64, float2e4m3,
        float2e5m2, float2hif8, half2bfloat16, half2int4, half2int4x2, half2int8, half2uint8, half2int16, half2int32,
        half2hif8, bfloat162half, bfloat162int32, bfloat162e2m1x2, bfloat162e1m2x2, int162half, int322float,
        int642float)
PM_EACH(PM_C_OR_SATURATING, half2float, bfloat162float, e4m32float, e5m22float, hif82float, hif82half, e2m1x22bfloat16,
        e1m2x22bfloat16, int42half, int4x22half, int4x22bfloat16, int4x22int16, int82half, int82int16, int82int32,
        uint82half, uint82uint16, uint82uint32, int162float, int162uint8, int162int32, int162uint32, uint162uint8,
        uint162uint32, int322uint8, int322int16, int322uint16, int322int64, uint322uint8, uint322int16, uint322uint16,
        int642int32, deq_int322half, deq_int162b8_h, deq_int162b8_l, vdeq_int162b8_h, vdeq_int162b8_l,
        mul_cast_half2int8, mul_cast_half2uint8, repeat_reduce_sum)
PM_EACH(PM_C_ACCESS, load, loadalign, loadalign_brc, loadalign_brc_elem, loadalign_brc_datablock,
        loadalign_brc_elem2datablock, loadalign_upsample, loadalign_downsample, loadalign_unpack, loadalign_unpack4,
        loadalign_deintlv, loadunalign, loadunalign_pre, store, storealign, storealign_1st, storealign_pack,
        storealign_pack_quarter, storealign_intlv, storeunalign, storeunalign_post)
PM_EACH(PM_C_OR_SYNC, copy_gm2ub, copy_ub2gm, copy_ub2ub, copy_gm2ub_align, copy_ub2gm_align, ndim_copy_gm2ub)
PM_EACH(PM_C, init, sync, sync_vec, sync_mte2, sync_mte3, sync_pipe, sync_notify, sync_wait, sync_data_barrier,
        sync_block_arrive, sync_block_wait, sync_inter_arrive, sync_inter_wait, sync_intra_arrive, sync_intra_wait,
        lock, unlock, mem_bar, dci, ndim_copy_dci, icache_preload, datacache_preload, ub_dcci_single, dcci_entire_out,
        dcci_entire_all, dcci_entire_atomic, store_dev, set_ctrl, clear_ar_spr, set_va_reg, get_cmp_mask, set_cmp_mask,
        set_mask_count, set_mask_norm, set_vector_mask, set_deq_scale, set_copy_pad_val, set_gm2ub_pad,
        set_ndim_pad_count, set_ndim_pad_value, set_atomic_none, get_arch_ver)
#define PM_C_LOOPS(direction) \
    PM_C(set_##direction##_loop_size) PM_C(set_##direction##_loop1_stride) PM_C(set_##direction##_loop2_stride)
PM_EACH(PM_C_LOOPS, gm2ub, ub2gm)
#define PM_C_AXIS(number) PM_C(set_ndim_loop##number##_stride)
PM_EACH(PM_C_AXIS, 0, 1, 2, 3, 4)
#define PM_C_ATOMICS(type) PM_C(set_atomic_add_##type) PM_C(set_atomic_max_##type) PM_C(set_atomic_min_##type)
PM_EACH(PM_C_ATOMICS, float, float16, bfloat, int, int8, int16)
PM_EACH(PM_C_VALUE, get_block_num, get_block_idx, get_sub_block_num, get_sub_block_id, get_core_id, get_system_cycle,
        get_ctrl, get_status, get_vf_len, get_phy_buf_addr, get_phy_stack_base, get_rsvd_count, get_acc_val,
        get_squeeze_status, get_icache_preload_status, get_program_counter, sflbits, clz, ffz, ffs, popc, zero_bits_cnt,
        clear_nthbit, set_nthbit)
