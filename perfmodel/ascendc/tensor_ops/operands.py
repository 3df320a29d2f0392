"""Where the lanes of a call's operands lie, for calls that are not purely element-wise."""

from __future__ import annotations

from typing import Any, NamedTuple

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.arguments import unsupported
from perfmodel.ascendc.local_tensor import LocalTensor, Pointer
from perfmodel.ascendc.tensor_ops.repeats import Repeats, count_of, counted, extent, lanes_of, resolve_repeats
from perfmodel.engine.record.core import Core
from perfmodel.model.dtypes import DType
from perfmodel.model.vector.ir import BLOCK_BYTES

DENSE = -1
"""Stands in place of a block stride for Level 2, which loads and stores whole registers."""
_BROADCASTS = {1: reg.LoadDist.DIST_BRC_B8, 2: reg.LoadDist.DIST_BRC_B16, 4: reg.LoadDist.DIST_BRC_B32}


class Strides(NamedTuple):
    block: int = DENSE
    repeat: int = 8

    def check(self, name: str, tensor: LocalTensor, repeats: Repeats) -> None:
        dtype = tensor.dtype
        tensor.check_span(name, extent(repeats, lanes_of(dtype), 8 * dtype.size, abs(self.block), self.blocks(dtype)))

    def blocks(self, dtype: DType) -> int:
        """How many blocks lie between the starts of two repeats."""
        return 2 * self.repeat if dtype.size == 8 else self.repeat

    def load(self, dst: reg.RegTensor, src: Pointer, repeat: int, mask: reg.MaskReg) -> None:
        place = blocks_on(src, repeat * self.blocks(src.dtype))
        if self.block == DENSE:
            reg.load_align(dst, place)
        else:
            reg.load_blocks(dst, place, self.block, mask)

    def store(self, dst: Pointer, src: reg.RegTensor, repeat: int, mask: reg.MaskReg) -> None:
        place = blocks_on(dst, repeat * self.blocks(dst.dtype))
        if self.block == DENSE:
            reg.store_align(place, src, mask)
        else:
            reg.store_blocks(place, src, self.block, mask)


def either_form(
    core: Core, name: str, dtype: DType, amount: Any, repeat_times: int | None, is_set_mask: bool = True, bits: int = 8
) -> Repeats:
    """`amount` is Level 2's count, or Level 0's mask if `repeat_times` is given. `bits` is that field's width."""
    if repeat_times is None:
        return counted(count_of(core, amount), lanes_of(dtype))
    return resolve_repeats(core, name, amount, repeat_times, is_set_mask, lanes_of(dtype), bits)


def form_of(repeat_times: int | None) -> str:
    return "level2" if repeat_times is None else "level0"


def register_for(dtype: DType) -> reg.RegTensor:
    """A register for one repeat. For 64-bit types that is a pair of registers with 64 elements."""
    return reg.RegTensor(dtype, reg.RegTraitNumTwo) if dtype.size == 8 else reg.RegTensor(dtype)


def scalar_register(scalar: Any, dtype: DType) -> reg.RegTensor:
    """A register with a scalar in every lane. A pointer stands for the element that it points at."""
    register = register_for(dtype)
    if not isinstance(scalar, Pointer):
        reg.duplicate(register, scalar)
        return register
    for word, part in enumerate(register.reg):
        reg.load_align(part, scalar.reinterpret_cast(part.dtype) + word, dist=_BROADCASTS[part.dtype.size])
    return register


def blocks_on(pointer: Pointer, blocks: int) -> Pointer:
    return pointer + blocks * BLOCK_BYTES // pointer.dtype.size


def check_dst_stride(name: str, block_stride: int) -> None:
    if block_stride == 0:
        raise unsupported(f"{name} with a dst block stride of 0 is undefined")
