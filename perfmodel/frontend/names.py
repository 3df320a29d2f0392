"""Reads qualified names, type specifiers and declarators."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from perfmodel.frontend import arithmetic, classes, declarations, expressions, templates
from perfmodel.frontend.context import Dependent, Reader, Refusal, UnknownName
from perfmodel.frontend.ctype import (
    AUTO,
    BOOL,
    DOUBLE,
    FLOAT,
    INTEGERS,
    UNDECLARED,
    VOID,
    Array,
    Class,
    Enumeration,
    Pattern,
    Placeholder,
    Pointer,
    Reference,
    Type,
    qualify,
)
from perfmodel.frontend.entities import Alias, ClassTemplate, Declared, Field, Function, Global, Poisoned, Scope
from perfmodel.frontend.values import Value

SPACES = ("__gm__", "__ubuf__")
SPECIFIERS = frozenset(
    (
        *SPACES,
        "const",
        "constexpr",
        "consteval",
        "volatile",
        "static",
        "inline",
        "extern",
        "typedef",
        "mutable",
        "register",
    )
) | {
    "explicit",
    "virtual",
    "friend",
    "thread_local",
    "__global__",
    "__aicore__",
    "__simd_vf__",
    "__simt_vf__",
    "__cube__",
    "__address",
}
_SIMPLE = {"void": VOID, "bool": BOOL, "float": FLOAT, "double": DOUBLE, "auto": AUTO}
FUNDAMENTAL = frozenset({*_SIMPLE, "signed", "unsigned", "char", "short", "int", "long"})
_TYPE_KEYS = ("typename", "struct", "class", "union", "enum")
_NEVER_TYPES = frozenset({"true", "false", "nullptr", "this", "sizeof", "alignof", "operator", "asc_vf_call"})


@dataclass
class Overloads:
    """The functions that a name stands for, with the template arguments written after it."""

    name: str
    functions: list[Function]
    arguments: list[Any] | None = None
    is_qualified: bool = False

    def __hash__(self) -> int:
        """They can be a template's argument."""
        return hash(self.name)

    def __str__(self) -> str:
        return self.name


def scope_of(reader: Reader, entity: Any) -> Scope:
    if isinstance(entity, Alias):
        entity = aliased(reader, entity)
    entity = getattr(entity, "base", entity)
    if isinstance(entity, Placeholder | Pattern):
        raise Dependent
    if isinstance(entity, Class):
        return classes.members(reader, entity)
    if isinstance(entity, Enumeration):
        return entity.scope
    if not isinstance(entity, Scope):
        raise reader.refuse(f"{entity} has no members")
    return entity


def read_name(reader: Reader, *, instantiate: bool = True) -> Any:
    """What a possibly qualified name stands for, with its template arguments applied."""
    start = reader.position
    owner: Any = _decltype(reader) if reader.text == "decltype" else None
    if reader.accept("::"):
        owner = owner or reader.unit.root
    elif owner is not None:
        return owner
    while True:
        reader.accept("template")
        name = read_identifier(reader)
        if isinstance(owner, Enumeration) and owner.binding:
            return expressions.enumerator(reader, owner, name)
        entity = reader.scope.lookup(name, start) if owner is None else scope_of(reader, owner).member(name)
        if reader.text == "::" and owner is None and not isinstance(entity, Scope | Type | Alias):
            entity = _outer_scope(reader.scope, name) or entity
        if entity is None:
            entity = _undeclared(reader, name, start)
        if entity is Poisoned:
            raise Refusal
        if isinstance(entity, list):
            arguments = templates.read_arguments(reader) if opens_arguments(reader, entity) else None
            return Overloads(name, entity, arguments, owner is not None)
        if instantiate or reader.text != ";":
            entity = applied(reader, entity)
        if reader.text != "::" or not isinstance(entity, Scope | Type):
            return entity
        reader.take()
        owner = entity


def _outer_scope(scope: Scope, name: str) -> Any:
    """A name before `::` ignores variables and functions."""
    found = (outer.lookup(name) for outer in scope.chain())
    return next((entity for entity in found if isinstance(entity, Scope | Type | Alias)), None)


def read_identifier(reader: Reader) -> str:
    name = reader.take()
    if not name.isidentifier():
        raise reader.refuse(f"expected a name before '{name}'")
    if name == "operator":
        start, reader.position = reader.position, reader.tokens.find(reader.tokens.after(reader.position), "(")
        name += "".join(reader.texts[start : reader.position])
    return name


def opens_arguments(reader: Reader, functions: list[Function]) -> bool:
    return reader.text == "<" and any(function.template is not None for function in functions)


def _undeclared(reader: Reader, name: str, start: int) -> Type:
    is_type = reader.text in ("*", "&", ">", ",", ")", ";") or reader.text.isidentifier()
    if name in reader.unit.tiling_names or (is_type and name[0].isupper() and "Tiling" in name):
        return UNDECLARED
    end = reader.position
    while reader.texts[end] == "::":
        end += 2
    spelled = reader.tokens.spell(start, end)
    message = f"'{spelled}' is not declared in the source, and is not part of the Ascend C that the model supports"
    if name.startswith("DTYPE_"):
        message = f"'{name}' is not defined; give its type with -D {name}=half, or in `defines`"
    raise UnknownName(message, reader.tokens.places[start])


def applied(reader: Reader, entity: Any) -> Any:
    """An alias's type, or a template's instance for the arguments that follow."""
    if isinstance(entity, Class) and entity.template and reader.text == "<":
        entity = entity.template
    if isinstance(entity, Placeholder) and entity.is_template and reader.text == "<":
        return Pattern(entity, tuple(templates.read_arguments(reader)))
    if isinstance(entity, ClassTemplate) and reader.text == "<":
        return templates.class_instance(reader, entity, templates.read_arguments(reader))
    if isinstance(entity, Global) and entity.template is not None:
        return templates.variable_instance(reader, entity, templates.read_arguments(reader))
    if isinstance(entity, Alias) and (entity.template is None or reader.text == "<"):
        return aliased(reader, entity)
    return entity


def aliased(reader: Reader, alias: Alias) -> Type:
    bound = {}
    if alias.template is not None:
        bound = templates.bind(reader, alias.name, alias.template, alias.scope, templates.read_arguments(reader))
    key = tuple(bound.values())
    if key not in alias.instances:
        with reader.unit.instantiating(alias.name, reader.place):
            alias.instances[key] = read_declared(reader, alias, alias.scope.child(bound))[0]
    kind: Type = alias.instances[key]
    return kind


def read_declared(reader: Reader, declared: Declared, scope: Scope | None = None) -> tuple[Type, set[str], Reader]:
    """A declaration's type and specifiers, and a reader at its initialiser."""
    inner = reader.apart(declared.start, scope or declared.scope)
    base, specifiers = read_specifiers(inner)
    inner.position = declared.declarator or inner.position
    kind = read_declarator(inner, base)[1]
    return qualify(kind, "constexpr" in specifiers), specifiers, inner


def _fundamental(words: list[str]) -> Type:
    for word in words:
        if word in _SIMPLE:
            return _SIMPLE[word]
    bits = 8 if "char" in words else 16 if "short" in words else 64 if "long" in words else 32
    return INTEGERS[bits, "unsigned" not in words]


def read_specifiers(reader: Reader) -> tuple[Type, set[str]]:
    specifiers: set[str] = set()
    words: list[str] = []
    kind: Type | None = None
    while True:
        text = reader.text
        if text in SPECIFIERS:
            specifiers.add(reader.take())
        elif text in FUNDAMENTAL:
            words.append(reader.take())
        elif kind is not None or words:
            break
        elif text in _TYPE_KEYS:
            kind = _defined_here(reader)
        else:
            start = reader.position
            entity = read_name(reader)
            if isinstance(entity, ClassTemplate):
                entity = templates.class_instance(reader, entity, [])
            if not isinstance(entity, Type):
                raise reader.refuse(f"'{reader.tokens.spell(start, reader.position)}' is not a type")
            kind = entity
    space = next((space for space in SPACES if space in specifiers), "")
    return qualify(kind or _fundamental(words), "const" in specifiers, space), specifiers


def _defined_here(reader: Reader) -> Type | None:
    key = reader.position
    kind = next((scope.defined[key] for scope in reader.scope.chain() if key in scope.defined), None)
    reader.position = key + 1 if kind is None else reader.tokens.after(reader.tokens.find(key, "{", ";"))
    return kind


def _decltype(reader: Reader) -> Any:
    reader.take()
    inner = reader.at(reader.position + 1)
    is_name, is_bracketed = inner.peek() == ")", inner.text == "(" and reader.peek(3) == reader.peek(4) == ")"
    if (
        inner.peek() == "::"
        and inner.peek(3) == ")"
        and isinstance(member := read_name(reader.at(inner.position)), Field)
    ):
        reader.skip()
        return classes.field_type(reader, member)
    value = expressions.unevaluated(inner)
    reader.skip()
    if is_bracketed and value.is_lvalue:
        return Reference(qualify(value.type, value.is_readonly))
    return value.variable.type if value.variable and is_name else qualify(value.type, value.is_readonly and is_name)


def read_declarator(reader: Reader, kind: Type) -> tuple[str, Type]:
    while reader.text in ("*", "&", "&&", "const", "volatile", "...", *SPACES):
        text = reader.take()
        if text == "*":
            kind = Pointer(kind)
        elif text in ("&", "&&"):
            is_rvalue = text == "&&" and getattr(kind, "is_rvalue", True)
            kind = Reference(kind.target if isinstance(kind, Reference) else kind, is_rvalue)
        elif text == "const":
            kind = qualify(kind, True)
    if (
        reader.text == "("
        and reader.peek() in ("*", "&")
        and reader.texts[reader.tokens.after(reader.position)] in "(["
    ):
        inner = reader.at(reader.position + 1)
        reader.skip()
        if reader.text == "(":
            raise reader.refuse("pointers to functions are not supported")
        return read_declarator(inner, _dimensions(reader, kind))
    name = reader.take() if reader.text.isidentifier() and reader.text != "operator" else ""
    if name and reader.text == "<":
        reader.position = reader.tokens.angle_end(reader.position) or reader.position
    return name, _dimensions(reader, kind)


def _dimensions(reader: Reader, element: Type) -> Type:
    if reader.text != "[":
        return element
    inner, length = reader.at(reader.position + 1), None
    if inner.text != "]":
        length = reader.scope.lookup(inner.text) if inner.peek() == "]" else None
        if not isinstance(length, Placeholder):
            length = arithmetic.whole_constant(inner, expressions.conditional(inner))
    reader.skip()
    return Array(_dimensions(reader, element), length)


def read_type(reader: Reader) -> Type:
    return read_declarator(reader, read_specifiers(reader)[0])[1]


def starts_type(reader: Reader) -> bool:
    text = reader.text
    if text in SPECIFIERS or text in FUNDAMENTAL or text in _TYPE_KEYS:
        return True
    if (not text.isidentifier() and text != "::") or text in _NEVER_TYPES or text in expressions.CASTS:
        return False
    if reader.peek() != "::" and text != "::":
        entity = reader.scope.lookup(text, reader.position)
        if isinstance(entity, list | Value | Global):
            return False
    try:
        return isinstance(read_name(reader.at(reader.position)), Type | ClassTemplate)
    except UnknownName:
        return False


def try_type(reader: Reader, *followers: str) -> Type | None:
    """A type, if one is written here and one of `followers` comes next."""
    if not starts_type(reader):
        return None
    inner = reader.at(reader.position)
    base = read_specifiers(inner)[0]
    if inner.text == "..." and "..." in followers:
        name, kind = "", base
    else:
        name, kind = read_declarator(inner, base)
    if name or inner.text not in followers:
        return None
    reader.position = inner.position
    return kind


def declare_local_type(reader: Reader) -> None:
    """A class or an enumeration inside a function. It is the same one in every pass."""
    key, kept = reader.position, reader.frame.notes.kept
    if key not in kept:
        kept[key] = Scope(reader.scope)
        declarations.define_type(reader.at(key, kept[key]))
    reader.scope.names.update(kept[key].names)
    reader.scope.defined.update(kept[key].defined)
