// Atomic operations, and accesses that say how to use the data cache. The cache itself is not modelled.
#pragma once

namespace pm {
enum AtomicKind { EXACT = 2, ROUNDED_SUM, FIRST_TERM };  // As `AccessKind` in simt/protocol.py.

template <typename P, typename Update> PM_INLINE Pointee<P> atomically(P* address, Update update) {
    using T = Pointee<P>;
    T old = from_bits<T>(__pm_begin_atomic((const void*)address, sizeof(T)));
    __pm_end_atomic((const void*)address, sizeof(T), bits_of((T)update(old)), EXACT);
    return old;
}

template <typename T> PM_INLINE bool is_zero(T value) {
    if constexpr (is_pair<T>) return (value.x == 0) & (value.y == 0);
    else return value == 0;
}

// The order of float additions matters only if one of them is rounded.
template <typename P> PM_INLINE Pointee<P> add_atomically(P* address, Pointee<P> term) {
    using T = Pointee<P>;
    T old = from_bits<T>(__pm_begin_atomic((const void*)address, sizeof(T))), sum = old + term;
    Word kind = EXACT;
    if constexpr (!__is_integral(T)) {
        // There is no branch here, so that an undefined sum only spreads.
        bool isFirst = is_zero(old), isRounded = !(is_zero<T>(sum - old - term) & is_zero<T>(sum - term - old));
        kind += (FIRST_TERM - EXACT) * isFirst + (ROUNDED_SUM - EXACT) * (isRounded & !isFirst);
    }
    __pm_end_atomic((const void*)address, sizeof(T), bits_of(sum), kind);
    return old;
}
}

// In `result`, `old` is what the memory holds.
#define PM_ATOMIC(name, result)                                                                          \
    template <typename P> PM_INLINE pm::Pointee<P> name(P* address, pm::Pointee<P> value) {              \
        return pm::atomically(address, [=](auto old) __attribute__((always_inline)) { return result; }); \
    }
#define PM_ATOMICS(add, sub, exchange, compare, max, min, increment, decrement, bitAnd, bitOr, bitXor)               \
    template <typename P> PM_INLINE pm::Pointee<P> add(P* address, pm::Pointee<P> value) {                           \
        return pm::add_atomically(address, value);                                                                   \
    }                                                                                                                \
    template <typename P> PM_INLINE pm::Pointee<P> sub(P* address, pm::Pointee<P> value) {                           \
        return pm::add_atomically(address, -value);                                                                  \
    }                                                                                                                \
    template <typename P>                                                                                            \
    PM_INLINE pm::Pointee<P> compare(P* address, pm::Pointee<P> expected, pm::Pointee<P> value) {                    \
        auto swap = [=](auto old) { return pm::bits_of(old) == pm::bits_of(expected) ? value : old; };               \
        return pm::atomically(address, swap);                                                                        \
    }                                                                                                                \
    PM_ATOMIC(exchange, value) PM_ATOMIC(max, pm::larger(old, value)) PM_ATOMIC(min, pm::smaller(old, value))        \
    PM_ATOMIC(increment, old >= value ? 0 : old + 1) PM_ATOMIC(decrement, old == 0 || old > value ? value : old - 1) \
    PM_ATOMIC(bitAnd, old & value) PM_ATOMIC(bitOr, old | value) PM_ATOMIC(bitXor, old ^ value)
PM_ATOMICS(asc_atomic_add, asc_atomic_sub, asc_atomic_exch, asc_atomic_cas, asc_atomic_max, asc_atomic_min,
           asc_atomic_inc, asc_atomic_dec, asc_atomic_and, asc_atomic_or, asc_atomic_xor)
PM_ATOMICS(atomicAdd, atomicSub, atomicExch, atomicCAS, atomicMax, atomicMin, atomicInc, atomicDec,
           atomicAnd, atomicOr, atomicXor)

namespace AscendC::Simt {
// These are templates of the element's type, which a kernel may spell out.
#define PM_ATOMIC_OF_TYPE(name, plain)                                                                     \
    template <typename T, typename... Values> PM_INLINE auto name(T* address, Values... values) {          \
        return plain(address, values...);                                                                  \
    }                                                                                                      \
    template <typename T, typename... Values> PM_INLINE auto name(__ubuf__ T* address, Values... values) { \
        return plain(address, values...);                                                                  \
    }
PM_ATOMIC_OF_TYPE(AtomicAdd, atomicAdd) PM_ATOMIC_OF_TYPE(AtomicSub, atomicSub)
PM_ATOMIC_OF_TYPE(AtomicExch, atomicExch) PM_ATOMIC_OF_TYPE(AtomicCas, atomicCAS)
PM_ATOMIC_OF_TYPE(AtomicMax, atomicMax) PM_ATOMIC_OF_TYPE(AtomicMin, atomicMin) PM_ATOMIC_OF_TYPE(AtomicInc, atomicInc)
PM_ATOMIC_OF_TYPE(AtomicDec, atomicDec) PM_ATOMIC_OF_TYPE(AtomicAnd, atomicAnd) PM_ATOMIC_OF_TYPE(AtomicOr, atomicOr)
PM_ATOMIC_OF_TYPE(AtomicXor, atomicXor)
}

template <typename P> PM_INLINE pm::Pointee<P> asc_ldca(P* address) { return *address; }
template <typename P> PM_INLINE pm::Pointee<P> asc_ldcg(P* address) { return *(volatile P*)address; }
template <typename P> PM_INLINE void asc_stcg(P* address, pm::Pointee<P> value) { *(volatile P*)address = value; }
template <typename P> PM_INLINE void asc_stwt(P* address, pm::Pointee<P> value) { *(volatile P*)address = value; }

PM_INLINE void asc_dcci_entire(const void*) {}
PM_INLINE void asc_dcci_single(const void*) {}
PM_INLINE void __builtin_cce_dcci(const volatile void*, uint64_t, uint64_t = 0) {}
PM_INLINE void asc_nop() {}
