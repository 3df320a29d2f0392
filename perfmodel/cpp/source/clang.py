"""Runs clang on a kernel's text, after our headers."""

from __future__ import annotations

import hashlib
import json
import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from perfmodel.cpp import toolchain
from perfmodel.cpp.cache import cached, included_files
from perfmodel.cpp.toolchain import Argument, CompileError, run_compiler, zig, zig_folder
from perfmodel.model.device import Device
from perfmodel.model.errors import unknown_name

HEADERS = Path(__file__).resolve().parents[1] / "headers"
OWN_TEXT = "<added by perfmodel>"
"""What messages call the text around the kernel's file."""

WARNINGS_FILE = "warnings.txt"
"""It lies beside each file of IR."""

ARCHITECTURE_MACROS = {
    "3510": "__CCE_AICORE__=310 __DAV_C310__ __DAV_C310_VEC__",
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


def compile_to_ir(unit: TranslationUnit) -> Path:
    """A file of LLVM IR in the cache. Raises `CompileError`, which is cached as well."""
    key = [_flags(unit.target), _headers_digest(), unit.text, unit.files, unit.include_dirs]
    folder = cached(key, lambda folder: _compile(unit, folder))
    if (errors := folder / "errors.txt").exists():
        raise toolchain.refusal(unit.subject, errors.read_text(encoding="utf-8"))
    return folder / "kernel.ll"


def _compile(unit: TranslationUnit, results: Path) -> set[str]:
    with tempfile.TemporaryDirectory(prefix="perfmodel-") as name:
        scratch = Path(name)
        copies = {path: scratch / str(number) for number, path in enumerate(unit.files)}
        for path, copy in copies.items():
            copy.write_text(unit.files[path], encoding="utf-8", errors="surrogateescape")
        roots = [{"type": "file", "name": path, "external-contents": str(copy)} for path, copy in copies.items()]
        overlay = {"version": 0, "use-external-names": False, "roots": roots}
        (scratch / "overlay").write_text(json.dumps(overlay, ensure_ascii=False), "utf-8", "surrogateescape")
        (scratch / "main").write_text(f'#line 1 "{OWN_TEXT}"\n{unit.text}\n', "utf-8", "surrogateescape")
        command: list[Argument] = [
            *(*zig("clang"), *_flags(unit.target), *(f"-I{folder}" for folder in unit.include_dirs)),
            *("-include-pch", _precompiled_headers(unit.target), "-Xclang", "-fno-validate-pch"),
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
        header: list[Argument] = ["-x", "c++-header", HEADERS / "ascendc.h"]
        run_compiler([*zig("clang"), *_flags(target), *header, "-o", folder / "ascendc.pch"], "perfmodel's own headers")

    return cached([_flags(target), _headers_digest()], build) / "ascendc.pch"
