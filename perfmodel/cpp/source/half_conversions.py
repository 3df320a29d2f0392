"""Conversions between `half` and `bfloat16_t`, which the vendor's compiler makes and clang refuses."""

from __future__ import annotations

import re
from collections.abc import Mapping
from itertools import pairwise

_MARK = "pm::ThroughFloat() = "
"""An assignment binds less tightly than anything else, so it can go before an expression whose end is unknown."""
_DEFINITION = """namespace pm { struct ThroughFloat {
    template <typename T> constexpr T operator=(T value) const { return value; }
    constexpr float operator=(_Float16 value) const { return value; }
    constexpr float operator=(__bf16 value) const { return value; }
}; }"""
_REFUSED = re.compile(
    r"^(.*?):(\d+):(\d+): error: (assigning to|cannot initialize (?:a variable|return object|a parameter)"
    r"|static_cast from|functional-style cast from)"
    r"(?=.*\b__bf16')(?=.*\b_Float16').*\n *\d+ \| (.*)",
    re.MULTILINE,
)
_UP_TO_VALUE = re.compile(r"[^=({]*[=({]\s*")
"""From a variable's name or the start of a cast, which is where clang points for those."""


def through_float(files: Mapping[str, str], errors: str) -> dict[str, str]:
    """The files that change when each conversion that clang's `errors` refuse goes through `float`."""
    places: dict[str, set[int]] = {}
    for path, line, column, what, shown in _REFUSED.findall(errors):
        if (start := _start_of_line(files.get(path, ""), int(line), shown)) is not None:
            text = files[path]
            # Clang's columns count bytes.
            before = text[start : start + int(column)].encode(errors="surrogateescape")[: int(column) - 1]
            at = start + len(before.decode(errors="surrogateescape"))
            if what.endswith(("variable", "from")) and (skipped := _UP_TO_VALUE.match(text, at)):
                at = skipped.end()
            if not text.startswith(_MARK, at):
                places.setdefault(path, set()).add(at)
    return {
        path: _MARK.join(files[path][start:end] for start, end in pairwise([0, *sorted(own), len(files[path])]))
        for path, own in places.items()
    }


def _start_of_line(text: str, number: int, shown: str) -> int | None:
    """Of the line that clang has shown. A `#line` can change the numbers, so it is the nearest with that text."""
    lines = text.split("\n")
    alike = [index for index, line in enumerate(lines) if line.split() == shown.split()]
    nearest = min(alike, key=lambda index: abs(index + 1 - number), default=None)
    return None if nearest is None else sum(len(line) + 1 for line in lines[:nearest])


def definitions_for(files: Mapping[str, str]) -> list[str]:
    return [_DEFINITION] if any(_MARK in text for text in files.values()) else []
