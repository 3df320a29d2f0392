// Groups of SIMT threads. This is read only where a kernel includes it.
#pragma once

namespace cooperative_groups {
enum class group_type : unsigned { thread_block_type, tiled_group_type, coalesced_group_type };

// Either the whole block, or some lanes of one warp.
class thread_group {
public:
    PM_INLINE thread_group(group_type type, uint32_t lanes, uint32_t rank = 0, uint32_t groups = 1)
        : type_(type), lanes_(lanes), rank_(rank), groups_(groups) {}
    PM_INLINE group_type get_type() const { return type_; }
    PM_INLINE uint32_t size() const { return is_block() ? blockDim.x * blockDim.y * blockDim.z : count(lanes_); }
    PM_INLINE uint32_t num_threads() const { return size(); }
    PM_INLINE uint32_t thread_rank() const {
        if (!is_block()) return count(lanes_ & lanemask_lt());
        return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    }
    PM_INLINE uint32_t meta_group_rank() const { return rank_; }
    PM_INLINE uint32_t meta_group_size() const { return groups_; }
    // The lanes of a warp run together, which the checks learn from a warp operation.
    PM_INLINE void sync() const {
        if (is_block()) asc_syncthreads();
        else asc_threadfence_block(), asc_activemask();
    }

    template <typename T> PM_INLINE T shfl(T value, uint32_t rank) const {
        return asc_shfl(value, lane_of(rank % size()));
    }
    template <typename T> PM_INLINE T shfl_up(T value, uint32_t distance) const {
        return shfl(value, distance <= thread_rank() ? thread_rank() - distance : thread_rank());
    }
    template <typename T> PM_INLINE T shfl_down(T value, uint32_t distance) const {
        return shfl(value, distance < size() - thread_rank() ? thread_rank() + distance : thread_rank());
    }
    template <typename T> PM_INLINE T shfl_xor(T value, uint32_t bits) const {
        return shfl(value, thread_rank() ^ bits);
    }
    PM_INLINE int any(int predicate) const { return (asc_ballot(predicate) & lanes_) != 0; }
    PM_INLINE int all(int predicate) const { return (asc_ballot(predicate) & lanes_) == lanes_; }
    PM_INLINE uint32_t ballot(int predicate) const {
        uint32_t by_lane = asc_ballot(predicate), by_rank = 0, rank = 0;
        for (uint32_t rest = lanes_; rest; rest &= rest - 1) by_rank |= (uint32_t)!!(by_lane & rest & -rest) << rank++;
        return by_rank;
    }

    PM_INLINE thread_group __tile(uint32_t threads) const {
        const uint32_t rank = thread_rank() / threads, groups = (size() + threads - 1) / threads;
        if (is_block()) {
            const uint32_t lanes = ~0u >> (warpSize - threads) << (laneid() & -threads);
            return {group_type::tiled_group_type, lanes, rank, groups};
        }
        const uint32_t lanes = lanes_from(rank * threads) & ~lanes_from((rank + 1) * threads);
        return {type_, lanes, rank, groups};
    }
    PM_INLINE thread_group __agreeing(bool predicate) const {
        const uint32_t holding = asc_ballot(predicate);
        return {group_type::coalesced_group_type, lanes_ & (predicate ? holding : ~holding), predicate, 2};
    }

private:
    group_type type_;
    uint32_t lanes_, rank_, groups_;

    PM_INLINE bool is_block() const { return type_ == group_type::thread_block_type; }
    PM_INLINE static uint32_t count(uint32_t lanes) { return __builtin_popcount(lanes); }
    PM_INLINE uint32_t lanes_from(uint32_t rank) const {
        uint32_t lanes = lanes_;
        while (rank--) lanes &= lanes - 1;
        return lanes;
    }
    PM_INLINE uint32_t lane_of(uint32_t rank) const { return __builtin_ctz(lanes_from(rank)); }
};
using tiled_group = thread_group;
using coalesced_group = thread_group;

struct thread_block : thread_group {
    PM_INLINE thread_block() : thread_group(group_type::thread_block_type, ~0u) {}
    PM_INLINE static void sync() { asc_syncthreads(); }
    PM_INLINE static dim3 group_index() { return {blockIdx.x, blockIdx.y, blockIdx.z}; }
    PM_INLINE static dim3 thread_index() { return {threadIdx.x, threadIdx.y, threadIdx.z}; }
    PM_INLINE static dim3 dim_threads() { return {blockDim.x, blockDim.y, blockDim.z}; }
    PM_INLINE static dim3 group_dim() { return dim_threads(); }
};

template <unsigned threads, typename Parent = void> struct thread_block_tile : thread_group {
    static_assert(threads && warpSize % threads == 0, "a tile has 1, 2, 4, 8, 16 or 32 threads");
    PM_INLINE thread_block_tile(const thread_group& tile) : thread_group(tile) {}
    static constexpr uint32_t size() { return threads; }
    static constexpr uint32_t num_threads() { return threads; }
};

PM_INLINE thread_block this_thread_block() { return {}; }
PM_INLINE coalesced_group coalesced_threads() { return {group_type::coalesced_group_type, asc_activemask()}; }
PM_INLINE thread_group tiled_partition(const thread_group& parent, unsigned threads) { return parent.__tile(threads); }
template <unsigned threads, typename Parent>
PM_INLINE thread_block_tile<threads, Parent> tiled_partition(const Parent& parent) { return parent.__tile(threads); }
PM_INLINE coalesced_group binary_partition(const thread_group& parent, bool side) { return parent.__agreeing(side); }
}
