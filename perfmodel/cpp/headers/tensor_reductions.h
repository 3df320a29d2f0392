// Vector calls that reduce tensors.
#pragma once

namespace AscendC {
#define PM_WITH_WORK __Local<T> dst, __Local<T> src, __Local<T> work
template <typename T, PM_SETS_MASK> PM_INLINE void ReduceSum(PM_WITH_WORK, int64_t count) {
    pm::call("ac.reduce_sum", dst, src, work, count, pm::kw::is_set_mask(setsMask));
}
template <typename T, typename Mask>
PM_INLINE void ReduceSum(PM_WITH_WORK, const Mask& mask, int64_t repeats, int64_t stride) {
    pm::call("ac.reduce_sum", dst, src, work, pm::lanes(mask), repeats, stride);
}
#define PM_EXTREME(name, python)                                                                               \
    template <typename T> PM_INLINE void name(PM_WITH_WORK, int64_t count, bool index = false) {               \
        pm::call("ac." #python, dst, src, work, count, pm::kw::cal_index(index));                              \
    }                                                                                                          \
    template <typename T, typename Mask>                                                                       \
    PM_INLINE void name(PM_WITH_WORK, const Mask& mask, int64_t repeats, int64_t stride, bool index = false) { \
        pm::call("ac." #python, dst, src, work, pm::lanes(mask), repeats, stride, index);                      \
    }
PM_EXTREME(ReduceMax, reduce_max) PM_EXTREME(ReduceMin, reduce_min)

#define PM_STRIDES int64_t dstRepeat, int64_t srcBlock, int64_t srcRepeat
#define PM_ORDER ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX
#define PM_EACH_REPEAT(name, python)                                                                                  \
    template <typename T, PM_SETS_MASK, typename U = T, typename Mask>                                                \
    PM_INLINE void name(__Local<U> dst, __Local<T> src, const Mask& mask, int64_t repeats, PM_STRIDES, PM_ORDER) {    \
        pm::call("ac." #python, dst, src, pm::lanes(mask), repeats, dstRepeat, srcBlock, srcRepeat, order, setsMask); \
    }
PM_EACH_REPEAT(WholeReduceSum, whole_reduce_sum) PM_EACH_REPEAT(WholeReduceMax, whole_reduce_max)
PM_EACH_REPEAT(WholeReduceMin, whole_reduce_min)
#define PM_EACH_BLOCK(name, python)                                                                      \
    template <typename T, PM_SETS_MASK, typename Mask>                                                   \
    PM_INLINE void name(__Local<T> dst, __Local<T> src, int64_t repeats, const Mask& mask, PM_STRIDES) { \
        pm::call("ac." #python, dst, src, repeats, pm::lanes(mask), dstRepeat, srcBlock, srcRepeat,      \
                 pm::kw::is_set_mask(setsMask));                                                         \
    }
PM_EACH_BLOCK(BlockReduceSum, block_reduce_sum) PM_EACH_BLOCK(BlockReduceMax, block_reduce_max)
PM_EACH_BLOCK(BlockReduceMin, block_reduce_min) PM_EACH_BLOCK(PairReduceSum, pair_reduce_sum)
template <typename T, PM_SETS_MASK, typename U = T>
PM_INLINE void RepeatReduceSum(__Local<U> dst, __Local<T> src, int64_t repeats, int64_t mask, int64_t dstBlock,
                               int64_t srcBlock,
                               int64_t dstRepeat, int64_t srcRepeat) {
    pm::call("ac.repeat_reduce_sum", dst, src, repeats, mask, dstBlock, srcBlock, dstRepeat, srcRepeat,
             pm::kw::is_set_mask(setsMask));
}
#define PM_BY_KIND(name, python, order_parameter, ...)                                              \
    template <ReduceType kind, typename T, typename U, PM_SETS_MASK, typename Mask>                 \
    PM_INLINE void name(__Local<T> dst, __Local<U> src, const Mask& mask, int64_t repeats,          \
                        PM_STRIDES PM_SAME order_parameter) {                                       \
        pm::call("ac." #python, dst, src, pm::lanes(mask), repeats, dstRepeat, srcBlock, srcRepeat, \
                 __VA_OPT__(__VA_ARGS__,)                                                           \
                 pm::kw::reduce_type(kind), pm::kw::is_set_mask(setsMask));                         \
    }
PM_BY_KIND(ReduceRepeat, reduce_repeat, (, PM_ORDER), order) PM_BY_KIND(ReduceDataBlock, reduce_data_block, ())
PM_BY_KIND(ReducePairElem, reduce_pair_elem, ())

// These two are not modelled.
template <typename T, typename... Index> void GetReduceMaxMinCount(T& value, Index&... index);
template <typename T, typename... Index> void GetReduceRepeatMaxMinSpr(T& value, Index&... index);
}
