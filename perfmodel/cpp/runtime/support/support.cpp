// What a kernel's machine code calls, and how Python runs its cores. This is the one file that is compiled.
#include "scopes.h"

constexpr Word LONGEST_STRING = 4096;

RARE static Word share_string(Core* core, Word site, Word pointer) {
    Word text[LONGEST_STRING / 8] = {}, length = 0;
    Byte* bytes = (Byte*)text;
    while (pointer && length < LONGEST_STRING && (bytes[length] = load_within(core, site, pointer + length, 1)))
        length++;
    return core->launch->share(text, (length + 7) / 8);
}

// `kinds` has a letter for each argument: see `ArgumentKind` in Python. Data takes two words, its bits and its shadow.
EXPORT void pm_call(Core* core, Word site, const char* kinds, Word* words) {
    core->scope.is_reusable = false;
    for (Word *word = words, i = 0; kinds[i]; i++, word++) {
        if (kinds[i] == 's') *word = share_string(core, site, *word);
        else if (kinds[i] == 'd' && *++word) *word = check_marks(core, site, *word, AS_OPERAND);
    }
    begin_entry(core, core->located(site) + Event::CALL);
    for (; *kinds; kinds++) {
        Word word = *words++;
        if (*kinds == 'g') log_gm_pointer(core, word);
        else if (*kinds == 'o') core->varying.add(word);
        else if (*kinds == 'd') {
            core->varying.add(word);
            core->log.add(*words++);
        } else if (*kinds != 'n') core->log.add(word);
        else if (Variable* variable = variable_at(core, word, 1))
            core->log.add(variable->number << 32 | (unsigned)word);
        else core->log.add(-1);
    }
    core->calls++;
    end_entry(core);
}

// A call that a vector scope can hold. `operands` has a byte for each argument that is data: which of the scope's
// operands it is, from 1, or zero.
EXPORT void pm_vector_call(Core* core, Word site, const char* kinds, Word* words, Word operands) {
    Scope& scope = core->scope;
    if (!scope.depth) return pm_call(core, site, kinds, words);
    add_to_body(core, site, Event::CALL);
    for (Word position = 0; kinds[position]; position++) {
        Word word = *words++;
        if (kinds[position] == 'd') {
            Word shadow = *words++, mark = shadow ? check_marks(core, site, shadow, AS_OPERAND) : 0;
            add_scalar(scope, core->located(site) + position, word, mark, scope.depth == 1 ? operands & 0xFF : 0);
            operands >>= 8;
        } else scope.body.add(kinds[position] == 'u' && names_tensor(word) ? relative(scope.pointers, word) : word);
    }
}

// These give the result of the call just made. Python numbers tensors and objects in the same way.
EXPORT Word pm_new_tensor(Core* core) { return pointer_to(PointerKind::UB, 1 + core->tensors++ % (IDS - 1)); }
EXPORT Word pm_new_object(Core* core) { return ++core->objects; }
EXPORT Word pm_answer(Core* core, Word site) {
    begin_entry(core, core->located(site) + Event::ASK);
    wait_for_python(core);
    return core->words[CoreWord::ANSWER];
}

// What a vector scope computes is the vector unit's work.
EXPORT void pm_count_work(Core* core, Word counter) {
    if (core->scope.depth) return;
    const Work* work = (Work*)core->launch->words[LaunchWord::WORK_TABLE] + 2 * counter;
    core->unlogged_work.add(work[0]);
    if (!core->passes[counter]++) core->unlogged_work.add(work[1]);
}

EXPORT void pm_copy_tiling(Core* core, Word bytes) { core->words[CoreWord::TILING_BYTES] += bytes; }

EXPORT Word pm_block_index(Core* core) {
    core->scope.is_reusable = false;
    return core->block;
}
EXPORT Word pm_block_count(Core* core) { return core->launch->words[LaunchWord::BLOCKS]; }
EXPORT Word pm_tiling_key(Core* core) { return core->launch->words[LaunchWord::TILING_KEY]; }

// If there are more blocks than cores, each core runs every so many, one after another.
STACK_ENTRY static void run_kernel(void*, void*, Core* core) {
    Word* words = core->launch->words;
    for (core->block = core->index;;) {
        ((void (*)(Core*, Word))words[LaunchWord::ENTRY])(core, words[LaunchWord::ARGUMENTS]);
        words[LaunchWord::ENDED]++;
        if ((core->block += words[LaunchWord::CORES]) >= words[LaunchWord::BLOCKS]) break;
        begin_entry(core, Event::NEXT_BLOCK), core->calls++, end_entry(core);
        Byte* image = (Byte*)words[LaunchWord::IMAGE];
        Word size = words[LaunchWord::IMAGE_SIZE];
        __builtin_memcpy(core->bytes.items, image, size), __builtin_memcpy(core->shadows.items, image + size, size);
    }
    begin_entry(core, Event::END);
    for (;;) pause(core);
}

static Core* new_core(Launch* launch, Word index) {
    Word *words = launch->words, size = words[LaunchWord::IMAGE_SIZE], grants = words[LaunchWord::ARRAYS];
    Core* core = (Core*)calloc(1, sizeof(Core));
    core->launch = launch;
    core->index = index;
    core->calls = 1;
    core->steps_left = STEPS_BETWEEN_PAUSES;
    core->tensors = words[LaunchWord::UB_VARIABLES];
    core->words = (Word*)words[LaunchWord::CORE_WORDS] + index * CoreWord::COUNT;
    core->passes = (Word*)words[LaunchWord::PASSES] + index * words[LaunchWord::COUNTERS];
    // A function checks the stack only once it has its frame, so there is room for one more beyond the limit.
    Word frame = words[LaunchWord::LARGEST_FRAME], margin = frame + SUPPORT_STACK_BYTES;
    core->stack = (Byte*)malloc(margin + STACK_BYTES + 4 * frame);
    core->stack_limit = core->stack + margin;
    core->resume_at = new_stack(core->stack_limit + STACK_BYTES + 4 * frame, (void*)run_kernel);
    core->variables.add((Variable*)words[LaunchWord::VARIABLES], words[LaunchWord::VARIABLE_COUNT]);
    core->bytes.add((Byte*)words[LaunchWord::IMAGE], size);
    core->shadows.add((Byte*)words[LaunchWord::IMAGE] + size, size);
    __builtin_memset(core->gm_allowed_at.extend(grants), 0, 8 * grants);
    return core;
}

EXPORT Launch* pm_new_launch(Word* words) {
    Launch* launch = (Launch*)calloc(1, sizeof(Launch));
    launch->words = words;
    for (Word index = 0; index < words[LaunchWord::CORES]; index++) launch->cores.add(new_core(launch, index));
    return launch;
}

EXPORT void pm_free_launch(Launch* launch) {
    for (Core* core : launch->cores) {
        free(core->stack);
        core->~Core();
        free(core);
    }
    launch->~Launch();
    free(launch);
}

static Core* first_with_same_log(Launch* launch, Word* indices, Word position) {
    Core* core = launch->cores[indices[position]];
    for (Word earlier = 0; earlier < position; earlier++) {
        Core* other = launch->cores[indices[earlier]];
        if (other->words[CoreWord::LIKE] == other->index && other->log.size == core->log.size &&
            same(other->log.items, core->log.items, core->log.size))
            return other;
    }
    return core;
}

static void point_to_work(Core* core, Core* holder) {
    core->words[CoreWord::WORK] = (Word)holder->work.items;
    core->words[CoreWord::WORK_LENGTH] = holder->work.size * Work::COLUMNS;
}

// The first of the cores with equal logs holds the work of the one that has done most.
static void keep_busier_work(Core* first, Core* other) {
    if (other->rough_cycles <= first->busiest_cycles) return;
    first->busiest_cycles = other->rough_cycles;
    first->work.size = 0;
    first->work.add(other->work.items, other->work.size);
}

// Runs each of `count` cores, from position `first`, until it stops. Returns the position of one that is only busy, to
// be given as `first` again. Otherwise returns `count` plus the number of different logs.
EXPORT Word pm_run_round(Launch* launch, Word* indices, Word count, Word first) {
    for (Word position = first; position < count; position++) {
        Core* core = launch->cores[indices[position]];
        if (!core->is_busy) core->log.size = core->varying.size = core->work.size = 0;
        core->is_busy = false;
        switch_stack(&launch->resume_at, core->resume_at, core);
        core->words[CoreWord::LOG] = (Word)core->log.items;
        core->words[CoreWord::LOG_LENGTH] = core->log.size;
        core->words[CoreWord::VARYING] = (Word)core->varying.items;
        core->words[CoreWord::VARYING_LENGTH] = core->varying.size;
        point_to_work(core, core);
        core->busiest_cycles = core->rough_cycles;
        if (core->is_busy) return position;
        Core* like = first_with_same_log(launch, indices, position);
        core->words[CoreWord::LIKE] = like->index;
        core->words[CoreWord::LOG] = (Word)like->log.items;
        // A log that repeats another is not read. The next core writes over it, since fresh memory is slow.
        if (like != core) keep_busier_work(like, core);
        if (like != core && position + 1 < count) {
            Core* next = launch->cores[indices[position + 1]];
            core->log.swap(next->log), core->work.swap(next->work);
        }
    }
    Word different = 0;
    for (Word position = 0; position < count; position++) {
        Core* core = launch->cores[indices[position]];
        different += core->words[CoreWord::LIKE] == core->index;
        point_to_work(core, launch->cores[core->words[CoreWord::LIKE]]);
    }
    return count + different;
}

// Copies the varying words of cores with equal logs into the rows of a table.
EXPORT void pm_gather(Launch* launch, Word* indices, Word count, Word* table) {
    for (Word position = 0; position < count; position++) {
        Words& varying = launch->cores[indices[position]]->varying;
        __builtin_memcpy(table + position * varying.size, varying.items, 8 * varying.size);
    }
}
