// Vector calls on tensors. Most have a form with a count, and one with a mask, repeats and strides.
#pragma once

namespace AscendC {
// The fields that this architecture's instructions do not read.
struct __RepeatModes { uint32_t blockNumber = DEFAULT_BLK_NUM; bool repeatStrideMode = false, strideSizeMode = false; };

struct BinaryRepeatParams : __RepeatModes {
    int64_t dstBlkStride = 1, src0BlkStride = 1, src1BlkStride = 1, dstRepStride = 8, src0RepStride = 8,
        src1RepStride = 8;
    constexpr BinaryRepeatParams() {}
    constexpr BinaryRepeatParams(int64_t dstBlock, int64_t src0Block, int64_t src1Block, int64_t dst, int64_t src0,
                                 int64_t src1)
        : dstBlkStride(dstBlock), src0BlkStride(src0Block), src1BlkStride(src1Block), dstRepStride(dst),
        src0RepStride(src0),
          src1RepStride(src1) {}
    PM_INLINE void __pass() const {
        pm::pass_as("ac.BinaryRepeatParams", dstBlkStride, src0BlkStride, src1BlkStride, dstRepStride, src0RepStride,
                    src1RepStride);
    }
};

struct UnaryRepeatParams : __RepeatModes {
    int64_t dstBlkStride = 1, srcBlkStride = 1, dstRepStride = 8, srcRepStride = 8;
    bool halfBlock = false;
    constexpr UnaryRepeatParams() {}
    constexpr UnaryRepeatParams(int64_t dstBlock, int64_t srcBlock, int64_t dst, int64_t src, bool half = false)
        : dstBlkStride(dstBlock), srcBlkStride(srcBlock), dstRepStride(dst), srcRepStride(src), halfBlock(half) {}
    PM_INLINE void __pass() const {
        pm::pass_as("ac.UnaryRepeatParams", dstBlkStride, srcBlkStride, dstRepStride, srcRepStride);
    }
};

struct BrcbRepeatParams : __RepeatModes {
    int64_t dstBlkStride = 1, dstRepStride = 8;
    constexpr BrcbRepeatParams() {}
    constexpr BrcbRepeatParams(int64_t block, int64_t repeat) : dstBlkStride(block), dstRepStride(repeat) {}
    PM_INLINE void __pass() const { pm::pass_as("ac.BrcbRepeatParams", dstBlkStride, dstRepStride); }
};
struct GatherRepeatParams : BrcbRepeatParams {
    using BrcbRepeatParams::BrcbRepeatParams;
    PM_INLINE void __pass() const { pm::pass_as("ac.GatherRepeatParams", dstBlkStride, dstRepStride); }
};

struct CopyRepeatParams {
    int64_t dstStride = 0, srcStride = 0, dstRepeatSize = 8, srcRepeatSize = 8;
    constexpr CopyRepeatParams() {}
    constexpr CopyRepeatParams(int64_t dstBlock, int64_t srcBlock, int64_t dst, int64_t src)
        : dstStride(dstBlock), srcStride(srcBlock), dstRepeatSize(dst), srcRepeatSize(src) {}
    PM_INLINE void __pass() const {
        pm::pass_as("ac.CopyRepeatParams", dstStride, srcStride, dstRepeatSize, srcRepeatSize);
    }
};

struct GatherMaskParams {
    int64_t src0BlockStride = 1, repeatTimes = 0, src0RepeatStride = 8, src1RepeatStride = 8;
    constexpr GatherMaskParams() {}
    constexpr GatherMaskParams(int64_t block, int64_t repeats, int64_t src0, int64_t src1)
        : src0BlockStride(block), repeatTimes(repeats), src0RepeatStride(src0), src1RepeatStride(src1) {}
    PM_INLINE void __pass() const {
        pm::pass_as("ac.GatherMaskParams", src0BlockStride, repeatTimes, src0RepeatStride, src1RepeatStride);
    }
};

struct BinaryDefaultType {};
struct BinaryConfig { int8_t scalarTensorIndex = 1; };
constexpr BinaryConfig DEFAULT_BINARY_CONFIG;

// The end of a call by repeats, as parameters and as arguments. `Mask` is the last template parameter.
#define PM_REPEATS(Params) const Mask& mask, int64_t repeats, const Params& params
#define PM_REPEATED pm::lanes(mask), repeats, params, pm::kw::is_set_mask(setsMask)
#define PM_SETS_MASK bool setsMask = true

// Both forms of a call. `types` and `operands` are in brackets, and what follows them are its first arguments.
#define PM_BOTH_FORMS(name, python, Params, types, operands, ...)                                                     \
    template <PM_SAME types> PM_INLINE void name(PM_SAME operands, int64_t count) {                                   \
        pm::call("ac." #python, __VA_ARGS__, count);                                                                  \
    }                                                                                                                 \
    template <PM_SAME types, PM_SETS_MASK, typename Mask> PM_INLINE void name(PM_SAME operands, PM_REPEATS(Params)) { \
        pm::call("ac." #python, __VA_ARGS__, PM_REPEATED);                                                            \
    }
#define PM_ONE_SOURCE (__Local<T> dst, __Local<T> src)
#define PM_TWO_SOURCES (__Local<T> dst, __Local<T> src0, __Local<T> src1)

#define PM_UNARY(name, python) PM_BOTH_FORMS(name, python, UnaryRepeatParams, (typename T), PM_ONE_SOURCE, dst, src)
PM_UNARY(Abs, abs) PM_UNARY(Neg, neg) PM_UNARY(Not, bitwise_not) PM_UNARY(Relu, relu)

#define PM_BINARY(name, python) \
    PM_BOTH_FORMS(name, python, BinaryRepeatParams, (typename T), PM_TWO_SOURCES, dst, src0, src1)
PM_BINARY(Add, add) PM_BINARY(Sub, sub) PM_BINARY(Mul, mul) PM_BINARY(Max, max) PM_BINARY(Min, min)
PM_BINARY(And, bitwise_and) PM_BINARY(Or, bitwise_or) PM_BINARY(AddRelu, add_relu) PM_BINARY(SubRelu, sub_relu)
PM_BINARY(FusedMulAdd, fused_mul_add) PM_BINARY(FusedMulAddRelu, fused_mul_add_relu)
PM_BINARY(MulAddRelu, fused_mul_add_relu) PM_BINARY(Prelu, prelu) PM_BINARY(AbsSub, abs_sub)
PM_BINARY(FusedAbsSub, abs_sub)

#define PM_WIDENING(name, python)                                             \
    PM_BOTH_FORMS(name, python, BinaryRepeatParams, (typename T, typename U), \
                  (__Local<T> dst, __Local<U> src0, __Local<U> src1), dst, src0, src1)
PM_WIDENING(MulAddDst, mul_add_dst) PM_WIDENING(AddDeqRelu, add_deq_relu) PM_WIDENING(ExpSub, exp_sub)
PM_WIDENING(FusedExpSub, exp_sub) PM_WIDENING(MulCast, mul_cast) PM_WIDENING(AddReluCast, add_relu_cast)
PM_WIDENING(SubReluCast, sub_relu_cast)
template <bool setsMask, typename Mask>
PM_INLINE void AddDeqRelu(__Local<half> dst, __Local<int32_t> src0, __Local<int32_t> src1,
                          PM_REPEATS(BinaryRepeatParams)) {
    AddDeqRelu<half, int32_t, setsMask>(dst, src0, src1, mask, repeats, params);
}

#define PM_WITH_PRECISION(name, NAME, python, Params, operands, ...)                                         \
    template <typename T, const name##Config& config = DEFAULT_##NAME##_CONFIG>                              \
    PM_INLINE void name(PM_SAME operands, int64_t count) {                                                   \
        pm::call("ac." #python, __VA_ARGS__, count, pm::kw::algo(PM_CONSTANT(config.algo)));                 \
    }                                                                                                        \
    template <typename T, PM_SETS_MASK, const name##Config& config = DEFAULT_##NAME##_CONFIG, typename Mask> \
    PM_INLINE void name(PM_SAME operands, PM_REPEATS(Params)) {                                              \
        pm::call("ac." #python, __VA_ARGS__, PM_REPEATED, pm::kw::algo(PM_CONSTANT(config.algo)));           \
    }
#define PM_ELEMENTARY(name, NAME, python) \
    PM_WITH_PRECISION(name, NAME, python, UnaryRepeatParams, PM_ONE_SOURCE, dst, src)
PM_ELEMENTARY(Exp, EXP, exp) PM_ELEMENTARY(Ln, LN, ln) PM_ELEMENTARY(Sqrt, SQRT, sqrt)
PM_ELEMENTARY(Rsqrt, RSQRT, rsqrt) PM_ELEMENTARY(Reciprocal, RECIPROCAL, reciprocal)
PM_WITH_PRECISION(Div, DIV, div, BinaryRepeatParams, PM_TWO_SOURCES, dst, src0, src1)

// The scalar may come first, or be the first element of a tensor. `config` then says which source it is.
template <typename A, typename B> struct __ElementOf;
template <typename A, typename T> struct __ElementOf<A, LocalTensor<T>> { using type = T; };
template <typename T, typename B> struct __ElementOf<LocalTensor<T>, B> { using type = T; };
template <typename T, typename U> struct __ElementOf<LocalTensor<T>, LocalTensor<U>> { using type = T; };
template <typename A, typename B> using __Element = typename __ElementOf<A, B>::type;
#define PM_EITHER_SCALAR pm::operand<__Element<A, B>>(src0), pm::operand<__Element<A, B>>(src1)
#define PM_SCALAR_CONFIG const BinaryConfig& config = DEFAULT_BINARY_CONFIG
#define PM_SCALAR_INDEX pm::kw::scalar_tensor_index(PM_CONSTANT(config.scalarTensorIndex))
#define PM_SCALAR_FORMS(name, python, ...)                                                             \
    template <__VA_ARGS__, typename D, typename A, typename B>                                         \
    PM_INLINE void name(__Local<D> dst, const A& src0, const B& src1, int64_t count) {                 \
        pm::call("ac." #python, dst, PM_EITHER_SCALAR, count, setsMask, PM_SCALAR_INDEX);              \
    }                                                                                                  \
    template <__VA_ARGS__, typename D, typename A, typename B, typename Mask>                          \
    PM_INLINE void name(__Local<D> dst, const A& src0, const B& src1, PM_REPEATS(UnaryRepeatParams)) { \
        pm::call("ac." #python, dst, PM_EITHER_SCALAR, PM_REPEATED, PM_SCALAR_INDEX);                  \
    }
#define PM_WITH_SCALAR(name, python)                                                              \
    PM_SCALAR_FORMS(name, python, typename T = BinaryDefaultType, PM_SETS_MASK, PM_SCALAR_CONFIG) \
    PM_SCALAR_FORMS(name, python, typename T, typename U, PM_SETS_MASK, PM_SCALAR_CONFIG)
PM_WITH_SCALAR(Adds, adds) PM_WITH_SCALAR(Subs, subs) PM_WITH_SCALAR(Muls, muls) PM_WITH_SCALAR(Divs, divs)
PM_WITH_SCALAR(Maxs, maxs) PM_WITH_SCALAR(Mins, mins) PM_WITH_SCALAR(Ands, ands) PM_WITH_SCALAR(Ors, ors)

// Shifts also take a tensor of counts.
#define PM_SCALAR_LAST_FORMS(name, python, rounding, ...)                                               \
    template <__VA_ARGS__, PM_SETS_MASK, typename D, typename S, typename B>                            \
    PM_INLINE void name(__Local<D> dst, __Local<S> src, const B& scalar, int64_t count) {               \
        pm::call("ac." #python, dst, src, pm::operand<S>(scalar), count, setsMask);                     \
    }                                                                                                   \
    template <__VA_ARGS__, PM_SETS_MASK, typename D, typename S, typename B, typename Mask>             \
    PM_INLINE void name(__Local<D> dst, __Local<S> src, const B& scalar, PM_REPEATS(UnaryRepeatParams), \
                        bool rounds = false) {                                                          \
        pm::call("ac." #python, dst, src, pm::operand<S>(scalar), PM_REPEATED PM_SAME rounding);        \
    }
#define PM_SCALAR_LAST(name, python, ...)                                \
    PM_SCALAR_LAST_FORMS(name, python, (__VA_ARGS__), typename T = void) \
    PM_SCALAR_LAST_FORMS(name, python, (__VA_ARGS__), typename T, typename U)
PM_SCALAR_LAST(LeakyRelu, leaky_relu) PM_SCALAR_LAST(Axpy, axpy) PM_SCALAR_LAST(ShiftLeft, shift_left)
PM_SCALAR_LAST(ShiftRight, shift_right, , pm::kw::round_en(rounds))

PM_BOTH_FORMS(Cast, cast, UnaryRepeatParams, (typename T, typename U), (__Local<T> dst, __Local<U> src, RoundMode mode),
              dst, src, mode)
template <typename T, RoundMode mode> PM_INLINE void Truncate(__Local<T> dst, __Local<T> src, int64_t count) {
    pm::call("ac.truncate", dst, src, count, mode);
}
PM_INLINE void SetDeqScale(half scale) { pm::call("ac.set_deq_scale", scale); }

template <typename T, typename Value = T> PM_INLINE void Duplicate(__Local<T> dst, const Value& value, int64_t count) {
    pm::call("ac.duplicate", dst, pm::operand<T>(value), count);
}
template <typename T, PM_SETS_MASK, typename Value, typename Mask>
PM_INLINE void Duplicate(__Local<T> dst, const Value& value, const Mask& mask, int64_t repeats, int64_t block,
                         int64_t repeat) {
    pm::call("ac.duplicate", dst, pm::operand<T>(value), pm::lanes(mask), repeats, block, repeat,
             pm::kw::is_set_mask(setsMask));
}
template <typename T, typename Value> PM_INLINE void CreateVecIndex(__Local<T> dst, const Value& first, int64_t count) {
    pm::call("ac.create_vec_index", dst, pm::operand<T>(first), count);
}
template <typename T, typename Value, typename Mask>
PM_INLINE void CreateVecIndex(__Local<T> dst, const Value& first, const Mask& mask, int64_t repeats, int64_t block,
                              int64_t repeat) {
    pm::call("ac.create_vec_index", dst, pm::operand<T>(first), pm::lanes(mask), repeats, block, repeat);
}
template <typename T>
PM_INLINE void Brcb(__Local<T> dst, __Local<T> src, int64_t repeats, const BrcbRepeatParams& params) {
    pm::call("ac.brcb", dst, src, repeats, params);
}
PM_BOTH_FORMS(Copy, copy, CopyRepeatParams, (typename T), PM_ONE_SOURCE, dst, src)
template <typename T, bool setsMask>
PM_INLINE void Copy(__Local<T> dst, __Local<T> src, int64_t count) { Copy(dst, src, count); }

PM_BOTH_FORMS(Compare, compare, BinaryRepeatParams, (typename T, typename U),
              (__Local<U> dst, __Local<T> src0, __Local<T> src1, CMPMODE mode), dst, src0, src1, mode)
#define PM_COMPARE_SCALAR(name)                                                                                      \
    template <typename T = void, typename U = void, PM_SETS_MASK, PM_SCALAR_CONFIG, typename D, typename A,          \
              typename B>                                                                                            \
    PM_INLINE void name(__Local<D> dst, const A& src0, const B& src1, CMPMODE mode, int64_t count) {                 \
        pm::call("ac.compares", dst, PM_EITHER_SCALAR, mode, count, PM_SCALAR_INDEX);                                \
    }                                                                                                                \
    template <typename T = void, typename U = void, PM_SETS_MASK, PM_SCALAR_CONFIG, typename D, typename A,          \
              typename B, typename Mask>                                                                             \
    PM_INLINE void name(__Local<D> dst, const A& src0, const B& src1, CMPMODE mode, PM_REPEATS(UnaryRepeatParams)) { \
        pm::call("ac.compares", dst, PM_EITHER_SCALAR, mode, PM_REPEATED, PM_SCALAR_INDEX);                          \
    }
PM_EACH(PM_COMPARE_SCALAR, Compares, CompareScalar)

// Two tensors are both whole ones, unless a config is given.
#define PM_SELECT(head, last, ...)                                                                        \
    template <PM_SAME head, typename D, typename Bits, typename A, typename B, typename Mask = int>       \
    PM_INLINE void Select(__Local<D> dst, __Local<Bits> bits, const A& src0, const B& src1, SELMODE mode, \
                          PM_SAME last) {                                                                 \
        pm::call("ac.select", dst, bits, PM_EITHER_SCALAR, mode, __VA_ARGS__);                            \
    }
PM_SELECT((typename T = void, typename U = void), (int64_t count), count)
PM_SELECT((typename T, typename U, const BinaryConfig& config), (int64_t count), count, PM_SCALAR_INDEX)
PM_SELECT((typename T = void, typename U = void, PM_SETS_MASK), (PM_REPEATS(BinaryRepeatParams)), PM_REPEATED)
PM_SELECT((typename T, typename U, bool setsMask, const BinaryConfig& config), (PM_REPEATS(BinaryRepeatParams)),
          PM_REPEATED,
          PM_SCALAR_INDEX)

#define PM_WEAVE(name, python)                                                                               \
    template <typename T>                                                                                    \
    PM_INLINE void name(__Local<T> dst0, __Local<T> dst1, __Local<T> src0, __Local<T> src1, int64_t count) { \
        pm::call("ac." #python, dst0, dst1, src0, src1, count);                                              \
    }
PM_WEAVE(Interleave, interleave) PM_WEAVE(DeInterleave, deinterleave)
template <typename T> PM_INLINE void DeInterleave(__Local<T> dst0, __Local<T> dst1, __Local<T> src, int64_t count) {
    pm::call("ac.deinterleave", dst0, dst1, src, pm::kw::count(count));
}

#define PM_INDEXED(name, python)                                                                                   \
    template <typename T>                                                                                          \
    PM_INLINE void name(__Local<T> dst, __Local<T> src, __Local<uint32_t> offsets, int64_t base, int64_t count) {  \
        pm::call("ac." #python, dst, src, offsets, base, count);                                                   \
    }                                                                                                              \
    template <typename T, typename Mask>                                                                           \
    PM_INLINE void name(__Local<T> dst, __Local<T> src, __Local<uint32_t> offsets, int64_t base, const Mask& mask, \
                        int64_t repeats, int64_t stride) {                                                         \
        pm::call("ac." #python, dst, src, offsets, base, pm::lanes(mask), repeats, stride);                        \
    }
PM_INDEXED(Gather, gather) PM_INDEXED(Scatter, scatter)

// Both versions are one instruction on this architecture.
enum class GatherMaskMode : uint8_t { VERSION_V1, VERSION_V2 };
constexpr GatherMaskMode defaultGatherMaskMode = GatherMaskMode::VERSION_V1,
    defaultGahterMaskMode = defaultGatherMaskMode;
#define PM_GATHER_MASK(Pattern, ...)                                                                      \
    template <__VA_ARGS__, GatherMaskMode version = defaultGatherMaskMode>                                \
    PM_INLINE void GatherMask(__Local<T> dst, __Local<T> src, Pattern pattern, bool counts, int64_t mask, \
                              const GatherMaskParams& params, uint64_t& kept) {                           \
        kept = pm::ask<uint64_t>("ac.gather_mask", dst, src, pattern, counts, mask, params);              \
    }
PM_GATHER_MASK(uint8_t, typename T) PM_GATHER_MASK(__Local<U>, typename T, typename U)

#define PM_WITH_WORK __Local<T> dst, __Local<T> src, __Local<T> work
template <typename T, PM_SETS_MASK> PM_INLINE void ReduceSum(PM_WITH_WORK, int64_t count) {
    pm::call("ac.reduce_sum", dst, src, work, count, pm::kw::is_set_mask(setsMask));
}
template <typename T, typename Mask>
PM_INLINE void ReduceSum(PM_WITH_WORK, const Mask& mask, int64_t repeats, int64_t stride) {
    pm::call("ac.reduce_sum", dst, src, work, pm::lanes(mask), repeats, stride);
}
#define PM_EXTREME(name, python)                                                                               \
    template <typename T> PM_INLINE void name(PM_WITH_WORK, int64_t count, bool index = false) {               \
        pm::call("ac." #python, dst, src, work, count, pm::kw::cal_index(index));                              \
    }                                                                                                          \
    template <typename T, typename Mask>                                                                       \
    PM_INLINE void name(PM_WITH_WORK, const Mask& mask, int64_t repeats, int64_t stride, bool index = false) { \
        pm::call("ac." #python, dst, src, work, pm::lanes(mask), repeats, stride, index);                      \
    }
PM_EXTREME(ReduceMax, reduce_max) PM_EXTREME(ReduceMin, reduce_min)

#define PM_STRIDES int64_t dstRepeat, int64_t srcBlock, int64_t srcRepeat
#define PM_ORDER ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX
#define PM_EACH_REPEAT(name, python)                                                                                  \
    template <typename T, PM_SETS_MASK, typename U = T, typename Mask>                                                \
    PM_INLINE void name(__Local<U> dst, __Local<T> src, const Mask& mask, int64_t repeats, PM_STRIDES, PM_ORDER) {    \
        pm::call("ac." #python, dst, src, pm::lanes(mask), repeats, dstRepeat, srcBlock, srcRepeat, order, setsMask); \
    }
PM_EACH_REPEAT(WholeReduceSum, whole_reduce_sum) PM_EACH_REPEAT(WholeReduceMax, whole_reduce_max)
PM_EACH_REPEAT(WholeReduceMin, whole_reduce_min)
#define PM_EACH_BLOCK(name, python)                                                                      \
    template <typename T, PM_SETS_MASK, typename Mask>                                                   \
    PM_INLINE void name(__Local<T> dst, __Local<T> src, int64_t repeats, const Mask& mask, PM_STRIDES) { \
        pm::call("ac." #python, dst, src, repeats, pm::lanes(mask), dstRepeat, srcBlock, srcRepeat,      \
                 pm::kw::is_set_mask(setsMask));                                                         \
    }
PM_EACH_BLOCK(BlockReduceSum, block_reduce_sum) PM_EACH_BLOCK(BlockReduceMax, block_reduce_max)
PM_EACH_BLOCK(BlockReduceMin, block_reduce_min) PM_EACH_BLOCK(PairReduceSum, pair_reduce_sum)
template <typename T, PM_SETS_MASK, typename U = T>
PM_INLINE void RepeatReduceSum(__Local<U> dst, __Local<T> src, int64_t repeats, int64_t mask, int64_t dstBlock,
                               int64_t srcBlock,
                               int64_t dstRepeat, int64_t srcRepeat) {
    pm::call("ac.repeat_reduce_sum", dst, src, repeats, mask, dstBlock, srcBlock, dstRepeat, srcRepeat,
             pm::kw::is_set_mask(setsMask));
}
#define PM_BY_KIND(name, python, order_parameter, ...)                                              \
    template <ReduceType kind, typename T, typename U, PM_SETS_MASK, typename Mask>                 \
    PM_INLINE void name(__Local<T> dst, __Local<U> src, const Mask& mask, int64_t repeats,          \
                        PM_STRIDES PM_SAME order_parameter) {                                       \
        pm::call("ac." #python, dst, src, pm::lanes(mask), repeats, dstRepeat, srcBlock, srcRepeat, \
                 __VA_OPT__(__VA_ARGS__,)                                                           \
                 pm::kw::reduce_type(kind), pm::kw::is_set_mask(setsMask));                         \
    }
PM_BY_KIND(ReduceRepeat, reduce_repeat, (, PM_ORDER), order) PM_BY_KIND(ReduceDataBlock, reduce_data_block, ())
PM_BY_KIND(ReducePairElem, reduce_pair_elem, ())

// The bits of the extremes of T, for its fraction's width.
template <typename T> struct NumericLimits {
    using __Bits = typename pm::Unsigned<sizeof(T)>::type;
    static constexpr bool __is_float = __is_floating_point(T);
    static constexpr __Bits __sign = __Bits(1) << (8 * sizeof(T) - 1);
    static constexpr __Bits __smallest_normal = __Bits(1ul << (sizeof(T) == 4 ? 23 : __is_same(T, half) ? 10 : 7));
    static constexpr __Bits __infinity = __sign - __smallest_normal;
    static constexpr T __from(__Bits bits) { return __builtin_bit_cast(T, bits); }
#define PM_LIMIT(name, bits, whole)                    \
    static constexpr T name() {                        \
        if constexpr (__is_float) return __from(bits); \
        else return std::numeric_limits<T>::whole();   \
    }                                                  \
    PM_INLINE static void name(__Local<T> dst, int64_t count) { Duplicate(dst, name(), count); }
    PM_LIMIT(Max, __infinity - 1, max) PM_LIMIT(Lowest, __sign | (__infinity - 1), lowest)
    PM_LIMIT(Min, __smallest_normal, min)
    PM_LIMIT(Infinity, __infinity, infinity) PM_LIMIT(NegativeInfinity, __sign | __infinity, infinity)
    PM_LIMIT(QuietNaN, __infinity | __smallest_normal >> 1, quiet_NaN) PM_LIMIT(DeNormMin, 1, denorm_min)
    PM_LIMIT(SignalingNaN, __infinity | __smallest_normal >> 2, signaling_NaN)
};

// The rest are not modelled.
struct VdeqInfo { VdeqInfo() = default; VdeqInfo(const float* scales, const int16_t* offsets, const bool* signs); };
template <typename T> void Mull(__Local<T> low, __Local<T> high, __Local<T> src0, __Local<T> src1, uint32_t count);
template <typename T, typename U>
PM_INLINE void Abs(__Local<T> dst, __Local<U> src, int64_t count) { pm::call("ac.abs", dst, src, count); }
#define PM_MULS_CAST(name)                                                                                \
    template <typename T = void, typename U = void, PM_SCALAR_CONFIG, typename D, typename A, typename B> \
    void name(__Local<D> dst, const A& src0, const B& src1, uint32_t count);
PM_EACH(PM_MULS_CAST, MulsCast, FusedMulsCast)
#define PM_DEQUANTISING_CAST(name)                                                                                \
    template <typename T, typename U, bool... choices> void name(__Local<T> dst, __Local<U> src, uint32_t count); \
    template <typename T, typename U, bool... choices, typename Mask>                                             \
    void name(__Local<T> dst, __Local<U> src, PM_REPEATS(UnaryRepeatParams));
PM_EACH(PM_DEQUANTISING_CAST, CastDeq, CastDequant)
PM_INLINE void SetDeqScale(float scale, int16_t offset, bool isSigned) {
    __pm_unsupported("SetDeqScale with an offset");
}
template <typename T>
PM_INLINE void SetDeqScale(__Local<T> table, const VdeqInfo& info) { __pm_unsupported("SetDeqScale with a table"); }
#define PM_NOT_MODELLED(name) \
    template <typename T, bool... choices, typename... Rest> void name(__Local<T> dst, const Rest&... rest);
PM_EACH(PM_NOT_MODELLED, BilinearInterpolation, VectorPadding, MrgSort4, RpSort16, ProposalConcat, ProposalExtract)
template <typename T, typename... Index> void GetReduceMaxMinCount(T& value, Index&... index);
template <typename T, typename... Index> void GetReduceRepeatMaxMinSpr(T& value, Index&... index);
}
