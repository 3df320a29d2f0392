"""The calls that set a core's modes: the control register, the stored mask and atomic stores."""

from __future__ import annotations

import operator
from enum import Enum
from typing import Any

from perfmodel.ascendc.arguments import field_value, unsupported
from perfmodel.ascendc.enums import MaskMode
from perfmodel.ascendc.tensor_ops.repeats import leading_lanes, mask_word
from perfmodel.engine.record.core import current, scalar_core
from perfmodel.engine.record.modes import (
    ATOMIC_OPERATIONS,
    ATOMIC_TYPES,
    CAST_WRAPS,
    FLOATS_OVERFLOW,
    FP8_KEEPS_NAN,
    FULL_MASK,
    GLOBAL_SATURATION,
    INTEGERS_SATURATE,
    Modes,
)
from perfmodel.engine.source import here
from perfmodel.model.dtypes import DType, as_dtype


class SaturationMode(Enum):
    """Names for four bits of the control register."""

    FLOAT = FLOATS_OVERFLOW
    FLOAT8 = FP8_KEEPS_NAN
    INT = INTEGERS_SATURATE
    CAST = CAST_WRAPS


_ALWAYS_SET, _ATOMIC_TYPE, _ATOMIC_OPERATION, _CUBE_HIFLOAT8, _COUNTER_MODE = 3, 6, 9, 45, 56
"""Further bits of the control register. The two fields for atomics start at theirs, and have three and two bits."""
_PLAIN_BITS = sum(1 << bit for bit in (GLOBAL_SATURATION, _CUBE_HIFLOAT8, *(mode.value for mode in SaturationMode)))
_WRITABLE_BITS = _PLAIN_BITS | 0b11111 << _ATOMIC_TYPE
_DEFAULT = 1 << GLOBAL_SATURATION | 1 << _ALWAYS_SET


def _field(start_bit: int, end_bit: int) -> int:
    if not 0 <= start_bit <= end_bit < 64:
        raise unsupported(f"the control register has bits 0 to 63, not {start_bit} to {end_bit}")
    return (1 << end_bit - start_bit + 1) - 1 << start_bit


def _register(modes: Modes) -> int:
    type_code = 0 if modes.atomic_type is None else ATOMIC_TYPES.index(modes.atomic_type) + 1
    atomic = type_code << _ATOMIC_TYPE | ATOMIC_OPERATIONS.index(modes.atomic_operation) << _ATOMIC_OPERATION
    return modes.control | atomic | (modes.counter_mode_site is not None) << _COUNTER_MODE | 1 << _ALWAYS_SET


def _write(field: int, bits: int, site: str | None) -> None:
    modes = scalar_core().modes
    old = _register(modes)
    new = old & ~field | bits & field
    if (old ^ new) & ~_WRITABLE_BITS:
        raise unsupported("of the control bits, only 6 to 10, 45, 48, 50, 53, 59 and 60 can be changed")
    type_code, operation_code = new >> _ATOMIC_TYPE & 0b111, new >> _ATOMIC_OPERATION & 0b11
    if type_code > len(ATOMIC_TYPES) or operation_code >= len(ATOMIC_OPERATIONS):
        raise unsupported(f"control bits 6 to 10 have no atomic type {type_code} with operation {operation_code}")
    modes.control = new & _PLAIN_BITS
    modes.atomic_type = ATOMIC_TYPES[type_code - 1] if type_code else None
    modes.atomic_operation = ATOMIC_OPERATIONS[operation_code]
    if field >> FLOATS_OVERFLOW & 1:
        modes.note_overflow_write(site)


def get_ctrl_spr(start_bit: int, end_bit: int) -> int:
    return (_register(current().modes) & _field(start_bit, end_bit)) >> start_bit


def set_ctrl_spr(start_bit: int, end_bit: int, value: int) -> None:
    """Sets bits of the control register: 6 to 10 choose atomic stores, and 48, 50, 53, 59 and 60 saturation."""
    field = _field(start_bit, end_bit)
    if operator.index(value) << start_bit & ~field:
        raise unsupported(f"{value} does not fit control bits {start_bit} to {end_bit}, and would set their neighbours")
    if (start_bit, end_bit) == (0, 63):
        field = _register(scalar_core().modes) ^ value  # Writing back what was read is no choice of those bits.
    _write(field, operator.index(value) << start_bit, here())


def reset_ctrl_spr(start_bit: int, end_bit: int) -> None:
    """Restores the vendor's defaults, in which bit 60 is set and the other bits that can be changed are clear."""
    _write(_field(start_bit, end_bit), _DEFAULT, None)


def set_saturation_flag(mode: SaturationMode, enable_sat: bool) -> None:
    # Only the bit for integer arithmetic means saturation when it is set.
    set_ctrl_spr(mode.value, mode.value, bool(enable_sat) == (mode is SaturationMode.INT))


def get_saturation_flag(mode: SaturationMode) -> bool:
    return get_ctrl_spr(mode.value, mode.value) == (mode is SaturationMode.INT)


def set_mask_count() -> None:
    """Level-0 calls take their mask as a total element count, and ignore their repeat count."""
    scalar_core().modes.counter_mode_site = here()


def set_mask_norm() -> None:
    scalar_core().modes.counter_mode_site = None


def set_vector_mask(
    *arguments: Any,
    length: int | None = None,
    mask_high: int | None = None,
    mask_low: int | None = None,
    dtype: DType | None = None,
    mode: MaskMode | None = None,
) -> None:
    """Stores a mask, given as `(mask_high, mask_low, dtype, mode)` or as `(length, dtype, mode)`.

    A length counts lanes in normal mode and elements in counter mode. Without `mode`, the core's own mode applies.
    """
    modes, words = scalar_core().modes, []
    for argument in (*arguments, length, mask_high, mask_low):
        if isinstance(argument, MaskMode):
            mode = argument
        elif isinstance(argument, DType):
            dtype = argument
        elif argument is not None:
            words.append(argument)
    if len(words) == 2 and length is None:
        modes.vector_mask = mask_word(words[0]) << 64 | mask_word(words[1])
    elif len(words) != 1 or mask_high is not None or mask_low is not None:
        raise TypeError("call set_vector_mask(length) or set_vector_mask(mask_high, mask_low)")
    elif mode is MaskMode.COUNTER or (mode is None and modes.counter_mode_site is not None):
        modes.vector_mask = field_value("mask", words[0], 32)
    else:
        modes.vector_mask = leading_lanes(field_value("mask", words[0], 32), dtype and as_dtype(dtype))


def reset_mask() -> None:
    scalar_core().modes.vector_mask = FULL_MASK


def init_soc_state() -> None:
    """Restores the core's modes, as making a `TPipe` does."""
    scalar_core().modes.reset()


def set_atomic_none() -> None:
    """Copies to GM overwrite again."""
    scalar_core().modes.atomic_type = None


def set_atomic_type(dtype: DType) -> None:
    """Turns atomic stores on for this type, with the operation that was last chosen."""
    name = as_dtype(dtype).name
    if name not in ATOMIC_TYPES:
        raise unsupported(f"atomic stores take {', '.join(ATOMIC_TYPES)}, not {name}")
    scalar_core().modes.atomic_type = name


def _set_atomic(operation: str, dtype: DType) -> None:
    set_atomic_type(dtype)
    scalar_core().modes.atomic_operation = operation


def set_atomic_add(dtype: DType) -> None:
    """Copies to GM add to what is there. Cores take turns by index; on the device their order is open."""
    _set_atomic("add", dtype)


def set_atomic_max(dtype: DType) -> None:
    _set_atomic("max", dtype)


def set_atomic_min(dtype: DType) -> None:
    _set_atomic("min", dtype)


disable_dma_atomic = set_atomic_none
