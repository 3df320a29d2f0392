"""Places in the user's source, and the names their variables give to buffers."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Iterable, Iterator
from itertools import islice
from types import CodeType, FrameType
from typing import Any

from perfmodel.errors import Finding

LINE_MAP = "__source_lines__"
"""A module global of this name, {Python line: "file:line"}, redirects locations in generated code."""

_MOST_FUNCTIONS = 10_000
_sites: dict[int, tuple[dict[int, str] | None, CodeType]] = {}
"""By function: the location of each instruction that has made a call, or None for this package's own."""


def _in_library(frame: FrameType) -> bool:
    return bool(frame.f_globals.get("__name__", "").startswith("perfmodel."))


def here() -> str:
    """The `file:line` of the innermost frame outside this package: the kernel line that made the current call."""
    frame: FrameType | None = sys._getframe(2)
    while frame is not None:
        known = _sites.get(id(frame.f_code))
        if known is None:
            if len(_sites) >= _MOST_FUNCTIONS:
                _sites.clear()
            # Holding the code object keeps its id from being reused.
            known = _sites[id(frame.f_code)] = (None if _in_library(frame) else {}, frame.f_code)
        lines = known[0]
        if lines is not None:
            site = lines.get(frame.f_lasti)
            return site or lines.setdefault(frame.f_lasti, location(frame, frame.f_lineno))
        frame = frame.f_back
    return "<perfmodel>:0"


def location(frame: FrameType, line: int) -> str:
    mapped: str | None = frame.f_globals.get(LINE_MAP, {}).get(line)
    return mapped or f"{_cell_name(frame.f_code.co_filename) or frame.f_code.co_filename}:{line}"


def _cell_name(filename: str) -> str | None:
    """`In[3]` for a notebook's cell, whose file name is a meaningless temporary one."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    described = shell and shell.compile.format_code_name(filename)
    return described[1] if described else None


def variable_name(wanted: object) -> str | None:
    """What the kernel calls `wanted`: a variable, an attribute of one, or an item of a container.

    The outermost name wins, since a helper's parameter name says less than its caller's.
    """
    found = None
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and not frame.f_globals.get("__name__", "").startswith("perfmodel.execution"):
        names = (name for name, value in _reachable(dict(frame.f_locals).items(), 2) if value is wanted)
        found = found if _in_library(frame) else next(names, found)
        frame = frame.f_back
    return found and found.removeprefix("self.")


def _reachable(variables: Iterable[tuple[str, Any]], depth: int) -> Iterator[tuple[str, Any]]:
    """In order of definition, so that a loop variable comes after the name of what it runs over."""
    for name, value in variables:
        yield name, value
        if depth:
            yield from _reachable(_parts(name, value), depth - 1)


def _parts(name: str, value: Any) -> list[tuple[str, Any]]:
    if isinstance(value, list | tuple):
        return [(f"{name}[{index}]", item) for index, item in enumerate(value[:64])]
    if isinstance(value, dict):
        return [(f"{name}[{key!r}]", item) for key, item in islice(value.items(), 64)]
    if type(value).__module__.startswith(("perfmodel.", "builtins", "numpy")):
        return []
    slots = [slot for slot in getattr(value, "__slots__", ()) if hasattr(value, slot)]
    fields = getattr(value, "__dict__", None) or {slot: getattr(value, slot) for slot in slots}
    return [(f"{name}.{field}", item) for field, item in fields.items()]


def user_error(error: Exception) -> Finding | None:
    """An exception as a finding at the user's lines, innermost first. None if it never passed through them."""
    places = [location(frame, line) for frame, line in traceback.walk_tb(error.__traceback__) if not _in_library(frame)]
    message = "; ".join([f"{type(error).__name__}: {error}", *getattr(error, "__notes__", ())])
    return Finding("exception", message, tuple(dict.fromkeys(reversed(places)))[:8]) if places else None
