// What timing needs. Lanes run one after another, so a warp's instructions are put together when its turn ends. What
// its lanes do in the same trip of a loop, they are taken to do together.
#pragma once
#include "data_cache.h"

constexpr Word UB_WORD_BYTES = 8, UB_SUBBANKS = 32;

RARE inline void first_use(Threads* all, AccessSite& site, Word located, Word width, bool writes, bool is_atomic) {
    all->used_sites.add(&site);
    site.number = all->used_sites.size, site.located = located, site.width = width, site.writes = writes,
    site.is_atomic = is_atomic;
    site.samples = zeroed<Sample>(SAMPLED_ACCESSES), site.lowest = -1;
    Word trips = traits_of(all, site).trips;
    site.trips = trips == NO_BLOCK ? site.occurrences : all->block_runs[trips].total;
}

// A place is the index of a space, and below it an offset. Each sample is of the first trip that comes to it.
HOT void count_access(Thread* me, AccessSite& site, Space& space, Word offset) {
    Threads* all = me->block->all;
    if (!site.taken_samples) all->sites_in_turn.add(&site);
    Word lane = me->number % LANES, trip = site.trips[lane], position = all->lane_accesses[lane]++;
    Sample& sample = site.samples[trip % SAMPLED_ACCESSES];
    site.occurrences[lane]++;
    if (!sample.lanes)
        site.taken_samples |= 1ull << trip % SAMPLED_ACCESSES, sample.trip = trip, sample.position = position;
    if (sample.trip == trip) sample.lanes |= 1u << lane, sample.places[lane] = space.index << OFFSET_BITS | offset;
}

// Removes repeated numbers, and returns how many are left.
inline Word distinct(Word* numbers, Word count) {
    Word kept = 0, highest = 0;
    for (Word i = 0; i < count; i++) {
        Word earlier = numbers[i] > highest ? 0 : kept;
        while (earlier && numbers[earlier - 1] != numbers[i]) earlier--;
        if (!earlier) highest = most(highest, numbers[kept++] = numbers[i]);
    }
    return kept;
}

// Lanes that want different words of one subbank take turns.
inline Word ub_passes(AccessSite& site, Word* places, Word count) {
    Word passes = 0;
    Byte wanted[UB_SUBBANKS] = {};
    for (Word i = 0; i < count; i++) places[i] /= UB_WORD_BYTES;
    count = distinct(places, count);
    for (Word i = 0; i < count; i++)
        for (Word word = 0; word * UB_WORD_BYTES < least<Word>(site.width, 32); word++)
            passes = most<Word>(passes, ++wanted[(places[i] + word) % UB_SUBBANKS]);
    return passes;
}

// A sample stands for `weight` instructions of the warp.
inline void count_sample(Block* block, AccessSite& site, Sample& sample, float weight) {
    Word *places = sample.places, count = 0;
    double* counts = block->counts;
    for (unsigned lanes = sample.lanes; lanes; lanes &= lanes - 1) {
        Word place = places[count++] = places[__builtin_ctz(lanes)];
        site.lowest = least(site.lowest, place), site.highest = most(site.highest, place);
    }
    bool is_in_ub = places[0] >> OFFSET_BITS == block->all->ub.index;
    counts[is_in_ub ? ThreadCount::UB_INSTRUCTIONS : ThreadCount::GM_INSTRUCTIONS] += weight;
    if (site.is_atomic) {
        counts[is_in_ub ? ThreadCount::UB_ATOMICS : ThreadCount::GM_ATOMICS] += count * weight;
        if (!is_in_ub) count_contention(block, places, count, weight);
    } else if (is_in_ub) {
        counts[ThreadCount::UB_PASSES] += ub_passes(site, places, count) * weight;
    } else {
        // A pointer that a thread has chosen may be to UB in some lanes and to GM in others.
        Word lines = 0;
        for (Word i = 0; i < count; i++)
            if (places[i] >> OFFSET_BITS != block->all->ub.index) places[lines++] = places[i] / LINE_BYTES;
        lines = distinct(places, lines);
        counts[site.writes ? ThreadCount::STORED_LINES : ThreadCount::LOADED_LINES] += lines * weight;
        add_request(block, {&site, block->current_warp, sample.trip, lines, weight}, sample.position, places);
    }
}

inline void count_site(Block* block, Warp& warp, AccessSite& site) {
    Word accesses = 0, sampled = 0;
    for (unsigned own : site.occurrences) accesses += own;
    for (Word taken = site.taken_samples; taken; taken &= taken - 1)
        sampled += __builtin_popcount(site.samples[__builtin_ctzll(taken)].lanes);
    float weight = float(accesses) / sampled, instructions = weight * __builtin_popcountll(site.taken_samples);
    for (Word& taken = site.taken_samples; taken; taken &= taken - 1) {
        Sample& sample = site.samples[__builtin_ctzll(taken)];
        count_sample(block, site, sample, weight), sample.lanes = 0;
    }
    warp.instructions += instructions, warp.loads += site.writes ? 0 : instructions;
    block->counts[ThreadCount::THREAD_INSTRUCTIONS] += accesses;
    __builtin_memset(site.occurrences, 0, sizeof site.occurrences);
}

HOT unsigned highest_of(const unsigned* lanes) {
    unsigned highest = 0;
    for (Word lane = 0; lane < LANES; lane++) highest = most(highest, lanes[lane]);
    return highest;
}

// How many times as often the warp ran a block as its busiest lane did, since different lanes ran it in different trips.
inline float divergence_of(BlockRuns& runs, BlockRuns& outer) {
    unsigned of_warp = 0, of_lanes[LANES] = {};
    Word trips = least<Word>(outer.busiest, SAMPLED_TRIPS);
    for (Word trip = 0; trip <= trips; trip++) {
        unsigned* lanes = runs.in_trip[trip];
        if (trip < SAMPLED_TRIPS) {
            of_warp += highest_of(lanes);
            for (Word lane = 0; lane < LANES; lane++) of_lanes[lane] += lanes[lane];
        }
        __builtin_memset(lanes, 0, sizeof of_lanes);
    }
    return (of_warp ? float(of_warp) / highest_of(of_lanes) : 1) * (outer.busiest ? outer.divergence : 1);
}

// A block comes after the one whose trips it is counted by.
inline void count_runs(Block* block, Warp& warp, Word index) {
    Threads* all = block->all;
    BlockWeight& weight = weight_of(all, index);
    BlockRuns& runs = all->block_runs[index];
    Word of_threads = 0;
    for (unsigned own : runs.total) of_threads += own;
    runs.busiest = highest_of(runs.total), __builtin_memset(runs.total, 0, sizeof runs.total);
    runs.divergence = weight.outer == NO_BLOCK ? 1 : divergence_of(runs, all->block_runs[weight.outer]);
    double of_warp = least<double>(runs.busiest * runs.divergence, of_threads), size = 0;
    for (Word kind = 0; kind < INSTRUCTION_KINDS; kind++)
        block->counts[kind] += of_warp * weight.instructions[kind], size += weight.instructions[kind];
    warp.instructions += of_warp * size, block->counts[ThreadCount::THREAD_INSTRUCTIONS] += of_threads * size;
}

inline void end_turn(Block* block) {
    Threads* all = block->all;
    Warp& warp = block->warps[block->current_warp];
    auto for_blocks_run = [&](auto visit) {
        for (Word group = 0; 8 * group < all->words[ThreadsWord::BASIC_BLOCKS]; group++)
            for (Word flags = ((Word*)all->blocks_run)[group]; flags; flags &= flags - 1)
                visit(8 * group + __builtin_ctzll(flags) / 8);
    };
    for_blocks_run([&](Word index) { count_runs(block, warp, index); });
    for_blocks_run([&](Word index) { all->block_runs[index].busiest = all->blocks_run[index] = 0; });
    for (AccessSite* site : all->sites_in_turn) {
        warp.rounds = most<float>(warp.rounds, highest_of(site->occurrences));
        count_site(block, warp, *site);
    }
    all->sites_in_turn.size = 0, __builtin_memset(all->lane_accesses, 0, sizeof all->lane_accesses);
}

// Moves the running counts to those of a stage.
inline void add_to_stage(Block* block, Word stage) {
    for (Word index = 0; index < ThreadCount::COUNT; index++)
        block->stage_counts[stage][index] += block->counts[index], block->counts[index] = 0;
}

// A stage is the code up to one barrier, or up to the block's end, for which `barrier` is zero.
inline void end_stage(Block* block, Word barrier) {
    serve_requests(block);
    float instructions = 0, loads = 0, misses = 0, rounds = 0;
    double* counts = block->counts;
    for (Warp* warp = block->warps; warp < block->warps + block->warp_count; warp++) {
        instructions = most(instructions, warp->instructions), loads = most(loads, warp->loads);
        misses = most(misses, warp->misses), rounds = most(rounds, warp->rounds);
        counts[ThreadCount::WARP_INSTRUCTIONS] += warp->instructions, warp->clock += warp->instructions;
        warp->instructions = warp->loads = warp->misses = warp->rounds = 0, warp->awaited_group = -1;
    }
    counts[barrier ? ThreadCount::BARRIERS : ThreadCount::BLOCKS]++, counts[ThreadCount::WARPS] += block->warp_count;
    counts[ThreadCount::LONGEST_WARP_INSTRUCTIONS] += instructions, counts[ThreadCount::LONGEST_WARP_LOADS] += loads;
    counts[ThreadCount::LONGEST_WARP_MISSES] += misses, counts[ThreadCount::ROUNDS] += rounds;

    Word stage = 0, *barriers = block->all->stage_barriers, last = block->all->words[ThreadsWord::STAGES] - 1;
    while (barrier && stage < last && barriers[++stage] && barriers[stage] != barrier) {}
    if (!barriers[stage]) barriers[stage] = barrier;
    add_to_stage(block, stage);
}
