"""exp(src0 - src1), where one of the two is a single row that serves every row of the other."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel_kernels._host import TUNING, Array, flushed, matrix_sizes
from perfmodel_kernels._streaming import Reader, Writer, open_pipe
from perfmodel_kernels._tiling import Tiling, plan_tiling, ub_pitch

Operand = Literal["src0", "src1"]


def as_tile(tensor: ac.LocalTensor, rows: int, width: int) -> ac.pto.Tile:
    return ac.pto.Tile(tensor, rows, ub_pitch(width, tensor.dtype), valid_cols=width)


def kernel(
    src0: ac.GlobalAddress, src1: ac.GlobalAddress, dst: ac.GlobalAddress, broadcast: Operand, tiling: Tiling
) -> None:
    matrix, shared = (src0, src1) if broadcast == "src1" else (src1, src0)
    matrix_queue, dst_queue = Reader(matrix, tiling), Writer(dst, tiling)
    shared_queue = Reader(shared, tiling._replace(bypass_l2=False))
    pipe = open_pipe(tiling, matrix_queue, dst_queue)
    pipe.init_buffer(shared_queue, tiling.buffers, tiling.tile_cols * shared.dtype.size)
    for column, width in tiling.column_tiles():
        shared_ub = shared_queue.fetch(0, 1, column, width)
        for row, rows in tiling.row_tiles():
            matrix_ub, dst_ub = matrix_queue.fetch(row, rows, column, width), dst_queue.blank()
            sources = as_tile(matrix_ub, rows, width), as_tile(shared_ub, 1, width)
            ac.pto.col_expand_expdif(as_tile(dst_ub, rows, width), *sources[:: 1 if broadcast == "src1" else -1])
            matrix_queue.free_tensor(matrix_ub)
            dst_queue.send(dst_ub, row, rows, column, width)
        shared_queue.free_tensor(shared_ub)


def reference(src0: Array, src1: Array) -> Array:
    """The difference is rounded to the operands' type."""
    difference = (src0.astype(np.float32, copy=False) - src1).astype(src0.dtype, copy=False)
    return flushed(np.exp(difference, dtype=np.float64), src0.dtype)


def sizes_of(**arrays: Array) -> dict[str, Any]:
    """An array of several rows is the matrix, and the other is broadcast."""
    sizes = {name: matrix_sizes(arrays[name]) for name in ("src0", "src1") if name in arrays}
    if not sizes:
        return {}
    tallest = max(sizes, key=lambda name: sizes[name]["rows"])
    if sizes[tallest]["rows"] > 1:
        return sizes[tallest] | {"broadcast": "src1" if tallest == "src0" else "src0"}
    return {key: value for key, value in sizes[tallest].items() if key != "rows" or len(sizes) == 2}


@pm.workload(from_inputs=sizes_of, tuning=TUNING)
def col_expand_expdif(
    device: pm.Device,
    rows: pm.Count = 4096,
    cols: pm.Count = 4096,
    dtype: ac.DType = ac.float32,
    broadcast: Operand = "src1",
    tile: pm.Count | None = None,
    buffers: pm.Count = 2,
    cores: pm.Count | None = None,
    bypass_l2: bool = False,
) -> pm.Job:
    """exp(src0 - src1), with one row of either broadcast down the columns."""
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
    # Differences stay within ±10, where exp does not overflow in f16.
    sources = [pm.Input(name, (1 if name == broadcast else rows, cols), dtype, (-5, 5)) for name in ("src0", "src1")]
    return pm.Job(
        kernel,
        (*sources, pm.Output("dst", (rows, cols), dtype), broadcast, tiling),
        cores=tiling.cores,
        reference=reference,
        by_rows=[source.name for source in sources if source.name != broadcast],
        tolerance=pm.Tolerance(ulps=1),
    )
