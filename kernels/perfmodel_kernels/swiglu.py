"""SwiGLU, as `torch_npu.npu_swiglu`: each input row is a gate and then a value, and out = silu(gate) * value."""

from __future__ import annotations

from typing import Any

import numpy as np

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.ascendc import reg
from perfmodel_kernels import _f32 as f32
from perfmodel_kernels._host import TUNING, Array, flushed, matrix_sizes
from perfmodel_kernels._streaming import Reader, Writer, open_pipe, tiles
from perfmodel_kernels._tiling import Tiling, plan_tiling, ub_pitch


@ac.vector_function
def apply_gate(out: ac.Pointer, gates: ac.Pointer, values: ac.Pointer, count: int) -> None:
    one, y = f32.constant(1), reg.RegTensor(ac.float32)
    for column, mask in f32.vectors(count):
        gate = f32.load(gates + column, mask)
        reg.neg(y, gate, mask)
        reg.exp(y, y, mask)
        reg.adds(y, y, 1, mask)
        reg.div(y, one, y, mask)
        reg.mul(y, y, gate, mask)
        reg.mul(y, y, f32.load(values + column, mask), mask)
        f32.store(out + column, y, mask)


def kernel(input: ac.GlobalAddress, out: ac.GlobalAddress, tiling: Tiling) -> None:
    gate_queue = Reader(input, tiling, pitch=2 * tiling.cols)
    value_queue = Reader(input + tiling.cols, tiling, pitch=2 * tiling.cols)
    out_queue = Writer(out, tiling)
    open_pipe(tiling, gate_queue, value_queue, out_queue)
    for row, rows, column, width in tiles(tiling):
        gate_ub = gate_queue.fetch(row, rows, column, width)
        value_ub = value_queue.fetch(row, rows, column, width)
        out_ub = out_queue.blank()
        # The rows count as one run, so short ones share registers. The padding between them is never copied out.
        apply_gate(out_ub, gate_ub, value_ub, (rows - 1) * ub_pitch(width, out.dtype) + width)
        gate_queue.free_tensor(gate_ub)
        value_queue.free_tensor(value_ub)
        out_queue.send(out_ub, row, rows, column, width)


def reference(input: Array) -> Array:
    """In f64, except that the sigmoid and the activation have the range of f32."""
    gate, value = np.split(input.astype(np.float64), 2, axis=1)
    sigmoid = flushed(1 / (1 + np.exp(-gate)), np.dtype(np.float32))
    result: Array = (gate * sigmoid).astype(np.float32) * value
    return result


def sizes_of(**arrays: Array) -> dict[str, Any]:
    sizes = matrix_sizes(**arrays)
    if not sizes:
        return sizes
    if sizes["cols"] % 2:
        raise pm.InputError(f"the last axis of 'input' holds a gate and a value, and {sizes['cols']} is odd")
    return sizes | {"cols": sizes["cols"] // 2}


@pm.workload(from_inputs=sizes_of, tuning=TUNING)
def swiglu(
    device: pm.Device,
    rows: pm.Count = 4096,
    cols: pm.Count = 4096,
    dtype: ac.DType = ac.float32,
    tile: pm.Count | None = None,
    buffers: pm.Count = 2,
    cores: pm.Count | None = None,
    bypass_l2: bool = False,
) -> pm.Job:
    """silu of the first half of each row, times the second half. cols is the width of a half."""
    f32.check_type("dtype", dtype)
    tiling = plan_tiling(
        device,
        rows,
        cols,
        element_bytes=3 * dtype.size,
        input_queues=2,
        tile=tile,
        buffers=buffers,
        cores=cores,
        bypass_l2=bypass_l2,
    )
    return pm.Job(
        kernel,
        (pm.Input("input", (rows, 2 * cols), dtype), pm.Output("out", (rows, cols), dtype), tiling),
        cores=tiling.cores,
        reference=reference,
        by_rows=["input"],
        tolerance=pm.Tolerance(ulps=0.5, rtol=8 * f32.ROUNDING, atol=2.0**-149),
    )
