// A core's own variables. A kernel's pointers are never real addresses, so every access is looked up and checked.
#pragma once
#include "checks.h"

constexpr Word MOST_TOUCHED = 256;
// A load that misses its variable by more than this may well leave the core's stack, and is a fault at once.
constexpr Signed MOST_BYTES_BESIDE = 256;

// The variable that holds all `size` bytes at a pointer, if one does.
inline Variable* variable_at(Core* core, Word pointer, Word size) {
    Word id = (pointer >> OFFSET_BITS) - (PointerKind::PRIVATE << ID_BITS),
         offset = pointer & ((1ull << OFFSET_BITS) - 1);
    return id < core->variables.size && offset + size <= core->variables[id].size ? &core->variables[id] : nullptr;
}

inline Word place_in(Variable* variable, Word pointer) { return variable->offset + (unsigned)pointer; }

[[noreturn]] RARE inline void refuse_pointer(Core* core, Word site, Word pointer, Word size) {
    if (region_of(pointer) != PointerKind::PRIVATE || id_of(pointer) >= core->variables.size)
        fail(core, site, Problem::BAD_POINTER, pointer);
    Variable& variable = core->variables[id_of(pointer)];
    if (variable_at(core, pointer, size)) fail(core, site, Problem::CONSTANT_WRITTEN, variable.number);
    fail(core, site, Problem::OUTSIDE_VARIABLE, variable.number, offset_of(pointer), variable.size);
}

// A load that is not all within its variable gives zero, with a mark.
RARE inline Word load_beside(Core* core, Word site, Word pointer, Word size) {
    Signed offset = offset_of(pointer);
    Variable* variable = id_of(pointer) < core->variables.size ? &core->variables[id_of(pointer)] : nullptr;
    if (!variable || offset < -MOST_BYTES_BESIDE || offset >= (Signed)variable->size + MOST_BYTES_BESIDE)
        refuse_pointer(core, site, pointer, size);
    core->shadow = pm_read_outside(core, site, offset, variable->number << 32 | variable->size);
    return 0;
}

// Notes what a vector scope reads and writes of the variables outside it.
__attribute__((noinline)) inline void touch(Core* core, Variable* variable, Word pointer, Word size, bool writes) {
    Scope& scope = core->scope;
    if (!scope.is_reusable || id_of(pointer) >= scope.first_variable) return;
    for (Scope::Touch& each : scope.touched)
        if (each.pointer == pointer && each.size == size) {
            each.is_output |= writes;
            return;
        }
    Word place = place_in(variable, pointer);
    scope.touched.add(
        {pointer, size, !writes, writes, get(&core->bytes[place], size), get(&core->shadows[place], size)});
    scope.is_reusable = scope.touched.size < MOST_TOUCHED;
}
