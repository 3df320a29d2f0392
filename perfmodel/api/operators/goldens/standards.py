"""The vendor kit's standards of comparison, as our rules."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from perfmodel.api.operators.goldens.arrays import kit_name
from perfmodel.cpp.operators.tensor_types import TensorType, tensor_type
from perfmodel.engine.checks.tolerances import Rule, Tolerance, tolerance_for

RELATIVE_FLOOR = 1e-7
"""It is added to an expected value's magnitude before an error is divided by that."""

_EIGHT_BIT = {
    "e4m3": Tolerance(rtol=2**-2, atol=2**-4, wrong_fraction=0.01, worst=4),
    "e5m2": Tolerance(rtol=2**-1, atol=2**-3, wrong_fraction=0.01, worst=8),
}
_ROUNDED = ("f16", "bf16", "f32", "f64", *_EIGHT_BIT)
_PARTS = {"complex32": "f16", "complex64": "f32", "complex128": "f64"}
_MEAN_ERRORS = {"f16": 2**-10, "bf16": 2**-7, "f32": 2**-13, "f64": 2**-13, "e4m3": 2**-3, "e5m2": 2**-2}
_WORST_OVER_MEAN = 10
_HIF8_NAN = 0x80
_FIELDS = {"rtol": "rtol", "atol": "atol", "max_abs_error_limit": "worst"}


class Standard(NamedTuple):
    rule: Rule
    mean_error: float = math.inf
    """The limit on the mean relative error."""
    widens_golden: bool | None = False
    """Whether the golden computes in the next wider type. None means that the kit's releases differ on this."""
    modulus_rtol: float = 0
    """Either part of a complex number is right if its error is within this share of the whole number's size."""
    nan_code: int | None = None
    """Where the golden has this code, zero is right too, since a saturating cast turns NaN into zero."""


def standard_for(of_type: TensorType, tolerances: Mapping[str, Mapping[str, Any]]) -> Standard:
    """`tolerances` are those of an operator's `__spec__`, by the name of the output's type."""
    declared = next((each or {} for name, each in tolerances.items() if name in _spellings(of_type)), {})
    name = str(declared.get("standard", "")).lower()
    if name in ("binary_equal", "binary", "bin"):
        return Standard("exact")
    if name == "quant":
        return Standard(Tolerance(atol=1, wrong_fraction=float(declared.get("ptol", 0)), worst=math.inf))
    if of_type.name == "hif8":
        # It is compared by its codes. The kit subtracts them as int8, which puts NaN next to zero.
        return Standard(Tolerance(atol=1, wrong_fraction=0.001, worst=math.inf), nan_code=_HIF8_NAN)
    if of_type.name in _PARTS:
        of_part = _mixed_tolerance(tensor_type(_PARTS[of_type.name]), {})
        return Standard(replace(of_part, worst=math.inf), modulus_rtol=of_part.rtol)
    if of_type.name not in _ROUNDED:
        return Standard("vendor")
    if name == "stat_rel_err":
        mean = float(declared.get("threshold") or _MEAN_ERRORS[of_type.name])
        return Standard(Tolerance(rtol=_WORST_OVER_MEAN * mean, atol=_WORST_OVER_MEAN * mean * RELATIVE_FLOOR), mean)
    # A cross check needs the results of another maker's device. Without one, the default standard is the nearest.
    tolerance = _mixed_tolerance(of_type, declared)
    is_usual = of_type.name not in _EIGHT_BIT and tolerance == _mixed_tolerance(of_type, {})
    return Standard("vendor" if is_usual else tolerance, widens_golden=True if name == "cross_check" else None)


def _spellings(of_type: TensorType) -> tuple[str, ...]:
    return kit_name(of_type), of_type.toolkit_name.lower(), of_type.name


def _mixed_tolerance(of_type: TensorType, declared: Mapping[str, Any]) -> Tolerance:
    usual = _EIGHT_BIT.get(of_type.name) or tolerance_for("vendor", of_type.scalar_type)
    changes = {ours: float(declared[theirs]) for theirs, ours in _FIELDS.items() if theirs in declared}
    if "required_matched_ratio" in declared:
        changes["wrong_fraction"] = round(1 - float(declared["required_matched_ratio"]), 12)
    return replace(usual, **changes)
