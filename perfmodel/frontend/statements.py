"""Statements and local declarations. A refused statement is recorded, and the rest are still read."""

from __future__ import annotations

from perfmodel.frontend import (
    arithmetic,
    calls,
    classes,
    constructors,
    conversions,
    declarations,
    expressions,
    functions,
    initialisers,
    loops,
    names,
    operators,
    variables,
    vector_scopes,
)
from perfmodel.frontend.context import MALFORMED, Reader, Refusal, UnknownName
from perfmodel.frontend.ctype import (
    INT,
    UNDECLARED,
    VOID,
    Array,
    Class,
    Reference,
    Type,
    bare,
    is_const,
    is_integer,
    is_object,
    is_register,
    qualify,
)
from perfmodel.frontend.entities import Poisoned
from perfmodel.frontend.output import Line, indented
from perfmodel.frontend.values import EFFECTS, Value, literal

_HEADED = ("if", "for", "while", "switch")


def end_of(reader: Reader, position: int) -> int:
    """The position behind the statement that starts here."""
    tokens, text = reader.tokens, reader.texts[position]
    if text == "{":
        return tokens.after(position)
    if text == "__VEC_SCOPE__":
        return end_of(reader, position + 1)
    if text in _HEADED:
        end = end_of(reader, tokens.after(tokens.find(position, "(")))
        return end_of(reader, end + 1) if text == "if" and reader.texts[end] == "else" else end
    end = tokens.find(end_of(reader, position + 1) if text == "do" else position, ";")
    return max(end + (reader.texts[end] == ";"), position + 1)


def block_contents(reader: Reader) -> None:
    end = reader.tokens.partner[reader.position]
    reader.take()
    _sequence(reader, end)
    reader.position = end + 1


def _sequence(reader: Reader, end: int) -> None:
    frame = reader.frame
    while reader.position < end:
        count = len(frame.lines)
        statement(reader)
        last = frame.lines[-1].text if len(frame.lines) > count else ""
        if last.startswith("with c.destroyed_by"):
            with reader.block() as lines:
                _sequence(reader, end)
            frame.lines += indented(lines)
        elif last.partition(" ")[0] == "return":
            break


def nested(reader: Reader) -> list[Line]:
    """The lines of a statement in a scope of its own."""
    with reader.block() as lines:
        block_contents(reader) if reader.text == "{" else statement(reader)
    return lines


def statement(reader: Reader) -> None:
    start = reader.position
    try:
        try:
            _statement(reader)
        except MALFORMED as error:
            message = f"this statement, or a declaration that it uses, is not C++ that can be read ({error!r})"
            raise Refusal(message, reader.tokens.places[start]) from None
    except Refusal as refusal:
        reader.frame.refusals.append(refusal)
        end = end_of(reader, start)
        if reader.texts[start] in _HEADED:
            _list_further_refusals(reader, start, end)
        else:
            _poison(reader, start, end)
        reader.position = end


def _poison(reader: Reader, position: int, end: int) -> None:
    """The variables of a refused declaration are not reported again at each use."""
    while position < end:
        before, text, after = reader.texts[position - 1 : position + 2]
        follows_type = before.isidentifier() or before in (">", "*", "&", ",")
        if text.isidentifier() and follows_type and after in ("=", ";", "(", "{", "[", ",") and before != "return":
            reader.scope.names.setdefault(text, Poisoned)
        position = reader.tokens.after(position)


def _list_further_refusals(reader: Reader, start: int, end: int) -> None:
    """Reads the statements under a head that was refused."""
    head = reader.tokens.find(start, "(")
    if reader.texts[start + 1] == "constexpr" or reader.texts[start] == "switch":
        return
    reader.frame.jumps.append(loops.Jump())
    with reader.block():
        _poison(reader, head + 1, reader.tokens.find(head + 1, ";") if reader.texts[start] == "for" else head)
        reader.position = reader.tokens.after(head)
        nested(reader)
        if reader.position < end and reader.accept("else"):
            nested(reader)
    reader.frame.jumps.pop()


def _statement(reader: Reader) -> None:
    text = reader.text
    if text == "{":
        reader.frame.lines.extend(nested(reader))
    elif text == "if":
        with reader.block() as lines:
            _if(reader)
        reader.frame.lines += lines
    elif text in loops.STATEMENTS:
        loops.STATEMENTS[text](reader)
    elif text == "return":
        _return(reader)
    elif text == "__VEC_SCOPE__":
        vector_scopes.vector_scope(reader)
    elif text == "static_assert":
        _static_assert(reader)
    elif text == "__named_tiling":
        reader.position = end_of(reader, reader.position)
    elif text in ("using", "typedef", "namespace", "__default_tiling"):
        declarations.index_one(reader)
    elif text == "__tiling_struct":
        _default_tiling(reader)
    else:
        simple(reader)
        reader.expect(";")


def simple(reader: Reader) -> None:
    """A declaration or an expression, without its semicolon."""
    place = reader.place
    if reader.text == ";":
        return
    if is_declaration(reader):
        declaration(reader)
    else:
        discard(reader, expressions.expression(reader), place)


def discard(reader: Reader, value: Value, place: str) -> None:
    if value.has_effects and value.code != "None":
        for text in (value.statement or value.code).splitlines():
            reader.emit(text, place)


def is_declaration(reader: Reader) -> bool:
    if reader.text in names.SPECIFIERS or declarations.defines_type(reader):
        return True
    if not names.starts_type(reader):
        return False
    inner = reader.at(reader.position)
    names.read_specifiers(inner)
    return inner.text != "{" and (
        inner.text != "(" or inner.peek() in ("&", "*") and inner.peek(3) == ")" and inner.peek(4) == "["
    )


def _default_tiling(reader: Reader) -> None:
    """`__tiling_struct;` names, as `__Tiling`, the struct that GET_TILING_DATA reads."""
    reader.position += 2
    position, kind = reader.unit.default_tiling, UNDECLARED
    try:
        reader.scope.names["__Tiling"] = kind if position is None else names.read_type(reader.at(position))
    except UnknownName:
        reader.scope.names["__Tiling"] = kind


def declaration(reader: Reader) -> Value | None:
    """Returns the last variable that it declares."""
    head = reader.at(reader.position)
    while head.text in names.SPECIFIERS:
        head.take()
    if declarations.defines_type(head):
        names.declare_local_type(head)
    base, specifiers = names.read_specifiers(reader)
    if reader.text == ";":
        return None
    while True:
        key, place = reader.position, reader.place
        if "[" in (reader.text, reader.peek() if reader.text in ("&", "&&") else ""):
            _structured_binding(reader, Reference(base) if reader.text != "[" else base, place)
            return None
        name, kind = names.read_declarator(reader, base)
        if not name:
            raise reader.refuse("this declaration names no variable")
        kind = qualify(kind, "constexpr" in specifiers)
        if "static" in specifiers:
            reader.scope.names[name] = static = variables.static_value(reader, name, kind)
            reader.frame.writes |= set() if static.is_constant else {EFFECTS}
        else:
            is_bare = reader.text in (";", ",")
            declare(reader, name, *initialisers.read_initialiser(reader, kind, name), key, place, is_bare=is_bare)
        if not reader.accept(","):
            entity = reader.scope.names[name]
            return entity if isinstance(entity, Value) else variables.local_value(reader, entity)


def _structured_binding(reader: Reader, kind: Type, place: str) -> None:
    opening = reader.tokens.find(reader.position, "[")
    reader.position = reader.tokens.after(opening)
    parts = reader.texts[opening + 1 : reader.position - 1 : 2]
    bound, value = initialisers.read_initialiser(reader, Reference(bare(kind)), "parts")
    if not isinstance(kind, Reference):
        bound, value = value.type, initialisers.initial_value(reader, value.type, value)
    declare(reader, "(parts)", bound, value, opening, place)
    entity = reader.scope.names["(parts)"]
    whole = entity if isinstance(entity, Value) else variables.local_value(reader, entity)
    if isinstance(whole.type, Class):
        values = [classes.field_value(reader, whole, member) for member in classes.all_fields(whole.type)]
    else:
        values = [operators.subscript(reader, whole, literal(index, INT)) for index in range(len(parts))]
    if len(values) != len(parts):
        raise reader.refuse(f"{whole.type} has {len(values)} parts, not {len(parts)}")
    reader.scope.names.update(zip(parts, values, strict=True))


def declare(
    reader: Reader, name: str, kind: Type, value: Value, key: int, place: str, *, is_bare: bool = False
) -> None:
    if is_const(kind) and value.is_constant:
        reader.scope.names[name] = variables.named_constant(reader, name, value.as_type(bare(kind)), place)
        return
    notes = reader.frame.notes
    if isinstance(kind, Reference):
        is_alias = value.is_lvalue and not is_object(value.type)
        if is_alias:
            notes.learn("boxed", key)
        kind, value = (kind, variables.reference_to(reader, value, kind)) if value.is_lvalue else (kind.target, value)
    variable = reader.new_variable(name, kind, key)
    variable.is_bare, variable.first = is_bare, value
    if (
        is_integer(bare(kind))
        and not variable.is_boxed
        and is_integer(value.type)
        and value.bounds != Value("", value.type).bounds
    ):
        variable.bounds = None if notes.holds("written", key) else value.bounds
    is_held = variable.is_boxed and not isinstance(kind, Reference)
    reader.emit(f"{variable.name} = {f'c.Box({value.code})' if is_held else value.code}", place)
    reader.scope.names[name] = variable
    if destructor := constructors.destructor_of(reader, kind):
        if isinstance(kind, Array):
            raise reader.refuse(f"the elements of '{name}' have a destructor, which is not supported")
        instance = functions.instantiate(reader, calls.signature(reader, destructor, {}))
        reader.emit(f"with c.destroyed_by({variable.name}.{instance.name}):", place)


def test(reader: Reader) -> Value:
    value = declaration(reader) if is_declaration(reader) else expressions.expression(reader)
    if value is None:
        raise reader.refuse("expected a condition")
    return conversions.condition(reader, value)


def open_head(reader: Reader) -> None:
    """The parenthesis of an `if` or a `switch`, and the statement that may come before its condition."""
    reader.expect("(")
    if reader.texts[reader.tokens.find(reader.position, ";")] == ";":
        simple(reader)
        reader.expect(";")


def _if(reader: Reader) -> None:
    frame, start, place = reader.frame, reader.position, reader.place
    reader.take()
    is_constexpr = reader.accept("constexpr")
    open_head(reader)
    condition = test(reader)
    reader.expect(")")
    if is_constexpr and condition.number is None:
        raise reader.refuse(f"the condition '{condition.code}' of if constexpr is not a constant")
    arms, branches = [], frame.branches
    for arm in (True, False):
        if not arm and not reader.accept("else"):
            break
        if condition.number is not None and bool(condition.number) != arm:
            reader.position = end_of(reader, reader.position)
            continue
        frame.branches = (*branches, (start, arm))
        arms.append(nested(reader))
    frame.branches = branches
    if condition.number is not None:
        frame.lines += arms[0] if arms else []
    else:
        frame.lines += branch(condition.code, place, arms[0], arms[1] if len(arms) > 1 else [])


def branch(condition: str, place: str, taken: list[Line], otherwise: list[Line]) -> list[Line]:
    lines = [Line(f"if {condition}:", place), *indented(taken)]
    heads = [line.text.partition(" ")[0] for line in otherwise if not line.text.startswith(" ")]
    if heads[:1] == ["if"] and set(heads[1:]) <= {"elif", "else:"}:
        return [*lines, Line(f"el{otherwise[0].text}", otherwise[0].place), *otherwise[1:]]
    return [*lines, Line("else:"), *indented(otherwise)] if otherwise else lines


def _return(reader: Reader) -> None:
    frame, place = reader.frame, reader.place
    reader.take()
    if frame.lifted is not None:
        raise reader.refuse("'return' inside __VEC_SCOPE__ is not supported")
    code = ""
    if reader.text != ";":
        value = initialisers.read_braces(reader) if reader.text == "{" else expressions.expression(reader)
        kind = frame.result = frame.instance.result = initialisers.deduced(reader, frame.result, value)
        is_local = value.variable is not None and not isinstance(value.variable.type, Reference)
        is_local &= not is_register(value.type)  # a parameter that is only read is still the caller's register
        if kind is VOID:
            discard(reader, value, place)
        elif isinstance(kind, Reference) and functions.returns_reference(kind):
            code = variables.reference_to(reader, value, kind).code
        elif isinstance(kind, Reference) or is_local:
            code = conversions.convert(reader, value, kind).code
        else:
            code = initialisers.initial_value(reader, bare(kind), value).code
    reader.emit(f"return {code}".strip(), place)
    reader.expect(";")


def _static_assert(reader: Reader) -> None:
    inner, place = reader.at(reader.position + 2), reader.place
    reader.position = end_of(reader, reader.position)
    if not arithmetic.whole_constant(inner, expressions.conditional(inner)):
        raise Refusal(f"static_assert fails{': ' + inner.peek() if inner.text == ',' else ''}", place)
