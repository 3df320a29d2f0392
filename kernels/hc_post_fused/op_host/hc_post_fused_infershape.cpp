// The output is the new residual, so it has the shape and the type of the old one.
#include "register/op_impl_registry.h"

namespace ops {

constexpr size_t RESIDUAL_INDEX = 1;

static ge::graphStatus InferShapeOfHcPostFused(gert::InferShapeContext* context)
{
    const gert::Shape* residual = context->GetInputShape(RESIDUAL_INDEX);
    gert::Shape* y = context->GetOutputShape(0);
    if (residual == nullptr || y == nullptr) {
        return ge::GRAPH_FAILED;
    }
    *y = *residual;
    return ge::GRAPH_SUCCESS;
}

static ge::graphStatus InferTypeOfHcPostFused(gert::InferDataTypeContext* context)
{
    return context->SetOutputDataType(0, context->GetInputDataType(RESIDUAL_INDEX));
}

IMPL_OP_INFERSHAPE(HcPostFused).InferShape(InferShapeOfHcPostFused).InferDataType(InferTypeOfHcPostFused);

}  // namespace ops
