"""Sizes and lists of names as they stand in a sentence."""

from __future__ import annotations

from collections.abc import Iterable


def size_text(size: float) -> str:
    for unit, power in (("GiB", 30), ("MiB", 20), ("KiB", 10)):
        if size >= 2**power:
            return f"{size / 2**power:,.1f} {unit}"
    return f"{size:,.0f} B"


def joined(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def listed(names: Iterable[str]) -> str:
    """The user's names, each once and in quotes."""
    return joined(f"'{name}'" for name in dict.fromkeys(names))
