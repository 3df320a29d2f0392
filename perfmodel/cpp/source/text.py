"""Reads C++ files, and finds their way about them without compiling."""

from __future__ import annotations

import os
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from perfmodel.model.errors import InputError

LARGEST_FILE = 4 << 20
FILES_REMEMBERED = 256
"""An operator's kernels all have the same files, so what is found out about a text is kept."""

Edit = tuple[int, int, str]
"""The text between two positions, and what takes its place."""

_COMMENT_OR_LITERAL = re.compile(
    r"""//(?:[^\n\\]|\\[ \t]*\n|\\)*+ | /\*.*?(?:\*/|\Z)
    | (?<!\w)(?:u8|[uUL])?R"(\w*)\(.*?\)\1" | "(?:[^"\\\n]|\\.)*+" | (?<![0-9A-Fa-f])'(?:[^'\\\n]|\\.)++'""",
    re.VERBOSE | re.DOTALL,
)
_DIRECTIVE = re.compile(r"^[ \t]*#(?:[^\n\\]|\\.)*+", re.MULTILINE | re.DOTALL)
_HALF_A_CHARACTER = re.compile(r"//[^\n]*[^\x00-\x7f]\\\n(?![ \t]*(?:\n|//))")
_OPENS_NAMESPACE = re.compile(r'(?:inline\s+)?namespace\s*([\w:]*)\s*|extern\s*"\s*"\s*')
_NOT_A_FUNCTION_NAME = re.compile(r"__\w+__|alignas|decltype|[A-Z_]*LAUNCH_BOUNDS?")


@dataclass(frozen=True)
class Declaration:
    """A declaration at the level of a namespace, as positions in its file."""

    start: int
    end: int
    namespace: str
    head: str
    """What comes before its first brace."""
    has_body: bool

    @cached_property
    def function_name(self) -> str | None:
        """None unless it defines a function that is not a member of a class."""
        names = re.findall(r"(::\s*)?\b(\w+)\s*(?:<[^()]*>\s*)?\(", self.head)
        named = next((pair for pair in names if not _NOT_A_FUNCTION_NAME.fullmatch(pair[1])), None)
        is_function = self.has_body and re.search(r"\)[\s\w:<>*&-]*$", self.head)
        return (
            named[1] if is_function and named and not named[0] and not re.search(r"\boperator\b", self.head) else None
        )

    @property
    def template_parameters(self) -> str:
        """Their names with commas between, or nothing if it is no template."""
        listed = re.match(r"\s*template\s*<([^(]*)>", self.head)
        return ", ".join(re.findall(r"(\w+)\s*(?:=[^,]*)?(?:,|$)", listed[1])) if listed else ""


class SourceFile:
    """A file's text. `code` is as long, with comments and the insides of literals turned into spaces."""

    def __init__(self, path: str, text: str) -> None:
        self.path, self.text, self.code = path, text, code_of(text)
        self._found: dict[object, list[Any]] = {}

    @classmethod
    def read(cls, path: str) -> SourceFile:
        try:
            if os.path.getsize(path) > LARGEST_FILE:
                raise InputError(f"{path} is larger than the limit of {LARGEST_FILE >> 20} MiB for a source file")
            return cls._checked(path, Path(path).read_text(encoding="utf-8-sig", errors="surrogateescape"))
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None

    @staticmethod
    @lru_cache(maxsize=FILES_REMEMBERED)
    def _checked(path: str, text: str) -> SourceFile:
        file = SourceFile(path, text)
        if "\0" in file.text:
            raise InputError(f"{path} is binary or UTF-16; save it as UTF-8")
        if re.search("[\udc80-\udcff]", file.text) and (comment := _HALF_A_CHARACTER.search(file.text)):
            raise InputError(
                f"{path}:{file.line_of(comment.start())}: this comment is not UTF-8, and its last byte is a backslash"
                " to a compiler, which would take the next line as part of it; save the file as UTF-8"
            )
        return file

    def findall(self, pattern: str | re.Pattern[str]) -> list[Any]:
        """As `re.findall` on `code`. The list is kept, and must not be changed."""
        if pattern not in self._found:
            self._found[pattern] = re.findall(pattern, self.code)
        return self._found[pattern]

    def line_of(self, position: int) -> int:
        return bisect_left(self._line_ends, position) + 1

    @cached_property
    def _line_ends(self) -> list[int]:
        return [found.start() for found in re.finditer("\n", self.text)]

    def places(self, declaration: Declaration) -> list[str]:
        """Its lines, as `file:line`."""
        first = declaration.end - len(self.statements[declaration.start : declaration.end].lstrip())
        return [f"{self.path}:{line}" for line in range(self.line_of(first), self.line_of(declaration.end - 1) + 1)]

    def edited(self, edits: Iterable[Edit]) -> str:
        """The text with edits that keep every line's number. Of two that overlap, the earlier one is made."""
        parts, done = [], 0
        for start, end, new in sorted(edits, key=lambda edit: (edit[0], -edit[1])):
            if start >= done:
                parts += [self.text[done:start], new, "\n" * (self.text.count("\n", start, end) - new.count("\n"))]
                done = end
        return "".join([*parts, self.text[done:]])

    def directives(self, start: int, end: int) -> Iterator[re.Match[str]]:
        return _DIRECTIVE.finditer(self.code, start, end)

    @cached_property
    def statements(self) -> str:
        """`code` without the preprocessor's lines. Of branches that each open a bracket, only the last is kept."""
        parts, opened, done = [], 0, 0
        for directive in _DIRECTIVE.finditer(self.code):
            before = self.code[done : directive.start()]
            is_unbalanced = sum(map(before.count, "({")) != sum(map(before.count, ")}"))
            is_alternative = re.match(r"\s*#\s*el", directive[0]) and re.match(
                r"\s*#\s*(el)?if", self.code[opened:done]
            )
            parts += [spaces(before) if is_unbalanced and is_alternative else before, spaces(directive[0])]
            opened, done = directive.span()
        return "".join([*parts, self.code[done:]])

    @cached_property
    def declarations(self) -> list[Declaration]:
        code, found = self.statements, []
        namespaces: list[str] = []
        start, depth, head = 0, 0, None
        for mark in re.finditer(r"[{}();]", code):
            if (
                mark[0] == "{"
                and not depth
                and (opened := _OPENS_NAMESPACE.fullmatch(code[start : mark.start()].strip()))
            ):
                namespaces.append(opened[1] or "")
                start = mark.end()
            elif mark[0] == "}" and not depth:
                del namespaces[-1:]
                start = mark.end()
            else:
                if mark[0] == "{" and not depth and head is None:
                    head = code[start : mark.start()]
                depth = max(0, depth + (mark[0] in "{(") - (mark[0] in "})"))
                is_over = mark[0] == ";" or mark[0] == "}" and not re.compile(r"\s*[;,{]").match(code, mark.end())
                if is_over and not depth:
                    namespace = "".join(f"{name}::" for name in namespaces if name)
                    before = code[start : mark.start()] if head is None else head
                    found.append(Declaration(start, mark.end(), namespace, before, head is not None))
                    start, head = mark.end(), None
        return found


def code_of(text: str) -> str:
    return _COMMENT_OR_LITERAL.sub(_hollowed, text)


def spaces(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))


def _hollowed(found: re.Match[str]) -> str:
    """A line that a comment goes on from stays joined to the next, so that a macro's definition is not cut short."""
    text = found[0]
    if text[0] != "/":
        return f'"{spaces(text[1:-1])}"'
    return re.sub(r" \n", "\\\\\n", spaces(text)) if "\\\n" in text and text[1] == "*" else spaces(text)
