// Checks of scalar values, and the 16-bit floats, which few processors have.
#pragma once
#include "core.h"

constexpr Word EVERY_BYTE = 0x0101010101010101;

// How a value is used decides which marks matter.
enum Use { AS_OPERAND, TO_STEER, AS_BOUND, AS_COUNT };

inline Word highest_mark(Word shadow) {
    Word mark = 0;
    for (; shadow; shadow >>= 8) mark = (shadow & 0xFF) > mark ? shadow & 0xFF : mark;
    return mark;
}

// Returns the mark if the value is an operand that is unknown, and otherwise zero.
RARE inline Word check_marks(Core* core, Word site, Word shadow, Use use) {
    Word mark = highest_mark(shadow);
    if (mark >= Mark::UNKNOWN && use == AS_OPERAND) return mark;
    if (mark >= Mark::QUOTIENT) fail(core, site, Problem::MARKED_VALUE, mark, core->last_unset);
    if (mark >= Mark::UNSET) warn_once(core, site, Problem::MARKED_VALUE, mark, core->last_unset);
    else if (use >= AS_BOUND) warn_once(core, site, Problem::MARKED_VALUE, mark, use == AS_COUNT);
    return 0;
}

// The mark from `first` up to `end` that stands for a site. Once all are taken, the last stands for any site.
inline Word mark_for(Core* core, Word site, Word first, Word end, Word before = 0, Word after = 0) {
    Word located = core->located(site), *origins = (Word*)core->launch->words[LaunchWord::ORIGINS], mark = first;
    while (mark < end - 1 && origins[3 * mark] && origins[3 * mark] != located) mark++;
    origins[3 * mark] = located;
    origins[3 * mark + 1] = before;
    origins[3 * mark + 2] = after;
    return mark;
}

// The shadow of a value that was read out of bounds. A device reads some neighbouring bytes, which is harmless until
// they are used. The details are those of `Problem::READ_OUTSIDE`.
EXPORT Word pm_read_outside(Core* core, Word site, Word place, Word variable) {
    warn_once(core, site, Problem::READ_OUTSIDE, place, variable);
    return mark_for(core, site, Mark::OUTSIDE, Mark::ABSENT, place, variable) * EVERY_BYTE;
}

EXPORT void pm_steer(Core* core, Word site, Word shadow) {
    if (shadow) check_marks(core, site, shadow, TO_STEER);
}

EXPORT void pm_bound(Core* core, Word site, Word shadow) {
    if (shadow) check_marks(core, site, shadow, AS_BOUND);
}

EXPORT void pm_count(Core* core, Word site, Word shadow) {
    if (shadow) check_marks(core, site, shadow, AS_COUNT);
}

// The shadow of a value that is cut to `bits`. It is sound if it fits them, with or without a sign.
EXPORT Word pm_narrow(Core* core, Word site, Signed value, Word bits) {
    if (value >> bits == 0 || value >> (bits - 1) == -1) return 0;
    return mark_for(core, site, Mark::WRAPPED, Mark::UNSET, value, value & ((1ull << bits) - 1)) * EVERY_BYTE;
}

// The mark of a quotient. The device's compiler drops a division whose result nothing uses, so only a use is a fault.
EXPORT Word pm_check_divisor(Core* core, Word site, Word is_zero, Word shadow) {
    if (!is_zero || highest_mark(shadow) >= Mark::QUOTIENT) return 0;
    check_marks(core, site, shadow, AS_OPERAND);
    return mark_for(core, site, Mark::QUOTIENT, Mark::OUTSIDE) * EVERY_BYTE;
}

// Whether a shift is to be replaced by a harmless one, because its amount is unknown.
EXPORT Word pm_check_shift(Core* core, Word site, Word amount, Word bits, Word shadow) {
    if (amount < bits) return 0;
    if (!check_marks(core, site, shadow, AS_OPERAND)) fail(core, site, Problem::WIDE_SHIFT, amount, bits);
    return 1;
}

EXPORT void pm_check_counter(Core* core, Word site, Signed now, Signed next, Signed step) {
    if (step > 0 && next < now) fail(core, site, Problem::COUNTER_WRAPS);
}

EXPORT void pm_fail(Core* core, Word site, Word problem, Word detail) { fail(core, site, problem, detail); }

// `digits` is 10 for half and 7 for bfloat16.
EXPORT double pm_widen(Word bits, Word digits) {
    Word top = 0x7FFF >> digits, exponent = bits >> digits & top, fraction = bits & ((1 << digits) - 1);
    Word sign = bits >> 15 << 63;
    if (exponent == top) return __builtin_bit_cast(double, sign | 0x7FFull << 52 | fraction << (52 - digits));
    Word scale = (exponent ? exponent : 1) - top / 2 - digits + 1023;
    return (double)(Signed)(exponent ? fraction | 1 << digits : fraction) *
           __builtin_bit_cast(double, sign | scale << 52);
}

// To the nearest, and to the even one of two.
EXPORT Word pm_round(double value, Word digits) {
    Word bits = __builtin_bit_cast(Word, value), sign = bits >> 63 << 15, fraction = bits & ((1ull << 52) - 1);
    Word infinity = 0x7FFF >> digits << digits;
    if (value != value) return sign | infinity | 1 << (digits - 1) | fraction >> (52 - digits);
    Signed exponent = (Signed)(bits >> 52 & 0x7FF) - 1023 + (0x3FFF >> digits);
    Word dropped = 52 - digits + (exponent < 1 ? 1 - exponent : 0);
    if (dropped > 54) return sign;
    fraction |= 1ull << 52;
    Word rounded = (fraction + (1ull << (dropped - 1)) - 1 + (fraction >> dropped & 1)) >> dropped;
    rounded += exponent < 1 ? 0 : (exponent - 1) << digits;
    return sign | (rounded < infinity ? rounded : infinity);
}
