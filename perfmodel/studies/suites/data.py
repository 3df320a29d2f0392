"""Random values for a test case's inputs, drawn as the vendor's test kit draws them."""

from __future__ import annotations

import math
from functools import cache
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
_POOL_ELEMENTS = 1 << 16
_BLOCK_ELEMENTS = 65_521
"""A block stays in the processor's cache. Named values have the same places in each, and a prime matches no row."""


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
    """Even between the first two named values, with all the named ones strewn in."""
    values = np.empty(size, element)
    blocks = [values[start : start + _BLOCK_ELEMENTS] for start in range(0, size, _BLOCK_ELEMENTS)]
    if named[0] == named[1] or math.isnan(named[0]) and math.isnan(named[1]):
        values[:] = _converted(named[0], element)
    elif values.itemsize <= 2 and size > 2 * _POOL_ELEMENTS:
        # A narrow type has few values, so drawing them from a pool loses nothing, and saves converting each.
        pool = _even(_POOL_ELEMENTS, element, named, rng)
        for block in blocks:
            places = rng.bit_generator.random_raw(-(-len(block) // 4)).view(np.uint16)[: len(block)]
            pool.take(places, out=block, mode="wrap")
    else:
        for block in blocks:
            block[:] = _even(len(block), element, named, rng)
    if not _is_float(element) and element is not np.bool_:
        # The kit casts a further NaN or infinity to the type, which on x86 gives the least integer of 32 or 64 bits.
        named = [
            *named[:2],
            *(each if math.isfinite(each) else -(256 ** max(values.itemsize, 4)) // 2 for each in named[2:]),
        ]
    distinct = list({each.tobytes(): each for each in (_converted(value, element) for value in named)}.values())
    if len(distinct) > 1 and 0 < size <= _MOST_WITH_NAMED:
        # In a tensor that is too small for them all, some of the named values fall beyond its end.
        room = len(blocks[0]) + len(distinct) * (size <= len(distinct))
        count = max(int(_NAMED_SHARE * len(blocks[0]) / len(distinct)), 1)
        for value, where in zip(distinct, rng.choice(room, (len(distinct), count), replace=False), strict=True):
            for block in blocks:
                block[where if len(block) == room else where[where < len(block)]] = value
    return values


def _even(count: int, element: Any, named: list[float], rng: np.random.Generator) -> Array:
    """Over nearly all of a float type, the values are even in the exponent."""
    least, greatest = _limits(element)
    low, high = (
        0.0 if math.isnan(end) else float(end if math.isfinite(end) else (least, greatest)[end > 0])
        for end in named[:2]
    )
    shares = rng.random(count)
    is_narrow_float = _is_float(element) and np.dtype(element).itemsize < 8
    if is_narrow_float and low < 0 < high and max(-low, high) >= 0.99 * greatest:
        return _rounded((2 * shares - 1) * _powers(element, count, rng), element)
    if not math.isfinite(high - low):
        return _rounded(low * (1 - shares) + high * shares, element)
    shares *= high - low
    shares += low
    return _rounded(shares, element, max(abs(low), abs(high)))


@cache
def _is_float(element: Any) -> bool:
    return "float" in np.dtype(element).name


@cache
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


def _rounded(values: Array, element: Any, largest: float = math.inf) -> Array:
    """Integers are truncated, and wrap round if their type is too small, as they do in C."""
    if _is_float(element):
        return (values.astype(np.float32) if np.dtype(element).itemsize == 1 else values).astype(element)
    if element is np.bool_:
        return values.astype(element)
    if largest < 2**63:
        return values.astype(np.int64).astype(element)
    values = np.clip(values, -(2.0**63), np.nextafter(2.0**64 if element is np.uint64 else 2.0**63, 0))
    return np.where(values < 2.0**63, values, values - 2.0**64).astype(np.int64).astype(element)


def _converted(value: float, element: Any) -> Array:
    if _is_float(element) or element is np.bool_:
        return _rounded(np.array([value], np.float64), element)
    least, greatest = _limits(element)
    whole = int(0 if math.isnan(value) else value if abs(value) < 2**64 else (least, greatest)[value > 0])
    return np.array([whole % 2**64], np.uint64).astype(np.int64).astype(element)
