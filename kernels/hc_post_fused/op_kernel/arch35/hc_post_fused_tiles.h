// Moves a core's tiles through UB, so that loads, arithmetic and stores overlap.
#ifndef HC_POST_FUSED_TILES_H
#define HC_POST_FUSED_TILES_H

#include "hc_post_fused_mix.h"
#include "hc_post_fused_tiling_data.h"
#include "kernel_operator.h"

namespace HcPostFused {

using namespace AscendC;
using namespace hc_post_fused_layout;

using TilingPointer = __tiling_data_ptr__ HcPostFusedTilingData*;

constexpr int64_t NARROWEST_PIECE = 512;

__aicore__ inline int64_t Least(int64_t one, int64_t other) { return one < other ? one : other; }

__aicore__ inline int64_t RoundedUp(int64_t number, int64_t multiple) { return (number + multiple - 1) / multiple * multiple; }

// T is the type of x, the residual and y, and W that of the weights.
template <typename T, typename W, uint32_t HC>
class Tiles {
public:
    __aicore__ inline void Init(
        GM_ADDR x, GM_ADDR residual, GM_ADDR post, GM_ADDR comb, GM_ADDR y, TilingPointer tiling, TPipe* pipe)
    {
        tiling_ = tiling;
        x_.SetGlobalBuffer((__gm__ T*)x);
        residual_.SetGlobalBuffer((__gm__ T*)residual);
        post_.SetGlobalBuffer((__gm__ W*)post);
        comb_.SetGlobalBuffer((__gm__ W*)comb);
        y_.SetGlobalBuffer((__gm__ T*)y);

        const int64_t xBytes = tiling->tileTokens * Pitch(tiling->tileColumns) * sizeof(T);
        const int64_t postBytes = tiling->tileTokens * HC * sizeof(W);
        residualAt_ = xBytes;
        postAt_ = residualAt_ + HC * xBytes;
        combAt_ = postAt_ + RoundedUp(postBytes, BLOCK_BYTES);
        pipe->InitBuffer(inputs_, SLOTS, combAt_ + RoundedUp(HC * postBytes, BLOCK_BYTES));
        pipe->InitBuffer(outputs_, SLOTS, HC * xBytes);
    }

    __aicore__ inline void Process()
    {
        const int64_t band = GetBlockIdx() / tiling_->strips;
        const int64_t height = tiling_->tokens / tiling_->bands;
        const int64_t tallerBands = tiling_->tokens % tiling_->bands;
        const int64_t firstToken = band * height + Least(band, tallerBands);
        const int64_t tokens = band < tallerBands ? height + 1 : height;
        const int64_t firstColumn = GetBlockIdx() % tiling_->strips * tiling_->stripColumns;
        const int64_t columns = Least(tiling_->stripColumns, tiling_->columns - firstColumn);
        for (int64_t token = 0; token < tokens; token += tiling_->tileTokens) {
            for (int64_t column = 0; column < columns; column += tiling_->tileColumns) {
                const Tile tile{firstToken + token, Least(tiling_->tileTokens, tokens - token),
                                firstColumn + column, Least(tiling_->tileColumns, columns - column)};
                Load(tile);
                Compute(tile);
            }
        }
    }

private:
    struct Tile {
        int64_t token;
        int64_t tokens;
        int64_t column;
        int64_t width;
    };

    // The elements from one row of a tile to the next. Each burst of a copy takes whole blocks of UB.
    __aicore__ static inline int64_t Pitch(int64_t width) { return RoundedUp(width, BLOCK_BYTES / sizeof(T)); }

    // Rows with no gap between them in GM or in UB go as one burst.
    __aicore__ inline DataCopyExtParams Bursts(int64_t rows, int64_t width, bool isLoad) const
    {
        const bool isDense = width == tiling_->columns && width == Pitch(width);
        const int64_t gap = (tiling_->columns - width) * sizeof(T);
        DataCopyExtParams bursts;
        bursts.blockCount = isDense ? 1 : rows;
        bursts.blockLen = (isDense ? rows : 1) * width * sizeof(T);
        bursts.srcStride = isLoad ? gap : 0;
        bursts.dstStride = isLoad ? 0 : gap;
        return bursts;
    }

    template <typename U>
    __aicore__ inline void LoadPart(int64_t at, const LocalTensor<uint8_t>& slot, const GlobalTensor<U>& source,
                                    const DataCopyExtParams& bursts)
    {
        DataCopyPad(slot[at].template ReinterpretCast<U>(), source, bursts, DataCopyPadExtParams<U>{false, 0, 0, 0});
    }

    __aicore__ inline void Load(const Tile& tile)
    {
        const LocalTensor<uint8_t> slot = inputs_.template AllocTensor<uint8_t>();
        // Small copies go first. Behind a large one, they would join the back of the memory's backlog.
        const uint32_t postBytes = tile.tokens * HC * sizeof(W);
        LoadPart(postAt_, slot, post_[tile.token * HC], DataCopyExtParams{1, postBytes, 0, 0, 0});
        LoadPart(combAt_, slot, comb_[tile.token * HC * HC], DataCopyExtParams{1, HC * postBytes, 0, 0, 0});
        LoadPart(0, slot, x_[tile.token * tiling_->columns + tile.column], Bursts(tile.tokens, tile.width, true));
        LoadPart(residualAt_, slot, residual_[tile.token * HC * tiling_->columns + tile.column],
                 Bursts(tile.tokens * HC, tile.width, true));
        inputs_.EnQue(slot);
    }

    // A wide tile is computed and stored in halves, so that HBM has stores to serve once the loads run out.
    __aicore__ inline void Compute(const Tile& tile)
    {
        LocalTensor<uint8_t> slot = inputs_.template DeQue<uint8_t>();
        const int64_t half = RoundedUp(tile.width / 2, LANES);
        if (half >= NARROWEST_PIECE) {
            ComputePiece(slot, tile, 0, half);
            ComputePiece(slot, tile, half, tile.width - half);
        } else {
            ComputePiece(slot, tile, 0, tile.width);
        }
        inputs_.FreeTensor(slot);
    }

    __aicore__ inline void ComputePiece(const LocalTensor<uint8_t>& slot, const Tile& tile, int64_t offset, int64_t width)
    {
        LocalTensor<T> y = outputs_.template AllocTensor<T>();
        __ubuf__ uint8_t* inputs = (__ubuf__ uint8_t*)slot.GetPhyAddr();
        asc_vf_call<Mix<T, W, HC>>(
            (__ubuf__ T*)y.GetPhyAddr(), (__ubuf__ T*)inputs + offset, (__ubuf__ T*)(inputs + residualAt_) + offset,
            (__ubuf__ W*)(inputs + postAt_), (__ubuf__ W*)(inputs + combAt_), static_cast<uint16_t>(tile.tokens),
            static_cast<uint32_t>(width), static_cast<uint32_t>(Pitch(tile.width)), static_cast<uint32_t>(Pitch(width)));
        outputs_.EnQue(y);
        y = outputs_.template DeQue<T>();
        DataCopyPad(y_[tile.token * HC * tiling_->columns + tile.column + offset], y, Bursts(tile.tokens * HC, width, false));
        outputs_.FreeTensor(y);
    }

    TilingPointer tiling_;
    GlobalTensor<T> x_, residual_, y_;
    GlobalTensor<W> post_, comb_;
    TQue<TPosition::VECIN, 1> inputs_;
    TQue<TPosition::VECOUT, 1> outputs_;
    // One slot holds all four inputs, which saves three hand-overs a tile. These are their byte offsets, after x.
    int64_t residualAt_, postAt_, combAt_;
};

}  // namespace HcPostFused

#endif
