"""Reads the logged body of a vector scope into calls and loops, and finds the trips that differ only by even steps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from perfmodel.ascendc.model_trips import FEWEST_TRIPS
from perfmodel.ascendc.reg.scalar_accesses import note_scalar_load, store_leading_bytes
from perfmodel.cpp.protocol import EVENT_BITS, Event, split_pointer
from perfmodel.cpp.runtime.call_arguments import scalar, scope_data, ub_pointer
from perfmodel.cpp.runtime.calls import Calls
from perfmodel.model.dtypes import UNSIGNED, Array, uint8

_EVENT_MASK = (1 << EVENT_BITS) - 1
_MOST_SEARCHES = 8
"""A loop whose trips were unlike this many times is not searched further."""


class LoggedLoop(NamedTuple):
    word: int
    trips: list[list[Any] | EvenTrips]
    """The first is always a list, of loops and of calls with their words."""


class EvenTrips(NamedTuple):
    """Trips that make the same calls as the one before them, with words that grow evenly from that one's."""

    rows: Array
    """The words of each."""
    strides: list[int]


class _OpenLoop:
    def __init__(self, word: int, position: int, entries: int) -> None:
        self.loop, self.searches = LoggedLoop(word, [[]]), 0
        self.steps: Any = self.loop.trips[0]
        self.start, self.entries = position, entries
        """Where its current trip starts in the words, and among the entries."""


class ScopeLog:
    def __init__(self, calls: Calls) -> None:
        self._calls = calls
        self.uses_addresses = False
        """Whether it was found to hold bare addresses, whose meaning depends on the launch's buffers."""

    def steps(self, words: Sequence[Any], array: Array | None = None) -> list[Any]:
        """The calls, each with its words, inside the loops that made them. `array` is searched for `EvenTrips`."""
        open_loops, position, known = [_OpenLoop(0, 0, 0)], 0, self._calls.known(in_scope=True)
        entries: list[int] = []  # The places of the words that decide how the others are read.
        while position < len(words):
            entries.append(position)
            word, position = words[position], position + 1
            event, place = word & _EVENT_MASK, word & ~_EVENT_MASK
            if event == Event.CALL:
                call = known.get(word) or self._calls.played(word, in_scope=True)
                open_loops[-1].steps.append((call.function, own := words[position : position + call.words]))
                for at in call.ub_pointers:
                    self._note_pointer(own[at])
                position += call.words
                continue
            if event == Event.SCALARS:
                entries.append(position)
                own = words[position + 1 : position + (5 if words[position] else 3)]
                open_loops[-1].steps.append((self._calls.caller(word), [_scalar_access, *own]))
                self._note_pointer(own[1])
                position += 1 + len(own)
                continue
            depth = next((depth for depth, each in enumerate(open_loops) if each.loop.word == place), None)
            if depth is None and event == Event.TRIP:
                open_loops.append(_OpenLoop(place, position, len(entries)))
                open_loops[-2].steps.append(open_loops[-1].loop)
            elif depth is not None:
                del open_loops[depth + (event == Event.TRIP) :]
                if event == Event.TRIP:
                    position = _next_trip(open_loops[-1], position, entries, array, is_inner=depth > 1)
        steps: list[Any] = open_loops[0].steps
        return steps

    def _note_pointer(self, word: Any) -> None:
        self.uses_addresses |= type(word) is int and not split_pointer(word)[1]


def _next_trip(loop: _OpenLoop, position: int, entries: list[int], array: Array | None, *, is_inner: bool) -> int:
    """Passes over any trips that are like the one which has just ended, and returns where the next starts."""
    length = position - loop.start
    if array is not None and loop.searches < _MOST_SEARCHES and len(array) - position >= FEWEST_TRIPS * length:
        even = _even_trips(array[loop.start :], length, [at - loop.start for at in entries[loop.entries :]])
        loop.searches += even is None
        if even is not None:
            loop.loop.trips.append(even)
            if is_inner:
                places = np.add(entries[loop.entries :], length * np.arange(1, len(even.rows) + 1)[:, None])
                entries += places.ravel().tolist()
            position += len(even.rows) * length
    loop.steps, loop.start, loop.entries = [], position, len(entries)
    loop.loop.trips.append(loop.steps)
    return position


def _even_trips(words: Array, length: int, entries: list[int]) -> EvenTrips | None:
    """`words` start with a trip of that length, which ends with the mark for the top of the next."""
    if words[2 * length - 1] != words[length - 1] or words[(FEWEST_TRIPS + 1) * length - 1] != words[length - 1]:
        return None
    rows = words[: len(words) // length * length].reshape(-1, length)
    strides = rows[1] - rows[0]
    if strides[entries].any() or abs(strides).max() >> 32:
        return None
    count, tried = 1, 256
    while count < len(rows):
        part = rows[count - 1 : count + tried]
        differing = (part[1:] - part[:-1] != strides).ravel()
        if differing[first := int(differing.argmax())]:
            count += first // length
            break
        count, tried = count + len(part) - 1, 4 * tried
    return EvenTrips(rows[1:count, :-1], strides[:-1].tolist()) if count > FEWEST_TRIPS else None


def _scalar_access(size: int, pointer: int, *stored: int) -> None:
    place, dtype = ub_pointer(uint8, pointer), UNSIGNED[1 << (size - 1).bit_length()]
    if stored:
        store_leading_bytes(place, dtype, scalar(dtype, scope_data(*stored)), size)
    else:
        note_scalar_load(place, size)
