"""What the vendor's library keeps on each core from one tensor-level call to the next."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from perfmodel.ascendc.core import Core, scalar_core


@dataclass(slots=True)
class LibraryState:
    deq_scale: Any = None


_states: WeakKeyDictionary[Core, LibraryState] = WeakKeyDictionary()


def library_state() -> LibraryState:
    return _states.setdefault(scalar_core(), LibraryState())
