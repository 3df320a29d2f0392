// Vector calls that change the type of elements.
#pragma once

namespace AscendC {
PM_BOTH_FORMS(Cast, cast, UnaryRepeatParams, (typename T, typename U), (__Local<T> dst, __Local<U> src, RoundMode mode),
              dst, src, mode)
template <typename T, RoundMode mode> PM_INLINE void Truncate(__Local<T> dst, __Local<T> src, int64_t count) {
    pm::call("ac.truncate", dst, src, count, mode);
}
PM_INLINE void SetDeqScale(half scale) { pm::call("ac.set_deq_scale", scale); }

#define PM_MULS_CAST(name)                                                                                \
    template <typename T = void, typename U = void, PM_SCALAR_CONFIG, typename D, typename A, typename B> \
    PM_INLINE void name(__Local<D> dst, const A& src0, const B& src1, int64_t count) {                    \
        pm::call("ac.muls_cast", dst, PM_EITHER_SCALAR, count, PM_SCALAR_INDEX);                          \
    }
PM_EACH(PM_MULS_CAST, MulsCast, FusedMulsCast)

struct VdeqInfo {
    float vdeqScale[VDEQ_TENSOR_SIZE] = {};
    int16_t vdeqOffset[VDEQ_TENSOR_SIZE] = {};
    bool vdeqSignMode[VDEQ_TENSOR_SIZE] = {};
    VdeqInfo() = default;
    VdeqInfo(const float* scales, const int16_t* offsets, const bool* signs) {
        for (int at = 0; at < VDEQ_TENSOR_SIZE; at++)
            vdeqScale[at] = scales[at], vdeqOffset[at] = offsets[at], vdeqSignMode[at] = signs[at];
    }
};
PM_INLINE void SetDeqScale(float scale, int16_t offset, bool isSigned) {
    pm::call("ac.set_deq_scale", scale, offset, isSigned);
}
// Machine code makes all of a compiled kernel's scalar stores to UB, so it fills the table.
template <typename T> PM_INLINE void SetDeqScale(__Local<T> table, const VdeqInfo& info) {
    for (int at = 0; at < VDEQ_TENSOR_SIZE; at++) {
        const auto word = pm::ask<uint64_t>("ac.tensor_ops.dequantising.parameter_word", info.vdeqScale[at],
                                            info.vdeqOffset[at], info.vdeqSignMode[at]);
        table.SetValue(at, word);
    }
    pm::call("ac.set_deq_scale", table);
}
#define PM_DEQUANTISING bool isVecDeq = true, bool halfBlock = true
#define PM_DEQUANTISED pm::kw::is_vec_deq(isVecDeq), pm::kw::half_block(halfBlock)
#define PM_DEQUANTISING_CAST(name)                                                       \
    template <typename T, typename U, PM_DEQUANTISING>                                   \
    PM_INLINE void name(__Local<T> dst, __Local<U> src, int64_t count) {                 \
        pm::call("ac.cast_deq", dst, src, count, PM_DEQUANTISED);                        \
    }                                                                                    \
    template <typename T, typename U, PM_SETS_MASK, PM_DEQUANTISING, typename Mask>      \
    PM_INLINE void name(__Local<T> dst, __Local<U> src, PM_REPEATS(UnaryRepeatParams)) { \
        pm::call("ac.cast_deq", dst, src, PM_REPEATED, PM_DEQUANTISED);                  \
    }
PM_EACH(PM_DEQUANTISING_CAST, CastDeq, CastDequant)
}
