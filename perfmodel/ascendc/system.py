"""What a kernel can ask about its launch, and the core's mode registers."""

from __future__ import annotations

import operator
from typing import Any

from perfmodel.ascendc.arguments import field_value, unsupported
from perfmodel.ascendc.enums import MaskMode
from perfmodel.ascendc.global_tensor import GlobalAddress
from perfmodel.ascendc.tensor_ops.repeats import mask_word
from perfmodel.engine.record.core import current, scalar_core
from perfmodel.engine.record.modes import (
    CAST_WRAPS,
    FLOATS_OVERFLOW,
    FP8_KEEPS_NAN,
    GLOBAL_SATURATION,
    INTEGERS_SATURATE,
)
from perfmodel.engine.source import here
from perfmodel.model.dtypes import DType, as_dtype
from perfmodel.model.vector.ir import BLOCK_BYTES, REGISTER_BYTES

_ATOMIC_TYPES = ("f32", "f16", "bf16", "i32", "i16", "i8")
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


def get_data_block_size_in_bytes() -> int:
    return BLOCK_BYTES


def get_ub_size_in_bytes() -> int:
    return scalar_core().setup.device.chip.ub_bytes


get_runtime_ub_size = get_ub_size_in_bytes


def get_user_workspace(workspace: GlobalAddress) -> GlobalAddress:
    """The part of the workspace behind the library's own, which the model does not need."""
    if workspace is not None:
        workspace.array.is_workspace = True
    return workspace


def ceil_div(dividend: int, divisor: int) -> int:
    """Zero if the divisor is, as the vendor's `Ceil` and `CeilDivision` give."""
    return (dividend + divisor - 1) // divisor if divisor else 0


ceil_division = div_ceil = ceil_div


def _control_field(start_bit: int, end_bit: int) -> int:
    if not 0 <= start_bit <= end_bit < 64:
        raise unsupported(f"the control register has bits 0 to 63, not {start_bit} to {end_bit}")
    return (1 << end_bit - start_bit + 1) - 1 << start_bit


def get_ctrl_spr(start_bit: int, end_bit: int) -> int:
    return (current().modes.control & _control_field(start_bit, end_bit)) >> start_bit


def set_ctrl_spr(start_bit: int, end_bit: int, value: int) -> None:
    """Sets bits of the control register: 48, 50, 53, 59 and 60 choose how overflow is treated."""
    core, field = scalar_core(), _control_field(start_bit, end_bit)
    bits = operator.index(value) << start_bit & field
    if bits & ~_MODELLED_BITS:
        raise unsupported(f"control bits {start_bit} to {end_bit}: only 48, 50, 53, 59 and 60 are modelled")
    core.modes.control = core.modes.control & ~field | bits


def reset_ctrl_spr(start_bit: int, end_bit: int) -> None:
    """Back to the documented defaults: bit 60 set, and the others clear."""
    set_ctrl_spr(start_bit, end_bit, 1 << GLOBAL_SATURATION >> start_bit)


def set_mask_count() -> None:
    """Level-0 calls take their mask as a total element count, and ignore their repeat count."""
    scalar_core().modes.counter_mode_site = here()


def set_mask_norm() -> None:
    scalar_core().modes.counter_mode_site = None


def set_vector_mask(*mask: Any, dtype: DType | None = None, mode: MaskMode = MaskMode.NORMAL) -> None:
    """`(high word, low word)`, or one number: a lane count, or in counter mode an element count."""
    core, counts = scalar_core(), mode is MaskMode.COUNTER or any(item is MaskMode.COUNTER for item in mask)
    words = [item for item in mask if not isinstance(item, DType | MaskMode)]
    if len(words) == 2:
        core.modes.vector_mask = mask_word(words[0]) << 64 | mask_word(words[1])
    elif len(words) != 1:
        raise TypeError("call set_vector_mask(length) or set_vector_mask(mask_high, mask_low)")
    elif counts or core.modes.counter_mode_site is not None:
        core.modes.vector_mask = field_value("mask", words[0], 32)
    else:
        core.modes.vector_mask = (1 << min(field_value("mask", words[0], 32), 128)) - 1


def reset_mask() -> None:
    scalar_core().modes.vector_mask = (1 << 128) - 1


def init_soc_state() -> None:
    """Restores the mask, its mode and the control register, as making a `TPipe` does."""
    scalar_core().modes.reset()


def set_atomic_none() -> None:
    """Copies to GM overwrite again."""
    scalar_core().modes.atomic = None


def _set_atomic(operation: str, dtype: DType) -> None:
    name = as_dtype(dtype).name
    if name not in _ATOMIC_TYPES:
        raise unsupported(f"set_atomic_{operation} takes {', '.join(_ATOMIC_TYPES)}, not {name}")
    scalar_core().modes.atomic = (operation, name)


def set_atomic_add(dtype: DType) -> None:
    """Copies to GM add to what is there. Cores take turns by index; on the device their order is open."""
    _set_atomic("add", dtype)


def set_atomic_max(dtype: DType) -> None:
    _set_atomic("max", dtype)


def set_atomic_min(dtype: DType) -> None:
    _set_atomic("min", dtype)


disable_dma_atomic = set_atomic_none
