"""Finds a workload by name: a built-in one, `FILE.py:NAME`, or an operator's folder."""

from __future__ import annotations

import importlib
import os
import pkgutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from perfmodel.api.workloads.definition import Workload
from perfmodel.api.workloads.neighbours import Neighbours
from perfmodel.model.errors import InputError, unknown_name
from perfmodel.model.source_files import SOURCE_SUFFIXES

if TYPE_CHECKING:
    from perfmodel.api.operators.workload import OperatorWorkload

BUILT_IN_PACKAGE = "perfmodel_kernels"
"""Each public module in it holds the workload of its own name."""


def built_in_names() -> list[str]:
    modules = pkgutil.iter_modules(importlib.import_module(BUILT_IN_PACKAGE).__path__)
    return sorted(module.name for module in modules if not module.name.startswith("_"))


def names_operator(spec: object, keywords: Mapping[str, Any] | None = None) -> bool:
    """A built-in kernel keeps its name beside a folder of the same, unless the keywords are an operator's."""
    if not isinstance(spec, str | os.PathLike):
        return hasattr(spec, "definition")
    if isinstance(spec, str) and spec.lower() in built_in_names():
        given = keywords or {}
        values = (item for value in given.values() for item in (value if isinstance(value, list) else [value]))
        has_tensor = any(isinstance(value, str) and ":" in value for value in values)
        return os.path.isdir(spec) and (has_tensor or bool(given.get("sources")))
    path = os.path.expanduser(spec)
    before_name = path.rpartition(":")[0] or path
    is_file = before_name.endswith(".py") or os.path.isfile(before_name)
    return os.path.isdir(path) or not is_file and (os.sep in path or os.path.isdir(before_name))


def find_runnable(spec: Any, keywords: Mapping[str, Any]) -> tuple[Workload | OperatorWorkload, dict[str, Any]]:
    """A workload or an operator, and the keywords that are left once an operator has taken its `sources`."""
    keywords = dict(keywords)
    if not names_operator(spec, keywords):
        return find_workload(os.fspath(spec) if isinstance(spec, os.PathLike) else spec), keywords
    from perfmodel.api.operators.workload import OperatorWorkload

    if isinstance(spec, OperatorWorkload):
        return spec, keywords
    device = keywords.get("device")
    sources = keywords.pop("sources", ())
    return OperatorWorkload(spec, sources, device[0] if isinstance(device, list) else device), keywords


def find_workload(spec: str | Workload) -> Workload:
    if isinstance(spec, Workload):
        return spec
    if not isinstance(spec, str):
        raise InputError(f"run takes a workload or its name, not {spec!r}; start a bare kernel with pm.launch")
    if spec.endswith(SOURCE_SUFFIXES):
        ways = "run its main() with perfmodel run or pm.run_program, or load its kernel with pm.load_source"
        raise InputError(f"{spec} is C++, not a workload: {ways}")
    path, _, name = spec.rpartition(":")
    if spec.endswith(".py"):
        path, name = spec, ""
    if not path:
        if name.lower() not in built_in_names():
            raise unknown_name("kernel", name, built_in_names())
        built_in: Workload = getattr(importlib.import_module(f"{BUILT_IN_PACKAGE}.{name.lower()}"), name.lower())
        return built_in
    neighbours = Neighbours(Path(path).resolve().parent)
    found = {
        key: replace(value, neighbours=neighbours)
        for key, value in vars(neighbours.load(Path(path))).items()
        if isinstance(value, Workload)
    }
    if not name and len(found) == 1:
        return next(iter(found.values()))
    if name not in found:
        raise unknown_name(f"@pm.workload in {path}:", name, found)
    return found[name]
