"""Calls that move elements within UB to and from places that a tensor names."""

from __future__ import annotations

from typing import Any

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.arguments import field_value, unsupported
from perfmodel.ascendc.functions import vector_function
from perfmodel.ascendc.local_tensor import LocalTensor, Pointer
from perfmodel.ascendc.tensor_ops.accepted import check_local, check_types
from perfmodel.ascendc.tensor_ops.instructions import instruction
from perfmodel.ascendc.tensor_ops.operands import Strides, blocks_on, form_of
from perfmodel.ascendc.tensor_ops.params import GatherRepeatParams
from perfmodel.ascendc.tensor_ops.repeats import (
    LANES,
    MaskArgument,
    Repeats,
    count_of,
    count_or_mask,
    counted,
    extent,
    lanes_of,
    leading_lanes,
    repeat_masks,
    reset_stored_mask,
    resolve_repeats,
)
from perfmodel.engine.record.core import scalar_core
from perfmodel.model.dtypes import UNSIGNED, int32, uint16, uint32
from perfmodel.model.vector.ir import BLOCK_BYTES, REGISTER_BYTES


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
    amount: MaskArgument,
    repeat_times: int | None,
    repeat_stride: int,
) -> None:
    core = scalar_core()
    check_types(core, name, form_of(repeat_times), in_order, table)
    check_local(name, offsets)
    if offsets.dtype not in (uint32, int32):
        raise unsupported(f"{name} takes its byte offsets as u32, not {offsets.dtype}")
    lanes = REGISTER_BYTES // _lane_bytes(table)
    if repeat_times is None:
        repeats = counted(count_of(core, amount), lanes)
        repeat_stride = lanes * table.dtype.size // BLOCK_BYTES
    else:
        repeats = resolve_repeats(core, name, amount, repeat_times, True, lanes)
        repeat_stride = field_value("the repeat stride", repeat_stride, 16 if name == "gather" else 8)
        # Unlike other calls, these two keep the repeat count in 8 bits in counter mode too.
        field_value("the number of repeats", repeats.times, 8)
    if name == "gather" and repeats.kind == LANES:
        # This is the only call that stores a mask that was given as a number.
        core.modes.vector_mask = leading_lanes(field_value("mask", amount, 32), None)
    in_order.check_span(name, extent(repeats, lanes, 8 * table.dtype.size, 1, repeat_stride))
    offsets.check_span(name, extent(repeats, lanes, 32, 1, lanes // 8))
    table.check_span(name, 0)
    first = field_value("the base", base, 32) // table.dtype.size
    if repeats.times:
        # Without data, the checks place an indexed access at its pointer. So the pointer moves to the base's block.
        within = first % (BLOCK_BYTES // table.dtype.size)
        operands = (in_order, table + (first - within), offsets, within if first else None, repeat_stride)
        _move_indexed.issue(name, (name, *operands, *repeats))


def _lane_bytes(table: Pointer) -> int:
    """Indices have at least 16 bits, so bytes travel in lanes that wide."""
    return max(table.dtype.size, 2)


@vector_function
def _move_indexed(
    name: str, in_order: Pointer, table: Pointer, offsets: Pointer, first: int | None, pitch: int, *repeats: Any
) -> None:
    size, lane_bytes, full = table.dtype.size, _lane_bytes(table), reg.create_mask(uint16)
    data, words = reg.RegTensor(UNSIGNED[lane_bytes]), [reg.RegTensor(uint32) for _ in range(1 + (lane_bytes == 2))]
    index = words[0] if len(words) == 1 else reg.RegTensor(uint16)
    instruction(name, table.dtype, repeats[0])
    for repeat, (mask,) in repeat_masks(Repeats(*repeats), lane_bytes):
        for part, word in enumerate(words):
            reg.load_align(word, offsets + repeat * REGISTER_BYTES // lane_bytes + part * lanes_of(uint32))
            reg.shift_rights(word, word, size.bit_length() - 1, full)
        if len(words) == 2:
            reg.deinterleave(index, words[1].view(uint16), words[0].view(uint16), words[1].view(uint16))
        if first is not None:
            reg.adds(index, index, first, full if size == 8 else mask)
        place = blocks_on(in_order, repeat * pitch)
        if name == "gather":
            reg.gather(data, table, index, mask)
            reg.store_align(place, data, mask, dist=reg.StoreDist["DIST_PACK_B16" if size == 1 else "DIST_NORM"])
        else:
            reg.load_align(data, place, dist=reg.LoadDist["DIST_UNPACK_B8" if size == 1 else "DIST_NORM"])
            reg.scatter(table, data, index, mask)
