"""What a launch leaves in L2 for the next one."""

from __future__ import annotations

import numpy as np

from perfmodel.engine.timing.l2 import L2Contents, after_contents, lines_of, steps_after
from perfmodel.model.device.system import Memory
from perfmodel.model.dtypes import Array
from perfmodel.model.gm_accesses import GmAccesses
from perfmodel.model.intervals import pieces

_AGES = 512
"""Lines whose ages differ by less than one such part of the cache count as equally old, which keeps the list short."""


def contents_after(accesses: GmAccesses, memory: Memory, before: L2Contents | None) -> L2Contents:
    """The lines that were used last, as many as the cache holds."""
    capacity = memory.l2_bytes * memory.l2_usable
    table, steps = after_contents(accesses, before), steps_after(accesses, before)
    start, end, last_touch, last_write = _last_uses(table, steps, memory.line_bytes)
    by_step = np.bincount(last_touch, end - start)
    used_since = by_step.sum() - np.cumsum(by_step)
    is_dirty = (last_write >= 0) & (used_since[last_write] < capacity)
    age = (used_since[last_touch] * _AGES // capacity).astype(np.int64)
    start, end, age, is_dirty = (column[age < _AGES] for column in (start, end, age, is_dirty))
    opens = np.ones(len(start), bool)
    opens[1:] = (start[1:] != end[:-1]) | (age[1:] != age[:-1]) | (is_dirty[1:] != is_dirty[:-1])
    return L2Contents(start[opens], end[np.roll(opens, -1)], age[opens], is_dirty[opens])


def without_range(contents: L2Contents, start: int, end: int, line: int) -> L2Contents:
    """The contents less the lines that hold any of these bytes."""
    below = contents._replace(end=np.minimum(contents.end, start // line * line))
    above = contents._replace(start=np.maximum(contents.start, -(-end // line) * line))
    both = L2Contents(*map(np.concatenate, zip(below, above, strict=True)))
    return L2Contents(*(column[both.start < both.end] for column in both))


def _last_uses(accesses: GmAccesses, steps: Array, line: int) -> Array:
    """Four rows: the starts and ends of runs of lines, and the steps of their last touch and last write, or -1."""
    found = [np.zeros((4, 0), np.int64)]
    for rows, starts, ends in lines_of(accesses, line):
        cached = ~accesses.bypass_l2[rows]
        for owners, low, high in pieces(starts[cached], ends[cached]):
            row, firsts = rows[cached][owners], np.flatnonzero(np.diff(low, prepend=-1))
            uses = (steps[row], np.where(accesses.writes[row], steps[row], -1))
            found.append(np.array([low[firsts], high[firsts], *(np.maximum.reduceat(use, firsts) for use in uses)]))
    return np.concatenate(found, axis=1)
