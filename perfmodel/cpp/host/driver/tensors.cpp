// The bodies for graph.h, tensors.h and contexts.h.

namespace ge {
namespace {

struct NamedCode {
    const char* name;
    int code, bits;
};

#define PERFMODEL_TYPE_ROW(name, code, bits) {"DT_" #name, code, bits},
#define PERFMODEL_FORMAT_ROW(name, code) {#name, code, 0},
constexpr NamedCode kTypes[] = {PERFMODEL_TYPES(PERFMODEL_TYPE_ROW)};
constexpr NamedCode kFormats[] = {PERFMODEL_FORMATS(PERFMODEL_FORMAT_ROW)};

template <size_t size>
NamedCode WithCode(const NamedCode (&table)[size], int code, const char* name_if_none) {
    for (const NamedCode& row : table) {
        if (row.code == code) return row;
    }
    return {name_if_none, code, 0};
}

template <class Code, size_t size>
Code CodeOf(const NamedCode (&table)[size], const std::string& name, Code if_none) {
    for (const NamedCode& row : table) {
        if (row.name == name) return static_cast<Code>(row.code);
    }
    return if_none;
}

NamedCode RowOf(DataType type) { return WithCode(kTypes, type, "UNDEFINED"); }

}  // namespace

const std::vector<int64_t> UNKNOWN_SHAPE = {UNKNOWN_DIM}, UNKNOWN_RANK = {UNKNOWN_DIM_NUM};

int GetSizeByDataType(DataType type) {
    const int bits = RowOf(type).bits;
    return bits == 0 ? -1 : bits < 8 ? kDataTypeSizeBitOffset + bits : bits / 8;
}

int64_t GetSizeInBytes(int64_t elements, DataType type) {
    const int bits = RowOf(type).bits;
    return elements < 0 || bits == 0 ? -1 : (elements * bits + 7) / 8;
}

const char* GetFormatName(Format format) { return WithCode(kFormats, GetPrimaryFormat(format), "RESERVED").name; }

std::string TypeUtils::DataTypeToSerialString(DataType type) { return type == DT_BF16 ? "DT_BFLOAT16" : RowOf(type).name; }
std::string TypeUtils::FormatToSerialString(Format format) { return GetFormatName(format); }
AscendString TypeUtils::DataTypeToAscendString(DataType type) { return DataTypeToSerialString(type).c_str(); }
AscendString TypeUtils::FormatToAscendString(Format format) { return GetFormatName(format); }
Format TypeUtils::SerialStringToFormat(const std::string& name) { return CodeOf(kFormats, name, FORMAT_RESERVED); }

DataType TypeUtils::SerialStringToDataType(const std::string& name) {
    return name == "DT_BFLOAT16" ? DT_BF16 : CodeOf(kTypes, name, DT_UNDEFINED);
}

bool TypeUtils::GetDataTypeLength(DataType type, uint32_t& bytes) {
    return GetSizeByDataType(type) > 0 && (bytes = GetSizeByDataType(type), true);
}

graphStatus Shape::SetDim(size_t axis, int64_t size) {
    return axis < dims_.size() ? (dims_[axis] = size, GRAPH_SUCCESS) : GRAPH_FAILED;
}

int64_t Shape::GetShapeSize() const {
    int64_t elements = dims_.empty() ? 0 : 1;
    for (const int64_t size : dims_) {
        if (size < 0) return UNKNOWN_DIM;
        if (MulOverflow(elements, size, elements)) return 0;
    }
    return elements;
}

}  // namespace ge

namespace gert {
namespace {

template <class Items>
auto* ItemOrNull(Items& items, size_t index) { return index < items.size() ? &items[index] : nullptr; }

}  // namespace

Shape::Shape(const std::initializer_list<int64_t>& dims) {
    for (const int64_t size : dims) AppendDim(size);
}

// As in the toolkit, an axis past the end raises the rank only as far as the axis before it.
void Shape::SetDim(size_t axis, int64_t size) {
    if (axis < kMaxDimNum) dims_[axis] = size, rank_ = std::max(rank_, axis);
}

Shape& Shape::AppendDim(int64_t size) {
    if (rank_ < kMaxDimNum) dims_[rank_++] = size;
    return *this;
}

int64_t Shape::GetShapeSize() const {
    int64_t elements = 1;
    for (size_t axis = 0; axis < rank_; ++axis) {
        if (ge::MulOverflow(elements, dims_[axis], elements)) return kInvalidDimValue;
    }
    return elements;
}

bool Shape::operator==(const Shape& other) const {
    return std::equal(dims_, dims_ + rank_, other.dims_, other.dims_ + other.rank_);
}

Tensor::Tensor(const StorageShape& shape, const StorageFormat& format, TensorPlacement placement, ge::DataType type,
               void* data)
    : shape_(shape), placement_(placement), data_(data) {
    MutableFormat() = format;
    SetDataType(type);
}

std::unique_ptr<uint8_t[]> ContinuousVector::WithRoomFor(size_t capacity, size_t element_bytes) {
    auto bytes = std::make_unique<uint8_t[]>(sizeof(ContinuousVector) + (capacity + 1) * element_bytes);
    reinterpret_cast<ContinuousVector*>(bytes.get())->capacity_ = capacity;
    return bytes;
}

ge::graphStatus ContinuousVector::SetSize(size_t size) {
    return size <= capacity_ ? (size_ = size, ge::GRAPH_SUCCESS) : ge::GRAPH_FAILED;
}

const void* RuntimeAttrs::At(size_t index) const { return index < values.size() ? values[index] : nullptr; }

const AnchorInstanceInfo* ComputeNodeInfo::GetInputInstanceInfo(size_t at) const { return ItemOrNull(input_spans, at); }
const AnchorInstanceInfo* ComputeNodeInfo::GetOutputInstanceInfo(size_t at) const { return ItemOrNull(output_spans, at); }
const CompileTimeTensorDesc* ComputeNodeInfo::GetInputTdInfo(size_t index) const { return ItemOrNull(inputs, index); }
const CompileTimeTensorDesc* ComputeNodeInfo::GetOutputTdInfo(size_t index) const { return ItemOrNull(outputs, index); }

Tensor* ExtendedKernelContext::Input(size_t index) const {
    Tensor* input = ItemOrNull(node_.inputs, index);
    return input && input->GetDataType() != ge::DT_UNDEFINED ? input : nullptr;
}

Tensor* ExtendedKernelContext::Output(size_t index) const { return ItemOrNull(node_.outputs, index); }

Tensor* ExtendedKernelContext::Input(size_t position, size_t item) const {
    const AnchorInstanceInfo* span = node_.GetInputInstanceInfo(position);
    return span && item < span->count ? Input(span->start + item) : nullptr;
}

ge::graphStatus InferDataTypeContext::SetOutputDataType(size_t index, ge::DataType type) {
    return Output(index) ? (Output(index)->SetDataType(type), ge::GRAPH_SUCCESS) : ge::GRAPH_FAILED;
}

void* TilingData::Expand(size_t bytes) {
    return size_ <= capacity_ && bytes <= capacity_ - size_ ? data_ + std::exchange(size_, size_ + bytes) : nullptr;
}

size_t* TilingContext::GetWorkspaceSizes(size_t count) {
    return count <= std::size(workspaces_) ? (workspace_count_ = count, workspaces_) : nullptr;
}

}  // namespace gert
