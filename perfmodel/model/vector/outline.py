"""The steps of a trace and their accesses to UB, with one trip standing for all that are like it."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from perfmodel.model.intervals import Span, merged
from perfmodel.model.vector.ir import Instruction, Step, advanced

Footprint = dict[tuple[int, bool], list[Span]]


class Access(NamedTuple):
    """One load or store. Offsets are from its pointer's address."""

    position: int
    pointer: int
    writes: bool
    spans: tuple[Span, ...]
    """The bytes that it stores, or the loaded ones that affect a store. An indexed access lists its first element."""
    extent: Span
    """From the first to the last byte that it touches, even those that have no effect."""
    guarded: bool = False
    """It is a store under a mask that data made, so it may touch fewer bytes than these."""

    def moved(self, steps: int, distance: int) -> Access:
        """The same access so many steps later, and so many bytes further on."""
        position, pointer, writes, spans, (low, high), guarded = self
        spans = tuple([(start + distance, end + distance) for start, end in spans])
        return Access(position + steps, pointer, writes, spans, (low + distance, high + distance), guarded)


class Recurrence(NamedTuple):
    """The steps of an outline from `start` to `end` are the first of so many trips, which access alike."""

    start: int
    end: int
    times: int
    strides: Sequence[tuple[int, ...]]
    """As in `AlikeTrips`."""

    def stride_of(self, access: Access) -> int:
        return self.strides[access.position - self.start][0]


class Outline(NamedTuple):
    steps: list[Step]
    accesses: Sequence[Access] = ()
    recurrences: Sequence[Recurrence] = ()

    @property
    def executed(self) -> int:
        """How many steps it stands for."""
        return len(self.steps) + sum((end - start) * (times - 1) for start, end, times, _ in self.recurrences)

    def instruction_counts(self) -> Counter[Instruction]:
        """How often each is executed."""
        counts = Counter(step.instruction for step in self.steps)
        for start, end, times, _ in self.recurrences:
            for step in self.steps[start:end]:
                counts[step.instruction] += times - 1
        return counts

    def accesses_in(self, recurrence: Recurrence) -> Sequence[Access]:
        first, end = (bisect_left(self.accesses, at, key=attrgetter("position")) for at in recurrence[:2])
        return self.accesses[first:end]

    def all_steps(self) -> list[Step]:
        steps, done = [], 0
        for start, end, times, strides in self.recurrences:
            steps += self.steps[done:start]
            pairs, done = list(zip(self.steps[start:end], strides, strict=True)), end
            steps += [advanced(step, own, trip) for trip in range(times) for step, own in pairs]
        return steps + self.steps[done:] if steps else self.steps

    def all_accesses(self) -> list[Access]:
        """With their positions in `all_steps`."""
        found: list[Access] = []
        pending, later = list(self.accesses)[::-1], 0
        for recurrence in self.recurrences:
            while pending and pending[-1].position < recurrence.end:
                found.append(pending.pop().moved(later, 0))
            pairs = [(access, recurrence.stride_of(access)) for access in self.accesses_in(recurrence)]
            for trip in range(1, recurrence.times):
                later += recurrence.end - recurrence.start
                found += [access.moved(later, trip * stride) for access, stride in pairs]
        return found + [access.moved(later, 0) if later else access for access in reversed(pending)]

    def recurring(self) -> Iterator[tuple[Access, int, Recurrence]]:
        """The accesses that stand for several, each with its stride in bytes."""
        for recurrence in self.recurrences:
            for access in self.accesses_in(recurrence):
                yield access, recurrence.stride_of(access), recurrence

    def first_and_last_accesses(self) -> list[Access]:
        """Its own, and for those that recur, the one of the last trip too."""
        return [*self.accesses, *(first.moved(0, stride * (of.times - 1)) for first, stride, of in self.recurring())]

    def footprint(self) -> Footprint:
        if not self.recurrences:
            return footprint_of(self.accesses)
        groups: dict[tuple[int, bool, int, int], list[Span]] = {}
        for access, stride, recurrence in self.recurring():
            groups.setdefault((access.pointer, access.writes, stride, recurrence.times), []).extend(access.spans)
        spans = _spans_by_key(self.accesses)
        for (pointer, writes, stride, times), firsts in groups.items():
            for start, end in merged(firsts):
                last = stride * (times - 1)
                if abs(stride) <= end - start:
                    spans[pointer, writes].append((start + min(last, 0), end + max(last, 0)))
                else:
                    spans[pointer, writes] += [(start + at, end + at) for at in range(stride, last + stride, stride)]
        return {key: merged(found) for key, found in spans.items()}


def footprint_of(accesses: Iterable[Access]) -> Footprint:
    return {key: merged(found) for key, found in _spans_by_key(accesses).items()}


def _spans_by_key(accesses: Iterable[Access]) -> Footprint:
    spans: Footprint = {}
    for access in accesses:
        spans.setdefault((access.pointer, access.writes), []).extend(access.spans)
    return spans
