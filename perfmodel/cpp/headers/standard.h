// The parts of the standard library that kernels use without including them, and the toolkit's copies of them.
// Pieces of the pinned libc++ are named, since whole headers such as <algorithm> take longer to read than a kernel.
#pragma once

#include <__algorithm/clamp.h>
#include <__algorithm/max.h>
#include <__algorithm/min.h>
#include <__math/abs.h>
#include <__math/exponential_functions.h>
#include <__math/logarithms.h>
#include <__math/min_max.h>
#include <__math/modulo.h>
#include <__math/roots.h>
#include <__math/rounding_functions.h>
#include <__math/traits.h>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <tuple>
#include <type_traits>
#include <utility>

// Operators that find these defined leave them alone, and others define them without looking.
#define INFINITY (__builtin_inff())
#define NAN (__builtin_nanf(""))

using ssize_t = long;
using u_int8_t = uint8_t;
using u_int16_t = uint16_t;
using u_int32_t = uint32_t;
using u_int64_t = uint64_t;
using uint = unsigned;
using ushort = unsigned short;
using ulong = unsigned long;

// These stand in a namespace of their own, so that `::pow` names a kernel that is called pow and nothing else.
#define PM_FROM_MATHS(name) namespace __pm_maths { using std::__math::name; } namespace std { using __math::name; }
PM_EACH(PM_FROM_MATHS, fabs, sqrt, floor, ceil, trunc, rint, round, exp, log, log2, pow, fmod, fmax, fmin, isnan, isinf,
        isfinite, signbit)
using namespace __pm_maths;

// The compiler's own take any numbers. A standard header's are more specific, and so win where both fit.
#define PM_IF_NUMBERS(...) std::enable_if_t<(__VA_ARGS__), int> = 0
template <typename T, PM_IF_NUMBERS(__is_arithmetic(T))> constexpr T abs(T value) {
    if constexpr (__is_floating_point(T)) return (T)__builtin_fabs(value);
    else return value < 0 ? -value : value;
}
template <typename A, typename B, PM_IF_NUMBERS(!__is_class(A) && !__is_class(B))>
constexpr auto min(const A& a, const B& b) { return b < a ? b : a; }
template <typename A, typename B, PM_IF_NUMBERS(!__is_class(A) && !__is_class(B))>
constexpr auto max(const A& a, const B& b) { return a < b ? b : a; }
namespace std { using ::abs; }

template <typename... Values>
PM_INLINE void printf(const char* format, Values... values) { pm::print(format, values...); }
template <typename... Values>
PM_INLINE void PRINTF(const char* format, Values... values) { pm::print(format, values...); }
// Without the attribute, a call with a format alone would go to the printf of <cstdio>, which a program includes.
PM_INLINE void printf(const char* format) __attribute__((enable_if(true, ""))) { pm::print(format); }

#define ASSERT_MSG(...)  // A build for the device drops this check.

namespace AscendC {
using ::printf, ::PRINTF;

namespace Std {
#define PM_FROM_STD(name) using std::name;
#define PM_TEST_FROM_STD(name) using std::name, std::name##_v;
#define PM_TRAIT_FROM_STD(name) using std::name, std::name##_t;
PM_EACH(PM_FROM_STD, tuple, make_tuple, tie, get, forward_as_tuple, integral_constant, bool_constant, true_type,
        false_type, index_sequence, make_index_sequence, declval, forward, move, swap, void_t, pair, make_pair)
PM_EACH(PM_TEST_FROM_STD, is_same, is_base_of, is_convertible, is_integral, is_arithmetic, is_signed,
        is_unsigned, is_const, is_reference, is_pointer, is_void, is_array, is_class, is_enum, is_function, tuple_size,
        is_union, is_lvalue_reference, is_rvalue_reference)
PM_EACH(PM_TRAIT_FROM_STD, enable_if, conditional, remove_const, remove_cv, remove_reference, remove_pointer, add_const,
        add_pointer, decay, tuple_element, remove_volatile, add_volatile, add_cv, add_lvalue_reference,
        add_rvalue_reference)
using ::abs, ::sqrt;
template <typename A, typename B> constexpr auto min(const A& a, const B& b) { return a < b ? a : b; }
template <typename A, typename B> constexpr auto max(const A& a, const B& b) { return a > b ? a : b; }
template <typename T> struct remove_cvref : remove_cv<remove_reference_t<T>> {};
template <typename T> using remove_cvref_t = typename remove_cvref<T>::type;
template <typename A, typename B> using IsSame = is_same<A, B>;
template <size_t value> using Int = integral_constant<size_t, value>;
template <typename T, typename... Any> constexpr bool is_one_of_v = (is_same_v<T, Any> || ...);
template <typename T, typename... Any> struct is_one_of : bool_constant<is_one_of_v<T, Any...>> {};
// Unlike the standard's, this counts half. It does not count bfloat16_t.
template <typename T> struct is_floating_point : is_one_of<remove_cv_t<T>, _Float16, float, double, long double> {};
template <typename T> constexpr bool is_floating_point_v = is_floating_point<T>::value;
template <typename T> struct is_tuple : false_type {};
template <typename... T> struct is_tuple<tuple<T...>> : true_type {};
template <typename T> constexpr bool is_tuple_v = is_tuple<remove_cvref_t<T>>::value;
template <typename A, typename B> constexpr auto ceil_division(A a, B b) { return (a + b - 1) / b; }
template <typename A, typename B> constexpr auto ceil_align(A a, B b) { return ceil_division(a, b) * b; }
}

template <bool test> struct BoolInst { using Type = BoolInst; static constexpr bool value = test; };
using TrueType = BoolInst<true>;
using FalseType = BoolInst<false>;
template <typename A, typename B> struct IsSameType : BoolInst<__is_same(A, B)> {};
template <bool test, typename A, typename B> struct Conditional : std::conditional<test, A, B> {};
template <typename...> struct Tuple {};
template <typename T, typename... Any> constexpr bool SupportType() { return Std::is_one_of_v<T, Any...>; }
template <typename T, int... sizes> constexpr bool SupportBytes() { return ((sizeof(T) == sizes) || ...); }
template <auto value, auto... any> constexpr bool SupportEnum() { return ((value == any) || ...); }
template <typename T> using PrimT = T;
}
