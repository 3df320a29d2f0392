"""Finds each operator in an earlier version of the code, and the checkouts that it is built with there."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from perfmodel.cpp.operators.architectures import architecture_of
from perfmodel.cpp.operators.folder import OperatorFolder
from perfmodel.model.device import DEFAULT_DEVICE, load_device
from perfmodel.model.errors import InputError
from perfmodel.studies.suites.tables import operator_folders


class EarlierOperator(NamedTuple):
    folder: Path
    sources: tuple[Path, ...]
    shares_library: bool
    """It is built with the library that the new version lies in, so a change to that is in both."""


class EarlierVersion:
    """`root` is the folder that is tested, and `old_root` its earlier version. `sources` are the new version's."""

    def __init__(self, root: Path, old_root: Path, sources: Sequence[Path]) -> None:
        if not old_root.is_dir():
            raise InputError(f"there is no folder {old_root} to test against")
        self._root, self._old_root = root.resolve(), old_root.resolve()
        self._sources = tuple(source.resolve() for source in sources)
        self._architecture = architecture_of(load_device(DEFAULT_DEVICE))
        self._new_folders, self._old_folders = operator_folders(self._root), operator_folders(self._old_root)
        if not self._old_folders:
            raise InputError(f"there is no operator in {old_root} to test against")
        self.of = cache(self._operator)

    def _operator(self, folder: Path) -> EarlierOperator | str:
        """The earlier version of the operator in `folder`, or why there is none."""
        if (twin := self._twin(folder := folder.resolve())) is None:
            return "it has no such operator"
        library, old_library = (self._described(each).library for each in (folder, twin))
        pairs = [_checkouts(folder, twin), *([_checkouts(library, old_library)] if library and old_library else [])]
        sources = [_earlier_source(source, pairs) for source in self._sources]
        if library and not old_library:
            sources.append(old_library := library)
        return EarlierOperator(twin, tuple(sources), library == old_library and library in folder.parents)

    def _twin(self, folder: Path) -> Path | None:
        """It is in the same place, or else it has moved and kept its name."""
        places = {each.resolve(): each.relative_to(self._root) for each in self._new_folders}
        if (same_place := self._old_root / places[folder]) in self._old_folders:
            return same_place.resolve()
        name, taken = self._described(folder).name, {self._old_root / place for place in places.values()}
        moved = [
            each.resolve() for each in self._old_folders if each not in taken and self._described(each).name == name
        ]
        others = (each for each in moved if each != folder)
        return min(others, key=lambda each: len(_checkouts(folder, each)[1].parts), default=None)

    def _described(self, folder: Path) -> OperatorFolder:
        return OperatorFolder(folder, self._architecture, self._sources)


def _checkouts(new: Path, old: Path) -> tuple[Path, Path]:
    """The two paths without the names that both end in."""
    while new.name and new.name == old.name:
        new, old = new.parent, old.parent
    return new, old


def _earlier_source(source: Path, checkouts: Sequence[tuple[Path, Path]]) -> Path:
    """A source within the new checkout is taken from the old one, unless it is missing there or an empty submodule."""
    twins = (old / source.relative_to(new) for new, old in checkouts if source.is_relative_to(new))
    return next((twin for twin in twins if twin.is_dir() and os.listdir(twin)), source)
