// The definition, the inference and the tiling in one file, as the vendor's project generator lays them out.
#include "../op_kernel/tiling.h"
#include "register/op_def_registry.h"

static ge::graphStatus InferShape(gert::InferShapeContext* context)
{
    for (size_t index = 0; index < context->GetIrInputInstanceInfo(0)->GetInstanceNum(); ++index) {
        *context->GetOutputShape(index) = *context->GetDynamicInputShape(0, index);
    }
    return ge::GRAPH_SUCCESS;
}

static ge::graphStatus Tile(gert::TilingContext* context)
{
    const size_t tensors = context->GetIrInputInstanceInfo(0)->GetInstanceNum();
    auto* tiling = context->GetTilingData<AddToEachTiling>();
    for (size_t index = 0; index < tensors; ++index) {
        tiling->sizes[index] = context->GetDynamicInputTensor(0, index)->GetShapeSize();
        // The plain index of the amounts comes after every tensor of the list.
        tiling->amounts[index] = context->GetInputTensor(tensors)->GetData<int32_t>()[index];
    }
    context->SetBlockDim(tensors);
    return ge::GRAPH_SUCCESS;
}

namespace ops {
class AddToEach : public OpDef {
public:
    explicit AddToEach(const char* name) : OpDef(name)
    {
        Input("x").ParamType(DYNAMIC).DataType({ge::DT_INT32}).Format({ge::FORMAT_ND});
        Input("amounts").ParamType(REQUIRED).DataType({ge::DT_INT32}).Format({ge::FORMAT_ND}).ValueDepend(REQUIRED);
        Output("y").ParamType(DYNAMIC).DataType({ge::DT_INT32}).Format({ge::FORMAT_ND});
        SetInferShape(InferShape);
        AICore().SetTiling(Tile).AddConfig("ascend950");
    }
};
OP_ADD(AddToEach);
}
