// For each token: y[h] = post[h] * x + the sum over k of comb[k, h] * residual[k], in f32, rounded once to y's type.
#include <vector>

#include "register/op_def_registry.h"

namespace ops {

class HcPostFused : public OpDef {
public:
    explicit HcPostFused(const char* name) : OpDef(name)
    {
        // The lists are read side by side: each place in them is one combination of types.
        std::vector<ge::DataType> valueTypes;
        std::vector<ge::DataType> weightTypes;
        for (ge::DataType weight : {ge::DT_FLOAT, ge::DT_BF16, ge::DT_FLOAT16}) {
            for (ge::DataType value : {ge::DT_BF16, ge::DT_FLOAT16, ge::DT_FLOAT}) {
                valueTypes.push_back(value);
                weightTypes.push_back(weight);
            }
        }
        const std::vector<ge::Format> formats(valueTypes.size(), ge::FORMAT_ND);
        const auto describe = [&](OpParamDef& tensor, const std::vector<ge::DataType>& types) -> OpParamDef& {
            return tensor.ParamType(REQUIRED).DataType(types).Format(formats).UnknownShapeFormat(formats);
        };
        describe(this->Input("x"), valueTypes).AutoContiguous();
        describe(this->Input("residual"), valueTypes).AutoContiguous();
        describe(this->Input("post"), weightTypes).AutoContiguous();
        describe(this->Input("comb"), weightTypes).AutoContiguous();
        describe(this->Output("y"), valueTypes);

        OpAICoreConfig config;
        config.DynamicCompileStaticFlag(true).DynamicRankSupportFlag(true).DynamicShapeSupportFlag(true);
        config.ExtendCfgInfo("opFile.value", "hc_post_fused");
        this->AICore().AddConfig("ascend950", config);
    }
};

OP_ADD(HcPostFused);

}  // namespace ops
