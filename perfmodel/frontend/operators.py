"""Operators on any type: overloaded ones, those of pointers, and the logical ones."""

from __future__ import annotations

from dataclasses import replace

from perfmodel.frontend import arithmetic, calls, classes, conversions, variables, vector_scopes
from perfmodel.frontend import values as v
from perfmodel.frontend.context import Reader
from perfmodel.frontend.ctype import (
    BOOL,
    INT,
    LONG,
    NULLPTR,
    Array,
    Class,
    Enumeration,
    Pointer,
    bare,
    is_const,
    is_integer,
    is_object,
)
from perfmodel.frontend.values import Value, called, derived, literal


def binary(reader: Reader, operator: str, a: Value, b: Value) -> Value:
    if overloaded := calls.operator_call(reader, operator, [a, b]):
        return overloaded
    a, b = (
        conversions.convert(reader, x, other.type) if isinstance(x.type, Class) else conversions.decayed(x)
        for x, other in ((a, b), (b, a))
    )
    if any(isinstance(x.type, Pointer) or x.type is NULLPTR for x in (a, b)):
        return _on_pointers(reader, operator, a, b)
    if isinstance(a.type, Enumeration) and a.type.binding and a.type is b.type and operator in ("==", "!="):
        code = f"{a.at(v.ATOM)} {'is' if operator == '==' else 'is not'} {b.at(v.ATOM)}"
        return arithmetic.folded(reader, derived(code, BOOL, v.COMPARISON, a, b))
    return arithmetic.binary(reader, operator, a, b)


def _on_pointers(reader: Reader, operator: str, a: Value, b: Value) -> Value:
    if not isinstance(a.type, Pointer) and operator in ("+", "==", "!="):
        a, b = b, a
    if operator in ("==", "!="):
        same = negation(reader, a) if b.type is NULLPTR or b.number == 0 else called("c.same", BOOL, a, b)
        return same if operator == "==" else negation(reader, same)
    if isinstance(b.type, Pointer) and operator in ("-", *arithmetic.COMPARISONS):
        distance = called("c.distance", LONG, a, b)
        return distance if operator == "-" else arithmetic.binary(reader, operator, distance, literal(0, LONG))
    if operator not in ("+", "-") or arithmetic.numeric(reader, b).is_float:
        raise reader.refuse(f"'{operator}' does not apply to {a.type} and {b.type}")
    offset = _signed_offset(reader, b)
    return derived(f"{a.at(v.SUM)} {operator} {offset.at(v.SUM + 1)}", a.type, v.SUM, a, offset)


def _signed_offset(reader: Reader, offset: Value) -> Value:
    """Addresses have 64 bits, so an unsigned 64-bit offset can step backwards."""
    return arithmetic.offset(arithmetic.convert(reader, offset, LONG))


def negation(reader: Reader, value: Value) -> Value:
    value = conversions.condition(reader, value)
    if value.precedence == v.NOT and value.origin:
        return conversions.convert(reader, value.origin, BOOL)
    result = derived(f"not {value.at(v.NOT)}", BOOL, v.NOT, value)
    return arithmetic.folded(reader, replace(result, origin=None if result.is_constant else value))


def logical(reader: Reader, operator: str, a: Value, b: Value) -> Value:
    a, b = (conversions.cast(reader, conversions.condition(reader, x), BOOL) for x in (a, b))
    word, precedence = ("and", v.AND) if operator == "&&" else ("or", v.OR)
    if a.number is not None:
        return b if bool(a.number) == (operator == "&&") else a
    return derived(f"{a.at(precedence)} {word} {b.at(precedence)}", BOOL, precedence, a, b)


def select(reader: Reader, test: Value, a: Value, b: Value) -> Value:
    """`test ? a : b`"""
    test = conversions.condition(reader, test)
    if a.type != b.type:
        a, b = conversions.decayed(a), conversions.decayed(b)
        if arithmetic.is_number(a.type) and arithmetic.is_number(b.type):
            kind = arithmetic.common(arithmetic.numeric(reader, a), arithmetic.numeric(reader, b))
            a, b = arithmetic.convert(reader, a, kind), arithmetic.convert(reader, b, kind)
        elif conversions.rank(reader, b, a.type) is not None:
            b = conversions.convert(reader, b, a.type)
        else:
            a = conversions.convert(reader, a, b.type)
    if test.number is not None:
        return a if test.number else b
    result = derived(f"{a.at(v.OR)} if {test.at(v.OR)} else {b.code}", a.type, v.CONDITIONAL, test, a, b)
    if is_integer(a.type):
        result.known_bounds = min(a.bounds[0], b.bounds[0]), max(a.bounds[1], b.bounds[1])
    if not is_object(a.type) and a.is_lvalue and b.is_lvalue:
        result.is_lvalue, result.is_readonly, result.arms = True, a.is_readonly or b.is_readonly, (test, a, b)
    if is_object(a.type):
        result.is_lvalue, result.is_readonly = a.is_lvalue or b.is_lvalue, a.is_readonly or b.is_readonly
    return result


def subscript(reader: Reader, base: Value, index: Value) -> Value:
    if isinstance(base.type, Class):
        return calls.method_call(reader, base, "operator[]", None, [index])
    if not isinstance(base.type, Array):
        is_first = index.number == 0
        return variables.dereference(reader, base if is_first else binary(reader, "+", base, index))
    arithmetic.numeric(reader, index)
    length = base.type.length
    is_inside = length is not None and index.bounds[0] >= 0 and index.bounds[1] < length
    position = index.code if is_inside or length is None else f"c.index({index.code}, {length})"
    element = derived(f"{base.at(v.ATOM)}[{position}]", bare(base.type.element), v.ATOM, base, index)
    element.is_constant &= is_inside
    element.reads |= {v.MEMORY}
    element.is_lvalue, element.is_readonly = True, base.is_readonly or is_const(base.type)
    element.reference, element.storage = (
        f"{conversions.item_pointer(element.type)}({base.code}, {index.code})",
        base.storage,
    )
    if index.is_constant:
        vector_scopes.note_path(reader, element)
    return classes.constant_part(reader, element)


def increment(reader: Reader, operator: str, target: Value, *, is_postfix: bool) -> Value:
    one = literal(1, INT)
    overloaded = calls.operator_call(reader, operator, [target, literal(0, INT)] if is_postfix else [target])
    return overloaded or variables.update(reader, target, operator[0], one, gives_old=is_postfix)
