"""Scalar loads from UB inside a vector scope.

Machine code makes them before the scope's command is issued, since their values may steer its course. On the device
the vector pipe makes them, so the checks see them as a command of that pipe, just before the scope's own.
"""

from __future__ import annotations

from itertools import chain
from typing import NamedTuple

from perfmodel.ascendc.functions import vector_function
from perfmodel.ascendc.local_tensor import Pointer
from perfmodel.ascendc.reg.addressing import emit_access, take
from perfmodel.engine.record.core import Core
from perfmodel.model.errors import fault
from perfmodel.model.program import Call


class ScopeLoad(NamedTuple):
    start: Pointer
    size: int
    site: str


def issue_load(core: Core, load: ScopeLoad) -> None:
    core.warn("assumed_timing", "scalar loads in a vector function are timed as one short function", load.site)
    _load.issue("a scalar load", (load.start, load.size))


def check_not_overwritten(core: Core, loads: list[ScopeLoad]) -> None:
    """To be called once the scope's command is issued. Its loads were made too early to see its own stores."""
    latest_first = chain(reversed(core.stream.held_commands()), reversed(core.stream.commands))
    scope = next(command for command in latest_first if type(command) is Call)
    for start, size, site in loads:
        if any(low < start.address + size and start.address < high for low, high in scope.binding.possible[1]):
            message = "a scalar load of bytes that the same vector function stores is not modelled"
            raise fault("unsupported", message, site)


@vector_function
def _load(start: Pointer, size: int) -> None:
    emit_access("scalar_load", (), (), None, take("a scalar load", start, 1), "special", 1, size)
