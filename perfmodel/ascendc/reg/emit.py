"""Checks a register-level call against its row of the instruction table, and records it."""

from __future__ import annotations

from functools import lru_cache
from operator import attrgetter
from typing import Any

from perfmodel.ascendc.arguments import operand_bits, unsupported
from perfmodel.ascendc.reg.registers import MaskReg, Register, RegTensor
from perfmodel.ascendc.tracing import tracing
from perfmodel.engine.record.modes import FLOATS_OVERFLOW, GLOBAL_SATURATION, INTEGERS_SATURATE
from perfmodel.engine.record.per_trip import PerTrip
from perfmodel.engine.record.vector_recorder import Cell, Parameter
from perfmodel.engine.vector.table import TABLE
from perfmodel.engine.vector.table.row import InstructionSettings
from perfmodel.model.dtypes import DType, complex32, float16
from perfmodel.model.symbolic import Symbolic

NO_SCALAR: Any = object()

_GUARDED_STORES = ("store", "store_blocks")
_cell = attrgetter("cell")
_settings = lru_cache(maxsize=1024)(InstructionSettings)
_known_bits = lru_cache(maxsize=1024, typed=True)(operand_bits)


def emit(
    name: str,
    dtype: DType,
    dst: tuple[Register, ...],
    src: tuple[Register, ...] = (),
    mask: MaskReg | None = None,
    *,
    scalar: Any = NO_SCALAR,
    source_dtype: DType | None = None,
    mode: str = "",
    pointer: int | None = None,
    post_update: bool = False,
    values: tuple[int, ...] = (),
    saturate: bool = False,
    keep_nan: bool = False,
    part: int = 0,
) -> None:
    recorder, row = tracing(), TABLE[name]
    if dtype.name not in row.types:
        raise unsupported(f"reg.{name} takes {', '.join(row.types)}, not {dtype}")
    if mask is not None and type(mask) is not MaskReg:
        raise TypeError(f"the mask of reg.{name} must be a MaskReg, not {type(mask).__name__}")
    source, argument = source_dtype or dtype, -1
    if type(scalar) is Parameter:
        argument = recorder.scalar_slot(scalar, source)
    elif scalar is not NO_SCALAR:
        values = (_scalar_bits(name, source, scalar),)
    pairs = _pairs(name, dst, src) if dtype.size == 8 or source.size == 8 else 0
    if dtype is complex32 and any(register.high for register in (*dst, *src)):
        raise unsupported(f"reg.{name} has no two-register form for complex32")
    from_data = recorder.masks_from_data
    guarded = name in _GUARDED_STORES and mask is not None and mask.cell in from_data
    if dst and type(dst[0]) is MaskReg:
        is_known = row.masks is not None and from_data.isdisjoint(each.cell for each in (*src, mask) if each)
        (from_data.difference_update if is_known else from_data.update)(map(_cell, dst))
    settings = _settings(len(values), argument, saturate, keep_nan, pairs, guarded, part)
    form = (name, dtype.name, source_dtype and source_dtype.name, mode, pointer, post_update, settings)
    if pairs:
        results, sources = _both_cells(dst), _both_cells(src)
    else:
        results, sources = tuple(map(_cell, dst)), tuple(map(_cell, src))
    recorder.emit(form, results, sources, mask.cell if mask else None, values, recorder.site())


def _scalar_bits(name: str, dtype: DType, scalar: Any) -> Any:
    if isinstance(scalar, Register):
        raise TypeError(f"reg.{name} takes a number here, not a register")
    if is_own_bits(dtype, scalar):
        return scalar
    if isinstance(scalar, Symbolic):
        # It came in by a closure or a tuple, and becomes part of the trace. Without data, any value will do.
        scalar = 0 if scalar.is_data else scalar.concrete()
    # The two zeros are equal as keys, so they stay out of the cache.
    return _known_bits(dtype, scalar) if type(scalar) in (int, float) and scalar else operand_bits(dtype, scalar)


def is_own_bits(dtype: DType | None, scalar: Any) -> bool:
    """Whether a number that stands for many trips is an integer that no conversion to `dtype` changes."""
    if type(scalar) is not PerTrip or dtype is None or dtype.is_float:
        return False
    return bool(0 <= scalar < 1 << 8 * dtype.size - 1)


def _pairs(name: str, dst: tuple[Register, ...], src: tuple[Register, ...]) -> int:
    """`InstructionSettings.pairs` of a call."""
    forms = {register.high is not None for register in (*dst, *src) if register.dtype.size == 8}
    if True not in forms:
        return 0
    if False in forms:
        raise unsupported(f"reg.{name} mixes the one-register and two-register forms")
    if not TABLE[name].takes_pairs:
        raise unsupported(f"reg.{name} has no two-register form")
    return 1 + sum(2 << position for position, register in enumerate(src) if register.high)


def _both_cells(registers: tuple[Register, ...]) -> tuple[Cell, ...]:
    return tuple([cell for register in registers for cell in (register.cell, register.high) if cell])


def common_type(name: str, *registers: Register) -> DType:
    """The type that these data registers share. It is a fault if they differ."""
    for register in registers:
        if type(register) is not RegTensor:
            raise TypeError(f"reg.{name} takes a RegTensor here, not {type(register).__name__}")
        if register.dtype is not registers[0].dtype:
            types = " and ".join(dict.fromkeys(each.dtype.name for each in registers if type(each) is RegTensor))
            raise unsupported(f"reg.{name} mixes {types}; convert with reg.cast, or reinterpret with view")
    return registers[0].dtype


def of_class(kind: type[Register], *registers: Register) -> tuple[Register, ...]:
    for register in registers:
        if type(register) is not kind:
            raise TypeError(f"this call takes a {kind.__name__} here, not {type(register).__name__}")
    return registers


def control_bit(bit: int) -> bool:
    return bool(tracing().core.modes.control >> bit & 1)


def arithmetic_saturates(dtype: DType) -> bool:
    if dtype.is_float:
        return dtype is float16 and not control_bit(FLOATS_OVERFLOW) and control_bit(GLOBAL_SATURATION)
    return dtype.size < 8 and control_bit(INTEGERS_SATURATE)
