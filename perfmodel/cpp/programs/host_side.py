"""Turns a preprocessed source into the host's side of it: standard C++ without the device's code.

A kernel's body becomes a call that notes its arguments, and `<<<...>>>` becomes a call that launches it; see
`runtime/program.h`. Every line keeps its number.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from perfmodel.cpp.source.text import Edit, SourceFile

MARKS = ("__global__", "__aicore__", "__simd_vf__", "__simd_callee__", "__simt_vf__", "__simt_callee__", "__aicpu__")
"""They say that a function runs on the device. Preprocessing must leave them in."""
OTHER_WORDS = ("__host__", "__host_aicore__", "__ubuf__", "__local_mem__", "__cbuf__", "__BLOCK_LOCAL__")

_MARK = re.compile(rf"\b({'|'.join(MARKS)})\b")
_DIALECT = re.compile(rf"\b({'|'.join(MARKS + OTHER_WORDS)})\b")
_LAUNCH = re.compile(r"(?<!operator)<<<([^;]*?)>>>(?=\s*\()")
_LINE_MARKER = re.compile(r'# (\d+) ("(?:[^"\\]|\\.)*")(.*)')
_LOOP_PRAGMA = re.compile(r"#\s*pragma\s+(GCC\s+|clang\s+)?(once|(no)?unroll|loop|ivdep)")
_BOUNDARY = re.compile(r"[;{}]|\b(?:public|private|protected)\s*:")
_ANGLES = re.compile(r"<[^<>]*>")
_ATTRIBUTE = re.compile(r"__attribute__\s*\(\(.*?\)\)|alignas\s*\(\w+\)|\[\[.*?\]\]")
_BRACKETED = re.compile(r"\([^(){}]*\)|\{[^(){}]*\}")
_TYPE_HEAD = re.compile(r"\s*(?:(?:typedef|static|const|constexpr)\s+)*(?:struct|class|union|enum)\b[^(=]*")
_WORD = re.compile(r"[A-Za-z_]\w*")
_TYPE_WORDS = frozenset(["void", "bool", "char", "short", "int", "long", "float", "double", "signed", "unsigned"])
_QUALIFIERS = frozenset(("const", "volatile", "struct", "enum", "typename", "__restrict__", "__restrict", *OTHER_WORDS))


def own_lines(preprocessed: str) -> str:
    """Leaves out what came from system headers, and keeps the lines that include them. It needs the output of `-dI`."""
    kept, is_system, include = [], [False], ""
    for line in preprocessed.split("\n"):
        if marker := line.startswith("# ") and _LINE_MARKER.match(line):
            flags = marker[3].split()
            if "1" in flags:
                kept += [include] if "3" in flags and not is_system[-1] else []
                is_system.append(is_system[-1] or "3" in flags)
                include = ""
            elif "2" in flags and len(is_system) > 1:
                is_system.pop()
            line = f"#line {max(int(marker[1]), 1)} {marker[2]}"
        elif line.startswith("#include"):
            include, line = line, ""
        if not is_system[-1]:
            kept.append("" if _LOOP_PRAGMA.match(line) else line)
    return "\n".join(kept)


def without_device_functions(file: SourceFile, source_number: int) -> str:
    code, edits, done = file.statements, list[Edit](), 0
    boundaries = (boundary.end() for boundary in _BOUNDARY.finditer(code))
    start, following = 0, 0
    for mark in _MARK.finditer(code):
        while following <= mark.start():
            start, following = following, next(boundaries, len(code))
        if mark.start() < done:
            continue
        body, end = _body_after(code, mark.end())
        head = code[start:body]
        if "__global__" in head and body < end:
            parameters = list(_parameters(head))
            edits += ((start + at, start + at, f" unnamed{at}") for name, at in parameters if name is None)
            arguments = "".join(f", {name or f'unnamed{at}'}" for name, at in parameters)
            noting = f"::perfmodel_host::Prepare({source_number}, typeid(PerfmodelKernel){arguments});"
            edits += _replaced(file, body, end, f"{{ struct PerfmodelKernel {{}}; {noting} }}")
            done = end
        elif not re.search(r"\b(__global__|__host__|constexpr)\b", head):
            edits += _replaced(file, start, end + (body == end), "")
            done = end
    for launch in _LAUNCH.finditer(code):
        end = _closing(code, code.index("(", launch.end()))
        edits += _replaced(file, *launch.span(), "")
        edits.append((end - 1, end, f"), ::perfmodel_host::Launch(__FILE__, __LINE__, {' '.join(launch[1].split())})"))
    return file.edited(edits)


def without_unused_declarations(file: SourceFile) -> str:
    """What only the device's code mentioned may need the device's headers, so it goes too."""
    code, waiting = file.statements, list[tuple[int, int]]()
    declaring: dict[str, list[tuple[int, int]]] = {}
    unused = set(_whole_declarations(file))
    for span in unused:
        names, is_needed = _declared(code[span[0] : span[1]])
        waiting += [span] * is_needed
        for name in names:
            declaring.setdefault(name, []).append(span)
    while waiting:
        if (span := waiting.pop()) in unused:
            unused.remove(span)
            waiting += (other for word in _WORD.findall(code, *span) for other in declaring.pop(word, ()))
    edits = [edit for span in unused for edit in _replaced(file, *span, "")]
    return file.edited([*edits, *((*word.span(), "") for word in _DIALECT.finditer(code))])


def _replaced(file: SourceFile, start: int, end: int, new: str) -> Iterator[Edit]:
    """Edits that leave the preprocessor's lines between `start` and `end` in place."""
    for directive in file.directives(start, end):
        yield start, directive.start(), new + "\n" * file.text.count("\n", start, directive.start())
        start, new = directive.end(), ""
    yield start, end, new


def _closing(code: str, opening: int) -> int:
    """The position after the bracket that closes the one at `opening`."""
    depth = 0
    for bracket in re.compile(r"[(){}]").finditer(code, opening):
        depth += 1 if bracket[0] in "({" else -1
        if not depth:
            return bracket.end()
    return len(code)


def _body_after(code: str, position: int) -> tuple[int, int]:
    """Where a function's body starts and ends. For a mere declaration, both are the place of its semicolon."""
    while (found := re.compile(r"[({;]").search(code, position)) and found[0] != ";":
        position = _closing(code, found.start())
        if found[0] == "{" and not re.compile(r"\s*[,{]").match(code, position):  # Else it initialises a member.
            return found.start(), position
    return (found.start(), found.start()) if found else (len(code), len(code))


def _without(pattern: re.Pattern[str], text: str, filler: str = " ") -> str:
    """Fills every match, from the innermost outward. Everything else keeps its position."""
    while (plainer := pattern.sub(lambda found: filler.ljust(len(found[0])), text)) != text:
        text = plainer
    return text


def _parameters(head: str) -> Iterator[tuple[str | None, int]]:
    """Each parameter's name if it has one, and the position at which its declaration ends."""
    head = _without(_ANGLES, _without(_ATTRIBUTE, head))
    start = head.index("(") + 1
    for parameter in re.finditer(r"([^,=]+)[^,]*", _without(_BRACKETED, head[start : _closing(head, start - 1) - 1])):
        words = [word for word in re.findall(r"[\w:]+", parameter[1]) if word not in _QUALIFIERS]
        if parameter[1].strip() not in ("", "void"):
            is_named = len(words) > 1 and words[-1] not in _TYPE_WORDS
            yield words[-1] if is_named else None, start + len(parameter[1].rstrip()) + parameter.start()


def _whole_declarations(file: SourceFile) -> Iterator[tuple[int, int]]:
    """`typedef struct {} Name;` and the like go on after their braces."""
    start = None
    for declaration in file.declarations:
        start = declaration.start if start is None else start
        head = _without(_ANGLES, declaration.head)
        is_function = "operator" in head or re.match(r"[^=]*\(", head)
        goes_on = file.statements[declaration.end - 1] != ";" and not is_function
        if not goes_on and not re.compile(r"\s*catch\b").match(file.statements, declaration.end):
            yield start, declaration.end
            start = None


def _declared(text: str) -> tuple[set[str], bool]:
    """The names that a declaration gives a meaning, and whether it is needed even if nothing mentions them."""
    text = _without(_ATTRIBUTE, text)
    is_template = bool(re.match(r"\s*template\b", text))
    head = re.sub(r"^\s*template\b", "", _without(_ANGLES, re.split(r"[{;]", text)[0]))
    if re.match(r"\s*static_assert\b", head):
        return set(), False
    if re.search(r"\b(operator|using\s+namespace)\b", head):
        return set(), True
    outline = _without(_BRACKETED, re.sub(r"\(\s*[*&]\s*(\w+)\s*\)", r" \1 ", text), "@")
    if _TYPE_HEAD.fullmatch(head):
        own = _WORD.findall(text if re.search(r"\benum\b", head) else re.split(r"(?<!:):(?!:)", head)[0])
        keywords = {"typedef", "static", "const", "constexpr", "struct", "class", "union", "enum", "final"}
        _, body, after = outline.rpartition("@")
        return {*own, *_WORD.findall(after if body else "")} - keywords, False
    first = re.search(r"((?:\w+\s*::\s*~?)*\w+)\s*(?:[@=\[;]|$)", _without(_ANGLES, outline.replace("decltype@", " ")))
    names = {*_WORD.findall(first[1] if first else ""), *re.findall(r",\s*[*&]*\s*(\w+)\s*[@=,;\[]", outline)}
    if re.match(r"\s*using\s+[^=]*$", head):
        names = set(re.findall(r"(\w+)\s*(?:,|$)", head))
    is_function = bool(re.match(r"[^=]*\(", head))
    lazy = (
        r"inline|static|constexpr" if is_function else r"const|constexpr|using|typedef|extern|namespace|AscendC|__\w+__"
    )
    is_member = bool(first and "::" in first[1])
    return names, not (is_template or is_member or re.search(rf"\b({lazy})\b", re.split(r"[(=]", head)[0]))
