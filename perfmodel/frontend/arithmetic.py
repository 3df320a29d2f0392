"""C's arithmetic conversions and operators. A wrap is left out wherever the operands' ranges make it needless."""

from __future__ import annotations

from dataclasses import replace

from perfmodel.ascendc import c
from perfmodel.frontend import values as v
from perfmodel.frontend.context import Reader
from perfmodel.frontend.ctype import BOOL, FLOAT, INT, LONG, Arithmetic, Enumeration, Type
from perfmodel.frontend.values import Value, called, derived, literal
from perfmodel.model.errors import KernelError

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_PRECEDENCE = {"+": v.SUM, "-": v.SUM, "<<": v.SHIFT, ">>": v.SHIFT, "&": v.BIT_AND, "|": v.BIT_OR, "^": v.BIT_XOR}
_PRECEDENCE |= dict.fromkeys(("*", "//", "%"), v.PRODUCT) | dict.fromkeys(COMPARISONS, v.COMPARISON)


def is_number(kind: Type) -> bool:
    return isinstance(kind, Arithmetic) or (isinstance(kind, Enumeration) and not kind.binding)


def numeric(reader: Reader, value: Value) -> Arithmetic:
    if not is_number(value.type):
        raise reader.refuse(f"{value.type} cannot be used as a number")
    kind = value.type.underlying if isinstance(value.type, Enumeration) else value.type
    assert isinstance(kind, Arithmetic)
    return kind


def folded(reader: Reader, value: Value) -> Value:
    """A constant number as a literal."""
    if value.is_constant and value.number is None and is_number(value.type):
        try:
            return literal(reader.unit.module.evaluate(value.code), value.type)
        except (ZeroDivisionError, KernelError):
            return replace(value, is_constant=False)  # a fault only if it is executed
    return value


def whole_constant(reader: Reader, value: Value) -> int:
    if not isinstance(value.number, int):
        raise reader.refuse(f"'{value.code}' is not a constant whole number")
    return int(value.number)


def _fits(bounds: tuple[int, int], kind: Arithmetic) -> bool:
    return kind.bounds[0] <= bounds[0] and bounds[1] <= kind.bounds[1]


def _wrapped(exact: Value, kind: Arithmetic) -> Value:
    if _fits(exact.bounds, kind):
        return replace(exact.as_type(kind), known_bounds=exact.bounds, unwrapped=None)
    return replace(called(f"c.{kind.form}", kind, exact), unwrapped=exact, origin=exact.origin)


def convert(reader: Reader, value: Value, kind: Arithmetic) -> Value:
    source = numeric(reader, value)
    if source is kind:
        return value.as_type(kind)
    if not hasattr(c, kind.form):
        raise reader.refuse(f"scalars of type {kind} are not supported")
    if kind is BOOL:
        result = _infix(value, "!=", literal(0, INT), BOOL)
    elif kind.is_float:
        is_exact = source.is_float and source.bits < kind.bits and kind.bits >= 32
        result = value.as_type(kind) if is_exact else called(f"c.{kind.form}", kind, value)
    elif source.is_float:
        result = called("c.truncate", kind, value, extra=f", {kind.bits}, {kind.signed}")
    elif _fits(value.bounds, kind):
        unwrapped = value.unwrapped if kind.bits <= source.bits else None
        result = replace(value.as_type(kind), known_bounds=value.bounds, unwrapped=unwrapped)
    else:
        result = _wrapped(value.unwrapped if value.unwrapped and kind.bits <= source.bits else value, kind)
    return folded(reader, result)


def offset(value: Value) -> Value:
    """A signed 64-bit result without its wrap, for where a value that large would be a fault in any case."""
    return value.unwrapped if value.type is LONG and value.unwrapped and value.unwrapped.type is LONG else value


def promoted(kind: Arithmetic) -> Arithmetic:
    return INT if not kind.is_float and kind.bits < INT.bits else kind


def common(a: Arithmetic, b: Arithmetic) -> Arithmetic:
    if a.is_float and b.is_float and a.bits == b.bits and a is not b:
        return FLOAT
    return max(promoted(a), promoted(b), key=lambda kind: (kind.is_float, kind.bits, not kind.signed))


def _infix(a: Value, operator: str, b: Value, kind: Type, bounds: tuple[int, int] | None = None) -> Value:
    precedence = _PRECEDENCE.get(operator, v.PRODUCT)
    left = a.at(precedence + (operator in COMPARISONS))
    result = derived(f"{left} {operator} {b.at(precedence + 1)}", kind, precedence, a, b)
    result.known_bounds = bounds
    return result


def _range(operator: str, a: tuple[int, int], b: tuple[int, int]) -> tuple[int, int]:
    """Bounds of the exact result."""
    if operator == "+":
        return a[0] + b[0], a[1] + b[1]
    if operator == "-":
        return a[0] - b[1], a[1] - b[0]
    if operator == "&" and max(a[0], b[0]) >= 0:
        return 0, min(high for low, high in (a, b) if low >= 0)
    if operator in ("&", "|", "^"):
        size = 1 << max((bound if bound >= 0 else ~bound).bit_length() for bound in (*a, *b))
        return -size if min(a[0], b[0]) < 0 else 0, size - 1
    if operator == "*":
        corners = [x * y for x in a for y in b]
    else:
        corners = [x << y if operator == "<<" else x >> y for x in a for y in b]
    return min(corners), max(corners)


def binary(reader: Reader, operator: str, a: Value, b: Value) -> Value:
    is_shift = operator in ("<<", ">>")
    kinds = numeric(reader, a), numeric(reader, b)
    kind = promoted(kinds[0]) if is_shift else common(*kinds)
    if (kind.is_float or kinds[1].is_float) and operator not in ("+", "-", "*", "/", *COMPARISONS):
        raise reader.refuse(f"'{operator}' does not apply to floats")
    if is_shift:
        result = _shift(operator, convert(reader, a, kind), b, kind)
    else:
        result = _converted(operator, convert(reader, a, kind), convert(reader, b, kind), kind)
    return folded(reader, result)


def _converted(operator: str, a: Value, b: Value, kind: Arithmetic) -> Value:
    if operator in COMPARISONS:
        return _infix(a, operator, b, BOOL)
    if kind.is_float:
        exact = called("c.fdiv", kind, a, b) if operator == "/" and not b.number else _infix(a, operator, b, kind)
        return exact if kind.bits == 64 else called(f"c.{kind.form}", kind, exact)
    if operator in ("/", "%"):
        return _division(operator, a, b, kind)
    bounds = _range(operator, a.bounds, b.bounds)
    if not _fits(bounds, kind):
        a, b = (offset(x) if kind is LONG else x.unwrapped or x for x in (a, b))
        bounds = _range(operator, a.bounds, b.bounds)
    return _wrapped(_infix(a, operator, b, kind, bounds), kind)


def _division(operator: str, a: Value, b: Value, kind: Arithmetic) -> Value:
    if min(a.bounds[0], b.bounds[0]) < 0:
        result = called("c.div" if operator == "/" else "c.mod", kind, a, b)
        result.known_bounds = (min(a.bounds[0], 0), max(a.bounds[1], 0)) if b.bounds[0] >= 0 else None
        return result
    if operator == "/":
        return _infix(a, "//", b, kind, (0, a.bounds[1] // max(b.bounds[0], 1)))
    return _infix(a, "%", b, kind, (0, max(min(a.bounds[1], b.bounds[1] - 1), 0)))


def _shift(operator: str, a: Value, count: Value, kind: Arithmetic) -> Value:
    if count.bounds[0] < 0 or count.bounds[1] >= kind.bits:
        count = replace(called("c.shift_count", INT, count, extra=f", {kind.bits}"), known_bounds=(0, kind.bits - 1))
        count.is_constant = False
    result = _wrapped(_infix(a, operator, count, kind, _range(operator, a.bounds, count.bounds)), kind)
    return replace(result, unwrapped=None) if kind is LONG else result


def unary(reader: Reader, operator: str, value: Value) -> Value:
    kind = promoted(numeric(reader, value))
    value = convert(reader, value, kind)
    if operator == "+":
        return value
    if operator == "~" and not kind.is_float:  # a Python bool can stand for any integer, and has no ~
        result = _infix(literal(-1, kind), "-", value, kind)
    else:
        result = derived(f"{operator}{value.at(v.UNARY)}", kind, v.UNARY, value)
    if not kind.is_float:
        low, high = value.bounds
        result.known_bounds = (-high, -low) if operator == "-" else (-1 - high, -1 - low)
        result = _wrapped(result, kind)
    elif operator == "~":
        raise reader.refuse("'~' does not apply to floats")
    return folded(reader, result)
