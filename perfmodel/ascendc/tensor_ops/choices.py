"""Comparisons that store a bit for each element, least significant first, and selection by such bits."""

from __future__ import annotations

from typing import Any

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.arguments import unsupported
from perfmodel.ascendc.enums import CMPMODE
from perfmodel.ascendc.functions import RunTime, vector_function
from perfmodel.ascendc.local_tensor import LocalTensor, Pointer
from perfmodel.ascendc.tensor_ops.accepted import as_scalar, check_local, check_types
from perfmodel.ascendc.tensor_ops.operands import Strides, check_dst_stride, either_form, form_of, register_for
from perfmodel.ascendc.tensor_ops.params import BinaryRepeatParams, SelMode, UnaryRepeatParams, strides_of
from perfmodel.ascendc.tensor_ops.repeats import TOTAL, MaskArgument, Repeats, lanes_of, mask_bytes, repeat_masks
from perfmodel.engine.record.core import scalar_core
from perfmodel.model.dtypes import UNSIGNED, uint8

_SPREAD = {1: reg.MaskDist.DIST_NORM, 2: reg.MaskDist.DIST_US, 4: reg.MaskDist.DIST_B32}


def compare(
    dst: LocalTensor,
    src0: LocalTensor,
    src1: LocalTensor,
    cmp_mode: CMPMODE,
    count: MaskArgument | None = None,
    repeat_times: int | None = None,
    repeat_params: BinaryRepeatParams | None = None,
    is_set_mask: bool = True,
    *,
    mask: MaskArgument | None = None,
) -> None:
    """Every repeat stores a whole register's worth of bits, with 0 for inactive lanes."""
    if isinstance(src1, CMPMODE):
        raise unsupported("compare without a dst, into the compare register, is not modelled; give it a dst")
    strides = Strides() * 2 if repeat_times is None else strides_of("compare", repeat_params, 2)[2:]
    amount = count if mask is None else mask
    _compare("compare", dst, (src0, src1), src1, cmp_mode, amount, repeat_times, strides, is_set_mask)


def compare_scalar(
    dst: LocalTensor,
    src0: LocalTensor,
    src1_scalar: Any,
    cmp_mode: CMPMODE,
    count: MaskArgument | None = None,
    repeat_times: int | None = None,
    repeat_params: UnaryRepeatParams | None = None,
    is_set_mask: bool = True,
    *,
    mask: MaskArgument | None = None,
) -> None:
    name, amount = "compare_scalar", count if mask is None else mask
    strides = Strides() if repeat_times is None else strides_of(name, repeat_params, 1)[2:]
    _compare(name, dst, (src0,), as_scalar(name, src1_scalar), cmp_mode, amount, repeat_times, strides, is_set_mask)


compares = compare_scalar


def _compare(
    name: str,
    dst: LocalTensor,
    sources: tuple[LocalTensor, ...],
    other: LocalTensor | RunTime,
    mode: CMPMODE,
    amount: MaskArgument | None,
    repeat_times: int | None,
    strides: tuple[int, ...],
    is_set_mask: bool,
) -> None:
    core = scalar_core()
    check_local(name, dst)
    check_types(core, name, form_of(repeat_times), *sources)
    if dst.dtype.is_float or dst.dtype.size > 1:
        raise unsupported(f"{name} stores its bits in a tensor of u8 or i8, not {dst.dtype}")
    if type(mode) is not CMPMODE:
        raise TypeError(f"the cmp_mode of {name} is a CMPMODE, not {type(mode).__name__}")
    repeats = either_form(core, name, sources[0].dtype, amount, repeat_times, is_set_mask)
    for index, source in enumerate(sources):
        Strides(*strides[2 * index : 2 * index + 2]).check(name, source, repeats)
    dst.check_span(name, repeats.times * lanes_of(sources[0].dtype) // 8)
    if repeats.times:
        _store_bits.issue(name, (dst, sources[0], other, mode.value, *repeats, *strides))


@vector_function
def _store_bits(dst: Pointer, src0: Pointer, other: Any, mode: str, *layout: Any) -> None:
    repeats, size = Repeats(*layout[:3]), mask_bytes(src0.dtype)
    left, right, bits = register_for(src0.dtype), register_for(src0.dtype), reg.MaskReg()
    cursor, carry = reg.Cursor(dst.reinterpret_cast(UNSIGNED[size])), reg.UnalignReg()
    for repeat, (mask,) in repeat_masks(repeats, size):
        Strides(*layout[3:5]).load(left, src0, repeat, mask)
        if isinstance(other, Pointer):
            Strides(*layout[5:]).load(right, other, repeat, mask)
            reg.compare(bits, left, right, mask, CMPMODE(mode))
        else:
            reg.compares(bits, left, other, mask, CMPMODE(mode))
        if size == 1:
            reg.store_mask(dst + repeat * lanes_of(src0.dtype) // 8, bits)
        else:
            reg.store_unalign(cursor, bits, carry)
    if size > 1:
        reg.store_unalign_post(cursor, carry)


def select(
    dst: LocalTensor,
    sel_mask: LocalTensor,
    src0: Any,
    src1: Any,
    sel_mode: SelMode,
    count: MaskArgument | None = None,
    repeat_times: int | None = None,
    repeat_params: BinaryRepeatParams | None = None,
    is_set_mask: bool = True,
    *,
    mask: MaskArgument | None = None,
) -> None:
    """src0 where an element's bit is set, and src1 elsewhere. In the scalar mode, either one is a scalar.

    `VSEL_CMPMASK_SPR` uses the first repeat's bits for every repeat.
    """
    core, sources = scalar_core(), (src0, src1)
    if type(sel_mode) is not SelMode:
        raise unsupported(
            "select by the compare register is not modelled; pass (dst, sel_mask, src0, src1, sel_mode, ...)"
        )
    tensors = [source for source in sources if isinstance(source, LocalTensor)]
    if len(tensors) != (1 if sel_mode is SelMode.VSEL_TENSOR_SCALAR_MODE else 2):
        raise unsupported(f"select in {sel_mode.name} cannot take {len(tensors)} source tensors")
    check_local("select", sel_mask)
    check_types(core, "select", form_of(repeat_times), dst, *tensors)
    repeats = either_form(core, "select", dst.dtype, count if mask is None else mask, repeat_times, is_set_mask)
    strides = Strides() * 3 if repeat_times is None else strides_of("select", repeat_params, 2)
    check_dst_stride("select", strides[0])
    for index, operand in enumerate((dst, *sources)):
        if isinstance(operand, LocalTensor):
            Strides(*strides[2 * index : 2 * index + 2]).check("select", operand, repeats)
    reuses, lanes = sel_mode is SelMode.VSEL_CMPMASK_SPR, lanes_of(dst.dtype)
    bits = repeats.value if repeats.kind == TOTAL else repeats.times * lanes
    sel_mask.check_span("select", -(-(min(bits, lanes) if reuses else bits) // 8))
    if repeats.times:
        operands = [source if isinstance(source, LocalTensor) else RunTime(source) for source in sources]
        _choose.issue("select", (dst, sel_mask, *operands, int(reuses), *repeats, *strides))


@vector_function
def _choose(dst: Pointer, choices: Pointer, src0: Any, src1: Any, reuses: int, *layout: Any) -> None:
    repeats, size, choices = Repeats(*layout[:3]), mask_bytes(dst.dtype), choices.reinterpret_cast(uint8)
    result, chosen = register_for(dst.dtype), reg.MaskReg()
    operands = (
        (register_for(dst.dtype), src0, Strides(*layout[5:7])),
        (register_for(dst.dtype), src1, Strides(*layout[7:])),
    )
    for register, source, _ in operands:
        if not isinstance(source, Pointer):
            reg.duplicate(register, source)
    if reuses:
        reg.load_mask(chosen, choices, _SPREAD[size])
    for repeat, (mask,) in repeat_masks(repeats, size):
        if not reuses:
            reg.load_mask(chosen, choices + repeat * lanes_of(dst.dtype) // 8, _SPREAD[size])
        for register, source, strides in operands:
            if isinstance(source, Pointer):
                strides.load(register, source, repeat, mask)
        reg.select(result, operands[0][0], operands[1][0], chosen)
        Strides(*layout[3:5]).store(dst, result, repeat, mask)
