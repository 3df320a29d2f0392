"""Reductions of a whole tensor to one value, in the order that the vendor's library adds and compares."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.arguments import field_value
from perfmodel.ascendc.enums import CMPMODE
from perfmodel.ascendc.functions import vector_function
from perfmodel.ascendc.local_tensor import LocalTensor, Pointer
from perfmodel.ascendc.reg import MaskReg, RegTensor
from perfmodel.ascendc.reg.addressing import save_special
from perfmodel.ascendc.tensor_ops.accepted import check_types
from perfmodel.ascendc.tensor_ops.instructions import barrier, instruction
from perfmodel.ascendc.tensor_ops.operands import Strides, either_form, form_of, register_for
from perfmodel.ascendc.tensor_ops.repeats import (
    TOTAL,
    MaskArgument,
    Repeats,
    count_or_mask,
    counted,
    lanes_of,
    mask_bytes,
    repeat_masks,
)
from perfmodel.ascendc.tensor_ops.results import SUMS
from perfmodel.ascendc.tensor_ops.tails import counted_function
from perfmodel.engine.record.core import Core, current, scalar_core
from perfmodel.engine.source import here
from perfmodel.model.dtypes import SIGNED, UNSIGNED, uint8
from perfmodel.model.pipes import S, V
from perfmodel.model.vector.ir import BLOCK_BYTES

_DENSE = 8
_MOST_ADDED_BY_LANE = 4
_SPARE_EVENT = 7
"""Hand-picked flag ids stay below 6 by convention."""


def reduce_sum(
    dst: LocalTensor,
    src: LocalTensor,
    shared_tmp_buffer: LocalTensor,
    count: MaskArgument | None = None,
    repeat_time: int | None = None,
    src_rep_stride: int = _DENSE,
    *,
    mask: MaskArgument | None = None,
    is_set_mask: bool = True,
) -> None:
    """The sum goes to dst[0]. The scratch tensor holds a partial sum for each register of a longer source.

    By count and on floats, the scalar unit then waits for the vector pipe.
    """
    core, tensors = scalar_core(), (dst, src, shared_tmp_buffer)
    if core.by_repeats and repeat_time is None:
        _sum_by_accumulator(core, dst, src, count_or_mask("reduce_sum", count, mask, None), is_set_mask)
        return
    repeats, stride = _resolve(core, "reduce_sum", tensors, count, mask, repeat_time, src_rep_stride)
    # The library always sums the first register, so a call with no repeats or no elements still writes dst.
    repeats = repeats._replace(times=max(repeats.times, 1))
    Strides(1, stride).check("reduce_sum", src, repeats if repeats.value else counted(0, 1))
    dst.check_span("reduce_sum", dst.dtype.size, aligned=False)
    if _keeps_partial_sums(repeats, src):
        shared_tmp_buffer.check_span("reduce_sum's shared_tmp_buffer", repeats.times * src.dtype.size)
    _sum.issue("reduce_sum", (*tensors, int(repeat_time is None), stride, *repeats))
    # A chip that works by repeats lets its scalar unit store a sum that the second step has already finished.
    if repeats.times <= lanes_of(src.dtype) if core.by_repeats else repeat_time is None and dst.dtype.is_float:
        wait_for_vector_pipe(core, "reduce_sum")


def _sum_by_accumulator(core: Core, dst: LocalTensor, src: LocalTensor, count: Any, is_set_mask: bool) -> None:
    """A chip that works by repeats adds their sums one after another, and needs no scratch memory."""
    name = "reduce_sum"
    check_types(core, name, "level2", dst, src)
    if count != 0:
        repeats = either_form(core, name, src.dtype, count, None if is_set_mask else 1, is_set_mask)
        Strides(1, _DENSE).check(name, src, repeats)
        dst.check_span(name, dst.dtype.size, aligned=False)
        _accumulate.issue(name, (dst, src, *repeats))
        wait_for_vector_pipe(core, name)


@vector_function
def _accumulate(dst: Pointer, src: Pointer, *lanes: Any) -> None:
    total, part, full = reg.RegTensor(src.dtype), reg.RegTensor(src.dtype), reg.create_mask(src.dtype)
    instruction("whole_reduce_sum", src.dtype, lanes[0])
    reg.duplicate(total, 0)
    for data, mask in _each_register(src, _DENSE, Repeats(*lanes)):
        reg.reduce(part, data, mask)
        reg.add(total, total, part, full)
    reg.store(dst, total, 1)
    for register in SUMS.values():  # Such a chip has one register for the sums of all types.
        save_special(register, total)


def _as_tree(kind: str, src: Pointer, times: int, least_steps: int) -> None:
    """The instructions that reduce each repeat, and then the results, until there is one."""
    results = 1 if kind == "sum" else 2
    instruction(f"whole_reduce_{kind}", src.dtype, times)
    while times > 1 or least_steps > 1:
        times, least_steps = -(-times * results // lanes_of(src.dtype)), least_steps - 1
        barrier()
        instruction(f"whole_reduce_{kind}", src.dtype, times)


def _as_search(kind: str, src: Pointer, repeats: Repeats) -> None:
    """By count, a short last repeat is searched on its own, and then the two winners are compared."""
    has_tail = repeats.kind == TOTAL and repeats.times > 1 and repeats.value % lanes_of(src.dtype) > 0
    whole = repeats.times - has_tail
    _as_tree(kind, src, whole, 3 if whole > 1 else 1)
    for _ in range(2 * has_tail):
        barrier()
        _as_tree(kind, src, 1, 1)


def wait_for_vector_pipe(core: Core, name: str) -> None:
    site = here()
    core.sync.stall_scalar_until(V, name, site, core.sync.fetch_event(V, S, site) if core.ub.tpipe else _SPARE_EVENT)


class ExtremeCall(Protocol):
    def __call__(
        self,
        dst: LocalTensor,
        src: LocalTensor,
        shared_tmp_buffer: LocalTensor,
        count: MaskArgument | None = ...,
        repeat_time: int | None = ...,
        src_rep_stride: int = ...,
        cal_index: bool = ...,
        *,
        mask: MaskArgument | None = ...,
    ) -> None: ...


def _extreme_call(kind: str) -> ExtremeCall:
    name = f"reduce_{kind}"

    def call(
        dst: LocalTensor,
        src: LocalTensor,
        shared_tmp_buffer: LocalTensor,
        count: MaskArgument | None = None,
        repeat_time: int | None = None,
        src_rep_stride: int = _DENSE,
        cal_index: bool = False,
        *,
        mask: MaskArgument | None = None,
    ) -> None:
        """The value goes to dst[0], and with `cal_index`, the bits of its first position to dst[1]."""
        if isinstance(repeat_time, bool):  # By count, cal_index comes straight after the count.
            cal_index = repeat_time
            repeat_time = None
        tensors = dst, src, shared_tmp_buffer
        repeats, stride = _resolve(scalar_core(), name, tensors, count, mask, repeat_time, src_rep_stride)
        Strides(1, stride).check(name, src, repeats)
        dst.check_span(name, dst.dtype.size * (2 if cal_index else 1), aligned=False)
        if scalar_core().by_repeats and not repeats.value:
            return
        if not repeats.times:
            repeats = counted(0, 1)
        (_extreme_and_index if cal_index else _extreme).issue(name, (kind, dst, src, stride, *repeats))
        if scalar_core().by_repeats and not (cal_index and repeats.times == 1):
            wait_for_vector_pipe(scalar_core(), name)

    call.__name__ = call.__qualname__ = name
    return call


reduce_max, reduce_min = _extreme_call("max"), _extreme_call("min")


def _resolve(
    core: Core,
    name: str,
    tensors: tuple[LocalTensor, ...],
    count: MaskArgument | None,
    mask: MaskArgument | None,
    times: int | None,
    stride: int,
) -> tuple[Repeats, int]:
    amount = count_or_mask(name, count, mask, times, stride != _DENSE)
    check_types(core, name, form_of(times), *tensors)
    repeats = either_form(core, name, tensors[1].dtype, amount, times, bits=16)
    return repeats, field_value("src_rep_stride", stride, 16)


def _keeps_partial_sums(repeats: Repeats, src: Pointer) -> bool:
    return src.dtype.is_float and repeats.times > (_MOST_ADDED_BY_LANE if repeats.kind == TOTAL else 1)


def _each_register(src: Pointer, stride: int, repeats: Repeats) -> Iterator[tuple[RegTensor, MaskReg]]:
    data, cursor = register_for(src.dtype), reg.Cursor(src)
    for _, (mask,) in repeat_masks(repeats, mask_bytes(src.dtype)):
        reg.load_align(data, cursor, step=stride * BLOCK_BYTES // mask_bytes(src.dtype))
        yield data, mask


@counted_function(repeats_at=5)
def _sum(dst: Pointer, src: Pointer, scratch: Pointer, is_by_count: int, stride: int, *lanes: Any) -> None:
    repeats = Repeats(*lanes)
    _as_tree("sum", src, repeats.times, 2)
    if not src.dtype.is_float:
        _fold("sum", dst, src, stride, repeats)
        return
    if repeats.kind == TOTAL and 1 < repeats.times <= _MOST_ADDED_BY_LANE:
        total = _sum_by_lane(dst, src, stride, repeats)
    else:
        while repeats.times > 1:
            _sum_each_register(scratch, src, stride, repeats)
            reg.local_mem_bar(reg.MemType.VEC_STORE, reg.MemType.VEC_LOAD)
            src, stride, repeats = scratch, _DENSE, counted(repeats.times, lanes_of(src.dtype))
        total = _sum_each_register(dst, src, stride, repeats)
    if is_by_count:
        save_special(SUMS[src.dtype.name], total)


def _sum_each_register(dst: Pointer, src: Pointer, stride: int, repeats: Repeats) -> RegTensor:
    """Returns the last register's sum."""
    total, cursor, carry = RegTensor(src.dtype), reg.Cursor(dst), reg.UnalignReg()
    for data, mask in _each_register(src, stride, repeats):
        reg.reduce(total, data, mask)
        reg.store_unalign(cursor, total, carry, 1)
    reg.store_unalign_post(cursor, carry)
    return total


def _sum_by_lane(dst: Pointer, src: Pointer, stride: int, repeats: Repeats) -> RegTensor:
    """Adds two to four registers lane by lane, and then sums the lanes of the result.

    The order is v0 + v1, (v0 + v1) + v2 or (v0 + v1) + (v2 + v3).
    """
    dtype, lanes = src.dtype, lanes_of(src.dtype)
    full, tail = reg.create_mask(dtype), reg.update_mask(dtype, reg.Counter((repeats.value - 1) % lanes + 1))
    *whole, last = parts = [RegTensor(dtype) for _ in range(repeats.times)]
    for index, part in enumerate(parts):
        reg.load_align(part, src + index * stride * BLOCK_BYTES // dtype.size)
    if len(whole) > 1:
        reg.add(whole[0], whole[0], whole.pop(1), full)
    total = whole.pop()
    reg.add(total, total, last, tail, reg.MaskMergeMode.MERGING)
    if whole:
        reg.add(total, total, whole[0], full)
    reg.reduce(total, total, full)
    first = reg.StoreDist.DIST_FIRST_ELEMENT_B16 if dtype.size == 2 else reg.StoreDist.DIST_FIRST_ELEMENT_B32
    reg.store_align(dst, total, full, dist=first)
    return total


def _start(kind: str, src: Pointer) -> RegTensor:
    """A register with the value that a reduction starts from. For floats the 950's library takes a finite limit."""
    limits = np.finfo(src.dtype.dtype) if src.dtype.is_float else np.iinfo(src.dtype.dtype)
    best = register_for(src.dtype)
    lowest, highest = (-np.inf, np.inf) if current().by_repeats else (limits.min, limits.max)
    reg.duplicate(best, {"sum": 0, "max": lowest, "min": highest}[kind])
    return best


_COMBINE = {"sum": reg.add, "max": reg.max, "min": reg.min}


def _fold(kind: str, dst: Pointer, src: Pointer, stride: int, repeats: Repeats) -> None:
    full, best, merged = reg.create_mask(uint8), _start(kind, src), register_for(src.dtype)
    for data, mask in _each_register(src, stride, repeats):
        if repeats.kind == TOTAL:
            _COMBINE[kind](merged, best, data, mask)
            reg.select(best, merged, best, mask)
        else:
            _COMBINE[kind](best, best, data, mask)
    reg.reduce(best, best, full if repeats.kind == TOTAL else mask, reg.ReduceType(kind))
    reg.store(dst, best, 1)


@counted_function(repeats_at=4)
def _extreme(kind: str, dst: Pointer, src: Pointer, stride: int, *lanes: Any) -> None:
    _as_search(kind, src, Repeats(*lanes))
    _fold(kind, dst, src, stride, Repeats(*lanes))


@counted_function(repeats_at=4)
def _extreme_and_index(kind: str, dst: Pointer, src: Pointer, stride: int, *lanes: Any) -> None:
    """Each lane keeps its best value and where it was; the result is the earliest among the lanes that win."""
    dtype, size, repeats = src.dtype, mask_bytes(src.dtype), Repeats(*lanes)
    full, best, merged, chosen = reg.create_mask(uint8), _start(kind, src), register_for(dtype), MaskReg()
    _as_search(kind, src, repeats)
    position, found = RegTensor(UNSIGNED[size]), RegTensor(UNSIGNED[size])
    reg.arange(position.view(SIGNED[size]), 0)
    reg.move(found, position)
    step = stride * BLOCK_BYTES // size
    for data, mask in _each_register(src, stride, repeats):
        _COMBINE[kind](merged, best, data, mask)
        reg.select(merged, merged, best, mask)
        reg.compare(chosen, best, merged, full, CMPMODE.NE)
        reg.select(found, position, found, chosen)
        reg.adds(position, position, step, full)
        best.assign(merged)
    used = full if repeats.kind == TOTAL else mask
    cursor, carry = reg.Cursor(dst), reg.UnalignReg()
    reg.reduce(merged, best, used, reg.ReduceType(kind))
    reg.store_unalign(cursor, merged, carry, 1)
    reg.duplicate(merged, merged, full)
    reg.compare(chosen, best, merged, used, CMPMODE.EQ)
    reg.reduce(found, found, chosen, reg.ReduceType.MIN)
    if size < dtype.size:
        reg.unpack(found.view(UNSIGNED[8]), found)
    reg.store_unalign(cursor, found.view(dtype), carry, 1)
    reg.store_unalign_post(cursor, carry)
