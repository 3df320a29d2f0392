// Vector calls that fill, compare, select and rearrange tensors.
#pragma once

namespace AscendC {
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
#define PM_GATHER_MASK(Pattern)                                                                           \
    PM_INLINE void GatherMask(__Local<T> dst, __Local<T> src, Pattern pattern, bool counts, int64_t mask, \
                              const GatherMaskParams& params, uint64_t& kept)
template <typename T, GatherMaskMode version = defaultGatherMaskMode> PM_GATHER_MASK(uint8_t) {
    kept = pm::ask<uint64_t>("ac.gather_mask", dst, src, pattern, counts, mask, params);
}
template <typename T, typename U, GatherMaskMode version = defaultGatherMaskMode> PM_GATHER_MASK(__Local<U>) {
    kept = *pm::call_for_tensor<int64_t>("ac.tensor_ops.packing.pack_by_bits", dst, src, pattern, counts, mask, params);
    kept /= sizeof(T);
}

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
}
