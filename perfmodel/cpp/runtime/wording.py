"""Puts findings about a C++ kernel in the terms of its source."""

from __future__ import annotations

import inspect
import re
from collections.abc import Sequence
from functools import cache

from perfmodel import ascendc
from perfmodel.ascendc import reg
from perfmodel.engine.source import CalledSite
from perfmodel.model.program import Command

_WORD = re.compile(
    r"""'[^'\s]*'                                                    # The user's own names stand in quotes.
    | \breg\.[a-z_\d]+
    | (?<=\btensor\.)[a-z_]+
    | (?<![\w./\\])(?:[a-z][a-z\d]*(?:_[a-z\d]+)+|enque|deque)\b(?![./]\w)""",
    re.VERBOSE,
)
_ENUM_MEMBER = re.compile(r"(?<![\w./'])([A-Z][a-z]\w+)\.([A-Z][A-Z\d_]+)\b")
_PHRASES = (
    (r"a function marked @vector_function", "__VEC_SCOPE__ or a __simd_vf__ function"),
    (r"\bone @vector_function", "one __VEC_SCOPE__"),
    (r"\breg\.loop\(\.\.\., unroll=(\d+)\)", r"#pragma unroll \1"),
    (r"\bPipeID\.", ""),
    (r"\b(pipe_barrier|local_mem_bar)\(([\w., ]+)\)", r"\1<\2>()"),
    (r"\b([a-z]+_\w+=)True\b", r"\1true"),
    (r"\b([a-z]+_\w+=)False\b", r"\1false"),
)
_AS_PLAIN_ENGLISH = r"(?<!; )(?<!\bso )(?<!\bor )(?<!\ba )(?<!\ban )(?<!\bthe )(?<!\beach )(?<!\bone )"
"""After these, a word such as `add` or `copy` is a verb or a noun, and not the name of a call."""
_CLASSES = (ascendc.TPipe, ascendc.TQue, ascendc.TBuf, ascendc.LocalTensor, ascendc.GlobalTensor)
_IRREGULAR = {
    "Enque": "EnQue",
    "Deque": "DeQue",
    "Unalign": "UnAlign",
    "EventId": "EventID",
    "MutexId": "MutexID",
    "Bitwise": "",
    "Tpipe": "TPipe",
    "UbSize": "UBSize",
    "Dcache": "DCache",
}


def _camel_case(name: str) -> str:
    joined = "".join(part.capitalize() for part in name.split("_"))
    for regular, spelled in _IRREGULAR.items():
        joined = joined.replace(regular, spelled)
    return joined


@cache
def _parameter_names() -> frozenset[str]:
    """Those of the kernel language's calls, and the fields of its structs."""
    members = (inspect.unwrap(each) for room in (ascendc, reg) for each in vars(room).values() if callable(each))
    names = {name for member in members for name in getattr(member, "__annotations__", ())}
    return frozenset(names - {"auto_sync"})  # Messages mean the option of a launch.


def _in_cpp(match: re.Match[str]) -> str:
    word = match[0]
    if word.startswith("reg."):
        return f"Reg::{_camel_case(word[4:])}"
    if word.startswith("'"):
        return word
    if any(word in dir(owner) for owner in (ascendc, reg, *_CLASSES)):
        return _camel_case(word)
    return word[0] + _camel_case(word)[1:] if word in _parameter_names() else word


def with_cpp_names(commands: Sequence[Command]) -> list[Command]:
    """Each command under the name of the call that its line made."""
    renamed: dict[tuple[int, Command], Command] = {}

    def named(command: Command) -> Command:
        call = getattr(command.site, "call", "")
        if not call or call in (command.name, "VectorScope"):
            return command
        key = id(command.site), command
        return renamed.get(key) or renamed.setdefault(key, command._replace(name=call))

    return list(map(named, commands))


class CppSite(CalledSite):
    call = ""
    """The function of Ascend C that the line called, if any."""

    def reworded(self, message: str) -> str:
        for pattern, replacement in _PHRASES:
            message = re.sub(pattern, replacement, message)
        if re.fullmatch(r"[A-Z][a-z\d]+", self.call) and self.call not in ("And", "Or", "Not"):
            # A name of one word cannot be told from English, unless it is the call that this very line made.
            message = re.sub(rf"{_AS_PLAIN_ENGLISH}(?<![^ ]){self.call.lower()}(?![^ ,;])", self.call, message)
        return _WORD.sub(_in_cpp, _ENUM_MEMBER.sub(r"\1::\2", message))
