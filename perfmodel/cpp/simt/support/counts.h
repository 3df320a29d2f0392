// What timing needs. Lanes run one after another, so a warp's instructions are put together when its turn ends.
// The nth time that each lane runs a basic block or makes an access counts as one instruction of the warp.
#pragma once
#include "state.h"

constexpr Word UB_WORD_BYTES = 8, UB_SUBBANKS = 32;

RARE inline void first_use(Threads* all, AccessSite& site, Word located, Word width, bool writes, bool is_atomic) {
    all->used_sites.add(&site);
    site.number = all->used_sites.size, site.located = located, site.width = width, site.writes = writes,
    site.is_atomic = is_atomic;
    site.places = (Word(*)[LANES])zeroed<Word>(SAMPLED_ACCESSES * LANES), site.lowest = -1;
}

// A place is the index of a space, and below it an offset.
HOT void count_access(Thread* me, AccessSite& site, Space& space, Word offset) {
    if (!site.is_in_turn) site.is_in_turn = true, me->block->all->sites_in_turn.add(&site);
    Word lane = me->number % LANES, occurrence = site.occurrences[lane]++;
    if (occurrence < SAMPLED_ACCESSES) site.places[occurrence][lane] = space.index << OFFSET_BITS | offset;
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

// Lanes that want different words of one subbank take turns. So do atomic operations on one word.
inline Word ub_passes(AccessSite& site, Word* places, Word count) {
    Word passes = 0;
    Byte wanted[UB_SUBBANKS] = {};
    for (Word i = 0; i < count; i++) places[i] /= UB_WORD_BYTES;
    if (!site.is_atomic) count = distinct(places, count);
    for (Word i = 0; i < count; i++)
        for (Word word = 0; word * UB_WORD_BYTES < least<Word>(site.width, 32); word++)
            passes = most<Word>(passes, ++wanted[(places[i] + word) % UB_SUBBANKS]);
    return passes;
}

inline void count_site(Block* block, Warp& warp, AccessSite& site) {
    Word instructions = 0, passes = 0, lines = 0, in_ub = 0, *counts = block->counts;
    for (unsigned own : site.occurrences) instructions = most<Word>(instructions, own);
    Word sampled = least(instructions, SAMPLED_ACCESSES);
    for (Word occurrence = 0; occurrence < sampled; occurrence++) {
        Word places[LANES], count = 0;
        for (Word lane = 0; lane < LANES; lane++)
            if (site.occurrences[lane] > occurrence) {
                Word place = places[count++] = site.places[occurrence][lane];
                site.lowest = least(site.lowest, place), site.highest = most(site.highest, place);
            }
        if (places[0] >> OFFSET_BITS == block->all->ub.index) {
            in_ub++, passes += ub_passes(site, places, count);
        } else {
            for (Word i = 0; i < count; i++) places[i] /= LINE_BYTES;
            lines += site.is_atomic ? count : distinct(places, count);
        }
    }
    auto scaled = [&](Word sum) { return sum * instructions / sampled; };
    counts[ThreadCount::UB_INSTRUCTIONS] += scaled(in_ub), counts[ThreadCount::UB_PASSES] += scaled(passes);
    counts[ThreadCount::GM_INSTRUCTIONS] += scaled(sampled - in_ub);
    counts[site.is_atomic ? ThreadCount::GM_ATOMICS
           : site.writes  ? ThreadCount::STORED_LINES
                          : ThreadCount::LOADED_LINES] += scaled(lines);
    if (!site.writes) warp.gm_loads += scaled(sampled - in_ub);
    __builtin_memset(site.occurrences, 0, sizeof site.occurrences), site.is_in_turn = false;
}

inline void end_turn(Block* block) {
    Threads* all = block->all;
    Warp& warp = block->warps[block->current_warp];
    Word* weights = (Word*)all->words[ThreadsWord::WEIGHTS];
    for (Word group = 0; 8 * group < all->words[ThreadsWord::BASIC_BLOCKS]; group++)
        for (Word& flags = ((Word*)all->blocks_run)[group]; flags; flags &= flags - 1) {
            Word index = 8 * group + __builtin_ctzll(flags) / 8, sum = 0;
            unsigned *runs = all->block_counts + index * LANES, highest = 0;
            for (Word lane = 0; lane < LANES; lane++)
                highest = most(highest, runs[lane]), sum += runs[lane], runs[lane] = 0;
            warp.instructions += highest * weights[index];
            block->counts[ThreadCount::THREAD_INSTRUCTIONS] += sum * weights[index];
        }
    for (AccessSite* site : all->sites_in_turn) count_site(block, warp, *site);
    all->sites_in_turn.size = 0;
}

inline void count_block(Block* block) {
    Word instructions = 0, gm_loads = 0, *counts = block->counts;
    for (Warp* warp = block->warps; warp < block->warps + block->warp_count; warp++) {
        counts[ThreadCount::WARP_INSTRUCTIONS] += warp->instructions;
        instructions = most(instructions, warp->instructions), gm_loads = most(gm_loads, warp->gm_loads);
    }
    counts[ThreadCount::BLOCKS]++, counts[ThreadCount::WARPS] += block->warp_count;
    counts[ThreadCount::LONGEST_WARP_INSTRUCTIONS] += instructions, counts[ThreadCount::LONGEST_WARP_LOADS] += gm_loads;
}
