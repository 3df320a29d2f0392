// Short vectors.
#pragma once

#define PM_SHORT_VECTORS(name, T)                                         \
    typedef T name##2 __attribute__((ext_vector_type(2)));                \
    typedef T name##3 __attribute__((ext_vector_type(3)));                \
    typedef T name##4 __attribute__((ext_vector_type(4)));                \
    PM_INLINE name##2 make_##name##2(T x, T y) { return {x, y}; }         \
    PM_INLINE name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
    PM_INLINE name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
PM_SHORT_VECTORS(char, signed char) PM_SHORT_VECTORS(uchar, unsigned char) PM_SHORT_VECTORS(short, short)
PM_SHORT_VECTORS(ushort, unsigned short) PM_SHORT_VECTORS(int, int) PM_SHORT_VECTORS(uint, unsigned)
PM_SHORT_VECTORS(long, long) PM_SHORT_VECTORS(ulong, unsigned long) PM_SHORT_VECTORS(longlong, long long)
PM_SHORT_VECTORS(ulonglong, unsigned long long) PM_SHORT_VECTORS(float, float)

typedef half half2 __attribute__((ext_vector_type(2)));
typedef bfloat16_t bfloat16x2_t __attribute__((ext_vector_type(2)));
struct hifloat8x2_t { hifloat8_t x, y; };
struct float8_e4m3x2_t { fp8_e4m3fn_t x, y; };
struct float8_e5m2x2_t { fp8_e5m2_t x, y; };
PM_INLINE half2 make_half2(half x, half y) { return {x, y}; }
PM_INLINE bfloat16x2_t make_bfloat162(bfloat16_t x, bfloat16_t y) { return {x, y}; }

namespace pm {
template <typename T> constexpr bool is_pair = __is_same(T, half2) || __is_same(T, bfloat16x2_t);

// Applies a function to numbers, or to each half of pairs of them.
template <typename Function, typename T, typename... Rest> PM_INLINE T each(Function function, T first, Rest... rest) {
    if constexpr (is_pair<T>) return {each(function, first.x, rest.x...), each(function, first.y, rest.y...)};
    else return (T)function(first, rest...);
}

// A number wins over NaN.
template <typename T> PM_INLINE T larger(T a, T b) {
    return each([](auto x, auto y) { return x < y || x != x ? y : x; }, a, b);
}
template <typename T> PM_INLINE T smaller(T a, T b) {
    return each([](auto x, auto y) { return y < x || x != x ? y : x; }, a, b);
}
}
