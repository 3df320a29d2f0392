"""The sum of each row of a padded matrix."""

from __future__ import annotations

from typing import NamedTuple

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.functions import vector_function
from perfmodel.ascendc.library.matrices import appending, first_lanes, registers_of, round_up, scratch, sizes
from perfmodel.ascendc.local_tensor import LocalTensor, Pointer
from perfmodel.ascendc.tensor_ops.accepted import check_types
from perfmodel.ascendc.tensor_ops.repeats import lanes_of
from perfmodel.engine.record.core import scalar_core

_SCRATCH_PITCH_MULTIPLE = 32


class SumParams(NamedTuple):
    """`outter` rows lie `inner` elements apart, and the first `n` elements of each are added."""

    outter: int = 1
    inner: int = 0
    n: int = 0


def sum(
    dst: LocalTensor,
    src: LocalTensor,
    sum_params: SumParams,
    temp_buffer: LocalTensor | None = None,
    *,
    reduce_dim: int = -1,
    is_reuse_source: bool = False,
    is_basic_block: bool = False,
) -> None:
    """Rows longer than a register leave partial sums in the scratch memory. The 950 ignores the three keywords."""
    check_types(scalar_core(), "sum", "level2", dst, src)
    (rows, pitch, cols), dtype, lanes = sizes("sum_params", sum_params), src.dtype, lanes_of(src.dtype)
    if not rows or not cols:
        return
    src.check_span("sum", ((rows - 1) * pitch + cols) * dtype.size)
    dst.check_span("sum", rows * dtype.size, aligned=False)
    if cols > lanes:
        scratch_pitch = round_up(-(-pitch // lanes), _SCRATCH_PITCH_MULTIPLE)
        partial_sums = scratch("sum", temp_buffer, dtype, (rows - 1) * scratch_pitch + -(-cols // lanes))
        while cols > lanes:
            _sum_each_register.issue("sum", (partial_sums, src, rows, cols, scratch_pitch, pitch))
            src, pitch, cols = partial_sums, scratch_pitch, -(-cols // lanes)
    _sum_short_rows.issue("sum", (dst, src, rows, cols, pitch))


@vector_function
def _sum_each_register(dst: Pointer, src: Pointer, rows: int, cols: int, dst_pitch: int, src_pitch: int) -> None:
    data = reg.RegTensor(src.dtype)
    for row in reg.loop(rows):
        with appending(dst + row * dst_pitch) as sums:
            for start, _, mask in registers_of(src.dtype, cols):
                reg.load_align(data, src + row * src_pitch + start)
                reg.reduce(data, data, mask)
                sums.append(data)
    reg.local_mem_bar()


@vector_function
def _sum_short_rows(dst: Pointer, src: Pointer, rows: int, cols: int, pitch: int) -> None:
    data, mask = reg.RegTensor(src.dtype), first_lanes(src.dtype, cols)
    with appending(dst) as sums:
        for row in reg.loop(rows):
            reg.load_align(data, src + row * pitch)
            reg.reduce(data, data, mask)
            sums.append(data)
