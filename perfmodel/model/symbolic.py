"""Numbers that stand for a value not at hand: one per core, one per call, or one that needs data.

Arithmetic on them is deferred. Anything that steers Python, such as a comparison, asks for the real value.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any


class Symbolic:
    __slots__ = ()
    is_data = False
    """It comes from a tensor's contents, so a vector function should not be specialised on it."""
    is_float = False
    holds_trips = False
    """It is a whole number that can take in one which grows from trip to trip."""

    def combine(self, function: Callable[..., Any], operands: tuple[Any, ...]) -> Any:
        """The stand-in for `function(*operands)`, of which this is one."""
        raise NotImplementedError

    def concrete(self) -> Any:
        """The real value, or an exception that says why there is none."""
        raise NotImplementedError

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        return self.combine(lambda *values: getattr(ufunc, method)(*values, **options), inputs)

    def __array__(self, *args: Any, **options: Any) -> Any:
        import numpy as np

        return np.array(self.concrete(), *args, **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.concrete(), name)


def apply(function: Callable[..., Any], *operands: Any) -> Any:
    """`function(*operands)`, deferred if an operand is symbolic."""
    for operand in operands:
        if isinstance(operand, Symbolic):
            return operand.combine(function, operands)
    return function(*operands)


def concrete(value: Any) -> Any:
    return value.concrete() if isinstance(value, Symbolic) else value


def _deferred(function: Callable[..., Any], reflected: bool = False) -> Callable[..., Any]:
    if reflected:
        return lambda self, other: self.combine(function, (other, self))
    return lambda self, *others: self.combine(function, (self, *others))


def _immediate(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *others: function(self.concrete(), *others)


def _divmod(a: Any, b: Any) -> tuple[Any, Any]:
    return a // b, a % b


for _name in (
    "add",
    "sub",
    "mul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "lshift",
    "rshift",
    "and",
    "or",
    "xor",
):
    setattr(Symbolic, f"__{_name}__", _deferred(getattr(operator, f"__{_name}__")))
    setattr(Symbolic, f"__r{_name}__", _deferred(getattr(operator, f"__{_name}__"), reflected=True))
for _name in ("neg", "pos", "abs", "invert", "lt", "le", "gt", "ge", "eq", "ne"):
    setattr(Symbolic, f"__{_name}__", _deferred(getattr(operator, _name)))
_STEERING: tuple[Callable[..., Any], ...] = (
    bool,
    int,
    float,
    hash,
    format,
    round,
    operator.index,
    math.floor,
    math.ceil,
    math.trunc,
)
for _function in _STEERING:
    setattr(Symbolic, f"__{_function.__name__}__", _immediate(_function))
for _name, _function in {
    "str": _immediate(str),
    "divmod": _divmod,
    "rdivmod": lambda self, other: _divmod(other, self),
}.items():
    setattr(Symbolic, f"__{_name}__", _function)
