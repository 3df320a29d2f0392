"""Random values for a test case's inputs, drawn as the vendor's test kit draws them."""

from __future__ import annotations

import math
from typing import Any

import ml_dtypes
import numpy as np

from perfmodel.api.operators.goldens.arrays import check_has_elements, from_kit, kit_type
from perfmodel.cpp.operators.calls import TensorSpec
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import InputError
from perfmodel.studies.suites.rows import ValueRange

DEFAULT_RANGE = (-2, 2)

_NAMED_SHARE, _MOST_WITH_NAMED = 0.25, 10_000_000
"""The values that a range names, its ends included, fill this share of a tensor, unless the tensor is very large."""
_SCALE_RANGE = (2**-3, 2**7)
_PARTS = {"complex32": np.float16, "complex64": np.float32, "complex128": np.float64}
_BLOCK_ELEMENTS = 1 << 20


@np.errstate(all="ignore")
def random_values(tensor: TensorSpec, given: ValueRange, rng: np.random.Generator) -> Array:
    check_has_elements(tensor.type)
    ends = [default if end is None else end for end, default in zip(given, DEFAULT_RANGE, strict=False)]
    named = [*ends, *(value for value in given[2:] if value is not None)]
    element, name = kit_type(tensor.type).scalar_type, tensor.type.name
    if name in _PARTS:
        real = _drawn(tensor.size, _PARTS[name], named, rng)
        imaginary = _drawn(tensor.size, _PARTS[name], named, rng)
        pairs = np.stack([real, np.where(np.isfinite(imaginary), imaginary, 0)], axis=-1)
        values = pairs if element is None else pairs.view(element)
    elif name == "u1":
        values = np.packbits(_drawn(tensor.size, np.uint8, named, rng).astype(bool))
    elif name == "e8m0":
        low = ends[0] if 0 < ends[0] < math.inf else _SCALE_RANGE[0]
        high = ends[1] if low < ends[1] < math.inf else max(_SCALE_RANGE[1], low)
        values = rng.uniform(low, high, tensor.size).astype(np.float32)
    elif element is None:
        raise InputError(f"values of type {tensor.type} cannot be generated")
    else:
        values = _drawn(tensor.size, element, named, rng)
    return from_kit(values, tensor)


def _drawn(size: int, element: Any, named: list[float], rng: np.random.Generator) -> Array:
    """Even between the first two named values. Over nearly all of a float type, it is even in the exponent."""
    least, greatest = _limits(element)
    low, high = (
        0 if math.isnan(end) else end if math.isfinite(end) else (least, greatest)[end > 0] for end in named[:2]
    )
    values = np.empty(size, element)
    if named[0] == named[1] or math.isnan(named[0]) and math.isnan(named[1]):
        values[:] = _converted(named[0], element)
    else:
        is_whole_range = _is_float(element) and values.itemsize < 8 and low < 0 < high
        is_whole_range = is_whole_range and max(-low, high) >= 0.99 * greatest
        for start in range(0, size, _BLOCK_ELEMENTS):
            shares = rng.random(min(_BLOCK_ELEMENTS, size - start))
            block = (2 * shares - 1) * _powers(element, len(shares), rng) if is_whole_range else None
            block = float(low) * (1 - shares) + float(high) * shares if block is None else block
            values[start : start + len(shares)] = _rounded(block, element)
    if not _is_float(element) and element is not np.bool_:
        # The kit casts a further NaN or infinity to the type, which on x86 gives the least integer of 32 or 64 bits.
        named = [
            *named[:2],
            *(each if math.isfinite(each) else -(256 ** max(values.itemsize, 4)) // 2 for each in named[2:]),
        ]
    distinct = list({each.tobytes(): each for each in (_converted(value, element) for value in named)}.values())
    if len(distinct) > 1 and 0 < size <= _MOST_WITH_NAMED:
        # In a tensor that is too small for them all, some of the named values fall beyond its end.
        room = size + len(distinct) * (size <= len(distinct))
        places = rng.choice(room, (len(distinct), max(int(_NAMED_SHARE * size / len(distinct)), 1)), replace=False)
        for value, where in zip(distinct, places, strict=True):
            values[where[where < size]] = value
    return values


def _is_float(element: Any) -> bool:
    return "float" in np.dtype(element).name


def _limits(element: Any) -> tuple[float, float]:
    if element is np.bool_:
        return 0, 1
    if not _is_float(element):
        info = ml_dtypes.iinfo(element)  # type: ignore[no-untyped-call]
        return info.min, info.max
    greatest = float(_magnitudes(element)[-1])
    return -greatest, greatest


def _magnitudes(element: Any) -> Array:
    """Positive values of a float type, in ascending order, from a very small one to the largest."""
    if np.dtype(element).itemsize == 1:
        every = np.arange(16 if "float4" in np.dtype(element).name else 256, dtype=np.uint8).view(element)
        return np.array(sorted(value for value in every.astype(np.float32).tolist() if 0 < value < math.inf))
    info = ml_dtypes.finfo(element)  # type: ignore[no-untyped-call]
    return np.array([info.tiny, info.max], np.float64)


def _powers(element: Any, count: int, rng: np.random.Generator) -> Array:
    smallest, *_, largest = (int(math.log10(value)) + 1 for value in _magnitudes(element))
    return 10.0 ** rng.integers(smallest, max(largest, smallest + 1), count)


def _rounded(values: Array, element: Any) -> Array:
    """Integers are truncated, and wrap round if their type is too small, as they do in C."""
    if _is_float(element):
        return (values.astype(np.float32) if np.dtype(element).itemsize == 1 else values).astype(element)
    if element is np.bool_:
        return values.astype(element)
    values = np.clip(values, -(2.0**63), np.nextafter(2.0**64 if element is np.uint64 else 2.0**63, 0))
    return np.where(values < 2.0**63, values, values - 2.0**64).astype(np.int64).astype(element)


def _converted(value: float, element: Any) -> Array:
    if _is_float(element) or element is np.bool_:
        return _rounded(np.array([value], np.float64), element)
    least, greatest = _limits(element)
    whole = int(0 if math.isnan(value) else value if abs(value) < 2**64 else (least, greatest)[value > 0])
    return np.array([whole % 2**64], np.uint64).astype(np.int64).astype(element)
