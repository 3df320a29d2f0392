"""Builds an operator's host code into a program.

Its own files are compiled first. Files of its dependencies, its library and the checkouts follow only as the linker
asks for what they define. Each of those is cached by itself, so a whole library compiles it once.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from pathlib import Path

from perfmodel.cpp.cache import cached
from perfmodel.cpp.host.compiler import ObjectFile
from perfmodel.cpp.host.devkit import helper_include_dirs
from perfmodel.cpp.host.program import HostProgram
from perfmodel.cpp.host.stand_ins import StandIns, folder_of
from perfmodel.cpp.host.symbols import placeholders, seems_to_define, undefined_symbols
from perfmodel.cpp.host.units import units_of
from perfmodel.cpp.operators.folder import OperatorFolder, cpp_files, source_text
from perfmodel.cpp.operators.missing import DEVKIT_NAME, MISSING_HEADER, explained
from perfmodel.cpp.toolchain import CompileError
from perfmodel.model.device import Device
from perfmodel.model.errors import InputError

_MOST_COMPILERS, _MOST_SYMBOLS_SHOWN = 4, 10
_FILE_IN_MESSAGE = re.compile(r"(/[^:\n]+):\d+")
_REGISTERS_TILING = re.compile(r"OPTILING|[.>]\s*(Set)?Tiling\s*\(")
_DEFINES_OPERATOR = re.compile(r"\bOP_ADD\s*\(\s*(\w+)")


def host_program(folder: OperatorFolder, device: Device, *, only_definition: bool = False) -> HostProgram:
    """The program, from the cache if nothing that it was made from has changed.

    With `only_definition` it is much quicker to build, and can describe the operator but neither infer nor tile.
    """
    build = _HostBuild(folder, only_definition)
    include_dirs = [folder.own_include_dirs, folder.shared_include_dirs, build.helper_dirs]
    sources = [build.first_sources, build.nearby_sources]
    key = ["host program", build.stand_ins.flags, build.driver.path, sources, include_dirs]
    try:
        entry = cached(key, build.into)
    except CompileError as error:
        raise explained(error, folder) from None
    return HostProgram(entry / "host", device, **json.loads((entry / "gaps.json").read_bytes()))


class _HostBuild:
    def __init__(self, folder: OperatorFolder, only_definition: bool) -> None:
        self.folder, self.text_of = folder, cache(source_text)
        defining = [file for file in folder.built_sources if _DEFINES_OPERATOR.search(self.text_of(file))]
        self.types = [name for file in defining for name in _DEFINES_OPERATOR.findall(self.text_of(file))]
        if not self.types:
            raise InputError(f"{folder.path} defines no operator: no file in its op_host has OP_ADD")
        self.own_sources = defining if only_definition else folder.built_sources
        others = [] if only_definition else [*folder.graph_sources, *self._registering_elsewhere()]
        self.first_sources = [*self.own_sources, *others]
        self.shared_sources = list(folder.shared_sources)
        self.nearby_sources = [file for each in (folder, *folder.dependencies) for file in each.host_sources]
        self.nearby_sources += self.shared_sources
        self.left_out: dict[Path, CompileError] = {}
        """Files that do not compile, and that the operator may be able to do without."""
        self.stand_ins = StandIns.set_up()
        self.driver = self.stand_ins.driver()
        self.helper_dirs, self.empty_helper_dirs = helper_include_dirs(folder.checkouts), helper_include_dirs(())
        self.subject = f"the host code of {folder.name}"

    def _registering_elsewhere(self) -> list[Path]:
        """A family of operators may keep its tiling or shape inference in a dependency.

        Failing that, any folder of the library may have the tiling, since they are all linked together.
        """
        named = rf"\s*\(\s*\"?({'|'.join(self.types)})\b"
        registers = re.compile(rf"^\s*[A-Z_]+{named}", re.MULTILINE)
        nearby = (file for dependency in self.folder.dependencies for file in dependency.host_sources)
        found = [file for file in nearby if registers.search(self.text_of(file))]
        if found or any(_REGISTERS_TILING.search(self.text_of(file)) for file in self.own_sources):
            return found
        implements = re.compile(rf"\bIMPL_OP\w*{named}")
        return [file for file in self.folder.neighbours_sources if implements.search(self.text_of(file))]

    def into(self, entry: Path) -> set[str]:
        own = self.own_sources
        units = [*units_of(own), *([file] for file in self.first_sources if file not in own)]
        tried = set(self.first_sources)
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_COMPILERS)) as pool:
            objects = [self.driver, *(each for made in pool.map(self._compiled, units) for each in made)]
            own_errors = list(map(str, self.left_out.values()))
            while (missing := self._link(objects, entry)) and (wanted := self._sources_for(missing, objects, tried)):
                tried.update(wanted)
                objects += (each for made in pool.map(self._compiled, ([file] for file in wanted)) for each in made)
        gaps = {"lacking": "", "left_out": "\n".join(own_errors)}
        inputs = {path for each in objects for path in each.inputs}
        if missing:
            gaps["lacking"] = self._link_without(missing, objects, entry)
        if missing or self.left_out:
            # An edit to any of these may close the gap.
            headers = (header for folder in {file.parent for file in tried} for header in folder.glob("*.h"))
            inputs |= set(map(str, [*self._candidates(objects), *headers]))
            inputs |= {path for error in self.left_out.values() for path in _FILE_IN_MESSAGE.findall(error.output)}
        (entry / "gaps.json").write_text(json.dumps(gaps))
        return inputs

    def _compiled(self, unit: Sequence[Path]) -> list[ObjectFile]:
        """The unit's object, or one for each of its files if they clash."""
        try:
            return [self._compiled_whole(unit)]
        except CompileError as error:
            lacks_header = MISSING_HEADER.search(error.output)
            if len(unit) > 1 and not lacks_header:
                return [each for file in unit for each in self._compiled([file])]
            # Libraries' builds leave `_proto` files out, so some no longer compile. Like the graph's, they only infer.
            only_infers = unit[0] in self.folder.graph_sources or unit[0].stem.endswith("_proto") and not lacks_header
            if unit[0] in self.first_sources and not only_infers:
                raise
            self.left_out[unit[0]] = error
            return []

    def _compiled_whole(self, unit: Sequence[Path]) -> ObjectFile:
        """Starts without the helpers' headers, which double the time: most operators include them and use none."""
        uses_helpers = any(DEVKIT_NAME.search(self.text_of(file)) or "adv_api" in file.parts for file in unit)
        helper_dirs = self.helper_dirs if uses_helpers else self.empty_helper_dirs
        found_dirs: list[Path] = []
        while True:
            try:
                return self.stand_ins.compile(unit, [*self._include_dirs(unit[0]), *helper_dirs, *found_dirs])
            except CompileError as error:
                header = MISSING_HEADER.search(error.output)
                if header and (home := self.folder.folder_with_header(header[2])) and home not in found_dirs:
                    found_dirs.append(home)
                elif helper_dirs != self.helper_dirs:
                    helper_dirs = self.helper_dirs
                else:
                    raise

    def _link(self, objects: Sequence[ObjectFile], entry: Path) -> list[str]:
        """Returns the symbols that are missing."""
        try:
            self.stand_ins.compiler.link(objects, entry / "host", self.subject)
        except CompileError as error:
            if missing := undefined_symbols(error.output):
                return missing
            raise
        return []

    def _link_without(self, missing: Sequence[str], objects: Sequence[ObjectFile], entry: Path) -> str:
        """Libraries call closed parts of the toolkit, mostly for other chips, which matters only once a call is made.

        Returns what to say then.
        """
        errors = [str(error) for file, error in sorted(self.left_out.items()) if file not in self.first_sources]
        listed = "\n".join([*(f"  {symbol}" for symbol in missing[:_MOST_SYMBOLS_SHOWN]), *errors[:1]])
        lacking = str(explained(CompileError(listed, listed), self.folder))
        code = placeholders(missing, b"".join(each.path.read_bytes() for each in objects))
        source = folder_of({"placeholders.cpp": code}) / "placeholders.cpp"
        if self._link([*objects, self.stand_ins.compile([source], [])], entry):
            raise InputError(f"{self.subject} needs what none of its sources defines:\n{lacking}")
        return lacking

    def _sources_for(self, symbols: Sequence[str], objects: Sequence[ObjectFile], tried: set[Path]) -> list[Path]:
        """For each symbol, the nearest file that has not been tried and seems to define it."""
        headers = {header.stem: header for header in _headers_of(objects)}

        def own_header(file: Path) -> str:
            return self.text_of(headers[file.stem]) if file.stem in headers else ""

        def first_for_each(files: Iterable[Path]) -> list[Path]:
            untried, wanted = [file for file in files if file not in tried], list[Path]()
            for symbol in symbols:
                found = (
                    file
                    for file in (*wanted, *untried)
                    if seems_to_define(self.text_of(file), own_header(file), symbol)
                )
                if (file := next(found, None)) and file not in wanted:
                    wanted.append(file)
            return wanted

        return first_for_each(self._candidates(objects)) or first_for_each(self.folder.neighbours_sources)

    def _candidates(self, objects: Sequence[ObjectFile]) -> list[Path]:
        beside_headers = sorted({header.parent for header in _headers_of(objects)})
        further = (file for folder in beside_headers if "op_kernel" not in folder.parts for file in cpp_files(folder))
        return list(dict.fromkeys([*self.nearby_sources, *further]))

    def _include_dirs(self, source: Path) -> list[Path]:
        """They depend only on whose file it is, so that every operator that needs it finds the same cache entry."""
        folder = self.folder
        if not any(root in source.parents for root in (folder.path, *folder.libraries)):
            for checkout in (root for root in folder.checkouts if root in source.parents):
                within = [path for path in folder.shared_include_dirs if path.is_relative_to(checkout)]
                if source in self.shared_sources:
                    return within
        host = next((parent for parent in source.parents if parent.name == "op_host"), None)
        if host is None or source in self.shared_sources:
            return folder.shared_include_dirs
        owner = folder if host.parent == folder.path else replace(folder, path=host.parent)
        return [*_as_original(owner), *owner.shared_include_dirs, *owner.own_include_dirs]


def _headers_of(objects: Sequence[ObjectFile]) -> list[Path]:
    """Those that the objects read, leaving out the first, which is the driver."""
    paths = {path for each in objects[1:] for path in each.inputs if path.endswith(".h") and os.path.isfile(path)}
    return sorted(Path(path).resolve() for path in paths)


def _as_original(folder: OperatorFolder) -> list[Path]:
    """A copy that includes its own headers by their path in the library must get its own, not the original's."""
    if folder.original is None or folder.library is None:
        return []
    return [folder_of({str(folder.original.relative_to(folder.library)): folder.path, folder.name: folder.path})]
