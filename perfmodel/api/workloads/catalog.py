"""Finds a workload by name: a built-in one, or `FILE.py:NAME`."""

from __future__ import annotations

import importlib
import pkgutil
from dataclasses import replace
from pathlib import Path

from perfmodel.api.workloads.definition import Workload
from perfmodel.api.workloads.neighbours import Neighbours
from perfmodel.model.errors import InputError, unknown_name

BUILT_IN_PACKAGE = "perfmodel_kernels"
"""Each public module in it holds the workload of its own name."""


def built_in_names() -> list[str]:
    modules = pkgutil.iter_modules(importlib.import_module(BUILT_IN_PACKAGE).__path__)
    return sorted(module.name for module in modules if not module.name.startswith("_"))


def find_workload(spec: str | Workload) -> Workload:
    if isinstance(spec, Workload):
        return spec
    if not isinstance(spec, str):
        raise InputError(f"run takes a workload or its name, not {spec!r}; start a bare kernel with pm.launch")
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
