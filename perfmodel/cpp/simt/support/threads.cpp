// The support code of a kernel that has threads: that of every kernel, and how threads are started and wait.
#include "results.h"

// Sets where in the program the thread is, from word `depth` on. See `simt/positions.py`.
EXPORT void pm_thread_position(Core* core, Word depth, Word* words, Word count) {
    Thread* me = core->thread;
    for (me->depth = depth; count-- && me->depth < MOST_POSITION_WORDS;) me->position[me->depth++] = *words++;
}

// The result's shadow is left in the core.
EXPORT Word pm_thread_warp(Core* core, Word site, Word operation, Word value, Word shadow, Word operand) {
    Thread* me = core->thread;
    me->operation = operation, me->value = value, me->shadow = shadow, me->operand = operand;
    suspend(me, site, &Warp::meeting);
    core->shadow = me->shadow;
    return me->value;
}

EXPORT void pm_thread_barrier(Core* core, Word site) { suspend(core->thread, site, &Warp::at_barrier); }

EXPORT void pm_thread_fence(Core* core, Word, Word reaches_grid) {
    Block* block = core->thread->block;
    Word time = advance_time(block);
    block->order->released_in_block = time;
    if (reaches_grid) block->order->released = time, block->all->has_fenced = true;
}

// Threads run before any time is known, so their clock counts instructions.
EXPORT Word pm_thread_clock(Core* core) {
    Thread* me = core->thread;
    Threads* all = me->block->all;
    Warp& warp = me->block->warps[me->number / LANES];
    Word count = warp.clock + Word(warp.instructions);
    for (Word index = 0; index < all->words[ThreadsWord::BASIC_BLOCKS]; index++)
        for (Word instructions : weight_of(all, index).instructions)
            count += all->block_runs[index].total[me->number % LANES] * instructions;
    return count;
}

EXPORT void pm_thread_before_call(Core* core) { before_pause(core->thread->block); }

// Generated code has made the quick part of these checks itself.
EXPORT Word pm_thread_check_divisor(Core* core, Word site, Word is_zero, Word shadow) {
    return pm_check_divisor(core, site, is_zero, shadow);
}
EXPORT Word pm_thread_check_shift(Core* core, Word site, Word amount, Word bits, Word shadow) {
    return pm_check_shift(core, site, amount, bits, shadow);
}
EXPORT void pm_thread_check_counter(Core* core, Word site, Word now, Word next, Word step) {
    pm_check_counter(core, site, now, next, step);
}

static Block* new_block(Threads* all) {
    Block* block = zeroed<Block>();
    all->blocks.add(block), block->all = all;
    for (Word number = 0; number < MOST_THREADS; number++) {
        Thread& thread = block->threads[number];
        thread.block = block, thread.number = number, thread.position = block->positions[number];
        thread.block_counts = all->block_runs->total + number % LANES, thread.blocks_run = all->blocks_run;
    }
    return block;
}

// Threads work on the real bytes, so the core's earlier commands must have run.
static Threads* catch_up(Core* core, Word site) {
    begin_entry(core, core->located(site) + Event::NEED_UB);
    wait_for_python(core);
    return (Threads*)core->launch->words[LaunchWord::THREADS];
}

static Block* begin_call(Threads* all, Core* core, Word function, Word argument, const Word* sizes) {
    Block* block = all->free_blocks ? all->free_blocks : new_block(all);
    all->free_blocks = block->next_free;
    block->core = core, block->function = (void (*)(Core*, Word))function, block->argument = argument;
    block->size = sizes[0] * sizes[1] * sizes[2], block->warp_count = (block->size + LANES - 1) / LANES;
    for (Word axis = 0; axis < 3; axis++)
        block->built_ins[1][axis] = sizes[axis], block->built_ins[2][axis] = 0, block->built_ins[3][axis] = 1;
    __builtin_memset(block->stage_counts, 0, sizeof block->stage_counts);
    block->ub_spans.size = block->gm_rows.size = 0;

    Word* own = (Word*)all->words[ThreadsWord::CORES] + core->index * ThreadCoreWord::COUNT;
    block->cache_lines = own[ThreadCoreWord::CACHE_BYTES] / LINE_BYTES;
    block->phase_byte = own[ThreadCoreWord::PHASE] % PHASES + 1;
    for (Word index = 0; all->phase < own[ThreadCoreWord::PHASE] && index < all->order_count; index++) {
        BlockOrder& order = all->orders[index];
        order = {order.time, order.barrier, 0, 0, order.time + 1};
    }
    all->phase = most(all->phase, own[ThreadCoreWord::PHASE]);
    return block;
}

// A record has the lengths of its two lists, its counts, and the lists.
static Word record_call(Block* block) {
    drain_footprints(block), add_to_stage(block, 0);
    Threads* all = block->all;
    Words& records = all->records[block->core->index];
    Word number = records.size;
    Word* record = zeroed<Word>(2 + counted_words(all) + block->ub_spans.size + block->gm_rows.size);
    records.add((Word)record);
    *record++ = block->ub_spans.size, *record++ = block->gm_rows.size;
    __builtin_memcpy(record, block->stage_counts, 8 * counted_words(all)), record += counted_words(all);
    __builtin_memcpy(record, block->ub_spans.items, 8 * block->ub_spans.size);
    __builtin_memcpy(record + block->ub_spans.size, block->gm_rows.items, 8 * block->gm_rows.size);
    block->next_free = all->free_blocks, all->free_blocks = block;
    return number;
}

// One block, which a kernel starts on its own core. Returns how many calls the core had made before.
EXPORT Word pm_run_threads(Core* core, Word site, Word function, Word argument, Word x, Word y, Word z) {
    Word sizes[] = {x, y, z}, context = core->context;
    Block* block = begin_call(catch_up(core, site), core, function, argument, sizes);
    block->built_ins[2][0] = core->block, block->built_ins[3][0] = core->launch->words[LaunchWord::BLOCKS];
    block->all->call_times[core->index].add(block->all->orders[core->index].time + 1);
    run_block(block, core->index);
    core->context = context;
    return record_call(block);
}

// This core's share of a grid. Each block finds the shared UB as undefined as the first did.
EXPORT Word pm_run_grid(Core* core, Word site, Word function, Word argument) {
    Threads* all = catch_up(core, site);
    Word* words = all->words;
    Block* block = begin_call(all, core, function, argument, words + ThreadsWord::BLOCK_X);
    Word *grid = words + ThreadsWord::GRID_X, shared = words[ThreadsWord::SHARED_BYTES];
    Words& fresh_tags = all->fresh_tags;
    if (!fresh_tags.size)
        __builtin_memcpy(fresh_tags.extend(shared / 8 + 1), (Byte*)core->words[CoreWord::UB_TAGS], shared);
    for (Word index = core->index; index < grid[0] * grid[1] * grid[2];
         index += core->launch->words[LaunchWord::CORES]) {
        for (Word axis = 0, rest = index; axis < 3; rest /= grid[axis++])
            block->built_ins[2][axis] = rest % grid[axis], block->built_ins[3][axis] = grid[axis];
        __builtin_memcpy((Byte*)core->words[CoreWord::UB_TAGS], fresh_tags.items, shared);
        run_block(block, index);
        ++*all->progress;
    }
    core->context = 0;
    return record_call(block);
}
