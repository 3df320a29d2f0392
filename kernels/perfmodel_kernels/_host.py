"""What the workloads share outside their kernels: sizes from the caller's arrays, and pieces of references."""

from __future__ import annotations

import math
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

TUNING = {"tile": [1024, 2048, 4096, 8192, 16384], "buffers": [1, 2], "cores": [8, 16, 32, 64]}


def type_of(array: Array) -> np.dtype[Any]:
    return array.dtype.newbyteorder("=")


def matrix_sizes(input: Array | None = None, **_: Array) -> dict[str, Any]:
    """The last axis of `input` is the columns, and all the others are rows."""
    if input is None:
        return {}
    return {"rows": math.prod(input.shape[:-1]), "cols": math.prod(input.shape[-1:]), "dtype": type_of(input)}


def flushed(values: Array, dtype: np.dtype[Any]) -> Array:
    """With zero for what is subnormal in `dtype`, as Div, Exp and Log treat their operands and results."""
    info = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
    rounds_to_normal = np.float64(info.smallest_normal) - np.float64(info.smallest_subnormal) / 2
    return np.where(np.abs(values) < rounds_to_normal, np.copysign(0, values), values)


def multiply_add(a: Array, b: Array, c: Array) -> Array:
    """a * b + c in c's type, with one rounding: the f64 sum is rounded to odd before it is narrowed."""
    product, addend = a.astype(np.float64) * b.astype(np.float64), c.astype(np.float64)
    total = product + addend
    from_addend = total - product
    error = (product - (total - from_addend)) + (addend - from_addend)
    is_even = total.view(np.int64) & 1 == 0
    odd = np.where(is_even & (np.abs(error) > 0), np.nextafter(total, np.copysign(np.inf, error)), total)
    if c.dtype == ml_dtypes.bfloat16:
        # ml_dtypes narrows through f32. Rounded to odd at 13 bits, the number passes that step unchanged.
        bits, dropped = odd.view(np.int64), (1 << 40) - 1
        odd = (((bits & dropped) + dropped | bits) & ~dropped).view(np.float64)
    return odd.astype(c.dtype)
