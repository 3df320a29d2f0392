"""Sums, maxima and minima along one axis of a matrix: the calls, and which memory they work in."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from typing import Protocol

from perfmodel.ascendc.library.folding import FoldPlan, reduce_columns, reduce_rows, widens_to_reduce
from perfmodel.ascendc.library.matrices import block_elements, scratch, sizes, warn_of_assumed_timing
from perfmodel.ascendc.local_tensor import LocalTensor
from perfmodel.ascendc.tensor_ops.accepted import check_types
from perfmodel.ascendc.tensor_ops.repeats import lanes_of
from perfmodel.engine.record.core import scalar_core


class ReducePattern(Enum):
    """R marks the axis that is reduced and A the one that stays, so AR gives one result for each row."""

    AR = 0
    RA = 1


class AxisReduction(Protocol):
    def __call__(
        self,
        dst: LocalTensor,
        src: LocalTensor,
        src_shape: Sequence[int],
        src_inner_pad: bool = ...,
        temp_buffer: LocalTensor | None = ...,
        *,
        pattern: ReducePattern,
        is_reuse_source: bool = ...,
    ) -> None: ...


def _axis_reduction(kind: str) -> AxisReduction:
    name = f"adv.reduce_{kind}"

    def call(
        dst: LocalTensor,
        src: LocalTensor,
        src_shape: Sequence[int],
        src_inner_pad: bool = False,
        temp_buffer: LocalTensor | None = None,
        *,
        pattern: ReducePattern,
        is_reuse_source: bool = False,
    ) -> None:
        """The 950 ignores `src_inner_pad`: rows always lie `src_shape[1]` elements apart.

        Partial results overwrite the source if `is_reuse_source` allows it, and also, whatever that says, if the
        rows are not whole blocks. Otherwise they go to the scratch memory.
        """
        check_types(scalar_core(), name, "level2", dst, src)
        if len(src_shape) != 2:
            raise TypeError(f"{name} takes a src_shape of two axes, not {len(src_shape)}")
        (rows, cols), dtype = sizes("src_shape", src_shape), src.dtype
        by_row = ReducePattern(pattern) is ReducePattern.AR
        results, length = (rows, cols) if by_row else (cols, rows)
        if not rows or not cols:
            return
        src.check_span(name, rows * cols * dtype.size, aligned=False)
        dst.check_span(name, results * dtype.size, aligned=False)
        aligned = cols % block_elements(dtype) == 0
        in_place = bool(is_reuse_source) or not aligned or length <= (lanes_of(dtype) if by_row else 2)
        work = src if in_place else scratch(name, temp_buffer, dtype, results * FoldPlan.of(length, in_place).kept)
        if not aligned or (by_row and widens_to_reduce(dtype)):
            warn_of_assumed_timing()
        (reduce_rows if by_row else reduce_columns).issue(name, (kind, dst, src, work, rows, cols, int(in_place)))

    call.__name__ = call.__qualname__ = f"reduce_{kind}"
    return call


reduce_sum, reduce_max, reduce_min = map(_axis_reduction, ("sum", "max", "min"))
