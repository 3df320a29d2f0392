"""Settings that one call of the vendor's library leaves on a core for later ones."""

from __future__ import annotations

from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from perfmodel.engine.record.core import Core, scalar_core
from perfmodel.model.program import SetFlag


@dataclass(slots=True)
class LibraryState:
    mutex_ids: set[int] = field(default_factory=set)
    locked: dict[int, tuple[int, str]] = field(default_factory=dict)
    """For each mutex that is held: the pipe and the line."""
    unlocked: dict[int, tuple[int, SetFlag]] = field(default_factory=dict)
    """For each that was held: its last unlock, and where that stands among the core's commands."""


_states: WeakKeyDictionary[Core, LibraryState] = WeakKeyDictionary()


def library_state() -> LibraryState:
    core = scalar_core()
    return _states.get(core) or _states.setdefault(core, LibraryState())
