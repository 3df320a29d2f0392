// A few calls of Ascend C, written directly on the primitives, so that the run time can be tested on its own.
#pragma once
#include "primitives.h"

#define __global__ PM_KERNEL
#define __simd_vf__ PM_VECTOR_FUNCTION
#define __VEC_SCOPE__ PM_VECTOR_SCOPE
using GM_ADDR = __gm__ unsigned char*;
using half = _Float16;

enum class TPosition { GM, VECIN, VECOUT, VECCALC };
enum class HardEvent { MTE2_V, V_MTE3 };

template <typename T> struct LocalTensor : pm::LocalView<T> {
    PM_INLINE LocalTensor operator[](long offset) const { return {{this->__data + offset}}; }
    PM_INLINE __ubuf__ T& operator()(long index) const { return this->__data[index]; }
    PM_INLINE T GetValue(long index) const { return this->__data[index]; }
    PM_INLINE void SetValue(long index, T value) const { this->__data[index] = value; }
    PM_INLINE unsigned long GetPhyAddr() const { return (unsigned long)this->__data; }
    PM_INLINE unsigned GetSize() const { return pm::ask<unsigned>("{0}.get_size()", *this); }
};

template <typename T> struct GlobalTensor : pm::GlobalView<T> {
    PM_INLINE void SetGlobalBuffer(__gm__ T* buffer) { this->__origin = buffer; }
    PM_INLINE GlobalTensor operator[](long offset) const {
        GlobalTensor view = *this;
        view.__position += offset * sizeof(T);
        return view;
    }
    PM_INLINE T GetValue(long index) const { return this->__data()[index]; }
    PM_INLINE void SetValue(long index, T value) const { this->__data()[index] = value; }
};

template <TPosition position, int depth> struct TQue : pm::Object {
    PM_INLINE TQue() : Object("ac.TQue", position, depth) {}
    template <typename T> PM_INLINE LocalTensor<T> AllocTensor() {
        return {{pm::call_for_tensor<T>("{0}.alloc_tensor({1})", *this, pm::dtype<T>)}};
    }
    template <typename T> PM_INLINE LocalTensor<T> DeQue() {
        return {{pm::call_for_tensor<T>("{0}.deque({1})", *this, pm::dtype<T>)}};
    }
    template <typename T> PM_INLINE void EnQue(const LocalTensor<T>& t) { pm::call("{0}.enque({1})", *this, t); }
    template <typename T> PM_INLINE void FreeTensor(const LocalTensor<T>& t) { pm::call("{0}.free_tensor({1})", *this, t); }
};

struct TPipe : pm::Object {
    PM_INLINE TPipe() : Object("ac.TPipe") {}
    PM_INLINE void InitBuffer(pm::Object& queue, long slots, long bytes) {
        pm::call("{0}.init_buffer({1}, {2}, {3})", *this, queue, slots, bytes);
    }
};

struct DataCopyParams {
    long blockCount, blockLen, srcStride, dstStride;
    PM_INLINE void __pass() const { pm::pass_as("ac.DataCopyParams", blockCount, blockLen, srcStride, dstStride); }
};

template <typename D, typename S, typename C> PM_INLINE void DataCopy(const D& dst, const S& src, const C& count) {
    pm::call("ac.data_copy", dst, src, count);
}
template <typename T> PM_INLINE void Muls(const LocalTensor<T>& dst, const LocalTensor<T>& src, T scalar, long count) {
    pm::call("ac.muls", dst, src, pm::data(scalar), count);
}
PM_INLINE long GetBlockIdx() { return __pm_block_index(); }
PM_INLINE void SyncAll() { pm::call("ac.sync_all"); }

using MaskReg = pm::MaskRegister;
template <typename T> struct RegTensor {
    pm::VectorRegister reg[1];
    PM_INLINE void __pass() const { pm::pass_as("{0}.view({1})", reg[0], pm::dtype<T>); }
};
template <typename T> PM_INLINE MaskReg UpdateMask(unsigned& left) {
    MaskReg mask;
    unsigned lanes = left < 256 / sizeof(T) ? left : 256 / sizeof(T);
    left -= lanes;
    mask.__take("reg.update_mask({0}, reg.Counter({1}))", pm::dtype<T>, lanes);
    return mask;
}
template <typename T> PM_INLINE void LoadAlign(RegTensor<T>& dst, __ubuf__ T* src) { pm::call("reg.load_align", dst, src); }
template <typename T> PM_INLINE void StoreAlign(__ubuf__ T* dst, RegTensor<T>& src, MaskReg& mask) {
    pm::call("reg.store_align", dst, src, mask);
}
template <typename T> PM_INLINE void Adds(RegTensor<T>& dst, RegTensor<T>& src, T scalar, MaskReg& mask) {
    pm::call("reg.adds", dst, src, pm::data(scalar), mask);
}
