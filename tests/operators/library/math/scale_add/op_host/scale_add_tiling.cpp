#include "scale_add_tiling.h"
#include "math/splitting/op_host/splitting.h"
#include "op_host/refusing.h"
#include "register/op_impl_registry.h"
#include "tiling/platform/platform_ascendc.h"
#include "tiling/tiling_api.h"

namespace optiling {
struct Chip {
    uint32_t cores;
    uint64_t ubBytes;
};

static ge::graphStatus ReadChip(gert::TilingParseContext* context)
{
    platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    Chip* chip = context->GetCompiledInfo<Chip>();
    chip->cores = platform.GetCoreNumAiv();
    platform.GetCoreMemSize(platform_ascendc::CoreMemType::UB, chip->ubBytes);
    return ge::GRAPH_SUCCESS;
}

static ge::graphStatus Tile(gert::TilingContext* context)
{
    const Chip* chip = context->GetCompileInfo<Chip>();
    const int64_t elements = context->GetInputShape(0)->GetStorageShape().GetShapeSize();
    const gert::StorageShape* bias = context->GetOptionalInputShape(1);
    const int64_t biases = bias ? bias->GetStorageShape().GetShapeSize() : elements;
    REFUSE_IF(biases != elements, "bias has %ld elements, and x has %ld", biases, elements);
    const Shares shares = ShareAmongCores(elements, chip->cores);

    ScaleAddTiling tiling;
    tiling.shares.set_perCore(shares.perCore);
    tiling.set_scale(*context->GetAttrs()->GetFloat(0));
    tiling.set_elements(elements);
    tiling.set_tile(chip->ubBytes / 64);
    tiling.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
    context->GetRawTilingData()->SetDataSize(tiling.GetDataSize());
    context->SetTilingKey(bias ? 20 : 10);
    context->SetBlockDim(shares.cores);
    return ge::GRAPH_SUCCESS;
}

IMPL_OP_OPTILING(ScaleAdd).Tiling(Tile).TilingParse<Chip>(ReadChip);
}
