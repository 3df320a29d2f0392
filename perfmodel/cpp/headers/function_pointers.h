// Kernels take the addresses of these calls, so each also has the toolkit's exact signatures. The types are deduced and
// then required, so that a direct call comes here only with arguments that lose nothing on the way.
#pragma once

namespace AscendC {
template <typename Mask> constexpr bool __is_addressable_mask = __is_same(Mask, uint64_t) || __is_same(Mask, uint64_t*);
#define PM_ADDRESSABLE(name, Params, operands, ...)                                                    \
    template <typename T, typename Count, PM_IF_NUMBERS(__is_same(Count, int32_t))>                    \
    PM_INLINE void name(PM_SAME operands, const Count& count) { name(__VA_ARGS__, (int64_t)count); }   \
    template <typename T, PM_SETS_MASK, typename Mask, typename Repeats,                               \
              PM_IF_NUMBERS(__is_addressable_mask<Mask> && __is_same(Repeats, uint8_t))>               \
    PM_INLINE void name(PM_SAME operands, Mask mask, Repeats repeats, const Params& params) {          \
        name<T, setsMask>(__VA_ARGS__, mask, (int64_t)repeats, params);                                \
    }
#define PM_ADDRESSABLE_UNARY(name) PM_ADDRESSABLE(name, UnaryRepeatParams, PM_ONE_SOURCE, dst, src)
#define PM_ADDRESSABLE_BINARY(name) PM_ADDRESSABLE(name, BinaryRepeatParams, PM_TWO_SOURCES, dst, src0, src1)
PM_EACH(PM_ADDRESSABLE_UNARY, Abs, Not, Relu, Exp, Ln, Sqrt, Rsqrt, Reciprocal)
PM_EACH(PM_ADDRESSABLE_BINARY, Add, Sub, Mul, Div, Max, Min, And, Or)
}
