"""A Python function for each call that a kernel's log can hold. Its frame stands at the user's C++ line."""

from __future__ import annotations

import ast
import importlib
import re
from collections.abc import Callable
from enum import Enum
from importlib.util import find_spec
from itertools import takewhile
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from perfmodel import ascendc
from perfmodel.ascendc import reg
from perfmodel.ascendc.arguments import unsupported
from perfmodel.cpp.lowering.sites import ArgumentKind, Site, SourceEnum, SourceMap, is_own, is_users, is_vendors
from perfmodel.cpp.runtime import call_arguments
from perfmodel.cpp.runtime.wording import CppSite
from perfmodel.engine.source import LINE_MAP
from perfmodel.model.vector.ir import LoopForm

_ADAPTERS = "perfmodel.cpp.adapters"
_HELPERS = (
    "unsigned python_object named variable string ub_pointer local_tensor gm_address global_tensor data scope_data "
    "scalar vector_register mask_register carry_register bind_register pair printf fail warn"
)
_ARGUMENTS = {
    ArgumentKind.WORD: ("{0}", 1, 0),
    ArgumentKind.UB_POINTER: ("{0}", 1, 0),
    ArgumentKind.DATA: ("data({0}, {1})", 1, 1),
    ArgumentKind.GM_POINTER: ("{0}, {1}", 1, 1),
    ArgumentKind.OFFSET: ("{0}", 0, 1),
    ArgumentKind.STRING: ("string({0})", 1, 0),
    ArgumentKind.NAME: ("variable({0})", 1, 0),
}
"""The value of each, and how many of the common and of the varying words it takes."""
_IN_SCOPE = _ARGUMENTS | {ArgumentKind.DATA: ("scope_data({0}, {1})", 2, 0)}
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_MODULE_MEMBER = re.compile(r"(?<![\w.])(ac|reg|adapters)\.(\w+)|enums\[(\d+)\]\[(-?\d+)\]")


class PlayedCall(NamedTuple):
    function: Callable[..., Any]
    """It takes the call's common words, and then its varying ones."""
    words: int
    varying: int
    result: str
    ub_pointers: tuple[int, ...]
    """Their places among its common words."""


class _Members(dict[int, Any]):
    """An enum's values as the kernel language has them."""

    def __init__(self, enum: SourceEnum, namespace: dict[str, Any]) -> None:
        self._enum = enum.type
        room, _, name = enum.python.rpartition(".")
        rooms = [namespace[room]] if room else [ascendc, reg]
        classes = (vars(each).get(name or enum.type.name) for each in rooms)
        self._classes = [each for each in classes if isinstance(each, type) and issubclass(each, Enum)]
        for name, value in enum.type.enumerators.items():
            for found in (each[name] for each in self._classes if name in each.__members__):
                self.setdefault(value, found)

    def lacks(self, value: int) -> str | None:
        names = (name for name, own in self._enum.enumerators.items() if own == value)
        return f"{self._enum.name}::{next(names, value)}" if self._classes and value not in self else None

    def __missing__(self, value: int) -> int:
        if lacking := self.lacks(value):
            raise unsupported(f"{lacking} is not modelled")
        return value


class Calls:
    def __init__(self, source: SourceMap) -> None:
        self._source = source
        self._namespace: dict[str, Any] = {name: getattr(call_arguments, name) for name in _HELPERS.split()}
        self._namespace |= {"ac": ascendc, "reg": reg, "bool": bool, "float": float, "int": int, "__builtins__": {}}
        self._namespace["adapters"] = importlib.import_module(_ADAPTERS) if find_spec(_ADAPTERS) else None
        self._namespace["threads"] = importlib.import_module("perfmodel.cpp.simt.calls")
        self._namespace["enums"] = [_Members(enum, self._namespace) for enum in source.enums]
        self._codes: dict[tuple[str, str, bool], PlayedCall] = {}
        self._played: dict[bool, dict[int, PlayedCall]] = {False: {}, True: {}}
        self._sites: dict[tuple[int, int], CppSite] = {}
        self._callers: dict[tuple[int, int], Callable[..., Any]] = {}

    def known(self, *, in_scope: bool) -> dict[int, PlayedCall]:
        """The calls that `played` has made so far, for a loop that looks up many."""
        return self._played[in_scope]

    def played(self, word: int, *, in_scope: bool) -> PlayedCall:
        if word not in self._played[in_scope]:
            site = self._source.site(word)
            if (key := (site.text, site.kinds, in_scope)) not in self._codes:
                self._codes[key] = _compiled(site, _IN_SCOPE if in_scope else _ARGUMENTS)
            located = self._located(self._codes[key].function.__code__, self.site(word))
            self._played[in_scope][word] = self._codes[key]._replace(function=located, result=site.result)
        return self._played[in_scope][word]

    def caller(self, word: int, skipped: int = 0) -> Callable[..., Any]:
        """`caller(word)(function, ...)` calls the function as if from the line of that word."""
        if (word, skipped) not in self._callers:
            self._callers[word, skipped] = self._located(_CALLER, self.site(word, skipped))
        return self._callers[word, skipped]

    def site(self, word: int, skipped: int = 0) -> CppSite:
        """The user's innermost line, after so many have been `skipped` if there are more."""
        if (word, skipped) not in self._sites:
            frames = self._source.frames(word)
            users = [frame for frame in frames if is_users(frame)] or frames
            before = list(filter(is_own, takewhile(lambda frame: frame not in users, frames)))
            lines = list(map(str, users[skipped:] or users)) or ["<kernel>:0"]
            site = self._sites[word, skipped] = CppSite(lines[0])
            site.callers, site.call = tuple(lines[1:]), before[-1].function if before else ""
        return self._sites[word, skipped]

    def scope_name(self, word: int) -> str:
        """The user's function that holds a scope, or the call of the library that does."""
        frames = [frame for frame in self._source.frames(word) if frame.function != "VectorScope"]
        return self.site(word).call if is_own(frames[0]) else frames[0].function

    def loop_form(self, word: int) -> LoopForm:
        return self._source.loop_form(word)

    def in_library(self, word: int) -> bool:
        """Whether a scope is part of the vendor's high-level library."""
        return any(map(is_vendors, self._source.frames(word)))

    def _located(self, code: CodeType, site: CppSite) -> Callable[..., Any]:
        # Lines are remembered by code object, so each site needs its own.
        return FunctionType(code.replace(), {**self._namespace, "__name__": "compiled_kernel", LINE_MAP: {1: site}})

    def lacking(self, site: Site) -> list[str]:
        """What a call needs of the kernel language that it does not have."""
        found = []
        for room, name, enum, value in _MODULE_MEMBER.findall(_QUOTED.sub("", site.text)):
            if enum:
                found.append(self._namespace["enums"][int(enum)].lacks(int(value)))
            elif not hasattr(self._namespace[room], name):
                found.append(next((frame.function for frame in site.frames[::-1] if is_own(frame)), name))
        return list(filter(None, found))


def _function_code(source: str) -> CodeType:
    return next(each for each in compile(source, "<compiled kernel>", "exec").co_consts if isinstance(each, CodeType))


_CALLER = _function_code("lambda function, *arguments: function(*arguments)")


def _compiled(site: Site, forms: dict[ArgumentKind, tuple[str, int, int]]) -> PlayedCall:
    common: list[str] = []
    varying: list[str] = []
    statements = []
    for position, kind in enumerate(site.kinds):
        form, words, varying_words = forms[ArgumentKind(kind)]
        names = [f"a{position}{'x' * part}" for part in range(words + varying_words)]
        common, varying = common + names[:words], varying + names[words:]
        statements += [f"a{position} = {form.format(*names)}; "] * (form != "{0}")
    _check_form(site.text)
    source = f"def call({', '.join(common + varying)}): {''.join(statements)}return {site.text}"
    pointers = (common.index(f"a{at}") for at, kind in enumerate(site.kinds) if kind == ArgumentKind.UB_POINTER)
    return PlayedCall(FunctionType(_function_code(source), {}), len(common), len(varying), site.result, tuple(pointers))


def _check_form(text: str) -> None:
    """A form comes from C++ source, so it may only call the kernel language's public names."""
    for node in ast.walk(ast.parse(text, mode="eval")):
        name = node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""
        if name.startswith("_") or isinstance(node, ast.Lambda | ast.comprehension):
            raise ValueError(f"the form of a call holds more than calls of the kernel language: {text}")
