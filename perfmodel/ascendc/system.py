"""What a kernel can ask about its launch, and the core's mode registers."""

from __future__ import annotations

import operator
from typing import Any

from perfmodel.ascendc.core import (
    CAST_WRAPS,
    FLOATS_OVERFLOW,
    FP8_KEEPS_NAN,
    GLOBAL_SATURATION,
    INTEGERS_SATURATE,
    current,
    field_value,
    scalar_core,
    unsupported,
)
from perfmodel.ascendc.enums import MaskMode
from perfmodel.ascendc.global_tensor import GlobalAddress
from perfmodel.dtypes import DType
from perfmodel.source import here
from perfmodel.vector.ir import REGISTER_BYTES

_MODELLED_BITS = sum(
    1 << bit for bit in (GLOBAL_SATURATION, CAST_WRAPS, INTEGERS_SATURATE, FP8_KEEPS_NAN, FLOATS_OVERFLOW)
)


def get_block_idx() -> int:
    index: int = scalar_core().index
    return index


def get_block_num() -> int:
    return scalar_core().setup.cores


def get_tiling_key() -> int:
    return scalar_core().setup.tiling_key


def tiling_key_is(key: int) -> bool:
    return get_tiling_key() == key


def get_vec_len() -> int:
    """The bytes in a register."""
    return REGISTER_BYTES


def get_ub_size_in_bytes() -> int:
    return scalar_core().setup.device.chip.ub_bytes


def get_user_workspace(workspace: GlobalAddress) -> GlobalAddress:
    """The part of the workspace behind the library's own, which the model does not need."""
    if workspace is not None:
        workspace.array.is_workspace = True
    return workspace


def ceil_div(dividend: int, divisor: int) -> int:
    """Zero if the divisor is, as the vendor's `Ceil` and `CeilDivision` give."""
    return (dividend + divisor - 1) // divisor if divisor else 0


ceil = ceil_div


def get_ctrl_spr(start_bit: int, end_bit: int) -> int:
    return current().control >> start_bit & (1 << end_bit - start_bit + 1) - 1


def set_ctrl_spr(start_bit: int, end_bit: int, value: int) -> None:
    """Sets bits of the control register: 48, 50, 53, 59 and 60 choose how overflow is treated."""
    core, field = scalar_core(), (1 << end_bit - start_bit + 1) - 1 << start_bit
    bits = operator.index(value) << start_bit & field
    if bits & ~_MODELLED_BITS:
        raise unsupported(f"control bits {start_bit} to {end_bit}: only 48, 50, 53, 59 and 60 are modelled")
    core.control = core.control & ~field | bits


def set_mask_count() -> None:
    """Level-0 calls take their mask as a total element count, and ignore their repeat count."""
    scalar_core().counter_mode_site = here()


def set_mask_norm() -> None:
    scalar_core().counter_mode_site = None


def set_vector_mask(*mask: int, dtype: DType | None = None, mode: MaskMode = MaskMode.NORMAL) -> None:
    """`(high word, low word)`, or one number: a lane count, or in counter mode an element count."""
    core = scalar_core()
    if len(mask) == 2:
        core.vector_mask = field_value("mask", mask[0], 64) << 64 | field_value("mask", mask[1], 64)
    elif mode is MaskMode.COUNTER or core.counter_mode_site is not None:
        core.vector_mask = field_value("mask", mask[0], 32)
    else:
        core.vector_mask = (1 << min(field_value("mask", mask[0], 32), 128)) - 1


def reset_mask() -> None:
    scalar_core().vector_mask = (1 << 128) - 1


def set_pad_value(dtype: DType, padding_value: Any) -> None:
    """The padding of `data_copy_pad` when `is_pad` is false and a pad count is given."""
    scalar_core().pad_value = (dtype, padding_value)
