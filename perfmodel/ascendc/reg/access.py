"""Aligned and indexed loads and stores between registers and UB. Offsets and steps are in elements."""

from __future__ import annotations

from enum import Enum
from typing import Any

from perfmodel.ascendc.arguments import field_value, unsupported
from perfmodel.ascendc.local_tensor import Pointer
from perfmodel.ascendc.reg.addressing import AccessTarget, Address, emit_access, moved, pointer_of, take
from perfmodel.ascendc.reg.emit import common_type, emit, of_class
from perfmodel.ascendc.reg.enums import LoadDist, MaskDist, MemType, StoreDist
from perfmodel.ascendc.reg.lanes import interleave, permute
from perfmodel.ascendc.reg.masks import mask_interleave
from perfmodel.ascendc.reg.registers import AddrReg, MaskReg, RegTensor
from perfmodel.ascendc.reg.scalar_accesses import scalar_barrier
from perfmodel.ascendc.tracing import offset_field
from perfmodel.engine.vector.table.accesses import LOADS, STORES
from perfmodel.model.dtypes import UNSIGNED, uint8, uint32
from perfmodel.model.vector.ir import BLOCK_BYTES, REGISTER_BYTES

_INDEX_SIZES = {1: (2,), 2: (2, 4), 4: (4,), 8: (4, 8)}
"""The sizes that indices may have, by the size of the elements in UB."""
_BARRIERS = {
    (MemType.VEC_STORE, MemType.VEC_LOAD): "store_load",
    (MemType.VEC_STORE, MemType.VEC_STORE): "store_store",
    (MemType.VEC_LOAD, MemType.VEC_STORE): "load_store",
    (MemType.VEC_ALL, MemType.VEC_ALL): "all",
}


def load_align(
    *operands: Any, dist: LoadDist = LoadDist.DIST_NORM, step: int | None = None, offset: AddrReg | None = None
) -> None:
    """`load_align(dst, pointer)`, or `(dst0, dst1, pointer)` to deinterleave. It has no mask."""
    results = operands[:-1]
    mode, width = _layout_of(dist, LoadDist)
    if len(results) != 1 + (mode == "deinterleave"):
        raise TypeError("call load_align(dst, pointer), or load_align(dst0, dst1, pointer) with DIST_DINTLV")
    size = common_type("load_align", *results).size
    if results[0].high and mode == "norm":
        results, (mode, width) = results[0].reg, LoadDist[f"DIST_DINTLV_B{4 * size}"].value
    place = take("load_align", operands[-1], LOADS[mode].alignment(width or size), step, offset)
    emit_access("load", results, (), None, place, mode, width or size)


def store_align(
    address: Address,
    *operands: Any,
    dist: StoreDist = StoreDist.DIST_NORM,
    step: int | None = None,
    offset: AddrReg | None = None,
) -> None:
    """`store_align(pointer, src, mask)`, or `(pointer, src0, src1, mask)` to interleave."""
    sources = operands[:-1]
    mode, width = _layout_of(dist, StoreDist)
    if len(sources) != 1 + (mode == "interleave"):
        raise TypeError("call store_align(pointer, src, mask), or with two sources and DIST_INTLV")
    size = common_type("store_align", *sources).size
    place = take("store_align", address, STORES[mode].alignment(width or size), step, offset)
    if sources[0].high and mode == "norm":
        _store_pair(place, sources[0], operands[-1])
    else:
        mask = None if mode in ("first", "interleave") else operands[-1]
        emit_access("store", (), sources, mask, place, mode, width or size)


def _layout_of(dist: LoadDist | StoreDist, kind: type) -> tuple[str, int]:
    layout: tuple[str, int] | None = dist.value if isinstance(dist, Enum) else None
    if layout is None or type(dist) is not kind:
        raise TypeError(f"dist must be a {kind.__name__} here, not {dist!r}")
    return layout


def _store_pair(place: AccessTarget, src: RegTensor, mask: MaskReg) -> None:
    """Stores the two-register form: the low and high words are interleaved, and so is the mask with itself."""
    word = src.reg[0].dtype
    halves, masks = (RegTensor(word), RegTensor(word)), (MaskReg(), MaskReg())
    interleave(*halves, src.reg[0], src.reg[1])
    mask_interleave(*masks, mask, mask, word)
    emit_access("store", (), halves[:1], masks[0], place, "norm", word.size)
    emit_access(
        "store", (), halves[1:], masks[1], place._replace(offset=place.offset + REGISTER_BYTES), "norm", word.size
    )


def load_blocks(dst: RegTensor, address: Address, block_stride: int, mask: MaskReg, repeat_stride: int = 0) -> None:
    """Eight blocks, `block_stride` blocks apart. `repeat_stride` advances a cursor, or offsets a pointer."""
    _blocks("load_blocks", (dst,), (), address, block_stride, mask, repeat_stride)


def store_blocks(address: Address, src: RegTensor, block_stride: int, mask: MaskReg, repeat_stride: int = 0) -> None:
    _blocks("store_blocks", (), (src,), address, block_stride, mask, repeat_stride)


def _blocks(
    name: str,
    dst: tuple[RegTensor, ...],
    src: tuple[RegTensor, ...],
    address: Address,
    block_stride: int,
    mask: MaskReg,
    repeat_stride: int,
) -> None:
    width, stride = common_type(name, *dst, *src).size, field_value("block_stride", block_stride, 16)
    distance = offset_field("repeat_stride", repeat_stride, 16) * BLOCK_BYTES
    if isinstance(address, Pointer):
        place = take(name, moved(address, distance), BLOCK_BYTES)
    else:
        place = take(name, address, BLOCK_BYTES, distance, unit=1)
    emit_access(name, dst, src, mask, place, "strided", width, stride)


def load_mask(
    dst: MaskReg,
    address: Address,
    dist: MaskDist = MaskDist.DIST_NORM,
    step: int | None = None,
    offset: AddrReg | None = None,
) -> None:
    """`step` is in bytes."""
    place = take("load_mask", address, BLOCK_BYTES // (dist.value or 1), step, offset, unit=1)
    emit_access("load_mask", of_class(MaskReg, dst), (), None, place, "mask", dist.value)


def store_mask(
    address: Address,
    src: MaskReg,
    dist: MaskDist = MaskDist.DIST_NORM,
    step: int | None = None,
    offset: AddrReg | None = None,
) -> None:
    """`step` is in bytes."""
    if dist is MaskDist.DIST_DS:
        raise unsupported("a mask cannot be stored with DIST_DS")
    place = take("store_mask", address, BLOCK_BYTES // dist.value, step, offset, unit=1)
    emit_access("store_mask", (), of_class(MaskReg, src), None, place, "mask", dist.value)


def gather(dst: RegTensor, base: Address | RegTensor, index: RegTensor, mask: MaskReg | None = None) -> None:
    """Lane i is base[index[i]], from UB or from a register. Bytes are zero-extended to 16-bit lanes."""
    if not isinstance(base, RegTensor):
        _indexed("gather", base, dst, index, mask)
    elif mask is not None:
        raise unsupported("reg.gather from a register takes no mask")
    else:
        permute(dst, base, index)


def scatter(base: Address, src: RegTensor, index: RegTensor, mask: MaskReg) -> None:
    """base[index[i]] becomes lane i. Among equal indices, the device leaves the survivor open."""
    _indexed("scatter", base, src, index, mask)


def _indexed(name: str, base: Address, data: RegTensor, index: RegTensor, mask: MaskReg | None) -> None:
    dtype, index_type, element = common_type(name, data), common_type(name, index), pointer_of(name, base).dtype
    fits = index_type is UNSIGNED[index_type.size] and index_type.size in _INDEX_SIZES[element.size]
    if not fits or dtype.size not in (element.size, max(element.size, 2)):
        raise unsupported(f"reg.{name} between {element} in UB and {dtype} lanes cannot take {index_type} indices")
    dst, src = ((data,), (index,)) if name == "gather" else ((), (data, index))
    # The vendor's docs ask the base to start a block, but its own library and operators start from any element.
    place = take(name, base, element.size)
    emit_access(name, dst, src, mask, place, "indexed", element.size, index_type=index_type)


def gather_b(dst: RegTensor, base: Address, index: RegTensor, mask: MaskReg) -> None:
    """Block b comes from `index[b]` bytes past `base`, if the mask selects 32-bit lane b."""
    if common_type("gather_b", index) is not uint32:
        raise unsupported(f"reg.gather_b takes u32 offsets, not {index.dtype}")
    place = take("gather_b", base, BLOCK_BYTES)
    emit_access("gather_b", of_class(RegTensor, dst), (index,), mask, place, "indexed", 1, index_type=uint32)


def local_mem_bar(src: MemType = MemType.VEC_STORE, dst: MemType = MemType.VEC_LOAD) -> None:
    """Later UB accesses of class `dst` wait for all earlier ones of class `src`."""
    if (src, dst) in _BARRIERS:
        emit("barrier", uint8, (), mode=_BARRIERS[src, dst])
    else:
        scalar_barrier(src, dst)
