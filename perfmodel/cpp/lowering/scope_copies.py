"""Lets a `__VEC_SCOPE__` work on copies of the counters and pointers that it hands to calls.

A scope runs on the vector unit, which gets its function's variables by value and returns nothing. The vendor's
operators rely on that: they use a count again after `UpdateMask` has run it down, and advance a pointer themselves
after a load has. A variable that a reference or a pointer also names is assumed to stay in memory, and to keep changes.
"""

from __future__ import annotations

import re

from perfmodel.cpp.ir.module import NAME

_EDGE = re.compile(rf"^  call void @_ZN2pm11VectorScope([CD])\dEv\(ptr [^%]*(%{NAME})\).*$", re.MULTILINE)
_SCALAR = re.compile(rf"^  (%{NAME}) = alloca (i\d+|ptr(?: addrspace\(\d+\))?), align \d+$", re.MULTILINE)
_STORED_ADDRESS = re.compile(rf"^  store ptr (%{NAME}),", re.MULTILINE)
_CALL = re.compile(rf"^  (?:%{NAME} = )?call (.*)$", re.MULTILINE)


def with_scope_copies(body: str) -> str:
    """Makes each scope in a function's unoptimised IR save such variables at its start and restore them at its end."""
    if "VectorScope" not in body:
        return body
    edges, scalars = list(_EDGE.finditer(body)), dict(_SCALAR.findall(body))
    aliased = set(_STORED_ADDRESS.findall(body))
    starts = {edge[2]: edge.start() for edge in edges if edge[1] == "C"}
    ends = {edge[2]: edge.start() for edge in edges if edge[1] == "D"}
    copies: dict[str, list[tuple[str, str]]] = {}
    for number, (scope, start) in enumerate(starts.items()):
        arguments = re.findall(f"%{NAME}", " ".join(_CALL.findall(body, start, ends.get(scope, start))))
        handed = [name for name in dict.fromkeys(arguments) if name in scalars and name not in aliased]
        copies[scope] = [(name, f"%__pm_saved.{number}.{index}") for index, name in enumerate(handed)]

    def at_edge(edge: re.Match[str]) -> str:
        if edge[1] == "C":
            saves = (f"  {copy} = load {scalars[name]}, ptr {name}" for name, copy in copies[edge[2]])
            return "\n".join([*saves, edge[0]])
        restores = (f"  store {scalars[name]} {copy}, ptr {name}" for name, copy in copies[edge[2]])
        return "\n".join([edge[0], *restores])

    return _EDGE.sub(at_edge, body)
