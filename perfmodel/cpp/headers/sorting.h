// Sorting and merging of records, each a score and an index.
#pragma once

namespace AscendC {
template <typename T> struct MrgSortSrcList {
    LocalTensor<T> src1, src2, src3, src4;
    MrgSortSrcList() = default;
    PM_INLINE MrgSortSrcList(__Local<T> a, __Local<T> b, __Local<T> c, __Local<T> d) : src1(a), src2(b), src3(c),
    src4(d) {}

    // Lists that the bits leave out need never have been set.
    PM_INLINE MrgSortSrcList __used(uint16_t bits) const {
        return {src1, bits & 2 ? src2 : src1, bits & 4 ? src3 : src1, bits & 8 ? src4 : src1};
    }
    PM_INLINE void __pass() const { pm::pass_as("ac.MrgSortSrcList", src1, src2, src3, src4); }
};
struct MrgSort4Info {
    uint16_t elementLengths[MRG_SORT_ELEMENT_LEN] = {};
    bool ifExhaustedSuspension = false;
    uint16_t validBit = 0;
    int64_t repeatTimes = 1;
    MrgSort4Info() = default;
    MrgSort4Info(const uint16_t* lengths, bool stops, uint16_t bits, int64_t repeats)
        : ifExhaustedSuspension(stops), validBit(bits), repeatTimes(repeats) {
        for (int list = 0; list < MRG_SORT_ELEMENT_LEN; list++) elementLengths[list] = bits >> list & 1 ? lengths[list]
        : 0;
    }
    PM_INLINE void __pass() const {
        pm::pass_as("ac.MrgSort4Info", pm::items<MRG_SORT_ELEMENT_LEN>(elementLengths), ifExhaustedSuspension, validBit,
                    repeatTimes);
    }
};
template <typename T> PM_INLINE void MrgSort(__Local<T> dst, const MrgSortSrcList<T>& src, const MrgSort4Info& info) {
    pm::call("ac.mrg_sort", dst, src.__used(info.validBit), info);
}
template <typename Count> PM_INLINE void GetMrgSortResult(Count& first, Count& second, Count& third, Count& fourth) {
    __ubuf__ int64_t* bytes = pm::call_for_tensor<int64_t>("ac.tensor_ops.results.merged_bytes");
    first = bytes[0] / 8, second = bytes[1] / 8, third = bytes[2] / 8, fourth = bytes[3] / 8;
}
template <typename T, bool stops = false>
PM_INLINE void MrgSort(__Local<T> dst, const MrgSortSrcList<T>& src, const uint16_t* lengths, uint32_t* taken,
                       uint16_t bits, int64_t repeats) {
    MrgSort(dst, src, MrgSort4Info(lengths, stops, bits, repeats));
    if constexpr (stops) GetMrgSortResult(taken[0], taken[1], taken[2], taken[3]);
}
template <typename T>
PM_INLINE void Sort32(__Local<T> dst, __Local<T> scores, __Local<uint32_t> indices, int64_t repeats) {
    pm::call("ac.sort32", dst, scores, indices, repeats);
}
template <typename T, bool whole>
PM_INLINE void Sort(__Local<T> dst, __Local<T> scores, __Local<uint32_t> indices, __Local<T> work, int64_t repeats) {
    pm::call("ac.sort", dst, scores, indices, work, repeats, whole);
}
template <typename T>
PM_INLINE void Extract(__Local<T> scores, __Local<uint32_t> indices, __Local<T> sorted, int64_t repeats) {
    pm::call("ac.extract", scores, indices, sorted, repeats);
}
// This architecture sorts scores as they are.
template <typename T> PM_INLINE void Concat(LocalTensor<T>& dst, __Local<T> src, __Local<T>, int64_t) { dst = src; }
template <typename T> constexpr uint32_t GetSortLen(uint32_t records) { return records * 8 / sizeof(T); }
template <typename T> constexpr uint32_t GetSortOffset(uint32_t records) { return GetSortLen<T>(records); }
}
