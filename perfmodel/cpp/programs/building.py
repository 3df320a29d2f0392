"""Builds the host's side of a program against our stand-in for the device runtime."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from perfmodel.cpp.cache import cached, included_files
from perfmodel.cpp.host.compiler import ObjectFile
from perfmodel.cpp.host.devkit import helper_include_dirs
from perfmodel.cpp.host.stand_ins import StandIns, folder_of
from perfmodel.cpp.host.symbols import seems_to_define, undefined_symbols
from perfmodel.cpp.operators.folder import source_text
from perfmodel.cpp.operators.missing import DEVKIT_NAME, MISSING_HEADER
from perfmodel.cpp.programs import host_side
from perfmodel.cpp.programs.settings import ProgramSettings
from perfmodel.cpp.source.clang import HEADERS, OWN_TEXT
from perfmodel.cpp.source.includes import Includes, advice_for_missing
from perfmodel.cpp.source.request import KernelSource
from perfmodel.cpp.source.text import SourceFile
from perfmodel.cpp.toolchain import Argument, CompileError, refusal
from perfmodel.model.errors import InputError

_RUNTIME = Path(__file__).parent / "runtime"
_HOST = Path(__file__).parents[1] / "host"
_HELPER_SOURCES = "impl/adv_api"
_PLAIN_DECLARATION = re.compile(
    r"""\s*(enum\s+class\b | (inline\s+)?constexpr\s+u?int(\d+_t)?\s+\w+\s*
    (=[\s\d*<xa-fA-F]+; | \((\s*u?int\d+_t\s+\w+,?)+\)\s*\{))""",
    re.VERBOSE,
)
"""An enumeration, an integer constant, or a constexpr function of integers."""
_DECLARED_NAME = re.compile(r"\b(?:enum\s+class|u?int\w*)\s+(\w+)\s*[=:{(]")
_UNKNOWN_CALL = re.compile(r"error: [^\n]*?'(acl[a-zA-Z]\w+|ACL_\w+)'")


def build_program(settings: ProgramSettings) -> Path:
    """The executable, from the cache if nothing that it was made from has changed."""
    build = _ProgramBuild(settings)
    described = [[each.path, each.include_dirs, each.defines, each.checkouts] for each in settings.sources]
    try:
        return cached(["program", build.stand_ins.flags, described, build.helper_dirs], build.into) / "program"
    except CompileError as error:
        raise _explained(error, settings, has_devkit=build.devkit is not None) from None


class _ProgramBuild:
    def __init__(self, settings: ProgramSettings) -> None:
        self.sources, self.stand_ins = settings.sources, StandIns.set_up()
        main = self.sources[0]
        checkouts = [*map(Path, main.checkouts), *Path(main.path).parents]
        self.helper_dirs = helper_include_dirs(checkouts)
        self.devkit = next((root for root in checkouts if (root / _HELPER_SOURCES).is_dir()), None)

    def into(self, entry: Path) -> set[str]:
        inputs = {str(path) for path in (*Path(__file__).parent.glob("*.py"), *HEADERS.rglob("*.h"))}
        toolkit = sorted(file for file in _HOST.glob("driver/*.cpp") if file.name != "main.cpp")
        objects = [self.stand_ins.compile([*toolkit, _RUNTIME / "requests.cpp", _RUNTIME / "acl.cpp"], [])]
        for number, source in enumerate(self.sources):
            # The helpers' headers double the time, and most programs that include them use none on the host.
            try:
                made, read = self._compiled(source, number, helper_include_dirs(()), entry)
            except CompileError:
                if self.devkit is None:
                    raise
                made, read = self._compiled(source, number, self.helper_dirs, entry)
            objects.append(made)
            inputs |= read
        self._link(objects, entry / "program")
        for left in ("unit.cpp", "unit.ii"):
            (entry / left).unlink()
        return inputs | {path for each in objects for path in each.inputs}

    def _compiled(
        self, source: KernelSource, number: int, helpers: Sequence[Path], scratch: Path
    ) -> tuple[ObjectFile, set[str]]:
        """The host's side of a source, and the paths that its text depends on."""
        includes = Includes(source)
        ours = [self.stand_ins.headers, _RUNTIME, _HOST, *helpers, _device_constants(helpers)]
        stubs, own = folder_of(dict(_device_headers(includes))), list(map(Path, source.include_dirs))
        prelude = "#include <program.h>\n#include <perfmodel_constants.h>\n"
        macros = "".join(f"#define {word} {word}\n" for word in (*host_side.MARKS, *host_side.OTHER_WORDS))
        macros += "".join(f"#undef {name.partition('(')[0]}\n#define {name} {text}\n" for name, text in source.defines)
        (unit := scratch / "unit.cpp").write_text(
            f'{prelude}{macros}#include "{source.path}"\n', "utf-8", "surrogateescape"
        )
        flags: list[Argument] = [
            *(f"-isystem{folder}" for folder in ours),
            *(f"-idirafter{stubs}", "-include", "toolkit/toolkit.h", "-dI", "-MMD", "-MF", scratch / "read"),
        ]
        text = host_side.own_lines(self.stand_ins.compiler.preprocess(unit, flags, own, source.path))
        text = host_side.without_device_functions(SourceFile(source.path, text.replace(str(unit), OWN_TEXT)), number)
        text = host_side.without_unused_declarations(SourceFile(source.path, text))
        # Bytes that are not UTF-8 can only be in literals here, where an escape means the same.
        text = re.sub("[\udc80-\udcff]", lambda byte: f"\\{ord(byte[0]) & 0xFF:o}", text)
        # Other macros, or an edit to a kernel, often leave this text the same, and it is then not compiled again.
        try:
            made = self.stand_ins.compile([folder_of({"host.cpp": text}) / "host.cpp"], [*ours[1:], stubs])
        except CompileError as error:
            raise refusal(f"the host's side of {source.path}", error.output) from None
        return made, included_files(scratch / "read", own) | set(includes.files)

    def _link(self, objects: list[ObjectFile], program: Path) -> None:
        """The sources of asc-devkit's tiling helpers are added as the linker asks for what they define."""
        untried = sorted((self.devkit / _HELPER_SOURCES).rglob("*.cpp")) if self.devkit else []
        include_dirs = [*self.helper_dirs, self.devkit / "include"] if self.devkit else []
        text_of = cache(source_text)
        while True:
            try:
                return self.stand_ins.compiler.link(objects, program, self.sources[0].path)
            except CompileError as error:
                if "main" in (missing := undefined_symbols(error.output)):
                    advice = "To run a kernel by itself, load it with pm.load_source; see docs/cpp.md"
                    raise InputError(f"{self.sources[0].path} has no main(). {advice}") from None
                defining = (
                    next((f for f in untried if seems_to_define(text_of(f), "", name)), None) for name in missing
                )
                if not (wanted := dict.fromkeys(filter(None, defining))):
                    raise
            untried = [file for file in untried if file not in wanted]
            objects += [self.stand_ins.compile([file], include_dirs) for file in wanted]


def _device_headers(includes: Includes) -> Iterator[tuple[str, str]]:
    """A file for each header that the host's compiler may not find: the real one if there is one, or else a blank."""
    for path, edits in includes.edits.items():
        for start, end, found in edits:
            if ".." not in (name := includes.files[path].text[start + 1 : end - 1].strip()) and name[0] != "/":
                yield name, f"#include {found}\n" if found[1:-1] in includes.files else ""


def _device_constants(helper_dirs: Sequence[Path]) -> Path:
    """A folder with Ascend C's enumerations and plain constants, for the host's sizes and template arguments."""
    headers = sorted(HEADERS.glob("*.h"))

    def build(folder: Path) -> list[Path]:
        lines = ["#pragma once"]
        helpers = [header for home in helper_dirs for header in home.rglob("*til*.h")]
        taken = {name for header in helpers for name in _DECLARED_NAME.findall(source_text(header))}
        for file in (SourceFile.read(str(header)) for header in headers):
            for declaration in file.declarations:
                text = file.statements[declaration.start : declaration.end]
                is_plain = _PLAIN_DECLARATION.match(text) and "PM_" not in text
                is_new = taken.isdisjoint(_DECLARED_NAME.findall(text)[:1])
                if is_plain and is_new and declaration.namespace.startswith("AscendC::"):
                    lines.append(f"namespace {declaration.namespace[:-2]} {{ {' '.join(text.split())} }}")
        (folder / "perfmodel_constants.h").write_text("\n".join(lines) + "\n", encoding="utf-8")
        return [*headers, *helpers, Path(__file__)]

    return cached(["constants of Ascend C for the host", headers, helper_dirs], build)


def _explained(error: CompileError, settings: ProgramSettings, *, has_devkit: bool) -> CompileError:
    advice: Sequence[str] = [f"Its CMake files say: {text}" for text in settings.objections]
    if header := MISSING_HEADER.search(error.output):
        way = advice_for_missing(header[2], settings.sources[0].path)
        return CompileError(f"{header[1]}: cannot find '{header[2]}'; {way}", error.output)
    if call := _UNKNOWN_CALL.search(error.output):
        advice = [f"{call[1]} is not in the model's device runtime; docs/programs.md lists what is."]
    elif "__aicpu__" in source_text(Path(settings.sources[0].path)):
        advice = [*advice, "It has a kernel for the AI CPU, which is not modelled."]
    elif DEVKIT_NAME.search(error.output) and not has_devkit:
        advice = [
            *advice,
            "Ascend C's tiling helpers are in https://gitcode.com/cann/asc-devkit: give it with --sources.",
        ]
    return CompileError("\n".join([str(error), *advice]), error.output)
