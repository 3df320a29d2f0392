"""Typed views of UB."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, Self

from perfmodel.ascendc.arguments import operand_bits, unsupported
from perfmodel.ascendc.enums import TPosition
from perfmodel.ascendc.missing import lacking
from perfmodel.engine.record.core import current, scalar_core
from perfmodel.engine.source import assigned_name, here
from perfmodel.model.dtypes import DType, as_dtype
from perfmodel.model.errors import KernelError, fault
from perfmodel.model.pipes import S
from perfmodel.model.program import Buffer, ScalarAccess, describe_address
from perfmodel.model.vector.ir import BLOCK_BYTES


class Allocation:
    """The UB behind a tensor: a queue's slot from `alloc_tensor` to `free_tensor`, or a buffer that is never freed."""

    __slots__ = ("allocated_at", "enqueued_at", "freed_at", "slot", "start")

    def __init__(self, start: int, slot: tuple[int, int] | None = None, allocated_at: str = "") -> None:
        self.start, self.slot, self.allocated_at = start, slot, allocated_at
        self.enqueued_at: str | None = None
        self.freed_at: str | None = None


class Pointer:
    """An immutable typed address in UB. It adds in elements, and remembers where its tensor ends.

    Inside a vector function, a pointer argument counts from `argument`'s address rounded down to a block.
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

    def __add__(self, elements: int) -> Self:
        address = self.address + operator.index(elements) * self.dtype.size
        return self.at(self.dtype, address, self.limit, self.allocation, self.argument, self.end)

    __radd__ = __add__

    def __sub__(self, elements: int) -> Self:
        return self + -operator.index(elements)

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

    def check_live(self) -> None:
        if self.allocation.freed_at is not None:
            message = f"a tensor of {self.describe()} is used after free_tensor; free it after its last use"
            raise fault("queue_misuse", message, here(), self.allocation.freed_at)

    def check_span(self, call: str, size: int, *, aligned: bool = True) -> None:
        """That `size` bytes from here lie in the tensor."""
        self.check_live()
        if aligned and self.address % BLOCK_BYTES:
            raise misaligned(call, self.address, self.allocation.start, BLOCK_BYTES)
        if self.address + size > self.limit or self.address < self.allocation.start:
            raise out_of_tensor(call, self.address, self.address + size, self.allocation.start, self.limit, here())


@lacking("get_position", "get_shape_info", "set_shape_info", "get_user_tag", "set_user_tag", "print", "to_file")
class LocalTensor(Pointer):
    """Comes from a queue or a `TBuf`. Built directly, it lies at a fixed byte address, outside any `TPipe`."""

    __slots__ = ()

    def __init__(self, dtype: DType, pos: TPosition = TPosition.VECIN, addr: int = 0, tile_size: int = 0) -> None:
        if type(pos) is not TPosition:
            raise unsupported("a LocalTensor at a fixed address needs its position and size: (dtype, pos, addr, size)")
        self.dtype, self.address, self.argument = as_dtype(dtype), operator.index(addr), None
        size = whole_blocks(operator.index(tile_size) * self.dtype.size)
        self.limit, self.allocation = self.address + size, Allocation(self.address)
        self.set_size(tile_size)
        if self.address % BLOCK_BYTES or self.address < 0:
            message = f"a tensor starts at UB byte {self.address:,} and needs a multiple of {BLOCK_BYTES}"
            raise fault("misaligned", message, here())
        buffers = current().buffers
        if size and not any(buffer.address == self.address and buffer.slot_bytes == size for buffer in buffers):
            buffer = Buffer(assigned_name() or f"tensor at {self.address}", pos.name, self.address, size, 1, here())
            check_budget([*buffers, buffer])
            buffers.append(buffer)

    def get_size(self) -> int:
        end = self.limit if self.end is None else min(self.limit, self.end)
        return max(end - self.address, 0) // self.dtype.size

    def set_size(self, size: int = 0) -> None:
        """The length that `get_size` gives, here and in views made from now on. Accesses are bounded as before."""
        self.end = self.address + operator.index(size) * self.dtype.size

    def get_length(self) -> int:
        """The length in bytes."""
        return self.get_size() * self.dtype.size

    def set_buffer_len(self, data_len: int) -> None:
        """Like `set_size`, in bytes."""
        self.end = self.address + operator.index(data_len)

    def set_addr_with_offset(self, src: LocalTensor, offset: int) -> None:
        """Makes this a view of `src`, from `offset` of its elements on. The view keeps its own type."""
        self.address, self.limit, self.allocation, self.end = (src + offset).address, src.limit, src.allocation, src.end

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


def whole_blocks(size: int) -> int:
    return -(-size // BLOCK_BYTES) * BLOCK_BYTES


def check_budget(buffers: Sequence[Buffer]) -> None:
    capacity = current().setup.device.chip.ub_bytes
    over = [buffer for buffer in buffers if buffer.end > capacity]
    if over:
        width = max(len(buffer.name) for buffer in buffers)
        table = "".join(
            f"\n      {row.name:<{width}}  {row.slots} x {row.slot_bytes:>7,} B = {row.end - row.address:>7,} B"
            for row in buffers
        )
        message = (
            f"the buffers need {max(buffer.end for buffer in over) / 1024:.6g} of {capacity / 1024:g} KiB of UB, and "
            f"'{over[0].name}' is the first that does not fit; use smaller tiles or fewer slots{table}"
        )
        raise fault("ub_overflow", message, *(buffer.site for buffer in over))


def misaligned(call: str, address: int, start: int, alignment: int) -> KernelError:
    message = (
        f"{call} starts at byte {address - start:,} of {describe_address(current().buffers, start)} "
        f"(UB byte {address:,}) and needs a multiple of {alignment}; pad the offset or the row pitch"
    )
    return fault("misaligned", message, here())


def out_of_tensor(call: str, low: int, high: int, start: int, limit: int, *sites: str | None) -> KernelError:
    excess = f"{start - low:,} B before the start" if low < start else f"{high - limit:,} B past the end"
    message = (
        f"{call} reaches {excess} of its tensor in {describe_address(current().buffers, start)}, "
        f"which has {limit - start:,} B"
    )
    return fault("out_of_bounds", message, *sites)
