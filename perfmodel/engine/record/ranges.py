"""`range` for a kernel that runs in lockstep.

Python's own needs real integers, so `range(block_idx, tiles, cores)` would give every core a run of its own.
A long loop also goes to the `TripRepeater` here.
"""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from types import FunctionType
from typing import Any

from perfmodel.engine.record.per_core import PerCore
from perfmodel.engine.record.per_trip import concrete_trip
from perfmodel.engine.record.repeated_trips import ForLoop, TripRepeater, starts_plain_loop
from perfmodel.model.symbolic import apply

repeating: ContextVar[TripRepeater | None] = ContextVar("repeater", default=None)


class _PerCoreRange:
    """Cores stay together for as long as they make the same number of trips."""

    def __init__(self, bounds: tuple[Any, ...]) -> None:
        self._bounds = bounds

    def __len__(self) -> int:
        return operator.index(apply(lambda *bounds: len(range(*bounds)), *self._bounds))

    @property
    def start_and_step(self) -> tuple[Any, Any]:
        start, _, step = (apply(operator.index, bound) for bound in (*self._bounds, 1)[:3])
        return start, step

    def __iter__(self) -> Iterator[Any]:
        start, step = self.start_and_step
        return (start + trip * step for trip in range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        return range(*self._bounds)[index]

    def __getattr__(self, name: str) -> Any:
        return getattr(range(*self._bounds), name)

    def __eq__(self, other: object) -> bool:
        return range(*self._bounds) == other

    def __hash__(self) -> int:
        return hash(range(*self._bounds))

    def __repr__(self) -> str:
        return repr(range(*self._bounds))


def _range(*bounds: Any) -> Any:
    bounds = tuple(map(concrete_trip, bounds))
    numbers: Any = _PerCoreRange(bounds) if len(bounds) > 1 and PerCore in map(type, bounds) else range(*bounds)
    frame, repeater = sys._getframe(1), repeating.get()
    if repeater is None or not starts_plain_loop(frame.f_code, frame.f_lasti):
        return numbers
    start, step = numbers.start_and_step if type(numbers) is _PerCoreRange else (numbers.start, numbers.step)
    if type(step) is int and repeater.is_worth_trying(frame, trips := len(numbers)):
        return repeater.values(ForLoop(frame, start, step, trips))
    return numbers


def with_per_core_range(kernel: Callable[..., Any]) -> Callable[..., Any]:
    """A copy of a pure kernel, and of its module's functions, in which `range` accepts `PerCore` bounds."""
    if type(kernel) is not FunctionType or "range" in kernel.__globals__:
        return kernel
    namespace = {**kernel.__globals__, "range": _range}

    def copied(function: FunctionType) -> FunctionType:
        copy = FunctionType(
            function.__code__, namespace, function.__name__, function.__defaults__, function.__closure__
        )
        copy.__kwdefaults__, copy.__dict__ = function.__kwdefaults__, function.__dict__
        return copy

    for name, value in kernel.__globals__.items():
        if type(value) is FunctionType and value.__globals__ is kernel.__globals__:
            namespace[name] = copied(value)
    return copied(kernel)
