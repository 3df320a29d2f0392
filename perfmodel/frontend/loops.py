"""Loops and switches. A loop that counts up to a fixed bound becomes a `range`, or a hardware loop."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from perfmodel.frontend import arithmetic, classes, conversions, expressions, initialisers, names, operators, statements
from perfmodel.frontend.context import Reader
from perfmodel.frontend.ctype import (
    BOOL,
    BRACES,
    INT,
    LONG,
    Arithmetic,
    Array,
    Class,
    Enumeration,
    Reference,
    bare,
    is_builtin,
    is_integer,
)
from perfmodel.frontend.entities import Variable
from perfmodel.frontend.output import Line, indented
from perfmodel.frontend.values import EFFECTS, MEMORY, Value, literal


@dataclass
class Jump:
    """A loop or a switch. `continue` is written as a mark until the loop's form is known."""

    is_switch: bool = False
    writes: set[Any] = field(default_factory=set)

    @property
    def mark(self) -> str:
        return f"<continue {id(self)}>"


@contextmanager
def _inside(reader: Reader, jump: Jump) -> Iterator[Jump]:
    frame = reader.frame
    outer, frame.writes = frame.writes, set()
    frame.jumps.append(jump)
    try:
        yield jump
    finally:
        frame.jumps.pop()
        jump.writes, frame.writes = frame.writes, outer | frame.writes


def _replaced(lines: list[Line], mark: str, replacement: list[Line]) -> list[Line]:
    result = []
    for line in lines:
        margin, found, _ = line.text.partition(mark)
        result += [Line(margin + new.text, new.place) for new in replacement] if found else [line]
    return result


def _leave_unless(reader: Reader) -> list[Line]:
    place = reader.place
    with reader.block() as lines:
        stops = operators.negation(reader, statements.test(reader))
        names_declared = reader.scope.names
    reader.scope.names.update(names_declared)
    if stops.number is not None:
        return [*lines, *[Line("break", place)] * stops.number]
    return [*lines, Line(f"if {stops.code}:", place), Line("    break")]


def _general(reader: Reader, place: str, jump: Jump, before: list[Line], body: list[Line], after: list[Line]) -> None:
    reader.emit("for _ in c.trips():", place)
    reader.frame.lines += indented([*before, *_replaced(body, jump.mark, [*after, Line("continue")]), *after])


def _while(reader: Reader) -> None:
    place = reader.place
    reader.position += 2
    with _inside(reader, Jump()) as jump, reader.block():
        test = _leave_unless(reader)
        reader.expect(")")
        body = statements.nested(reader)
    _general(reader, place, jump, test, body, [])


def _do(reader: Reader) -> None:
    place = reader.place
    reader.take()
    with _inside(reader, Jump()) as jump:
        body = statements.nested(reader)
        reader.expect("while")
        reader.expect("(")
        test = _leave_unless(reader)
    reader.expect(")")
    reader.expect(";")
    is_macro_body = [line.text for line in test] == ["break"] and not any(
        line.text.strip() in ("break", jump.mark) for line in body
    )
    if is_macro_body:
        reader.frame.lines += body
    else:
        _general(reader, place, jump, [], body, test)


@dataclass
class _Counting:
    variable: Variable
    first: Value
    end: Value
    step: Value


def _counting(reader: Reader, start: int, condition: int, increment: int) -> _Counting | None:
    """The parts of `T i = first; i < end; i += step`, if the loop has that form."""
    texts, name = reader.texts, reader.texts[condition]
    variable = reader.scope.names.get(name)
    if (
        not isinstance(variable, Variable)
        or len(reader.scope.names) != 1
        or variable.is_boxed
        or not is_integer(variable.type)
    ):
        return None
    closing = reader.tokens.partner[start - 1]
    words, kind = texts[increment:closing], variable.type
    assert isinstance(kind, Arithmetic)
    if texts[condition + 1] not in ("<", "<=") or len(reader.frame.lines) != 1 or kind is BOOL:
        return None
    if words in ([name, "++"], ["++", name]):
        step = literal(1, INT)
    elif words[:2] == [name, "+="] and reader.tokens.find(increment, ",") == closing:
        step = expressions.assignment(reader.at(increment + 2))
    elif words[:4] == [name, "=", name, "+"] and len(words) == 5:
        step = expressions.assignment(reader.at(increment + 4))
    else:
        return None
    inner = reader.at(condition + 2)
    end = expressions.operand_of_comparison(inner)
    if inner.position != increment - 1 or not is_integer(end.type) or not is_integer(step.type):
        return None
    first = variable.first
    shared = arithmetic.common(kind, arithmetic.numeric(reader, end))
    if not shared.signed and first.bounds[0] < 0 or step.number is not None and step.number <= 0:
        return None
    end = arithmetic.convert(reader, end, shared)
    if texts[condition + 1] == "<=":
        end = arithmetic.binary(reader, "+", replace(end.as_type(LONG), known_bounds=end.bounds), literal(1, LONG))
    return _Counting(variable, first, end, step)


def _is_fixed(reader: Reader, value: Value, writes: set[Any]) -> bool:
    """Whether a loop that writes these things leaves the value as it is."""
    if value.has_effects or value.reads & writes - {MEMORY}:
        return False
    if reader.frame.in_vector:  # the compiler needs its trip count in advance, too
        return True

    def has_address(things: Set[Any]) -> bool:
        return any(thing.is_boxed if isinstance(thing, Variable) else thing != EFFECTS for thing in things)

    return not (MEMORY in value.reads and has_address(writes)) and not (MEMORY in writes and has_address(value.reads))


def _counted_head(reader: Reader, loop: _Counting) -> list[str]:
    name, first, end, step = loop.variable.name, loop.first, loop.end, loop.step
    highest = Value("", loop.variable.type).bounds[1]
    is_plain = first.number == 0 and step.number == 1
    if reader.frame.in_vector:
        if is_plain:
            return [f"for {name} in reg.loop({end.code if end.bounds[0] >= 0 else f'max({end.code}, 0)'}):"]
        return [f"for {name} in c.hardware_steps({first.code}, {end.code}, {step.code}):"]
    may_wrap = end.bounds[1] + (step.bounds[1] if highest < 1 << 32 else 0) - 1 > highest
    if is_plain and end.bounds[1] < 1 << 16 and not may_wrap:
        return [f"for {name} in range({end.code}):"]
    extra = f", {step.code}, {highest}" if may_wrap else f", {step.code}" if step.number != 1 else ""
    return [f"for {name} in c.steps({first.code}, {end.code}{extra}):"]


def _for(reader: Reader) -> None:
    frame, tokens, place = reader.frame, reader.tokens, reader.place
    reader.take()
    reader.expect("(")
    start, closing = reader.position, tokens.partner[reader.position - 1]
    frame.depends_on_mode = True
    with reader.block() as lines:
        if tokens.find(start, ";") == closing:
            _over_array(reader, place)
        else:
            _three_parts(reader, start, closing, place)
    frame.lines += lines


def _three_parts(reader: Reader, start: int, closing: int, place: str) -> None:
    frame = reader.frame
    statements.simple(reader)
    reader.expect(";")
    condition, increment = reader.position, reader.tokens.find(reader.position, ";") + 1
    for variable in reader.scope.names.values():
        if isinstance(variable, Variable):
            variable.bounds = None
            frame.notes.assumed_false.discard(("written", variable.key))
    loop = _counting(reader, start, condition, increment)
    with _inside(reader, Jump()) as whole:
        test = _leave_unless(reader) if reader.text != ";" else []
        with reader.block() as step:
            reader.position = increment
            if increment < closing:
                statements.simple(reader)
        reader.expect(")")
        if loop and not frame.notes.holds("irregular", start):
            loop.variable.bounds = (
                loop.first.bounds[0],
                max(min(loop.end.bounds[1] - 1, Value("", loop.variable.type).bounds[1]), loop.first.bounds[0]),
            )
        frame.jumps.pop()
        try:
            with _inside(reader, Jump()) as jump:
                body = statements.nested(reader)
        finally:
            frame.jumps.append(whole)
    if (
        loop
        and loop.variable not in jump.writes
        and _is_fixed(reader, loop.end, whole.writes)
        and _is_fixed(reader, loop.step, whole.writes)
    ):
        frame.lines[:] = [Line(text, frame.lines[0].place) for text in _counted_head(reader, loop)]
        frame.lines += indented(_replaced(body, jump.mark, [Line("continue")]))
    else:
        frame.notes.learn("irregular", start)
        _general(reader, place, jump, test, body, step)


def _over_array(reader: Reader, place: str) -> None:
    key = reader.position
    name, kind = names.read_declarator(reader, names.read_specifiers(reader)[0])
    reader.expect(":")
    array = expressions.list_element(reader)[0]
    reader.expect(")")
    if isinstance(array.type, Class) and is_builtin(array.type, "array"):
        classes.members(reader, array.type)
        array = classes.field_value(reader, array, array.type.fields[0])
    if array.type is BRACES and array.items:
        array = initialisers.from_braces(reader, Array(array.items[0][1].type, None), array)
    if not isinstance(array.type, Array) or array.type.length is None:
        raise reader.refuse(f"a range-based for over {array.type} is not supported; it works on arrays")
    index = Value(reader.local_name("position"), INT, known_bounds=(0, array.type.length - 1))
    element = operators.subscript(reader, array, index)
    kind = initialisers.deduced(reader, kind, element)
    reader.emit(f"for {index.code} in range({array.type.length}):", place)
    with _inside(reader, Jump()) as jump, reader.block() as lines:
        value = element if isinstance(kind, Reference) else initialisers.initial_value(reader, bare(kind), element)
        statements.declare(reader, name, kind, value, key, place)
        lines += statements.nested(reader)
    reader.frame.lines += indented(_replaced(lines, jump.mark, [Line("continue")]))


def _jump(reader: Reader) -> None:
    place, word = reader.place, reader.take()
    targets = [jump for jump in reader.frame.jumps if word == "break" or not jump.is_switch]
    if not targets:
        raise reader.refuse(f"'{word}' is outside any loop")
    reader.emit(word if word == "break" else targets[-1].mark, place)
    reader.expect(";")


def _switch(reader: Reader) -> None:
    place = reader.place
    reader.take()
    with reader.block() as lines:
        statements.open_head(reader)
        subject = expressions.expression(reader)
        reader.expect(")")
        held = Value(reader.local_name("case"), subject.type)
        reader.emit(f"{held.code} = {subject.code}", place)
        with _inside(reader, Jump(is_switch=True)):
            sections = _sections(reader, held)
        lines += _switch_lines(reader, held, sections, place)
    reader.frame.lines += lines


def _sections(reader: Reader, subject: Value) -> list[tuple[list[str | None], list[Line]]]:
    """Each run of statements with its labels. None is `default`."""
    frame, sections = reader.frame, []
    reader.expect("{")
    outer = frame.lines
    try:
        while not reader.accept("}"):
            labels: list[str | None] = []
            while reader.text in ("case", "default"):
                is_default = reader.take() == "default"
                label = None if is_default else expressions.conditional(reader)
                if label is not None and not isinstance(subject.type, Enumeration):
                    label = conversions.cast(reader, label, arithmetic.promoted(arithmetic.numeric(reader, subject)))
                labels.append(None if label is None else label.code)
                reader.expect(":")
            frame.lines = []
            while reader.text not in ("case", "default", "}"):
                statements.statement(reader)
            sections.append((labels, frame.lines))
    finally:
        frame.lines = outer
    return sections


def _switch_lines(
    reader: Reader, subject: Value, sections: list[tuple[list[str | None], list[Line]]], place: str
) -> list[Line]:
    def matches(labels: list[str | None]) -> str:
        return " or ".join(f"{subject.code} == {label}" for label in labels) or "False"

    def leaves(lines: list[Line]) -> bool:
        return bool(lines) and lines[-1].text.startswith(("break", "return", "<continue"))

    bodies = [lines[:-1] if lines and lines[-1].text == "break" else lines for _, lines in sections]
    if all(leaves(lines) for _, lines in sections[:-1]) and not any(
        line.text.strip() == "break" for body in bodies for line in body
    ):
        chain = next((body for (labels, _), body in zip(sections, bodies, strict=True) if None in labels), [])
        for (labels, _), body in reversed(list(zip(sections, bodies, strict=True))):
            chain = chain if None in labels else statements.branch(matches(labels), place, body, chain)
        return chain
    # Control falls through or leaves early, so the sections run in a loop of one trip, from the one that matches.
    start = str(next((number for number, (labels, _) in enumerate(sections) if None in labels), len(sections)))
    for number, (labels, _) in enumerate(sections):
        start = start if None in labels else f"{number} if {matches(labels)} else {start}"
    body = [
        line
        for number, (_, lines) in enumerate(sections)
        for line in statements.branch(f"{subject.code} <= {number}", place, lines, [])
    ]
    after = []
    for loop in [jump for jump in reader.frame.jumps if not jump.is_switch][-1:]:
        if any(loop.mark in line.text for line in body):
            body = _replaced(body, loop.mark, [Line(f"{subject.code} = None"), Line("break")])
            after = [Line(f"if {subject.code} is None:"), Line(f"    {loop.mark}")]
    return [Line(f"{subject.code} = {start}", place), Line("for _ in range(1):"), *indented(body), *after]


STATEMENTS: dict[str, Callable[[Reader], None]] = {
    "for": _for,
    "while": _while,
    "do": _do,
    "switch": _switch,
    "break": _jump,
    "continue": _jump,
}
