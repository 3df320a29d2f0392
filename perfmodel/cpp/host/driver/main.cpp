// Answers one request on standard input: describe the operators, infer one's outputs, or tile it.
#include "driver.h"

namespace perfmodel_host {
namespace {

constexpr size_t kTilingCapacity = 2 << 20;

// A request is whole numbers between spaces. A run of bytes is its length, one space, and then the bytes.
int64_t ReadNumber() {
    int64_t number = 0;
    std::cin >> number;
    return number;
}

std::string ReadBytes() {
    std::string bytes(ReadNumber(), '\0');
    std::cin.get();
    std::cin.read(bytes.data(), bytes.size());
    return bytes;
}

// What the operator is handed lives until the process ends.
void* Kept(const std::string& bytes) { return std::memcpy(std::calloc(bytes.size() + 8, 1), bytes.data(), bytes.size()); }

gert::Shape ReadShape() {
    gert::Shape shape;
    for (int64_t rank = ReadNumber(); rank > 0; --rank) shape.AppendDim(ReadNumber());
    return shape;
}

gert::Tensor ReadTensor() {
    const auto type = static_cast<ge::DataType>(ReadNumber());
    gert::StorageFormat format;
    format.SetOriginFormat(static_cast<ge::Format>(ReadNumber()));
    format.SetStorageFormat(static_cast<ge::Format>(ReadNumber()));
    gert::StorageShape shape;
    shape.MutableOriginShape() = ReadShape();
    shape.MutableStorageShape() = ReadShape();
    void* values = ReadNumber() ? Kept(ReadBytes()) : nullptr;
    return gert::Tensor(shape, format, values ? gert::kOnHost : gert::kOnDeviceHbm, type, values);
}

void ReadTensors(std::vector<gert::AnchorInstanceInfo>& spans, std::vector<gert::Tensor>& tensors) {
    for (int64_t positions = ReadNumber(); positions > 0; --positions) {
        const int64_t count = ReadNumber();  // -1 is for an absent tensor that keeps its index.
        spans.push_back({tensors.size(), static_cast<size_t>(std::max<int64_t>(count, 0))});
        if (count < 0) tensors.emplace_back().SetDataType(ge::DT_UNDEFINED);
        for (size_t item = 0; item < spans.back().count; ++item) tensors.push_back(ReadTensor());
    }
}

const gert::ContinuousVector* ReadList() {
    const size_t size = ReadNumber();
    const std::string elements = ReadBytes();
    auto* list = reinterpret_cast<gert::ContinuousVector*>(gert::ContinuousVector::Create<int64_t>(size).release());
    list->SetSize(size);
    std::memcpy(list->MutableData(), elements.data(), elements.size());
    return list;
}

const void* ReadAttribute() {
    const int64_t depth = ReadNumber();
    if (depth == 0) return Kept(ReadBytes());
    if (depth == 1) return ReadList();
    auto* lists = new gert::ContinuousVectorVector;
    for (int64_t rows = ReadNumber(); rows > 0; --rows) lists->rows.push_back(ReadList());
    return lists;
}

void ReadFigures() {
    for (int64_t count = ReadNumber(); count > 0; --count) {
        const std::string section = ReadBytes(), key = ReadBytes();
        Figures()[section][key] = ReadBytes();
    }
}

gert::ComputeNodeInfo ReadNode() {
    gert::ComputeNodeInfo node;
    node.type = ReadBytes();
    ReadTensors(node.input_spans, node.inputs);
    ReadTensors(node.output_spans, node.outputs);
    for (int64_t count = ReadNumber(); count > 0; --count) node.attributes.values.push_back(ReadAttribute());
    return node;
}

std::string ShapeAsJson(const gert::Tensor& tensor) {
    const gert::Shape& shape = tensor.GetOriginShape();
    return Json(std::vector<int64_t>(&shape[0], &shape[0] + std::min(shape.GetDimNum(), shape.kMaxDimNum)));
}

void InferTypes(gert::ComputeNodeInfo& node, const gert::OpImplRegisterV2& functions) {
    gert::InferDataTypeContext context(node);
    if (functions.infer_type(&context) != ge::GRAPH_SUCCESS) return Reply("refused", "true");
    Reply("answer", JsonList(node.outputs, [](const gert::Tensor& output) { return Json(+output.GetDataType()); }));
}

void InferShapes(gert::ComputeNodeInfo& node, const gert::OpImplRegisterV2& functions) {
    // An axis that the inference counts and never sets then has one element, and so does not empty the output.
    for (gert::Tensor& output : node.outputs) {
        gert::Shape& shape = output.MutableOriginShape();
        for (size_t axis = shape.GetDimNum(); axis < shape.kMaxDimNum; ++axis) shape[axis] = 1;
    }
    gert::InferShapeContext context(node);
    if (functions.infer_shape(&context) != ge::GRAPH_SUCCESS) return Reply("refused", "true");
    Reply("answer", JsonList(node.outputs, ShapeAsJson));
}

void Tile(gert::ComputeNodeInfo& node, const gert::OpImplRegisterV2& functions) {
    void* compile_info = functions.new_compile_info ? functions.new_compile_info() : nullptr;
    gert::TilingParseContext parsing(node, compile_info);
    if (functions.parse && functions.parse(&parsing) != ge::GRAPH_SUCCESS) return Reply("refused", "true");

    auto* data = static_cast<uint8_t*>(std::calloc(kTilingCapacity, 1));
    gert::TilingContext context(node, compile_info, gert::TilingData(data, kTilingCapacity));
    if (functions.tile(&context) != ge::GRAPH_SUCCESS) return Reply("refused", "true");

    const size_t workspace_count = context.GetWorkspaceNum();
    const size_t* workspaces = context.GetWorkspaceSizes(workspace_count);
    const size_t size = std::min(context.GetRawTilingData()->GetDataSize(), kTilingCapacity);
    Reply("answer", JsonObject({{"key", Json(context.GetTilingKey())},
                                {"cores", Json(context.GetBlockDim())},
                                {"data", Json(std::string(data, data + size))},
                                {"workspaces", Json(std::vector<size_t>(workspaces, workspaces + workspace_count))},
                                {"schedule_mode", Json(context.GetScheduleMode())},
                                {"local_memory_bytes", Json(context.GetLocalMemorySize())}}));
}

void Answer() {
    const std::string question = ReadBytes();
    ReadFigures();
    MakeDefinitions();
    if (question == "describe") return DescribeOperators();
    gert::ComputeNodeInfo node = ReadNode();
    const auto& functions = gert::OpImplRegisterV2::Of(node.GetNodeType());
    (question == "types" ? InferTypes : question == "shapes" ? InferShapes : Tile)(node, functions);
}

}  // namespace
}  // namespace perfmodel_host

int main() {
    perfmodel_host::Answer();
    std::cout.flush();
    std::fflush(nullptr);
    std::_Exit(0);  // The answer is given, so a library's static destructors have nothing to add.
}
