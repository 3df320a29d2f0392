// The compiler's own names for registers and their instructions, which some operators use in place of AscendC::Reg.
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

// Each mode has a type of its own, so that an instruction can find it among its last arguments.
namespace __raw {
using namespace AscendC::Reg;
using Mask = const MaskReg&;
template <auto choice> struct Mode { static constexpr auto value = choice; };
template <auto otherwise, typename... Given> constexpr auto chosen = otherwise;
template <auto otherwise, auto first, typename... Rest> constexpr auto chosen<otherwise, Mode<first>, Rest...> = [] {
    if constexpr (__is_same(decltype(first), decltype(otherwise))) return first;
    else return chosen<otherwise, Rest...>;
}();
template <typename... Given> constexpr auto merging = chosen<MaskMergeMode::ZEROING, Given...>;
template <typename... Given> constexpr auto updating = chosen<PostLiteral::POST_MODE_NORMAL, Given...>;
template <typename R> using Element = typename R::ActualT;
}
#define PM_MODE(name, value) constexpr __raw::Mode<AscendC::Reg::value> name{};
PM_MODE(POST_UPDATE, PostLiteral::POST_MODE_UPDATE) PM_MODE(NORM, LoadDist::DIST_NORM)
PM_MODE(MODE_ZEROING, MaskMergeMode::ZEROING) PM_MODE(MODE_MERGING, MaskMergeMode::MERGING)
PM_MODE(MODE_STORED, GatherMaskMode::STORE_REG) PM_MODE(MODE_NO_STORED, GatherMaskMode::NO_STORE_REG)
PM_MODE(PART_EVEN, RegLayout::ZERO) PM_MODE(PART_ODD, RegLayout::ONE) PM_MODE(PART_P0, RegLayout::ZERO)
PM_MODE(PART_P1, RegLayout::ONE) PM_MODE(PART_P2, RegLayout::TWO) PM_MODE(PART_P3, RegLayout::THREE)
PM_MODE(ROUND_R, RoundMode::CAST_RINT) PM_MODE(ROUND_A, RoundMode::CAST_ROUND) PM_MODE(ROUND_F, RoundMode::CAST_FLOOR)
PM_MODE(ROUND_C, RoundMode::CAST_CEIL) PM_MODE(ROUND_Z, RoundMode::CAST_TRUNC) PM_MODE(ROUND_O, RoundMode::CAST_ODD)
PM_MODE(RS_ENABLE, SatMode::SAT) PM_MODE(RS_DISABLE, SatMode::NO_SAT)
PM_MODE(POS_LOWEST, HighLowPart::LOWEST) PM_MODE(POS_HIGHEST, HighLowPart::HIGHEST)
PM_MODE(INC_ORDER, IndexOrder::INCREASE_ORDER) PM_MODE(DEC_ORDER, IndexOrder::DECREASE_ORDER)
#define PM_MODES_OF_WIDTH(B)                                                                          \
    PM_MODE(NORM_##B, StoreDist::DIST_NORM_##B) PM_MODE(ONEPT_##B, StoreDist::DIST_FIRST_ELEMENT_##B) \
    PM_MODE(BRC_##B, LoadDist::DIST_BRC_##B) PM_MODE(UNPK_##B, LoadDist::DIST_UNPACK_##B)             \
    PM_MODE(DINTLV_##B, LoadDist::DIST_DINTLV_##B) PM_MODE(INTLV_##B, StoreDist::DIST_INTLV_##B)
PM_EACH(PM_MODES_OF_WIDTH, B8, B16, B32)
PM_MODE(UNPK4_B8, LoadDist::DIST_UNPACK4_B8) PM_MODE(PK_B16, StoreDist::DIST_PACK_B16)
PM_MODE(PK_B32, StoreDist::DIST_PACK_B32) PM_MODE(PK4_B32, StoreDist::DIST_PACK4_B32)

enum __Barrier { VV_ALL, VST_VLD, VLD_VST, VST_VST };
using __PostMode = decltype(POST_UPDATE);
using __Pattern = AscendC::Reg::MaskPattern;
#define PM_PATTERN(name) constexpr auto PAT_##name = __Pattern::name;
PM_EACH(PM_PATTERN, ALL, ALLF, VL1, VL2, VL3, VL4, VL8, VL16, VL32, VL64, VL128, M3, M4, H, Q)
#define PM_COUNTING_MASK(bits)                                              \
    PM_INLINE vector_bool plt_b##bits(uint32_t& remaining, __PostMode) {    \
        return AscendC::Reg::UpdateMask<uint##bits##_t>(remaining);         \
    }                                                                       \
    PM_INLINE vector_bool pset_b##bits(__Pattern pattern) {                 \
        vector_bool mask;                                                   \
        mask.__take("reg.create_mask", pm::dtype<uint##bits##_t>, pattern); \
        return mask;                                                        \
    }                                                                       \
    PM_INLINE vector_bool pge_b##bits(__Pattern pattern) { return pset_b##bits(pattern); }
PM_EACH(PM_COUNTING_MASK, 8, 16, 32)
PM_INLINE void mem_bar(__Barrier order) {
    using AscendC::Reg::MemType;
    const auto earlier = order == VV_ALL ? MemType::VEC_ALL : order == VLD_VST ? MemType::VEC_LOAD : MemType::VEC_STORE;
    const auto later = order == VV_ALL ? MemType::VEC_ALL : order == VST_VLD ? MemType::VEC_LOAD : MemType::VEC_STORE;
    pm::call("reg.local_mem_bar", earlier, later);
}

// An offset counts elements or is an address register. With POST_UPDATE it moves the pointer after the access.
#define PM_RAW_ACCESS(name, Call, parameters, ...)                                            \
    template <PM_REGISTER(R), typename Pointer, typename Offset, auto dist, typename... Post> \
    PM_INLINE void name(PM_SAME parameters, Post...) {                                        \
        using namespace __raw;                                                                \
        if constexpr (__is_same(Offset, AddrReg)) Call<DefaultType, dist>(__VA_ARGS__);       \
        else Call<DefaultType, updating<Post...>, dist>(__VA_ARGS__);                         \
    }
#define PM_RAW_PLACE Pointer&& place, Offset offset, __raw::Mode<dist>
PM_RAW_ACCESS(vlds, LoadAlign, (R& dst, PM_RAW_PLACE), dst, place, offset)
PM_RAW_ACCESS(vlds, LoadAlign, (R& dst0, R& dst1, PM_RAW_PLACE), dst0, dst1, place, offset)
PM_RAW_ACCESS(vsts, StoreAlign, (const R& src, PM_RAW_PLACE, __raw::Mask mask), place, src, offset, mask)
PM_RAW_ACCESS(vsts, StoreAlign, (const R& src0, const R& src1, PM_RAW_PLACE, __raw::Mask mask), place, src0, src1,
              offset, mask)

// The registers of one instruction may be a mixture of RegTensor and the compiler's own types.
#define PM_RAW(name, python, parameters, ...)                                \
    template <typename R, typename A = R, typename B = R, typename... Modes> \
    PM_INLINE void name(PM_SAME parameters, Modes...) {                      \
        using namespace __raw;                                               \
        pm::call("reg." #python, __VA_ARGS__);                               \
    }
#define PM_RAW_UNARY(name, python) \
    PM_RAW(name, python, (R& dst, const A& src, __raw::Mask mask), dst, src, mask, merging<Modes...>)
PM_RAW_UNARY(vabs, abs) PM_RAW_UNARY(vneg, neg) PM_RAW_UNARY(vnot, not_) PM_RAW_UNARY(vexp, exp) PM_RAW_UNARY(vln, log)
PM_RAW_UNARY(vsqrt, sqrt) PM_RAW_UNARY(vrelu, relu)
#define PM_RAW_TWO_SOURCES (R& dst, const A& a, const B& b, __raw::Mask mask)
#define PM_RAW_BINARY(name, python) PM_RAW(name, python, PM_RAW_TWO_SOURCES, dst, a, b, mask, merging<Modes...>)
PM_RAW_BINARY(vadd, add) PM_RAW_BINARY(vsub, sub) PM_RAW_BINARY(vmul, mul) PM_RAW_BINARY(vdiv, div)
PM_RAW_BINARY(vmax, max) PM_RAW_BINARY(vmin, min) PM_RAW_BINARY(vand, and_) PM_RAW_BINARY(vor, or_)
PM_RAW_BINARY(vxor, xor) PM_RAW_BINARY(vshl, shift_left) PM_RAW_BINARY(vshr, shift_right)
PM_RAW_BINARY(vmula, mul_add_dst) PM_RAW_BINARY(vmadd, mul_dst_add)
#define PM_RAW_WITH_SCALAR(name, python, Scalar) \
    PM_RAW(name, python, PM_RAW_TWO_SOURCES, dst, a, pm::operand<Scalar>(b), mask, merging<Modes...>)
PM_RAW_WITH_SCALAR(vadds, adds, Element<R>) PM_RAW_WITH_SCALAR(vmuls, muls, Element<R>)
PM_RAW_WITH_SCALAR(vmaxs, maxs, Element<R>) PM_RAW_WITH_SCALAR(vmins, mins, Element<R>)
PM_RAW_WITH_SCALAR(vaxpy, axpy, Element<R>) PM_RAW_WITH_SCALAR(vshls, shift_lefts, int16_t)
PM_RAW_WITH_SCALAR(vshrs, shift_rights, int16_t)
#define PM_RAW_COMPARISON(suffix, MODE)                                                \
    PM_RAW(vcmp_##suffix, compare, PM_RAW_TWO_SOURCES, dst, a, b, mask, CMPMODE::MODE) \
    PM_RAW(vcmps_##suffix, compares, PM_RAW_TWO_SOURCES, dst, a, pm::operand<Element<A>>(b), mask, CMPMODE::MODE)
PM_RAW_COMPARISON(eq, EQ) PM_RAW_COMPARISON(ne, NE) PM_RAW_COMPARISON(lt, LT) PM_RAW_COMPARISON(le, LE)
PM_RAW_COMPARISON(gt, GT) PM_RAW_COMPARISON(ge, GE)
#define PM_RAW_MASKED(name, python) PM_RAW(name, python, PM_RAW_TWO_SOURCES, dst, a, b, mask)
PM_RAW_MASKED(vsel, select) PM_RAW_MASKED(pand, mask_and) PM_RAW_MASKED(por, mask_or) PM_RAW_MASKED(pxor, mask_xor)
PM_RAW_MASKED(psel, mask_select) PM_RAW_MASKED(vgather2, gather) PM_RAW_MASKED(vgatherb, gather_b)
PM_RAW(vscatter, scatter, (const R& src, const A& base, const B& index, __raw::Mask mask), base, src, index, mask)
#define PM_RAW_ONE_SOURCE(name, python, ...) \
    PM_RAW(name, python, (R& dst, const A& src, __raw::Mask mask), dst, src, mask __VA_OPT__(, __VA_ARGS__))
PM_RAW_ONE_SOURCE(pnot, mask_not) PM_RAW_ONE_SOURCE(vmov, move) PM_RAW_ONE_SOURCE(vcpadd, pair_reduce_elem)
PM_RAW_ONE_SOURCE(vcadd, reduce, ReduceType::SUM) PM_RAW_ONE_SOURCE(vcgadd, reduce_data_block, ReduceType::SUM)
PM_RAW_ONE_SOURCE(vcmax, reduce, ReduceType::MAX) PM_RAW_ONE_SOURCE(vcgmax, reduce_data_block, ReduceType::MAX)
PM_RAW_ONE_SOURCE(vcmin, reduce, ReduceType::MIN) PM_RAW_ONE_SOURCE(vcgmin, reduce_data_block, ReduceType::MIN)
PM_RAW_ONE_SOURCE(vsqz, squeeze, chosen<GatherMaskMode::NO_STORE_REG, Modes...>)
PM_RAW_ONE_SOURCE(vcvt, cast, CastTrait{chosen<RegLayout::UNKNOWN, Modes...>, chosen<SatMode::UNKNOWN, Modes...>,
                                        merging<Modes...>, chosen<RoundMode::UNKNOWN, Modes...>})
PM_RAW(vtrc, truncate, (R& dst, const A& src, B, __raw::Mask mask), dst, src, mask, B::value)
PM_RAW(vbr, duplicate, (R& dst, A value), dst, pm::operand<Element<R>>(value))
PM_RAW(vci, arange, (R& dst, A first), dst, pm::operand<Element<R>>(first),
       chosen<IndexOrder::INCREASE_ORDER, Modes...>)
PM_RAW(vselr, gather, (R& dst, const A& src, const B& index), dst, src, index)
PM_RAW(vusqz, unsqueeze, (R& dst, __raw::Mask mask), dst, mask)
#define PM_RAW_TWO_RESULTS R& dst0, R& dst1, const A& a, const B& b
PM_RAW(vintlv, interleave, (PM_RAW_TWO_RESULTS), dst0, dst1, a, b)
PM_RAW(vdintlv, deinterleave, (PM_RAW_TWO_RESULTS), dst0, dst1, a, b)
PM_RAW(vmull, mull, (PM_RAW_TWO_RESULTS, __raw::Mask mask), dst0, dst1, a, b, mask)
template <typename R, typename A> PM_INLINE void vmov(R& dst, const A& src) { pm::call("reg.move", dst, src); }
template <typename R, typename A, typename... Modes>
PM_INLINE void vdup(R& dst, const A& source, __raw::Mask mask, Modes...) {
    using namespace __raw;
    if constexpr (sizeof...(Modes) == 2) {
        const auto lane = chosen<HighLowPart::LOWEST, Modes...>;
        pm::call("reg.duplicate", dst, source, mask, merging<Modes...>, pm::kw::pos(lane));
    } else {
        pm::call("reg.duplicate", dst, pm::operand<Element<R>>(source), mask, merging<Modes...>);
    }
}

template <typename P> PM_INLINE void vldas(vector_align& carry, __ubuf__ P* src) { __raw::LoadUnAlignPre(carry, src); }
template <typename R, typename P> PM_INLINE void vldus(R& dst, vector_align& carry, __ubuf__ P* src) {
    __raw::LoadUnAlign(dst, carry, src);
}
template <typename R, typename P>
PM_INLINE void vldus(R& dst, vector_align& carry, __ubuf__ P*& src, uint32_t step, __PostMode) {
    __raw::LoadUnAlign(dst, carry, src, step);
}
template <typename R, typename P>
PM_INLINE void vstus(vector_align& carry, uint32_t count, const R& src, __ubuf__ P*& dst, __PostMode) {
    __raw::StoreUnAlign(dst, src, carry, count);
}
template <typename Pointer, typename... Post>
PM_INLINE void vstas(vector_align& carry, Pointer&& dst, int32_t step, Post...) {
    __raw::StoreUnAlignPost<__raw::DefaultType, __raw::updating<Post...>>(dst, carry, step);
}

// The rest are not modelled.
#define PM_INSTRUCTION(name) template <typename... Any> pm::Anything name(const Any&...);
PM_EACH(PM_INSTRUCTION, vstur, vstar, vsldb, vsstb, plds, psts, vrec, vpack, vunpack, ppack, punpack)
