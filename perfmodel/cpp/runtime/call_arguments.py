"""Turns logged words into the arguments of the kernel language. The forms in the headers call these functions."""

from __future__ import annotations

import struct
from functools import lru_cache, partial
from typing import Any

import numpy as np

from perfmodel.ascendc.global_tensor import GlobalAddress, GlobalTensor
from perfmodel.ascendc.local_tensor import LocalTensor, Pointer
from perfmodel.ascendc.reg.emit import is_own_bits
from perfmodel.ascendc.reg.registers import MaskReg, Register, RegTensor, UnalignReg
from perfmodel.ascendc.tracing import tracing
from perfmodel.cpp.protocol import ID_BITS, OFFSET_BITS, PointerKind, split_pointer
from perfmodel.cpp.runtime.played_core import played_core
from perfmodel.cpp.runtime.printing import formatted
from perfmodel.cpp.runtime.scope_registers import DECLARATION_SHIFT
from perfmodel.engine.record.values import Unknown
from perfmodel.engine.record.vector_recorder import Cell
from perfmodel.engine.source import here
from perfmodel.model.dtypes import DType, uint8
from perfmodel.model.errors import fault
from perfmodel.model.symbolic import Symbolic, apply

_HALF_OFFSET = 1 << OFFSET_BITS - 1
_FIRST_UB_TAG = (PointerKind.UB << ID_BITS) - (1 << 64 - OFFSET_BITS)
"""Logged words are signed."""


def unsigned(word: int) -> int:
    return word % (1 << 64)


def python_object(number: int) -> Any:
    objects = played_core().objects
    if not 0 < number < len(objects):
        raise fault("uninitialized", "a pipe, a queue or a buffer is used that was never constructed", here())
    return objects[number]


def named(name: str | None, made: Any) -> Any:
    made.source_name = name
    return made


def variable(word: int) -> str | None:
    """The variable or member that holds an object of eight bytes."""
    number, offset = divmod(word, 1 << 32)
    return played_core().shared.start.named[number].describe(offset, 8) if number > 0 else None


def string(place: int) -> str:
    return played_core().shared.machine.shared(place).partition(b"\0")[0].decode(errors="replace")


def _in_ub(kind: type[Pointer], dtype: DType, word: int) -> Any:
    tag, tensors = word + _HALF_OFFSET >> OFFSET_BITS, played_core().tensors
    offset, number = word - (tag << OFFSET_BITS), tag - _FIRST_UB_TAG
    if 0 < number < len(tensors):
        of = tensors[number]
        if not offset and of.dtype is dtype and type(of) is kind:
            return of
        return kind.at(dtype, of.address + offset, of.limit, of.allocation, of.argument, of.end)
    if tag == 0 and kind is LocalTensor:
        raise fault("out_of_bounds", "a LocalTensor is used before a tensor is assigned to it", here())
    if tag and number:
        raise fault("out_of_bounds", "a pointer that is given as one to UB points elsewhere", here())
    return kind.at_address(dtype, offset)


ub_pointer, local_tensor = partial(_in_ub, Pointer), partial(_in_ub, LocalTensor)


def gm_address(dtype: DType, place: tuple[int, Any]) -> GlobalAddress | None:
    """None unless it points into one of the launch's arrays."""
    (region, index, _), launch = split_pointer(place[0]), played_core().shared
    if region == PointerKind.PRIVATE and index in launch.gm_tables:
        return GlobalAddress(launch.gm_tables[index], dtype, place[1])
    arrays = launch.gm.arrays
    return GlobalAddress(arrays[index], dtype, place[1]) if region == PointerKind.GM and index < len(arrays) else None


def global_tensor(dtype: DType, place: tuple[int, Any], position: Any, size: Any, bypass_l2: bool) -> GlobalTensor:
    tensor = object.__new__(GlobalTensor)
    tensor.origin, tensor.position, tensor.bypass_l2 = gm_address(dtype, place), position, bypass_l2
    tensor.dtype, tensor.size = dtype, None if size < 0 else size
    if tensor.origin is None and place[0]:
        name = played_core().shared.start.argument_names.get(place[0] % (1 << 64))
        target = f"'{name}', for which the launch gave no array" if name else "none of the launch's arrays"
        raise fault("out_of_bounds", f"a GlobalTensor points into {target}", here())
    return tensor


def data(mark: int, bits: Any) -> Any:
    """The bits of a scalar operand."""
    return Unknown(played_core().shared.origin_of(mark)) if mark else bits


def scope_data(position: int, bits: int) -> Any:
    return bits if position < 0 else played_core().scope_scalars[position]


def scalar(dtype: DType | None, bits: Any) -> Any:
    """Without a type, it is a double."""
    if type(bits) is int:
        return _number(dtype, bits)
    return bits if is_own_bits(dtype, bits) else apply(_decoder(dtype), bits)


@lru_cache(maxsize=64)
def _decoder(dtype: DType | None) -> Any:
    """One function for each type, so that equal uses of a scalar in a vector function are seen to be equal."""
    return partial(_number, dtype)


@lru_cache(maxsize=4096)
def _number(dtype: DType | None, bits: int) -> Any:
    raw = unsigned(bits).to_bytes(8, "little")
    if dtype is None:
        return struct.unpack("<d", raw)[0]
    value = np.frombuffer(raw, dtype.dtype)[0]
    return value if dtype.is_float else int(value)


def _register(kind: type[Register], letter: str, number: int) -> Any:
    registers = played_core().registers
    number = registers.plain(number)
    if (register := registers.get(number)) is None or type(register) is not kind:
        cell = Cell((letter, number >> DECLARATION_SHIFT)) if register is None else register.cell
        register = object.__new__(kind)
        register.dtype, register.cell, register.high = uint8, cell, None
        registers.setdefault(number, register)
    return register


vector_register = partial(_register, RegTensor, "v")
mask_register = partial(_register, MaskReg, "p")
carry_register = partial(_register, UnalignReg, "u")


def bind_register(number: int, register: Register) -> None:
    registers = played_core().registers
    if type(number) is int:
        tracing().needs_this_trip()  # Each trip would put another register in the same place.
    number = registers.plain(number)
    register.cell.origin = register.cell.origin[0], number >> DECLARATION_SHIFT
    registers[number] = register


def pair(low: RegTensor, high: RegTensor, dtype: DType) -> RegTensor:
    both = low.view(dtype)
    both.high = high.cell
    return both


def printf(form: str, *values: Any) -> None:
    core = played_core()
    core.stream.count(1, here())
    known = [0 if isinstance(value, Symbolic) and value.is_data else value for value in values]
    core.printed.append(apply(partial(formatted, form), *known) if known else formatted(form))


def fail(kind: str, message: str) -> None:
    raise fault(kind, message, here())


def warn(kind: str, message: str) -> None:
    played_core().warn(kind, message, here())
