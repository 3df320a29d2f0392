"""The shape that a kernel can attach to a tensor. It is only a label: no call checks an access against it."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from math import prod
from typing import Any

from perfmodel.ascendc.arguments import unsupported

DataFormat = Enum("DataFormat", "ND NZ NCHW NC1HWC0 NHWC NCDHW NDC1HWC0 FRACTAL_Z_3D", start=0)


class ShapeInfo:
    def __init__(
        self,
        shape: Sequence[int] = (),
        original_shape: Sequence[int] | None = None,
        data_format: DataFormat = DataFormat.ND,
    ) -> None:
        self.sizes, self.original_sizes = tuple(shape), tuple(shape if original_shape is None else original_shape)
        self.data_format = data_format

    def shape(self, dim: int) -> int:
        return self.sizes[dim]

    def original_shape(self, dim: int) -> int:
        return self.original_sizes[dim]


def get_shape_size(shape_info: ShapeInfo) -> int:
    return prod(shape_info.sizes)


class Shaped:
    """The two methods that both kinds of tensor have. Each needs a slot named `shape_info`."""

    __slots__ = ()

    def set_shape_info(self: Any, shape_info: ShapeInfo) -> None:
        self.shape_info = shape_info

    def get_shape_info(self: Any) -> ShapeInfo:
        if not isinstance(found := getattr(self, "shape_info", None), ShapeInfo):
            raise unsupported(
                "get_shape_info needs a set_shape_info on the same tensor object; views do not inherit it"
            )
        return found
