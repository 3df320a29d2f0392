"""How objects get their first value: defaults, copies, constructors and braces."""

from __future__ import annotations

from dataclasses import replace

from perfmodel.frontend import (
    arithmetic,
    bindings,
    calls,
    classes,
    constructors,
    conversions,
    expressions,
    templates,
    variables,
)
from perfmodel.frontend import values as v
from perfmodel.frontend.context import Reader
from perfmodel.frontend.ctype import (
    AUTO,
    BRACES,
    INT,
    UNDECLARED,
    Array,
    Class,
    Enumeration,
    Placeholder,
    Pointer,
    Qualified,
    Reference,
    Type,
    bare,
    is_object,
    qualify,
)
from perfmodel.frontend.entities import CONSTRUCTOR, Bound, Field, Function
from perfmodel.frontend.values import Value, called, derived, literal

LONGEST_ARRAY = 1 << 20
Items = list[tuple[str | None, Value]]


def read_braces(reader: Reader) -> Value:
    items: Items = []
    inner = reader.at(reader.position + 1)
    while inner.text != "}":
        designator = None
        if inner.accept("."):
            designator = inner.take()
            inner.accept("=")
        items += [(designator, value) for value in expressions.list_element(inner)]
        if inner.text != "}":
            inner.expect(",")
    reader.skip()
    return replace(derived("{...}", BRACES, v.ATOM, *(value for _, value in items)), items=items)


def has_auto(kind: Type) -> bool:
    return kind != substituted(kind, Placeholder("auto"))


def substituted(kind: Type, replacement: Type) -> Type:
    """With something else in place of `auto`."""
    if isinstance(kind, Qualified):
        return qualify(substituted(kind.base, replacement), kind.const, kind.space)
    if isinstance(kind, Pointer | Reference):
        target = substituted(kind.target, replacement)
        return target if isinstance(target, Reference) else replace(kind, target=target)
    return replacement if kind is AUTO else kind


def deduced(reader: Reader, kind: Type, value: Value) -> Type:
    if not has_auto(kind):
        return kind
    bound: Bound = {}
    if value.type is BRACES or not templates.deduce_from_value(
        reader, substituted(kind, Placeholder("auto")), value, bound
    ):
        raise reader.refuse(f"{kind} cannot be deduced from {value.type}")
    return substituted(kind, bound["auto"])


def read_initialiser(reader: Reader, kind: Type, name: str, *, zeroed: bool = False) -> tuple[Type, Value]:
    """The complete type of a variable and its first value. For a reference, that is what it refers to."""
    if reader.text == "(":
        arguments = expressions.read_arguments(reader)
        if len(arguments) != 1 or (isinstance(kind, Class | Qualified) and isinstance(bare(kind), Class)):
            return kind, construct(reader, bare(kind), arguments)
        value = arguments[0]
    elif reader.accept("=") or reader.text == "{":
        value = read_braces(reader) if reader.text == "{" else expressions.assignment(reader)
    else:
        return kind, default_value(reader, bare(kind), name, zeroed=zeroed)
    if has_auto(kind) and len(value.items) == 1:
        value = value.items[0][1]
    kind = deduced(reader, kind, value)
    if isinstance(kind, Reference):
        return kind, conversions.convert(reader, value, kind)
    value = initial_value(reader, bare(kind), value)
    return (
        Array(kind.element, value.type.length) if isinstance(kind, Array) and isinstance(value.type, Array) else kind
    ), value


def initial_value(reader: Reader, kind: Type, value: Value) -> Value:
    """A new object of this type with this value."""
    if isinstance(kind, Class) and value.type == kind and value.is_lvalue and _copy_constructor(reader, kind, value):
        return construct(reader, kind, [value])
    converted = classes.sliced(conversions.convert(reader, value, kind), kind)
    if is_object(kind) and (converted.is_lvalue or converted.is_readonly):
        classes.check_copied_plainly(reader, kind, CONSTRUCTOR)
        return called("c.copy", kind, converted)
    return converted


def _constructors(reader: Reader, kind: Class) -> list[Function]:
    found = classes.members(reader, kind).names.get(CONSTRUCTOR, [])
    return [function for function in found if not function.specifiers & {"= default", "= delete"}]


def _copy_constructor(reader: Reader, kind: Class, value: Value) -> bool:
    found = calls.viable(reader, _constructors(reader, kind), None, [value], user_defined=False)
    return any(
        candidate.function.template is None and bare(candidate.parameters[0].type) is kind for candidate in found
    )


def default_value(reader: Reader, kind: Type, name: str, *, zeroed: bool = False) -> Value:
    if isinstance(kind, Array):
        element = default_value(reader, bare(kind.element), name, zeroed=zeroed)
        return replace(_repeated(reader, element, kind.length), type=kind)
    if isinstance(kind, Class):
        if zeroed and _is_aggregate(reader, kind):
            return from_braces(reader, kind, Value("", BRACES))
        return construct(reader, kind, [], zeroed=zeroed)
    if isinstance(kind, Pointer):
        return conversions.null(kind)
    if kind is UNDECLARED:
        return Value("c.Tiling()", kind)
    if zeroed and arithmetic.is_number(kind):
        return conversions.cast(reader, literal(0, INT), kind)
    if not arithmetic.is_number(kind) and not isinstance(kind, Enumeration):
        raise reader.refuse(f"'{name}' of type {kind} needs an initialiser")
    return Value(f'c.Unset("{name}")', kind)


def _repeated(reader: Reader, element: Value, count: int | None) -> Value:
    if count is None or not 0 <= count <= LONGEST_ARRAY:
        raise reader.refuse(f"an array needs a length of at most {LONGEST_ARRAY:,}")
    code = f"[{element.code} for _ in range({count})]" if is_object(element.type) else f"[{element.code}] * {count}"
    return derived(code, element.type, v.PRODUCT, element)


def _is_aggregate(reader: Reader, kind: Class) -> bool:
    return not _constructors(reader, kind) and not (kind.definition and kind.definition.binding)


def construct(reader: Reader, kind: Type, arguments: list[Value], *, zeroed: bool = True) -> Value:
    """`Type(arguments)`."""
    if not isinstance(kind, Class):
        if len(arguments) > 1:
            raise reader.refuse(f"{kind} is made from one value, not {len(arguments)}")
        return (
            conversions.cast(reader, arguments[0], kind) if arguments else default_value(reader, kind, "", zeroed=True)
        )
    declared = _constructors(reader, kind)
    assert kind.definition is not None
    is_copy = len(arguments) == 1 and conversions.rank(reader, arguments[0], kind, user_defined=False) is not None
    if is_copy and not (arguments[0].type is kind and _copy_constructor(reader, kind, arguments[0])):
        return initial_value(reader, kind, arguments[0])
    if declared and (arguments or calls.viable(reader, declared, None, [])):
        chosen = calls.choose(reader, kind.name, declared, None, arguments)
        return constructors.construction(reader, kind, chosen, arguments)
    if kind.definition.binding:
        return bindings.instance(reader, kind, [(None, argument) for argument in arguments])
    if arguments or (zeroed and not declared):
        return from_braces(reader, kind, Value("", BRACES, items=[(None, argument) for argument in arguments]))
    return constructors.construction(reader, kind, None, [])


def rank_of_braces(reader: Reader, braces: Value, kind: Type) -> float | None:
    items = [value for _, value in braces.items]
    if isinstance(kind, Class):
        declared = _constructors(reader, kind)
        fits = calls.viable(reader, declared, None, items) or len(items) <= len(kind.fields) + len(kind.bases)
        return conversions.USER_DEFINED if fits else None
    if isinstance(kind, Array):
        return conversions.CONVERTED
    return conversions.EXACT if not items else conversions.rank(reader, items[0], kind) if len(items) == 1 else None


def from_braces(reader: Reader, kind: Type, braces: Value) -> Value:
    items = list(braces.items)
    if len(items) == 1 and items[0][1].type == kind:
        return initial_value(reader, kind, items[0][1])
    if isinstance(kind, Array) or (isinstance(kind, Class) and _is_aggregate(reader, kind)):
        value = aggregate(reader, kind, items)
        if items:
            raise reader.refuse(f"too many values for {kind}")
        return value
    if isinstance(kind, Class) and any(designator for designator, _ in items):
        return bindings.instance(reader, kind, items)
    return construct(reader, kind, [value for _, value in items])


def _next_element(reader: Reader, kind: Type, items: Items) -> Value:
    """Takes one value, or as many as a nested aggregate without braces of its own needs."""
    value, element = items[0][1], bare(kind)
    is_nested = isinstance(element, Array) or (isinstance(element, Class) and _is_aggregate(reader, element))
    if is_nested and value.type is not BRACES and conversions.rank(reader, value, element) is None:
        return aggregate(reader, element, items)
    items.pop(0)
    return field_initial(reader, kind, value)


def field_initial(reader: Reader, kind: Type, value: Value) -> Value:
    return (
        variables.reference_to(reader, value, kind)
        if isinstance(kind, Reference)
        else initial_value(reader, bare(kind), value)
    )


def aggregate(reader: Reader, kind: Type, items: Items) -> Value:
    if isinstance(kind, Array):
        elements: list[Value] = []
        while items and (kind.length is None or len(elements) < kind.length):
            elements.append(_next_element(reader, kind.element, items))
        code, length = f"[{', '.join(element.code for element in elements)}]", kind.length or len(elements)
        if missing := length - len(elements):
            rest = _repeated(reader, default_value(reader, bare(kind.element), "", zeroed=True), missing)
            return derived(f"{code} + {rest.code}" if elements else rest.code, kind, v.SUM, *elements, rest)
        return derived(code, Array(kind.element, length), v.ATOM, *elements)
    assert isinstance(kind, Class) and kind.definition
    classes.python_class(reader, kind)
    parts = [_next_element(reader, base, items) if items else construct(reader, base, []) for base in kind.bases]
    codes = [part.code for part in parts]
    earlier: dict[str, Value] = {}
    for member in kind.fields:
        if items and items[0][0] in (None, member.name):
            items[0] = (None, items[0][1])
            value = _next_element(reader, classes.field_type(reader, member), items)
        elif kind.definition.is_union:
            continue
        else:
            value = field_default(reader, member, zeroed=True, earlier=earlier)
        earlier[member.name] = value
        if value.has_effects and _is_read_by_defaults(reader, kind, member):
            earlier[member.name] = Value(reader.local_name(member.name), value.type)
            value = replace(value, code=f"({earlier[member.name].code} := {value.code})")
        parts.append(value)
        codes.append(f"{member.python_name}={value.code}")
    return derived(f"c.record({', '.join([kind.python_name, *codes])})", kind, v.ATOM, *parts)


def _is_read_by_defaults(reader: Reader, kind: Class, member: Field) -> bool:
    starts = [other.initialiser for other in kind.fields if other.initialiser is not None]
    return any(member.name in reader.texts[start : reader.tokens.find(start, ";")] for start in starts)


def field_default(reader: Reader, member: Field, *, zeroed: bool, earlier: dict[str, Value] | None = None) -> Value:
    kind = classes.field_type(reader, member)
    if member.initialiser is None:
        return default_value(reader, bare(kind), member.name, zeroed=zeroed)
    return read_initialiser(reader.at(member.initialiser, member.scope.child(earlier or {})), kind, member.name)[1]
