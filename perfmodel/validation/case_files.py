"""Files of measured cases, in either schema."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from perfmodel.device import DEFAULT_DEVICE, Device, device_names, load_device
from perfmodel.errors import InputError, unknown_name
from perfmodel.validation import vector_cases
from perfmodel.validation.fields import Case, choice, given, is_amount, objects, text
from perfmodel.validation.kernel_cases import PIPES, KernelCase, Prediction

SCHEMAS = {"vf_cases/1": "vector", "kernel_cases/1": "kernel"}
MOST_BYTES = 64 << 20

Predictor = Callable[[Device], Prediction]


@dataclass(frozen=True)
class CaseFile:
    kind: str
    """`vector` or `kernel`."""
    cases: list[Case]

    @property
    def unit(self) -> str:
        return "cycles" if self.kind == "vector" else "us"

    def device_of(self, case: Case, chosen: Device | None) -> Device:
        """The one chosen, or else the one that the case names."""
        if chosen is not None:
            return chosen
        name = text(given(case, "device", DEFAULT_DEVICE), "device").lower()
        if name == "950":  # The variant was not stated.
            name = DEFAULT_DEVICE
        if name not in device_names():
            raise InputError(f"{unknown_name('device', name, device_names())}; or give a file with --device")
        return load_device(name)

    def predictor(self, case: Case, device: Device) -> Predictor:
        if self.kind == "kernel":
            return KernelCase(case, device).predict
        return lambda device: Prediction(vector_cases.predict(case, device), {})

    def measured(self, case: Case) -> float | None:
        value = case.get("cycles") if self.kind == "vector" else next(iter(_figures(case).values()), None)
        return float(value) if value and is_amount(value) else None

    def measured_pipes(self, case: Case) -> dict[str, float]:
        names = [f"{pipe}_{form}" for pipe in PIPES for form in ("us", "ratio")]
        return {name: value for name, value in _figures(case).items() if name in names and value and is_amount(value)}


def _figures(case: Case) -> Case:
    figures = case.get("measured")
    return figures if isinstance(figures, Mapping) else {}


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
        return CaseFile(SCHEMAS[choice(given(document, "schema", implied), "schema", SCHEMAS)], cases)
    except OSError as error:
        raise InputError(f"case file {path}: {error.strerror}") from None
    except RecursionError:
        raise InputError(f"case file {path}: it nests too deeply") from None
    except ValueError as error:
        raise InputError(f"case file {path}: {error}") from None
