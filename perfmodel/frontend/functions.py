"""Instances of the source's own functions: finding the body, writing the Python function, and calling it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from perfmodel.frontend import (
    arithmetic,
    calls,
    classes,
    constructors,
    conversions,
    entry,
    initialisers,
    lambdas,
    statements,
    templates,
    variables,
)
from perfmodel.frontend import values as v
from perfmodel.frontend.context import Frame, Notes, Reader, Refusal
from perfmodel.frontend.ctype import VOID, Class, Pointer, Reference, Type, bare, is_const, is_object, is_register
from perfmodel.frontend.entities import CONSTRUCTOR, Bound, Field, Function, Pack, Scope, Variable
from perfmodel.frontend.output import Definition, Line, indented, words
from perfmodel.frontend.values import Value, derived

_OPERATOR_NAMES = {"operator()": "call", "operator[]": "at", "(destructor)": "destroy"}


@dataclass(eq=False)
class Instance:
    name: str
    result: Type
    notes: Notes = field(default_factory=Notes)
    writes: set[Any] = field(default_factory=set)
    is_finished: bool = False
    needs_self: bool = True
    depends_on_mode: bool = False
    is_refused: bool = False
    site: str = ""
    """For a function of the built-in library: the user's line that it was written for."""


def returns_reference(result: Type) -> bool:
    """Whether it gives something with a `value`. A reference to a constant is returned as the value."""
    return isinstance(result, Reference) and not is_const(result) and not is_object(bare(result))


def _definition(reader: Reader, declared: calls.Candidate) -> calls.Candidate:
    """The function that holds the body: an explicit specialisation, itself, or a definition elsewhere."""
    function, owner = declared.function, declared.function.scope.owner
    others = [other for other in function.scope.names.get(function.name) or [] if isinstance(other, Function)]
    if owner and owner.definition:
        outside = (owner.template or owner.definition).outside
        others += [
            found
            for other in outside
            if isinstance(other, Function)
            and other.name == function.name
            and (found := _in_class(reader, other, owner))
        ]
    bodies = [other for other in others if other.body is not None and other is not function]
    arguments = list(declared.bound.values())
    for other in sorted(bodies, key=lambda other: (other.specialised_for is None, other.class_template != ())):
        template = calls.template_of(reader, other)
        is_special = other.specialised_for is not None and bool(arguments)
        if not is_special and (
            len(template) != len(arguments) or (function.body is not None and other.class_template != ())
        ):
            continue
        if ("const function" in other.specifiers) != ("const function" in function.specifiers):
            continue
        try:
            if is_special and reader.texts[other.specialised_for or 0] == "<":
                written = templates.read_arguments(reader.apart(other.specialised_for or 0, other.scope))
                if written != arguments[: len(written)]:
                    continue
            applied = calls.signature(
                reader, other, {p.name: argument for p, argument in zip(template, arguments, strict=False)}
            )
        except Refusal:
            continue
        if applied.types == declared.types:
            return applied
    if function.body is None:
        raise reader.refuse(f"'{function.name}' is declared, and its definition is not in the source")
    return declared


def _in_class(reader: Reader, function: Function, owner: Class) -> Function | None:
    """A member defined outside its class, as it applies to this instance of the class."""
    if owner not in function.signatures:
        bound: Bound = {}
        if owner.template and function.class_arguments is not None:
            found = templates.match(
                reader,
                owner.template,
                function.scope,
                function.class_template or (),
                function.class_arguments,
                owner.arguments,
            )
            if found is None:
                return None
            bound = found[0]
        assert owner.scope is not None
        function.signatures[owner] = replace(function, scope=owner.scope.child(bound), signatures={})
    applied: Function = function.signatures[owner]
    return applied


def instantiate(
    reader: Reader,
    declared: calls.Candidate,
    *,
    as_vector: bool = False,
    is_entry: bool = False,
    aliased: frozenset[int] = frozenset(),
) -> Instance:
    """`aliased` are the reference parameters whose variables the function also changes under another name."""
    unit, function = reader.unit, declared.function
    as_vector |= "__simd_vf__" in function.specifiers
    in_vector = as_vector or (reader.frame.in_vector and "constexpr" not in function.specifiers)
    is_library = unit.tokens.places[function.start].startswith("<library.h>")
    site = ((reader.frame.instance and reader.frame.instance.site) or reader.place) if is_library else ""
    key = (function, tuple(declared.bound.values()), as_vector, aliased, site)
    instance: Instance | None = unit.instances.get((key, in_vector))
    if instance is None:
        defined, owner = _definition(reader, declared), function.scope.owner
        wanted = _OPERATOR_NAMES.get(function.name, function.name)
        if function.name == CONSTRUCTOR and owner:
            name = constructors.name_for(owner)
        else:
            name = classes.method_name(owner, wanted) if owner else unit.module.reserve(wanted)
        instance = unit.instances[key, in_vector] = Instance(name, defined.result, needs_self=calls.is_method(function))
        instance.site = site
        instance.notes.known |= {("boxed", ("parameter", index)) for index in aliased}
        unit.module.unfinished.append(name)
        try:
            with unit.instantiating(function.name, reader.place):
                _write(reader, instance, declared, defined, (in_vector, as_vector, is_entry))
        finally:
            unit.module.unfinished.pop()
        if not instance.depends_on_mode:
            unit.instances[key, not in_vector] = instance
    reader.frame.depends_on_mode |= instance.depends_on_mode and not as_vector
    reader.frame.writes |= instance.writes if instance.is_finished else {v.MEMORY}
    return instance


def _write(
    caller: Reader,
    instance: Instance,
    declared: calls.Candidate,
    defined: calls.Candidate,
    modes: tuple[bool, bool, bool],
) -> None:
    in_vector, as_vector, is_entry = modes
    function, owner = defined.function, declared.function.scope.owner
    place = caller.tokens.places[function.parameters] if function.start >= caller.unit.builtin_end else ""
    closing = caller.tokens.partner[function.parameters]
    while True:
        frame = Frame(instance.name, instance.notes, instance.result, in_vector, instance=instance)
        reader = Reader(caller.unit, function.body or 0, Scope(defined.scope), frame)
        if owner and calls.is_method(declared.function):
            frame.this = Value("self", owner, is_lvalue=True, is_readonly="const function" in function.specifiers)
            lambdas.expose_captures(reader, owner)
        if function.template and function.template[-1].is_pack and reader.texts[closing - 2] == "...":
            reader.scope.names[reader.texts[closing - 1]] = Pack(())
        parameters = _parameters(reader, defined.parameters, place, is_entry=is_entry)
        if function.name == CONSTRUCTOR and owner:
            constructors.initialise(reader, owner)
        statements.block_contents(reader)
        if instance.notes.settled():
            break
    instance.result = VOID if initialisers.has_auto(frame.result) else frame.result
    instance.writes = {written for written in frame.writes if not isinstance(written, Variable)}
    instance.depends_on_mode, instance.is_finished = frame.depends_on_mode, True
    instance.is_refused = bool(frame.refusals)
    caller.unit.refusals += frame.refusals
    if function.name != CONSTRUCTOR and not instance.notes.holds("recursive") and not function.name.startswith("("):
        instance.needs_self &= "self" in words(frame.lines)
    decorators = ["@staticmethod"] * bool(owner and not instance.needs_self) + ["@ac.vector_function"] * as_vector
    written = ", ".join(["self"] * instance.needs_self + [parameter.name for parameter in parameters])
    comment = f"  # <{', '.join(map(str, defined.bound.values()))}>" if defined.bound else ""
    lines = [*map(Line, decorators), Line(f"def {instance.name}({written}):{comment}", place), *indented(frame.lines)]
    if instance.site:
        lines = [line._replace(place=instance.site) for line in lines]
        for refusal in frame.refusals:
            refusal.place = instance.site
    if owner:
        members = classes.python_class(caller, owner).members
        assert members is not None
        members.append(lines)
    else:
        caller.unit.module.definitions[instance.name] = Definition(lines)


def _parameters(reader: Reader, parameters: list[calls.Parameter], place: str, *, is_entry: bool) -> list[Variable]:
    notes, declared = reader.frame.notes, []
    changed = {bare(p.type) for p in parameters if isinstance(p.type, Reference) and not is_const(p.type)}
    for index, parameter in enumerate(parameters):
        kind, key = bare(parameter.type), ("parameter", index)
        is_reference = isinstance(parameter.type, Reference)
        if is_reference and kind in changed and arithmetic.is_number(kind):
            notes.learn("boxed", key)  # it may be the same variable as another parameter
        variable = reader.new_variable(parameter.name, parameter.type, key)
        if is_entry:
            entry.accept_argument(reader, variable, place)
        if variable.is_boxed and not is_reference:
            reader.emit(f"{variable.name} = c.Box({variable.name})", place)
        elif is_register(kind) and not is_reference and (kind in changed or notes.holds("written", key)):
            reader.emit(f"{variable.name} = c.copy({variable.name})", place)
        earlier = reader.scope.names.get(parameter.name, Pack(()))
        reader.scope.names[parameter.name] = Pack((*earlier.items, variable)) if parameter.in_pack else variable
        declared.append(variable)
    return declared


def passed(reader: Reader, instance: Instance, candidate: calls.Candidate, arguments: list[Value]) -> list[Value]:
    values = []
    for index, (value, parameter) in enumerate(
        zip(calls.with_defaults(reader, candidate, arguments), candidate.parameters, strict=True)
    ):
        kind, key = parameter.type, ("parameter", index)
        if not isinstance(kind, Reference):
            values.append(value if is_register(value.type) else initialisers.initial_value(reader, bare(kind), value))
            continue
        if not instance.is_finished and not is_const(kind) and not is_object(bare(kind)):
            instance.notes.learn("boxed", key)
        is_bound = instance.notes.holds("boxed", key) or (
            is_object(bare(kind)) and (instance.notes.holds("written", key) or not is_register(bare(kind)))
        )
        values.append(
            variables.reference_to(reader, value, kind) if is_bound else conversions.convert(reader, value, kind)
        )
    return values


def _aliased(instance: Instance, candidate: calls.Candidate, arguments: list[Value]) -> frozenset[int]:
    """A reference that is only read is passed as its value, unless the call may change what it refers to."""
    pointed_at = {value.type.target for value in arguments if isinstance(value.type, Pointer)}
    return frozenset(
        index
        for index, (value, parameter) in enumerate(zip(arguments, candidate.parameters, strict=False))
        if isinstance(parameter.type, Reference)
        and value.type == bare(parameter.type)
        and not (is_object(value.type) or value.is_constant or ("boxed", ("parameter", index)) in instance.notes.known)
        and (
            (isinstance(value.storage, Field) and value.storage in instance.writes)
            or (value.is_lvalue and value.type in pointed_at and v.MEMORY in instance.writes)
        )
    )


def call(
    reader: Reader, candidate: calls.Candidate, owner: Value | None, arguments: list[Value], *, as_vector: bool
) -> Value:
    function = candidate.function
    instance = instantiate(reader, candidate, as_vector=as_vector)
    if aliased := _aliased(instance, candidate, arguments):
        instance = instantiate(reader, candidate, as_vector=as_vector, aliased=aliased)
    if not instance.is_finished:
        instance.notes.learn("recursive")
    values, target = passed(reader, instance, candidate, arguments), instance.name
    if owner and (instance.needs_self or owner.has_effects):
        target = f"{owner.at(v.ATOM)}.{target}"
    elif function.scope.owner:
        classes.python_class(reader, function.scope.owner)
        target, owner = f"{function.scope.owner.python_name}.{target}", None
    code = f"{target}({', '.join(value.code for value in values)})"
    result = derived(code, bare(instance.result), v.ATOM, *values, *([owner] if owner else []))
    if function.specifiers & {"constexpr", "consteval"} and result.is_constant and result.type is not VOID:
        if instance.is_refused:
            raise Refusal
        if instance.is_finished and reader.unit.module.is_complete(code):
            return classes.constant_part(reader, result)
    is_pure = instance.is_finished and not (instance.writes or instance.needs_self or result.type is VOID)
    is_pure = is_pure and all(arithmetic.is_number(value.type) for value in values)
    result = replace(result, is_constant=False, has_effects=result.has_effects or not is_pure)
    if returns_reference(instance.result):
        return variables.dereference(reader, result.as_type(Pointer(result.type)))
    result.is_lvalue = isinstance(instance.result, Reference) and is_object(result.type)
    result.is_readonly = result.is_lvalue and is_const(instance.result)
    return result
