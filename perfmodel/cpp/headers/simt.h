// What a thread of a SIMT function may use. Threads are not modelled, so these are only declared.
#pragma once

#define PM_SHORT_VECTORS(name, T)                                                                  \
    typedef T name##2 __attribute__((ext_vector_type(2)));                                         \
    typedef T name##3 __attribute__((ext_vector_type(3)));                                         \
    typedef T name##4 __attribute__((ext_vector_type(4)));                                         \
    name##2 make_##name##2(T x, T y);                                                              \
    name##3 make_##name##3(T x, T y, T z);                                                         \
    name##4 make_##name##4(T x, T y, T z, T w);
PM_SHORT_VECTORS(char, signed char) PM_SHORT_VECTORS(uchar, unsigned char) PM_SHORT_VECTORS(short, short)
PM_SHORT_VECTORS(ushort, unsigned short) PM_SHORT_VECTORS(int, int) PM_SHORT_VECTORS(uint, unsigned) PM_SHORT_VECTORS(long, long)
PM_SHORT_VECTORS(ulong, unsigned long) PM_SHORT_VECTORS(longlong, long long) PM_SHORT_VECTORS(ulonglong, unsigned long long)
PM_SHORT_VECTORS(float, float)
typedef half half2 __attribute__((ext_vector_type(2)));
typedef bfloat16_t bfloat16x2_t __attribute__((ext_vector_type(2)));
struct hifloat8x2_t { hifloat8_t x, y; };
struct float8_e4m3x2_t { fp8_e4m3fn_t x, y; };
struct float8_e5m2x2_t { fp8_e5m2_t x, y; };
half2 make_half2(half x, half y);
bfloat16x2_t make_bfloat162(bfloat16_t x, bfloat16_t y);

extern const dim3 threadIdx, blockIdx, blockDim, gridDim;
constexpr int32_t warpSize = 32;

#define ASCRT_INF_F INFINITY
#define ASCRT_NAN_F NAN
#define ASCRT_ZERO_F 0.0f
#define ASCRT_NEG_ZERO_F (-0.0f)
#define ASCRT_ONE_F 1.0f
#define ASCRT_MIN_DENORM_F __FLT_DENORM_MIN__
#define ASCRT_MAX_NORMAL_F __FLT_MAX__
#define ASCRT_PI_F 3.14159265f
#define ASCRT_PIO2_F (ASCRT_PI_F / 2)
#define ASCRT_PIO4_F (ASCRT_PI_F / 4)
#define ASCRT_SQRT_TWO_F 1.41421356f
#define ASCRT_SQRT_HALF_F (ASCRT_SQRT_TWO_F / 2)
#define ASCRT_L2E_F 1.44269504f
#define ASCRT_LN2_F 0.693147181f
#define ASCRT_INF_U 0x7f800000u
#define ASCRT_INF_FP16 ((half)INFINITY)
#define ASCRT_NAN_FP16 ((half)NAN)
#define ASCRT_MAX_NORMAL_FP16 ((half)65504)
#define ASCRT_INF_BF16 ((bfloat16_t)INFINITY)
#define ASCRT_NAN_BF16 ((bfloat16_t)NAN)
#define ASCRT_MAX_NORMAL_BF16 ((bfloat16_t)0x1.fep127f)

// These are C's own, so a standard header may declare them again. The scalar unit can call the common ones.
extern "C" {
#define PM_OF_ONE_FLOAT(name) float name##f(float);
PM_EACH(PM_OF_ONE_FLOAT, trunc, round, rint, floor, ceil, nearbyint, fabs, sqrt, rsqrt, cbrt, rcbrt, exp, exp2, exp10, expm1, log,
        log2, log10, log1p, logb, sin, cos, tan, sinpi, cospi, tanpi, asin, acos, atan, sinh, cosh, tanh, asinh, acosh, atanh,
        erf, erfc, erfinv, erfcinv, erfcx, tgamma, lgamma, normcdf, normcdfinv, j0, j1, y0, y1, cyl_bessel_i0, cyl_bessel_i1)
#define PM_OF_TWO_FLOATS(name) float name##f(float, float);
PM_EACH(PM_OF_TWO_FLOATS, pow, fmod, fmax, fmin, fdim, fdivide, remainder, copysign, nextafter, atan2, hypot, rhypot)
float fmaf(float, float, float), ldexpf(float, int), scalbnf(float, int), scalblnf(float, long), frexpf(float, int*);
float modff(float, float*), remquof(float, float, int*), jnf(int, float), ynf(int, float), normf(int, float*), rnormf(int, float*);
float norm3df(float, float, float), rnorm3df(float, float, float), norm4df(float, float, float, float), rnorm4df(float, float, float, float);
void sincosf(float, float*, float*), sincospif(float, float*, float*);
int ilogbf(float);
long lroundf(float), lrintf(float), labs(long);
long long llroundf(float), llrintf(float), llabs(long long);
}
namespace std { using ::sqrtf, ::floorf, ::ceilf, ::expf, ::logf, ::powf, ::fabsf, ::fmaxf, ::fminf, ::labs, ::llabs; }

// Families by what they return. Each takes any arguments after its first.
#define PM_LIKE_FIRST(name) template <typename T, typename... Rest> T name(T first, Rest... rest);
#define PM_LIKE_TARGET(name)                                                                       \
    template <typename T, typename... Rest> std::remove_cv_t<T> name(T* address, Rest... rest);    \
    template <typename T, typename... Rest> std::remove_cv_t<T> name(__ubuf__ T* address, Rest... rest);
#define PM_GIVING(Result, name) template <typename... Any> Result name(Any...);
#define PM_GIVING_NOTHING(name) PM_GIVING(void, name)
#define PM_GIVING_BOOL(name) PM_GIVING(bool, name)
#define PM_GIVING_INT(name) PM_GIVING(int32_t, name)
#define PM_GIVING_UNSIGNED(name) PM_GIVING(uint32_t, name)
#define PM_GIVING_FLOAT(name) PM_GIVING(float, name)

PM_EACH(PM_LIKE_TARGET, asc_atomic_add, asc_atomic_sub, asc_atomic_exch, asc_atomic_max, asc_atomic_min, asc_atomic_inc,
        asc_atomic_dec, asc_atomic_cas, asc_atomic_and, asc_atomic_or, asc_atomic_xor, asc_ldcg, asc_ldca, atomicAdd, atomicSub,
        atomicExch, atomicMax, atomicMin, atomicCAS, atomicAnd, atomicOr, atomicXor)
PM_EACH(PM_LIKE_FIRST, asc_shfl, asc_shfl_up, asc_shfl_down, asc_shfl_xor, umax, umin, llmax, llmin, ullmax, ullmin, __mulhi,
        __umulhi, __mul64hi, __umul64hi, __mul24, __umul24, __brev, __byte_perm, __sad, __usad, __rhadd, __uhadd, __urhadd, __habs,
        __hneg, __hadd, __hsub, __hmul, __hdiv, __hfma, __hfma_relu, __hmax, __hmin, __hmax_nan, __hmin_nan, __haddx2, __hsubx2,
        __hmulx2, __hdivx2, __habsx2, __hnegx2, __hfmax2, __hmaxx2, __hminx2, __isnanx2, __lowhigh2highlow)
#define PM_OF_HALVES(name) PM_LIKE_FIRST(h##name) PM_LIKE_FIRST(h2##name)
PM_EACH(PM_OF_HALVES, cos, sin, tanh, exp, exp2, exp10, log, log2, log10, sqrt, rsqrt, rcp, floor, rint, ceil, trunc)
#define PM_COMPARING_HALVES(name) \
    PM_GIVING_BOOL(__h##name) PM_GIVING_BOOL(__hb##name##x2) PM_LIKE_FIRST(__h##name##x2) PM_GIVING_UNSIGNED(__h##name##x2_mask)
PM_EACH(PM_COMPARING_HALVES, eq, ne, le, ge, lt, gt, equ, neu, leu, geu, ltu, gtu)
PM_EACH(PM_GIVING_BOOL, __hisnan, __hisinf, __isnan, __isinf, __isfinite)
PM_EACH(PM_GIVING_NOTHING, asc_syncthreads, asc_threadfence, asc_threadfence_block, __syncthreads, __sync_workitems, __threadfence,
        asc_stcg, asc_stwt, asc_dcci_entire, asc_dcci_single, asc_nop)
PM_EACH(PM_GIVING_INT, asc_all, asc_any, __clz, __ffs, __popc, __float_as_int, laneid, lanemask_eq, lanemask_le, lanemask_lt,
        lanemask_ge, lanemask_gt)
PM_EACH(PM_GIVING_UNSIGNED, asc_ballot, asc_activemask, __float_as_uint)
PM_EACH(PM_GIVING_FLOAT, __int_as_float, __uint_as_float, __saturatef, __fdividef, __fma, __expf, __logf, __powf, __sqrtf, __fabsf,
        __low2float, __high2float)
#define PM_ACROSS_A_WARP(name) template <typename T> T name(T value);
PM_EACH(PM_ACROSS_A_WARP, asc_reduce_add, asc_reduce_max, asc_reduce_min)
PM_GIVING(int64_t, __mul_i32toi64) PM_GIVING(half, __ushort_as_half) PM_GIVING(bfloat16_t, __ushort_as_bfloat16)
PM_GIVING(half, __low2half) PM_GIVING(half, __high2half) PM_GIVING(half2, __halves2half2) PM_GIVING(half2, __floats2half2_rn)
PM_GIVING(bfloat16_t, __low2bfloat16) PM_GIVING(bfloat16_t, __high2bfloat16) PM_GIVING(bfloat16x2_t, __halves2bfloat162)
PM_GIVING(bfloat16x2_t, __floats2bfloat162_rn) PM_GIVING(float2, __bfloat1622float2) PM_GIVING(float2, __half22float2)

// Conversions are named `__FROM2TO`, with a rounding and `_sat`.
#define PM_ROUNDED(Result, name) \
    Result name(...), name##_rn(...), name##_rz(...), name##_rd(...), name##_ru(...), name##_rna(...), name##_ro(...), \
        name##_rn_sat(...), name##_rz_sat(...), name##_rd_sat(...), name##_ru_sat(...), name##_rna_sat(...), name##_ro_sat(...);
#define PM_TO_FLOATS(from) PM_ROUNDED(float, __##from##2float) PM_ROUNDED(half, __##from##2half) PM_ROUNDED(bfloat16_t, __##from##2bfloat16)
#define PM_TO_INTEGERS(from)                                                      \
    PM_ROUNDED(int32_t, __##from##2int) PM_ROUNDED(uint32_t, __##from##2uint)     \
    PM_ROUNDED(int64_t, __##from##2ll) PM_ROUNDED(uint64_t, __##from##2ull)
PM_EACH(PM_TO_FLOATS, float, half, bfloat16, int, uint, ll, ull)
PM_EACH(PM_TO_INTEGERS, float, half, bfloat16)
PM_ROUNDED(half2, __float22half2) PM_ROUNDED(bfloat16x2_t, __float22bfloat162)

namespace AscendC::Simt {
using Dim3 = cce::dim3;
enum class SatMode { NO_SAT, SAT };
template <auto function, typename... Arguments> PM_INLINE void VF_CALL(Dim3 threads, Arguments&&... arguments) {
    asc_vf_call<function>(threads, arguments...);
}
template <int32_t axis = 0> uint32_t GetThreadNum();
template <int32_t axis = 0> uint32_t GetThreadIdx();
uint32_t GetBlockIdx(), GetBlockNum(), WarpActiveMask(), WarpBallotSync(int32_t);
int32_t GetWarpSize(), WarpAllSync(int32_t), WarpAnySync(int32_t), Uni(int32_t);
void ThreadBarrier(), ThreadFence();
using ::printf, ::PRINTF;

template <typename To, typename From, RoundMode rounding, SatMode saturation = SatMode::NO_SAT> To Cast(From value);
PM_EACH(PM_LIKE_TARGET, AtomicAdd, AtomicSub, AtomicExch, AtomicMax, AtomicMin, AtomicInc, AtomicDec, AtomicCas, AtomicAnd, AtomicOr, AtomicXor)
#define PM_OF_ONE(name) template <typename T> T name(T value);
PM_EACH(PM_OF_ONE, Round, Rint, Floor, Ceil, Trunc, NearbyInt, Abs, Brev, Sqrt, Rsqrt, Cbrt, Rcbrt, Exp, Exp2, Exp10, Expm1, Log, Log2,
        Log10, Log1p, Logb, Sin, Cos, Tan, Sinpi, Cospi, Tanpi, Asin, Acos, Atan, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh, Erf, Erfc,
        Erfinv, Erfcinv, Erfcx, Tgamma, Lgamma, Normcdf, J0, J1, Y0, Y1, CylBesselI0, CylBesselI1, WarpReduceAddSync,
        WarpReduceMaxSync, WarpReduceMinSync)
#define PM_OF_TWO(name) template <typename T> T name(T first, T second);
PM_EACH(PM_OF_TWO, Max, Min, Fdim, Mod, Remainder, CopySign, NextAfter, MulHi, Atan2, Hypot, Rhypot, Pow)
#define PM_OF_THREE(name) template <typename T> T name(T first, T second, T third);
PM_EACH(PM_OF_THREE, UintDiv, Fma, BytePerm, Norm3d, Rnorm3d)
PM_EACH(PM_LIKE_FIRST, RemQuo, ScaLbn, Frexp, Ldexp, Norm4d, Rnorm4d, WarpShflSync, WarpShflUpSync, WarpShflDownSync, WarpShflXorSync)
PM_EACH(PM_GIVING_FLOAT, Jn, Yn, Norm, Rnorm)
PM_EACH(PM_GIVING_NOTHING, Sincos, Sincospi)
#define PM_TEST(name) template <typename T> bool name(T value);
PM_EACH(PM_TEST, IsFinite, IsNan, IsInf)
#define PM_COUNT(name) template <typename T> int32_t name(T value);
PM_EACH(PM_COUNT, Clz, Popc, Ffs, Ilogb)
}
