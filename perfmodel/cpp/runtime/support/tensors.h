// Scalar accesses to UB and GM. They work on the real bytes, and are logged as spans.
#pragma once
#include "bodies.h"

constexpr Word MOST_OPEN_SPANS = 128, MOST_UB_SPANS_OF_A_SITE = 8, MOST_OVERWRITTEN = 1 << 14, REREADS_OF_A_POLL = 64;

inline void widen(Accesses& span, Word start, Word end, Word count) {
    span.start = start < span.start ? start : span.start;
    span.end = end > span.end ? end : span.end;
    span.count += count;
}

// Makes one span around all of a site's spans in one tensor, and returns its position.
template <typename Test> Word join_spans(List<Accesses>& spans, Test is_alike) {
    Word first = 0;
    while (!is_alike(spans[first])) first++;
    Word kept = first + 1;
    for (Word at = kept; at < spans.size; at++) {
        Accesses each = spans[at];
        if (is_alike(each)) widen(spans[first], each.start, each.end, each.count);
        else spans[kept++] = each;
    }
    spans.size = kept;
    spans[first].is_joined = true;
    return first;
}

// Adds an access to a span of its site that it adjoins. In UB, a site that jumps about gets one span around them all.
inline Accesses& note_access(Core* core, Word site, Word pointer, Word size, bool writes) {
    Word located = core->located(site), spans = 0;
    Byte& latest = core->latest_accesses[((site >> EVENT_BITS) * 2 + writes) % 64];
    auto is_alike = [&](Accesses& each) {
        return each.site == located && each.writes == writes && tag_of(each.start) == tag_of(pointer);
    };
    auto adjoins = [&](Accesses& each) {
        return each.is_joined || (pointer <= each.end && each.start <= pointer + size);
    };
    if (latest >= core->accesses.size || !is_alike(core->accesses[latest]) || !adjoins(core->accesses[latest])) {
        Word found = 0;
        for (; found < core->accesses.size; found++) {
            Accesses& each = core->accesses[found];
            if (!is_alike(each)) continue;
            if (adjoins(each)) break;
            spans++;
        }
        if (found == core->accesses.size && spans == MOST_UB_SPANS_OF_A_SITE && region_of(pointer) == PointerKind::UB)
            found = join_spans(core->accesses, is_alike);
        if (found == core->accesses.size) core->accesses.add({located, writes, 0, pointer, pointer, false});
        latest = found;
    }
    widen(core->accesses[latest], pointer, pointer + size, 1);
    return core->accesses[latest];
}

// Logs an access on its own, for the kernel language to say what is wrong with it.
[[noreturn]] RARE inline void refuse_access(Core* core, Word site, Word pointer, Word size, bool writes) {
    log_accesses(core);
    note_access(core, site, pointer, size, writes);
    fail(core, site, Problem::BAD_POINTER, pointer);
}

inline Signed* tensor_of(Core* core, Word pointer) {
    return (Signed*)core->words[CoreWord::TENSORS] + 3 * id_of(pointer);
}
inline bool is_tensor(Core* core, Word pointer) {
    return region_of(pointer) == PointerKind::UB && id_of(pointer) <= core->tensors;
}

// The real bytes behind a pointer, and what is noted about them. Each may be null.
struct Bytes {
    Byte *data, *tags, *history;
};

inline Byte* moved(Word base, Signed offset) { return base ? (Byte*)base + offset : nullptr; }

inline Bytes reach_ub(Core* core, Word site, Word pointer, Word size, bool writes) {
    if (core->scope.depth && core->scope.awaits_stores && core->launch->words[LaunchWord::HAS_DATA])
        log_body_so_far(core);
    if (core->ub_allowed_at != core->calls) {
        begin_entry(core, core->located(site) + Event::NEED_UB);
        wait_for_python(core);
        core->ub_allowed_at = core->calls;
    }
    Signed *tensor = tensor_of(core, pointer), address = tensor[0] + offset_of(pointer);
    Signed end = address + (Signed)size;
    // One that goes ahead is still logged, and the kernel language reports it then.
    if ((address < tensor[1] || end > tensor[2]) &&
        (address < 0 || end > (Signed)core->launch->words[LaunchWord::SURVIVED_UB_BYTES]))
        refuse_access(core, site, pointer, size, writes);
    if (core->scope.depth) add_scalar_access(core, site, pointer, size, false);
    else note_access(core, site, pointer, size, writes);
    return {moved(core->words[CoreWord::UB], address), moved(core->words[CoreWord::UB_TAGS], address), nullptr};
}

inline Bytes reach_gm(Core* core, Word site, Word pointer, Word size, bool writes) {
    Word *array = core->launch->array(id_of(pointer)), &allowed_at = core->gm_allowed_at[id_of(pointer)];
    Signed offset = offset_of(pointer);
    if (offset < 0 || offset + size > array[GmWord::SIZE] || (writes && !array[GmWord::WRITABLE]))
        refuse_access(core, site, pointer, size, writes);
    if (!writes && array[GmWord::MAY_CHANGE] && allowed_at != core->calls) {
        begin_entry(core, core->located(site) + Event::NEED_GM);
        core->log.add(id_of(pointer));
        wait_for_python(core);
        allowed_at = core->calls;
    }
    // A core that reads the same bytes over and over may be waiting for another, which then needs a turn.
    Accesses& span = note_access(core, site, pointer, size, writes);
    if (!writes && span.count > span.end - span.start + REREADS_OF_A_POLL) allowed_at = 0;
    return {moved(array[GmWord::DATA], offset), moved(array[GmWord::TAGS], offset),
            moved(array[GmWord::HISTORY], offset)};
}

inline Bytes reach(Core* core, Word site, Word pointer, Word size, bool writes) {
    bool in_gm = region_of(pointer) == PointerKind::GM && id_of(pointer) < core->launch->words[LaunchWord::ARRAYS];
    if (!in_gm && !is_tensor(core, pointer)) refuse_pointer(core, site, pointer, size);
    if (core->scope.depth) {
        if (writes) fail(core, site, Problem::SCALAR_IN_SCOPE);
        core->scope.is_reusable = false;
    }
    if (core->accesses.size == MOST_OPEN_SPANS || core->overwritten.size > MOST_OVERWRITTEN) {
        log_accesses(core);
        end_entry(core);
    }
    return in_gm ? reach_gm(core, site, pointer, size, writes) : reach_ub(core, site, pointer, size, writes);
}

// Puts into a loaded value those of its bytes that the scope has stored as scalars. Returns a bit for each.
inline Word take_own_stores(Core* core, Word pointer, Word size, Word& value) {
    auto address_of = [&](Word place) { return *tensor_of(core, place) + offset_of(place); };
    Word taken = 0, start = address_of(pointer);
    for (Scope::Store& each : core->scope.stores)
        for (Word i = 0, from = start - address_of(each.pointer); i < size; i++, from++) {
            if (from >= each.size) continue;
            ((Byte*)&value)[i] = each.value >> 8 * from;
            taken |= 1 << i;
        }
    return taken;
}

__attribute__((noinline)) inline Word load_element(Core* core, Word site, Word pointer, Word size) {
    if (region_of(pointer) == PointerKind::PRIVATE) return load_beside(core, site, pointer, size);
    Bytes bytes = reach(core, site, pointer, size, false);
    bool is_known = bytes.data && (region_of(pointer) == PointerKind::GM || core->launch->words[LaunchWord::HAS_DATA]);
    Word value = is_known ? get(bytes.data, size) : 0, tag = 0;
    bool is_in_scope = core->scope.depth && region_of(pointer) == PointerKind::UB;
    Word own = is_in_scope ? take_own_stores(core, pointer, size, value) : 0;
    for (Word i = 0; i < size; i++) {
        if (own >> i & 1) continue;
        if (bytes.history && !bytes.history[i]) fail(core, site, Problem::UNWRITTEN_BYTES, pointer);
        if (bytes.tags && bytes.tags[i] > tag) tag = bytes.tags[i];
    }
    // Python gets a turn at once, since it is what knows whether these bytes make a fault.
    if (tag >= FIRST_UNDEFINED_TAG && warn_once(core, site, Problem::UNDEFINED_BYTES, tag, 0)) {
        pause(core);
        core->calls++;
    }
    core->shadow = is_known ? 0 : mark_for(core, site, Mark::UNKNOWN, Mark::END) * EVERY_BYTE;
    return value;
}

// The tag for a value with marks. In UB, one that was read out of bounds becomes undefined bytes, which may stay unused.
RARE inline Word tag_of_stored(Core* core, Word site, Word pointer, Word shadow) {
    Word mark = highest_mark(shadow);
    bool is_followed = region_of(pointer) == PointerKind::UB && core->launch->words[LaunchWord::HAS_DATA];
    if (is_followed && mark >= Mark::OUTSIDE && mark < Mark::ABSENT) return READ_OUTSIDE_TAG;
    check_marks(core, site, shadow, AS_OPERAND);
    return 0;
}

__attribute__((noinline)) inline void store_element(Core* core, Word site, Word pointer, Word size, Word value,
                                                    Word shadow) {
    if (core->scope.depth && is_tensor(core, pointer)) {
        Word mark = shadow ? check_marks(core, site, shadow, AS_OPERAND) : 0;
        add_scalar_access(core, site, pointer, size, true);
        add_scalar(core->scope, core->located(site), value, mark, 0);
        return core->scope.stores.add({pointer, size, value});
    }
    Word tag = shadow ? tag_of_stored(core, site, pointer, shadow) : 0;
    Bytes bytes = reach(core, site, pointer, size, true);
    bool in_gm = region_of(pointer) == PointerKind::GM;
    auto overwrite = [&](Byte* place, Word bits) {
        if (place && in_gm) core->overwritten.add({place, size, get(place, size)});
        if (place) put(place, size, bits);
    };
    if (in_gm && !core->launch->words[LaunchWord::HAS_DATA]) core->launch->array(id_of(pointer))[GmWord::DATA] = 0;
    else {
        overwrite(bytes.data, value);
        overwrite(bytes.tags, tag * EVERY_BYTE);
        overwrite(bytes.history, EVERY_BYTE);
    }
}
