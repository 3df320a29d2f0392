// The strides of calls that go by repeats.
#pragma once

namespace AscendC {
// The fields that this architecture's instructions do not read.
struct __RepeatModes { uint32_t blockNumber = DEFAULT_BLK_NUM; bool repeatStrideMode = false, strideSizeMode = false; };

struct BinaryRepeatParams : __RepeatModes {
    int64_t dstBlkStride = 1, src0BlkStride = 1, src1BlkStride = 1, dstRepStride = 8, src0RepStride = 8,
        src1RepStride = 8;
    constexpr BinaryRepeatParams() {}
    constexpr BinaryRepeatParams(int64_t dstBlock, int64_t src0Block, int64_t src1Block, int64_t dst, int64_t src0,
                                 int64_t src1)
        : dstBlkStride(dstBlock), src0BlkStride(src0Block), src1BlkStride(src1Block), dstRepStride(dst),
        src0RepStride(src0),
          src1RepStride(src1) {}
    PM_INLINE void __pass() const {
        pm::pass_as("ac.BinaryRepeatParams", dstBlkStride, src0BlkStride, src1BlkStride, dstRepStride, src0RepStride,
                    src1RepStride);
    }
};

struct UnaryRepeatParams : __RepeatModes {
    int64_t dstBlkStride = 1, srcBlkStride = 1, dstRepStride = 8, srcRepStride = 8;
    bool halfBlock = false;
    constexpr UnaryRepeatParams() {}
    constexpr UnaryRepeatParams(int64_t dstBlock, int64_t srcBlock, int64_t dst, int64_t src, bool half = false)
        : dstBlkStride(dstBlock), srcBlkStride(srcBlock), dstRepStride(dst), srcRepStride(src), halfBlock(half) {}
    PM_INLINE void __pass() const {
        pm::pass_as("ac.UnaryRepeatParams", dstBlkStride, srcBlkStride, dstRepStride, srcRepStride);
    }
};

struct BrcbRepeatParams : __RepeatModes {
    int64_t dstBlkStride = 1, dstRepStride = 8;
    constexpr BrcbRepeatParams() {}
    constexpr BrcbRepeatParams(int64_t block, int64_t repeat) : dstBlkStride(block), dstRepStride(repeat) {}
    PM_INLINE void __pass() const { pm::pass_as("ac.BrcbRepeatParams", dstBlkStride, dstRepStride); }
};
struct GatherRepeatParams : BrcbRepeatParams {
    using BrcbRepeatParams::BrcbRepeatParams;
    PM_INLINE void __pass() const { pm::pass_as("ac.GatherRepeatParams", dstBlkStride, dstRepStride); }
};

struct CopyRepeatParams {
    int64_t dstStride = 0, srcStride = 0, dstRepeatSize = 8, srcRepeatSize = 8;
    constexpr CopyRepeatParams() {}
    constexpr CopyRepeatParams(int64_t dstBlock, int64_t srcBlock, int64_t dst, int64_t src)
        : dstStride(dstBlock), srcStride(srcBlock), dstRepeatSize(dst), srcRepeatSize(src) {}
    PM_INLINE void __pass() const {
        pm::pass_as("ac.CopyRepeatParams", dstStride, srcStride, dstRepeatSize, srcRepeatSize);
    }
};

struct GatherMaskParams {
    int64_t src0BlockStride = 1, repeatTimes = 0, src0RepeatStride = 8, src1RepeatStride = 8;
    constexpr GatherMaskParams() {}
    constexpr GatherMaskParams(int64_t block, int64_t repeats, int64_t src0, int64_t src1)
        : src0BlockStride(block), repeatTimes(repeats), src0RepeatStride(src0), src1RepeatStride(src1) {}
    PM_INLINE void __pass() const {
        pm::pass_as("ac.GatherMaskParams", src0BlockStride, repeatTimes, src0RepeatStride, src1RepeatStride);
    }
};
}
