"""Checks a register-level call against its row of the instruction table, and records it."""

from __future__ import annotations

from typing import Any

from perfmodel.ascendc.core import FLOATS_OVERFLOW, INTEGERS_SATURATE, operand_bits, unsupported
from perfmodel.ascendc.reg.registers import MaskReg, Register, RegTensor
from perfmodel.ascendc.tracing import tracing
from perfmodel.dtypes import DType, float16
from perfmodel.vector.recorder import Parameter
from perfmodel.vector.table import TABLE
from perfmodel.vector.table.row import Settings

NO_SCALAR: Any = object()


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
    recorder = tracing()
    if dtype.name not in TABLE[name].types:
        raise unsupported(f"reg.{name} takes {', '.join(TABLE[name].types)}, not {dtype}")
    if mask is not None and type(mask) is not MaskReg:
        raise TypeError(f"the mask of reg.{name} must be a MaskReg, not {type(mask).__name__}")
    argument = -1
    if type(scalar) is Parameter:
        argument = recorder.scalar_slot(scalar, source_dtype or dtype)
    elif scalar is not NO_SCALAR:
        values = (operand_bits(source_dtype or dtype, scalar),)
    settings = Settings(len(values), argument, saturate, keep_nan, part)
    form = (name, dtype.name, source_dtype and source_dtype.name, mode, pointer, post_update, settings)
    cells = tuple([register.cell for register in dst]), tuple([register.cell for register in src])
    recorder.emit(form, *cells, mask.cell if mask else None, values, recorder.site())


def common_type(name: str, *registers: Register) -> DType:
    """The one type of some data registers."""
    for register in registers:
        if type(register) is not RegTensor:
            raise TypeError(f"reg.{name} takes a RegTensor here, not {type(register).__name__}")
        if register.dtype is not registers[0].dtype:
            types = " and ".join(dict.fromkeys(register.dtype.name for register in registers))
            raise unsupported(f"reg.{name} mixes {types}; convert with reg.cast, or reinterpret with view")
    return registers[0].dtype


def control_bit(bit: int) -> bool:
    return bool(tracing().core.control >> bit & 1)


def arithmetic_saturates(dtype: DType) -> bool:
    if dtype.is_float:
        return dtype is float16 and not control_bit(FLOATS_OVERFLOW)
    return dtype.size < 8 and control_bit(INTEGERS_SATURATE)
