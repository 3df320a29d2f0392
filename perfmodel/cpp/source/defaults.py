"""The values that a struct's definition gives to fields that a launch leaves out."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache

from perfmodel.cpp.packing import Slot
from perfmodel.cpp.source.clang import CompileTarget, compile_to_ir
from perfmodel.cpp.source.snapshot import SourceSnapshot
from perfmodel.cpp.source.text import code_of

_BASES_AND_BODY = r"([^;{()]*)\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*+\})*+)\}"
_ZERO = re.compile(r"[\s={}]*(0[.0]*[uUlLfF]*|false|nullptr)?[\s{}]*")


def default_bits(snapshot: SourceSnapshot, target: CompileTarget, struct: str, slots: Sequence[Slot]) -> dict[str, int]:
    """By path, for the numbers in `slots` that have a default. Clang works out those that are not plainly zero."""
    initialiser = cache(lambda holder: _initialiser(snapshot, *holder))
    found, to_work_out = {}, []
    for number in (number for slot in slots for number in slot.numbers()):
        if texts := [text for holder in number.holders if (text := initialiser(holder)) is not None]:
            found[number.path] = 0
            to_work_out += [] if all(map(_ZERO.fullmatch, texts)) else [number.path]
    if to_work_out:
        words = ", ".join(f"::pm::bits_of(__whole{path})" for path in to_work_out)
        asking = (
            f'constexpr {struct} __whole{{}}; extern "C" {{ extern constexpr long __defaults[] = {{1, {words}}}; }}'
        )
        ir = compile_to_ir(snapshot.unit(target, after=asking)).read_text(encoding="utf-8")
        answers = re.findall(r"i64 (-?\d+)", ir.partition("\n@__defaults = ")[2].partition("\n")[0])
        found |= zip(to_work_out, map(int, answers[1:]), strict=False)
    return found


def _initialiser(snapshot: SourceSnapshot, struct: str, field: str) -> str | None:
    """What follows a field's name in the struct or in one of its bases, if it has a default."""
    name = re.escape(struct.partition("<")[0])
    for text in snapshot.files.values():
        pattern = rf"\b(?:struct|class)\s+(?:alignas\(\w+\)\s*)?{name}\b{_BASES_AND_BODY}"
        for bases, body in re.findall(pattern, code_of(text)) if struct.partition("<")[0] in text else ():
            if declared := re.search(rf"\b{field}\b\s*(?:\[[^\]]*\]\s*)*(=?\s*\{{[^;]*\}}|=[^;,]*|(?=[;,:]))", body):
                return declared[1] or None
            inherited = (_initialiser(snapshot, base, field) for base in re.findall(r"\w+", bases) if base != struct)
            return next(filter(None, inherited), None)
    return None
