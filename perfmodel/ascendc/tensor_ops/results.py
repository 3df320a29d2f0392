"""Calls with which scalar code reads what a vector call left in a special register. Each waits for the vector pipe."""

from __future__ import annotations

from typing import Any

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.arguments import unsupported
from perfmodel.ascendc.functions import vector_function
from perfmodel.ascendc.local_tensor import LocalTensor
from perfmodel.ascendc.special_registers import awaited_tensor, tensor_to_read
from perfmodel.engine.vector.table.sorting import RECORD_BYTES
from perfmodel.model.dtypes import DType, as_dtype, float32, int64
from perfmodel.model.special_registers import SpecialRegister

SUMS = {"f16": SpecialRegister.F16_SUM, "f32": SpecialRegister.F32_SUM}
_clear_spr = vector_function(reg.clear_spr)


def clear_spr(register: reg.SpecialPurposeReg = reg.SpecialPurposeReg.AR) -> None:
    """`reg.clear_spr` as a vector function of its own."""
    _clear_spr.issue("clear_spr", ())


def get_spr(register: reg.SpecialPurposeReg = reg.SpecialPurposeReg.AR) -> Any:
    """The bytes that squeezed stores have appended since `clear_spr`."""
    return appended_bytes().get_value(0)


def get_mrg_sort_result() -> tuple[Any, ...]:
    """How many records the latest suspended merge took from each of its four lists."""
    taken = merged_bytes()
    return tuple(taken.get_value(number) // RECORD_BYTES for number in range(4))


def get_reduce_repeat_sum_spr(dtype: DType = float32) -> Any:
    """The result of the latest `reduce_sum` by count on this type."""
    return latest_sum(dtype).get_value(0)


get_acc_val = get_reduce_repeat_sum_spr


def appended_bytes() -> LocalTensor:
    return awaited_tensor("get_spr", SpecialRegister.AR, int64)


def merged_bytes() -> LocalTensor:
    return awaited_tensor("get_mrg_sort_result", SpecialRegister.MERGED_BYTES, int64)


def latest_sum(dtype: DType) -> LocalTensor:
    """There is no need to wait, since `reduce_sum` has done so."""
    if (dtype := as_dtype(dtype)).name not in SUMS:
        raise unsupported(f"get_reduce_repeat_sum_spr takes f16 or f32, not {dtype}")
    return tensor_to_read("get_reduce_repeat_sum_spr", SUMS[dtype.name], dtype)
