"""The Python module that is being written: its names, its definitions and its text."""

from __future__ import annotations

import keyword
import re
import sys
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, NamedTuple

from perfmodel.engine.source import LINE_MAP
from perfmodel.model.errors import InputError

MOST_CONSTANT_STEPS = 2_000_000
IMPORTS = "from perfmodel import ascendc as ac\nfrom perfmodel.ascendc import c, reg\n"
RESERVED = frozenset(
    {
        *keyword.kwlist,
        "ac",
        "c",
        "reg",
        "self",
        "range",
        "bool",
        "int",
        "print",
        "staticmethod",
        "min",
        "max",
        "abs",
        "_",
    }
)
WORD = re.compile(r"(?<![\w.\"])[^\W\d]\w*(?![\w\"]|=[^=])")
"""A name that code reads: no attribute, no keyword argument and no quoted name."""


class Line(NamedTuple):
    text: str
    place: str = ""


def words(lines: Iterable[Line]) -> set[str]:
    return set(WORD.findall("\n".join(line.text.partition("  # ")[0] for line in lines)))


def indented(lines: Iterable[Line]) -> list[Line]:
    return [Line(f"    {line.text}" if line.text else "", line.place) for line in lines] or [Line("    pass")]


def fresh_name(wanted: str, *taken: Iterable[str]) -> str:
    stem = re.sub(r"\W+", "_", wanted).strip("_") if not wanted.isidentifier() or wanted[:2] == "__" else wanted
    stem = f"{stem}_" if stem in RESERVED or not stem else stem
    name, count = stem, 1
    while any(name in names for names in taken):
        count += 1
        name = f"{stem.rstrip('_')}_{count}"
    return name


@dataclass
class Definition:
    """A constant, a function or a class. A class has its methods as `members`."""

    lines: list[Line]
    members: list[list[Line]] | None = None
    is_constant: bool = False

    def all_lines(self) -> list[Line]:
        if self.members is None:
            return self.lines
        body = [line for member in self.members for line in (Line(""), *member)]
        return self.lines + indented(body[1:])


@dataclass
class Module:
    definitions: dict[str, Definition] = field(default_factory=dict)
    names: set[str] = field(default_factory=set)
    local_names: set[str] = field(default_factory=set)
    unfinished: list[str] = field(default_factory=list)
    """The functions that are being written."""
    _constants: dict[tuple[str, str, Hashable], str] = field(default_factory=dict)
    _values: dict[str, Any] = field(default_factory=dict)

    def reserve(self, wanted: str) -> str:
        name = fresh_name(wanted, self.names, self.local_names)
        self.names.add(name)
        return name

    def constant(self, wanted: str, code: str, place: str, identity: Hashable = None) -> str:
        """The name of a module-level value. Equal ones of one name and identity are shared."""
        if (wanted, code, identity) not in self._constants:
            name = self._constants[wanted, code, identity] = self.reserve(wanted)
            self.definitions[name] = Definition([Line(f"{name} = {code}", place)], is_constant=True)
        return self._constants[wanted, code, identity]

    def _needed(self, code: str) -> list[Definition]:
        """The definitions that some code reaches, each after those that it needs when it is executed."""
        uses: dict[str, set[str]] = {}
        waiting = words([Line(code)])
        while waiting:
            if (name := waiting.pop()) in self.definitions and name not in uses:
                uses[name] = words(self.definitions[name].all_lines()) & self.definitions.keys()
                waiting |= uses[name]
        ordered: dict[str, Definition] = {}

        def place(name: str) -> None:
            definition = self.definitions[name]
            on_import = words(line for line in definition.all_lines() if _runs_on_import(line.text))
            for other in sorted(on_import & uses[name] - {name} - ordered.keys()):
                place(other)
            ordered.setdefault(name, definition)

        reached = [name for name in self.definitions if name in uses]
        for name in reached:
            if self.definitions[name].is_constant and uses[name] - {name} <= ordered.keys():
                place(name)
        for name in sorted(reached, key=lambda name: self.definitions[name].is_constant):
            place(name)
        return list(ordered.values())

    def is_complete(self, code: str) -> bool:
        """Whether everything that some code calls has been written."""
        used = words(line for definition in self._needed(code) for line in definition.all_lines())
        return not used & (set(self.unfinished) - set(self.definitions))

    def evaluate(self, code: str) -> Any:
        """The value of a constant expression, found by running its translation."""
        if code not in self._values:
            needed = self._needed(code) if any(word in self.definitions for word in WORD.findall(code)) else []
            source = "\n".join(line.text for definition in needed for line in definition.all_lines())
            self._values[code] = _run(source, code)
        return self._values[code]

    def text(self, entry: str, title: str) -> str:
        lines = [Line(text) for text in (f"# {title}", "", *IMPORTS.splitlines())]
        previous = None
        for definition in self._needed(entry):
            gap = 2 if not definition.is_constant else 0 if previous and previous.is_constant else 2 if previous else 1
            lines += [*[Line("")] * gap, *definition.all_lines()]
            previous = definition
        places = [(number, line.place) for number, line in enumerate(lines, 1) if line.place[:1] not in ("", "<")]
        return "\n".join([*(line.text for line in lines), "", "", *_line_map(places), ""])


def _runs_on_import(text: str) -> bool:
    return text.startswith(("class ", '        ("'))


def _line_map(places: list[tuple[int, str]]) -> list[str]:
    by_file: dict[str, list[str]] = {}
    for number, place in places:
        file, _, line = place.rpartition(":")
        by_file.setdefault(file, []).append(f"{number}:{line}")
    rows = ["# Findings and timelines point at the C++ through this table. Delete it once you edit the code above."]
    rows.append(f"{LINE_MAP} = c.source_lines({{")
    for file, pairs in by_file.items():
        rows.append(f"    {file!r}: (")
        rows += [f'        "{" ".join(pairs[start : start + 12])} "' for start in range(0, len(pairs), 12)]
        rows.append("    ),")
    return [*rows, "})"]


def _run(source: str, expression: str) -> Any:
    from perfmodel import ascendc
    from perfmodel.ascendc import c

    namespace = {"ac": ascendc, "c": c, "reg": ascendc.reg, "__name__": "constant"}
    if not source:
        return eval(expression, namespace)
    steps = 0

    def count(frame: FrameType, event: str, argument: Any) -> Any:
        nonlocal steps
        if (steps := steps + 1) > MOST_CONSTANT_STEPS:
            raise InputError(f"the constant {expression} takes more than the limit of {MOST_CONSTANT_STEPS:,} steps")
        return count

    program, tracer = compile(source, "<constant>", "exec"), sys.gettrace()
    sys.settrace(count)
    try:
        exec(program, namespace)
        return eval(expression, namespace)
    finally:
        sys.settrace(tracer)
