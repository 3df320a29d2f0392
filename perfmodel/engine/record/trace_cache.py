"""The traces of vector functions that this process has made, and their bindings."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar, cast

from perfmodel.model.vector.trace import Binding, Trace

_CACHED_STEPS = 400_000
_TRACE_STEPS, _BINDING_STEPS = 100, 10
"""What each takes of memory beyond its steps, as a number of steps."""
_SKIPPED_STEPS_IN_ONE = 16


class Traced(NamedTuple):
    trace: Trace
    captured: tuple[Any, ...]
    """The pointers that the function took from outside its arguments."""


_Entry = TypeVar("_Entry", Traced, Binding)


class _Cache:
    """It keeps all that this launch and the two before have used, so that no launch is too large to gain from it.

    The rest is bounded in total size, and what has been unused the longest goes first.
    """

    def __init__(self) -> None:
        self.in_use: dict[Hashable, Any] = {}
        self.traces_made = 0
        self.tracers: set[int] = set()
        """The threads that are making a trace for a new key."""
        self._recent: tuple[dict[Hashable, Any], dict[Hashable, Any]] = {}, {}
        self._older: OrderedDict[Hashable, Any] = OrderedDict()
        self._older_steps = 0
        self._lock = threading.Lock()

    def clear(self) -> None:
        with self._lock:
            self.in_use, self._recent, self._older, self._older_steps = {}, ({}, {}), OrderedDict(), 0

    def start_launch(self) -> None:
        with self._lock:
            retired, self._recent, self.in_use = self._recent[0], (self._recent[1], self.in_use), {}
            for key, entry in list(retired.items()):
                self._older_steps += _weight(entry) * (key not in self._older)
                self._older.setdefault(key, entry)
            while self._older_steps > _CACHED_STEPS:
                self._older_steps -= _weight(self._older.popitem(last=False)[1])

    @contextmanager
    def making(self, key: Hashable) -> Iterator[None]:
        if key is not None:
            self.tracers.add(threading.get_ident())
        try:
            yield
        finally:
            self.tracers.discard(threading.get_ident())

    def find(self, key: Hashable) -> Any:
        """For a key that is not `in_use`. None if it is unknown."""
        with self._lock:
            found = self._recent[1].pop(key, None) or self._recent[0].pop(key, None)
            if found is None and key in self._older:
                found = self._older.pop(key)
                self._older_steps -= _weight(found)
            return self.in_use.get(key) if found is None else self.in_use.setdefault(key, found)

    def add(self, key: Hashable, entry: _Entry) -> _Entry:
        """Returns what the key stands for from now on, which is an earlier entry if there is one."""
        found: _Entry | None = self.find(key)
        self.traces_made += found is None and type(entry) is Traced
        return found or cast("_Entry", self.in_use.setdefault(key, entry))


def _weight(entry: Traced | Binding) -> int:
    if isinstance(entry, Binding):
        return _BINDING_STEPS
    outline = entry.trace.outline
    return _TRACE_STEPS + len(outline.steps) + outline.executed // _SKIPPED_STEPS_IN_ONE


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
