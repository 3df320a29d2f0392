// The maths library. C's functions are the host's, and the rest are worked out in double and rounded once.
#pragma once

// These are C's own, so a standard header may declare them again. The scalar unit can call them too.
extern "C" {
#define PM_OF_ONE_FLOAT(name) float name##f(float);
PM_EACH(PM_OF_ONE_FLOAT, trunc, round, rint, floor, ceil, nearbyint, fabs, sqrt, cbrt, exp, exp2, expm1,
        log, log2, log10, log1p, logb, sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, asinh, acosh, atanh,
        erf, erfc, tgamma, lgamma)
#define PM_OF_TWO_FLOATS(name) float name##f(float, float);
PM_EACH(PM_OF_TWO_FLOATS, pow, fmod, fmax, fmin, fdim, remainder, copysign, nextafter, atan2, hypot)
float fmaf(float, float, float), ldexpf(float, int), scalbnf(float, int);
int ilogbf(float);
long lroundf(float), lrintf(float), labs(long);
long long llroundf(float), llrintf(float), llabs(long long);
}
namespace std { using ::sqrtf, ::floorf, ::ceilf, ::expf, ::logf, ::powf, ::fabsf, ::fmaxf, ::fminf, ::labs, ::llabs; }

namespace pm {
// C's Bessel functions have names that kernels give to variables.
double first_bessel(int order, double x) asm("jn"), second_bessel(int order, double x) asm("yn");

inline double sin_pi(double x) {
    double turn = __builtin_remainder(x, 2), size = __builtin_fabs(turn);
    return size == 0 || size == 1 ? __builtin_copysign(0, x) : __builtin_sin(PI * turn);
}
inline double cos_pi(double x) { return sin_pi(0.5 - __builtin_fabs(__builtin_remainder(x, 2))) + 0; }

// By Newton's method on the logarithm, which is concave, so that it converges from above.
inline double inverse_erfc(double y) {
    if (!(y > 0 && y < 2)) return y == 0 ? INFINITY : y == 2 ? -INFINITY : NAN;
    double tail = y > 1 ? 2 - y : y, x = __builtin_sqrt(-__builtin_log(tail));
    for (int step = 0; step < 6; step++)
        x += __builtin_log(__builtin_erfc(x) / tail) * __builtin_erfc(x) * __builtin_exp(x * x) * ROOT_PI / 2;
    return y > 1 ? -x : x;
}
inline double inverse_erf(double y) {
    return __builtin_fabs(y) < 1e-5 ? y * ROOT_PI / 2 : __builtin_copysign(inverse_erfc(1 - __builtin_fabs(y)), y);
}
inline double scaled_erfc(double x) {
    double small = 0.5 / (x * x);
    return x > 25 ? (1 - small + 3 * small * small) / (x * ROOT_PI) : __builtin_exp(x * x) * __builtin_erfc(x);
}

// By its power series, whose terms all have one sign. Beyond 100 it overflows a float.
inline double modified_bessel(int order, double x) {
    double term = order ? x / 2 : 1, sum = term;
    if (__builtin_fabs(x) > 100) return sum * INFINITY;
    for (int k = 1; __builtin_fabs(term) > 1e-12 * __builtin_fabs(sum); k++)
        sum += term *= x * x / (4 * k * (k + order));
    return sum;
}

template <typename... Sides> PM_INLINE double length(Sides... sides) {
    return (__builtin_isinf(sides) | ...) ? INFINITY : __builtin_sqrt(((double(sides) * sides) + ...));
}
template <typename P> double length_of(int count, P* sides) {
    double sum = 0;
    for (int i = 0; i < count; i++) sum = __builtin_hypot(sum, sides[i]);
    return sum;
}
}

// The C library or the compiler may know these names, so macros give ours names of their own.
#define exp10f __pm_exp10f
#define scalblnf __pm_scalblnf
#define frexpf __pm_frexpf
#define modff __pm_modff
#define remquof __pm_remquof
#define sincosf __pm_sincosf
#define j0f __pm_j0f
#define j1f __pm_j1f
#define jnf __pm_jnf
#define y0f __pm_y0f
#define y1f __pm_y1f
#define ynf __pm_ynf
extern "C" {
PM_INLINE float exp10f(float x) { return __builtin_pow(10, x); }
PM_INLINE float scalblnf(float x, long power) { return scalbnf(x, power < -999 ? -999 : power > 999 ? 999 : power); }
PM_INLINE float frexpf(float x, int* exponent) {
    return scalbnf(x, -(*exponent = x != 0 && __builtin_isfinite(x) ? ilogbf(x) + 1 : 0));
}
PM_INLINE float modff(float x, float* whole) {
    return *whole = truncf(x), copysignf(__builtin_isinf(x) ? 0 : x - truncf(x), x);
}
PM_INLINE void sincosf(float x, float* sine, float* cosine) { *sine = sinf(x), *cosine = cosf(x); }
PM_INLINE float jnf(int order, float x) { return order < 0 ? NAN : pm::first_bessel(order, x); }
PM_INLINE float ynf(int order, float x) { return order < 0 ? NAN : pm::second_bessel(order, x); }
PM_INLINE float j0f(float x) { return jnf(0, x); }
PM_INLINE float j1f(float x) { return jnf(1, x); }
PM_INLINE float y0f(float x) { return ynf(0, x); }
PM_INLINE float y1f(float x) { return ynf(1, x); }

// The quotient keeps its sign and its lowest three bits.
PM_INLINE float remquof(float x, float y, int* quotient) {
    double divisor = fabsf(y), part = __builtin_fmod(fabsf(x), 8 * divisor);
    int low = (int)__builtin_rint((part - __builtin_remainder(part, divisor)) / divisor) & 7;
    return *quotient = (x < 0) != (y < 0) ? -low : low, remainderf(x, y);
}
}
template <typename P> PM_INLINE float frexpf(float x, P* exponent) { return frexpf(x, (int*)exponent); }
template <typename P> PM_INLINE float modff(float x, P* whole) { return modff(x, (float*)whole); }
template <typename P> PM_INLINE float remquof(float x, float y, P* quotient) { return remquof(x, y, (int*)quotient); }
template <typename P, typename Q> PM_INLINE void sincosf(float x, P* sine, Q* cosine) {
    *sine = sinf(x), *cosine = cosf(x);
}

// These are templates, so that a kernel's own functions of the same names win.
#define PM_MATHS(name, parameters, ...) \
    template <typename = void> PM_INLINE float name parameters { return __VA_ARGS__; }
PM_MATHS(rsqrtf, (float x), 1 / sqrtf(x)) PM_MATHS(rcbrtf, (float x), 1 / __builtin_cbrt(x))
PM_MATHS(sinpif, (float x), pm::sin_pi(x)) PM_MATHS(cospif, (float x), pm::cos_pi(x))
PM_MATHS(tanpif, (float x), pm::sin_pi(x) / pm::cos_pi(x)) PM_MATHS(erfinvf, (float x), pm::inverse_erf(x))
PM_MATHS(erfcinvf, (float x), pm::inverse_erfc(x)) PM_MATHS(erfcxf, (float x), pm::scaled_erfc(x))
PM_MATHS(normcdff, (float x), __builtin_erfc(-x / pm::ROOT_2) / 2)
PM_MATHS(normcdfinvf, (float x), -pm::ROOT_2 * pm::inverse_erfc(2.0 * x))
PM_MATHS(cyl_bessel_i0f, (float x), pm::modified_bessel(0, x))
PM_MATHS(cyl_bessel_i1f, (float x), pm::modified_bessel(1, x)) PM_MATHS(fdividef, (float x, float y), x / y)
PM_MATHS(rhypotf, (float x, float y), 1 / pm::length(x, y))
PM_MATHS(norm3df, (float x, float y, float z), pm::length(x, y, z))
PM_MATHS(rnorm3df, (float x, float y, float z), 1 / pm::length(x, y, z))
PM_MATHS(norm4df, (float x, float y, float z, float w), pm::length(x, y, z, w))
PM_MATHS(rnorm4df, (float x, float y, float z, float w), 1 / pm::length(x, y, z, w))
PM_MATHS(__saturatef, (float x), fminf(fmaxf(x, 0), 1)) PM_MATHS(__fdividef, (float x, float y), x / y)
template <typename P> PM_INLINE float normf(int count, P* sides) { return pm::length_of(count, sides); }
template <typename P> PM_INLINE float rnormf(int count, P* sides) { return 1 / pm::length_of(count, sides); }
template <typename P, typename Q> PM_INLINE void sincospif(float x, P* sine, Q* cosine) {
    *sine = sinpif(x), *cosine = cospif(x);
}

// A function of floats for any float type, or pair of them. The result is rounded to that type.
#define PM_THROUGH_FLOAT(name, function)                                                                         \
    template <typename T, typename... Rest> PM_INLINE T name(T first, Rest... rest) {                            \
        auto inFloat = [](auto... values) __attribute__((always_inline)) { return function((float)values...); }; \
        return pm::each(inFloat, first, (T)rest...);                                                             \
    }

// The compiler's own names.
#define PM_BUILT_IN_MATHS(name) PM_THROUGH_FLOAT(__##name##f, name##f)
PM_EACH(PM_BUILT_IN_MATHS, exp, log, pow, sqrt, fabs, floor, ceil, rint, round, fmax, fmin)
template <typename T> PM_INLINE T __fma(T a, T b, T c) {
    auto inDouble = [](auto x, auto y, auto z) { return __builtin_fma((double)x, (double)y, (double)z); };
    if constexpr (__is_same(T, float)) return fmaf(a, b, c);
    else return pm::each(inDouble, a, b, c);
}
template <typename T> PM_INLINE bool __isnan(T x) { return x != x; }
template <typename T> PM_INLINE bool __isinf(T x) { return __builtin_isinf((float)x); }
template <typename T> PM_INLINE bool __isfinite(T x) { return __builtin_isfinite((float)x); }

namespace AscendC::Simt {
#define PM_SIMT_MATHS(name, function) PM_THROUGH_FLOAT(name, ::function##f)
PM_SIMT_MATHS(Round, round) PM_SIMT_MATHS(Rint, rint) PM_SIMT_MATHS(Floor, floor) PM_SIMT_MATHS(Ceil, ceil)
PM_SIMT_MATHS(Trunc, trunc) PM_SIMT_MATHS(NearbyInt, nearbyint) PM_SIMT_MATHS(Sqrt, sqrt) PM_SIMT_MATHS(Rsqrt, rsqrt)
PM_SIMT_MATHS(Cbrt, cbrt) PM_SIMT_MATHS(Rcbrt, rcbrt) PM_SIMT_MATHS(Exp, exp) PM_SIMT_MATHS(Exp2, exp2)
PM_SIMT_MATHS(Exp10, exp10) PM_SIMT_MATHS(Expm1, expm1) PM_SIMT_MATHS(Pow, pow) PM_SIMT_MATHS(Log, log)
PM_SIMT_MATHS(Log2, log2) PM_SIMT_MATHS(Log10, log10) PM_SIMT_MATHS(Log1p, log1p) PM_SIMT_MATHS(Logb, logb)
PM_SIMT_MATHS(Sin, sin) PM_SIMT_MATHS(Cos, cos) PM_SIMT_MATHS(Tan, tan) PM_SIMT_MATHS(Sinpi, sinpi)
PM_SIMT_MATHS(Cospi, cospi) PM_SIMT_MATHS(Tanpi, tanpi) PM_SIMT_MATHS(Asin, asin) PM_SIMT_MATHS(Acos, acos)
PM_SIMT_MATHS(Atan, atan) PM_SIMT_MATHS(Atan2, atan2) PM_SIMT_MATHS(Sinh, sinh) PM_SIMT_MATHS(Cosh, cosh)
PM_SIMT_MATHS(Tanh, tanh) PM_SIMT_MATHS(Asinh, asinh) PM_SIMT_MATHS(Acosh, acosh) PM_SIMT_MATHS(Atanh, atanh)
PM_SIMT_MATHS(Erf, erf) PM_SIMT_MATHS(Erfc, erfc) PM_SIMT_MATHS(Erfinv, erfinv) PM_SIMT_MATHS(Erfcinv, erfcinv)
PM_SIMT_MATHS(Erfcx, erfcx) PM_SIMT_MATHS(Tgamma, tgamma) PM_SIMT_MATHS(Lgamma, lgamma) PM_SIMT_MATHS(Normcdf, normcdf)
PM_SIMT_MATHS(J0, j0) PM_SIMT_MATHS(J1, j1) PM_SIMT_MATHS(Y0, y0) PM_SIMT_MATHS(Y1, y1)
PM_SIMT_MATHS(CylBesselI0, cyl_bessel_i0) PM_SIMT_MATHS(CylBesselI1, cyl_bessel_i1) PM_SIMT_MATHS(Fdim, fdim)
PM_SIMT_MATHS(Mod, fmod) PM_SIMT_MATHS(Remainder, remainder) PM_SIMT_MATHS(CopySign, copysign)
PM_SIMT_MATHS(NextAfter, nextafter) PM_SIMT_MATHS(Hypot, hypot) PM_SIMT_MATHS(Rhypot, rhypot)
PM_SIMT_MATHS(Norm3d, norm3d) PM_SIMT_MATHS(Rnorm3d, rnorm3d) PM_SIMT_MATHS(Norm4d, norm4d)
PM_SIMT_MATHS(Rnorm4d, rnorm4d)

template <typename T> PM_INLINE T Abs(T x) { return ::abs(x); }
template <typename T> PM_INLINE T Max(T a, T b) { return pm::larger(a, b); }
template <typename T> PM_INLINE T Min(T a, T b) { return pm::smaller(a, b); }
template <typename T> PM_INLINE T Fma(T a, T b, T c) { return __fma(a, b, c); }
template <typename T> PM_INLINE bool IsNan(T x) { return __isnan(x); }
template <typename T> PM_INLINE bool IsInf(T x) { return __isinf(x); }
template <typename T> PM_INLINE bool IsFinite(T x) { return __isfinite(x); }
template <typename T> PM_INLINE int32_t Ilogb(T x) { return ilogbf(x); }
template <typename T, typename U> PM_INLINE T RemQuo(T x, T y, U* quotient) { return remquof(x, y, quotient); }
template <typename T, typename U> PM_INLINE T ScaLbn(T x, U power) { return scalblnf(x, power); }
template <typename T, typename U> PM_INLINE T Ldexp(T x, U power) { return scalblnf(x, power); }
template <typename T, typename U> PM_INLINE T Frexp(T x, U& exponent) { return frexpf(x, &exponent); }
template <typename T, typename U> PM_INLINE U Jn(T order, U x) { return jnf(order, x); }
template <typename T, typename U> PM_INLINE U Yn(T order, U x) { return ynf(order, x); }
template <typename T, typename U> PM_INLINE float Norm(T count, U* sides) { return normf(count, sides); }
template <typename T, typename U> PM_INLINE float Rnorm(T count, U* sides) { return rnormf(count, sides); }
template <typename T> PM_INLINE void Sincos(T x, T& sine, T& cosine) { sine = Sin(x), cosine = Cos(x); }
template <typename T> PM_INLINE void Sincospi(T x, T& sine, T& cosine) { sine = Sinpi(x), cosine = Cospi(x); }
}
