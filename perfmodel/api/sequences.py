"""Launches that follow one another on a device, and the global memory that outlasts them."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from perfmodel.api.launch_shapes import LaunchShape, Sizes
from perfmodel.api.launching import Options, execute, global_array, kernel_name, parameter_names, without_torch
from perfmodel.api.results import Run
from perfmodel.ascendc.global_tensor import GlobalAddress
from perfmodel.engine.replay.global_memory import room_for
from perfmodel.engine.timing.l2 import L2Contents
from perfmodel.engine.timing.l2_contents import contents_after, without_range
from perfmodel.model.dtypes import Array, as_dtype
from perfmodel.model.errors import InputError
from perfmodel.model.intervals import Ranges, difference, one_range, union, within
from perfmodel.model.program import GlobalArray
from perfmodel.model.torch_tensors import as_array, is_torch


@dataclass(eq=False)
class GmBlock:
    """One allocation of global memory."""

    base: int
    size: int
    undefined: Ranges
    """As offsets from `base`."""

    def placed(self, array: GlobalArray, offset: int = 0) -> GlobalArray:
        """`array` as the part of this block that starts at `offset`."""
        starts, ends = within(*self.undefined, offset, offset + array.nbytes)
        ranges = starts - offset, ends - offset
        return replace(array, base=self.base + offset, undefined_ranges=ranges, is_uncleared=len(starts) > 0)

    def set_undefined(self, start: int, end: int, ranges: Ranges) -> None:
        """Of the bytes from `start` to `end`, only `ranges` are now undefined. They count from `start`."""
        starts, ends = difference(*self.undefined, *one_range(start, end))
        self.undefined = union(np.append(starts, ranges[0] + start), np.append(ends, ranges[1] + start))


class DeviceState:
    """What one launch leaves for the next: the contents of L2, the addresses of memory, and its undefined bytes."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self._free_address = 0
        self._l2: L2Contents | None = None
        self._kernels_run: set[Callable[..., Any]] = set()
        self._cached_code: tuple[Callable[..., Any], int] | None = None
        """The kernel and tiling key of the last launch, whose code is still in the cores' caches."""

    def allocate(self, size: int, *, is_defined: bool) -> GmBlock:
        block = GmBlock(self._free_address, size, one_range(0, 0 if is_defined else size))
        self._free_address += room_for(size)
        return block

    def note_host_write(self, block: GmBlock, offset: int, size: int, undefined: Ranges | None = None) -> None:
        """The host's bytes go to HBM, so L2 loses those lines. `undefined` are any that it copied without a value."""
        block.set_undefined(offset, offset + size, undefined or one_range(0, 0))
        if self._l2 is not None and size:
            start = block.base + offset
            self._l2 = without_range(self._l2, start, start + size, self.options.device.memory.line_bytes)

    def execute(
        self,
        kernel: Callable[..., Any],
        args: Sequence[Any],
        blocks: dict[GlobalArray, GmBlock],
        shape: LaunchShape,
        tiling_key: int = 0,
    ) -> Run:
        """As `launching.execute`, for arrays that their blocks have placed."""
        is_first = self.options.first_launch and kernel not in self._kernels_run
        options = replace(self.options, first_launch=is_first)
        if self._cached_code == (kernel, tiling_key):
            options = replace(options, code_start="warm")
        run = execute(kernel, args, list(blocks), shape, tiling_key, options, l2_contents=self._l2)
        self._kernels_run.add(kernel)
        self._cached_code = kernel, tiling_key
        self._l2 = contents_after(run.accesses, options.device.memory, self._l2)
        stored_to = set(run.accesses.stored_to)
        for array, block in blocks.items():
            if array.index in stored_to and array.undefined_ranges:
                offset = array.base - block.base
                block.set_undefined(offset, offset + array.nbytes, array.undefined_ranges)
        return run


class LaunchSequence:
    """Launches on one device, each of which finds L2 and global memory as the one before left them.

    The keywords are those of `launch`. `l2_start` says what L2 holds before the first launch. `code_start` applies
    to each launch that does not repeat the kernel of the one before.
    """

    def __init__(self, **options: Any) -> None:
        self.runs: list[Run] = []
        self._state = DeviceState(Options.of(options))
        self._blocks: dict[int, GmBlock] = {}
        """By the identity of the array that owns the host's memory, for as long as that lives."""
        self._own_blocks: weakref.WeakSet[GmBlock] = weakref.WeakSet()

    @property
    def task_us(self) -> float:
        """The sum over the launches so far. Gaps between them are not modelled."""
        return sum(run.task_us for run in self.runs)

    def empty(self, shape: int | Sequence[int], dtype: Any) -> Array:
        """An array whose bytes are undefined until a kernel or `write` stores to them. NumPy can only read it."""
        owner = np.zeros(shape, as_dtype(dtype).dtype)
        self._own_blocks.add(self._block_of(owner, is_defined=False))
        view = owner.view()
        view.flags.writeable = False
        return view

    def write(self, array: Array, values: Any) -> None:
        """`array[...] = values` as a copy from the host: the bytes become defined, and leave L2."""
        writable, block, offset = self._located("array", as_array(array, "array"))
        writable[...] = as_array(values, "values")
        self._state.note_host_write(block, offset, writable.nbytes)

    def launch(
        self,
        kernel: Callable[..., Any],
        *args: Any,
        cores: Sizes = 1,
        threads: Sizes | None = None,
        dynamic_ub_bytes: int | None = None,
        tiling_key: int = 0,
    ) -> Run:
        """As `perfmodel.launch`. An array, and any view of it, has the same address in every launch."""
        arrays: dict[int, GlobalArray] = {}
        blocks: dict[GlobalArray, GmBlock] = {}
        args = without_torch(names := parameter_names(kernel, args), args)
        for name, arg in zip(names, args, strict=True):
            if isinstance(arg, np.ndarray) and id(arg) not in arrays:
                data, block, offset = self._located(f"'{name}' of {kernel_name(kernel)}", arg)
                array = arrays[id(arg)] = block.placed(global_array(name, data), offset)
                blocks[array] = block
        passed = [GlobalAddress(arrays[id(arg)]) if id(arg) in arrays else arg for arg in args]
        self.runs.append(
            self._state.execute(kernel, passed, blocks, LaunchShape(cores, threads, dynamic_ub_bytes), tiling_key)
        )
        return self.runs[-1].checked()

    def _located(self, what: str, array: Array) -> tuple[Array, GmBlock, int]:
        """The array, made writable if it came from `empty`; its block; and its offset there."""
        if not (array.flags.c_contiguous and array.dtype.isnative):
            raise InputError(f"{what} must be dense and in native byte order, since it keeps its address in a sequence")
        owner: Any = array
        while isinstance(owner.base, np.ndarray):
            owner = owner.base
        if is_torch(owner.base):  # Each conversion gives a new array, so only the storage tells that two are one.
            owner = owner.base.untyped_storage()
        block = self._blocks.get(id(owner)) or self._block_of(owner, is_defined=True)
        if block in self._own_blocks:
            array = array.view()
            array.flags.writeable = True
        return array, block, array.ctypes.data - _bounds(owner)[0]

    def _block_of(self, owner: Any, *, is_defined: bool) -> GmBlock:
        low, high = _bounds(owner)
        block = self._blocks[id(owner)] = self._state.allocate(high - low, is_defined=is_defined)
        weakref.finalize(owner, self._blocks.pop, id(owner))
        return block

    def __repr__(self) -> str:
        return f"<sequence of {len(self.runs)} launches, {self.task_us:,.2f} us>"


def _bounds(owner: Any) -> tuple[int, int]:
    """The addresses of the memory of an array or of a torch storage."""
    if isinstance(owner, np.ndarray):
        return np.lib.array_utils.byte_bounds(owner)
    return owner.data_ptr(), owner.data_ptr() + owner.nbytes()
