"""Reads the cells of a case table, which are Python expressions, without running them."""

from __future__ import annotations

import ast
import math
import operator
from collections.abc import Callable
from typing import Any

from perfmodel.model.errors import InputError

_NAMES = {"nan": math.nan, "inf": math.inf, "none": None, "null": None, "true": True, "false": False}
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: operator.pow,
}
_MOST_BITS, _MOST_CHARACTERS = 1100, 1 << 20
"""Arithmetic may give any number that a double can hold, and a repetition any list that fits in this much text."""


def cell_value(text: str, *, words_are_text: bool = False, keeps_negative_zero: bool = False) -> Any:
    """Literals, `nan`, `inf`, `float("inf")` and arithmetic. With `words_are_text`, names need no quotes."""

    def value_of(node: ast.expr | None) -> Any:
        match node:
            case ast.Constant(value=bool() | int() | float() | complex() | str() | None):
                return node.value
            case ast.Tuple(elts=items):
                return tuple(map(value_of, items))
            case ast.List(elts=items):
                return list(map(value_of, items))
            case ast.Dict(keys=keys, values=values):
                return dict(zip(map(value_of, keys), map(value_of, values), strict=True))
            case ast.Name(id=name) if name.lower() in _NAMES or words_are_text:
                return _NAMES.get(name.lower(), name)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return -0.0 if (value := value_of(operand)) == 0 and keeps_negative_zero else -value
            case ast.UnaryOp(op=ast.UAdd(), operand=operand):
                return +value_of(operand)
            case ast.Call(func=ast.Name(id="float"), args=[argument], keywords=[]):
                return float(value_of(argument))
            case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _OPERATORS:
                return _computed(type(sign), value_of(left), value_of(right))
        raise ValueError(f"{ast.unparse(node) if node else '**':.40} is not a plain value")

    try:
        return value_of(ast.parse(" ".join(text.strip().splitlines()), mode="eval").body)
    except SyntaxError as error:
        raise InputError(f"it is not a Python literal ({error.msg})") from None
    except (RecursionError, MemoryError):
        raise InputError("it is nested too deeply") from None
    except (ValueError, TypeError, ArithmeticError) as error:
        raise InputError(str(error)) from None


def _computed(sign: type, left: Any, right: Any) -> Any:
    if isinstance(left, int) and isinstance(right, int):
        bits = (left.bit_length() - 1) * right if sign is ast.Pow else left.bit_length() + right.bit_length()
        is_too_large = bits > _MOST_BITS
    else:
        count, items = (left, right) if isinstance(left, int) else (right, left)
        is_repetition = sign is ast.Mult and isinstance(items, tuple | list | str)
        is_too_large = is_repetition and count * len(repr(items)) > _MOST_CHARACTERS
    if is_too_large:
        raise ValueError("its value is too large")
    return _OPERATORS[sign](left, right)
