// The device's number formats on the host. They have the names that kernels know them by, since a kernel's template
// arguments reach the device's compiler as text.
#pragma once

namespace perfmodel_host {

// A float of 16 bits, which computes as a `float` and rounds to nearest, ties to even, when it is assigned.
template <int fraction_bits>
struct ShortFloat {
    static constexpr int kBias = (1 << (14 - fraction_bits)) - 1, kOne = 1 << fraction_bits;
    static constexpr int kInfinity = 0x7fff & -kOne;
    uint16_t bits;

    ShortFloat() = default;
    template <class Number, std::enable_if_t<std::is_convertible_v<Number, double>, int> = 0>
    constexpr ShortFloat(Number number) : bits(Rounded(number)) {}

    constexpr operator float() const {
        const int size = bits & 0x7fff, exponent = size / kOne;
        if (size > kInfinity) return __builtin_nanf("");
        const double value = size == kInfinity ? __builtin_inf()
            : exponent ? (size % kOne + kOne) * TwoTo(exponent - kBias - fraction_bits)
            : size * TwoTo(1 - kBias - fraction_bits);
        return bits >> 15 ? -value : value;
    }
    constexpr ShortFloat& operator+=(float other) { return *this = *this + other; }
    constexpr ShortFloat& operator-=(float other) { return *this = *this - other; }
    constexpr ShortFloat& operator*=(float other) { return *this = *this * other; }
    constexpr ShortFloat& operator/=(float other) { return *this = *this / other; }

private:
    static constexpr double TwoTo(int power) { return __builtin_bit_cast(double, uint64_t(power + 1023) << 52); }

    static constexpr uint16_t Rounded(double value) {
        const uint64_t word = __builtin_bit_cast(uint64_t, value);
        const int sign = word >> 48 & 0x8000, own_exponent = int(word >> 52 & 0x7ff) - 1023;
        if (value != value) return 0x7fff;
        if (own_exponent > kBias) return sign | kInfinity;
        const int exponent = own_exponent < 1 - kBias ? 1 - kBias : own_exponent;
        const double steps = (sign ? -value : value) * TwoTo(fraction_bits - exponent);
        const int whole = int(steps), rounds_up = steps - whole > 0.5 || (steps - whole == 0.5 && whole % 2);
        return sign | ((exponent + kBias - 1) * kOne + whole + rounds_up);
    }
};

}  // namespace perfmodel_host

struct half : perfmodel_host::ShortFloat<10> { using ShortFloat::ShortFloat; };
struct bfloat16_t : perfmodel_host::ShortFloat<7> { using ShortFloat::ShortFloat; };
using float16_t = half;
using float32_t = float;

// The host can store and name these, and cannot compute with them.
struct fp8_e4m3fn_t { uint8_t bits; };
struct fp8_e5m2_t { uint8_t bits; };
struct fp8_e8m0_t { uint8_t bits; };
struct hifloat8_t { uint8_t bits; };
struct fp4x2_e2m1_t { uint8_t bits; };
struct fp4x2_e1m2_t { uint8_t bits; };
struct int4x2_t { uint8_t bits; };
struct int4b_t { uint8_t bits; };
using float8_e4m3_t = fp8_e4m3fn_t;
using float8_e5m2_t = fp8_e5m2_t;
using float8_e8m0_t = fp8_e8m0_t;
using float4_e2m1x2_t = fp4x2_e2m1_t;
using float4_e1m2x2_t = fp4x2_e1m2_t;

namespace AscendC {
using ::fp8_e8m0_t, ::int4b_t;
template <class Part> struct Complex { Part real, imag; };
}
using complex32 = AscendC::Complex<half>;
using complex64 = AscendC::Complex<float>;
