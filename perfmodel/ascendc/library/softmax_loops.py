"""The vector functions of softmax. They find each row's maximum, then its exponentials and their sum, then divide.

`work` holds the exponentials and `totals` a few values for each row. `statistics` is the sums and the maxima that
the caller wants, or nothing.
"""

from __future__ import annotations

import math

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.functions import vector_function
from perfmodel.ascendc.library.elementwise import narrow
from perfmodel.ascendc.library.matrices import (
    appending,
    block_elements,
    first_lanes,
    load_element,
    load_element_per_block,
    registers_of,
    round_up,
)
from perfmodel.ascendc.local_tensor import Pointer
from perfmodel.ascendc.reg import MaskReg, ReduceType, RegTensor
from perfmodel.ascendc.tensor_ops.conversions import widened
from perfmodel.model.dtypes import float32

F32_LANES, F32_BLOCK = 64, 8
"""The f32 elements in a register and in a block."""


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


def _exponentiate(work: Pointer, data: RegTensor, top: RegTensor, mask: MaskReg) -> RegTensor:
    reg.sub(data, data, top, mask)
    reg.exp(data, data, mask)
    reg.store_align(work, data, mask)
    return data


def _normalise(dst: Pointer, exponentials: Pointer, total: RegTensor, mask: MaskReg) -> None:
    data = _load(exponentials, mask)
    reg.div(data, data, total, mask)
    _store(dst, data, mask)


@vector_function
def softmax_row_by_row(
    dst: Pointer, src: Pointer, work: Pointer, totals: Pointer, rows: int, cols: int, pitch: int, *statistics: Pointer
) -> None:
    every_lane, top, total = reg.create_mask(float32), RegTensor(float32), RegTensor(float32)
    first_register = first_lanes(float32, cols)
    with appending(totals) as row_totals:
        for row in reg.loop(rows):
            if cols <= F32_LANES:
                _one_register(top, total, work + row * pitch, src + row * pitch, first_register, every_lane)
            else:
                _many_registers(top, total, work + row * pitch, src + row * pitch, cols, every_lane)
            row_totals.append(total)
            if statistics:
                block = block_elements(statistics[0].dtype)
                reg.duplicate(total, total, every_lane)
                for output, values in zip(statistics, (total, top), strict=True):
                    _store(output + row * block, values, first_lanes(float32, block))
    reg.local_mem_bar()
    for row in reg.loop(rows):
        load_element(total, totals + row)
        for start, _, mask in registers_of(float32, cols) if cols > F32_LANES else [(0, cols, first_register)]:
            _normalise(dst + row * pitch + start, work + row * pitch + start, total, mask)


def _one_register(
    top: RegTensor, total: RegTensor, work: Pointer, row: Pointer, mask: MaskReg, every_lane: MaskReg
) -> None:
    """Stores the row's exponentials, and leaves its maximum in every lane of `top` and their sum in `total`."""
    data = _load(row, mask)
    reg.reduce(top, data, mask, ReduceType.MAX)
    reg.duplicate(top, top, every_lane)
    reg.reduce(total, _exponentiate(work, data, top, mask), mask)


def _many_registers(
    top: RegTensor, total: RegTensor, work: Pointer, row: Pointer, cols: int, every_lane: MaskReg
) -> None:
    """Like `_one_register`, for a longer row."""
    reg.duplicate(top, -math.inf)
    for start, count, mask in registers_of(float32, cols):
        mode = reg.MaskMergeMode.MERGING if count < F32_LANES else reg.MaskMergeMode.ZEROING
        reg.max(top, top, _load(row + start, mask), mask, mode)
    reg.reduce(top, top, every_lane, ReduceType.MAX)
    reg.duplicate(top, top, every_lane)
    reg.duplicate(total, 0)
    for start, _, mask in registers_of(float32, cols):
        reg.add(total, total, _exponentiate(work + start, _load(row + start, mask), top, mask), every_lane)
    reg.reduce(total, total, every_lane)


@vector_function
def softmax_of_short_rows(
    dst: Pointer, src: Pointer, work: Pointer, totals: Pointer, rows: int, cols: int, pitch: int, *statistics: Pointer
) -> None:
    """Rows of one or two blocks share a register. The scratch memory holds a sum and a maximum for each block."""
    tops = totals + round_up(rows * pitch // F32_BLOCK, F32_BLOCK)
    columns, mask, spread = reg.move_mask(float32), MaskReg(), RegTensor(float32)
    for start, _, in_matrix in registers_of(float32, rows * pitch):
        reg.mask_and(mask, columns, in_matrix, in_matrix)
        _reduce_blocks(tops + start // F32_BLOCK, _load(src + start, mask), mask, pitch, ReduceType.MAX)
    reg.local_mem_bar()
    for start, count, in_matrix in registers_of(float32, rows * pitch):
        reg.mask_and(mask, columns, in_matrix, in_matrix)
        load_element_per_block(spread, tops + start // F32_BLOCK)
        data = _exponentiate(work + start, _load(src + start, mask), spread, mask)
        _reduce_blocks(totals + start // F32_BLOCK, data, mask, pitch, ReduceType.SUM)
        if statistics:
            _store_row_values(statistics[1], spread, start, count, pitch)
    reg.local_mem_bar()
    for start, count, in_matrix in registers_of(float32, rows * pitch):
        reg.mask_and(mask, columns, in_matrix, in_matrix)
        load_element_per_block(spread, totals + start // F32_BLOCK)
        _normalise(dst + start, work + start, spread, mask)
        if statistics:
            _store_row_values(statistics[0], spread, start, count, pitch)


def _reduce_blocks(dst: Pointer, data: RegTensor, mask: MaskReg, pitch: int, kind: ReduceType) -> None:
    """Stores, for each block of the register, the reduction of the whole row that the block belongs to."""
    result, second, eight = RegTensor(float32), RegTensor(float32), first_lanes(float32, F32_BLOCK)
    reg.reduce_data_block(result, data, mask, kind)
    if pitch > F32_BLOCK:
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
