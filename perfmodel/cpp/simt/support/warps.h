// Operations that the lanes of a warp make together.
#pragma once
#include "races.h"

// The operand of a reduction says what its values are. For a float it is the number of bits in the fraction.
constexpr Word SIGNED_VALUES = 0, UNSIGNED_VALUES = 1, FLOAT_VALUES = 23;

#define FOR_LANES(lane, set) for (Word rest = set, lane; rest && (lane = __builtin_ctzll(rest), true); rest &= rest - 1)

// The shadow of a value that is undefined for the reason that `tag` gives.
RARE inline Word undefined_mark(Core* core, Word site, Word tag, Word pointer) {
    return mark_for(core, site, Mark::UNKNOWN, Mark::END, tag, pointer);
}

// Negative if `a` is at an earlier point of the program than `b`, counting the trips of loops.
inline Signed compare_positions(Thread& a, Thread& b) {
    for (Word i = 0; i < a.depth && i < b.depth; i++)
        if (a.position[i] != b.position[i]) return a.position[i] - b.position[i];
    return 0;
}

inline Word combined(Word operation, Word values, Word a, Word b) {
    if (values <= UNSIGNED_VALUES) {
        bool is_less = values == SIGNED_VALUES ? (Signed)a < (Signed)b : a < b;
        return operation == WarpOperation::ADD ? a + b : is_less == (operation == WarpOperation::MIN) ? a : b;
    }
    double x = __builtin_bit_cast(double, a), y = __builtin_bit_cast(double, b);
    if (operation != WarpOperation::ADD)
        return y != y || (x == x && (x < y) == (operation == WarpOperation::MIN)) ? a : b;
    return __builtin_bit_cast(
        Word, values == FLOAT_VALUES ? (double)(float)(x + y) : pm_widen(pm_round(x + y, values), values));
}

// Neighbours first, and then neighbouring pairs, and so on.
inline void reduce(Thread* lanes, Word active, Word operation) {
    Word left = active;
    for (Word step = 1; step < LANES; step *= 2)
        for (Word low = 0; low < LANES; low += 2 * step) {
            if (!(left >> (low + step) & 1)) continue;
            Word high = low + step, first = __builtin_ctzll(active >> low) + low,
                 second = __builtin_ctzll(active >> high) + high;
            if (left >> low & 1) {
                lanes[first].value = combined(operation, lanes[first].operand, lanes[first].value, lanes[second].value);
                lanes[first].shadow = most(lanes[first].shadow, lanes[second].shadow);
            }
            left |= 1ull << low;
        }
    Thread& first = lanes[__builtin_ctzll(active)];
    FOR_LANES(lane, active) lanes[lane].value = first.value, lanes[lane].shadow = first.shadow;
}

inline void shuffle(Core* core, Thread* lanes, Word active) {
    Word values[LANES], shadows[LANES];
    FOR_LANES(lane, active) values[lane] = lanes[lane].value, shadows[lane] = lanes[lane].shadow;
    FOR_LANES(lane, active) {
        Thread& thread = lanes[lane];
        Word source = thread.operand % LANES;
        if (active >> source & 1) thread.value = values[source], thread.shadow = shadows[source];
        else
            thread.shadow =
                EVERY_BYTE * undefined_mark(core, thread.waits_at - core->context, UNWRITTEN_REGISTER, source);
    }
}

inline void vote(Thread* lanes, Word active) {
    Word votes = 0, shadow = 0;
    FOR_LANES(lane, active) votes |= Word(lanes[lane].value != 0) << lane, shadow = most(shadow, lanes[lane].shadow);
    FOR_LANES(lane, active) lanes[lane].value = votes, lanes[lane].shadow = shadow;
}

// The waiting lanes that are furthest behind. The others wait on, so that the warp comes together again.
inline unsigned earliest_lanes(Thread* lanes, unsigned waiting) {
    Thread* first = &lanes[__builtin_ctz(waiting)];
    unsigned active = 0;
    FOR_LANES(lane, waiting) {
        Signed order = compare_positions(lanes[lane], *first);
        if (order < 0) first = &lanes[lane], active = 0;
        if (order <= 0) active |= 1u << lane;
    }
    return active;
}

inline void carry_out(Block* block, Thread* lanes, unsigned active) {
    Word operation = lanes[__builtin_ctz(active)].operation, time = advance_time(block);
    if (operation == WarpOperation::SHUFFLE) shuffle(block->core, lanes, active);
    else if (operation == WarpOperation::BALLOT) vote(lanes, active);
    else if (operation != WarpOperation::MEET) reduce(lanes, active, operation);
    bool has_acquired = false;
    FOR_LANES(lane, active) has_acquired |= lanes[lane].has_acquired;
    FOR_LANES(lane, active) lanes[lane].synced = time, lanes[lane].has_acquired = has_acquired;
}
