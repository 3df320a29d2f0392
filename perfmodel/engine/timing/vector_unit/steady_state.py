"""Remembers how the vector unit's state goes on when the same trips come again and again.

The scheduler is deterministic, and its state as seen from the current cycle can take only so many values. So the state
soon repeats, and any number of further trips can then be timed at once, to the very cycle.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any

State = tuple[Any, ...]


class StatePath:
    """The states that follow from one, each with the cycles that have passed by then."""

    def __init__(self, start: State) -> None:
        self._stages = [(start, 0)]
        self._numbers = {start: 0}
        self._returns_to: int | None = None
        """The earlier stage that the last one equals."""
        self._lock = threading.Lock()

    def after(self, times: int, advance: Callable[[State], tuple[State, int]]) -> tuple[State, int]:
        """`advance` runs the trips once from a state, and gives the next state and the cycles taken."""
        stages = self._stages
        with self._lock:
            while self._returns_to is None and len(stages) <= times:
                state, cycles = advance(stages[-1][0])
                stages.append((state, stages[-1][1] + cycles))
                if (number := self._numbers.setdefault(state, len(stages) - 1)) < len(stages) - 1:
                    self._returns_to = number
        if times < len(stages):
            return stages[times]
        assert self._returns_to is not None
        laps, rest = divmod(times - self._returns_to, len(stages) - 1 - self._returns_to)
        state, cycles = stages[self._returns_to + rest]
        return state, cycles + laps * (stages[-1][1] - stages[self._returns_to][1])


@lru_cache(maxsize=256)
def path_from(start: State, trips_and_unit: Hashable) -> StatePath:
    """Calls of one function with different lengths share it, and so only the first of them runs the trips."""
    return StatePath(start)
