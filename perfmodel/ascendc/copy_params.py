"""The parameters of copies, and the pad value and loop mode that they take from the core."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from perfmodel.ascendc.arguments import field_value, unsupported
from perfmodel.ascendc.enums import DataCopyMVType, TPosition
from perfmodel.engine.record.core import scalar_core
from perfmodel.engine.record.ub_allocation import whole_blocks
from perfmodel.engine.source import here
from perfmodel.model.dtypes import FLOAT_TYPES, DType, as_dtype, uint64
from perfmodel.model.errors import fault
from perfmodel.model.program import Padding
from perfmodel.model.symbolic import concrete
from perfmodel.model.vector.ir import BLOCK_BYTES


@dataclass(slots=True)
class DataCopyParams:
    """For `data_copy`, lengths and gaps count 32-byte blocks.

    For `data_copy_pad` they have the units of `DataCopyExtParams`, but only 16 bits.
    """

    block_count: int = 1
    block_len: int = 0
    src_stride: int = 0
    dst_stride: int = 0


@dataclass(slots=True)
class DataCopyExtParams:
    """`block_len` and the gap in GM are bytes; the gap in UB is 32-byte blocks."""

    block_count: int = 1
    block_len: int = 0
    src_stride: int = 0
    dst_stride: int = 0
    rsv: int = 0


@dataclass(slots=True)
class DataCopyPadParams:
    """The pad counts are elements. `padding_value` is the bit pattern of an element, as an integer."""

    is_pad: bool = False
    left_padding: int = 0
    right_padding: int = 0
    padding_value: Any = 0


@dataclass(slots=True)
class DataCopyPadExtParams:
    """The pad counts are elements."""

    dtype: DType | None = None
    is_pad: bool = False
    left_padding: int = 0
    right_padding: int = 0
    padding_value: Any = 0

    def __post_init__(self) -> None:
        if isinstance(self.dtype, int):
            raise TypeError("DataCopyPadExtParams takes the element type first, and then is_pad")


@dataclass(slots=True)
class LoopModeParams:
    """Loop 1 is the inner one. These strides are in bytes, from one trip's start to the next's."""

    loop1_size: int = 0
    loop2_size: int = 0
    loop1_src_stride: int = 0
    loop1_dst_stride: int = 0
    loop2_src_stride: int = 0
    loop2_dst_stride: int = 0


def set_pad_value(padding_value: Any, pos: TPosition | None = None, *, dtype: DType | None = None) -> None:
    """The padding of `data_copy_pad` when `is_pad` is false and a pad count is given.

    Without a `dtype`, the value takes each copy's. A load with `is_pad` overwrites it. The device ignores `pos`.
    """
    scalar_core().modes.pad_value = (dtype and as_dtype(dtype), padding_value)


def set_loop_mode_para(loop_params: LoopModeParams, type: DataCopyMVType) -> None:
    """Until `reset_loop_mode_para`, two loops repeat every copy in one direction."""
    src_bits, dst_bits = (40, 21) if type is DataCopyMVType.OUT_TO_UB else (21, 40)

    def field(name: str, bits: int) -> int:
        return field_value(name, getattr(loop_params, name), bits)

    def trips_and_strides(loop: str) -> tuple[int, int, int]:
        if (trips := field(f"{loop}_size", 21)) <= 1:
            return trips, 0, 0
        return trips, field(f"{loop}_dst_stride", dst_bits), field(f"{loop}_src_stride", src_bits)

    scalar_core().modes.copy_loops[type.value] = (trips_and_strides("loop2"), trips_and_strides("loop1"))


def reset_loop_mode_para(type: DataCopyMVType) -> None:
    scalar_core().modes.copy_loops.pop(type.value, None)


def take_pad_params(params: DataCopyPadExtParams | DataCopyPadParams, dtype: DType, *, loads: bool) -> None:
    """Checks the parameters. With `is_pad`, their value goes into the core's register, where it stays."""
    if not isinstance(params, DataCopyPadExtParams | DataCopyPadParams):
        raise unsupported(f"data_copy_pad with {type(params).__name__} in place of pad_params is not modelled")
    if not loads and (params.is_pad or params.left_padding or params.right_padding):
        raise unsupported("a copy to GM cannot pad, so it takes no pad_params")
    if not params.is_pad:
        return
    core, value = scalar_core(), params.padding_value
    if isinstance(params, DataCopyPadExtParams):
        if params.dtype is not None and as_dtype(params.dtype) is not dtype and value != 0:
            raise unsupported(f"the padding_value of a copy of {dtype} must have that type, not {params.dtype}")
    elif type(value) not in FLOAT_TYPES:
        dtype = uint64
    elif value and dtype.is_float:
        message = (
            f"the padding_value of DataCopyPadParams is a bit pattern, so the device would not pad with {value}; "
            f"pass {dtype.bits_of(value):#x}, or use DataCopyPadExtParams"
        )
        core.warn("ignored_argument", message, here())
    core.modes.pad_value = (dtype, value)


def padding_of(
    dtype: DType, params: DataCopyPadExtParams | DataCopyPadParams, size: int, compact_bursts: int | None
) -> Padding | None:
    left = right = 0
    if compact_bursts is None and (params.left_padding or params.right_padding):
        left = field_value("left_padding", params.left_padding, 8) * dtype.size
        right = field_value("right_padding", params.right_padding, 8) * dtype.size
        if max(left, right) > BLOCK_BYTES:
            message = f"a pad of {max(left, right)} B exceeds the 32 B that a copy can add on one side"
            raise fault("field_overflow", message, here())
    filled = size * (compact_bursts or 1) + left + right
    fill = whole_blocks(filled) - filled
    if not left + right + fill:
        return None
    preset = scalar_core().modes.pad_value if params.is_pad or left + right else None
    value = (preset[0] or dtype).bits_of(concrete(preset[1])) % (1 << 8 * dtype.size) if preset else None
    if value and dtype.size == 8:
        raise unsupported("padding_value must be 0 for 64-bit types")
    return Padding(left, right + fill, dtype.size, value)
