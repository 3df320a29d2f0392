"""Lets one trip of a hardware loop stand for those after it, so that a long loop is as quick to trace as a short one.

That trip runs with `PerTrip` numbers, which find how many later trips are sure to take the same course. The last of
those runs too, with plain numbers. It leaves every variable as the skipped trips would have, and checks the forecast.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from perfmodel.ascendc.tracing import Tracing
from perfmodel.engine.record.per_trip import Horizon, value_and_stride
from perfmodel.engine.record.vector_recorder import Cell, cell_numbers

FEWEST_TRIPS = 6
"""With fewer left, running them all is as quick."""
_FEWEST_ALIKE = 3
_MOST_FAILURES = 3


class TripBefore:
    """Made at the top of the trip before a model trip, to see what a trip changes."""

    def __init__(self, recorder: Tracing) -> None:
        self.start, self.skipped = recorder.events_so_far, recorder.events_skipped
        self.carries = [table.copy() for table in _carries_of(recorder)]

    def is_worth_following(self, recorder: Tracing, trips: int) -> bool:
        """Two of the `trips` would have to run their inner loops in full, which may cost more than the rest save."""
        recorded = recorder.events_so_far - self.start + 1
        return 2 * (recorded + recorder.events_skipped - self.skipped) < recorded * trips


def _carries_of(recorder: Tracing) -> list[dict[Cell, Any]]:
    """The state of unaligned accesses. Each entry starts with a pointer's number and an offset."""
    return [recorder.primed, recorder.carried]


def may_skip(recorder: Tracing, loop: Hashable) -> bool:
    is_free = recorder.outside is not None and recorder.horizon is None
    return is_free and recorder.failures.get(loop, 0) < _MOST_FAILURES


def note_failure(recorder: Tracing, loop: Hashable) -> None:
    recorder.failures[loop] = recorder.failures.get(loop, 0) + 1


class ModelTrip:
    """Made at the top of a trip that may stand for up to `trips`. It follows the recorder's own state."""

    def __init__(self, recorder: Tracing, loop: Hashable, before: TripBefore, trips: int) -> None:
        self._recorder, self._loop = recorder, loop
        self.horizon = recorder.horizon = Horizon(trips)
        recorder.has_tried_skipping = True
        self._start = self._end = recorder.events_so_far
        self._first_new_cell, self._effects = next(cell_numbers), self._other_effects()
        self._from_data = {cell: cell in recorder.masks_from_data for cell in recorder.cells_since(before.start)}
        self._carries: list[tuple[dict[Cell, Any], Cell, Any, int]] = []
        """For each register of unaligned accesses: where its state is kept, that state, and its offset's stride."""
        for cell in (cell for cell in self._from_data if cell.origin[0] == "u"):
            for table, earlier in zip(_carries_of(recorder), before.carries, strict=True):
                state: Any = table.get(cell)
                stride = state[1] - earlier[cell][1] if state and cell in earlier else 0
                self._carries.append((table, cell, state, stride))
        self._move_carries(0)

    def _other_effects(self) -> tuple[int, ...]:
        recorder, stream = self._recorder, self._recorder.core.stream
        return len(recorder.by_repeats), len(recorder.at_end), len(stream.findings), stream.issued

    def _move_carries(self, trips: int) -> None:
        for table, cell, state, stride in self._carries:
            if stride:
                table[cell] = (state[0], self.horizon.number(state[1] + trips * stride, stride), *state[2:])

    def end(self) -> int:
        """Returns how many trips it stands for. If that is more than one, `check` must follow the next trip."""
        recorder, horizon = self._recorder, self.horizon
        strides = recorder.settle_trip(self._start, horizon)
        times = horizon.trips - 1 if horizon.trips > _FEWEST_ALIKE and strides and self._left_all_as_it_was() else 1
        horizon.close()
        if times == 1:
            recorder.horizon = None
            note_failure(recorder, self._loop)
            return 1
        recorder.failures[self._loop], self._end = 0, recorder.events_so_far
        recorder.repeat_trip(self._start, strides, times)
        self._move_carries(times)
        return times

    def _left_all_as_it_was(self) -> bool:
        recorder, horizon = self._recorder, self.horizon
        for table, cell, before, stride in self._carries:
            after = table.get(cell)
            if before and after:
                parts = [value_and_stride(part, horizon) for part in after]
                if parts != [(before[0], 0), (before[1] + stride, stride), *((part, 0) for part in before[2:])]:
                    return False
            elif before or after:
                return False
        older = (cell for cell in recorder.cells_since(self._start) if cell.number < self._first_new_cell)
        return (
            all(self._from_data.get(cell) == (cell in recorder.masks_from_data) for cell in older)
            and self._other_effects() == self._effects
            and not any(snapshot.changed() for snapshot in recorder.outside or ())
        )

    def check(self) -> None:
        """At the end of the next trip."""
        if self._end > self._start:
            self._recorder.is_spoilt |= not self._recorder.continues(self._start, self._end)
            self._recorder.horizon = None

    def abandon(self) -> None:
        """For a loop that is left in the middle of this trip or the next."""
        if self._recorder.horizon is self.horizon:
            self._recorder.horizon = None
            self._recorder.is_spoilt |= self._end > self._start
        self.horizon.close()
