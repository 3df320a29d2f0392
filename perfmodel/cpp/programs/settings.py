"""What a program is built from, by its CMake files and by what the user passes."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from perfmodel.cpp.operators.cmake import CMakeCommand
from perfmodel.cpp.operators.options import KernelOptions
from perfmodel.cpp.programs.cmake_script import CMakeScript
from perfmodel.cpp.programs.input_files import DataScript, data_script
from perfmodel.cpp.source.request import KernelSource, PathLike
from perfmodel.model.device import Device
from perfmodel.model.source_files import SOURCE_SUFFIXES

_MOST_FOLDERS_UP = 6
_RESERVED_UB = {
    "asc_reserved_ubuf": "__ASC_DISABLE_RESERVED_UBUF__",
    "vf_stack_reserved_ubuf": "__ASC_DISABLE_VF_STACK_RESERVED__",
}
"""The options of a run that the compiler's flags can turn off, each with the macro that then says so."""
_SETTING = re.compile(r"(target_|add_)?(compile_)?(definitions|options|include_directories|sources)")
_KEYWORDS = ("PRIVATE", "PUBLIC", "INTERFACE", "SYSTEM", "BEFORE", "AFTER")


@dataclass(frozen=True, kw_only=True)
class ProgramSettings:
    sources: tuple[KernelSource, ...]
    """The file that the user named comes first. All have the same macros and folders."""
    options: dict[str, bool]
    """The options of its launches."""
    copied_files: dict[str, Path]
    """What the build puts beside the program, such as a script that it runs, by its path from there."""
    data_script: DataScript | None
    objections: tuple[str, ...]
    """The messages with which CMake would have stopped. They often name a variable that the user must give."""


def program_settings(
    path: PathLike,
    device: Device,
    include_dirs: Sequence[PathLike],
    defines: Mapping[str, Any] | None,
    sources: Sequence[PathLike],
    options: Mapping[str, Any],
) -> ProgramSettings:
    """The user's `defines` are both CMake's variables and macros. They and `options` override the build files."""
    given = KernelSource.of(path, None, include_dirs, defines, sources)
    main = Path(given.path)
    chip = dict.fromkeys(("CMAKE_ASC_ARCHITECTURES", "NPU_ARCH"), f"dav-{device.architecture}")
    # The program runs in the folder that it would have been built in.
    build_folders = dict.fromkeys(("CMAKE_BINARY_DIR", "CMAKE_CURRENT_BINARY_DIR", "PROJECT_BINARY_DIR"), ".")
    commands, targets = _build_of(main, chip | build_folders | dict(given.defines))
    flags = KernelOptions(None, tuple(_flags(commands, targets)))
    chosen = {name: f"--cce-disable-{name.replace('_', '-')}" not in flags.flags for name in _RESERVED_UB}
    chosen = {name: options.get(name, value) for name, value in (chosen | {"auto_sync": flags.auto_sync}).items()}
    macros = {macro: "1" for name, macro in _RESERVED_UB.items() if not chosen[name]}
    first = replace(
        given,
        include_dirs=(*given.include_dirs, *(os.path.abspath(folder) for folder in flags.include_dirs)),
        defines=tuple((flags.defines | macros | dict(given.defines)).items()),
    )
    listing = [each for each in commands if each.name in ("add_library", "target_sources")]
    listing += [each for each in commands if each.name == "add_executable" and main in _sources_in(each)]
    files = [file for each in listing if each.arguments[0] in targets for file in _sources_in(each)]
    stops = (each for each in commands if each.name == "message" and each.arguments[0] == "FATAL_ERROR")
    copied = dict(_copied_files(commands))
    return ProgramSettings(
        sources=tuple(replace(first, path=str(file)) for file in dict.fromkeys([main, *files])),
        options=chosen,
        copied_files=copied,
        data_script=data_script(main, commands, targets, copied),
        objections=tuple(" ".join(each.arguments[1:]) for each in stops if main.is_relative_to(each.folder)),
    )


def _build_of(main: Path, variables: Mapping[str, str]) -> tuple[list[CMakeCommand], list[str]]:
    """The commands of the outermost project that builds the file; and its first target, with the libraries of that."""
    folders = takewhile(lambda folder: len(folder.parts) > 1, main.parents[:_MOST_FOLDERS_UP])
    for top in reversed([folder for folder in folders if (folder / "CMakeLists.txt").is_file()]):
        commands = [each for each in CMakeScript(top, main, variables).commands if each.arguments]
        building = (each for each in commands if each.name in ("add_executable", "target_sources"))
        targets = [each.arguments[0] for each in building if main in _sources_in(each)][:1]
        for target in targets:
            links = (each for each in commands if each.name == "target_link_libraries" and each.arguments[0] == target)
            targets += [name for each in links for name in each.arguments[1:] if name not in (*targets, *_KEYWORDS)]
        if targets:
            return commands, targets
    return [], []


def _sources_in(command: CMakeCommand) -> list[Path]:
    paths = (Path(os.path.abspath(command.folder / word)) for word in command.arguments[1:])
    return [path for path in paths if path.suffix in SOURCE_SUFFIXES and path.is_file()]


def _copied_files(commands: Sequence[CMakeCommand]) -> Iterator[tuple[str, Path]]:
    for command in commands:
        if command.name == "configure_file" and (source := command.folder / command.arguments[0]).is_file():
            target = os.path.normpath("".join(command.arguments[1:2]))
            yield source.name if target.startswith((".", os.sep)) else target, source


def _flags(commands: Sequence[CMakeCommand], targets: Sequence[str]) -> Iterator[str]:
    for command in commands:
        setting = _SETTING.fullmatch(command.name)
        if not setting or setting[1] == "target_" and command.arguments[0] not in targets:
            continue
        for word in (word for word in command.arguments[setting[1] == "target_" :] if word not in _KEYWORDS):
            if setting[3] == "include_directories":
                yield f"-I{command.folder / word}"
            elif setting[3] == "definitions":
                yield word if word.startswith("-") else f"-D{word}"
            elif setting[3] == "options":
                yield from word.removeprefix("SHELL:").split()
