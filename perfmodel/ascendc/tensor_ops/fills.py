"""Calls that fill a tensor from a scalar."""

from __future__ import annotations

from typing import Any

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.arguments import field_value
from perfmodel.ascendc.functions import RunTime
from perfmodel.ascendc.local_tensor import LocalTensor, Pointer
from perfmodel.ascendc.tensor_ops.accepted import as_scalar, check_types, scalar_operand
from perfmodel.ascendc.tensor_ops.instructions import barrier, instruction, operand
from perfmodel.ascendc.tensor_ops.operands import (
    Strides,
    check_dst_stride,
    either_form,
    form_of,
    register_for,
    scalar_register,
)
from perfmodel.ascendc.tensor_ops.repeats import (
    MaskArgument,
    Repeats,
    count_or_mask,
    lanes_of,
    mask_bytes,
    repeat_masks,
)
from perfmodel.ascendc.tensor_ops.tails import counted_function
from perfmodel.engine.record.core import scalar_core
from perfmodel.model.dtypes import uint8


def duplicate(
    dst: LocalTensor,
    scalar: Any,
    count: MaskArgument | None = None,
    repeat_times: int | None = None,
    dst_block_stride: int = 1,
    dst_repeat_stride: int = 8,
    is_set_mask: bool = True,
    *,
    mask: MaskArgument | None = None,
) -> None:
    """By count, `scalar` may also be a tensor, which stands for its first element."""
    amount = count_or_mask("duplicate", count, mask, repeat_times, (dst_block_stride, dst_repeat_stride) != (1, 8))
    _fill("duplicate", dst, scalar, amount, repeat_times, dst_block_stride, dst_repeat_stride, is_set_mask)


def create_vec_index(
    dst: LocalTensor,
    first_value: Any,
    count: MaskArgument | None = None,
    repeat_times: int | None = None,
    dst_blk_stride: int = 1,
    dst_rep_stride: int = 8,
    *,
    mask: MaskArgument | None = None,
) -> None:
    """first_value, first_value + 1, and so on."""
    amount = count_or_mask("create_vec_index", count, mask, repeat_times, (dst_blk_stride, dst_rep_stride) != (1, 8))
    _fill("create_vec_index", dst, first_value, amount, repeat_times, dst_blk_stride, dst_rep_stride, True)


def _fill(
    name: str,
    dst: LocalTensor,
    scalar: Any,
    amount: MaskArgument | None,
    repeat_times: int | None,
    block_stride: int,
    repeat_stride: int,
    is_set_mask: bool,
) -> None:
    core = scalar_core()
    check_types(core, name, form_of(repeat_times), dst)
    repeats, strides = either_form(core, name, dst.dtype, amount, repeat_times, is_set_mask), Strides()
    if repeat_times is not None:
        strides = Strides(
            field_value("the block stride", block_stride, 16), field_value("the repeat stride", repeat_stride, 8)
        )
        check_dst_stride(name, strides.block)
    strides.check(name, dst, repeats)
    if name == "duplicate" and repeat_times is None and isinstance(scalar, LocalTensor):
        scalar.check_span(name, 0)
        scalar = scalar_operand(name, scalar, dst.dtype)
    else:
        scalar = as_scalar(name, scalar)
    if repeats.times:
        _store_each.issue(name, (name, dst, scalar, *strides, *repeats))


@counted_function(repeats_at=5)
def _store_each(name: str, dst: Pointer, scalar: Any, block_stride: int, repeat_stride: int, *repeats: Any) -> None:
    ramps = name == "create_vec_index"
    if not ramps:
        instruction(name, dst.dtype, repeats[0], operand(dst, Repeats(*repeats), block_stride, repeat_stride))
    else:
        _ramp_instructions(dst, Repeats(*repeats))
    data = register_for(dst.dtype) if ramps else scalar_register(scalar, dst.dtype)
    if ramps:
        reg.arange(data, scalar)
    for repeat, (mask,) in repeat_masks(Repeats(*repeats), mask_bytes(dst.dtype)):
        Strides(block_stride, repeat_stride).store(dst, data, repeat, mask)
        if ramps:
            reg.adds(data, data, lanes_of(dst.dtype), mask)


def _ramp_instructions(dst: Pointer, repeats: Repeats) -> None:
    """Each block of the first repeat, and then each repeat, is made from the one before."""
    for _ in range(operand(dst, repeats).blocks + repeats.times - 2):
        instruction("adds", dst.dtype, 1)
        barrier()


def arith_progression(dst: LocalTensor, first_value: Any, diff_value: Any, count: int) -> None:
    """first_value, first_value + diff_value, and so on. Rounding errors add up from register to register."""
    name, core = "arith_progression", scalar_core()
    check_types(core, name, "level2", dst)
    repeats = either_form(core, name, dst.dtype, count, None)
    Strides().check(name, dst, repeats)
    if repeats.times:
        _progression.issue(name, (dst, RunTime(first_value), RunTime(diff_value), *repeats))


arange = arith_progression


@counted_function(repeats_at=3)
def _progression(dst: Pointer, first: Any, difference: Any, *repeats: Any) -> None:
    data, step, full = register_for(dst.dtype), register_for(dst.dtype), reg.create_mask(uint8)
    _ramp_instructions(dst, Repeats(*repeats))
    reg.arange(data, 0)
    reg.muls(data, data, difference, full)
    reg.adds(data, data, first, full)
    reg.duplicate(step, lanes_of(dst.dtype))
    reg.muls(step, step, difference, full)
    for repeat, (mask,) in repeat_masks(Repeats(*repeats), mask_bytes(dst.dtype)):
        Strides().store(dst, data, repeat, mask)
        reg.add(data, data, step, full)
