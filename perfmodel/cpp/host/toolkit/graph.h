// The namespace ge: statuses, element types and formats.

// PERFMODEL_TYPES(ROW) and PERFMODEL_FORMATS(ROW) are written from the tables in cpp/operators/tensor_types.py.
#include "perfmodel_tables.h"

#define PERFMODEL_C_TYPE(name, code, bits) C_DT_##name = code,
#define PERFMODEL_C_FORMAT(name, code) C_FORMAT_##name = code,
#define PERFMODEL_TYPE(name, code, bits) DT_##name = code,
#define PERFMODEL_FORMAT(name, code) FORMAT_##name = code,

enum C_DataType { PERFMODEL_TYPES(PERFMODEL_C_TYPE) C_DT_MAX };
enum C_Format { PERFMODEL_FORMATS(PERFMODEL_C_FORMAT) C_FORMAT_END, C_FORMAT_MAX = 0xff };

#define VISIBILITY_EXPORT
#define FMK_FUNC_HOST_VISIBILITY
#define FMK_FUNC_DEV_VISIBILITY
#define GE_FUNC_VISIBILITY
#define GE_FUNC_HOST_VISIBILITY
#define GE_FUNC_DEV_VISIBILITY

using UINT32 = uint32_t;

namespace ge {

using char_t = char;
using float32_t = float;
using float64_t = double;
using graphStatus = uint32_t;
using Status = uint32_t;

constexpr graphStatus GRAPH_SUCCESS = 0, GRAPH_FAILED = 0xFFFFFFFF, GRAPH_PARAM_INVALID = 50331649,
                      GRAPH_PARAM_OUT_OF_RANGE = 50331644, GRAPH_NULL_PTR = 50331538;
constexpr Status SUCCESS = 0, FAILED = 0xFFFFFFFF;

enum DataType { PERFMODEL_TYPES(PERFMODEL_TYPE) DT_MAX };
enum Format { PERFMODEL_FORMATS(PERFMODEL_FORMAT) FORMAT_END, FORMAT_MAX = 0xff };

constexpr int64_t UNKNOWN_DIM = -1, UNKNOWN_DIM_NUM = -2;
extern const std::vector<int64_t> UNKNOWN_SHAPE, UNKNOWN_RANK;

// The size of a type below one byte is given as this number plus its bits.
constexpr int32_t kDataTypeSizeBitOffset = 1000;
constexpr uint32_t kBitNumOfOneByte = 8;

int GetSizeByDataType(DataType type);
int64_t GetSizeInBytes(int64_t elements, DataType type);
const char* GetFormatName(Format format);
inline int32_t GetPrimaryFormat(int32_t format) { return format & 0xff; }
inline int32_t GetSubFormat(int32_t format) { return (format >> 8) & 0xffff; }

template <class Left, class Right, class Result>
bool AddOverflow(Left left, Right right, Result& sum) { return __builtin_add_overflow(left, right, &sum); }
template <class Left, class Right, class Result>
bool MulOverflow(Left left, Right right, Result& product) { return __builtin_mul_overflow(left, right, &product); }

class AscendString {
public:
    AscendString() = default;
    AscendString(const char* text) : text_(text ? text : "") {}
    AscendString(const char* text, size_t length) : text_(text, length) {}
    const char* GetString() const { return text_.c_str(); }
    size_t GetLength() const { return text_.size(); }
    bool operator==(const AscendString& other) const { return text_ == other.text_; }
    bool operator!=(const AscendString& other) const { return text_ != other.text_; }
    bool operator<(const AscendString& other) const { return text_ < other.text_; }

private:
    std::string text_;
};

struct TypeUtils {
    static std::string DataTypeToSerialString(DataType type);
    static std::string FormatToSerialString(Format format);
    static AscendString DataTypeToAscendString(DataType type);
    static AscendString FormatToAscendString(Format format);
    static DataType SerialStringToDataType(const std::string& name);
    static Format SerialStringToFormat(const std::string& name);
    static Format DataFormatToFormat(const std::string& name) { return SerialStringToFormat(name); }
    static bool GetDataTypeLength(DataType type, uint32_t& bytes);
};

// The shape that the library's buffer-size helpers take. Contexts use gert::Shape.
class Shape {
public:
    Shape() = default;
    explicit Shape(const std::vector<int64_t>& dims) : dims_(dims) {}
    size_t GetDimNum() const { return dims_.size(); }
    int64_t GetDim(size_t axis) const { return axis < dims_.size() ? dims_[axis] : 0; }
    std::vector<int64_t> GetDims() const { return dims_; }
    graphStatus SetDim(size_t axis, int64_t size);
    int64_t GetShapeSize() const;

private:
    std::vector<int64_t> dims_;
};

// The graph compiler's view of an operator. Definitions hand over checks that take one. Those checks choose between
// kernels when a graph is compiled, so they never run here and only have to link.
struct TensorDesc {
    Shape GetShape() const { std::abort(); }
    Shape GetOriginShape() const { std::abort(); }
    DataType GetDataType() const { std::abort(); }
    Format GetFormat() const { std::abort(); }
    Format GetOriginFormat() const { std::abort(); }
};

struct Tensor {
    const uint8_t* GetData() const { std::abort(); }
    size_t GetSize() const { std::abort(); }
    TensorDesc GetTensorDesc() const { std::abort(); }
};

struct Operator {
    std::string GetName() const { std::abort(); }
    std::string GetOpType() const { std::abort(); }
    graphStatus GetName(AscendString&) const { std::abort(); }
    graphStatus GetOpType(AscendString&) const { std::abort(); }
    size_t GetInputsSize() const { std::abort(); }
    template <class NameOrIndex> TensorDesc GetInputDesc(const NameOrIndex&) const { std::abort(); }
    template <class NameOrIndex> TensorDesc GetOutputDesc(const NameOrIndex&) const { std::abort(); }
    TensorDesc GetInputDescByName(const char*) const { std::abort(); }
    TensorDesc GetOutputDescByName(const char*) const { std::abort(); }
    graphStatus GetInputConstData(const std::string&, Tensor&) const { std::abort(); }
    template <class Value> graphStatus GetAttr(const std::string&, Value&) const { std::abort(); }
};

}  // namespace ge
