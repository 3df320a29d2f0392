"""What hc_post computes, for the kernels that implement it.

For each token, y[h] = post[h] * x + the sum over k of comb[k, h] * residual[k], in f32, rounded once to y's type.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel_kernels import _f32 as f32
from perfmodel_kernels._host import Array, multiply_add, type_of

INPUTS = ("x", "residual", "post", "comb")


def stream_order(hc: int) -> list[int]:
    """The order in which residual streams are summed. The first is a plain product; the rest are fused."""
    return [0, 3, 1, 2] if hc == 4 else list(range(hc))


def tensors(tokens: int, d: int, hc: int, dtype: ac.DType, coef_dtype: ac.DType) -> tuple[Any, ...]:
    f32.check_type("coef_dtype", coef_dtype)
    return (
        pm.Input("x", (tokens, d), dtype),
        pm.Input("residual", (tokens, hc, d), dtype),
        pm.Input("post", (tokens, hc), coef_dtype),
        pm.Input("comb", (tokens, hc, hc), coef_dtype),
        pm.Output("y", (tokens, hc, d), dtype),
    )


def sizes_of(**arrays: Array) -> dict[str, Any]:
    """The parameters that the arrays imply. Leading axes are all tokens."""
    trailing = {"x": ("d",), "residual": ("hc", "d"), "post": ("hc",), "comb": ("hc", "hc")}
    found: dict[str, Any] = {}
    for name in (name for name in INPUTS if name in arrays):
        array, axes = arrays[name], trailing[name]
        if array.ndim <= len(axes):
            raise pm.InputError(f"'{name}' has shape {array.shape}, and needs (tokens, {', '.join(axes)})")
        sizes = (math.prod(array.shape[: -len(axes)]), *array.shape[-len(axes) :])
        for axis, size in zip(("tokens", *axes), sizes, strict=True):
            if found.setdefault(axis, size) != size:
                layout = f"(tokens, {', '.join(axes)}) with {axis}={found[axis]}"
                raise pm.InputError(f"'{name}' has shape {array.shape}, and the other sizes call for {layout}")
        found.setdefault("dtype" if "d" in axes else "coef_dtype", type_of(array))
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
            total = multiply_add(weights[token, row, stream], streams[token, stream, column], total)
        return total

    return pm.Expected(weights @ streams, exactly)
