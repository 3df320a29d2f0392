"""The kernel's entry: which function it is, and how a launch's arguments reach it."""

from __future__ import annotations

from typing import Any

from perfmodel.frontend import calls, classes, conversions, declarations, templates
from perfmodel.frontend.context import Reader, Refusal, Unit
from perfmodel.frontend.ctype import Pointer, bare
from perfmodel.frontend.entities import Function, Scope, Variable
from perfmodel.model.errors import InputError, unknown_name


def find(unit: Unit, wanted: str | None, path: str) -> calls.Candidate:
    kernels = list(dict.fromkeys(function.name for function in unit.entries if "__global__" in function.specifiers))
    if wanted is None:
        if len(kernels) != 1:
            found = f"several kernels: {', '.join(kernels)}" if kernels else "no __global__ function"
            raise InputError(f"{path} has {found}; name the entry with --entry, or entry= in Python")
        wanted = kernels[0]
    name, bracket, rest = wanted.partition("<")
    short = name.strip().rpartition("::")[2]
    matching = [function for function in unit.entries if function.name == short and function.specialised_for is None]
    matching = [function for function in matching if "__global__" in function.specifiers] or matching
    if not matching:
        raise unknown_name("entry", name, kernels)
    function = matching[0]
    reader = Reader(unit, unit.tokens.snippet(bracket + rest or "<>", "<entry>"), function.scope)
    try:
        written = _launched_with(unit, function) if function.template and not bracket else None
        written = templates.read_arguments(reader) if written is None else written
        bound = templates.bind(reader, short, function.template or (), function.scope, written)
    except Refusal as refusal:
        example = f"{short}<{', '.join(parameter.name for parameter in function.template or ())}>"
        raise InputError(f"{refusal.message}. Give the entry with its template arguments, as in '{example}'") from None
    return calls.signature(reader, function, bound)


def _launched_with(unit: Unit, kernel: Function) -> list[Any] | None:
    """The template arguments in the host's `kernel<...><<<...>>>`, if all its launches agree."""
    tokens, texts, found = unit.tokens, unit.tokens.texts, []
    for host in unit.entries:
        assert host.body is not None
        reader = Reader(unit, host.body, Scope(host.scope))
        for position in range(host.body, tokens.after(host.body)):
            reader.position = position
            try:
                if texts[position] in ("constexpr", "const", "using") and texts[position - 1] in (";", "{", "}"):
                    declarations.index_one(reader)
                elif texts[position] == kernel.name and texts[position + 1] == "<":
                    found.append(templates.read_arguments(reader.at(position + 1)))
            except Refusal:
                if texts[position] == kernel.name:
                    return None
    return found[0] if found and all(other == found[0] for other in found) else None


def accept_argument(reader: Reader, parameter: Variable, place: str) -> None:
    kind, name = bare(parameter.type), parameter.name
    try:
        if isinstance(kind, Pointer) and conversions.is_memory(kind):
            dtype = conversions.dtype_code(reader, kind.target)
            code = f'c.gm_argument({name}, "{name}"{"" if dtype == "ac.uint8" else f", {dtype}"})'
        else:
            form = classes.tiling_form(reader, kind.target if isinstance(kind, Pointer) else kind)
            code = f'c.argument({name}, "{name}", {form})'
    except Refusal as refusal:
        reader.frame.refusals.append(refusal)
        return
    reader.emit(f"{name} = {code}", place)
