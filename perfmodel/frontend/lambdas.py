"""Lambdas, as classes whose fields are what they capture."""

from __future__ import annotations

from dataclasses import replace

from perfmodel.frontend import classes, initialisers, variables
from perfmodel.frontend.context import Reader
from perfmodel.frontend.ctype import AUTO, Class, Reference, Type, qualify
from perfmodel.frontend.entities import ClassDefinition, Field, Function, Scope, Variable
from perfmodel.frontend.values import Value

_THIS = "(this)"


def _captures(reader: Reader, body: int) -> dict[str, tuple[Type, Value]]:
    opening, tokens = reader.position, reader.tokens
    by_reference: dict[str, bool] = {}
    captured: dict[str, tuple[Type, Value]] = {}
    for start, end in tokens.split(opening + 1, tokens.partner[opening]):
        inner = reader.at(start)
        is_reference = inner.accept("&")
        name = inner.take() if inner.position < end and inner.text != "=" else ""
        by_reference[name] = is_reference
        if name and inner.position < end:
            captured[name] = initialisers.read_initialiser(inner, Reference(AUTO) if is_reference else AUTO, name)
    for position in range(body, tokens.partner[body]):
        name = reader.texts[position]
        entity = (
            reader.scope.lookup(name) if name.isidentifier() and reader.texts[position - 1] not in (".", "->") else None
        )
        is_local = isinstance(entity, Variable) or (isinstance(entity, Value) and not entity.is_constant)
        if is_local and name not in captured and (name in by_reference or "" in by_reference):
            value = variables.local_value(reader, entity) if isinstance(entity, Variable) else entity
            assert value is not None
            is_reference = by_reference[name if name in by_reference else ""]
            captured[name] = (Reference(qualify(value.type, value.is_readonly)) if is_reference else value.type), value
    if (owner := reader.frame.this) is not None:
        captured[_THIS] = Reference(qualify(owner.type, owner.is_readonly)), owner
    return captured


def read_lambda(reader: Reader) -> Value:
    tokens, start = reader.tokens, reader.position
    parameters = tokens.after(start)
    body = tokens.find(parameters, "{")
    if reader.texts[body] != "{":
        raise reader.refuse("a lambda has no body")
    captured = _captures(reader, body)
    kept = reader.frame.notes.kept
    if start not in kept:
        kind = kept[start] = Class("Lambda", ClassDefinition(reader.scope, body, is_builtin=False))
        kind.scope = Scope(reader.scope, owner=kind)
        for name, (captured_type, _) in captured.items():
            python_name = classes.method_name(kind, name)
            kind.fields.append(Field(name, kind.scope, start, python_name=python_name, type=captured_type))
        head = tokens.snippet("auto ()", reader.place)
        opening = parameters if reader.texts[parameters] == "(" else head + 1
        specifiers = frozenset(["constexpr"] * (not captured and reader.frame.instance is None))
        kind.scope.names["operator()"] = [Function("operator()", kind.scope, head, head, opening, body, specifiers)]
    reader.position = tokens.after(body)
    items: initialisers.Items = [(None, value) for _, value in captured.values()]
    return replace(initialisers.aggregate(reader, kept[start], items), is_constant=not captured)


def expose_captures(reader: Reader, owner: Class) -> None:
    """Inside a lambda, captured names mean its fields, and `this` means the enclosing object."""
    closure = reader.frame.this
    if closure is None or owner.name != "Lambda":
        return
    reader.frame.this = None
    for member in owner.fields:
        value = classes.field_value(reader, closure, member)
        if member.name == _THIS:
            reader.frame.this = value
        else:
            reader.scope.names[member.name] = value
