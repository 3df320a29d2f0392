// Views of UB and of global memory.
#pragma once

namespace AscendC {
using TBufHandle = uint8_t*;
using TTagType = int32_t;
struct TBuffAddr { uint32_t dataLen, bufferAddr; TBufHandle bufferHandle; uint8_t logicPos; };

struct ShapeInfo {
    uint8_t shapeDim = 0, originalShapeDim = 0;
    uint32_t shape[K_MAX_SHAPE_DIM] = {}, originalShape[K_MAX_SHAPE_DIM] = {};
    DataFormat dataFormat = DataFormat::ND;
    ShapeInfo() = default;
    ShapeInfo(uint8_t rank, const uint32_t* sizes, DataFormat format = DataFormat::ND)
        : ShapeInfo(rank, sizes, rank, sizes, format) {}
    ShapeInfo(uint8_t rank, const uint32_t* sizes, uint8_t originalRank, const uint32_t* originalSizes,
              DataFormat format)
        : shapeDim(rank), originalShapeDim(originalRank), dataFormat(format) {
        __builtin_memcpy(shape, sizes, rank * sizeof *sizes);
        __builtin_memcpy(originalShape, originalSizes, originalRank * sizeof *sizes);
    }
};
inline uint64_t GetShapeSize(const ShapeInfo& info) {
    uint64_t elements = 1;
    for (int axis = 0; axis < info.shapeDim; axis++) elements *= info.shape[axis];
    return elements;
}

// Kernels copy tensors all the time, and rarely give one a shape. So a tensor holds only a number into this table.
struct __Shapes {
    static constexpr uint32_t MOST = 256;
    uint32_t count;
    ShapeInfo known[MOST];

    static bool equal(const ShapeInfo& a, const ShapeInfo& b) {
        bool same = a.shapeDim == b.shapeDim && a.originalShapeDim == b.originalShapeDim;
        for (int axis = 0; same && axis < a.shapeDim; axis++) same = a.shape[axis] == b.shape[axis];
        for (int axis = 0; same &&
             axis < a.originalShapeDim; axis++) same = a.originalShape[axis] == b.originalShape[axis];
        return same && a.dataFormat == b.dataFormat;
    }
    uint32_t number_of(const ShapeInfo& info) {
        for (uint32_t number = 0; number < count; number++)
            if (equal(known[number], info)) return number + 1;
        if (count == MOST) pm::fail("unsupported", "one core gives its tensors more than 256 different shapes");
        return known[count] = info, ++count;
    }
    ShapeInfo with_number(uint32_t number) const { return number ? known[number - 1] : ShapeInfo(); }
};
inline __Shapes __shapes = {};

// Two elements of the 4-bit types share a byte.
template <typename T> PM_INLINE constexpr int64_t __bytes_of(int64_t elements) {
    return IsHalfByteDataType<T>() ? elements / 2 : elements * (int64_t)sizeof(T);
}
template <typename T> PM_INLINE constexpr int64_t __elements_in(int64_t bytes) {
    return IsHalfByteDataType<T>() ? bytes * 2 : bytes / (int64_t)sizeof(T);
}
template <typename T> PM_INLINE constexpr int64_t __stored(int64_t elements) {
    return IsHalfByteDataType<T>() ? elements / 2 : elements;
}

// The right side of `dst = a + b`, which works on as many elements as dst has.
enum class __Symbol { add, sub, mul, div, bitwise_or, bitwise_and, LT, LE, GT, GE, EQ, NE };
template <typename T, __Symbol symbol> struct __TensorFormula { const LocalTensor<T>&left, &right; };

template <typename T> class LocalTensor : public pm::LocalView<T> {
public:
    using PrimType = T;
    int32_t __bytes = -1;  // From here to the end that SetSize gave. Without one, the kernel language knows the size.
    uint32_t __shape = 0;

    LocalTensor() = default;
    PM_INLINE explicit LocalTensor(__ubuf__ T* data, int64_t bytes = -1, uint32_t shape = 0)
        : pm::LocalView<T>{data}, __bytes(bytes), __shape(shape) {}
    PM_INLINE LocalTensor(TPosition position, int64_t address, int64_t size) {
        this->__data = pm::call_for_tensor<T>("adapters.tensor_at", pm::NameOf{this}, pm::dtype<T>, position, address,
                                              __stored<T>(size));
    }
    PM_INLINE LocalTensor operator[](int64_t offset) const {
        return LocalTensor(this->__data + __stored<T>(offset), __bytes < 0 ? -1 : __bytes - __bytes_of<T>(offset),
                           __shape);
    }
    template <typename U> PM_INLINE LocalTensor<U> ReinterpretCast() const {
        return LocalTensor<U>((__ubuf__ U*)this->__data, __bytes, __shape);
    }
    PM_INLINE uint64_t GetPhyAddr(int64_t offset = 0) const { return (uint64_t)(this->__data + __stored<T>(offset)); }
    PM_INLINE auto& operator()(int64_t index) const {
        if constexpr (__is_class(T)) return *(T*)(this->__data + index);
        else return this->__data[index];
    }
    PM_INLINE T GetValue(int64_t index) const {
        if constexpr (__is_same(T, int4b_t)) __pm_unsupported("GetValue on 4-bit elements");
        return (*this)(index);
    }
    template <typename U> PM_INLINE void SetValue(int64_t index, U value) const {
        if constexpr (__is_same(T, int4b_t)) __pm_unsupported("SetValue on 4-bit elements");
        (*this)(index) = pm::converted<T>(value);
    }
    PM_INLINE uint32_t GetSize() const { return __elements_in<T>(GetLength()); }
    PM_INLINE uint32_t GetLength() const {
        return __bytes < 0 ? pm::ask<uint32_t>("{0}.get_size()", *this) * sizeof(T) : __bytes;
    }
    PM_INLINE void SetSize(int64_t size) { __bytes = __bytes_of<T>(size); }
    PM_INLINE void SetBufferLen(int64_t bytes) { __bytes = bytes; }
    template <typename U> PM_INLINE void SetAddrWithOffset(const LocalTensor<U>& other, int64_t offset) {
        *this = other[offset].template ReinterpretCast<T>();
    }
    PM_INLINE void SetUserTag(TTagType tag) const { pm::call("{0}.set_user_tag({1})", *this, tag); }
    PM_INLINE TTagType GetUserTag() const { return pm::ask<TTagType>("{0}.get_user_tag()", *this); }

    int32_t GetPosition() const;
    void SetAddr(const TBuffAddr& address);
    void InitBuffer(uint32_t offset, uint32_t size);
    TBufHandle GetBufferHandle() const;
    void SetShapeInfo(const ShapeInfo& shape) { __shape = __shapes.number_of(shape); }
    ShapeInfo GetShapeInfo() const { return __shapes.with_number(__shape); }
#define PM_TENSOR_OPERATOR(sign, name, whole, ...)                                                      \
    PM_INLINE __TensorFormula<T, __Symbol::name> operator sign(const LocalTensor& other) const {        \
        return {*this, other};                                                                          \
    }                                                                                                   \
    template <typename U> PM_INLINE void operator=(const __TensorFormula<U, __Symbol::name>& formula) { \
        pm::call(__VA_ARGS__, *this, formula.left, formula.right, (int64_t)whole.GetSize());            \
    }
#define PM_ARITHMETIC(sign, name) PM_TENSOR_OPERATOR(sign, name, (*this), "ac." #name)
#define PM_COMPARISON(sign, mode) \
    PM_TENSOR_OPERATOR(sign, mode, formula.left, "ac.compare({0}, {1}, {2}, ac.CMPMODE." #mode ", {3})")
    PM_ARITHMETIC(+, add) PM_ARITHMETIC(-, sub) PM_ARITHMETIC(*, mul) PM_ARITHMETIC(/, div)
    PM_ARITHMETIC(|, bitwise_or) PM_ARITHMETIC(&, bitwise_and)
    PM_COMPARISON(<, LT) PM_COMPARISON(<=, LE) PM_COMPARISON(>, GT) PM_COMPARISON(>=, GE) PM_COMPARISON(==, EQ)
    PM_COMPARISON(!=, NE)
};

template <typename T> class GlobalTensor : public pm::GlobalView<T> {
public:
    using PrimType = T;
    uint32_t __shape = 0;

    PM_INLINE void SetGlobalBuffer(const T* buffer) {
        this->__origin = (T*)buffer, this->__position = 0, this->__size = -1;
    }
    PM_INLINE void SetGlobalBuffer(const T* buffer, int64_t size) {
        SetGlobalBuffer(buffer);
        this->__size = __bytes_of<T>(size);
    }
    PM_INLINE GlobalTensor operator[](int64_t offset) const {
        GlobalTensor view = *this;
        view.__position += __bytes_of<T>(offset);
        return view;
    }
    template <typename U> PM_INLINE GlobalTensor<U> ReinterpretCast() const {
        return {{(U*)this->__origin, this->__position, this->__size, this->__bypasses_l2}, __shape};
    }
    PM_INLINE T* GetPhyAddr(int64_t offset = 0) const { return this->__data() + __stored<T>(offset); }
    PM_INLINE T& operator()(int64_t index) const {
        const int64_t first = this->__position + index * (int64_t)sizeof(T);
        if (this->__size >= 0 && (first < 0 || first + (int64_t)sizeof(T) > this->__size)) {
            pm::call("adapters.report_outside_window", (*this)[index]);
        }
        return this->__data()[index];
    }
    PM_INLINE T GetValue(int64_t index) const { return (*this)(index); }
    PM_INLINE void SetValue(int64_t index, T value) const { (*this)(index) = value; }
    PM_INLINE uint64_t GetSize() const {
        return this->__size < 0 ? 0 : __elements_in<T>(this->__size - this->__position);
    }
    template <CacheRwMode use = CacheRwMode::RW> PM_INLINE void SetL2CacheHint(CacheMode mode) {
        if (mode == CacheMode::CACHE_MODE_PERSISTENT) pm::call("{0}.set_l2_cache_hint({1}, {2})", *this, mode, use);
        this->__bypasses_l2 = mode == CacheMode::CACHE_MODE_DISABLE;
    }

    void SetShapeInfo(const ShapeInfo& shape) { __shape = __shapes.number_of(shape); }
    ShapeInfo GetShapeInfo() const { return __shapes.with_number(__shape); }
};

// A list of tensors in global memory is words: the offset of its table of addresses, then for each tensor a word with
// its rank and its index, and its sizes. A tensor of rank 0 has one word in place of sizes.
template <typename T> class TensorDesc {
public:
    void SetShapeAddr(uint64_t* shape) { shape_ = shape; }
    uint64_t GetDim() { return rank_; }
    uint64_t GetIndex() { return index_; }
    uint64_t GetShape(uint32_t axis) { return shape_[axis]; }
    T* GetDataPtr() { return data_; }
    GlobalTensor<T> GetDataObj() {
        GlobalTensor<T> tensor;
        tensor.SetGlobalBuffer(data_);
        return tensor;
    }

private:
    friend class ListTensorDesc;
    uint64_t rank_ = 0, index_ = 0, *shape_ = nullptr;
    T* data_ = nullptr;
};

class ListTensorDesc {
public:
    ListTensorDesc() = default;
    ListTensorDesc(void* data, uint32_t bytes = ~0u, uint32_t count = ~0u) { Init(data, bytes, count); }
    void Init(void* data, uint32_t = ~0u, uint32_t = ~0u) { words_ = (uint64_t*)data; }
    uint32_t GetSize() { return words_[1] >> 32 ?: (*(addresses() - pitch()) >> 32) + 1; }
    template <typename T> T* GetDataPtr(uint32_t index) { return (T*)addresses()[index]; }
    template <typename T> void GetDesc(TensorDesc<T>& tensor, uint32_t index) {
        tensor.rank_ = rank(), tensor.index_ = index, tensor.data_ = GetDataPtr<T>(index);
        for (uint32_t axis = 0; axis < rank(); axis++) tensor.shape_[axis] = words_[2 + index * pitch() + axis];
    }

private:
    uint64_t* words_ = nullptr;
    uint32_t rank() { return words_[1] & ~0u; }
    uint32_t pitch() { return 1 + (rank() ?: 1); }
    uint64_t* addresses() { return words_ + words_[0] / 8; }
};

namespace TypeUtils {
template <typename... T> constexpr bool IsLocalTensorType() { return (pm::is_tensor<T> && ...); }
}
}
