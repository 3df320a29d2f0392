"""Places in the user's source, and the names their variables give to buffers."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

from perfmodel.errors import Finding

LINE_MAP = "__source_lines__"
"""A module global of this name, {Python line: "file:line"}, redirects locations in generated code."""

_MOST_SITES = 100_000
_sites: dict[tuple[int, int], tuple[CodeType, str]] = {}
_is_library: dict[str, bool] = {}


def user_frame() -> FrameType:
    """The innermost frame outside this package: the kernel line that made the current call."""
    frame = sys._getframe(2)
    while frame.f_back is not None:
        module = frame.f_globals.get("__name__", "")
        library = _is_library.get(module)
        if library is None:
            library = _is_library[module] = module.startswith("perfmodel.")
        if not library:
            break
        frame = frame.f_back
    return frame


def here() -> str:
    """The `file:line` of the kernel line that made the current call."""
    frame = user_frame()
    key = (id(frame.f_code), frame.f_lasti)
    known = _sites.get(key)
    if known is None:
        if len(_sites) >= _MOST_SITES:
            _sites.clear()
        # Holding the code object keeps its id from being reused.
        known = _sites[key] = (frame.f_code, location(frame, frame.f_lineno))
    return known[1]


def location(frame: FrameType, line: int) -> str:
    mapped: str | None = frame.f_globals.get(LINE_MAP, {}).get(line)
    return mapped or f"{frame.f_code.co_filename}:{line}"


def variable_name(wanted: object) -> str | None:
    """What the kernel calls `wanted`: a variable, an attribute of one, or an item of a container.

    The outermost name wins, since a helper's parameter name says less than its caller's.
    """
    found = None
    frame: FrameType | None = user_frame()
    while frame is not None and not frame.f_globals.get("__name__", "").startswith("perfmodel.execution"):
        variables = dict(frame.f_locals)
        for depth in (0, 1, 2):
            names = (name for name, value in _reachable(variables, depth) if value is wanted)
            if name := next(names, None):
                found = name.removeprefix("self.")
                break
        frame = frame.f_back
    return found


def _reachable(variables: dict[str, Any], depth: int) -> Iterator[tuple[str, Any]]:
    if depth == 0:
        yield from variables.items()
        return
    for name, value in _reachable(variables, depth - 1):
        if isinstance(value, list | tuple):
            yield from ((f"{name}[{index}]", item) for index, item in enumerate(value[:64]))
        elif isinstance(value, dict) and len(value) <= 64:
            yield from ((f"{name}[{key!r}]", item) for key, item in value.items())
        elif not type(value).__module__.startswith(("perfmodel.", "builtins", "numpy")):
            slots = [slot for slot in getattr(value, "__slots__", ()) if hasattr(value, slot)]
            fields = getattr(value, "__dict__", None) or {slot: getattr(value, slot) for slot in slots}
            yield from ((f"{name}.{field}", item) for field, item in fields.items())


def user_error(error: Exception) -> Finding | None:
    """An exception as a finding at the user's lines, innermost first. None if it never passed through them."""
    places = [
        location(frame, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not frame.f_globals.get("__name__", "").startswith("perfmodel.")
    ]
    message = "; ".join([f"{type(error).__name__}: {error}", *getattr(error, "__notes__", ())])
    return Finding("exception", message, tuple(dict.fromkeys(reversed(places)))[:8]) if places else None
