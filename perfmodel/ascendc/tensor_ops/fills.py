"""Calls that fill a tensor from a scalar."""

from __future__ import annotations

from typing import Any

from perfmodel.ascendc import reg
from perfmodel.ascendc.core import field_value, scalar_core
from perfmodel.ascendc.functions import RunTime, vector_function
from perfmodel.ascendc.local_tensor import LocalTensor, Pointer
from perfmodel.ascendc.tensor_ops.accepted import check_types
from perfmodel.ascendc.tensor_ops.forms import blocks_on, check_dst_stride
from perfmodel.ascendc.tensor_ops.repeats import Mask, Repeats, counted, lanes_of, reach, repeat_masks, resolve_repeats


def duplicate(
    dst: LocalTensor,
    scalar: Any,
    count: Mask | None = None,
    repeat_times: int | None = None,
    dst_block_stride: int = 1,
    dst_repeat_stride: int = 8,
    is_set_mask: bool = True,
    *,
    mask: Mask | None = None,
) -> None:
    amount = count if mask is None else mask
    _fill("duplicate", dst, scalar, amount, repeat_times, dst_block_stride, dst_repeat_stride, is_set_mask)


def create_vec_index(
    dst: LocalTensor,
    first_value: Any,
    count: Mask | None = None,
    repeat_times: int | None = None,
    dst_blk_stride: int = 1,
    dst_rep_stride: int = 8,
    *,
    mask: Mask | None = None,
) -> None:
    """first_value, first_value + 1, and so on."""
    amount = count if mask is None else mask
    _fill("create_vec_index", dst, first_value, amount, repeat_times, dst_blk_stride, dst_rep_stride, True)


def _fill(
    name: str,
    dst: LocalTensor,
    scalar: Any,
    amount: Mask | None,
    repeat_times: int | None,
    block_stride: int,
    repeat_stride: int,
    is_set_mask: bool,
) -> None:
    core, dense = scalar_core(), repeat_times is None
    check_types(core, name, "level2" if dense else "level0", dst)
    if amount is None:
        raise TypeError(f"{name} needs a count, or a mask with repeat_times and strides")
    lanes = lanes_of(dst.dtype)
    if repeat_times is None:
        repeats, strides = counted(field_value("count", amount, 31), lanes), (1, 8)
    else:
        repeats = resolve_repeats(core, name, amount, repeat_times, is_set_mask, lanes)
        strides = field_value("the block stride", block_stride, 16), field_value("the repeat stride", repeat_stride, 8)
        check_dst_stride(name, strides[0])
    dst.check_span(name, reach(repeats, lanes, 8 * dst.dtype.size, *strides))
    if repeats.times:
        _store_each.issue(name, (name, dst, RunTime(scalar), int(dense), *strides, *repeats))


@vector_function
def _store_each(
    name: str, dst: Pointer, scalar: Any, dense: int, block_stride: int, repeat_stride: int, *repeats: Any
) -> None:
    data, ramps = reg.RegTensor(dst.dtype), name == "create_vec_index"
    if ramps:
        every_lane = reg.create_mask(dst.dtype)
        reg.arange(data, scalar)
    else:
        reg.duplicate(data, scalar)
    for repeat, (mask,) in repeat_masks(Repeats(*repeats), dst.dtype.size):
        place = blocks_on(dst, repeat * repeat_stride)
        if dense:
            reg.store_align(place, data, mask)
        else:
            reg.store_blocks(place, data, block_stride, mask)
        if ramps:
            reg.adds(data, data, lanes_of(dst.dtype), every_lane)
