"""What the library's element-wise calls share: their arguments, and computing f16 data in f32.

On the 950 none of them uses its scratch tensor or changes its source, whatever `is_reuse_source` allows.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.enums import RoundMode
from perfmodel.ascendc.local_tensor import LocalTensor
from perfmodel.ascendc.reg import MaskReg, RegTensor, SatMode
from perfmodel.ascendc.tensor_ops.accepted import check_local
from perfmodel.ascendc.tensor_ops.conversions import widened
from perfmodel.ascendc.tensor_ops.forms import Elementwise
from perfmodel.model.dtypes import float32

CountOrScratch = int | LocalTensor | None
"""pyasc has the count before the scratch tensor and C++ has it after, so both orders are accepted."""


class MathCall(Protocol):
    def __call__(
        self,
        dst: LocalTensor,
        src: LocalTensor,
        count: CountOrScratch = ...,
        temp_buffer: CountOrScratch = ...,
        is_reuse_source: bool = ...,
    ) -> None: ...


def math_call(operation: Elementwise) -> MathCall:
    def call(
        dst: LocalTensor,
        src: LocalTensor,
        count: CountOrScratch = None,
        temp_buffer: CountOrScratch = None,
        is_reuse_source: bool = False,
    ) -> None:
        """The count defaults to the source's length."""
        apply(operation, (dst, src), count, temp_buffer)

    call.__name__ = call.__qualname__ = operation.name
    return call


def apply(
    operation: Elementwise,
    tensors: Sequence[LocalTensor],
    count: CountOrScratch,
    temp_buffer: CountOrScratch,
    *scalars: Any,
) -> None:
    """Runs the operation on `tensors`, the result first. The count defaults to the first source's length."""
    if isinstance(count, LocalTensor):
        count, temp_buffer = temp_buffer, count
    check_local(operation.name, *tensors, *(() if temp_buffer is None else (temp_buffer,)))
    operation.by_count(tensors, scalars, tensors[1].get_size() if count is None else count)


def in_f32(
    name: str, compute: Callable[..., None], sources: int = 1, saturation: SatMode = SatMode.NO_SAT
) -> Elementwise:
    """An operation that widens f16 data, 64 elements at a time, and narrows its result."""

    def converted(dst: RegTensor, *operands: Any) -> None:
        mask, result = operands[-1], dst if dst.dtype is float32 else RegTensor(float32)
        compute(result, *[widened(source, float32, mask) for source in operands[:sources]], *operands[sources:])
        if result is not dst:
            narrow(dst, result, mask, saturation)

    return Elementwise(name, converted, sources, lane_bytes=4)


def narrow(dst: RegTensor, src: RegTensor, mask: MaskReg, saturation: SatMode = SatMode.NO_SAT) -> None:
    reg.cast(dst, src, mask, reg.CastTrait(reg.RegLayout.ZERO, saturation, round_mode=RoundMode.CAST_RINT))


def constant(like: RegTensor, value: float, mask: MaskReg | None = None) -> RegTensor:
    """A register of the same type and form as `like`, filled with the value."""
    result = RegTensor(like.dtype, like.trait)
    reg.duplicate(result, value, mask)
    return result
