"""Typed views of UB."""

from __future__ import annotations

import operator
from typing import Any, Self

from perfmodel.ascendc.arguments import operand_bits, unsupported
from perfmodel.ascendc.enums import TPosition
from perfmodel.ascendc.missing import lacking
from perfmodel.ascendc.shapes import Shaped
from perfmodel.engine.checks import ub_bounds
from perfmodel.engine.checks.queues import used_after_free
from perfmodel.engine.record.core import current, scalar_core
from perfmodel.engine.record.per_trip import whole
from perfmodel.engine.record.queues import Allocation, awaits_vector_pipe, was_only_reserved
from perfmodel.engine.record.ub_allocation import whole_blocks
from perfmodel.engine.source import assigned_name, here
from perfmodel.model.dtypes import DType, as_dtype
from perfmodel.model.errors import KernelError
from perfmodel.model.pipes import S
from perfmodel.model.program import Buffer, ScalarAccess, describe_address
from perfmodel.model.vector.ir import BLOCK_BYTES


class Pointer:
    """An immutable typed address in UB. It adds in elements, and remembers where its tensor ends.

    While a vector function is traced, `argument` says which of the function's pointers this one derives from, and
    `address` counts from the start of the block that that pointer lies in.
    """

    __slots__ = ("address", "allocation", "argument", "dtype", "end", "limit")
    address: int
    argument: int | None
    dtype: DType
    end: int | None
    """Where `get_size` counts to, if a length was stated."""
    allocation: Allocation
    limit: int

    @classmethod
    def at(
        cls,
        dtype: DType,
        address: int,
        limit: int,
        allocation: Allocation,
        argument: int | None = None,
        end: int | None = None,
    ) -> Self:
        pointer = object.__new__(cls)
        pointer.dtype, pointer.address, pointer.limit = dtype, address, limit
        pointer.allocation, pointer.argument, pointer.end = allocation, argument, end
        return pointer

    @classmethod
    def at_address(cls, dtype: DType, address: int) -> Self:
        """A bare address belongs to the buffer that it lies in."""
        core = current()
        around = ((buffer.end, buffer.address) for buffer in core.buffers if buffer.address <= address < buffer.end)
        end, start = max(around, default=(core.setup.device.chip.ub_total_bytes, 0))
        return cls.at(dtype, address, end, Allocation(start))

    def __add__(self, elements: int) -> Self:
        address = self.address + (elements if type(elements) is int else whole(elements)) * self.dtype.size
        return self.at(self.dtype, address, self.limit, self.allocation, self.argument, self.end)

    __radd__ = __add__

    def __sub__(self, elements: int) -> Self:
        return self.__add__(-whole(elements))

    def __getitem__(self, part: int | slice) -> Self:
        """From an element on: `t[8:]` or, as in C++, `t[8]`. `t[8:16]` also sets the end."""
        if not isinstance(part, slice):
            return self + part
        if part.step is not None:
            raise unsupported("a tensor slice has no step; use block strides or a gather")
        view = self + (0 if part.start is None else part.start)
        if part.stop is not None and self.argument is None:
            view.limit = min(view.limit, whole_blocks((self + part.stop).address))
        return view

    def __iter__(self) -> None:
        raise TypeError("a tensor cannot be iterated; read elements with get_value")

    def reinterpret_cast(self, dtype: DType) -> Self:
        return self.at(as_dtype(dtype), self.address, self.limit, self.allocation, self.argument, self.end)

    def get_phy_addr(self, offset: int = 0) -> Pointer:
        return Pointer.at(self.dtype, (self + offset).address, self.limit, self.allocation, self.argument)

    def __fingerprint__(self) -> tuple[tuple[Any, ...], bool]:
        self.check_live()
        return (self.dtype, self.address, self.limit, self.argument, self.end), False

    def describe(self) -> str:
        return describe_address(current().buffers, self.allocation.start)

    def check_live(self, *, for_copy: bool = False) -> None:
        if (allocation := self.allocation).freed_at is not None:
            core, error = current(), used_after_free(self.describe(), here(), allocation.freed_at)
            (finding,), is_compiled = error.findings, core.slot_as_plain_buffer != "fault"
            if is_compiled and was_only_reserved(allocation.slot, core.stream.commands):
                allocation.slot = allocation.freed_at = None
            elif for_copy or not (
                is_compiled and awaits_vector_pipe(allocation.slot, core.buffers, core.stream.commands)
            ):
                core.survive(error)
                return
            core.warn(finding.kind, f"{finding.message}, since the queue no longer protects it", *finding.locations)

    def check_span(self, call: str, size: int, *, aligned: bool = True) -> None:
        """Raises a fault unless the next `size` bytes lie in the tensor."""
        self.check_live()
        if aligned and self.address % BLOCK_BYTES:
            raise misaligned(call, self.address, self.allocation.start, BLOCK_BYTES)
        if self.address + size > self.limit or self.address < self.allocation.start:
            error = out_of_tensor(call, self.address, self.address + size, self.allocation.start, self.limit, here())
            if not 0 <= self.address <= current().ub.chip.ub_total_bytes - size:
                raise error
            current().survive(error)


@lacking("get_position", "print", "to_file")
class LocalTensor(Pointer, Shaped):
    """Comes from a queue or a `TBuf`. Built directly, it lies at a fixed byte address, outside any `TPipe`.

    With only a type it is empty, until `alloc_tensor` or `set_addr_with_offset` gives it a place.
    """

    __slots__ = ("shape_info",)

    def __init__(self, dtype: DType, pos: TPosition = TPosition.VECIN, addr: int = 0, tile_size: int = 0) -> None:
        if type(pos) is not TPosition:
            raise unsupported("a LocalTensor at a fixed address needs its position and size: (dtype, pos, addr, size)")
        self.dtype, self.address, self.argument = as_dtype(dtype), operator.index(addr), None
        size = whole_blocks(operator.index(tile_size) * self.dtype.size)
        self.limit, self.allocation = self.address + size, Allocation(self.address)
        self.set_size(tile_size)
        if self.address % BLOCK_BYTES or self.address < 0:
            raise ub_bounds.misaligned_tensor(self.address, here())
        ub = current().ub
        if size > 0 and not ub.has_buffer_at(self.address, size):
            ub.add_fixed(
                Buffer(assigned_name() or f"tensor at {self.address}", pos.name, self.address, size, 1, here())
            )

    def set_addr_with_offset(self, src: LocalTensor, offset: int) -> None:
        """Makes this tensor a view of `src` from its element `offset`."""
        view = src + offset
        self.address, self.limit, self.allocation, self.end = view.address, view.limit, view.allocation, view.end

    def get_size(self) -> int:
        end = self.limit if self.end is None else min(self.limit, self.end)
        return max(end - self.address, 0) // self.dtype.size

    def set_size(self, size: int = 0) -> None:
        """The length that `get_size` gives, here and in views made from now on. Accesses are bounded as before."""
        self.end = self.address + operator.index(size) * self.dtype.size

    def get_length(self) -> int:
        """Its size in bytes."""
        return self.get_size() * self.dtype.size

    def set_buffer_len(self, data_len: int) -> None:
        """`set_size` in bytes."""
        self.end = self.address + operator.index(data_len)

    def set_user_tag(self, tag: int = 0) -> None:
        """A number that travels with the tensor through its queue."""
        self.allocation.user_tag = tag

    def get_user_tag(self) -> int:
        return self.allocation.user_tag

    def get_value(self, index: int) -> Any:
        """An element: a Python int, or a NumPy scalar of a float type."""
        core, address, site = scalar_core(), self._element("get_value", index), here()
        core.issue(ScalarAccess(S, site, "get_value", None, address, self.dtype.size, False))
        return core.read_ub(address, self.dtype, site)

    def set_value(self, index: int, value: Any) -> None:
        access = ScalarAccess(S, here(), "set_value", None, self._element("set_value", index), self.dtype.size, True)
        scalar_core().issue(access, operand_bits(self.dtype, value))

    def _element(self, call: str, index: int) -> int:
        address, allocation = self.address + operator.index(index) * self.dtype.size, self.allocation
        if allocation.freed_at is not None or not allocation.start <= address <= self.limit - self.dtype.size:
            (self + index).check_span(call, self.dtype.size, aligned=False)
        return address

    def __repr__(self) -> str:
        return f"LocalTensor({self.dtype}, address={self.address}, size={self.get_size()})"


def misaligned(call: str, address: int, start: int, alignment: int) -> KernelError:
    return ub_bounds.misaligned_access(current().buffers, call, address, start, alignment, here())


def out_of_tensor(call: str, low: int, high: int, start: int, limit: int, *sites: str | None) -> KernelError:
    return ub_bounds.access_outside_tensor(current().buffers, call, low, high, start, limit, *sites)
