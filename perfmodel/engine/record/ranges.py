"""`range` for a kernel that runs in lockstep.

Python's own needs real integers, so `range(block_idx, tiles, cores)` would give every core a run of its own.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any

from perfmodel.engine.record.per_core import PerCore
from perfmodel.model.symbolic import apply


class _PerCoreRange:
    """Cores stay together for as long as they make the same number of trips."""

    def __init__(self, bounds: tuple[Any, ...]) -> None:
        self._bounds = bounds

    def __len__(self) -> int:
        return operator.index(apply(lambda *bounds: len(range(*bounds)), *self._bounds))

    def __iter__(self) -> Iterator[Any]:
        start, _, step = (apply(operator.index, bound) for bound in (*self._bounds, 1)[:3])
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
    return _PerCoreRange(bounds) if len(bounds) > 1 and PerCore in map(type, bounds) else range(*bounds)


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
