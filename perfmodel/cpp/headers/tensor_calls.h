// Element-wise calls on tensors. Most have a form with a count, and one with a mask, repeats and strides.
#pragma once

namespace AscendC {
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

template <typename T, typename U>
PM_INLINE void Abs(__Local<T> dst, __Local<U> src, int64_t count) { pm::call("ac.abs", dst, src, count); }
template <typename T>
PM_INLINE void Mull(__Local<T> low, __Local<T> high, __Local<T> src0, __Local<T> src1, int64_t count) {
    pm::call("ac.mull", low, high, src0, src1, count);
}

// The rest are not modelled.
#define PM_NOT_MODELLED(name) \
    template <typename T, bool... choices, typename... Rest> void name(__Local<T> dst, const Rest&... rest);
PM_EACH(PM_NOT_MODELLED, BilinearInterpolation, VectorPadding, MrgSort4, RpSort16, ProposalConcat, ProposalExtract)
}
