// The parts of the C++ standard library and of the compiler's built-ins that kernels use.
//
// These headers are C++ with three additions. `= "text"` gives the Python that a declaration stands for: in it,
// {expression} is translated, {*} is all written arguments and @ is the name in snake case. A call without it is
// the kernel language's call of that name, with the same arguments. `A|B|C(...)` declares several functions alike.

using size_t = uint64_t;
using ssize_t = int64_t;
using ptrdiff_t = int64_t;
using uintptr_t = uint64_t;
using intptr_t = int64_t;
using float32_t = float;
using float16_t = half;
using float8_e4m3_t = fp8_e4m3fn_t;
using float8_e5m2_t = fp8_e5m2_t;
using float8_e8m0_t = fp8_e8m0_t;

constexpr float __builtin_inff() = "c.inf";
constexpr float __builtin_huge_valf() = "c.inf";
constexpr float __builtin_nanf(__Text tag) = "c.nan";
bool __tiling_key_is(uint64_t key) const = "ac.tiling_key_is({key})";
template <typename... Values> void __require(bool condition, Values... message) = "c.require({*})";
template <typename Format, typename... Values>
void printf|PRINTF(Format format, Values... values) = "print(c.printed({*}), end='')";

namespace std {
using ::int8_t; using ::int16_t; using ::int32_t; using ::int64_t; using ::size_t; using ::ptrdiff_t;
using ::uint8_t; using ::uint16_t; using ::uint32_t; using ::uint64_t; using ::uintptr_t; using ::printf;

template <typename T, T constant> struct integral_constant {
    static constexpr T value = constant;
    using value_type = T;
    using type = integral_constant;
    constexpr operator T() const { return constant; }
};
template <bool constant> using bool_constant = integral_constant<bool, constant>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;
template <typename...> using void_t = void;

template <typename A, typename B> struct is_same : false_type {};
template <typename A> struct is_same<A, A> : true_type {};
template <typename A, typename B> constexpr bool is_same_v = is_same<A, B>::value;
template <typename T, typename... Any> constexpr bool __is_one_of = (is_same_v<T, Any> || ...);
template <bool test, typename A, typename B> struct conditional { using type = A; };
template <typename A, typename B> struct conditional<false, A, B> { using type = B; };
template <bool test, typename A, typename B> using conditional_t = typename conditional<test, A, B>::type;
template <bool test, typename T = void> struct enable_if {};
template <typename T> struct enable_if<true, T> { using type = T; };
template <bool test, typename T = void> using enable_if_t = typename enable_if<test, T>::type;

template <typename T> struct remove_const { using type = T; };
template <typename T> struct remove_const<const T> { using type = T; };
template <typename T> struct remove_cv : remove_const<T> {};
template <typename T> struct add_const { using type = const T; };
template <typename T> using add_const_t = const T;
template <typename T> struct remove_reference { using type = T; };
template <typename T> struct remove_reference<T&> { using type = T; };
template <typename T> struct remove_reference<T&&> { using type = T; };
template <typename T> struct remove_pointer { using type = T; };
template <typename T> struct remove_pointer<T*> { using type = T; };
template <typename T> struct decay : remove_const<typename remove_reference<T>::type> {};
template <typename T> using remove_const_t = typename remove_const<T>::type;
template <typename T> using remove_cv_t = typename remove_const<T>::type;
template <typename T> using remove_reference_t = typename remove_reference<T>::type;
template <typename T> using remove_pointer_t = typename remove_pointer<T>::type;
template <typename T> using decay_t = typename decay<T>::type;
template <typename T> using remove_cvref_t = decay_t<T>;
template <typename T> T declval() = "None";
template <typename A, typename B> struct common_type { using type = decltype(true ? A() : B()); };
template <typename A, typename B> using common_type_t = typename common_type<A, B>::type;

template <typename T>
constexpr bool is_unsigned_v = __is_one_of<remove_cv_t<T>, bool, uint8_t, uint16_t, uint32_t, uint64_t>;
template <typename T>
constexpr bool is_integral_v = is_unsigned_v<T> || __is_one_of<remove_cv_t<T>, int8_t, int16_t, int32_t, int64_t>;
template <typename T> constexpr bool is_floating_point_v = __is_one_of<remove_cv_t<T>, half, float, double>;
template <typename T> constexpr bool is_arithmetic_v = is_integral_v<T> || is_floating_point_v<T>;
template <typename T> constexpr bool is_signed_v = is_arithmetic_v<T> && !is_unsigned_v<T>;
template <typename T> constexpr bool is_const_v = !is_same_v<T, remove_const_t<T>>;
template <typename T> constexpr bool is_reference_v = !is_same_v<T, remove_reference_t<T>>;
template <typename T> constexpr bool is_pointer_v = !is_same_v<remove_cv_t<T>, remove_pointer_t<remove_cv_t<T>>>;
template <typename T> constexpr bool is_void_v = is_same_v<remove_cv_t<T>, void>;
template <typename T> struct is_unsigned : bool_constant<is_unsigned_v<T>> {};
template <typename T> struct is_signed : bool_constant<is_signed_v<T>> {};
template <typename T> struct is_integral : bool_constant<is_integral_v<T>> {};
template <typename T> struct is_floating_point : bool_constant<is_floating_point_v<T>> {};
template <typename T> struct is_arithmetic : bool_constant<is_arithmetic_v<T>> {};
template <typename T> struct is_const : bool_constant<is_const_v<T>> {};
template <typename T> struct is_reference : bool_constant<is_reference_v<T>> {};
template <typename T> struct is_pointer : bool_constant<is_pointer_v<T>> {};
template <typename T> struct is_void : bool_constant<is_void_v<T>> {};
template <typename T> constexpr bool is_class_v = __is_class(T);
template <typename T> constexpr bool is_enum_v = __is_enum(T);
template <typename A, typename B> constexpr bool is_base_of_v = __is_base_of(A, B);
template <typename A, typename B> constexpr bool is_convertible_v = __is_convertible(A, B);
template <typename... Tests> constexpr bool conjunction_v = (Tests::value && ...);
template <typename... Tests> constexpr bool disjunction_v = (Tests::value || ...);
template <typename Test> constexpr bool negation_v = !Test::value;
template <typename T> struct is_class : bool_constant<is_class_v<T>> {};
template <typename T> struct is_enum : bool_constant<is_enum_v<T>> {};
template <typename A, typename B> struct is_base_of : bool_constant<is_base_of_v<A, B>> {};
template <typename A, typename B> struct is_convertible : bool_constant<is_convertible_v<A, B>> {};
template <typename... Tests> struct conjunction : bool_constant<conjunction_v<Tests...>> {};
template <typename... Tests> struct disjunction : bool_constant<disjunction_v<Tests...>> {};
template <typename Test> struct negation : bool_constant<negation_v<Test>> {};
template <typename T> using underlying_type_t = decltype(__underlying_zero(T));
template <typename T> struct underlying_type { using type = underlying_type_t<T>; };

template <size_t... indices> struct index_sequence { static constexpr size_t size() { return sizeof...(indices); } };
template <size_t left, size_t... indices> struct __counted : __counted<left - 1, left - 1, indices...> {};
template <size_t... indices> struct __counted<0, indices...> { using type = index_sequence<indices...>; };
template <size_t count> using make_index_sequence = typename __counted<count>::type;

template <typename T, typename A, typename B, typename C, typename D>
using __by_size = conditional_t<sizeof(T) == 1, A, conditional_t<sizeof(T) == 2, B, conditional_t<sizeof(T) == 4, C,
    D>>>;
template <typename T> using make_unsigned_t = __by_size<T, uint8_t, uint16_t, uint32_t, uint64_t>;
template <typename T> using make_signed_t = __by_size<T, int8_t, int16_t, int32_t, int64_t>;
template <typename T> struct make_unsigned { using type = make_unsigned_t<T>; };
template <typename T> struct make_signed { using type = make_signed_t<T>; };

template <typename T> struct numeric_limits {
    static constexpr bool is_signed = is_signed_v<T>;
    static constexpr int digits = 8 * sizeof(T) - is_signed;
    static constexpr T max() { static_assert(is_integral_v<T>); return T(~0UL >> (64 - digits)); }
    static constexpr T min() { return T(~max()); }
    static constexpr T lowest() { return min(); }
};
template <> struct numeric_limits<float> {
    static constexpr float max() { return 0x1.fffffep127f; }
    static constexpr float min() { return 0x1p-126f; }
    static constexpr float lowest() { return -max(); }
    static constexpr float epsilon() { return 0x1p-23f; }
    static constexpr float infinity() = "c.inf";
    static constexpr float quiet_NaN() = "c.nan";
};
template <> struct numeric_limits<double> {
    static constexpr double max() { return 0x1.fffffffffffffp1023; }
    static constexpr double lowest() { return -max(); }
};

template <typename A, typename B> struct pair { A first; B second; };
template <typename A, typename B> constexpr pair<A, B> make_pair(A first, B second) { return {first, second}; }
template <typename T, size_t length> struct array {
    T items[length];
    constexpr size_t size() const { return length; }
    T& operator[](int64_t index) { return items[index]; }
    constexpr const T& operator[](int64_t index) const { return items[index]; }
    T* data() { return items; }
    void fill(T value) { for (T& item : items) item = value; }
};

template <typename T, enable_if_t<!is_class_v<T>, int> = 0> constexpr T min|max(T a, T b) = "@({a}, {b})";
template <typename T, enable_if_t<is_class_v<T>, int> = 0> T min(T a, T b) { return b < a ? b : a; }
template <typename T, enable_if_t<is_class_v<T>, int> = 0> T max(T a, T b) { return a < b ? b : a; }
template <typename T> constexpr T clamp(T value, T low, T high) = "min(max({value}, {low}), {high})";
template <typename T> constexpr decltype(+T()) abs|fabs|fabsf|labs|llabs(T value) = "abs({value})";
template <typename T> void swap(T& a, T& b) { T first = a; a = b; b = first; }
template <typename T> constexpr T move(const T& value) { return value; }
template <typename T, typename U> constexpr U& forward(U& value) { return value; }
template <typename T, size_t length> constexpr size_t size(const T (&array)[length]) = "{length}";
float sqrt|floor|ceil|trunc|rint|exp|log|log2(float value) const = "c.f32(c.libm('@', {value}))";
double sqrt|floor|ceil|trunc|rint|exp|log|log2(double value) const = "c.libm('@', {value})";
inline float sqrtf(float value) { return sqrt(value); }
inline float floorf(float value) { return floor(value); }
inline float ceilf(float value) { return ceil(value); }
inline float expf(float value) { return exp(value); }
inline float logf(float value) { return log(value); }
double pow(double base, double exponent) const = "c.libm('power', {*})";
double fmod|fmax|fmin(double a, double b) const = "c.libm('@', {*})";
inline float powf(float base, float exponent) { return pow(base, exponent); }
inline float fmaxf(float a, float b) { return fmax(a, b); }
inline float fminf(float a, float b) { return fmin(a, b); }
inline bool isnan(double value) { return value != value; }
inline bool isinf(double value) { return abs(value) == __builtin_inff(); }
}

using std::abs; using std::fabs; using std::fabsf; using std::labs; using std::llabs;
using std::sqrt; using std::sqrtf; using std::floor; using std::floorf; using std::ceil; using std::ceilf;
using std::expf; using std::logf; using std::pow; using std::powf; using std::fmaxf; using std::fminf;
template <typename A, typename B>
constexpr decltype(A() + B()) min|max(A a, B b) = "@({decltype(a + b)(a)}, {decltype(a + b)(b)})";
int __builtin_popcount|__builtin_popcountll(uint64_t word) const = "c.count_bits('ones', {word})";
int __builtin_ctz|__builtin_ctzll(uint64_t word) const = "c.count_bits('trailing', {word})";
int __builtin_clzll(uint64_t word) const = "c.count_bits('leading', {word})";
int64_t clz(uint64_t word) const = "c.count_bits('leading', {word})";
int64_t bcnt1(uint64_t word) const = "c.count_bits('ones', {word})";
inline int __builtin_clz(uint32_t word) { return __builtin_clzll(word) - 32; }

namespace AscendC {
namespace Std = std;
using ::printf; using ::PRINTF;
template <typename A, typename B> struct IsSameType : std::is_same<A, B> {};
template <bool test, typename A, typename B> struct Conditional : std::conditional<test, A, B> {};
template <typename T, typename... Any> constexpr bool SupportType() { return std::__is_one_of<T, Any...>; }
template <typename T, int... sizes> constexpr bool SupportBytes() { return ((sizeof(T) == sizes) || ...); }
template <typename T> using PrimT = T;
template <typename T> struct NumericLimits {
    static constexpr T Max() { return std::numeric_limits<T>::max(); }
    static constexpr T Min() { return std::numeric_limits<T>::min(); }
    static constexpr T Lowest() { return std::numeric_limits<T>::lowest(); }
    static constexpr T Infinity() { return T(__builtin_inff()); }
    static constexpr T NegativeInfinity() { return T(-__builtin_inff()); }
    static constexpr T QuietNaN() { return T(__builtin_nanf("")); }
    template <typename Tensor> static void Max(Tensor dst, uint32_t count)
    = "ac.duplicate({dst}, {Max()}, {count})";
    template <typename Tensor> static void Min(Tensor dst, uint32_t count)
    = "ac.duplicate({dst}, {Min()}, {count})";
    template <typename Tensor> static void Lowest(Tensor dst, uint32_t count)
    = "ac.duplicate({dst}, {Lowest()}, {count})";
    template <typename Tensor> static void Infinity(Tensor dst, uint32_t count)
    = "ac.duplicate({dst}, {Infinity()}, {count})";
    template <typename Tensor> static void NegativeInfinity(Tensor dst, uint32_t count)
    = "ac.duplicate({dst}, {NegativeInfinity()}, {count})";
    template <typename Tensor> static void QuietNaN(Tensor dst, uint32_t count)
    = "ac.duplicate({dst}, {QuietNaN()}, {count})";
};
template <typename From, typename To> To GetScalarBitcodeValue(From value) { return *(To*)&value; }
float ToFloat(__Number value) const = "c.f32({value})";
bfloat16_t ToBfloat16(float value) const = "c.bf16({value})";
int64_t ScalarCountLeadingZero|CountLeadingZero(uint64_t word) const = "c.count_bits('leading', {word})";
template <int bit>
int64_t ScalarGetCountOfValue|GetBitCount(uint64_t word) const = "c.count_bits('ones', {bit ? word : ~word})";
template <int bit>
int64_t ScalarGetSFFValue|GetSFFValue(uint64_t word) const = "c.count_bits('trailing', {bit ? word : ~word})";
constexpr uint32_t Ceil(uint32_t dividend, uint32_t divisor) = "ac.ceil_div({*})";
constexpr int32_t CeilDivision(int32_t dividend, int32_t divisor) = "ac.ceil_div({*})";
constexpr uint32_t DivCeil(uint32_t dividend, uint32_t divisor) = "ac.ceil_div({*})";
constexpr uint32_t AlignUp(uint32_t value, uint32_t unit) { return DivCeil(value, unit) * unit; }
}

// The operator libraries' op_kernel/math_util.h and platform_util.h.
namespace Ops::Base {
template <typename T> constexpr T CeilDiv(T value, T unit) { return unit == 0 ? value : (value + unit - 1) / unit; }
template <typename T> constexpr T FloorDiv(T value, T unit) { return unit == 0 ? value : value / unit; }
template <typename T> constexpr T CeilAlign(T value, T unit) { return CeilDiv(value, unit) * unit; }
template <typename T> constexpr T FloorAlign(T value, T unit) { return FloorDiv(value, unit) * unit; }
constexpr uint32_t GetUbBlockSize() { return 32; }
constexpr uint32_t GetVRegSize() { return 256; }
}
