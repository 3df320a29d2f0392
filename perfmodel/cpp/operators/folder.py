"""Where an operator's sources are, and those of the library and the checkouts that it builds on."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

from perfmodel.cpp.operators.architectures import Architecture, devices_for
from perfmodel.cpp.operators.cmake import CMakeCommand, read_commands
from perfmodel.model.device import DEFAULT_DEVICE
from perfmodel.model.errors import InputError

_LIBRARY_HEADERS = (
    "common/inc",
    "common/inc/op_host",
    "common/inc/op_api",
    "common/include",
    "utils/inc",
    "common/stub/op_tiling",
)
_BASE_HEADERS = ("include", "include/op_common", "include/op_common/op_host", "pkg_inc", "pkg_inc/op_common")
_SHARED_SOURCES = ("src/op_common", "common/src", "utils/src", "impl/adv_api/tiling", "impl/adv_api/detail/api_check")
_NOT_HOST_CODE = ("tests", "docs", "examples", "experimental", "build", "stub", "config")
_DEEPEST_IN_LIBRARY, _MOST_FOLDERS_SEARCHED = 4, 30_000

_BUILT_BY_NAME = re.compile(r"_(def|infershape|infer_shape|proto|tiling)")
_FOR_OTHER_CALLERS = re.compile(r"^aclnn_|fallback|_plugin\.|_aicpu|^test_")
"""Files beside the host code that serve the calling interface, other frameworks or the CPU's kernels."""
_REGISTERS = re.compile(r"^\s*(OP_ADD|IMPL_OP\w*|REGISTER_\w*TILING\w*)\s*\(", re.MULTILINE)


def is_operator_folder(path: Path) -> bool:
    return (path / "op_host").is_dir() and (path / "op_kernel").is_dir()


def usual_device(path: Path) -> str:
    """The default device, unless the operator's definition names only other chips, one of which is modelled."""
    texts = (source_text(file) for file in cpp_files(path / "op_host"))
    socs = [soc for text in texts if "OP_ADD" in text for soc in re.findall(r'"(ascend\w+)"', text, re.IGNORECASE)]
    return next(iter(devices_for(socs)), DEFAULT_DEVICE)


def snake_case(operator_type: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", operator_type).lower()


def source_text(path: Path) -> str:
    """For searching only: comments are gone, and any encoding will do."""
    try:
        return re.sub(r"//[^\n]*|/\*.*?\*/", "", path.read_text(encoding="latin-1"), flags=re.DOTALL)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


@dataclass(frozen=True)
class OperatorFolder:
    """An operator's folder, or a folder of helpers that is laid out like one, as built for one architecture."""

    path: Path
    architecture: Architecture
    checkouts: tuple[Path, ...] = ()
    """The other folders that the user gave as sources."""

    @cached_property
    def name(self) -> str:
        """Its name in its library. A copy may have been given another, but its definition's file still has it."""
        stems = [file.stem.removesuffix("_def") for file in (self.path / "op_host").glob("*_def.cpp")]
        return stems[0] if len(stems) == 1 else self.path.name

    @cached_property
    def library(self) -> Path | None:
        """The library that it lies in or, if it has been copied out, the one among the checkouts that it came from."""
        around = next(filter(_is_library, self.path.parents[:_DEEPEST_IN_LIBRARY]), None)
        return around or next((root for root in self._other_libraries if any(_folders_named(self.name, root))), None)

    @cached_property
    def original(self) -> Path | None:
        """The folder that this one is a copy of. Includes that climb out of the copy go on from there."""
        if self.library is None or self.library in self.path.parents and self.path.name == self.name:
            return None
        return next((folder for folder in _folders_named(self.name, self.library) if folder != self.path), None)

    @cached_property
    def libraries(self) -> list[Path]:
        return _existing([*filter(None, [self.library]), *self._other_libraries])

    @cached_property
    def _other_libraries(self) -> list[Path]:
        """A checkout may keep its operators one folder down."""
        tops = [top for checkout in self.checkouts for top in (checkout, checkout / "csrc")]
        return list(filter(_is_library, tops))

    @cached_property
    def commands(self) -> list[CMakeCommand]:
        return read_commands(self.path, self.library or self.path)

    @cached_property
    def dependencies(self) -> list[OperatorFolder]:
        """The folders that its build files name, those that theirs name, and so on."""
        found = [self]
        for folder in found:
            named = (self._find(name) for name in folder._dependency_names)
            new = [path for path in dict.fromkeys(named) if path and all(path != each.path for each in found)]
            found += (replace(self, path=path) for path in new if path != self.original)
        return found[1:]

    @cached_property
    def missing_dependencies(self) -> list[str]:
        return [name for name in self._dependency_names if not self._find(name)]

    @property
    def _dependency_names(self) -> list[str]:
        names = [name for command in self.commands for name in command.after("DEPENDENCIES")]
        for command in self.commands:
            if command.name == "set" and command.arguments and command.arguments[0].endswith("_depends"):
                names += command.after(command.arguments[0])
        return names

    def _find(self, name: str) -> Path | None:
        """A name may have its group in front, as `group.name` or `group/name`. The nearest folder wins."""
        name = name.replace(".", "/")
        near = [folder.parent for folder in (self.path, self.original) if folder]
        found = (folder for root in (*near, *self.libraries) for folder in _folders_named(name, root, root in near))
        return next(found, None) or next(_folders_named(name, self.path.parent.parent), None)

    @cached_property
    def host_folders(self) -> list[Path]:
        """`op_host`, and its folders for this architecture."""
        names = list(self.architecture.folders)
        for command in self.commands:
            pairs = zip(command.after("COMPUTE_UNIT"), command.after("TILING_DIR"), strict=False)
            names = [name for unit, name in pairs if self.architecture.is_named(unit)][:1] or names
        host = self.path / "op_host"
        nested = [folder for folder in (host / "op_tiling").rglob("*") if folder.is_dir()]
        for_others = re.compile(rf"/(?!({'|'.join(self.architecture.folders)})\b)arch\d+\b")
        nested = [folder for folder in nested if not for_others.search(f"/{folder.relative_to(host).as_posix()}")]
        return _existing([host, *(host / name for name in names), host / "op_tiling", *sorted(nested)])

    @cached_property
    def host_sources(self) -> list[Path]:
        """All the files of its host code. Only some of them need be built."""
        files = (file for folder in self.host_folders for file in cpp_files(folder))
        return [file for file in files if not _FOR_OTHER_CALLERS.search(file.name)]

    @cached_property
    def built_sources(self) -> list[Path]:
        """The files that a build takes by their names, and others that register something."""
        return [
            file
            for file in self.host_sources
            if _BUILT_BY_NAME.search(file.name) or "op_tiling" in file.parts or _REGISTERS.search(source_text(file))
        ]

    @cached_property
    def graph_sources(self) -> list[Path]:
        """Some operators infer their outputs' types among the files for the graph compiler."""
        return [file for file in cpp_files(self.path / "op_graph") if "_infer" in file.name]

    @property
    def shared_sources(self) -> Iterator[Path]:
        """The host code that libraries and checkouts have for all operators."""
        for root in _existing([*self.checkouts, *self.libraries]):
            for file in (file for folder in _SHARED_SOURCES for file in sorted((root / folder).rglob("*.cpp"))):
                if not _FOR_OTHER_CALLERS.search(file.name):
                    yield file

    @property
    def neighbours_sources(self) -> Iterator[Path]:
        """A library links all its operators' host code together, so one may call another's without naming it."""
        for host in sorted(self.library.glob("*/*/op_host")) if self.library else ():
            if host.parent not in (self.path, self.original):
                yield from (file for name in ("", *self.architecture.folders) for file in cpp_files(host / name))

    @cached_property
    def own_include_dirs(self) -> list[Path]:
        """A library builds all its tilings as one target, so each sees its dependencies' folders too."""
        folders = [self, *([replace(self, path=self.original)] if self.original else []), *self.dependencies]
        named = [
            command.folder / argument
            for command in self.commands
            if command.name == "target_include_directories"
            for argument in command.arguments[1:]
        ]
        hosts = [host for folder in folders for host in folder.host_folders]
        return _existing([*hosts, *named, *(folder.path.parent for folder in folders if folder.library)])

    @cached_property
    def shared_include_dirs(self) -> list[Path]:
        """In the build's order: opbase and its like, then the libraries."""
        bases = [root / folder for root in self.checkouts if not _is_library(root) for folder in _BASE_HEADERS]
        libraries = [root / folder for root in self.libraries for folder in ("", *_LIBRARY_HEADERS)]
        return _existing([*bases, *libraries, *self.checkouts])

    @cached_property
    def kernel_include_dirs(self) -> list[Path]:
        """Includes that reach into other operators' folders need none: the kernel compiler follows those itself."""
        bases = (root / top / "op_common" for root in self.checkouts for top in ("pkg_inc", "include"))
        return _existing([self.path / "op_kernel", *bases])

    def folder_with_header(self, name: str) -> Path | None:
        """A library builds all its operators together, so one may lean on include folders that another adds."""
        for root in _existing([self.path, *self.libraries, *self.checkouts]):
            if not name.startswith((".", "tiling/")) and not (root / "include/adv_api").is_dir():
                for folder, subfolders, _ in islice(os.walk(root), _MOST_FOLDERS_SEARCHED):
                    subfolders[:] = sorted(each for each in subfolders if each[0] != "." and each not in _NOT_HOST_CODE)
                    if os.path.isfile(os.path.join(folder, name)):
                        return Path(folder)
        return None


def cpp_files(folder: Path) -> list[Path]:
    return sorted(file for pattern in ("*.cpp", "*.cc") for file in folder.glob(pattern) if file.name[0] != ".")


def _is_library(folder: Path) -> bool:
    return any((folder / headers).is_dir() for headers in _LIBRARY_HEADERS)


def _folders_named(name: str, root: Path, is_group: bool = False) -> Iterator[Path]:
    """The folders with host or kernel code that have this name, directly in a group or in any group of a library."""
    for depth in range(1 if is_group else 3):
        for folder in sorted(root.glob("*/" * depth + glob.escape(name.strip("/") or "?"))):
            if (folder / "op_host").is_dir() or (folder / "op_kernel").is_dir():
                yield folder


def _existing(folders: Iterable[Path]) -> list[Path]:
    return [folder for folder in dict.fromkeys(folders) if folder.is_dir()]
