// Calls that change a tensor's layout: N-dimensional loads, transposes and gathers of blocks.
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
        pm::pass_as("ac.NdDmaLoopInfo", pm::items<rank>(loopSrcStride), pm::items<rank>(loopDstStride), pm::items<rank>(loopSize),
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
    // A kernel that does not pad with the constant often leaves it unset.
    bool pads = config.loopLpSize % config.unsetPad || config.loopRpSize % config.unsetPad;
    for (int loop = 0; loop < rank; loop++) pads |= params.loopInfo.loopLpSize[loop] || params.loopInfo.loopRpSize[loop];
    __BitsOf<T> constant = pads && !config.isNearestValueMode ? *(const __BitsOf<T>*)&params.constantValue : 0;
    pm::call("ac.data_copy({0}, {1}, ac.NdDmaParams({2}, {3}), config=ac.NdDmaConfig({4}, {5}, {6}))",
             dst.template ReinterpretCast<__BitsOf<T>>(), src.template ReinterpretCast<__BitsOf<T>>(), params.loopInfo, constant,
             config.isNearestValueMode, config.loopLpSize, config.loopRpSize);
}
PM_INLINE void NdDmaDci() { pm::call("ac.nd_dma_dci"); }
}
