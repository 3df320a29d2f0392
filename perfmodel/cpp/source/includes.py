"""Finds the files that a kernel includes, by the conventions of the toolkit and of operator libraries.

An operator's build copies each `op_kernel` folder beside the others, under its operator's name, and adds the toolkit's
headers. Neither is there in a checkout, so such includes are pointed at the right file, or left out if our own headers
stand for them. Conditions are not evaluated here: an include that cannot be found is left for clang to report.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path

from perfmodel.cpp.source.clang import HEADERS
from perfmodel.cpp.source.request import KernelSource
from perfmodel.cpp.source.text import FILES_REMEMBERED, Edit, SourceFile
from perfmodel.model.errors import InputError

MOST_FILES = 2_000
MOST_FOLDERS_SEARCHED = 30_000

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*(?=["<])|\b__has_include\s*\(\s*', re.MULTILINE)
_NAME = re.compile(r'"([^"\n]+)"|<([^>\n]+)>')
_NAMED_BY_MACRO = re.compile(r"^[ \t]*#[ \t]*include[ \t]+(\w+)", re.MULTILINE)
_REPLACED = re.compile(
    r"(.*/)?(kernel_operator\w*|kernel_\w+_intf|kernel_tiling|kernel_tensor|kernel_tpipe|asc_simd)\.h"
)
"""The toolkit's headers that are never read, even if they are at hand."""
_TOOLKIT = re.compile(
    r"""(asc/|include/)*(adv_api|basic_api|simt_api|aicpu_api|lib|impl|std|ascendc/(basic_api|highlevel_api|host_api)
        |utils/(debug|std|base|tiling)|activation|math|normalization|pad|quantization|reduce|sort)/.*
    | c?assert(\.h)? | (tiling/)?template_argument\.h | utils/init_global_memory\.h | graph/c_types\.h | arm_fp16\.h
    | kernel_(common|type|utils|macros|log|event|reg|base_types|pop_stack_buffer|struct_\w+)\.h""",
    re.VERBOSE,
)
_HOST = re.compile(
    r"""(acl|aclnn|aclnnop|register|graph|exe_graph|platform|toolchain|torch|torch_npu|ATen|c10|pybind11|driver)/.*
    | tiling/(tiling_api\.h|platform/.*) | aclrtlaunch_\w+\.h | (tikicpulib|securec|cpu_debug_launch)\.h""",
    re.VERBOSE,
)
_ON_REQUEST = {
    "c_api.h": r"c_api/.*|asc_simd\.h",
    "cooperative_groups.h": r"(simt_api/)?cooperative_groups\.h",
    "operator_helpers.h": r"op_kernel/(math|platform)_util\.h",
}
"""Our headers that are read only where they stand for one that is included and not at hand."""
_TOOLKIT_INTERNAL = "__ASCENDC_INCLUDE_INTERNAL_HEADERS__"
_PUBLIC_CHECKOUTS = {"atvoss/": "opbase", "op_common/": "opbase", "op_kernel/": "opbase", "tensor_api/": "asc-devkit"}
_NOT_KERNEL_FOLDERS = frozenset({"tests", "test", "docs", "op_host", "op_api", "op_graph", "build", "third_party"})


class Includes:
    """Every file that a kernel's file may include, directly or not."""

    def __init__(self, source: KernelSource) -> None:
        self._source = source
        self.files: dict[str, SourceFile] = {}
        self.edits: dict[str, list[Edit]] = {}
        """For each file, what makes its includes resolve."""
        self.has_host_headers = False
        self._listings: dict[str, tuple[list[str], set[str]]] = {}
        waiting = [source.path]
        while waiting:
            if (path := os.path.realpath(waiting.pop())) not in self.files:
                if len(self.files) == MOST_FILES:
                    raise InputError(f"{source.path} includes more files than the limit of {MOST_FILES:,}")
                self.files[path], self.edits[path] = SourceFile.read(path), []
                waiting += self._included_by(self.files[path])

    def _included_by(self, file: SourceFile) -> Iterator[str]:
        for spelled, is_query in _includes_of(file):
            name = (spelled[1] or spelled[2]).strip()
            path = None if _REPLACED.fullmatch(name) else self._find(name, file, is_quoted=bool(spelled[1]))
            if path:
                self.edits[file.path].append((*spelled.span(), f'"{path}"'))
                yield from () if is_query else [path]
            elif ours := next((header for header, names in _ON_REQUEST.items() if re.fullmatch(names, name)), None):
                self.edits[file.path].append((*spelled.span(), f'"{HEADERS / ours}"'))
            elif self._is_stood_for(name, file):
                self.edits[file.path].append((*spelled.span(), "<stddef.h>"))
        for macro in file.findall(_NAMED_BY_MACRO):
            values = [value for name, value in self._source.defines if name == macro]
            for other in self.files.values():
                values += re.findall(rf"#\s*define\s+{macro}\s+(\S+)", other.text)
            yield from filter(None, (self._find(value.strip('"<>'), file, is_quoted=True) for value in values))

    def _is_stood_for(self, name: str, file: SourceFile) -> bool:
        self.has_host_headers |= bool(_HOST.fullmatch(name))
        is_internal = _TOOLKIT_INTERNAL in file.code and "." in name and not name.startswith("std")
        return is_internal or any(pattern.fullmatch(name) for pattern in (_REPLACED, _TOOLKIT, _HOST))

    def _find(self, name: str, file: SourceFile, *, is_quoted: bool) -> str | None:
        folders = [os.path.dirname(file.path)] * is_quoted + list(self._source.include_dirs)
        found = _first_file(os.path.join(folder, name) for folder in folders)
        if found or _TOOLKIT.fullmatch(name) or _HOST.fullmatch(name) or not is_quoted and "/" not in name:
            return found
        return _first_file(self._in_built_library(name, Path(file.path))) or _first_file(self._in_checkouts(name))

    def _in_built_library(self, name: str, includer: Path) -> Iterator[str]:
        """Where the file would have been copied from, had the include been written for the build's layout."""
        homes = [kernel_folder(path) for path in (includer, Path(self._source.path).resolve())]
        for home in filter(None, dict.fromkeys(homes)):
            yield from (str(home / name), os.path.join(os.path.dirname(self._source.path), name))
            starts = [includer.parent.relative_to(home)] if home in includer.parents else []
            for start in (*starts, Path()):
                operator, *rest = Path(os.path.normpath(Path(home.parent.name, start, name))).parts
                if operator != ".." and rest:
                    yield from (str(folder.joinpath(*rest)) for folder in self._kernel_folders(operator, home))
            for folder in self._kernel_folders("inc", home):
                yield from (str(folder / name), str(folder.parent / name))

    def _kernel_folders(self, operator: str, home: Path) -> Iterator[Path]:
        """The `op_kernel` folders of that name in the library around `home`, nearest first."""
        for root in (*home.parents[1:4], *map(Path, self._source.checkouts)):
            if operator == "inc":
                yield root / "common/inc/op_kernel"
            elif len(root.parts) > 2:
                groups = [root, *(root / group for group in self._listing(str(root))[0])]
                yield from (group / operator / "op_kernel" for group in groups)

    def _listing(self, folder: str) -> tuple[list[str], set[str]]:
        """The subfolders that may hold kernel code, and the names of everything in the folder."""
        if folder not in self._listings:
            _, folders, files = next(os.walk(folder), (folder, [], []))
            searched = sorted(name for name in folders if name[0] != "." and name not in _NOT_KERNEL_FOLDERS)
            self._listings[folder] = searched, {*folders, *files}
        return self._listings[folder]

    def _in_checkouts(self, name: str) -> Iterator[str]:
        """Below any folder of the checkouts that the user gave, shallowest first."""
        folders, first_part = list(self._source.checkouts), name.partition("/")[0]
        for folder in islice(folders, MOST_FOLDERS_SEARCHED) if first_part not in (".", "..") else ():
            subfolders, names = self._listing(folder)
            folders += (os.path.join(folder, each) for each in subfolders)
            if first_part in names:
                yield os.path.join(folder, name)


@lru_cache(maxsize=FILES_REMEMBERED)
def _includes_of(file: SourceFile) -> list[tuple[re.Match[str], bool]]:
    """Each header's name, and whether the file only asks if it exists."""
    named = ((_NAME.match(file.text, found.end()), "#" not in found[0]) for found in _INCLUDE.finditer(file.code))
    return [(spelled, is_query) for spelled, is_query in named if spelled]


def _first_file(paths: Iterator[str]) -> str | None:
    return next((os.path.realpath(path) for path in paths if os.path.isfile(path)), None)


def kernel_folder(path: Path) -> Path | None:
    return next((folder for folder in path.parents if folder.name == "op_kernel"), None)


def advice_for_missing(name: str, main: str) -> str:
    """How to make an include resolve."""
    for start, checkout in _PUBLIC_CHECKOUTS.items():
        if name.startswith(start):
            return f"it is in https://gitcode.com/cann/{checkout}: give a checkout with --sources (sources in Python)"
    for root in Path(main).parents[:4]:
        if len(root.parts) > 2 or root == Path(main).parent:
            for folder, _, _ in islice(os.walk(root), MOST_FOLDERS_SEARCHED // 10):
                if os.path.isfile(os.path.join(folder, name)):
                    return f"add -I {folder} (include_dirs in Python)"
    return "add -I DIR (include_dirs in Python) for the folder that holds it"
