"""Compares outputs with expected values, and says where the wrong ones cluster."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

from perfmodel.model.dtypes import Array, as_dtype
from perfmodel.model.errors import InputError, ranges, unknown_name


@dataclass(frozen=True, kw_only=True)
class Tolerance:
    """An element is right if `|actual - expected| <= ulps * ulp + rtol * |expected| + atol + row_atol * row's max`.

    `ulp` is the spacing of the output's type at the expected value. `row_atol` allows for cancellation, by the
    largest finite magnitude along the last axis. NaN matches only NaN, and an infinity only itself or an overflow.
    """

    ulps: float = 0
    rtol: float = 0
    atol: float = 0
    row_atol: float = 0
    wrong_fraction: float = 0
    """The share of elements that may be wrong, as long as none is off by more than `worst` and 32 ulp."""
    worst: float = 0


EXACT = Tolerance()
RULES = ("strict", "exact", "vendor", "vendor_99")
"""`vendor_99` is the vendor's rule without its limit on the worst element."""
_VENDOR = {
    "f16": Tolerance(rtol=2**-9, atol=2**-9, wrong_fraction=0.01, worst=0.1),
    "bf16": Tolerance(rtol=2**-6, atol=2**-6, wrong_fraction=0.01, worst=1),
    "f32": Tolerance(rtol=2**-10, atol=2**-16, wrong_fraction=0.01, worst=0.01),
}
_STRICT = Tolerance(ulps=2, rtol=2**-18, row_atol=2**-20)


def tolerance_for(rule: str | Tolerance, dtype: Any) -> Tolerance:
    """Integers are always compared exactly under a named rule."""
    if isinstance(rule, Tolerance):
        return rule
    if rule not in RULES:
        raise unknown_name("rule", rule, RULES)
    if rule == "exact" or not as_dtype(dtype).is_float:
        return EXACT
    if rule == "strict" or as_dtype(dtype).name not in _VENDOR:
        return _STRICT
    vendor = _VENDOR[as_dtype(dtype).name]
    return vendor if rule == "vendor" else replace(vendor, worst=np.inf)


class Expected(NamedTuple):
    """Quick expected values, with a slower and exact way to work out the elements where the output differs."""

    values: Array
    refine: Callable[[tuple[Array, ...]], Array]


class Wrong(NamedTuple):
    """The wrong elements of an output, by flat index."""

    indices: Array
    actual: Array
    expected: Array


def wrong_elements(actual: Array, expected: Array | Expected, tolerance: Tolerance) -> Wrong:
    values = np.asarray(expected.values if isinstance(expected, Expected) else expected)
    if values.shape != actual.shape:
        raise InputError(f"the expected values have shape {values.shape}, and the output has {actual.shape}")
    with np.errstate(all="ignore"):
        if not as_dtype(actual.dtype).is_float and tolerance == EXACT:
            indices = np.flatnonzero(actual != values)
            return Wrong(indices, actual.flat[indices], values.flat[indices])
        bits = f"u{actual.itemsize}"
        indices = np.flatnonzero(actual.view(bits) != values.astype(actual.dtype, copy=False).view(bits))
        got, wanted = actual.reshape(-1)[indices], values.reshape(-1)[indices]
        if isinstance(expected, Expected) and len(indices):
            wanted = expected.refine(np.unravel_index(indices, actual.shape))
        rounded, got, wanted = (a.astype(np.float64) for a in (wanted.astype(actual.dtype), got, wanted))
        error = np.abs(got - wanted)
        allowed = tolerance.atol + tolerance.rtol * np.abs(wanted) + tolerance.ulps * _ulp(wanted, actual.dtype)
        wrong = ~((got == rounded) | (np.isnan(got) & np.isnan(wanted)) | ((error <= allowed) & np.isfinite(wanted)))
        if tolerance.row_atol and wrong.any():
            rows = np.abs(values.reshape(-1, actual.shape[-1] if actual.ndim else 1).astype(np.float64))
            largest = np.max(rows, axis=1, where=np.isfinite(rows), initial=0)[indices // rows.shape[1]]
            wrong &= ~((error <= allowed + tolerance.row_atol * largest) & np.isfinite(wanted))
    return Wrong(indices[wrong], got[wrong], wanted[wrong])


def _ulp(values: Array, dtype: np.dtype[Any]) -> Array:
    if not as_dtype(dtype).is_float:
        return np.ones_like(values)
    info = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
    exponents = np.frexp(np.maximum(np.abs(values), float(info.smallest_normal)))[1]
    spacing: Array = np.ldexp(float(info.eps), exponents - 1)
    return spacing


def passes(wrong: Wrong, actual: Array, tolerance: Tolerance) -> bool:
    if len(wrong.indices) > tolerance.wrong_fraction * actual.size:
        return False
    with np.errstate(all="ignore"):
        limits = np.maximum(tolerance.worst, 32 * _ulp(wrong.expected.astype(np.float64), actual.dtype))
        return tolerance.worst == np.inf or bool((np.abs(wrong.actual - wrong.expected) <= limits).all())


def describe(name: str, wrong: Wrong, shape: tuple[int, ...]) -> str:
    """How many elements are wrong, the worst of them, and the indices they have along each axis."""
    coordinates = np.unravel_index(wrong.indices, shape or (1,))
    with np.errstate(all="ignore"):
        errors = np.abs(wrong.actual.astype(np.float64) - wrong.expected.astype(np.float64))
    worst = int(np.argmax(np.nan_to_num(errors, nan=np.inf)))
    names = ["row", "column"] if len(shape) == 2 else [f"axis {axis}" for axis in range(len(shape))]
    names = ["index"] if len(shape) <= 1 else [*names[:-2], "row", "column"]
    clusters = []
    for axis, along, size in zip(names, coordinates, shape or (1,), strict=True):
        found = np.flatnonzero(np.bincount(along))
        clusters.append(f"{axis} {'all' if len(found) == size > 1 else ranges(found[:100_000].tolist())}")
    return (
        f"{len(wrong.indices):,} of {int(np.prod(shape)):,} elements of '{name}' are wrong, in {'; '.join(clusters)}. "
        f"The worst is {[int(along[worst]) for along in coordinates]}: "
        f"{wrong.actual[worst]:.7g} for {wrong.expected[worst]:.7g}"
    )
