// Number formats, and what the scalar unit computes with them.
#pragma once

using half = _Float16;
using float16_t = half;
using bfloat16_t = __bf16;
using float32_t = float;

namespace pm {
// C++ has no conversion between the two 16-bit formats.
template <typename To, typename From> PM_INLINE constexpr To converted(const From& value) {
    if constexpr (sizeof(To) == 2 && __is_floating_point(From) && sizeof(From) == 2 && !__is_same(To, From)) {
        return (To)(float)value;
    } else {
        return (To)value;
    }
}

// A format of one byte. The kernel language converts it.
template <typename Format> struct Byte {
    uint8_t __bits;
    Byte() = default;
    template <typename T, PM_IF_NUMBERS(__is_arithmetic(T))> PM_INLINE constexpr Byte(T value)
        : __bits(__builtin_is_constant_evaluated() && !value ? 0 : ask<uint8_t>("{0}.bits_of({1})", dtype<Format>,
            (float)value)) {}
    PM_INLINE operator float() const { return ask<float>("{0}.value_of({1})", dtype<Format>, __bits); }
};

template <typename Key, typename... Keys>
constexpr bool is_among(Key key, Keys... keys) { return ((key == keys) || ...); }
}

#define PM_BYTE_FORMAT(name, python) struct name : pm::Byte<name> { using Byte::Byte; }; PM_DTYPE(name, python);
PM_BYTE_FORMAT(fp8_e4m3fn_t, "ac.float8_e4m3fn")
PM_BYTE_FORMAT(fp8_e5m2_t, "ac.float8_e5m2")
PM_BYTE_FORMAT(fp8_e8m0_t, "ac.float8_e8m0")
PM_BYTE_FORMAT(hifloat8_t, "ac.hifloat8")
PM_BYTE_FORMAT(fp4x2_e2m1_t, "ac.float4_e2m1x2")
PM_BYTE_FORMAT(fp4x2_e1m2_t, "ac.float4_e1m2x2")
PM_BYTE_FORMAT(int4x2_t, "ac.int4x2")
PM_BYTE_FORMAT(int4b_t, "ac.int4x2")
using float8_e4m3_t = fp8_e4m3fn_t;
using float8_e5m2_t = fp8_e5m2_t;
using float8_e8m0_t = fp8_e8m0_t;
using float4_e2m1x2_t = fp4x2_e2m1_t;
using float4_e1m2x2_t = fp4x2_e1m2_t;
PM_DTYPE(double, "ac.float64");

namespace AscendC {
using ::int4b_t, ::fp8_e8m0_t;

template <typename T> struct Complex {
    using EleType = T;
    T real, imag;
    constexpr Complex(T real, T imag) : real(real), imag(imag) {}
    constexpr Complex() : Complex(0, 0) {}
    template <typename U> constexpr Complex(U real) : Complex(T(real), 0) {}
    constexpr bool operator==(const Complex& other) const { return real == other.real && imag == other.imag; }
};
}
PM_DTYPE(AscendC::Complex<half>, "ac.complex32");
PM_DTYPE(AscendC::Complex<float>, "ac.complex64");

template <int code> struct TypeFromId { using type = void; };
#define PM_TYPE_CODE(code, name) template <> struct TypeFromId<DT_##code> { using type = name; };
PM_TYPE_CODE(FLOAT, float) PM_TYPE_CODE(FLOAT16, half) PM_TYPE_CODE(BF16, bfloat16_t) PM_TYPE_CODE(DOUBLE, double)
PM_TYPE_CODE(INT8, int8_t) PM_TYPE_CODE(INT16, int16_t) PM_TYPE_CODE(INT32, int32_t) PM_TYPE_CODE(INT64, int64_t)
PM_TYPE_CODE(UINT8, uint8_t) PM_TYPE_CODE(UINT16, uint16_t) PM_TYPE_CODE(UINT32, uint32_t)
PM_TYPE_CODE(UINT64, uint64_t) PM_TYPE_CODE(BOOL, bool) PM_TYPE_CODE(INT4, int4b_t)
PM_TYPE_CODE(HIFLOAT8, hifloat8_t) PM_TYPE_CODE(FLOAT8_E5M2, fp8_e5m2_t)
PM_TYPE_CODE(FLOAT8_E4M3FN, fp8_e4m3fn_t) PM_TYPE_CODE(FLOAT8_E8M0, fp8_e8m0_t) PM_TYPE_CODE(FLOAT4_E2M1, fp4x2_e2m1_t)
PM_TYPE_CODE(FLOAT4_E1M2, fp4x2_e1m2_t)
// The 910B lacks these names, so its kernels may give them meanings of their own.
#if __NPU_ARCH__ != 2201
using complex32 = AscendC::Complex<half>;
using complex64 = AscendC::Complex<float>;
PM_TYPE_CODE(COMPLEX32, complex32) PM_TYPE_CODE(COMPLEX64, complex64)
#endif

inline int64_t clz(uint64_t word) { return word ? __builtin_clzll(word) : 64; }
inline int64_t bcnt1(uint64_t word) { return __builtin_popcountll(word); }
inline int64_t bcnt0(uint64_t word) { return bcnt1(~word); }
inline int64_t sff1(uint64_t word) { return word ? __builtin_ctzll(word) : -1; }
inline int64_t sff0(uint64_t word) { return sff1(~word); }
inline uint64_t sbitset1(uint64_t word, int64_t bit) { return word | 1ul << bit; }
inline uint64_t sbitset0(uint64_t word, int64_t bit) { return word & ~(1ul << bit); }

namespace AscendC {
enum class RoundMode : uint8_t {
    CAST_NONE, CAST_RINT, CAST_FLOOR, CAST_CEIL, CAST_ROUND, CAST_TRUNC, CAST_ODD, CAST_HYBRID, CAST_EVEN, CAST_ZERO,
    UNKNOWN = 255
};

template <typename T>
constexpr bool IsHalfByteDataType() { return SupportType<T, int4b_t, fp4x2_e2m1_t, fp4x2_e1m2_t>(); }
template <typename T>
struct SizeOfBits { static constexpr uint32_t value = IsHalfByteDataType<T>() ? 4 : 8 * sizeof(T); };
union NotNumUnion { float f; uint32_t i; };
union HalfUnion { half f; uint16_t i; };

constexpr uint32_t DivCeil(uint32_t dividend, uint32_t divisor) { return (dividend + divisor - 1) / divisor; }
constexpr uint32_t ConstCeil(uint32_t dividend, uint32_t divisor) { return DivCeil(dividend, divisor); }
constexpr uint32_t AlignUp(uint32_t value, uint32_t unit) { return DivCeil(value, unit) * unit; }
constexpr uint32_t Ceil(uint32_t dividend, uint32_t divisor) { return divisor ? DivCeil(dividend, divisor) : 0; }
constexpr int32_t CeilDivision(int32_t dividend, int32_t divisor) {
    return divisor ? (dividend + divisor - 1) / divisor : 0;
}

inline int64_t CountLeadingZero(uint64_t word) { return clz(word); }
inline int64_t ScalarCountLeadingZero(uint64_t word) { return clz(word); }
inline int64_t CountBitsCntSameAsSignBit(int64_t word) {
    return word == 0 || word == -1 ? -1 : clz(word ^ word >> 63) - 1;
}
template <int bit> int64_t GetBitCount(uint64_t word) { return bcnt1(bit ? word : ~word); }
template <int bit> int64_t ScalarGetCountOfValue(uint64_t word) { return GetBitCount<bit>(word); }
template <int bit> int64_t GetSFFValue(uint64_t word) { return sff1(bit ? word : ~word); }
template <int bit> int64_t ScalarGetSFFValue(uint64_t word) { return GetSFFValue<bit>(word); }

// For dividing by a multiplication, after Granlund and Montgomery. The product's high half plus the dividend, shifted
// right, is the quotient.
template <typename T> void GetUintDivMagicAndShift(T& magic, T& shift, T divisor) {
    static_assert(SupportType<T, uint32_t, uint64_t>(), "GetUintDivMagicAndShift takes uint32_t or uint64_t");
    using Wide = std::conditional_t<sizeof(T) == 4, uint64_t, unsigned __int128>;
    shift = 64 - clz(divisor) - (bcnt1(divisor) == 1);
    magic = (T)((((Wide)1 << shift) - divisor << 8 * sizeof(T)) / divisor + 1);
}

template <typename From, typename To = uint64_t> To GetScalarBitcodeValue(From value) {
    To bits{};
    __builtin_memcpy(&bits, &value, sizeof(From) < sizeof(To) ? sizeof(From) : sizeof(To));
    return bits;
}
template <typename T> half GetScalarBitcodeToHalf(T value) { return GetScalarBitcodeValue<T, half>(value); }

template <typename T> PM_INLINE float ToFloat(const T& value) { return (float)value; }
PM_INLINE bfloat16_t ToBfloat16(float value) { return (bfloat16_t)value; }
PM_INLINE bfloat16_t Cast(const float& value) { return ToBfloat16(value); }
template <typename From, typename To = float, PM_IF_NUMBERS(sizeof(From) <= 2)>
PM_INLINE To Cast(From value) { return (To)ToFloat(value); }
template <typename From, typename To, RoundMode mode> PM_INLINE To ScalarCast(From value) {
    return (To)pm::ask<double>("adapters.scalar_cast", pm::data(value), pm::dtype<From>, pm::dtype<To>, mode);
}
template <typename From, typename To, RoundMode mode> PM_INLINE To Cast(From value) {
    return ScalarCast<From, To, mode>(value);
}
}
