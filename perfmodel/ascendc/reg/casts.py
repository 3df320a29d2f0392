"""Calls whose result has another type than their sources."""

from __future__ import annotations

from typing import Any

from perfmodel.ascendc.arguments import unsupported
from perfmodel.ascendc.enums import RoundMode
from perfmodel.ascendc.reg.emit import arithmetic_saturates, common_type, control_bit, emit
from perfmodel.ascendc.reg.enums import CastTrait, MaskMergeMode, RegLayout, SatMode
from perfmodel.ascendc.reg.registers import MaskReg, RegTensor
from perfmodel.engine.record.modes import CAST_WRAPS, FLOATS_OVERFLOW, FP8_KEEPS_NAN, GLOBAL_SATURATION
from perfmodel.engine.vector.table.casts import CASTS, lane_sizes
from perfmodel.model.dtypes import DType, bfloat16, float8_e8m0, float16, float32, hifloat8, uint8, uint16

_DEFAULT_TRAIT = CastTrait()


def cast(dst: RegTensor, src: RegTensor, mask: MaskReg, trait: CastTrait = _DEFAULT_TRAIT) -> None:
    """Converts as many elements as the wider type has lanes. The layout picks the narrow type's lanes."""
    result, source = common_type("cast", dst), common_type("cast", src)
    roundings = CASTS.get((source.name, result.name))
    if roundings is None:
        targets = ", ".join(to for start, to in CASTS if start == source.name) or "nothing"
        raise unsupported(f"there is no cast from {source} to {result}; {source} converts to {targets}")
    if trait.mrg_mode is MaskMergeMode.MERGING:
        converted = RegTensor(result, dst.trait)
        cast(converted, src, mask, trait._replace(mrg_mode=MaskMergeMode.ZEROING))
        emit("merge", result, (dst,), (dst, converted), mask)
        return
    if trait.round_mode is RoundMode.CAST_NONE and (source, result) == (float32, bfloat16):
        raise unsupported("the cast from f32 to bf16 needs a rounding mode, not CAST_NONE; use CAST_RINT")
    unstated = trait.round_mode in (RoundMode.CAST_NONE, RoundMode.UNKNOWN)
    rounding = "rint" if unstated or not roundings else trait.round_mode.value
    if roundings and rounding not in roundings:
        raise unsupported(f"the cast from {source} to {result} rounds by {', '.join(roundings)}, not {rounding}")
    # The library has no instruction for e8m0. It converts by integer operations, which overwrite the source.
    overwrites_source = float8_e8m0 in (source, result)
    converted = RegTensor(result) if overwrites_source else dst
    emit(
        "cast",
        result,
        (converted,),
        (src,),
        mask,
        source_dtype=source,
        mode=rounding,
        saturate=_saturates(source, result, trait.sat_mode),
        keep_nan=result.is_float and result.size == 1 and control_bit(FP8_KEEPS_NAN),
        part=0 if dst.high or src.high else _layout(source, result, trait.layout_mode),
    )
    if overwrites_source:
        _leave_exponents(src, mask, trait.layout_mode)
        dst.assign(converted)


def _leave_exponents(src: RegTensor, mask: MaskReg, layout: RegLayout) -> None:
    """Turns the source of a cast to or from e8m0 into its exponents as u16, with zero in inactive lanes."""
    exponents = src.view(uint16)
    if src.dtype is float8_e8m0:
        cast(exponents, src.view(uint8), mask, CastTrait(layout))
    else:
        emit("shift_lefts", uint16, (exponents,), (exponents,), mask, scalar=1)
        emit("shift_rights", uint16, (exponents,), (exponents,), mask, scalar=8)


def exp_sub(
    dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, layout: RegLayout = RegLayout.ZERO
) -> None:
    """exp(src0 - src1) as f32. For f16 sources, `layout` picks the even or the odd lanes."""
    source = common_type("exp_sub", src0, src1)
    if source not in (float16, float32):
        raise unsupported(f"reg.exp_sub takes f16 or f32, not {source}")
    part = _layout(source, float32, layout)
    emit("exp_sub", common_type("exp_sub", dst), (dst,), (src0, src1), mask, source_dtype=source, part=part)


def muls_cast(dst: RegTensor, src: RegTensor, scalar: Any, mask: MaskReg, layout: RegLayout = RegLayout.ZERO) -> None:
    """src * scalar, from f32 to f16, rounding ties away from zero."""
    if common_type("muls_cast", src) is not float32:
        raise unsupported(f"reg.muls_cast takes f32, not {src.dtype}")
    emit(
        "muls_cast",
        common_type("muls_cast", dst),
        (dst,),
        (src,),
        mask,
        scalar=scalar,
        source_dtype=float32,
        saturate=arithmetic_saturates(float16),
        part=_layout(float32, float16, layout),
    )


def _layout(source: DType, result: DType, layout: RegLayout) -> int:
    sizes = lane_sizes(source, result)
    ratio = max(sizes) // min(sizes)
    if 1 < ratio <= layout.value:
        raise unsupported(f"layout {layout.name} does not exist between {source} and {result}")
    return max(layout.value, 0) if ratio > 1 else 0


def _saturates(source: DType, result: DType, asked: SatMode) -> bool:
    can_overflow = result is hifloat8 or (source in (float32, bfloat16) and result is not float32)
    if result.is_float and not can_overflow:
        return False
    if not control_bit(GLOBAL_SATURATION):
        return asked is SatMode.SAT
    return not control_bit(FLOATS_OVERFLOW if result.is_float else CAST_WRAPS)
