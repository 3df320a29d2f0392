"""Which tilings `tune` tries."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from perfmodel.api.workloads.definition import Workload, Workspace
from perfmodel.model.device import DEFAULT_DEVICE, Device, load_device
from perfmodel.model.errors import InputError
from perfmodel.studies.sweeping.grid import RUN_KEYWORDS, Grid

_LARGE_BYTES = 16 << 20


@dataclass(frozen=True)
class Search:
    grid: Grid
    """The points that are always tried."""
    fewer_cores: Grid | None
    """Points with fewer cores. They are slow to model, so they are tried only if the fewest in `grid` tie for best."""
    default: Grid | None
    """The one point that leaves every searched parameter at its default."""
    default_competes: bool
    """Whether the default may win. It may not if the caller listed values that leave it out."""
    device: Device

    @property
    def is_large(self) -> bool:
        """Whether the problem is so large that timing every tiling would keep the user waiting."""
        workload = self.grid.workload
        assert isinstance(workload, Workload)
        if inputs := self.grid.values.get("inputs", [None])[0]:
            return sum(getattr(array, "nbytes", 0) for array in inputs.values()) > _LARGE_BYTES
        for index in range(len(self.grid)):
            given = {name: value for name, value in self.grid.point(index).items() if name not in RUN_KEYWORDS}
            with suppress(Exception):  # The search will meet the same error, and report it.
                tensors = workload.job(self.device, workload.parameters(given)).tensors
                return sum(tensor.nbytes for tensor in tensors) > _LARGE_BYTES
        return False

    @classmethod
    def of(cls, spec: str | Workload, given: Mapping[str, Any]) -> Search:
        asked = Grid.of(spec, given)
        workload, defaults = asked.workload, asked.workload.defaults
        if not isinstance(workload, Workload):
            raise InputError(f"nothing to tune in {workload.name}, whose own host code chooses its tiling; use sweep")
        device = next(iter(asked.devices.values()), None) or load_device(DEFAULT_DEVICE)
        varied = [name for name in asked.swept if name not in RUN_KEYWORDS or len(asked.values[name]) > 1]
        fixed = {name: values[0] for name, values in asked.values.items() if name not in varied}
        searched = {
            name: values if name == "cores" else _with_default(values, defaults.get(name))
            for name, values in workload.tuning.items()
        }
        fewer: list[int] = []
        if "cores" in defaults and "cores" not in searched and "cores" not in given:
            searched["cores"], fewer = _core_counts(device.chip.cores)
        searched = {name: values for name, values in searched.items() if name not in fixed}
        searched |= {name: asked.values[name] for name in varied}
        if not searched:
            raise InputError(
                f"nothing to tune in {workload.name}: give a parameter several values, or list them in "
                "@pm.workload(tuning=...)"
            )
        grid = Grid.of(workload, fixed | searched)
        for name in varied:
            _check_is_tiling(workload, grid, name, device)
        unchanged = {name: [defaults[name]] for name in searched}
        has_default = all(defaults[name] is not inspect.Parameter.empty for name in searched)
        return cls(
            grid,
            replace(grid, values=grid.values | {"cores": fewer}) if fewer else None,
            replace(grid, values=grid.values | unchanged) if has_default else None,
            has_default and all(defaults[name] in asked.values[name] for name in varied),
            device,
        )


def _with_default(values: Any, default: Any) -> list[Any]:
    return list(values) if default is inspect.Parameter.empty or default in values else [*values, default]


def _core_counts(cores: int) -> tuple[list[int], list[int]]:
    """The core counts to try first (each quarter of the chip), and those to try later (smaller powers of two)."""
    many = sorted({max(cores * quarters // 4, 1) for quarters in (1, 2, 3, 4)})
    return many, [1 << power for power in range((many[0] - 1).bit_length())]


def _check_is_tiling(workload: Workload, grid: Grid, name: str, device: Device) -> None:
    """Refuses a parameter that changes the tensors: the search would only find that the smallest problem is fastest."""
    problems = set()
    start = {key: values[0] for key, values in grid.values.items() if key not in RUN_KEYWORDS}
    for value in grid.values[name] if name not in (*RUN_KEYWORDS, *workload.tuning, "cores") else ():
        with suppress(Exception):  # The search will meet the same error, and report it.
            tensors = workload.job(device, workload.parameters(start | {name: value})).tensors
            problems.add(tuple((t.name, t.shape, t.dtype) for t in tensors if not isinstance(t, Workspace)))
    if len(problems) > 1 or name in RUN_KEYWORDS:
        raise InputError(f"{name} changes the problem and not its tiling; tune takes one value of it, sweep several")
