"""Calls that move elements within UB in a fixed pattern."""

from __future__ import annotations

from typing import Any

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.arguments import field_value, unsupported
from perfmodel.ascendc.functions import vector_function
from perfmodel.ascendc.local_tensor import LocalTensor, Pointer
from perfmodel.ascendc.tensor_ops.accepted import check_types
from perfmodel.ascendc.tensor_ops.forms import Elementwise
from perfmodel.ascendc.tensor_ops.instructions import instruction, operand
from perfmodel.ascendc.tensor_ops.operands import Strides, blocks_on, scalar_register
from perfmodel.ascendc.tensor_ops.params import BrcbRepeatParams, CopyRepeatParams
from perfmodel.ascendc.tensor_ops.repeats import (
    LANES,
    MaskArgument,
    Repeats,
    count_or_mask,
    counted,
    lanes_of,
    mask_value,
    repeat_masks,
    reset_stored_mask,
)
from perfmodel.engine.record.core import scalar_core
from perfmodel.model.dtypes import uint32
from perfmodel.model.vector.ir import BLOCK_BYTES, REGISTER_BYTES

_BLOCKS = REGISTER_BYTES // BLOCK_BYTES
_copy = Elementwise("copy", lambda dst, src, mask: dst.assign(src), 1)


def copy(
    dst: LocalTensor,
    src: LocalTensor,
    count: MaskArgument | None = None,
    repeat_time: int | None = None,
    repeat_params: CopyRepeatParams | None = None,
    is_set_mask: bool = True,
    *,
    mask: MaskArgument | None = None,
) -> None:
    """Unlike other calls, in counter mode it still repeats: the mask counts the elements of each repeat."""
    amount = count_or_mask("copy", count, mask, repeat_time, repeat_params is not None)
    params, core = repeat_params or CopyRepeatParams(), scalar_core()
    if repeat_time is None:
        _copy((dst, src), (), amount)
        return
    strides = (
        field_value("dst_stride", params.dst_stride, 16),
        field_value("dst_repeat_size", params.dst_repeat_size, 12),
        field_value("src_stride", params.src_stride, 16),
        field_value("src_repeat_size", params.src_repeat_size, 12),
    )
    if core.modes.counter_mode_site is None:
        _copy.by_repeats((dst, src), (), amount, repeat_time, strides, is_set_mask)
        return
    check_types(core, "copy", "level0", dst, src)
    rows = field_value("repeat_time", repeat_time, 8)
    row = counted(mask_value(core, "copy", amount, is_set_mask) & 0xFFFFFFFF, REGISTER_BYTES // dst.dtype.size)
    if rows and row.times:
        for tensor, block_stride, pitch in (dst, *strides[:2]), (src, *strides[2:]):
            last_row = tensor + (rows - 1) * pitch * BLOCK_BYTES // tensor.dtype.size
            Strides(block_stride, _BLOCKS * block_stride).check("copy", last_row, row)
        _copy_rows.issue("copy", (dst, src, rows, *strides, *row))


@vector_function
def _copy_rows(
    dst: Pointer, src: Pointer, rows: int, dst_stride: int, dst_pitch: int, src_stride: int, src_pitch: int, *row: Any
) -> None:
    data = reg.RegTensor(src.dtype)
    places = operand(dst, Repeats(*row), dst_stride, dst_pitch), operand(src, Repeats(*row), src_stride, src_pitch)
    instruction("copy", src.dtype, rows * row[0], *places)
    for index in reg.loop(rows):
        for part, (mask,) in repeat_masks(Repeats(*row), src.dtype.size):
            reg.local_mem_bar()
            Strides(src_stride, _BLOCKS * src_stride).load(data, blocks_on(src, index * src_pitch), part, mask)
            Strides(dst_stride, _BLOCKS * dst_stride).store(blocks_on(dst, index * dst_pitch), data, part, mask)


def brcb(dst: LocalTensor, src0: LocalTensor, repeat_times: int, repeat_params: BrcbRepeatParams | None = None) -> None:
    """Each repeat takes eight elements and fills a block with each."""
    check_types(scalar_core(), "brcb", "level0", dst, src0)
    times, params = field_value("repeat_times", repeat_times, 8), repeat_params or BrcbRepeatParams()
    strides = Strides(
        field_value("dst_blk_stride", params.dst_blk_stride, 16) or 1,
        field_value("dst_rep_stride", params.dst_rep_stride, 16),
    )
    strides.check("brcb", dst.reinterpret_cast(uint32), Repeats(times, LANES, lanes_of(uint32)))
    # Compiled operators often count elements in place of repeats. The surplus blocks hold what lies behind the source.
    is_strict = scalar_core().beyond_declared_size == "fault"
    src0.check_span("brcb", (times if is_strict else min(times, 1)) * _BLOCKS * src0.dtype.size)
    reset_stored_mask(scalar_core())
    if times:
        (_spread if dst.dtype.size in (2, 4) else _spread_singly).issue("brcb", (dst, src0, times, *strides))


@vector_function
def _spread(dst: Pointer, src: Pointer, times: int, *strides: int) -> None:
    data, full = reg.RegTensor(src.dtype), reg.create_mask(src.dtype)
    dist = reg.LoadDist.DIST_E2B_B16 if src.dtype.size == 2 else reg.LoadDist.DIST_E2B_B32
    instruction("brcb", src.dtype, times, operand(dst, Repeats(times, LANES, REGISTER_BYTES), *strides))
    for repeat in reg.loop(times):
        reg.load_align(data, src + repeat * _BLOCKS, dist=dist)
        Strides(*strides).store(dst, data, repeat, full)


@vector_function
def _spread_singly(dst: Pointer, src: Pointer, times: int, block_stride: int, repeat_stride: int) -> None:
    """No load spreads 8-bit or 64-bit elements over blocks, so each is broadcast by itself."""
    one_block = reg.create_mask(uint32, reg.MaskPattern.VL8)
    for repeat in reg.loop(times):
        for block in reg.loop(_BLOCKS):
            words = [each.view(uint32) for each in scalar_register(src + repeat * _BLOCKS + block, src.dtype).reg]
            if len(words) == 2:
                reg.interleave(*words, *words)
            reg.store_align(blocks_on(dst, repeat * repeat_stride + block * block_stride), words[0], one_block)


def interleave(dst0: LocalTensor, dst1: LocalTensor, src0: LocalTensor, src1: LocalTensor, count: int) -> None:
    """The sources' elements in turn: the first `count` go to dst0 and the rest to dst1."""
    if half := _half_of("interleave", count, dst0, dst1, src0, src1):
        _interleave.issue("interleave", (dst0, dst1, src0, src1, half))


def de_interleave(
    dst0: LocalTensor,
    dst1: LocalTensor,
    src0: LocalTensor,
    src1: LocalTensor | int | None = None,
    count: int | None = None,
) -> None:
    """Of src0 followed by src1, if there is one, even elements go to dst0 and odd ones to dst1."""
    if count is not None and src1 is not None and not isinstance(src1, LocalTensor):
        raise TypeError(f"the second source of de_interleave is a LocalTensor, not {type(src1).__name__}")
    if isinstance(src1, LocalTensor):
        if half := _half_of("de_interleave", count, dst0, dst1, src0, src1):
            _deinterleave.issue("de_interleave", (dst0, dst1, half, src0, src1))
    elif half := _half_of("de_interleave", count if src1 is None else src1, src0):
        check_types(scalar_core(), "de_interleave", "level2", src0, dst0, dst1)
        for dst in dst0, dst1:
            dst.check_span("de_interleave", half * dst.dtype.size)
        _deinterleave.issue("de_interleave", (dst0, dst1, half, src0))


deinterleave = de_interleave


def _half_of(name: str, count: Any, *tensors: LocalTensor) -> int:
    check_types(scalar_core(), name, "level2", *tensors)
    half, odd = divmod(field_value("count", count, 31), 2)
    if odd:
        raise unsupported(f"{name} takes an even count, not {count}")
    for tensor in tensors:
        tensor.check_span(name, 2 * half * tensor.dtype.size)
    return half


@vector_function
def _interleave(dst0: Pointer, dst1: Pointer, src0: Pointer, src1: Pointer, half: int) -> None:
    dtype, lanes = dst0.dtype, REGISTER_BYTES // dst0.dtype.size
    left, right, low, high = (reg.RegTensor(dtype) for _ in range(4))
    for dst, start in (dst0, 0), (dst1, half):
        load: Any = reg.load if start * dtype.size % BLOCK_BYTES else reg.load_align
        remaining = reg.Counter(2 * half)
        for trip in reg.loop(-(-half // lanes)):
            load(left, src0 + start + trip * lanes)
            load(right, src1 + start + trip * lanes)
            reg.interleave(low, high, left, right)
            reg.store_align(dst + 2 * trip * lanes, low, reg.update_mask(dtype, remaining))
            reg.store_align(dst + (2 * trip + 1) * lanes, high, reg.update_mask(dtype, remaining))


@vector_function
def _deinterleave(dst0: Pointer, dst1: Pointer, half: int, *sources: Pointer) -> None:
    dtype, lanes = dst0.dtype, REGISTER_BYTES // dst0.dtype.size
    low, high, even, odd = (reg.RegTensor(dtype) for _ in range(4))
    for index, src in enumerate(sources):
        start, remaining = index * half, reg.Counter(half)
        for trip in reg.loop(-(-half // lanes)):
            reg.load_align(low, src + 2 * trip * lanes)
            reg.load_align(high, src + (2 * trip + 1) * lanes)
            reg.deinterleave(even, odd, low, high)
            mask = reg.update_mask(dtype, remaining)
            for dst, result in (dst0, even), (dst1, odd):
                if start * dtype.size % BLOCK_BYTES:
                    reg.store(dst + start + trip * lanes, result, min(lanes, half - trip * lanes))
                else:
                    reg.store_align(dst + start + trip * lanes, result, mask)
