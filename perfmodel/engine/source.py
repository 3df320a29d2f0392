"""Places in the user's source, and the names their variables give to buffers."""

from __future__ import annotations

import dis
import sys
import traceback
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from types import CodeType, FrameType
from typing import Any, cast

from perfmodel.engine.authorship import is_own_frame, is_own_module, is_users_frame, starts_kernel
from perfmodel.model.errors import Finding

LINE_MAP = "__source_lines__"
"""A module global of this name, {Python line: "file:line"}, redirects locations in generated code."""

_RETURNED, _DROPPED = "return", ""
_MOST_FUNCTIONS = 10_000
_sites: dict[int, dict[int, str] | None] = {}
"""By the id of a function's code: the location of each instruction that has made a call, or None if it is ours."""
_codes: list[CodeType] = []
"""Holding the code objects keeps their ids from being reused."""


class CalledSite(str):
    """A line of a kernel in another language, which also knows the lines that called its function."""

    callers: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self

    def reworded(self, message: str) -> str:
        """The message with the calls of the kernel language spelled as in that language."""
        return message


def in_source_terms(finding: Finding) -> Finding:
    """A finding at such lines gets their language's names, and the chains of calls after its own locations."""
    sites = [place for place in finding.locations if isinstance(place, CalledSite)]
    if not sites:
        return finding
    places = (*finding.locations, *(caller for site in sites for caller in site.callers))
    plain = tuple(dict.fromkeys(map(str.__str__, places)))
    message = finding.message
    for site in sites:
        message = site.reworded(message)
    return replace(finding, message=message, locations=plain)


def here() -> str:
    """The `file:line` of the innermost frame outside this package: the kernel line that made the current call."""
    frame: Any = sys._getframe(2)
    try:
        while (lines := _sites[id(frame.f_code)]) is None:
            frame = frame.f_back
        return lines[frame.f_lasti]
    except (KeyError, AttributeError):
        return _new_site(frame)


def _new_site(frame: FrameType | None) -> str:
    """`here` from this frame on, with what it finds noted for next time."""
    while frame is not None:
        if len(_codes) >= _MOST_FUNCTIONS:
            _sites.clear()
            _codes.clear()
        code = frame.f_code
        if id(code) not in _sites:
            _codes.append(code)
        lines = _sites.setdefault(id(code), None if is_own_frame(frame) else {})
        if lines is not None:
            return lines.setdefault(frame.f_lasti, location(frame, frame.f_lineno or code.co_firstlineno))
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

    The outermost name wins, since a helper's parameter name says less than its caller's. If a helper alone knows
    it, and is returning a tensor of it, that tensor's name wins. An object of a compiled kernel carries its name.
    """
    if hasattr(wanted, "source_name"):
        return cast("str | None", wanted.source_name)
    found = None
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and not starts_kernel(frame):
        names = (name for name, value in _reachable(dict(frame.f_locals).items(), 2) if value is wanted)
        if not is_own_frame(frame) and (name := next(names, None)):
            is_returning = name.isidentifier() and _use_of_result(frame.f_code, frame.f_lasti) == _RETURNED
            found = (is_returning and assigned_name(frame)) or name
        frame = frame.f_back
    return found and found.removeprefix("self.")


def assigned_name(frame: FrameType | None = None) -> str | None:
    """The variable that the kernel is about to store the current call's result in."""
    frame = frame or sys._getframe(1)
    while frame is not None and not starts_kernel(frame):
        if not is_own_frame(frame) and (use := _use_of_result(frame.f_code, frame.f_lasti)) != _RETURNED:
            return use or None
        frame = frame.f_back
    return None


def is_result_used() -> bool:
    """False if the kernel makes the current call as a statement of its own."""
    frame = sys._getframe(1)
    while is_own_frame(frame) and frame.f_back:
        frame = frame.f_back
    return _use_of_result(frame.f_code, frame.f_lasti) != _DROPPED


@lru_cache(maxsize=4096)
def _use_of_result(code: CodeType, call: int) -> str | None:
    """The variable or attribute that takes the result of the call at this offset, or what else becomes of it."""
    following = (i for i in dis.get_instructions(code) if i.offset > call and i.opname != "EXTENDED_ARG")
    match [(instruction.opname, instruction.argval) for instruction in islice(following, 2)]:
        case [("RETURN_VALUE", _), *_]:
            return _RETURNED
        case [("POP_TOP", _), *_]:
            return _DROPPED
        case [("STORE_FAST" | "STORE_DEREF", name) | ("STORE_FAST_LOAD_FAST", (name, _)), *_]:
            return str(name)
        case [("LOAD_FAST" | "LOAD_FAST_BORROW" | "LOAD_DEREF", _), ("STORE_ATTR", name)]:
            return str(name)
    return None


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
    if is_own_module(module := type(value).__module__) or module.startswith(("builtins", "numpy")):
        return []
    slots = [slot for slot in getattr(value, "__slots__", ()) if hasattr(value, slot)]
    fields = getattr(value, "__dict__", None) or {slot: getattr(value, slot) for slot in slots}
    return [(f"{name}.{field}", item) for field, item in fields.items()]


def user_error(error: Exception) -> Finding | None:
    """An exception as a finding at the user's lines, innermost first. None if it never passed through them."""
    places = [location(frame, line) for frame, line in traceback.walk_tb(error.__traceback__) if is_users_frame(frame)]
    message = "; ".join([f"{type(error).__name__}: {error}", *getattr(error, "__notes__", ())])
    return Finding("exception", message, tuple(dict.fromkeys(reversed(places)))[:8]) if places else None
