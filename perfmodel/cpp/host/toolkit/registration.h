// How an operator makes itself known: OP_ADD for its definition, and IMPL_OP for its functions.

// A setting that matters only to the vendor's generators and graph compiler.
#define PERFMODEL_IGNORED(Class, Name) \
    template <class... Arguments> Class& Name(Arguments&&...) { return *this; }

namespace gert {

enum TilingPlacement { TILING_ON_HOST, TILING_ON_AICPU };

// The functions of one operator. Several files may each give some of them.
class OpImplRegisterV2 {
public:
    using InferShapeKernelFunc = UINT32 (*)(InferShapeContext*);
    using InferDataTypeKernelFunc = UINT32 (*)(InferDataTypeContext*);
    using TilingKernelFunc = UINT32 (*)(TilingContext*);
    using TilingParseFunc = UINT32 (*)(TilingParseContext*);
    using Indices = std::initializer_list<int32_t>;

    static OpImplRegisterV2& Of(const char* operator_type);
    OpImplRegisterV2& InferShape(InferShapeKernelFunc function) { return infer_shape = function, *this; }
    OpImplRegisterV2& InferDataType(InferDataTypeKernelFunc function) { return infer_type = function, *this; }
    OpImplRegisterV2& InferOutDataTypeSameWithFirstInput();
    OpImplRegisterV2& Tiling(TilingKernelFunc function, size_t = 0) { return tile = function, *this; }
    template <class CompileInfo>
    OpImplRegisterV2& TilingParse(TilingParseFunc function) {
        new_compile_info = []() -> void* { return new CompileInfo(); };
        return parse = function, *this;
    }
    OpImplRegisterV2& InputsDataDependency(Indices positions);
    OpImplRegisterV2& TilingInputsDataDependency(Indices positions, std::initializer_list<TilingPlacement> = {}) {
        return InputsDataDependency(positions);
    }
    OpImplRegisterV2& OutputShapeDependOnCompute(Indices positions);
    OpImplRegisterV2& HostInputs(Indices) { return *this; }
    OpImplRegisterV2& NullableOutputs(Indices) { return *this; }
    PERFMODEL_IGNORED(OpImplRegisterV2, InferShapeRange)
    PERFMODEL_IGNORED(OpImplRegisterV2, PrivateAttr)
    PERFMODEL_IGNORED(OpImplRegisterV2, InferFormat)
    PERFMODEL_IGNORED(OpImplRegisterV2, GenSimplifiedKey)
    PERFMODEL_IGNORED(OpImplRegisterV2, ExceptionDumpParseFunc)

    InferShapeKernelFunc infer_shape = nullptr;
    InferDataTypeKernelFunc infer_type = nullptr;
    TilingKernelFunc tile = nullptr;
    TilingParseFunc parse = nullptr;
    void* (*new_compile_info)() = nullptr;
    std::set<size_t> value_dependent_inputs, outputs_shaped_by_kernel;
};

}  // namespace gert

#define IMPL_OP(type) [[maybe_unused]] static auto& PERFMODEL_UNIQUE_NAME = ::gert::OpImplRegisterV2::Of(#type)
#define IMPL_OP_INFERSHAPE(type) IMPL_OP(type)
#define IMPL_OP_OPTILING(type) IMPL_OP(type)
#define DEVICE_IMPL_OP_OPTILING(type) [[maybe_unused]] static auto& PERFMODEL_UNIQUE_NAME = ::gert::OpImplRegisterV2::Of("")

namespace optiling {
using OP_CHECK_FUNC = ge::graphStatus (*)(const ge::Operator&, ge::AscendString&);

struct OpCheckFuncHelper {
    OpCheckFuncHelper(const char* kind, const char* operator_type, OP_CHECK_FUNC check) {}
};
}

#define FUNC_CHECK_SUPPORTED "check_supported"
#define FUNC_OP_SELECT_FORMAT "op_select_format"

namespace ops {

enum Option { IGNORE, OPTIONAL, REQUIRED, DYNAMIC, VIRTUAL };
enum class DependScope { ALL, TILING };
enum class FollowType { ALL, DTYPE, FORMAT, SHAPE };
enum class FormatCheckOption { DEFAULT, STRICT };
enum class CommentSection { CATEGORY, BRIEF, CONSTRAINTS, RESTRICTIONS, SEE, THIRDPARTYFWKCOMPAT };
enum class ScalarType { UINT64, INT64, UINT32, INT32, UINT16, INT16, UINT8, INT8, FLOAT32, FLOAT16 };

struct ScalarVar {
    template <class Number>
    ScalarVar(ScalarType, Number number) : value(static_cast<double>(number)) {}
    double value;
};

// An input or an output. Entry i of every tensor's types and formats makes up the i-th supported combination.
class OpParamDef {
public:
    OpParamDef& ParamType(Option option) { return presence = option, *this; }
    OpParamDef& DataType(const std::vector<ge::DataType>& each);
    OpParamDef& Format(const std::vector<ge::Format>& each);
    // The list forms go with any entry of the other tensors.
    OpParamDef& DataTypeList(const std::vector<ge::DataType>& any) { return types_are_free = true, DataType(any); }
    OpParamDef& FormatList(const std::vector<ge::Format>& any) { return formats_are_free = true, Format(any); }
    OpParamDef& ValueDepend(Option, DependScope = DependScope::ALL) { return is_value_dependent = true, *this; }
    OpParamDef& OutputShapeDependOnCompute() { return is_shaped_by_kernel = true, *this; }
    OpParamDef& Follow(const char* input, FollowType what = FollowType::ALL);
    OpParamDef& InitValue(uint64_t value) { return InitValue(ScalarVar(ScalarType::UINT64, value)); }
    OpParamDef& InitValue(const ScalarVar& value) { return InitValue(std::vector<ScalarVar>{value}); }
    OpParamDef& InitValue(const std::vector<ScalarVar>& value_for_each_type);
    OpParamDef& UnknownShapeFormat(const std::vector<ge::Format>&) { return *this; }
    OpParamDef& DataTypeForBinQuery(const std::vector<ge::DataType>&) { return *this; }
    OpParamDef& FormatForBinQuery(const std::vector<ge::Format>&) { return *this; }
    PERFMODEL_IGNORED(OpParamDef, AutoContiguous)
    PERFMODEL_IGNORED(OpParamDef, IgnoreContiguous)
    PERFMODEL_IGNORED(OpParamDef, Scalar)
    PERFMODEL_IGNORED(OpParamDef, ScalarList)
    PERFMODEL_IGNORED(OpParamDef, To)
    PERFMODEL_IGNORED(OpParamDef, Version)
    PERFMODEL_IGNORED(OpParamDef, Comment)

    std::string name, follows;
    FollowType followed = FollowType::ALL;
    Option presence = REQUIRED;
    std::vector<int> types, formats;
    std::vector<double> initial_values;
    bool types_are_free = false, formats_are_free = false, is_value_dependent = false, is_shaped_by_kernel = false;
};

#define PERFMODEL_ATTRIBUTE_KIND(Kind, Value)             \
    OpAttrDef& Kind() { return kind = #Kind, *this; }     \
    OpAttrDef& Kind(Value default_value);

class OpAttrDef {
public:
    OpAttrDef& AttrType(Option option) { return is_required = option == REQUIRED, *this; }
    PERFMODEL_ATTRIBUTE_KIND(Bool, bool)
    PERFMODEL_ATTRIBUTE_KIND(Int, int64_t)
    PERFMODEL_ATTRIBUTE_KIND(Float, float)
    PERFMODEL_ATTRIBUTE_KIND(String, const char*)
    PERFMODEL_ATTRIBUTE_KIND(ListBool, const std::vector<bool>&)
    PERFMODEL_ATTRIBUTE_KIND(ListInt, const std::vector<int64_t>&)
    PERFMODEL_ATTRIBUTE_KIND(ListFloat, const std::vector<float>&)
    PERFMODEL_ATTRIBUTE_KIND(ListListInt, const std::vector<std::vector<int64_t>>&)
    PERFMODEL_IGNORED(OpAttrDef, Version)
    PERFMODEL_IGNORED(OpAttrDef, Comment)

    std::string name, kind, default_as_json = "null";
    bool is_required = true;
};

// The tensors of a definition, or those that one device's configuration redefines.
class OpTensors {
public:
    OpTensors();
    OpTensors(const OpTensors&);
    OpTensors& operator=(const OpTensors&);
    ~OpTensors();
    OpParamDef& Input(const char* name);
    OpParamDef& Output(const char* name);

    std::list<OpParamDef> inputs, outputs;
};

class OpAICoreConfig : public OpTensors {
public:
    OpAICoreConfig(const char* soc = nullptr);
    OpAICoreConfig& ExtendCfgInfo(const char* key, const char* value);
    PERFMODEL_IGNORED(OpAICoreConfig, DynamicCompileStaticFlag)
    PERFMODEL_IGNORED(OpAICoreConfig, DynamicFormatFlag)
    PERFMODEL_IGNORED(OpAICoreConfig, DynamicRankSupportFlag)
    PERFMODEL_IGNORED(OpAICoreConfig, DynamicShapeSupportFlag)
    PERFMODEL_IGNORED(OpAICoreConfig, NeedCheckSupportFlag)
    PERFMODEL_IGNORED(OpAICoreConfig, PrecisionReduceFlag)

    std::map<std::string, std::string> settings;
};

class OpAICoreDef {
public:
    explicit OpAICoreDef(const char* operator_type);
    OpAICoreDef& AddConfig(const char* soc);
    OpAICoreDef& AddConfig(const char* soc, const OpAICoreConfig& config);
    OpAICoreDef& SetTiling(gert::OpImplRegisterV2::TilingKernelFunc function) { return functions.Tiling(function), *this; }
    optiling::OP_CHECK_FUNC GetCheckSupport() const { return nullptr; }
    optiling::OP_CHECK_FUNC GetOpSelectFormat() const { return nullptr; }
    PERFMODEL_IGNORED(OpAICoreDef, SetCheckSupport)
    PERFMODEL_IGNORED(OpAICoreDef, SetOpSelectFormat)
    PERFMODEL_IGNORED(OpAICoreDef, SetOpSupportInfo)
    PERFMODEL_IGNORED(OpAICoreDef, SetOpSpecInfo)
    PERFMODEL_IGNORED(OpAICoreDef, SetParamGeneralize)
    PERFMODEL_IGNORED(OpAICoreDef, LaunchWithZeroEleOutputTensors)

    gert::OpImplRegisterV2& functions;
    std::map<std::string, OpAICoreConfig>& configs;
};

class OpDef : public OpTensors {
public:
    explicit OpDef(const char* operator_type);
    ~OpDef();
    OpAttrDef& Attr(const char* name);
    OpAICoreDef& AICore() { return ai_core; }
    OpDef& SetInferShape(gert::OpImplRegisterV2::InferShapeKernelFunc function) {
        return ai_core.functions.InferShape(function), *this;
    }
    OpDef& SetInferDataType(gert::OpImplRegisterV2::InferDataTypeKernelFunc function) {
        return ai_core.functions.InferDataType(function), *this;
    }
    PERFMODEL_IGNORED(OpDef, SetInferShapeRange)
    PERFMODEL_IGNORED(OpDef, FormatMatchMode)
    PERFMODEL_IGNORED(OpDef, EnableFallBack)
    PERFMODEL_IGNORED(OpDef, Comment)

    OpAICoreDef ai_core;
    std::list<OpAttrDef> attributes;
};

}  // namespace ops

namespace perfmodel_host {
// Definitions are made later, in main, when the constants that they use have their values.
bool AddDefinition(const char* operator_type, ops::OpDef* (*make)());
bool AddConfig(const char* operator_type, const char* soc, ops::OpAICoreConfig (*make)());
}

#define OP_ADD(type, ...)                                  \
    [[maybe_unused]] static bool PERFMODEL_UNIQUE_NAME =   \
        ::perfmodel_host::AddDefinition(#type, []() -> ::ops::OpDef* { return new type(#type); })
#define REGISTER_OP_AICORE_CONFIG(type, soc, ...) \
    [[maybe_unused]] static bool PERFMODEL_UNIQUE_NAME = ::perfmodel_host::AddConfig(#type, #soc, __VA_ARGS__)
