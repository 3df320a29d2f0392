"""Files of measured cases, in either schema."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from perfmodel.model.device import DEFAULT_DEVICE, Device, device_names, load_device
from perfmodel.model.errors import InputError, unknown_name
from perfmodel.model.whole_numbers import whole_number
from perfmodel.studies.validation import vector_cases
from perfmodel.studies.validation.fields import Case, amount, choice, given, is_amount, objects, text
from perfmodel.studies.validation.kernel_cases import SPANS, KernelCase, Prediction

SCHEMAS = {"vf_cases/1": "vector", "kernel_cases/1": "kernel"}
MOST_BYTES = 64 << 20
MOST_CORES = 1024

Predictor = Callable[[Device], Prediction]


@dataclass(frozen=True)
class CaseFile:
    kind: str
    """`vector` or `kernel`."""
    cases: list[Case]
    devices: Case = field(default_factory=dict)
    """The file's own descriptions of the devices that its cases name."""

    @property
    def unit(self) -> str:
        return "cycles" if self.kind == "vector" else "us"

    def device_of(self, case: Case, chosen: Device | None) -> Device:
        """The one chosen, or else the one that the case names."""
        if chosen is not None:
            return chosen
        key = text(given(case, "device", DEFAULT_DEVICE), "device")
        name = DEFAULT_DEVICE if key == "950" else key.lower()  # A bare 950 does not state its variant.
        if name in device_names():
            return load_device(name)
        if isinstance(described := self.devices.get(key), Mapping):
            return _variant(key, described)
        raise InputError(f"{unknown_name('device', key, device_names())}; or give a file with --device")

    def predictor(self, case: Case, device: Device) -> Predictor:
        if self.kind == "kernel":
            return KernelCase(case, device).predict
        return lambda device: Prediction(vector_cases.predict(case, device), {})

    def measured(self, case: Case) -> float | None:
        value = case.get("cycles") if self.kind == "vector" else _scored_figure(case)
        return float(value) if value and is_amount(value) else None

    def measured_pipes(self, case: Case) -> dict[str, float]:
        names = [f"{pipe.counter}_{form}" for pipe in load_device().pipes for form in ("us", "ratio")]
        return {name: value for name, value in _figures(case).items() if name in names and value and is_amount(value)}


def _variant(name: str, described: Case) -> Device:
    """The default device with another core count, clock and HBM rate."""
    base, what = load_device(DEFAULT_DEVICE), f"devices.{name}"
    cores = whole_number(f"{what}.vector_cores", given(described, "vector_cores", base.chip.cores), 1, MOST_CORES)
    clock = amount(given(described, "clock_mhz", base.chip.clock_mhz), f"{what}.clock_mhz")
    usual = base.memory.hbm_rate * base.chip.clock_mhz / 1e6
    terabytes = amount(given(described, "hbm_tb_s", usual), f"{what}.hbm_tb_s")
    if not clock or not terabytes:
        raise InputError(f"{what} needs a clock_mhz and an hbm_tb_s above zero")
    chip, memory = (
        replace(base.chip, cores=cores, clock_mhz=clock),
        replace(base.memory, hbm_rate=terabytes * 1e6 / clock),
    )
    return replace(base, name=name, chip=chip, memory=memory)


def _figures(case: Case) -> Case:
    figures = case.get("measured")
    return figures if isinstance(figures, Mapping) else {}


def _scored_figure(case: Case) -> Any:
    """The figure that belongs to the case's span, or else the only one that is not about a pipe or a core."""
    figures = {name: value for name, value in _figures(case).items() if value is not None}
    if (name := SPANS.get(str(given(case, "span", "task")))) in figures:
        return figures[name]
    details = ("aiv", *(pipe.counter for pipe in load_device().pipes))
    others = [value for name, value in figures.items() if name.partition("_")[0] not in details]
    return others[0] if len(others) == 1 else None


def read_cases(path: str | os.PathLike[str]) -> CaseFile:
    try:
        with Path(path).open("rb") as file:
            content = file.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise InputError(f"it is over the limit of {MOST_BYTES >> 20} MiB")
        document = json.loads(content)
        if not isinstance(document, dict) or "cases" not in document:
            raise InputError('it must be a JSON object with "schema" and "cases"')
        cases = objects(document["cases"], "cases")
        if not cases:
            raise InputError("it has no cases")
        implied = "vf_cases/1" if "program" in cases[0] else "kernel_cases/1"
        if not isinstance(devices := given(document, "devices", {}), Mapping):
            raise InputError("devices must be an object, with an entry for each name")
        return CaseFile(SCHEMAS[choice(given(document, "schema", implied), "schema", SCHEMAS)], cases, devices)
    except OSError as error:
        raise InputError(f"case file {path}: {error.strerror}") from None
    except RecursionError:
        raise InputError(f"case file {path}: it nests too deeply") from None
    except ValueError as error:
        raise InputError(f"case file {path}: {error}") from None
