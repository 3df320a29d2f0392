"""Tells whether a loop has come back to a state that it was in some trips ago."""

from __future__ import annotations

import io
import pickle
import sys
from collections.abc import Iterable
from contextlib import suppress
from enum import Enum
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any

from perfmodel.engine.authorship import is_own_module
from perfmodel.engine.record.core import Setup
from perfmodel.engine.record.per_core import PerCore
from perfmodel.engine.record.per_trip import Horizon, PerTrip
from perfmodel.engine.record.purity import Snapshot
from perfmodel.engine.record.stream import Stream
from perfmodel.engine.record.trace_cache import HashedKey
from perfmodel.model.device.chip import Chip
from perfmodel.model.device.system import Sync
from perfmodel.model.dtypes import DType
from perfmodel.model.pipes import Pipe
from perfmodel.model.program import GlobalArray
from perfmodel.model.vector.trace import Binding

_UNCHANGING = (type, Enum, DType, ModuleType, Binding, GlobalArray, Setup, Chip, Sync, Pipe)
"""They count by their identity. Lockstep watches the kernel's classes and modules itself."""
_CACHES = (Snapshot, HashedKey)
_RECORDED = ("commands", "operands", "issued")
"""The parts of a stream that only grow."""
_OWN_PICKLING = ("__getstate__", "__reduce__", "__reduce_ex__")


class KernelState(pickle.Pickler):
    """All that can be reached from `roots` after so many trips, as bytes that are only compared and never loaded.

    A pickle holds every attribute without being told of it, so state that is added to a core later is covered too.
    The `unchanging` objects count by their identity.
    """

    def __init__(self, roots: object, horizon: Horizon, trips: int, unchanging: Iterable[object]) -> None:
        super().__init__(written := io.BytesIO())
        self._horizon, self._trips, self._unchanging = horizon, trips, set(map(id, unchanging))
        self.growing: dict[int, PerTrip] = {}
        """By their ids."""
        self._bytes = b""
        """Empty if some part keeps its state to itself, as a generator does."""
        with suppress(pickle.PicklingError, TypeError, RecursionError):
            self.dump(roots)
            self._bytes = written.getvalue()

    def repeats(self, earlier: KernelState) -> bool:
        """Whether only the numbers that grow with the loop differ, each by its stride for every trip between."""
        return bool(self._bytes) and self._bytes == earlier._bytes and self.growing.keys().isdisjoint(earlier.growing)

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if value is tuple:
            return NotImplemented
        if isinstance(value, _UNCHANGING) or id(value) in self._unchanging:
            return tuple, (id(value),)
        if kind is PerTrip and value.horizon is self._horizon:
            self.growing[id(value)] = value
            return tuple, ("growing", value.value - value.stride * self._trips, value.stride)
        if kind is PerTrip:
            return tuple, ("grown", value.value)
        if kind is PerCore:
            by_core, offset = value.parts() if value.holds_trips else (value, 0)
            return tuple, ("per core", by_core.values() if type(by_core) is PerCore else by_core, offset)
        if kind in _CACHES:
            return tuple, ()
        # What an object holds goes in as its state, since only that may lead back to the object.
        if kind is Stream:
            return tuple, ("stream",), {name: part for name, part in vars(value).items() if name not in _RECORDED}
        if kind is FunctionType:
            parts = value.__closure__, value.__defaults__, value.__kwdefaults__, vars(value)
            return tuple, ("function", id(value.__code__)), parts
        if kind is MethodType:
            return tuple, ("method",), (value.__func__, value.__self__)
        if kind is CellType:
            return tuple, ("cell",), _contents(value)
        if kind.__module__ == "itertools" or _pickles_itself(kind):
            raise pickle.PicklingError
        return NotImplemented


def _contents(cell: CellType) -> list[Any]:
    try:
        return [cell.cell_contents]
    except ValueError:
        return []


def _pickles_itself(kind: type) -> bool:
    """Whether the kernel's author has said what a pickle holds, and so may have left something out."""
    methods = (getattr(kind, name) for name in _OWN_PICKLING)
    modules = (method.__module__ for method in methods if type(method) is FunctionType)
    return any(module not in sys.stdlib_module_names and not is_own_module(module) for module in modules)
