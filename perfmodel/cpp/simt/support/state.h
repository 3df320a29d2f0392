// The state of a launch's threads.
#pragma once
#include "support.cpp"
#include "threads_protocol.h"

#define HOT inline __attribute__((always_inline))

constexpr Word LINE_BYTES = 128, MOST_POSITION_WORDS = 32, SAMPLED_ACCESSES = 64, MOST_POSITIONS = 4096;

template <typename T> T* zeroed(Word count = 1) { return (T*)calloc(count ? count : 1, sizeof(T)); }
template <typename T> T least(T a, T b) { return a < b ? a : b; }
template <typename T> T most(T a, T b) { return a < b ? b : a; }

// The latest read or write of some bytes. A time of zero means that there was none. `sharing` is the greatest
// `Distance` to the earlier ones that it stands for too.
struct Touch {
    Word time : 20, block : 16, thread : 11, kind : 3, sharing : 2, site : 12;
};
constexpr Word LAST_TIME = (1 << 20) - 1, LAST_SITE = (1 << 12) - 1;

// A bit for each byte that the running call has used in one way, and a bit for each line that has any.
struct Footprint {
    Word *bytes, *lines, first_line, end_line, farthest_line;
};

// UB, or one array in GM.
struct Space {
    Word index, size, *description;
    bool is_writable, starts_undefined, was_read_unwritten, has_lost_stores;
    Space* owner;  // The space that keeps the touches of these bytes.
    Word shift;    // A touch covers 1 << shift bytes, as few as the narrowest access so far.
    Touch *reads, *writes;
    Footprint footprints[GmUse::COUNT];
    Word *fetched_lines, *dirtied_lines, *probed_lines;
    unsigned* cache_stamps;
    float* atomic_turns;  // These two are for each line.
};

// One instruction of the running warp. `position` is the number of accesses that its first lane had made before it.
struct Sample {
    unsigned lanes, trip;
    Word position, places[LANES];
};

// Python's tables, as `ThreadCode` describes them.
struct SiteTraits {
    Word trips, bypasses_cache, load_group;
};
struct BlockWeight {
    Word outer, instructions[INSTRUCTION_KINDS];
};

// How often each lane of the running warp has run a basic block: in all, and in each trip of the loop around it.
// Generated code counts both. The last of `in_trip` takes all the later trips.
struct BlockRuns {
    unsigned total[LANES], in_trip[SAMPLED_TRIPS + 1][LANES];
    unsigned busiest;
    float divergence;
    unsigned padding[LANES - 2];
};

// One load, store or atomic operation in the code.
struct AccessSite {
    Word number;  // In `Threads::used_sites`, from 1.
    Word located, width;
    bool writes, is_atomic;
    bool precedes_atomic;  // A thread went on to update atomically what it read here.
    // For the warp that is running: how often each lane came here, which trip each is in, and samples of some trips.
    unsigned occurrences[LANES], *trips;
    Sample* samples;
    Word taken_samples, lowest, highest;
};

// An instruction that uses GM. `next` is the number, from 1, of the next request at the same position.
struct Request {
    AccessSite* site;
    Word warp, trip, lines;
    float weight;
    Word first_line, next;
};

// What the accesses of a block are ordered by. Times count its barriers, warp operations and fences.
struct BlockOrder {
    Word time, barrier, released, released_in_block, settled;
    bool has_acquired;
};

// A stack, and the variables of the thread that runs on it.
struct Fiber {
    Byte *stack, *limit, *top;
    Fiber* next_free;
    List<Variable> variables;
    List<Byte> bytes, shadows;
};

struct Block;

struct Thread {
    // Generated code reaches the first four directly.
    unsigned* block_counts;  // Its lane's column of `Threads::block_runs`.
    Byte* blocks_run;
    Word depth;  // Of `position`.
    unsigned built_ins[BUILT_INS][3];

    Block* block;
    Word number, last_read;
    Fiber* fiber;
    void* resume_at;
    Word synced;  // The time of its latest warp operation.
    bool has_acquired;

    // Where it waits, and for a warp operation what it gives and gets.
    Word waits_at, operation, operand, value, shadow;
    Word* position;
    // To notice that it keeps reading one value.
    Word polled_pointer, polled_value, reads_since, patience, polls;
};

// The sets of lanes in each state. A lane that is in none has ended.
struct Warp {
    unsigned ready, giving_way, meeting, at_barrier, polling;
    float instructions, loads, misses, rounds;  // Since the last barrier.
    Word clock, awaited_group;
};

struct Threads;

// The block that one core is running.
struct Block {
    Threads* all;
    Core* core;
    void (*function)(Core*, Word);
    Word argument, index, size, warp_count, current_warp, phase_byte;
    unsigned built_ins[BUILT_INS][3];
    BlockOrder* order;
    void* home;
    Word changes, changes_seen, idle_passes, polled_array;
    double counts[ThreadCount::COUNT], stage_counts[MOST_STAGES][ThreadCount::COUNT];
    Word cache_lines;
    List<unsigned*> cached;  // The stamps of the lines in its data cache.
    List<Request> requests;
    Words requested_lines, first_requests, last_requests;
    Words ub_spans, gm_rows;
    Warp warps[MOST_THREADS / LANES];
    Thread threads[MOST_THREADS];
    Word positions[MOST_THREADS][MOST_POSITION_WORDS];
    Block* next_free;
};

// All the unordered accesses of two sites to one space, with the first as an example. Those of two cores are kept apart
// for each pair of calls, since flags between the cores may yet turn out to order them. `calls` count from 1.
struct Race {
    Word space, offset, harm, distance, count, sides[2][5], calls[2], cores[4];
};

struct Threads {
    Word *words, arrays, phase;
    Word* progress;  // The watchdog sees it. It rises when threads reach new lines, as no endless loop does for ever.
    bool has_fenced;
    Space *spaces, ub;
    List<Space*> used_spaces;
    AccessSite* sites;
    List<AccessSite*> used_sites, sites_in_turn;
    BlockOrder* orders;
    Word order_count;
    BlockRuns* block_runs;
    unsigned lane_accesses[LANES], cache_clock;
    float most_atomic_turns;
    Word stage_barriers[MOST_STAGES], *probed_misses;  // The second is for each core.
    Byte* blocks_run;
    Fiber* free_fibers;
    Block* free_blocks;
    List<Fiber*> fibers;
    List<Block*> blocks;
    Table race_numbers;
    List<Race> races;
    Words* records;  // For each core, the address of each of its calls' records. See `record_call`.
    Words* call_times;  // For each core, the time at which each of its calls began. A grid has none.
    Words fresh_tags, results;
    Word rows_left[2];  // For reads, and for writes.
};

inline SiteTraits& traits_of(Threads* all, AccessSite& site) {
    return ((SiteTraits*)all->words[ThreadsWord::SITE_TRAITS])[&site - all->sites];
}
inline BlockWeight& weight_of(Threads* all, Word basic_block) {
    return ((BlockWeight*)all->words[ThreadsWord::WEIGHTS])[basic_block];
}

inline Word thread_and_block(Thread* thread, Word problem) {
    return problem | thread->number << 8 | thread->block->index << 24;
}

[[noreturn]] RARE inline void fail_thread(Thread* thread, Word site, Word problem, Word a = 0, Word b = 0) {
    fail(thread->block->core, site, Problem::OF_THREAD, thread_and_block(thread, problem), a, b);
}
