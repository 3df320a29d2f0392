"""Element-wise calls. Each takes a count (Level 2), or a mask, repeats and strides (Level 0)."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

from perfmodel.ascendc import reg
from perfmodel.ascendc.enums import RoundMode
from perfmodel.ascendc.functions import RunTime
from perfmodel.ascendc.local_tensor import LocalTensor
from perfmodel.ascendc.tensor_ops.forms import BinaryRepeatParams, Elementwise, Mask, UnaryRepeatParams


class BinaryCall(Protocol):
    def __call__(
        self,
        dst: LocalTensor,
        src0: LocalTensor,
        src1: LocalTensor,
        count: Mask | None = ...,
        repeat_times: int | None = ...,
        repeat_params: BinaryRepeatParams | None = ...,
        is_set_mask: bool = ...,
        *,
        mask: Mask | None = ...,
    ) -> None: ...


class UnaryCall(Protocol):
    def __call__(
        self,
        dst: LocalTensor,
        src: LocalTensor,
        count: Mask | None = ...,
        repeat_times: int | None = ...,
        repeat_params: UnaryRepeatParams | None = ...,
        is_set_mask: bool = ...,
        *,
        mask: Mask | None = ...,
    ) -> None: ...


class ScalarCall(Protocol):
    def __call__(
        self,
        dst: LocalTensor,
        src: LocalTensor,
        scalar: Any,
        count: Mask | None = ...,
        repeat_times: int | None = ...,
        repeat_params: UnaryRepeatParams | None = ...,
        is_set_mask: bool = ...,
        *,
        mask: Mask | None = ...,
    ) -> None: ...


def binary(name: str, compute: Callable[..., None], *, reads_dst: bool = False) -> BinaryCall:
    operation = Elementwise(name, compute, reads_dst=reads_dst)

    def call(
        dst: LocalTensor,
        src0: LocalTensor,
        src1: LocalTensor,
        count: Mask | None = None,
        repeat_times: int | None = None,
        repeat_params: BinaryRepeatParams | None = None,
        is_set_mask: bool = True,
        *,
        mask: Mask | None = None,
    ) -> None:
        operation((dst, src0, src1), (), count if mask is None else mask, repeat_times, repeat_params, is_set_mask)

    return call


def unary(name: str, compute: Callable[..., None]) -> UnaryCall:
    operation = Elementwise(name, compute)

    def call(
        dst: LocalTensor,
        src: LocalTensor,
        count: Mask | None = None,
        repeat_times: int | None = None,
        repeat_params: UnaryRepeatParams | None = None,
        is_set_mask: bool = True,
        *,
        mask: Mask | None = None,
    ) -> None:
        operation((dst, src), (), count if mask is None else mask, repeat_times, repeat_params, is_set_mask)

    return call


def with_scalar(name: str, compute: Callable[..., None], *, reads_dst: bool = False) -> ScalarCall:
    operation = Elementwise(name, compute, reads_dst=reads_dst)

    def call(
        dst: LocalTensor,
        src: LocalTensor,
        scalar: Any,
        count: Mask | None = None,
        repeat_times: int | None = None,
        repeat_params: UnaryRepeatParams | None = None,
        is_set_mask: bool = True,
        *,
        mask: Mask | None = None,
    ) -> None:
        amount = count if mask is None else mask
        operation((dst, src), (RunTime(scalar),), amount, repeat_times, repeat_params, is_set_mask)

    return call


def _convert(dst: reg.RegTensor, src: reg.RegTensor, round_mode: RoundMode, mask: reg.MaskReg) -> None:
    reg.cast(dst, src, mask, reg.CastTrait(reg.RegLayout.ZERO, reg.SatMode.SAT, round_mode=round_mode))


add = binary("add", reg.add)
muls = with_scalar("muls", reg.muls)
_cast = Elementwise("cast", _convert)


def cast(
    dst: LocalTensor,
    src: LocalTensor,
    round_mode: RoundMode,
    count: Mask | None = None,
    repeat_times: int | None = None,
    repeat_params: UnaryRepeatParams | None = None,
    is_set_mask: bool = True,
    *,
    mask: Mask | None = None,
) -> None:
    _cast((dst, src), (round_mode,), count if mask is None else mask, repeat_times, repeat_params, is_set_mask)
