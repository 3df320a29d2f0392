"""The state of a translation: the whole unit, the function being written, and a reader's position.

C++ cannot be parsed without knowing what its names mean, and in a template they mean something new in each
instance. So declarations are only indexed at first. A function's tokens are parsed, typed and written as Python
in one go, when a call needs that instance of it. Code that nothing calls is never looked at.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from perfmodel.frontend.ctype import Type
from perfmodel.frontend.entities import Scope, Variable
from perfmodel.frontend.output import Line, Module, fresh_name
from perfmodel.frontend.tokens import END, Tokens
from perfmodel.frontend.values import Value
from perfmodel.model.errors import InputError

DEEPEST_INSTANCES, MOST_INSTANCES = 200, 10_000


class Refusal(Exception):
    """Something that cannot be translated. Without a message, it only follows from an earlier refusal."""

    def __init__(self, message: str = "", place: str = "") -> None:
        super().__init__(message)
        self.message, self.place = message, place


MALFORMED = (AssertionError, AttributeError, LookupError, NameError, StopIteration, TypeError)
"""What reading trips over in text that is not valid C++, since it checks no more than translation needs."""


class UnknownName(Refusal):
    pass


class Dependent(Refusal):
    """It cannot be known until a template's parameters are deduced."""


@dataclass
class Unit:
    tokens: Tokens = field(default_factory=Tokens)
    root: Scope = field(default_factory=lambda: Scope(None, ""))
    module: Module = field(default_factory=Module)
    builtin_end: int = 0
    """The tokens before this one belong to the built-in headers."""
    entries: list[Any] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)
    instances: dict[Any, Any] = field(default_factory=dict)
    tiling_names: set[str] = field(default_factory=set)
    default_tiling: int | None = None
    """Where the name of the struct that GET_TILING_DATA reads is written."""
    field_forms: dict[str, str] = field(default_factory=dict)
    """The formats of the fields of undeclared tiling data, as a launch gave them."""
    reads_undeclared_tiling: bool = False
    depth: int = 0
    count: int = 0

    @contextmanager
    def instantiating(self, name: str, place: str) -> Iterator[None]:
        self.depth, self.count = self.depth + 1, self.count + 1
        try:
            if self.depth > DEEPEST_INSTANCES or self.count > MOST_INSTANCES:
                limit = f"{DEEPEST_INSTANCES} levels or {MOST_INSTANCES:,} instances"
                raise InputError(f"{place}: instantiating '{name}' passes the limit of {limit} of templates and calls")
            yield
        finally:
            self.depth -= 1


@dataclass
class Notes:
    """What passes over a function have found out, such as which variables are referred to.

    Code is written as if a fact did not hold until it is known. If one then turns up, the pass is repeated.
    """

    known: set[Any] = field(default_factory=set)
    assumed_false: set[Any] = field(default_factory=set)
    kept: dict[Any, Any] = field(default_factory=dict)
    """What must be the same in every pass, such as a local class."""

    def holds(self, *fact: Any) -> bool:
        if fact not in self.known:
            self.assumed_false.add(fact)
        return fact in self.known

    def learn(self, *fact: Any) -> None:
        self.known.add(fact)

    def settled(self) -> bool:
        stale, self.assumed_false = self.assumed_false & self.known, set()
        return not stale


@dataclass(eq=False)
class Frame:
    """One pass over one function."""

    name: str
    notes: Notes
    result: Type
    in_vector: bool = False
    this: Value | None = None
    instance: Any = None
    lines: list[Line] = field(default_factory=list)
    names: set[str] = field(default_factory=set)
    writes: set[Any] = field(default_factory=set)
    refusals: list[Refusal] = field(default_factory=list)
    jumps: list[Any] = field(default_factory=list)
    """The loops and switches around the current statement."""
    branches: tuple[tuple[int, bool], ...] = ()
    lifted: Any = None
    """The vector scope around the current statement."""
    depends_on_mode: bool = False
    """It would be written differently inside and outside a vector function."""


class Reader:
    """A position among the tokens, with the scope that names are looked up in."""

    def __init__(self, unit: Unit, position: int, scope: Scope, frame: Frame | None = None) -> None:
        self.unit, self.position, self.scope = unit, position, scope
        self.tokens, self.texts = unit.tokens, unit.tokens.texts
        self.frame = frame or Frame("", Notes(), Type())
        self.in_angles = False
        """A `>` here closes a template's arguments."""

    def at(self, position: int, scope: Scope | None = None) -> Reader:
        return Reader(self.unit, position, scope or self.scope, self.frame)

    def apart(self, position: int, scope: Scope) -> Reader:
        """A reader for a declaration elsewhere, which has nothing to do with the current function."""
        return Reader(self.unit, position, scope)

    @property
    def text(self) -> str:
        return self.texts[self.position]

    @property
    def place(self) -> str:
        return self.tokens.places[self.position]

    def peek(self, ahead: int = 1) -> str:
        return self.texts[self.position + ahead]

    def take(self) -> str:
        text = self.text
        if text == END:
            raise self.refuse("the text ends too early")
        self.position += 1
        return text

    def accept(self, text: str) -> bool:
        found = self.texts[self.position] == text
        self.position += found
        return found

    def expect(self, text: str) -> None:
        if not self.accept(text):
            raise self.refuse(f"expected '{text}' before '{self.text}'")

    def skip(self) -> None:
        self.position = self.tokens.after(self.position)

    def refuse(self, message: str) -> Refusal:
        return Refusal(message, self.tokens.places[self.position - 1])

    def emit(self, text: str, place: str) -> None:
        self.frame.lines.append(Line(text, place))

    def local_name(self, wanted: str) -> str:
        name = fresh_name(wanted, self.frame.names, self.unit.module.names)
        self.frame.names.add(name)
        self.unit.module.local_names.add(name)
        return name

    def new_variable(self, name: str, kind: Type, key: Any) -> Variable:
        frame = self.frame
        variable = Variable(self.local_name(name or "unused"), kind, key, frame, loop_depth=len(frame.jumps))
        variable.is_boxed = frame.notes.holds("boxed", key)
        return variable

    @contextmanager
    def block(self) -> Iterator[list[Line]]:
        """A scope whose lines are collected apart."""
        frame, scope = self.frame, self.scope
        outer, names = frame.lines, frame.names
        frame.lines, frame.names, self.scope = [], set(names), Scope(scope)
        try:
            yield frame.lines
        finally:
            frame.lines, frame.names, self.scope = outer, names, scope
