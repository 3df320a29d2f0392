"""Activation functions that are built on the sigmoid."""

from __future__ import annotations

import math
from typing import Any

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.library.elementwise import CountOrScratch, apply, in_f32, math_call
from perfmodel.ascendc.local_tensor import LocalTensor
from perfmodel.ascendc.reg import MaskReg, RegTensor
from perfmodel.ascendc.tensor_ops.accepted import as_scalar
from perfmodel.ascendc.tensor_ops.forms import Elementwise

_GELU_CUBIC, _GELU_SLOPE = 0.044715, math.sqrt(8 / math.pi)
_GEGLU_OFFSET, _GEGLU_SLOPE = 22.36386, -0.071354814
"""The same polynomial as gelu's, negated and with the cubic coefficient factored out."""


def _one_plus_exp(src: RegTensor, factor: Any, mask: MaskReg) -> RegTensor:
    """1 + exp(src * factor)."""
    result = RegTensor(src.dtype)
    reg.muls(result, src, factor, mask)
    reg.exp(result, result, mask)
    reg.adds(result, result, 1, mask)
    return result


def _sigmoid(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
    divisor = _one_plus_exp(src, -1, mask)
    reg.duplicate(dst, 1, mask)
    reg.div(dst, dst, divisor, mask)


def _swish(dst: RegTensor, src: RegTensor, negated_beta: Any, mask: MaskReg) -> None:
    reg.div(dst, src, _one_plus_exp(src, negated_beta, mask), mask)


def _silu(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
    _swish(dst, src, -1, mask)


def _gelu(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
    """The tanh approximation as x * sigmoid(y), arranged so that no exponential overflows."""
    y, scale = RegTensor(src.dtype), RegTensor(src.dtype)
    reg.mul(y, src, src, mask)
    reg.mul(y, y, src, mask)
    reg.muls(y, y, _GELU_CUBIC, mask)
    reg.add(y, y, src, mask)
    reg.muls(y, y, _GELU_SLOPE, mask)
    reg.mins(scale, y, 0, mask)
    reg.exp(scale, scale, mask)
    reg.abs(y, y, mask)
    reg.div(dst, src, _one_plus_exp(y, -1, mask), mask)
    reg.mul(dst, scale, dst, mask)


def _swiglu(dst: RegTensor, gate: RegTensor, src: RegTensor, negated_beta: Any, mask: MaskReg) -> None:
    _swish(dst, src, negated_beta, mask)
    reg.mul(dst, gate, dst, mask)


def _geglu(dst: RegTensor, gate: RegTensor, src: RegTensor, mask: MaskReg) -> None:
    reg.mul(dst, src, src, mask)
    reg.adds(dst, dst, _GEGLU_OFFSET, mask)
    reg.mul(dst, dst, src, mask)
    reg.div(dst, src, _one_plus_exp(dst, _GEGLU_SLOPE, mask), mask)
    reg.mul(dst, gate, dst, mask)


sigmoid = math_call(in_f32("sigmoid", _sigmoid))
silu = math_call(Elementwise("silu", _silu, 1))

_GELU, _GELU_IN_F32 = Elementwise("gelu", _gelu, 1), in_f32("gelu", _gelu)
_SWISH, _SWIGLU, _GEGLU = Elementwise("swish", _swish, 1), in_f32("swiglu", _swiglu, 2), in_f32("geglu", _geglu, 2)


def gelu(
    dst: LocalTensor,
    src: LocalTensor,
    count: CountOrScratch = None,
    temp_buffer: CountOrScratch = None,
    is_reuse_source: bool = False,
    *,
    high_precision: bool = False,
    high_performance: bool = False,
) -> None:
    """The tanh approximation. `high_precision` computes f16 data in f32; the 950 ignores `high_performance`."""
    apply(_GELU_IN_F32 if high_precision else _GELU, (dst, src), count, temp_buffer)


def swish(dst: LocalTensor, src: LocalTensor, count: int, scalar_value: Any, is_reuse_source: bool = False) -> None:
    """src * sigmoid(scalar_value * src), computed in the data's own type."""
    apply(_SWISH, (dst, src), count, None, as_scalar("swish", -scalar_value))


def swiglu(
    dst: LocalTensor,
    src0: LocalTensor,
    src1: LocalTensor,
    scalar_value: Any,
    count: CountOrScratch = None,
    temp_buffer: CountOrScratch = None,
    is_reuse_source: bool = False,
) -> None:
    """src0 * swish(src1), computed in f32."""
    apply(_SWIGLU, (dst, src0, src1), count, temp_buffer, as_scalar("swiglu", -scalar_value))


def geglu(
    dst: LocalTensor,
    src0: LocalTensor,
    src1: LocalTensor,
    count: CountOrScratch = None,
    temp_buffer: CountOrScratch = None,
    is_reuse_source: bool = False,
) -> None:
    """src0 * gelu(src1), computed in f32."""
    apply(_GEGLU, (dst, src0, src1), count, temp_buffer)
