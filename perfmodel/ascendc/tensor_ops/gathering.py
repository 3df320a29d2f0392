"""Calls that move elements within UB to and from places that a tensor or a pattern names."""

from __future__ import annotations

from typing import Any

from perfmodel.ascendc import reg
from perfmodel.ascendc.core import field_value, scalar_core, unsupported
from perfmodel.ascendc.functions import vector_function
from perfmodel.ascendc.local_tensor import LocalTensor, Pointer
from perfmodel.ascendc.tensor_ops.accepted import check_local, check_types
from perfmodel.ascendc.tensor_ops.operands import Strides, blocks_on, either_form, form_of
from perfmodel.ascendc.tensor_ops.params import GatherMaskParams
from perfmodel.ascendc.tensor_ops.repeats import LANES, Mask, Repeats, counted, lanes_of, reach, repeat_masks
from perfmodel.dtypes import int32, uint16, uint32
from perfmodel.vector.ir import BLOCK_BYTES

_PATTERNS = {1: (2, 0), 2: (2, 1), 3: (4, 0), 4: (4, 1), 5: (4, 2), 6: (4, 3), 7: (1, 0)}
"""The built-in patterns of gather_mask: one element in so many, and which."""


def gather(
    dst: LocalTensor,
    src: LocalTensor,
    src_offset: LocalTensor,
    src_base: int,
    count: Mask | None = None,
    repeat_times: int | None = None,
    dst_rep_stride: int = 8,
    *,
    mask: Mask | None = None,
) -> None:
    """dst[i] is the element of src at byte src_base + src_offset[i]."""
    _indexed("gather", dst, src, src_offset, src_base, count if mask is None else mask, repeat_times, dst_rep_stride)


def scatter(
    dst: LocalTensor,
    src: LocalTensor,
    dst_offset: LocalTensor,
    dst_base: int,
    count: Mask | None = None,
    repeat_times: int | None = None,
    src_rep_stride: int = 8,
    *,
    mask: Mask | None = None,
) -> None:
    """The element of dst at byte dst_base + dst_offset[i] becomes src[i]."""
    _indexed("scatter", src, dst, dst_offset, dst_base, count if mask is None else mask, repeat_times, src_rep_stride)


def _indexed(
    name: str,
    in_order: LocalTensor,
    table: LocalTensor,
    offsets: LocalTensor,
    base: int,
    amount: Mask | None,
    repeat_times: int | None,
    repeat_stride: int,
) -> None:
    core = scalar_core()
    check_types(core, name, form_of(repeat_times), in_order, table)
    check_local(name, offsets)
    if offsets.dtype not in (uint32, int32):
        raise unsupported(f"{name} takes its byte offsets as u32, not {offsets.dtype}")
    repeats, lanes = either_form(core, name, table.dtype, amount, repeat_times), lanes_of(table.dtype)
    strides = Strides() if repeat_times is None else Strides(repeat=field_value("the repeat stride", repeat_stride, 16))
    strides.check(name, in_order, repeats)
    offsets.check_span(name, reach(repeats, lanes, 32, 1, lanes // 8))
    table.check_span(name, 0)
    first = field_value("the base", base, 32) // table.dtype.size
    if repeats.times:
        # The pointer moves to the base's block, since a check without data takes an indexed access to be there.
        within = first % (BLOCK_BYTES // table.dtype.size)
        operands = (in_order, table + (first - within), offsets, within if first else None)
        _move_indexed.issue(name, (name, *operands, *strides, *repeats))


@vector_function
def _move_indexed(
    name: str, in_order: Pointer, table: Pointer, offsets: Pointer, first: int | None, *layout: Any
) -> None:
    dtype, strides, full = table.dtype, Strides(*layout[:2]), reg.create_mask(uint16)
    data, words = reg.RegTensor(dtype), [reg.RegTensor(uint32) for _ in range(4 // dtype.size)]
    index = words[0] if dtype.size == 4 else reg.RegTensor(uint16)
    for repeat, (mask,) in repeat_masks(Repeats(*layout[2:]), dtype.size):
        for part, word in enumerate(words):
            reg.load_align(word, blocks_on(offsets, 8 * (repeat * len(words) + part)))
            reg.shift_rights(word, word, dtype.size // 2, full)
        if dtype.size == 2:
            reg.deinterleave(index, words[1].view(uint16), words[0].view(uint16), words[1].view(uint16))
        if first is not None:
            reg.adds(index, index, first, mask)
        if name == "gather":
            reg.gather(data, table, index, mask)
            strides.store(in_order, data, repeat, mask)
        else:
            strides.load(data, in_order, repeat, mask)
            reg.scatter(table, data, index, mask)


def gather_mask(
    dst: LocalTensor, src0: LocalTensor, src1_pattern: int, reduce_mode: bool, mask: int, params: GatherMaskParams
) -> int:
    """Packs the elements that a built-in pattern picks, and returns how many there were.

    Each repeat looks at one register, or with `reduce_mode`, at `mask` elements.
    """
    name, core = "gather_mask", scalar_core()
    check_types(core, name, "level0", dst, src0)
    if isinstance(src1_pattern, LocalTensor) or src1_pattern not in _PATTERNS:
        raise unsupported("gather_mask is modelled with the built-in patterns 1 to 7 only")
    (period, phase), lanes = _PATTERNS[src1_pattern], lanes_of(dst.dtype)
    row = counted(field_value("mask", mask, 32), lanes) if reduce_mode else Repeats(1, LANES, lanes)
    rows = field_value("repeat_times", params.repeat_times, 16)
    stride = field_value("src0_block_stride", params.src0_block_stride, 8)
    pitch = field_value("src0_repeat_stride", params.src0_repeat_stride, 16)
    kept = rows * len(range(phase, row.value, period))
    if kept:
        Strides(stride, 8 * stride).check(name, src0 + (rows - 1) * pitch * lanes // 8, row)
        dst.check_span(name, kept * dst.dtype.size)
        _pack_pattern.issue(name, (dst, src0, period, phase, rows, stride, pitch, *row))
    return kept


@vector_function
def _pack_pattern(
    dst: Pointer, src: Pointer, period: int, phase: int, rows: int, stride: int, pitch: int, *layout: Any
) -> None:
    dtype, row, lanes = src.dtype, Repeats(*layout), lanes_of(src.dtype)
    pattern = reg.move_mask(dtype, sum(1 << lane for lane in range(phase, lanes, period)))
    data, packed, cursor, carry = reg.RegTensor(dtype), reg.RegTensor(dtype), reg.Cursor(dst), reg.UnalignReg()
    for index in reg.loop(rows):
        for part, (mask,) in repeat_masks(row, dtype.size):
            Strides(stride, 8 * stride).load(data, blocks_on(src, index * pitch), part, mask)
            reg.squeeze(packed, data, pattern)
            reg.store_unalign(cursor, packed, carry, len(range(phase, min(lanes, row.value - part * lanes), period)))
    reg.store_unalign_post(cursor, carry)
