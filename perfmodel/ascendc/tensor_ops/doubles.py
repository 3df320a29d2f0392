"""Casts and comparisons of f64. The device has no instructions for that type, so they work on its bits."""

from __future__ import annotations

from typing import Any

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.enums import CMPMODE
from perfmodel.ascendc.reg import MaskReg, RegTensor
from perfmodel.engine.vector.table.casts import FIVE_ROUNDINGS
from perfmodel.model.dtypes import float64, int64, uint64

DOUBLE_CASTS = {
    ("f64", "f32"): FIVE_ROUNDINGS,
    ("f64", "bf16"): FIVE_ROUNDINGS,
    ("i64", "f64"): FIVE_ROUNDINGS,
    ("f64", "i32"): ("trunc",),
    ("f64", "i64"): ("trunc",),
}
"""The rounding modes of each (source, result)."""

_FRACTION_BITS, _BIAS, _NARROW_BIAS = 52, 1023, 127
_SIGN = 1 << 63
_INFINITY = 0x7FF << _FRACTION_BITS

_Operand = RegTensor | int


class _BitLanes:
    """Operations on u64 lanes under one mask. Each gives a new register."""

    def __init__(self, like: RegTensor, mask: MaskReg) -> None:
        self._trait, self.mask = like.trait, mask

    def __call__(self, call: Any, *operands: _Operand) -> RegTensor:
        result = RegTensor(uint64, self._trait)
        call(result, *operands, self.mask)
        return result

    def register(self, value: _Operand) -> RegTensor:
        if isinstance(value, RegTensor):
            return value
        result = RegTensor(uint64, self._trait)
        reg.duplicate(result, value)
        return result

    def masked(self, bits: RegTensor, kept: int) -> RegTensor:
        return self(reg.and_, bits, self.register(kept))

    def where(self, bits: RegTensor, mode: CMPMODE, limit: int) -> MaskReg:
        holds = MaskReg()
        reg.compares(holds, bits, limit, self.mask, mode)
        return holds

    def either(self, condition: MaskReg, if_set: _Operand, if_clear: _Operand) -> RegTensor:
        result = RegTensor(uint64, self._trait)
        reg.select(result, self.register(if_set), self.register(if_clear), condition)
        return result

    def negated_if(self, condition: MaskReg, bits: RegTensor) -> RegTensor:
        return self.either(condition, self(reg.sub, self.register(0), bits), bits)

    def shortened(self, magnitude: RegTensor, dropped: int, rounding: str, is_negative: MaskReg) -> RegTensor:
        """Without its lowest bits. Rounding adds what makes them carry, so the top bit must be clear."""
        half, all_ones = 1 << dropped - 1, (1 << dropped) - 1
        if rounding == "rint":
            is_odd = self.masked(self(reg.shift_rights, magnitude, dropped), 1)
            magnitude = self(reg.add, magnitude, self(reg.adds, is_odd, half - 1))
        elif rounding == "round":
            magnitude = self(reg.adds, magnitude, half)
        elif rounding != "trunc":
            away = (all_ones, 0) if rounding == "floor" else (0, all_ones)
            magnitude = self(reg.add, magnitude, self.either(is_negative, *away))
        return self(reg.shift_rights, magnitude, dropped)


def convert_double(dst: RegTensor, src: RegTensor, rounding: str, mask: MaskReg) -> None:
    """A result that is narrower than 64 bits lies in the low bytes of its source's lane."""
    do, bits = _BitLanes(src, mask), src.view(uint64)
    is_negative = do.where(bits, CMPMODE.GE, _SIGN)
    if dst.dtype is float64:
        result = _from_integer(do, bits, is_negative, rounding)
    elif dst.dtype.is_float:
        result = _to_float(do, do.masked(bits, _SIGN - 1), is_negative, rounding, 8 * dst.dtype.size)
    else:
        result = _to_integer(do, do.masked(bits, _SIGN - 1), is_negative, 8 * dst.dtype.size)
    dst.assign(result if dst.high else result.reg[0])


def _to_float(do: _BitLanes, magnitude: RegTensor, is_negative: MaskReg, rounding: str, width: int) -> RegTensor:
    """To f32 or bf16, which both have eight bits of exponent.

    As in the vendor's library, whatever the rounding, a number that is too large becomes infinite, and one whose
    exponent is too small becomes +0.
    """
    fraction_bits, smallest = width - 9, _BIAS - _NARROW_BIAS << _FRACTION_BITS
    infinity, rebiased = 0xFF << fraction_bits, do(reg.sub, magnitude, do.register(smallest))
    result = do(reg.mins, do.shortened(rebiased, _FRACTION_BITS - fraction_bits, rounding, is_negative), infinity)
    result = do(reg.or_, result, do.either(is_negative, 1 << width - 1, 0))
    result = do.either(do.where(magnitude, CMPMODE.LT, smallest), 0, result)
    return do.either(do.where(magnitude, CMPMODE.GT, _INFINITY), infinity + 1, result)


def _to_integer(do: _BitLanes, magnitude: RegTensor, is_negative: MaskReg, width: int) -> RegTensor:
    """It truncates and saturates, and NaN becomes zero."""
    exponent, whole = do(reg.shift_rights, magnitude, _FRACTION_BITS), do.register(_BIAS + _FRACTION_BITS)
    significand = do(reg.adds, do.masked(magnitude, (1 << _FRACTION_BITS) - 1), 1 << _FRACTION_BITS)
    # The shift that goes the wrong way has a count that wraps, and so gives zero.
    lowered = do(reg.shift_right, significand, do(reg.sub, whole, exponent))
    raised = do(reg.shift_left, significand, do(reg.sub, exponent, whole))
    result = do.negated_if(is_negative, do(reg.or_, lowered, raised))
    extreme = do.either(is_negative, 1 << width - 1, (1 << width - 1) - 1)
    result = do.either(do.where(exponent, CMPMODE.GE, _BIAS + width - 1), extreme, result)
    return do.either(do.where(magnitude, CMPMODE.GT, _INFINITY), 0, result)


def _from_integer(do: _BitLanes, bits: RegTensor, is_negative: MaskReg, rounding: str) -> RegTensor:
    """Moves the leading one up to bit 63 by a binary search, and lowers the exponent as far."""
    # Adding the significand will add its leading one to the exponent.
    magnitude, exponent = do.negated_if(is_negative, bits), do.register(_BIAS + 62)
    for distance in (32, 16, 8, 4, 2, 1):
        has_room = do.where(magnitude, CMPMODE.LT, 1 << 64 - distance)
        magnitude = do.either(has_room, do(reg.shift_lefts, magnitude, distance), magnitude)
        exponent = do.either(has_room, do(reg.adds, exponent, -distance), exponent)
    # The magnitude of an i64 has at most 63 significant bits, so halving it here loses none.
    significand = do.shortened(do(reg.shift_rights, magnitude, 1), 62 - _FRACTION_BITS, rounding, is_negative)
    result = do(reg.add, do(reg.shift_lefts, exponent, _FRACTION_BITS), significand)
    result = do(reg.or_, result, do.masked(bits, _SIGN))
    return do.either(do.where(bits, CMPMODE.EQ, 0), 0, result)


def compare_doubles(dst: MaskReg, src0: RegTensor, src1: RegTensor, mask: MaskReg, mode: CMPMODE) -> None:
    """Magnitudes with their signs are ordered as the numbers are, and make the two zeros equal."""
    do, keys, are_numbers = _BitLanes(src0, mask), [], mask
    for source in (src0, src1):
        magnitude = do.masked(source.view(uint64), _SIGN - 1)
        keys.append(do.negated_if(do.where(source.view(uint64), CMPMODE.GE, _SIGN), magnitude).view(int64))
        are_numbers = _BitLanes(source, are_numbers).where(magnitude, CMPMODE.LE, _INFINITY)
    reg.compare(dst, keys[0], keys[1], are_numbers, CMPMODE.EQ if mode is CMPMODE.NE else mode)
    if mode is CMPMODE.NE:
        reg.mask_not(dst, dst, mask)
