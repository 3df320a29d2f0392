"""The older names of register-level calls, which many kernels still use."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from perfmodel.ascendc.reg import access, arithmetic, casts, compaction, lanes, masks, unaligned
from perfmodel.ascendc.reg.enums import ReduceType
from perfmodel.ascendc.reg.registers import MaskReg, Register, RegTensor


def data_copy(*operands: Any, **options: Any) -> None:
    """`load_align`, `store_align`, `load_mask` or `store_mask`, by its operands."""
    call: Callable[..., None]
    if isinstance(operands[0], Register):
        call = access.load_mask if isinstance(operands[0], MaskReg) else access.load_align
    else:
        call = access.store_mask if isinstance(operands[1], MaskReg) else access.store_align
    call(*operands, **options)


def data_copy_unalign(*operands: Any, **options: Any) -> None:
    """`load_unalign` or `store_unalign`, by its operands."""
    call: Callable[..., None]
    call = unaligned.load_unalign if isinstance(operands[0], RegTensor) else unaligned.store_unalign
    call(*operands, **options)


data_copy_unalign_pre, data_copy_unalign_post = unaligned.load_unalign_pre, unaligned.store_unalign_post
data_copy_gather, data_copy_gather_b, data_copy_scatter = access.gather, access.gather_b, access.scatter
fused_mul_dst_add, fused_abs_sub, mula = arithmetic.mul_dst_add, arithmetic.abs_sub, arithmetic.mul_add_dst
fused_exp_sub, fused_muls_cast = casts.exp_sub, casts.muls_cast
add_carry_outs, sub_carry_outs = arithmetic.add_c, arithmetic.sub_c
create_predicate, move_predicate, compare_scalar = masks.update_mask, masks.move_mask, masks.compares
mask_mov, mask_sel = masks.mask_move, masks.mask_select
gather_mask, prefix_sum = compaction.squeeze, compaction.unsqueeze
copy, pair_reduce_sum = lanes.move, lanes.pair_reduce_elem
reduce_sum, reduce_max, reduce_min = (partial(lanes.reduce, kind=kind) for kind in ReduceType)
reduce_sum_with_data_block, reduce_max_with_data_block, reduce_min_with_data_block = (
    partial(lanes.reduce_data_block, kind=kind) for kind in ReduceType
)
