"""The two forms of an element-wise call: Level 2 by count, and Level 0 by mask, repeats and strides."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.arguments import unsupported
from perfmodel.ascendc.functions import VectorFunction
from perfmodel.ascendc.local_tensor import LocalTensor, Pointer
from perfmodel.ascendc.tensor_ops.accepted import check_types
from perfmodel.ascendc.tensor_ops.instructions import instruction, operand
from perfmodel.ascendc.tensor_ops.operands import blocks_on, check_dst_stride, register_for
from perfmodel.ascendc.tensor_ops.params import BinaryRepeatParams, UnaryRepeatParams, strides_of
from perfmodel.ascendc.tensor_ops.repeats import (
    MaskArgument,
    Repeats,
    count_of,
    counted,
    element_bits,
    extent,
    repeat_masks,
    resolve_repeats,
)
from perfmodel.ascendc.tensor_ops.tails import CountedFunction
from perfmodel.engine.record.core import scalar_core
from perfmodel.model.dtypes import FOUR_BIT_PAIRS, UNSIGNED, DType
from perfmodel.model.vector.ir import REGISTER_BYTES

_WIDENING = {
    (8, 2): reg.LoadDist.DIST_UNPACK_B8,
    (16, 4): reg.LoadDist.DIST_UNPACK_B16,
    (32, 8): reg.LoadDist.DIST_UNPACK_B32,
    (8, 4): reg.LoadDist.DIST_UNPACK4_B8,
    (4, 2): reg.LoadDist.DIST_UNPACK4_B8,
}
"""The load that puts narrow elements into wide lanes, by the element's bits and the lane's bytes."""
_NARROWING = {
    (8, 2): reg.StoreDist.DIST_PACK_B16,
    (16, 4): reg.StoreDist.DIST_PACK_B32,
    (16, 8): reg.StoreDist.DIST_PACK_B32,
    (32, 8): reg.StoreDist.DIST_PACK_B64,
    (8, 4): reg.StoreDist.DIST_PACK4_B32,
    (4, 2): reg.StoreDist.DIST_PACK4_B32,
}


class Elementwise:
    """A call defined by what it does to one register of each operand.

    `compute(dst, *sources, *settings, mask)` sees every element in a lane as wide as the widest operand, with
    narrower elements in the lane's low bytes. `lane_bytes` asks for lanes wider than that.
    Settings are ints, strings, scalars marked `RunTime`, or pointers to scalars. `state` adds further settings
    from the core's modes. With `fenced`, each repeat of Level 0 starts with a barrier.
    """

    def __init__(
        self,
        name: str,
        compute: Callable[..., None],
        sources: int,
        *,
        reads_dst: bool = False,
        fenced: bool = True,
        lane_bytes: int = 1,
        state: Callable[[], tuple[Any, ...]] = tuple,
    ) -> None:
        self.name, self._compute, self._operands, self._lane_bytes = name, compute, 1 + sources, lane_bytes
        self._state, self._fenced = state, fenced
        self._inputs = (*range(1, 1 + sources), *[0] * reads_dst)
        self._by_count = CountedFunction(self._level2)
        self._by_repeats = VectorFunction(self._level0)

    def __fingerprint__(self) -> tuple[tuple[Any, ...], bool]:
        return (id(self),), False

    def __call__(
        self,
        tensors: Sequence[LocalTensor],
        settings: Sequence[Any],
        amount: MaskArgument,
        repeat_times: int | None = None,
        repeat_params: BinaryRepeatParams | UnaryRepeatParams | None = None,
        is_set_mask: bool = True,
    ) -> None:
        """`amount` is Level 2's count, or Level 0's mask if `repeat_times` is given.

        A bool in place of `repeat_times` is the `is_set_mask` of a Level-2 call. Only a chip that works by repeats
        heeds it, and then goes by the stored mask in place of the count.
        """
        if repeat_params is None and (repeat_times is None or type(repeat_times) is bool):
            if (is_set_mask and repeat_times is not False) or not scalar_core().by_repeats:
                self.by_count(tensors, settings, amount)
            else:
                self.by_repeats(tensors, settings, 0, 1, (1, 8) * self._operands, is_set_mask=False)
        elif repeat_times is None:
            raise TypeError(f"{self.name} needs repeat_times with its repeat_params")
        else:
            strides = strides_of(self.name, repeat_params, self._operands - 1)
            self.by_repeats(tensors, settings, amount, repeat_times, strides, is_set_mask)

    def by_count(self, tensors: Sequence[LocalTensor], settings: Sequence[Any], count: Any) -> None:
        name, core = self.name, scalar_core()
        check_types(core, name, "level2", *tensors)
        count = count_of(core, count)
        for tensor in tensors:
            if tensor.dtype not in FOUR_BIT_PAIRS:
                tensor.check_span(name, count * tensor.dtype.size)
            elif count % 2:
                raise unsupported(f"{name} takes 4-bit numbers in pairs, so its count cannot be {count}")
            else:
                tensor.check_span(name, count // 2)
        if count:
            self._by_count.issue(name, (count, *tensors, *settings, *self._state()))

    def by_repeats(
        self,
        tensors: Sequence[LocalTensor],
        settings: Sequence[Any],
        mask: MaskArgument,
        repeat_times: int,
        strides: tuple[int, ...],
        is_set_mask: bool,
    ) -> None:
        """`strides` has each operand's block stride and repeat stride in turn."""
        name, core = self.name, scalar_core()
        check_types(core, name, "level0", *tensors)
        lanes = REGISTER_BYTES // self._widest(tensors)
        repeats = resolve_repeats(core, name, mask, repeat_times, is_set_mask, lanes)
        check_dst_stride(name, strides[0])
        for tensor, block_stride, repeat_stride in zip(tensors, strides[::2], strides[1::2], strict=True):
            tensor.check_span(name, extent(repeats, lanes, element_bits(tensor.dtype), block_stride, repeat_stride))
        if repeats.times:
            self._by_repeats.issue(name, (*repeats, *strides, *tensors, *settings, *self._state()))

    def _widest(self, pointers: Sequence[Pointer]) -> int:
        return max(self._lane_bytes, *[pointer.dtype.size for pointer in pointers])

    def _level2(self, count: int, *rest: Any) -> None:
        pointers, settings = rest[: self._operands], rest[self._operands :]
        # Among 64-bit and 32-bit numbers the library takes 64 elements at a time, unless it makes complex ones real.
        sizes = {pointer.dtype.size for pointer in pointers}
        in_pairs = sizes == {8} or (sizes == {4, 8} and not any(pointer.dtype.part for pointer in pointers))
        size = 4 if in_pairs else self._widest(pointers)
        lanes, remaining = REGISTER_BYTES // size, reg.Counter(count)
        registers = [(register_for if in_pairs else reg.RegTensor)(pointer.dtype) for pointer in pointers]
        widths = [element_bits(pointer.dtype) for pointer in pointers]
        steps = [lanes // 2 if bits == 4 else lanes for bits in widths]
        loads = [_WIDENING.get((bits, size), reg.LoadDist.DIST_NORM) for bits in widths]
        store = _NARROWING.get((widths[0], size), reg.StoreDist.DIST_NORM)
        each_repeat = lanes if sizes == {8} else REGISTER_BYTES // self._widest(pointers)
        self._as_instruction(pointers, counted(count, each_repeat), each_repeat, ())
        for trip in reg.loop(-(-count // lanes)):
            mask = reg.update_mask(UNSIGNED[size], remaining)
            for source in self._inputs:
                reg.load_align(registers[source], pointers[source] + trip * steps[source], dist=loads[source])
            self._compute(*registers, *settings, mask)
            if (widths[0], size) == (16, 8):
                mask = _packed_once(registers[0], mask)
            reg.store_align(pointers[0] + trip * steps[0], registers[0], mask, dist=store)

    def _level0(self, times: int, kind: str, value: int, *rest: Any) -> None:
        count = self._operands
        strides, pointers, settings = rest[: 2 * count], rest[2 * count : 3 * count], rest[3 * count :]
        size = self._widest(pointers)
        registers = [reg.RegTensor(pointer.dtype) for pointer in pointers]
        halvings = [_halvings(pointer.dtype, size) for pointer in pointers]
        self._as_instruction(pointers, Repeats(times, kind, value), REGISTER_BYTES // size, strides)
        for repeat, masks in repeat_masks(Repeats(times, kind, value), size, max(halvings)):
            if self._fenced:
                reg.local_mem_bar(reg.MemType.VEC_STORE, reg.MemType.VEC_LOAD)
            for source in self._inputs:
                place = blocks_on(pointers[source], repeat * strides[2 * source + 1])
                reg.load_blocks(registers[source], place, strides[2 * source], masks[halvings[source]])
            for source in self._inputs:
                for narrow, wide in _views(registers[source], halvings[source]):
                    reg.unpack(wide, narrow)
            self._compute(*registers, *settings, masks[0])
            for narrow, wide in reversed(_views(registers[0], halvings[0])):
                reg.pack(narrow, wide)
            place = blocks_on(pointers[0], repeat * strides[1])
            reg.store_blocks(place, registers[0], strides[0], masks[halvings[0]])

    def _as_instruction(
        self, pointers: Sequence[Pointer], repeats: Repeats, lanes: int, strides: Sequence[int]
    ) -> None:
        places = [
            operand(each, repeats, *strides[2 * at : 2 * at + 2], lanes=lanes) for at, each in enumerate(pointers)
        ]
        instruction(self.name, pointers[1].dtype, repeats.times, places[0], *(places[at] for at in self._inputs))


def _packed_once(register: reg.RegTensor, mask: reg.MaskReg) -> reg.MaskReg:
    """No store narrows 64-bit lanes to a quarter, so they are halved first. Returns the mask for the new lanes."""
    reg.pack(register.view(UNSIGNED[4]), register.view(UNSIGNED[8]))
    reg.mask_pack(halved := reg.MaskReg(), mask)
    return halved


def _halvings(dtype: DType, lane_bytes: int) -> int:
    return (8 * lane_bytes // element_bits(dtype)).bit_length() - 1


def _views(register: reg.RegTensor, halvings: int) -> list[tuple[reg.RegTensor, reg.RegTensor]]:
    """For each doubling from the register's own lanes to the call's, the register as the narrow and the wide type."""
    sizes = [register.dtype.size << step for step in range(halvings)]
    return [(register.view(UNSIGNED[size]), register.view(UNSIGNED[2 * size])) for size in sizes]
