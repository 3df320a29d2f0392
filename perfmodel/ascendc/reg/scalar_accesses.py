"""A vector function's own scalar loads and stores, and the barriers between them and its vector accesses."""

from __future__ import annotations

from typing import Any

from perfmodel.ascendc.arguments import unsupported
from perfmodel.ascendc.local_tensor import Pointer
from perfmodel.ascendc.reg.addressing import emit_access, pointer_of, take
from perfmodel.ascendc.reg.emit import emit
from perfmodel.ascendc.reg.enums import MemType
from perfmodel.ascendc.reg.lanes import duplicate
from perfmodel.ascendc.reg.registers import RegTensor
from perfmodel.engine.vector.table.special import SCALAR_ORDERS
from perfmodel.model.dtypes import DType, uint8

_NEEDS_NO_BARRIER = (MemType.SCALAR_LOAD, MemType.VEC_STORE)


def store_scalar(address: Pointer, value: Any) -> None:
    """Stores one element, as `*address = value` does in C++."""
    dtype = pointer_of("store_scalar", address).dtype
    store_leading_bytes(address, dtype, value, dtype.size)


def store_leading_bytes(address: Pointer, dtype: DType, value: Any, size: int) -> None:
    duplicate(data := RegTensor(dtype), value)
    emit_access("scalar_store", (), (data,), None, take("a scalar store", address, 1), "special", 1, size)


def note_scalar_load(address: Pointer, size: int) -> None:
    """For a compiled kernel, whose machine code has made the load already."""
    emit_access("scalar_load", (RegTensor(uint8),), (), None, take("a scalar load", address, 1), "special", 1, size)


def scalar_barrier(src: MemType, dst: MemType) -> None:
    """It is timed as the barrier between vector accesses of the same kinds."""
    if (src, dst) == _NEEDS_NO_BARRIER:
        return
    units, kinds = zip(src.name.split("_"), dst.name.split("_"), strict=True)
    if kinds == ("ALL", "ALL") and units[0] != units[1]:
        orders, mode = [order for order in SCALAR_ORDERS if order[0].startswith(units[0])], "all"
    elif (src.name, dst.name) in SCALAR_ORDERS:
        orders, mode = [(src.name, dst.name)], "_".join(kinds).lower()
    else:
        raise unsupported(f"there is no barrier from {src.name} to {dst.name}")
    emit("scalar_barrier", uint8, (), mode=mode, part=sum(1 << SCALAR_ORDERS.index(order) for order in orders))
