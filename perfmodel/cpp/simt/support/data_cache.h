// The threads' data cache, for timing only. Warps run one after another here and side by side on the device, so their
// requests are collected until the next barrier, and then put through the cache in the order of each warp's progress.
#pragma once
#include "state.h"

// Lanes whose atomic operations go to one address take turns in L2, and so do all the requests for one line.
inline void count_contention(Block* block, Word* places, Word count, float weight) {
    Threads* all = block->all;
    Word turns = 1;
    for (Word i = 1, same = 1; i < count; i++) turns = most(turns, same = places[i] == places[i - 1] ? same + 1 : 1);
    Space& space = all->spaces[places[0] >> OFFSET_BITS];
    if (!space.atomic_turns) space.atomic_turns = zeroed<float>(space.size / LINE_BYTES + 1);
    float total = space.atomic_turns[offset_of(places[0]) / LINE_BYTES] += turns * weight;
    if (total > all->most_atomic_turns)
        block->counts[ThreadCount::CONTENDED_ATOMICS] += total - all->most_atomic_turns, all->most_atomic_turns = total;
}

inline void add_request(Block* block, Request request, Word position, Word* lines) {
    position = least(position, MOST_POSITIONS - 1);
    while (block->first_requests.size <= position) block->first_requests.add(0), block->last_requests.add(0);
    request.first_line = block->requested_lines.size;
    block->requested_lines.add(lines, request.lines), block->requests.add(request);
    Word &last = block->last_requests[position], number = block->requests.size;
    (last ? block->requests[last - 1].next : block->first_requests[position]) = number, last = number;
}

// For each line, the cache's clock when it came in, and below that whether it is dirty.
HOT unsigned& stamp_of(Threads* all, Word line) {
    constexpr Word LINE_BITS = OFFSET_BITS - __builtin_ctzll(LINE_BYTES);
    Space& space = all->spaces[line >> LINE_BITS];
    if (!space.cache_stamps) space.cache_stamps = zeroed<unsigned>(space.size / LINE_BYTES + 1);
    return space.cache_stamps[line & ((1ull << LINE_BITS) - 1)];
}

// The line that came in first is evicted first. A store takes a line without fetching it.
inline void serve_request(Block* block, Request& request, unsigned round_start) {
    Threads* all = block->all;
    AccessSite& site = *request.site;
    SiteTraits& traits = traits_of(all, site);
    Word moved = request.lines;
    bool waits = traits.bypasses_cache;
    for (Word i = 0; i < request.lines && !traits.bypasses_cache; i++) {
        unsigned& stamp = stamp_of(all, block->requested_lines[request.first_line + i]);
        bool is_held = (all->cache_clock - (stamp & ~1u)) / 2 < block->cache_lines;
        if (!is_held) stamp = all->cache_clock += 2;
        moved -= site.writes ? stamp & 1 : is_held;
        // A line that another warp has only just asked for is still on its way.
        waits |= int((stamp & ~1u) - round_start) > 0;
        stamp |= site.writes;
    }
    block->counts[site.writes ? ThreadCount::WRITTEN_LINES : ThreadCount::MISSED_LINES] += moved * request.weight;
    Warp& warp = block->warps[request.warp];
    Word group = traits.load_group << 32 | request.trip;
    if (waits && !site.writes && group != warp.awaited_group) warp.misses += request.weight, warp.awaited_group = group;
}

inline void serve_requests(Block* block) {
    for (Word number : block->first_requests)
        for (unsigned round_start = block->all->cache_clock; number; number = block->requests[number - 1].next)
            serve_request(block, block->requests[number - 1], round_start);
    block->requests.size = block->requested_lines.size = block->first_requests.size = block->last_requests.size = 0;
}

inline void empty_cache(Block* block) { block->all->cache_clock += 2 * block->cache_lines; }
