// The threads' data cache, for timing only. Warps run one after another here and side by side on the device, so their
// requests are collected until the next barrier, and then put through the cache in the order of each warp's progress.
#pragma once
#include "state.h"

// A line's number has the index of its space above these bits.
constexpr Word LINE_BITS = OFFSET_BITS - __builtin_ctzll(LINE_BYTES), LINE_MASK = (1ull << LINE_BITS) - 1;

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

// For each line, the cache's clock when it came in, or zero if the cache lacks it.
HOT unsigned& stamp_of(Threads* all, Word line) {
    Space& space = all->spaces[line >> LINE_BITS];
    if (!space.cache_stamps) space.cache_stamps = zeroed<unsigned>(space.size / LINE_BYTES + 1);
    return space.cache_stamps[line & LINE_MASK];
}

// A full cache evicts a line at random. The clock is the seed, so that every run chooses alike.
HOT void take_in(Block* block, unsigned& stamp) {
    stamp = ++block->all->cache_clock;
    if (block->cached.size < block->cache_lines) return block->cached.add(&stamp);
    if (!block->cache_lines) return void(stamp = 0);
    Word mixed = stamp * 0x9E3779B97F4A7C15;
    unsigned*& evicted = block->cached[((mixed ^ mixed >> 29) * 0xBF58476D1CE4E5B9 >> 32) * block->cache_lines >> 32];
    *evicted = 0, evicted = &stamp;
}

// The first lines that each core asks L2 for show how many of all requests are for lines that no core has just used.
inline void probe_l2(Block* block, Word line) {
    Threads* all = block->all;
    if (all->probed_misses[block->core->index] == all->words[ThreadsWord::PROBED_MISSES]) return;
    all->probed_misses[block->core->index]++, block->counts[ThreadCount::PROBED_LINES]++;
    Space& space = all->spaces[line >> LINE_BITS];
    if (!space.probed_lines) space.probed_lines = zeroed<Word>(space.size / LINE_BYTES / 64 + 1);
    Word &bits = space.probed_lines[(line & LINE_MASK) / 64], bit = 1ull << line % 64;
    block->counts[ThreadCount::NEW_PROBED_LINES] += !(bits & bit), bits |= bit;
}

// A store takes its lines in without fetching them.
inline void serve_request(Block* block, Request& request, unsigned round_start) {
    SiteTraits& traits = traits_of(block->all, *request.site);
    Word missed = 0;
    bool waits = false;
    for (Word i = 0; i < request.lines; i++) {
        Word line = block->requested_lines[request.first_line + i];
        unsigned& stamp = stamp_of(block->all, line);
        if (stamp && !traits.bypasses_cache) {
            // A line that another warp has only just asked for is still on its way.
            waits |= int(stamp - round_start) > 0;
            continue;
        }
        if (!traits.bypasses_cache) take_in(block, stamp);
        if (!request.site->writes) missed++, probe_l2(block, line);
    }
    if (request.site->writes) return;
    block->counts[ThreadCount::MISSED_LINES] += missed * request.weight;
    Warp& warp = block->warps[request.warp];
    Word group = traits.load_group << 32 | request.trip;
    if ((waits || missed) && group != warp.awaited_group) warp.misses += request.weight, warp.awaited_group = group;
}

inline void serve_requests(Block* block) {
    for (Word number : block->first_requests)
        for (unsigned round_start = block->all->cache_clock; number; number = block->requests[number - 1].next)
            serve_request(block, block->requests[number - 1], round_start);
    block->requests.size = block->requested_lines.size = block->first_requests.size = block->last_requests.size = 0;
}

inline void empty_cache(Block* block) {
    for (unsigned* stamp : block->cached) *stamp = 0;
    block->cached.size = 0;
}
