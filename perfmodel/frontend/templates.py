"""Template arguments: reading, deducing and binding them, and choosing among specialisations."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from perfmodel.frontend import classes, conversions, expressions, names, variables
from perfmodel.frontend.context import Dependent, Reader, Refusal
from perfmodel.frontend.ctype import (
    AUTO,
    ULONG,
    Array,
    Class,
    Pattern,
    Placeholder,
    Pointer,
    Qualified,
    Reference,
    Type,
    bare,
    is_const,
    is_object,
    qualify,
    space_of,
)
from perfmodel.frontend.entities import Alias, Bound, ClassTemplate, Global, Pack, Parameters, Scope, TemplateParameter
from perfmodel.frontend.values import Constant, Value, as_argument, literal

Result = TypeVar("Result")

UNDEDUCED = Placeholder("")
"""Stands where a pattern has something that parameters cannot be deduced from."""


def expand(reader: Reader, end: int, read: Callable[[Reader], Result]) -> list[Result]:
    """Reads the tokens up to `end` once for each element of the packs that they name."""
    found = {word: reader.scope.lookup(word) for word in reader.texts[reader.position : end] if word.isidentifier()}
    packs = {word: entity.items for word, entity in found.items() if isinstance(entity, Pack)}
    if not packs:
        return [read(reader.at(reader.position))]
    rows = zip(*packs.values(), strict=False)
    return [read(reader.at(reader.position, reader.scope.child(dict(zip(packs, row, strict=True))))) for row in rows]


def read_arguments(reader: Reader) -> list[Any]:
    reader.expect("<")
    arguments: list[Any] = []
    while not reader.accept(">"):
        end = reader.tokens.find(reader.position, ",", ">", angles=True)
        if reader.texts[end - 1] == "...":
            arguments += expand(reader, end, read_argument)
            reader.position = end
        else:
            try:
                arguments.append(read_argument(reader))
            except Dependent:
                arguments.append(UNDEDUCED)
                reader.position = end
        if reader.text != ">":
            reader.expect(",")
    return arguments


def _function_argument(reader: Reader) -> names.Overloads | None:
    inner = reader.at(reader.position)
    inner.accept("&")
    try:
        entity = names.read_name(inner) if inner.text.isidentifier() else None
    except Refusal:
        return None
    if not isinstance(entity, names.Overloads) or inner.text not in (",", ">"):
        return None
    reader.position = inner.position
    return entity


def read_argument(reader: Reader) -> Any:
    if reader.text.isidentifier() or reader.text == "::":
        inner = reader.at(reader.position)
        while inner.peek() == "::":
            inner.position += 2
        if (
            inner.peek() in (",", ">")
            and inner.text not in names.FUNDAMENTAL
            and inner.text not in ("true", "false", "nullptr")
        ):
            inner = reader.at(reader.position)
            if isinstance(entity := names.read_name(inner), ClassTemplate | Alias):
                reader.position = inner.position
                return entity
    if (kind := names.try_type(reader, ",", ">", "...")) is not None:
        return kind
    if function := _function_argument(reader):
        return function
    inner = reader.at(reader.position)
    inner.in_angles = True
    value = expressions.conditional(inner)
    reader.position = inner.position
    if not value.is_constant:
        raise reader.refuse(f"the template argument '{value.code}' is not a constant")
    return as_argument(value)


def is_dependent(argument: Any) -> bool:
    if isinstance(argument, Pack):
        return any(map(is_dependent, argument.items))
    if isinstance(argument, Pointer | Reference):
        return is_dependent(argument.target)
    if isinstance(argument, Array):
        return is_dependent(argument.element) or is_dependent(argument.length)
    return (
        is_dependent(argument.base) if isinstance(argument, Qualified) else isinstance(argument, Placeholder | Pattern)
    )


def placeholders(parameters: Parameters) -> Bound:
    return {
        parameter.name: Placeholder(parameter.name, parameter.is_pack, parameter.is_template)
        for parameter in parameters
    }


def assign_written(reader: Reader, name: str, parameters: Parameters, written: Sequence[Any]) -> Bound:
    """Written arguments by the names of their parameters."""
    bound: Bound = {}
    for index, parameter in enumerate(parameters[: len(written)]):
        if parameter.is_pack:
            return bound | {parameter.name: Pack(tuple(written[index:]))}
        bound[parameter.name] = written[index]
    if len(written) > len(parameters):
        raise reader.refuse(f"'{name}' takes at most {len(parameters)} template arguments")
    return bound


def bind(reader: Reader, name: str, parameters: Parameters, scope: Scope, written: Sequence[Any]) -> Bound:
    return complete(reader, name, parameters, scope, assign_written(reader, name, parameters, written))


def complete(reader: Reader, name: str, parameters: Parameters, scope: Scope, given: Bound) -> Bound:
    """An argument for every parameter: the given one, converted, or the default."""
    bound: Bound = {}
    inner = scope.child(bound)
    for parameter in parameters:
        if parameter.name in given:
            argument = given[parameter.name]
        elif parameter.is_pack:
            argument = Pack(())
        elif parameter.default is not None:
            try:
                argument = read_argument(reader.apart(parameter.default, inner))
            except Dependent:
                argument = UNDEDUCED
        else:
            raise reader.refuse(f"the template argument '{parameter.name}' of '{name}' is neither given nor deduced")
        bound[parameter.name] = _checked(reader, parameter, inner, argument)
    return bound


def _checked(reader: Reader, parameter: TemplateParameter, scope: Scope, argument: Any) -> Any:
    if isinstance(argument, Pack):
        return Pack(tuple(_checked(reader, parameter, scope, item) for item in argument.items))
    if is_dependent(argument) or isinstance(argument, names.Overloads):
        return argument
    if (parameter.value_type is None) == isinstance(argument, Constant):
        wanted = "a type" if parameter.value_type is None else "a value"
        raise reader.refuse(f"the template parameter '{parameter.name}' takes {wanted}, not {argument}")
    if parameter.value_type is None:
        return argument
    kind = bare(names.read_type(reader.apart(parameter.value_type, scope)))
    if kind is AUTO or is_dependent(kind) or (is_object(kind) and kind == argument.value.type):
        return argument
    return as_argument(conversions.convert(reader, argument.value, kind))


def deduce(reader: Reader, pattern: Any, actual: Any, bound: Bound) -> bool:
    """Binds the placeholders of `pattern` so that it equals `actual`, if that can be done."""
    if pattern == UNDEDUCED:
        return True
    if isinstance(pattern, Placeholder):
        return bool(bound.setdefault(pattern.name, actual) == actual)
    if isinstance(pattern, Qualified):
        if (pattern.const and not is_const(actual)) or pattern.space not in ("", space_of(actual)):
            return False
        rest = qualify(bare(actual), is_const(actual) and not pattern.const, "" if pattern.space else space_of(actual))
        return not isinstance(actual, Reference) and deduce(reader, pattern.base, rest, bound)
    if isinstance(pattern, Pointer | Reference):
        is_alike = type(actual) is type(pattern) and getattr(actual, "is_rvalue", 0) == getattr(pattern, "is_rvalue", 0)
        return is_alike and deduce(reader, pattern.target, actual.target, bound)
    if isinstance(pattern, Array) and isinstance(actual, Array):
        length = (
            as_argument(literal(actual.length, ULONG)) if isinstance(pattern.length, Placeholder) else actual.length
        )
        return deduce(reader, pattern.element, actual.element, bound) and deduce(reader, pattern.length, length, bound)
    if isinstance(pattern, Pattern):
        is_instance = isinstance(actual, Class | Pattern) and actual.template is not None
        is_instance = is_instance and deduce(reader, pattern.template, actual.template, bound)
        return is_instance and deduce_all(reader, pattern.arguments, actual.arguments, bound)
    return bool(pattern == actual)


def _flat(arguments: Sequence[Any]) -> list[Any]:
    return [item for argument in arguments for item in (argument.items if isinstance(argument, Pack) else [argument])]


def deduce_all(reader: Reader, patterns: Sequence[Any], actuals: Sequence[Any], bound: Bound) -> bool:
    patterns, actuals = _flat(patterns), _flat(actuals)
    if patterns and isinstance(patterns[-1], Placeholder) and patterns[-1].is_pack:
        actuals = [*actuals[: len(patterns) - 1], Pack(tuple(actuals[len(patterns) - 1 :]))]
    return len(patterns) == len(actuals) and all(
        deduce(reader, *pair, bound) for pair in zip(patterns, actuals, strict=True)
    )


def deduce_from_value(reader: Reader, parameter: Type, value: Value, bound: Bound) -> bool:
    """Deduction from a call's argument, which may decay, gain `const` or be a derived class."""
    actual, pattern = value.type, bare(parameter)
    if isinstance(parameter, Reference):
        actual = qualify(actual, value.is_readonly and not is_const(parameter))
        if parameter.is_rvalue and isinstance(parameter.target, Placeholder) and value.is_lvalue:
            actual = Reference(actual)
    elif isinstance(actual, Array):
        actual = Pointer(actual.element)
    if isinstance(pattern, Pointer) and isinstance(pointer := bare(actual), Pointer):
        pattern, actual = pattern.target, pointer.target
        actual = qualify(
            bare(actual), is_const(actual) and not is_const(pattern), "" if space_of(pattern) else space_of(actual)
        )
        pattern = bare(pattern)
    if isinstance(pattern, Array) and isinstance(actual, Array):
        pattern, actual = Array(bare(pattern.element), pattern.length), Array(bare(actual.element), actual.length)
    if isinstance(pattern, Pattern) and isinstance(derived := bare(actual), Class):
        classes.members(reader, derived)
        actual = next((base for base in derived.lineage() if base.template is pattern.template), derived)
    return deduce(reader, pattern, actual, bound)


def class_instance(reader: Reader, template: ClassTemplate, written: Sequence[Any]) -> Type:
    if any(isinstance(argument, Placeholder) and argument.is_pack for argument in written):
        return Pattern(template, tuple(written))
    arguments = tuple(bind(reader, template.name, template.parameters, template.scope, written).values())
    if any(map(is_dependent, arguments)):
        return Pattern(template, arguments)
    if arguments not in template.instances:
        template.instances[arguments] = Class(template.name, template.primary, template, arguments)
    return template.instances[arguments]


def match(
    reader: Reader, primary: Any, scope: Scope, parameters: Parameters, written_at: int, actuals: Sequence[Any]
) -> tuple[Bound, list[Any]] | None:
    """The arguments under which a specialisation of `primary` applies, and its pattern."""

    def written(bound: Bound) -> list[Any]:
        arguments = read_arguments(reader.apart(written_at, scope.child(bound)))
        if any(isinstance(argument, Placeholder) and argument.is_pack for argument in arguments):
            return arguments
        own = primary.parameters if isinstance(primary, ClassTemplate) else primary.template
        return _flat(list(bind(reader, primary.name, own, primary.scope, arguments).values()))

    try:
        bound: Bound = {}
        pattern = written(placeholders(parameters))
        if not deduce_all(reader, pattern, actuals, bound):
            return None
        bound = complete(reader, primary.name, parameters, scope, bound)
        return (bound, pattern) if written(bound) == _flat(actuals) else None
    except Refusal:
        return None


def most_specialised(reader: Reader, name: str, matches: list[tuple[Result, Bound, list[Any]]]) -> tuple[Result, Bound]:
    for choice, bound, pattern in matches:
        if all(deduce_all(reader, other, pattern, {}) for _, _, other in matches):
            return choice, bound
    raise reader.refuse(f"several specialisations of '{name}' fit equally well")


def variable_instance(reader: Reader, variable: Global, written: Sequence[Any]) -> Value:
    assert variable.template is not None
    bound = bind(reader, variable.name, variable.template, variable.scope, written)
    arguments = tuple(bound.values())
    if any(map(is_dependent, arguments)):
        raise Dependent
    if arguments not in variable.instances:
        matches = [
            (special, *found)
            for special, position in variable.specialisations
            if (found := match(reader, variable, special.scope, special.template or (), position, arguments))
        ]
        chosen, bound = most_specialised(reader, variable.name, matches) if matches else (variable, bound)
        variable.instances[arguments] = Global(chosen.name, chosen.scope.child(bound), chosen.start)
    return variables.global_value(reader, variable.instances[arguments])
