// How Python sets up a launch's threads, and collects what they found. Each list is returned after its length.
#pragma once
#include "accesses.h"

// The rows that a launch may keep, of reads and again of writes, beyond one for each array in each call.
constexpr Word TENSOR_BYTES_FOR_A_ROW = 64, SPARE_ROWS = 1 << 16;

EXPORT Threads* pm_new_threads(Word* launch, Word* words) {
    Threads* all = zeroed<Threads>();
    all->words = words, all->arrays = launch[LaunchWord::ARRAYS], all->spaces = zeroed<Space>(all->arrays);
    all->progress = launch + LaunchWord::ENDED;
    Word bytes = 0;
    for (Word index = 0; index < all->arrays; index++) {
        Word* own = (Word*)words[ThreadsWord::ARRAYS] + index * SpaceWord::COUNT;
        all->spaces[index] = {index,
                              own[SpaceWord::SIZE],
                              (Word*)own[SpaceWord::DESCRIPTION],
                              own[SpaceWord::WRITABLE] != 0,
                              own[SpaceWord::STARTS_UNDEFINED] != 0,
                              false,
                              false,
                              &all->spaces[own[SpaceWord::SAME_AS]]};
        bytes += own[SpaceWord::SIZE];
    }
    all->ub = {all->arrays, words[ThreadsWord::UB_BYTES], nullptr, true, false, false, false, &all->ub};
    all->rows_left[0] = all->rows_left[1] = bytes / TENSOR_BYTES_FOR_A_ROW + SPARE_ROWS;
    all->sites = zeroed<AccessSite>(words[ThreadsWord::ACCESS_SITES]);
    Word* grid = words + ThreadsWord::GRID_X;
    all->orders = zeroed<BlockOrder>(all->order_count = most(launch[LaunchWord::CORES], grid[0] * grid[1] * grid[2]));
    all->block_runs = zeroed<BlockRuns>(words[ThreadsWord::BASIC_BLOCKS]);
    all->blocks_run = zeroed<Byte>(words[ThreadsWord::BASIC_BLOCKS] + 8);
    all->probed_misses = zeroed<Word>(launch[LaunchWord::CORES]);
    all->records = zeroed<Words>(launch[LaunchWord::CORES]);
    all->call_times = zeroed<Words>(all->order_count);
    return all;
}

static void free_space(Space& space) {
    forget_touches(space), free(space.fetched_lines), free(space.dirtied_lines);
    free(space.cache_stamps), free(space.atomic_turns), free(space.probed_lines);
    for (Footprint& footprint : space.footprints) free(footprint.bytes), free(footprint.lines);
}

EXPORT void pm_free_threads(Threads* all, Word cores) {
    for (Word core = 0; core < cores; core++) {
        for (Word record : all->records[core]) free((void*)record);
        all->records[core].~Words(), all->call_times[core].~Words();
    }
    for (Word index = 0; index < all->arrays; index++) free_space(all->spaces[index]);
    for (AccessSite* site : all->used_sites) free(site->samples);
    for (Fiber* fiber : all->fibers) free(fiber->stack), fiber->~Fiber(), free(fiber);
    for (Block* block : all->blocks) block->~Block(), free(block);
    free_space(all->ub), free(all->spaces), free(all->sites), free(all->orders), free(all->block_runs),
        free(all->blocks_run), free(all->probed_misses), free(all->records), free(all->call_times);
    all->~Threads(), free(all);
}

template <typename Fill> Word* listed(Threads* all, Fill fill) {
    Words& results = all->results;
    results.size = 0, results.add(0);
    fill(results);
    results[0] = results.size - 1;
    return results.items;
}

inline Word counted_words(Threads* all) { return all->words[ThreadsWord::STAGES] * ThreadCount::COUNT; }

// For the call `number` of some cores: each one's counts, the length of the spans, the spans of all, and then all
// their rows, each after its core.
EXPORT Word* pm_thread_records(Threads* all, Word* cores, Word count, Word number) {
    return listed(all, [&](Words& results) {
        auto record = [&](Word position) { return (Word*)all->records[cores[position]][number]; };
        auto spans = [&](Word position) { return record(position) + 2 + counted_words(all); };
        for (Word at = 0; at < count; at++) results.add(record(at) + 2, counted_words(all));
        Word length = results.size;
        results.add(0);
        for (Word at = 0; at < count; at++)
            if (!at || *record(at) != *record(at - 1) || !same(spans(at), spans(at - 1), *record(at)))
                results.add(spans(at), *record(at));
        results[length] = results.size - length - 1;
        for (Word at = 0; at < count; at++)
            for (Word row = 0; row < record(at)[1]; row += GM_ROW_WORDS)
                results.add(cores[at]), results.add(spans(at) + *record(at) + row, GM_ROW_WORDS);
    });
}

EXPORT Word* pm_thread_races(Threads* all) {
    return listed(all,
                  [&](Words& results) { results.add((Word*)all->races.items, all->races.size * sizeof(Race) / 8); });
}

EXPORT Word* pm_thread_sites(Threads* all) {
    return listed(all, [&](Words& results) {
        for (AccessSite* site : all->used_sites) {
            Word words[] = {site->located, site->writes, site->precedes_atomic, site->lowest,
                            site->highest + site->width};
            results.add(words, 5);
        }
    });
}

EXPORT Word* pm_thread_arrays(Threads* all) {
    return listed(all, [&](Words& results) {
        for (Word index = 0; index < all->arrays; index++)
            results.add(all->spaces[index].was_read_unwritten), results.add(all->spaces[index].has_lost_stores);
    });
}
