"""Where a load or store lands, and how it is recorded."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

from perfmodel.ascendc.local_tensor import Pointer
from perfmodel.ascendc.reg.emit import emit
from perfmodel.ascendc.reg.registers import AddrReg, Cursor, MaskReg, Register, RegTensor
from perfmodel.ascendc.special_registers import tensor_of
from perfmodel.ascendc.tracing import tracing
from perfmodel.engine.source import here
from perfmodel.model.dtypes import DType, uint8
from perfmodel.model.errors import fault
from perfmodel.model.special_registers import SpecialRegister
from perfmodel.model.vector.ir import BLOCK_BYTES

Address = Pointer | Cursor
_FARTHEST = 1 << 40


class AccessTarget(NamedTuple):
    pointer: int
    """The index of its pointer among the trace's pointers."""
    offset: int
    """In bytes."""
    advances: bool = False


def pointer_of(call: str, address: Address) -> Pointer:
    pointer: Any = address if isinstance(address, Pointer) else getattr(address, "value", None)
    if not isinstance(pointer, Pointer):
        raise TypeError(f"{call} takes a UB pointer or a LocalTensor, not {type(address).__name__}")
    return pointer


def moved(pointer: Pointer, size: int) -> Pointer:
    """The pointer that lies `size` bytes further on."""
    return pointer.at(pointer.dtype, pointer.address + size, pointer.limit, pointer.allocation, pointer.argument)


def take(
    call: str, address: Address, alignment: int, step: int | None = None, offset: AddrReg | None = None, unit: int = 0
) -> AccessTarget:
    """Works out where an access lands, and then advances a cursor by `step`.

    `step` counts elements, or units of `unit` bytes if that is given.
    """
    pointer = pointer_of(call, address)
    if offset is not None and (type(offset) is not AddrReg or step is not None):
        raise TypeError(f"the offset of {call} is an AddrReg from create_addr_reg, and does not go with a step")
    index, distance = tracing().locate(moved(pointer, offset.bytes) if offset else pointer, call, alignment)
    if abs(distance) > _FARTHEST:
        raise fault("out_of_bounds", f"{call} is {distance:,} B from its pointer, far outside UB", here())
    if step is not None:
        if isinstance(address, Pointer):
            raise TypeError(f"{call} with a step advances its pointer, so it needs a reg.Cursor(pointer)")
        address.value = moved(pointer, operator.index(step) * (unit or pointer.dtype.size))
    return AccessTarget(index, distance, step is not None)


def save_special(register: SpecialRegister, value: Register) -> None:
    """Keeps the first block of `value` beyond the end of the vector function."""
    place = take("save_special", tensor_of(register, uint8), BLOCK_BYTES)
    emit_access("save_special", (), (value,), None, place, "special", 1, BLOCK_BYTES)


def restore_special(register: SpecialRegister, value: Register) -> None:
    place = take("restore_special", tensor_of(register, uint8), BLOCK_BYTES)
    emit_access("restore_special", (value,), (), None, place, "special", 1, BLOCK_BYTES)


def emit_access(
    name: str,
    dst: tuple[Register, ...],
    src: tuple[Register, ...],
    mask: MaskReg | None,
    place: AccessTarget,
    mode: str,
    width: int,
    *operands: int,
    index_type: DType | None = None,
) -> None:
    """`width` is the element size that the access works in. The type is that of the first data register."""
    dtype = uint8
    for register in dst + src:
        if type(register) is RegTensor:
            dtype = register.dtype
            break
    emit(
        name,
        dtype,
        dst,
        src,
        mask,
        source_dtype=index_type,
        mode=mode,
        pointer=place.pointer,
        post_update=place.advances,
        values=(place.offset, *operands),
        part=width,
    )
