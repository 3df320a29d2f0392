// Arithmetic on half and bfloat16_t, and on pairs of them.
#pragma once

#define PM_OF_HALVES(name) PM_THROUGH_FLOAT(h##name, name##f) PM_THROUGH_FLOAT(h2##name, name##f)
PM_EACH(PM_OF_HALVES, cos, sin, tanh, exp, exp2, exp10, log, log2, log10, sqrt, rsqrt, floor, rint, ceil, trunc)
namespace pm { PM_INLINE float reciprocal(float x) { return 1 / x; } }
PM_THROUGH_FLOAT(hrcp, pm::reciprocal) PM_THROUGH_FLOAT(h2rcp, pm::reciprocal)
PM_THROUGH_FLOAT(__habs, fabsf) PM_THROUGH_FLOAT(__habsx2, fabsf)
template <typename T> PM_INLINE bool __hisnan(T x) { return __isnan(x); }
template <typename T> PM_INLINE bool __hisinf(T x) { return __isinf(x); }
template <typename T> PM_INLINE T __isnanx2(T x) { return pm::each([](auto value) { return value != value; }, x); }

// `result` is of the numbers `a` and `b`.
#define PM_OF_TWO_HALVES(name, result)                                                                         \
    template <typename T, PM_IF_NUMBERS(!__is_integral(T))> PM_INLINE T name(T first, pm::Pointee<T> second) { \
        return pm::each([](auto a, auto b) __attribute__((always_inline)) { return result; }, first, second);  \
    }
#define PM_HALF_ARITHMETIC(name, suffix, result) \
    PM_OF_TWO_HALVES(__h##name##suffix, result) PM_OF_TWO_HALVES(__h##name##x2##suffix, result)
PM_HALF_ARITHMETIC(add, , a + b) PM_HALF_ARITHMETIC(sub, , a - b) PM_HALF_ARITHMETIC(mul, , a * b)
PM_HALF_ARITHMETIC(div, , a / b) PM_HALF_ARITHMETIC(max, , pm::larger(a, b))
PM_HALF_ARITHMETIC(max, _nan, a < b || b != b ? b : a) PM_HALF_ARITHMETIC(min, , pm::smaller(a, b))
PM_HALF_ARITHMETIC(min, _nan, b < a || b != b ? b : a)
template <typename T> PM_INLINE T __hneg(T x) { return -x; }
template <typename T> PM_INLINE T __hnegx2(T x) { return -x; }
template <typename T> PM_INLINE T __hfma(T a, pm::Pointee<T> b, pm::Pointee<T> c) { return __fma(a, b, c); }
template <typename T> PM_INLINE T __hfmax2(T a, T b, T c) { return __fma(a, b, c); }
template <typename T> PM_INLINE T __hfma_relu(T a, pm::Pointee<T> b, pm::Pointee<T> c) {
    return __hmax_nan(__fma(a, b, c), T{});
}
template <typename T> PM_INLINE T __hfmax2_relu(T a, T b, T c) { return __hfma_relu(a, b, c); }

// Each pair is a complex number.
template <typename T> PM_INLINE T __hcmadd(T a, T b, T c) {
    return __fma(T{-a.y, a.y}, T{b.y, b.x}, __fma(T{a.x, a.x}, b, c));
}

// A comparison of numbers, of both halves of pairs, and of each half as 1 or 0, or as 16 bits of a mask.
#define PM_HALF_COMPARISON(name, result)                                                     \
    template <typename T> PM_INLINE bool __h##name(T a, pm::Pointee<T> b) { return result; } \
    template <typename T> PM_INLINE bool __hb##name##x2(T a, T b) {                          \
        return __h##name(a.x, b.x) & __h##name(a.y, b.y);                                    \
    }                                                                                        \
    PM_OF_TWO_HALVES(__h##name##x2, result)                                                  \
    template <typename T> PM_INLINE uint32_t __h##name##x2_mask(T a, T b) {                  \
        return 0xFFFFu * __h##name(a.x, b.x) | 0xFFFF0000u * __h##name(a.y, b.y);            \
    }
PM_HALF_COMPARISON(eq, a == b) PM_HALF_COMPARISON(ne, (a < b) | (a > b)) PM_HALF_COMPARISON(lt, a < b)
PM_HALF_COMPARISON(le, a <= b) PM_HALF_COMPARISON(gt, a > b) PM_HALF_COMPARISON(ge, a >= b)
PM_HALF_COMPARISON(equ, !((a < b) | (a > b))) PM_HALF_COMPARISON(neu, a != b) PM_HALF_COMPARISON(ltu, !(a >= b))
PM_HALF_COMPARISON(leu, !(a > b)) PM_HALF_COMPARISON(gtu, !(a <= b)) PM_HALF_COMPARISON(geu, !(a < b))
