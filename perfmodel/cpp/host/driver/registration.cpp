// Keeps what operators register, and describes it.
#include "driver.h"

using perfmodel_host::Json;
using perfmodel_host::JsonList;
using perfmodel_host::JsonObject;

namespace {

struct RegisteredOperator {
    ops::OpDef* (*make_definition)() = nullptr;
    ops::OpDef* definition = nullptr;
    std::map<std::string, ops::OpAICoreConfig (*)()> make_configs;
    std::map<std::string, ops::OpAICoreConfig> configs;
    gert::OpImplRegisterV2 functions;
};

// Both are filled by other files' static initialisers, so they are made on first use.
std::map<std::string, RegisteredOperator>& Operators() {
    static std::map<std::string, RegisteredOperator> operators;
    return operators;
}

std::map<std::string, std::string (*)()>& TilingStructs() {
    static std::map<std::string, std::string (*)()> structs;
    return structs;
}

template <class Item>
Item& Named(std::list<Item>& items, const char* name) {
    for (Item& item : items) {
        if (item.name == name) return item;
    }
    items.emplace_back().name = name;
    return items.back();
}

std::string TensorAsJson(const ops::OpParamDef& tensor) {
    const char* presence[] = {"optional", "optional", "required", "list", "optional"};
    const char* followed[] = {"type format shape", "type", "format", "shape"};
    return JsonObject({{"name", Json(tensor.name)},
                       {"presence", Json(presence[tensor.presence])},
                       {"types", Json(tensor.types)},
                       {"types_are_free", Json(tensor.types_are_free)},
                       {"formats", Json(tensor.formats)},
                       {"formats_are_free", Json(tensor.formats_are_free)},
                       {"follows", Json(tensor.follows)},
                       {"followed", Json(followed[static_cast<int>(tensor.followed)])},
                       {"initial_values", Json(tensor.initial_values)},
                       {"is_value_dependent", Json(tensor.is_value_dependent)},
                       {"is_shaped_by_kernel", Json(tensor.is_shaped_by_kernel)}});
}

std::string AttributeAsJson(const ops::OpAttrDef& attribute) {
    return JsonObject({{"name", Json(attribute.name)},
                       {"kind", Json(attribute.kind)},
                       {"default", attribute.default_as_json},
                       {"is_required", Json(attribute.is_required)}});
}

std::string ConfigsAsJson(const std::map<std::string, ops::OpAICoreConfig>& configs) {
    std::vector<std::pair<std::string, std::string>> by_soc;
    for (const auto& [soc, config] : configs) {
        std::vector<std::pair<std::string, std::string>> settings;
        for (const auto& [key, value] : config.settings) settings.emplace_back(key, Json(value));
        by_soc.emplace_back(soc, JsonObject({{"inputs", JsonList(config.inputs, TensorAsJson)},
                                             {"outputs", JsonList(config.outputs, TensorAsJson)},
                                             {"settings", JsonObject(settings)}}));
    }
    return JsonObject(by_soc);
}

std::string OperatorAsJson(const RegisteredOperator& registered) {
    const gert::OpImplRegisterV2& functions = registered.functions;
    const auto number = [](size_t position) { return Json(position); };
    return JsonObject({{"inputs", JsonList(registered.definition->inputs, TensorAsJson)},
                       {"outputs", JsonList(registered.definition->outputs, TensorAsJson)},
                       {"attributes", JsonList(registered.definition->attributes, AttributeAsJson)},
                       {"configs", ConfigsAsJson(registered.configs)},
                       {"infers_shapes", Json(functions.infer_shape != nullptr)},
                       {"infers_types", Json(functions.infer_type != nullptr)},
                       {"tiles", Json(functions.tile != nullptr)},
                       {"value_dependent_inputs", JsonList(functions.value_dependent_inputs, number)},
                       {"outputs_shaped_by_kernel", JsonList(functions.outputs_shaped_by_kernel, number)}});
}

}  // namespace

namespace perfmodel_host {

bool AddDefinition(const char* type, ops::OpDef* (*make)()) { return Operators()[type].make_definition = make; }
bool AddTilingStruct(const char* name, std::string (*layout)()) { return TilingStructs()[name] = layout; }

bool AddConfig(const char* type, const char* soc, ops::OpAICoreConfig (*make)()) {
    return Operators()[type].make_configs[soc] = make;
}

void MakeDefinitions() {
    for (auto& [type, registered] : Operators()) {
        if (registered.make_definition) registered.definition = registered.make_definition();
        for (const auto& [soc, make] : registered.make_configs) registered.configs[soc] = make();
    }
}

void DescribeOperators() {
    std::vector<std::pair<std::string, std::string>> operators, structs;
    for (const auto& [type, registered] : Operators()) {
        if (registered.definition) operators.emplace_back(type, OperatorAsJson(registered));
    }
    for (const auto& [name, layout] : TilingStructs()) structs.emplace_back(name, layout());
    Reply("answer", JsonObject({{"operators", JsonObject(operators)}, {"tiling_structs", JsonObject(structs)}}));
}

}  // namespace perfmodel_host

namespace gert {

OpImplRegisterV2& OpImplRegisterV2::Of(const char* type) { return Operators()[type].functions; }

OpImplRegisterV2& OpImplRegisterV2::InferOutDataTypeSameWithFirstInput() {
    return InferDataType([](InferDataTypeContext* context) {
        for (size_t index = 0; index < context->GetComputeNodeOutputNum(); ++index) {
            context->SetOutputDataType(index, context->GetInputDataType(0));
        }
        return ge::GRAPH_SUCCESS;
    });
}

OpImplRegisterV2& OpImplRegisterV2::InputsDataDependency(Indices positions) {
    value_dependent_inputs.insert(positions.begin(), positions.end());
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::OutputShapeDependOnCompute(Indices positions) {
    outputs_shaped_by_kernel.insert(positions.begin(), positions.end());
    return *this;
}

}  // namespace gert

namespace ops {

OpParamDef& OpParamDef::DataType(const std::vector<ge::DataType>& each) {
    return types.assign(each.begin(), each.end()), *this;
}

OpParamDef& OpParamDef::Format(const std::vector<ge::Format>& each) {
    return formats.assign(each.begin(), each.end()), *this;
}

OpParamDef& OpParamDef::Follow(const char* input, FollowType what) { return follows = input, followed = what, *this; }

OpParamDef& OpParamDef::InitValue(const std::vector<ScalarVar>& value_for_each_type) {
    initial_values.clear();
    for (const ScalarVar& scalar : value_for_each_type) initial_values.push_back(scalar.value);
    return *this;
}

#define PERFMODEL_ATTRIBUTE_DEFAULT(Kind, Value) \
    OpAttrDef& OpAttrDef::Kind(Value value) { return default_as_json = Json(value), Kind(); }

PERFMODEL_ATTRIBUTE_DEFAULT(Bool, bool)
PERFMODEL_ATTRIBUTE_DEFAULT(Int, int64_t)
PERFMODEL_ATTRIBUTE_DEFAULT(Float, float)
PERFMODEL_ATTRIBUTE_DEFAULT(String, const char*)
PERFMODEL_ATTRIBUTE_DEFAULT(ListBool, const std::vector<bool>&)
PERFMODEL_ATTRIBUTE_DEFAULT(ListInt, const std::vector<int64_t>&)
PERFMODEL_ATTRIBUTE_DEFAULT(ListFloat, const std::vector<float>&)
PERFMODEL_ATTRIBUTE_DEFAULT(ListListInt, const std::vector<std::vector<int64_t>>&)

// These are defined here, once, so that no operator has to compile the containers behind them.
OpTensors::OpTensors() = default;
OpTensors::OpTensors(const OpTensors&) = default;
OpTensors& OpTensors::operator=(const OpTensors&) = default;
OpTensors::~OpTensors() = default;
OpAICoreConfig::OpAICoreConfig(const char*) {}
OpDef::OpDef(const char* type) : ai_core(type) {}
OpDef::~OpDef() = default;

OpParamDef& OpTensors::Input(const char* name) { return Named(inputs, name); }
OpParamDef& OpTensors::Output(const char* name) { return Named(outputs, name); }
OpAttrDef& OpDef::Attr(const char* name) { return Named(attributes, name); }

OpAICoreConfig& OpAICoreConfig::ExtendCfgInfo(const char* key, const char* value) { return settings[key] = value, *this; }

OpAICoreDef::OpAICoreDef(const char* type) : functions(Operators()[type].functions), configs(Operators()[type].configs) {}
OpAICoreDef& OpAICoreDef::AddConfig(const char* soc) { return AddConfig(soc, OpAICoreConfig()); }
OpAICoreDef& OpAICoreDef::AddConfig(const char* soc, const OpAICoreConfig& config) { return configs[soc] = config, *this; }

}  // namespace ops
