"""Compiles a snapshot, and finds the kernel's entry in the result."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from perfmodel.cpp.ir.debug_info import DebugInfo, Subprogram
from perfmodel.cpp.source.clang import OWN_TEXT, CompileTarget, compile_to_ir
from perfmodel.cpp.source.includes import advice_for_missing
from perfmodel.cpp.source.inferred_tiling import InferredTiling
from perfmodel.cpp.source.snapshot import ENTRY_POINTER, SourceSnapshot
from perfmodel.cpp.toolchain import CompileError, refusal
from perfmodel.model.errors import Finding, InputError, unknown_name

_MOST_ROUNDS = 16
"""Of compiling again with what the errors have shown."""
_OVERLOADED_ENTRY = re.compile(rf"'{ENTRY_POINTER}' .*overloaded function type")
_MISSING_HEADER = re.compile(r"^(.*?:\d+):\d+: fatal error: '(.*)' file not found", re.MULTILINE)
_MISSING_MACRO = re.compile(r"error: (?:unknown type name|use of undeclared identifier) '(?:ORIG_)?(DTYPE_\w+)'")
_UNDEFINED_TYPE = re.compile(r"^(.*?:\d+):\d+: warning: 'ORIG_(DTYPE_\w+)' is not defined", re.MULTILINE)


class OverloadedEntry(InputError):
    """Several kernels have the entry's name."""


def compile_snapshot(
    snapshot: SourceSnapshot,
    target: CompileTarget,
    inferred: InferredTiling,
    *,
    tiling: Any = None,
    key: int | None = None,
) -> Path:
    """The file of IR. `inferred` grows if a tiling struct is defined nowhere, and `tiling` gives its fields' types.

    With a `key`, the branches of other tiling keys are left out.
    """
    fixing = "" if key is None else f"#undef TILING_KEY_VAR\n#define TILING_KEY_VAR {key}UL\n"
    has_arguments = snapshot.entry and ("<" in snapshot.entry or _short(snapshot.entry) not in snapshot.templates)
    entry = (snapshot.entry or "").removeprefix("::")
    naming = f'extern "C" {{ auto {ENTRY_POINTER} = &::{entry}; }}' if has_arguments else ""
    may_infer, earlier_errors = snapshot.source.prelude is None, ""
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        try:
            return compile_to_ir(snapshot.unit(target, before=fixing + inferred.definition(tiling), after=naming))
        except CompileError as error:
            if rounds_left and _OVERLOADED_ENTRY.search(error.output) and "<" not in entry:
                naming = ""  # A function of ours has the same name, so the entry is found as the only kernel with it.
                continue
            if rounds_left and may_infer and inferred.learn(error.output, snapshot.files, set(snapshot.tiling_names)):
                continue
            if rounds_left and snapshot.convert_through_float(error.output):
                continue
            if not rounds_left or not snapshot.drop_failing_host_code(error.output):
                raise _explained(_with_cause(error, earlier_errors, snapshot), snapshot, target) from None
            earlier_errors += error.output
    raise AssertionError("the last round returns or raises")


def _with_cause(error: CompileError, earlier_errors: str, snapshot: SourceSnapshot) -> CompileError:
    """The kernel may now miss something that was taken for host code and dropped, so those errors are shown too."""
    if earlier_errors and re.search(
        "undeclared identifier|unknown type name|no (member|template|type) named", error.output
    ):
        return refusal(
            snapshot.source.path, f"{error.output}Left out as host code, for these errors:\n{earlier_errors}"
        )
    return error


def find_entry(snapshot: SourceSnapshot, ir: str, info: DebugInfo) -> Subprogram:
    if named := re.search(rf'^@{ENTRY_POINTER} = .*? ptr @"?([^",\s]+)', ir, re.MULTILINE):
        for function in info.functions():
            if function.symbol == named[1]:
                return function
        raise InputError(f"{snapshot.source.path} declares '{snapshot.entry}', and its definition is not in the source")
    wanted = snapshot.entry and _short(snapshot.entry)
    kernels = [kernel for kernel in info.kernels() if wanted in (None, _short(kernel.name))]
    names = list(dict.fromkeys([*(_short(kernel.name) for kernel in kernels), *([] if wanted else snapshot.templates)]))
    # The text may hold template kernels that a condition leaves out.
    if len(kernels) == 1:
        return kernels[0]
    if (name := wanted or len(names) == 1 and names[0]) in snapshot.templates:
        example = f"{name}<{snapshot.templates[str(name)]}>"
        raise InputError(f"'{name}' is a template. Give the entry with its template arguments, as in '{example}'")
    if wanted and kernels:
        raise OverloadedEntry(
            f"{snapshot.source.path} has {len(kernels)} kernels called '{wanted}'; rename all but one"
        )
    found = f"several kernels: {', '.join(names)}" if names else "no __global__ function"
    raise InputError(f"{snapshot.source.path} has {found}; name the entry with --entry, or entry= in Python")


def undefined_types(snapshot: SourceSnapshot, warnings: str) -> list[Finding]:
    """The preprocessor takes an undefined name as 0, which is `DT_FLOAT`, and so would silently choose a branch.

    Where other tensors have their types, this one may be an absent input, which an operator's build leaves undefined.
    """
    findings = []
    for place, name in dict.fromkeys(_UNDEFINED_TYPE.findall(warnings)) if snapshot.source.prelude is None else ():
        advice = f"this condition needs {name}; set it with -D {name}=... (defines)"
        if not any(macro.startswith("ORIG_DTYPE_") for macro, _ in snapshot.source.defines):
            raise InputError(f"{place}: {advice}")
        findings.append(Finding("undefined_macro", f"{advice}, or it is taken as float", (place,), "warning"))
    return findings


def _short(entry: str) -> str:
    return entry.partition("<")[0].strip().rpartition("::")[2]


def _explained(error: CompileError, snapshot: SourceSnapshot, target: CompileTarget) -> InputError:
    """Clang's message, with what to do about it where the cause is how the file was asked for."""
    output, entry = error.output, snapshot.entry
    if missing := _MISSING_HEADER.search(output):
        advice = advice_for_missing(missing[2], snapshot.source.path)
        return CompileError(f"{missing[1]}: cannot find '{missing[2]}'; {advice}", output)
    if entry and re.match(rf"{OWN_TEXT}.*(undeclared identifier|no member named) '{_short(entry)}'", output):
        ir = compile_to_ir(snapshot.unit(target)).read_text(encoding="utf-8")
        return unknown_name(
            "entry", entry, {*(_short(each.name) for each in DebugInfo(ir).kernels()), *snapshot.templates}
        )
    if macro := _MISSING_MACRO.search(output):
        advice = f"An operator's build defines {macro[1]}: set it with -D {macro[1]}=... (defines in Python)"
    elif entry and output.startswith(OWN_TEXT) and _short(entry) in snapshot.templates:
        advice = (
            f"Give the entry with its template arguments, as in '{_short(entry)}<{snapshot.templates[_short(entry)]}>'"
        )
    else:
        return error
    return CompileError(f"{error}\n{advice}", output)
