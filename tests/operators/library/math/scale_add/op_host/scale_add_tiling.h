#pragma once
#include "register/tilingdata_base.h"

namespace optiling {
constexpr int SPARE_BYTES = 3;

BEGIN_TILING_DATA_DEF(ScaleAddShares)
TILING_DATA_FIELD_DEF(uint32_t, perCore);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(ScaleAddSharesOp, ScaleAddShares)

// The odd sizes put padding before and after the nested struct.
BEGIN_TILING_DATA_DEF(ScaleAddTiling)
TILING_DATA_FIELD_DEF_ARR(uint8_t, SPARE_BYTES, spare);
TILING_DATA_FIELD_DEF_STRUCT(ScaleAddShares, shares);
TILING_DATA_FIELD_DEF(float, scale);
TILING_DATA_FIELD_DEF(int64_t, elements);
TILING_DATA_FIELD_DEF(uint16_t, tile);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(ScaleAdd, ScaleAddTiling)
}
