// Calls that change a tensor's layout: N-dimensional loads, slices, transposes and gathers of blocks.
#pragma once

namespace AscendC {
struct NdDmaConfig {
    static constexpr uint16_t unsetPad = 0xffff;
    bool isNearestValueMode = false;
    uint16_t loopLpSize = unsetPad, loopRpSize = unsetPad;
    bool ascOptimize = false;
};
template <uint8_t rank> struct MultiCopyLoopInfo {
    static_assert(rank >= 1 && rank <= 5, "an N-dimensional copy has 1 to 5 dimensions");
    uint64_t loopSrcStride[rank] = {};
    uint32_t loopDstStride[rank] = {}, loopSize[rank] = {};
    uint8_t loopLpSize[rank] = {}, loopRpSize[rank] = {};
    PM_INLINE void __pass() const {
        pm::pass_as("ac.NdDmaLoopInfo", pm::items<rank>(loopSrcStride), pm::items<rank>(loopDstStride),
                    pm::items<rank>(loopSize),
                    pm::items<rank>(loopLpSize), pm::items<rank>(loopRpSize));
    }
};
template <typename T, uint8_t rank> struct MultiCopyParams { MultiCopyLoopInfo<rank> loopInfo; T constantValue; };
using MultiCopyConfig = NdDmaConfig;
template <uint8_t rank> using NdDmaLoopInfo = MultiCopyLoopInfo<rank>;
template <typename T, uint8_t rank> using NdDmaParams = MultiCopyParams<T, rank>;
constexpr NdDmaConfig kDefaultNdDmaConfig, kDefaultMultiCopyConfig;

// Elements move as plain bits, so every type of the same size works alike.
template <typename T> using __BitsOf = typename pm::Unsigned<sizeof(T)>::type;

template <typename T, uint8_t rank, const NdDmaConfig& config = kDefaultNdDmaConfig>
PM_INLINE void DataCopy(__Local<T> dst, __Global<T> src, const MultiCopyParams<T, rank>& params) {
    constexpr bool isNearest = config.isNearestValueMode;
    constexpr uint16_t left = config.loopLpSize, right = config.loopRpSize;
    // A kernel that does not pad with the constant often leaves it unset.
    bool pads = left % NdDmaConfig::unsetPad || right % NdDmaConfig::unsetPad;
    for (int loop = 0; loop < rank; loop++) pads |= params.loopInfo.loopLpSize[loop] ||
    params.loopInfo.loopRpSize[loop];
    __BitsOf<T> constant = pads && !isNearest ? *(const __BitsOf<T>*)&params.constantValue : 0;
    pm::call("ac.data_copy({0}, {1}, ac.NdDmaParams({2}, {3}), config=ac.NdDmaConfig({4}, {5}, {6}))",
             dst.template ReinterpretCast<__BitsOf<T>>(), src.template ReinterpretCast<__BitsOf<T>>(), params.loopInfo,
             constant,
             isNearest, left, right);
}
PM_INLINE void NdDmaDci() { pm::call("ac.nd_dma_dci"); }

struct SliceInfo {
    uint32_t startIndex = 0, endIndex = ONE_BLK_SIZE - 1, stride = 0, burstLen = ONE_BLK_SIZE, shapeValue = 0;
    SliceInfo() = default;
    constexpr SliceInfo(uint32_t first, uint32_t last, uint32_t gap, uint32_t blocks, uint32_t length = 0)
        : startIndex(first), endIndex(last), stride(gap), burstLen(blocks), shapeValue(length) {}
    PM_INLINE void __pass() const { pm::pass_as("ac.SliceInfo", startIndex, endIndex, stride, burstLen, shapeValue); }
};
template <typename To, typename From>
PM_INLINE void DataCopy(const To& dst, const From& src, const SliceInfo* to, const SliceInfo* from, uint32_t rank = 1) {
    SliceInfo dstAxes[K_MAX_SHAPE_DIM], srcAxes[K_MAX_SHAPE_DIM];
    for (uint32_t axis = 0; axis < rank; axis++) {
        dstAxes[axis] = to[axis], srcAxes[axis] = from[axis];
        if (from[0].shapeValue) continue;
        dstAxes[axis].shapeValue = dst.GetShapeInfo().shape[axis];
        srcAxes[axis].shapeValue = src.GetShapeInfo().shape[axis];
    }
    pm::call("ac.data_copy", dst, src, pm::items<K_MAX_SHAPE_DIM>(dstAxes), pm::items<K_MAX_SHAPE_DIM>(srcAxes), rank);
}

struct Nd2NzParams {
    int64_t ndNum = 0, nValue = 0, dValue = 0, srcNdMatrixStride = 0, srcDValue = 0;
    int64_t dstNzC0Stride = 0, dstNzNStride = 0, dstNzMatrixStride = 0;
    PM_INLINE void __pass() const {
        pm::pass_as("ac.Nd2NzParams", ndNum, nValue, dValue, srcNdMatrixStride, srcDValue, dstNzC0Stride, dstNzNStride,
                    dstNzMatrixStride);
    }
};
struct Nz2NdParamsFull {
    int64_t ndNum = 1, nValue = 0, dValue = 0, srcNdMatrixStride = 1, srcNStride = 0;
    int64_t dstDStride = 0, dstNdMatrixStride = 1;
    PM_INLINE void __pass() const {
        pm::pass_as("ac.Nz2NdParamsFull", ndNum, nValue, dValue, srcNdMatrixStride, srcNStride, dstDStride,
                    dstNdMatrixStride);
    }
};
// The struct is deduced, so that a list in braces always means DataCopyParams.
template <typename To, typename From, typename Params,
          PM_IF_NUMBERS(SupportType<Params, Nd2NzParams, Nz2NdParamsFull>())>
PM_INLINE void DataCopy(const To& dst, const From& src, const Params& params) {
    pm::call("ac.data_copy", dst, src, params);
}

enum class TransposeType : uint8_t {
    TRANSPOSE_TYPE_NONE, TRANSPOSE_NZ2ND_0213, TRANSPOSE_NZ2NZ_0213, TRANSPOSE_NZ2NZ_012_WITH_N,
    TRANSPOSE_NZ2ND_012_WITH_N, TRANSPOSE_NZ2ND_012_WITHOUT_N, TRANSPOSE_NZ2NZ_012_WITHOUT_N, TRANSPOSE_ND2ND_ONLY,
    TRANSPOSE_ND_UB_GM, TRANSPOSE_GRAD_ND_UB_GM, TRANSPOSE_ND2ND_B16, TRANSPOSE_NCHW2NHWC, TRANSPOSE_NHWC2NCHW,
    TRANSPOSE_ND2ND_021, TRANSPOSE_ND2ND_102, TRANSPOSE_ND2ND_210, TRANSPOSE_ND2NZ_WITH_INTLV
};
struct TransposeParamsExt {
    uint16_t nSize, cSize, hSize, wSize;
    TransposeType transposeType;
    constexpr TransposeParamsExt(uint16_t n = 0, uint16_t c = 0, uint16_t h = 0, uint16_t w = 0,
                                 TransposeType kind = TransposeType::TRANSPOSE_ND2ND_B16)
        : nSize(n), cSize(c), hSize(h), wSize(w), transposeType(kind) {}
    PM_INLINE void __pass() const { pm::pass_as("ac.TransposeParamsExt", nSize, cSize, hSize, wSize, transposeType); }
};
struct TransDataTo5HDParams {
    bool dstHighHalf, srcHighHalf;
    int64_t repeatTimes, dstRepStride, srcRepStride;
    constexpr TransDataTo5HDParams(bool dstHigh = false, bool srcHigh = false, int64_t repeats = 1, int64_t dst = 0,
                                   int64_t src = 0)
        : dstHighHalf(dstHigh), srcHighHalf(srcHigh), repeatTimes(repeats), dstRepStride(dst), srcRepStride(src) {}
    PM_INLINE void __pass() const {
        pm::pass_as("ac.TransDataTo5HDParams", dstHighHalf, srcHighHalf, repeatTimes, dstRepStride, srcRepStride);
    }
};

template <typename T> PM_INLINE void Transpose(__Local<T> dst, __Local<T> src) { pm::call("ac.transpose", dst, src); }
template <typename T>
PM_INLINE void Transpose(__Local<T> dst, __Local<T> src, __Scratch scratch, const TransposeParamsExt& params) {
    pm::call("ac.transpose", dst, src, scratch, params);
}

template <typename T, typename Block>
PM_INLINE void __transpose_blocks(const Block* dst, const Block* src, const TransDataTo5HDParams& params) {
    pm::call("ac.trans_data_to_5hd", pm::items<NCHW_CONV_ADDR_LIST_SIZE>(dst), pm::items<NCHW_CONV_ADDR_LIST_SIZE>(src),
             params,
             pm::kw::dtype(pm::dtype<T>));
}
template <typename T>
PM_INLINE void TransDataTo5HD(const LocalTensor<T>* dst, const LocalTensor<T>* src,
                              const TransDataTo5HDParams& params) {
    __transpose_blocks<T>(dst, src, params);
}
template <typename T>
PM_INLINE void TransDataTo5HDImpl(__ubuf__ T** dst, __ubuf__ T** src, const TransDataTo5HDParams& params) {
    __transpose_blocks<T>(dst, src, params);
}
template <typename T>
PM_INLINE void TransDataTo5HD(const uint64_t* dst, const uint64_t* src, const TransDataTo5HDParams& params) {
    __transpose_blocks<T>(dst, src, params);
}
template <typename T>
PM_INLINE void TransDataTo5HD(__Local<uint64_t> dst, __Local<uint64_t> src, const TransDataTo5HDParams& params) {
    uint64_t to[NCHW_CONV_ADDR_LIST_SIZE], from[NCHW_CONV_ADDR_LIST_SIZE];
    for (int block = 0; block < NCHW_CONV_ADDR_LIST_SIZE; block++) to[block] = dst(block), from[block] = src(block);
    __transpose_blocks<T>(to, from, params);
}

template <typename T>
PM_INLINE void Gatherb(__Local<T> dst, __Local<T> src, __Local<uint32_t> offsets, int64_t repeats,
                       const GatherRepeatParams& params) {
    pm::call("ac.gatherb", dst, src, offsets, repeats, params);
}
}
