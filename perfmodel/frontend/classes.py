"""Classes: their members, their Python classes, their sizes, and access to their fields."""

from __future__ import annotations

import re
from dataclasses import replace

from perfmodel.ascendc.c.arguments import attribute_name
from perfmodel.frontend import (
    arithmetic,
    calls,
    declarations,
    expressions,
    initialisers,
    names,
    templates,
    vector_scopes,
)
from perfmodel.frontend import values as v
from perfmodel.frontend.context import Reader, Refusal
from perfmodel.frontend.ctype import (
    BOOL,
    FLOATS,
    INTEGERS,
    LONG,
    UNDECLARED,
    Arithmetic,
    Array,
    Class,
    Enumeration,
    Pointer,
    Reference,
    Type,
    bare,
    is_const,
    is_object,
)
from perfmodel.frontend.entities import Bound, Field, Scope
from perfmodel.frontend.output import Definition, Line, fresh_name
from perfmodel.frontend.values import MEMORY, Value, derived

_FORMS = {kind.form: kind for kind in (BOOL, *INTEGERS.values(), *FLOATS.values())}


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def members(reader: Reader, kind: Class) -> Scope:
    """Reads the class's bases and indexes its members, the first time."""
    if kind.scope is not None:
        return kind.scope
    with reader.unit.instantiating(kind.name, reader.place):
        bound: Bound = {}
        if template := kind.template:
            matches = [
                (special, *found)
                for special in template.specialisations
                if (
                    found := templates.match(
                        reader, template, special.scope, special.template, special.arguments or 0, kind.arguments
                    )
                )
            ]
            kind.definition = template.primary
            bound = {
                parameter.name: argument
                for parameter, argument in zip(template.parameters, kind.arguments, strict=True)
            }
            if matches:
                kind.definition, bound = templates.most_specialised(reader, kind.name, matches)
        if kind.definition is None:
            raise reader.refuse(f"'{kind}' is declared and never defined")
        inner = reader.apart(kind.definition.head, kind.definition.scope.child(bound))
        _read_bases(inner, kind, bound)
        kind.scope = Scope(inner.scope, owner=kind)
        kind.scope.names[kind.name] = kind
        declarations.index_all(inner.at(inner.position + 1, kind.scope))
        _name_fields(reader, kind)
    return kind.scope


def _read_bases(reader: Reader, kind: Class, bound: Bound) -> None:
    kind.bases = []
    while reader.accept(":") or reader.accept(","):
        while reader.text in ("public", "protected", "private"):
            reader.take()
        if reader.text == "virtual":
            raise reader.refuse("virtual base classes are not supported")
        start = reader.position
        base = bare(names.read_specifiers(reader)[0])
        if not isinstance(base, Class):
            raise reader.refuse(f"{base} cannot be a base class")
        members(reader, base)
        kind.bases.append(base)
        if bound.keys() & reader.texts[start : reader.position]:
            kind.dependent_bases.append(base)


def _name_fields(reader: Reader, kind: Class) -> None:
    assert kind.definition is not None
    for base in kind.bases:
        if twice := kind.attributes & base.attributes:
            raise reader.refuse(f"'{kind}' inherits '{min(twice)}' from two bases, which is not supported")
        kind.attributes |= base.attributes
    if len(kind.bases) > 1:  # one object holds them all, so the names that each takes later must differ too
        for relative in kind.lineage():
            relative.attributes = kind.attributes
    if any(not member.name for member in kind.fields):
        raise reader.refuse(f"'{kind}' has an anonymous struct or union, which is not supported")
    for member in kind.fields:
        wanted = snake_case(member.name) if kind.definition.binding else attribute_name(member.name)
        member.python_name = fresh_name(wanted, kind.attributes) if wanted in kind.attributes else wanted
        kind.attributes.add(member.python_name)
        if kind.definition.binding and kind.name == "DataCopyParams":  # its strides have two names
            member.scope.names[member.name.replace("Stride", "Gap")] = member


def method_name(kind: Class, wanted: str) -> str:
    """A name that no field or method has, in the class, in its bases or in classes derived from it."""
    name = fresh_name(wanted, *(relative.attributes for relative in kind.lineage()))
    for relative in kind.lineage():
        relative.attributes.add(name)
    return name


def field_type(reader: Reader, member: Field) -> Type:
    if member.type is None:
        kind, _, inner = names.read_declared(reader, member)
        if inner.accept(":"):
            raise inner.refuse(f"the bit-field '{member.name}' is not supported")
        member.type, member.initialiser = kind, inner.position if inner.text in ("=", "{") else None
    return member.type


def all_fields(kind: Class) -> list[Field]:
    return [member for base in kind.bases for member in all_fields(base)] + kind.fields


def sliced(value: Value, kind: Type) -> Value:
    """The part of an object that belongs to its base class `kind`."""
    if not isinstance(kind, Class) or not kind.definition or kind.definition.is_builtin or value.type is kind:
        return value
    fields = "".join(f', "{member.python_name}"' for member in all_fields(kind))
    return v.called("c.part", kind, value, extra=fields)


def check_copied_plainly(reader: Reader, kind: Type, method: str) -> None:
    """Refuses a copy, field by field, that should call this method of a member or of a base."""
    parts: list[Type] = [kind.element] if isinstance(kind, Array) else []
    if isinstance(kind, Class) and kind.definition and not kind.definition.is_builtin:
        parts = [*kind.bases, *(member.type for member in kind.fields if member.type)]
    for part in (bare(part) for part in parts if not isinstance(part, Reference)):
        functions = members(reader, part).names.get(method, []) if isinstance(part, Class) else []
        written = [function for function in functions if function.body and not function.template]
        if calls.viable(reader, written, None, [Value("", part, is_lvalue=True)], user_defined=False):
            raise reader.refuse(f"copying {kind} is not supported, since its part {part} has its own way to be copied")
        check_copied_plainly(reader, part, method)


def _points_at_object(kind: Type) -> bool:
    if isinstance(kind, Array):
        return _points_at_object(kind.element)
    return isinstance(kind, Reference) or (
        isinstance(pointer := bare(kind), Pointer) and is_object(bare(pointer.target))
    )


def python_class(reader: Reader, kind: Class) -> Definition:
    module = reader.unit.module
    if not kind.python_name:
        members(reader, kind)
        assert kind.definition is not None
        if any(base.definition and base.definition.binding for base in kind.bases):
            raise reader.refuse(f"'{kind}' derives from a class of Ascend C, which is not supported")
        for base in kind.bases:
            python_class(reader, base)
        header = _class_attributes(reader, kind)
        kind.python_name, place = module.reserve(kind.name), reader.tokens.places[kind.definition.head]
        bases = ", ".join(base.python_name for base in kind.bases) or "c.Struct"
        title = f"class {kind.python_name}({bases}):" + (f"  # {kind}" if kind.template else "")
        module.definitions[kind.python_name] = Definition([Line(title, place)], [header] if header else [])
    return module.definitions[kind.python_name]


def _class_attributes(reader: Reader, kind: Class) -> list[Line]:
    types = {}
    for member in kind.fields:
        try:
            types[member.python_name] = field_type(reader, member)
        except Refusal:
            continue  # it is refused where it is used
    if kind.definition and kind.definition.is_union:
        if not all(isinstance(bare(member), Arithmetic) for member in types.values()):
            raise reader.refuse(f"the union '{kind}' has a member that is not a number, which is not supported")
        return [Line(f'{name} = c.Overlay("{bare(member).form}")') for name, member in types.items()]  # type: ignore[attr-defined]
    pointers = tuple(name for name, member in types.items() if _points_at_object(member))
    return [Line(f"_pointers = {pointers!r}")] if pointers else []


def tiling_form(reader: Reader, kind: Type) -> str:
    """Code that tells `c.argument` how to read a value of this type from the host."""
    kind = bare(kind)
    if isinstance(kind, Array):
        return f"({tiling_form(reader, kind.element)}, {kind.length})"
    if arithmetic.is_number(kind):
        return f'"{arithmetic.numeric(reader, Value("", kind)).form}"'
    if kind is UNDECLARED:
        reader.unit.reads_undeclared_tiling = True
        return "c.Tiling"
    if not isinstance(kind, Class):
        raise reader.refuse(f"{kind} cannot be passed from the host")
    definition = python_class(reader, kind)
    assert definition.members is not None
    if not any(member[0].text == "_layout = (" for member in definition.members):
        rows = [Line(f"    ({_layout_row(reader, member)}),") for member in all_fields(kind)]
        definition.members.insert(0, [Line("_layout = ("), *rows, Line(")")])
        title = definition.lines[0]
        definition.lines[0] = title._replace(text=title.text.replace("(c.Struct)", "(c.Tiling)"))
        for base in kind.bases:
            tiling_form(reader, base)
    return kind.python_name


def _layout_row(reader: Reader, member: Field) -> str:
    kind = field_type(reader, member)
    row = f'"{member.name}", {tiling_form(reader, kind)}'
    if member.initialiser is not None and arithmetic.is_number(bare(kind)):
        default = initialisers.read_initialiser(reader.apart(member.initialiser, member.scope), kind, member.name)[1]
        return row if default.number is None else f"{row}, {v.literal(default.number, default.type).code}"
    return row


def layout(reader: Reader, kind: Type) -> tuple[int, int]:
    """The size and the alignment, in bytes."""
    kind = bare(kind)
    if isinstance(kind, Arithmetic | Enumeration):
        size = (kind.underlying if isinstance(kind, Enumeration) else kind).bits // 8
        return size, size
    if isinstance(kind, Pointer):
        return 8, 8
    if isinstance(kind, Array):
        size, alignment = layout(reader, kind.element)
        return size * kind.length, alignment
    if not isinstance(kind, Class) or not members(reader, kind) or not kind.definition or kind.definition.binding:
        raise reader.refuse(f"the size of {kind} is not known")
    end, alignment = 0, 1
    largest = reader.tokens.packing_at(kind.definition.head)
    parts = [*(base for base in kind.bases if all_fields(base)), *(field_type(reader, field) for field in kind.fields)]
    for part in parts:
        size, own = layout(reader, part)
        own = min(own, largest)
        end, alignment = max(end, size) if kind.definition.is_union else end + -end % own + size, max(alignment, own)
    closing = reader.tokens.after(reader.tokens.find(kind.definition.head, "{"))
    for position, text in reader.tokens.alignments.items():
        if kind.definition.head - 1 <= position <= closing:
            if not text.isdigit() or kind.definition.head < position < closing:
                raise reader.refuse(f"the size of {kind} is not known, since its layout is changed by '{text}'")
            alignment = max(alignment, int(text))
    return max(end + -end % alignment, 1), alignment


def field_value(reader: Reader, owner: Value, member: Field) -> Value:
    kind = field_type(reader, member)
    value = derived(f"{owner.at(v.ATOM)}.{member.python_name}", bare(kind), v.ATOM, owner)
    value.reads |= {member}
    value.is_lvalue, value.storage = True, member
    value.is_readonly = is_const(kind) or (
        owner.is_readonly and not isinstance(kind, Reference) and reader.texts[member.start] != "mutable"
    )
    if isinstance(kind, Reference) and not is_object(value.type):
        value = replace(
            value, code=f"{value.code}.value", reference=value.code, storage=MEMORY, reads=value.reads | {MEMORY}
        )
    elif not is_object(value.type):
        value.reference = f'c.Member({owner.code}, "{member.python_name}")'
    vector_scopes.note_path(reader, value)
    return constant_part(reader, value)


def constant_part(reader: Reader, value: Value) -> Value:
    """A field or an element of a constant, as a constant of its own."""
    if value.is_constant and isinstance(value.type, Enumeration) and value.type.binding:
        return expressions.enumerator(reader, value.type, reader.unit.module.evaluate(value.code).name)
    return arithmetic.folded(reader, value)


def undeclared_field(reader: Reader, owner: Value, name: str) -> Value:
    """A field of tiling data that has no definition. It has the type of the value that the launch gives it."""
    form = reader.unit.field_forms.get(name)
    kind: Type = _FORMS.get(form or "", UNDECLARED if form or reader.text == "." else LONG)
    after = reader.tokens.after(reader.position)
    if reader.text == "[" or f"{name}[]" in reader.unit.field_forms:
        kind = Array(UNDECLARED if reader.text == "[" and reader.texts[after] == "." else kind, None)
    value = derived(f"{owner.at(v.ATOM)}.{attribute_name(name)}", kind, v.ATOM, owner)
    value.reads |= {name}
    reference = None if is_object(kind) else f'c.Member({owner.code}, "{attribute_name(name)}")'
    value = replace(value, is_lvalue=True, storage=name, reference=reference, is_readonly=owner.is_readonly)
    vector_scopes.note_path(reader, value)
    return value
