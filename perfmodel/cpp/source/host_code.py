"""Takes the host's code out of a kernel's files. It needs headers that are not at hand, and no core runs it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from functools import lru_cache

from perfmodel.cpp.source.dialect import WORD, words_that_mean
from perfmodel.cpp.source.text import Declaration, Edit, SourceFile

_RUNS_ON_DEVICE = "__global__ __aicore__ __host_aicore__ __simd_vf__ __simd_callee__ __simt_vf__ __simt_callee__"
_LAUNCH = re.compile(r"((?:\w+::)*\w+\s*(?:<[^;{}]*?>)?)\s*<<<")
_NEEDS_HOST_HEADERS = re.compile(r"\b(acl[A-Z]\w*|aclrt\w+|ACL_\w+|(at|c10|c10_npu|torch|platform_ascendc)\s*::)|<<<")
_CONSTANT = re.compile(r"(?<=[;{}])\s*((?:static\s+)?(?:constexpr|const|using)\b[^;={}]*?(\w+)\s*=[^;]*;)")
_HOST_LIBRARY = re.compile(
    r"""^[ \t]*\#[ \t]*include[ \t]*<(?:\w*stream|iomanip|random|string|vector|(?:unordered_)?(?:map|set)|chrono|thread
    |memory|filesystem|iterator|functional|stdexcept|complex|regex|mutex)>""",
    re.MULTILINE | re.VERBOSE,
)
"""Standard headers that device code cannot use, and that each take longer to read than a whole kernel."""
_CLASS = re.compile(r"\s*(?:class|struct)\s+(\w+)[^=(]*")
_NESTED_NAME = re.compile(
    r"(?:struct|class|union|enum(?:\s+class)?)\s+(?:alignas\s*\(\w+\)\s*)?(\w+)[^;=]*\{"
    r"|(?:using|static\s+constexpr\b[^=(]*?)\s(\w+)\s*="
)
_FAULTY_LINE = re.compile(r"^(.*?):(\d+):\d+: (?:error: |note: previous (?:definition|declaration))", re.MULTILINE)


def has_host_code(file: SourceFile) -> bool:
    return bool(file.findall(r"<<<|\b(?:int|int32_t|auto)\s+main\s*\("))


@lru_cache(maxsize=2)
def unmentioned(files: tuple[SourceFile, ...], entry: str | None) -> list[tuple[str, Edit]]:
    """Edits, each with its file's path, that remove the functions that no device code mentions.

    Unless `entry` has template arguments, the template kernels that they launch stay named, and so are compiled.
    """
    removed = {
        (file, each)
        for file, each in _unmarked(files, entry)
        if each.function_name or _NEEDS_HOST_HEADERS.search(file.statements[each.start : each.end])
    }
    kept = [
        file.code[each.start : each.end] for file in files for each in file.declarations if (file, each) not in removed
    ]
    kept += [directive[0] for file in files for directive in file.directives(0, len(file.code))]
    while kept:
        mentioned = set(WORD.findall("\n".join(kept))) - {"main"}
        needed = {(file, each) for file, each in removed if each.function_name in mentioned}
        kept = [file.code[each.start : each.end] for file, each in needed]
        removed -= needed
    edits = [(file.path, (*found.span(), "")) for file in files for found in _HOST_LIBRARY.finditer(file.code)]
    for file, declaration in removed:
        launches = "" if "<" in (entry or "") else _launches_in(file, declaration)
        instead = launches or _nested(file, declaration, files)
        edits += ((file.path, edit) for edit in _removal(file, declaration, instead))
    return edits


def without_failures(texts: dict[str, str], entry: str | None, errors: str) -> dict[str, str]:
    """The files that change if the declarations that clang refused are removed, where these may be the host's."""
    files = [SourceFile(path, text) for path, text in texts.items()]
    faulty = {f"{path}:{line}" for path, line in _FAULTY_LINE.findall(errors)}
    edits: dict[SourceFile, list[Edit]] = {}
    for file, each in _unmarked(files, entry):
        # Without a specialisation the kernel would still compile, and silently run other code.
        if faulty.intersection(file.places(each)) and not re.search(r"template\s*<\s*>", each.head):
            edits.setdefault(file, []).extend(_removal(file, each, _nested(file, each, files)))
    return {file.path: file.edited(removals) for file, removals in edits.items()}


def _unmarked(files: Collection[SourceFile], entry: str | None) -> Iterator[tuple[SourceFile, Declaration]]:
    """The declarations that nothing marks as the device's."""
    marks = words_that_mean(_RUNS_ON_DEVICE, files)
    for file in files:
        for each in file.declarations:
            is_shared = each.function_name and (each.function_name == entry or "constexpr" in each.head)
            if not is_shared and marks.isdisjoint(WORD.findall(file.statements, each.start, each.end)):
                yield file, each


def _removal(file: SourceFile, declaration: Declaration, instead: str = "") -> Iterator[Edit]:
    """The preprocessor's lines stay, since a condition may go on beyond the declaration."""
    start = declaration.start
    for directive in file.directives(declaration.start, declaration.end):
        yield start, directive.start(), ""
        start = directive.end()
    yield start, declaration.end, "\n" * file.text.count("\n", start, declaration.end) + instead


def _nested(file: SourceFile, owner: Declaration, files: Collection[SourceFile]) -> str:
    """A namespace to stand for a host's class, with those of its types and constants that are named from outside."""
    if not (owner.has_body and (named := _CLASS.fullmatch(owner.head))):
        return ""
    outside = re.compile(rf"\b{named[1]}\s*::\s*(\w+)")
    wanted, kept = {name for each in files for name in outside.findall(each.statements)}, list[str]()
    inside = file.statements[owner.start + len(owner.head) + 1 : owner.end]
    body = SourceFile(file.path, re.sub(r"\b(public|private|protected)\s*:", "", inside))
    for member in reversed(body.declarations if wanted else ()):
        text = " ".join(body.text[member.start : member.end].split())
        if (found := _NESTED_NAME.match(text)) and (found[1] or found[2]) in wanted:
            kept.insert(0, text)
            wanted.update(WORD.findall(text))
    return f"namespace {named[1]} {{ {' '.join(kept)} }}" if kept else ""


def _launches_in(file: SourceFile, function: Declaration) -> str:
    """A namespace that mentions each kernel that is launched with template arguments, after the constants they use."""
    code = file.statements[function.start : function.end]
    kernels = [kernel for kernel in _LAUNCH.findall(code) if "<" in kernel] if "<<<" in code else []
    if not kernels or re.search(r"\btemplate\b", function.head):
        return ""
    mentions = [f"[[gnu::used]] static auto launched{index} = &{kernel};" for index, kernel in enumerate(kernels)]
    for constant in reversed(list(_CONSTANT.finditer(code))):
        if constant[2] in WORD.findall(" ".join(mentions)):
            mentions.insert(0, constant[1])
    return f"namespace __launches{function.start} {{ {' '.join(' '.join(mentions).split())} }}"
