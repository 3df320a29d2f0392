"""Scalar accesses to GM that go past the data cache: plain reads and writes, and atomic operations."""

from __future__ import annotations

from typing import Any

from perfmodel.ascendc.arguments import operand_bits, unsupported
from perfmodel.ascendc.global_tensor import GlobalAddress, GlobalTensor
from perfmodel.engine.record.core import scalar_core
from perfmodel.engine.source import here, is_result_used
from perfmodel.model.dtypes import DType, float32, int8, int16, int32, int64, uint8, uint16, uint32, uint64
from perfmodel.model.errors import fault
from perfmodel.model.pipes import S
from perfmodel.model.program import GlobalArray, ScalarAccess

_Address = GlobalAddress | GlobalTensor
_WORDS = (uint32, uint64)
_NUMBERS = (int32, int64, *_WORDS, float32)
_INTEGERS = (int8, uint8, int16, uint16, int32, int64, *_WORDS)


def read_gm_by_pass_dcache(addr: _Address) -> Any:
    """Reads an integer from memory itself, so it needs no flush to see another core's store."""
    name, core, site = "read_gm_by_pass_dcache", scalar_core(), here()
    array, offset, dtype = _element(name, addr, _INTEGERS, writes=False)
    core.issue(ScalarAccess(S, site, name, array.index, 0, dtype.size, False, bypasses_cache=True), offset)
    return core.read_gm(array, offset, dtype, site)


def write_gm_by_pass_dcache(addr: _Address, value: Any) -> None:
    """Writes an integer alone, and not its whole line, so it needs no flush and disturbs no neighbour."""
    name = "write_gm_by_pass_dcache"
    array, offset, dtype = _element(name, addr, _INTEGERS, writes=True)
    access = ScalarAccess(S, here(), name, array.index, 0, dtype.size, True, bypasses_cache=True)
    scalar_core().issue(access, offset, operand_bits(dtype, value))


def atomic_add(address: _Address, value: Any) -> Any:
    """Like the other atomic operations, it returns what the element held before."""
    return atomic("add", address, value)


def atomic_max(address: _Address, value: Any) -> Any:
    return atomic("max", address, value)


def atomic_min(address: _Address, value: Any) -> Any:
    return atomic("min", address, value)


def atomic_exch(address: _Address, value: Any) -> Any:
    return atomic("exch", address, value)


def atomic_cas(address: _Address, value1: Any, value2: Any) -> Any:
    """Stores `value2` if the element equals `value1`."""
    return atomic("cas", address, value1, value2)


def atomic(operation: str, address: _Address, first: Any, second: Any = 0, *, is_heeded: bool | None = None) -> Any:
    """Any of those. A compiled kernel says whether it uses the result."""
    types = _WORDS if operation in ("exch", "cas") else _NUMBERS
    name, core, site = f"atomic_{operation}", scalar_core(), here()
    array, offset, dtype = _element(name, address, types, writes=True)
    access = ScalarAccess(S, site, name, array.index, 0, dtype.size, True, 1, True, (operation, dtype.name))
    access = access._replace(is_heeded=is_result_used() if is_heeded is None else is_heeded)
    core.issue(access, offset, operand_bits(dtype, first), operand_bits(dtype, second))
    return core.update_atomically(site, (array.index, offset))


def _element(name: str, address: object, types: tuple[DType, ...], *, writes: bool) -> tuple[GlobalArray, Any, DType]:
    if not isinstance(address, _Address):
        raise TypeError(f"{name} takes an address in GM or a GlobalTensor, not {type(address).__name__}")
    tensor = GlobalTensor(address) if isinstance(address, GlobalAddress) else address
    tensor.checked_origin()
    if tensor.dtype not in types:
        raise unsupported(f"{name} takes {', '.join(map(str, types))}, not {tensor.dtype}")
    array, offset = tensor.locate(name, tensor.dtype.size, writes=writes)
    if offset % tensor.dtype.size:
        raise fault("misaligned", f"{name} is given an address inside an element of '{array.name}'", here())
    return array, offset, tensor.dtype
