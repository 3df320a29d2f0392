"""Constructors. The first that a class needs becomes its `__init__`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from perfmodel.frontend import bindings, calls, classes, expressions, functions, initialisers, names
from perfmodel.frontend import values as v
from perfmodel.frontend.context import Frame, Notes, Reader, Refusal
from perfmodel.frontend.ctype import VOID, Array, Class, Reference, Type, bare
from perfmodel.frontend.entities import CONSTRUCTOR, DESTRUCTOR, Field, Function
from perfmodel.frontend.output import Line, indented
from perfmodel.frontend.values import Value, derived


def name_for(kind: Class) -> str:
    if kind.has_init:
        return classes.method_name(kind, "construct")
    kind.has_init = True
    return "__init__"


def _implicit(reader: Reader, kind: Class) -> str:
    """The constructor that the compiler supplies."""
    if kind not in reader.unit.instances:
        name = reader.unit.instances[kind] = name_for(kind)
        frame = Frame(name, Notes(), VOID, this=Value("self", kind, is_lvalue=True))
        assert kind.definition is not None
        with reader.unit.instantiating(kind.name, reader.place):
            initialise(
                Reader(
                    reader.unit, reader.tokens.find(kind.definition.head, "{"), classes.members(reader, kind), frame
                ),
                kind,
            )
        reader.unit.refusals += frame.refusals
        members = classes.python_class(reader, kind).members
        assert members is not None
        members.append([Line(f"def {name}(self):"), *indented(frame.lines)])
    return str(reader.unit.instances[kind])


def _method(
    reader: Reader, kind: Class, chosen: calls.Candidate | None, arguments: list[Value]
) -> tuple[str, list[Value]]:
    classes.python_class(reader, kind)
    if chosen is None:
        return _implicit(reader, kind), []
    instance = functions.instantiate(reader, chosen)
    return instance.name, functions.passed(reader, instance, chosen, arguments)


def construction(reader: Reader, kind: Class, chosen: calls.Candidate | None, arguments: list[Value]) -> Value:
    if chosen and chosen.function.binding:
        return bindings.call(reader, chosen, None, arguments).as_type(kind)
    name, values = _method(reader, kind, chosen, arguments)
    owner = (chosen and chosen.function.scope.owner) or kind
    if owner is not kind and kind.fields:
        raise reader.refuse(f"'{kind}' inherits a constructor and has fields of its own, which is not supported")
    codes = [value.code for value in values]
    if name == "__init__" and owner is kind:
        code = f"{kind.python_name}({', '.join(codes)})"
    else:
        code = f"c.construct({', '.join([kind.python_name, f'{owner.python_name}.{name}', *codes])})"
    result = derived(code, kind, v.ATOM, *values)
    result.is_constant &= chosen is not None and "constexpr" in chosen.function.specifiers
    return result


def _written_initialisers(reader: Reader) -> dict[Field | Type, int]:
    """Where the constructor gives the arguments for each base and field."""
    written = {}
    while reader.accept(":") or reader.accept(","):
        owner = reader.scope.enclosing_class()
        assert owner is not None and owner.scope is not None
        member = owner.scope.member(reader.text)
        if isinstance(member, Field):
            reader.take()
        else:
            member = bare(names.read_specifiers(reader)[0])
        written[member] = reader.position
        reader.skip()
    return written


@contextmanager
def _reporting(reader: Reader) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        reader.frame.refusals.append(refusal)


def initialise(reader: Reader, kind: Class) -> None:
    """Writes what comes before a constructor's body, and moves to its opening brace."""
    written: dict[Field | Type, int] = {}
    with _reporting(reader):
        written = _written_initialisers(reader)
    while reader.text != "{" or reader.peek(-1).isidentifier() and not written and reader.frame.refusals:
        reader.skip()
    for base in [kind] if kind in written else kind.bases:
        with _reporting(reader):
            _initialise_base(reader, base, written.get(base))
    for member in (
        [] if kind in written or (kind.definition and kind.definition.is_union and not written) else kind.fields
    ):
        with _reporting(reader):
            member_type = classes.field_type(reader, member)
            if destructor_of(reader, member_type):
                raise reader.at(member.start + 1).refuse(
                    f"the member '{member.name}' has a destructor, which is not supported"
                )
            if member in written:
                value = initialisers.read_initialiser(reader.at(written[member]), member_type, member.name)[1]
                value = (
                    initialisers.field_initial(reader, member_type, value)
                    if isinstance(member_type, Reference)
                    else value
                )
            elif kind.definition and kind.definition.is_union:
                continue
            else:
                value = initialisers.field_default(reader.at(member.start + 1), member, zeroed=False)
            reader.emit(
                f"self.{member.python_name} = {value.code}", reader.tokens.places[written.get(member, member.start)]
            )


def _initialise_base(reader: Reader, base: Class, position: int | None) -> None:
    arguments: list[Value] = []
    if position is not None:
        inner = reader.at(position)
        arguments = (
            expressions.read_arguments(inner)
            if inner.text == "("
            else [value for _, value in initialisers.read_braces(inner).items]
        )
    declared = [f for f in classes.members(reader, base).names.get(CONSTRUCTOR, []) if "= default" not in f.specifiers]
    if calls.viable(reader, declared, None, arguments) or not arguments:
        chosen = (
            calls.choose(reader, base.name, declared, None, arguments)
            if calls.viable(reader, declared, None, arguments)
            else None
        )
        name, values = _method(reader, base, chosen, arguments)
        reader.emit(
            f"{base.python_name}.{name}({', '.join(['self', *(value.code for value in values)])})", reader.place
        )
    else:
        reader.emit(f"c.assign(self, {initialisers.construct(reader, base, arguments).code})", reader.place)


def destructor_of(reader: Reader, kind: Type) -> Function | None:
    """The destructor of a variable of this type, unless it does nothing."""
    if isinstance(kind, Array):
        return destructor_of(reader, kind.element)
    owner = bare(kind)
    if isinstance(kind, Reference) or not isinstance(owner, Class):
        return None
    classes.members(reader, owner)
    acting: list[Function] = [
        function
        for relative in owner.lineage()
        for function in classes.members(reader, relative).names.get(DESTRUCTOR, [])
        if "= default" not in function.specifiers and (function.body is None or reader.texts[function.body + 1] != "}")
    ]
    if len(acting) > 1:
        raise reader.refuse(f"'{owner}' and its base both have a destructor, which is not supported")
    return acting[0] if acting else None
