// The bytes that a call used: as spans of UB and as strided rows of GM, for the checks against the other pipes.
#pragma once
#include "state.h"

constexpr Word MOST_UB_SPANS = 512, GM_ROW_WORDS = 6;

RARE inline void open_footprint(Threads* all, Space& space, Footprint& footprint) {
    Word lines = space.size / LINE_BYTES + 1;
    if (!footprint.bytes) footprint.bytes = zeroed<Word>(2 * lines + 1), footprint.lines = zeroed<Word>(lines / 64 + 1);
    footprint.first_line = lines;
    for (Space* used : all->used_spaces)
        if (used == &space) return;
    all->used_spaces.add(&space);
}

HOT void mark_word(Threads* all, Footprint& footprint, Word index, Word bits) {
    if (!footprint.bytes[index]) {
        Word line = index / 2;
        footprint.lines[line / 64] |= 1ull << line % 64;
        footprint.first_line = least(footprint.first_line, line),
        footprint.end_line = most(footprint.end_line, line + 1);
        if (line > footprint.farthest_line) footprint.farthest_line = line, ++*all->progress;
    }
    footprint.bytes[index] |= bits;
}

HOT void mark(Threads* all, Space& space, Word use, Word offset, Word size) {
    Footprint& footprint = space.footprints[use];
    if (!footprint.end_line) open_footprint(all, space, footprint);
    Word bits = (1 << size) - 1;
    mark_word(all, footprint, offset / 64, bits << offset % 64);
    if (offset % 64 + size > 64) mark_word(all, footprint, offset / 64 + 1, bits >> (64 - offset % 64));
}

// Calls `on_lines` with each word of line bits and its index, and `on_run` with each run of bytes. Then it is empty.
template <typename OnLines, typename OnRun> void drain(Footprint& footprint, OnLines on_lines, OnRun on_run) {
    Word start = 0, end = 0;
    for (Word group = footprint.first_line / 64; group * 64 < footprint.end_line; group++) {
        if (footprint.lines[group]) on_lines(group, footprint.lines[group]);
        for (Word& lines = footprint.lines[group]; lines; lines &= lines - 1)
            for (Word index = 2 * (64 * group + __builtin_ctzll(lines)), last = index + 1; index <= last; index++)
                for (Word& bits = footprint.bytes[index]; bits;) {
                    Word low = __builtin_ctzll(bits), carried = bits + (1ull << low),
                         high = carried ? __builtin_ctzll(carried) : 64;
                    if (64 * index + low != end) {
                        if (start < end) on_run(start, end);
                        start = 64 * index + low;
                    }
                    end = 64 * index + high, bits &= carried;
                }
    }
    if (start < end) on_run(start, end);
    footprint.end_line = 0;
}

// A span is whether it is written, its start and its end. If there are too many, the narrowest gaps are closed.
inline void drain_ub(Block* block, Word use) {
    Words& spans = block->ub_spans;
    Word first = spans.size;
    drain(
        block->all->ub.footprints[use], [](Word, Word) {},
        [&](Word start, Word end) {
            Word span[] = {use != GmUse::READ, start, end};
            spans.add(span, 3);
        });
    for (Word gap = 1; spans.size - first > 3 * MOST_UB_SPANS; gap *= 2) {
        Word kept = first;
        for (Word at = first + 3; at < spans.size; at += 3) {
            if (spans[at + 1] - spans[kept + 2] > gap) spans[(kept += 3) + 1] = spans[at + 1];
            spans[kept + 2] = spans[at + 2];
        }
        spans.size = kept + 3;
    }
}

// A row is its array, its `GmUse`, and the start, length, pitch and count of its runs. A launch keeps only so many.
inline void drain_gm(Block* block, Space& space, Word use) {
    bool writes = use != GmUse::READ;
    Words& rows = block->gm_rows;
    Word first = rows.size, &rows_left = block->all->rows_left[writes];
    double* counts = block->counts;
    auto add_new_lines = [&](Word*& seen, Word group, Word lines) {
        if (!seen) seen = zeroed<Word>(space.size / LINE_BYTES / 64 + 1);
        Word fresh = __builtin_popcountll(lines & ~seen[group]);
        *block->all->progress += fresh;
        return seen[group] |= lines, fresh;
    };
    auto on_lines = [&](Word group, Word lines) {
        Word fresh = add_new_lines(space.fetched_lines, group, lines);
        if (use != GmUse::STORE) counts[ThreadCount::FETCHED_LINES] += fresh;
        if (writes) counts[ThreadCount::DIRTIED_LINES] += add_new_lines(space.dirtied_lines, group, lines);
        else counts[ThreadCount::DISTINCT_LINES_READ] += __builtin_popcountll(lines);
    };
    drain(space.footprints[use], on_lines, [&](Word start, Word end) {
        if (!space.is_writable) return;
        Word* last = rows.size > first ? rows.end() - GM_ROW_WORDS : nullptr;
        if (last && last[3] == end - start && (last[5] == 1 || start == last[2] + last[4] * last[5])) {
            last[4] = (start - last[2]) / last[5], last[5]++;
        } else if (last && !rows_left) {
            space.has_lost_stores |= writes;
        } else {
            Word row[GM_ROW_WORDS] = {space.index, use, start, end - start, end - start, 1};
            rows.add(row, GM_ROW_WORDS), rows_left -= last != nullptr;
        }
    });
}

inline void drain_footprints(Block* block) {
    Threads* all = block->all;
    for (Space* space : all->used_spaces)
        for (Word use = 0; use < GmUse::COUNT; use++)
            if (space->footprints[use].end_line)
                space == &all->ub ? drain_ub(block, use) : drain_gm(block, *space, use);
    all->used_spaces.size = 0;
}
