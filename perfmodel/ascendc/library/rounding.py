"""Element-wise calls whose results are exact: rounding to whole numbers, signs and clamps."""

from __future__ import annotations

from functools import partial
from typing import Any

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.enums import CMPMODE, RoundMode
from perfmodel.ascendc.library.elementwise import MathCall, apply, constant, in_f32, math_call
from perfmodel.ascendc.local_tensor import LocalTensor
from perfmodel.ascendc.reg import MaskReg, RegTensor
from perfmodel.ascendc.tensor_ops.accepted import as_scalar
from perfmodel.ascendc.tensor_ops.forms import Elementwise


def _to_whole(name: str, mode: RoundMode) -> MathCall:
    return math_call(Elementwise(name, partial(reg.truncate, round_mode=mode), 1))


def _frac(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
    reg.truncate(dst, src, mask, RoundMode.CAST_TRUNC)
    reg.sub(dst, src, dst, mask)


def _sign(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
    negative, positive = MaskReg(), MaskReg()
    zero, one, minus_one = constant(dst, 0), constant(dst, 1), constant(dst, -1)
    reg.compares(negative, src, 0, mask, CMPMODE.LT)
    reg.compares(positive, src, 0, mask, CMPMODE.GT)
    reg.select(dst, minus_one, zero, negative)
    reg.select(dst, one, dst, positive)


floor = _to_whole("floor", RoundMode.CAST_FLOOR)
ceil = _to_whole("ceil", RoundMode.CAST_CEIL)
trunc = _to_whole("trunc", RoundMode.CAST_TRUNC)
rint = _to_whole("rint", RoundMode.CAST_RINT)
round = _to_whole("round", RoundMode.CAST_RINT)
"""Ties go to the even neighbour, unlike in C's `round`."""
frac = math_call(in_f32("frac", _frac))
sign = math_call(Elementwise("sign", _sign, 1))
"""The sign of NaN is 0."""

_CLAMP_MAX, _CLAMP_MIN = Elementwise("clamp_max", reg.mins, 1), Elementwise("clamp_min", reg.maxs, 1)


def clamp_max(
    dst: LocalTensor,
    src: LocalTensor,
    scalar: Any,
    count: int,
    temp_buffer: LocalTensor | None = None,
    is_reuse_source: bool = False,
) -> None:
    """Values above `scalar` become `scalar`."""
    apply(_CLAMP_MAX, (dst, src), count, temp_buffer, as_scalar("clamp_max", scalar))


def clamp_min(
    dst: LocalTensor,
    src: LocalTensor,
    scalar: Any,
    count: int,
    temp_buffer: LocalTensor | None = None,
    is_reuse_source: bool = False,
) -> None:
    """Values below `scalar` become `scalar`."""
    apply(_CLAMP_MIN, (dst, src), count, temp_buffer, as_scalar("clamp_min", scalar))
