// The structs that host code fills for the high-level library. They lie inside an operator's tiling data, so their
// sizes matter. The fields of those that only unmodelled calls read are not named.
#pragma once

namespace AscendC::tiling {
struct SoftMaxTiling {
    uint32_t srcM = 0, srcK = 0, srcSize = 0, outMaxM = 0, outMaxK = 0, outMaxSize = 0, splitM = 0, splitK = 0;
    uint32_t splitSize = 0, reduceM = 0, reduceK = 0, reduceSize = 0, rangeM = 0, tailM = 0, tailSplitSize = 0;
    uint32_t tailReduceSize = 0;
    PM_INLINE void __pass() const { pm::pass_as("ac.SoftmaxTiling(src_m={0}, src_k={1})", srcM, srcK); }
};
struct LogSoftMaxTiling : SoftMaxTiling {};
struct ConfusionTransposeTiling {
#define PM_NUMBERED_FIELD(number) uint32_t param##number = 0;
    PM_EACH(PM_NUMBERED_FIELD, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17)
};
struct LayerNormSeparateTiling { uint32_t aLength = 0, rLength = 0, __words[23] = {}; };

#define PM_TILING_OF_WORDS(name, count) struct name##Tiling { uint32_t __words[count] = {}; };
PM_TILING_OF_WORDS(LayerNorm, 26) PM_TILING_OF_WORDS(LayerNormGrad, 30)
PM_TILING_OF_WORDS(LayerNormGradBeta, 20) PM_TILING_OF_WORDS(RmsNorm, 12) PM_TILING_OF_WORDS(BatchNorm, 20)
PM_TILING_OF_WORDS(GroupNorm, 30) PM_TILING_OF_WORDS(DeepNorm, 26) PM_TILING_OF_WORDS(Topk, 28)
PM_TILING_OF_WORDS(Pad, 26) PM_TILING_OF_WORDS(UnPad, 8) PM_TILING_OF_WORDS(TCube, 50)
}

#define PM_TILING_AT_TOP(name) using AscendC::tiling::name##Tiling;
PM_EACH(PM_TILING_AT_TOP, SoftMax, LogSoftMax, ConfusionTranspose, LayerNorm, LayerNormSeparate, LayerNormGrad,
        LayerNormGradBeta, RmsNorm, BatchNorm, GroupNorm, DeepNorm, Topk, Pad, UnPad, TCube)
