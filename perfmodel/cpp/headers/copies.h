// Copies between global memory and UB, and within UB.
#pragma once

enum pad_t { PAD_NONE };

namespace AscendC {
enum class PaddingMode : uint8_t { Normal, Compact };
enum class DataCopyMVType : uint8_t { UB_TO_OUT, OUT_TO_UB };
enum class BlockMode : uint8_t {
    BLOCK_MODE_NORMAL, BLOCK_MODE_MATRIX, BLOCK_MODE_VECTOR, BLOCK_MODE_SMALL_CHANNEL, BLOCK_MODE_DEPTHWISE
};
enum class DeqScale : uint8_t { DEQ_NONE, DEQ, VDEQ, DEQ8, VDEQ8, DEQ16, VDEQ16 };

// Kernels compute with the fields of the next two structs, so these have the toolkit's widths. To report a value that
// does not fit, the structs also keep what their constructor was given, and pass that on while the field agrees.
template <typename Field> PM_INLINE int64_t __uncut(Field field, int64_t given) {
    return field + ((Field)given == field) * (given - (Field)given);
}

struct DataCopyParams {
    uint16_t blockCount = 1, blockLen = 0;
    union { uint16_t srcStride = 0, srcGap; };
    union { uint16_t dstStride = 0, dstGap; };
    int64_t __given[4] = {};
    DataCopyParams() {}
    DataCopyParams(int64_t count, int64_t length, int64_t srcGap, int64_t dstGap)
        : blockCount(count), blockLen(length), srcStride(srcGap), dstStride(dstGap),
          __given{count, length, srcGap, dstGap} {}
    PM_INLINE void __pass() const {
        pm::pass_as("ac.DataCopyParams", __uncut(blockCount, __given[0]), __uncut(blockLen, __given[1]),
                    __uncut(srcStride, __given[2]), __uncut(dstStride, __given[3]));
    }
};

struct DataCopyExtParams {
    uint16_t blockCount = 1;
    uint32_t blockLen = 0;
    int64_t srcStride = 0, dstStride = 0;
    uint32_t rsv = 0;
    int64_t __given[2] = {};
    DataCopyExtParams() = default;
    DataCopyExtParams(int64_t count, int64_t length, int64_t srcGap, int64_t dstGap, int64_t reserved)
        : blockCount(count), blockLen(length), srcStride(srcGap), dstStride(dstGap), rsv(reserved),
          __given{count, length} {}
    PM_INLINE void __pass() const {
        pm::pass_as("ac.DataCopyExtParams", __uncut(blockCount, __given[0]), __uncut(blockLen, __given[1]), srcStride,
                    dstStride);
    }
};

template <typename Value> struct __Padding {
    bool isPad = false;
    int64_t leftPadding = 0, rightPadding = 0;
    Value paddingValue = 0;
    __Padding() = default;
    template <typename Given = Value> constexpr __Padding(bool pads, int64_t left, int64_t right, const Given& value)
        : isPad(pads), leftPadding(left), rightPadding(right), paddingValue(stored(value)) {}

    template <typename Given> static constexpr Value stored(const Given& value) {
        if constexpr (std::is_base_of_v<pm::Byte<Given>, Given>) return value.__bits;
        else return pm::converted<Value>(value);
    }
};

struct DataCopyPadParams : __Padding<uint64_t> {
    using __Padding::__Padding;
    PM_INLINE void __pass() const {
        pm::pass_as("ac.DataCopyPadParams", isPad, leftPadding, rightPadding, paddingValue);
    }
};

// The formats of one byte are padded with a bit pattern.
template <typename T> using __PadValue = std::conditional_t<__is_class(T) && sizeof(T) == 1, uint8_t, T>;
template <typename T> struct DataCopyPadExtParams : __Padding<__PadValue<T>> {
    using __Padding<__PadValue<T>>::__Padding;
    PM_INLINE void __pass() const {
        if constexpr (__is_same(__PadValue<T>, T)) {
            pm::pass_as("ac.DataCopyPadExtParams", pm::dtype<T>, this->isPad, this->leftPadding, this->rightPadding,
                        pm::operand<T>(this->paddingValue));
        } else {
            pm::pass_as("ac.DataCopyPadParams", this->isPad, this->leftPadding, this->rightPadding, this->paddingValue);
        }
    }
};
template <typename T> DataCopyPadExtParams(bool, int64_t, int64_t, T) -> DataCopyPadExtParams<T>;

struct LoopModeParams {
    int64_t loop1Size = 0, loop2Size = 0, loop1SrcStride = 0, loop1DstStride = 0, loop2SrcStride = 0,
        loop2DstStride = 0;
    LoopModeParams() = default;
    constexpr LoopModeParams(int64_t size1, int64_t size2, int64_t src1, int64_t dst1, int64_t src2, int64_t dst2)
        : loop1Size(size1), loop2Size(size2), loop1SrcStride(src1), loop1DstStride(dst1), loop2SrcStride(src2),
        loop2DstStride(dst2) {}
    PM_INLINE void __pass() const {
        pm::pass_as("ac.LoopModeParams", loop1Size, loop2Size, loop1SrcStride, loop1DstStride, loop2SrcStride,
                    loop2DstStride);
    }
};

// It applies only to copies that leave the cube's memories.
struct DataCopyEnhancedParams {
    BlockMode blockMode = BlockMode::BLOCK_MODE_NORMAL;
    DeqScale deqScale = DeqScale::DEQ_NONE;
    uint64_t deqValue = 0;
    uint8_t sidStoreMode = 0;
    bool isRelu = false;
    pad_t padMode = PAD_NONE;
    uint64_t padValue = 0, deqTensorAddr = 0;
};

#define PM_COPY(To, From)                                                                               \
    template <typename T> PM_INLINE void DataCopy(To<T> dst, From<T> src, int64_t count) {              \
        pm::call("ac.data_copy", dst, src, __stored<T>(count));                                         \
    }                                                                                                   \
    template <typename T> PM_INLINE void DataCopy(To<T> dst, From<T> src, const DataCopyParams& params, \
                                                  const DataCopyEnhancedParams& = {}) {                 \
        pm::call("ac.data_copy", dst, src, params);                                                     \
    }
PM_COPY(__Local, __Global) PM_COPY(__Global, __Local) PM_COPY(__Local, __Local)

#define PM_PADDED_COPY(Params, Padding)                                                                         \
    template <typename T, PaddingMode mode = PaddingMode::Normal>                                               \
    PM_INLINE void DataCopyPad(__Local<T> dst, __Global<T> src, const Params& params, const Padding& padding) { \
        pm::call("ac.data_copy_pad", dst, src, params, padding, pm::kw::mode(mode));                            \
    }                                                                                                           \
    template <typename T, PaddingMode mode = PaddingMode::Normal>                                               \
    PM_INLINE void DataCopyPad(__Global<T> dst, __Local<T> src, const Params& params) {                         \
        pm::call("ac.data_copy_pad", dst, src, params, pm::kw::mode(mode));                                     \
    }
PM_PADDED_COPY(DataCopyExtParams, DataCopyPadExtParams<T>) PM_PADDED_COPY(DataCopyParams, DataCopyPadParams)

// Operators also call these two internals of the toolkit, which take bare pointers.
template <typename T> PM_INLINE GlobalTensor<T> __global_at(const T* start) {
    GlobalTensor<T> tensor;
    return tensor.SetGlobalBuffer(start), tensor;
}
template <typename T> PM_INLINE void DataCopyUB2GMImpl(T* dst, __ubuf__ T* src, const DataCopyParams& params) {
    DataCopy(__global_at(dst), LocalTensor<T>(src), params);
}
template <typename T, typename Params = DataCopyExtParams, typename Padding = DataCopyPadExtParams<T>>
PM_INLINE void DataCopyPadGm2UBImpl(__ubuf__ T* dst, T* src, const Params& params, const Padding& padding) {
    DataCopyPad(LocalTensor<T>(dst), __global_at(src), params, padding);
}

template <typename T, TPosition position = TPosition::MAX> PM_INLINE void SetPadValue(T value) {
    pm::call("ac.set_pad_value", pm::operand<T>(value), pm::kw::dtype(pm::dtype<T>));
}
PM_INLINE void SetLoopModePara(const LoopModeParams& params, DataCopyMVType direction) {
    pm::call("ac.set_loop_mode_para", params, direction);
}
PM_INLINE void ResetLoopModePara(DataCopyMVType direction) { pm::call("ac.reset_loop_mode_para", direction); }

#define PM_FILL(name, python)                                                                                       \
    template <typename T, typename Value = T> PM_INLINE void name(__Global<T> dst, int64_t size, Value value = 0) { \
        pm::call("ac." #python, dst, size, pm::operand<T>(value));                                                  \
    }
PM_FILL(InitOutput, init_output)
#ifndef PM_VENDOR_LIBRARY  // These two belong to the high-level library.
PM_FILL(Fill, fill) PM_FILL(InitGlobalMemory, init_global_memory)
#endif
}
