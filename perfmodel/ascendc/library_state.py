"""Settings that one call of the vendor's library leaves on a core for later ones."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from perfmodel.ascendc.core import Core, scalar_core
from perfmodel.dtypes import DType
from perfmodel.program import SetFlag

CopyLoops = tuple[tuple[int, int, int], ...]
"""The outer and the inner loop of loop mode: trips, and the bytes that dst and src advance by."""


@dataclass(slots=True)
class LibraryState:
    deq_scale: Any = None
    pad_value: tuple[DType | None, Any] | None = None
    copy_loops: dict[int, CopyLoops] = field(default_factory=dict)
    mutex_ids: set[int] = field(default_factory=set)
    locked: dict[int, tuple[int, str]] = field(default_factory=dict)
    """For each mutex that is held: the pipe and the line."""
    unlocked: dict[int, tuple[int, SetFlag]] = field(default_factory=dict)
    """For each that was held: its last unlock, and where that stands among the core's commands."""


_states: WeakKeyDictionary[Core, LibraryState] = WeakKeyDictionary()


def library_state() -> LibraryState:
    core = scalar_core()
    return _states.get(core) or _states.setdefault(core, LibraryState())


def copy_loops(core: Core, pipe: int) -> CopyLoops:
    return _states[core].copy_loops.get(pipe, ()) if core in _states else ()
