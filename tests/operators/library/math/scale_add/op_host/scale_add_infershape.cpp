#include "op_host/refusing.h"
#include "register/op_impl_registry.h"

namespace ops {
constexpr size_t FIRST = 0;

static ge::graphStatus InferShape(gert::InferShapeContext* context)
{
    REFUSE_IF(context->GetInputShape(FIRST)->GetDimNum() > 4, "x has more than four axes");
    *context->GetOutputShape(FIRST) = *context->GetInputShape(FIRST);
    return ge::GRAPH_SUCCESS;
}

IMPL_OP_INFERSHAPE(ScaleAdd).InferShape(InferShape);
}
