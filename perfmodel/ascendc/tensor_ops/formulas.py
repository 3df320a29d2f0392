"""The vendor's high-level functions that are short runs of vector instructions."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, Protocol

from perfmodel.ascendc import reg
from perfmodel.ascendc.local_tensor import LocalTensor
from perfmodel.ascendc.reg import MaskReg, RegTensor
from perfmodel.ascendc.tensor_ops.accepted import check_local
from perfmodel.ascendc.tensor_ops.conversions import convert, widened
from perfmodel.ascendc.tensor_ops.forms import Elementwise
from perfmodel.model.dtypes import DType, float32

_TANH_FLATTENS = 8.8


class Formula(Protocol):
    def __call__(
        self,
        dst: LocalTensor,
        src: LocalTensor,
        count: int | LocalTensor | None = ...,
        temp_buffer: LocalTensor | int | None = ...,
        is_reuse_source: bool = ...,
    ) -> None: ...


def _formula(name: str, compute: Callable[..., None], *, lane_bytes: int = 1) -> Formula:
    operation = Elementwise(name, compute, 1, lane_bytes=lane_bytes)

    def call(
        dst: LocalTensor,
        src: LocalTensor,
        count: Any = None,
        temp_buffer: Any = None,
        is_reuse_source: bool = False,
    ) -> None:
        """The count defaults to the source's length. The scratch tensor is unused; C++ has it before the count."""
        check_local(name, src)
        if isinstance(count, LocalTensor):
            count = temp_buffer
        operation.by_count((dst, src), (), src.get_size() if count is None else count)

    call.__name__ = call.__qualname__ = name
    return call


def _in_f32(name: str, compute: Callable[[RegTensor, RegTensor, MaskReg, DType], None]) -> Formula:
    """f16 data is widened, 64 elements at a time, and the result is narrowed. `compute` is told the data's type."""

    def converted(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
        result = dst if dst.dtype is float32 else RegTensor(float32)
        compute(result, widened(src, float32, mask), mask, dst.dtype)
        if result is not dst:
            convert(dst, result, "rint", mask)

    return _formula(name, converted, lane_bytes=4)


def _log2(dst: RegTensor, src: RegTensor, mask: MaskReg, dtype: DType) -> None:
    reg.log(dst, src, mask)
    reg.muls(dst, dst, 1 / math.log(2), mask)


def _log10(dst: RegTensor, src: RegTensor, mask: MaskReg, dtype: DType) -> None:
    """The vendor rounds the factor to the data's type before use, which costs f16 results up to 1 ulp."""
    reg.log(dst, src, mask)
    reg.muls(dst, dst, dtype(1 / math.log(10)), mask)


def _one_plus_exp_of_negative(src: RegTensor, mask: MaskReg) -> RegTensor:
    result = RegTensor(src.dtype)
    reg.muls(result, src, -1, mask)
    reg.exp(result, result, mask)
    reg.adds(result, result, 1, mask)
    return result


def _sigmoid(dst: RegTensor, src: RegTensor, mask: MaskReg, dtype: DType) -> None:
    divisor = _one_plus_exp_of_negative(src, mask)
    reg.duplicate(dst, 1, mask)
    reg.div(dst, dst, divisor, mask)


def _silu(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
    reg.div(dst, src, _one_plus_exp_of_negative(src, mask), mask)


def _gelu(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
    """The tanh approximation as x * sigmoid(y), arranged so that no exponential overflows."""
    y, scale = RegTensor(src.dtype), RegTensor(src.dtype)
    reg.mul(y, src, src, mask)
    reg.mul(y, y, src, mask)
    reg.muls(y, y, 0.044715, mask)
    reg.add(y, y, src, mask)
    reg.muls(y, y, math.sqrt(8 / math.pi), mask)
    reg.mins(scale, y, 0, mask)
    reg.exp(scale, scale, mask)
    reg.abs(y, y, mask)
    reg.div(dst, src, _one_plus_exp_of_negative(y, mask), mask)
    reg.mul(dst, scale, dst, mask)


def _tanh(dst: RegTensor, src: RegTensor, mask: MaskReg, dtype: DType) -> None:
    reg.mins(src, src, _TANH_FLATTENS, mask)
    reg.maxs(src, src, -_TANH_FLATTENS, mask)
    reg.muls(src, src, 2, mask)
    reg.exp(src, src, mask)
    reg.adds(dst, src, -1, mask)
    reg.adds(src, src, 1, mask)
    reg.div(dst, dst, src, mask)


log = _formula("log", reg.log)
log2 = _in_f32("log2", _log2)
log10 = _in_f32("log10", _log10)
sigmoid = _in_f32("sigmoid", _sigmoid)
silu = _formula("silu", _silu)
gelu = _formula("gelu", _gelu)
tanh = _in_f32("tanh", _tanh)
