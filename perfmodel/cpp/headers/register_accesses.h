// Loads and stores between registers and UB, under their present names and their older ones.
#pragma once

namespace AscendC::Reg {
template <typename T> PM_INLINE AddrReg CreateAddrReg() { return {0, 0}; }
template <typename T, typename... Rest> PM_INLINE AddrReg CreateAddrReg(uint16_t index, uint32_t stride, Rest... rest) {
    static_assert(sizeof...(Rest) <= 6, "an address register follows at most four loops");
    AddrReg inner = CreateAddrReg<T>(rest...);
    return {(int32_t)(index * stride * sizeof(T)) + inner.__bytes,
            sizeof...(Rest) ? inner.__stride : (int64_t)(stride * sizeof(T))};
}
template <MemType earlier, MemType later>
PM_INLINE void LocalMemBar() {
    pm::call("reg.local_mem_bar", earlier, later);
    if constexpr (later == MemType::SCALAR_LOAD || later == MemType::SCALAR_ALL) __pm_await_stores();
}

// A pointer that the call advances. The kernel language gets a cursor to move, and the pointer is moved here.
template <typename P> struct __Cursor {
    __ubuf__ P* pointer;
    PM_INLINE void __pass() const { pm::pass_as("reg.Cursor", pointer); }
};
template <typename P> PM_INLINE __Cursor<P> __advanced(__ubuf__ P*& pointer, int64_t bytes) {
    __Cursor<P> before{pointer};
    pointer = (__ubuf__ P*)((__ubuf__ char*)pointer + bytes);
    return before;
}

// Without an update, the step is an offset. `operands` are in brackets, with `place` for the address.
#define PM_STEPPED(python, unit, operands)                                                  \
    if constexpr (post == PostLiteral::POST_MODE_UPDATE) {                                  \
        const auto place = __advanced(address, step * (int64_t)(unit));                     \
        pm::call("reg." #python, PM_SAME operands, pm::kw::dist(dist), pm::kw::step(step)); \
    } else {                                                                                \
        const auto place = (__ubuf__ P*)((__ubuf__ char*)address + step * (int64_t)(unit)); \
        pm::call("reg." #python, PM_SAME operands, pm::kw::dist(dist));                     \
    }

// The three forms of an aligned access. Its parameters are `before`, then an offset or a step, then `after`.
#define PM_ALIGNED(name, python, unit, Dist, types, before, before_stepped, after, operands)                   \
    template <PM_ANY_TYPE, Dist PM_SAME types, typename P> PM_INLINE void name(PM_SAME before PM_SAME after) { \
        pm::call("reg." #python, PM_SAME operands, pm::kw::dist(dist));                                        \
    }                                                                                                          \
    template <PM_ANY_TYPE, Dist PM_SAME types, typename P>                                                     \
    PM_INLINE void name(PM_SAME before, AddrReg offset PM_SAME after) {                                        \
        pm::call("reg." #python, PM_SAME operands, pm::kw::dist(dist), pm::kw::offset(offset));                \
    }                                                                                                          \
    template <PM_ANY_TYPE, PostLiteral post, Dist PM_SAME types, typename P>                                   \
    PM_INLINE void name(PM_SAME before_stepped, int32_t step PM_SAME after) { PM_STEPPED(python, unit, operands) }

#define PM_LOAD(name, python, unit, Dist, types, ...)                                         \
    PM_ALIGNED(name, python, unit, Dist, types, (PM_LOADED_##__VA_ARGS__, __ubuf__ P* place), \
               (PM_LOADED_##__VA_ARGS__, __ubuf__ P*& address), (), (PM_NAMES_##__VA_ARGS__, place))
#define PM_STORE(name, python, unit, Dist, types, after, kind, ...)                    \
    PM_ALIGNED(name, python, unit, Dist, types, (__ubuf__ P* place, PM_STORED_##kind), \
               (__ubuf__ P*& address, PM_STORED_##kind), after, (place, PM_NAMES_##kind __VA_OPT__(, __VA_ARGS__)))
#define PM_LOADED_ONE R& first
#define PM_LOADED_TWO R& first, R& second
#define PM_LOADED_MASK MaskReg& first
#define PM_STORED_ONE const R& first
#define PM_STORED_TWO const R& first, const R& second
#define PM_STORED_MASK __Mask first
#define PM_NAMES_ONE first
#define PM_NAMES_TWO first, second
#define PM_NAMES_MASK first

// Eight blocks, `stride` blocks apart. A step moves the pointer by blocks, or else is an offset.
#define PM_BLOCKS(name, python, operands, stepped_operands, ...)                               \
    template <PM_ANY_TYPE, DataCopyMode blocks, PM_REGISTER(R), typename P>                    \
    PM_INLINE void name(PM_SAME operands, int64_t stride, __Mask mask) {                       \
        pm::call("reg." #python, __VA_ARGS__, stride, mask);                                   \
    }                                                                                          \
    template <PM_ANY_TYPE, DataCopyMode blocks, PostLiteral post, PM_REGISTER(R), typename P>  \
    PM_INLINE void name(PM_SAME stepped_operands, int64_t stride, int64_t step, __Mask mask) { \
        const auto place = __place_for<post>(address, step * ONE_BLK_SIZE);                    \
        pm::call("reg." #python, __VA_ARGS__, stride, mask, step);                             \
    }
template <PostLiteral post, typename P> PM_INLINE auto __place_for(__ubuf__ P*& address, int64_t bytes) {
    if constexpr (post == PostLiteral::POST_MODE_UPDATE) return __advanced(address, bytes);
    else return address;
}

#define PM_LOADS(name)                                                                                 \
    PM_LOAD(name, load_align, sizeof(P), LoadDist dist = LoadDist::DIST_NORM, (, PM_REGISTER(R)), ONE) \
    PM_LOAD(name, load_align, sizeof(P), LoadDist dist, (, PM_REGISTER(R)), TWO)                       \
    PM_LOAD(name, load_mask, 1, MaskDist dist = MaskDist::DIST_NORM, (), MASK)                         \
    PM_BLOCKS(name, load_blocks, (R& dst, __ubuf__ P* place), (R& dst, __ubuf__ P*& address), dst, place)
#define PM_STORES(name)                                                                                                \
    PM_STORE(name, store_align, sizeof(P), StoreDist dist = StoreDist::DIST_NORM, (, PM_REGISTER(R)), (, __Mask mask), \
             ONE, mask)                                                                                                \
    PM_STORE(name, store_align, sizeof(P), StoreDist dist, (, PM_REGISTER(R)), (, __Mask mask), TWO, mask)             \
    PM_STORE(name, store_mask, 1, MaskDist dist = MaskDist::DIST_NORM, (), (), MASK)                                   \
    PM_BLOCKS(name, store_blocks, (__ubuf__ P* place, const R& src), (__ubuf__ P*& address, const R& src), place, src)
PM_LOADS(LoadAlign) PM_LOADS(DataCopy) PM_STORES(StoreAlign) PM_STORES(DataCopy)

#define PM_UPDATING PostLiteral post = PostLiteral::POST_MODE_UPDATE
#define PM_MUST_UPDATE(name) \
    if constexpr (post != PostLiteral::POST_MODE_UPDATE) __pm_unsupported(#name " with POST_MODE_NORMAL")
#define PM_UNALIGNED_LOADS(name)                                                                                      \
    template <PM_ANY_TYPE, typename P> PM_INLINE void name##Pre(UnalignReg& carry, __ubuf__ P* src) {                 \
        pm::call("reg.load_unalign_pre", carry, src);                                                                 \
    }                                                                                                                 \
    template <PM_ANY_TYPE, typename P> PM_INLINE void name##Pre(UnalignReg& carry, __ubuf__ P* src, AddrReg offset) { \
        pm::call("reg.load_unalign_pre", carry, src, offset);                                                         \
    }                                                                                                                 \
    template <PM_ANY_TYPE, PM_REGISTER(R), typename P>                                                                \
    PM_INLINE void name(R& dst, UnalignReg& carry, __ubuf__ P* src) {                                                 \
        pm::call("reg.load_unalign", dst, carry, src);                                                                \
    }                                                                                                                 \
    template <PM_ANY_TYPE, PM_UPDATING, PM_REGISTER(R), typename P>                                                   \
    PM_INLINE void name(R& dst, UnalignReg& carry, __ubuf__ P*& src, uint32_t step) {                                 \
        static_assert(post == PostLiteral::POST_MODE_UPDATE, #name " takes only POST_MODE_UPDATE on the device");     \
        pm::call("reg.load_unalign", dst, carry, __advanced(src, step * sizeof(P)), step);                            \
    }                                                                                                                 \
    template <PM_ANY_TYPE, PM_REGISTER(R), typename P>                                                                \
    PM_INLINE void name(R& dst, UnalignReg& carry, __ubuf__ P*& src, AddrReg& offset, uint32_t) {                     \
        pm::call("reg.load_unalign", dst, carry, src, pm::kw::offset(offset));                                        \
    }
#define PM_UNALIGNED_STORES(name)                                                                               \
    template <PM_ANY_TYPE, PM_UPDATING, PM_REGISTER(R), typename P>                                             \
    PM_INLINE void name(__ubuf__ P*& dst, const R& src, UnalignReg& carry, int64_t count) {                     \
        PM_MUST_UPDATE(name);                                                                                   \
        pm::call("reg.store_unalign", __advanced(dst, count * sizeof(typename R::ActualT)), src, carry, count); \
    }                                                                                                           \
    template <PM_ANY_TYPE, PM_UPDATING, PM_REGISTER(R), typename P>                                             \
    PM_INLINE void name(__ubuf__ P* dst, const R& src, UnalignReg& carry) {                                     \
        PM_MUST_UPDATE(name);                                                                                   \
        pm::call("reg.store_unalign", dst, src, carry);                                                         \
    }                                                                                                           \
    template <typename T> PM_INLINE void name(__ubuf__ T*& dst, __Mask src, UnalignReg& carry) {                \
        pm::call("reg.store_unalign", __advanced(dst, ONE_BLK_SIZE / sizeof(T)), src, carry);                   \
    }                                                                                                           \
    template <PM_ANY_TYPE, PM_UPDATING, typename P>                                                             \
    PM_INLINE void name##Post(__ubuf__ P*& dst, UnalignReg& carry, int32_t step) {                              \
        if constexpr (post == PostLiteral::POST_MODE_UPDATE) {                                                  \
            pm::call("reg.store_unalign_post", __advanced(dst, step * (int64_t)sizeof(P)), carry, step);        \
        } else {                                                                                                \
            pm::call("reg.store_unalign_post", dst + step, carry);                                              \
        }                                                                                                       \
    }                                                                                                           \
    template <PM_ANY_TYPE, typename P> PM_INLINE void name##Post(__ubuf__ P* dst, UnalignReg& carry) {          \
        pm::call("reg.store_unalign_post", dst, carry);                                                         \
    }                                                                                                           \
    template <PM_ANY_TYPE, PM_UPDATING, PM_REGISTER(R), typename P>                                             \
    PM_INLINE void name(__ubuf__ P*& dst, const R& src, UnalignReg& carry, AddrReg& offset) {                   \
        pm::call("reg.store_unalign", dst, src, carry, offset);                                                 \
        offset.__bytes += offset.__stride;                                                                      \
    }                                                                                                           \
    template <typename T> PM_INLINE void name##Post(__ubuf__ T*& dst, UnalignReg& carry, AddrReg& offset) {     \
        pm::call("reg.store_unalign_post", dst, carry, offset);                                                 \
    }
PM_UNALIGNED_LOADS(LoadUnAlign) PM_UNALIGNED_LOADS(DataCopyUnAlign)
PM_UNALIGNED_STORES(StoreUnAlign) PM_UNALIGNED_STORES(DataCopyUnAlign)

template <PM_ANY_TYPE, PM_REGISTER(R), typename P>
PM_INLINE void Load(R& dst, __ubuf__ P* src) { pm::call("reg.load", dst, src); }
template <PM_ANY_TYPE, PM_REGISTER(R), typename P>
PM_INLINE void Store(__ubuf__ P* dst, const R& src) { pm::call("reg.store", dst, src); }
template <PM_ANY_TYPE, PM_REGISTER(R), typename P> PM_INLINE void Store(__ubuf__ P* dst, const R& src, int64_t count) {
    pm::call("reg.store", dst, src, count);
}

#define PM_REG_GATHER(name, python)                                                               \
    template <PM_ANY_TYPES, typename V = DefaultType, PM_REGISTER(R), PM_REGISTER(S), typename P> \
    PM_INLINE void name(R& dst, __ubuf__ P* base, const S& index, __Mask mask) {                  \
        pm::call("reg." #python, dst, base, index, mask);                                         \
    }
PM_REG_GATHER(Gather, gather) PM_REG_GATHER(DataCopyGather, gather) PM_REG_GATHER(GatherB, gather_b)
PM_REG_GATHER(DataCopyGatherB, gather_b)
#define PM_REG_SCATTER(name)                                                           \
    template <PM_ANY_TYPES, PM_REGISTER(R), PM_REGISTER(S), typename P>                \
    PM_INLINE void name(__ubuf__ P* base, const R& src, const S& index, __Mask mask) { \
        pm::call("reg.scatter", base, src, index, mask);                               \
    }
PM_EACH(PM_REG_SCATTER, Scatter, DataCopyScatter)
}
