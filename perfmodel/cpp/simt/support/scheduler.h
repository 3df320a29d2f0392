// Runs the threads of a block, warp by warp and lane by lane. A thread runs until it ends or must wait for others.
// Only a thread that waits keeps a stack of its own; otherwise the next one starts on the same stack.
#pragma once
#include "counts.h"
#include "footprints.h"
#include "warps.h"

// Each is beyond the frame of the largest function. The odd size keeps the tops of the stacks in different sets of
// the host's cache.
constexpr Word FIBER_BYTES = (1 << 16) + 320, FIBER_MARGIN = 1 << 15, USUAL_STACK_BYTES = 768;
constexpr Word ACCESSES_IN_A_ROW = 32, READS_OF_A_POLL = 64, IDLE_PASSES_OF_A_STALL = 1024;

// Other cores use the launch's counters and footprints too, so a block takes its part before it lets them run.
inline void before_pause(Block* block) { end_turn(block), drain_footprints(block); }

// A thread that has ended holds no barrier up. The vendor's manual says that it does, and its operators rely on it not.
RARE inline void report_missed_barrier(Thread* waiting, Thread* other) {
    Core* core = waiting->block->core;
    core->context = 0;
    if (other->waits_at) fail_thread(waiting, waiting->waits_at, ThreadProblem::BARRIER_MISSED, other->waits_at);
    warn_once(core, waiting->waits_at, Problem::OF_THREAD, ThreadProblem::BARRIER_MISSED, 0);
}

inline void pass_barrier(Block* block, Thread* waiting) {
    bool has_acquired = false;
    for (Thread* thread = block->threads; thread < block->threads + block->size; thread++) {
        if (thread->waits_at != waiting->waits_at) report_missed_barrier(waiting, thread);
        has_acquired |= thread->has_acquired;
    }
    for (Word number = 0; has_acquired && number < block->size; number++) block->threads[number].has_acquired = true;
    for (Warp* warp = block->warps; warp < block->warps + block->warp_count; warp++)
        warp->ready = warp->at_barrier, warp->at_barrier = 0;
    Word time = advance_time(block);
    block->order->barrier = time, end_stage(block, waiting->waits_at);
}

// If no thread of the block has changed anything since they last polled, they are waiting for another core.
inline void poll_again(Block* block) {
    for (Warp* warp = block->warps; warp < block->warps + block->warp_count; warp++)
        warp->ready = warp->polling, warp->polling = 0;
    block->idle_passes = block->changes == block->changes_seen ? block->idle_passes + 1 : 0;
    block->changes_seen = block->changes, serve_requests(block);
    if (!block->idle_passes || block->polled_array == block->all->ub.index) return;
    before_pause(block);
    begin_entry(block->core, Event::NEED_GM), block->core->log.add(block->polled_array);
    wait_for_python(block->core);
}

// Returns whether any thread has yet to end.
inline bool start_next_pass(Block* block) {
    Thread* waiting = nullptr;
    for (Word index = block->warp_count; index--;) {
        Warp& warp = block->warps[index];
        if (warp.polling) return poll_again(block), true;
        if (warp.at_barrier) waiting = &block->threads[index * LANES + __builtin_ctz(warp.at_barrier)];
    }
    if (waiting) pass_barrier(block, waiting);
    return waiting;
}

// A warp operation waits for the lanes that poll, unless it seems to be what they are waiting for.
inline bool let_lanes_meet(Block* block, Warp& warp) {
    Thread* lanes = &block->threads[block->current_warp * LANES];
    unsigned active = earliest_lanes(lanes, warp.meeting);
    bool can_wait =
        lanes[__builtin_ctz(active)].operation != WarpOperation::MEET && block->idle_passes < IDLE_PASSES_OF_A_STALL;
    if (warp.polling && can_wait) return false;
    carry_out(block, lanes, active);
    warp.meeting &= ~active, warp.ready = active;
    return true;
}

// A block has more stacks than the host's nearest cache can hold.
HOT void prefetch_stack(Byte* lowest) {
    for (Word offset = 0; offset < USUAL_STACK_BYTES; offset += 64) __builtin_prefetch(lowest + offset, 1);
}

// Null once all have ended.
HOT Thread* next_thread(Block* block) {
    for (;;) {
        Warp& warp = block->warps[block->current_warp];
        if (unsigned ready = warp.ready) {
            warp.ready &= ready - 1;
            Word number = block->current_warp * LANES + __builtin_ctz(ready);
            if (Thread& soon = block->threads[(number + 2) % MOST_THREADS]; soon.fiber)
                prefetch_stack((Byte*)soon.resume_at);
            return block->core->thread = &block->threads[number];
        }
        if ((warp.ready = warp.giving_way)) {
            warp.giving_way = 0;
            continue;
        }
        if (warp.meeting && let_lanes_meet(block, warp)) continue;
        end_turn(block);
        if (++block->current_warp < block->warp_count) continue;
        block->current_warp = 0;
        if (!start_next_pass(block)) return nullptr;
    }
}

STACK_ENTRY inline void run_on_fiber(void*, void*, Block* block) {
    Core* core = block->core;
    Thread* thread = core->thread;
    Fiber* fiber = thread->fiber;
    do {
        thread->fiber = fiber, core->context = 0;
        block->function(core, block->argument);
        thread->fiber = nullptr, thread->waits_at = 0;
        block->order->has_acquired |= thread->has_acquired && !block->all->words[ThreadsWord::GRID_X];
    } while ((thread = next_thread(block)) && !thread->fiber);
    fiber->next_free = block->all->free_fibers, block->all->free_fibers = fiber;
    void* never_resumed;
    switch_stack(&never_resumed, thread ? thread->resume_at : block->home, block);
}

RARE inline Fiber* new_fiber(Threads* all) {
    Word frame = (all->words[ThreadsWord::LARGEST_FRAME] + 4095) / 4096 * 4096;
    Fiber* fiber = zeroed<Fiber>();
    all->fibers.add(fiber), fiber->stack = (Byte*)malloc(FIBER_BYTES + 2 * frame);
    fiber->limit = fiber->stack + FIBER_MARGIN + frame, fiber->top = fiber->stack + FIBER_BYTES + 2 * frame;
    return fiber;
}

HOT void switch_to(Block* block, Thread* thread, void** from) {
    if (!thread->fiber) {
        Threads* all = block->all;
        if (!all->free_fibers) all->free_fibers = new_fiber(all);
        thread->fiber = all->free_fibers, all->free_fibers = thread->fiber->next_free;
        if (Fiber* next = all->free_fibers)
            prefetch_stack(next->top - USUAL_STACK_BYTES), __builtin_prefetch(next->next_free);
        thread->resume_at = new_stack(thread->fiber->top, (void*)run_on_fiber);
    }
    switch_stack(from, thread->resume_at, block);
}

// Puts the thread into one of its warp's sets, and returns when its turn has come again.
__attribute__((noinline)) inline void suspend(Thread* me, Word site, unsigned Warp::* set) {
    Block* block = me->block;
    Word context = block->core->context;
    me->waits_at = context + site;
    block->warps[me->number / LANES].*set |= 1u << me->number % LANES;
    if (Thread* next = next_thread(block); next != me) switch_to(block, next, &me->resume_at);
    block->core->context = context;
}

// Neighbouring lanes mostly use neighbouring bytes, so taking turns in a long loop keeps those in the host's cache.
HOT void give_way_now_and_then(Thread* me, Word site, AccessSite& own) {
    if (own.occurrences[me->number % LANES] % ACCESSES_IN_A_ROW == 0) suspend(me, site, &Warp::giving_way);
}

// A thread that reads the same value at the same place again and again lets the others run. The place that it is
// watched for changes ever more rarely, so that a loop over any number of flags is noticed.
inline void note_poll(Thread* me, Word site, Space& space, Word pointer, Word value) {
    if (pointer != me->polled_pointer || value != me->polled_value) {
        if (++me->reads_since <= me->patience) return;
        me->polled_pointer = pointer, me->polled_value = value, me->patience = 2 * me->patience + 1,
        me->reads_since = me->polls = 0;
    } else if (me->reads_since = 0, ++me->polls % READS_OF_A_POLL == 0) {
        me->block->polled_array = space.index;
        suspend(me, site, &Warp::polling);
    }
}

inline void run_block(Block* block, Word index) {
    Threads* all = block->all;
    block->index = index, block->order = &all->orders[index], block->current_warp = 0;
    Word time = advance_time(block);
    block->order->barrier = time;
    for (Word warp = 0; warp < block->warp_count; warp++)
        block->warps[warp] = {unsigned((1ull << least(block->size - warp * LANES, LANES)) - 1)};
    unsigned *at = block->built_ins[0], *sizes = block->built_ins[1];
    at[0] = at[1] = at[2] = 0;
    for (Thread* thread = block->threads; thread < block->threads + block->size; thread++) {
        __builtin_memcpy(thread->built_ins, block->built_ins, sizeof block->built_ins);
        thread->depth = thread->synced = thread->patience = thread->polled_pointer = 0,
        thread->has_acquired = block->order->has_acquired;
        if (++at[0] == sizes[0] && (at[0] = 0, ++at[1] == sizes[1])) at[1] = 0, at[2]++;
    }
    switch_to(block, next_thread(block), &block->home);
    end_stage(block, 0), empty_cache(block);
}
