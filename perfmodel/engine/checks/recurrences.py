"""Whether the trips that a trace's outline leaves out can have races that the outline does not show."""

from __future__ import annotations

from bisect import bisect_left
from typing import NamedTuple

from perfmodel.model.intervals import Span
from perfmodel.model.vector.outline import Access, Recurrence
from perfmodel.model.vector.trace import Binding

_PAIRS_FOR_A_STEP = 50
"""Comparing so many pairs of accesses takes as long as searching one step of the whole trace."""


class _Placed(NamedTuple):
    access: Access
    first: Span
    """From its first to its last byte in UB, in the trip that the outline has."""
    ever: Span
    """The same over all the trips that it stands for."""
    stride: int = 0
    recurrence: Recurrence | None = None


def outline_shows_all_races(binding: Binding) -> bool:
    """True if what a recurring access shares with others is either in its own trip, or beyond a barrier."""
    outline = binding.trace.outline
    recurring = {access.position: (stride, recurrence) for access, stride, recurrence in outline.recurring()}
    if len(recurring) * len(outline.accesses) > _PAIRS_FOR_A_STEP * outline.executed or binding.trace.indexed:
        return False
    placed = [
        _placed(binding, each, *recurring.get(each.position, (0, None))) for each in outline.accesses if each.spans
    ]
    barriers = [
        (at, step.instruction.mode) for at, step in enumerate(outline.steps) if step.instruction.name == "barrier"
    ]
    return all(
        _stay_in_their_trip(one, other) if other.recurrence is one.recurrence else _are_fenced(one, other, barriers)
        for one in placed
        if one.recurrence
        for other in placed
        if one.ever[0] < other.ever[1] and other.ever[0] < one.ever[1] and (one.access.writes or other.access.writes)
    )


def _placed(binding: Binding, access: Access, stride: int, recurrence: Recurrence | None) -> _Placed:
    base, last = binding.addresses[access.pointer], stride * (recurrence.times - 1) if recurrence else 0
    low, high = base + min(access.spans)[0], base + max(end for _, end in access.spans)
    return _Placed(access, (low, high), (low + min(last, 0), high + max(last, 0)), stride, recurrence)


def _stay_in_their_trip(one: _Placed, other: _Placed) -> bool:
    width = max(one.first[1], other.first[1]) - min(one.first[0], other.first[0])
    return one.stride == other.stride and width <= abs(one.stride)


def _are_fenced(one: _Placed, other: _Placed, barriers: list[tuple[int, str]]) -> bool:
    earlier, later = (one, other) if one.access.position < other.access.position else (other, one)
    kinds = "all", "_".join("store" if each.access.writes else "load" for each in (earlier, later))
    between = (bisect_left(barriers, (each.access.position,)) for each in (earlier, later))
    return any(kind in kinds for _, kind in barriers[slice(*between)])
