"""What each copy finds in L2, from the addresses of every core's copies.

The cache is one pool of lines that evicts the least recently used, allocates on reads and writes, and writes back.
It is worked out before any time is known, as if all cores moved their bytes at the same pace: the copies that
cores begin after moving equally many bytes form one step, and happen at once.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, Literal, NamedTuple

import numpy as np

from perfmodel.model.device.system import Memory
from perfmodel.model.dtypes import Array
from perfmodel.model.gm_accesses import GmAccesses
from perfmodel.model.intervals import Strided, any_overlap, pieces
from perfmodel.model.pipes import MTE2, S

L2Start = Literal["streaming", "empty", "inputs"]
L2_STARTS = ("streaming", "empty", "inputs")

_FIRST_CONFLICTS = 0.25
"""Once this share of L2 has been filled, some of its sets are taken to be full."""
_MANY_RUNS = 500


class Traffic(NamedTuple):
    """Bytes that each GM access moves, in whole lines, by row of the access table. Scalar accesses move none."""

    l2: Array
    fetched: Array
    """From HBM: the lines that a load misses, and those that a store misses and covers only in part."""
    written: Array
    """To HBM: the dirty lines that it evicts, or its own if it is a store that bypasses L2."""


class L2Contents(NamedTuple):
    """The runs of lines that earlier launches left in the cache, as columns."""

    start: Array
    end: Array
    age: Array
    """The greater it is, the sooner the run is evicted."""
    is_dirty: Array


class _Reuse(NamedTuple):
    """Runs of lines that an earlier step touched too."""

    row: Array
    size: Array
    """Its bytes, divided among the copies of its step that touch it."""
    last_touch: Array
    last_write: Array
    """Steps; -1 if it was never written."""


def traffic_of(accesses: GmAccesses, memory: Memory, start: L2Start, contents: L2Contents | None = None) -> Traffic:
    """With `contents`, `start` is the state before the earlier launches that left them."""
    earlier = len(contents.start) if contents else 0
    start = "empty" if contents and start == "inputs" else start
    steps = cache(partial(steps_after, accesses, contents))  # A launch that only streams never needs them.
    traffic = _traffic(after_contents(accesses, contents), steps, memory, start, earlier)
    return Traffic(*(column[earlier:] for column in traffic))


def steps_after(accesses: GmAccesses, contents: L2Contents | None) -> Array:
    """The step of every row of `after_contents`."""
    steps = steps_of(accesses) if len(accesses) else accesses.start
    if contents is None:
        return steps
    oldest = contents.age.max(initial=0)
    return np.append(oldest - contents.age, oldest + 1 + steps)


def after_contents(accesses: GmAccesses, contents: L2Contents | None) -> GmAccesses:
    """The accesses behind rows for copies that would have left these contents."""
    if contents is None:
        return accesses
    size = contents.end - contents.start
    given = {"start": contents.start, "writes": contents.is_dirty, "burst_bytes": size, "pitch": size}
    given |= {"bursts": np.ones_like(size), "pipe": np.full_like(size, MTE2)}
    joined = (np.append(given.get(name, np.zeros(len(size), own.dtype)), own) for name, own in accesses.columns.items())
    return GmAccesses(accesses.nd_loads, *joined)


def lines_of(accesses: GmAccesses, line: int) -> Iterator[tuple[Array, Array, Array]]:
    """The runs of whole lines that copies touch, as `(row, start, end)`, for one window of addresses after another."""
    table, owners = accesses.in_bursts(line)
    ranges = Strided(table.start, table.pitch, table.bursts * (table.pipe != S), table.burst_bytes)
    for rows, starts, ends in ranges.joined(line).windows(line):
        yield (
            owners[rows] if accesses.nd_loads else rows,
            _round_down(starts, line),
            _round_down(ends + (line - 1), line),
        )


def _round_down(addresses: Array, line: int) -> Array:
    rounded: Array = addresses // line
    rounded *= line
    return rounded


def _traffic(accesses: GmAccesses, steps: Callable[[], Array], memory: Memory, start: L2Start, earlier: int) -> Traffic:
    """The first `earlier` rows stand for what earlier launches left."""
    capacity = memory.l2_bytes * memory.l2_usable
    spanned, fresh, reuse = _touches(accesses, steps, memory.line_bytes, capacity)
    moved, direct = spanned, spanned * accesses.bypass_l2
    if memory.bypass_burst_bytes < memory.line_bytes:  # A load that leaves no line in L2 need not fetch all of one.
        least = accesses.bursts * np.maximum(accesses.burst_bytes, memory.bypass_burst_bytes)
        direct = np.where(accesses.writes, direct, np.minimum(direct, least))
    # Bursts that do not follow on from each other are separate requests, even for the same line.
    if (is_separate := (accesses.pitch != accesses.burst_bytes) & (accesses.pipe != S)).any():
        requests = accesses.bursts * -(-accesses.burst_bytes // memory.line_bytes)
        moved = np.maximum(spanned, requests * is_separate * memory.line_bytes)
    if not fresh.any():
        return Traffic(moved, direct * ~accesses.writes + _fills(accesses, direct, memory), direct * accesses.writes)
    allocated, dirtied = _allocations(steps(), fresh, reuse, capacity) if len(reuse.row) else (fresh, fresh)
    dirtied = dirtied * accesses.writes

    missed = allocated
    if start == "inputs":
        by_step = np.bincount(steps(), fresh)
        resident = np.clip((capacity - np.cumsum(by_step) + by_step) / np.maximum(by_step, 1), 0, 1)
        missed = allocated - fresh * resident[steps()]
    if start == "streaming" and not earlier:  # What is evicted is as dirty as what an identical launch would have left.
        written = allocated * (dirtied.sum() / allocated.sum())
    else:
        filled = _running_total(steps(), allocated)
        share = _dirty_share_evicted(filled, _running_total(steps(), dirtied), capacity)
        if start == "streaming":  # The lines from before the first launch go first, and are as dirty as above.
            older = np.diff(np.minimum(filled, capacity), prepend=0) / np.maximum(np.diff(filled, prepend=0), 1)
            share += older * (dirtied[earlier:].sum() / max(allocated[earlier:].sum(), 1))
        written = allocated * share[steps()]
        early = memory.early_write_share * (filled > _FIRST_CONFLICTS * capacity)
        written += (missed * accesses.writes - written) * early[steps()]
    if accesses.bypass_l2.any():
        missed, written = missed + direct, written + direct * accesses.writes
    fetched = _fills(accesses, missed, memory)
    fetched += missed * ~accesses.writes
    return Traffic(moved, fetched, written)


def _running_total(steps: Array, by_row: Array) -> Array:
    return np.cumsum(np.bincount(steps, by_row))


def _allocations(steps: Array, fresh: Array, reuse: _Reuse, capacity: float) -> tuple[Array, Array]:
    """For each row, the bytes of its lines that are not in the cache, and those that are not dirty there."""

    def with_fresh(again: Array) -> Array:
        total: Array = fresh + _sum_by(reuse.row, again, len(fresh))
        return total

    def beyond_capacity(total: Array, since: Array) -> Array:
        beyond: Array = total[steps[reuse.row]] - total[since] > capacity
        return beyond

    # Counting distinct lines between two touches is not linear. Bytes touched bound that count from above, and
    # leaving out the touches that this bound shows to be hits comes close to it.
    touched = _running_total(steps, with_fresh(reuse.size))
    distinct = _running_total(steps, with_fresh(reuse.size * beyond_capacity(touched, reuse.last_touch)))
    evicted = beyond_capacity(distinct, reuse.last_touch)
    was_clean = (reuse.last_write < 0) | beyond_capacity(distinct, reuse.last_write)
    return with_fresh(reuse.size * evicted), with_fresh(reuse.size * was_clean)


def _fills(accesses: GmAccesses, missed: Array, memory: Memory) -> Array:
    """What HBM reads in addition for the lines in which bursts start or end. Two bursts share each such line."""
    line, fills = memory.line_bytes, np.zeros(len(accesses))
    is_ragged = [_round_down(c, line) != c for c in (accesses.start, accesses.pitch, accesses.burst_bytes)]
    pays = accesses.writes | (accesses.burst_bytes >= line) if memory.partial_load_bytes else accesses.writes
    rows = np.flatnonzero(pays & (missed > 0) & np.any(is_ragged, axis=0))
    start, pitch, bursts, length = (
        c[rows] for c in (accesses.start, accesses.pitch, accesses.bursts, accesses.burst_bytes)
    )
    is_run = (pitch == length) | (bursts == 1)
    # The bursts' offsets in a line are all those that differ from the first's by a multiple of this.
    spacing = np.gcd(pitch * ~is_run, line)
    ends = (start, start + length * np.where(is_run, bursts, 1))
    ragged = sum(1 - (end % spacing == 0) * spacing / line for end in ends) / 2 * np.where(is_run, 1, bursts)
    each = np.where(accesses.writes[rows], memory.partial_store_bytes, memory.partial_load_bytes)
    fills[rows] = ragged * np.minimum(missed[rows] / np.maximum(bursts * length, 1), 1) * each
    return fills


def steps_of(accesses: GmAccesses) -> Array:
    """Each access's step, from 0: by phase, and then by the bytes that its core moved earlier in that phase."""
    size = accesses.bursts * accesses.burst_bytes
    before = np.cumsum(size) - size
    opens = np.append(True, (np.diff(accesses.core) != 0) | (np.diff(accesses.phase) != 0))
    moved = before - np.maximum.accumulate(before * opens)
    progress = accesses.phase * (moved.max() + 1) + moved
    # The cores of a program all move the same sizes, so its first core has every value.
    firsts = accesses.core[np.append(True, np.diff(accesses.program) != 0)]
    leads = np.zeros(accesses.core.max() + 1, bool)
    leads[firsts] = True
    steps: Array = np.searchsorted(np.unique(progress[leads[accesses.core]]), progress)
    return steps


def _sum_by(rows: Array, values: Array, count: int) -> Array:
    if len(rows) == count and (rows[1:] > rows[:-1]).all():  # Usually each row is one run of lines.
        return values.astype(float)
    return np.bincount(rows, values, count).astype(float, copy=False)


def _touches(
    accesses: GmAccesses, steps: Callable[[], Array], line: int, capacity: float
) -> tuple[Array, Array, _Reuse]:
    """For each row, the bytes of its lines, and those that no earlier step touched; and all the other touches."""
    count = len(accesses)
    spanned: Any = 0
    fresh: Any = 0
    reuses = []
    for rows, starts, ends in lines_of(accesses, line):
        touched = _sum_by(rows, ends - starts, count)
        spanned += touched
        if accesses.bypass_l2.any():
            cached = ~accesses.bypass_l2[rows]
            rows, starts, ends, touched = rows[cached], starts[cached], ends[cached], touched * ~accesses.bypass_l2
        reuse = _Reuse(rows[:0], touched[:0], rows[:0], rows[:0])
        if any_overlap(starts, ends):
            if len(rows) > _MANY_RUNS and 2 * _extent(accesses) < capacity:
                rows, starts, ends = _without_repeats(accesses, steps(), rows, starts, ends)
            touched, reuse = _first_and_later_touches(accesses, steps(), rows, starts, ends)
        fresh += touched
        reuses.append(reuse)
    return spanned, fresh, _Reuse(*map(np.concatenate, zip(*reuses, strict=True)))


def _extent(accesses: GmAccesses) -> int:
    """At least the bytes from the lowest address to the highest."""
    return int((accesses.start + accesses.bursts * accesses.pitch + accesses.burst_bytes).max() - accesses.start.min())


def _without_repeats(accesses: GmAccesses, steps: Array, *runs: Array) -> tuple[Array, ...]:
    """If nothing is ever evicted, a load or a store of the very lines that an earlier one had changes nothing."""
    rows, starts, ends = runs
    kinds, step = np.array([starts, ends, accesses.writes[rows]]), steps[rows]
    order = np.lexsort((step, *kinds))
    opens = np.diff(kinds[:, order], prepend=-1).any(axis=0)
    first = order[np.maximum.accumulate(np.arange(len(order)) * opens)]
    kept = np.sort(order[step[order] == step[first]])
    return tuple(column[kept] for column in runs)


def _summed(reuse: _Reuse) -> _Reuse:
    """One entry for all the lines of a copy that were last touched and written in the same steps."""
    order = np.lexsort((reuse.last_write, reuse.last_touch, reuse.row))
    row, size, last_touch, last_write = (column[order] for column in reuse)
    firsts = np.flatnonzero(np.diff([row, last_touch, last_write], prepend=-2).any(axis=0))
    return _Reuse(row[firsts], np.add.reduceat(size, firsts), last_touch[firsts], last_write[firsts])


def _first_and_later_touches(
    accesses: GmAccesses, steps: Array, rows: Array, starts: Array, ends: Array
) -> tuple[Array, _Reuse]:
    """For each row, the bytes that no earlier step touched; and all the other touches."""
    count = len(accesses)
    shared = _overlapping(starts, ends)
    fresh = _sum_by(rows, (ends - starts) * ~shared, count)
    found = [_Reuse(rows[:0], fresh[:0], rows[:0], rows[:0])]
    chosen = np.flatnonzero(shared)
    chosen = chosen[np.argsort(steps[rows[chosen]], kind="stable")]
    for owners, low, high in pieces(starts[chosen], ends[chosen]) if len(chosen) else ():
        row = rows[chosen[owners]]
        step = steps[row]
        # A visit is all the touches of one piece in one step. They share the cost of a miss.
        opens = np.append(True, (low[1:] != low[:-1]) | (step[1:] != step[:-1]))[: len(row)]
        visit, first = np.cumsum(opens) - 1, np.flatnonzero(opens)
        size = (high - low) / np.bincount(visit)[visit]
        before = first[visit] - 1
        is_later = (before >= 0) & (low[before] == low)
        fresh += _sum_by(row, size * ~is_later, count)
        writer = np.maximum.accumulate(np.where(accesses.writes[row], np.arange(len(row)), -1))[before]
        last_write = np.where((writer >= 0) & (low[writer] == low), step[writer], -1)
        reuse = _Reuse(*(column[is_later] for column in (row, size, step[before], last_write)))
        found.append(_summed(reuse) if len(reuse.row) > count else reuse)
    return fresh, _Reuse(*map(np.concatenate, zip(*found, strict=True)))


def _overlapping(starts: Array, ends: Array) -> Array:
    """Which runs share a line with another. Most are streamed once, and need no closer look."""
    order = np.argsort(starts, kind="stable")
    lows, highs = starts[order], ends[order]
    overlaps = np.zeros(len(starts), bool)
    overlaps[order[1:]] = lows[1:] < np.maximum.accumulate(highs)[:-1]
    overlaps[order[:-1]] |= highs[:-1] > lows[1:]
    return overlaps


def _dirty_share_evicted(allocated: Array, dirtied: Array, capacity: float) -> Array:
    """By step, from running totals. A dirty line leaves once a cacheful has been allocated after it."""
    gone = np.interp(allocated - capacity, np.append(0, allocated), np.append(0, dirtied), left=0)
    share: Array = np.diff(gone, prepend=0) / np.maximum(np.diff(allocated, prepend=0), 1)
    return share
