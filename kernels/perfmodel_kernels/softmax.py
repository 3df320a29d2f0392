"""Softmax over the last axis, as `torch.softmax(input, dim=-1)`, on the fused exp(a - b) instruction."""

from __future__ import annotations

from typing import Literal

import numpy as np

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.ascendc import reg
from perfmodel_kernels import _f32 as f32
from perfmodel_kernels._host import TUNING, Array, matrix_sizes
from perfmodel_kernels._normalising import (
    Measurements,
    Steps,
    across_lanes,
    additions,
    normalising_kernel,
    workspace_for,
)
from perfmodel_kernels._tiling import plan_tiling

LOWEST = float(np.finfo(np.float32).min)
"""Where the maximum starts. From -inf, a tile that is all masked would give exp(-inf + inf), which is NaN."""


def measure(x: ac.Pointer, width: int, every_lane: reg.MaskReg) -> Measurements:
    """The maximum, and the sum of exp(x - maximum)."""
    peaks, totals, term = f32.constant(LOWEST), f32.constant(0), reg.RegTensor(ac.float32)
    for column, mask in f32.vectors(width):
        reg.max(peaks, peaks, f32.load(x + column, mask), mask, reg.MaskMergeMode.MERGING)
    peak = across_lanes(peaks, reg.ReduceType.MAX, every_lane)
    for column, mask in f32.vectors(width):
        reg.exp_sub(term, f32.load(x + column, mask), peak, mask)
        reg.add(totals, totals, term, every_lane)
    return peak, across_lanes(totals, reg.ReduceType.SUM, every_lane)


def merge(measurements: Measurements, other: Measurements, every_lane: reg.MaskReg) -> None:
    (peak, total), (other_peak, other_total) = measurements, other
    higher, shrink = reg.RegTensor(ac.float32), reg.RegTensor(ac.float32)
    reg.max(higher, peak, other_peak, every_lane)
    reg.exp_sub(shrink, peak, higher, every_lane)
    reg.mul(total, total, shrink, every_lane)
    reg.exp_sub(shrink, other_peak, higher, every_lane)
    reg.mul_add_dst(total, other_total, shrink, every_lane)
    reg.move(peak, higher)


def rescale(
    out: ac.Pointer, x: ac.Pointer, width: int, measurements: Measurements, every_lane: reg.MaskReg, _weight: None
) -> None:
    peak, total = measurements
    inverse, y = f32.constant(1), reg.RegTensor(ac.float32)
    reg.div(inverse, inverse, total, every_lane)
    for column, mask in f32.vectors(width):
        reg.exp_sub(y, f32.load(x + column, mask), peak, mask)
        reg.mul(y, y, inverse, mask)
        f32.store(out + column, y, mask)


kernel = normalising_kernel(Steps(measure, merge, rescale))


def reference(input: Array) -> Array:
    x = input.astype(np.float64)
    terms: Array = np.exp(x - x.max(axis=1, keepdims=True))
    terms /= terms.sum(axis=1, keepdims=True)
    return terms


@pm.workload(from_inputs=matrix_sizes, tuning=TUNING)
def softmax(
    device: pm.Device,
    rows: pm.Count = 4096,
    cols: pm.Count = 4096,
    dtype: ac.DType = ac.float32,
    dim: Literal[-1] = -1,
    tile: pm.Count | None = None,
    buffers: pm.Count = 2,
    cores: pm.Count | None = None,
    bypass_l2: bool = False,
) -> pm.Job:
    """Softmax over each row."""
    f32.check_type("dtype", dtype)
    tiling = plan_tiling(
        device,
        rows,
        cols,
        element_bytes=2 * dtype.size,
        reduces_rows=True,
        most_tile_rows=512,
        tile=tile,
        buffers=buffers,
        cores=cores,
        bypass_l2=bypass_l2,
    )
    input, out = pm.Input("input", (rows, cols), dtype), pm.Output("out", (rows, cols), dtype)
    # Rounding a difference between -64 and -88 moves its exponential by up to 64 roundings. Below that it is flushed.
    roundings = 64 + additions(tiling) + 8
    return pm.Job(
        kernel,
        (input, None, out, workspace_for(tiling), tiling),
        cores=tiling.cores,
        reference=reference,
        by_rows=["input"],
        tolerance=pm.Tolerance(ulps=0.5, rtol=roundings * f32.ROUNDING, atol=f32.SMALLEST_NORMAL),
    )
