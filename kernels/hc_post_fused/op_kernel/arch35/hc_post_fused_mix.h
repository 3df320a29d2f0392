// The arithmetic. Each input is loaded and widened once for all the output rows of a pass, and results are narrowed in
// registers. Registers cannot be indexed at run time, so the loops over streams and rows are recursive templates.
#ifndef HC_POST_FUSED_MIX_H
#define HC_POST_FUSED_MIX_H

#include "hc_post_fused_tiling_data.h"
#include "kernel_operator.h"

namespace HcPostFused {

namespace Reg = AscendC::Reg;
using Floats = Reg::RegTensor<float>;

constexpr uint32_t REGISTERS = 32;
constexpr uint32_t FLOAT_LANES = hc_post_fused_layout::LANES;
constexpr Reg::CastTrait WIDEN = {
    Reg::RegLayout::ZERO, Reg::SatMode::UNKNOWN, Reg::MaskMergeMode::ZEROING, AscendC::RoundMode::UNKNOWN};
constexpr Reg::CastTrait NARROW = {
    Reg::RegLayout::ZERO, Reg::SatMode::NO_SAT, Reg::MaskMergeMode::ZEROING, AscendC::RoundMode::CAST_RINT};

// Loads a register of elements, or with BROADCAST, one element into every lane.
template <bool BROADCAST, typename T>
__simd_callee__ inline void LoadFloats(Floats& value, __ubuf__ T* source, Reg::MaskReg& mask)
{
    if constexpr (sizeof(T) == sizeof(float)) {
        Reg::LoadAlign<T, BROADCAST ? Reg::LoadDist::DIST_BRC_B32 : Reg::LoadDist::DIST_NORM>(value, source);
    } else {
        Reg::RegTensor<T> narrow;
        Reg::LoadAlign<T, BROADCAST ? Reg::LoadDist::DIST_BRC_B16 : Reg::LoadDist::DIST_UNPACK_B16>(narrow, source);
        Reg::Cast<float, T, WIDEN>(value, narrow, mask);
    }
}

template <typename T>
__simd_callee__ inline void StoreFloats(__ubuf__ T* target, Floats& value, Reg::MaskReg& mask)
{
    if constexpr (sizeof(T) == sizeof(float)) {
        Reg::StoreAlign(target, value, mask);
    } else {
        Reg::RegTensor<T> narrow;
        Reg::Cast<T, float, NARROW>(narrow, value, mask);
        Reg::StoreAlign<T, Reg::StoreDist::DIST_PACK_B32>(target, narrow, mask);
    }
}

// One pass over a token, which makes the output rows from FIRST on that have room for their weights and totals.
// A row's terms are the HC residual streams and then x.
template <typename T, typename W, uint32_t HC, uint32_t FIRST>
struct Pass {
    static constexpr uint32_t TERMS = HC + 1;
    static constexpr uint32_t FITTING_ROWS = (REGISTERS - TERMS) / (TERMS + 1);
    static constexpr uint32_t PASSES = (HC + FITTING_ROWS - 1) / FITTING_ROWS;
    static constexpr uint32_t EVEN_ROWS = (HC + PASSES - 1) / PASSES;
    static constexpr uint32_t ROWS = EVEN_ROWS < HC - FIRST ? EVEN_ROWS : HC - FIRST;

    // Four streams are summed in the order 0, 3, 1, 2, which gives the same bits as hc_post.
    template <uint32_t TERM>
    static constexpr uint32_t STREAM = HC != 4 || TERM == 0 ? TERM : TERM == 1 ? 3 : TERM - 1;

    template <uint32_t INDEX = 0>
    __simd_callee__ static inline void LoadWeights(Floats* weights, __ubuf__ W* post, __ubuf__ W* comb, Reg::MaskReg& mask)
    {
        if constexpr (INDEX < ROWS * TERMS) {
            constexpr uint32_t row = FIRST + INDEX / TERMS;
            constexpr uint32_t term = INDEX % TERMS;
            LoadFloats<true>(weights[INDEX], term == HC ? post + row : comb + STREAM<term> * HC + row, mask);
            LoadWeights<INDEX + 1>(weights, post, comb, mask);
        }
    }

    // Going term by term puts the rows' independent multiply-adds side by side.
    template <uint32_t INDEX = 0>
    __simd_callee__ static inline void AddTerms(
        Floats* totals, Floats* weights, Floats& value, __ubuf__ T* x, __ubuf__ T* residual, uint32_t pitch, Reg::MaskReg& mask)
    {
        if constexpr (INDEX < ROWS * TERMS) {
            constexpr uint32_t row = INDEX % ROWS;
            constexpr uint32_t term = INDEX / ROWS;
            if constexpr (row == 0) {
                LoadFloats<false>(value, term == HC ? x : residual + STREAM<term> * pitch, mask);
            }
            if constexpr (term == 0) {
                Reg::Mul(totals[row], value, weights[row * TERMS], mask);
            } else {
                Reg::MulAddDst(totals[row], value, weights[row * TERMS + term], mask);
            }
            AddTerms<INDEX + 1>(totals, weights, value, x, residual, pitch, mask);
        }
    }

    template <uint32_t ROW = 0>
    __simd_callee__ static inline void StoreRows(__ubuf__ T* y, Floats* totals, uint32_t pitch, Reg::MaskReg& mask)
    {
        if constexpr (ROW < ROWS) {
            StoreFloats(y + (FIRST + ROW) * pitch, totals[ROW], mask);
            StoreRows<ROW + 1>(y, totals, pitch, mask);
        }
    }

    // Runs this pass and those after it.
    __simd_callee__ static inline void Run(
        __ubuf__ T* y, __ubuf__ T* x, __ubuf__ T* residual, __ubuf__ W* post, __ubuf__ W* comb, uint32_t width,
        uint32_t pitch, uint32_t yPitch, Reg::MaskReg& everyLane)
    {
        Floats weights[ROWS * TERMS];
        Floats totals[ROWS];
        Floats value;
        LoadWeights(weights, post, comb, everyLane);
        uint32_t remaining = width;
        const uint16_t vectors = (width + FLOAT_LANES - 1) / FLOAT_LANES;
        for (uint16_t vector = 0; vector < vectors; ++vector) {
            Reg::MaskReg mask = Reg::UpdateMask<float>(remaining);
            const uint32_t column = vector * FLOAT_LANES;
            AddTerms(totals, weights, value, x + column, residual + column, pitch, mask);
            StoreRows(y + column, totals, yPitch, mask);
        }
        if constexpr (FIRST + ROWS < HC) {
            Pass<T, W, HC, FIRST + ROWS>::Run(y, x, residual, post, comb, width, pitch, yPitch, everyLane);
        }
    }
};

// `pitch` is that of x and the residual, whose rows can be wider than this piece of y.
template <typename T, typename W, uint32_t HC>
__simd_vf__ inline void Mix(
    __ubuf__ T* y, __ubuf__ T* x, __ubuf__ T* residual, __ubuf__ W* post, __ubuf__ W* comb, uint16_t tokens,
    uint32_t width, uint32_t pitch, uint32_t yPitch)
{
    Reg::MaskReg everyLane = Reg::CreateMask<float, Reg::MaskPattern::ALL>();
    for (uint16_t token = 0; token < tokens; ++token) {
        Pass<T, W, HC, 0>::Run(y + token * HC * yPitch, x + token * pitch, residual + token * HC * pitch,
                               post + token * HC, comb + token * HC * HC, width, pitch, yPitch, everyLane);
    }
}

}  // namespace HcPostFused

#endif
