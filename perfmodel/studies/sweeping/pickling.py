"""Sends a grid to a process that may have none of the user's code."""

from __future__ import annotations

import io
import marshal
import pickle
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, get_type_hints

from perfmodel.api.workloads.catalog import BUILT_IN_PACKAGE, built_in_names, find_workload
from perfmodel.api.workloads.definition import Workload
from perfmodel.api.workloads.neighbours import is_installed
from perfmodel.ascendc.functions import VectorFunction
from perfmodel.studies.sweeping.grid import Grid

_registry_lock = threading.Lock()


class PointRunner:
    """Runs a grid's point by its number. The standard pickler can carry it, together with the user's code."""

    def __init__(self, grid: Grid, measure: Callable[[Grid, int], Any]) -> None:
        self.grid, self._measure = grid, measure

    def __call__(self, index: int) -> Any:
        return self._measure(self.grid, index)

    @cached_property
    def packed(self) -> bytes:
        import cloudpickle

        class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
            def reducer_override(self, value: Any) -> Any:
                return _reduced(value) or super().reducer_override(value)

        stream = io.BytesIO()
        with self.grid.workload.imports(), _by_value(_users_modules(self.grid.workload)):
            Pickler(stream).dump((self.grid, self._measure))
        return stream.getvalue()

    def __reduce__(self) -> tuple[Any, ...]:
        return unpacked, (self.packed,)


@lru_cache(maxsize=1)
def unpacked(packed: bytes) -> PointRunner:
    """Cached, so that a worker's next batch gets the same function objects and can reuse their traces."""
    return PointRunner(*pickle.loads(packed))


def is_built_in(workload: object) -> bool:
    return (
        isinstance(workload, Workload)
        and workload.name in built_in_names()
        and find_workload(workload.name) is workload
    )


def _reduced(value: Any) -> tuple[Any, ...] | None:
    if type(value) is CodeType:
        # cloudpickle drops its file name, which findings need.
        return marshal.loads, (marshal.dumps(value),)
    if type(value) is VectorFunction:
        # Its cache is keyed by the identities of objects in this process, so the copy starts without one.
        return VectorFunction, (value.function,)
    if type(value) is not Workload:
        return None
    if is_built_in(value):
        return find_workload, (value.name,)
    return _annotated, (vars(value), get_type_hints(value.plan, include_extras=True))


def _annotated(fields: dict[str, Any], hints: dict[str, Any]) -> Workload:
    """Rebuilds a workload with evaluated annotations: a pickled function lacks the globals that only they use."""
    workload = Workload(**fields)
    workload.plan.__annotations__ = hints
    return workload


def _users_modules(workload: object) -> list[ModuleType]:
    """The workload's module and those imported from its folder. A worker may lack them, or hold older ones."""
    if not isinstance(workload, Workload):
        return []  # An operator is read from its folder, which a worker must see at the same path.
    home = sys.modules.get(workload.plan.__module__)
    folder = Path(getattr(home, "__file__", None) or "notebook").resolve().parent
    if home is None or is_built_in(workload) or (is_installed(folder) and not workload.neighbours):
        return []
    found = [home, *(workload.neighbours.modules.values() if workload.neighbours else ())]
    for name, module in list(sys.modules.items()):
        if "." in name or name in ("perfmodel", BUILT_IN_PACKAGE) or not isinstance(module, ModuleType):
            continue
        file = Path(vars(module).get("__file__") or "")
        if file.suffix == ".py" and file.resolve() in (folder / f"{name}.py", folder / name / "__init__.py"):
            found.append(module)
    return found


@contextmanager
def _by_value(modules: list[ModuleType]) -> Iterator[None]:
    import cloudpickle

    with _registry_lock:
        added = {module for module in modules if module.__name__ not in cloudpickle.list_registry_pickle_by_value()}
        for module in added:
            cloudpickle.register_pickle_by_value(module)
        try:
            yield
        finally:
            for module in added:
                cloudpickle.unregister_pickle_by_value(module)
