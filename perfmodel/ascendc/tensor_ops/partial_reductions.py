"""Reductions within each repeat: of all its lanes, of each block, or of neighbouring pairs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.arguments import field_value, unsupported
from perfmodel.ascendc.functions import vector_function
from perfmodel.ascendc.local_tensor import LocalTensor, Pointer
from perfmodel.ascendc.reg import ReduceType
from perfmodel.ascendc.tensor_ops.accepted import check_types
from perfmodel.ascendc.tensor_ops.active_results import reduce_active
from perfmodel.ascendc.tensor_ops.instructions import instruction, operand
from perfmodel.ascendc.tensor_ops.operands import Strides, either_form
from perfmodel.ascendc.tensor_ops.params import ReduceOrder
from perfmodel.ascendc.tensor_ops.repeats import TOTAL, MaskArgument, Repeats, lanes_of, repeat_masks, store_bit_mask
from perfmodel.engine.record.core import scalar_core
from perfmodel.model.vector.ir import BLOCK_BYTES

_BLOCKS = 8
_INDEX_FIRST = (ReduceOrder.ORDER_INDEX_VALUE, ReduceOrder.ORDER_ONLY_INDEX)


def _reduction(span: str, kind: str) -> Callable[..., None]:
    name = f"{span}_reduce_{kind}"

    def call(
        dst: LocalTensor,
        src: LocalTensor,
        mask: MaskArgument,
        repeat_time: int,
        dst_rep_stride: int,
        src_blk_stride: int,
        src_rep_stride: int,
        order: ReduceOrder = ReduceOrder.ORDER_VALUE_INDEX,
        is_set_mask: bool = True,
    ) -> None:
        """`dst_rep_stride` counts one repeat's results. Only a whole maximum or minimum has an `order`."""
        if isinstance(order, bool):
            order, is_set_mask = ReduceOrder.ORDER_VALUE_INDEX, order
        if span != "whole" and order is not ReduceOrder.ORDER_VALUE_INDEX:
            raise TypeError(f"{name} gives no indices, so it takes no order")
        core = scalar_core()
        check_types(core, name, "level0", dst, src)
        repeats = either_form(core, name, src.dtype, mask, repeat_time, is_set_mask)
        strides = Strides(
            field_value("src_blk_stride", src_blk_stride, 16), field_value("src_rep_stride", src_rep_stride, 16)
        )
        if is_set_mask:
            store_bit_mask(core, name, mask)
        if dst_rep_stride == 0 and repeat_time:
            # Each result would overwrite the one before, so the library starts at the last repeat. In counter mode
            # it still goes through all the elements from there, and only pair sums then overwrite each other.
            src = src + (repeat_time - 1) * strides.repeat * BLOCK_BYTES // src.dtype.size
            repeats = repeats if repeats.kind == TOTAL else repeats._replace(times=1)
            dst_rep_stride = int(span != "pair")
        strides.check(name, src, repeats)
        has_index = span == "whole" and kind != "sum"
        results = _results(span, src, order if has_index else ReduceOrder.ORDER_ONLY_VALUE)
        pitch = field_value("dst_rep_stride", dst_rep_stride, 16) * results
        if core.by_repeats and not repeats.value:
            return
        if (
            core.by_repeats
            and span != "whole"
            and reduce_active(name, kind, dst, src, results, pitch, strides, repeats)
        ):
            return
        if repeats.times:
            dst.check_span(name, ((repeats.times - 1) * pitch + results) * dst.dtype.size, aligned=span == "pair")
            first = order.name if has_index and order in _INDEX_FIRST else ""
            _reduce_each.issue(name, (span, kind, first, dst, src, results, pitch, *strides, *repeats))

    call.__name__ = call.__qualname__ = name
    return call


def _results(span: str, src: Pointer, order: ReduceOrder) -> int:
    """How many elements one repeat gives. An index alone takes 32 bits."""
    if span != "whole":
        return _BLOCKS if span == "block" else lanes_of(src.dtype) // 2
    return {ReduceOrder.ORDER_ONLY_VALUE: 1, ReduceOrder.ORDER_ONLY_INDEX: 4 // src.dtype.size}.get(order, 2)


@vector_function
def _reduce_each(
    span: str, kind: str, reorder: str, dst: Pointer, src: Pointer, results: int, pitch: int, *layout: Any
) -> None:
    strides, repeats = Strides(*layout[:2]), Repeats(*layout[2:])
    data, result, carry, cursor = reg.RegTensor(src.dtype), reg.RegTensor(dst.dtype), reg.UnalignReg(), reg.Cursor(dst)
    half = reg.create_mask(src.dtype, reg.MaskPattern.H) if span == "pair" else None
    instruction(f"{span}_reduce_{kind}", src.dtype, repeats.times, None, operand(src, repeats, *strides))
    for repeat, (mask,) in repeat_masks(repeats, src.dtype.size):
        strides.load(data, src, repeat, mask)
        if half is not None:
            reg.pair_reduce_elem(result, data, mask)
            reg.store_align(dst + repeat * pitch, result, half)
            continue
        (reg.reduce_data_block if span == "block" else reg.reduce)(result, data, mask, ReduceType(kind))
        if reorder:
            _put_index_first(result, keeps_value=reorder == ReduceOrder.ORDER_INDEX_VALUE.name)
        if pitch != results:
            cursor.value = dst + repeat * pitch
        reg.store_unalign(cursor, result, carry, results)
        if pitch != results:
            reg.store_unalign_post(cursor, carry)
    if half is None and pitch == results:
        reg.store_unalign_post(cursor, carry)


def _put_index_first(result: reg.RegTensor, *, keeps_value: bool) -> None:
    zeros, value, index, spare = (reg.RegTensor(result.dtype) for _ in range(4))
    reg.duplicate(zeros, 0)
    reg.deinterleave(value, index, result, zeros)
    reg.interleave(result, spare, index, value if keeps_value else zeros)


_KINDS = [kind.value for kind in ReduceType]
_WHOLE = {kind: _reduction("whole", kind) for kind in _KINDS}
_BY_BLOCK = {kind: _reduction("block", kind) for kind in _KINDS}
_BY_PAIR = _reduction("pair", "sum")
whole_reduce_sum, whole_reduce_max, whole_reduce_min = _WHOLE["sum"], _WHOLE["max"], _WHOLE["min"]


def _by_block(kind: str) -> Callable[..., None]:
    def call(
        dst: LocalTensor, src: LocalTensor, repeat: int, mask: MaskArgument, *strides: int, **options: Any
    ) -> None:
        """The strides are `dst_rep_stride`, `src_blk_stride` and `src_rep_stride`."""
        _BY_BLOCK[kind](dst, src, mask, repeat, *strides, **options)

    call.__name__ = call.__qualname__ = f"block_reduce_{kind}"
    return call


block_reduce_sum, block_reduce_max, block_reduce_min = _by_block("sum"), _by_block("max"), _by_block("min")


def pair_reduce_sum(
    dst: LocalTensor, src: LocalTensor, repeat_time: int, mask: MaskArgument, *strides: int, **options: Any
) -> None:
    """The strides are `dst_rep_stride`, `src_blk_stride` and `src_rep_stride`."""
    _BY_PAIR(dst, src, mask, repeat_time, *strides, **options)


def repeat_reduce_sum(
    dst: LocalTensor,
    src: LocalTensor,
    repeat_time: int,
    mask: int,
    dst_blk_stride: int,
    src_blk_stride: int,
    dst_rep_stride: int,
    src_rep_stride: int,
    is_set_mask: bool = True,
) -> None:
    """`whole_reduce_sum` with its arguments in another order. The device ignores `dst_blk_stride`."""
    whole_reduce_sum(dst, src, mask, repeat_time, dst_rep_stride, src_blk_stride, src_rep_stride, is_set_mask)


def reduce_repeat(*args: Any, reduce_type: ReduceType = ReduceType.SUM, **options: Any) -> None:
    """The newer name of the `whole_reduce` calls."""
    _WHOLE[reduce_type.value](*args, **options)


def reduce_data_block(*args: Any, reduce_type: ReduceType = ReduceType.SUM, **options: Any) -> None:
    """The newer name of the `block_reduce` calls. It has the mask before the repeat count."""
    _BY_BLOCK[reduce_type.value](*args, **options)


def reduce_pair_elem(*args: Any, reduce_type: ReduceType = ReduceType.SUM, **options: Any) -> None:
    """The newer name of `pair_reduce_sum`. It has the mask before the repeat count."""
    if reduce_type is not ReduceType.SUM:
        raise unsupported(f"reduce_pair_elem only sums; it has no {reduce_type.name}")
    _BY_PAIR(*args, **options)
