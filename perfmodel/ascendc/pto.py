"""Tiles in the style of the PTO instruction set, and operations that broadcast one row down the columns."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.arguments import unsupported
from perfmodel.ascendc.functions import VectorFunction
from perfmodel.ascendc.local_tensor import LocalTensor, Pointer
from perfmodel.ascendc.missing import missing_call
from perfmodel.ascendc.tensor_ops.accepted import check_local, check_types
from perfmodel.ascendc.tensor_ops.repeats import lanes_of
from perfmodel.engine.record.core import scalar_core
from perfmodel.engine.source import here
from perfmodel.model.dtypes import float16
from perfmodel.model.errors import fault
from perfmodel.model.vector.ir import BLOCK_BYTES

__all__ = [
    "Tile",
    "col_expand_add",
    "col_expand_div",
    "col_expand_expdif",
    "col_expand_max",
    "col_expand_min",
    "col_expand_mul",
    "col_expand_sub",
]


class Tile:
    """`rows` by `cols` elements of a tensor, row by row. Operations work on the valid region at its top left.

    With `dynamic`, the valid width counts as known only at run time, as PTO's DYNAMIC does.
    """

    __slots__ = ("cols", "dynamic", "rows", "tensor", "valid_cols", "valid_rows")

    def __init__(
        self,
        tensor: LocalTensor,
        rows: int,
        cols: int,
        valid_rows: int | None = None,
        valid_cols: int | None = None,
        *,
        dynamic: bool = False,
    ) -> None:
        check_local("Tile", tensor)
        self.tensor, self.rows, self.cols, self.dynamic = tensor, operator.index(rows), operator.index(cols), dynamic
        if self.rows < 1 or self.cols < 1:
            raise fault("out_of_bounds", f"a tile needs at least one row and one column, not {rows} x {cols}", here())
        pitch = self.cols * tensor.dtype.size
        if pitch % BLOCK_BYTES:
            message = (
                f"a tile's row of {cols} {tensor.dtype} is {pitch} B and needs a multiple of {BLOCK_BYTES}; "
                "round cols up and give valid_cols"
            )
            raise fault("misaligned", message, here())
        tensor.check_span(f"a tile of {self.rows} x {self.cols}", self.rows * pitch)
        self.set_valid_shape(rows if valid_rows is None else valid_rows, cols if valid_cols is None else valid_cols)

    def set_valid_shape(self, valid_rows: int, valid_cols: int) -> None:
        rows, cols = operator.index(valid_rows), operator.index(valid_cols)
        if not (0 <= rows <= self.rows and 0 <= cols <= self.cols):
            message = f"a valid region of {rows} x {cols} does not fit a tile of {self.rows} x {self.cols}"
            raise fault("out_of_bounds", message, here())
        self.valid_rows, self.valid_cols = rows, cols

    @property
    def valid_shape(self) -> tuple[int, int]:
        return self.valid_rows, self.valid_cols

    def __repr__(self) -> str:
        return f"Tile({self.tensor.dtype}, {self.valid_rows} x {self.valid_cols} of {self.rows} x {self.cols})"


class ColumnExpand:
    """dst[i, j] = op(src0[i, j], src1[0, j]), or if src0's valid shape is not dst's, op(src0[0, j], src1[i, j])."""

    def __init__(self, name: str, compute: Callable[..., None]) -> None:
        self.name, self._compute = name, compute
        self._function = VectorFunction(self._rows)

    def __fingerprint__(self) -> tuple[tuple[Any, ...], bool]:
        return (id(self),), False

    def __call__(self, dst: Tile, src0: Tile, src1: Tile) -> None:
        for tile in (dst, src0, src1):
            if not isinstance(tile, Tile):
                raise TypeError(f"{self.name} takes pto.Tiles, not {type(tile).__name__}")
        check_types(scalar_core(), self.name, "tile", dst.tensor, src0.tensor, src1.tensor)
        rows, cols = shape = dst.valid_shape
        swapped = src0.valid_shape != shape
        full, row = (src1, src0) if swapped else (src0, src1)
        if full.valid_shape != shape:
            raise unsupported(
                f"{self.name} needs one source with the valid shape of dst, {dst}; it has {src0} and {src1}"
            )
        if not rows or not cols:
            return
        if not row.valid_rows or row.valid_cols < cols:
            raise fault("out_of_bounds", f"{self.name} broadcasts {cols} columns of the first row of {row}", here())
        post_update = dst.rows == 1 or (cols == dst.cols and not dst.dynamic)
        layout = (rows, cols, dst.cols, full.cols, int(swapped), int(post_update))
        self._function.issue(self.name, (dst.tensor, full.tensor, row.tensor, *layout))

    def _rows(
        self,
        dst: Pointer,
        full: Pointer,
        row: Pointer,
        rows: int,
        cols: int,
        dst_pitch: int,
        full_pitch: int,
        swapped: int,
        post_update: int,
    ) -> None:
        dtype, lanes = dst.dtype, lanes_of(dst.dtype)
        result, own, shared = reg.RegTensor(dtype), reg.RegTensor(dtype), reg.RegTensor(dtype)
        sources = (shared, own) if swapped else (own, shared)
        for index in reg.loop(rows):
            remaining = reg.Counter(cols)
            source, target = reg.Cursor(full + index * full_pitch), reg.Cursor(dst + index * dst_pitch)
            for part in reg.loop(-(-cols // lanes)):
                if post_update:
                    mask = reg.update_mask(dtype, remaining)
                    reg.load_align(shared, row + part * lanes)
                    reg.load_align(own, source, step=lanes)
                    self._compute(result, *sources, mask)
                    reg.store_align(target, result, mask, step=lanes)
                else:
                    reg.load_align(shared, row + part * lanes)
                    mask = reg.update_mask(dtype, remaining)
                    reg.load_align(own, source.value + part * lanes)
                    self._compute(result, *sources, mask)
                    reg.store_align(target.value + part * lanes, result, mask)


def _exp_of_difference(dst: reg.RegTensor, src0: reg.RegTensor, src1: reg.RegTensor, mask: reg.MaskReg) -> None:
    if dst.dtype is float16:
        reg.sub(dst, src0, src1, mask)
        reg.exp(dst, dst, mask)
    else:
        reg.exp_sub(dst, src0, src1, mask)


col_expand_expdif = ColumnExpand("col_expand_expdif", _exp_of_difference)
col_expand_add = ColumnExpand("col_expand_add", reg.add)
col_expand_sub = ColumnExpand("col_expand_sub", reg.sub)
col_expand_mul = ColumnExpand("col_expand_mul", reg.mul)
col_expand_div = ColumnExpand("col_expand_div", reg.div)
col_expand_max = ColumnExpand("col_expand_max", reg.max)
col_expand_min = ColumnExpand("col_expand_min", reg.min)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        raise missing_call("ac.pto", name, __all__)
