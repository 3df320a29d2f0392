// Operations on the bits of integers.
#pragma once

template <typename T> PM_INLINE int32_t __popc(T word) { return __builtin_popcountll((std::make_unsigned_t<T>)word); }
template <typename T> PM_INLINE int32_t __ffs(T word) { return __builtin_ffsll((std::make_unsigned_t<T>)word); }
template <typename T> PM_INLINE int32_t __clz(T word) {
    return __builtin_clzg((std::make_unsigned_t<T>)word, int(8 * sizeof(T)));
}
template <typename T> PM_INLINE T __brev(T word) {
    return __builtin_bitreverse64((std::make_unsigned_t<T>)word) >> (64 - 8 * sizeof(T));
}

// Each four bits of `selectors` choose one of the eight bytes.
PM_INLINE uint32_t __byte_perm(uint32_t low, uint32_t high, uint32_t selectors) {
    uint64_t bytes = (uint64_t)high << 32 | low;
    auto chosen = [=](int place) { return uint32_t(bytes >> 8 * (selectors >> 4 * place & 7) & 0xFF) << 8 * place; };
    return chosen(0) | chosen(1) | chosen(2) | chosen(3);
}

PM_INLINE int32_t __mulhi(int32_t a, int32_t b) { return (int64_t)a * b >> 32; }
PM_INLINE uint32_t __umulhi(uint32_t a, uint32_t b) { return (uint64_t)a * b >> 32; }
PM_INLINE long long __mul64hi(long long a, long long b) { return (__int128)a * b >> 64; }
PM_INLINE unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return (unsigned __int128)a * b >> 64;
}
PM_INLINE long long __mul_i32toi64(int32_t a, int32_t b) { return (long long)a * b; }
PM_INLINE unsigned long long __mul_i32toi64(uint32_t a, uint32_t b) { return (unsigned long long)a * b; }
PM_INLINE int32_t __mul24(int32_t a, int32_t b) { return (a << 8 >> 8) * (b << 8 >> 8); }
PM_INLINE uint32_t __umul24(uint32_t a, uint32_t b) { return (a & 0xFFFFFF) * (b & 0xFFFFFF); }
PM_INLINE uint32_t __sad(int32_t a, int32_t b, uint32_t sum) { return sum + (a < b ? b - a : a - b); }
PM_INLINE uint32_t __usad(uint32_t a, uint32_t b, uint32_t sum) { return sum + (a < b ? b - a : a - b); }
PM_INLINE int32_t __hadd(int32_t a, int32_t b) { return ((int64_t)a + b) >> 1; }
PM_INLINE int32_t __rhadd(int32_t a, int32_t b) { return ((int64_t)a + b + 1) >> 1; }
PM_INLINE uint32_t __uhadd(uint32_t a, uint32_t b) { return ((uint64_t)a + b) >> 1; }
PM_INLINE uint32_t __urhadd(uint32_t a, uint32_t b) { return ((uint64_t)a + b + 1) >> 1; }

// These are templates, so that a kernel's own functions of the same names win.
#define PM_EXTREMES(prefix, T)                                                             \
    template <typename = void> PM_INLINE T prefix##max(T a, T b) { return a < b ? b : a; } \
    template <typename = void> PM_INLINE T prefix##min(T a, T b) { return b < a ? b : a; }
PM_EXTREMES(u, unsigned) PM_EXTREMES(ll, long long) PM_EXTREMES(ull, unsigned long long)

namespace AscendC::Simt {
template <typename T> PM_INLINE int32_t Popc(T word) { return __popc(word); }
template <typename T> PM_INLINE int32_t Ffs(T word) { return __ffs(word); }
template <typename T> PM_INLINE int32_t Clz(T word) { return __clz(word); }
template <typename T> PM_INLINE T Brev(T word) { return __brev(word); }
template <typename T> PM_INLINE T BytePerm(T low, T high, T selectors) { return __byte_perm(low, high, selectors); }
template <typename T> PM_INLINE T MulHi(T a, T b) {
    if constexpr (sizeof(T) == 8) return __is_signed(T) ? (T)__mul64hi(a, b) : (T)__umul64hi(a, b);
    else return __is_signed(T) ? (T)__mulhi(a, b) : (T)__umulhi(a, b);
}

// As on the device, the sum wraps, so the quotient is right only for dividends whose highest bit is clear.
template <typename T> PM_INLINE T UintDiv(T dividend, T magic, T shift) {
    static_assert(SupportType<T, uint32_t, uint64_t>(), "UintDiv takes uint32_t or uint64_t");
    T sum = dividend + MulHi(dividend, magic);
    return shift < 8 * sizeof(T) ? sum >> shift : 0;
}
}
