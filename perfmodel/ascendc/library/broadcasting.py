"""Repeats a single element, a row or a column to fill a matrix."""

from __future__ import annotations

from collections.abc import Sequence

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.arguments import unsupported
from perfmodel.ascendc.copies import data_copy
from perfmodel.ascendc.functions import vector_function
from perfmodel.ascendc.library.matrices import (
    appending,
    block_elements,
    load_element,
    load_element_per_block,
    registers_of,
    round_up,
    scratch,
    sizes,
    warn_of_assumed_timing,
)
from perfmodel.ascendc.local_tensor import LocalTensor, Pointer
from perfmodel.ascendc.reg import RegTensor
from perfmodel.ascendc.tensor_ops.accepted import check_types
from perfmodel.ascendc.tensor_ops.reductions import wait_for_vector_pipe
from perfmodel.ascendc.tensor_ops.repeats import lanes_of
from perfmodel.engine.record.core import scalar_core
from perfmodel.model.dtypes import SIGNED, UNSIGNED, uint8
from perfmodel.model.vector.ir import BLOCK_BYTES, REGISTER_BYTES


def broadcast(
    dst: LocalTensor,
    src: LocalTensor,
    dst_shape: Sequence[int],
    src_shape: Sequence[int],
    temp_buffer: LocalTensor | None = None,
    *,
    axis: int | None = None,
    is_reuse_source: bool = False,
) -> None:
    """The shapes, of one or two axes, say what is repeated. The 950 ignores the other three arguments."""
    check_types(scalar_core(), "broadcast", "level2", dst, src)
    target, source = sizes("dst_shape", dst_shape), sizes("src_shape", src_shape)
    if len(target) not in (1, 2) or len(source) != len(target):
        raise unsupported(f"broadcast takes two shapes of one axis or of two, not {source} and {target}")
    if any(size not in (1, wanted) for size, wanted in zip(source, target, strict=True)):
        raise unsupported(f"broadcast cannot make {target} from {source}: an axis that grows must have the size 1")
    (rows, cols), (src_rows, src_cols) = (1, *target)[-2:], (1, *source)[-2:]
    dst, src = (tensor.reinterpret_cast(UNSIGNED[src.dtype.size]) for tensor in (dst, src))
    if not rows * cols:
        return
    src.check_span("broadcast", src_rows * src_cols * src.dtype.size, aligned=False)
    dst.check_span("broadcast", rows * cols * src.dtype.size, aligned=False)
    block, repeats_row = block_elements(src.dtype), src_cols == cols
    if source == target:
        data_copy(dst, src, round_up(rows * cols, block))
    elif src_rows * src_cols == 1:
        _repeat_element.issue("broadcast", (dst, src, rows * cols))
    elif not repeats_row and cols == block and src.dtype.size > 1:
        _fill_blocks.issue("broadcast", (dst, src, rows))
    elif cols < lanes_of(src.dtype) // 2:
        _broadcast_narrow(dst, src, rows, cols, repeats_row)
    elif repeats_row and cols % block == 0:
        _repeat_aligned_row.issue("broadcast", (dst, src, rows, cols))
    else:
        _repeat_row_by_row.issue("broadcast", (dst, src, rows, cols, int(repeats_row)))


def _broadcast_narrow(dst: LocalTensor, src: LocalTensor, rows: int, cols: int, repeats_row: bool) -> None:
    """Several rows fit in a register. The vendor gathers them through a table of indices in the stack buffer."""
    warn_of_assumed_timing()
    table_bytes = REGISTER_BYTES * (2 if src.dtype.size == 1 else 1)
    if repeats_row and cols % block_elements(src.dtype) == 0:
        # The scalar unit writes this table, which has one offset for each block, so it waits for the vector pipe.
        wait_for_vector_pipe(scalar_core(), "broadcast")
        table_bytes = BLOCK_BYTES
    table = scratch("broadcast", None, uint8, table_bytes)
    _repeat_many_rows_at_once.issue("broadcast", (dst, src, table, table_bytes, rows, cols, int(repeats_row)))


@vector_function
def _repeat_element(dst: Pointer, src: Pointer, count: int) -> None:
    data = RegTensor(src.dtype)
    load_element(data, src)
    for start, _, mask in registers_of(src.dtype, count):
        reg.store_align(dst + start, data, mask)


@vector_function
def _fill_blocks(dst: Pointer, src: Pointer, rows: int) -> None:
    data, block = RegTensor(src.dtype), block_elements(src.dtype)
    for start, _, mask in registers_of(src.dtype, rows * block):
        load_element_per_block(data, src + start // block)
        reg.store_align(dst + start, data, mask)


@vector_function
def _repeat_aligned_row(dst: Pointer, src: Pointer, rows: int, cols: int) -> None:
    data = RegTensor(src.dtype)
    for start, _, mask in registers_of(src.dtype, cols):
        reg.load_align(data, src + start)
        for row in reg.loop(rows):
            reg.store_align(dst + row * cols + start, data, mask)


@vector_function
def _repeat_row_by_row(dst: Pointer, src: Pointer, rows: int, cols: int, repeats_row: int) -> None:
    data, aligned = RegTensor(src.dtype), cols % block_elements(src.dtype) == 0
    with appending(dst) as output:
        for row in reg.loop(rows):
            if not repeats_row:
                load_element(data, src + row)
            # The vendor has a form without the inner loop for rows that fit in a register.
            for start, count, mask in registers_of(src.dtype, cols, constant=cols <= lanes_of(src.dtype)):
                if repeats_row:
                    reg.load_align(data, src + start)
                if aligned:
                    reg.store_align(dst + row * cols + start, data, mask)
                else:
                    output.append(data, count)


@vector_function
def _repeat_many_rows_at_once(
    dst: Pointer, src: Pointer, table: Pointer, table_bytes: int, rows: int, cols: int, repeats_row: int
) -> None:
    index = _source_lanes(src.dtype.size, cols, repeats_row)
    for start, _, mask in registers_of(uint8, table_bytes):
        reg.store_align(table + start, index.view(uint8), mask)
    data, at_once = RegTensor(src.dtype), lanes_of(src.dtype) // cols
    with appending(dst) as output:
        for trip in reg.loop(-(-rows // at_once)):
            if not repeats_row or not trip:
                reg.load(data, src + trip * at_once)
                reg.gather(data, data, index)
            output.append(data, min(at_once, rows - trip * at_once) * cols)


def _source_lanes(size: int, cols: int, repeats_row: int) -> RegTensor:
    """For each lane of `size` bytes, its column if a row is repeated, and otherwise its row."""
    dtype, every_lane = SIGNED[max(size, 2)], reg.create_mask(uint8)
    halves, width, row = [RegTensor(dtype) for _ in range(dtype.size // size)], RegTensor(dtype), RegTensor(dtype)
    reg.duplicate(width, cols)
    for number, lane in enumerate(halves):
        reg.arange(lane, number * lanes_of(dtype))
        reg.div(row if repeats_row else lane, lane, width, every_lane)
        if repeats_row:
            reg.mul(row, row, width, every_lane)
            reg.sub(lane, lane, row, every_lane)
    index, *upper = (half.view(UNSIGNED[size]) for half in halves)
    if upper:
        # Bytes cannot be divided, so their indices are worked out in two registers of 16-bit lanes.
        reg.deinterleave(index, upper[0], index, upper[0])
    return index
