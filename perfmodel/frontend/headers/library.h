// Calls of the high-level library, written from their formulas on register-level calls. Scratch tensors go unused.
// Each use gets its own translation, so that its findings and its time belong to the line that calls it.

struct SoftMaxTiling {
    uint32_t srcM = 0, srcK = 0, srcSize = 0, outMaxM = 0, outMaxK = 0, outMaxSize = 0, splitM = 0, splitK = 0;
    uint32_t splitSize = 0, reduceM = 0, reduceK = 0, reduceSize = 0, rangeM = 0, tailM = 0, tailSplitSize = 0;
    uint32_t tailReduceSize = 0;
};

namespace AscendC {
namespace tiling { using ::SoftMaxTiling; }
namespace Pattern::Reduce { struct AR {}; struct RA {}; }
struct SoftMaxShapeInfo { uint32_t srcM = 0, srcK = 0, oriSrcM = 0, oriSrcK = 0; };
struct SumParams { uint32_t outter = 1, inner, n; };
enum class ErfAlgo { PADE_APPROXIMATION, SUBSECTION_POLYNOMIAL_APPROXIMATION };
struct ErfConfig { ErfAlgo algo = ErfAlgo::PADE_APPROXIMATION; };
constexpr ErfConfig defaultErfConfig{};

namespace __library {
using namespace Reg;
using Floats = RegTensor<float>;
constexpr uint32_t FLOAT_LANES = 64;
constexpr CastTrait WIDEN{RegLayout::ZERO, SatMode::UNKNOWN, MaskMergeMode::ZEROING, RoundMode::UNKNOWN};
constexpr CastTrait NARROW{RegLayout::ZERO, SatMode::NO_SAT, MaskMergeMode::ZEROING, RoundMode::CAST_RINT};

void assume_timing() = "c.assume_timing()";
template <typename T> __ubuf__ T* address(LocalTensor<T> tensor) { return (__ubuf__ T*)tensor.GetPhyAddr(); }
template <typename T> uint32_t count_of(LocalTensor<T> src) { return src.GetSize(); }
template <typename T> uint32_t count_of(LocalTensor<T> src, AnyLocal scratch) { return src.GetSize(); }
template <typename T> uint32_t count_of(LocalTensor<T> src, uint32_t count) { return count; }
template <typename T> uint32_t count_of(LocalTensor<T> src, AnyLocal scratch, uint32_t count) { return count; }

template <typename T> void load_floats(Floats& dst, __ubuf__ T* src, MaskReg& mask) {
    static_assert(std::__is_one_of<T, float, half, bfloat16_t>, "this call is modelled for float types only");
    if constexpr (sizeof(T) == 4) {
        LoadAlign(dst, src);
    } else {
        RegTensor<T> narrow;
        LoadAlign<T, LoadDist::DIST_UNPACK_B16>(narrow, src);
        Cast<float, T, WIDEN>(dst, narrow, mask);
    }
}

template <typename T> void store_floats(__ubuf__ T* dst, Floats& src, MaskReg& mask) {
    if constexpr (sizeof(T) == 4) {
        StoreAlign(dst, src, mask);
    } else {
        RegTensor<T> narrow;
        Cast<T, float, NARROW>(narrow, src, mask);
        StoreAlign<T, StoreDist::DIST_PACK_B32>(dst, narrow, mask);
    }
}

// A formula turns its register into the result. With a gate, the result is then multiplied by that tensor.
template <typename T, typename Formula, typename... Gate>
__simd_vf__ void each(Formula formula, uint32_t count, __ubuf__ T* dst, __ubuf__ T* src, Gate... gate) {
    Floats x, factor;
    uint16_t trips = DivCeil(count, FLOAT_LANES);
    for (uint16_t trip = 0; trip < trips; trip++) {
        MaskReg mask = UpdateMask<float>(count);
        load_floats(x, src + trip * FLOAT_LANES, mask);
        formula(x, mask);
        ((load_floats(factor, gate + trip * FLOAT_LANES, mask), Mul(x, x, factor, mask)), ...);
        store_floats(dst + trip * FLOAT_LANES, x, mask);
    }
}

template <typename T, typename Formula, typename... Rest>
void apply(Formula formula, LocalTensor<T> dst, LocalTensor<T> src, Rest... rest) {
    assume_timing();
    each(formula, count_of(src, rest...), address(dst), address(src));
}

template <typename T, typename Formula, typename... Rest>
void apply_gated(Formula formula, LocalTensor<T> dst, LocalTensor<T> gate, LocalTensor<T> src, Rest... rest) {
    assume_timing();
    each(formula, count_of(gate, rest...), address(dst), address(src), address(gate));
}

template <RoundMode mode> struct Whole {
    void operator()(Floats& x, MaskReg& mask) const { Truncate<float, mode>(x, x, mask); }
};

struct Fraction {
    void operator()(Floats& x, MaskReg& mask) const {
        Floats whole;
        Truncate<float, RoundMode::CAST_TRUNC>(whole, x, mask);
        Sub(x, x, whole, mask);
    }
};

struct Signum {
    void operator()(Floats& x, MaskReg& mask) const {
        Floats up, down;
        MaskReg above, below;
        Compares<float, CMPMODE::GT>(above, x, 0, mask);
        Compares<float, CMPMODE::LT>(below, x, 0, mask);
        Duplicate(up, 1, above);
        Duplicate(down, 1, below);
        Sub(x, up, down, mask);
    }
};

// x / (1 + exp(-y)). It overwrites y.
inline void times_sigmoid(Floats& x, Floats& y, float slope, MaskReg& mask) {
    Muls(y, y, -slope, mask);
    Exp(y, y, mask);
    Adds(y, y, 1, mask);
    Div(x, x, y, mask);
}

struct SwishOf {
    float beta;
    void operator()(Floats& x, MaskReg& mask) const { Floats y = x; times_sigmoid(x, y, beta, mask); }
};

struct GeluOf {
    void operator()(Floats& x, MaskReg& mask) const {
        Floats y;
        Mul(y, x, x, mask);
        Muls(y, y, 0.044715f, mask);
        Adds(y, y, 1, mask);
        Mul(y, y, x, mask);
        times_sigmoid(x, y, 1.59576912f, mask);
    }
};

template <typename... Rest> void polynomial(Floats& dst, Floats& x, MaskReg& mask, float first, Rest... rest) {
    Duplicate(dst, first);
    ((Mul(dst, dst, x, mask), Adds(dst, dst, rest, mask)), ...);
}

// A rational function fitted on [-4, 4], with a relative error of 4e-7. Beyond, erf rounds to 1.
struct ErfOf {
    void operator()(Floats& x, MaskReg& mask) const {
        Floats square, above, below;
        Mins(x, x, 4, mask);
        Maxs(x, x, -4, mask);
        Mul(square, x, x, mask);
        polynomial(above, square, mask, 1.98892421e-6f, 2.84094586e-4f, 3.86536736e-3f, 0.0530452423f, 0.19313567f,
            1.12837914f);
        polynomial(below, square, mask, 3.74179665e-5f, 1.1811044e-3f, 0.015171007f, 0.115178709f, 0.504494657f, 1.0f);
        Mul(x, x, above, mask);
        Div(x, x, below, mask);
    }
};

template <typename T> void load_row(RegTensor<T>& dst, __ubuf__ T* src, uint32_t pitch) {
    if (pitch * sizeof(T) % ONE_BLK_SIZE == 0) LoadAlign(dst, src); else Load(dst, src);
}

template <ReduceType kind, typename T> void fold(RegTensor<T>& total, RegTensor<T>& x, MaskReg& mask) {
    if constexpr (kind == ReduceType::SUM) Add(x, total, x, mask);
    else if constexpr (kind == ReduceType::MAX) Max(x, total, x, mask);
    else Min(x, total, x, mask);
    Select(total, x, total, mask);
}

template <ReduceType kind, typename T>
__simd_vf__ void reduce_rows(__ubuf__ T* dst, __ubuf__ T* src, uint16_t rows, uint32_t cols, uint32_t pitch) {
    constexpr uint32_t lanes = VECTOR_REG_WIDTH / sizeof(T);
    RegTensor<T> total, x;
    uint16_t trips = DivCeil(cols, lanes);
    for (uint16_t row = 0; row < rows; row++) {
        uint32_t left = cols;
        MaskReg first = UpdateMask<T>(left);
        load_row(total, src + row * pitch, pitch);
        for (uint16_t trip = 1; trip < trips; trip++) {
            MaskReg mask = UpdateMask<T>(left);
            load_row(x, src + row * pitch + trip * lanes, pitch);
            fold<kind>(total, x, mask);
        }
        Reg::Reduce<kind>(total, total, first);
        Store(dst + row, total, 1);
    }
}

template <ReduceType kind, typename T>
__simd_vf__ void reduce_columns(__ubuf__ T* dst, __ubuf__ T* src, uint16_t rows, uint32_t cols, uint32_t pitch) {
    constexpr uint32_t lanes = VECTOR_REG_WIDTH / sizeof(T);
    RegTensor<T> total, x;
    uint16_t trips = DivCeil(cols, lanes);
    for (uint16_t trip = 0; trip < trips; trip++) {
        MaskReg mask = UpdateMask<T>(cols);
        load_row(total, src + trip * lanes, pitch);
        for (uint16_t row = 1; row < rows; row++) {
            load_row(x, src + row * pitch + trip * lanes, pitch);
            fold<kind>(total, x, mask);
        }
        StoreAlign(dst + trip * lanes, total, mask);
    }
}

template <ReduceType kind, typename P, typename T>
void reduce(LocalTensor<T> dst, LocalTensor<T> src, const uint32_t* shape, bool padded) {
    assume_timing();
    uint32_t pitch = padded ? AlignUp(shape[1], ONE_BLK_SIZE / sizeof(T)) : shape[1];
    if constexpr (std::is_same_v<P, Pattern::Reduce::AR>) {
        reduce_rows<kind>(address(dst), address(src), shape[0], shape[1], pitch);
    } else {
        static_assert(std::is_same_v<P, Pattern::Reduce::RA>, "only the patterns AR and RA are modelled");
        reduce_columns<kind>(address(dst), address(src), shape[0], shape[1], pitch);
    }
}

template <ReduceType kind, typename P, typename T>
void reduce(LocalTensor<T> dst, LocalTensor<T> src, AnyLocal scratch, const uint32_t* shape, bool padded) {
    reduce<kind, P>(dst, src, shape, padded);
}

template <typename T> __simd_vf__ void broadcast(
    __ubuf__ T* dst, __ubuf__ T* src, uint16_t rows, uint32_t cols, uint32_t pitch, bool spreads) {
    constexpr uint32_t lanes = VECTOR_REG_WIDTH / sizeof(T);
    RegTensor<T> x;
    uint16_t trips = DivCeil(cols, lanes);
    for (uint16_t row = 0; row < rows; row++) {
        uint32_t left = cols;
        if (spreads) {
            Load(x, src + row * pitch);
            Duplicate(x, x, CreateMask<T>());
        }
        for (uint16_t trip = 0; trip < trips; trip++) {
            __ubuf__ T* place = dst + row * cols + trip * lanes;
            if (!spreads) load_row(x, src + row * pitch + trip * lanes, pitch);
            if (cols * sizeof(T) % ONE_BLK_SIZE == 0) StoreAlign(place, x, UpdateMask<T>(left));
            else Store(place, x, std::min(lanes, cols - trip * lanes));
        }
    }
}

// The largest of a row, or the sum of exp(x - top), in every lane.
template <ReduceType kind, typename T> void across(Floats& total, __ubuf__ T* row, uint32_t left, Floats& top) {
    Floats x;
    MaskReg all = CreateMask<float>();
    Duplicate(total, kind == ReduceType::MAX ? -__builtin_inff() : 0.0f);
    uint16_t trips = DivCeil(left, FLOAT_LANES);
    for (uint16_t trip = 0; trip < trips; trip++) {
        MaskReg mask = UpdateMask<float>(left);
        load_floats(x, row + trip * FLOAT_LANES, mask);
        if constexpr (kind == ReduceType::SUM) ExpSub(x, x, top, mask);
        fold<kind>(total, x, mask);
    }
    Reg::Reduce<kind>(total, total, all);
    Duplicate(total, total, all);
}

// Columns beyond `cols` get zeros. `totals` are the sums and the maxima, or nothing; each row fills one block of them.
template <typename T, typename... Totals> __simd_vf__ void softmax_rows(
    __ubuf__ T* dst, __ubuf__ T* src, uint16_t rows, uint32_t cols, uint32_t pitch, Totals... totals) {
    Floats x, top, sum;
    uint16_t trips = DivCeil(pitch, FLOAT_LANES);
    for (uint16_t row = 0; row < rows; row++) {
        across<ReduceType::MAX>(top, src + row * pitch, cols, top);
        across<ReduceType::SUM>(sum, src + row * pitch, cols, top);
        uint32_t left = cols, room = pitch;
        for (uint16_t trip = 0; trip < trips; trip++) {
            MaskReg mask = UpdateMask<float>(left), whole = UpdateMask<float>(room);
            load_floats(x, src + row * pitch + trip * FLOAT_LANES, mask);
            ExpSub(x, x, top, mask);
            Div(x, x, sum, mask);
            store_floats(dst + row * pitch + trip * FLOAT_LANES, x, whole);
        }
        store_totals(row, sum, top, totals...);
    }
}

inline void store_totals(uint16_t row, Floats& sum, Floats& top) {}
template <typename U> void store_totals(uint16_t row, Floats& sum, Floats& top, __ubuf__ U* sums, __ubuf__ U* tops) {
    uint32_t block = ONE_BLK_SIZE / sizeof(U), offset = row * block;
    MaskReg mask = UpdateMask<float>(block);
    store_floats(sums + offset, sum, mask);
    store_floats(tops + offset, top, mask);
}

template <typename T, typename... Totals>
void softmax(SoftMaxShapeInfo shape, LocalTensor<T> dst, LocalTensor<T> src, Totals... totals) {
    __require(shape.srcK > 0, "SoftMax needs a SoftMaxShapeInfo with its sizes, since tensors carry no shape here");
    assume_timing();
    softmax_rows(address(dst), address(src), shape.srcM, shape.oriSrcK, shape.srcK, address(totals)...);
}
}

template <typename T, bool reuse = false, typename... Rest> void Floor(LocalTensor<T> dst, LocalTensor<T> src,
    Rest... rest) { __library::apply(__library::Whole<RoundMode::CAST_FLOOR>{}, dst, src, rest...); }
template <typename T, bool reuse = false, typename... Rest> void Ceil(LocalTensor<T> dst, LocalTensor<T> src,
    Rest... rest) { __library::apply(__library::Whole<RoundMode::CAST_CEIL>{}, dst, src, rest...); }
template <typename T, bool reuse = false, typename... Rest> void Trunc(LocalTensor<T> dst, LocalTensor<T> src,
    Rest... rest) { __library::apply(__library::Whole<RoundMode::CAST_TRUNC>{}, dst, src, rest...); }
template <typename T, bool reuse = false, typename... Rest> void Round|Rint(LocalTensor<T> dst, LocalTensor<T> src,
    Rest... rest) { __library::apply(__library::Whole<RoundMode::CAST_RINT>{}, dst, src, rest...); }
template <typename T, bool reuse = false, typename... Rest> void Frac(LocalTensor<T> dst, LocalTensor<T> src,
    Rest... rest) { __library::apply(__library::Fraction{}, dst, src, rest...); }
template <typename T, bool reuse = false, typename... Rest> void Sign(LocalTensor<T> dst, LocalTensor<T> src,
    Rest... rest) { __library::apply(__library::Signum{}, dst, src, rest...); }
template <typename T, bool reuse = false, const ErfConfig& config = defaultErfConfig, typename... Rest>
void Erf(LocalTensor<T> dst, LocalTensor<T> src, Rest... rest) {
    __library::apply(__library::ErfOf{}, dst, src, rest...);
}
template <typename T, bool reuse = false>
void Swish(LocalTensor<T> dst, LocalTensor<T> src, uint32_t count, std::decay_t<T> beta) {
    __library::apply(__library::SwishOf{beta}, dst, src, count);
}
template <typename T, bool reuse = false, typename... Rest>
void SwiGLU(LocalTensor<T> dst, LocalTensor<T> gate, LocalTensor<T> src, float beta, Rest... rest) {
    __library::apply_gated(__library::SwishOf{beta}, dst, gate, src, rest...);
}
template <typename T, bool reuse = false, typename... Rest>
void GeGLU(LocalTensor<T> dst, LocalTensor<T> gate, LocalTensor<T> src, Rest... rest) {
    __library::apply_gated(__library::GeluOf{}, dst, gate, src, rest...);
}

template <typename T = void, bool reuse = false>
void ClampMax(AnyLocal dst, AnyLocal src, __Number limit, int64_t count) = "ac.mins({*})";
template <typename T = void, bool reuse = false>
void ClampMin(AnyLocal dst, AnyLocal src, __Number limit, int64_t count) = "ac.maxs({*})";
template <typename T = void, bool reuse = false>
void ClampMax(AnyLocal dst, AnyLocal src, AnyLocal scratch, __Number limit, int64_t count)
    = "ac.mins({dst}, {src}, {limit}, {count})";
template <typename T = void, bool reuse = false>
void ClampMin(AnyLocal dst, AnyLocal src, AnyLocal scratch, __Number limit, int64_t count)
    = "ac.maxs({dst}, {src}, {limit}, {count})";

template <typename T, typename P, bool reuse = false, typename... Rest> void ReduceSum(LocalTensor<T> dst,
    LocalTensor<T> src, Rest... rest) { __library::reduce<ReduceType::SUM, P>(dst, src, rest...); }
template <typename T, typename P, bool reuse = false, typename... Rest> void ReduceMax(LocalTensor<T> dst,
    LocalTensor<T> src, Rest... rest) { __library::reduce<ReduceType::MAX, P>(dst, src, rest...); }
template <typename T, typename P, bool reuse = false, typename... Rest> void ReduceMin(LocalTensor<T> dst,
    LocalTensor<T> src, Rest... rest) { __library::reduce<ReduceType::MIN, P>(dst, src, rest...); }

template <typename T> void Sum(LocalTensor<T> dst, LocalTensor<T> src, const SumParams& shape) {
    using namespace __library;
    assume_timing();
    reduce_rows<ReduceType::SUM>(address(dst), address(src), shape.outter, shape.n, shape.inner);
}
template <typename T> void Sum(LocalTensor<T> dst, LocalTensor<T> src, AnyLocal scratch, const SumParams& shape) {
    Sum(dst, src, shape);
}

template <typename T, int32_t rank, int32_t axis, bool reuse = false, typename... Scratch>
void Broadcast|BroadCast(LocalTensor<T> dst, LocalTensor<T> src, const uint32_t* to, const uint32_t* from,
    Scratch... scratch) {
    static_assert(rank == 1 || rank == 2, "Broadcast takes one or two axes");
    uint32_t rows = rank == 1 ? 1 : to[0], width = from[rank - 1], pitch = from[0] == 1 ? 0 : width;
    __library::assume_timing();
    __library::broadcast(__library::address(dst), __library::address(src), rows, to[rank - 1], pitch, width == 1);
}

template <typename T, bool reuse = false, bool whole = false> void SoftMax(LocalTensor<T> dst, LocalTensor<T> src,
    const SoftMaxTiling& tiling, SoftMaxShapeInfo shape) { __library::softmax(shape, dst, src); }
template <typename T, bool reuse = false, bool whole = false> void SoftMax(LocalTensor<T> dst, LocalTensor<T> src,
    AnyLocal scratch, const SoftMaxTiling& tiling, SoftMaxShapeInfo shape) { __library::softmax(shape, dst, src); }
template <typename T, bool reuse = false, bool whole = false, typename U>
void SoftMax(LocalTensor<T> dst, LocalTensor<U> sums, LocalTensor<U> tops, LocalTensor<T> src,
    const SoftMaxTiling& tiling, SoftMaxShapeInfo shape) { __library::softmax(shape, dst, src, sums, tops); }
template <typename T, bool reuse = false, bool whole = false, typename U>
void SoftMax(LocalTensor<T> dst, LocalTensor<U> sums, LocalTensor<U> tops, LocalTensor<T> src, AnyLocal scratch,
    const SoftMaxTiling& tiling, SoftMaxShapeInfo shape) { __library::softmax(shape, dst, src, sums, tops); }

template <typename T> T ReadGmByPassDCache(__gm__ T* address) { return *address; }
template <typename T> void WriteGmByPassDCache(__gm__ T* address, T value) { *address = value; }

constexpr uint8_t MRG_SORT_ELEMENT_LEN = 4;
template <typename T> struct MrgSortSrcList { LocalTensor<T> src1, src2, src3, src4;
    MrgSortSrcList() {}
    MrgSortSrcList(LocalTensor<T> a, LocalTensor<T> b, LocalTensor<T> c, LocalTensor<T> d)
        : src1(a), src2(b), src3(c), src4(d) {}
};
struct MrgSort4Info {
    uint16_t elementLengths[4] = {}; bool ifExhaustedSuspension = false; uint16_t validBit = 0; int64_t repeatTimes = 1;
    MrgSort4Info() {}
    MrgSort4Info(const uint16_t* lengths, bool stops, uint16_t lists, int64_t repeats)
        : elementLengths{lengths[0], lengths[1], lengths[2], lengths[3]}, ifExhaustedSuspension(stops), validBit(lists),
          repeatTimes(repeats) {}
};
struct __Lists = "ac.MrgSortSrcList({*})" { AnyLocal src1, src2, src3, src4; };
void __merge(AnyLocal dst, const __Lists& lists, const uint16_t (&lengths)[4], bool stops, int bits, int64_t repeats)
    = "ac.mrg_sort({dst}, {lists}, ac.MrgSort4Info({lengths}, {stops}, {bits}, {repeats}))";
template <typename T> void MrgSort(LocalTensor<T> dst, const MrgSortSrcList<T>& src, const MrgSort4Info& info) {
    __merge(dst, __Lists{src.src1, src.src2, src.src3, src.src4}, info.elementLengths, info.ifExhaustedSuspension,
        info.validBit, info.repeatTimes);
}
template <typename T, bool stops = false> void MrgSort(LocalTensor<T> dst, const MrgSortSrcList<T>& src,
    const uint16_t* lengths, uint32_t* taken, uint16_t lists, int64_t repeats) {
    MrgSort(dst, src, MrgSort4Info(lengths, stops, lists, repeats));
}
}
