"""Calls of Ascend C itself. The headers in `headers/` declare each one, and say how it is written in Python."""

from __future__ import annotations

import re
from dataclasses import replace

from perfmodel import ascendc
from perfmodel.ascendc import c
from perfmodel.frontend import arithmetic, calls, classes, conversions, expressions, initialisers, variables
from perfmodel.frontend import values as v
from perfmodel.frontend.context import Reader
from perfmodel.frontend.ctype import MASK, ULONG, Arithmetic, Class, Pointer, Reference, Type, bare, is_const, is_object
from perfmodel.frontend.entities import Function, Scope
from perfmodel.frontend.values import Value, derived

_MODULES = {"ac": ascendc, "reg": ascendc.reg, "c": c}
_HOLE = re.compile(r"(, \w+=)?\{([^{}]*)\}(?=(.?))")
_IRREGULAR = {
    "un_pack": "unpack",
    "en_que": "enque",
    "de_que": "deque",
    "de_interleave": "deinterleave",
    "mul_add_relu": "fused_mul_add_relu",
    **{f"ac.{word}": f"bitwise_{word}" for word in ("and", "or", "not")},
    **{f"reg.{word}": f"{word}_" for word in ("and", "or", "not")},
}


def exists(path: str) -> bool:
    module, *attributes = path.split(".")
    found: object = _MODULES[module]
    for name in attributes:
        found = getattr(found, name, None)
    return found is not None


def is_available(text: str) -> bool:
    return all(map(exists, re.findall(r"\b(?:ac|reg)\.\w+", text)))


def python_text(function: Function) -> str:
    prefix = "{self}" if calls.is_method(function) else "reg" if function.scope.namespace == "Reg" else "ac"
    name, text = classes.snake_case(function.name), function.binding or f"{prefix}.@({{*}})"
    return text.replace("@", _IRREGULAR.get(f"{text.partition('@')[0]}{name}") or _IRREGULAR.get(name, name))


def _filled(reader: Reader, text: str, scope: Scope, given: list[Value], left_out: set[str]) -> str:
    """`{*}` is every written argument. Any other hole is C++, and a keyword whose value was left out is dropped."""

    def fill(hole: re.Match[str]) -> str:
        keyword, source, following = hole[1] or "", hole[2], hole[3]
        if source == "*":
            return ", ".join(value.code for value in given)
        if keyword and source in left_out:
            return ""
        inner = reader.at(reader.tokens.snippet(source, reader.place), scope)
        if source.isidentifier() and isinstance(kind := scope.lookup(source), Type):
            return keyword + conversions.dtype_code(reader, kind)
        value = expressions.expression(inner)
        return keyword + (value.code if following in (",", ")", "]", ":", "") else value.at(v.ATOM))

    return _HOLE.sub(fill, text).replace(", )", ")").replace("(, ", "(")


def _argument(reader: Reader, value: Value, kind: Type) -> Value:
    if isinstance(kind, Reference) and not is_const(kind):
        return variables.reference_to(reader, value, kind)
    if kind is MASK:
        return (
            derived(f"[{value.at(v.ATOM)}[0], {value.at(v.ATOM)}[1]]", kind, v.ATOM, value)
            if isinstance(value.type, Pointer)
            else value
        )
    return arithmetic.offset(conversions.convert(reader, value, kind))


def call(reader: Reader, candidate: calls.Candidate, owner: Value | None, arguments: list[Value]) -> Value:
    function = candidate.function
    values = [
        _argument(reader, value, p.type)
        for value, p in zip(calls.with_defaults(reader, candidate, arguments), candidate.parameters, strict=True)
    ]
    scope = candidate.scope.child(
        {parameter.name: value for parameter, value in zip(candidate.parameters, values, strict=True)}
    )
    scope.names["self"] = owner
    left_out = {parameter.name for parameter in candidate.parameters[len(arguments) :]}
    left_out |= {parameter.name for parameter in (function.template or ())[candidate.written :] if parameter.default}
    text = python_text(function)
    if not is_available(text):
        raise reader.refuse(f"'{function.name}' is not supported")
    code = _filled(reader, text, scope, values[: len(arguments)], left_out)
    is_plain = re.fullmatch(r"[\w.]+", code) or not text.endswith("}")
    result = derived(
        code, bare(candidate.result), v.ATOM if is_plain else v.CONDITIONAL, *values, *([owner] if owner else [])
    )
    if "constexpr" in function.specifiers:
        return arithmetic.folded(reader, result)
    result = replace(
        result, is_constant=False, has_effects=result.has_effects or "const function" not in function.specifiers
    )
    if "const function" not in function.specifiers:
        reader.frame.writes.add(v.EFFECTS)
    if isinstance(candidate.result, Reference) and not is_object(result.type):
        return variables.dereference(reader, result.as_type(Pointer(candidate.result.target)))
    if function.name == "GetValue" and isinstance(result.type, Arithmetic) and result.type.is_float:
        return v.called("c.f64", result.type, result)
    if "__address" in function.specifiers:
        return conversions.address_number(result, ULONG)
    return result


def instance(reader: Reader, kind: Class, items: initialisers.Items) -> Value:
    """An object of the kernel language, from the values of its first fields."""
    assert kind.definition is not None and kind.definition.binding and kind.scope
    by_name = {member.name: member for member in kind.fields}
    if len(items) > len(kind.fields) or any(name and name not in by_name for name, _ in items):
        raise reader.refuse(f"this way to construct '{kind.name}' is not supported")
    values = []
    for (designator, value), member in zip(items, kind.fields, strict=False):
        member = by_name[designator] if designator else member
        value = conversions.convert(reader, value, classes.field_type(reader, member))
        values.append(replace(value, code=f"{member.python_name}={value.code}") if designator else value)
    if not is_available(kind.definition.binding):
        raise reader.refuse(f"'{kind.name}' is not supported")
    result = derived(_filled(reader, kind.definition.binding, kind.scope, values, set()), kind, v.ATOM, *values)
    result.is_constant &= bool(kind.fields)
    return result
