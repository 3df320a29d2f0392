"""Logarithms, the hyperbolic tangent and the error function."""

from __future__ import annotations

import math
from collections.abc import Sequence
from enum import Enum

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.enums import CMPMODE
from perfmodel.ascendc.library.elementwise import CountOrScratch, apply, constant, in_f32, math_call
from perfmodel.ascendc.local_tensor import LocalTensor
from perfmodel.ascendc.reg import MaskReg, RegTensor, SatMode
from perfmodel.ascendc.tensor_ops.accepted import as_scalar, check_local
from perfmodel.ascendc.tensor_ops.forms import Elementwise
from perfmodel.model.dtypes import float32, uint32

# Polynomials list their coefficients from the highest power down.
_TANH_FLAT_FROM = 8.8
_TANH_SERIES = (0.0157296831, -0.0523029624, 0.133152977, -0.333327681)
_TANH_SERIES_BELOW, _TANH_LARGEST = 0.55, 20
_ERF_FLAT_FROM = 3.92
_ERF_NUMERATOR = (0.053443748819, 7.5517016694, 101.62808918, 1393.8061484, 5063.7915060, 29639.384698)
_ERF_DENOMINATOR = (31.212858877, 398.56963806, 3023.1248150, 13243.365831, 26267.224157)
"""Its leading coefficient, which is 1, is left out."""
_ERF_FAR_FROM = 1.00296
_ERF_FAR = (0.000112198715, -0.0013275252, 0.008396535, -0.040246584, 0.15950431, 0.9129177, 0.62906003)
_ERF_NEAR = (8.4834945e-05, -0.00082130916, 0.005213489, -0.026868774, 0.11284005, -0.37612665, 0.12837915)
_SIGN_BIT = 1 << 31


class TanhAlgo(Enum):
    INTRINSIC = 0
    SUBSECTION_COMPENSATION = 1


class ErfAlgo(Enum):
    PADE_APPROXIMATION = 0
    SUBSECTION_POLYNOMIAL_APPROXIMATION = 1


def _scaled_log(dst: RegTensor, src: RegTensor, factor: float, mask: MaskReg) -> None:
    reg.log(dst, src, mask)
    reg.muls(dst, dst, factor, mask)


def _log2(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
    _scaled_log(dst, src, 1 / math.log(2), mask)


def _clip(values: RegTensor, limit: float, mask: MaskReg) -> None:
    reg.mins(values, values, limit, mask)
    reg.maxs(values, values, -limit, mask)


def _tanh_by_exp(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
    """(exp(2x) - 1) / (exp(2x) + 1), which loses its relative precision near zero. It overwrites `src`."""
    reg.muls(src, src, 2, mask)
    reg.exp(src, src, mask)
    reg.adds(dst, src, -1, mask)
    reg.adds(src, src, 1, mask)
    reg.div(dst, dst, src, mask)


def _tanh(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
    _clip(src, _TANH_FLAT_FROM, mask)
    _tanh_by_exp(dst, src, mask)


def _compensated_tanh(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
    """An odd polynomial takes over near zero."""
    square, series, magnitude, is_small = RegTensor(float32), RegTensor(float32), RegTensor(float32), MaskReg()
    low_coefficients = [constant(src, coefficient) for coefficient in _TANH_SERIES[2:]]
    reg.mul(square, src, src, mask)
    reg.muls(series, square, _TANH_SERIES[0], mask)
    reg.adds(series, series, _TANH_SERIES[1], mask)
    for coefficient in low_coefficients:
        reg.mul_dst_add(series, square, coefficient, mask)
    reg.mul(series, series, square, mask)
    reg.mul_dst_add(series, src, src, mask)
    reg.abs(magnitude, src, mask)
    reg.mins(src, src, _TANH_LARGEST, mask)
    _tanh_by_exp(dst, src, mask)
    reg.compares(is_small, magnitude, _TANH_SERIES_BELOW, mask, CMPMODE.LT)
    reg.select(dst, series, dst, is_small)


def _horner(total: RegTensor, x: RegTensor, coefficients: Sequence[float], mask: MaskReg) -> None:
    for coefficient in coefficients:
        reg.mul(total, total, x, mask)
        reg.adds(total, total, coefficient, mask)


def _rational_erf(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
    square, numerator = RegTensor(float32), RegTensor(float32)
    _clip(src, _ERF_FLAT_FROM, mask)
    reg.mul(square, src, src, mask)
    reg.muls(numerator, square, _ERF_NUMERATOR[0], mask)
    reg.adds(numerator, numerator, _ERF_NUMERATOR[1], mask)
    _horner(numerator, square, _ERF_NUMERATOR[2:], mask)
    reg.mul(numerator, numerator, src, mask)
    reg.adds(dst, square, _ERF_DENOMINATOR[0], mask)
    _horner(dst, square, _ERF_DENOMINATOR[1:], mask)
    reg.div(dst, numerator, dst, mask)


def _piecewise_erf(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
    """Near zero, x + x P(x^2). Further out, 1 - 2^(-|x| - |x| Q(|x|)) with the sign of x."""
    magnitude, variable, term, is_far = RegTensor(float32), RegTensor(float32), RegTensor(float32), MaskReg()
    reg.abs(magnitude, src, mask)
    reg.compare(is_far, magnitude, constant(src, _ERF_FAR_FROM, mask), mask, CMPMODE.GE)
    reg.mul(variable, src, src, mask)
    reg.select(variable, magnitude, variable, is_far)
    for position, (far, near) in enumerate(zip(_ERF_FAR, _ERF_NEAR, strict=True)):
        reg.select(term if position else dst, constant(src, far, mask), constant(src, near, mask), is_far)
        if position:
            reg.mul_dst_add(dst, variable, term, mask)
    reg.neg(term, magnitude, mask)
    reg.select(term, term, src, is_far)
    reg.mul_dst_add(dst, term, term, mask)

    reg.log(term, constant(src, 2, mask), mask)
    reg.mul(term, dst, term, mask)
    reg.exp(term, term, mask)
    reg.sub(term, constant(src, 1, mask), term, mask)
    bits = src.view(uint32)
    reg.and_(bits, bits, constant(bits, _SIGN_BIT, mask), mask)
    reg.or_(bits, bits, term.view(uint32), mask)
    reg.select(dst, src, dst, is_far)


log = math_call(Elementwise("log", reg.log, 1))
log2 = math_call(in_f32("log2", _log2, saturation=SatMode.SAT))

_LOG10 = in_f32("log10", _scaled_log, saturation=SatMode.SAT)
_TANH = {TanhAlgo.INTRINSIC: in_f32("tanh", _tanh), TanhAlgo.SUBSECTION_COMPENSATION: in_f32("tanh", _compensated_tanh)}
_ERF = {
    ErfAlgo.PADE_APPROXIMATION: in_f32("erf", _rational_erf),
    ErfAlgo.SUBSECTION_POLYNOMIAL_APPROXIMATION: in_f32("erf", _piecewise_erf),
}


def log10(
    dst: LocalTensor,
    src: LocalTensor,
    count: CountOrScratch = None,
    temp_buffer: CountOrScratch = None,
    is_reuse_source: bool = False,
) -> None:
    """The vendor rounds 1 / ln 10 to the data's type before use, which costs f16 results up to 1 ulp."""
    check_local("log10", src)
    apply(_LOG10, (dst, src), count, temp_buffer, as_scalar("log10", float(src.dtype(1 / math.log(10)))))


def tanh(
    dst: LocalTensor,
    src: LocalTensor,
    count: CountOrScratch = None,
    temp_buffer: CountOrScratch = None,
    is_reuse_source: bool = False,
    *,
    algo: TanhAlgo = TanhAlgo.INTRINSIC,
) -> None:
    """The default algorithm has a small absolute error. The other also has a small relative error near zero."""
    apply(_TANH[TanhAlgo(algo)], (dst, src), count, temp_buffer)


def erf(
    dst: LocalTensor,
    src: LocalTensor,
    count: CountOrScratch = None,
    temp_buffer: CountOrScratch = None,
    is_reuse_source: bool = False,
    *,
    algo: ErfAlgo = ErfAlgo.PADE_APPROXIMATION,
) -> None:
    """The default algorithm is a rational function. The other is slower and more precise."""
    apply(_ERF[ErfAlgo(algo)], (dst, src), count, temp_buffer)
