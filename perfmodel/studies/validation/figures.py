"""The figures that a fit may move, and devices with other values for them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from perfmodel.model.device import Device
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import InputError, unknown_name

PROBE = 0.15
"""The relative change that finds a slope. The model has small steps in it, which a finer one would catch on."""

Values = Mapping[str, float]


def with_figures(device: Device, values: Values) -> Device:
    """The device with other values at some dotted keys. Tables that do not change stay the same objects."""

    def changed(table: Any, path: Sequence[str], value: float) -> Any:
        if not path:
            return table if table == value else value
        old = table[path[0]] if isinstance(table, Mapping) else getattr(table, path[0])
        if (new := changed(old, path[1:], value)) is old:
            return table
        return {**table, path[0]: new} if isinstance(table, Mapping) else replace(table, **{path[0]: new})

    for key, value in values.items():
        device = changed(device, key.split("."), value)
    return device


class FreeFigures:
    """A fit moves each figure by its logarithm, which is called its position. `keys` defaults to the fitted ones."""

    def __init__(self, devices: Sequence[Device], keys: Sequence[str] | None) -> None:
        self.device = devices[0]
        known = {key: figure for key, figure in self.device.figures.items() if not key.startswith("accuracy.")}
        if keys is None:
            # Sorted, because the search depends on their order, which the order in the device file must not set.
            keys = sorted(key for key, figure in known.items() if figure.basis == "fitted" and self._is_used(key))
        if not keys:
            raise InputError("the device marks no figure for these cases as fitted; name some with --figures")
        for key in keys:
            if key not in known:
                raise unknown_name("figure", key, [name for name in known if "opcodes" not in name])
            if any(with_figures(device, {key: known[key].value}) is not device for device in devices):
                raise InputError(f"the cases' devices differ in {key}; fit the cases of one device at a time")
        figures = [known[key] for key in dict.fromkeys(keys)]
        self.start: Values = {key: known[key].value for key in keys}
        priors = [figure.value if figure.prior is None else figure.prior for figure in figures]
        # One is added to a figure that may be zero, which has no logarithm.
        self._shifts = np.array(
            [isinstance(f.value, int) or not f.value * p for f, p in zip(figures, priors, strict=True)]
        )
        self.priors: Array = np.log(np.add(priors, self._shifts))

    def _is_used(self, key: str) -> bool:
        """A device file also has figures for the units that its chip lacks."""
        table = key.partition(".")[0]
        exists = getattr(getattr(self.device, table), "exists", True)
        return not self.device.repeat_unit.exists if table == "vector" else exists

    def positions(self, values: Values) -> Array:
        positions: Array = np.log(np.add(list(values.values()), self._shifts))
        return positions

    def values_at(self, positions: Array, near: Values) -> Values:
        """To three digits. A figure that has not moved from `near` keeps its value exactly."""
        has_moved, values = positions != self.positions(near), np.maximum(np.exp(positions) - self._shifts, 0).tolist()
        return {
            key: old if not moved else round(value) if isinstance(old, int) else float(f"{value:.3g}")
            for (key, old), value, moved in zip(near.items(), values, has_moved, strict=True)
        }

    def allows(self, values: Values) -> bool:
        # Zero is left alone, since many figures divide.
        if all(value > 0 or value == self.start[key] for key, value in values.items()):
            with suppress(InputError):
                return bool(with_figures(self.device, values))
        return False

    def probes(self, values: Values) -> Values:
        """A nearby value for each figure that can move. It is a slower one if possible, so that effects add up."""
        found = {}
        for key, value in values.items():
            change = max(round(PROBE * value), 1) if isinstance(value, int) else PROBE * (value or 1)
            slower = -1 if "/cycle" in self.device.figures[key].unit else 1
            candidates = (value + sign * change for sign in (slower, -slower))
            if (probe := next((each for each in candidates if self.allows({key: each})), None)) is not None:
                found[key] = probe
        return found
