"""`cast_deq`: scaling integers on their way to a narrower type."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.arguments import unsupported
from perfmodel.ascendc.enums import CMPMODE, RoundMode
from perfmodel.ascendc.functions import RunTime, vector_function
from perfmodel.ascendc.local_tensor import LocalTensor, Pointer
from perfmodel.ascendc.reg import MaskReg, RegTensor
from perfmodel.ascendc.tensor_ops.accepted import check_local, check_types
from perfmodel.ascendc.tensor_ops.conversions import cast
from perfmodel.ascendc.tensor_ops.operands import DENSE, Strides, check_dst_stride, either_form, form_of
from perfmodel.ascendc.tensor_ops.params import UnaryRepeatParams, strides_of
from perfmodel.ascendc.tensor_ops.repeats import MaskArgument, Repeats, count_or_mask, repeat_masks
from perfmodel.engine.record.core import scalar_core
from perfmodel.model.dtypes import float16, float32, int8, int16, int32, uint8, uint16, uint32, uint64
from perfmodel.model.symbolic import apply

_TABLE_ENTRIES = 16
_SCALE_BITS = 0xFFFFE000
"""Only this much of a scale's f32 counts."""
_OFFSET_SHIFT, _OFFSET_BITS, _SIGNED_SHIFT = 37, 9, 46
"""Where the rest lies in the word that holds a scale."""


class VdeqInfo(NamedTuple):
    """For each of the 16 elements of a block: its scale, its offset, and whether its result is signed."""

    scale: Sequence[float]
    offset: Sequence[int]
    sign_mode: Sequence[bool]


def set_deq_scale(scale: Any, offset: int | VdeqInfo | None = None, sign_mode: bool | None = None) -> None:
    """A scale by itself is rounded to f16, and serves every call that goes from i32 to f16.

    With an offset and a sign mode, it serves `cast_deq` from i16. So does a tensor, which a `VdeqInfo` fills.
    """
    modes = scalar_core().modes
    if offset is None and sign_mode is None:
        if isinstance(scale, LocalTensor):
            modes.deq_parameters = scale.reinterpret_cast(uint64)
        else:
            modes.deq_scale = float16(scale)
    elif isinstance(scale, LocalTensor) and isinstance(offset, VdeqInfo):
        if any(len(column) != _TABLE_ENTRIES for column in offset):
            raise TypeError(f"each list of a VdeqInfo has {_TABLE_ENTRIES} entries")
        modes.deq_parameters = table = scale.reinterpret_cast(uint64)
        for position, entry in enumerate(zip(*offset, strict=True)):
            table.set_value(position, apply(parameter_word, *entry))
    elif offset is None or sign_mode is None or isinstance(scale, LocalTensor):
        raise TypeError("set_deq_scale takes (scale), (scale, offset, sign_mode) or (tensor, VdeqInfo)")
    else:
        modes.deq_parameters = apply(parameter_word, scale, offset, sign_mode)


def parameter_word(scale: float, offset: int, is_signed: bool) -> int:
    field = int(offset) % (1 << _OFFSET_BITS)
    return float32.bits_of(scale) | field << _OFFSET_SHIFT | bool(is_signed) << _SIGNED_SHIFT


def cast_deq(
    dst: LocalTensor,
    src: LocalTensor,
    count: MaskArgument | None = None,
    repeat_times: int | None = None,
    repeat_params: UnaryRepeatParams | None = None,
    is_set_mask: bool = True,
    *,
    mask: MaskArgument | None = None,
    is_vec_deq: bool = True,
    half_block: bool = True,
) -> None:
    """From i16, each block of src fills the upper half of a block of dst, or without `half_block`, the lower half.

    `is_vec_deq` says that `set_deq_scale` was given a tensor. By count, it zeroes the rest of each register.
    """
    name, core = "cast_deq", scalar_core()
    check_local(name, dst, src)
    check_types(core, name, form_of(repeat_times), dst, src)
    if src.dtype is int32:
        cast(dst, src, RoundMode.CAST_NONE, count, repeat_times, repeat_params, is_set_mask, mask=mask)
        return
    parameters = core.modes.deq_parameters
    if parameters is None or isinstance(parameters, LocalTensor) != bool(is_vec_deq):
        wanted = "a tensor and a VdeqInfo" if is_vec_deq else "a scale, an offset and a sign mode"
        raise unsupported(f"{name} with is_vec_deq={bool(is_vec_deq)} is undefined until set_deq_scale gets {wanted}")
    amount, results = count_or_mask(name, count, mask, repeat_times), dst.reinterpret_cast(int16)
    repeats = either_form(core, name, int16, amount, repeat_times, is_set_mask)
    strides = Strides() * 2 if repeat_times is None else strides_of(name, repeat_params, 1)
    check_dst_stride(name, strides[0])
    Strides(*strides[:2]).check(name, results, repeats)
    Strides(*strides[2:]).check(name, src, repeats)
    if repeats.times:
        given = parameters if is_vec_deq else RunTime(parameters)
        _dequantise.issue(name, (dst.reinterpret_cast(uint8), src, given, int(half_block), *repeats, *strides))


cast_dequant = cast_deq


@vector_function
def _dequantise(dst: Pointer, src: Pointer, parameters: Any, is_upper: int, *layout: Any) -> None:
    """`layout` holds the repeats, and then the two strides of dst and of src."""
    to, source, every_byte = Strides(*layout[3:5]), Strides(*layout[5:]), reg.create_mask(uint8)
    scales, offsets, is_signed = _per_lane(parameters, every_byte)
    order, data, marks, chosen = _halves_apart(every_byte), RegTensor(int16), RegTensor(uint16), MaskReg()
    for repeat, (mask,) in repeat_masks(Repeats(*layout[:3]), 2):
        source.load(data, src, repeat, mask)
        result = _in_bytes(_scaled(data, scales, offsets, mask), is_signed, mask).view(uint16)
        reg.shift_lefts(result, result, 8 * is_upper, mask)
        reg.gather(result.view(uint8), result.view(uint8), order)
        if to.block != DENSE:
            reg.duplicate(marks, 1 << 8 * is_upper, mask)
            reg.gather(marks.view(uint8), marks.view(uint8), order)
            reg.compares(chosen, marks.view(uint8), 0, every_byte, CMPMODE.NE)
        to.store(dst, result.view(uint8), repeat, every_byte if to.block == DENSE else chosen)


def _per_lane(parameters: Any, every_byte: MaskReg) -> tuple[list[RegTensor], RegTensor, MaskReg]:
    """The scales of the even and of the odd lanes, each lane's offset, and which lanes are signed."""
    scales, rest, kept = [RegTensor(uint32), RegTensor(uint32)], RegTensor(uint16), RegTensor(uint32)
    if isinstance(parameters, Pointer):
        for parity, scale in enumerate(scales):
            reg.gather(scale, parameters.reinterpret_cast(uint32), _cycle(uint32, 8, 4, 2 * parity), every_byte)
        reg.gather(rest, parameters.reinterpret_cast(uint16), _cycle(uint16, _TABLE_ENTRIES, 4, 2), every_byte)
    else:
        for scale in scales:
            reg.duplicate(scale, parameters % (1 << 32))
        reg.duplicate(rest, parameters >> 32)
    reg.duplicate(kept, _SCALE_BITS)
    for scale in scales:
        reg.and_(scale, scale, kept, every_byte)
    offsets, is_signed, unused_bits = RegTensor(int16), MaskReg(), 16 - _OFFSET_BITS
    reg.compares(is_signed, rest, 1 << _SIGNED_SHIFT - 32, every_byte, CMPMODE.GE)
    reg.shift_lefts(offsets, rest.view(int16), unused_bits - (_OFFSET_SHIFT - 32), every_byte)
    # The vendor's library extends the sign of a table's offsets only.
    extended = offsets if isinstance(parameters, Pointer) else offsets.view(uint16)
    reg.shift_rights(extended, extended, unused_bits, every_byte)
    return [scale.view(float32) for scale in scales], offsets, is_signed


def _cycle(dtype: Any, period: int, step: int, first: int) -> RegTensor:
    """Lane i is first + i % period * step."""
    lanes, last, every_byte = RegTensor(dtype), RegTensor(dtype), reg.create_mask(uint8)
    reg.arange(lanes.view(int32 if dtype is uint32 else int16), 0)
    reg.duplicate(last, period - 1)
    reg.and_(lanes, lanes, last, every_byte)
    reg.muls(lanes, lanes, step, every_byte)
    reg.adds(lanes, lanes, first, every_byte)
    return lanes


def _scaled(data: RegTensor, scales: Sequence[RegTensor], offsets: RegTensor, mask: MaskReg) -> RegTensor:
    """The product is rounded and clamped to nine bits before the offset is added."""
    halves, wide, result = [RegTensor(int16), RegTensor(int16)], RegTensor(float32), RegTensor(int16)
    for half, scale, layout in zip(halves, scales, (reg.RegLayout.ZERO, reg.RegLayout.ONE), strict=True):
        reg.cast(wide, data, mask, reg.CastTrait(layout))
        reg.mul(wide, wide, scale, every_word := reg.create_mask(uint32))
        reg.cast(half, wide, every_word, reg.CastTrait(layout, reg.SatMode.SAT, round_mode=RoundMode.CAST_RINT))
    reg.or_(result, halves[0], halves[1], mask)
    reg.maxs(result, result, -256, mask)
    reg.mins(result, result, 255, mask)
    reg.add(result, result, offsets, mask)
    return result


def _in_bytes(numbers: RegTensor, is_signed: MaskReg, mask: MaskReg) -> RegTensor:
    """Saturates each to i8 or u8, in the low byte of its lane."""
    signed, unsigned, halves = RegTensor(int8), RegTensor(uint8), RegTensor(float16)
    trait = reg.CastTrait(reg.RegLayout.ZERO, reg.SatMode.SAT, round_mode=RoundMode.CAST_RINT)
    reg.cast(halves, numbers, mask, trait)
    reg.cast(signed, halves, mask, trait)
    reg.cast(unsigned, numbers, mask, trait)
    reg.select(numbers, signed.view(int16), unsigned.view(int16), is_signed)
    return numbers


def _halves_apart(every_byte: MaskReg) -> RegTensor:
    """The byte indices that bring each block's even bytes to its lower half, and its odd ones to its upper half."""
    places, order = RegTensor(uint8), RegTensor(uint8)
    reg.arange(places.view(int8), 0)
    reg.duplicate(order, 0)
    for bits, shift, distance in ((0xE0, reg.shift_lefts, 0), (0x0F, reg.shift_lefts, 1), (0x10, reg.shift_rights, 4)):
        reg.duplicate(part := RegTensor(uint8), bits)
        reg.and_(part, part, places, every_byte)
        shift(part, part, distance, every_byte)
        reg.or_(order, order, part, every_byte)
    return order
