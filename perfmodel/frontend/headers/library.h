// The high-level library, which is `ac.adv` in Python, and a few calls that take structs of tensors.

struct SoftMaxTiling {
    uint32_t srcM = 0, srcK = 0, srcSize = 0, outMaxM = 0, outMaxK = 0, outMaxSize = 0, splitM = 0, splitK = 0;
    uint32_t splitSize = 0, reduceM = 0, reduceK = 0, reduceSize = 0, rangeM = 0, tailM = 0, tailSplitSize = 0;
    uint32_t tailReduceSize = 0;
};

namespace AscendC {
namespace tiling { using ::SoftMaxTiling; }
enum class __ReducePattern = "ac.ReducePattern";
namespace Pattern::Reduce {
struct AR { static constexpr __ReducePattern value = __ReducePattern::AR; };
struct RA { static constexpr __ReducePattern value = __ReducePattern::RA; };
}
struct SoftMaxShapeInfo = "ac.SoftMaxShapeInfo({*})" { int64_t srcM, srcK, oriSrcM, oriSrcK; };
struct SumParams = "ac.SumParams({*})" { int64_t outter, inner, n; };
enum class ErfAlgo = "ac.ErfAlgo";
enum class TanhAlgo = "ac.TanhAlgo";
struct ErfConfig { ErfAlgo algo = ErfAlgo::PADE_APPROXIMATION; };
struct TanhConfig { TanhAlgo algo = TanhAlgo::INTRINSIC; };
constexpr ErfConfig defaultErfConfig{};
constexpr TanhConfig DEFAULT_TANH_CONFIG{};

template <typename T = void, bool reuse = false>
void Log|Log2|Log10|Sigmoid|Silu|Floor|Ceil|Trunc|Round|Rint|Frac|Sign(
    AnyLocal dst, AnyLocal src, int64_t count)
    = "ac.adv.@({dst}, {src}, {count}, None, {reuse})";
template <typename T = void, bool reuse = false>
void Log|Log2|Log10|Sigmoid|Silu|Floor|Ceil|Trunc|Round|Rint|Frac|Sign(
    AnyLocal dst, AnyLocal src, AnyLocal scratch, int64_t count)
    = "ac.adv.@({dst}, {src}, {count}, {scratch}, {reuse})";
template <typename T = void, bool reuse = false>
void Log|Log2|Log10|Sigmoid|Silu|Floor|Ceil|Trunc|Round|Rint|Frac|Sign(
    AnyLocal dst, AnyLocal src)
    = "ac.adv.@({dst}, {src}, None, None, {reuse})";
template <typename T = void, bool reuse = false>
void Log|Log2|Log10|Sigmoid|Silu|Floor|Ceil|Trunc|Round|Rint|Frac|Sign(
    AnyLocal dst, AnyLocal src, AnyLocal scratch)
    = "ac.adv.@({dst}, {src}, None, {scratch}, {reuse})";
template <typename T = void, bool reuse = false, const ErfConfig& config = defaultErfConfig>
void Erf(AnyLocal dst, AnyLocal src, int64_t count)
    = "ac.erf({dst}, {src}, {count}, None, {reuse}, algo={config.algo})";
template <typename T = void, bool reuse = false, const ErfConfig& config = defaultErfConfig>
void Erf(AnyLocal dst, AnyLocal src, AnyLocal scratch, int64_t count)
    = "ac.erf({dst}, {src}, {count}, {scratch}, {reuse}, algo={config.algo})";
template <typename T = void, bool reuse = false, const ErfConfig& config = defaultErfConfig>
void Erf(AnyLocal dst, AnyLocal src)
    = "ac.erf({dst}, {src}, None, None, {reuse}, algo={config.algo})";
template <typename T = void, bool reuse = false, const ErfConfig& config = defaultErfConfig>
void Erf(AnyLocal dst, AnyLocal src, AnyLocal scratch)
    = "ac.erf({dst}, {src}, None, {scratch}, {reuse}, algo={config.algo})";
template <typename T = void, bool reuse = false, const TanhConfig& config = DEFAULT_TANH_CONFIG>
void Tanh(AnyLocal dst, AnyLocal src, int64_t count)
    = "ac.tanh({dst}, {src}, {count}, None, {reuse}, algo={config.algo})";
template <typename T = void, bool reuse = false, const TanhConfig& config = DEFAULT_TANH_CONFIG>
void Tanh(AnyLocal dst, AnyLocal src, AnyLocal scratch, int64_t count)
    = "ac.tanh({dst}, {src}, {count}, {scratch}, {reuse}, algo={config.algo})";
template <typename T = void, bool reuse = false, const TanhConfig& config = DEFAULT_TANH_CONFIG>
void Tanh(AnyLocal dst, AnyLocal src)
    = "ac.tanh({dst}, {src}, None, None, {reuse}, algo={config.algo})";
template <typename T = void, bool reuse = false, const TanhConfig& config = DEFAULT_TANH_CONFIG>
void Tanh(AnyLocal dst, AnyLocal src, AnyLocal scratch)
    = "ac.tanh({dst}, {src}, None, {scratch}, {reuse}, algo={config.algo})";
template <typename T = void, bool precise = false, bool fast = false>
void Gelu(AnyLocal dst, AnyLocal src, int64_t count)
    = "ac.gelu({dst}, {src}, {count}, None, high_precision={precise}, high_performance={fast})";
template <typename T = void, bool precise = false, bool fast = false>
void Gelu(AnyLocal dst, AnyLocal src, AnyLocal scratch, int64_t count)
    = "ac.gelu({dst}, {src}, {count}, {scratch}, high_precision={precise}, high_performance={fast})";
template <typename T = void, bool reuse = false>
void Swish(AnyLocal dst, AnyLocal src, int64_t count, __Number beta) = "ac.swish({*}, {reuse})";
template <typename T = void, bool reuse = false>
void SwiGLU(AnyLocal dst, AnyLocal gate, AnyLocal src, float beta, int64_t count)
    = "ac.swiglu({dst}, {gate}, {src}, {beta}, {count}, None, {reuse})";
template <typename T = void, bool reuse = false>
void SwiGLU(AnyLocal dst, AnyLocal gate, AnyLocal src, float beta, AnyLocal scratch, int64_t count)
    = "ac.swiglu({dst}, {gate}, {src}, {beta}, {count}, {scratch}, {reuse})";
template <typename T = void, bool reuse = false>
void SwiGLU(AnyLocal dst, AnyLocal gate, AnyLocal src, float beta)
    = "ac.swiglu({dst}, {gate}, {src}, {beta}, None, None, {reuse})";
template <typename T = void, bool reuse = false>
void SwiGLU(AnyLocal dst, AnyLocal gate, AnyLocal src, float beta, AnyLocal scratch)
    = "ac.swiglu({dst}, {gate}, {src}, {beta}, None, {scratch}, {reuse})";
template <typename T = void, bool reuse = false>
void GeGLU(AnyLocal dst, AnyLocal gate, AnyLocal src, int64_t count)
    = "ac.geglu({dst}, {gate}, {src}, {count}, None, {reuse})";
template <typename T = void, bool reuse = false>
void GeGLU(AnyLocal dst, AnyLocal gate, AnyLocal src, AnyLocal scratch, int64_t count)
    = "ac.geglu({dst}, {gate}, {src}, {count}, {scratch}, {reuse})";
template <typename T = void, bool reuse = false>
void GeGLU(AnyLocal dst, AnyLocal gate, AnyLocal src)
    = "ac.geglu({dst}, {gate}, {src}, None, None, {reuse})";
template <typename T = void, bool reuse = false>
void GeGLU(AnyLocal dst, AnyLocal gate, AnyLocal src, AnyLocal scratch)
    = "ac.geglu({dst}, {gate}, {src}, None, {scratch}, {reuse})";
template <typename T = void, bool reuse = false>
void ClampMax|ClampMin(AnyLocal dst, AnyLocal src, __Number limit, int64_t count)
    = "ac.@({dst}, {src}, {limit}, {count}, None, {reuse})";
template <typename T = void, bool reuse = false>
void ClampMax|ClampMin(AnyLocal dst, AnyLocal src, AnyLocal scratch, __Number limit, int64_t count)
    = "ac.@({dst}, {src}, {limit}, {count}, {scratch}, {reuse})";

template <typename T, typename P, bool reuse = false>
void ReduceSum|ReduceMax|ReduceMin(AnyLocal dst, AnyLocal src, const uint32_t* shape,
    bool padded)
    = "ac.adv.@({dst}, {src}, ({shape[0]}, {shape[1]}), {padded}, None, pattern={P::value}, is_reuse_source={reuse})";
template <typename T, typename P, bool reuse = false>
void ReduceSum|ReduceMax|ReduceMin(AnyLocal dst, AnyLocal src, AnyLocal scratch, const uint32_t* shape,
    bool padded)
    = "ac.adv.@({dst}, {src}, ({shape[0]}, {shape[1]}), {padded}, {scratch}, pattern={P::value}, is_reuse_source={reuse})";
template <typename T = void, int32_t axis = -1, bool reuse = false, bool whole = false>
void Sum(AnyLocal dst, AnyLocal src, const SumParams& shape)
    = "ac.adv.sum({dst}, {src}, {shape}, None, reduce_dim={axis}, is_reuse_source={reuse}, is_basic_block={whole})";
template <typename T = void, int32_t axis = -1, bool reuse = false, bool whole = false>
void Sum(AnyLocal dst, AnyLocal src, AnyLocal scratch, const SumParams& shape)
    = "ac.adv.sum({dst}, {src}, {shape}, {scratch}, reduce_dim={axis}, is_reuse_source={reuse}, is_basic_block={whole})";
template <typename T, int32_t rank, int32_t axis, bool reuse = false>
void Broadcast|BroadCast(AnyLocal dst, AnyLocal src, const uint32_t* to, const uint32_t* from)
    = "ac.broadcast({dst}, {src}, ({to[0]}, {to[rank - 1]})[:{rank}], ({from[0]}, {from[rank - 1]})[:{rank}], None, axis={axis}, is_reuse_source={reuse})";
template <typename T, int32_t rank, int32_t axis, bool reuse = false>
void Broadcast|BroadCast(AnyLocal dst, AnyLocal src, const uint32_t* to, const uint32_t* from, AnyLocal scratch)
    = "ac.broadcast({dst}, {src}, ({to[0]}, {to[rank - 1]})[:{rank}], ({from[0]}, {from[rank - 1]})[:{rank}], {scratch}, axis={axis}, is_reuse_source={reuse})";
template <typename T = void, bool reuse = false, bool whole = false>
void SoftMax(AnyLocal dst, AnyLocal src, const SoftMaxTiling& tiling,
    const SoftMaxShapeInfo& shape)
    = "ac.softmax({dst}, None, None, {src}, None, None, {reuse}, {whole}, shape={shape})";
template <typename T = void, bool reuse = false, bool whole = false>
void SoftMax(AnyLocal dst, AnyLocal src, AnyLocal scratch, const SoftMaxTiling& tiling,
    const SoftMaxShapeInfo& shape)
    = "ac.softmax({dst}, None, None, {src}, None, {scratch}, {reuse}, {whole}, shape={shape})";
template <typename T = void, bool reuse = false, bool whole = false, bool nz = false>
void SoftMax(AnyLocal dst, AnyLocal sums, AnyLocal tops, AnyLocal src, const SoftMaxTiling& tiling,
    const SoftMaxShapeInfo& shape)
    = "ac.softmax({dst}, {sums}, {tops}, {src}, None, None, {reuse}, {whole}, {nz}, shape={shape})";
template <typename T = void, bool reuse = false, bool whole = false, bool nz = false>
void SoftMax(AnyLocal dst, AnyLocal sums, AnyLocal tops, AnyLocal src, AnyLocal scratch, const SoftMaxTiling& tiling,
    const SoftMaxShapeInfo& shape)
    = "ac.softmax({dst}, {sums}, {tops}, {src}, None, {scratch}, {reuse}, {whole}, {nz}, shape={shape})";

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
