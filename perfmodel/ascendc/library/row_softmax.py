"""The softmax of each row of a matrix: the call, its sizes, and which memory it works in."""

from __future__ import annotations

from typing import NamedTuple

from perfmodel.ascendc.arguments import unsupported
from perfmodel.ascendc.control import set_vector_mask
from perfmodel.ascendc.library.matrices import (
    block_elements,
    round_up,
    scratch,
    sizes,
    warn_of_assumed_timing,
)
from perfmodel.ascendc.library.softmax_loops import F32_BLOCK, F32_LANES, softmax_of_short_rows, softmax_row_by_row
from perfmodel.ascendc.local_tensor import LocalTensor, Pointer
from perfmodel.ascendc.tensor_ops.accepted import check_local, check_types
from perfmodel.engine.record.core import scalar_core
from perfmodel.model.dtypes import float32


class SoftmaxTiling(NamedTuple):
    """The 950 reads only the sizes, `src_m` and `src_k`."""

    src_m: int = 0
    src_k: int = 0
    src_size: int = 0
    out_max_m: int = 0
    out_max_k: int = 0
    out_max_size: int = 0
    split_m: int = 0
    split_k: int = 0
    split_size: int = 0
    reduce_m: int = 0
    reduce_k: int = 0
    reduce_size: int = 0
    range_m: int = 0
    tail_m: int = 0
    tail_split_size: int = 0
    tail_reduce_size: int = 0


class SoftMaxShapeInfo(NamedTuple):
    """The matrix with its padding is `src_m` by `src_k`. Its data is `ori_src_m` by `ori_src_k`."""

    src_m: int = 0
    src_k: int = 0
    ori_src_m: int = 0
    ori_src_k: int = 0


def softmax(
    dst: LocalTensor,
    sum: LocalTensor | None,
    max: LocalTensor | None,
    src: LocalTensor,
    tiling: SoftmaxTiling | None = None,
    temp_buffer: LocalTensor | None = None,
    reuse_source: bool = False,
    basic_block: bool = False,
    data_format_nz: bool = False,
    *,
    shape: SoftMaxShapeInfo | None = None,
) -> None:
    """Each row fills one block of `sum` and of `max`, unless both are None. Padding in `dst` is not written.

    The sizes come from `shape`, or else from `tiling`. `basic_block` promises rows of whole registers.
    With `reuse_source`, f32 data and no `sum` or `max`, the exponentials overwrite the source.
    """
    check_types(scalar_core(), "softmax", "level2", dst, src)
    statistics = _checked_statistics(sum, max, src)
    if data_format_nz:
        raise unsupported("softmax in the NZ format is not modelled")
    rows, cols, pitch = _matrix_sizes(tiling, shape)
    if not rows or not cols:
        return
    if basic_block:
        cols = round_up(cols, F32_LANES)
    span = (rows - 1) * pitch + cols
    for tensor in dst, src:
        tensor.check_span("softmax", span * src.dtype.size)
    warn_of_assumed_timing()

    shares_registers = not basic_block and (pitch == 2 * F32_BLOCK or (pitch == F32_BLOCK and src.dtype is float32))
    if shares_registers:
        # The vendor's code passes the mask of real columns through the vector mask, and leaves it there.
        set_vector_mask(0, _column_bits(cols, pitch))
        row_values = 2 * round_up(rows * pitch // F32_BLOCK, F32_BLOCK)
    elif statistics:
        row_values = rows * block_elements(statistics[0].dtype)
    else:
        row_values = round_up(rows, F32_BLOCK) * (
            2 if cols % F32_LANES == 0 and (basic_block or cols > F32_LANES) else 1
        )
    in_place = reuse_source and src.dtype is float32 and not statistics
    totals = scratch("softmax", temp_buffer, float32, row_values + (0 if in_place else span))
    exponentials = src if in_place else totals[row_values]
    function = softmax_of_short_rows if shares_registers else softmax_row_by_row
    function.issue("softmax", (dst, src, exponentials, totals, rows, cols, pitch, *statistics))


def _checked_statistics(sums: LocalTensor | None, maxima: LocalTensor | None, src: Pointer) -> tuple[Pointer, ...]:
    if sums is None and maxima is None:
        return ()
    if sums is None or maxima is None:
        raise TypeError("softmax takes both sum and max, or None for both")
    check_local("softmax", sums, maxima)
    if sums.dtype is not maxima.dtype or sums.dtype not in (src.dtype, float32):
        raise unsupported(
            f"softmax takes sum and max in f32 or in the data's type, not {sums.dtype} and {maxima.dtype}"
        )
    return sums, maxima


def _matrix_sizes(tiling: SoftmaxTiling | None, shape: SoftMaxShapeInfo | None) -> tuple[int, ...]:
    """The rows, the columns, and the distance between rows."""
    if shape and shape.src_m and shape.src_k:
        return sizes("softmax's shape", (shape.ori_src_m, shape.ori_src_k, shape.src_k))
    if tiling and tiling.src_m and tiling.src_k:
        return sizes("softmax's tiling", (tiling.src_m, tiling.src_k, tiling.src_k))
    raise unsupported("softmax needs its sizes in a SoftMaxShapeInfo or in its tiling, since tensors carry no shape")


def _column_bits(cols: int, pitch: int) -> int:
    return sum(1 << lane for lane in range(F32_LANES) if lane % pitch < cols)
