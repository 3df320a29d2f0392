"""The natural, binary or decimal logarithm of each element, with the library's tensor-level calls."""

from __future__ import annotations

from functools import partial
from typing import Any, Literal

import numpy as np

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel_kernels._host import TUNING, Array, flushed, type_of
from perfmodel_kernels._streaming import Reader, Writer, open_pipe
from perfmodel_kernels._tiling import Tiling, plan_tiling

Base = Literal["e", 2, 10]


def kernel(src: ac.GlobalAddress, dst: ac.GlobalAddress, base: Base, tiling: Tiling) -> None:
    src_queue, dst_queue = Reader(src, tiling), Writer(dst, tiling)
    open_pipe(tiling, src_queue, dst_queue)
    logarithm = {"e": ac.log, 2: ac.log2, 10: ac.log10}[base]
    for column, width in tiling.column_tiles():
        src_ub, dst_ub = src_queue.fetch(0, 1, column, width), dst_queue.blank()
        logarithm(dst_ub, src_ub, width)
        src_queue.free_tensor(src_ub)
        dst_queue.send(dst_ub, 0, 1, column, width)


def reference(src: Array, base: Base) -> Array:
    """Log takes subnormals for zero. Log2 and Log10 work in f32, where every f16 is normal."""
    x = flushed(src.astype(np.float64), src.dtype if base == "e" else np.dtype(np.float32))
    result: Array = {"e": np.log, 2: np.log2, 10: np.log10}[base](x)
    return result


def tolerance(base: Base, dtype: ac.DType) -> pm.Tolerance:
    if base == "e":
        return pm.Tolerance(ulps=1)
    if dtype is ac.float32:
        return pm.Tolerance(ulps=2)
    # The f16 Log10 multiplies by 1 / ln 10 rounded to f16, which is 7.3e-5 too large.
    return pm.Tolerance(ulps=0.5, rtol=7.4e-5 if base == 10 else 2.0**-22)


def sizes_of(src: Array | None = None, **_: Array) -> dict[str, Any]:
    return {} if src is None else {"count": src.size, "dtype": type_of(src)}


@pm.workload(from_inputs=sizes_of, tuning=TUNING)
def log(
    device: pm.Device,
    base: Base = "e",
    count: pm.Count = 1 << 24,
    dtype: ac.DType = ac.float32,
    tile: pm.Count | None = None,
    buffers: pm.Count = 2,
    cores: pm.Count | None = None,
    bypass_l2: bool = False,
) -> pm.Job:
    """Log, Log2 or Log10 of each element."""
    tiling = plan_tiling(
        device, 1, count, element_bytes=2 * dtype.size, tile=tile, buffers=buffers, cores=cores, bypass_l2=bypass_l2
    )
    return pm.Job(
        kernel,
        (pm.Input("src", (count,), dtype, (0, 100)), pm.Output("dst", (count,), dtype), base, tiling),
        cores=tiling.cores,
        reference=partial(reference, base=base),
        by_rows=["src"],
        tolerance=tolerance(base, dtype),
    )
