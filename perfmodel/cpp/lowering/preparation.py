"""Lets LLVM inline the headers' wrappers and keep variables in values, after marking what that would erase."""

from __future__ import annotations

import re

from perfmodel.cpp.ir.debug_info import DebugInfo
from perfmodel.cpp.ir.module import DEFINITION, NAME, Module, annotated_functions, decoded
from perfmodel.cpp.lowering.scope_copies import with_scope_copies
from perfmodel.cpp.lowering.sites import SourceVariable, is_own
from perfmodel.engine.native.compiler import optimised_text
from perfmodel.model.errors import InputError

UNSET = "@__pm_unset."
"""Followed by a number: bytes that a variable is filled from where it is declared. LLVM cannot see into them, so a load
from them is left wherever the variable's first value can be used."""

_ALLOCATION = re.compile(rf"^  (%{NAME}) = alloca (.*), align \d+$", re.MULTILINE)
_DECLARATION = re.compile(rf"^    #dbg_declare\(ptr (%{NAME}), (!\d+),.*$", re.MULTILINE)
_RETURN = re.compile(r"^  ret ", re.MULTILINE)
_VF_CALL = "_ZN7AscendC7VF_CALLI"
_CALL = re.compile(rf"^  (?:%{NAME} = )?call [^@\n]*@({NAME})\(.*?(, !dbg !\d+)$", re.MULTILINE)
_SCOPE_EDGES = ("void @__pm_enter_scope()", "void @__pm_leave_scope()")
_HELPERS = "declare void @__pm_keep(ptr)\ndeclare void @__pm_enter_function()\ndeclare void @__pm_leave_function()\n"
_LONGEST_INLINED = 80
_MEMCPY = "@llvm.memcpy.p0.p0.i64"
_PASSES = (
    *("sroa", "always_inliner", "global_dead_code_eliminate", "sroa", "aggressive_dce"),
    # The device's compiler inlines everything, so it never loads a value that is only handed down to a parameter
    # that nothing uses. Each round follows such a value through one more call.
    *("dead_arg_elimination", "aggressive_dce") * 3,
)


class _Marker:
    def __init__(self, text: str) -> None:
        self._module, self._info = Module(text), DebugInfo(text)
        self._vector_functions = annotated_functions(text, "pm.vector_function")
        self.variables: list[SourceVariable] = []
        self.sizes: list[int] = []

    def function(self, match: re.Match[str]) -> str:
        heading, name, body = match.groups()
        body = with_scope_copies(body)
        subprogram = re.search(r" !dbg (!\d+)", heading)
        if subprogram and not is_own(frame := self._info.frame(subprogram[1])):
            body = self._with_unset_variables(body, frame.function)
            # LLVM looks for unused parameters only in a function that no other file could replace.
            heading = heading.replace("define linkonce_odr ", "define ", 1)
        elif subprogram and body.count("\n") < _LONGEST_INLINED:
            # Implicit and inherited constructors cannot be marked in the headers.
            heading = re.sub(r" #\d+ ", " alwaysinline ", heading)
        if subprogram and decoded(name[1:]) in self._vector_functions:
            line = self._info.frame(subprogram[1]).line
            enter = f"  call void @__pm_enter_function(), !dbg !DILocation(line: {line}, scope: {subprogram[1]})\n"
            label, _, rest = body.partition("\n")
            body = f"{label}\n{enter}" + _RETURN.sub("  call void @__pm_leave_function()\n  ret ", rest)
        if decoded(name[1:]).startswith(_VF_CALL):
            body = _CALL.sub(self._in_scope, body)
        return f"{heading}\n{body}}}"

    def _in_scope(self, call: re.Match[str]) -> str:
        """`VF_CALL` opens a scope, unless its function is one already. A header cannot ask that of a function."""
        if decoded(call[1]) in self._vector_functions:
            return call[0]
        enter, leave = (f"  call {edge}{call[2]}" for edge in _SCOPE_EDGES)
        return f"{enter}\n{call[0]}\n{leave}"

    def _with_unset_variables(self, body: str, function: str) -> str:
        allocations, info = dict(_ALLOCATION.findall(body)), self._info

        def at_result(match: re.Match[str]) -> str:
            held = self._module.parser(match[2]).type() if match[1] == "%retval" else None
            if held is None or held.kind not in ("int", "float"):
                return match[0]
            return match[0] + self._fill(match[1], held.size, SourceVariable(f"{function}()", info.type("null")))

        def at_declaration(match: re.Match[str]) -> str:
            place, node = match[1], info.node(match[2])
            if place not in allocations or "arg" in node or "name" not in node or ", i64 %" in allocations[place]:
                return match[0]
            held = self._module.parser(allocations.pop(place)).type()
            variable = SourceVariable(info.text(match[2], "name"), info.type(node["type"]))
            # An array stays in memory, since LLVM would silently drop an access that it sees to lie outside.
            keep = f"\n  call void @__pm_keep(ptr {place})" if held.kind == "array" else ""
            return match[0] + keep + self._fill(place, held.size, variable)

        return _DECLARATION.sub(at_declaration, _ALLOCATION.sub(at_result, body))

    def _fill(self, place: str, size: int, variable: SourceVariable) -> str:
        self.variables.append(variable)
        self.sizes.append(size)
        return f"\n  call void {_MEMCPY}(ptr {place}, ptr {UNSET}{len(self.sizes) - 1}, i64 {size}, i1 false)"


def prepared(text: str) -> tuple[str, list[SourceVariable]]:
    """The simplified IR, and the variable behind each number of `UNSET`."""
    marker = _Marker(text)
    parts = [DEFINITION.sub(marker.function, text), _HELPERS]
    parts += [f"{UNSET}{number} = external global [{size} x i8]" for number, size in enumerate(marker.sizes)]
    parts += [f"declare {edge}" for edge in _SCOPE_EDGES if f"declare {edge}" not in text]
    if f"declare void {_MEMCPY}(" not in text:
        parts.append(f"declare void {_MEMCPY}(ptr, ptr, i64, i1)")
    try:
        return optimised_text("\n".join(parts), _PASSES), marker.variables
    except RuntimeError as error:
        hint = "as it is for arithmetic that mixes half and bfloat16_t; convert one of them to float first"
        raise InputError(f"the compiler's output is invalid, {hint}:\n{str(error)[:1000]}") from None
