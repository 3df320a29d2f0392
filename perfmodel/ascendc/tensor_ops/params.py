"""The parameter structures and enumerations of tensor-level calls. Strides count 32-byte blocks."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from perfmodel.ascendc.arguments import field_value


@dataclass(slots=True)
class BinaryRepeatParams:
    """The strides between the blocks of a repeat come first, and then those between repeats."""

    dst_blk_stride: int = 1
    src0_blk_stride: int = 1
    src1_blk_stride: int = 1
    dst_rep_stride: int = 8
    src0_rep_stride: int = 8
    src1_rep_stride: int = 8

    def strides(self) -> tuple[int, ...]:
        """Each operand's block stride and repeat stride in turn."""
        return (
            field_value("dst_blk_stride", self.dst_blk_stride, 8),
            field_value("dst_rep_stride", self.dst_rep_stride, 8),
            field_value("src0_blk_stride", self.src0_blk_stride, 8),
            field_value("src0_rep_stride", self.src0_rep_stride, 8),
            field_value("src1_blk_stride", self.src1_blk_stride, 8),
            field_value("src1_rep_stride", self.src1_rep_stride, 8),
        )


@dataclass(slots=True)
class UnaryRepeatParams:
    """The strides between the blocks of a repeat come first, and then those between repeats."""

    dst_blk_stride: int = 1
    src_blk_stride: int = 1
    dst_rep_stride: int = 8
    src_rep_stride: int = 8

    def strides(self) -> tuple[int, ...]:
        return (
            field_value("dst_blk_stride", self.dst_blk_stride, 16),
            field_value("dst_rep_stride", self.dst_rep_stride, 8),
            field_value("src_blk_stride", self.src_blk_stride, 16),
            field_value("src_rep_stride", self.src_rep_stride, 8),
        )


def strides_of(call: str, params: BinaryRepeatParams | UnaryRepeatParams | None, sources: int) -> tuple[int, ...]:
    expected = BinaryRepeatParams if sources == 2 else UnaryRepeatParams
    if params is None:
        return (1, 8) * (1 + sources)
    if not isinstance(params, expected):
        raise TypeError(f"{call} takes {expected.__name__}, not {type(params).__name__}")
    return params.strides()


@dataclass(slots=True)
class GatherRepeatParams:
    dst_blk_stride: int = 1
    dst_rep_stride: int = 8


class ReduceOrder(Enum):
    ORDER_VALUE_INDEX = 0
    ORDER_INDEX_VALUE = 1
    ORDER_ONLY_VALUE = 2
    ORDER_ONLY_INDEX = 3


class SelMode(Enum):
    VSEL_CMPMASK_SPR = 0
    VSEL_TENSOR_SCALAR_MODE = 1
    VSEL_TENSOR_TENSOR_MODE = 2


@dataclass(slots=True)
class BrcbRepeatParams:
    dst_blk_stride: int = 1
    dst_rep_stride: int = 8


@dataclass(slots=True)
class CopyRepeatParams:
    """The strides between the blocks of a repeat come first, and then those between repeats."""

    dst_stride: int = 1
    src_stride: int = 1
    dst_repeat_size: int = 8
    src_repeat_size: int = 8


@dataclass(slots=True)
class GatherMaskParams:
    src0_block_stride: int = 1
    repeat_times: int = 1
    src0_repeat_stride: int = 0
    src1_repeat_stride: int = 0
