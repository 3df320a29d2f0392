"""Typed views of global memory."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from perfmodel.ascendc.arguments import also_named, offset_value, operand_bits, unsupported
from perfmodel.ascendc.enums import CacheMode, CacheRwMode
from perfmodel.ascendc.shapes import Shaped
from perfmodel.engine.checks.gm_bounds import no_array, outside_array, store_to_input
from perfmodel.engine.record.core import scalar_core
from perfmodel.engine.source import here
from perfmodel.model.dtypes import DType, as_dtype
from perfmodel.model.pipes import S
from perfmodel.model.program import GlobalArray, ScalarAccess
from perfmodel.model.symbolic import concrete


class GlobalAddress:
    """A kernel's pointer to one of its arrays. It adds in elements of `dtype`; `offset` is in bytes."""

    __slots__ = ("array", "dtype", "offset")

    def __init__(self, array: GlobalArray, dtype: DType | None = None, offset: Any = 0) -> None:
        self.array, self.dtype, self.offset = array, dtype or array.dtype, offset

    def __add__(self, elements: int) -> GlobalAddress:
        return GlobalAddress(self.array, self.dtype, self.offset + offset_value(elements) * self.dtype.size)

    __radd__ = __add__

    def __sub__(self, elements: int) -> GlobalAddress:
        return self.__add__(-offset_value(elements))

    def reinterpret_cast(self, dtype: DType) -> GlobalAddress:
        return GlobalAddress(self.array, as_dtype(dtype), self.offset)

    def __fingerprint__(self) -> tuple[tuple[Any, ...], bool]:
        return (self.dtype,), False

    def __deepcopy__(self, memo: object) -> GlobalAddress:
        return self

    def __repr__(self) -> str:
        return f"GlobalAddress({self.array.name} + {self.offset} B, {self.dtype})"


class GlobalTensor(Shaped):
    """A window on an array. Indexing gives a window from that element on: `t[8:]` or, as in C++, `t[8]`."""

    __slots__ = ("bypass_l2", "dtype", "origin", "position", "shape_info", "size")

    def __init__(self, address: GlobalAddress | None = None, buffer_size: int | None = None) -> None:
        self.origin: GlobalAddress | None = None
        self.bypass_l2 = False
        if address is not None:
            self.set_global_buffer(address, buffer_size)

    def set_global_buffer(self, buffer: GlobalAddress, buffer_size: int | None = None) -> None:
        if not isinstance(buffer, GlobalAddress):
            raise TypeError(f"set_global_buffer takes a kernel's array argument, not {type(buffer).__name__}")
        self.origin, self.dtype = buffer, buffer.dtype
        self.position: Any = 0
        self.size = None if buffer_size is None else offset_value(buffer_size) * buffer.dtype.size

    def set_l2_cache_hint(
        self, mode: CacheMode = CacheMode.CACHE_MODE_NORMAL, rw_mode: CacheRwMode = CacheRwMode.RW
    ) -> None:
        """The device ignores `rw_mode`, and takes `CACHE_MODE_LAST` as the normal mode."""
        if type(mode) is not CacheMode:
            raise TypeError(f"set_l2_cache_hint takes a CacheMode, not {type(mode).__name__}")
        if mode is CacheMode.CACHE_MODE_PERSISTENT:
            scalar_core().warn("assumed_timing", f"{mode.name} is timed as CACHE_MODE_NORMAL", here())
        self.bypass_l2 = mode is CacheMode.CACHE_MODE_DISABLE

    def checked_origin(self) -> GlobalAddress:
        if self.origin is None:
            raise no_array(here())
        return self.origin

    def __getitem__(self, part: int | slice) -> GlobalTensor:
        view = object.__new__(GlobalTensor)
        view.origin, view.dtype = self.checked_origin(), self.dtype
        view.size, view.bypass_l2 = self.size, self.bypass_l2
        if isinstance(part, slice):
            if part.step is not None:
                raise unsupported("a tensor slice has no step; give the copy a stride")
            if part.stop is not None:
                end = self.position + offset_value(part.stop) * self.dtype.size
                view.size = end if self.size is None else min(end, self.size)
            part = 0 if part.start is None else part.start
        view.position = self.position + offset_value(part) * self.dtype.size
        return view

    def __iter__(self) -> None:
        raise TypeError("a tensor cannot be iterated; read elements with get_value")

    def reinterpret_cast(self, dtype: DType) -> GlobalTensor:
        view = self[0]
        view.dtype = as_dtype(dtype)
        return view

    def get_phy_addr(self, offset: int = 0) -> GlobalAddress:
        origin = self.checked_origin()
        return GlobalAddress(origin.array, self.dtype, origin.offset + self.position) + offset

    def get_size(self) -> int:
        origin = self.checked_origin()
        size = origin.array.nbytes - origin.offset if self.size is None else self.size
        return (size - self.position) // self.dtype.size  # type: ignore[no-any-return]

    @also_named(offset="index")
    def get_value(self, offset: int) -> Any:
        core, site = scalar_core(), here()
        array, start = self[offset].locate("get_value", self.dtype.size, writes=False)
        core.issue(ScalarAccess(S, site, "get_value", array.index, 0, self.dtype.size, False), start)
        return core.read_gm(array, start, self.dtype, site)

    @also_named(offset="index")
    def set_value(self, offset: int, value: Any) -> None:
        array, start = self[offset].locate("set_value", self.dtype.size, writes=True)
        access = ScalarAccess(S, here(), "set_value", array.index, 0, self.dtype.size, True)
        scalar_core().issue(access, start, operand_bits(self.dtype, value))

    def __fingerprint__(self) -> tuple[tuple[Any, ...], bool]:
        return (getattr(self, "dtype", None),), True

    def locate(self, call: str, span: int, *, writes: bool) -> tuple[GlobalArray, Any]:
        """The array and byte offset of an access of `span` bytes, once it is known to be in the array."""
        origin = self.checked_origin()
        array, offset = origin.array, origin.offset + self.position
        if offset < 0 or offset > array.nbytes - span:
            raise outside_array(call, array, self.dtype, concrete(offset), span, here())
        if self.size is not None and (self.position < 0 or self.position + span > self.size):
            error = outside_array(call, array, self.dtype, concrete(self.position), span, here(), concrete(self.size))
            core = scalar_core()  # the device ignores that size, so the run can go on
            core.stream.findings += (replace(each, severity=core.beyond_declared_size) for each in error.findings)
        if writes and not array.writable:
            raise store_to_input(call, array, here())
        return array, offset
