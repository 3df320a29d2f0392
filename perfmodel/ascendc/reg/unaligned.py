"""Loads and stores at any element address, through a register that carries the bytes around a block boundary."""

from __future__ import annotations

import operator

from perfmodel.ascendc.arguments import field_value, unsupported
from perfmodel.ascendc.local_tensor import Pointer
from perfmodel.ascendc.reg import compaction
from perfmodel.ascendc.reg.addressing import AccessTarget, Address, emit_access, moved, pointer_of, take
from perfmodel.ascendc.reg.emit import common_type, of_class
from perfmodel.ascendc.reg.lanes import deinterleave, interleave
from perfmodel.ascendc.reg.registers import AddrReg, Cursor, MaskReg, Register, RegTensor, UnalignReg
from perfmodel.ascendc.tracing import block_start, tracing
from perfmodel.engine.source import here
from perfmodel.model.dtypes import uint32
from perfmodel.model.errors import fault
from perfmodel.model.vector.ir import BLOCK_BYTES, REGISTER_BYTES


def load_unalign_pre(carry: UnalignReg, address: Address, offset: AddrReg | None = None) -> None:
    """Primes `carry` for unaligned loads from this address."""
    place = take("load_unalign_pre", address, 1, offset=offset)
    emit_access("prime_unaligned", of_class(UnalignReg, carry), (), None, place, "unaligned", 1)
    tracing().primed[carry.cell] = place[:2]


def load_unalign(
    dst: RegTensor, carry: UnalignReg, address: Address, step: int | None = None, offset: AddrReg | None = None
) -> None:
    """A register from any element. Each load also primes `carry` for the load that follows it."""
    width, primed = common_type("load_unalign", dst).size, tracing().primed
    element = pointer_of("load_unalign", address).dtype.size
    place = take("load_unalign", address, min(width, element), step, offset)
    ready = primed.get(of_class(UnalignReg, carry)[0].cell)
    if place.offset % BLOCK_BYTES and not (ready and _in_one_block(ready, place[:2])):
        message = "load_unalign starts in a block that its register was not primed for; call load_unalign_pre"
        raise fault("misaligned", message, here())
    parts = [RegTensor(uint32), RegTensor(uint32)] if dst.high else [dst]
    for number, part in enumerate(parts):
        start = place._replace(offset=place.offset + number * REGISTER_BYTES)
        emit_access("load_unaligned", (part,), (carry,), None, start, "unaligned", width)
    if dst.high:
        deinterleave(dst.reg[0], dst.reg[1], parts[0], parts[1])
    distance = len(parts) * REGISTER_BYTES if step is None else operator.index(step) * element
    primed[carry.cell] = (place.pointer, place.offset + distance)


def _in_one_block(*places: tuple[int, int]) -> bool:
    """Each place is a pointer's number and an offset. A bare address may name the same bytes as an argument does."""
    pointers = tracing().pointers
    if any(pointers[number].argument == -1 for number, _ in places):
        places = tuple((0, block_start(pointers[number]) + offset) for number, offset in places)
    first, *others = ((number, offset // BLOCK_BYTES) for number, offset in places)
    return all(other == first for other in others)


def store_unalign(
    cursor: Address, src: RegTensor | MaskReg, carry: UnalignReg, count: int | AddrReg | None = None
) -> None:
    """Appends `count` elements. What follows the last block boundary stays in `carry` until the next call.

    A mask appends a bit for each lane of the cursor's type. A register without a count appends what the latest
    `squeeze` counted, behind what such stores wrote since `clear_spr`. An `AddrReg` in place of the count gives the
    offset, and its innermost stride gives the count; it then advances in place of the pointer.
    """
    element = pointer_of("store_unalign", cursor).dtype
    of_class(UnalignReg, carry)
    if isinstance(src, MaskReg):
        if count is not None:
            raise unsupported("reg.store_unalign of a mask stores all its lanes, so it takes no count")
        if element.size not in (2, 4):
            raise unsupported(f"reg.store_unalign of a mask takes a pointer to a 16-bit or 32-bit type, not {element}")
        size = BLOCK_BYTES // element.size
        _append("store_mask_unaligned", cursor, src, carry, size, width=element.size, alignment=size)
        return
    width = common_type("store_unalign", src).size
    if count is None:
        compaction.store_squeezed(cursor, src, carry)
        return
    if isinstance(count, AddrReg):
        cursor = Cursor(moved(pointer_of("store_unalign", cursor), count.bytes))
        count.bytes += count.stride_bytes
        count = count.stride_bytes // width
    size, parts = field_value("count", count, 16) * width, src.reg
    if size > len(parts) * REGISTER_BYTES:
        raise fault("field_overflow", f"store_unalign of {count} elements exceeds a register", here())
    if src.high:
        parts = RegTensor(uint32), RegTensor(uint32)
        interleave(parts[0], parts[1], src.reg[0], src.reg[1])
    for part in parts:
        share = min(size, REGISTER_BYTES)
        _append("store_unaligned", cursor, part, carry, share, width=part.dtype.size, alignment=part.dtype.size)
        size -= share


def _append(
    name: str, cursor: Address, src: Register, carry: UnalignReg, size: int, *, width: int, alignment: int
) -> None:
    recorder, place = tracing(), take("store_unalign", cursor, alignment, size, unit=1)
    held, end = _held(carry, place), place.offset + size
    start = place._replace(offset=place.offset - held)
    written = max(end - end % BLOCK_BYTES - start.offset, 0)
    recorder.carried[carry.cell] = (place.pointer, end, held + size - written, recorder.site())
    emit_access(name, (carry,), (carry, src), None, start, "unaligned", width, written, held, size)


def store_unalign_post(cursor: Address, carry: UnalignReg, step: int | AddrReg = 0) -> None:
    """Writes what `carry` still holds."""
    name = "store_unalign_post"
    place = take(name, cursor, 1, offset=step) if isinstance(step, AddrReg) else take(name, cursor, 1, step or None)
    of_class(UnalignReg, carry)
    if compaction.flush_squeezed(place, carry):
        return
    held = _held(carry, place)
    tracing().carried.pop(carry.cell, None)
    start = AccessTarget(place.pointer, place.offset - held)
    emit_access("flush_unaligned", (carry,), (carry,), None, start, "unaligned", 1, held, held)


def _held(carry: UnalignReg, place: AccessTarget) -> int:
    pointer, offset, held, site = tracing().carried.get(carry.cell, (0, 0, 0, ""))
    if held and (pointer, offset) != place[:2]:
        message = f"an unaligned store moves on with {held} B never written; call store_unalign_post first"
        raise fault("undefined_output", message, here(), site or None)
    return held


def load(dst: RegTensor, address: Pointer) -> None:
    """A register from any element address."""
    carry = UnalignReg()
    load_unalign_pre(carry, address)
    load_unalign(dst, carry, address)


def store(address: Pointer, src: RegTensor, count: int | None = None) -> None:
    """Stores `count` elements to any element address. Without a count it stores 256 bytes, even of two registers."""
    cursor, carry = Cursor(pointer_of("store", address)), UnalignReg()
    one_register = REGISTER_BYTES // common_type("store", src).size
    store_unalign(cursor, src, carry, one_register if count is None else count)
    store_unalign_post(cursor, carry)
