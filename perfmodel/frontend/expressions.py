"""The grammar of expressions. Each rule returns the translated value."""

from __future__ import annotations

from dataclasses import replace
from functools import reduce
from typing import Any

from perfmodel.frontend import (
    arithmetic,
    bindings,
    calls,
    classes,
    conversions,
    initialisers,
    lambdas,
    names,
    operators,
    templates,
    traits,
    variables,
)
from perfmodel.frontend import values as v
from perfmodel.frontend.context import Dependent, Reader, UnknownName
from perfmodel.frontend.ctype import (
    BOOL,
    NULLPTR,
    ULONG,
    UNDECLARED,
    Class,
    Enumeration,
    Placeholder,
    Pointer,
    Type,
    bare,
    is_object,
    qualify,
)
from perfmodel.frontend.entities import ClassTemplate, Field, Global, Pack, Variable
from perfmodel.frontend.literals import read_literal
from perfmodel.frontend.values import Constant, Value, derived, literal

CASTS = ("static_cast", "reinterpret_cast", "const_cast")
_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {operator: level for level, group in enumerate(_LEVELS) for operator in group.split()}
_ASSIGNMENTS = ("=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=")
_REFUSED = ("new", "delete", "throw", "typeid", "dynamic_cast", "asm", "__asm__", "goto", "try", "co_await")


def expression(reader: Reader) -> Value:
    value = assignment(reader)
    while reader.accept(","):
        value = _sequence(value, assignment(reader))
    return value


def _sequence(first: Value, second: Value) -> Value:
    result = derived(f"({first.code}, {second.code})[1]", second.type, v.ATOM, first, second)
    result.is_lvalue, result.is_readonly = second.is_lvalue and is_object(second.type), second.is_readonly
    result.statement = f"{first.statement or first.code}\n{second.statement or second.code}"
    return result


def unevaluated(reader: Reader) -> Value:
    writes = set(reader.frame.writes)
    value = expression(reader)
    reader.frame.writes = writes
    return value


def _operator(reader: Reader) -> tuple[str, int]:
    """The operator here, and how many tokens spell it."""
    text, length = reader.text, 1
    if text == ">" and reader.in_angles:
        return "", 0
    while text in (">", ">>") and reader.tokens.joined[reader.position + length] and reader.peek(length) in (">", "="):
        text, length = text + reader.peek(length), length + 1
    return text, length


def assignment(reader: Reader) -> Value:
    target = conditional(reader)
    operator, length = _operator(reader)
    if operator not in _ASSIGNMENTS:
        return target
    reader.position += length
    value = initialisers.read_braces(reader) if reader.text == "{" else assignment(reader)
    if operator == "=":
        return variables.assign(reader, target, value)
    return calls.operator_call(reader, operator, [target, value]) or variables.update(
        reader, target, operator[:-1], value
    )


def conditional(reader: Reader) -> Value:
    test = _binary(reader, 0)
    if not reader.accept("?"):
        return test
    chosen = expression(reader)
    reader.expect(":")
    return operators.select(reader, test, chosen, assignment(reader))


def _combined(reader: Reader, operator: str, a: Value, b: Value) -> Value:
    if operator == ",":
        return _sequence(a, b)
    return (operators.logical if operator in ("&&", "||") else operators.binary)(reader, operator, a, b)


def _binary(reader: Reader, lowest: int) -> Value:
    value = _unary(reader)
    while True:
        operator, length = _operator(reader)
        if _PRECEDENCE.get(operator, -1) < lowest:
            return value
        reader.position += length
        value = _combined(reader, operator, value, _binary(reader, _PRECEDENCE[operator] + 1))


def _unary(reader: Reader) -> Value:
    text = reader.text
    if text in ("++", "--"):
        return operators.increment(reader, reader.take(), _unary(reader), is_postfix=False)
    if text in ("+", "-", "~", "!", "*", "&"):
        reader.take()
        operand = _unary(reader)
        if overloaded := calls.operator_call(reader, text, [operand]):
            return overloaded
        if text in ("*", "&"):
            return (variables.dereference if text == "*" else variables.address_of)(reader, operand)
        return operators.negation(reader, operand) if text == "!" else arithmetic.unary(reader, text, operand)
    if text in ("sizeof", "alignof"):
        return _size(reader)
    if text == "(" and (kind := names.try_type(reader.at(reader.position + 1), ")")) is not None:
        reader.skip()
        return conversions.cast(
            reader, initialisers.read_braces(reader) if reader.text == "{" else _unary(reader), kind
        )
    return _postfix(reader, _primary(reader))


def _size(reader: Reader) -> Value:
    which = int(reader.take() == "alignof")
    if reader.accept("..."):
        pack = reader.scope.lookup(reader.peek())
        reader.skip()
        if not isinstance(pack, Pack):
            raise Dependent
        return literal(len(pack.items), ULONG)
    kind = names.try_type(reader.at(reader.position + 1), ")") if reader.text == "(" else None
    if kind is None:
        kind = _unary(reader).type
    else:
        reader.skip()
    if templates.is_dependent(kind):
        raise Dependent
    return literal(classes.layout(reader, kind)[which], ULONG)


def list_element(reader: Reader) -> list[Value]:
    """One argument or initialiser, or all that a pack expands to."""
    if reader.text == "{":
        return [initialisers.read_braces(reader)]
    end = reader.tokens.find(reader.position, ",", angles=True)
    if reader.texts[end - 1] != "...":
        return [assignment(reader)]
    values = templates.expand(reader, end, assignment)
    reader.position = end
    return values


def read_arguments(reader: Reader) -> list[Value]:
    reader.expect("(")
    inner, arguments = reader.at(reader.position), []
    while not inner.accept(")"):
        arguments += list_element(inner)
        if inner.text != ")":
            inner.expect(",")
    reader.position = inner.position
    return arguments


def _postfix(reader: Reader, value: Value) -> Value:
    while True:
        text = reader.text
        if text == "[":
            inner = reader.at(reader.position + 1)
            index = expression(inner)
            inner.expect("]")
            reader.skip()
            value = operators.subscript(reader, value, index)
        elif text == "(":
            value = calls.method_call(reader, value, "operator()", None, read_arguments(reader))
        elif text in (".", "->") and reader.peek() != "*":
            reader.take()
            if text == "->" and isinstance(value.type, Class):
                value = calls.method_call(reader, value, "operator->", None, [])
            value = _member(reader, variables.dereference(reader, value, for_member=True) if text == "->" else value)
        elif text in ("++", "--"):
            value = operators.increment(reader, reader.take(), value, is_postfix=True)
        else:
            return value


def _member(reader: Reader, owner: Value) -> Value:
    reader.accept("template")
    if owner.type is UNDECLARED:
        return classes.undeclared_field(reader, owner, names.read_identifier(reader))
    if not isinstance(owner.type, Class):
        raise reader.refuse(f"{owner.type} has no member '{reader.text}'")
    scope = classes.members(reader, owner.type)
    is_template = reader.peek() == "<" and isinstance(reader.scope.lookup(reader.text), ClassTemplate | Class)
    if reader.peek() == "::" or (is_template and not isinstance(scope.member(reader.text), list | Field)):
        return _entity_value(reader, names.read_name(reader), owner)
    name = names.read_identifier(reader)
    entity = scope.member(name)
    if entity is None:
        is_api = owner.type.definition and owner.type.definition.is_builtin
        raise reader.refuse(f"'{owner.type.name}::{name}' is not {'supported' if is_api else 'declared'}")
    if isinstance(entity, list):
        entity = names.Overloads(name, entity, templates.read_arguments(reader) if reader.text == "<" else None, True)
    return _entity_value(reader, entity, owner)


def _primary(reader: Reader) -> Value:
    text = reader.text
    if text[0].isdigit() or (len(text) > 1 and text[0] in "\"'." and text != "..."):
        return read_literal(reader)
    if text in ("true", "false", "nullptr"):
        reader.take()
        return Value("None", NULLPTR, is_constant=True) if text == "nullptr" else literal(text == "true", BOOL)
    if text == "(":
        return _parenthesised(reader)
    if text == "[":
        return lambdas.read_lambda(reader)
    if reader.accept("this"):
        owner = this_object(reader, "this")
        return owner.as_type(Pointer(qualify(owner.type, owner.is_readonly)))
    if text in CASTS:
        reader.take()
        reader.expect("<")
        kind = names.read_type(reader)
        reader.expect(">")
        if templates.is_dependent(kind):
            raise Dependent
        return conversions.cast(reader, _parenthesised(reader), kind)
    if text in traits.NAMES:
        return traits.read_trait(reader)
    if text in _REFUSED:
        reader.take()
        raise reader.refuse(f"'{text}' is not supported")
    if text in names.FUNDAMENTAL or text == "typename":
        return _entity_value(reader, names.read_specifiers(reader)[0], None)
    start = reader.position
    try:
        entity = names.read_name(reader)
    except UnknownName as unknown:
        opening = (reader.text == "<" and reader.tokens.angle_end(reader.position)) or reader.position
        if reader.position != start + 1 or reader.texts[opening] != "(":
            raise
        return calls.call_by_arguments(reader, text, unknown)
    return _entity_value(reader, entity, None)


def _parenthesised(reader: Reader) -> Value:
    reader.expect("(")
    inner, end = reader.at(reader.position), reader.tokens.partner[reader.position - 1]
    dots = reader.tokens.find(inner.position, "...", angles=True)
    reader.position = end + 1
    if dots < end and reader.texts[dots - 1] != "sizeof":
        return _fold(inner, dots, end)
    value = expression(inner)
    if inner.text in (".", "->"):
        return _call_through_pointer(reader, inner, value)
    inner.expect(")")
    return value


def _call_through_pointer(reader: Reader, inner: Reader, owner: Value) -> Value:
    """`(owner->*method)(...)`, where a template's argument names the method."""
    owner = variables.dereference(reader, owner, for_member=True) if inner.take() == "->" else owner
    inner.expect("*")
    method = names.read_name(inner)
    if not isinstance(method, names.Overloads):
        raise inner.refuse("a pointer to a member is supported only as a template's argument that names a method")
    return calls.call(reader, method, owner, read_arguments(reader))


def _fold(reader: Reader, dots: int, end: int) -> Value:
    operator = reader.texts[dots + 1 if dots == reader.position else dots - 1]
    left = templates.expand(reader, dots - 1, _unary) if dots > reader.position else []
    right = templates.expand(reader.at(dots + 2), end, _unary) if dots + 1 < end else []
    operands = [*left, *right] or [literal(operator == "&&", BOOL)]
    if any(isinstance(reader.scope.lookup(word), Pack) for word in reader.texts[reader.position : dots]):
        return reduce(lambda b, a: _combined(reader, operator, a, b), reversed(operands))
    return reduce(lambda a, b: _combined(reader, operator, a, b), operands)


def this_object(reader: Reader, name: str) -> Value:
    if reader.frame.this is None:
        raise reader.refuse(f"'{name}' needs an object")
    return reader.frame.this


def enumerator(reader: Reader, kind: Enumeration, name: str) -> Value:
    code = f"{kind.binding}.{name}"
    if not bindings.exists(code):
        raise reader.refuse(f"'{kind.name}::{name}' is not supported")
    return Value(code, kind, is_constant=True)


def _entity_value(reader: Reader, entity: Any, owner: Value | None) -> Value:
    if isinstance(entity, Value | Constant):
        return replace(entity if isinstance(entity, Value) else entity.value)
    if isinstance(entity, Variable):
        return variables.local_value(reader, entity)
    if isinstance(entity, Global):
        return variables.global_value(reader, entity)
    if isinstance(entity, Field):
        return classes.field_value(reader, owner or this_object(reader, entity.name), entity)
    if isinstance(entity, calls.VectorCall):
        return calls.vector_call(reader)
    if isinstance(entity, names.Overloads) and reader.text == "(":
        return calls.call(reader, entity, owner or reader.frame.this, read_arguments(reader))
    if isinstance(entity, Placeholder) or templates.is_dependent(entity):
        raise Dependent
    if isinstance(entity, Type) and reader.text == "(":
        return initialisers.construct(reader, bare(entity), read_arguments(reader))
    if isinstance(entity, Type) and reader.text == "{":
        return initialisers.from_braces(reader, bare(entity), initialisers.read_braces(reader))
    raise reader.refuse(f"'{getattr(entity, 'name', reader.peek(-1))}' cannot be used as a value here")


def operand_of_comparison(reader: Reader) -> Value:
    return _binary(reader, _PRECEDENCE["<"] + 1)
