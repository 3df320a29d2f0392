// The state of a launch and of its cores, and how a core writes its log.
#pragma once
#include "protocol.h"
#include "stacks.h"

#define EXPORT extern "C" __attribute__((visibility("default")))
#define RARE __attribute__((noinline, cold))

constexpr Word STACK_BYTES = 1 << 20, SUPPORT_STACK_BYTES = 1 << 16, MOST_PRIVATE_BYTES = 1 << 24;
constexpr Word IDS = 1 << ID_BITS, ROUND_WORDS = 1 << 14, STEPS_BETWEEN_PAUSES = 1 << 20;

inline Word tag_of(Word pointer) { return (pointer + (1ull << (OFFSET_BITS - 1))) >> OFFSET_BITS; }
inline Word region_of(Word pointer) { return tag_of(pointer) >> ID_BITS; }
inline Word id_of(Word pointer) { return tag_of(pointer) & (IDS - 1); }
inline Signed offset_of(Word pointer) { return pointer - (tag_of(pointer) << OFFSET_BITS); }
inline Word pointer_to(Word region, Word id) { return (region << ID_BITS | id) << OFFSET_BITS; }

// A variable whose address is taken. `number` says which of the source's it is.
struct Variable {
    Word offset, size, is_constant, number;
};

// Scalar accesses from one site to one span of UB or GM, not yet logged.
struct Accesses {
    Word site, writes, count, start, end, is_joined;
};

// Bytes of GM, or of what is noted about it, that are to be put back.
struct Overwritten {
    Byte* place;
    Word size, value;
};

// The vector scope that a core is in. See scopes.h.
struct Scope {
    struct Touch {
        Word pointer, size, is_input, is_output, value, shadow;
    };
    struct Scalar {
        Word place, bits, shadow, operand, varies;
    };
    struct Store {
        Word pointer, size, value;
    };
    struct Loop {
        Word site, trip;
    };
    Word depth, site, first_variable, registers;
    bool is_reusable;
    bool awaits_stores;  // A barrier has made its vector stores visible to its next scalar load.
    Words key, operands, tensors, body, pointers, scalar_uses, result;
    List<Touch> touched;
    List<Scalar> scalars;
    List<Loop> loops;  // Those that are running, the outermost first.
    List<Store> stores;  // Its scalar stores that UB does not show yet.
};

// One row of a table of scalar work.
struct Work {
    static constexpr Word COLUMNS = sizeof ROUGH_CYCLES / sizeof(Word);
    Word counts[COLUMNS];

    void add(const Work& other) {
        for (Word i = 0; i < COLUMNS; i++) counts[i] += other.counts[i];
    }
    Word rough_cycles() const {
        Word sum = 0;
        for (Word i = 0; i < COLUMNS; i++) sum += counts[i] * ROUGH_CYCLES[i];
        return sum;
    }
};

struct Launch;
struct Thread;

struct Core {
    // Generated code reaches the first three directly.
    Word context;  // Numbers the chain of calls that led to the current function.
    Word shadow;   // Of the value that was loaded last.
    Thread* thread;  // The SIMT thread that is running.
    Launch* launch;
    Word index, block, *words, steps_left;
    Byte *stack, *stack_limit;
    void* resume_at;
    bool is_busy;

    List<Variable> variables;
    List<Byte> bytes, shadows;
    Word last_unset;  // Where an unset value was last loaded from: the variable's number, then 32 bits of offset.

    Words log, varying, warned;
    Word tensors, known_tensors, objects, registers;

    // What Python allows a core lasts until its next call.
    Word calls, ub_allowed_at;
    Words gm_allowed_at;
    List<Accesses> accesses;
    List<Overwritten> overwritten;
    Byte latest_accesses[64];

    Scope scope;

    // `work` has a row for each entry of the log. Once a round is over, it may be that of a busier core with the same log.
    List<Work> work;
    Work unlogged_work;
    Word *passes, rough_cycles, busiest_cycles;

    Word located(Word site) { return context + site; }
};

struct Launch {
    Word* words;
    void* resume_at;
    List<Core*> cores;
    Table shared, shapes, latest_shapes, outcomes;
    Words results;
    bool has_endless_scope;

    Word* array(Word index) { return (Word*)words[LaunchWord::GM_WORDS] + index * GmWord::COUNT; }

    Word share(const Word* sequence, Word length) {
        Word entry = shared.intern(sequence, length);
        words[LaunchWord::SHARED] = (Word)shared.words.items;
        return entry;
    }
};

inline void pause(Core* core) { switch_stack(&core->resume_at, core->launch->resume_at, core); }

// A GM offset may differ between cores that share a program, so it goes apart from its array.
inline void log_gm_pointer(Core* core, Word pointer) {
    core->log.add(pointer - offset_of(pointer));
    core->varying.add(offset_of(pointer));
}

// A store to GM is in place only while its span is open, for the core's own loads. Then it is taken back and becomes
// a command with its bytes, so that it is replayed in order with the copies.
inline void log_stored_bytes(Core* core, Accesses& span) {
    Word size = span.end - span.start, *array = core->launch->array(id_of(span.start)), data = array[GmWord::DATA];
    Word* words = core->varying.extend((size + 7) / 8);
    __builtin_memset(words, 0, (size + 7) / 8 * 8);
    if (data && offset_of(span.start) >= 0 && offset_of(span.start) + size <= array[GmWord::SIZE])
        __builtin_memcpy(words, (Byte*)data + offset_of(span.start), size);
    core->calls++;
}

inline void log_work(Core* core) {
    core->work.add(core->unlogged_work);
    core->rough_cycles += core->unlogged_work.rough_cycles();
    core->unlogged_work = {};
}

__attribute__((noinline)) inline void log_accesses(Core* core) {
    for (Accesses& each : core->accesses) {
        Word entry[] = {each.site + Event::SCALARS, each.writes, each.count, each.end - each.start};
        core->log.add(entry, 4);
        // The arithmetic around the accesses comes after the loads, which may have had to wait, and before the stores.
        if (each.writes == 1) log_work(core);
        else core->work.add(Work{});
        if (region_of(each.start) == PointerKind::GM) log_gm_pointer(core, each.start);
        else core->log.add(each.start);
        if (region_of(each.start) == PointerKind::GM && each.writes) log_stored_bytes(core, each);
    }
    while (core->overwritten.size) {
        Overwritten& each = core->overwritten[--core->overwritten.size];
        put(each.place, each.size, each.value);
    }
    core->accesses.size = 0;
}

inline void begin_entry(Core* core, Word first_word) {
    if (core->accesses.size) log_accesses(core);
    core->log.add(first_word);
    log_work(core);
}

inline void end_entry(Core* core) {
    if (core->log.size + core->varying.size > ROUND_WORDS) {
        pause(core);
        core->calls++;
    }
}

// Stops until Python has played the log, whose last entry says what the core needs.
inline void wait_for_python(Core* core) {
    pause(core);
    core->known_tensors = core->tensors;
}

RARE inline void report(Core* core, Word site, Word event, Word problem, Word a, Word b, Word c) {
    Word details[] = {problem, a, b, c};
    begin_entry(core, core->located(site) + event);
    core->log.add(details, 4);
}

[[noreturn]] RARE inline void fail(Core* core, Word site, Word problem, Word a = 0, Word b = 0, Word c = 0) {
    report(core, site, Event::FAULT, problem, a, b, c);
    core->bytes.release();
    core->shadows.release();
    core->scope.body.release();
    core->scope.scalar_uses.release();
    for (;;) pause(core);
}

// Returns whether this is the first time.
RARE inline bool warn_once(Core* core, Word site, Word problem, Word a, Word b, Word c = 0) {
    for (Word earlier : core->warned)
        if (earlier == site) return false;
    core->warned.add(site);
    report(core, site, Event::WARNING, problem, a, b, c);
    return true;
}

// Python gets a turn now and then, to stop a loop that never ends and to see a keyboard interrupt.
inline void count_steps(Core* core, Word site, Word steps = 1) {
    if (__builtin_expect(core->steps_left > steps, 1)) {
        core->steps_left -= steps;
        return;
    }
    core->steps_left = STEPS_BETWEEN_PAUSES;
    core->is_busy = true;
    core->words[CoreWord::BUSY_AT] = core->located(site);
    pause(core);
}
