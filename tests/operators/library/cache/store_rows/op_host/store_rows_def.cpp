#include "register/op_def_registry.h"

// cache[slots[i]] = data[i]
static ge::graphStatus Tile(gert::TilingContext* context)
{
    const gert::Shape& data = context->GetInputShape(1)->GetStorageShape();
    context->GetRawTilingData()->Append(data.GetDim(1));
    context->SetBlockDim(data.GetDim(0));
    return ge::GRAPH_SUCCESS;
}

namespace ops {
class StoreRows : public OpDef {
public:
    explicit StoreRows(const char* name) : OpDef(name)
    {
        Input("cache").ParamType(REQUIRED).DataTypeList({ge::DT_BF16, ge::DT_BOOL}).FormatList({ge::FORMAT_ND});
        Input("data").ParamType(REQUIRED).Follow("cache", FollowType::DTYPE).FormatList({ge::FORMAT_ND});
        Input("slots").ParamType(REQUIRED).DataTypeList({ge::DT_INT64}).FormatList({ge::FORMAT_ND});
        Output("cache").ParamType(REQUIRED).Follow("cache");
        AICore().SetTiling(Tile).AddConfig("ascend950");
    }
};
OP_ADD(StoreRows);
}
