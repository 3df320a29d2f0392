"""What names stand for, and how they are looked up. A declaration is kept as a position among the tokens."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from perfmodel.frontend.ctype import Class, Type

ANYWHERE = 1 << 62
CONSTRUCTOR, DESTRUCTOR, CONVERSION = "(constructor)", "(destructor)", "operator (type)"
Bound = dict[str, Any]
"""Template arguments by the names of their parameters."""


class Scope:
    """A namespace, a class, an enumeration, a block or the parameters of a template."""

    def __init__(self, parent: Scope | None, namespace: str | None = None, owner: Class | None = None) -> None:
        self.parent, self.namespace, self.owner = parent, namespace, owner
        self.names: dict[str, Any] = {}
        self.directives: list[tuple[Scope, int]] = []
        """The namespaces that `using namespace` opens here, each with its position."""
        self.defined: dict[int, Type] = {}
        """The classes and enumerations defined here, by the position of their keyword."""

    def chain(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope is not None:
            yield scope
            scope = scope.parent

    def child(self, names: dict[str, Any]) -> Scope:
        scope = Scope(self)
        scope.names = names
        return scope

    def opened(self, position: int, found: list[Scope]) -> list[Scope]:
        for namespace, since in self.directives:
            if since <= position and namespace not in found:
                found.append(namespace)
                namespace.opened(position, found)
        return found

    def member(self, name: str, hidden: Sequence[Class] = ()) -> Any:
        """Lookup after `::` or `.`, passing over the `hidden` bases."""
        if self.owner is not None:
            if name in self.names:
                return self.names[name]
            inherited = (base.scope.member(name) for base in self.owner.bases if base.scope and base not in hidden)
            return next((entity for entity in inherited if entity is not None), None)
        return _merged([scope.names[name] for scope in (self, *self.opened(ANYWHERE, [])) if name in scope.names])

    def lookup(self, name: str, position: int = ANYWHERE) -> Any:
        """Unqualified lookup. What is declared before `position` comes first."""
        opened: list[Scope] = []
        for scope in self.chain():
            if scope.directives:
                scope.opened(position, opened)
            if scope.namespace is None:
                hidden = scope.owner.dependent_bases if scope.owner and position != ANYWHERE else ()
                found = scope.member(name, hidden) if scope.owner else scope.names.get(name)
            else:
                # An opened namespace's names count as part of the nearest namespace that encloses it.
                homes = [scope, *(other for other in opened if name in other.names and scope in other.chain())]
                entities = [home.names[name] for home in homes if name in home.names]
                found = _merged([entity for entity in entities if _position(entity) <= position])
            if found is not None:
                return found
        return self.lookup(name) if position != ANYWHERE else None

    def enclosing_class(self) -> Class | None:
        return next((scope.owner for scope in self.chain() if scope.owner), None)


def _position(entity: Any) -> int:
    return min(function.start for function in entity) if isinstance(entity, list) else getattr(entity, "start", 0)


def _merged(entities: list[Any]) -> Any:
    if len(entities) > 1 and all(isinstance(entity, list) for entity in entities):
        return list(dict.fromkeys(function for overloads in entities for function in overloads))
    return entities[0] if entities else None


@dataclass(frozen=True)
class TemplateParameter:
    name: str
    value_type: int | None
    """Where its type starts, unless it is itself a type or a template."""
    default: int | None
    is_pack: bool = False
    is_template: bool = False


Parameters = tuple[TemplateParameter, ...]


@dataclass(eq=False)
class Declared:
    """One declarator of a declaration."""

    name: str
    scope: Scope
    start: int
    declarator: int | None = None
    """None for the first, which follows the specifiers."""
    template: Parameters | None = None
    instances: dict[Any, Any] = field(default_factory=dict)


class Alias(Declared):
    pass


@dataclass(eq=False)
class Global(Declared):
    """A variable of a namespace, or a static one."""

    specialisations: list[tuple[Global, int]] = field(default_factory=list)


@dataclass(eq=False)
class Field(Declared):
    python_name: str = ""
    type: Type | None = None
    initialiser: int | None = None


@dataclass(eq=False)
class Function:
    name: str
    scope: Scope
    start: int
    name_start: int
    parameters: int
    """The position of its opening parenthesis."""
    body: int | None
    """The position of its opening brace, or of the colon before a constructor's initialisers."""
    specifiers: frozenset[str]
    template: Parameters | None = None
    binding: str | None = None
    """For a function of the built-in headers: its Python, with C++ expressions in braces."""
    specialised_for: int | None = None
    """For an explicit specialisation: the position behind its name."""
    class_template: Parameters | None = None
    class_arguments: int | None = None
    """For a member defined outside its class template: where that template's arguments are written."""
    signatures: dict[Any, Any] = field(default_factory=dict)


@dataclass(eq=False)
class ClassDefinition:
    scope: Scope
    head: int
    """The position behind its name and arguments."""
    is_builtin: bool
    is_union: bool = False
    binding: str | None = None
    template: Parameters = ()
    arguments: int | None = None
    """For a specialisation: where its arguments are written."""
    outside: list[Function | Global] = field(default_factory=list)


@dataclass(eq=False)
class ClassTemplate:
    name: str
    scope: Scope
    parameters: Parameters
    primary: ClassDefinition | None = None
    specialisations: list[ClassDefinition] = field(default_factory=list)
    outside: list[Function | Global] = field(default_factory=list)
    instances: dict[tuple[Any, ...], Class] = field(default_factory=dict)


@dataclass(eq=False)
class Variable:
    """A local variable or a parameter."""

    name: str
    """Its name in Python."""
    type: Type
    key: Any
    """Identifies it from one pass over its function to the next."""
    frame: Any
    is_boxed: bool = False
    bounds: tuple[int, int] | None = None
    loop_depth: int = 0
    first: Any = None
    """The value that it starts with."""
    is_bare: bool = False
    """It was declared without an initialiser."""
    is_read_in_loop: bool = False
    """A loop has read it outside any vector scope, so a later trip would see what such a scope assigns."""
    scope_writes: list[tuple[Any, tuple[Any, ...]]] = field(default_factory=list)
    """The vector scopes that changed their copy of it, each with the branches that lead there."""


@dataclass(frozen=True)
class Pack:
    items: tuple[Any, ...]

    def __str__(self) -> str:
        return ", ".join(map(str, self.items))


class Poisoned:
    """A name whose declaration was refused. Its uses say nothing new."""
