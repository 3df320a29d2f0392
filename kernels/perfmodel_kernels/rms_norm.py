"""RMS normalisation over the last axis, as `torch.nn.functional.rms_norm`: x / sqrt(mean(x²) + eps) * weight."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.ascendc import reg
from perfmodel_kernels import _f32 as f32
from perfmodel_kernels._host import TUNING, Array, matrix_sizes, type_of
from perfmodel_kernels._normalising import (
    Measurements,
    Steps,
    across_lanes,
    additions,
    normalising_kernel,
    workspace_for,
)
from perfmodel_kernels._tiling import plan_tiling

SHRINK = 2.0**-84
"""Times this, the squares of any row have a finite sum. It is used where the plain sum overflows."""
LARGEST = float(np.finfo(np.float32).max)


def measure(x: ac.Pointer, width: int, every_lane: reg.MaskReg) -> Measurements:
    """The sums of x² and of (x * SHRINK)²."""
    squares, shrunk_squares = f32.constant(0), f32.constant(0)
    for column, mask in f32.vectors(width):
        value = f32.load(x + column, mask)
        if x.dtype is ac.float32:
            reg.muls(value, value, 1, mask)  # zeroes the lanes past the row's end, as a cast does
        reg.mul_add_dst(squares, value, value, every_lane)
        reg.muls(value, value, SHRINK, every_lane)
        reg.mul_add_dst(shrunk_squares, value, value, every_lane)
    kind = reg.ReduceType.SUM
    return across_lanes(squares, kind, every_lane), across_lanes(shrunk_squares, kind, every_lane)


def merge(measurements: Measurements, other: Measurements, every_lane: reg.MaskReg) -> None:
    for total, other_total in zip(measurements, other, strict=True):
        reg.add(total, total, other_total, every_lane)


def rescale(
    out: ac.Pointer,
    x: ac.Pointer,
    width: int,
    measurements: Measurements,
    every_lane: reg.MaskReg,
    weight: ac.Pointer | None,
    per_column: float,
    eps: float,
) -> None:
    plain, shrunk = measurements
    for total, scale in ((plain, 1), (shrunk, SHRINK)):
        reg.muls(total, total, per_column, every_lane)
        reg.adds(total, total, eps * scale**2, every_lane)
    factor, overflowed = reg.RegTensor(ac.float32), reg.MaskReg()
    reg.compare(overflowed, plain, f32.constant(LARGEST), every_lane, ac.CMPMODE.GT)
    reg.select(factor, shrunk, plain, overflowed)
    reg.sqrt(factor, factor, every_lane)
    reg.div(factor, f32.constant(1), factor, every_lane)
    reg.muls(shrunk, factor, SHRINK, every_lane)
    reg.select(factor, shrunk, factor, overflowed)
    for column, mask in f32.vectors(width):
        y = f32.load(x + column, mask)
        reg.mul(y, y, factor, mask)
        if weight is not None:
            reg.mul(y, y, f32.load(weight + column, mask), mask)
        f32.store(out + column, y, mask)


kernel = normalising_kernel(Steps(measure, merge, rescale))


def reference(input: Array, weight: Array | None = None, *, eps: float) -> Array:
    """In f64, except that the normalised value has the range of f32."""
    x = input.astype(np.float64)
    normalised: Array = (x / np.sqrt(np.mean(x * x, axis=1, keepdims=True) + eps)).astype(np.float32)
    return normalised if weight is None else normalised * weight.astype(np.float64)


def sizes_of(weight: Array | None = None, **arrays: Array) -> dict[str, Any]:
    """An input that comes without a weight is not scaled."""
    sizes = matrix_sizes(**arrays)
    if weight is None:
        return sizes | {"elementwise_affine": False} if sizes else {}
    if weight.ndim != 1:
        raise pm.InputError(f"'weight' has shape {weight.shape}, and needs (cols,)")
    return {"cols": len(weight), "weight_dtype": type_of(weight), "elementwise_affine": True} | sizes


@pm.workload(from_inputs=sizes_of, tuning=TUNING)
def rms_norm(
    device: pm.Device,
    rows: pm.Count = 4096,
    cols: pm.Count = 4096,
    dtype: ac.DType = ac.float32,
    eps: float | None = None,
    elementwise_affine: bool = True,
    weight_dtype: ac.DType | None = None,
    tile: pm.Count | None = None,
    buffers: pm.Count = 2,
    cores: pm.Count | None = None,
    bypass_l2: bool = False,
) -> pm.Job:
    """Divides each row by its root mean square, and multiplies by a weight."""
    eps, weight_dtype = float(np.finfo(np.float32).eps) if eps is None else eps, weight_dtype or dtype
    f32.check_type("dtype", dtype)
    f32.check_type("weight_dtype", weight_dtype)
    if not 0 <= eps <= LARGEST:
        raise pm.InputError(f"eps must be finite in f32 and not negative, not {eps}")
    tiling = plan_tiling(
        device,
        rows,
        cols,
        element_bytes=2 * dtype.size + weight_dtype.size * elementwise_affine,
        input_queues=1 + elementwise_affine,
        reduces_rows=True,
        most_tile_rows=512,
        tile=tile,
        buffers=buffers,
        cores=cores,
        bypass_l2=bypass_l2,
    )
    weight = pm.Input("weight", (cols,), weight_dtype, (-2, 2)) if elementwise_affine else None
    input, out = pm.Input("input", (rows, cols), dtype), pm.Output("out", (rows, cols), dtype)
    # The root halves the sum's error.
    roundings = additions(tiling) / 2 + 12
    return pm.Job(
        kernel,
        (input, weight, out, workspace_for(tiling), tiling, 1 / cols, eps),
        cores=tiling.cores,
        reference=partial(reference, eps=eps),
        by_rows=["input"],
        tolerance=pm.Tolerance(ulps=0.5, rtol=roundings * f32.ROUNDING, atol=f32.SMALLEST_NORMAL),
    )
