"""C's `printf`, on values that are all 64-bit integers, doubles or strings."""

from __future__ import annotations

import re
from typing import Any

_CONVERSION = re.compile(r"%([-+ #0]*)(\*|\d{0,4})(?:\.(\*|\d{0,4}))?(hh|h|ll|l|z|j|t|L)?([diuoxXfFeEgGcsp%])")
_BITS = {"hh": 8, "h": 16, None: 32}


def formatted(form: str, *values: Any) -> str:
    remaining = iter(values)

    def converted(match: re.Match[str]) -> str:
        flags, width, digits, length, letter = match.groups()
        if letter == "%":
            return "%"
        width, digits = (str(next(remaining, 0))[:4] if each == "*" else each for each in (width, digits))
        value, bits = next(remaining, "?"), 64 if letter == "p" else _BITS.get(length, 64)
        if isinstance(value, str) or letter == "s" or (isinstance(value, float) and letter in "diuoxXcp"):
            letter = "s"
        elif letter in "diuoxXcp":
            value %= 256 if letter == "c" else 1 << bits
            value -= value >> bits - 1 << bits if letter in "di" else 0
        specification = f"%{flags}{'#' * (letter == 'p')}{width}{'' if digits is None else '.' + digits.lstrip('-')}"
        return str((specification + letter.replace("p", "x")) % value)

    return _CONVERSION.sub(converted, form)
