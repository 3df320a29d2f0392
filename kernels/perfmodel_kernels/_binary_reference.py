"""What each binary operation gives, in NumPy."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from perfmodel_kernels._host import Array, flushed, multiply_add


def _rounded_once(formula: Callable[[Array, Array], Array]) -> Callable[[Array, Array], Array]:
    """Integers wrap. For 16-bit floats, f32 has enough bits that narrowing its result is the same as rounding once."""

    def compute(a: Array, b: Array) -> Array:
        wide = a.dtype if a.dtype.kind in "iu" else np.float32
        return formula(a.astype(wide, copy=False), b.astype(wide, copy=False)).astype(a.dtype, copy=False)

    return compute


_add, _subtract = _rounded_once(np.add), _rounded_once(np.subtract)


def _relu(a: Array) -> Array:
    result: Array = np.maximum(a, a.dtype.type(0))
    return result


def _divide(a: Array, b: Array) -> Array:
    """Floats are flushed. Integers truncate, and wrap, and a division by zero gives all ones."""
    if a.dtype.kind not in "iu":
        return flushed(flushed(a.astype(np.float64), a.dtype) / flushed(b.astype(np.float64), a.dtype), a.dtype)
    wraps = (a == np.iinfo(a.dtype).min) & (b == -1)
    divisor = np.where((b == 0) | wraps, 1, b)
    quotient: Array = np.where(b == 0, ~a.dtype.type(0), (a - np.fmod(a, divisor)) // divisor)
    return quotient


def _multiply_add(a: Array, b: Array, c: Array) -> Array:
    result: Array = a * b + c if c.dtype.kind in "iu" else multiply_add(a, b, c)
    return result


def reference(src0: Array, src1: Array, dst: Array | None = None, *, op: str, deq_scale: float) -> Array:
    if dst is not None:
        result = _multiply_add(src0, src1, dst) if op == "mul_add_dst" else _multiply_add(src0, dst, src1)
        return _relu(result) if op == "fused_mul_add_relu" else result
    if op == "add_deq_relu":
        scaled = (src0 + src1).astype(np.float32) * np.float32(np.float16(deq_scale))
        return _relu(scaled).astype(np.float16)
    formulas: dict[str, Callable[[Array, Array], Array]] = {
        "add": _add,
        "sub": _subtract,
        "mul": _rounded_once(np.multiply),
        "div": _divide,
        "max": _rounded_once(np.maximum),
        "min": _rounded_once(np.minimum),
        "and": np.bitwise_and,
        "or": np.bitwise_or,
        "add_relu": lambda a, b: _relu(_add(a, b)),
        "sub_relu": lambda a, b: _relu(_subtract(a, b)),
    }
    return formulas[op](src0, src1)
