// A barrier between two groups of cores. It is counters in GM, which copies add to and scalar code polls.
#pragma once

namespace AscendC {
enum class PipeMode : uint8_t { SCALAR_MODE, MTE3_MODE, MAX };

// Each core polls a copy of its counter in a line of its own. The workspace must start as zeros.
template <PipeMode mode> class GroupBarrier {
public:
    PM_INLINE GroupBarrier(GM_ADDR workspace, uint32_t arriving, uint32_t waiting)
        : workspace_(workspace), arriving_(arriving), waiting_(waiting),
          ones_(TPosition::VECCALC, TOTAL_UB_SIZE - MOST_CORES * ONE_BLK_SIZE, MOST_CORES * PER_BLOCK) {
        if constexpr (mode != PipeMode::MTE3_MODE) __pm_unsupported("a GroupBarrier in another mode than MTE3_MODE");
        if (lines() > MOST_CORES) pm::fail("out_of_bounds", "a group of a GroupBarrier has at most 50 cores");
        for (uint32_t at = 0; at < lines() * PER_BLOCK; at++) ones_.SetValue(at, at % PER_BLOCK == 0);
    }
    PM_INLINE void Arrive(uint32_t index) {
        if (rounds_) await(RELEASES, index, rounds_ * waiting_);
        count(ARRIVALS), rounds_++, has_arrived_ = true;
    }
    PM_INLINE void Wait(uint32_t index) {
        rounds_ += !has_arrived_, has_arrived_ = false;
        await(ARRIVALS, index, rounds_ * arriving_), count(RELEASES);
    }
    uint64_t GetWorkspaceLen() const { return lines() * LINE_BYTES; }

private:
    static constexpr uint32_t MOST_CORES = 50, LINE_BYTES = 512, PER_BLOCK = ONE_BLK_SIZE / sizeof(int32_t);
    static constexpr uint32_t ARRIVALS = 0, RELEASES = 64;  // Where each counter lies in a line.
    GM_ADDR workspace_;
    uint32_t arriving_, waiting_, rounds_ = 0;
    bool has_arrived_ = false;
    LocalTensor<int32_t> ones_;

    uint32_t lines() const { return max(arriving_, waiting_); }
    PM_INLINE void await(uint32_t counter, uint32_t index, uint32_t least) const {
        auto* own = (__gm__ uint32_t*)(workspace_ + index * LINE_BYTES + counter);
        do dcci(own, SINGLE_CACHE_LINE);
        while (*own < least);
    }
    PM_INLINE void count(uint32_t counter) const {
        const TEventID id = GetTPipePtr()->FetchEventID(HardEvent::S_MTE3);
        SetFlag<HardEvent::S_MTE3>(id), WaitFlag<HardEvent::S_MTE3>(id);
        // The vendor's class has no barrier here, and relies on this copy staying behind the core's earlier ones.
        PipeBarrier<PIPE_MTE3>();
        SetAtomicAdd<int32_t>();
        DataCopy(__tensor_at<int32_t>(workspace_ + counter, 0), ones_,
                 DataCopyParams(lines(), 1, 0, LINE_BYTES / ONE_BLK_SIZE - 1));
        SetAtomicNone();
    }
};
}
