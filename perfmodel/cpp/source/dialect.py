"""Turns what only the vendor's compiler reads into standard C++, and takes the host's code out of a kernel's files."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from perfmodel.cpp.source.text import Declaration, Edit, SourceFile

_CORE_ATTRIBUTE = re.compile(r"(?<![\[\]])\[\s*(?:host\s*,\s*)?aicore\s*\](?=\s*(?:[A-Za-z_]|$))", re.MULTILINE)
_UB_ARRAY = re.compile(r"(?<=[;{}])(\s*)(static\s+|extern\s+)?(?=__ubuf__\s[\w\s:<>]*\w\s*\[[^;=()]*\]\s*;)")
_NULL = re.compile(r"(\b(?:define|ifdef|ifndef|undef|defined)\b[ \t(]*)?\b(NULL)\b")
"""The C library that clang brings defines it as `nullptr`. The vendor's is an integer, and operators rely on that."""
_LAUNCH = re.compile(r"((?:\w+::)*\w+\s*(?:<[^;{}]*?>)?)\s*<<<")
_RUNS_ON_DEVICE = (
    "__global__ __aicore__ __host_aicore__ __simd_vf__ __simd_callee__ __simt_vf__ __simt_callee__ constexpr"
)
_NEEDS_HOST_HEADERS = re.compile(r"\b(acl[A-Z]\w*|aclrt\w+|ACL_\w+|(at|c10|c10_npu|torch|platform_ascendc)\s*::)")
_CONSTANT = re.compile(r"(?<=[;{}])\s*((?:static\s+)?(?:constexpr|const|using)\b[^;={}]*?(\w+)\s*=[^;]*;)")
_WORD = re.compile(r"[A-Za-z_]\w*")


def standard_spelling(file: SourceFile) -> Iterator[Edit]:
    yield from ((*found.span(), "") for found in _CORE_ATTRIBUTE.finditer(file.code))
    yield from ((*found.span(2), "__null") for found in _NULL.finditer(file.code) if not found[1])
    for array in _UB_ARRAY.finditer(file.statements) if "__ubuf__" in file.code else ():
        storage = "extern" if "extern" in array[0] else "static"
        yield array.end(1), array.end(), f"{storage} __PM_UB_ARRAY "


def has_host_code(code: str) -> bool:
    return "<<<" in code or bool(re.search(r"\b(int|int32_t|auto)\s+main\s*\(", code))


def words_that_mean(words: str, files: Collection[SourceFile]) -> set[str]:
    """The words, and the macros that stand for one of them."""
    known = set(words.split())
    macros = (found for file in files for found in re.findall(r"#\s*define\s+(\w+)[ \t](.*)", file.code))
    return known | {name for name, text in macros if known.intersection(_WORD.findall(text))}


def without_host_code(files: Collection[SourceFile], entry: str | None) -> Iterator[tuple[str, Edit]]:
    """Edits, each with its file's path, that remove the functions that no device code mentions.

    Unless `entry` has template arguments, the template kernels that they launch stay named, and so are compiled.
    """
    everything = [(file, declaration) for file in files for declaration in file.declarations]
    device_words = {*words_that_mean(_RUNS_ON_DEVICE, files), entry or ""}
    removed = {(file, each) for file, each in everything if _may_be_for_host(file, each, device_words)}
    kept = [file.code[each.start : each.end] for file, each in everything if (file, each) not in removed]
    kept += [directive[0] for file in files for directive in file.directives(0, len(file.code))]
    while kept:
        mentioned = set(_WORD.findall("\n".join(kept)))
        needed = {(file, each) for file, each in removed if each.function_name in mentioned - {"main"}}
        kept = [file.code[each.start : each.end] for file, each in needed]
        removed -= needed
    for file, declaration in removed:
        start = declaration.start
        for directive in file.directives(declaration.start, declaration.end):
            yield file.path, (start, directive.start(), "")
            start = directive.end()
        yield file.path, (start, declaration.end, "" if "<" in (entry or "") else _launches_in(file, declaration))


def _may_be_for_host(file: SourceFile, declaration: Declaration, device_words: set[str]) -> bool:
    code = file.statements[declaration.start : declaration.end]
    if (
        device_words.intersection(_WORD.findall(declaration.head))
        or not declaration.function_name
        and "__aicore__" in code
    ):
        return False
    return bool(declaration.function_name or _NEEDS_HOST_HEADERS.search(code) or "<<<" in code)


def _launches_in(file: SourceFile, function: Declaration) -> str:
    """A namespace that mentions each kernel that is launched with template arguments, after the constants they use."""
    code = file.statements[function.start : function.end]
    kernels = [kernel for kernel in _LAUNCH.findall(code) if "<" in kernel]
    if not kernels or re.search(r"\btemplate\b", function.head):
        return ""
    mentions = [f"[[gnu::used]] static auto launched{index} = &{kernel};" for index, kernel in enumerate(kernels)]
    for constant in reversed(list(_CONSTANT.finditer(code))):
        if constant[2] in _WORD.findall(" ".join(mentions)):
            mentions.insert(0, constant[1])
    return f"namespace __launches{function.start} {{ {' '.join(' '.join(mentions).split())} }}"
