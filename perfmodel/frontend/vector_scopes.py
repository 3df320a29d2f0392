"""`__VEC_SCOPE__` blocks, lifted into vector functions that take what they use as arguments.

A trace is cached by its arguments, so fields and variables are passed one by one, as values. A variable that the
block changes and later code reads is passed in its box. That is exact, and costs a new trace for every call.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from typing import Any

from perfmodel.frontend import conversions, initialisers, statements
from perfmodel.frontend.context import Reader
from perfmodel.frontend.ctype import Reference, bare, is_object, is_register
from perfmodel.frontend.entities import Variable
from perfmodel.frontend.output import Definition, Line, fresh_name, indented, words
from perfmodel.frontend.values import Value

_PATH = re.compile(r"(\w+)(\.\w+|\[\w+\])+")


@dataclass
class Lifted:
    start: int
    outer_names: set[str]
    copies: dict[Variable, Variable] = field(default_factory=dict)
    """The block's own version of each outer variable."""
    assigned_first: set[Variable] = field(default_factory=set)
    paths: dict[str, Value] = field(default_factory=dict)
    """The fields of outer objects that it reads."""


def _excludes(a: tuple[Any, ...], b: tuple[Any, ...]) -> bool:
    """Whether two places lie in different arms of one `if`."""
    return any((where, not arm) in b for where, arm in a)


def as_seen_here(reader: Reader, variable: Variable) -> Variable:
    frame, lifted = reader.frame, reader.frame.lifted
    is_outer = lifted is not None and variable.name in lifted.outer_names
    if is_outer and variable in lifted.copies:
        return lifted.copies[variable]  # type: ignore[no-any-return]
    for scope, branches in variable.scope_writes:
        if reader.text != "=" and not _excludes(branches, frame.branches):
            frame.notes.learn("shared", variable.key, scope)
    if not is_outer:
        if reader.text != "=" and len(frame.jumps) > variable.loop_depth:
            variable.is_read_in_loop = True
        return variable
    rest = reader.texts[reader.position : reader.tokens.find(reader.position, ";")]
    if reader.text == "=" and reader.peek(-1) not in rest and not variable.is_read_in_loop:
        lifted.assigned_first.add(variable)
    own = variable
    if frame.notes.holds("shared", variable.key, lifted.start):
        frame.notes.learn("boxed", variable.key)
    elif not is_object(bare(variable.type)):
        key = (variable.key, lifted.start)
        own = replace(variable, key=key, is_boxed=frame.notes.holds("boxed", key), scope_writes=[])
    lifted.copies[variable] = own
    return own


def note_path(reader: Reader, value: Value) -> None:
    lifted = reader.frame.lifted
    if lifted is not None and not is_object(value.type):
        path = _PATH.fullmatch(value.code)
        if path and path[1] in lifted.outer_names:
            lifted.paths[value.code] = value


def vector_scope(reader: Reader) -> None:
    frame, start, place = reader.frame, reader.position, reader.place
    reader.take()
    if frame.in_vector:
        statements.statement(reader)
        return
    lifted = frame.lifted = Lifted(start, {*frame.names, "self"})
    outer = frame.jumps, frame.writes
    frame.in_vector, frame.jumps, frame.writes = True, [], set()
    try:
        with reader.block() as lines:
            statements.statement(reader)
    finally:
        writes = frame.writes
        frame.in_vector, frame.lifted, frame.jumps, frame.writes = False, None, outer[0], outer[1] | writes
    arguments, prologue = _variables(reader, lifted)
    lines = _with_fields_as_parameters(reader, lifted, lines, writes, arguments)
    used = words(lines)
    arguments = {name: code for name, code in arguments.items() if name in used}
    arguments |= {
        name: name for name in sorted(used & lifted.outer_names) if name not in arguments and name not in prologue
    }
    if any(own is variable and conversions.is_memory(bare(own.type)) for variable, own in lifted.copies.items()):
        _box_pointers(lifted, arguments, prologue)
    if start not in frame.notes.kept:
        frame.notes.kept[start] = reader.unit.module.reserve(f"{frame.name}_vector")
    name = frame.notes.kept[start]
    head = [Line("@ac.vector_function"), Line(f"def {name}({', '.join(arguments)}):", place)]
    body = [*(Line(text, place) for variable, text in prologue.items() if variable in used), *lines]
    reader.unit.module.definitions[name] = Definition([*head, *indented(body)])
    reader.emit(f"{name}({', '.join(arguments.values())})", place)


def _variables(reader: Reader, lifted: Lifted) -> tuple[dict[str, str], dict[str, str]]:
    """The argument for each outer variable, and the lines that set up the block's own versions."""
    frame, arguments, prologue = reader.frame, {}, {}
    for variable, own in lifted.copies.items():
        name = variable.name
        if is_register(bare(variable.type)) and variable.is_bare:
            prologue[name] = f"{name} = {initialisers.default_value(reader, bare(variable.type), name).code}"
            continue
        arguments[name] = f"{name}.value" if variable.is_boxed and own is not variable else name
        if own is variable:
            continue
        if own.is_boxed:
            prologue[name] = f"{name} = c.Box({name})"
        if frame.notes.holds("written", own.key):
            frame.notes.learn("written", variable.key)
            variable.scope_writes.append((lifted.start, frame.branches))
            is_repeated = len(frame.jumps) > variable.loop_depth and variable not in lifted.assigned_first
            if is_repeated or isinstance(variable.type, Reference):
                frame.notes.learn("shared", variable.key, lifted.start)
    return arguments, prologue


def _with_fields_as_parameters(
    reader: Reader, lifted: Lifted, lines: list[Line], writes: set[Any], arguments: dict[str, str]
) -> list[Line]:
    taken = words(lines) | lifted.outer_names
    for path in sorted(lifted.paths, key=len, reverse=True):
        if not lifted.paths[path].reads & writes - {"memory"}:
            name = fresh_name(path.rpartition(".")[2], taken, arguments, reader.unit.module.names)
            pattern = re.compile(rf"(?<![\w.]){re.escape(path)}(?!\w)")
            lines = [line._replace(text=pattern.sub(name, line.text)) for line in lines]
            arguments[name] = path
    return lines


def _box_pointers(lifted: Lifted, arguments: dict[str, str], prologue: dict[str, str]) -> None:
    """A pointer that leaves the block must be a real one, so none may arrive as a parameter of the trace."""
    pointers = {
        variable.name
        for variable, own in lifted.copies.items()
        if own is not variable and conversions.is_memory(bare(own.type))
    }
    for name in pointers & arguments.keys():
        arguments[name] = f"c.Box({arguments[name]})"
        if prologue.pop(name, None) is None:
            prologue[name] = f"{name} = {name}.value"
