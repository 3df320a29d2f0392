// The register-level calls of the C API. Each is a second spelling of a call in AscendC::Reg.
#pragma once

namespace __c {
using namespace AscendC::Reg;
using Mask = const MaskReg&;
template <typename R> constexpr int width = sizeof(typename R::ActualT);
template <typename R, typename Choice> constexpr Choice by_width(Choice b8, Choice b16, Choice b32, Choice b64) {
    return width<R> == 1 ? b8 : width<R> == 2 ? b16 : width<R> == 4 ? b32 : b64;
}
}

// The first operand is a register. Forms on tensors belong to other architectures, and are only declared.
#define PM_C_AS(name, ...)                                                            \
    template <typename First, typename... Rest, typename = decltype(First::__number)> \
    PM_INLINE void asc_##name(First& first, Rest&&... rest) {                         \
        using namespace __c;                                                          \
        __VA_ARGS__(first, rest...);                                                  \
    }
#define PM_C_ARITHMETIC(name, Name) PM_C_AS(name, Name) PM_C_AS(name##_scalar, Name##s)
PM_C_ARITHMETIC(add, Add) PM_C_ARITHMETIC(mul, Mul) PM_C_ARITHMETIC(max, Max) PM_C_ARITHMETIC(min, Min)
PM_C_ARITHMETIC(shiftleft, ShiftLeft) PM_C_ARITHMETIC(shiftright, ShiftRight)
PM_C_AS(sub, Sub) PM_C_AS(div, Div) PM_C_AS(addc, AddC) PM_C_AS(subc, SubC) PM_C_AS(mull, Mull) PM_C_AS(madd, MulDstAdd)
PM_C_AS(axpy, Axpy) PM_C_AS(abs, Abs) PM_C_AS(neg, Neg) PM_C_AS(abs_sub, AbsSub) PM_C_AS(exp, Exp) PM_C_AS(ln, Ln)
PM_C_AS(sqrt, Sqrt) PM_C_AS(relu, Relu) PM_C_AS(leakyrelu, LeakyRelu) PM_C_AS(prelu, Prelu) PM_C_AS(select, Select)
PM_C_AS(and, And) PM_C_AS(or, Or) PM_C_AS(xor, Xor) PM_C_AS(not, Not) PM_C_AS(duplicate, Duplicate)
PM_C_AS(duplicate_scalar, Duplicate) PM_C_AS(intlv, Interleave) PM_C_AS(deintlv, DeInterleave) PM_C_AS(copy, Move)
PM_C_AS(unsqueeze, Unsqueeze) PM_C_AS(gather, Gather) PM_C_AS(gather_datablock, GatherB) PM_C_AS(load, Load)
PM_C_AS(loadunalign_pre, LoadUnAlignPre) PM_C_AS(loadunalign, LoadUnAlign) PM_C_AS(loadunalign_postupdate, LoadUnAlign)
PM_C_AS(pair_reduce_sum, PairReduceSum) PM_C_AS(squeeze, Squeeze)
PM_C_AS(squeeze_v2, Squeeze<DefaultType, __c::GatherMaskMode::STORE_REG>) PM_C_AS(squeeze_with_status, asc_squeeze_v2)
PM_C_AS(arange, Arange) PM_C_AS(arange_descend, Arange<DefaultType, IndexOrder::DECREASE_ORDER>)
PM_C_AS(exp_sub, ExpSub) PM_C_AS(exp_sub_v2, ExpSub<DefaultType, DefaultType, RegLayout::ONE>)

#define PM_C_COMPARISON(name, MODE) \
    PM_C_AS(name, Compare<DefaultType, CMPMODE::MODE>) PM_C_AS(name##_scalar, Compares<DefaultType, CMPMODE::MODE>)
PM_C_COMPARISON(eq, EQ) PM_C_COMPARISON(ne, NE) PM_C_COMPARISON(lt, LT) PM_C_COMPARISON(le, LE) PM_C_COMPARISON(gt, GT)
PM_C_COMPARISON(ge, GE)
#define PM_C_REDUCTION(name, Name) \
    PM_C_AS(reduce_##name, Reduce##Name) PM_C_AS(reduce_##name##_datablock, Reduce##Name##WithDataBlock)
PM_C_REDUCTION(sum, Sum) PM_C_REDUCTION(max, Max) PM_C_REDUCTION(min, Min)
#define PM_C_ROUNDING(name, MODE) PM_C_AS(name, Truncate<DefaultType, RoundMode::CAST_##MODE>)
PM_C_ROUNDING(ceil, CEIL) PM_C_ROUNDING(floor, FLOOR) PM_C_ROUNDING(rint, RINT) PM_C_ROUNDING(round, ROUND)
PM_C_ROUNDING(trunc, TRUNC)
#define PM_C_HISTOGRAM(name, bin, KIND)                                                                  \
    PM_C_AS(name##_histogram_bin##bin, Histograms<DefaultType, DefaultType, HistogramsBinType::BIN##bin, \
            HistogramsType::KIND>)
PM_C_HISTOGRAM(frequency, 0, FREQUENCY) PM_C_HISTOGRAM(frequency, 1, FREQUENCY)
PM_C_HISTOGRAM(cumulative, 0, ACCUMULATE) PM_C_HISTOGRAM(cumulative, 1, ACCUMULATE)

#define PM_C_PACKING(name, Name, PART)                                                \
    template <typename To, typename From>                                             \
    PM_INLINE void asc_##name(__c::__Lanes<To>& dst, const __c::__Lanes<From>& src) { \
        __c::Name<To, From, __c::HighLowPart::PART>(dst, src);                        \
    }                                                                                 \
    PM_INLINE void asc_##name(vector_bool& dst, __c::Mask src) { __c::Name<__c::HighLowPart::PART>(dst, src); }
PM_C_PACKING(pack, Pack, LOWEST) PM_C_PACKING(pack_v2, Pack, HIGHEST)
PM_C_PACKING(unpack_lower, UnPack, LOWEST) PM_C_PACKING(unpack_upper, UnPack, HIGHEST)

PM_INLINE void asc_muls(vector_half& dst, const vector_float& src, float factor, __c::Mask mask) {
    __c::MulsCast(dst, src, factor, mask);
}
PM_INLINE void asc_muls_v2(vector_half& dst, const vector_float& src, float factor, __c::Mask mask) {
    __c::MulsCast<half, float, float, __c::RegLayout::ONE>(dst, src, factor, mask);
}
PM_INLINE void asc_clear_ar_spr() { __c::ClearSpr<__c::SpecialPurposeReg::AR>(); }
PM_INLINE void asc_mem_bar(__Barrier order) { mem_bar(order); }

#define PM_C_MASKS(bits)                                                                                      \
    PM_INLINE vector_bool asc_create_mask_b##bits(__c::MaskPattern pattern) { return pset_b##bits(pattern); } \
    PM_INLINE vector_bool asc_update_mask_b##bits(uint32_t& remaining) {                                      \
        return __c::UpdateMask<uint##bits##_t>(remaining);                                                    \
    }                                                                                                         \
    PM_INLINE vector_bool asc_get_mask_spr_b##bits() { return __c::MoveMask<uint##bits##_t>(); }              \
    PM_C_AS(intlv_b##bits, Interleave<uint##bits##_t>) PM_C_AS(deintlv_b##bits, DeInterleave<uint##bits##_t>)
PM_EACH(PM_C_MASKS, 8, 16, 32)

// An aligned access with each kind of offset: none, a number, an address register, or a number that moves the pointer.
// `before` and `after` are the parameters around the offset, and `operands` has the names of those before it.
#define PM_C_ALIGNED(name, updating, Access, types, dist, before, operands, after, ...)                               \
    template <PM_SAME types typename P> PM_INLINE void asc_##name(before(__ubuf__ P* place) PM_SAME after) {          \
        using namespace __c;                                                                                          \
        Access<DefaultType, dist>(PM_SAME operands __VA_OPT__(, __VA_ARGS__));                                        \
    }                                                                                                                 \
    template <PM_SAME types typename P>                                                                               \
    PM_INLINE void asc_##name(before(__ubuf__ P* place), addr_reg offset PM_SAME after) {                             \
        using namespace __c;                                                                                          \
        Access<DefaultType, dist>(PM_SAME operands, offset __VA_OPT__(, __VA_ARGS__));                                \
    }                                                                                                                 \
    template <PM_SAME types typename P>                                                                               \
    PM_INLINE void asc_##name(before(__ubuf__ P* place), int32_t offset PM_SAME after) {                              \
        using namespace __c;                                                                                          \
        Access<DefaultType, PostLiteral::POST_MODE_NORMAL, dist>(PM_SAME operands, offset __VA_OPT__(, __VA_ARGS__)); \
    }                                                                                                                 \
    template <PM_SAME types typename P>                                                                               \
    PM_INLINE void asc_##updating(before(__ubuf__ P*& place), int32_t offset PM_SAME after) {                         \
        using namespace __c;                                                                                          \
        Access<DefaultType, PostLiteral::POST_MODE_UPDATE, dist>(PM_SAME operands, offset __VA_OPT__(, __VA_ARGS__)); \
    }
#define PM_C_INTO_ONE(place) R& dst, place
#define PM_C_INTO_TWO(place) R& dst, R& second, place
#define PM_C_INTO_MASK(place) vector_bool& dst, place
#define PM_C_FROM_ONE(place) place, const R& src
#define PM_C_FROM_TWO(place) place, const R& src, const R& second
#define PM_C_FROM_MASK(place) place, __c::Mask src
#define PM_C_ONE_TYPE (PM_REGISTER(R),)
#define PM_C_DIST(Kind, b8, b16, b32, b64) \
    (by_width<R>(Kind::DIST_##b8, Kind::DIST_##b16, Kind::DIST_##b32, Kind::DIST_##b64))

#define PM_C_LOAD(kind, version, ...)                                                                       \
    PM_C_ALIGNED(loadalign##kind##version, loadalign##kind##_postupdate##version, LoadAlign, PM_C_ONE_TYPE, \
                 PM_C_DIST(LoadDist, __VA_ARGS__), PM_C_INTO_ONE, (dst, place), ())
#define PM_C_LOAD_TWICE(kind, older, version, ...) PM_C_LOAD(kind, , __VA_ARGS__) PM_C_LOAD(older, version, __VA_ARGS__)
PM_C_LOAD(, , NORM, NORM, NORM, NORM)
PM_C_LOAD(_upsample, , US_B8, US_B16, US_B16, US_B16)
PM_C_LOAD(_downsample, , DS_B8, DS_B16, DS_B16, DS_B16)
PM_C_LOAD(_unpack, , UNPACK_B8, UNPACK_B16, UNPACK_B32, UNPACK_B32)
PM_C_LOAD_TWICE(_unpack4, _unpack, _v2, UNPACK4_B8, UNPACK4_B8, UNPACK4_B8, UNPACK4_B8)
PM_C_LOAD_TWICE(_brc_elem, _brc, , BRC_B8, BRC_B16, BRC_B32, BRC_B32)
PM_C_LOAD_TWICE(_brc_datablock, _brc, _v2, BLK, BLK, BLK, BLK)
PM_C_LOAD_TWICE(_brc_elem2datablock, _brc, _v3, E2B_B16, E2B_B16, E2B_B32, E2B_B32)
PM_C_ALIGNED(loadalign_deintlv, loadalign_deintlv_postupdate, LoadAlign, PM_C_ONE_TYPE,
             PM_C_DIST(LoadDist, DINTLV_B8, DINTLV_B16, DINTLV_B32, DINTLV_B32), PM_C_INTO_TWO, (dst, second, place),
             ())

#define PM_C_STORE(kind, version, after, mask, ...)                                                            \
    PM_C_ALIGNED(storealign##kind##version, storealign##kind##_postupdate##version, StoreAlign, PM_C_ONE_TYPE, \
                 PM_C_DIST(StoreDist, __VA_ARGS__), PM_C_FROM_ONE, (place, src), after, mask)
#define PM_C_MASKED_STORE(kind, version, ...) PM_C_STORE(kind, version, (, __c::Mask mask), mask, __VA_ARGS__)
PM_C_MASKED_STORE(, , NORM_B8, NORM_B16, NORM_B32, NORM)
PM_C_MASKED_STORE(_pack, , PACK_B16, PACK_B16, PACK_B32, PACK_B64)
PM_C_MASKED_STORE(_pack, _v2, PACK4_B32, PACK4_B32, PACK4_B32, PACK4_B32)
PM_C_MASKED_STORE(_pack_quarter, , PACK4_B32, PACK4_B32, PACK4_B32, PACK4_B32)
PM_C_STORE(_1st, , (), CreateMask<uint8_t>(), FIRST_ELEMENT_B8, FIRST_ELEMENT_B16, FIRST_ELEMENT_B32, FIRST_ELEMENT_B32)
PM_C_ALIGNED(storealign_intlv, storealign_intlv_postupdate, StoreAlign, PM_C_ONE_TYPE,
             PM_C_DIST(StoreDist, INTLV_B8, INTLV_B16, INTLV_B32, INTLV_B32), PM_C_FROM_TWO, (place, src, second), (),
             CreateMask<uint8_t>())

#define PM_C_MASK_ACCESS(name, Access, DIST, before, operands) \
    PM_C_ALIGNED(name, name##_postupdate, Access, (), MaskDist::DIST_##DIST, before, operands, ())
PM_C_MASK_ACCESS(loadalign, LoadAlign, NORM, PM_C_INTO_MASK, (dst, place))
PM_C_MASK_ACCESS(loadalign_upsample, LoadAlign, US, PM_C_INTO_MASK, (dst, place))
PM_C_MASK_ACCESS(loadalign_downsample, LoadAlign, DS, PM_C_INTO_MASK, (dst, place))
PM_C_MASK_ACCESS(storealign, StoreAlign, NORM, PM_C_FROM_MASK, (place, src))
PM_C_MASK_ACCESS(storealign_pack, StoreAlign, PACK, PM_C_FROM_MASK, (place, src))

#define PM_C_BLOCKS(name, Access, POST, before, Place, ...)                                                          \
    template <PM_REGISTER(R), typename P>                                                                            \
    PM_INLINE void asc_##name(before(Place place), int64_t stride, int64_t step, __c::Mask mask) {                   \
        using namespace __c;                                                                                         \
        Access<DefaultType, DataCopyMode::DATA_BLOCK_COPY, PostLiteral::POST_MODE_##POST>(__VA_ARGS__, stride, step, \
            mask);                                                                                                   \
    }
#define PM_C_LOADED_BLOCKS(name, POST, Place) PM_C_BLOCKS(name, LoadAlign, POST, PM_C_INTO_ONE, Place, dst, place)
#define PM_C_STORED_BLOCKS(name, POST, Place) PM_C_BLOCKS(name, StoreAlign, POST, PM_C_FROM_ONE, Place, place, src)
PM_C_LOADED_BLOCKS(loadalign, NORMAL, __ubuf__ P*) PM_C_LOADED_BLOCKS(loadalign_postupdate, UPDATE, __ubuf__ P*&)
PM_C_STORED_BLOCKS(storealign, NORMAL, __ubuf__ P*) PM_C_STORED_BLOCKS(storealign_postupdate, UPDATE, __ubuf__ P*&)

template <typename P, typename R, typename... Count>
PM_INLINE void asc_store(__ubuf__ P* dst, const R& src, Count... count) {
    __c::Store(dst, src, count...);
}
template <typename P, typename R, typename S>
PM_INLINE void asc_scatter(__ubuf__ P* dst, const R& src, const S& index, __c::Mask mask) {
    __c::Scatter(dst, src, index, mask);
}
template <typename P, typename R>
PM_INLINE void asc_storeunalign(__ubuf__ P* dst, vector_align& carry, const R& src, int64_t count) {
    __c::StoreUnAlign(dst, src, carry, count);
}
template <typename Place, typename R, typename... Count>
PM_INLINE void asc_storeunalign_postupdate(Place&& dst, vector_align& carry, const R& src, Count&&... count) {
    __c::StoreUnAlign(dst, src, carry, count...);
}
template <typename P>
PM_INLINE void asc_storeunalign_post(__ubuf__ P* dst, vector_align& carry) { __c::StoreUnAlignPost(dst, carry); }
template <typename P> PM_INLINE void asc_storeunalign_post(__ubuf__ P* dst, vector_align& carry, int32_t offset) {
    __c::StoreUnAlignPost<P, __c::PostLiteral::POST_MODE_NORMAL>(dst, carry, offset);
}
template <typename P> PM_INLINE void asc_storeunalign_post(__ubuf__ P* dst, vector_align& carry, addr_reg offset) {
    __c::StoreUnAlignPost(dst, carry, offset);
}
template <typename P>
PM_INLINE void asc_storeunalign_post_postupdate(__ubuf__ P*& dst, vector_align& carry, int32_t step) {
    __c::StoreUnAlignPost(dst, carry, step);
}

// A conversion's name ends in its rounding, `_sat` if it saturates, and `_v2` to `_v4` for its later lanes.
// Each is an object, since there are thousands and an object is quicker to compile than a function.
template <AscendC::RoundMode rounding, __c::SatMode saturation, __c::RegLayout layout> struct __Conversion {
    static constexpr __c::CastTrait trait = {layout, saturation, __c::MaskMergeMode::ZEROING, rounding};
    template <typename To, typename From>
    PM_INLINE void operator()(__c::__Lanes<To>& dst, const __c::__Lanes<From>& src, __c::Mask mask) const {
        __c::Cast<To, From, trait>(dst, src, mask);
    }
    PM_INLINE int32_t operator()(float value) const { return AscendC::ScalarCast<float, int32_t, rounding>(value); }
    template <typename To, typename... Rest> PM_INLINE void operator()(__ubuf__ To*, Rest...) const {
        __pm_unsupported("a conversion of the C API on tensors");
    }
};
#define PM_C_IN_LANES(name, ROUNDING, SATURATION, LAYOUT) \
    constexpr __Conversion<AscendC::RoundMode::ROUNDING, __c::SatMode::SATURATION, __c::RegLayout::LAYOUT> asc_##name;
#define PM_C_LAYOUTS(name, ...)                                                             \
    PM_C_IN_LANES(name, __VA_ARGS__, ZERO) PM_C_IN_LANES(name##_v2, __VA_ARGS__, ONE)       \
    PM_C_IN_LANES(name##_v3, __VA_ARGS__, TWO) PM_C_IN_LANES(name##_v4, __VA_ARGS__, THREE) \
    PM_C_IN_LANES(name##_sync, __VA_ARGS__, ZERO)
#define PM_C_SATURATIONS(name, ROUNDING) PM_C_LAYOUTS(name, ROUNDING, NO_SAT) PM_C_LAYOUTS(name##_sat, ROUNDING, SAT)
#define PM_C_EXACT(name) PM_C_SATURATIONS(name, UNKNOWN)
#define PM_C_ROUNDED(name)                                                                           \
    PM_C_EXACT(name) PM_C_SATURATIONS(name##_rn, CAST_RINT) PM_C_SATURATIONS(name##_rna, CAST_ROUND) \
    PM_C_SATURATIONS(name##_rd, CAST_FLOOR)                                                          \
    PM_C_SATURATIONS(name##_ru, CAST_CEIL) PM_C_SATURATIONS(name##_rz, CAST_TRUNC)                   \
    PM_C_SATURATIONS(name##_ro, CAST_ODD) PM_C_SATURATIONS(name##_rh, CAST_HYBRID)
PM_EACH(PM_C_ROUNDED, float2half, float2bfloat16, float2float, float2int16, float2int32, float2int64, float2e4m3,
        float2e5m2, float2hif8, half2bfloat16, half2int4, half2int4x2, half2int8, half2uint8, half2int16, half2int32,
        half2hif8, bfloat162half, bfloat162int32, bfloat162e2m1x2, bfloat162e1m2x2, int162half, int322float,
        int642float)
PM_EACH(PM_C_EXACT, half2float, bfloat162float, e4m32float, e5m22float, hif82float, hif82half, e2m1x22bfloat16,
        e1m2x22bfloat16, int42half, int4x22half, int4x22bfloat16, int4x22int16, int82half, int82int16, int82int32,
        uint82half, uint82uint16, uint82uint32, int162float, int162uint8, int162int32, int162uint32, uint162uint8,
        uint162uint32, int322uint8, int322int16, int322uint16, int322int64, uint322uint8, uint322int16, uint322uint16,
        int642int32)

// An address register follows the loops around the call by itself. The last stride is that of the innermost.
template <typename T, typename... Inner> PM_INLINE addr_reg __c_address(uint32_t stride, Inner... inner) {
    const addr_reg own = __c::CreateAddrReg<T>(__pm_loop_trip(sizeof...(inner)), stride);
    if constexpr (sizeof...(inner) == 0) {
        return own;
    } else {
        const addr_reg rest = __c_address<T>(inner...);
        return {own.__bytes + rest.__bytes, rest.__stride};
    }
}
#define PM_C_ADDRESS(name, T) \
    template <typename... Strides> PM_INLINE addr_reg name(Strides... strides) { return __c_address<T>(strides...); }
#define PM_C_ADDRESSES(bits) \
    PM_C_ADDRESS(asc_update_addr_reg_b##bits, uint##bits##_t) PM_C_ADDRESS(asc_create_iter_reg_b##bits, uint##bits##_t)
PM_EACH(PM_C_ADDRESSES, 8, 16, 32)
