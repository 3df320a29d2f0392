"""Registers, and the mutable scalars that instructions update."""

from __future__ import annotations

import operator
import sys
from typing import Any

from perfmodel.ascendc.arguments import field_value, unsupported
from perfmodel.ascendc.local_tensor import Pointer
from perfmodel.ascendc.reg.enums import RegTrait
from perfmodel.ascendc.tracing import offset_field, tracing
from perfmodel.engine.record.per_trip import whole
from perfmodel.engine.record.vector_recorder import Cell
from perfmodel.engine.vector.table.row import InstructionSettings
from perfmodel.model.dtypes import UNSIGNED, DType, as_dtype, complex32, uint8

DEEPEST_LOOPS = 4
_RENAME = ("rename", "u8", None, "", None, False, InstructionSettings())


def declared(register_class: str, frames_up: int = 2) -> Cell:
    frame = sys._getframe(frames_up)
    return Cell((register_class, (id(frame.f_code), frame.f_lasti)))


def mask_lane_size(dtype: DType, trait: RegTrait) -> int:
    """How many bytes an element takes in one register, which is also how many bits it takes in a mask."""
    if trait is RegTrait.TWO and dtype.size != 8 and dtype is not complex32:
        raise unsupported(f"only 64-bit types and complex32 have the two-register form, not {dtype}")
    return dtype.size // 2 if trait is RegTrait.TWO else dtype.size


class Register:
    __slots__ = ("cell", "dtype", "high")
    cell: Cell
    dtype: DType
    high: Cell | None
    """In the two-register form, the register of the high words."""

    def assign(self, other: Register) -> None:
        """C++ assignment: this register, wherever it is referred to, takes the other's value for free."""
        if type(other) is not type(self) or (self.high is None) != (other.high is None):
            raise TypeError(f"a {type(self).__name__} takes the value of a register of the same class and form")
        recorder = tracing()
        from_data = recorder.masks_from_data
        (from_data.add if other.cell in from_data else from_data.discard)(self.cell)
        for mine, theirs in ((self.cell, other.cell), (self.high, other.high)):
            if mine and theirs:
                recorder.emit(_RENAME, (mine,), (theirs,), None, (), recorder.site())


class RegTensor(Register):
    """256 bytes, or two such registers for 64 elements of a 64-bit type. `dtype` says how instructions read them."""

    __slots__ = ()

    def __init__(self, dtype: DType, trait: RegTrait = RegTrait.ONE) -> None:
        self.dtype, self.cell, self.high = as_dtype(dtype), declared("v"), None
        if trait is not RegTrait.ONE and mask_lane_size(self.dtype, trait) < self.dtype.size:
            self.high = Cell(("v", self.cell.origin))

    @property
    def trait(self) -> RegTrait:
        return RegTrait.TWO if self.high else RegTrait.ONE

    @property
    def reg(self) -> tuple[RegTensor, ...]:
        """Its registers: in the two-register form, the low words and the high words, as unsigned."""
        if not self.high:
            return (self,)
        word = UNSIGNED[self.dtype.size // 2]
        return _over(word, self.cell), _over(word, self.high)

    def view(self, dtype: DType) -> RegTensor:
        """The same register under another type, as `(RegTensor<T>&)` gives."""
        dtype = as_dtype(dtype)
        return _over(dtype, self.cell, self.high if dtype.size == self.dtype.size else None)


def _over(dtype: DType, cell: Cell, high: Cell | None = None) -> RegTensor:
    view = object.__new__(RegTensor)
    view.dtype, view.cell, view.high = dtype, cell, high
    return view


class MaskReg(Register):
    """256 bits, one for each byte. A lane is active when the bit of its first byte is set."""

    __slots__ = ()

    def __init__(self, cell: Cell | None = None) -> None:
        self.dtype, self.cell, self.high = uint8, cell or declared("p"), None


class UnalignReg(Register):
    """Carries the bytes around a block boundary from one unaligned access to the next."""

    __slots__ = ()

    def __init__(self) -> None:
        self.dtype, self.cell, self.high = uint8, declared("u"), None


UnalignRegForLoad = UnalignRegForStore = UnalignReg


class AddrReg:
    """An offset for loads and stores, from `create_addr_reg`."""

    __slots__ = ("bytes", "stride_bytes")

    def __init__(self, offset_bytes: int = 0, stride_bytes: int = 0) -> None:
        self.bytes, self.stride_bytes = offset_bytes, stride_bytes
        """The stride of the innermost loop, which is the length of an unaligned store."""

    def assign(self, other: AddrReg) -> None:
        self.bytes, self.stride_bytes = other.bytes, other.stride_bytes


def create_addr_reg(dtype: DType, *indices_and_strides: int) -> AddrReg:
    """`(dtype, index0, stride0, index1, stride1, ...)`: the sum of the products, in elements. It takes no time."""
    if len(indices_and_strides) not in range(2, 2 * DEEPEST_LOOPS + 1, 2):
        raise TypeError(f"create_addr_reg takes an index and a stride for each of 1 to {DEEPEST_LOOPS} loops")
    pairs = zip(indices_and_strides[::2], indices_and_strides[1::2], strict=True)
    elements = sum(offset_field("index", index, 16) * field_value("stride", stride, 32) for index, stride in pairs)
    size = as_dtype(dtype).size
    return AddrReg(elements * size, operator.index(indices_and_strides[-1]) * size)


class Counter:
    """The element count that `update_mask` lowers."""

    __slots__ = ("value",)

    def __init__(self, value: int) -> None:
        self.value = value

    def __isub__(self, amount: int) -> Counter:
        self.value = (self.value - whole(amount)) % (1 << 32)
        return self

    def __index__(self) -> int:
        return operator.index(self.value)

    def __fingerprint__(self) -> tuple[tuple[Any, ...], bool]:
        return (self.value,), True


class Cursor:
    """A pointer that post-update loads and stores advance."""

    __slots__ = ("value",)

    def __init__(self, pointer: Pointer) -> None:
        self.value = pointer

    def __fingerprint__(self) -> tuple[tuple[Any, ...], bool]:
        return (self.value,), True
