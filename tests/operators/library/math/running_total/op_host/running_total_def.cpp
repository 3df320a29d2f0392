#include "register/op_def_registry.h"

namespace ops {
class RunningTotal : public OpDef {
public:
    explicit RunningTotal(const char* name) : OpDef(name)
    {
        Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT, ge::DT_FLOAT16}).Format({ge::FORMAT_ND, ge::FORMAT_ND});
        Output("y").ParamType(REQUIRED).Follow("x");
        Attr("axes").AttrType(OPTIONAL).ListInt({0});
        Attr("sign").AttrType(OPTIONAL).String("none");
        AICore().AddConfig("ascend950");
    }
};
OP_ADD(RunningTotal);
}
