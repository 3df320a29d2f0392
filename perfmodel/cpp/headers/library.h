// The high-level library. Most calls take a scratch tensor or none, and a count or none.
#pragma once

namespace AscendC {
// Where the count is left out, it is the size of the source.
struct __SizeOf {
    int64_t elements;
    template <typename T>
    PM_INLINE __SizeOf(__Local<T> src) : elements(src.__bytes < 0 ? -1 : __elements_in<T>(src.__bytes)) {}
    PM_INLINE void __pass() const { pm::pass_as("({0} if {0} >= 0 else None)", elements); }
};

// The four forms of a call. `body` may use `count` and `scratch`, which is None where the form has none.
#define PM_FORMS_WITH_COUNT(head, name, operands, body)                                                       \
    template <PM_SAME head> PM_INLINE void name(PM_SAME operands, __Scratch scratch, int64_t count) { body; } \
    template <PM_SAME head>                                                                                   \
    PM_INLINE void name(PM_SAME operands, int64_t count) { constexpr auto scratch = nullptr; body; }
#define PM_FOUR_FORMS(head, name, operands, sized, body)                                            \
    PM_FORMS_WITH_COUNT(head, name, operands, (body))                                               \
    template <PM_SAME head>                                                                         \
    PM_INLINE void name(PM_SAME operands, __Scratch scratch) { const __SizeOf count(sized); body; } \
    template <PM_SAME head>                                                                         \
    PM_INLINE void name(PM_SAME operands) { const __SizeOf count(sized); constexpr auto scratch = nullptr; body; }
#define PM_REUSING typename T, bool reusesSource = false

#define PM_OF_EACH_ELEMENT(name, python)                  \
    PM_FOUR_FORMS((PM_REUSING), name, PM_ONE_SOURCE, src, \
                  pm::call("ac.adv." #python, dst, src, count, scratch, reusesSource))
PM_OF_EACH_ELEMENT(Log, log) PM_OF_EACH_ELEMENT(Log2, log2) PM_OF_EACH_ELEMENT(Log10, log10)
PM_OF_EACH_ELEMENT(Sigmoid, sigmoid) PM_OF_EACH_ELEMENT(Silu, silu) PM_OF_EACH_ELEMENT(Floor, floor)
PM_OF_EACH_ELEMENT(Ceil, ceil) PM_OF_EACH_ELEMENT(Trunc, trunc) PM_OF_EACH_ELEMENT(Round, round)
PM_OF_EACH_ELEMENT(Frac, frac) PM_OF_EACH_ELEMENT(Sign, sign)

// A call's algorithms, the first of them the default, and the struct that carries the choice.
#define PM_ALGORITHMS(name, standard, ...)                   \
    enum class name##Algo { __VA_ARGS__ };                   \
    struct name##Config { name##Algo algo = name##Algo(); }; \
    constexpr name##Config standard;
PM_ALGORITHMS(Tanh, DEFAULT_TANH_CONFIG, INTRINSIC, SUBSECTION_COMPENSATION)
PM_ALGORITHMS(Erf, defaultErfConfig, PADE_APPROXIMATION, SUBSECTION_POLYNOMIAL_APPROXIMATION)
#define PM_BY_ALGORITHM(name, python, standard)                                                  \
    PM_FOUR_FORMS((PM_REUSING, const name##Config& config = standard), name, PM_ONE_SOURCE, src, \
                  pm::call("ac.adv." #python, dst, src, count, scratch, reusesSource,             \
                           pm::kw::algo(PM_CONSTANT(config.algo))))
PM_BY_ALGORITHM(Tanh, tanh, DEFAULT_TANH_CONFIG) PM_BY_ALGORITHM(Erf, erf, defaultErfConfig)

#define PM_REUSE_CONFIG(name, NAME, ...) \
    struct name##Config { bool isReuseSource; __VA_ARGS__ }; constexpr name##Config DEFAULT_##NAME##_CONFIG = {};
PM_REUSE_CONFIG(Rint, RINT)
PM_FOUR_FORMS((const RintConfig& config = DEFAULT_RINT_CONFIG, typename T), Rint, PM_ONE_SOURCE, src,
              pm::call("ac.adv.rint", dst, src, count, scratch, PM_CONSTANT(config.isReuseSource)))
PM_FOUR_FORMS((typename T, bool precise = false, bool fast = false), Gelu, PM_ONE_SOURCE, src,
              pm::call("ac.adv.gelu", dst, src, count, scratch, pm::kw::high_precision(precise),
                       pm::kw::high_performance(fast)))
PM_FOUR_FORMS((PM_REUSING), GeGLU, PM_TWO_SOURCES, src0,
              pm::call("ac.adv.geglu", dst, src0, src1, count, scratch, reusesSource))
PM_FOUR_FORMS((PM_REUSING), SwiGLU, (__Local<T> dst, __Local<T> src0, __Local<T> src1, float beta), src0,
              pm::call("ac.adv.swiglu", dst, src0, src1, beta, count, scratch, reusesSource))
template <PM_REUSING, typename Value> PM_INLINE void Swish(__Local<T> dst, __Local<T> src, int64_t count, Value beta) {
    pm::call("ac.adv.swish", dst, src, count, pm::operand<T>(beta), pm::kw::is_reuse_source(reusesSource));
}

// The two forms of a call whose scratch tensor stands between `before` and `after`.
#define PM_SCRATCH_OR_NONE(head, name, before, after, body)                                                \
    template <PM_SAME head> PM_INLINE void name(PM_SAME before, __Scratch scratch PM_SAME after) { body; } \
    template <PM_SAME head>                                                                                \
    PM_INLINE void name(PM_SAME before PM_SAME after) { constexpr auto scratch = nullptr; body; }

#define PM_CLAMP(name, python)                                                                            \
    PM_SCRATCH_OR_NONE((PM_REUSING, typename Value), name, PM_ONE_SOURCE, (, Value limit, int64_t count), \
                       pm::call("ac.adv." #python, dst, src, pm::operand<T>(limit), count, scratch, reusesSource))
PM_CLAMP(ClampMax, clamp_max) PM_CLAMP(ClampMin, clamp_min)

#define PM_PROGRESSION(name)                                                            \
    template <typename T, typename A, typename B>                                       \
    PM_INLINE void name(__Local<T> dst, A first, B step, int64_t count) {               \
        pm::call("ac.arange", dst, pm::operand<T>(first), pm::operand<T>(step), count); \
    }
PM_EACH(PM_PROGRESSION, Arange, ArithProgression)

#define PM_PATTERNS \
    AR, RA, R, ARA, ARAR, ARARA, ARARAR, ARARARA, ARARARAR, ARARARARA, RAR, RARA, RARAR, RARARA, RARARAR, RARARARA
enum class ReducePattern : uint32_t { PM_PATTERNS };
namespace Pattern::Reduce {
#define PM_PATTERN(name) struct name { static constexpr ReducePattern __pattern = ReducePattern::name; };
PM_EACH(PM_PATTERN, PM_PATTERNS)
}
#define PM_ALONG_AN_AXIS(name, python)                                                              \
    PM_SCRATCH_OR_NONE((typename T, typename Axes, bool reusesSource = false), name, PM_ONE_SOURCE, \
                       (, const uint32_t* shape, bool padded),                                      \
                       pm::call("ac.adv." #python, dst, src, pm::items<2>(shape), padded, scratch,  \
                                pm::kw::pattern(Axes::__pattern),                                   \
                                pm::kw::is_reuse_source(reusesSource)))
PM_ALONG_AN_AXIS(ReduceSum, reduce_sum) PM_ALONG_AN_AXIS(ReduceMax, reduce_max) PM_ALONG_AN_AXIS(ReduceMin, reduce_min)

struct SumParams {
    uint32_t outter = 1, inner, n;
    PM_INLINE void __pass() const { pm::pass_as("ac.SumParams", outter, inner, n); }
};
PM_SCRATCH_OR_NONE((typename T, int32_t axis = -1, bool reusesSource = false, bool whole = false), Sum, PM_ONE_SOURCE,
                   (, const SumParams& shape),
                   pm::call("ac.adv.sum", dst, src, shape, scratch, pm::kw::reduce_dim(axis),
                            pm::kw::is_reuse_source(reusesSource),
                            pm::kw::is_basic_block(whole)))

#define PM_BROADCAST(name)                                                                                         \
    PM_SCRATCH_OR_NONE((typename T, int32_t rank, int32_t axis, bool reusesSource = false), name,                  \
                       (__Local<T> dst, __Local<T> src, const uint32_t* to, const uint32_t* from), (),             \
                       pm::call("ac.adv.broadcast", dst, src, pm::items<rank>(to), pm::items<rank>(from), scratch, \
                                pm::kw::axis(axis), pm::kw::is_reuse_source(reusesSource)))
PM_EACH(PM_BROADCAST, Broadcast, BroadCast)

struct SoftMaxShapeInfo {
    uint32_t srcM = 0, srcK = 0, oriSrcM = 0, oriSrcK = 0;
    PM_INLINE void __pass() const { pm::pass_as("ac.SoftMaxShapeInfo", srcM, srcK, oriSrcM, oriSrcK); }
};
// This architecture's SoftMax never reads it.
enum class SoftmaxMode { SOFTMAX_NORMAL, SOFTMAX_OUTPUT_WITHOUT_BRC };
struct SoftmaxConfig {
    bool isCheckTiling = true; uint32_t oriSrcM = 0, oriSrcK = 0; SoftmaxMode mode = SoftmaxMode::SOFTMAX_NORMAL;
};
constexpr SoftmaxConfig SOFTMAX_DEFAULT_CFG;
#define PM_SOFTMAX_CONFIG const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG
#define PM_SOFTMAX_SHAPE (, const SoftMaxTiling& tiling, const SoftMaxShapeInfo& shape = {})
PM_SCRATCH_OR_NONE((PM_REUSING, bool whole = false, bool isNz = false, PM_SOFTMAX_CONFIG, typename U), SoftMax,
                   (__Local<T> dst, __Local<U> sums, __Local<U> tops, __Local<T> src), PM_SOFTMAX_SHAPE,
                   pm::call("ac.adv.softmax", dst, sums, tops, src, tiling, scratch, reusesSource, whole, isNz,
                            pm::kw::shape(shape)))
PM_SCRATCH_OR_NONE((PM_REUSING, bool whole = false, PM_SOFTMAX_CONFIG), SoftMax, PM_ONE_SOURCE, PM_SOFTMAX_SHAPE,
                   pm::call("ac.adv.softmax", dst, nullptr, nullptr, src, tiling, scratch, reusesSource, whole, false,
                            pm::kw::shape(shape)))
}

#include "library_declarations.h"
