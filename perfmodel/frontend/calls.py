"""Overload resolution, and calls."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from perfmodel.frontend import bindings, classes, conversions, expressions, functions, initialisers, names, templates
from perfmodel.frontend.context import Dependent, Reader, Refusal, UnknownName
from perfmodel.frontend.ctype import BRACES, LONG, VOID, Array, Class, Enumeration, Pointer, Reference, Type, bare
from perfmodel.frontend.entities import (
    CONSTRUCTOR,
    CONVERSION,
    DESTRUCTOR,
    Bound,
    Function,
    Pack,
    Scope,
    TemplateParameter,
)
from perfmodel.frontend.values import EFFECTS, MEMORY, Value


class VectorCall:
    """What `asc_vf_call` and `VF_CALL` name. Their template argument is a function."""


@dataclass(frozen=True)
class Parameter:
    name: str
    type: Type
    default: int | None
    in_pack: bool = False


@dataclass(eq=False)
class Candidate:
    """A function with its template arguments."""

    function: Function
    bound: Bound
    scope: Scope
    parameters: list[Parameter]
    result: Type
    ranks: list[float] = field(default_factory=list)
    written: int = 0
    """How many of the template arguments the call spelled out."""

    @property
    def types(self) -> list[Type]:
        return [p.type if isinstance(p.type, Reference) else bare(p.type) for p in self.parameters]


def template_of(reader: Reader, function: Function) -> tuple[TemplateParameter, ...]:
    """Its template parameters, with one more for each `auto` parameter."""
    if "template" not in function.signatures:
        spans = reader.tokens.split(function.parameters + 1, reader.tokens.partner[function.parameters])
        invented = [
            TemplateParameter(f"(auto {start})", None, None)
            for start, end in spans
            if "auto" in reader.texts[start:end]
        ]
        function.signatures["template"] = (*(function.template or ()), *invented)
    parameters: tuple[TemplateParameter, ...] = function.signatures["template"]
    return parameters


def _parameters(reader: Reader, function: Function, scope: Scope) -> Iterator[Parameter]:
    for start, end in reader.tokens.split(function.parameters + 1, reader.tokens.partner[function.parameters]):

        def read(inner: Reader, start: int = start, end: int = end) -> Parameter:
            try:
                name, kind = names.read_declarator(inner, names.read_specifiers(inner)[0])
            except Dependent:
                name, kind = "", templates.UNDEDUCED
            kind = initialisers.substituted(kind, scope.lookup(f"(auto {start})"))
            equals = reader.tokens.find(start, "=", ",", angles=True)
            return Parameter(
                name, Pointer(kind.element) if isinstance(kind, Array) else kind, equals + 1 if equals < end else None
            )

        inner = reader.apart(start, scope)
        if "..." in reader.texts[end - 2 : end] and reader.texts[end - 1] != ">":
            yield from (replace(parameter, in_pack=True) for parameter in templates.expand(inner, end, read))
        elif reader.texts[start:end] != ["void"]:
            yield read(inner)


def signature(reader: Reader, function: Function, bound: Bound) -> Candidate:
    key = tuple(bound.values())
    if key not in function.signatures:
        scope = function.scope.child(bound)
        parameters = list(_parameters(reader, function, scope))
        is_pattern = any(map(templates.is_dependent, key))
        function.signatures[key] = (
            scope,
            parameters,
            VOID if is_pattern else _result(reader, function, scope, parameters),
        )
    return Candidate(function, bound, *function.signatures[key])


def _result(reader: Reader, function: Function, scope: Scope, parameters: list[Parameter]) -> Type:
    if function.name in (CONSTRUCTOR, DESTRUCTOR):
        return VOID
    arrow = reader.tokens.find(reader.tokens.after(function.parameters), "->", "{", ";", "=")
    if reader.texts[arrow] == "->":
        return names.read_type(
            reader.apart(arrow + 1, scope.child({p.name: Value(p.name, bare(p.type)) for p in parameters}))
        )
    if function.name == CONVERSION:
        return names.read_type(reader.apart(reader.tokens.find(function.name_start, "operator") + 1, scope))
    inner = reader.apart(function.start, scope)
    kind = names.read_specifiers(inner)[0]
    while inner.position < function.name_start and inner.text in ("*", "&", "&&", "const"):
        text = inner.take()
        kind = Pointer(kind) if text == "*" else kind if text == "const" else Reference(kind)
    return kind


def _pattern(reader: Reader, function: Function) -> Candidate:
    return signature(reader, function, templates.placeholders(template_of(reader, function)))


def _has_guessed_type(value: Value) -> bool:
    """Whether it comes from tiling data without a definition, so that other arguments know better."""
    return value.type is LONG and any(type(read) is str and read not in (MEMORY, EFFECTS) for read in value.reads)


def _deduced(
    reader: Reader, function: Function, written: Sequence[Any], arguments: Sequence[Value]
) -> Candidate | None:
    template = template_of(reader, function)
    if not template:
        return signature(reader, function, {})
    given = templates.assign_written(reader, function.name, template, written)
    holes = templates.placeholders(template)
    bound: Bound = {}
    guessed = {index for index, value in enumerate(arguments) if _has_guessed_type(value)}
    parameters = enumerate(signature(reader, function, holes | given).parameters)
    for index, parameter in sorted(parameters, key=lambda pair: pair[0] in guessed):
        if not templates.is_dependent(parameter.type):
            continue
        if parameter.in_pack:
            pack = next(hole.name for hole in holes.values() if hole.is_pack and hole.name not in given)
            each: list[Bound] = [{} for _ in arguments[index:]]
            if not all(
                templates.deduce_from_value(reader, parameter.type, *pair)
                for pair in zip(arguments[index:], each, strict=True)
            ):
                return None
            bound[pack] = Pack(tuple(one[pack] for one in each))
            continue
        is_deducible = index < len(arguments) and arguments[index].type is not BRACES
        fits = not is_deducible or templates.deduce_from_value(reader, parameter.type, arguments[index], bound)
        if not fits and index not in guessed:
            return None
    bound = templates.complete(reader, function.name, template, function.scope, bound | given)
    return replace(signature(reader, function, bound), written=len(written))


def viable(
    reader: Reader,
    overloads: Sequence[Function],
    written: Sequence[Any] | None,
    arguments: Sequence[Value],
    *,
    user_defined: bool = True,
    reasons: list[Refusal] | None = None,
) -> list[Candidate]:
    found = []
    for function in overloads:
        if function.specialised_for is not None or (written is not None and function.template is None):
            continue
        if "count" not in function.signatures:
            end = reader.tokens.partner[function.parameters]
            is_open = "..." in reader.texts[function.parameters : end]
            function.signatures["count"] = (
                1 << 16 if is_open else len(reader.tokens.split(function.parameters + 1, end))
            )
        if len(arguments) > function.signatures["count"]:
            continue
        try:
            candidate = _deduced(reader, function, written or (), arguments)
        except Refusal as refusal:  # a failed substitution only removes the candidate
            (reasons if reasons is not None else []).append(refusal)
            continue
        if candidate is None or len(arguments) > len(candidate.parameters):
            continue
        if all(parameter.default is not None for parameter in candidate.parameters[len(arguments) :]):
            pairs = zip(arguments, candidate.parameters, strict=False)
            ranks = [conversions.rank(reader, value, p.type, user_defined=user_defined) for value, p in pairs]
            if None not in ranks:
                candidate.ranks = [rank or 0 for rank in ranks]
                found.append(candidate)
    return found


def _is_as_specialised(reader: Reader, a: Candidate, b: Candidate) -> bool:
    """Whether `b`'s parameters can be deduced from `a`'s."""
    bound: Bound = {}
    pairs = zip(_pattern(reader, b.function).parameters, _pattern(reader, a.function).parameters, strict=False)
    return all(templates.deduce(reader, bare(general.type), bare(special.type), bound) for general, special in pairs)


def _compares_finely(a: Type, b: Type) -> bool:
    """Whether added `const` or a nearer base decides between them. It does not between a value and a reference."""
    return bare(a) != bare(b) or (isinstance(a, Reference) and isinstance(b, Reference))


def _is_better(reader: Reader, a: Candidate, b: Candidate) -> bool:
    if any(round(x) > round(y) for x, y in zip(a.ranks, b.ranks, strict=True)):
        return False
    if sum(map(round, a.ranks)) != sum(map(round, b.ranks)):
        return True
    is_api = a.function.start < reader.unit.builtin_end, b.function.start < reader.unit.builtin_end
    if is_api[0] != is_api[1]:
        return is_api[1]  # the built-in rows are looser than the vendor's declarations, which lost to this one
    ranks = zip(a.parameters, b.parameters, a.ranks, b.ranks, strict=False)
    if lead := round(sum(y - x for p, q, x, y in ranks if _compares_finely(p.type, q.type)), 6):
        return lead > 0
    if bool(a.bound) != bool(b.bound):
        return not a.bound
    if a.bound and (ordered := _is_as_specialised(reader, a, b)) != _is_as_specialised(reader, b, a):
        return ordered
    has_pack = [any(parameter.in_pack for parameter in _pattern(reader, c.function).parameters) for c in (a, b)]
    if has_pack[0] != has_pack[1]:
        return has_pack[1]
    return (is_api[0] or a.types == b.types) and a.function.start <= b.function.start


def choose(
    reader: Reader,
    name: str,
    overloads: Sequence[Function],
    written: Sequence[Any] | None,
    arguments: Sequence[Value],
    owner: Value | None = None,
) -> Candidate:
    reasons: list[Refusal] = []
    found = viable(reader, overloads, written, arguments, reasons=reasons)
    if owner is not None:  # of two methods that differ only in `const`, the object's own decides
        fitting = [one for one in found if ("const function" in one.function.specifiers) == owner.is_readonly]
        found = [one for one in found if one in fitting or all(one.types != other.types for other in fitting)]
    for candidate in found:
        if all(other is candidate or _is_better(reader, candidate, other) for other in found):
            return candidate
    for reason in reasons:
        if not found and (isinstance(reason, UnknownName) or not reason.message):
            raise reason
    given = f"<{', '.join(map(str, written))}>" if written else ""
    call = f"{name}{given}({', '.join(str(argument.type) for argument in arguments)})"
    raise reader.refuse(f"the call {call} is ambiguous" if found else f"no supported form of '{name}' takes {call}")


def _associated(reader: Reader, name: str, arguments: Sequence[Value]) -> list[Function]:
    """The functions of this name in the namespaces of the arguments' types."""
    found: list[Function] = []
    for argument in arguments:
        kind = bare(argument.type.target) if isinstance(argument.type, Pointer) else argument.type
        scope = (
            kind.scope
            if isinstance(kind, Enumeration)
            else classes.members(reader, kind)
            if isinstance(kind, Class) and kind.definition
            else None
        )
        if scope is not None:
            entity = next(outer for outer in scope.chain() if outer.namespace is not None).names.get(name)
            found += entity if isinstance(entity, list) else []
    return found


def is_method(function: Function) -> bool:
    return function.scope.owner is not None and "static" not in function.specifiers


def call(
    reader: Reader, name: names.Overloads, owner: Value | None, arguments: list[Value], *, as_vector: bool = False
) -> Value:
    overloads = name.functions
    if not any(function.scope.owner for function in overloads):
        associated = [] if name.is_qualified else _associated(reader, name.name, arguments)
        earlier = [function for function in overloads if function.start < reader.position]
        if len(earlier) < len(overloads) and viable(reader, [*earlier, *associated], name.arguments, arguments):
            overloads = earlier
        overloads = list(dict.fromkeys([*overloads, *associated]))
    return invoke(
        reader,
        choose(reader, name.name, overloads, name.arguments, arguments, owner),
        owner,
        arguments,
        as_vector=as_vector,
    )


def call_by_arguments(reader: Reader, name: str, unknown: UnknownName) -> Value:
    """A call to a name that only its arguments' namespaces can supply."""
    try:
        written = templates.read_arguments(reader) if reader.text == "<" else None
    except Refusal:
        raise unknown from None
    arguments = expressions.read_arguments(reader)
    if not _associated(reader, name, arguments):
        raise unknown
    return call(reader, names.Overloads(name, [], written), None, arguments)


def vector_call(reader: Reader) -> Value:
    reader.expect("<")
    function = names.read_name(reader)
    reader.expect(">")
    if not isinstance(function, names.Overloads):
        raise reader.refuse("asc_vf_call takes a function as its template argument")
    return call(reader, function, reader.frame.this, expressions.read_arguments(reader), as_vector=True)


def method_call(reader: Reader, owner: Value, name: str, written: list[Any] | None, arguments: list[Value]) -> Value:
    overloads = classes.members(reader, owner.type).member(name) if isinstance(owner.type, Class) else None
    if not isinstance(overloads, list):
        raise reader.refuse(f"{owner.type} has no {name}")
    return call(reader, names.Overloads(name, overloads, written, True), owner, arguments)


def operator_call(reader: Reader, operator: str, operands: list[Value]) -> Value | None:
    """An overloaded operator's call, if there is one for these operands."""
    if not any(isinstance(operand.type, Class | Enumeration) for operand in operands):
        return None
    name, first = f"operator{operator}", operands[0]
    own = classes.members(reader, first.type).member(name) if isinstance(first.type, Class) else None
    own = [function for function in own or [] if "= default" not in function.specifiers]
    if viable(reader, own, None, operands[1:]):
        return call(reader, names.Overloads(name, own, None, True), first, operands[1:])
    seen = reader.scope.lookup(name) or []
    free = [f for f in dict.fromkeys([*seen, *_associated(reader, name, operands)]) if not is_method(f)]
    return (
        call(reader, names.Overloads(name, free, None, True), None, operands)
        if viable(reader, free, None, operands)
        else None
    )


def with_defaults(reader: Reader, candidate: Candidate, arguments: Sequence[Value]) -> list[Value]:
    defaults = [
        reader.at(parameter.default or 0, candidate.scope) for parameter in candidate.parameters[len(arguments) :]
    ]
    return [*arguments, *(expressions.list_element(default)[0] for default in defaults)]


def invoke(
    reader: Reader, candidate: Candidate, owner: Value | None, arguments: list[Value], *, as_vector: bool = False
) -> Value:
    function = candidate.function
    specifiers = set(function.specifiers)
    for base in function.scope.owner.lineage()[1:] if function.scope.owner else []:
        inherited = classes.members(reader, base).names.get(function.name)
        if isinstance(inherited, list) and any("virtual" in other.specifiers for other in inherited):
            specifiers.add("virtual")
    for word in ("virtual", "__simt_vf__", "= delete"):
        if word in specifiers:
            raise reader.refuse(f"'{function.name}' is declared '{word}', which is not supported")
    if is_method(function) and owner is None:
        raise reader.refuse(f"'{function.name}' needs an object")
    owner = owner if is_method(function) else None
    if function.start < reader.unit.builtin_end and function.body is None:
        return bindings.call(reader, candidate, owner, arguments)
    return functions.call(reader, candidate, owner, arguments, as_vector=as_vector)
