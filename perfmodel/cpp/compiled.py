"""A kernel compiled for one device, and the machine code that is made from it."""

from __future__ import annotations

import pickle
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from perfmodel.cpp.cache import cached
from perfmodel.cpp.ir.c_types import CType
from perfmodel.cpp.ir.debug_info import DebugInfo
from perfmodel.cpp.lowering.executable import build_executable, build_files
from perfmodel.cpp.lowering.sites import Executable
from perfmodel.cpp.source.clang import WARNINGS_FILE
from perfmodel.cpp.source.compiling import find_entry, undefined_types
from perfmodel.cpp.source.constraints import broken_constraints
from perfmodel.cpp.source.copy_fields import cut_constants
from perfmodel.cpp.source.snapshot import SourceSnapshot
from perfmodel.engine.native.compiler import compiler_identity
from perfmodel.model.errors import Finding

_LIBRARY_FILE = re.compile(r'\n(!\d+) = !DIFile\(filename: "[^"]*\bheaders/library(\w*)\.h"')


@dataclass(frozen=True)
class Interface:
    """What a launch must know of the entry."""

    name: str
    symbol: str
    parameters: tuple[tuple[str, CType], ...]
    tiling_structs: dict[str, CType]
    """Those that the tiling macros read, by their qualified names."""
    findings: list[Finding]
    """What is amiss in the source, short of a compile error."""


class CompiledKernel:
    """Each part is worked out when it is first needed, and kept in the cache."""

    def __init__(self, snapshot: SourceSnapshot, ir_file: Path) -> None:
        # A cache entry's name stands for its contents.
        self.snapshot, self._ir_file, self._key = snapshot, ir_file, [ir_file.parent.name, snapshot.entry]
        self.library_failure: str | None = None
        """Why the vendor's high-level library is not used, though it was given."""

    @cached_property
    def interface(self) -> Interface:
        def build(folder: Path) -> list[Path]:
            (folder / "pickle").write_bytes(pickle.dumps(self._read_interface()))
            return [Path(__file__), *Path(__file__).parent.glob("source/*.py"), *build_files()]

        interface: Interface = pickle.loads(
            (cached([self.snapshot.source.prelude, *self._key], build) / "pickle").read_bytes()
        )
        return interface

    @cached_property
    def executable(self) -> Executable:
        def build(folder: Path) -> list[Path]:
            (folder / "pickle").write_bytes(pickle.dumps(build_executable(self._ir, self.interface.symbol)))
            return build_files()

        entry = cached([*compiler_identity(), *self._key], build)
        executable: Executable = pickle.loads((entry / "pickle").read_bytes())
        return executable

    @cached_property
    def all_structs(self) -> dict[str, CType]:
        return self._info.structs()

    @property
    def uses_our_library(self) -> bool:
        """Whether it has code from our headers of the high-level library, or one of the structs that a host fills."""
        return any(
            name == "_tilings" or re.search(rf"= distinct !DISubprogram\(.*? file: {file},", self._ir)
            for file, name in _LIBRARY_FILE.findall(self._ir)
        )

    def _read_interface(self) -> Interface:
        warnings = self._ir_file.with_name(WARNINGS_FILE).read_text(encoding="utf-8")
        findings = [*undefined_types(self.snapshot, warnings), *cut_constants(warnings)]
        entry = find_entry(self.snapshot, self._ir, self._info)
        readers = (function for function in self._info.functions() if function.name.startswith("tiling_at<"))
        structs = {each.name[len("tiling_at<") : -1].strip(): each.template_types["Type"] for each in readers}
        findings += broken_constraints(self._ir, self._info)
        return Interface(entry.name.partition("<")[0], entry.symbol, entry.parameters, structs, findings)

    @cached_property
    def _ir(self) -> str:
        return self._ir_file.read_text(encoding="utf-8")

    @cached_property
    def _info(self) -> DebugInfo:
        return DebugInfo(self._ir)
