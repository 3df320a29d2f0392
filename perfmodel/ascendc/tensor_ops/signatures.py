"""The argument lists of element-wise calls: a count (Level 2), or a mask, repeats and strides (Level 0)."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

from perfmodel.ascendc.local_tensor import LocalTensor
from perfmodel.ascendc.tensor_ops.accepted import as_scalar
from perfmodel.ascendc.tensor_ops.forms import Elementwise
from perfmodel.ascendc.tensor_ops.params import BinaryRepeatParams, UnaryRepeatParams
from perfmodel.ascendc.tensor_ops.repeats import MaskArgument


class BinaryCall(Protocol):
    def __call__(
        self,
        dst: LocalTensor,
        src0: LocalTensor,
        src1: LocalTensor,
        count: MaskArgument | None = ...,
        repeat_times: int | None = ...,
        repeat_params: BinaryRepeatParams | None = ...,
        is_set_mask: bool = ...,
        *,
        mask: MaskArgument | None = ...,
    ) -> None: ...


class UnaryCall(Protocol):
    def __call__(
        self,
        dst: LocalTensor,
        src: LocalTensor,
        count: MaskArgument | None = ...,
        repeat_times: int | None = ...,
        repeat_params: UnaryRepeatParams | None = ...,
        is_set_mask: bool = ...,
        *,
        mask: MaskArgument | None = ...,
    ) -> None: ...


class ScalarCall(Protocol):
    def __call__(
        self,
        dst: LocalTensor,
        src: LocalTensor,
        scalar: Any,
        count: MaskArgument | None = ...,
        repeat_times: int | None = ...,
        repeat_params: UnaryRepeatParams | None = ...,
        is_set_mask: bool = ...,
        *,
        mask: MaskArgument | None = ...,
    ) -> None: ...


def binary(
    name: str, compute: Callable[..., None], *, reads_dst: bool = False, state: Callable[[], tuple[Any, ...]] = tuple
) -> BinaryCall:
    operation = Elementwise(name, compute, 2, reads_dst=reads_dst, state=state)

    def call(
        dst: LocalTensor,
        src0: LocalTensor,
        src1: LocalTensor,
        count: MaskArgument | None = None,
        repeat_times: int | None = None,
        repeat_params: BinaryRepeatParams | None = None,
        is_set_mask: bool = True,
        *,
        mask: MaskArgument | None = None,
    ) -> None:
        amount = count if mask is None else mask
        operation((dst, src0, src1), (), amount, repeat_times, repeat_params, is_set_mask)

    call.__name__ = call.__qualname__ = name
    return call


def unary(name: str, compute: Callable[..., None]) -> UnaryCall:
    operation = Elementwise(name, compute, 1)

    def call(
        dst: LocalTensor,
        src: LocalTensor,
        count: MaskArgument | None = None,
        repeat_times: int | None = None,
        repeat_params: UnaryRepeatParams | None = None,
        is_set_mask: bool = True,
        *,
        mask: MaskArgument | None = None,
    ) -> None:
        operation((dst, src), (), count if mask is None else mask, repeat_times, repeat_params, is_set_mask)

    call.__name__ = call.__qualname__ = name
    return call


def with_scalar(name: str, compute: Callable[..., None], *, reads_dst: bool = False) -> ScalarCall:
    operation = Elementwise(name, compute, 1, reads_dst=reads_dst)

    def call(
        dst: LocalTensor,
        src: LocalTensor,
        scalar: Any,
        count: MaskArgument | None = None,
        repeat_times: int | None = None,
        repeat_params: UnaryRepeatParams | None = None,
        is_set_mask: bool = True,
        *,
        mask: MaskArgument | None = None,
    ) -> None:
        amount = count if mask is None else mask
        operation((dst, src), (as_scalar(name, scalar),), amount, repeat_times, repeat_params, is_set_mask)

    call.__name__ = call.__qualname__ = name
    return call
