"""A translated expression: its Python, its C++ type, and what is known about it."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any

from perfmodel.frontend.ctype import BOOL, Arithmetic, Enumeration, Type
from perfmodel.frontend.entities import Variable

CONDITIONAL, OR, AND, NOT, COMPARISON, BIT_OR, BIT_XOR, BIT_AND, SHIFT, SUM, PRODUCT, UNARY, ATOM = range(13)
"""Python's precedences."""

EFFECTS = "effects"
"""Among what an expression reads or a statement writes: the core's state, GM and UB."""
MEMORY = "memory"
"""Among what an expression reads or a statement writes: anything behind a pointer or a reference."""


@dataclass(slots=True)
class Value:
    code: str
    type: Type
    precedence: int = ATOM
    number: Any = None
    """The value of a scalar constant."""
    is_constant: bool = False
    """Its code can be evaluated while translating."""
    known_bounds: tuple[int, int] | None = None
    unwrapped: Value | None = None
    """The same integer before it was wrapped to its type."""
    reads: frozenset[Any] = frozenset()
    has_effects: bool = False
    statement: str | None = None
    """Plainer code for when the result is not used."""
    is_lvalue: bool = False
    is_readonly: bool = False
    variable: Variable | None = None
    """The local variable that it names."""
    reference: str | None = None
    """Code for a pointer to it."""
    storage: Any = None
    """What an assignment to it changes: a variable, a field or `MEMORY`."""
    space: str = ""
    origin: Value | None = None
    """The pointer that an integer was made from."""
    arms: tuple[Value, Value, Value] | None = None
    """The parts of a conditional expression that is an lvalue."""
    items: list[tuple[str | None, Value]] = field(default_factory=list)
    """The elements of a braced list, each with its designator."""

    def at(self, precedence: int) -> str:
        """Its code as an operand that must bind at least this tightly."""
        return self.code if self.precedence >= precedence else f"({self.code})"

    @property
    def bounds(self) -> tuple[int, int]:
        if isinstance(self.number, int):
            return self.number, self.number
        kind = self.type.underlying if isinstance(self.type, Enumeration) else self.type
        assert isinstance(kind, Arithmetic)
        return self.known_bounds or kind.bounds

    def as_type(self, kind: Type) -> Value:
        """The same Python value, no longer an lvalue."""
        return replace(
            self, type=kind, is_lvalue=False, is_readonly=False, variable=None, reference=None, storage=None, arms=None
        )


def derived(code: str, kind: Type, precedence: int, *operands: Value) -> Value:
    """The result of a pure operation."""
    return Value(
        code,
        kind,
        precedence,
        is_constant=all(operand.is_constant for operand in operands),
        reads=frozenset().union(*(operand.reads for operand in operands)),
        has_effects=any(operand.has_effects for operand in operands),
    )


def called(function: str, kind: Type, *operands: Value, extra: str = "") -> Value:
    return derived(f"{function}({', '.join(operand.code for operand in operands)}{extra})", kind, ATOM, *operands)


def literal(number: Any, kind: Type) -> Value:
    number = bool(number) if kind is BOOL else int(number) if isinstance(number, bool) else number
    code = repr(number)
    if isinstance(number, float) and not math.isfinite(number):
        code = code.replace("inf", "c.inf").replace("nan", "c.nan")
    return Value(code, kind, UNARY if code.startswith("-") else ATOM, number, is_constant=True)


@dataclass(frozen=True)
class Constant:
    """A template's argument that is a value."""

    key: Any
    value: Value = field(compare=False)

    def __str__(self) -> str:
        return self.value.code.rpartition(".")[2]


def as_argument(value: Value) -> Constant:
    return Constant(value.code if value.number is None else value.number, value)
