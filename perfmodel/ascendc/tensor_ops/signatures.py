"""The argument lists of element-wise calls: a count (Level 2), or a mask, repeats and strides (Level 0)."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any, Protocol

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.arguments import unsupported
from perfmodel.ascendc.local_tensor import LocalTensor
from perfmodel.ascendc.reg.precision import Algorithm, algorithm_name
from perfmodel.ascendc.tensor_ops.accepted import as_scalar, check_local, scalar_operand, scalar_position
from perfmodel.ascendc.tensor_ops.forms import Elementwise
from perfmodel.ascendc.tensor_ops.operands import scalar_register
from perfmodel.ascendc.tensor_ops.params import BinaryRepeatParams, UnaryRepeatParams
from perfmodel.ascendc.tensor_ops.repeats import MaskArgument, count_or_mask
from perfmodel.engine.record.core import scalar_core
from perfmodel.engine.source import here
from perfmodel.model.dtypes import SIGNED, uint16

Compute = Callable[..., None]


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
        algo: Algorithm | None = ...,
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
        algo: Algorithm | None = ...,
    ) -> None: ...


class ScalarCall(Protocol):
    def __call__(
        self,
        dst: LocalTensor,
        src: Any,
        scalar: Any,
        count: MaskArgument | None = ...,
        repeat_times: int | None = ...,
        repeat_params: UnaryRepeatParams | None = ...,
        is_set_mask: bool = ...,
        *,
        mask: MaskArgument | None = ...,
        scalar_tensor_index: int = ...,
    ) -> None: ...


def binary(
    name: str, compute: Compute, *, reads_dst: bool = False, state: Callable[[], tuple[Any, ...]] = tuple
) -> BinaryCall:
    """If the call is given an `algo`, `compute` gets that algorithm's name behind its sources."""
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
        algo: Algorithm | None = None,
    ) -> None:
        amount = count_or_mask(name, count, mask, repeat_times)
        settings = () if algo is None else (algorithm_name(name, algo),)
        operation((dst, src0, src1), settings, amount, repeat_times, repeat_params, is_set_mask)

    call.__name__ = call.__qualname__ = name
    return call


def bitwise(name: str, compute: Compute) -> BinaryCall:
    """A chip that works by repeats has only a 16-bit instruction, and its count counts those halves."""
    general = binary(name, compute)

    def call(dst: LocalTensor, src0: LocalTensor, src1: LocalTensor, *rest: Any, **named: Any) -> None:
        check_local(name, dst, src0, src1)
        if scalar_core().by_repeats and dst.dtype.size == 4 and not dst.dtype.is_float:
            message = f"{name} on this device counts 16-bit halves of {dst.dtype}; pass it tensors of u16"
            scalar_core().warn("ignored_argument", message, here())
            dst, src0, src1 = (tensor.reinterpret_cast(uint16) for tensor in (dst, src0, src1))
        general(dst, src0, src1, *rest, **named)

    return wraps(general)(call)


def unary(name: str, compute: Compute) -> UnaryCall:
    """If the call is given an `algo`, `compute` gets that algorithm's name behind its source."""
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
        algo: Algorithm | None = None,
    ) -> None:
        amount = count_or_mask(name, count, mask, repeat_times)
        settings = () if algo is None else (algorithm_name(name, algo),)
        operation((dst, src), settings, amount, repeat_times, repeat_params, is_set_mask)

    call.__name__ = call.__qualname__ = name
    return call


def with_scalar(
    name: str, compute: Compute, on_registers: Compute | None = None, *, commutes: bool = True, reads_dst: bool = False
) -> ScalarCall:
    """`on_registers` is the same operation on two registers. With it, the scalar may come first or lie in a tensor."""
    operation = Elementwise(name, compute, 1, reads_dst=reads_dst)

    def by_register(dst: reg.RegTensor, src: reg.RegTensor, scalar: Any, position: int, mask: reg.MaskReg) -> None:
        assert on_registers is not None
        other = scalar_register(scalar, src.dtype)
        on_registers(dst, *((src, other) if position else (other, src)), mask)

    general = Elementwise(name, by_register, 1)

    def call(
        dst: LocalTensor,
        src: Any,
        scalar: Any,
        count: MaskArgument | None = None,
        repeat_times: int | None = None,
        repeat_params: UnaryRepeatParams | None = None,
        is_set_mask: bool = True,
        *,
        mask: MaskArgument | None = None,
        scalar_tensor_index: int = 1,
    ) -> None:
        layout = count_or_mask(name, count, mask, repeat_times), repeat_times, repeat_params, is_set_mask
        position = scalar_position(name, src, scalar, scalar_tensor_index)
        if position == 0:
            if on_registers is None:
                raise unsupported(f"{name} takes its tensor first and its scalar second")
            src, scalar = scalar, src
        if on_registers is None or (not isinstance(scalar, LocalTensor) and (position or commutes)):
            operation((dst, src), (as_scalar(name, scalar),), *layout)
        else:
            check_local(name, src)
            general((dst, src), (scalar_operand(name, scalar, src.dtype), position), *layout)

    call.__name__ = call.__qualname__ = name
    return call


def shift(name: str, by_scalar: Compute, by_register: Compute) -> Compute:
    """A shift by one number, or at Level 2, by a tensor with a count for each element."""
    uniform, by_element = with_scalar(name, by_scalar), Elementwise(name, by_register, 2)

    def rounded(dst: reg.RegTensor, src: reg.RegTensor, count: Any, mask: reg.MaskReg) -> None:
        """The highest bit that is shifted out is added to the result."""
        carry, one = reg.RegTensor(src.dtype), scalar_register(1, src.dtype)
        reg.shift_lefts(carry, src, 1, mask)
        by_scalar(carry, carry, count, mask)
        reg.and_(carry, carry, one, mask)
        by_scalar(dst, src, count, mask)
        reg.add(dst, dst, carry, mask)

    rounding = with_scalar(name, rounded)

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
        round_en: bool = False,
    ) -> None:
        """Only a chip that works by repeats heeds `round_en`, at Level 0 and on signed types."""
        if round_en and scalar_core().by_repeats and repeat_times is not None and dst.dtype.is_signed:
            rounding(dst, src, scalar, count, repeat_times, repeat_params, is_set_mask, mask=mask)
            return
        if round_en:
            message = f"{name} ignores round_en on this device, so it drops the low bits without rounding"
            scalar_core().warn("ignored_argument", message, here())
        if not isinstance(scalar, LocalTensor):
            uniform(dst, src, scalar, count, repeat_times, repeat_params, is_set_mask, mask=mask)
            return
        if repeat_params is not None or not isinstance(repeat_times, bool | None):
            raise unsupported(f"{name} by a tensor has no Level 0 form")
        check_local(name, src)
        if scalar.dtype is not SIGNED[src.dtype.size]:
            raise unsupported(f"{name} of {src.dtype} takes its counts as {SIGNED[src.dtype.size]}, not {scalar.dtype}")
        by_element.by_count((dst, src, scalar.reinterpret_cast(src.dtype)), (), count_or_mask(name, count, mask, None))

    call.__name__ = call.__qualname__ = name
    return call
