"""Loads and stores between registers and UB. Offsets and steps are in elements."""

from __future__ import annotations

import operator
from typing import Any

from perfmodel.ascendc.core import field_value, unsupported
from perfmodel.ascendc.local_tensor import Pointer
from perfmodel.ascendc.reg.emit import common_type, emit
from perfmodel.ascendc.reg.enums import LoadDist, MaskDist, MemType, StoreDist
from perfmodel.ascendc.reg.lanes import permute
from perfmodel.ascendc.reg.registers import Cursor, MaskReg, Register, RegTensor, UnalignReg
from perfmodel.ascendc.tracing import tracing
from perfmodel.dtypes import UNSIGNED, uint8
from perfmodel.errors import fault
from perfmodel.source import here
from perfmodel.vector.ir import BLOCK_BYTES, REGISTER_BYTES
from perfmodel.vector.table.accesses import LOADS, STORES

Address = Pointer | Cursor
_FARTHEST = 1 << 40

_BARRIERS = {
    (MemType.VEC_STORE, MemType.VEC_LOAD): "store_load",
    (MemType.VEC_STORE, MemType.VEC_STORE): "store_store",
    (MemType.VEC_LOAD, MemType.VEC_STORE): "load_store",
    (MemType.VEC_ALL, MemType.VEC_ALL): "all",
}
_SCALAR_BARRIERS = {
    *((MemType.VEC_STORE, later) for later in (MemType.SCALAR_LOAD, MemType.SCALAR_STORE)),
    *((MemType.SCALAR_STORE, later) for later in (MemType.VEC_LOAD, MemType.VEC_STORE)),
    (MemType.VEC_LOAD, MemType.SCALAR_STORE),
    (MemType.SCALAR_LOAD, MemType.VEC_STORE),
    (MemType.VEC_ALL, MemType.SCALAR_ALL),
    (MemType.SCALAR_ALL, MemType.VEC_ALL),
}


def _take(call: str, address: Address, alignment: int, step: int | None = None) -> tuple[int, int]:
    """Where an access lands. A cursor then advances by `step` elements."""
    is_cursor = not isinstance(address, Pointer) and hasattr(address, "value")
    if step is not None and not is_cursor:
        raise TypeError(f"{call} with a step advances its pointer, so it needs a reg.Cursor(pointer)")
    pointer: Any = address.value if is_cursor else address  # type: ignore[union-attr]
    index, offset = tracing().locate(pointer, call, alignment)
    if abs(offset) > _FARTHEST:
        raise fault("out_of_bounds", f"{call} is {offset:,} B from its pointer, far outside UB", here())
    if step is not None:
        address.value = pointer + step  # type: ignore[union-attr]
    return index, offset


def _access(
    name: str,
    dst: tuple[Register, ...],
    src: tuple[Register, ...],
    mask: MaskReg | None,
    place: tuple[int, int],
    mode: str,
    width: int,
    *extra: int,
    post_update: bool = False,
) -> None:
    dtype = next((register.dtype for register in (*dst, *src) if type(register) is RegTensor), uint8)
    values = (place[1], *extra)
    emit(
        name,
        dtype,
        dst,
        src,
        mask,
        mode=mode,
        pointer=place[0],
        post_update=post_update,
        values=values,
        part=width,
    )


def load_align(*operands: Any, dist: LoadDist = LoadDist.DIST_NORM, step: int | None = None) -> None:
    """`load_align(dst, pointer)`, or `(dst0, dst1, pointer)` to deinterleave. It has no mask."""
    *results, address = operands
    mode, width = dist.value
    if len(results) != 1 + (mode == "deinterleave"):
        raise TypeError("call load_align(dst, pointer), or load_align(dst0, dst1, pointer) with DIST_DINTLV")
    width = width or common_type("load_align", *results).size
    place = _take("load_align", address, LOADS[mode].alignment(width), step)
    _access("load", tuple(results), (), None, place, mode, width, post_update=step is not None)


def store_align(
    address: Address, *operands: Any, dist: StoreDist = StoreDist.DIST_NORM, step: int | None = None
) -> None:
    """`store_align(pointer, src, mask)`, or `(pointer, src0, src1, mask)` to interleave."""
    *sources, mask = operands
    mode, width = dist.value
    if len(sources) != 1 + (mode == "interleave"):
        raise TypeError("call store_align(pointer, src, mask), or with two sources and DIST_INTLV")
    width = width or common_type("store_align", *sources).size
    place = _take("store_align", address, STORES[mode].alignment(width), step)
    mask = None if mode in ("first", "interleave") else mask
    _access("store", (), tuple(sources), mask, place, mode, width, post_update=step is not None)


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
    advances = not isinstance(address, Pointer)
    pointer = address if isinstance(address, Pointer) else address.value
    elements = field_value("repeat_stride", repeat_stride, 16) * BLOCK_BYTES // pointer.dtype.size
    place = _take(name, address, BLOCK_BYTES, elements) if advances else _take(name, pointer + elements, BLOCK_BYTES)
    _access(name, dst, src, mask, place, "strided", width, stride, post_update=advances)


def load_unalign_pre(carry: UnalignReg, address: Address) -> None:
    """Primes `carry` for unaligned loads from this address."""
    place = tracing().primed[carry.cell] = _take("load_unalign_pre", address, 1)
    _access("prime_unaligned", (carry,), (), None, place, "unaligned", 1)


def load_unalign(dst: RegTensor, carry: UnalignReg, address: Address, step: int | None = None) -> None:
    """256 bytes from any element. Each load also primes `carry` for the bytes that follow it."""
    width, primed = common_type("load_unalign", dst).size, tracing().primed
    index, offset = place = _take("load_unalign", address, width, step)
    ready = primed.get(carry.cell)
    if offset % BLOCK_BYTES and (
        ready is None or (ready[0], ready[1] // BLOCK_BYTES) != (index, offset // BLOCK_BYTES)
    ):
        message = "load_unalign starts in a block that its register was not primed for; call load_unalign_pre"
        raise fault("misaligned", message, here())
    primed[carry.cell] = (index, offset + (REGISTER_BYTES if step is None else operator.index(step) * width))
    _access("load_unaligned", (dst,), (carry,), None, place, "unaligned", width, post_update=step is not None)


def store_unalign(cursor: Cursor, src: RegTensor, carry: UnalignReg, count: int) -> None:
    """Appends `count` elements. What follows the last block boundary stays in `carry` until the next call."""
    recorder, width = tracing(), common_type("store_unalign", src).size
    size = field_value("count", count, 16) * width
    if size > REGISTER_BYTES:
        raise fault("field_overflow", f"store_unalign of {count} elements exceeds a register", here())
    index, offset = _take("store_unalign", cursor, width, count)
    held = _held(carry, index, offset)
    end = offset + size
    written = max(end - end % BLOCK_BYTES - (offset - held), 0)
    recorder.carried[carry.cell] = (index, end, held + size - written, recorder.site())
    place = (index, offset - held)
    _access(
        "store_unaligned",
        (carry,),
        (carry, src),
        None,
        place,
        "unaligned",
        width,
        written,
        held,
        post_update=True,
    )


def store_unalign_post(cursor: Address, carry: UnalignReg, step: int = 0) -> None:
    """Writes what `carry` still holds."""
    index, offset = _take("store_unalign_post", cursor, 1, step or None)
    held = _held(carry, index, offset)
    tracing().carried.pop(carry.cell, None)
    _access("flush_unaligned", (carry,), (carry,), None, (index, offset - held), "unaligned", 1, held, held)


def _held(carry: UnalignReg, index: int, offset: int) -> int:
    *stood, held, site = tracing().carried.get(carry.cell, (index, offset, 0, ""))
    if held and stood != [index, offset]:
        message = f"an unaligned store moves on with {held} B never written; call store_unalign_post first"
        raise fault("undefined_output", message, here(), site or None)
    return held


def load(dst: RegTensor, address: Pointer) -> None:
    """A register from any element address."""
    carry = UnalignReg()
    load_unalign_pre(carry, address)
    load_unalign(dst, carry, address)


def store(address: Pointer, src: RegTensor, count: int | None = None) -> None:
    """A register, or its first `count` elements, to any element address."""
    cursor, carry = Cursor(address), UnalignReg()
    store_unalign(cursor, src, carry, REGISTER_BYTES // src.dtype.size if count is None else count)
    store_unalign_post(cursor, carry)


def load_mask(dst: MaskReg, address: Address, dist: MaskDist = MaskDist.DIST_NORM, step: int | None = None) -> None:
    place = _take("load_mask", address, BLOCK_BYTES // (dist.value or 1), step)
    _access("load_mask", (dst,), (), None, place, "mask", dist.value, post_update=step is not None)


def store_mask(address: Address, src: MaskReg, dist: MaskDist = MaskDist.DIST_NORM, step: int | None = None) -> None:
    if dist is MaskDist.DIST_DS:
        raise unsupported("a mask cannot be stored with DIST_DS")
    place = _take("store_mask", address, BLOCK_BYTES // dist.value, step)
    _access("store_mask", (), (src,), None, place, "mask", dist.value, post_update=step is not None)


def gather(dst: RegTensor, base: Pointer | RegTensor, index: RegTensor, mask: MaskReg | None = None) -> None:
    """Lane i is base[index[i]], from UB or from a register. Bytes are zero-extended to 16-bit lanes."""
    if isinstance(base, RegTensor):
        permute(dst, base, index)
    else:
        _indexed("gather", base, dst, index, mask)


def scatter(base: Pointer, src: RegTensor, index: RegTensor, mask: MaskReg) -> None:
    """base[index[i]] becomes lane i. Among equal indices, the device leaves the survivor open."""
    _indexed("scatter", base, src, index, mask)


def _indexed(name: str, base: Pointer, data: RegTensor, index: RegTensor, mask: MaskReg | None) -> None:
    pointer, offset = _take(name, base, BLOCK_BYTES)
    dtype, width = common_type(name, data), base.dtype.size
    allowed = {1: (2,), 2: (2, 4), 4: (4,), 8: (4, 8)}[width]
    if index.dtype not in [UNSIGNED[size] for size in allowed] or dtype.size not in (width, max(width, 2)):
        raise unsupported(f"reg.{name} of {base.dtype} into {dtype} cannot take {index.dtype} indices")
    dst, src = ((data,), (index,)) if name == "gather" else ((), (data, index))
    emit(
        name,
        dtype,
        dst,
        src,
        mask,
        source_dtype=index.dtype,
        mode="indexed",
        pointer=pointer,
        values=(offset,),
        part=width,
    )


def local_mem_bar(src: MemType = MemType.VEC_STORE, dst: MemType = MemType.VEC_LOAD) -> None:
    """Later UB accesses of class `dst` wait for all earlier ones of class `src`."""
    if (src, dst) in _BARRIERS:
        emit("barrier", uint8, (), mode=_BARRIERS[src, dst])
    elif (src, dst) not in _SCALAR_BARRIERS:
        raise unsupported(f"there is no barrier from {src.name} to {dst.name}")
