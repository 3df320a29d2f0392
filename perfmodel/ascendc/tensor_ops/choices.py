"""Comparisons that store a bit for each element, least significant first, and selection by such bits."""

from __future__ import annotations

from typing import Any

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.arguments import field_value, unsupported
from perfmodel.ascendc.enums import CMPMODE
from perfmodel.ascendc.functions import RunTime
from perfmodel.ascendc.local_tensor import LocalTensor, Pointer
from perfmodel.ascendc.tensor_ops.accepted import check_local, check_types, scalar_operand, scalar_position
from perfmodel.ascendc.tensor_ops.doubles import compare_doubles
from perfmodel.ascendc.tensor_ops.instructions import instruction, operand
from perfmodel.ascendc.tensor_ops.operands import (
    Strides,
    check_dst_stride,
    either_form,
    form_of,
    register_for,
    scalar_register,
)
from perfmodel.ascendc.tensor_ops.params import BinaryRepeatParams, SelMode, UnaryRepeatParams, strides_of
from perfmodel.ascendc.tensor_ops.repeats import (
    LANES,
    TOTAL,
    MaskArgument,
    Repeats,
    count_or_mask,
    counted,
    is_bit_mask,
    lanes_of,
    mask_bytes,
    repeat_masks,
    store_bit_mask,
    warn_of_ignored_stored_mask,
)
from perfmodel.ascendc.tensor_ops.scratch import fill_scratch
from perfmodel.ascendc.tensor_ops.tails import counted_function
from perfmodel.engine.record.core import Core, scalar_core
from perfmodel.engine.source import here
from perfmodel.model.dtypes import UNSIGNED, DType, float64, uint8, uint32

_SPREAD = {1: reg.MaskDist.DIST_NORM, 2: reg.MaskDist.DIST_US, 4: reg.MaskDist.DIST_B32}
_MIRRORED = {CMPMODE.LT: CMPMODE.GT, CMPMODE.GT: CMPMODE.LT, CMPMODE.LE: CMPMODE.GE, CMPMODE.GE: CMPMODE.LE}
"""The comparison that gives the same answer when its operands change places."""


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
    amount = count_or_mask("compare", count, mask, repeat_times, repeat_params is not None)
    strides = Strides() * 2 if repeat_times is None else strides_of("compare", repeat_params, 2)[2:]
    core = scalar_core()
    check_local("compare", src0, src1)
    heeds_stored_mask = is_bit_mask(amount) and core.modes.counter_mode_site is None
    if not (is_set_mask or heeds_stored_mask or repeat_times is None or core.by_repeats):
        warn_of_ignored_stored_mask(core, "compare", amount, lanes_of(src0.dtype))
        is_set_mask = True
    _compare("compare", dst, (src0, src1), src1, cmp_mode, amount, repeat_times, strides, is_set_mask)


def compare_scalar(
    dst: LocalTensor,
    src0: Any,
    src1_scalar: Any,
    cmp_mode: CMPMODE,
    count: MaskArgument | None = None,
    repeat_times: int | None = None,
    repeat_params: UnaryRepeatParams | None = None,
    is_set_mask: bool = True,
    *,
    mask: MaskArgument | None = None,
    scalar_tensor_index: int = 1,
) -> None:
    """Either source may be the scalar. Of two tensors, the one at `scalar_tensor_index` gives its first element."""
    name = "compare_scalar"
    amount = count_or_mask(name, count, mask, repeat_times, repeat_params is not None)
    strides = Strides() if repeat_times is None else strides_of(name, repeat_params, 1)[2:]
    if scalar_position(name, src0, src1_scalar, scalar_tensor_index) == 0:
        src0, src1_scalar, cmp_mode = src1_scalar, src0, _MIRRORED.get(cmp_mode, cmp_mode)
    check_local(name, src0)
    scalar = scalar_operand(name, src1_scalar, src0.dtype)
    _compare(name, dst, (src0,), scalar, cmp_mode, amount, repeat_times, strides, is_set_mask)


compares = compare_scalar


def _compare(
    name: str,
    dst: LocalTensor,
    sources: tuple[LocalTensor, ...],
    other: LocalTensor | RunTime,
    mode: CMPMODE,
    amount: MaskArgument,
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
    if core.by_repeats:
        repeats = _whole_repeats(core, name, sources[0].dtype, amount, repeat_times)
        if not sources[0].dtype.is_float and mode is not CMPMODE.EQ:
            message = f"{name} on {sources[0].dtype} always tests for equality on this device, and ignores {mode.name}"
            core.warn("ignored_argument", message, here())
            mode = CMPMODE.EQ
    else:
        repeats = either_form(core, name, sources[0].dtype, amount, repeat_times, is_set_mask)
    issue_comparison(name, dst, sources, other, mode, repeats, strides)


def _whole_repeats(core: Core, name: str, dtype: DType, amount: MaskArgument, repeat_times: int | None) -> Repeats:
    """On a chip that works by repeats, a comparison neither sets a mask nor heeds one, unless that is a count."""
    lanes = lanes_of(dtype)
    if core.modes.counter_mode_site is not None:
        return counted(core.modes.vector_mask & 0xFFFFFFFF, lanes)
    if repeat_times is not None:
        return Repeats(field_value("repeat_times", repeat_times, 8), LANES, lanes)
    times, rest = divmod(field_value("count", amount, 31), lanes)
    if rest:
        message = f"{name} on this device compares only whole repeats of {lanes}, and so leaves out the last {rest}"
        core.warn("ignored_argument", message, here())
    return Repeats(times, LANES, lanes)


def issue_comparison(
    name: str,
    dst: LocalTensor,
    sources: tuple[LocalTensor, ...],
    other: LocalTensor | RunTime,
    mode: CMPMODE,
    repeats: Repeats,
    strides: tuple[int, ...],
) -> None:
    # A chip that works by repeats reads them whole, and kernels ignore the bits for what lies behind their tensors.
    needed = repeats._replace(value=1) if scalar_core().by_repeats and repeats.kind == LANES else repeats
    for index, source in enumerate(sources):
        Strides(*strides[2 * index : 2 * index + 2]).check(name, source, needed)
    dst.check_span(name, repeats.times * lanes_of(sources[0].dtype) // 8)
    if repeats.times:
        _store_bits.issue(name, (dst, sources[0], other, mode.value, *repeats, *strides))


@counted_function(repeats_at=4)
def _store_bits(dst: Pointer, src0: Pointer, other: Any, mode: str, *layout: Any) -> None:
    """`layout` holds the repeats, and then the two strides of each source that is not a scalar."""
    repeats, size, other_strides = Repeats(*layout[:3]), mask_bytes(src0.dtype), layout[5:]
    left, right, bits = register_for(src0.dtype), register_for(src0.dtype), reg.MaskReg()
    is_double = src0.dtype is float64
    if (isinstance(other, Pointer) or is_double) and not other_strides:
        right = scalar_register(other, src0.dtype)
    cursor, carry = reg.Cursor(dst.reinterpret_cast(UNSIGNED[size])), reg.UnalignReg()
    others = [operand(other, repeats, *other_strides)] if other_strides else []
    instruction("compare", src0.dtype, repeats.times, None, operand(src0, repeats, *layout[3:5]), *others)
    for repeat, (mask,) in repeat_masks(repeats, size):
        Strides(*layout[3:5]).load(left, src0, repeat, mask)
        if other_strides:
            Strides(*other_strides).load(right, other, repeat, mask)
        if isinstance(other, Pointer) or is_double:
            (compare_doubles if is_double else reg.compare)(bits, left, right, mask, CMPMODE(mode))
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
    scalar_tensor_index: int | None = None,
) -> None:
    """src0 where an element's bit is set, and src1 elsewhere.

    Either source may be a scalar, and the source at `scalar_tensor_index` stands for its first element. With two
    whole tensors, `VSEL_CMPMASK_SPR` uses the first repeat's bits for every repeat. The device ignores `is_set_mask`.
    """
    name, core, sources = "select", scalar_core(), [src0, src1]
    if type(sel_mode) is not SelMode:
        raise TypeError(f"the sel_mode of select is a SelMode, not {type(sel_mode).__name__}")
    scalar_at = _scalar_of_select(src0, src1, sel_mode, scalar_tensor_index)
    amount = count_or_mask(name, count, mask, repeat_times, repeat_params is not None)
    check_local(name, sel_mask)
    check_types(core, name, form_of(repeat_times), dst, *(sources[at] for at in (0, 1) if at != scalar_at))
    lanes = lanes_of(dst.dtype)
    if repeat_times is not None:
        if not is_set_mask:
            warn_of_ignored_stored_mask(core, name, amount, lanes)
        store_bit_mask(core, name, amount)
    repeats = either_form(core, name, dst.dtype, amount, repeat_times)
    strides = Strides() * 3 if repeat_times is None else strides_of(name, repeat_params, 2)
    reuses = sel_mode is SelMode.VSEL_CMPMASK_SPR and scalar_at is None
    if core.by_repeats:
        if not reuses:
            fill_scratch(name, *((uint32, sel_mask.address) if scalar_at is None else (dst.dtype, sources[scalar_at])))
        core.vector_barriers.add(name, here())
    issue_selection(dst, sel_mask, sources, scalar_at, repeats, strides, reuses=reuses)
    if repeat_times is None and scalar_at is None:
        core.vector_barriers.add(name, here())


def issue_selection(
    dst: LocalTensor,
    sel_mask: LocalTensor,
    sources: list[Any],
    scalar_at: int | None,
    repeats: Repeats,
    strides: tuple[int, ...],
    *,
    reuses: bool,
) -> None:
    """With `reuses`, every repeat takes the first repeat's bits."""
    name, lanes = "select", lanes_of(dst.dtype)
    check_dst_stride(name, strides[0])
    Strides(*strides[:2]).check(name, dst, repeats)
    for at, source in enumerate(sources):
        if at == scalar_at:
            sources[at] = scalar_operand(name, source, dst.dtype)
        else:
            Strides(*strides[2 * at + 2 : 2 * at + 4]).check(name, source, repeats)
    bits = repeats.value if repeats.kind == TOTAL else repeats.times * lanes
    sel_mask.check_span(name, -(-(min(bits, lanes) if reuses else bits) // 8))
    if repeats.times:
        _choose.issue(name, (dst, sel_mask, *sources, scalar_at, int(reuses), *repeats, *strides))


def _scalar_of_select(src0: Any, src1: Any, sel_mode: SelMode, scalar_tensor_index: int | None) -> int | None:
    """Which source is a scalar, if one is."""
    tensors = isinstance(src0, LocalTensor) + isinstance(src1, LocalTensor)
    if tensors == 2 and scalar_tensor_index is None:
        if sel_mode is SelMode.VSEL_TENSOR_SCALAR_MODE:
            raise unsupported(
                f"select in {sel_mode.name} cannot take 2 source tensors, unless scalar_tensor_index names the scalar"
            )
        return None
    if not tensors:
        raise unsupported("select needs a tensor for at least one of its sources")
    return scalar_position("select", src0, src1, 1 if scalar_tensor_index is None else scalar_tensor_index)


@counted_function(repeats_at=6)
def _choose(
    dst: Pointer, choices: Pointer, src0: Any, src1: Any, scalar_at: int | None, reuses: int, *layout: Any
) -> None:
    """`layout` holds the repeats, and then the two strides of dst, src0 and src1 in turn."""
    repeats, size, choices = Repeats(*layout[:3]), mask_bytes(dst.dtype), choices.reinterpret_cast(uint8)
    result, chosen, sources = register_for(dst.dtype), reg.MaskReg(), (src0, src1)
    registers = [register_for(dst.dtype), register_for(dst.dtype)]
    if scalar_at is not None:
        registers[scalar_at] = scalar_register(sources[scalar_at], dst.dtype)
    places = [
        operand(each, repeats, *layout[3 + 2 * at : 5 + 2 * at])
        for at, each in enumerate((dst, *sources))
        if at - 1 != scalar_at
    ]
    instruction("select", dst.dtype, repeats.times, *places)
    if reuses:
        reg.load_mask(chosen, choices, _SPREAD[size])
    for repeat, (mask,) in repeat_masks(repeats, size):
        if not reuses:
            reg.load_mask(chosen, choices + repeat * lanes_of(dst.dtype) // 8, _SPREAD[size])
        for at, source in enumerate(sources):
            if at != scalar_at:
                Strides(*layout[5 + 2 * at : 7 + 2 * at]).load(registers[at], source, repeat, mask)
        reg.select(result, registers[0], registers[1], chosen)
        Strides(*layout[3:5]).store(dst, result, repeat, mask)
