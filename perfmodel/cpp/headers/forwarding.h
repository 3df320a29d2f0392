// Kinds of argument that many calls hand to the kernel language.
#pragma once

namespace AscendC {
template <typename T> class LocalTensor;
template <typename T> class GlobalTensor;
template <typename T> using __Local = const LocalTensor<T>&;
template <typename T> using __Global = const GlobalTensor<T>&;
using __Scratch = __Local<uint8_t>;
}

// A field of a template's config, read while compiling. Clang can crash on the address of a config that is a static
// variable of a template function.
#define PM_CONSTANT(field) (decltype(field))std::integral_constant<decltype(field), field>::value

namespace pm {
// `kw::mode(value)` is the keyword argument `mode=value`.
namespace kw {
#define PM_KEYWORD(name)                                                \
    template <typename T> struct Keyword_##name {                       \
        const T& value;                                                 \
        PM_INLINE void __pass() const { pass_as(#name "={0}", value); } \
    };                                                                  \
    template <typename T> PM_INLINE Keyword_##name<T> name(const T& value) { return {value}; }
PM_EACH(PM_KEYWORD, algo, axis, cal_index, count, dist, dtype, half_block, high_performance, high_precision,
        is_basic_block, is_exhausted_suspension, is_reuse_source, is_set_mask, is_vec_deq, mode, offset, pattern, pos,
        precision_mode, reduce_dim, reduce_type, round_en, scalar_tensor_index, shape, step)
}

// The first elements of an array, as a tuple.
template <typename T, size_t length> struct Items {
    const T* first;
    PM_INLINE void __pass() const { pass_each(std::make_index_sequence<length>()); }
    template <size_t... index> PM_INLINE void pass_each(std::index_sequence<index...>) const {
        pass_as("({*},)", first[index]...);
    }
};
template <size_t length, typename T> PM_INLINE Items<T, length> items(const T* first) { return {first}; }

// The mask of a call by repeats: a number of lanes, or words with a bit for each.
template <typename Mask> PM_INLINE auto lanes(const Mask& mask) {
    if constexpr (__is_array(Mask)) return items<(std::extent_v<Mask> < 2 ? 1 : 2)>(mask);
    else if constexpr (__is_pointer(Mask)) return items<2>(mask);
    else return (int64_t)mask;
}

template <typename T> constexpr bool is_tensor = false;
template <typename T> constexpr bool is_tensor<AscendC::LocalTensor<T>> = true;

// A tensor as it is, or a scalar as an element of type T. The kernel language converts to the formats that C++ lacks.
template <typename T, typename Given> PM_INLINE auto operand(const Given& given) {
    if constexpr (is_tensor<Given>) return given;
    else if constexpr (__is_class(T) && !__is_class(Given)) return data((float)given);
    else if constexpr (__is_same(T, bool)) return data((uint8_t)(bool)given);
    else return data(converted<T>(given));
}

// The structs that this is used with are those that a launch may give as a dict.
template <typename Type> PM_INLINE Type* tiling_at(const void* pointer) { return (Type*)pointer; }
// On the device, tiling data that becomes a variable is first copied through UB, which takes time.
PM_INLINE const void* copied(const void* tiling, Word bytes) { return __pm_copy_tiling(bytes), tiling; }

template <typename T>
constexpr long bits_of(T value) { return __builtin_bit_cast(typename Unsigned<sizeof(T)>::type, value); }

// The result of a call that is only declared, where its type depends on the arguments.
struct Anything { template <typename T> operator T() const; };
}
