"""Files of measured cases, in either schema."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

from perfmodel.cpp.source.request import PathLike
from perfmodel.model.device import DEFAULT_DEVICE, Device, load_device
from perfmodel.model.errors import InputError
from perfmodel.studies.validation import vector_cases
from perfmodel.studies.validation.case_devices import device_called
from perfmodel.studies.validation.checkouts import Checkouts
from perfmodel.studies.validation.fields import Case, choice, given, is_amount, objects, text
from perfmodel.studies.validation.kernel_cases import SPANS, KernelCase
from perfmodel.studies.validation.operator_cases import SourceRunner, scored_figure
from perfmodel.studies.validation.recorded_launch import Prediction

SCHEMAS = {"vf_cases/1": "vector", "kernel_cases/1": "kernel", "operator_cases/1": "operator"}
MOST_BYTES = 64 << 20

Predictor = Callable[[Device], Prediction]


@dataclass(frozen=True)
class CaseFile:
    kind: str
    """`vector`, `kernel` or `operator`."""
    cases: list[Case]
    devices: Case = field(default_factory=dict)
    """The file's own descriptions of the devices that its cases name."""
    sources: Sequence[PathLike] = ()
    """Where the code of an `operator` file's cases is."""

    @property
    def unit(self) -> str:
        return "cycles" if self.kind == "vector" else "us"

    def unit_of(self, case: Case) -> str:
        return "cycles" if self.kind == "operator" and scored_figure(case) == "vf_cycles" else self.unit

    def device_of(self, case: Case, chosen: Device | None) -> Device:
        """The one chosen, or else the one that the case names."""
        if chosen is not None:
            return chosen
        name = text(given(case, "device", DEFAULT_DEVICE), "device")
        if name not in self._devices:
            self._devices[name] = device_called(name, self.devices)
        return self._devices[name]

    def states_parent(self, case: Case) -> bool:
        """Whether the file describes the case's device as a built-in one with some differences."""
        described = self.devices.get(case.get("device", ""))
        return isinstance(described, Mapping) and described.get("extends") is not None

    @cached_property
    def _devices(self) -> dict[str, Device]:
        return {}

    @cached_property
    def runner(self) -> SourceRunner:
        return SourceRunner(Checkouts(self.sources))

    def predictor(self, case: Case, device: Device) -> Predictor:
        if self.kind == "operator":
            return self.runner.recorded(case, device).predict
        if self.kind == "kernel":
            return KernelCase(case, device).predict
        return lambda device: Prediction(vector_cases.predict(case, device), {})

    def measured(self, case: Case) -> float | None:
        if self.kind == "operator":
            value = _figures(case).get(scored_figure(case))
        else:
            value = case.get("cycles") if self.kind == "vector" else _scored_figure(case)
        return float(value) if value and is_amount(value) else None

    def measured_pipes(self, case: Case) -> dict[str, float]:
        names = [f"{pipe.counter}_{form}" for pipe in load_device().pipes for form in ("us", "ratio")]
        return {name: value for name, value in _figures(case).items() if name in names and value and is_amount(value)}

    def labels(self, label: str) -> list[str]:
        """Each case's `family` or `id`."""
        return [str(given(case, label, "all" if label == "family" else "")) for case in self.cases]

    def only(self, label: str, patterns: Sequence[str]) -> CaseFile:
        """With the cases whose label matches one of the patterns, which may hold `*` and `?`."""
        kept = (any(fnmatchcase(own, pattern) for pattern in patterns) for own in self.labels(label))
        return replace(self, cases=list(compress(self.cases, kept)))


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


def read_cases(path: PathLike, sources: Sequence[PathLike] = ()) -> CaseFile:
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
        implied = "operator" if "repo" in cases[0] else "vf" if "program" in cases[0] else "kernel"
        if not isinstance(devices := given(document, "devices", {}), Mapping):
            raise InputError("devices must be an object, with an entry for each name")
        kind = SCHEMAS[choice(given(document, "schema", f"{implied}_cases/1"), "schema", SCHEMAS)]
        return CaseFile(kind, cases, devices, sources)
    except OSError as error:
        raise InputError(f"case file {path}: {error.strerror}") from None
    except RecursionError:
        raise InputError(f"case file {path}: it nests too deeply") from None
    except ValueError as error:
        raise InputError(f"case file {path}: {error}") from None
