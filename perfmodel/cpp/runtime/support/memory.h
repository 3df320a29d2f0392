// What generated code calls to load, to store, and to make and compare pointers.
#pragma once
#include "tensors.h"

// `size` is at most 8. The value's shadow is left in the core.
EXPORT Word pm_load(Core* core, Word site, Word pointer, Word size) {
    Variable* variable = variable_at(core, pointer, size);
    if (!variable) return load_element(core, site, pointer, size);
    if (core->scope.depth) touch(core, variable, pointer, size, false);
    Word place = place_in(variable, pointer);
    if ((core->shadow = get(&core->shadows[place], size)))
        core->last_unset = variable->number << 32 | (unsigned)pointer;
    return get(&core->bytes[place], size);
}

// For callers that drop the shadow, and so could not tell later that the value was read out of bounds.
inline Word load_within(Core* core, Word site, Word pointer, Word size) {
    if (region_of(pointer) == PointerKind::PRIVATE && !variable_at(core, pointer, size))
        refuse_pointer(core, site, pointer, size);
    return pm_load(core, site, pointer, size);
}

EXPORT void pm_store(Core* core, Word site, Word pointer, Word size, Word value, Word shadow) {
    Variable* variable = variable_at(core, pointer, size);
    if (!variable || variable->is_constant) return store_element(core, site, pointer, size, value, shadow);
    if (core->scope.depth) touch(core, variable, pointer, size, true);
    Word place = place_in(variable, pointer);
    put(&core->bytes[place], size, value);
    put(&core->shadows[place], size, shadow);
}

// The variable to write whole bytes to at once. Null if they must go word by word, with each word checked.
inline Variable* plain_target(Core* core, Word site, Word pointer, Word size) {
    Variable* variable = size <= MOST_PRIVATE_BYTES ? variable_at(core, pointer, size) : nullptr;
    if (!variable || variable->is_constant || core->scope.depth) return nullptr;
    count_steps(core, site, size / 64);
    return variable;
}

// The bytes may overlap. A struct's padding is copied with it, so nothing here counts as a use.
EXPORT void pm_copy(Core* core, Word site, Word to, Word from, Word size) {
    Variable* target = plain_target(core, site, to, size);
    if (Variable* source = target ? variable_at(core, from, size) : nullptr) {
        __builtin_memmove(&core->bytes[place_in(target, to)], &core->bytes[place_in(source, from)], size);
        __builtin_memmove(&core->shadows[place_in(target, to)], &core->shadows[place_in(source, from)], size);
        return;
    }
    bool keeps_shadows = region_of(to) == PointerKind::PRIVATE;
    for (Word done = 0; done < size; done += 8) {
        Word part = size - done < 8 ? size - done : 8, at = to - from < size ? size - done - part : done;
        Word value = (keeps_shadows ? pm_load : load_within)(core, site, from + at, part);
        // A struct's padding is copied with it, so unset bytes are no fault.
        Word mark = highest_mark(core->shadow);
        bool is_checked = mark >= Mark::QUOTIENT && mark < Mark::OUTSIDE;
        pm_store(core, site, to + at, part, value, keeps_shadows || is_checked ? core->shadow : 0);
        count_steps(core, site);
    }
}

EXPORT void pm_fill(Core* core, Word site, Word to, Word size, Word byte, Word mark) {
    if (Variable* target = plain_target(core, site, to, size)) {
        __builtin_memset(&core->bytes[place_in(target, to)], byte, size);
        __builtin_memset(&core->shadows[place_in(target, to)], mark, size);
        return;
    }
    for (Word done = 0; done < size; done += 8) {
        pm_store(core, site, to + done, size - done < 8 ? size - done : 8, byte * EVERY_BYTE, mark * EVERY_BYTE);
        count_steps(core, site);
    }
}

// `memcmp`, or `strncmp` if the bytes are strings.
EXPORT Signed pm_compare(Core* core, Word site, Word first, Word second, Word size, Word are_strings) {
    for (Word at = 0; at < size; at++) {
        Signed a = load_within(core, site, first + at, 1), b = load_within(core, site, second + at, 1);
        if (a != b || (are_strings && !a)) return a - b;
    }
    return 0;
}

EXPORT Word pm_string_length(Core* core, Word site, Word text) {
    Word length = 0;
    while (load_within(core, site, text + length, 1)) length++;
    return length;
}

// Starts a function, and returns what to end it with.
EXPORT Word pm_enter(Core* core, Word site) {
    if ((Byte*)__builtin_frame_address(0) < core->stack_limit) fail(core, site, Problem::STACK_FULL);
    count_steps(core, site);
    return core->variables.size;
}

EXPORT void pm_leave(Core* core, Word variables) {
    if (variables < core->variables.size) core->bytes.size = core->shadows.size = core->variables[variables].offset;
    core->variables.size = variables;
}

EXPORT Word pm_variable(Core* core, Word site, Word size, Word number) {
    if (size > MOST_PRIVATE_BYTES || core->bytes.size + size > MOST_PRIVATE_BYTES || core->variables.size == IDS - 1)
        fail(core, site, Problem::STACK_FULL, size);
    count_steps(core, site, size / 64);
    core->variables.add({core->bytes.size, size, false, number});
    __builtin_memset(core->bytes.extend(size), 0, size);
    __builtin_memset(core->shadows.extend(size), 0, size);
    return pointer_to(PointerKind::PRIVATE, core->variables.size - 1);
}

// A pointer as an integer. For UB that is the real address, which Python may not have worked out yet.
EXPORT Word pm_address(Core* core, Word site, Word pointer) {
    if (!is_tensor(core, pointer)) return pointer;
    if (!id_of(pointer)) return offset_of(pointer);
    core->scope.is_reusable = false;
    if (core->known_tensors != core->tensors && (id_of(pointer) > core->known_tensors || core->tensors >= IDS)) {
        begin_entry(core, core->located(site) + Event::NEED_ADDRESSES);
        wait_for_python(core);
    }
    return *tensor_of(core, pointer) + offset_of(pointer);
}

// What to compare in place of a pointer.
EXPORT Word pm_comparable(Core* core, Word site, Word pointer, Word other) {
    return tag_of(pointer) == tag_of(other) || !pointer || !other ? pointer : pm_address(core, site, pointer);
}

// An integer as a pointer to UB.
EXPORT Word pm_ub_pointer(Word address) { return tag_of(address) ? address : pointer_to(PointerKind::UB, 0) + address; }

// The code behind a function pointer. `table` has a count, and then each function's signature and code.
EXPORT Word pm_function(Core* core, Word site, Word pointer, Word signature, Word* table) {
    Word id = id_of(pointer);
    if (pointer != pointer_to(PointerKind::FUNCTION, id) || id >= table[0] || table[1 + 2 * id] != signature)
        fail(core, site, Problem::BAD_POINTER, pointer);
    return table[2 + 2 * id];
}
