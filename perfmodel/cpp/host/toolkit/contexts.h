// What the toolkit hands to an operator's infershape and tiling functions.
//
// A plain index counts the tensors that are present. The Required, Optional and Dynamic getters take the position in
// the definition instead.

namespace gert {

// Which of the tensors present belong to one input or output of the definition.
struct AnchorInstanceInfo {
    size_t GetInstanceStart() const { return start; }
    size_t GetInstanceNum() const { return count; }

    size_t start, count;
};

class ComputeNodeInfo {
public:
    const char* GetNodeType() const { return type.c_str(); }
    const char* GetNodeName() const { return type.c_str(); }
    size_t GetIrInputsNum() const { return input_spans.size(); }
    size_t GetIrOutputsNum() const { return output_spans.size(); }
    size_t GetInputsNum() const { return inputs.size(); }
    size_t GetOutputsNum() const { return outputs.size(); }
    const AnchorInstanceInfo* GetInputInstanceInfo(size_t position) const;
    const AnchorInstanceInfo* GetOutputInstanceInfo(size_t position) const;
    const CompileTimeTensorDesc* GetInputTdInfo(size_t index) const;
    const CompileTimeTensorDesc* GetOutputTdInfo(size_t index) const;
    CompileTimeTensorDesc* MutableOutputTdInfo(size_t index) const {
        return const_cast<CompileTimeTensorDesc*>(GetOutputTdInfo(index));
    }
    const RuntimeAttrs* GetAttrs() const { return &attributes; }

    std::string type;
    std::vector<AnchorInstanceInfo> input_spans, output_spans;
    std::vector<Tensor> inputs, outputs;
    RuntimeAttrs attributes;
};

class KernelContext {};

// The four ways to name an input, for anything that `convert` makes of its tensor.
#define PERFMODEL_INPUT_GETTERS(Result, What, convert)                                                  \
    Result GetInput##What(size_t index) const { return convert(Input(index)); }                         \
    Result GetRequiredInput##What(size_t position) const { return convert(Input(position, 0)); }        \
    Result GetOptionalInput##What(size_t position) const { return convert(Input(position, 0)); }        \
    Result GetDynamicInput##What(size_t position, size_t item) const { return convert(Input(position, item)); }

class ExtendedKernelContext : public KernelContext {
public:
    explicit ExtendedKernelContext(ComputeNodeInfo& node) : node_(node) {}
    const ComputeNodeInfo* GetComputeNodeInfo() const { return &node_; }
    const char* GetNodeType() const { return node_.GetNodeType(); }
    const char* GetNodeName() const { return node_.GetNodeName(); }
    const RuntimeAttrs* GetAttrs() const { return node_.GetAttrs(); }
    size_t GetComputeNodeInputNum() const { return node_.GetInputsNum(); }
    size_t GetComputeNodeOutputNum() const { return node_.GetOutputsNum(); }
    const AnchorInstanceInfo* GetIrInputInstanceInfo(size_t position) const {
        return node_.GetInputInstanceInfo(position);
    }
    const AnchorInstanceInfo* GetIrOutputInstanceInfo(size_t position) const {
        return node_.GetOutputInstanceInfo(position);
    }
    PERFMODEL_INPUT_GETTERS(const CompileTimeTensorDesc*, Desc, )
    PERFMODEL_INPUT_GETTERS(const Tensor*, Tensor, )
    const CompileTimeTensorDesc* GetOutputDesc(size_t index) const { return Output(index); }

protected:
    // Each is null if there is no such tensor.
    Tensor* Input(size_t index) const;
    Tensor* Input(size_t position, size_t item) const;
    Tensor* Output(size_t index) const;

    ComputeNodeInfo& node_;
};

class InferShapeContext : public ExtendedKernelContext {
public:
    using ExtendedKernelContext::ExtendedKernelContext;
    PERFMODEL_INPUT_GETTERS(const Shape*, Shape, ShapeOf)
    Shape* GetOutputShape(size_t index) { return ShapeOf(Output(index)); }

private:
    static Shape* ShapeOf(Tensor* tensor) { return tensor ? &tensor->MutableOriginShape() : nullptr; }
};

class InferDataTypeContext : public ExtendedKernelContext {
public:
    using ExtendedKernelContext::ExtendedKernelContext;
    PERFMODEL_INPUT_GETTERS(ge::DataType, DataType, TypeOf)
    ge::DataType GetOutputDataType(size_t index) const { return TypeOf(Output(index)); }
    ge::graphStatus SetOutputDataType(size_t index, ge::DataType type);

private:
    static ge::DataType TypeOf(const Tensor* tensor) { return tensor ? tensor->GetDataType() : ge::DT_UNDEFINED; }
};

// Ranges bound shapes that are not yet known. Here they always are, so this is never made.
class InferShapeRangeContext : public ExtendedKernelContext {
public:
    PERFMODEL_INPUT_GETTERS(const Range<Shape>*, ShapeRange, RangeOf<Shape>)
    PERFMODEL_INPUT_GETTERS(const TensorRange*, TensorRange, RangeOf<Tensor>)
    Range<Shape>* GetOutputShapeRange(size_t index) { return RangeOf<Shape>(Output(index)); }

private:
    template <class T> static Range<T>* RangeOf(const Tensor*) { return nullptr; }
};

class TilingParseContext : public ExtendedKernelContext {
public:
    TilingParseContext(ComputeNodeInfo& node, void* compile_info) : ExtendedKernelContext(node), info_(compile_info) {}
    // An Ascend C kernel leaves no facts of its compilation for its tiling to read.
    const char* GetCompiledJson() const { return "{}"; }
    template <class T> T* GetCompiledInfo() { return static_cast<T*>(info_); }
    fe::PlatFormInfos* GetPlatformInfo() const;

private:
    void* info_;
};

// The bytes that go to the kernel.
class TilingData {
public:
    TilingData(void* data, size_t capacity) : data_(static_cast<uint8_t*>(data)), capacity_(capacity) {}
    size_t GetCapacity() const { return capacity_; }
    size_t GetDataSize() const { return size_; }
    void SetDataSize(size_t size) { size_ = size; }
    void* GetData() { return data_; }
    const void* GetData() const { return data_; }
    void* Expand(size_t bytes);
    template <class T> ge::graphStatus Append(const T& value) { return Append(&value, 1); }
    template <class T> ge::graphStatus Append(const T* values, size_t count) {
        void* end = Expand(count * sizeof(T));
        return end ? (std::memcpy(end, values, count * sizeof(T)), ge::GRAPH_SUCCESS) : ge::GRAPH_FAILED;
    }
    template <class T> TilingData& operator<<(const T& value) { return Append(value), *this; }

private:
    uint8_t* data_;
    size_t capacity_, size_ = 0;
};

struct Dim3 {
    Dim3(uint32_t x, uint32_t y = 1, uint32_t z = 1) : x(x), y(y), z(z) {}
    uint32_t x, y, z;
};

#define PERFMODEL_SETTING(Type, Name, member)                                               \
    ge::graphStatus Set##Name(Type value) { return member = value, ge::GRAPH_SUCCESS; }    \
    Type Get##Name() const { return member; }

class TilingContext : public ExtendedKernelContext {
public:
    TilingContext(ComputeNodeInfo& node, const void* compile_info, TilingData data)
        : ExtendedKernelContext(node), info_(compile_info), data_(data) {}
    const void* GetCompileInfo() const { return info_; }
    template <class T> const T* GetCompileInfo() const { return static_cast<const T*>(info_); }
    fe::PlatFormInfos* GetPlatformInfo() const;
    int32_t GetDeterministic() const { return 0; }
    int32_t GetDeterministicLevel() const { return 0; }

    PERFMODEL_INPUT_GETTERS(const StorageShape*, Shape, ShapeOf)
    const StorageShape* GetOutputShape(size_t index) const { return ShapeOf(Output(index)); }

    // Every tensor is dense here, so none is a view with strides of its own.
    bool InputIsView(size_t) const { return false; }
    bool OutputIsView(size_t) const { return false; }
    bool RequiredInputIsView(size_t) const { return false; }
    bool OptionalInputIsView(size_t) const { return false; }
    bool DynamicInputIsView(size_t, size_t) const { return false; }
    PERFMODEL_INPUT_GETTERS(const Stride*, Stride, NoStride)
    PERFMODEL_INPUT_GETTERS(int64_t, Offset, NoOffset)
    const Stride* GetOutputStride(size_t) const { return nullptr; }
    int64_t GetOutputOffset(size_t) const { return -1; }

    PERFMODEL_SETTING(uint64_t, TilingKey, key_)
    PERFMODEL_SETTING(uint32_t, BlockDim, blocks_)
    PERFMODEL_SETTING(uint32_t, SimdNumBlocks, blocks_)
    PERFMODEL_SETTING(uint32_t, ScheduleMode, schedule_mode_)
    PERFMODEL_SETTING(uint32_t, LocalMemorySize, local_memory_)
    PERFMODEL_SETTING(uint32_t, DynUBufSize, local_memory_)
    PERFMODEL_SETTING(uint32_t, AicpuBlockDim, aicpu_blocks_)
    PERFMODEL_SETTING(uint32_t, AicpuNumBlocks, aicpu_blocks_)
    PERFMODEL_SETTING(int32_t, TilingCond, condition_)
    ge::graphStatus SetNeedAtomic(bool needed) { return needs_atomic_ = needed, ge::GRAPH_SUCCESS; }
    bool NeedAtomic() const { return needs_atomic_; }

    TilingData* GetRawTilingData() { return &data_; }
    template <class T> T* GetTilingData() {
        if (sizeof(T) > data_.GetCapacity()) return nullptr;
        data_.SetDataSize(sizeof(T));
        return static_cast<T*>(data_.GetData());
    }
    size_t* GetWorkspaceSizes(size_t count);
    size_t GetWorkspaceNum() const { return workspace_count_; }

private:
    static const StorageShape* ShapeOf(const Tensor* tensor) { return tensor ? &tensor->GetShape() : nullptr; }
    static const Stride* NoStride(const Tensor*) { return nullptr; }
    static int64_t NoOffset(const Tensor*) { return -1; }

    const void* info_;
    TilingData data_;
    uint64_t key_ = 0;
    uint32_t blocks_ = 0, schedule_mode_ = 0, local_memory_ = 0, aicpu_blocks_ = 0;
    int32_t condition_ = 0;
    bool needs_atomic_ = false;
    size_t workspaces_[16] = {}, workspace_count_ = 0;
};

}  // namespace gert
