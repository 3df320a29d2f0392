"""Follows a program's CMake files far enough to learn how it is built. It runs no command and writes no file."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import takewhile
from pathlib import Path

from perfmodel.cpp.operators.cmake import CMakeCommand, calls_in
from perfmodel.model.errors import InputError

MOST_COMMANDS, MOST_NESTING, LONGEST_VALUE = 100_000, 40, 1 << 16

_Call = tuple[str, list[str]]
_VARIABLE = re.compile(r"\$(ENV)?\{([^${}]*)\}")
_GENERATOR = re.compile(r"\$<([^<>:]*)(?::([^<>]*))?>")
_FALSE = re.compile(r"|0|off|no|n|false|ignore|(.*-)?notfound", re.IGNORECASE)
_TRUE = re.compile(r"on|yes|y|true|[1-9]\d*", re.IGNORECASE)
_BLOCKS = ("if", "foreach", "function", "macro", "while")
_PATH_PARTS: dict[str, Callable[[str], str]] = {
    "NAME": os.path.basename,
    "NAME_WE": lambda path: os.path.basename(path).partition(".")[0],
    "NAME_WLE": lambda path: Path(path).stem,
    "DIRECTORY": os.path.dirname,
    "PATH": os.path.dirname,
}


class CMakeScript:
    """The commands that take effect, with their arguments filled in. It enters only the folders that lead to `goal`."""

    def __init__(self, top: Path, goal: Path, given: Mapping[str, str]) -> None:
        self.commands: list[CMakeCommand] = []
        self._goal, self._folder, self._commands_left = goal, top, MOST_COMMANDS
        self._variables = {"CMAKE_SOURCE_DIR": str(top), "PROJECT_SOURCE_DIR": str(top), **given}
        self._functions: dict[str, tuple[list[str], Sequence[_Call]]] = {}
        self._enter(top, 0)

    def _enter(self, folder: Path, depth: int) -> None:
        outer_folder, outer_variables, self._folder = self._folder, self._variables, folder
        self._variables = outer_variables | dict.fromkeys(
            ("CMAKE_CURRENT_SOURCE_DIR", "CMAKE_CURRENT_LIST_DIR"), str(folder)
        )
        self._run(list(calls_in(folder / "CMakeLists.txt")), depth + 1)
        self._folder, self._variables = outer_folder, outer_variables

    def _run(self, calls: Sequence[_Call], depth: int) -> None:
        position = 0
        while position < len(calls):
            self._commands_left -= 1
            if self._commands_left < 0 or depth > MOST_NESTING:
                limits = f"{MOST_COMMANDS:,} commands, nested {MOST_NESTING} deep"
                raise InputError(f"the CMake files of {self._folder} pass the limit of {limits}")
            name, words = calls[position]
            if name in _BLOCKS:
                branches, position = _block(calls, position)
                self._run_block(branches, depth + 1)
            else:
                self._run_command(name, self._arguments(words), depth + 1)
            position += 1

    def _run_block(self, branches: list[Sequence[_Call]], depth: int) -> None:
        (kind, words), *body = branches[0]
        match kind, self._arguments(words):
            case "if", _:
                chosen = (each for each in branches if each[0][0] == "else" or self._holds(self._terms(each[0][1])))
                self._run(next(chosen, ())[1:], depth)
            case "function" | "macro", [name, *parameters]:
                self._functions[name.lower()] = parameters, body
            case "foreach", [variable, *items]:
                for item in self._items(items):
                    self._variables[variable] = item
                    self._run([("", []), *body], depth)  # The blank counts against the limit, should there be no body.

    def _items(self, words: list[str]) -> Iterator[str]:
        match words:
            case ["RANGE", *limits] if 0 < len(limits) < 3 and all(map(str.isdecimal, limits)):
                yield from map(str, range(int(limits[0]) if limits[1:] else 0, int(limits[-1]) + 1))
            case ["IN", "LISTS", *names]:
                yield from self._arguments([f"${{{name}}}" for name in names])
            case _:
                yield from (word for word in words if word not in ("IN", "ITEMS"))

    def _run_command(self, name: str, arguments: list[str], depth: int) -> None:
        variables = self._variables
        match name, arguments:
            case "set" | "option", [variable, *rest] if (name == "option" or "CACHE" in rest) and variable in variables:
                pass
            case "set", [variable, *rest]:
                variables[variable] = ";".join(takewhile(lambda word: word not in ("CACHE", "PARENT_SCOPE"), rest))
            case "option", [variable, *rest]:
                variables[variable] = "ON" if rest and _TRUE.fullmatch(rest[-1]) else "OFF"
            case "list", ["APPEND", variable, *rest]:
                variables[variable] = ";".join([variables.get(variable, ""), *rest])
            case "string", ["REPLACE", old, new, variable, text]:
                variables[variable] = text.replace(old, new)[:LONGEST_VALUE]
            case "string", ["REPLACE", old, variable, text]:  # The new text was empty.
                variables[variable] = text.replace(old, "")
            case "string", ["TOUPPER" | "TOLOWER" as how, text, variable]:
                variables[variable] = text.upper() if how == "TOUPPER" else text.lower()
            case "get_filename_component", [variable, path, part, *_]:
                variables[variable] = _PATH_PARTS.get(part, lambda path: os.path.abspath(self._folder / path))(path)
            case "file", ["GLOB" | "GLOB_RECURSE" as how, variable, *patterns]:
                paths = (self._folder / pattern for pattern in patterns)
                found = (path.parent.glob("**/" * (how != "GLOB") + path.name) for path in paths)
                variables[variable] = ";".join(sorted(str(file) for files in found for file in files))
            case "project", [project, *_]:
                variables |= {"PROJECT_NAME": project, "PROJECT_SOURCE_DIR": str(self._folder)}
            case "include", [file, *_]:  # Their messages are about the toolkit, which is known to be missing.
                self._run([call for call in calls_in(self._folder / file) if call[0] != "message"], depth)
            case "add_subdirectory", [path, *_]:
                if self._goal.is_relative_to(folder := Path(os.path.abspath(self._folder / path))):
                    self._enter(folder, depth)
            case _ if name in self._functions:
                parameters, body = self._functions[name]
                variables |= dict(zip(parameters, arguments, strict=False))
                variables["ARGN"] = ";".join(arguments[len(parameters) :])
                self._run(body, depth)
            case _:
                self.commands.append(CMakeCommand(name, tuple(arguments), self._folder))

    def _expanded(self, word: str) -> str:
        text = word[1:-1] if word.startswith('"') else word
        for _ in range(2):  # One variable's name may be made from another.
            text = _VARIABLE.sub(lambda name: (os.environ if name[1] else self._variables).get(name[2], ""), text)
            text = text[:LONGEST_VALUE]
        while (simpler := _GENERATOR.sub(_generated, text)) != text:
            text = simpler
        return text.replace('\\"', '"')

    def _arguments(self, words: Sequence[str]) -> list[str]:
        return [part for word in words for part in self._expanded(word).split(";") if part]

    def _terms(self, words: Sequence[str]) -> list[tuple[str, str]]:
        """Each word of a condition, with what it stands for: a bare word may name a variable."""
        texts = [(word, self._expanded(word)) for word in words]
        return [(text, text if word[0] == '"' else self._variables.get(text, text)) for word, text in texts]

    def _holds(self, terms: list[tuple[str, str]]) -> bool:
        words = [word for word, _ in terms]
        for joint, combine in (("OR", any), ("AND", all)):
            if joint in words:
                at = words.index(joint)
                return combine(map(self._holds, (terms[:at], terms[at + 1 :])))
        match terms:
            case [("NOT", _), *rest]:
                return not self._holds(rest)
            case [("DEFINED", _), (name, _)]:
                return name in self._variables
            case [("EXISTS", _), (path, _)]:
                return os.path.exists(path)
            case [(_, left), ("STREQUAL" | "EQUAL", _), (_, right)]:
                return left == right
            case [(_, left), ("IN_LIST", _), (_, right)]:
                return left in right.split(";")
            case [(_, left), ("LESS" | "GREATER" as test, _), (_, right)] if left.isdecimal() and right.isdecimal():
                return int(left) < int(right) if test == "LESS" else int(left) > int(right)
            case [(_, left), ("MATCHES", _), (pattern, _)]:
                try:
                    return bool(re.search(pattern, left))
                except re.error:
                    return False
            case [(word, value)]:
                return not _FALSE.fullmatch(value) and (word in self._variables or bool(_TRUE.fullmatch(word)))
        return False


def _block(calls: Sequence[_Call], start: int) -> tuple[list[Sequence[_Call]], int]:
    """The branches of the block that opens at `start`, each with its opening command; and where the block closes."""
    depth, starts, end = 0, [start], len(calls)
    for position in range(start, len(calls)):
        name = calls[position][0]
        depth += (name in _BLOCKS) - (name.startswith("end") and name[3:] in _BLOCKS)
        if depth == 1 and name in ("else", "elseif"):
            starts.append(position)
        if depth == 0:
            end = position
            break
    return [calls[first:last] for first, last in zip(starts, [*starts[1:], end], strict=True)], end


def _generated(expression: re.Match[str]) -> str:
    """The value of a generator expression that has none inside it."""
    name, text = expression[1], expression[2] or ""
    parts = text.split(",")
    truths = {
        "COMPILE_LANGUAGE": "ASC" in parts or "CXX" in parts,
        "BOOL": not _FALSE.fullmatch(text),
        "STREQUAL": len(set(parts)) == 1,
        "NOT": text == "0",
        "AND": "0" not in parts,
        "OR": "1" in parts,
        "CONFIG": False,
    }
    return str(int(truths[name])) if name in truths else text if name in ("1", "BUILD_INTERFACE") else ""
