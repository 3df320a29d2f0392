"""C's fixed-width arithmetic, for kernels written in Python: `c.u32(x)` wraps, `c.f32(x)` rounds, `c.div` truncates.

An integer is an `int`, and a float of any width is a `float` of that precision.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from perfmodel.ascendc.global_tensor import GlobalAddress
from perfmodel.ascendc.local_tensor import Pointer
from perfmodel.engine.record.per_trip import PerTrip
from perfmodel.engine.record.vector_recorder import Parameter
from perfmodel.model import dtypes
from perfmodel.model.symbolic import Symbolic, apply

Conversion = Callable[[Any], Any]

_SINGLE = struct.Struct("f")
_DOUBLE_DIGITS = 53


def _is_deferred(value: Any) -> bool:
    """Whether comparing it would demand data. A number that differs by core can be compared cheaply."""
    return isinstance(value, Symbolic) and (value.is_data or type(value) is Parameter)


def _is_per_core(value: Any) -> bool:
    return isinstance(value, Symbolic) and not _is_deferred(value)


def _integer(bits: int, *, signed: bool) -> Conversion:
    low = -(1 << bits - 1) if signed else 0
    high = low + (1 << bits) - 1

    def wrap(value: Any) -> int:
        return (int(value) - low) % (1 << bits) + low

    def convert(value: Any) -> Any:
        if type(value) is int:
            return value if low <= value <= high else wrap(value)
        if isinstance(value, Pointer | GlobalAddress):
            return value  # an address held in an integer stays a pointer to bytes
        if (_is_per_core(value) or type(value) is PerTrip) and low <= value <= high:
            return value
        return apply(wrap, value)

    return convert


i8, i16, i32, i64 = (_integer(bits, signed=True) for bits in (8, 16, 32, 64))
u8, u16, u32, u64 = (_integer(bits, signed=False) for bits in (8, 16, 32, 64))


def _widened(value: Any) -> float:
    """A double that rounds to any narrower format as `value` itself would."""
    if type(value) is int and (excess := value.bit_length() - _DOUBLE_DIGITS) > 0:
        sticky = bool(abs(value) & (1 << excess) - 1)
        return math.copysign((abs(value) >> excess | sticky) << excess, value)
    return float(value)


def _single(value: Any) -> float:
    if value != value:
        return dtypes.as_double(dtypes.float32(value))
    try:
        rounded: float = _SINGLE.unpack(_SINGLE.pack(_widened(value)))[0]
    except OverflowError:
        return math.copysign(math.inf, value)
    return rounded


def _floating(rounding: Conversion) -> Conversion:
    return lambda value: apply(rounding, value)


def _narrow(dtype: dtypes.DType) -> Conversion:
    return _floating(lambda value: dtypes.as_double(dtype(_widened(value))))


f64, f32 = _floating(dtypes.as_double), _floating(_single)
f16, bf16 = _narrow(dtypes.float16), _narrow(dtypes.bfloat16)
e4m3, e5m2, e8m0 = _narrow(dtypes.float8_e4m3fn), _narrow(dtypes.float8_e5m2), _narrow(dtypes.float8_e8m0)


def boolean(value: Any) -> Any:
    return apply(bool, value)


def truncate(value: Any, bits: int, signed: bool) -> Any:
    """A float as an integer. C leaves values out of range open; they saturate here, and NaN gives 0."""
    return apply(_truncate, value, bits, signed)


def _truncate(value: float, bits: int, signed: bool) -> int:
    low = -(1 << bits - 1) if signed else 0
    return 0 if math.isnan(value) else int(min(max(value, low), low + (1 << bits) - 1))


def _quotient(a: int, b: int) -> int:
    return a // b if (a < 0) == (b < 0) else -(-a // b)


def div(a: Any, b: Any) -> Any:
    """Integer division, toward zero."""
    return _quotient(a, b) if type(a) is type(b) is int else apply(_quotient, a, b)


def mod(a: Any, b: Any) -> Any:
    """The remainder of `div`, with the sign of `a`."""
    return a - div(a, b) * b


def _ratio(a: float, b: float) -> float:
    if b:
        return a / b
    return math.copysign(math.inf, a) * math.copysign(1, b) if a and not math.isnan(a) else math.nan


def fdiv(a: Any, b: Any) -> Any:
    """Float division, which gives an infinity or NaN where Python raises."""
    return apply(_ratio, a, b)


def _reinterpret(value: Any, source: str, target: str) -> Any:
    number = np.float64(value) if source == "f64" else dtypes.as_dtype(source)(value)
    bits = number.tobytes().ljust(8, b"\0")
    result = np.frombuffer(bits, _format(target), 1)[0]
    return int(result) if target[0] in "iu" else dtypes.as_double(result)


def _format(name: str) -> np.dtype[Any]:
    return np.dtype(np.float64) if name == "f64" else dtypes.as_dtype(name).dtype


def bit_cast(value: Any, source: str, target: str) -> Any:
    """The bits of a value of one format, read as another: `bit_cast(1.0, "f32", "u32")`."""
    return apply(_reinterpret, value, source, target)
