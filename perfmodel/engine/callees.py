"""Which function a call in the user's code names, from its bytecode."""

from __future__ import annotations

import dis
from collections.abc import Sequence
from itertools import takewhile
from types import FrameType
from typing import Any


def callee_path(instructions: Sequence[dis.Instruction]) -> tuple[str, ...]:
    """`("a", "b")` if the instructions end with the call `a.b(...)`, and otherwise nothing."""
    if not instructions or "CALL" not in instructions[-1].opname or None in (start := _start(instructions[-1])):
        return ()
    ignored = ("PUSH_NULL", "KW_NAMES", "EXTENDED_ARG")
    named = [each for each in instructions if _start(each) == start and each.opname not in ignored]
    path = [each.argval for each in takewhile(lambda each: each.opname.startswith("LOAD_"), named)]
    is_plain = not any(each.opname.startswith("CALL") or "SUBSCR" in each.opname for each in named[:-1])
    return tuple(name for name in path if isinstance(name, str)) if is_plain else ()


def value_at(path: Sequence[str], variables: dict[str, Any], frame: FrameType) -> Any:
    """What a dotted name stands for in a frame that has these variables. None if it stands for nothing."""
    value = variables[path[0]] if path[0] in variables else frame.f_globals.get(path[0])
    for attribute in path[1:]:
        value = getattr(value, attribute, None)
    return value


def _start(instruction: dis.Instruction) -> tuple[int | None, int | None]:
    """Where the expression that it belongs to starts in the source."""
    return (instruction.positions.lineno, instruction.positions.col_offset) if instruction.positions else (None, None)
