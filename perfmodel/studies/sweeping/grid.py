"""The points of a sweep: a workload, the values that are fixed and those that vary."""

from __future__ import annotations

import inspect
import math
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from perfmodel.api.launching import OPTION_NAMES, Options
from perfmodel.api.workloads.catalog import find_runnable
from perfmodel.api.workloads.definition import Workload
from perfmodel.engine.checks.tolerances import tolerance_for
from perfmodel.model.device import Device, load_device
from perfmodel.model.errors import InputError, unknown_name
from perfmodel.model.torch_tensors import each_with_arrays

if TYPE_CHECKING:
    from perfmodel.api.operators.workload import OperatorWorkload

MOST_POINTS = 100_000
ARRAY_KEYWORDS = ("inputs", "golden")
RUN_KEYWORDS = (*OPTION_NAMES, "verify", "rule", "seed", *ARRAY_KEYWORDS)


@dataclass(frozen=True)
class Grid:
    """Points are numbered as nested loops would meet them, with the last name varying fastest."""

    workload: Workload | OperatorWorkload
    values: dict[str, list[Any]]
    """The values of each keyword. One that is not swept has a single value."""
    swept: list[str]
    devices: dict[Any, Device]
    """Each device is read once, so that all points see one version of its file and share cached timings."""

    @classmethod
    def of(cls, spec: Any, given: Mapping[str, Any]) -> Grid:
        """Raises `InputError` for a mistake that would make every point fail, such as a misspelt name."""
        given = {
            name: each_with_arrays(value) if name in ARRAY_KEYWORDS else value
            for name, value in each_with_arrays(given).items()
        }
        several = {
            name: _listed(name, value) for name, value in given.items() if is_several(value) and name != "sources"
        }
        workload, given = find_runnable(spec, {**given, **several})
        known = [*workload.defaults, *RUN_KEYWORDS]
        for name in (name for name in given if name not in known):
            raise unknown_name(f"parameter of {workload.name}", name, known)
        for name in (name for name in ARRAY_KEYWORDS if not isinstance(given.get(name), Mapping | None)):
            raise InputError(f"{name} must be a dict from names to NumPy arrays")
        swept = [name for name, value in given.items() if is_several(value)]
        values = {name: _listed(name, value) if name in swept else [_plain(value)] for name, value in given.items()}
        if math.prod(map(len, values.values())) > MOST_POINTS:
            sizes = " × ".join(f"{len(values[name]):,} of {name}" for name in swept)
            raise InputError(f"a sweep has at most {MOST_POINTS:,} points, and this one has {sizes}")
        for name in (name for name in OPTION_NAMES if name in values):
            for value in values[name]:
                Options(**{name: value})
        for rule in values.get("rule", ()):
            tolerance_for("strict" if rule is None else rule, "f32")
        _check_fixed(workload, {name: values[name][0] for name in values if name not in swept}, swept)
        return cls(workload, values, swept, {spec: load_device(spec) for spec in values.get("device", ())})

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.values.values()))

    def __len__(self) -> int:
        return math.prod(self.shape)

    def point(self, index: int) -> dict[str, Any]:
        places = np.unravel_index(index, self.shape)
        return {name: values[place] for (name, values), place in zip(self.values.items(), places, strict=True)}

    def keywords(self, index: int) -> dict[str, Any]:
        """What `run` takes for a point."""
        point = self.point(index)
        return {"data": False} | point | ({"device": self.devices[point["device"]]} if self.devices else {})

    def running_order(self) -> list[int]:
        """The points, with those that are likely to call the same vector functions side by side.

        Tracing and timing a function costs more than most points do, and each process does so for itself. So types and
        tilings, which change the functions, vary slowest. Sizes vary faster, and the cores and the options fastest.
        """
        declared, tilings = list(self.workload.defaults), list(self.workload.tuning)

        def speed_of_change(name: str) -> tuple[int, int]:
            if name == "cores" or name not in declared:
                return 3, 0
            if name in tilings:
                return 1, tilings.index(name)
            return 2 if type(self.values[name][0]) is int else 0, -declared.index(name)

        names = list(self.values)
        axes = [names.index(name) for name in sorted(names, key=speed_of_change)]
        return list(map(int, np.arange(len(self)).reshape(self.shape).transpose(axes).flat))


def is_several(value: Any) -> bool:
    is_one = isinstance(value, str | bytes | Mapping) or hasattr(value, "_fields") or getattr(value, "ndim", 1) == 0
    return isinstance(value, Iterable) and not is_one


def label(value: Any) -> Any:
    """A value as a cell of a table."""
    if isinstance(value, Device):
        return value.name
    if isinstance(value, type):
        return value.__name__
    return value if isinstance(value, int | float | None) else str(value)


def _listed(name: str, given: Iterable[Any]) -> list[Any]:
    values = [_plain(value) for value in islice(given, MOST_POINTS + 1)]
    if not 0 < len(values) <= MOST_POINTS:
        raise InputError(f"{name} must have from 1 to {MOST_POINTS:,} values, and has {'more' if values else 'none'}")
    if isinstance(given, set | frozenset):
        values.sort(key=str)
        with suppress(TypeError):
            values.sort()
    return values


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.item() if isinstance(value, np.generic | np.ndarray) and value.ndim == 0 else value


def _check_fixed(workload: Workload | OperatorWorkload, fixed: Mapping[str, Any], swept: list[str]) -> None:
    required = [name for name, default in workload.defaults.items() if default is inspect.Parameter.empty]
    for name in (name for name in required if name not in fixed and name not in swept):
        raise InputError(f"{workload.name} needs a value for {name}")
    if not set(required).intersection(swept):
        workload.parameters({name: value for name, value in fixed.items() if name not in RUN_KEYWORDS})
