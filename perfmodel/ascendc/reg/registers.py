"""Registers, the mutable scalars that instructions update, and hardware loops."""

from __future__ import annotations

import operator
import sys
from collections.abc import Iterator
from typing import Any

from perfmodel.ascendc.core import field_value, unsupported
from perfmodel.ascendc.local_tensor import Pointer
from perfmodel.ascendc.tracing import tracing
from perfmodel.dtypes import DType, as_dtype, uint8
from perfmodel.vector.recorder import Cell
from perfmodel.vector.table.row import Settings

DEEPEST_LOOPS = 4
_RENAME = ("rename", "u8", None, "", None, False, Settings())


def declared(register_class: str, frames_up: int = 2) -> Cell:
    frame = sys._getframe(frames_up)
    return Cell((register_class, (id(frame.f_code), frame.f_lasti)))


class Register:
    __slots__ = ("cell", "dtype")
    cell: Cell
    dtype: DType

    def assign(self, other: Register) -> None:
        """C++ assignment: this register, wherever it is referred to, takes the other's value for free."""
        recorder = tracing()
        recorder.emit(_RENAME, (self.cell,), (other.cell,), None, (), recorder.site())


class RegTensor(Register):
    """256 bytes. `dtype` says how instructions read them."""

    __slots__ = ()

    def __init__(self, dtype: DType) -> None:
        self.dtype, self.cell = as_dtype(dtype), declared("v")

    def view(self, dtype: DType) -> RegTensor:
        """The same register under another type, as `(RegTensor<T>&)` gives."""
        view = object.__new__(RegTensor)
        view.dtype, view.cell = as_dtype(dtype), self.cell
        return view


class MaskReg(Register):
    """256 bits, one for each byte. A lane is active when the bit of its first byte is set."""

    __slots__ = ()

    def __init__(self, cell: Cell | None = None) -> None:
        self.dtype, self.cell = uint8, cell or declared("p")


class UnalignReg(Register):
    """Carries the bytes around a block boundary from one unaligned access to the next."""

    __slots__ = ()

    def __init__(self) -> None:
        self.dtype, self.cell = uint8, declared("u")


class Counter:
    """The element count that `update_mask` lowers."""

    __slots__ = ("value",)

    def __init__(self, value: int) -> None:
        self.value = value

    def __isub__(self, amount: int) -> Counter:
        self.value = (self.value - operator.index(amount)) % (1 << 32)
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


def loop(trips: int) -> Iterator[int]:
    """A hardware loop, like `range(trips)`. A plain Python loop is timed as if it were written out."""
    recorder, count = tracing(), field_value("a loop's trip count", trips, 16)
    if recorder.depth >= DEEPEST_LOOPS:
        raise unsupported(f"hardware loops nest at most {DEEPEST_LOOPS} deep")
    site = recorder.site()
    recorder.depth += 1
    recorder.enter_loop()
    try:
        for trip in range(count):
            recorder.next_trip(site)
            yield trip
    finally:
        recorder.depth -= 1
        recorder.leave_loop()
