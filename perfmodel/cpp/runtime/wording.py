"""Puts findings about a C++ kernel in the terms of its source."""

from __future__ import annotations

import re
from collections.abc import Sequence

from perfmodel import ascendc
from perfmodel.ascendc import reg
from perfmodel.engine.source import CalledSite
from perfmodel.model.program import Command

_WORD = re.compile(r"'[^'\s]*'|\breg\.[a-z_\d]+|(?<![\w./\\])(?:[a-z][a-z\d]*(?:_[a-z\d]+)+|enque|deque)\b(?![./]\w)")
_ENUM_MEMBER = re.compile(r"(?<![\w./'])([A-Z][a-z]\w+)\.([A-Z][A-Z\d_]+)\b")
_CLASSES = (ascendc.TPipe, ascendc.TQue, ascendc.TBuf, ascendc.LocalTensor, ascendc.GlobalTensor)
_FIELDS = (ascendc.DataCopyExtParams, ascendc.DataCopyPadExtParams, ascendc.LoopModeParams)
_IRREGULAR = {"Enque": "EnQue", "Deque": "DeQue", "Unalign": "UnAlign", "EventId": "EventID", "MutexId": "MutexID"}


def _camel_case(name: str) -> str:
    joined = "".join(part.capitalize() for part in name.split("_"))
    for regular, spelled in _IRREGULAR.items():
        joined = joined.replace(regular, spelled)
    return joined


def _in_cpp(match: re.Match[str]) -> str:
    word = match[0]
    if word.startswith("reg."):
        return f"Reg::{_camel_case(word[4:])}"
    if any(word in fields.__annotations__ for fields in _FIELDS):
        return word[0] + _camel_case(word)[1:]
    return _camel_case(word) if any(word in dir(owner) for owner in (ascendc, reg, *_CLASSES)) else word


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
        message = message.replace("a function marked @vector_function", "__VEC_SCOPE__ or a __simd_vf__ function")
        return _WORD.sub(_in_cpp, _ENUM_MEMBER.sub(r"\1::\2", message))
