"""`gather_mask`: packing the elements that a pattern picks."""

from __future__ import annotations

from functools import cache
from typing import Any

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.arguments import field_value, unsupported
from perfmodel.ascendc.functions import vector_function
from perfmodel.ascendc.local_tensor import LocalTensor, Pointer
from perfmodel.ascendc.tensor_ops.accepted import check_types
from perfmodel.ascendc.tensor_ops.instructions import instruction
from perfmodel.ascendc.tensor_ops.operands import Strides, blocks_on
from perfmodel.ascendc.tensor_ops.params import GatherMaskParams
from perfmodel.ascendc.tensor_ops.repeats import LANES, Repeats, counted, lanes_of, repeat_masks
from perfmodel.engine.record.core import scalar_core
from perfmodel.engine.source import here
from perfmodel.model.dtypes import UNSIGNED, uint8
from perfmodel.model.pipes import V
from perfmodel.model.symbolic import apply
from perfmodel.model.vector.ir import BLOCK_BYTES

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
    name, core = "gather_mask", scalar_core()
    check_types(core, name, "level0", dst, src0)
    lanes = lanes_of(dst.dtype)
    row = counted(field_value("mask", mask, 32), lanes) if reduce_mode else Repeats(1, LANES, lanes)
    rows = field_value("repeat_times", params.repeat_times, 16)
    stride = field_value("src0_block_stride", params.src0_block_stride, 8)
    pitch = field_value("src0_repeat_stride", params.src0_repeat_stride, 16)
    if not isinstance(src1_pattern, LocalTensor):
        if src1_pattern not in _PATTERNS:
            raise unsupported(f"gather_mask has the built-in patterns 1 to 7, not {src1_pattern}")
        period, phase = _PATTERNS[src1_pattern]
        if period > 1 and not core.by_repeats:
            core.modes.vector_mask = _pattern_bits(period, phase, lanes)
            core.ub.scratch_users[here()] = name
    if core.by_repeats:
        core.modes.vector_mask, core.modes.counter_mode_site = field_value("mask", mask, 32), None
    if not rows * row.value:
        return 0
    Strides(stride, 8 * stride).check(name, src0 + (rows - 1) * pitch * lanes // 8, row)
    if isinstance(src1_pattern, LocalTensor):
        bits = src1_pattern.reinterpret_cast(UNSIGNED[dst.dtype.size])
        bits_pitch = field_value("src1_repeat_stride", params.src1_repeat_stride, 8)
        bits.check_span(name, (rows - 1) * bits_pitch * BLOCK_BYTES + -(-row.value // 8))
        dst.check_span(name, 0)
        kept = _count_bits(bits, rows, bits_pitch, row.value)
        _pack_chosen.issue(name, (dst, src0, bits, bits_pitch, rows, stride, pitch, *row))
        core.sync.stall_scalar_until(V, name, here())  # for the count
        return kept
    if kept := rows * len(range(phase, row.value, period)):
        dst.check_span(name, kept * dst.dtype.size)
        _pack_pattern.issue(name, (dst, src0, period, phase, rows, stride, pitch, *row))
    return kept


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


def _count_bits(bits: LocalTensor, rows: int, pitch: int, count: int) -> int:
    core, site, total = scalar_core(), here(), 0
    for row in range(rows if pitch else 1):
        for first in range(0, count, 8):
            byte = core.read_ub(bits.address + row * pitch * BLOCK_BYTES + first // 8, uint8, site)
            total += apply(int.bit_count, byte & (1 << min(8, count - first)) - 1)
    return total if pitch else total * rows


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
