// Starting threads, who a thread is, and how threads wait for each other.
#pragma once

#define __launch_bounds__(threads, ...) __attribute__((annotate("pm.launch_bounds", (int)(threads))))
#define __maxnreg__(registers) \
    __launch_bounds__((registers) <= 16 ? 2048 : (registers) <= 32 ? 1024 : (registers) <= 64 ? 512 : 256)
#define LAUNCH_BOUND __launch_bounds__
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __callee__

// The instrumenter replaces calls of these, and loads from the four built-in variables.
extern "C" {
void __pm_run_threads(void (*start)(void*), const void* function, void* closure, pm::Word x, pm::Word y, pm::Word z);
void __pm_barrier();
void __pm_fence(pm::Word reachesGrid);
pm::Word __pm_warp(pm::Word operation, pm::Word value, pm::Word operand);
pm::Word __pm_begin_atomic(const void* address, pm::Word size);
void __pm_end_atomic(const void* address, pm::Word size, pm::Word value, pm::Word kind);
long clock();
}
extern const dim3 threadIdx, blockIdx, blockDim, gridDim;
constexpr int32_t warpSize = 32;

namespace pm {
template <typename Closure> void start_thread(void* closure) { (*(Closure*)closure)(); }

template <auto function, typename... Arguments> PM_INLINE void run_threads(dim3 threads, Arguments... arguments) {
    auto closure = [=]() __attribute__((always_inline)) mutable { function(arguments...); };
    __pm_run_threads(start_thread<decltype(closure)>, (const void*)function, &closure, threads.x, threads.y, threads.z);
}

// The type of what a pointer points to, wherever that lies.
template <typename T> struct Plain { using type = std::remove_cv_t<T>; };
template <typename T> struct Plain<__ubuf__ T> : Plain<T> {};
template <typename T> using Pointee = typename Plain<T>::type;

template <typename T> PM_INLINE T from_bits(Word bits) {
    return __builtin_bit_cast(T, (typename Unsigned<sizeof(T)>::type)bits);
}

enum WarpOperation { SHUFFLE, BALLOT, ADD, MAX, MIN };

PM_INLINE int32_t lane() { return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % warpSize; }

// A lane beyond the thread's group of `width` lanes stands for the thread itself.
template <typename T> PM_INLINE T shuffle_within(T value, int64_t source, int32_t width, bool mayBeBelow = false) {
    int32_t first = lane() & -width;
    bool isInside = (source >= first || mayBeBelow) & (source < first + width);
    return from_bits<T>(__pm_warp(SHUFFLE, bits_of(value), isInside ? source : lane()));
}

template <WarpOperation operation, typename T> PM_INLINE T reduced(T value) {
    if constexpr (__is_integral(T)) {
        return (T)__pm_warp(operation, value, __is_unsigned(T));
    } else {
        constexpr Word fraction = sizeof(T) == 4 ? 23 : __is_same(T, half) ? 10 : 7;
        return (T)from_bits<double>(__pm_warp(operation, bits_of((double)value), fraction));
    }
}
}

PM_INLINE uint64_t __cce_simt_get_CLOCK64() { return clock(); }
PM_INLINE void asc_syncthreads() { __pm_barrier(); }
PM_INLINE void __syncthreads() { __pm_barrier(); }
PM_INLINE void __sync_workitems() { __pm_barrier(); }
PM_INLINE void asc_threadfence() { __pm_fence(true); }
PM_INLINE void __threadfence() { __pm_fence(true); }
PM_INLINE void asc_threadfence_block() { __pm_fence(false); }
PM_INLINE void __threadfence_block() { __pm_fence(false); }

template <typename = void> PM_INLINE int32_t laneid() { return pm::lane(); }
PM_INLINE int32_t lanemask_eq() { return 1u << pm::lane(); }
PM_INLINE int32_t lanemask_lt() { return lanemask_eq() - 1; }
PM_INLINE int32_t lanemask_le() { return lanemask_lt() | lanemask_eq(); }
PM_INLINE int32_t lanemask_gt() { return ~lanemask_le(); }
PM_INLINE int32_t lanemask_ge() { return ~lanemask_lt(); }

PM_INLINE uint32_t asc_ballot(int32_t predicate) { return __pm_warp(pm::BALLOT, predicate != 0, 0); }
PM_INLINE uint32_t asc_activemask() { return asc_ballot(1); }
PM_INLINE int32_t asc_any(int32_t predicate) { return asc_ballot(predicate) != 0; }
PM_INLINE int32_t asc_all(int32_t predicate) { return asc_ballot(!predicate) == 0; }

#define PM_SHUFFLES(index, up, down, butterfly)                                                    \
    template <typename T> PM_INLINE T index(T value, int32_t lane, int32_t width = warpSize) {     \
        return pm::shuffle_within(value, (pm::lane() & -width) | (lane & (width - 1)), width);     \
    }                                                                                              \
    template <typename T> PM_INLINE T up(T value, uint32_t distance, int32_t width = warpSize) {   \
        return pm::shuffle_within(value, (int64_t)pm::lane() - distance, width);                   \
    }                                                                                              \
    template <typename T> PM_INLINE T down(T value, uint32_t distance, int32_t width = warpSize) { \
        return pm::shuffle_within(value, (int64_t)pm::lane() + distance, width);                   \
    }                                                                                              \
    template <typename T> PM_INLINE T butterfly(T value, int32_t mask, int32_t width = warpSize) { \
        return pm::shuffle_within(value, pm::lane() ^ (mask & (warpSize - 1)), width, true);       \
    }
#define PM_REDUCTIONS(add, max, min)                                                       \
    template <typename T> PM_INLINE T add(T value) { return pm::reduced<pm::ADD>(value); } \
    template <typename T> PM_INLINE T max(T value) { return pm::reduced<pm::MAX>(value); } \
    template <typename T> PM_INLINE T min(T value) { return pm::reduced<pm::MIN>(value); }
PM_SHUFFLES(asc_shfl, asc_shfl_up, asc_shfl_down, asc_shfl_xor)
PM_SHUFFLES(__shfl, __shfl_up, __shfl_down, __shfl_xor)
PM_REDUCTIONS(asc_reduce_add, asc_reduce_max, asc_reduce_min)

namespace AscendC::Simt {
using Dim3 = cce::dim3;
using ::printf, ::PRINTF;

template <auto function, typename... Arguments> PM_INLINE void VF_CALL(Dim3 threads, Arguments&&... arguments) {
    pm::run_threads<function>(threads, arguments...);
}
template <int32_t axis = 0> PM_INLINE uint32_t GetThreadNum() {
    return axis == 0 ? blockDim.x : axis == 1 ? blockDim.y : blockDim.z;
}
template <int32_t axis = 0> PM_INLINE uint32_t GetThreadIdx() {
    return axis == 0 ? threadIdx.x : axis == 1 ? threadIdx.y : threadIdx.z;
}
PM_INLINE uint32_t GetBlockIdx() { return __pm_block_index(); }
PM_INLINE uint32_t GetBlockNum() { return __pm_block_count(); }
constexpr int32_t GetWarpSize() { return warpSize; }

PM_INLINE void ThreadBarrier() { __pm_barrier(); }
PM_INLINE void ThreadFence() { __pm_fence(true); }
PM_INLINE uint32_t WarpBallotSync(int32_t predicate) { return asc_ballot(predicate); }
PM_INLINE uint32_t WarpActiveMask() { return asc_activemask(); }
PM_INLINE int32_t WarpAnySync(int32_t predicate) { return asc_any(predicate); }
PM_INLINE int32_t WarpAllSync(int32_t predicate) { return asc_all(predicate); }
PM_INLINE int32_t Uni(int32_t predicate) { return asc_all(predicate) | !asc_any(predicate); }
PM_SHUFFLES(WarpShflSync, WarpShflUpSync, WarpShflDownSync, WarpShflXorSync)
PM_REDUCTIONS(WarpReduceAddSync, WarpReduceMaxSync, WarpReduceMinSync)
}
