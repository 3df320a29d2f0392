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
from perfmodel.dtypes import float16, float32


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


def _scaled_log(for_f32: float, for_f16: float) -> Callable[..., None]:
    def compute(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
        result = dst if dst.dtype is float32 else RegTensor(float32)
        reg.log(result, widened(src, float32, mask), mask)
        reg.muls(result, result, for_f32 if result is dst else for_f16, mask)
        if result is not dst:
            convert(dst, result, "rint", mask)

    return compute


log = _formula("log", reg.log)
log2 = _formula("log2", _scaled_log(1 / math.log(2), 1 / math.log(2)), lane_bytes=4)
# The vendor rounds this factor to the data's type before use, which costs f16 results up to 1 ulp.
log10 = _formula("log10", _scaled_log(1 / math.log(10), float16(1 / math.log(10))), lane_bytes=4)
