// Shapes and strides as tuples, which may nest, and the layouts that are made of them.
#pragma once

namespace AscendC {
#define PM_TUPLE_OF(Name)                                   \
    template <typename... T> using Name = Std::tuple<T...>; \
    template <typename... T> constexpr Name<T...> Make##Name(const T&... items) { return {items...}; }
PM_EACH(PM_TUPLE_OF, Shape, Stride, Coord)

template <typename T> constexpr int64_t __elements_of(const T& shape) {
    if constexpr (!Std::is_tuple_v<T>) return shape;
    else return std::apply([](const auto&... axes) { return (__elements_of(axes) * ... * 1); }, shape);
}

// A single number for several axes counts along the first of them fastest.
template <size_t axis = 0, typename C, typename S, typename D>
constexpr int64_t Crd2Idx(const C& coord, const S& shape, const D& stride) {
    if constexpr (!Std::is_tuple_v<S>) {
        return coord * stride;
    } else if constexpr (axis == std::tuple_size_v<S>) {
        return 0;
    } else if constexpr (Std::is_tuple_v<C>) {
        return Crd2Idx(std::get<axis>(coord), std::get<axis>(shape), std::get<axis>(stride)) +
               Crd2Idx<axis + 1>(coord, shape, stride);
    } else {
        const int64_t size = __elements_of(std::get<axis>(shape));
        const int64_t own = axis + 1 == std::tuple_size_v<S> ? (int64_t)coord : coord % size;
        return Crd2Idx(own, std::get<axis>(shape), std::get<axis>(stride)) +
               Crd2Idx<axis + 1>(coord / size, shape, stride);
    }
}

template <typename S, typename D> struct Layout {
    S __shape;
    D __stride;
    constexpr Layout(const S& shape = {}, const D& stride = {}) : __shape(shape), __stride(stride) {}
    constexpr const Layout& layout() const { return *this; }
    constexpr const S& GetShape() const { return __shape; }
    constexpr const D& GetStride() const { return __stride; }
    template <typename C> constexpr int64_t operator()(const C& coord) const {
        return Crd2Idx(coord, __shape, __stride);
    }
};
template <typename S, typename D> constexpr Layout<S, D> MakeLayout(const S& shape, const D& stride) {
    return {shape, stride};
}
template <typename C, typename S, typename D> constexpr int64_t Crd2Idx(const C& coord, const Layout<S, D>& layout) {
    return layout(coord);
}
template <typename T> struct is_layout : Std::false_type {};
template <typename S, typename D> struct is_layout<Layout<S, D>> : Std::true_type {};
template <typename T> constexpr bool is_layout_v = is_layout<T>::value;
}
