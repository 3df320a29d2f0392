#include "math/running_total/op_kernel/arch35/keys.h"
#include "op_host/refusing.h"
#include "register/op_impl_registry.h"
#include "tiling/platform/platform_ascendc.h"

namespace optiling {
static ge::graphStatus Tile(gert::TilingContext* context)
{
    const gert::Tensor* x = context->GetInputTensor(0);
    const auto* axes = context->GetAttrs()->GetListInt(0);
    REFUSE_IF(axes->GetSize() != 1 || axes->GetData()[0] != 0, "only axis 0 is supported, not %zu axes", axes->GetSize());
    const std::string sign = context->GetAttrs()->GetStr(1);
    REFUSE_IF(sign != "none" && sign != "minus", "unknown sign %s", sign.c_str());

    const uint64_t rows = x->GetStorageShape()[0];
    context->GetTilingData<TotalsTiling>()->columns = x->GetStorageShape()[1];
    ASCENDC_TPL_SEL_PARAM(context, x->GetDataType(), rows, sign == "minus");
    const size_t library = platform_ascendc::PlatformAscendC(context->GetPlatformInfo()).GetLibApiWorkSpaceSize();
    context->GetWorkspaceSizes(1)[0] = library + x->GetSize();
    context->SetScheduleMode(1);
    context->SetBlockDim(rows);
    return ge::GRAPH_SUCCESS;
}

IMPL_OP_OPTILING(RunningTotal).Tiling(Tile);
}
