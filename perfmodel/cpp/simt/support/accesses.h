// A thread's loads, stores and atomic operations. A value that comes from undefined bytes carries a mark. It is a
// fault only once it steers the thread; if it is stored, the bytes that it goes to are undefined in turn.
#pragma once
#include "scheduler.h"

constexpr Word MOST_THREAD_BYTES = 1 << 16, PADDING_BYTES = 32;

// Generated code describes an access in one word. Its width is that of the whole instruction, and zero for the words
// after the first. A size is at most 8.
struct Access {
    Word size : 4, kind : 4, alignment : 8, width : 16, site : 32;
};

struct Place {
    Space* space;
    Word offset;
    Byte *data, *tags;
};

[[noreturn]] RARE inline void refuse_place(Thread* me, Word site, Word pointer, Word size, bool writes) {
    fail_thread(me, site, ThreadProblem::OUTSIDE, pointer, 2 * size + writes);
}

// The runtime pads every allocation, so a device survives a load just past its end. It is a fault that stops nothing.
RARE inline void report_outside(Thread* me, Word site, Word pointer, Word size, bool writes, Word array_size) {
    if (writes || offset_of(pointer) < 0 || offset_of(pointer) + size > array_size + PADDING_BYTES)
        refuse_place(me, site, pointer, size, writes);
    warn_once(me->block->core, site, Problem::OF_THREAD, thread_and_block(me, ThreadProblem::OUTSIDE), pointer, 2 * size);
}

// The space is null unless the pointer is into UB or GM.
HOT Place place_of(Core* core, Word site, Word pointer, Access access, bool writes) {
    Thread* me = core->thread;
    Threads* all = me->block->all;
    Signed offset = offset_of(pointer), size = access.size;
    Place place = {};
    if (region_of(pointer) == PointerKind::GM && id_of(pointer) < all->arrays) {
        Space& space = all->spaces[id_of(pointer)];
        if (offset < 0 || offset + size > space.size || (writes && !space.is_writable))
            return report_outside(me, site, pointer, size, writes, space.size), place;
        Word* words = space.description;
        place = {&space, (Word)offset, (Byte*)words[ArrayWord::DATA] + offset,
                 words[ArrayWord::TAINTED] ? (Byte*)words[ArrayWord::TAGS] + offset : nullptr};
    } else if (is_tensor(core, pointer)) {
        Signed *tensor = tensor_of(core, pointer), address = tensor[0] + offset;
        if (address < tensor[1] || address + size > tensor[2]) refuse_place(me, site, pointer, size, writes);
        place = {&all->ub, (Word)address, (Byte*)core->words[CoreWord::UB] + address,
                 (Byte*)core->words[CoreWord::UB_TAGS] + address};
    }
    if (place.offset & (access.alignment - 1))
        fail_thread(me, site, ThreadProblem::MISALIGNED, pointer, access.alignment);
    return place;
}

HOT AccessSite& counted_site(Core* core, Word site, Access access, Place place, bool writes) {
    Threads* all = core->thread->block->all;
    AccessSite& own = all->sites[access.site];
    if (!own.number) first_use(all, own, core->located(site), access.width, writes, is_atomic(access.kind));
    if (access.width) count_access(core->thread, own, *place.space, place.offset);
    return own;
}

HOT Byte* history_of(Place place) { return moved(place.space->description[ArrayWord::HISTORY], place.offset); }
HOT Word low_bytes(Word size) { return ~0ull >> (64 - 8 * size); }
HOT bool has_zero_byte(Word word, Word size) { return (word - EVERY_BYTE) & ~word & EVERY_BYTE << 7 & low_bytes(size); }

RARE inline Word shadow_of_undefined(Core* core, Word site, Word pointer, Place place, Word size) {
    Word shadow = 0, undefined = 0;
    for (Word i = 0; i < size; i++) {
        Word tag = place.space->starts_undefined && !history_of(place)[i] ? UNWRITTEN_GM
                   : place.tags                                           ? place.tags[i]
                                                                          : 0;
        place.space->was_read_unwritten |= place.space->starts_undefined && tag == UNWRITTEN_GM;
        if (tag >= FIRST_UNDEFINED_TAG) shadow |= undefined_mark(core, site, tag, pointer) << 8 * i, undefined++;
    }
    return undefined == size ? (shadow & 0xFF) * EVERY_BYTE : shadow;
}

HOT Word shadow_at(Core* core, Word site, Word pointer, Place place, Word size) {
    bool is_doubtful = (place.tags && get(place.tags, size)) ||
                       (place.space->starts_undefined && has_zero_byte(get(history_of(place), size), size));
    return is_doubtful ? shadow_of_undefined(core, site, pointer, place, size) : 0;
}

inline Word tag_of_mark(Core* core, Word mark) {
    return ((Word*)core->launch->words[LaunchWord::ORIGINS])[3 * mark + 1];
}

RARE inline void store_tags(Core* core, Word site, Place place, Word size, Word shadow) {
    Word tags = 0, highest = 0, *words = place.space->description;
    if (check_marks(core, site, shadow, AS_OPERAND))
        for (Word i = 0; i < size; i++)
            if (Word mark = shadow >> 8 * i & 0xFF; mark >= Mark::UNKNOWN)
                tags |= tag_of_mark(core, mark) << 8 * i, highest = most(highest, tag_of_mark(core, mark));
    if (words && highest > words[ArrayWord::TAINTED])
        words[ArrayWord::TAINTED] = highest, words[ArrayWord::TAINTED_AT] = place.offset;
    put(words ? (Byte*)words[ArrayWord::TAGS] + place.offset : place.tags, size, tags);
}

// The bytes of one of the thread's variables, and their shadows.
struct Held {
    Byte *bytes, *shadows;
};

HOT Held variable_bytes(Core* core, Word site, Word pointer, Word size, bool writes) {
    Thread* me = core->thread;
    if (Variable* variable = variable_at(core, pointer, size); variable && !variable->is_constant)
        fail_thread(me, site, ThreadProblem::SHARED_VARIABLE, variable->number);
    Word id = id_of(pointer), offset = offset_of(pointer);
    static Byte sound[8];
    if (region_of(pointer) == PointerKind::GM && id < me->block->all->arrays) return {sound, sound};  // Its padding.
    if (region_of(pointer) != PointerKind::THREAD) refuse_pointer(core, site, pointer, size);
    if (id < BUILT_INS && !writes && offset < 12 && offset + size <= 12)
        return {(Byte*)me->built_ins[id] + offset, sound};
    if (id - BUILT_INS >= me->fiber->variables.size) fail(core, site, Problem::BAD_POINTER, pointer);
    Variable& own = me->fiber->variables[id - BUILT_INS];
    if (offset > own.size || offset + size > own.size)
        fail(core, site, Problem::OUTSIDE_VARIABLE, own.number, offset, own.size);
    return {&me->fiber->bytes[own.offset + offset], &me->fiber->shadows[own.offset + offset]};
}

// The lanes of a warp make a volatile access to UB together, which lets them talk without a barrier.
inline void meet_at_volatile(Core* core, Word site, Word pointer, Access access) {
    if (!access.width || region_of(pointer) != PointerKind::UB) return;
    core->thread->operation = WarpOperation::MEET;
    suspend(core->thread, site, &Warp::meeting);
}

__attribute__((noinline)) inline Word load_in_thread(Core* core, Word site, Word pointer, Access access) {
    Thread* me = core->thread;
    if (access.kind == AccessKind::VOLATILE) meet_at_volatile(core, site, pointer, access);
    Place place = place_of(core, site, pointer, access, false);
    if (!place.space) {
        Held held = variable_bytes(core, site, pointer, access.size, false);
        core->shadow = get(held.shadows, access.size);
        return get(held.bytes, access.size);
    }
    Space& space = *place.space;
    AccessSite& own = counted_site(core, site, access, place, false);
    if (space.is_writable)
        check_read(me, own, *space.owner, place.offset, access.size, access.kind, !space.description);
    mark(me->block->all, space, GmUse::READ, place.offset, access.size);
    Word value = get(place.data, access.size), shadow = shadow_at(core, site, pointer, place, access.size);
    if (access.kind == AccessKind::VOLATILE) note_poll(me, site, space, pointer, value);
    else me->last_read = (Word)access.site << OFFSET_BITS ^ place.offset;
    if (access.width) give_way_now_and_then(me, site, own);
    core->shadow = shadow;
    return value;
}

// A thread may read its core's variables, which hold its arguments and may hold a tiling struct.
EXPORT Word pm_thread_load(Core* core, Word site, Word pointer, Access access) {
    Variable* variable = variable_at(core, pointer, access.size);
    if (!variable) return load_in_thread(core, site, pointer, access);
    core->shadow = get(&core->shadows[place_in(variable, pointer)], access.size);
    return get(&core->bytes[place_in(variable, pointer)], access.size);
}

// Returns whether it changed the bytes.
HOT bool store_at(Core* core, Word site, Place place, Access access, Word value, Word shadow) {
    Thread* me = core->thread;
    Space& space = *place.space;
    Word size = access.size;
    bool changes = (get(place.data, size) ^ value) & low_bytes(size);
    check_write(me, counted_site(core, site, access, place, true), *space.owner, place.offset, size, access.kind,
                changes, !space.description);
    mark(me->block->all, space, is_atomic(access.kind) ? GmUse::ATOMIC : GmUse::STORE, place.offset, size);
    put(place.data, size, value), me->block->changes += changes;
    if (shadow) store_tags(core, site, place, size, shadow);
    else if (place.tags) put(place.tags, size, 0);
    if (Byte* history = space.description ? history_of(place) : nullptr) {
        Word now = me->block->phase_byte, disputed = changes && (*history & PHASES) == now ? DISPUTED : 0;
        put(history, size, (get(history, size) & DISPUTED * EVERY_BYTE) | (now | disputed) * EVERY_BYTE);
    }
    return changes;
}

EXPORT void pm_thread_store(Core* core, Word site, Word pointer, Access access, Word value, Word shadow) {
    if (access.kind == AccessKind::VOLATILE) meet_at_volatile(core, site, pointer, access);
    if (Place place = place_of(core, site, pointer, access, true); place.space) {
        store_at(core, site, place, access, value, shadow);
        if (access.width) give_way_now_and_then(core->thread, site, core->thread->block->all->sites[access.site]);
        return;
    }
    Held held = variable_bytes(core, site, pointer, access.size, true);
    put(held.bytes, access.size, value), put(held.shadows, access.size, shadow);
}

// The headers compute between these two halves of an atomic operation. No other thread runs meanwhile.
EXPORT Word pm_thread_begin_atomic(Core* core, Word site, Word pointer, Access access) {
    Place place = place_of(core, site, pointer, access, true);
    if (!place.space) fail_thread(core->thread, site, ThreadProblem::OUTSIDE, pointer, 0);
    core->shadow = shadow_at(core, site, pointer, place, access.size);
    return get(place.data, access.size);
}

EXPORT void pm_thread_end_atomic(Core* core, Word site, Word pointer, Access access, Word value, Word shadow,
                                 Word kind) {
    Thread* me = core->thread;
    Place place = place_of(core, site, pointer, access, true);
    if (Word read = me->last_read ^ place.offset; me->last_read && !(read << (64 - OFFSET_BITS)))
        me->block->all->sites[read >> OFFSET_BITS].precedes_atomic = true;
    access.kind = kind;
    if (!store_at(core, site, place, access, value, shadow)) note_poll(me, site, *place.space, pointer, value);
}

// `reads` and `writes` describe the first word. A struct's padding is copied with it, so unset bytes are no fault.
EXPORT void pm_thread_copy(Core* core, Word site, Word to, Word from, Word size, Access reads, Access writes) {
    bool stays_private = region_of(to) != PointerKind::GM && region_of(to) != PointerKind::UB;
    reads.width = writes.width = least<Word>(size, 32);
    for (Word done = 0; done < size; done += 8, reads.width = writes.width = done % 32 ? 0 : 32) {
        Word part = reads.size = writes.size = least<Word>(size - done, 8),
             at = to - from < size ? size - done - part : done;
        Word value = pm_thread_load(core, site, from + at, reads), shadow = core->shadow;
        for (Word i = 0; shadow && !stays_private && i < part; i++)
            if ((shadow >> 8 * i & 0xFF) < Mark::QUOTIENT) shadow &= ~(0xFFull << 8 * i);
        pm_thread_store(core, site, to + at, writes, value, shadow);
        count_steps(core, site);
    }
}

EXPORT void pm_thread_fill(Core* core, Word site, Word to, Word size, Word byte, Word mark, Access writes) {
    if (region_of(to) == PointerKind::THREAD && size <= MOST_THREAD_BYTES) {
        Held held = variable_bytes(core, site, to, size, true);
        __builtin_memset(held.bytes, byte, size), __builtin_memset(held.shadows, mark, size);
        return;
    }
    for (Word done = 0; done < size; done += 8) {
        writes.width = writes.size = least<Word>(size - done, 8);
        pm_thread_store(core, site, to + done, writes, byte * EVERY_BYTE, mark * EVERY_BYTE);
        count_steps(core, site);
    }
}

EXPORT Word pm_thread_enter(Core* core, Word site) {
    Fiber* fiber = core->thread->fiber;
    if ((Byte*)__builtin_frame_address(0) < fiber->limit) fail(core, site, Problem::STACK_FULL);
    count_steps(core, site);
    return fiber->variables.size;
}

EXPORT void pm_thread_leave(Core* core, Word variables) {
    Fiber* fiber = core->thread->fiber;
    if (variables < fiber->variables.size) fiber->bytes.size = fiber->shadows.size = fiber->variables[variables].offset;
    fiber->variables.size = variables;
}

EXPORT Word pm_thread_variable(Core* core, Word site, Word size, Word number) {
    Fiber* fiber = core->thread->fiber;
    if (size > MOST_THREAD_BYTES - fiber->bytes.size)
        fail_thread(core->thread, site, ThreadProblem::STACK_FULL, size, MOST_THREAD_BYTES);
    fiber->variables.add({fiber->bytes.size, size, false, number});
    __builtin_memset(fiber->bytes.extend(size), 0, size), __builtin_memset(fiber->shadows.extend(size), 0, size);
    return pointer_to(PointerKind::THREAD, BUILT_INS + fiber->variables.size - 1);
}

// For a value with a shadow that decides a branch or an address. Filler is only worth a warning.
EXPORT void pm_thread_steer(Core* core, Word site, Word shadow) {
    Word mark = check_marks(core, site, shadow, AS_OPERAND);
    if (!mark) return;
    if (tag_of_mark(core, mark) >= END_OF_FILLER_TAGS) fail_thread(core->thread, site, ThreadProblem::UNDEFINED, mark);
    warn_once(core, site, Problem::OF_THREAD, thread_and_block(core->thread, ThreadProblem::UNDEFINED), mark);
}
