"""Indexes the declarations of a namespace or a class by name, without reading types or bodies."""

from __future__ import annotations

import ast
import re
from dataclasses import replace
from typing import Any

from perfmodel.frontend import arithmetic, expressions, names, variables
from perfmodel.frontend.context import MALFORMED, Reader, Refusal
from perfmodel.frontend.ctype import INT, LONG, UINT, ULONG, Arithmetic, Class, Enumeration, bare
from perfmodel.frontend.entities import (
    CONSTRUCTOR,
    CONVERSION,
    DESTRUCTOR,
    Alias,
    ClassDefinition,
    ClassTemplate,
    Field,
    Function,
    Global,
    Parameters,
    Scope,
    TemplateParameter,
)
from perfmodel.frontend.tokens import END
from perfmodel.frontend.values import Value, literal

CLASS_KEYS = ("struct", "class", "union")


def index_all(reader: Reader) -> None:
    """Up to the closing brace or the end. What cannot be read is passed over: it matters only if it is used."""
    while reader.text not in ("}", END):
        start = reader.position
        try:
            index_one(reader)
        except (Refusal, *MALFORMED):
            end = reader.tokens.find(start, ";", "{")
            reader.position = max(end if reader.texts[end] in ("}", END) else reader.tokens.after(end), start + 1)


def index_one(reader: Reader) -> None:
    heads: list[Parameters] = []
    while reader.text == "template" and reader.peek() == "<":
        heads.append(template_parameters(reader))
    template, text = heads[-1] if heads else None, reader.text
    if text == ";":
        reader.take()
    elif text in ("public", "private", "protected"):
        reader.position += 2
    elif text == "namespace" or (text == "inline" and reader.peek() == "namespace"):
        _namespace(reader)
    elif text == "extern" and reader.peek().startswith('"'):
        reader.position += 2
        if reader.accept("{"):
            index_all(reader)
            reader.expect("}")
    elif text == "using":
        _using(reader, template)
    elif text == "__default_tiling":
        reader.unit.default_tiling = reader.position + 2
        reader.position = reader.tokens.after(reader.position + 1)
    elif text in ("static_assert", "template") or (text == "friend" and reader.peek() in CLASS_KEYS):
        reader.position = reader.tokens.find(reader.position, ";")
    else:
        _declaration(reader, heads)


def template_parameters(reader: Reader) -> Parameters:
    tokens, texts = reader.tokens, reader.texts
    reader.accept("template")
    end = tokens.angle_end(reader.position)
    if end is None:
        raise reader.refuse("a template's parameters are not closed")
    parameters = []
    for start, stop in tokens.split(reader.position + 1, end - 1):
        equals = min(tokens.find(start, "=", ">", angles=True), stop)
        words = [word for word in texts[start:equals] if word != "..."]
        is_type = words[0] == "template" or (words[0] in ("typename", "class") and len(words) <= 2)
        is_named = len(words) > 1 and words[-1].isidentifier() and words[-2] != "::" and words[-1] != "class"
        name = words[-1] if is_named else f"(parameter {start})"
        if pointer := re.search(r"\( (?:[^()]* :: )?[*&] (\w+) \) \(", " ".join(words)):  # to a function or a method
            name = pointer[1]
        is_pack = "..." in texts[equals - 2 : equals]
        parameters.append(
            TemplateParameter(
                name, None if is_type else start, equals + 1 if equals < stop else None, is_pack, words[0] == "template"
            )
        )
    reader.position = end
    return tuple(parameters)


def _namespace(reader: Reader) -> None:
    is_inline, scope = reader.accept("inline"), reader.scope
    reader.take()
    if reader.peek() == "=":
        name = reader.take()
        reader.take()
        scope.names[name] = names.read_name(reader)
        return
    while reader.text != "{":
        name, outer = reader.take(), scope
        if not isinstance(outer.names.get(name), Scope):
            outer.names[name] = Scope(outer, name)
        scope = outer.names[name]
        if is_inline:
            outer.directives.append((scope, 0))
        reader.accept("::")
    index_all(reader.at(reader.position + 1, scope))
    reader.skip()


def _using(reader: Reader, template: Parameters | None) -> None:
    scope, end = reader.scope, reader.tokens.find(reader.position, ";")
    reader.take()
    if reader.accept("namespace"):
        try:
            if isinstance(namespace := names.read_name(reader), Scope):
                scope.directives.append((namespace, end))
        except Refusal:
            pass  # a namespace of the host or of a library; its names are refused where they are used
    elif reader.peek() == "=":
        if defines_type(defined := reader.at(reader.position + 2)) and "{" in reader.texts[reader.position : end]:
            define_type(defined)
        scope.names[reader.text] = Alias(reader.text, scope, reader.position + 2, template=template)
    else:
        name = reader.texts[end - 1]
        reader.accept("typename")
        entity = names.read_name(reader, instantiate=False)
        if scope.owner and entity in scope.owner.bases:
            name, entity = CONSTRUCTOR, entity.scope.names.get(CONSTRUCTOR, [])
        if isinstance(entity, names.Overloads):
            entity = entity.functions
        is_overload = isinstance(entity, list) and isinstance(scope.names.get(name, []), list)
        scope.names[name] = [*scope.names.get(name, []), *entity] if is_overload else entity
    reader.position = end


def _binding(reader: Reader) -> str | None:
    """In the built-in headers, `= "..."` gives the Python that a declaration stands for."""
    if reader.text == "=" and reader.peek().startswith('"') and reader.position < reader.unit.builtin_end:
        reader.position += 2
        return str(ast.literal_eval(reader.peek(-1)))
    return None


def defines_type(reader: Reader) -> bool:
    """Whether a class or an enumeration is defined or announced here, as opposed to just named."""
    if reader.text not in (*CLASS_KEYS, "enum"):
        return False
    end = reader.tokens.find(reader.position, "{", ";", "(", ":", "=", angles=True)
    words = reader.texts[reader.position + 1 : end]
    is_plain = len([word for word in words if word not in (*CLASS_KEYS, "final")]) <= 1 or "<" in words or "::" in words
    return is_plain and reader.texts[end] != "("


def define_type(reader: Reader, template: Parameters | None = None) -> None:
    if reader.text == "enum":
        _enumeration(reader)
        return
    key, scope = reader.position, reader.scope
    is_union = reader.take() == "union"
    name = reader.take() if reader.text.isidentifier() else ""
    while reader.accept("::"):
        scope, name = names.scope_of(reader, scope.lookup(name)), reader.take()
    arguments = reader.position if reader.text == "<" else None
    if arguments is not None:
        reader.position = reader.tokens.angle_end(arguments) or arguments
    reader.accept("final")
    binding = _binding(reader)
    head, is_builtin = reader.position, key < reader.unit.builtin_end
    reader.position = reader.tokens.find(head, "{", ";")
    definition = None
    if reader.text == "{":
        definition = ClassDefinition(scope, head, is_builtin, is_union, binding, template or (), arguments)
        reader.skip()
    known = scope.names.get(name) if arguments is None else scope.lookup(name)
    if template is None:
        if not isinstance(known, Class) or (known.definition and definition) or not name:
            known = scope.names[name] = Class(name or "Unnamed", None)
        known.definition = definition or known.definition
        reader.scope.defined[key] = known
        return
    if not isinstance(known, ClassTemplate) or (arguments is None and known.primary and definition):
        known = scope.names[name] = ClassTemplate(name, scope, template)
    if definition and arguments is not None:
        known.specialisations.append(definition)
    elif definition:
        known.primary = definition
        known.parameters = tuple(
            replace(own, default=own.default or earlier.default)
            for own, earlier in zip(template, known.parameters, strict=False)
        )


def _enumeration(reader: Reader) -> None:
    key, scope = reader.position, reader.scope
    reader.take()
    is_scoped = reader.accept("class") or reader.accept("struct")
    name = reader.take() if reader.text.isidentifier() else ""
    underlying = bare(names.read_type(reader)) if reader.accept(":") else None
    stated = underlying if isinstance(underlying, Arithmetic) else None
    kind = Enumeration(name, Scope(scope), stated or INT, is_scoped, _binding(reader))
    scope.names[name] = scope.defined[key] = kind
    if reader.text != "{":
        return
    inner, number = reader.at(reader.position + 1, kind.scope), 0
    reader.skip()
    while inner.text != "}":
        member, place = inner.take(), inner.place
        if inner.accept("="):
            number = arithmetic.whole_constant(inner, expressions.conditional(inner))
        if not stated and not kind.underlying.bounds[0] <= number <= kind.underlying.bounds[1]:
            kind.underlying = next(
                wider for wider in (UINT, LONG, ULONG) if wider.bounds[0] <= number <= wider.bounds[1]
            )
        wanted = f"{name}_{member}" if is_scoped else member
        kind.scope.names[member] = variables.named_constant(reader, wanted, literal(number, kind), place)
        number += 1
        inner.accept(",")
    if not is_scoped:
        scope.names.update(kind.scope.names)


def _declaration(reader: Reader, heads: list[Parameters]) -> None:
    start, tokens, texts = reader.position, reader.tokens, reader.texts
    template = heads[-1] if heads else None
    while reader.text in names.SPECIFIERS:
        reader.take()
    if defines_type(reader):
        key = reader.position
        define_type(reader, template)
        if reader.accept(";"):
            if texts[key + 1] == "{" and texts[key] != "enum" and reader.scope.owner:
                reader.scope.owner.fields.append(Field("", reader.scope, key))
            return
    stop = tokens.find(reader.position, "(", "=", "{", ";", "[", ",", ":", "operator", angles=True)
    while texts[stop] == "(" and texts[stop - 1] == "decltype":
        stop = tokens.find(tokens.after(stop), "(", "=", "{", ";", "[", ",", ":", "operator", angles=True)
    is_call = texts[stop] == "(" and (texts[stop + 1][0] in '0123456789"-' or texts[stop + 1] in ("true", "false"))
    if texts[stop] == "(" and texts[tokens.after(stop)] == ";" and reader.scope.namespace is not None:
        is_call |= isinstance(reader.scope.lookup(texts[stop + 1]), Global | Value) and stop > start + 1
    if texts[stop] == "operator" or (texts[stop] == "(" and not is_call):
        _function(reader, start, stop, heads)
    else:
        _variables(reader, start, stop, template)


def _name_before(reader: Reader, start: int, stop: int) -> list[tuple[int, int | None]]:
    """The parts of the qualified name that ends at `stop`: each one's position and that of its arguments."""
    parts: list[tuple[int, int | None]] = []
    position, texts = start, reader.texts
    while position < stop:
        following = reader.tokens.after(position)
        if texts[position].isidentifier():
            continues = position > start and (
                texts[position - 1] == "::" or texts[position - 2 : position] == ["::", "~"]
            )
            end = reader.tokens.angle_end(following) if texts[following] == "<" and following < stop else None
            parts = [*(parts if continues else []), (position, following if end else None)]
            following = end or following
        position = following
    if not parts:
        raise reader.refuse("a declaration has no name")
    return parts


def _home(reader: Reader, qualifiers: list[tuple[int, int | None]]) -> Any:
    """The namespace, class or class template that a qualified declaration belongs to."""
    home = reader.scope.lookup(reader.texts[qualifiers[0][0]])
    for position, _ in qualifiers[1:]:
        home = names.scope_of(reader, home).member(reader.texts[position])
    if not isinstance(home, Scope | ClassTemplate) and not (isinstance(home, Class) and home.definition):
        raise reader.refuse("a definition belongs to something unknown")
    return home


def _outside(home: Any) -> list[Any]:
    members: list[Any] = (home if isinstance(home, ClassTemplate) else home.definition).outside
    return members


def _function(reader: Reader, start: int, stop: int, heads: list[Parameters]) -> None:
    tokens, texts, scope = reader.tokens, reader.texts, reader.scope
    is_operator = texts[stop] == "operator"
    *qualifiers, (at, arguments) = _name_before(reader, start, stop + is_operator)
    name, opening = texts[at], stop
    if is_operator:
        opening = tokens.find(stop + 3 if texts[stop + 1] == "(" else stop + 1, "(")
        name = CONVERSION if texts[stop + 1].isidentifier() else "".join(texts[stop:opening])
    elif texts[at - 1] == "~":
        name = DESTRUCTOR
    elif name == (texts[qualifiers[-1][0]] if qualifiers else scope.owner and scope.owner.name):
        name = CONSTRUCTOR
    elif at == start:  # the call of a macro that is not defined here
        reader.position = tokens.after(stop)
        if reader.text == "{":
            reader.skip()
        return
    reader.position = tail = tokens.find(tokens.after(opening), "{", ";", ":", "=", angles=True)
    specifiers = {*texts[start:at], *(["const function"] if texts[tokens.after(opening)] == "const" else [])}
    body, binding = tail if reader.text in ("{", ":") else None, _binding(reader)
    if reader.text == ":":
        while reader.text != "{" or texts[reader.position - 1] not in (")", "}", "..."):
            reader.take() if reader.text == END else reader.skip()
    elif reader.accept("="):
        specifiers.add(f"= {reader.take()}")
    reader.skip()
    template = heads[-1] if heads else None
    function = Function(
        name,
        scope,
        start,
        qualifiers[0][0] if qualifiers else at,
        opening,
        body,
        frozenset(specifiers),
        template,
        binding,
    )
    home = _home(reader, qualifiers) if qualifiers else scope
    if isinstance(home, ClassTemplate):
        function.class_template, function.class_arguments = heads[0] if heads else (), qualifiers[-1][1]
        function.template = heads[1] if len(heads) > 1 else None
    if function.template == ():
        function.specialised_for = arguments or opening
    if not isinstance(home, Scope):
        _outside(home).append(function)
        return
    if "friend" in specifiers:
        function.specifiers |= {"static"}
        home = next(outer for outer in scope.chain() if outer.namespace is not None)
    elif qualifiers:
        function.scope = home
    spellings = [name]
    while start < reader.unit.builtin_end and texts[at - 1] == "|":  # one row for a family of calls
        at -= 2
        spellings.append(texts[at])
    for spelling in spellings:
        known = home.names.get(spelling)
        own = replace(function, name=spelling, signatures={}) if len(spellings) > 1 else function
        home.names[spelling] = [*(known if isinstance(known, list) else []), own]
    if body is not None and start >= reader.unit.builtin_end and scope.namespace is not None:
        reader.unit.entries.append(function)


def _end_of_declarator(reader: Reader, position: int) -> int:
    """A `<` after a plain variable compares. After any other name it opens arguments, which may hold commas."""
    while reader.texts[position := reader.tokens.find(position, ",", ";", "<")] == "<":
        before = reader.texts[position - 1]
        entity = reader.scope.lookup(before)
        compares = not before.isidentifier() or (isinstance(entity, Global | Field) and entity.template is None)
        position = (not compares and reader.tokens.angle_end(position)) or position + 1
    return position


def _variables(reader: Reader, start: int, stop: int, template: Parameters | None) -> None:
    tokens, texts, scope = reader.tokens, reader.texts, reader.scope
    end, specifiers = tokens.find(stop, ";"), texts[start:stop]
    declarator = None
    while True:
        *qualifiers, (at, arguments) = _name_before(reader, declarator or reader.position, stop)
        name = texts[at]
        if "typedef" in specifiers:
            if not isinstance(scope.names.get(name), Class | Enumeration):
                scope.names[name] = Alias(name, scope, start, declarator)
        elif scope.owner and "static" not in specifiers:
            scope.names[name] = Field(name, scope, start, declarator)
            scope.owner.fields.append(scope.names[name])
        elif qualifiers:
            if not isinstance(home := _home(reader, qualifiers), Scope):
                _outside(home).append(Global(name, scope, stop))
        elif arguments is not None and isinstance(known := scope.names.get(name), Global):
            known.specialisations.append((Global(name, scope, start, None, template), arguments))
        elif "extern" not in specifiers or name not in scope.names:
            scope.names[name] = Global(name, scope, start, declarator, template)
        declarator = _end_of_declarator(reader, stop) + 1
        if declarator > end:
            break
        stop = tokens.find(declarator, "(", "=", "{", ";", "[", ",", ":")
    reader.position = end + (texts[end] == ";")
