// The compiler's own names for registers and instructions, which some operators use in place of Ascend C.
#pragma once

#define PM_RAW_REGISTER(name, T) using vector_##name = AscendC::Reg::__Lanes<T>;
PM_RAW_REGISTER(f32, float) PM_RAW_REGISTER(f16, half) PM_RAW_REGISTER(bf16, bfloat16_t) PM_RAW_REGISTER(s8, int8_t)
PM_RAW_REGISTER(s16, int16_t) PM_RAW_REGISTER(s32, int32_t) PM_RAW_REGISTER(s64, int64_t) PM_RAW_REGISTER(u8, uint8_t)
PM_RAW_REGISTER(u16, uint16_t) PM_RAW_REGISTER(u32, uint32_t) PM_RAW_REGISTER(u64, uint64_t)
#define PM_REGISTER_OF(T) PM_RAW_REGISTER(T, T)
PM_EACH(PM_REGISTER_OF, float, half, bfloat16_t, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t,
        uint64_t, hifloat8_t, fp8_e4m3fn_t, fp8_e5m2_t, fp8_e8m0_t, fp4x2_e2m1_t, fp4x2_e1m2_t, int4x2_t)
using vector_bool = AscendC::Reg::MaskReg;
using vector_align = AscendC::Reg::UnalignReg;
using vector_address = AscendC::Reg::AddrReg;

enum __PostMode { POST_UPDATE };
enum __Barrier { VV_ALL, VST_VLD, VLD_VST, VST_VST };
enum __InstructionMode {
    MODE_ZEROING, MODE_MERGING, MODE_STORED, MODE_NO_STORED, NORM_B8, NORM_B16, NORM_B32, BRC_B8, BRC_B16, BRC_B32,
    UNPK_B8, UNPK_B16, UNPK_B32, PK_B16, PK_B32, PK4_B32, ONEPT_B8, ONEPT_B16, ONEPT_B32, PART_EVEN, PART_ODD, PART_P0,
    PART_P1, PART_P2, PART_P3, ROUND_R, ROUND_A, ROUND_F, ROUND_C, ROUND_Z, ROUND_O, RS_ENABLE, RS_DISABLE, POS_LOWEST,
    POS_HIGHEST, INC_ORDER, DEC_ORDER, NORM
};

using __Pattern = AscendC::Reg::MaskPattern;
#define PM_PATTERN(name) constexpr auto PAT_##name = __Pattern::name;
PM_EACH(PM_PATTERN, ALL, ALLF, VL1, VL2, VL3, VL4, VL8, VL16, VL32, VL64, VL128, M3, M4, H, Q)
#define PM_COUNTING_MASK(bits)                                           \
    PM_INLINE vector_bool plt_b##bits(uint32_t& remaining, __PostMode) { \
        return AscendC::Reg::UpdateMask<uint##bits##_t>(remaining);      \
    }                                                                    \
    PM_INLINE vector_bool pset_b##bits(__Pattern pattern) {              \
        vector_bool mask;                                                \
        mask.__take("reg.create_mask", pm::dtype<uint##bits##_t>, pattern); \
        return mask;                                                     \
    }                                                                    \
    PM_INLINE vector_bool pge_b##bits(__Pattern pattern) { return pset_b##bits(pattern); }
PM_EACH(PM_COUNTING_MASK, 8, 16, 32)
PM_INLINE void mem_bar(__Barrier order) {
    using AscendC::Reg::MemType;
    const auto earlier = order == VV_ALL ? MemType::VEC_ALL : order == VLD_VST ? MemType::VEC_LOAD : MemType::VEC_STORE;
    const auto later = order == VV_ALL ? MemType::VEC_ALL : order == VST_VLD ? MemType::VEC_LOAD : MemType::VEC_STORE;
    pm::call("reg.local_mem_bar", earlier, later);
}

#define PM_INSTRUCTION(name) template <typename... Any> pm::Anything name(const Any&...);
PM_EACH(PM_INSTRUCTION, vlds, vsts, vldas, vldus, vstus, vstas, vstur, vstar, vsldb, vsstb, plds, psts, vbr, vdup, vci,
        vcvt, vtrc, vsel, vmov, vadd, vsub, vmul, vdiv, vmax, vmin, vand, vor, vxor, vnot, vshl, vshr, vadds, vmuls,
        vmaxs, vmins, vshls, vshrs, vabs, vneg, vexp, vln, vsqrt, vrec, vrelu, vaxpy, vmula, vmadd, vmull, vcadd, vcmax,
        vcmin, vcgadd, vcgmax, vcpadd)
PM_EACH(PM_INSTRUCTION, vintlv, vdintlv, vpack, vunpack, vsqz, vusqz, vselr, vgather2, vgatherb, vscatter, vcmp_eq,
        vcmp_ne, vcmp_lt, vcmp_le, vcmp_gt, vcmp_ge, vcmps_eq, vcmps_ne, vcmps_lt, vcmps_le, vcmps_gt, vcmps_ge, pand,
        por, pxor, pnot, psel, ppack, punpack, vector_dup, set_vector_mask, set_mask_norm, set_mask_count, get_ctrl,
        set_ctrl, get_imm, get_para_base, dcci, dsb, dc_preload, trap, copy_gm_to_ubuf, copy_ubuf_to_gm,
        copy_ubuf_to_ubuf, copy_gm_to_ubuf_align_v2, copy_ubuf_to_gm_align_v2, get_buf, rls_buf)
