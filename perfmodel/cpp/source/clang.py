"""Runs clang on a kernel's text, after our headers."""

from __future__ import annotations

import hashlib
import json
import os
import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from perfmodel.cpp import toolchain
from perfmodel.cpp.cache import cached, included_files
from perfmodel.cpp.source import vendor_library
from perfmodel.cpp.toolchain import Argument, CompileError, run_compiler, zig, zig_folder
from perfmodel.model.device import Device
from perfmodel.model.errors import unknown_name

HEADERS = Path(__file__).resolve().parents[1] / "headers"
OWN_TEXT = "<added by perfmodel>"
"""What messages call the text around the kernel's file."""

WARNINGS_FILE = "warnings.txt"
"""It lies beside each file of IR."""

_PRECOMPILED = "ascendc.pch"
_WORK_ONCE = "-fpch-instantiate-templates"
"""Without it, every kernel would instantiate the templates that a precompiled header itself uses."""
_END_OF_OURS = "__pm_end_of_our_headers"

ARCHITECTURE_MACROS = {
    "3510": "__CCE_AICORE__=310 __DAV_C310__ __DAV_C310_VEC__",
    "2201": "__CCE_AICORE__=220 __DAV_C220__ __DAV_C220_VEC__",
    "3003": "__CCE_AICORE__=300 __DAV_L300__ __DAV_L300_VEC__",
}
"""What the vendor's compiler defines for a vector core of each architecture, besides `__NPU_ARCH__`."""

_LANGUAGE = """-x c++ -std=c++17 -target x86_64-linux-musl -nostdinc -fno-exceptions -fno-rtti -fno-threadsafe-statics
    -fno-use-cxa-atexit -fno-stack-protector -fno-math-errno -fclang-abi-compat=17"""
_AS_THE_DEVICE_COMPUTES = """-fwrapv -ffp-contract=off -fno-strict-return -fno-strict-float-cast-overflow
    -fno-finite-loops -Xclang -ffloat16-excess-precision=none -Xclang -fbfloat16-excess-precision=none"""
"""Signed integers wrap, floats round after every operation, and nothing undefined is optimised away."""
_FOR_CHECKING = """-O0 -g -fstandalone-debug -fno-discard-value-names -fsanitize=array-bounds -fdebug-compilation-dir=/
    -Xclang -disable-O0-optnone -Xclang -disable-llvm-passes"""
_AS_LENIENT_AS_THE_VENDOR = "-Wno-everything -Wconstant-conversion -Wundef"
"""This also accepts what clang refuses only by a warning, such as `q.template EnQue(x)` and narrowing in braces."""
_MESSAGES = "-ferror-limit=200 -fmacro-backtrace-limit=1 -ftemplate-backtrace-limit=6 -fno-color-diagnostics"
_LIBCXX = """-D_LIBCPP_REMOVE_TRANSITIVE_INCLUDES -D_LIBCPP_HAS_MUSL_LIBC -D_LIBCPP_ABI_VERSION=1
    -D_LIBCPP_ABI_NAMESPACE=__1 -D_LIBCPP_HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE
    -D_LIBCPP_PSTL_BACKEND_SERIAL -D_LIBCPP_HAS_NO_VENDOR_AVAILABILITY_ANNOTATIONS"""
_STANDARD_HEADERS = """libcxx/include libcxxabi/include include libc/include/x86_64-linux-musl libc/include/generic-musl
    libc/include/x86-linux-any libc/include/any-linux-any"""


class CompileTarget(NamedTuple):
    """All that a kernel's source can learn of a device while it is compiled."""

    architecture: str
    ub_bytes: int

    @classmethod
    def of(cls, device: Device) -> CompileTarget:
        if device.architecture not in ARCHITECTURE_MACROS:
            raise unknown_name("architecture for C++", device.architecture, ARCHITECTURE_MACROS)
        return cls(device.architecture, device.chip.ub_bytes)


@dataclass(frozen=True)
class TranslationUnit:
    """All that one run of clang reads. `files` take the place of those on the disk, which need not exist."""

    subject: str
    text: str
    files: Mapping[str, str]
    include_dirs: tuple[str, ...]
    target: CompileTarget
    library: str | None = None
    """The checkout of asc-devkit whose high-level library takes the place of ours."""


def compile_to_ir(unit: TranslationUnit) -> Path:
    """A file of LLVM IR in the cache. Raises `CompileError`, which is cached as well."""
    # A cache entry's name stands for its contents.
    library = _precompiled_library(unit.target, Path(unit.library)) if unit.library else None
    key = [_flags(unit.target), _headers_digest(), unit.text, unit.files, unit.include_dirs, library and library.name]
    folder = cached(key, lambda folder: _compile(unit, library, folder))
    return _unless_refused(folder, unit.subject) / "kernel.ll"


def _unless_refused(folder: Path, subject: str) -> Path:
    if (errors := folder / "errors.txt").exists():
        raise toolchain.refusal(subject, errors.read_text(encoding="utf-8"))
    return folder


def _write_overlay(path: Path, copies: Mapping[str, Path]) -> None:
    """Tells clang to read each copy as if it lay at the path that it is listed under."""
    roots = [{"type": "file", "name": name, "external-contents": str(copy)} for name, copy in copies.items()]
    overlay = {"version": 0, "use-external-names": False, "roots": roots}
    path.write_text(json.dumps(overlay, ensure_ascii=False), "utf-8", "surrogateescape")


def _compile(unit: TranslationUnit, library: Path | None, results: Path) -> set[str]:
    with tempfile.TemporaryDirectory(prefix="perfmodel-") as name:
        scratch = Path(name)
        copies = {path: scratch / str(number) for number, path in enumerate(unit.files)}
        for path, copy in copies.items():
            copy.write_text(unit.files[path], encoding="utf-8", errors="surrogateescape")
        _write_overlay(scratch / "overlay", copies)
        (scratch / "main").write_text(f'#line 1 "{OWN_TEXT}"\n{unit.text}\n', "utf-8", "surrogateescape")
        command: list[Argument] = [
            *(*zig("clang"), *_flags(unit.target), *(f"-I{folder}" for folder in unit.include_dirs)),
            *("-include-pch", (library or _precompiled_headers(unit.target)) / _PRECOMPILED),
            *("-Xclang", "-fno-validate-pch", *_as_our_own(unit.library)),
            *(("-ivfsoverlay", library / "overlay") if library else ()),
            *("-ivfsoverlay", scratch / "overlay", "-MMD", "-MF", scratch / "read"),
            *("-S", "-emit-llvm", scratch / "main", "-o", results / "kernel.ll"),
        ]
        try:
            (results / WARNINGS_FILE).write_text(run_compiler(command, unit.subject), encoding="utf-8")
        except CompileError as error:
            # Only an include that a macro spells is looked for by clang alone, and it could be there next time.
            if "error:" not in error.output or "file not found" in error.output or _has_computed_include(unit):
                raise toolchain.refusal(unit.subject, _without_our_notes(error.output)) from None
            (results / "errors.txt").write_text(_without_our_notes(error.output), encoding="utf-8")
        if not _has_computed_include(unit):
            return set()
        return {path for path in included_files(scratch / "read", unit.include_dirs) if not path.startswith(name)}


def _as_our_own(checkout: str | None) -> list[str]:
    """Files the library's lines among our headers', so that findings and times point at the line that called it."""
    folders = vendor_library.FOLDERS if checkout else ()
    return [f"-fdebug-prefix-map={checkout}/{folder}/={HEADERS}/asc-devkit/{folder}/" for folder in folders]


def _has_computed_include(unit: TranslationUnit) -> bool:
    return any(re.search(r"#[ \t]*(include_next|include[ \t]+\w)", text) for text in unit.files.values())


def _without_our_notes(output: str) -> str:
    """Clang's messages, less the text of our headers, whose macros tell a kernel's author nothing."""
    kept = []
    for message in re.split(r"^(?=\S)", output, flags=re.MULTILINE):
        is_ours = message.startswith((str(HEADERS), OWN_TEXT, "<scratch space>"))
        if is_ours and "note: expanded from" not in message and "note: (skipping" not in message:
            kept.append(message.partition("\n")[0].removeprefix(f"{HEADERS.parent}/") + "\n")
        elif not is_ours and not message.startswith(("In file included from", "note: (skipping")):
            kept.append(message)
    return "".join(kept)


@cache
def _flags(target: CompileTarget) -> list[str]:
    macros = f"__CCE__ __DAV_VEC__ __NPU_ARCH__={target.architecture} PM_UB_BYTES={target.ub_bytes}"
    groups = (_LANGUAGE, _AS_THE_DEVICE_COMPUTES, _FOR_CHECKING, _AS_LENIENT_AS_THE_VENDOR, _MESSAGES, _LIBCXX)
    return [
        *(flag for group in groups for flag in group.split()),
        *(f"-D{macro}" for macro in f"{macros} {ARCHITECTURE_MACROS[target.architecture]}".split()),
        *(f"-isystem{zig_folder() / 'lib' / folder}" for folder in _STANDARD_HEADERS.split()),
    ]


@cache
def _headers_digest() -> str:
    texts = [path.read_bytes() for path in sorted(HEADERS.rglob("*.h"))]
    return f"{toolchain.VERSION} {HEADERS} {hashlib.sha256(b''.join(texts)).hexdigest()}"


def _precompiled_headers(target: CompileTarget) -> Path:
    def build(folder: Path) -> None:
        header: list[Argument] = [_WORK_ONCE, "-x", "c++-header", HEADERS / "ascendc.h"]
        run_compiler([*zig("clang"), *_flags(target), *header, "-o", folder / _PRECOMPILED], "perfmodel's own headers")

    return cached([_flags(target), _WORK_ONCE, _headers_digest()], build)


def _precompiled_library(target: CompileTarget, checkout: Path) -> Path:
    """Our headers with the vendor's whole library. A kernel then pays only for the calls that it makes.

    A template's body is parsed when it is used, so a call that needs something we lack does not spoil the others.
    """
    subject = str(checkout / vendor_library.ALL_CALLS)

    def build(folder: Path) -> set[str]:
        tilings = vendor_library.tiling_headers(checkout)
        basics = vendor_library.basic_headers(checkout, target.architecture)
        vendor_library.write_tiling_structs(tilings, folder)
        hidden = map(str, vendor_library.hidden_headers(checkout))
        _write_overlay(folder / "overlay", dict.fromkeys(hidden, Path(os.devnull)))
        searched = [HEADERS, folder, *(checkout / name for name in vendor_library.INCLUDE_FOLDERS)]

        def clang(between: str, *options: Argument) -> None:
            text = f'#include "ascendc.h"\n{between}\n#include "kernel_tiling/kernel_tiling.h"\n#include "{subject}"\n'
            (folder / "library.h").write_text(text, "utf-8", "surrogateescape")
            command: list[Argument] = [
                *(*zig("clang"), *_flags(target), "-DPM_VENDOR_LIBRARY", *(f"-I{each}" for each in searched)),
                *("-ivfsoverlay", folder / "overlay", "-x", "c++-header", folder / "library.h", *options),
            ]
            run_compiler(command, subject)

        clang(_END_OF_OURS, "-E", "-P", "-MMD", "-MF", folder / "read", "-o", folder / "expanded")
        ours, _, theirs = (folder / "expanded").read_text("utf-8", "surrogateescape").partition(_END_OF_OURS)
        (folder / "expanded").unlink()
        try:
            # Clang reads a precompiled header's files again for their lines, and this folder will have been renamed.
            options = (_WORK_ONCE, "-fdelayed-template-parsing", "-Xclang", "-fmodules-embed-all-files")
            clang(vendor_library.borrowed_declarations(basics, theirs, ours), *options, "-o", folder / _PRECOMPILED)
        except CompileError as error:
            if "error:" not in error.output:
                raise
            (folder / "errors.txt").write_text(_without_our_notes(error.output), encoding="utf-8")
        return {*included_files(folder / "read", ()), *map(str, (*tilings, *basics)), vendor_library.__file__}

    return _unless_refused(cached([_flags(target), _WORK_ONCE, _headers_digest(), checkout], build), subject)
