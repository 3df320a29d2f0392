// The calls of the high-level library that are not modelled, with the structs that they take.
#pragma once

namespace AscendC {
#define PM_LACKING(name) __pm_unsupported(#name " of the high-level library")
#define PM_LACKING_FORMS(head, name, operands) PM_FOUR_FORMS(head, name, operands, dst, PM_LACKING(name))
#define PM_LACKING_TWO_FORMS(head, name, before, after) PM_SCRATCH_OR_NONE(head, name, before, after, PM_LACKING(name))

#define PM_LACKING_UNARY(name) PM_LACKING_FORMS((PM_REUSING), name, PM_ONE_SOURCE)
PM_EACH(PM_LACKING_UNARY, Acos, Acosh, Asin, Asinh, Atanh, Cosh, Digamma, Erfc, Lgamma, Sinh, Tan)
#define PM_LACKING_BINARY(name) PM_LACKING_FORMS((PM_REUSING), name, PM_TWO_SOURCES)
PM_EACH(PM_LACKING_BINARY, Hypot, Xor, ReGlu, ReduceXorSum)
#define PM_LACKING_GELU(name) \
    PM_LACKING_FORMS((typename T, bool precise = false, bool fast = false), name, PM_ONE_SOURCE)
PM_EACH(PM_LACKING_GELU, FasterGelu, FasterGeluV2)
PM_FORMS_WITH_COUNT((typename T, uint8_t terms, bool reusesSource = false), Exp, PM_ONE_SOURCE,
                    PM_LACKING(Exp by a Taylor series))
template <typename T, typename U, bool reusesSource = false>
PM_INLINE void Axpy(__Local<T> dst, __Local<U> src, U scalar, __Scratch scratch, uint32_t count) {
    PM_LACKING(Axpy with a scratch tensor);
}

PM_ALGORITHMS(Sin, defaultSinConfig, POLYNOMIAL_APPROXIMATION, RADIAN_REDUCTION)
PM_ALGORITHMS(Cos, defaultCosConfig, POLYNOMIAL_APPROXIMATION, RADIAN_REDUCTION)
PM_ALGORITHMS(Atan, defaultAtanConfig, TAYLOR_EXPANSION, POLYNOMIAL_APPROXIMATION)
PM_ALGORITHMS(Power, defaultPowerConfig, INTRINSIC, DOUBLE_FLOAT_TECH)
#define PM_LACKING_BY_ALGORITHM(name) \
    PM_LACKING_FORMS((PM_REUSING, const name##Config& config = default##name##Config), name, PM_ONE_SOURCE)
PM_EACH(PM_LACKING_BY_ALGORITHM, Sin, Cos, Atan)
PM_LACKING_FORMS((PM_REUSING, const PowerConfig& config = defaultPowerConfig, typename A, typename B), Power,
                 (__Local<T> dst, const A& base, const B& exponent))
enum class FmodAlgo { NORMAL, ITERATION_COMPENSATION };
constexpr uint32_t FMOD_ITERATION_NUM_MAX = 11;
struct FmodConfig { FmodAlgo algo = FmodAlgo::NORMAL; uint32_t iterationNum = FMOD_ITERATION_NUM_MAX; };
constexpr FmodConfig DEFAULT_FMOD_CONFIG;
PM_LACKING_FORMS((PM_REUSING, const FmodConfig& config = DEFAULT_FMOD_CONFIG), Fmod, PM_TWO_SOURCES)

// These take their config first.
#define PM_CONFIG_FIRST(name, NAME, ...)                                                          \
    PM_REUSE_CONFIG(name, NAME, __VA_ARGS__)                                                      \
    template <const name##Config& config = DEFAULT_##NAME##_CONFIG, typename T, typename... Rest> \
    PM_INLINE void name(__Local<T> dst, const Rest&... rest) { PM_LACKING(name); }
PM_CONFIG_FIRST(BitwiseAnd, BITWISE_AND) PM_CONFIG_FIRST(BitwiseOr, BITWISE_OR) PM_CONFIG_FIRST(BitwiseXor, BITWISE_XOR)
PM_CONFIG_FIRST(BitwiseNot, BITWISE_NOT) PM_CONFIG_FIRST(LogicalAnd, LOGICAL_AND) PM_CONFIG_FIRST(LogicalOr, LOGICAL_OR)
PM_CONFIG_FIRST(LogicalXor, LOGICAL_XOR) PM_CONFIG_FIRST(LogicalNot, LOGICAL_NOT) PM_CONFIG_FIRST(Clamp, CLAMP)
PM_CONFIG_FIRST(LogicalAnds, LOGICAL_ANDS, int8_t scalarIndex = 1;)
PM_CONFIG_FIRST(LogicalOrs, LOGICAL_ORS, int8_t scalarIndex = 1;) PM_CONFIG_FIRST(Fma, FMA)
PM_CONFIG_FIRST(IsInf, IS_INF) PM_CONFIG_FIRST(IsNan, IS_NAN) PM_CONFIG_FIRST(SinCos, SINCOS)
template <typename T, typename U>
PM_INLINE void IsFinite(__Local<U> dst, __Local<T> src, uint32_t count) { PM_LACKING(IsFinite); }
template <typename T, typename A, typename B, typename U>
PM_INLINE void Where(__Local<T> dst, const A& a, const B& b, __Local<U> condition, uint32_t count) {
    PM_LACKING(Where);
}

enum class CumSumAlgorithm { CUMSUM_ALGORITHM_LINEBYLINE, CUMSUM_ALGORITHM_SKLANSKY };
struct CumSumConfig {
    bool isLastAxis = true, isReuseSource = false, outputLastRow = false; CumSumAlgorithm algorithm = {};
};
struct CumSumInfo { uint32_t outter = 0, inner = 0; };
constexpr CumSumConfig defaultCumSumConfig = {true, false, true};
PM_LACKING_TWO_FORMS((typename T, const CumSumConfig& config = defaultCumSumConfig), CumSum, PM_TWO_SOURCES,
                     (, const CumSumInfo& shape))
#define PM_LACKING_REDUCTION(name)                                                                    \
    PM_LACKING_TWO_FORMS((typename T, typename Axes, bool reusesSource = false), name, PM_ONE_SOURCE, \
                         (, const uint32_t* shape, bool padded))
PM_EACH(PM_LACKING_REDUCTION, ReduceMean, ReduceProd, ReduceAny, ReduceAll)
struct MeanParams { uint32_t outter = 1, inner, n; };
PM_LACKING_TWO_FORMS((typename T, typename Total = T, auto... choices), Mean, PM_ONE_SOURCE,
                     (, const MeanParams& shape))

constexpr uint16_t PHILOX_KEY_SIZE = 2, PHILOX_COUNTER_SIZE = 4;
using PhiloxKey = uint32_t[PHILOX_KEY_SIZE];
using PhiloxCounter = uint32_t[PHILOX_COUNTER_SIZE];
struct PhiloxRandomParams { uint32_t stride, row, column; };
template <uint16_t rounds = 7, typename T>
PM_INLINE void PhiloxRandom(__Local<T> dst, const PhiloxKey& key, const PhiloxCounter& counter, uint16_t count) {
    PM_LACKING(PhiloxRandom);
}
template <uint16_t rounds = 7, typename T>
PM_INLINE void PhiloxRandom(__Local<T> dst, const PhiloxKey& key, const PhiloxCounter& counter,
                            const PhiloxRandomParams& shape) {
    PM_LACKING(PhiloxRandom);
}

struct BroadcastTiling {
    uint32_t oriRank, rank, dstSize, srcSize, loopNum = 0, oriSrcShape[9], oriDstShape[9], dstShape[9], dstStride[9],
    srcStride[10];
};
#define PM_FIXED_SHAPES typename T, int fixedRank = -1, uint32_t* fixedTo = nullptr, uint32_t* fixedFrom = nullptr
template <PM_FIXED_SHAPES>
PM_INLINE void GetBroadcastTilingInfo(uint32_t rank, const uint32_t* to, const uint32_t* from, bool padded,
                                      BroadcastTiling& tiling) {
    PM_LACKING(GetBroadcastTilingInfo);
}
template <PM_FIXED_SHAPES, bool padded = false>
PM_INLINE void Broadcast(__Local<T> dst, __Local<T> src, const uint32_t* to, const uint32_t* from,
                         BroadcastTiling* tiling) {
    PM_LACKING(Broadcast with a BroadcastTiling);
}
struct PadParams { uint16_t leftPad = 0, rightPad = 0; int32_t padValue = 0; };
struct UnPadParams { uint16_t leftPad = 0, rightPad = 0; };
PM_LACKING_TWO_FORMS((typename T), Pad, (__Local<T> dst, __Local<T> src, const PadParams& params),
                     (, const PadTiling& tiling))
PM_LACKING_TWO_FORMS((typename T), UnPad, (__Local<T> dst, __Local<T> src, const UnPadParams& params),
                     (, const UnPadTiling& tiling))
#define PM_LACKING_TRANSPOSE(name)                                                 \
    PM_LACKING_TWO_FORMS((typename T), name, PM_ONE_SOURCE, (, TransposeType kind, \
        const ConfusionTransposeTiling& tiling))
PM_EACH(PM_LACKING_TRANSPOSE, Transpose, ConfusionTranspose)

struct SelectWithBytesMaskShapeInfo { uint32_t firstAxis = 0, srcLastAxis = 0, maskLastAxis = 0; };
struct DropOutShapeInfo : SelectWithBytesMaskShapeInfo {};
#define PM_LACKING_SELECT(name)                                                                     \
    template <typename T, typename U, bool reusesMask = true, typename A, typename B>               \
    PM_INLINE void name(__Local<T> dst, const A& a, const B& b, __Local<U> mask, __Scratch scratch, \
                        const SelectWithBytesMaskShapeInfo& shape) {                                \
        PM_LACKING(SelectWithBytesMask);                                                            \
    }
PM_EACH(PM_LACKING_SELECT, Select, SelectWithBytesMask)
PM_LACKING_TWO_FORMS((typename T, auto... choices), DropOut, (__Local<T> dst, __Local<T> src, __Local<uint8_t> mask),
                     (, float kept, const DropOutShapeInfo& shape))

enum class SortType { RADIX_SORT, MERGE_SORT };
struct SortConfig { SortType type = SortType::RADIX_SORT; bool isDescend = false; };
constexpr SortConfig DEFAULT_SORT_CONFIG;
#define PM_SORT_CHOICES bool reusesSource = false, const SortConfig& config = DEFAULT_SORT_CONFIG
PM_FORMS_WITH_COUNT((typename T, PM_SORT_CHOICES), Sort, PM_ONE_SOURCE, PM_LACKING(Sort with a SortConfig))
PM_FORMS_WITH_COUNT((typename T, PM_SORT_CHOICES), Sort, (__Local<T> dst, __Local<uint32_t> indices, __Local<T> src),
                    PM_LACKING(Sort with a SortConfig))
PM_FORMS_WITH_COUNT((typename T, typename U, PM_SORT_CHOICES), Sort, (__Local<T> dst, __Local<U> indices,
    __Local<T> src, __Local<U> srcIndices),
                    PM_LACKING(Sort with a SortConfig))
constexpr uint32_t TWO = 2, THREE = 3, FOUR = 4;  // TopK's inner header leaks these, and operators use them.
enum class TopKMode { TOPK_NORMAL, TOPK_NSMALL };
enum class TopKAlgo { RADIX_SELECT, MERGE_SORT };
enum class TopKOrder { UNSET, LARGEST, SMALLEST };
struct TopKConfig { TopKAlgo algo = TopKAlgo::MERGE_SORT; TopKOrder order = TopKOrder::UNSET; bool sorted = true; };
struct TopKInfo { int32_t outter = 1, inner, n; };
constexpr TopKConfig defaultTopKConfig;
PM_LACKING_TWO_FORMS((typename T, bool hasIndices = false, bool hasFinished = false, bool reusesSource = false,
                      TopKMode mode = TopKMode::TOPK_NORMAL, const TopKConfig& config = defaultTopKConfig), TopK,
                     (__Local<T> dst, __Local<int32_t> indices, __Local<T> src, __Local<int32_t> srcIndices,
                      __Local<bool> finished),
                     (, int32_t k, const TopkTiling& tiling, const TopKInfo& shape, bool largest = true))

// Calls with long lists of tensors. Their template parameters are spelled out, and they take any arguments.
#define PM_TAKES_ANYTHING(name, ...)                         \
    template <__VA_ARGS__, typename First, typename... Rest> \
    PM_INLINE void name(__Local<First> dst, const Rest&... rest) { PM_LACKING(name); }
#define PM_FLAG(name) bool name = false
#define PM_TYPE(name) typename name = void
struct SoftMaxParams {
    uint32_t srcM = 0, srcK = 0, oriSrcM = 0, oriSrcK = 0, loopCnt = 1, splitMeanCnt = 8; float alpha = 0.9375;
};
#define PM_WITH_FLAGS(name) PM_TAKES_ANYTHING(name, PM_TYPE(T), PM_FLAG(first), PM_FLAG(second))
PM_EACH(PM_WITH_FLAGS, LogSoftMax, SoftmaxFlash, SoftmaxGrad, SoftmaxGradFront, BatchNorm, DeepNorm, GroupNorm,
        LayerNorm, LayerNormGrad, LayerNormGradBeta, RmsNorm)
PM_TAKES_ANYTHING(SimpleSoftMax, PM_TYPE(T), PM_FLAG(reuses), PM_FLAG(whole), PM_FLAG(isNz), PM_SOFTMAX_CONFIG)
PM_TAKES_ANYTHING(SoftmaxFlashV2, PM_TYPE(T), PM_FLAG(updates), PM_FLAG(reuses), PM_FLAG(whole), PM_FLAG(isNz),
                  PM_SOFTMAX_CONFIG)
PM_TAKES_ANYTHING(SoftmaxFlashV3, PM_TYPE(T), PM_TYPE(U), PM_FLAG(updates), PM_FLAG(reuses), PM_FLAG(whole),
                  PM_FLAG(isNz), PM_SOFTMAX_CONFIG)
template <typename T, typename U, auto... choices>
PM_INLINE bool AdjustSoftMaxRes(__Local<T> result, __Local<U> tops, uint32_t from, T to,
                                const SoftMaxShapeInfo& shape) {
    return PM_LACKING(AdjustSoftMaxRes), false;
}

struct LayerNormConfig { bool isNoBeta = false, isNoGamma = false, isOnlyOutput = false, isOutputRstd = true; };
struct NormalizeConfig {
    ReducePattern reducePattern = ReducePattern::AR; int32_t aLength = -1;
    bool isNoBeta = false, isNoGamma = false, isOnlyOutput = false;
};
struct WelfordUpdateConfig { bool isInplace = false; };
struct WelfordFinalizeConfig { bool isCorrection = false; };
struct LayerNormPara { uint32_t aLength, rLength, rLengthWithPadding; };
struct NormalizePara { uint32_t aLength, rLength, rLengthWithPadding; };
struct LayerNormGradShapeInfo { DataFormat dataFormat = DataFormat::ND; };
struct WelfordUpdateParam { uint32_t rnLength, abLength, abComputeLength; float nRec; };
struct WelfordFinalizePara {
    uint32_t rnLength, abLength, headCount, headCountLength, tailCount, tailCountLength;
    float abRec, rRec, rRecWithCorrection;
};
constexpr LayerNormConfig LNCFG_NORM;
constexpr NormalizeConfig NLCFG_NORM, NLCFG_NOBETA = {ReducePattern::AR, -1, true},
    NLCFG_NOGAMMA = {ReducePattern::AR, -1, false, true},
                          NLCFG_NOOPT = {ReducePattern::AR, -1, true, true};
constexpr WelfordUpdateConfig WFUPDATE_DEFAULT_CFG;
constexpr WelfordFinalizeConfig WFFINALIZE_DEFAULT_CFG;
PM_TAKES_ANYTHING(LayerNorm, typename U, typename T, PM_FLAG(reuses), const LayerNormConfig& config = LNCFG_NORM)
PM_TAKES_ANYTHING(Normalize, PM_TYPE(U), PM_TYPE(T), PM_FLAG(reuses), const NormalizeConfig& config = NLCFG_NORM)
PM_TAKES_ANYTHING(WelfordUpdate, PM_TYPE(T), PM_TYPE(U), PM_FLAG(reuses),
                  const WelfordUpdateConfig& config = WFUPDATE_DEFAULT_CFG)
PM_TAKES_ANYTHING(WelfordFinalize, PM_FLAG(reuses), const WelfordFinalizeConfig& config = WFFINALIZE_DEFAULT_CFG)

enum class DeQuantMode : uint8_t { DEQUANT_WITH_SINGLE_ROW, DEQUANT_WITH_MULTI_ROW };
struct DequantParams { uint32_t m, n, calCount; };
struct AntiQuantShapeInfo { uint32_t offsetHeight = 0, offsetWidth = 0, scaleHeight = 0, scaleWidth = 0; };
#define PM_QUANTISER(name, ...)                                                          \
    enum class name##Policy : int32_t { PER_TENSOR, PER_CHANNEL, PER_TOKEN, PER_GROUP }; \
    struct name##Config { __VA_ARGS__; };                                                \
    struct name##Param { uint32_t m, n, calCount, groupSize = 0; };                      \
    struct name##Params { uint32_t m, n, groupSize = 0; };
PM_QUANTISER(AscendQuant, bool hasOffset = false; int32_t kDim = 1; RoundMode roundMode = RoundMode::CAST_RINT)
PM_QUANTISER(AscendDeQuant, bool hasOffset; int32_t kDim = 1)
PM_QUANTISER(AscendAntiQuant, bool hasOffset, isTranspose; int32_t kDim = 1)
PM_QUANTISER(Quantize,
             QuantizePolicy policy; bool hasOffset; RoundMode roundMode = RoundMode::CAST_RINT; int32_t kDim = 1)
             PM_QUANTISER(Dequantize, DequantizePolicy policy; bool hasOffset = false; int32_t kDim = 1)
             PM_QUANTISER(AntiQuantize, AntiQuantizePolicy policy; bool hasOffset; int32_t kDim = 1)
constexpr AscendQuantConfig ASCEND_QUANT_DEFAULT_CFG;
#define PM_BY_POLICY(name, Family, ...)                                                                           \
    PM_TAKES_ANYTHING(name, typename To, typename From, typename Scale, __VA_ARGS__ const Family##Config& config, \
                      const Family##Policy& policy)
PM_TAKES_ANYTHING(AscendQuant, PM_TYPE(T), PM_FLAG(reuses), const AscendQuantConfig& config = ASCEND_QUANT_DEFAULT_CFG)
PM_TAKES_ANYTHING(AscendQuant, typename To, typename From, PM_FLAG(reuses))
PM_TAKES_ANYTHING(AscendDequant, PM_TYPE(To), PM_TYPE(Scale), DeQuantMode mode = DeQuantMode::DEQUANT_WITH_SINGLE_ROW)
PM_TAKES_ANYTHING(AscendAntiQuant, typename From, typename To, bool transposed)
PM_BY_POLICY(AscendQuant, AscendQuant, bool reuses,) PM_BY_POLICY(AscendDequant, AscendDeQuant)
PM_BY_POLICY(AscendAntiQuant, AscendAntiQuant)
#define PM_BY_CONFIG(name) \
    template <const name##Config& config, typename... Any> PM_INLINE void name(const Any&...) { PM_LACKING(name); }
struct TransDataConfig { DataFormat srcFormat, dstFormat; };
template <typename From, typename To> struct TransDataParams { From srcLayout; To dstLayout; };
PM_EACH(PM_BY_CONFIG, Quantize, Dequantize, AntiQuantize, TransData)

// The library's own headers check their arguments with these, in builds for the CPU only.
#define CHECK_FUNC_HIGHLEVEL_API(...)
#define PM_CPU_CHECK(name) template <typename... Any> void name(const Any&...) {}
PM_EACH(PM_CPU_CHECK, CheckTensorPos, CheckTensorPosition, CheckCalCount)
}
