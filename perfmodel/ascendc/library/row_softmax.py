"""The softmax of each row of a matrix, computed in f32."""

from __future__ import annotations

import math
from typing import NamedTuple

from perfmodel.ascendc import reg
from perfmodel.ascendc.arguments import unsupported
from perfmodel.ascendc.control import set_vector_mask
from perfmodel.ascendc.functions import vector_function
from perfmodel.ascendc.library.elementwise import constant, narrow
from perfmodel.ascendc.library.matrices import (
    appending,
    block_elements,
    first_lanes,
    load_element,
    load_element_per_block,
    registers_of,
    round_up,
    scratch,
    sizes,
    warn_of_assumed_timing,
)
from perfmodel.ascendc.local_tensor import LocalTensor, Pointer
from perfmodel.ascendc.reg import MaskReg, ReduceType, RegTensor
from perfmodel.ascendc.tensor_ops.accepted import check_local, check_types
from perfmodel.ascendc.tensor_ops.conversions import widened
from perfmodel.engine.record.core import scalar_core
from perfmodel.model.dtypes import float32

_LANES, _BLOCK = 64, 8
"""The f32 elements in a register and in a block."""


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
        cols = round_up(cols, _LANES)
    span = (rows - 1) * pitch + cols
    for tensor in dst, src:
        tensor.check_span("softmax", span * src.dtype.size)
    warn_of_assumed_timing()

    shares_registers = not basic_block and (pitch == 2 * _BLOCK or (pitch == _BLOCK and src.dtype is float32))
    if shares_registers:
        # The vendor's code passes the mask of real columns through the vector mask, and leaves it there.
        set_vector_mask(0, _column_bits(cols, pitch))
        row_values = 2 * round_up(rows * pitch // _BLOCK, _BLOCK)
    elif statistics:
        row_values = rows * block_elements(statistics[0].dtype)
    else:
        row_values = round_up(rows, _BLOCK) * (2 if cols % _LANES == 0 and (basic_block or cols > _LANES) else 1)
    in_place = reuse_source and src.dtype is float32 and not statistics
    totals = scratch("softmax", temp_buffer, float32, row_values + (0 if in_place else span))
    exponentials = src if in_place else totals[row_values]
    function = _softmax_of_short_rows if shares_registers else _softmax_row_by_row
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
    return sum(1 << lane for lane in range(_LANES) if lane % pitch < cols)


def _load(address: Pointer, mask: MaskReg) -> RegTensor:
    data = RegTensor(address.dtype)
    reg.load_align(data, address, dist=reg.LoadDist["DIST_NORM" if address.dtype is float32 else "DIST_UNPACK_B16"])
    return widened(data, float32, mask)


def _store(address: Pointer, values: RegTensor, mask: MaskReg) -> None:
    if address.dtype is float32:
        reg.store_align(address, values, mask)
    else:
        data = RegTensor(address.dtype)
        narrow(data, values, mask)
        reg.store_align(address, data, mask, dist=reg.StoreDist.DIST_PACK_B32)


def _exponentiate(address: Pointer, top: RegTensor, mask: MaskReg) -> RegTensor:
    data = _load(address, mask)
    reg.sub(data, data, top, mask)
    reg.exp(data, data, mask)
    return data


def _normalise(dst: Pointer, exponentials: Pointer, total: RegTensor, mask: MaskReg) -> None:
    data = _load(exponentials, mask)
    reg.div(data, data, total, mask)
    _store(dst, data, mask)


@vector_function
def _softmax_row_by_row(
    dst: Pointer, src: Pointer, work: Pointer, totals: Pointer, rows: int, cols: int, pitch: int, *statistics: Pointer
) -> None:
    every_lane, top, total = reg.create_mask(float32), RegTensor(float32), RegTensor(float32)
    with appending(totals) as row_totals:
        for row in reg.loop(rows):
            top.assign(constant(top, -math.inf))
            for start, _, mask in registers_of(float32, cols):
                reg.max(top, top, _load(src + row * pitch + start, mask), mask, reg.MaskMergeMode.MERGING)
            reg.reduce(top, top, every_lane, ReduceType.MAX)
            reg.duplicate(top, top, every_lane)
            total.assign(constant(total, 0))
            for start, _, mask in registers_of(float32, cols):
                data = _exponentiate(src + row * pitch + start, top, mask)
                reg.store_align(work + row * pitch + start, data, mask)
                reg.add(total, total, data, every_lane)
            reg.reduce(total, total, every_lane)
            row_totals.append(total)
            if statistics:
                block = block_elements(statistics[0].dtype)
                reg.duplicate(total, total, every_lane)
                for output, values in zip(statistics, (total, top), strict=True):
                    _store(output + row * block, values, first_lanes(float32, block))
    reg.local_mem_bar()
    for row in reg.loop(rows):
        load_element(total, totals + row)
        for start, _, mask in registers_of(float32, cols):
            _normalise(dst + row * pitch + start, work + row * pitch + start, total, mask)


@vector_function
def _softmax_of_short_rows(
    dst: Pointer, src: Pointer, work: Pointer, totals: Pointer, rows: int, cols: int, pitch: int, *statistics: Pointer
) -> None:
    """Rows of one or two blocks share a register. The scratch memory holds a sum and a maximum for each block."""
    tops = totals + round_up(rows * pitch // _BLOCK, _BLOCK)
    columns, mask, spread = reg.move_mask(float32), MaskReg(), RegTensor(float32)
    for start, _, in_matrix in registers_of(float32, rows * pitch):
        reg.mask_and(mask, columns, in_matrix, in_matrix)
        _reduce_blocks(tops + start // _BLOCK, _load(src + start, mask), mask, pitch, ReduceType.MAX)
    reg.local_mem_bar()
    for start, count, in_matrix in registers_of(float32, rows * pitch):
        reg.mask_and(mask, columns, in_matrix, in_matrix)
        load_element_per_block(spread, tops + start // _BLOCK)
        data = _exponentiate(src + start, spread, mask)
        reg.store_align(work + start, data, mask)
        _reduce_blocks(totals + start // _BLOCK, data, mask, pitch, ReduceType.SUM)
        if statistics:
            _store_row_values(statistics[1], spread, start, count, pitch)
    reg.local_mem_bar()
    for start, count, in_matrix in registers_of(float32, rows * pitch):
        reg.mask_and(mask, columns, in_matrix, in_matrix)
        load_element_per_block(spread, totals + start // _BLOCK)
        _normalise(dst + start, work + start, spread, mask)
        if statistics:
            _store_row_values(statistics[0], spread, start, count, pitch)


def _reduce_blocks(dst: Pointer, data: RegTensor, mask: MaskReg, pitch: int, kind: ReduceType) -> None:
    """Stores, for each block of the register, the reduction of the whole row that the block belongs to."""
    result, second, eight = RegTensor(float32), RegTensor(float32), first_lanes(float32, _BLOCK)
    reg.reduce_data_block(result, data, mask, kind)
    if pitch > _BLOCK:
        reg.deinterleave(result, second, result, result)
        (reg.max if kind is ReduceType.MAX else reg.add)(result, result, second, eight)
        reg.interleave(result, second, result, result)
    reg.store_align(dst, result, eight)


def _store_row_values(output: Pointer, values: RegTensor, start: int, count: int, pitch: int) -> None:
    """`values` has each row's value in `pitch` lanes, and `output` takes one block of it."""
    surplus = pitch // block_elements(output.dtype)
    if surplus > 1:
        reg.deinterleave(values, RegTensor(float32), values, values)
    _store(output + start // surplus, values, first_lanes(float32, count // surplus))
