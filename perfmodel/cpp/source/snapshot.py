"""A kernel's files as they were when it was loaded, made ready for clang."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from perfmodel.cpp.source import dialect, half_conversions, host_code
from perfmodel.cpp.source.clang import ARCHITECTURE_MACROS, CompileTarget, TranslationUnit
from perfmodel.cpp.source.host_structs import HostStructs
from perfmodel.cpp.source.includes import Includes
from perfmodel.cpp.source.inferred_tiling import UNNAMED
from perfmodel.cpp.source.request import KernelSource
from perfmodel.cpp.source.text import SourceFile

ENTRY_POINTER = "__pm_entry"

FindAll = Callable[[str | re.Pattern[str]], list[Any]]

_REGISTERED = re.compile(r"\bREGISTER_TILING_DEFAULT\s*\(([^()]*)\)")
_REGISTERED_FOR_KEYS = re.compile(r'^\s*REGISTER_TILING_FOR_TILINGKEY\s*\(\s*"([^"\n]*)"\s*,\s*([\w:]+)\s*\)', re.M)
_NAMED_AS_TILING = re.compile(r"\b(?:REGISTER_TILING_DEFAULT|GET_TILING_DATA_\w+)\s*\(\s*(\w+)")
_KEY_IN_CONDITION = re.compile(r"#[ \t]*(el)?if\b(.*\\\n)*.*\bTILING_KEY_(VAR|IS)\b")
_TESTED_NUMBER = re.compile(r"\b(__NPU_ARCH__|__CCE_AICORE__)\)?\s*==\s*(\d+)")
_DEFINED_TYPE = re.compile(
    r"\b(?:struct|class|union)\s+(?:alignas\(\w+\)\s*)?(\w+)\s*(?:final\s*)?[{:]|\busing\s+(\w+)\s*=|}\s*(\w+)\s*;"
    r"|\bBEGIN_TILING_DATA_DEF\s*\(\s*(\w+)"
)


@dataclass(frozen=True)
class SourceSnapshot:
    """It needs no file any more, so it can go to another machine."""

    source: KernelSource
    files: dict[str, str]
    """By path, with the kernel's own file first. They lose any host code that turns out not to compile."""
    definitions: str
    """C++ that the kernel's file needs before it."""
    tiling_names: frozenset[str]
    """What the tiling macros name as structs."""
    entry: str | None
    """With its namespace."""
    templates: dict[str, str]
    """The template kernels, each with the names of its parameters."""
    has_host_code: bool
    tests_architecture: bool
    named_architectures: frozenset[str]
    """Those that its conditions single out, as `#if __CCE_AICORE__ == 220` does."""
    tests_tiling_key: bool
    """Whether the preprocessor needs the key, so that each key must be compiled by itself."""
    branches_on_tiling_key: bool
    is_pure_simt: bool
    library: str | None = None
    """The checkout of asc-devkit whose high-level library takes the place of ours."""

    @classmethod
    def take(cls, source: KernelSource) -> SourceSnapshot:
        includes = Includes(source)
        files, edits = tuple(includes.files.values()), includes.edits
        code = "\n".join(file.code for file in files)
        find = partial(_find_in_all, files)
        has_host_code = includes.has_host_headers or any(map(host_code.has_host_code, files))
        for path, edit in host_code.unmentioned(files, source.entry) if has_host_code else ():
            edits[path].append(edit)
        texts = {file.path: file.edited([*edits[file.path], *dialect.standard_spelling(file)]) for file in files}
        name = (source.entry or "").partition("<")[0].strip()
        marks = re.compile(rf"\b({'|'.join(filter(None, {name, *dialect.words_that_mean('__global__', files)}))})\b")
        declarations = (each for file in files if marks.search(file.code) for each in file.declarations)
        kernels = [each for each in declarations if marks.search(each.head) and each.function_name]
        namespace = next((kernel.namespace for kernel in kernels if kernel.function_name == name), "")
        definitions = "\n".join([*dialect.missing_limits(code), _tiling_definitions(source, texts, find)])
        return cls(
            source=source,
            is_pure_simt=dialect.is_pure_simt(kernels, files),
            files=texts,
            definitions=definitions,
            tiling_names=frozenset([UNNAMED, *find(_NAMED_AS_TILING)]),
            entry=source.entry and namespace + source.entry,
            templates={
                str(each.function_name): each.template_parameters for each in kernels if each.template_parameters
            },
            has_host_code=has_host_code,
            tests_architecture=bool(find(r"\b(__NPU_ARCH__|__CCE_AICORE__|__DAV_\w+)")),
            named_architectures=_named_architectures(find),
            tests_tiling_key=bool(_KEY_IN_CONDITION.search(definitions) or find(_KEY_IN_CONDITION)),
            branches_on_tiling_key="TILING_KEY_IS" in code,
        )

    def drop_failing_host_code(self, errors: str) -> bool:
        """Returns whether there was any."""
        changed = host_code.without_failures(self.files, self.source.entry, errors) if self.has_host_code else {}
        self.files.update(changed)
        return bool(changed)

    def convert_through_float(self, errors: str) -> bool:
        """Returns whether any of the errors was a conversion between `half` and `bfloat16_t`."""
        changed = half_conversions.through_float(self.files, errors)
        self.files.update(changed)
        return bool(changed)

    def unit(self, target: CompileTarget, *, before: str = "", after: str = "") -> TranslationUnit:
        """`before` and `after` are C++ to go around the kernel's file."""
        macros = [f"#undef {name.partition('(')[0]}\n#define {name} {text}" for name, text in self.source.defines]
        macros += [dialect.AS_GRID] * self.is_pure_simt
        macros += half_conversions.definitions_for(self.files)
        text = "\n".join([*macros, before, self.definitions, f'#include "{next(iter(self.files))}"', after])
        return TranslationUnit(self.source.path, text, self.files, self.source.include_dirs, target, self.library)


def _find_in_all(files: Iterable[SourceFile], pattern: str | re.Pattern[str]) -> list[Any]:
    return [found for file in files for found in file.findall(pattern)]


def _named_architectures(find: FindAll) -> frozenset[str]:
    tested = {f"{macro}={number}" for macro, number in find(_TESTED_NUMBER)} | set(find(r"__DAV_\w+"))
    macros = {number: {f"__NPU_ARCH__={number}", *text.split()} for number, text in ARCHITECTURE_MACROS.items()}
    return frozenset(number for number in macros if macros[number] & tested)


def _tiling_definitions(source: KernelSource, files: Mapping[str, str], find: FindAll) -> str:
    """The host's structs that the kernel uses, and the choice of the one that `GET_TILING_DATA` reads."""
    defined = {name for names in find(_DEFINED_TYPE) for name in names}
    own = sorted(name for name in defined if name.endswith("TilingData"))
    reads_default = find(r"\bGET_TILING_DATA\s*\(")
    structs, of_host = source.prelude, None
    if structs is None:
        host = HostStructs(list(files))
        of_host = host.registered(source.fixed_tiling_key)
        mentioned = {*find(r"\w+"), source.tiling_struct, of_host if reads_default else None}
        structs = host.definitions([name for name in host if name in mentioned and name not in defined])
    registered = {"".join(name.split()) for name in find(_REGISTERED)}
    if len(registered) > 1 and not source.tiling_struct:
        # Conditions or branches choose among them, so each registration holds in its own scope.
        registering, default = "using __registered = __VA_ARGS__", "__registered"
    else:
        names = (source.tiling_struct, *registered, of_host, own[0] if len(own) == 1 else UNNAMED)
        registering, default = "", next(filter(None, names))
    lines = [f"#define PM_REGISTER_TILING(...) {registering}", f"#define PM_DEFAULT_TILING {default}"]
    for text in files.values() if reads_default and not source.tiling_struct else ():
        for condition, struct in _REGISTERED_FOR_KEYS.findall(text):
            lines.append(f"#if {condition}\n#undef PM_DEFAULT_TILING\n#define PM_DEFAULT_TILING {struct}\n#endif")
    return "\n".join([*lines, structs])
