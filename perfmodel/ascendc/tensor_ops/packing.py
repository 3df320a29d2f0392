"""`gather_mask`: packing the elements that a pattern picks."""

from __future__ import annotations

from functools import cache
from typing import Any

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.arguments import field_value, unsupported
from perfmodel.ascendc.functions import vector_function
from perfmodel.ascendc.local_tensor import LocalTensor, Pointer
from perfmodel.ascendc.special_registers import awaited_tensor
from perfmodel.ascendc.tensor_ops.accepted import check_types
from perfmodel.ascendc.tensor_ops.instructions import instruction
from perfmodel.ascendc.tensor_ops.operands import Strides, blocks_on
from perfmodel.ascendc.tensor_ops.params import GatherMaskParams
from perfmodel.ascendc.tensor_ops.repeats import LANES, Repeats, counted, lanes_of, repeat_masks
from perfmodel.engine.record.core import scalar_core
from perfmodel.engine.source import here
from perfmodel.model.dtypes import UNSIGNED, int64
from perfmodel.model.special_registers import SpecialRegister
from perfmodel.model.vector.ir import BLOCK_BYTES

_NAME = "gather_mask"
_PATTERNS = {1: (2, 0), 2: (2, 1), 3: (4, 0), 4: (4, 1), 5: (4, 2), 6: (4, 3), 7: (1, 0)}
"""For each built-in pattern: the length of a group of elements, and which one of each group is kept."""


def gather_mask(
    dst: LocalTensor,
    src0: LocalTensor,
    src1_pattern: int | LocalTensor,
    reduce_mode: bool,
    mask: int,
    params: GatherMaskParams,
    gather_mask_mode: reg.GatherMaskMode = reg.GatherMaskMode.DEFAULT,
) -> int:
    """Packs the elements that a built-in pattern or a tensor's bits pick, and returns how many there were.

    Each repeat looks at one register, or with `reduce_mode`, at `mask` elements. Patterns 1 to 6 overwrite the
    stored mask. The device ignores `gather_mask_mode`.
    """
    if isinstance(src1_pattern, LocalTensor):
        kept: int = pack_by_bits(dst, src0, src1_pattern, reduce_mode, mask, params).get_value(0) // dst.dtype.size
        return kept
    if src1_pattern not in _PATTERNS:
        raise unsupported(f"gather_mask has the built-in patterns 1 to 7, not {src1_pattern}")
    core, (period, phase) = scalar_core(), _PATTERNS[src1_pattern]
    rows, stride, pitch, row = _checked_source(dst, src0, reduce_mode, mask, params)
    if period > 1 and not core.by_repeats:
        core.modes.vector_mask = _pattern_bits(period, phase, lanes_of(dst.dtype))
        core.ub.scratch_users[here()] = _NAME
    if kept := rows * len(range(phase, row.value, period)):
        dst.check_span(_NAME, kept * dst.dtype.size)
        _pack_pattern.issue(_NAME, (dst, src0, period, phase, rows, stride, pitch, *row))
    return kept


def pack_by_bits(
    dst: LocalTensor, src: LocalTensor, pattern: LocalTensor, reduce_mode: bool, mask: int, params: GatherMaskParams
) -> LocalTensor:
    """Returns the register that counts the bytes that were packed."""
    rows, stride, pitch, row = _checked_source(dst, src, reduce_mode, mask, params)
    bits = pattern.reinterpret_cast(UNSIGNED[dst.dtype.size])
    bits_pitch = field_value("src1_repeat_stride", params.src1_repeat_stride, 8)
    if rows * row.value:
        bits.check_span(_NAME, (rows - 1) * bits_pitch * BLOCK_BYTES + -(-row.value // 8))
        dst.check_span(_NAME, 0)
    _pack_chosen.issue(_NAME, (dst, src, bits, bits_pitch, rows, stride, pitch, *row))
    return awaited_tensor(_NAME, SpecialRegister.AR, int64)


def _checked_source(
    dst: LocalTensor, src: LocalTensor, reduce_mode: bool, mask: int, params: GatherMaskParams
) -> tuple[int, int, int, Repeats]:
    """The number of rows, the source's block stride and row pitch, and the lanes of one row."""
    core = scalar_core()
    check_types(core, _NAME, "level0", dst, src)
    lanes = lanes_of(dst.dtype)
    row = counted(field_value("mask", mask, 32), lanes) if reduce_mode else Repeats(1, LANES, lanes)
    rows = field_value("repeat_times", params.repeat_times, 16)
    stride = field_value("src0_block_stride", params.src0_block_stride, 8)
    pitch = field_value("src0_repeat_stride", params.src0_repeat_stride, 16)
    if core.by_repeats:
        core.modes.vector_mask, core.modes.counter_mode_site = field_value("mask", mask, 32), None
    if rows * row.value:
        Strides(stride, 8 * stride).check(_NAME, src + (rows - 1) * pitch * lanes // 8, row)
    return rows, stride, pitch, row


@cache
def _pattern_bits(period: int, phase: int, lanes: int) -> int:
    return sum(1 << lane for lane in range(phase, lanes, period))


@vector_function
def _pack_pattern(
    dst: Pointer, src: Pointer, period: int, phase: int, rows: int, stride: int, pitch: int, *layout: Any
) -> None:
    dtype, row, lanes = src.dtype, Repeats(*layout), lanes_of(src.dtype)
    pattern = reg.move_mask(dtype, _pattern_bits(period, phase, lanes))
    data, packed, cursor, carry = reg.RegTensor(dtype), reg.RegTensor(dtype), reg.Cursor(dst), reg.UnalignReg()
    instruction("gather_mask", dtype, rows * row.times)
    for index in reg.loop(rows):
        for part, (mask,) in repeat_masks(row, dtype.size):
            Strides(stride, 8 * stride).load(data, blocks_on(src, index * pitch), part, mask)
            reg.squeeze(packed, data, pattern)
            reg.store_unalign(cursor, packed, carry, len(range(phase, min(lanes, row.value - part * lanes), period)))
    reg.store_unalign_post(cursor, carry)


@vector_function
def _pack_chosen(
    dst: Pointer, src: Pointer, bits: Pointer, bits_pitch: int, rows: int, stride: int, pitch: int, *layout: Any
) -> None:
    dtype, words_per_register = src.dtype, lanes_of(src.dtype) // 8 // bits.dtype.size
    data, packed, words, chosen = reg.RegTensor(dtype), reg.RegTensor(dtype), reg.RegTensor(bits.dtype), reg.MaskReg()
    cursor, carry = reg.Cursor(dst), reg.UnalignReg()
    instruction("gather_mask_by_bits", dtype, rows * layout[0])
    reg.clear_spr()
    for index in reg.loop(rows):
        for part, (mask,) in repeat_masks(Repeats(*layout), dtype.size):
            Strides(stride, 8 * stride).load(data, blocks_on(src, index * pitch), part, mask)
            reg.load(words, blocks_on(bits, index * bits_pitch) + part * words_per_register)
            reg.mask_gen_with_reg_tensor(chosen, words)
            reg.mask_and(chosen, chosen, mask, mask)
            reg.squeeze(packed, data, chosen, reg.GatherMaskMode.STORE_REG)
            reg.store_unalign(cursor, packed, carry)
    reg.store_unalign_post(cursor, carry)
