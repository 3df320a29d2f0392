"""Compiles and links host code, with the system's C++ compiler if it has one and otherwise with the ziglang wheel's."""

from __future__ import annotations

import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from perfmodel.cpp import toolchain
from perfmodel.cpp.cache import cache_folder, cached, included_files
from perfmodel.cpp.toolchain import Argument, CompileError, CompilerLimits, run_compiler
from perfmodel.model.errors import InputError

COMPILER_VARIABLE = "PERFMODEL_HOST_COMPILER"
"""Names the compiler to use: a program, or `zig` for the wheel's."""

LIMITS = CompilerLimits(seconds=300, gibibytes=6)
"""Operators that are made of templates take over a minute, and so does the wheel's first link."""

_FLAGS = ("-std=gnu++17", "-O0", "-w", "-fvisibility=hidden", "-ffunction-sections", "-fdata-sections")
_FLAGS_FOR_GCC = ("-g1", "-fpermissive", "-Wno-narrowing", "-fmax-errors=5")
_FLAGS_FOR_CLANG = (
    *("-gline-tables-only", "-ferror-limit=5", "-fno-strict-return", "-fno-sanitize=undefined", "-fno-stack-protector"),
    # Operators are written for GCC, which lets these pass.
    *("-Wno-c++11-narrowing", "-Wno-non-pod-varargs", "-Wno-reserved-user-defined-literal", "-Wno-register"),
    *("-Wno-missing-template-arg-list-after-template-kw", "-Wno-enum-constexpr-conversion", "-Wno-date-time"),
)
_DROP_UNREACHED = "-Wl,-dead_strip" if sys.platform == "darwin" else "-Wl,--gc-sections"
_PRECOMPILED = "precompiled.h"


@dataclass(frozen=True)
class ObjectFile:
    path: Path
    inputs: frozenset[str]
    """The paths that it depends on, for the cache entry of whatever is linked from it."""


@dataclass(frozen=True)
class HostCompiler:
    command: tuple[Argument, ...]
    version: str
    is_clang: bool

    def precompile(self, header: Path, include_dirs: Sequence[Path]) -> list[Argument]:
        """Returns the flags that put `header` ahead of a source without reading it again."""
        command = self._compiling((), include_dirs)
        name = f"{_PRECOMPILED}.{'pch' if self.is_clang else 'gch'}"

        def build(folder: Path) -> set[str]:
            outputs: list[Argument] = ["-MMD", "-MF", folder / "deps", "-o", folder / name]
            _run([*command, "-x", "c++-header", "-c", header, *outputs], header)
            return included_files(folder / "deps", include_dirs)

        folder = cached([self.version, command, header], build)
        if self.is_clang:
            return ["-Xclang", "-include-pch", "-Xclang", folder / name, "-Xclang", "-fno-validate-pch"]
        return ["-include", folder / _PRECOMPILED]

    def compile(self, sources: Sequence[Path], flags: Sequence[Argument], include_dirs: Sequence[Path]) -> ObjectFile:
        """Compiles the files as one unit, or finds that in the cache."""
        earlier = [argument for source in sources[:-1] for argument in ("-include", str(source))]
        command: list[Argument] = [*self._compiling(flags, include_dirs), *earlier, "-x", "c++", "-c", sources[-1]]

        def build(folder: Path) -> set[str]:
            _run([*command, "-MMD", "-MF", folder / "deps", "-o", folder / "unit.o"], sources[-1])
            inputs = included_files(folder / "deps", include_dirs)
            (folder / "inputs.json").write_text(json.dumps(sorted(inputs)))
            return inputs

        folder = cached([self.version, command], build)
        return ObjectFile(folder / "unit.o", frozenset(json.loads((folder / "inputs.json").read_bytes())))

    def preprocess(self, source: Path, flags: Sequence[Argument], include_dirs: Sequence[Path], subject: str) -> str:
        """Leaves a file beside `source`."""
        result = source.with_suffix(".ii")
        run_compiler([*self._compiling(flags, include_dirs), "-x", "c++", "-E", source, "-o", result], subject, LIMITS)
        return result.read_text(encoding="utf-8", errors="surrogateescape")

    def link(self, objects: Sequence[ObjectFile], program: Path, subject: Argument) -> None:
        """Code that nothing reaches is dropped, so what it calls need not be there."""
        options = [_DROP_UNREACHED, "-rdynamic", "-pthread"]
        _run([*self.command, *(each.path for each in objects), *options, "-o", program], subject)

    def _compiling(self, flags: Sequence[Argument], include_dirs: Sequence[Path]) -> list[Argument]:
        dialect = _FLAGS_FOR_CLANG if self.is_clang else _FLAGS_FOR_GCC
        return [*self.command, *_FLAGS, *dialect, *flags, *(f"-I{folder}" for folder in include_dirs)]


def _run(command: Sequence[Argument], subject: Argument) -> str:
    """Zig keeps the C++ library that it builds beside our cache. Its copy of each object is thrown away."""
    with tempfile.TemporaryDirectory(prefix="perfmodel-") as scratch:
        libraries = os.environ.get("ZIG_GLOBAL_CACHE_DIR") or str(cache_folder().parent / "zig")
        caches = {"ZIG_GLOBAL_CACHE_DIR": libraries, "ZIG_LOCAL_CACHE_DIR": scratch}
        return run_compiler(command, subject, LIMITS, variables=caches)


def host_compiler() -> HostCompiler:
    """The first of the system's compilers that builds a C++17 program, or else the wheel's."""
    return _chosen(os.environ.get(COMPILER_VARIABLE, ""), os.environ.get("PATH", ""), cache_folder())


@cache
def _chosen(wanted: str, search_path: str, cache_root: Path) -> HostCompiler:
    """`cache_root` only tells one cache's answer from another's, since each needs its own set-up."""
    for program in _system_programs(wanted, search_path):
        status = os.stat(program)
        version = f"{os.path.realpath(program)} {status.st_size} {status.st_mtime_ns}"
        try:
            return HostCompiler((program,), version, _try_out((program,), version) == "clang")
        except CompileError:
            if wanted:
                raise
    command = tuple(toolchain.zig("c++"))
    _try_out(command, toolchain.VERSION)
    return HostCompiler(command, toolchain.VERSION, is_clang=True)


def _system_programs(wanted: str, search_path: str) -> Iterator[str]:
    if wanted and wanted != "zig" and not shutil.which(wanted, path=search_path):
        raise InputError(f"{COMPILER_VARIABLE} is {wanted}, and there is no such program")
    names = () if wanted == "zig" else (wanted,) if wanted else ("g++", "clang++")
    yield from filter(None, (shutil.which(name, path=search_path) for name in names))


def _try_out(command: tuple[Argument, ...], version: str) -> str:
    """Builds a small program once, and returns the compiler's family."""

    def build(folder: Path) -> None:
        if version == toolchain.VERSION:
            print(
                "perfmodel: building a C++ library for host code with the ziglang package. This happens once, and "
                "takes a minute or two. A system compiler (g++ or clang++) would be used instead if there were one.",
                file=sys.stderr,
            )
        (source := folder / "trial.cpp").write_text("#include <optional>\nint main() { return *std::optional(0); }\n")
        options: list[Argument] = ["-std=gnu++17", "-O0", "-w", "-rdynamic", "-pthread", "-o", folder / "trial"]
        _run([*command, source, *options], f"a trial program for {command[0]}")
        (folder / "trial").unlink()
        is_clang = "clang" in _run([*command, "--version"], command[0])
        (folder / "family").write_text("clang" if is_clang else "gcc")

    return (cached(["trial of a compiler", version, command], build) / "family").read_text()
