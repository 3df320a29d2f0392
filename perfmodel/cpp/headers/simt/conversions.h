// Conversions with a rounding mode. They are named `__FROM2TO`, with a rounding and `_sat`.
#pragma once

namespace pm {
using AscendC::RoundMode;

template <RoundMode mode> PM_INLINE float whole(float value) {
    if constexpr (mode == RoundMode::CAST_FLOOR) return __builtin_floorf(value);
    else if constexpr (mode == RoundMode::CAST_CEIL) return __builtin_ceilf(value);
    else if constexpr (mode == RoundMode::CAST_ROUND) return __builtin_roundf(value);
    else if constexpr (mode == RoundMode::CAST_TRUNC || mode == RoundMode::CAST_ZERO) return __builtin_truncf(value);
    else return __builtin_rintf(value);
}

// What is left of a value after its nearest float is taken away.
template <typename From> PM_INLINE double rounding_error(From value, double nearest) {
    if constexpr (!__is_integral(From) || sizeof(From) < 8) return (double)value - nearest;
    else return (double)(value & -2048) - nearest + (double)(value & 2047);
}

// The nearest float, or its neighbour on the value's other side.
template <typename To, RoundMode mode, typename From> PM_INLINE To to_float(From value) {
    To nearest;
    if constexpr (__is_integral(From)) nearest = (To)value;
    else nearest = (To)(float)value;
    if constexpr (is_among(mode, RoundMode::CAST_RINT, RoundMode::CAST_EVEN, RoundMode::CAST_NONE)) return nearest;
    double error = rounding_error(value, (double)nearest);
    if (!(error < 0 || error > 0)) return nearest;
    bool isOutward = (error < 0) == (value < 0);
    To other = from_bits<To>(bits_of(nearest) + (isOutward ? 1 : -1));
    bool isTie = 2 * error == (double)other - (double)nearest;
    if constexpr (mode == RoundMode::CAST_FLOOR) return error < 0 ? other : nearest;
    else if constexpr (mode == RoundMode::CAST_CEIL) return error > 0 ? other : nearest;
    else if constexpr (mode == RoundMode::CAST_ODD) return bits_of(nearest) & 1 ? nearest : other;
    else if constexpr (mode == RoundMode::CAST_ROUND) return isOutward && isTie ? other : nearest;
    else return isOutward ? nearest : other;
}

// Integers always saturate. Between equal float types, the value is rounded to a whole number.
template <typename To, RoundMode mode, bool saturates = false, typename From> PM_INLINE To convert(From value) {
    if constexpr (__is_integral(To) && __is_integral(From)) return (To)value;
    else if constexpr (__is_integral(To) || __is_same(To, From)) return (To)whole<mode>((float)value);
    else if constexpr (!saturates) return to_float<To, mode>(value);
    else {
        To result = to_float<To, mode>(value);
        return result != result ? (To)0 : from_bits<To>(bits_of(result) - __builtin_isinf((float)result));
    }
}
}

// They are templates, so that only those that a kernel uses are compiled.
#define PM_CONVERSION(name, mode, saturates, From, To)                           \
    template <typename T = From> PM_INLINE To name(pm::Pointee<T> value) {       \
        return pm::convert<To, pm::RoundMode::CAST_##mode, saturates>((T)value); \
    }
#define PM_PAIR_CONVERSION(name, mode, saturates, To, Pair)                                                    \
    template <typename T = float2> PM_INLINE Pair name(pm::Pointee<T> value) {                                 \
        constexpr auto rounding = pm::RoundMode::CAST_##mode;                                                  \
        return {pm::convert<To, rounding, saturates>(value.x), pm::convert<To, rounding, saturates>(value.y)}; \
    }
#define PM_ROUNDING(define, name, mode, ...) \
    define(name, mode, false, __VA_ARGS__) define(name##_sat, mode, true, __VA_ARGS__)
#define PM_ROUNDINGS(define, name, ...)                                                                  \
    PM_ROUNDING(define, name##_rn, RINT, __VA_ARGS__) PM_ROUNDING(define, name##_rz, TRUNC, __VA_ARGS__) \
    PM_ROUNDING(define, name##_rd, FLOOR, __VA_ARGS__) PM_ROUNDING(define, name##_ru, CEIL, __VA_ARGS__) \
    PM_ROUNDING(define, name##_rna, ROUND, __VA_ARGS__) PM_ROUNDING(define, name##_ro, ODD, __VA_ARGS__)
#define PM_TO_FLOATS(from, From)                               \
    PM_ROUNDINGS(PM_CONVERSION, __##from##2float, From, float) \
    PM_ROUNDINGS(PM_CONVERSION, __##from##2half, From, half)   \
    PM_ROUNDINGS(PM_CONVERSION, __##from##2bfloat16, From, bfloat16_t)
#define PM_TO_NUMBERS(from, From)                                \
    PM_TO_FLOATS(from, From)                                     \
    PM_ROUNDINGS(PM_CONVERSION, __##from##2int, From, int)       \
    PM_ROUNDINGS(PM_CONVERSION, __##from##2uint, From, unsigned) \
    PM_ROUNDINGS(PM_CONVERSION, __##from##2ll, From, long long)  \
    PM_ROUNDINGS(PM_CONVERSION, __##from##2ull, From, unsigned long long)
PM_TO_NUMBERS(float, float) PM_TO_NUMBERS(half, half) PM_TO_NUMBERS(bfloat16, bfloat16_t) PM_TO_FLOATS(int, int)
PM_TO_FLOATS(uint, unsigned) PM_TO_FLOATS(ll, long long) PM_TO_FLOATS(ull, unsigned long long)
PM_ROUNDINGS(PM_PAIR_CONVERSION, __float22half2, half, half2)
PM_ROUNDINGS(PM_PAIR_CONVERSION, __float22bfloat162, bfloat16_t, bfloat16x2_t)

// The two 16-bit formats, by the word for them in these names.
#define PM_SIXTEEN_BITS(name, T, Pair)                                                                         \
    PM_INLINE T __float2##name(float value) { return (T)value; }                                               \
    template <typename U> PM_INLINE float __##name##2float(U value) { return (float)pm::converted<T>(value); } \
    PM_INLINE T __ushort_as_##name(unsigned short bits) { return pm::from_bits<T>(bits); }                     \
    PM_INLINE unsigned short __##name##_as_ushort(T value) { return pm::bits_of(value); }                      \
    PM_INLINE Pair __floats2##name##2_rn(float x, float y) { return {(T)x, (T)y}; }                            \
    PM_INLINE Pair __halves2##name##2(T x, T y) { return {x, y}; }                                             \
    PM_INLINE Pair __##name##2##name##2(T value) { return {value, value}; }                                    \
    PM_INLINE float2 __##name##22float2(Pair pair) { return {(float)pair.x, (float)pair.y}; }                  \
    PM_INLINE float __low2float(Pair pair) { return (float)pair.x; }                                           \
    PM_INLINE float __high2float(Pair pair) { return (float)pair.y; }                                          \
    PM_INLINE T __low2##name(Pair pair) { return pair.x; }                                                     \
    PM_INLINE T __high2##name(Pair pair) { return pair.y; }                                                    \
    PM_INLINE Pair __low2##name##2(Pair pair) { return pair.xx; }                                              \
    PM_INLINE Pair __high2##name##2(Pair pair) { return pair.yy; }                                             \
    PM_INLINE Pair __lowhigh2highlow(Pair pair) { return pair.yx; }                                            \
    PM_INLINE Pair __lows2##name##2(Pair a, Pair b) { return {a.x, b.x}; }                                     \
    PM_INLINE Pair __highs2##name##2(Pair a, Pair b) { return {a.y, b.y}; }
PM_SIXTEEN_BITS(half, half, half2) PM_SIXTEEN_BITS(bfloat16, bfloat16_t, bfloat16x2_t)

PM_INLINE float __int_as_float(int bits) { return pm::from_bits<float>(bits); }
PM_INLINE float __uint_as_float(unsigned bits) { return pm::from_bits<float>(bits); }
PM_INLINE int __float_as_int(float value) { return pm::bits_of(value); }
PM_INLINE unsigned __float_as_uint(float value) { return pm::bits_of(value); }

// Pairs of one-byte floats are widened. Narrowing to them is not modelled, so that is only declared.
template <typename Pair> PM_INLINE float2 __hif822float2(Pair pair) { return {(float)pair.x, (float)pair.y}; }
template <typename Pair> PM_INLINE half2 __hif822half2(Pair pair) { return __float22half2_rn(__hif822float2(pair)); }
template <typename Pair> PM_INLINE float2 __e4m3x22float2(Pair pair) { return __hif822float2(pair); }
template <typename Pair> PM_INLINE float2 __e5m2x22float2(Pair pair) { return __hif822float2(pair); }
#define PM_TO_HIFLOATS(rounding) hifloat8x2_t __float22hif82_##rounding(float2), __half22hif82_##rounding(half2);
PM_EACH(PM_TO_HIFLOATS, rna, rna_sat, rh, rh_sat)
enum __asc_fp8_interpretation_t { __ASC_E4M3, __ASC_E5M2 };
enum __asc_saturation_t { __ASC_NOSAT, __ASC_SATFINITE };
using __asc_fp8x2_storage_t = unsigned short;
__asc_fp8x2_storage_t __asc_cvt_float2_to_fp8x2(float2, __asc_saturation_t, __asc_fp8_interpretation_t);

namespace AscendC::Simt {
enum class SatMode { NO_SAT, SAT };
template <typename To, typename From, RoundMode rounding, SatMode saturation = SatMode::NO_SAT>
PM_INLINE To Cast(From value) {
    return pm::convert<To, rounding, saturation == SatMode::SAT>(value);
}
}
