"""Which names from outside itself a function reads, from its bytecode."""

from __future__ import annotations

import dis
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType

_SIDE_EFFECTS = {
    "STORE_GLOBAL": "assigns to a global variable",
    "DELETE_GLOBAL": "deletes a global variable",
    "IMPORT_NAME": "imports a module",
    "MATCH_CLASS": "tests a value's class",
    "LOAD_BUILD_CLASS": "defines a class",
}


class Opaque(Exception):
    """The value may act in ways that a key cannot capture. The text says how."""


class Identity:
    """Compares by identity, and keeps its object alive so that the identity stays unique."""

    __slots__ = ("target",)

    def __init__(self, target: object) -> None:
        self.target = target

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Identity) and other.target is self.target

    def __hash__(self) -> int:
        return id(self.target)


@lru_cache(maxsize=4096)
def global_reads(code: Identity) -> tuple[tuple[str, ...], ...]:
    """The dotted names that a function and those nested in it read. Raises `Opaque` if it assigns to any."""
    assert isinstance(code.target, CodeType)
    return tuple(dict.fromkeys(_reads(code.target, set(code.target.co_freevars))))


def _reads(code: CodeType, outer_cells: set[str]) -> Iterator[tuple[str, ...]]:
    path: list[str] = []
    outside = after_number = False
    for instruction in dis.get_instructions(code):
        name = instruction.opname
        if name == "EXTENDED_ARG":
            continue
        if name in ("LOAD_ATTR", "LOAD_METHOD") and instruction.argval == "__class__":
            raise Opaque(f"{code.co_name} tests a value's class")
        if name == "IS_OP" and after_number:
            raise Opaque(f"{code.co_name} compares a number with 'is'")
        after_number = name in ("LOAD_CONST", "LOAD_SMALL_INT") and type(instruction.argval) is int
        if name in ("LOAD_ATTR", "LOAD_METHOD") and outside:
            path += [instruction.argval] if path else []
            continue
        if path:
            yield tuple(path)
        is_outer_cell = name.endswith("_DEREF") and instruction.argval in outer_cells
        if name in _SIDE_EFFECTS:
            raise Opaque(f"{code.co_name} {_SIDE_EFFECTS[name]}")
        assigns = outside and (name in ("STORE_ATTR", "DELETE_ATTR") or (name, instruction.arg) == ("COPY", 1))
        if assigns or (is_outer_cell and name != "LOAD_DEREF"):
            raise Opaque(f"{code.co_name} assigns to something outside itself")
        path = [instruction.argval] if name == "LOAD_GLOBAL" else []
        outside = bool(path) or is_outer_cell
    for constant in code.co_consts:
        if isinstance(constant, CodeType) and constant.co_name != "__annotate__":
            yield from _reads(constant, outer_cells & set(constant.co_freevars))
