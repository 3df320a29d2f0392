// Adding to the body of the vector scope that is running.
#pragma once
#include "variables.h"

constexpr Word MOST_BODY_WORDS = 1 << 23, LARGE_BODY_WORDS = 1 << 17;

inline bool names_tensor(Word word) { return region_of(word) == PointerKind::UB && id_of(word); }

// A pointer as its distance from the first in `firsts` that shares its tensor, and that one's position from 1.
inline Word relative(Words& firsts, Word pointer) {
    Word position = 0;
    while (position < firsts.size && tag_of(firsts[position]) != tag_of(pointer)) position++;
    if (position == firsts.size) firsts.add(pointer);
    return pointer_to(PointerKind::UB, position + 1) + (pointer - firsts[position]);
}

// Once one core's scope has run away the launch is over, so the others are not followed as far.
inline void add_to_body(Core* core, Word site, Word event) {
    if (core->scope.body.size > (core->launch->has_endless_scope ? LARGE_BODY_WORDS : MOST_BODY_WORDS)) {
        core->launch->has_endless_scope = true;
        fail(core, site, Problem::LONG_SCOPE);
    }
    core->scope.body.add(core->located(site) + event);
}

// A scalar takes two words of a body. If it is the same each time its site is reached, they are its position among the
// command's scalars and zero, so that one body serves all its values. Otherwise they are -1 and its bits.
inline void add_scalar(Scope& scope, Word place, Word bits, Word shadow, Word operand) {
    Word position = 0;
    while (position < scope.scalars.size && scope.scalars[position].place != place) position++;
    if (position == scope.scalars.size) scope.scalars.add({place, bits, shadow, operand, false});
    scope.scalars[position].varies |= scope.scalars[position].bits != bits;
    scope.scalar_uses.add(scope.body.size);
    scope.body.add(position);
    scope.body.add(bits);
}

inline void add_scalar_access(Core* core, Word site, Word pointer, Word size, bool writes) {
    add_to_body(core, site, Event::SCALARS);
    Word words[] = {writes, size, names_tensor(pointer) ? relative(core->scope.pointers, pointer) : pointer};
    core->scope.body.add(words, 3);
}

// Asks Python to run the body so far on a copy of UB, which the scope's scalar loads then read. All the body's scalars
// go as constants.
RARE inline void log_body_so_far(Core* core) {
    Scope& scope = core->scope;
    Words& body = scope.result;
    body.size = 0;
    body.add(scope.body.items, scope.body.size);
    for (Word use : scope.scalar_uses) body[use] = -1;
    body.add(scope.pointers.size);
    body.add(0);
    begin_entry(core, scope.site + Event::SCOPE_SO_FAR);
    core->log.add(core->launch->share(body.items, body.size));
    core->log.add(scope.pointers.items, scope.pointers.size);
    scope.stores.size = scope.awaits_stores = 0;
    core->calls++;
}
