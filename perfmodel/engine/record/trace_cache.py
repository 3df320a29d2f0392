"""The traces of vector functions that this process has made."""

from __future__ import annotations

import threading
from collections.abc import Hashable
from typing import Any, NamedTuple

from perfmodel.model.vector.trace import Binding, Trace

_CACHED_STEPS = 400_000


class Traced(NamedTuple):
    trace: Trace
    captured: tuple[Any, ...]
    """The pointers that the function took from outside its arguments."""
    bindings: dict[tuple[int, ...], Binding]


class _Cache:
    """Traces by key, bounded in total size. The oldest go first."""

    def __init__(self) -> None:
        self.entries: dict[Hashable, Traced] = {}
        self._steps = 0
        self._lock = threading.Lock()

    def add(self, key: Hashable, traced: Traced) -> Traced:
        with self._lock:
            if key not in self.entries:
                self.entries[key] = traced
                self._steps += _weight(traced)
            kept = self.entries[key]
            while self._steps > _CACHED_STEPS and len(self.entries) > 1:
                self._steps -= _weight(self.entries.pop(next(iter(self.entries))))
            return kept


def _weight(traced: Traced) -> int:
    return len(traced.trace.steps) + 100


traces = _Cache()


class HashedKey:
    """A large key with its hash worked out once."""

    __slots__ = ("hash", "key")

    def __init__(self, key: Hashable) -> None:
        self.key, self.hash = key, hash(key)

    def __hash__(self) -> int:
        return self.hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, HashedKey) and self.key == other.key
