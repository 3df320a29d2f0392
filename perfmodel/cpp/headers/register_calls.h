// Calls that compute on registers, under their present names and their older ones.
#pragma once

namespace AscendC::Reg {
using __Mask = const MaskReg&;
#define PM_ANY_TYPE typename T = DefaultType
#define PM_ANY_TYPES typename T = DefaultType, typename U = DefaultType
#define PM_MERGE_MODE MaskMergeMode mode = MaskMergeMode::ZEROING

// What the toolkit's headers assert, so that a kernel that would not build for the device does not build here.
#define PM_ONLY_ZEROING(name, mode) \
    static_assert(mode == MaskMergeMode::ZEROING, #name " takes only MaskMergeMode::ZEROING on the device")
#define PM_MAY_MERGE(name, mode) static_assert(mode != MaskMergeMode::UNKNOWN, #name " needs ZEROING or MERGING")
#define PM_TYPE_FITS(name, T, Register)                                      \
    static_assert(SupportType<T, DefaultType, typename Register::ActualT>(), \
                  #name "'s template argument is not the type of its register")

template <typename T, MaskPattern pattern = MaskPattern::ALL, const RegTrait& trait = RegTraitNumOne>
PM_INLINE MaskReg CreateMask() {
    MaskReg mask;
    mask.__take("reg.create_mask", pm::dtype<typename pm::Unsigned<sizeof(T)>::type>, pattern, trait);
    return mask;
}
template <typename T, const RegTrait& trait = RegTraitNumOne> PM_INLINE MaskReg UpdateMask(uint32_t& remaining) {
    constexpr uint32_t lanes = trait.REG_NUM * VECTOR_REG_WIDTH / sizeof(T);
    const uint32_t taken = remaining < lanes ? remaining : lanes;
    remaining -= taken;
    MaskReg mask;
    mask.__take("reg.update_mask({0}, reg.Counter({1}), {2})", pm::dtype<typename pm::Unsigned<sizeof(T)>::type>, taken,
                trait);
    return mask;
}
template <typename T> PM_INLINE MaskReg MoveMask() {
    MaskReg mask;
    mask.__take("reg.move_mask", pm::dtype<T>);
    return mask;
}
template <PM_ANY_TYPE, int16_t offset, typename R> PM_INLINE void MaskGenWithRegTensor(MaskReg& dst, const R& src) {
    pm::call("reg.mask_gen_with_reg_tensor", dst, src, offset);
}

#define PM_MASK_LOGIC(name, older, python, operands, ...)                                               \
    PM_INLINE void name(MaskReg& dst, PM_SAME operands) { pm::call("reg." #python, dst, __VA_ARGS__); } \
    PM_INLINE void older(MaskReg& dst, PM_SAME operands) { name(dst, __VA_ARGS__); }
#define PM_TWO_MASKS(name, older, python) \
    PM_MASK_LOGIC(name, older, python, (__Mask a, __Mask b, __Mask mask), a, b, mask)
PM_TWO_MASKS(And, MaskAnd, mask_and) PM_TWO_MASKS(Or, MaskOr, mask_or) PM_TWO_MASKS(Xor, MaskXor, mask_xor)
PM_TWO_MASKS(Select, MaskSel, mask_select)
PM_MASK_LOGIC(Not, MaskNot, mask_not, (__Mask src, __Mask mask), src, mask)
PM_MASK_LOGIC(Move, MaskMov, mask_move, (__Mask src, __Mask mask), src, mask)
PM_MASK_LOGIC(Move, MaskMov, mask_move, (__Mask src), src)
#define PM_MASK_WEAVE(name, python)                                                                     \
    template <typename T> PM_INLINE void name(MaskReg& dst0, MaskReg& dst1, __Mask src0, __Mask src1) { \
        pm::call("reg." #python, dst0, dst1, src0, src1, pm::dtype<T>);                                 \
    }
PM_MASK_WEAVE(Interleave, mask_interleave) PM_MASK_WEAVE(MaskInterleave, mask_interleave)
PM_MASK_WEAVE(DeInterleave, mask_deinterleave) PM_MASK_WEAVE(MaskDeInterleave, mask_deinterleave)
#define PM_MASK_PACK(name, python)                                                                    \
    template <HighLowPart part = HighLowPart::LOWEST> PM_INLINE void name(MaskReg& dst, __Mask src) { \
        pm::call("reg." #python, dst, src, part);                                                     \
    }
PM_MASK_PACK(Pack, mask_pack) PM_MASK_PACK(MaskPack, mask_pack) PM_MASK_PACK(UnPack, mask_unpack)
PM_MASK_PACK(MaskUnPack, mask_unpack)

// `R::ActualT` keeps these from being tried on masks and tensors.
#define PM_REGISTER(R) typename R, typename = typename R::ActualT
#define PM_REG_UNARY(name, python)                                                                                 \
    template <PM_ANY_TYPE, PM_MERGE_MODE, PM_REGISTER(R)> PM_INLINE void name(R& dst, const R& src, __Mask mask) { \
        PM_TYPE_FITS(name, T, R); PM_ONLY_ZEROING(name, mode);                                                     \
        pm::call("reg." #python, dst, src, mask);                                                                  \
    }
PM_REG_UNARY(Abs, abs) PM_REG_UNARY(Relu, relu) PM_REG_UNARY(Neg, neg) PM_REG_UNARY(Not, not_)
template <PM_ANY_TYPES, PM_MERGE_MODE, PM_REGISTER(R), typename S, PM_IF_NUMBERS(!__is_same(R, S))>
PM_INLINE void Abs(R& dst, const S& src, __Mask mask) { pm::call("reg.abs", dst, src, mask); }

#define PM_REG_BINARY(name, python, CHECK_MODE)                        \
    template <PM_ANY_TYPE, PM_MERGE_MODE, PM_REGISTER(R)>              \
    PM_INLINE void name(R& dst, const R& a, const R& b, __Mask mask) { \
        PM_TYPE_FITS(name, T, R); CHECK_MODE(name, mode);              \
        pm::call("reg." #python, dst, a, b, mask, mode);               \
    }
#define PM_REG_ZEROING(name, python) PM_REG_BINARY(name, python, PM_ONLY_ZEROING)
PM_REG_BINARY(Add, add, PM_MAY_MERGE) PM_REG_BINARY(Max, max, PM_MAY_MERGE) PM_REG_BINARY(Min, min, PM_MAY_MERGE)
PM_REG_ZEROING(Sub, sub) PM_REG_ZEROING(Mul, mul) PM_REG_ZEROING(And, and_) PM_REG_ZEROING(Or, or_)
PM_REG_ZEROING(Xor, xor) PM_REG_ZEROING(Prelu, prelu) PM_REG_ZEROING(MulAddDst, mul_add_dst)
PM_REG_ZEROING(Mula, mul_add_dst) PM_REG_ZEROING(MulDstAdd, mul_dst_add) PM_REG_ZEROING(FusedMulDstAdd, mul_dst_add)
PM_REG_ZEROING(AbsSub, abs_sub) PM_REG_ZEROING(FusedAbsSub, abs_sub)

// `mode` is a MaskMergeMode, or points to the call's own struct of modes.
template <typename Modes, auto mode> constexpr Modes __modes_of() {
    if constexpr (__is_pointer(decltype(mode))) return *mode;
    else return {mode};
}
#define PM_REG_WITH_PRECISION(name, python, operands, ...)                     \
    template <PM_ANY_TYPE, auto mode = MaskMergeMode::ZEROING, PM_REGISTER(R)> \
    PM_INLINE void name(R& dst, PM_SAME operands, __Mask mask) {               \
        static constexpr auto modes = __modes_of<name##SpecificMode, mode>();  \
        PM_TYPE_FITS(name, T, R); PM_ONLY_ZEROING(name, modes.mrgMode);        \
        pm::call("reg." #python, dst, __VA_ARGS__, pm::kw::algo(modes.algo));  \
    }
#define PM_REG_ELEMENTARY(name, python) PM_REG_WITH_PRECISION(name, python, (const R& src), src, mask)
PM_REG_ELEMENTARY(Exp, exp) PM_REG_ELEMENTARY(Ln, ln) PM_REG_ELEMENTARY(Log, log) PM_REG_ELEMENTARY(Log2, log2)
PM_REG_ELEMENTARY(Log10, log10)
PM_REG_WITH_PRECISION(Sqrt, sqrt, (const R& src), src, mask, pm::kw::precision_mode(modes.precisionMode))
PM_REG_WITH_PRECISION(Div, div, (const R& a, const R& b), a, b, mask, pm::kw::precision_mode(modes.precisionMode))

#define PM_REG_SHIFT(name, python)                                            \
    template <PM_ANY_TYPES, PM_MERGE_MODE, PM_REGISTER(R), PM_REGISTER(S)>    \
    PM_INLINE void name(R& dst, const R& src, const S& counts, __Mask mask) { \
        PM_ONLY_ZEROING(name, mode);                                          \
        pm::call("reg." #python, dst, src, counts, mask);                     \
    }
PM_REG_SHIFT(ShiftLeft, shift_left) PM_REG_SHIFT(ShiftRight, shift_right)

#define PM_REG_WITH_SCALAR(name, python, Scalar)                               \
    template <PM_ANY_TYPE, typename U, PM_MERGE_MODE, PM_REGISTER(R)>          \
    PM_INLINE void name(R& dst, const R& src, U scalar, __Mask mask) {         \
        PM_TYPE_FITS(name, T, R); PM_ONLY_ZEROING(name, mode);                 \
        pm::call("reg." #python, dst, src, pm::operand<Scalar>(scalar), mask); \
    }
#define PM_REG_WITH_ELEMENT(name, python) PM_REG_WITH_SCALAR(name, python, typename R::ActualT)
PM_REG_WITH_ELEMENT(Adds, adds) PM_REG_WITH_ELEMENT(Muls, muls) PM_REG_WITH_ELEMENT(Maxs, maxs)
PM_REG_WITH_ELEMENT(Mins, mins) PM_REG_WITH_ELEMENT(LeakyRelu, leaky_relu) PM_REG_WITH_ELEMENT(Axpy, axpy)
PM_REG_WITH_SCALAR(ShiftLefts, shift_lefts, int16_t) PM_REG_WITH_SCALAR(ShiftRights, shift_rights, int16_t)

#define PM_REG_PLAIN(name, python, operands, ...) \
    template <PM_ANY_TYPE, PM_REGISTER(R)> PM_INLINE void name operands { pm::call("reg." #python, __VA_ARGS__); }
#define PM_CARRY_OUT(name, python) \
    PM_REG_PLAIN(name, python, (MaskReg& carry, R& dst, const R& a, const R& b, __Mask mask), carry, dst, a, b, mask)
PM_CARRY_OUT(Add, add_carry_out) PM_CARRY_OUT(AddCarryOut, add_carry_out) PM_CARRY_OUT(Sub, sub_carry_out)
PM_CARRY_OUT(SubCarryOut, sub_carry_out)
#define PM_CARRY_THROUGH(name, python)                                                                               \
    PM_REG_PLAIN(name, python, (MaskReg& carry, R& dst, const R& a, const R& b, __Mask in, __Mask mask), carry, dst, \
                 a, b, in, mask)
PM_CARRY_THROUGH(AddC, add_c) PM_CARRY_THROUGH(AddCarryOuts, add_c) PM_CARRY_THROUGH(SubC, sub_c)
PM_CARRY_THROUGH(SubCarryOuts, sub_c)
PM_REG_PLAIN(Mull, mull, (R& low, R& high, const R& a, const R& b, __Mask mask), low, high, a, b, mask)
PM_REG_PLAIN(Select, select, (R& dst, const R& a, const R& b, __Mask mask), dst, a, b, mask)
PM_REG_PLAIN(Interleave, interleave, (R& dst0, R& dst1, const R& a, const R& b), dst0, dst1, a, b)
PM_REG_PLAIN(DeInterleave, deinterleave, (R& dst0, R& dst1, const R& a, const R& b), dst0, dst1, a, b)
PM_REG_PLAIN(Unsqueeze, unsqueeze, (R& dst, __Mask mask), dst, mask)
PM_REG_PLAIN(PrefixSum, unsqueeze, (R& dst, __Mask mask), dst, mask)

#define PM_REG_MOVE(name)                                                                                        \
    PM_REG_PLAIN(name, move, (R& dst, const R& src), dst, src)                                                   \
    template <PM_ANY_TYPE, MaskMergeMode mode = MaskMergeMode::MERGING, PM_REGISTER(R)>                          \
    PM_INLINE void name(R& dst, const R& src, __Mask mask) {                                                     \
        static_assert(mode == MaskMergeMode::MERGING, #name " takes only MaskMergeMode::MERGING on the device"); \
        pm::call("reg.move", dst, src, mask);                                                                    \
    }
PM_EACH(PM_REG_MOVE, Move, Copy)

#define PM_EXP_SUB(name)                                                                                       \
    template <PM_ANY_TYPES, RegLayout layout = RegLayout::ZERO, PM_MERGE_MODE, PM_REGISTER(R), PM_REGISTER(S)> \
    PM_INLINE void name(R& dst, const S& a, const S& b, __Mask mask) {                                         \
        PM_ONLY_ZEROING(name, mode);                                                                           \
        pm::call("reg.exp_sub", dst, a, b, mask, layout);                                                      \
    }
PM_EACH(PM_EXP_SUB, ExpSub, FusedExpSub)
#define PM_REG_MULS_CAST(name)                                                                                   \
    template <PM_ANY_TYPES, typename Scalar, RegLayout layout = RegLayout::ZERO, PM_REGISTER(R), PM_REGISTER(S)> \
    PM_INLINE void name(R& dst, const S& src, Scalar scalar, __Mask mask) {                                      \
        pm::call("reg.muls_cast", dst, src, pm::operand<float>(scalar), mask, layout);                           \
    }
PM_EACH(PM_REG_MULS_CAST, MulsCast, FusedMulsCast)

template <PM_ANY_TYPES, const CastTrait& trait = castTrait, PM_REGISTER(R), PM_REGISTER(S)>
PM_INLINE void Cast(R& dst, const S& src, __Mask mask) {
    using To = typename R::ActualT;
    using From = typename S::ActualT;
    constexpr int to = SizeOfBits<To>::value, from = SizeOfBits<From>::value;
    constexpr bool halves = (to == 2 * from || from == 2 * to) && R::REG_NUM == S::REG_NUM && from != 4 && to != 4 &&
        !SupportType<int4x2_t, To, From>();
    PM_TYPE_FITS(Cast, T, R); PM_TYPE_FITS(Cast, U, S); PM_MAY_MERGE(Cast, trait.mrgMode);
    static_assert(!halves || SupportEnum<trait.layoutMode, RegLayout::ZERO, RegLayout::ONE>(),
                  "a Cast that halves or doubles the width needs RegLayout::ZERO or ONE");
    static_assert(!(__is_same(To, bfloat16_t) && __is_same(From, float) && trait.roundMode == RoundMode::CAST_NONE),
                  "a Cast from float to bfloat16_t cannot take RoundMode::CAST_NONE on the device");
    // A copy, since clang may never define a trait that is a static member of a class template.
    constexpr CastTrait modes = trait;
    // Between equal types the toolkit's call compiles and does nothing, which templates rely on.
    if constexpr (!__is_same(To, From)) pm::call("reg.cast", dst, src, mask, modes);
}
template <PM_ANY_TYPE, RoundMode rounding = RoundMode::CAST_NONE, PM_MERGE_MODE, PM_REGISTER(R)>
PM_INLINE void Truncate(R& dst, const R& src, __Mask mask) {
    PM_ONLY_ZEROING(Truncate, mode);
    pm::call("reg.truncate", dst, src, mask, rounding);
}

template <PM_ANY_TYPE, CMPMODE mode = CMPMODE::EQ, PM_REGISTER(R)>
PM_INLINE void Compare(MaskReg& dst, const R& a, const R& b, __Mask mask) {
    PM_TYPE_FITS(Compare, T, R);
    pm::call("reg.compare", dst, a, b, mask, mode);
}
#define PM_REG_COMPARE_SCALAR(name)                                                               \
    template <PM_ANY_TYPE, CMPMODE mode = CMPMODE::EQ, typename R, typename U>                    \
    PM_INLINE void name(MaskReg& dst, const R& src, U scalar, __Mask mask) {                      \
        PM_TYPE_FITS(name, T, R);                                                                 \
        pm::call("reg.compares", dst, src, pm::operand<typename R::ActualT>(scalar), mask, mode); \
    }
PM_EACH(PM_REG_COMPARE_SCALAR, Compares, CompareScalar)

template <PM_ANY_TYPE, typename U, PM_REGISTER(R)> PM_INLINE void Duplicate(R& dst, U scalar) {
    pm::call("reg.duplicate", dst, pm::operand<typename R::ActualT>(scalar));
}
template <PM_ANY_TYPE, PM_MERGE_MODE, typename U, PM_REGISTER(R), PM_IF_NUMBERS(!__is_same(U, R))>
PM_INLINE void Duplicate(R& dst, U scalar, __Mask mask) {
    pm::call("reg.duplicate", dst, pm::operand<typename R::ActualT>(scalar), mask, mode);
}
template <PM_ANY_TYPE, HighLowPart lane = HighLowPart::LOWEST, PM_MERGE_MODE, PM_REGISTER(R)>
PM_INLINE void Duplicate(R& dst, const R& src, __Mask mask) {
    pm::call("reg.duplicate", dst, src, mask, mode, pm::kw::pos(lane));
}
template <PM_ANY_TYPE, IndexOrder order = IndexOrder::INCREASE_ORDER, typename U, PM_REGISTER(R)>
PM_INLINE void Arange(R& dst, U first) {
    pm::call("reg.arange", dst, pm::operand<typename R::ActualT>(first), order);
}
#define PM_REG_PACK(name, python)                                                                   \
    template <PM_ANY_TYPES, HighLowPart part = HighLowPart::LOWEST, PM_REGISTER(R), PM_REGISTER(S)> \
    PM_INLINE void name(R& dst, const S& src) { pm::call("reg." #python, dst, src, part); }
PM_REG_PACK(Pack, pack) PM_REG_PACK(UnPack, unpack)
#define PM_SQUEEZE(name)                                                                        \
    template <PM_ANY_TYPE, GatherMaskMode store = GatherMaskMode::NO_STORE_REG, PM_REGISTER(R)> \
    PM_INLINE void name(R& dst, const R& src, __Mask mask) { pm::call("reg.squeeze", dst, src, mask, store); }
PM_EACH(PM_SQUEEZE, Squeeze, GatherMask)
template <PM_ANY_TYPES, PM_REGISTER(R), PM_REGISTER(S)> PM_INLINE void Gather(R& dst, const R& src, const S& index) {
    pm::call("reg.gather", dst, src, index);
}
template <PM_ANY_TYPES, HistogramsBinType bins, HistogramsType kind, PM_REGISTER(S), PM_REGISTER(R)>
PM_INLINE void Histograms(R& dst, const S& src, __Mask mask) { pm::call("reg.histograms", dst, src, mask, bins, kind); }
template <SpecialPurposeReg which> PM_INLINE void ClearSpr() { pm::call("reg.clear_spr", which); }

// Each takes one type or two before its mode. The registers' types follow it, for code that takes the call's address.
#define PM_REG_REDUCTION_FORM(name, python, kind, ...)                                                              \
    template <__VA_ARGS__, typename R, typename S = R, typename = typename R::ActualT,                              \
              typename = typename S::ActualT>                                                                       \
    PM_INLINE void name(R& dst, const S& src, __Mask mask) {                                                        \
        PM_ONLY_ZEROING(name, mode);                                                                                \
        pm::call("reg." #python, dst, src, mask, kind);                                                             \
    }
#define PM_REG_REDUCTION(name, python, kind, ...)                                                   \
    PM_REG_REDUCTION_FORM(name, python, kind, __VA_OPT__(__VA_ARGS__,) PM_ANY_TYPES, PM_MERGE_MODE) \
    PM_REG_REDUCTION_FORM(name, python, kind, __VA_OPT__(__VA_ARGS__,) typename T, MaskMergeMode mode)
PM_REG_REDUCTION(Reduce, reduce, kind, ReduceType kind = ReduceType::SUM)
PM_REG_REDUCTION(ReduceDataBlock, reduce_data_block, kind, ReduceType kind = ReduceType::SUM)
PM_REG_REDUCTION(PairReduceElem, pair_reduce_elem, kind, PairReduce kind = PairReduce::SUM)
PM_REG_REDUCTION(PairReduceSum, pair_reduce_elem, PairReduce::SUM)
#define PM_REG_REDUCTIONS(name, KIND)                        \
    PM_REG_REDUCTION(Reduce##name, reduce, ReduceType::KIND) \
    PM_REG_REDUCTION(Reduce##name##WithDataBlock, reduce_data_block, ReduceType::KIND)
PM_REG_REDUCTIONS(Sum, SUM) PM_REG_REDUCTIONS(Max, MAX) PM_REG_REDUCTIONS(Min, MIN)
}
