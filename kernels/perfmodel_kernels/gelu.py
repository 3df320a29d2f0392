"""GELU, as `torch.nn.functional.gelu`: x times the normal distribution's Φ(x), or its approximation by tanh."""

from __future__ import annotations

import math
from functools import cache
from typing import Literal

import numpy as np

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.ascendc import reg
from perfmodel_kernels import _f32 as f32
from perfmodel_kernels._host import TUNING, Array, matrix_sizes
from perfmodel_kernels._streaming import Reader, Writer, open_pipe
from perfmodel_kernels._tiling import Tiling, plan_tiling

TANH_SCALE, TANH_CUBIC = math.sqrt(2 / math.pi), 0.044715

TAIL_SLOPE = 0.3
TAIL_POLYNOMIAL = (0.03567625, -0.15720938, 0.2063646, -0.053694062, 0.12856723, 0.099911764, 0.120754234, 0.11962928)
"""Φ(-a) = t P(t) exp(-a²/2) with t = 1 / (1 + 0.3 a). A minimax fit over 0 ≤ a ≤ 14, to a relative 1.7e-7."""


@ac.vector_function
def gelu_by_erf(out: ac.Pointer, input: ac.Pointer, count: int) -> None:
    zero, one, highest, *lower = map(f32.constant, (0, 1, *TAIL_POLYNOMIAL))
    t, tail, bell, phi = (reg.RegTensor(ac.float32) for _ in range(4))
    is_negative = reg.MaskReg()
    for column, mask in f32.vectors(count):
        x = f32.load(input + column, mask)
        reg.abs(t, x, mask)
        reg.muls(t, t, TAIL_SLOPE, mask)
        reg.adds(t, t, 1, mask)
        reg.div(t, one, t, mask)
        reg.muls(bell, x, -0.5, mask)
        reg.mul(bell, bell, x, mask)
        reg.exp(bell, bell, mask)
        reg.move(tail, highest)
        for coefficient in lower:
            reg.mul_dst_add(tail, t, coefficient, mask)
        reg.mul(bell, bell, t, mask)
        reg.mul(tail, tail, bell, mask)
        reg.sub(phi, one, tail, mask)
        reg.compare(is_negative, x, zero, mask, ac.CMPMODE.LT)
        reg.select(phi, tail, phi, is_negative)
        reg.mul(x, x, phi, mask)
        f32.store(out + column, x, mask)


@ac.vector_function
def gelu_by_tanh(out: ac.Pointer, input: ac.Pointer, count: int) -> None:
    """(1 + tanh u) / 2 is 1 / (1 + exp(-2u)), which does not cancel for negative u."""
    y = reg.RegTensor(ac.float32)
    for column, mask in f32.vectors(count):
        x = f32.load(input + column, mask)
        reg.mul(y, x, x, mask)
        reg.mul(y, y, x, mask)
        reg.muls(y, y, TANH_CUBIC, mask)
        reg.add(y, x, y, mask)
        reg.muls(y, y, -2 * TANH_SCALE, mask)
        reg.exp(y, y, mask)
        reg.adds(y, y, 1, mask)
        reg.div(y, x, y, mask)
        f32.store(out + column, y, mask)


def kernel(input: ac.GlobalAddress, out: ac.GlobalAddress, approximate: str, tiling: Tiling) -> None:
    input_queue, out_queue = Reader(input, tiling), Writer(out, tiling)
    open_pipe(tiling, input_queue, out_queue)
    activate = gelu_by_tanh if approximate == "tanh" else gelu_by_erf
    for column, width in tiling.column_tiles():
        input_ub, out_ub = input_queue.fetch(0, 1, column, width), out_queue.blank()
        activate(out_ub, input_ub, width)
        input_queue.free_tensor(input_ub)
        out_queue.send(out_ub, 0, 1, column, width)


_TABLE_END, _TABLE_STEPS = 16, 4096


@cache
def _scaled_tails() -> Array:
    """Φ(-a) exp(a²/2) from `math.erfc`, which NumPy lacks. Straight lines between entries are right to 1e-8."""
    points = (step / _TABLE_STEPS for step in range(_TABLE_END * _TABLE_STEPS + 2))
    return np.array([math.erfc(a / math.sqrt(2)) / 2 * math.exp(a * a / 2) for a in points])


def erf_reference(input: Array) -> Array:
    x, table = input.astype(np.float64), _scaled_tails()
    position = np.fmin(np.abs(x), _TABLE_END) * _TABLE_STEPS
    entry = position.astype(np.intp)
    below = table[entry]
    tail = (below + (table[1:][entry] - below) * (position - entry)) * np.exp(-x * x / 2)
    result: Array = x * np.where(x < 0, tail, 1 - tail)
    return result


def tanh_reference(input: Array) -> Array:
    x = input.astype(np.float64)
    result: Array = x / 2 * (1 + np.tanh(TANH_SCALE * (x + TANH_CUBIC * x * x * x)))
    return result


@pm.workload(from_inputs=matrix_sizes, tuning=TUNING)
def gelu(
    device: pm.Device,
    rows: pm.Count = 4096,
    cols: pm.Count = 4096,
    dtype: ac.DType = ac.float32,
    approximate: Literal["none", "tanh"] | None = "none",
    tile: pm.Count | None = None,
    buffers: pm.Count = 2,
    cores: pm.Count | None = None,
    bypass_l2: bool = False,
) -> pm.Job:
    """The Gaussian error linear unit, by erf or by tanh."""
    f32.check_type("dtype", dtype)
    tiling = plan_tiling(
        device,
        1,
        rows * cols,
        element_bytes=2 * dtype.size,
        tile=tile,
        buffers=buffers,
        cores=cores,
        bypass_l2=bypass_l2,
    )
    return pm.Job(
        kernel,
        (pm.Input("input", (rows, cols), dtype), pm.Output("out", (rows, cols), dtype), approximate, tiling),
        cores=tiling.cores,
        reference=tanh_reference if approximate == "tanh" else erf_reference,
        by_rows=["input"],
        # Far out on the negative side, the exponential magnifies its argument's rounding, but the values are tiny.
        tolerance=pm.Tolerance(ulps=0.5, rtol=16 * f32.ROUNDING, atol=2.0**-30),
    )
