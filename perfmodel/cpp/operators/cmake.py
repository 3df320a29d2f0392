"""Reads the commands in an operator's CMake files, without running CMake. Conditions are not evaluated."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

_TOKEN = re.compile(r'#\[(=*)\[.*?\]\1\]|#[^\n]*|"(?:[^"\\]|\\.)*+"|[()]|(?:[^\s()"#]|"[^"\n]*")++', re.DOTALL)
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_KEYWORD = re.compile(r"[A-Z]+(_[A-Z]+)*")
_TRUTH_VALUES = ("TRUE", "FALSE", "ON", "OFF")
_LONGEST_VALUE = 1 << 16
"""A variable that is set to itself twice over, again and again, would otherwise fill the memory."""


@dataclass(frozen=True)
class CMakeCommand:
    name: str
    arguments: tuple[str, ...]
    folder: Path
    """That of the file that it is in."""

    def after(self, keyword: str) -> list[str]:
        """The arguments from a keyword up to the next one."""
        rest = self.arguments[self.arguments.index(keyword) + 1 :] if keyword in self.arguments else ()
        return list(takewhile(lambda word: word in _TRUTH_VALUES or not _KEYWORD.fullmatch(word), rest))


def read_commands(operator: Path, library: Path) -> list[CMakeCommand]:
    """The commands of an operator's own build files, with the variables that they set filled in."""
    variables = {"CMAKE_SOURCE_DIR": str(library), "PROJECT_SOURCE_DIR": str(library)}
    commands = []
    for folder in (operator, operator / "op_host", operator / "op_kernel"):
        variables |= {"CMAKE_CURRENT_SOURCE_DIR": str(folder), "CMAKE_CURRENT_LIST_DIR": str(folder)}
        for name, words in calls_in(folder / "CMakeLists.txt"):
            command = CMakeCommand(name, tuple(part for word in words for part in _expanded(word, variables)), folder)
            _assign(command, variables)
            commands.append(command)
    return commands


def calls_in(file: Path) -> Iterator[tuple[str, list[str]]]:
    """Each command's name in lower case, with its words as they are written. A missing file has none."""
    text = file.read_text(encoding="utf-8-sig", errors="replace") if file.is_file() else ""
    name, depth, words = "", 0, list[str]()
    for token in (found[0] for found in _TOKEN.finditer(text) if found[0][0] != "#"):
        if token in "()":
            depth = max(0, depth + (1 if token == "(" else -1))
            if not depth:
                yield name, words
                words = []
        elif depth:
            words.append(token)
        else:
            name = token.lower()


def _expanded(word: str, variables: dict[str, str]) -> list[str]:
    """A variable that is set elsewhere stays as it is written."""
    text = _VARIABLE.sub(lambda variable: variables.get(variable[1], variable[0]), word)
    return [part for part in (text[1:-1] if text.startswith('"') else text).split(";") if part]


def _assign(command: CMakeCommand, variables: dict[str, str]) -> None:
    match command.name, command.arguments:
        case "set", (name, *values):
            value = ";".join(takewhile(lambda word: word not in ("CACHE", "PARENT_SCOPE"), values))
        case "list", ("APPEND", name, *values):
            value = ";".join([variables.get(name, ""), *values])
        case "get_filename_component", (name, path, "ABSOLUTE" | "REALPATH" | "DIRECTORY" as part):
            value = os.path.dirname(path) if part == "DIRECTORY" else os.path.normpath(command.folder / path)
        case _:
            return
    variables[name] = value[:_LONGEST_VALUE]
