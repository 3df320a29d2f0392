// The special registers. The kernel language keeps each as a small tensor, which scalar code here reads like any other.
#pragma once

namespace AscendC {
template <SpecialPurposeReg which>
PM_INLINE int64_t GetSpr() { return *pm::call_for_tensor<int64_t>("ac.tensor_ops.results.appended_bytes"); }
template <SpecialPurposeReg which> PM_INLINE void ClearSpr() { pm::call("ac.clear_spr"); }

template <typename T>
PM_INLINE T GetReduceRepeatSumSpr() {
    return *pm::call_for_tensor<T>("ac.tensor_ops.results.latest_sum", pm::dtype<T>);
}
template <typename T> PM_INLINE T GetAccVal() { return GetReduceRepeatSumSpr<T>(); }
// These two give the bits of a register that only earlier architectures have.
#if __NPU_ARCH__ == 2201
PM_INLINE int64_t GetReduceRepeatSumSpr() { return __builtin_bit_cast(uint32_t, GetReduceRepeatSumSpr<float>()); }
PM_INLINE int64_t GetAccVal() { return GetReduceRepeatSumSpr(); }
#else
int64_t GetReduceRepeatSumSpr(), GetAccVal();
#endif

template <typename T> PM_INLINE void GetCmpMask(__Local<T> dst) { pm::call("ac.get_cmp_mask", dst); }
template <typename T> PM_INLINE void SetCmpMask(__Local<T> src) { pm::call("ac.set_cmp_mask", src); }
template <typename T, PM_SETS_MASK, typename Mask>
PM_INLINE void Compare(__Local<T> src0, __Local<T> src1, CMPMODE mode, const Mask& mask,
                       const BinaryRepeatParams& params) {
    pm::call("ac.compare", src0, src1, mode, pm::lanes(mask), params, setsMask);
}
template <typename T, SELMODE mode>
PM_INLINE void Select(__Local<T> dst, __Local<T> src0, __Local<T> src1, int64_t repeats,
                      const BinaryRepeatParams& params) {
    if constexpr (mode == SELMODE::VSEL_TENSOR_TENSOR_MODE) {
        uint64_t address = *pm::call_for_tensor<uint32_t>("ac.tensor_ops.compare_register.address_of_bits");
        pm::call("ac.tensor_ops.compare_register.select_under_stored_mask", dst,
                 LocalTensor<uint8_t>((__ubuf__ uint8_t*)address, -1),
                 src0, src1, repeats, params);
    } else if constexpr (mode == SELMODE::VSEL_CMPMASK_SPR) {
        pm::call("ac.select", dst, src0, src1, repeats, params, mode);
    }
}
template <typename T, typename U>
PM_INLINE void Select(__Local<T> dst, __Local<U> bits, __Local<T> src, int64_t repeats,
                      const BinaryRepeatParams& params) {
    pm::call("ac.select", dst, bits, src, repeats, params);
}
}
