"""Loads a workload's file, and keeps the modules that it imports from its folder apart from all others.

Python keeps one module of each name for the life of the process, and trusts cached bytecode if the source has the same
size and was changed in the same second. Either would run old code, or another folder's. So each load of a file gets
its own neighbours, compiled from their source, which are in `sys.modules` only while that workload's code runs.
"""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from perfmodel.model.errors import InputError

_NEVER_NEIGHBOURS = frozenset({"__main__", "perfmodel", "perfmodel_kernels", *sys.stdlib_module_names})

_lock = threading.RLock()
_in_use: list[Neighbours] = []
"""An entry for each run under way. Only the last one's modules are in `sys.modules`."""


def is_installed(path: str | os.PathLike[str]) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(path).parts)


class _UncachedLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class Neighbours:
    """The modules from a workload's folder, and from any folders that its code adds to `sys.path`."""

    def __init__(self, folder: Path, added_paths: Sequence[str] = ()) -> None:
        self.modules: dict[str, ModuleType] = {}
        self._folder, self._added_paths = folder, list(added_paths)
        self._names: set[str] = set()
        """The top-level modules and packages that are neighbours."""
        self._hidden: dict[str, ModuleType] = {}
        """The calling program's modules of the same names, set aside for now."""
        self._callers_paths: list[str] = []
        self._enclosing: dict[str, list[str]] = {}
        """The packages that the folder lies in, as `ops` in `import ops.add.tiling`, and where they are found."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Neighbours, (self._folder, self._added_paths)

    def load(self, path: Path) -> ModuleType:
        try:
            code = compile(path.read_bytes(), str(path), "exec", dont_inherit=True)
        except (OSError, SyntaxError, ValueError) as error:
            raise InputError(f"cannot load {path}: {error}") from None
        module = ModuleType(f"perfmodel_workload_{path.stem.replace('.', '_')}")
        module.__file__ = str(path)
        self.modules[module.__name__] = module
        self._names.add(module.__name__)
        with _lock, self.importable():
            # Python remembers each folder's listing, and could miss a file that has just been written.
            for known in [known for known in sys.path_importer_cache if Path(known).is_relative_to(self._folder)]:
                del sys.path_importer_cache[known]
            exec(code, vars(module))
        return module

    @contextmanager
    def importable(self) -> Iterator[None]:
        with _lock:
            _switch_to([*_in_use, self])
        try:
            yield
        finally:
            with _lock:
                last = len(_in_use) - 1 - _in_use[::-1].index(self)
                _switch_to(_in_use[:last] + _in_use[last + 1 :])

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        """The hook that Python's import system calls. `path` is that of the package, for one of its modules."""
        if path is None:
            spec = self._find_top_level(name)
        else:
            spec = PathFinder.find_spec(name, path) if name.partition(".")[0] in self._names else None
        if spec is not None and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _UncachedLoader(name, spec.loader.path)
        return spec

    def _find_top_level(self, name: str) -> ModuleSpec | None:
        """A neighbour comes before the calling program's own modules, but never hides an installed package."""
        if name in _NEVER_NEIGHBOURS:
            return None
        added = [entry for entry in sys.path if entry not in (*self._callers_paths, str(self._folder))]
        own = PathFinder.find_spec(name, [*added, str(self._folder), *self._enclosing.get(name, ())])
        other = own and PathFinder.find_spec(name, self._callers_paths)
        if own is None or (other and other.origin and (is_installed(other.origin) or not own.origin)):
            return None
        # A compiled extension cannot be loaded twice, so it is left to Python.
        if own.origin and (not isinstance(own.loader, SourceFileLoader) or is_installed(own.origin)):
            return None
        self._names.add(name)
        return own

    def _take_from_sys_modules(self) -> dict[str, ModuleType]:
        return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in self._names}

    def _install(self) -> None:
        self._callers_paths = list(sys.path)
        sys.path += [*self._added_paths, str(self._folder)]
        roots = [root for root in map(Path, map(os.path.realpath, self._callers_paths)) if root in self._folder.parents]
        self._enclosing = {
            self._folder.relative_to(root).parts[0]: [str(root)] for root in roots if not is_installed(root)
        }
        folders = filter(os.path.isdir, (str(self._folder), *self._added_paths))
        provided = {entry.partition(".")[0] for folder in folders for entry in os.listdir(folder)}
        for name in (provided | self._enclosing.keys()) & sys.modules.keys():
            self._find_top_level(name)
        self._hidden = self._take_from_sys_modules()
        sys.modules.update(self.modules)
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def _withdraw(self) -> None:
        sys.meta_path.remove(self)
        self.modules = self._take_from_sys_modules()
        sys.modules.update(self._hidden)
        self._added_paths = [entry for entry in sys.path if entry not in (*self._callers_paths, str(self._folder))]
        sys.path[:] = self._callers_paths


def _switch_to(users: list[Neighbours]) -> None:
    if _in_use[-1:] != users[-1:]:
        for leaving in _in_use[-1:]:
            leaving._withdraw()
        for coming in users[-1:]:
            coming._install()
    _in_use[:] = users
