"""Calls that change the type of elements or round them."""

from __future__ import annotations

from functools import cache
from typing import Any

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.arguments import field_value, unsupported
from perfmodel.ascendc.enums import RoundMode
from perfmodel.ascendc.functions import RunTime
from perfmodel.ascendc.local_tensor import LocalTensor
from perfmodel.ascendc.reg import MaskReg, RegTensor
from perfmodel.ascendc.tensor_ops.accepted import check_local, check_types
from perfmodel.ascendc.tensor_ops.doubles import DOUBLE_CASTS, convert_double
from perfmodel.ascendc.tensor_ops.forms import Elementwise
from perfmodel.ascendc.tensor_ops.operands import form_of
from perfmodel.ascendc.tensor_ops.params import UnaryRepeatParams
from perfmodel.ascendc.tensor_ops.repeats import MaskArgument, count_or_mask
from perfmodel.ascendc.tensor_ops.signatures import binary
from perfmodel.engine.record.core import scalar_core
from perfmodel.engine.source import here
from perfmodel.engine.vector.table.casts import CASTS, FIVE_ROUNDINGS
from perfmodel.model.dtypes import DType, float16, float32, float64, int32
from perfmodel.model.errors import fault

_DEQ_SHIFT = 2.0**17
_ROUND_UNASKED = {("f32", "f16"), ("f16", "i8"), ("f16", "u8"), ("f16", "i4x2"), ("i16", "f16"), ("i32", "f32")}
"""The inexact casts for which the vendor's library takes CAST_NONE as CAST_RINT."""


def widened(src: RegTensor, dtype: DType, mask: MaskReg) -> RegTensor:
    if src.dtype is dtype:
        return src
    wide = RegTensor(dtype)
    reg.cast(wide, src, mask, reg.CastTrait(reg.RegLayout.ZERO))
    return wide


def convert(dst: RegTensor, src: RegTensor, rounding: str, mask: MaskReg) -> None:
    if dst.dtype is src.dtype:
        reg.truncate(dst, src, mask, RoundMode(rounding))
    else:
        reg.cast(dst, src, mask, reg.CastTrait(reg.RegLayout.ZERO, reg.SatMode.SAT, round_mode=RoundMode(rounding)))


def _scaled(src: RegTensor, scale: Any, mask: MaskReg) -> RegTensor:
    """i32 times the dequantisation scale, in f32."""
    result = RegTensor(float32)
    convert(result, src, "rint", mask)
    for factor in (1 / _DEQ_SHIFT, scale, _DEQ_SHIFT):
        reg.muls(result, result, factor, mask)
    return result


def _dequantise(dst: RegTensor, src: RegTensor, scale: Any, mask: MaskReg) -> None:
    trait = reg.CastTrait(reg.RegLayout.ZERO, reg.SatMode.NO_SAT, round_mode=RoundMode.CAST_RINT)
    reg.cast(dst, _scaled(src, scale, mask), mask, trait)


def _add_deq_relu(dst: RegTensor, src0: RegTensor, src1: RegTensor, scale: Any, mask: MaskReg) -> None:
    reg.add(src0, src0, src1, mask)
    result = _scaled(src0, scale, mask)
    reg.maxs(result, result, 0, mask)
    convert(dst, result, "rint", mask)


def _deq_scale() -> tuple[RunTime]:
    scale = scalar_core().modes.deq_scale
    if scale is None:
        raise unsupported(
            "i32 becomes f16 by way of a scale, "
            "which is undefined without a TPipe; call init_soc_state or set_deq_scale first"
        )
    return (RunTime(scale),)


add_deq_relu = binary("add_deq_relu", _add_deq_relu, state=_deq_scale)
"""dst = max((src0 + src1) * scale, 0), from i32 to f16."""
_cast = Elementwise("cast", convert, 1, fenced=False)
_scaling_cast = Elementwise("cast", _dequantise, 1, fenced=False, state=_deq_scale)
_double_cast = Elementwise("cast", convert_double, 1)
_truncate = Elementwise("truncate", convert, 1)


def cast(
    dst: LocalTensor,
    src: LocalTensor,
    round_mode: RoundMode,
    count: MaskArgument | None = None,
    repeat_times: int | None = None,
    repeat_params: UnaryRepeatParams | None = None,
    is_set_mask: bool = True,
    *,
    mask: MaskArgument | None = None,
) -> None:
    """From f32 to f32 it rounds to whole numbers; from i32 to f16 it applies `set_deq_scale`."""
    check_local("cast", dst, src)
    rounding, amount = _rounding("cast", round_mode), count_or_mask("cast", count, mask, repeat_times)
    if src.dtype.part and dst.dtype.part:
        check_types(scalar_core(), "cast", form_of(repeat_times), dst, src)
        parts = dst.reinterpret_cast(dst.dtype.part), src.reinterpret_cast(src.dtype.part)
        cast(*parts, round_mode, 2 * field_value("count", amount, 30))
        return
    if round_mode not in (offered := _round_modes(src.dtype, dst.dtype)):
        check_types(scalar_core(), "cast", form_of(repeat_times), dst, src)
        message = (
            f"the vendor's library has no cast from {src.dtype} to {dst.dtype} with {round_mode.name}, so on the "
            f"device this call leaves dst unwritten; use {' or '.join(mode.name for mode in offered)}"
        )
        raise fault("round_mode", message, here())
    if src.dtype is int32 and dst.dtype is float16:
        _scaling_cast((dst, src), (), amount, repeat_times, repeat_params, is_set_mask)
    elif float64 in (src.dtype, dst.dtype):
        _double_cast((dst, src), (rounding,), amount, repeat_times, repeat_params, is_set_mask)
    else:
        _cast((dst, src), (rounding,), amount, repeat_times, repeat_params, is_set_mask)


@cache
def _round_modes(source: DType, result: DType) -> tuple[RoundMode, ...]:
    """The modes for which the library's `Cast` does anything."""
    pair = source.name, result.name
    if pair == ("i32", "f16"):
        return tuple(map(RoundMode, (*FIVE_ROUNDINGS, "odd", "hybrid", "none")))
    roundings = FIVE_ROUNDINGS if source is result else (CASTS | DOUBLE_CASTS).get(pair, ())
    return tuple(map(RoundMode, roundings if roundings and pair not in _ROUND_UNASKED else (*roundings, "none")))


def truncate(dst: LocalTensor, src: LocalTensor, count: int, round_mode: RoundMode = RoundMode.CAST_RINT) -> None:
    """Rounds to whole numbers of the same type."""
    _truncate.by_count((dst, src), (_rounding("truncate", round_mode),), count)


def _rounding(name: str, round_mode: RoundMode) -> str:
    if type(round_mode) is not RoundMode:
        raise TypeError(f"the round_mode of {name} is a RoundMode, not {type(round_mode).__name__}")
    return round_mode._value_
