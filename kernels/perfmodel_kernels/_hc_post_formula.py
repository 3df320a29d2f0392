"""What hc_post computes, for the kernels that implement it.

For each token, y[h] = post[h] * x + the sum over k of comb[k, h] * residual[k], in f32, rounded once to y's type.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

import perfmodel as pm
from perfmodel import ascendc as ac

Array = NDArray[Any]
INPUTS = ("x", "residual", "post", "comb")


def stream_order(hc: int) -> list[int]:
    """The order in which residual streams are summed. The first is a plain product; the rest are fused."""
    return [0, 3, 1, 2] if hc == 4 else list(range(hc))


def tensors(tokens: int, d: int, hc: int, dtype: ac.DType, coef_dtype: ac.DType) -> tuple[Any, ...]:
    if coef_dtype not in (ac.float32, ac.bfloat16, ac.float16):
        raise pm.InputError(f"coef_dtype must be f32, bf16 or f16, not {coef_dtype}")
    return (
        pm.Input("x", (tokens, d), dtype),
        pm.Input("residual", (tokens, hc, d), dtype),
        pm.Input("post", (tokens, hc), coef_dtype),
        pm.Input("comb", (tokens, hc, hc), coef_dtype),
        pm.Output("y", (tokens, hc, d), dtype),
    )


def sizes_of(**arrays: Array) -> dict[str, Any]:
    """The parameters that the first arrays to show them imply. Leading axes are all tokens."""
    trailing = {"x": ("d",), "residual": ("hc", "d"), "post": ("hc",), "comb": ("hc", "hc")}
    found: dict[str, Any] = {}
    for name in reversed([name for name in INPUTS if name in arrays]):
        array, axes = arrays[name], trailing[name]
        if array.ndim <= len(axes):
            raise pm.InputError(f"'{name}' has shape {array.shape}, and needs (tokens, {', '.join(axes)})")
        found |= dict(zip(axes, array.shape[-len(axes) :], strict=True))
        found["tokens"] = math.prod(array.shape[: -len(axes)])
        found["dtype" if "d" in axes else "coef_dtype"] = array.dtype.newbyteorder("=")
    return found


def reference(x: Array, residual: Array, post: Array, comb: Array) -> pm.Expected:
    """A matrix product gives nearly every element's bits; the ordered, fused formula settles the rest."""
    hc = post.shape[1]
    streams = np.empty((len(x), hc + 1, x.shape[1]), np.float32)
    streams[:, :hc], streams[:, hc] = residual, x
    weights = np.concatenate([comb.transpose(0, 2, 1), post[:, :, None]], axis=2).astype(np.float32)

    def exactly(index: tuple[Array, ...]) -> Array:
        token, row, column = index
        first, *rest = stream_order(hc)
        total: Array = weights[token, row, first] * streams[token, first, column]
        for stream in (*rest, hc):
            total = _multiply_add(weights[token, row, stream], streams[token, stream, column], total)
        return total

    return pm.Expected(weights @ streams, exactly)


def _multiply_add(a: Array, b: Array, c: Array) -> Array:
    """In f32 with one rounding: the f64 sum is rounded to odd before it is narrowed."""
    product = a.astype(np.float64) * b
    total = product + c
    from_c = total - product
    error = (product - (total - from_c)) + (c - from_c)
    is_even = total.view(np.int64) & 1 == 0
    nudged = np.where(is_even & (np.abs(error) > 0), np.nextafter(total, np.copysign(np.inf, error)), total)
    return nudged.astype(np.float32)
