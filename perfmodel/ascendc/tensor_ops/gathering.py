"""Calls that move elements within UB to and from places that a tensor names."""

from __future__ import annotations

from typing import Any

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.arguments import field_value, unsupported
from perfmodel.ascendc.functions import vector_function
from perfmodel.ascendc.local_tensor import LocalTensor, Pointer
from perfmodel.ascendc.tensor_ops.accepted import check_local, check_types
from perfmodel.ascendc.tensor_ops.instructions import instruction
from perfmodel.ascendc.tensor_ops.operands import Strides, blocks_on, either_form, form_of
from perfmodel.ascendc.tensor_ops.params import GatherRepeatParams
from perfmodel.ascendc.tensor_ops.repeats import (
    LANES,
    MaskArgument,
    Repeats,
    count_or_mask,
    extent,
    lanes_of,
    leading_lanes,
    repeat_masks,
    reset_stored_mask,
)
from perfmodel.engine.record.core import scalar_core
from perfmodel.model.dtypes import int32, uint16, uint32
from perfmodel.model.vector.ir import BLOCK_BYTES


def gather(
    dst: LocalTensor,
    src: LocalTensor,
    src_offset: LocalTensor,
    src_base: int,
    count: MaskArgument | None = None,
    repeat_times: int | None = None,
    dst_rep_stride: int = 8,
    *,
    mask: MaskArgument | None = None,
) -> None:
    """dst[i] is the element of src at byte src_base + src_offset[i]."""
    amount = count_or_mask("gather", count, mask, repeat_times, dst_rep_stride != 8)
    _indexed("gather", dst, src, src_offset, src_base, amount, repeat_times, dst_rep_stride)


def scatter(
    dst: LocalTensor,
    src: LocalTensor,
    dst_offset: LocalTensor,
    dst_base: int,
    count: MaskArgument | None = None,
    repeat_times: int | None = None,
    src_rep_stride: int = 8,
    *,
    mask: MaskArgument | None = None,
) -> None:
    """The element of dst at byte dst_base + dst_offset[i] becomes src[i]."""
    amount = count_or_mask("scatter", count, mask, repeat_times, src_rep_stride != 8)
    _indexed("scatter", src, dst, dst_offset, dst_base, amount, repeat_times, src_rep_stride)


def gatherb(
    dst: LocalTensor, src0: LocalTensor, offset: LocalTensor, repeat_times: int, repeat_params: GatherRepeatParams
) -> None:
    """Each repeat takes eight byte offsets, and copies the block of src0 at each."""
    check_types(scalar_core(), "gatherb", "level0", dst, src0)
    check_local("gatherb", offset)
    times, words = field_value("repeat_times", repeat_times, 8), dst.reinterpret_cast(uint32)
    strides = Strides(
        field_value("dst_blk_stride", repeat_params.dst_blk_stride, 8),
        field_value("dst_rep_stride", repeat_params.dst_rep_stride, 16),
    )
    strides.check("gatherb", words, Repeats(times, LANES, lanes_of(uint32)))
    offset.check_span("gatherb", times * BLOCK_BYTES)
    src0.check_span("gatherb", 0)
    reset_stored_mask(scalar_core())
    if times:
        _gather_blocks.issue("gatherb", (words, src0, offset, times, *strides))


@vector_function
def _gather_blocks(dst: Pointer, src: Pointer, offsets: Pointer, times: int, *strides: int) -> None:
    data, index, full = reg.RegTensor(uint32), reg.RegTensor(uint32), reg.create_mask(uint32)
    instruction("gatherb", uint32, times)
    for repeat in reg.loop(times):
        reg.load_align(index, blocks_on(offsets, repeat))
        reg.gather_b(data, src, index, full)
        Strides(*strides).store(dst, data, repeat, full)


def _indexed(
    name: str,
    in_order: LocalTensor,
    table: LocalTensor,
    offsets: LocalTensor,
    base: int,
    amount: MaskArgument | None,
    repeat_times: int | None,
    repeat_stride: int,
) -> None:
    core = scalar_core()
    check_types(core, name, form_of(repeat_times), in_order, table)
    check_local(name, offsets)
    if offsets.dtype not in (uint32, int32):
        raise unsupported(f"{name} takes its byte offsets as u32, not {offsets.dtype}")
    repeats, lanes = either_form(core, name, table.dtype, amount, repeat_times), lanes_of(table.dtype)
    strides = Strides()
    if repeat_times is not None:
        strides = Strides(repeat=field_value("the repeat stride", repeat_stride, 16 if name == "gather" else 8))
        # Unlike other calls, these two keep the repeat count in 8 bits in counter mode too.
        field_value("the number of repeats", repeats.times, 8)
    if name == "gather" and repeats.kind == LANES:
        # This is the only call that stores a mask that was given as a number.
        core.modes.vector_mask = leading_lanes(field_value("mask", amount, 32), table.dtype)
    strides.check(name, in_order, repeats)
    offsets.check_span(name, extent(repeats, lanes, 32, 1, lanes // 8))
    table.check_span(name, 0)
    first = field_value("the base", base, 32) // table.dtype.size
    if repeats.times:
        # Without data, the checks place an indexed access at its pointer. So the pointer moves to the base's block.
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
    instruction(name, dtype, layout[2])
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
