// Races between threads. Each byte remembers its latest read and its latest write, and how widely they were shared.
//
// Two accesses are ordered if they are by one thread, if a barrier of their block or an operation of their warp lies
// between them, if a SyncAll does, or if a fence followed the first and the second's thread has seen another's signal.
#pragma once
#include "state.h"

HOT bool is_atomic(Word kind) { return kind >= AccessKind::ATOMIC && kind <= AccessKind::FIRST_TERM; }
HOT bool is_signal(Word kind) { return kind >= AccessKind::VOLATILE && kind <= AccessKind::FIRST_TERM; }

RARE inline void forget_touches(Space& space) {
    free(space.reads), free(space.writes), space.reads = space.writes = nullptr;
}

// When a block's times run out, all start again. Races across that moment are missed.
RARE inline void restart_times(Threads* all) {
    forget_touches(all->ub);
    for (Word index = 0; index < all->arrays; index++) forget_touches(all->spaces[index]);
    for (Word index = 0; index < all->order_count; index++) {
        BlockOrder& order = all->orders[index];
        order = {1, 1, 0, 0, 0, order.has_acquired};
        for (Word& time : all->call_times[index]) time = 0;
    }
    for (Block* block : all->blocks)
        for (Thread& thread : block->threads) thread.synced = 0;
}

inline Word advance_time(Block* block) {
    if (block->order->time == LAST_TIME) restart_times(block->all);
    return ++block->order->time;
}

// Makes the touches narrow enough for an access.
RARE inline void prepare_touches(Space& space, Word offset, Word size) {
    Word shift = __builtin_ctzll(offset | size | (space.reads ? 1 << space.shift : 8));
    Word count = (space.size >> shift) + 1;
    Touch** both[] = {&space.reads, &space.writes};
    for (Touch** touches : both) {
        Touch *wide = *touches, *narrow = *touches = zeroed<Touch>(count);
        for (Word at = 0; wide && at < count; at++)
            if (Touch touch = wide[at >> (space.shift - shift)]; touch.time) narrow[at] = touch;
        free(wide);
    }
    space.shift = shift;
}

HOT Word distance_in_block(Thread* me, Touch old) {
    Block* block = me->block;
    if (old.time < block->order->barrier) return Distance::ORDERED;
    if (old.thread == me->number && !old.sharing) return Distance::ORDERED;
    if (me->has_acquired && old.time < block->order->released_in_block) return Distance::ORDERED;
    if (old.thread / LANES != me->number / LANES || old.sharing >= Distance::BLOCK) return Distance::BLOCK;
    return old.time < least(me->synced, block->threads[old.thread].synced) ? Distance::ORDERED : Distance::WARP;
}

HOT Word distance_to(Thread* me, Touch old, bool in_ub) {
    Block* block = me->block;
    if (!old.time) return Distance::ORDERED;
    if (old.block == block->index && old.sharing != Distance::GRID) return distance_in_block(me, old);
    BlockOrder& other = block->all->orders[old.block];
    if (in_ub || old.time < other.settled) return Distance::ORDERED;
    if (old.block == block->index) {
        old.sharing = Distance::ORDERED;
        // The other blocks are no longer known. Signals follow each other, and anything else needs some fence.
        bool may_be_ordered = me->has_acquired && (is_signal(old.kind) || block->all->has_fenced);
        return may_be_ordered ? distance_in_block(me, old) : Distance::GRID;
    }
    return me->has_acquired && old.time < other.released ? Distance::ORDERED : Distance::GRID;
}

// How many calls the core had begun when it made this access.
inline Word call_of(Threads* all, Touch touch) {
    Words& times = all->call_times[touch.block];
    Word low = 0, high = times.size;
    while (low < high) {
        Word middle = (low + high) / 2;
        if (times[middle] <= touch.time) low = middle + 1;
        else high = middle;
    }
    return low;
}

__attribute__((noinline)) inline void note_race(Thread* me, Space& space, Word offset, Touch old, bool old_writes,
                                                Touch now, bool writes, Word distance, Word harm) {
    Threads* all = me->block->all;
    Touch alone = old;
    alone.sharing = Distance::ORDERED;
    bool is_between_cores = distance == Distance::GRID && (old.block != now.block || !distance_in_block(me, alone));
    Word earlier = is_between_cores ? call_of(all, old) : 0, later = is_between_cores ? call_of(all, now) : 0;
    Word key[] = {(((space.index << 12 | old.site) << 12 | now.site) << 2 | harm) << 2 | old_writes << 1 | writes,
                  later ? earlier << 16 | old.block : 0, later ? later << 16 | now.block : 0};
    Word& number = all->race_numbers.value(all->race_numbers.intern(key, 3));
    if (!number) {
        all->races.add({space.index,
                        offset,
                        harm,
                        distance,
                        0,
                        {{old.site, old.block, old.thread, old.kind, old_writes},
                         {now.site, now.block, now.thread, now.kind, writes}},
                        {earlier, later}});
        number = all->races.size;
    }
    Race& race = all->races[number - 1];
    race.count++;
    Word cores = me->block->core->launch->words[LaunchWord::CORES];
    for (Word core : (Word[]){old.block % cores, now.block % cores}) race.cores[core / 64 % 4] |= 1ull << core % 64;
}

HOT Touch touch_by(Thread* me, AccessSite& site, Word kind) {
    return {me->block->order->time, me->block->index, me->number, kind, 0, least(site.number, LAST_SITE)};
}

__attribute__((noinline)) inline void read_after_write(Thread* me, Space& space, Word offset, Touch write, Touch now,
                                                       Word distance) {
    // A plain store can be a signal too, once a fence has gone before it.
    bool follows_fence = me->block->all->orders[write.block].released_in_block;
    if (now.kind == AccessKind::VOLATILE && (is_signal(write.kind) || follows_fence)) {
        me->has_acquired = true;
        return;
    }
    Touch own = write;
    own.sharing = Distance::ORDERED;
    bool agrees = !is_atomic(write.kind) &&
                  (write.kind == AccessKind::SILENT || (write.block == now.block && !distance_in_block(me, own)));
    note_race(me, space, offset, write, true, now, false, distance, agrees ? RaceHarm::SAME_VALUES : RaceHarm::RACE);
}

HOT void check_read(Thread* me, AccessSite& site, Space& space, Word offset, Word size, Word kind, bool in_ub) {
    if (!space.reads || (offset | size) & ((1 << space.shift) - 1)) prepare_touches(space, offset, size);
    Touch now = touch_by(me, site, kind);
    for (Word at = offset >> space.shift, end = (offset + size) >> space.shift; at < end; at++) {
        if (Word distance = distance_to(me, space.writes[at], in_ub))
            read_after_write(me, space, offset, space.writes[at], now, distance);
        now.sharing = distance_to(me, space.reads[at], in_ub);
        space.reads[at] = now;
    }
}

// Returns the kind to remember.
__attribute__((noinline)) inline Word write_after_write(Thread* me, Space& space, Word offset, Touch old, Touch now,
                                                        Word distance, bool changes) {
    if (is_signal(old.kind) && is_signal(now.kind) && (is_atomic(old.kind) || is_atomic(now.kind))) {
        me->has_acquired |= is_atomic(now.kind);
        if (now.kind == AccessKind::FLOAT_SUM && old.kind != AccessKind::FIRST_TERM)
            note_race(me, space, offset, old, true, now, true, distance, RaceHarm::ROUNDING);
        return now.kind;
    }
    bool agrees = !changes && !is_atomic(old.kind) && !is_atomic(now.kind);
    note_race(me, space, offset, old, true, now, true, distance, agrees ? RaceHarm::SAME_VALUES : RaceHarm::RACE);
    return now.kind == AccessKind::SILENT ? old.kind : now.kind;
}

__attribute__((noinline)) inline void write_after_read(Thread* me, Space& space, Word offset, Touch read, Touch now,
                                                       Word distance, bool changes) {
    if (is_signal(now.kind) && (read.kind == AccessKind::VOLATILE || !changes)) return;
    if (read.kind == AccessKind::VOLATILE && me->block->order->released_in_block) return;
    note_race(me, space, offset, read, false, now, true, distance, changes ? RaceHarm::RACE : RaceHarm::SAME_VALUES);
}

HOT void check_write(Thread* me, AccessSite& site, Space& space, Word offset, Word size, Word kind, bool changes,
                     bool in_ub) {
    if (!space.reads || (offset | size) & ((1 << space.shift) - 1)) prepare_touches(space, offset, size);
    for (Word at = offset >> space.shift, end = (offset + size) >> space.shift; at < end; at++) {
        Touch now = touch_by(me, site, kind == AccessKind::PLAIN && !changes ? AccessKind::SILENT : kind),
              old = space.writes[at];
        if ((now.sharing = distance_to(me, old, in_ub)))
            now.kind = write_after_write(me, space, offset, old, now, now.sharing, changes);
        else if (now.kind == AccessKind::SILENT && old.time && old.block == now.block &&
                 old.time >= me->block->order->barrier)
            now.kind = old.kind;
        if (Word distance = distance_to(me, space.reads[at], in_ub))
            write_after_read(me, space, offset, space.reads[at], now, distance, changes);
        space.writes[at] = now;
    }
}
