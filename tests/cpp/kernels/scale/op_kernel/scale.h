#pragma once
#include "kernel_operator.h"

using namespace AscendC;

template <typename T, bool inRegisters>
class Scale {
public:
    __aicore__ inline Scale(TPipe* pipe, const ScaleTilingData* tiling) : tiling_(tiling)
    {
        pipe->InitBuffer(loaded_, 2, tiling->tile * sizeof(T));
        pipe->InitBuffer(scaled_, 2, tiling->tile * sizeof(T));
    }

    __aicore__ inline void Process(GM_ADDR x, GM_ADDR y)
    {
        xGm_.SetGlobalBuffer((__gm__ T*)x);
        yGm_.SetGlobalBuffer((__gm__ T*)y);
        uint32_t first = GetBlockIdx() * tiling_->perCore, end = first + tiling_->perCore;
        for (uint32_t offset = first; offset < end; offset += tiling_->tile) {
            uint32_t count = end - offset < tiling_->tile ? end - offset : tiling_->tile;
            DataCopyExtParams copy{1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0};
            LocalTensor<T> src = loaded_.AllocTensor<T>();
            DataCopyPad(src, xGm_[offset], copy, {false, 0, 0, 0});
            loaded_.EnQue(src);
            src = loaded_.DeQue<T>();
            LocalTensor<T> dst = scaled_.AllocTensor<T>();
            Compute(dst, src, count);
            loaded_.FreeTensor(src);
            scaled_.EnQue(dst);
            dst = scaled_.DeQue<T>();
            DataCopyPad(yGm_[offset], dst, copy);
            scaled_.FreeTensor(dst);
        }
    }

private:
    __aicore__ inline void Compute(LocalTensor<T>& dst, LocalTensor<T>& src, uint32_t count)
    {
        if constexpr (!inRegisters) {
            Muls(dst, src, static_cast<T>(tiling_->factor), count);
        } else {
            constexpr uint32_t lanes = GetVecLen() / sizeof(T);
            auto from = (__ubuf__ T*)src.GetPhyAddr(), to = (__ubuf__ T*)dst.GetPhyAddr();
            uint16_t trips = CeilDivision(count, lanes);
            __VEC_SCOPE__
            {
                MicroAPI::RegTensor<T> value;
                for (uint16_t i = 0; i < trips; ++i) {
                    MicroAPI::MaskReg mask = MicroAPI::UpdateMask<T>(count);
                    MicroAPI::DataCopy<T, MicroAPI::PostLiteral::POST_MODE_UPDATE>(value, from, lanes);
                    MicroAPI::Muls(value, value, static_cast<T>(tiling_->factor), mask);
                    MicroAPI::DataCopy(to + i * lanes, value, mask);
                }
            }
        }
    }

    const ScaleTilingData* tiling_;
    GlobalTensor<T> xGm_, yGm_;
    TQue<TPosition::VECIN, 1> loaded_;
    TQue<TPosition::VECOUT, 1> scaled_;
};
