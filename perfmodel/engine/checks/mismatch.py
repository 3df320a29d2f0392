"""Compares an output with its expected values, and says where the wrong elements cluster.

A large output is compared block by block. `differences` sums up one block, and `judge` gives the verdict on them all.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

from perfmodel.engine.checks.cancellation import within_row_scale
from perfmodel.engine.checks.tolerances import EXACT, Rule, Tolerance, format_of, rule_name, tolerance_for
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import InputError, ranges
from perfmodel.model.torch_tensors import as_array
from perfmodel.model.verdict import Direction, Verdict

_WORST_ULPS = 32
_FEWEST_FOR_BIAS, _BIASED_SHARE = 16, 0.9


class Expected(NamedTuple):
    """Quick expected values, with a slower and exact way to work out the elements where the output differs."""

    values: Array
    refine: Callable[[tuple[Array, ...]], Array]


class Elements(NamedTuple):
    """Some elements of an output, by flat index, with the size of each one's error."""

    indices: Array
    actual: Array
    expected: Array
    errors: Array

    def where(self, chosen: Array) -> Elements:
        return Elements(*(column[chosen] for column in self))


class Differences(NamedTuple):
    """What the verdict needs to know of one block of an output."""

    wrong: Elements
    differing: int = 0
    largest: tuple[float, float] = (0, 0.0)
    """The largest error, and the value that was expected there."""
    sides: tuple[int, int, int] = (0, 0, 0)
    """How many errors are finite, how many of those are toward zero, and how many are too low."""
    vendor_wrong: int = 0
    vendor_tolerates: bool = True
    """Whether all that is wrong by the vendor's rule is within its limit on the worst element."""


@np.errstate(all="ignore")
def differences(actual: Array, expected: Array | Expected, rule: Rule, start: int = 0) -> Differences:
    """`start` is the flat index of this block's first element in the whole output."""
    values = np.asarray(
        as_array(expected.values if isinstance(expected, Expected) else expected, "the reference's result")
    )
    if values.shape != actual.shape:
        raise InputError(f"the expected values have shape {values.shape}, and the output has {actual.shape}")
    found = _differing(actual, values, expected.refine if isinstance(expected, Expected) else None)
    if not len(found.indices):
        return Differences(found)
    vendor = tolerance_for("vendor", actual.dtype)
    wrong, vendor_wrong = (
        _beyond(limit, found, actual, values) for limit in (tolerance_for(rule, actual.dtype), vendor)
    )
    worst, finite = np.argmax(found.errors), found.errors < np.inf
    low = (found.actual < found.expected) & finite
    toward_zero = (low == (found.expected > 0)) & finite & (found.expected != 0)
    return Differences(
        wrong._replace(indices=wrong.indices + start),
        len(found.indices),
        (found.errors.item(worst), found.expected.item(worst)),
        (int(np.count_nonzero(finite)), int(np.count_nonzero(toward_zero)), int(np.count_nonzero(low))),
        len(vendor_wrong.indices),
        _is_tolerated(vendor_wrong, vendor, actual.dtype),
    )


def _differing(actual: Array, values: Array, refine: Callable[[tuple[Array, ...]], Array] | None) -> Elements:
    """The elements that are not the expected value in the output's type."""
    is_float, bits = format_of(actual.dtype).is_float, f"u{actual.itemsize}"
    unequal = actual.view(bits) != values.astype(actual.dtype, copy=False).view(bits) if is_float else actual != values
    indices = np.flatnonzero(unequal)
    got, wanted = actual.reshape(-1)[indices], values.reshape(-1)[indices]
    if refine is not None and len(indices):
        wanted = as_array(refine(np.unravel_index(indices, actual.shape)), "the reference's result")
    if not is_float and wanted.dtype.kind in "iub":
        # Unsigned arithmetic gives the distance exactly, where float64 would drop the low bits of 64-bit integers.
        distance = got.astype(np.uint64) - wanted.astype(np.uint64)
        found = Elements(indices, got, wanted, np.where(got > wanted, distance, -distance))
        return found.where(got != wanted)
    rounded = wanted.astype(actual.dtype).astype(np.float64) if is_float else wanted
    got, wanted = got.astype(np.float64) if is_float else got, wanted.astype(np.float64, copy=False)
    errors = np.abs(got - wanted)
    same = got == rounded
    if (is_nan := np.isnan(errors)).any():
        errors[is_nan] = np.inf
        same |= np.isnan(got) & np.isnan(wanted)
    found = Elements(indices, got, wanted, errors)
    return found.where(~same) if same.any() else found


def _beyond(tolerance: Tolerance, found: Elements, actual: Array, values: Array) -> Elements:
    """Those of the differing elements that are wrong. Each step looks only at those that the last one left."""
    if tolerance == EXACT:
        return found
    sizes = np.abs(found.expected.astype(np.float64, copy=False))
    excess = found.errors - (tolerance.atol + tolerance.rtol * sizes)
    left = np.flatnonzero(~(excess <= 0))
    excess = excess[left]
    if tolerance.ulps:
        excess -= tolerance.ulps * _ulp(sizes[left], actual.dtype)
        left, excess = left[~(excess <= 0)], excess[~(excess <= 0)]
    if tolerance.row_atol and len(left):
        left = left[~within_row_scale(excess / tolerance.row_atol, found.indices[left], actual, values)]
    return found.where(left)


def _ulp(values: Array, dtype: np.dtype[Any]) -> Array:
    if not format_of(dtype).is_float:
        return np.ones(len(values))
    info = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
    exponents = np.frexp(np.maximum(np.abs(values), float(info.smallest_normal)))[1]
    spacing: Array = np.ldexp(float(info.eps), exponents - 1)
    return spacing


def _is_tolerated(wrong: Elements, tolerance: Tolerance, dtype: np.dtype[Any]) -> bool:
    """Whether the wrong elements are all within the limit on the worst one."""
    if not len(wrong.indices):
        return True
    return bool((wrong.errors <= np.maximum(tolerance.worst, _WORST_ULPS * _ulp(wrong.expected, dtype))).all())


@np.errstate(all="ignore")
def judge(output: Array, blocks: Sequence[Differences], rule: Rule) -> tuple[Verdict, Elements]:
    """The verdict on a whole output, and its wrong elements."""
    tolerance, vendor = tolerance_for(rule, output.dtype), tolerance_for("vendor", output.dtype)
    parts = [block.wrong for block in blocks if len(block.wrong.indices)] or [blocks[0].wrong]
    wrong = Elements(*map(np.concatenate, zip(*parts, strict=True)))
    are_few = len(wrong.indices) <= tolerance.wrong_fraction * output.size
    are_few_for_vendor = sum(block.vendor_wrong for block in blocks) <= vendor.wrong_fraction * output.size
    error, expected = max(block.largest for block in blocks)
    has_ulps = format_of(output.dtype).is_float and 0 < error < np.inf
    bias, biased = _bias(*map(sum, zip(*(block.sides for block in blocks), strict=True)))
    verdict = Verdict(
        rule=rule_name(rule),
        passed=are_few and _is_tolerated(wrong, tolerance, output.dtype),
        vendor_passes=are_few_for_vendor and all(block.vendor_tolerates for block in blocks),
        elements=output.size,
        differing=sum(block.differing for block in blocks),
        wrong=len(wrong.indices),
        largest_error=error,
        largest_error_ulps=error / _ulp(np.array([expected]), output.dtype).item() if has_ulps else None,
        bias=bias,
        biased=biased,
    )
    return verdict, wrong


def _bias(errors: int, toward_zero: int, too_low: int) -> tuple[Direction | None, int]:
    counts: dict[Direction, int] = {
        "toward zero": toward_zero,
        "too low": too_low,
        "too high": errors - too_low,
        "away from zero": errors - toward_zero,
    }
    side = max(counts, key=counts.__getitem__)
    return (side, counts[side]) if counts[side] >= max(_FEWEST_FOR_BIAS, _BIASED_SHARE * errors) else (None, 0)


def describe(name: str, verdict: Verdict, wrong: Elements, shape: tuple[int, ...]) -> str:
    """How many elements are wrong, the indices that they have along each axis, the worst of them, and the verdict."""
    coordinates = np.unravel_index(wrong.indices, shape or (1,))
    worst = int(np.argmax(wrong.errors))
    names = ["row", "column"] if len(shape) == 2 else [f"axis {axis}" for axis in range(len(shape))]
    names = ["index"] if len(shape) <= 1 else [*names[:-2], "row", "column"]
    clusters = []
    for axis, along, size in zip(names, coordinates, shape or (1,), strict=True):
        found = np.flatnonzero(np.bincount(along))
        clusters.append(f"{axis} {'all' if len(found) == size > 1 else ranges(found[:100_000].tolist())}")
    got, wanted = _as_text(wrong.actual.item(worst), wrong.expected.item(worst))
    return (
        f"{verdict.wrong:,} of {verdict.elements:,} elements of '{name}' are wrong, in {'; '.join(clusters)}. "
        f"The worst is {[int(along[worst]) for along in coordinates]}: {got} for {wanted}. It {verdict}"
    )


def _as_text(actual: float, expected: float) -> tuple[str, str]:
    """Integers are written in full, and floats with enough digits to tell the two apart."""
    if isinstance(actual, int):
        return f"{actual:d}", f"{int(expected):d}" if float(expected).is_integer() else repr(expected)
    digits = next((count for count in (7, 9) if f"{actual:.{count}g}" != f"{expected:.{count}g}"), 17)
    return f"{actual:.{digits}g}", f"{expected:.{digits}g}"
