"""Byte ranges in bulk. A range is `[start, end)`; everything works on whole arrays of them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from perfmodel.model.dtypes import Array

Span = tuple[int, int]
Ranges = tuple[Array, Array]
"""The starts and the ends of sorted, separate ranges."""

_MANY_RANGES = 1000
_RANGES_AT_ONCE = 250_000
"""Work on more ranges than this is done in parts, so that its memory stays bounded."""
_FEW_RANGES = 64


def merged(spans: Iterable[Span]) -> list[Span]:
    """A few ranges as sorted, separate ones."""
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start <= result[-1][1]:
            if end > result[-1][1]:
                result[-1] = (result[-1][0], end)
        elif start < end:
            result.append((start, end))
    return result


def union(starts: Array, ends: Array) -> tuple[Array, Array]:
    """Many ranges as sorted, separate ones."""
    if not len(starts):
        return starts, ends
    order = np.argsort(starts, kind="stable")
    starts, reach = starts[order], np.maximum.accumulate(ends[order])
    gaps = np.flatnonzero(starts[1:] > reach[:-1])
    return starts[np.append(0, gaps + 1)], reach[np.append(gaps, -1)]


def one_range(start: int, end: int) -> Ranges:
    """No range at all if it is empty."""
    count = int(start < end)
    return np.full(count, start, np.int64), np.full(count, end, np.int64)


def within(starts: Array, ends: Array, low: int, high: int) -> Ranges:
    """The parts of some ranges that lie from `low` to `high`."""
    starts, ends = np.maximum(starts, low), np.minimum(ends, high)
    return starts[starts < ends], ends[starts < ends]


def difference(starts: Array, ends: Array, other_starts: Array, other_ends: Array) -> Ranges:
    """The parts of some sorted, separate ranges that none of the others covers."""
    others = union(other_starts, other_ends)
    edges = np.unique(np.concatenate([starts, ends, *others]))
    is_left = np.diff(covered_before(starts, ends, edges)) > np.diff(covered_before(*others, edges))
    return union(edges[:-1][is_left], edges[1:][is_left])


def covered_before(starts: Array, ends: Array, points: Array) -> Array:
    """How much of some sorted, separate ranges lies below each point."""
    if not len(starts):
        return np.zeros_like(points)
    last = np.maximum(np.searchsorted(starts, points, side="right") - 1, 0)
    before = np.cumsum(ends - starts) - (ends - starts)
    covered: Array = before[last] + np.clip(points - starts[last], 0, ends[last] - starts[last])
    return covered


def counted(counts: Array) -> tuple[Array, Array]:
    """For `counts[i]` items of each owner i: every item's owner, and its number within that owner."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]


class Strided(NamedTuple):
    """Row i stands for `counts[i]` ranges of `lengths[i]` bytes, each starting `pitches[i]` after the one before."""

    starts: Array
    pitches: Array
    counts: Array
    lengths: Array

    def joined(self, least_gap: int = 1) -> Strided:
        """The ranges of a row become one unless at least `least_gap` bytes lie between them."""
        joins = self.pitches - self.lengths < least_gap
        lengths = (self.counts - 1) * self.pitches * joins + self.lengths
        return Strided(self.starts, np.maximum(self.pitches, 1), np.where(joins, self.counts > 0, self.counts), lengths)

    def windows(self, unit: int = 1, uses: Array | None = None, most: int = 0) -> Iterator[tuple[Array, Array, Array]]:
        """Every range as `(row, start, end)`, in row order, for one window of addresses after another.

        Windows end on multiples of `unit`, and ranges are cut there. A window has a bounded number of ranges beyond
        `most`, which by default allows one for each row. The caller may repeat the ranges of row i `uses[i]` times.
        """
        rows, most = np.arange(len(self.starts)), _RANGES_AT_ONCE + (most or len(self.starts))
        if uses is None and (self.counts == 1).all():
            yield rows, self.starts, self.starts + self.lengths
            return
        top = (self.starts + self.counts * self.pitches + self.lengths).max(initial=0)
        pending = [(rows, 0, int(top) // unit * unit + unit)]
        while pending:
            rows, low, high = pending.pop()
            starts, pitches, counts, lengths = (column[rows] for column in self)
            skipped = np.clip((low - starts - lengths) // pitches + 1, 0, counts)
            counts = np.maximum(np.clip(-((starts - high) // pitches), 0, counts) - skipped, 0)
            if high - low > unit and (counts if uses is None else counts * uses[rows]).sum() > most:
                middle = low + (high - low) // unit // 2 * unit
                pending += [(rows[counts > 0], middle, high), (rows[counts > 0], low, middle)]
                continue
            owners, numbers = counted(counts)
            firsts = starts[owners] + (skipped[owners] + numbers) * pitches[owners]
            yield rows[owners], np.maximum(firsts, low), np.minimum(firsts + lengths[owners], high)


def any_overlap(starts: Array, ends: Array) -> bool:
    if len(starts) > _MANY_RANGES and starts.min() >= 0 and ends.max() < 2**31:
        starts, ends = starts.astype(np.int32), ends.astype(np.int32)  # These sort in half the time.
    return bool((np.sort(starts)[1:] < np.sort(ends)[:-1]).any())


def pieces(starts: Array, ends: Array) -> Iterator[tuple[Array, Array, Array]]:
    """Ranges cut wherever any starts or ends: `(range index, start, end)`, by address and then by index.

    They come in batches of bounded size; the pieces of one address are never split between batches.
    """
    edges = np.sort(np.concatenate([starts, ends]))
    edges = edges[np.append(True, edges[1:] != edges[:-1])] if len(edges) else edges
    first, last = np.searchsorted(edges, starts), np.searchsorted(edges, ends)
    cuts = [0, len(edges)]
    if (last - first).sum() > _RANGES_AT_ONCE:
        depth = np.cumsum(np.bincount(first, minlength=len(edges)) - np.bincount(last, minlength=len(edges)))
        cuts[1:1] = (np.flatnonzero(np.diff(np.cumsum(depth) // _RANGES_AT_ONCE)) + 1).tolist()
    for low, high in pairwise(cuts):
        begin = np.clip(first, low, high)
        owners, numbers = counted(np.clip(last, low, high) - begin)
        cells = begin[owners] + numbers
        order = np.argsort(cells, kind="stable")
        yield owners[order], edges[cells[order]], edges[cells[order] + 1]


def conflicts(starts: Array, ends: Array, writes: Array) -> Iterator[tuple[Array, Array, Array]]:
    """Among accesses in program order, `(earlier, later, address)` for neighbours that share a byte.

    Each access is paired with the write before it, and each read with the write after it. If all these
    pairs are ordered, then so is every pair that shares a byte and has a write.
    """
    for owners, addresses, _ in pieces(*with_fewer_edges(starts, ends)):
        count, is_write = len(owners), writes[owners]
        position = np.arange(count)
        before = np.append(-1, np.maximum.accumulate(np.where(is_write, position, -1))[:-1])[:count]
        after = np.minimum.accumulate(np.where(is_write, position, count)[::-1])[::-1]
        follows = (before >= 0) & (addresses[before] == addresses)
        precedes = ~is_write & (after < count) & (addresses[np.minimum(after, count - 1)] == addresses)
        earlier = np.concatenate([before[follows], position[precedes]])
        later = np.concatenate([position[follows], after[precedes]])
        earlier, later, addresses = owners[earlier], owners[later], addresses[later]
        yield earlier, later, np.maximum(addresses, np.maximum(starts[earlier], starts[later]))


def with_fewer_edges(starts: Array, ends: Array) -> tuple[Array, Array]:
    """Longer ranges, of which the same ones overlap.

    Ranges of many lengths from one address would each be cut into as many pieces as there are lengths. So their ends
    move up to the next start of any range, or else their starts move down to the nearest end.
    """
    if len(starts) < _FEW_RANGES:
        return starts, ends
    firsts, lasts = np.unique(starts), np.unique(ends)
    if len(lasts) > 2 * len(firsts) + _FEW_RANGES:
        return starts, np.where(starts < ends, np.append(firsts, lasts[-1])[firsts.searchsorted(ends)], ends)
    if len(firsts) > 2 * len(lasts) + _FEW_RANGES:
        return np.where(starts < ends, np.append(firsts[0], lasts)[lasts.searchsorted(starts, "right")], starts), ends
    return starts, ends
