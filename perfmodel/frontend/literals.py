"""Numbers, characters and strings as C++ writes them."""

from __future__ import annotations

import ast
import re

from perfmodel.ascendc import c
from perfmodel.frontend.context import Reader
from perfmodel.frontend.ctype import DOUBLE, FLOAT, FLOATS, INT, INTEGERS, LONG, STRING, UINT, ULONG
from perfmodel.frontend.values import Value, literal

_INTEGER = re.compile(r"(0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9]\d*)(u?)(l{0,2})(u?)")
_FLOAT = re.compile(r"(0x[0-9a-f.]+p[-+]?\d+|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)([fhl]?)")


def read_literal(reader: Reader) -> Value:
    text = reader.take()
    try:
        if text[0] == "'":
            return literal(c.i8(ord(ast.literal_eval(text))), INTEGERS[8, True])
        if text[0] == '"':
            while reader.text[0] == '"':
                text += reader.take()
            return Value(repr(ast.literal_eval(text.replace('""', '" "') if text != '""' else text)), STRING)
    except (SyntaxError, TypeError, ValueError):
        raise reader.refuse(f"the literal {text} is not supported") from None
    if found := _INTEGER.fullmatch(text.lower()):
        digits, is_unsigned = found[1], bool(found[2] or found[4])
        number = int(digits, 8 if digits[0] == "0" and digits.isdigit() else 0)
        for kind in (INT, UINT, LONG, ULONG)[2 if found[3] else 0 :]:
            is_allowed = not is_unsigned if kind.signed else is_unsigned or digits[0] == "0" or kind is ULONG
            if is_allowed and number <= kind.bounds[1]:
                value = literal(number, kind)
                value.code = text[: len(digits)] if digits.startswith("0x") else value.code
                return value
    elif found := _FLOAT.fullmatch(text.lower()):
        kind = {"f": FLOAT, "h": FLOATS["half"]}.get(found[2], DOUBLE)
        return literal(getattr(c, kind.form)(float.fromhex(found[1]) if "x" in found[1] else float(found[1])), kind)
    raise reader.refuse(f"'{text}' is not a number that fits any type")
