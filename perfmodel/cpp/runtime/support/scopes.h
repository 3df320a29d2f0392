// Vector scopes. The calls that a scope makes are its body, which Python traces once and issues as one command.
//
// A scope's course depends only on its inputs: the values that it takes from the function around it, and those that it
// loads from variables outside it. If they are as in an earlier run, that run's result is used and the scope is
// skipped. Pointers to tensors count from the first input that points into the same tensor, so that one result serves
// every slot. An input that the scope only hands to calls is an operand. Its value cannot matter to the course, so any
// will do.
#pragma once
#include "memory.h"

constexpr Word MOST_REMEMBERED_WORDS = 1 << 22, MOST_SHAPES_TRIED = 8;

inline void add_input(Core* core, Word word) {
    core->scope.key.add(names_tensor(word) && is_tensor(core, word) ? relative(core->scope.tensors, word) : word);
}

inline void add_output(Scope& scope, Word word) {
    Word known = scope.tensors.size;
    scope.result.add(names_tensor(word) ? relative(scope.tensors, word) : word);
    scope.is_reusable &= scope.tensors.size == known;
}

inline Word absolute(Scope& scope, Word word) {
    return names_tensor(word) ? scope.tensors[id_of(word) - 1] + offset_of(word) : word;
}

// Logs a scope's result and carries out its effects. A result is the body's place and then four lists, each after its
// length: the body's pointers, its scalars, the values for the function around it, and the stores to variables.
inline void apply_result(Core* core, const Word* result, Word* outputs) {
    Scope& scope = core->scope;
    begin_entry(core, scope.site + Event::SCOPE);
    core->log.add(*result++);
    for (Word count = *result++; count--;) core->log.add(absolute(scope, *result++));
    for (Word count = *result++; count--; result += 3) {
        core->varying.add(result[2] ? scope.operands[result[2] - 1] : result[0]);
        core->log.add(result[1]);
    }
    for (Word count = *result++; count--;) *outputs++ = absolute(scope, *result++);
    for (Word count = *result++; count--; result += 4) {
        Variable* variable = variable_at(core, result[0], result[1]);
        if (!variable) continue;
        Word place = place_in(variable, result[0]);
        put(&core->bytes[place], result[1], absolute(scope, result[2]));
        put(&core->shadows[place], result[1], result[3]);
    }
    core->calls++;
    core->registers = 0;
    end_entry(core);
}

// A shape is a scope's site followed by the pointer and size of each of its loads. This adds what they hold now.
inline bool add_loaded_inputs(Core* core, Word shape) {
    Word *words = &core->launch->shapes.words[shape], *end = words + words[0];
    core->scope.key.add(shape);
    for (words += 2; words < end; words += 2) {
        Variable* variable = variable_at(core, words[0], words[1]);
        if (!variable) return false;
        add_input(core, get(&core->bytes[place_in(variable, words[0])], words[1]));
        core->scope.key.add(get(&core->shadows[place_in(variable, words[0])], words[1]));
    }
    return true;
}

// Returns whether the scope is to be skipped. `words` has the inputs and then the operands, and if so it gets the
// outputs.
EXPORT Word pm_enter_scope(Core* core, Word site, Word is_reusable, Word* words, Word input_count, Word operand_count) {
    Scope& scope = core->scope;
    Launch* launch = core->launch;
    if (scope.depth) {
        scope.depth++;
        return false;
    }
    scope.site = core->located(site);
    scope.key.size = scope.tensors.size = 0;
    for (Word i = 0; i < input_count; i++) add_input(core, words[i]);
    scope.operands.size = 0;
    scope.operands.add(words + input_count, operand_count);
    Word tensors = scope.tensors.size, latest = is_reusable ? launch->latest_shapes.find(&scope.site, 1) : 0;
    Word shape = latest ? launch->latest_shapes.value(latest) : 0;
    for (Word tried = 0; shape && tried < MOST_SHAPES_TRIED; shape = launch->shapes.value(shape), tried++) {
        if (Word outcome =
                add_loaded_inputs(core, shape) ? launch->outcomes.find(scope.key.items, scope.key.size) : 0) {
            apply_result(core, &launch->results[launch->outcomes.value(outcome)], words);
            return true;
        }
        scope.key.size = input_count;
        scope.tensors.size = tensors;
    }
    scope.depth = 1;
    scope.is_reusable = is_reusable;
    scope.first_variable = core->variables.size;
    scope.registers = scope.body.size = scope.pointers.size = scope.touched.size = 0;
    scope.scalars.size = scope.scalar_uses.size = scope.loops.size = scope.stores.size = scope.awaits_stores = 0;
    return false;
}

inline Word finish_body(Core* core) {
    Scope& scope = core->scope;
    for (Word use : scope.scalar_uses) {
        if (scope.scalars[scope.body[use]].varies) scope.body[use] = -1;
        else scope.body[use + 1] = 0;
    }
    scope.body.add(scope.pointers.size);
    scope.body.add(scope.scalars.size);
    Word place = core->launch->share(scope.body.items, scope.body.size);
    if (scope.body.size > LARGE_BODY_WORDS) {
        scope.body.release();
        scope.scalar_uses.release();
    }
    return place;
}

// Completes the key with what the scope loaded.
inline void finish_key(Core* core) {
    Scope& scope = core->scope;
    Launch* launch = core->launch;
    Words& loads = scope.result;
    loads.size = 0;
    loads.add(scope.site);
    for (Scope::Touch& each : scope.touched)
        if (each.is_input) {
            loads.add(each.pointer);
            loads.add(each.size);
        }
    Word known = launch->shapes.count, shape = launch->shapes.intern(loads.items, loads.size);
    if (launch->shapes.count > known) {
        Word latest = launch->latest_shapes.intern(&scope.site, 1);
        launch->shapes.value(shape) = launch->latest_shapes.value(latest);
        launch->latest_shapes.value(latest) = shape;
    }
    scope.key.add(shape);
    for (Scope::Touch& each : scope.touched)
        if (each.is_input) {
            add_input(core, each.value);
            scope.key.add(each.shadow);
        }
}

EXPORT void pm_leave_scope(Core* core, Word* outputs, Word output_count) {
    Scope& scope = core->scope;
    Launch* launch = core->launch;
    if (!scope.depth || --scope.depth) return;
    scope.is_reusable &= launch->outcomes.words.size + launch->shapes.words.size < MOST_REMEMBERED_WORDS;
    if (scope.is_reusable) finish_key(core);
    Words& result = scope.result;
    result.size = 0;
    result.add(finish_body(core));
    result.add(scope.pointers.size);
    for (Word pointer : scope.pointers) add_output(scope, pointer);
    result.add(scope.scalars.size);
    for (Scope::Scalar& each : scope.scalars) {
        result.add(each.varies ? 0 : each.bits);
        result.add(each.shadow);
        result.add(each.operand);
    }
    result.add(output_count);
    for (Word i = 0; i < output_count; i++) add_output(scope, outputs[i]);
    Word stores = result.size;
    result.add(0);
    for (Scope::Touch& each : scope.touched) {
        Variable* variable = each.is_output ? variable_at(core, each.pointer, each.size) : nullptr;
        if (!variable) continue;
        Word place = place_in(variable, each.pointer);
        result[stores]++;
        result.add(each.pointer);
        result.add(each.size);
        add_output(scope, get(&core->bytes[place], each.size));
        result.add(get(&core->shadows[place], each.size));
    }
    if (scope.is_reusable) {
        Word outcome = launch->outcomes.intern(scope.key.items, scope.key.size);
        launch->outcomes.value(outcome) = launch->results.size;
        launch->results.add(result.items, result.size);
    }
    apply_result(core, result.items, outputs);
}

EXPORT void pm_await_stores(Core* core) { core->scope.awaits_stores = true; }

// Ends a loop and those inside it, and returns how many trips it had begun.
inline Word close_loop(Core* core, Word site) {
    List<Scope::Loop>& loops = core->scope.loops;
    for (Word depth = 0; depth < loops.size; depth++)
        if (loops[depth].site == core->located(site)) return loops.size = depth, loops.items[depth].trip + 1;
    return 0;
}

// The trip of the running loop that lies so many levels out from the innermost, or zero if there is none.
EXPORT Word pm_loop_trip(Core* core, Word levels) {
    List<Scope::Loop>& loops = core->scope.loops;
    return core->scope.depth && levels < loops.size ? loops[loops.size - 1 - levels].trip : 0;
}

// At the top of every loop. `is_marked` says that it may hold register-level calls.
EXPORT void pm_trip(Core* core, Word site, Word is_marked) {
    if (is_marked && core->scope.depth) {
        add_to_body(core, site, Event::TRIP);
        core->scope.loops.add({core->located(site), close_loop(core, site)});
    }
    count_steps(core, site);
}

EXPORT void pm_end_loop(Core* core, Word site) {
    if (core->scope.depth) add_to_body(core, site, Event::LOOP_END), close_loop(core, site);
}

// A register's number is its declaration, then 24 bits that count. They restart with each scope, so that equal runs
// have equal bodies.
EXPORT Word pm_new_register(Core* core, Word site) {
    Word count = core->scope.depth ? 2 * core->scope.registers++ + 1 : 2 * core->registers++;
    return (core->located(site) * 0x9E3779B97F4A7C15 >> 25 << 24) + (count & 0xFFFFFF);
}
