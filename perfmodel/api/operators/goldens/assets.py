"""Finds the functions that an operator's test assets register for it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from perfmodel.api.operators.goldens.errors import GoldenBroken, blamed_on
from perfmodel.api.workloads.neighbours import Neighbours

_USUAL_FILES = ("golden.py", "input.py")
_STAND_IN = Path(__file__).with_name("stand_in")


def name_key(operator: str) -> str:
    """Tables and goldens write an operator as `Conv2DV2`, `conv2d_v2` or `conv2dv2`."""
    return operator.replace("_", "").lower()


class Asset(NamedTuple):
    value: Any
    file: Path


class Assets:
    """Python files that are loaded only when something is looked up in them, since they may import large packages.

    A file registers a function for an operator in `__golden__` or `__input__`, or a class of such functions and of
    tolerances in `__spec__`. The class comes first.
    """

    def __init__(self, files: list[Path], operator_type: str) -> None:
        self.files = sorted(files, key=lambda file: (file.name not in _USUAL_FILES, file))
        self.neighbours = Neighbours(self.files[0].parent, [str(_STAND_IN)])
        self._key = name_key(operator_type)
        self._modules: dict[Path, ModuleType] = {}

    @cached_property
    def golden(self) -> Asset | None:
        """In a file that registers nothing, it is the function `golden` or `OPERATOR_golden`."""
        if found := self.of_spec("golden") or self._registered("__golden__"):
            return found
        return self._named(self.files[0], f"{self._key}golden") or self._named(self.files[0], "golden")

    @cached_property
    def input_maker(self) -> Asset | None:
        return self.of_spec("customize_inputs") or self._registered("__input__")

    def of_spec(self, field: str) -> Asset | None:
        value = self._spec and getattr(self._spec.value, field, None)
        return None if self._spec is None or value is None else Asset(value, self._spec.file)

    @cached_property
    def _spec(self) -> Asset | None:
        by_convention = (self._named(file, f"{self._key}testspec") for file in self._files_with(r"class \w+TestSpec"))
        return self._registered("__spec__") or next(filter(None, by_convention), None)

    def _registered(self, registry: str) -> Asset | None:
        for file in self._files_with(registry):
            names = vars(self._module(file))
            entries = names.get(registry, {})
            if isinstance(entries, Mapping) and registry != "__spec__":
                entries = entries.get("kernel", {})
            if not isinstance(entries, Mapping):
                raise GoldenBroken(f"{registry} in {file} must be a dict that has the operator's name as a key")
            for entry in (entry for name, entry in entries.items() if name_key(str(name)) == self._key):
                if isinstance(entry, str) and entry not in names:
                    raise GoldenBroken(f"{registry} names '{entry}', which {file} does not define")
                return Asset(names[entry] if isinstance(entry, str) else entry, file)
        return None

    def _named(self, file: Path, key: str) -> Asset | None:
        found = (value for name, value in vars(self._module(file)).items() if name_key(name) == key and callable(value))
        return next((Asset(value, file) for value in found), None)

    def _files_with(self, statement: str) -> Iterator[Path]:
        """A file with an unusual name may be for another kind of test, so it counts only if it names the operator."""
        for file in self.files:
            text = file.read_text("utf-8-sig", errors="replace")
            is_meant = file == self.files[0] or file.name in _USUAL_FILES or self._key in name_key(text)
            if is_meant and re.search(rf"^\s*{statement}", text, re.MULTILINE):
                yield file

    def _module(self, file: Path) -> ModuleType:
        if file not in self._modules:
            with blamed_on(file, "its golden"):
                self._modules[file] = self.neighbours.load(file)
        return self._modules[file]
