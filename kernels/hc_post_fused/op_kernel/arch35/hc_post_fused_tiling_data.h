// What the host's tiling tells the kernel.
#ifndef HC_POST_FUSED_TILING_DATA_H
#define HC_POST_FUSED_TILING_DATA_H

#include <cstdint>

namespace hc_post_fused_layout {
constexpr int64_t LANES = 64;  // The f32 elements in a register.
constexpr int64_t BLOCK_BYTES = 32;
constexpr int64_t SLOTS = 2;  // In each queue.
}  // namespace hc_post_fused_layout

// The cores form a grid: bands of tokens, as even as can be, by strips of columns, of which the last may be narrower.
struct HcPostFusedTilingData {
    int64_t tokens;
    int64_t columns;
    int64_t bands;
    int64_t strips;
    int64_t stripColumns;
    int64_t tileTokens;
    int64_t tileColumns;
};

#endif
