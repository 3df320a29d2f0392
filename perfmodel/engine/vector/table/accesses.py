"""Rows that load from and store to UB. `InstructionSettings.part` is the element width that the access works in."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from perfmodel.engine.native.builder import Value
from perfmodel.engine.native.context import COMPUTED, RAGGED_TAGS, Word
from perfmodel.engine.vector.table.movement import deinterleaved, interleaved
from perfmodel.engine.vector.table.row import (
    ANY,
    InstructionInputs,
    LiveBytes,
    Meaning,
    TableRow,
    active_lanes,
    no_tags,
    overlaid,
    unsigned,
)


class AccessLayout(NamedTuple):
    """How an aligned load or store lays a register over memory."""

    size: Callable[[int], int]
    """The bytes of memory it covers, by element width."""
    orders: Callable[[int], Sequence[Sequence[int]]] | None = None
    """For a load: given the number of lanes, it lists for each result which element of memory each lane takes."""
    ratio: int = 1
    """How many times wider a register lane is than its element in memory."""

    def alignment(self, width: int) -> int:
        return min(32, self.size(width))


LOADS = {
    "norm": AccessLayout(lambda width: 256),
    "broadcast": AccessLayout(lambda width: width, lambda lanes: [[0] * lanes]),
    "unpack": AccessLayout(lambda width: 128, ratio=2),
    "unpack4": AccessLayout(lambda width: 64, ratio=4),
    "upsample": AccessLayout(lambda width: 128, lambda lanes: [[lane // 2 for lane in range(lanes)]]),
    "downsample": AccessLayout(lambda width: 512, lambda lanes: deinterleaved(lanes)[:1]),
    "block": AccessLayout(lambda width: 32, lambda lanes: [[lane % (lanes // 8) for lane in range(lanes)]]),
    "spread": AccessLayout(lambda width: 8 * width, lambda lanes: [[lane * 8 // lanes for lane in range(lanes)]]),
    "deinterleave": AccessLayout(lambda width: 512, deinterleaved),
}
STORES = {
    "norm": AccessLayout(lambda width: 256),
    "pack": AccessLayout(lambda width: 128, ratio=2),
    "pack4": AccessLayout(lambda width: 64, ratio=4),
    "first": AccessLayout(lambda width: width),
    "interleave": AccessLayout(lambda width: 512),
}


def _address(x: InstructionInputs, offset: Value | int = 0) -> Value:
    """An access with no active lane may point anywhere, so one outside UB is sent to address 0."""
    address = (x.base + x.values[0] + offset).view("u64")
    if x.mask is None:
        return x.memory + address
    return x.memory + (address < x.code.context.word(Word.UB_END)).choose(address, 0)


def _guard(x: InstructionInputs, active: Value, size: int, offset: Value | int = 0) -> None:
    """Reports a guarded store if one of its `active` lanes, of `size` bytes in memory, lies beyond its tensor."""
    if not x.settings.guarded or x.on_tags:
        return
    ends = x.code.vector("u16", range(size, (active.lanes + 1) * size, size))
    length = active.choose(ends, 0).fold("umax").to("i64")
    end = x.base + x.values[0] + offset + length
    with x.code.when(length.differs(0) & (end > x.limit)):
        (x.code.context + 8 * Word.BAD_POINTER).store(x.code.constant("i64", -1 - (x.instruction.pointer or 0)))
        (x.code.context + 8 * Word.BAD_INDEX).store(end)


def _load(x: InstructionInputs) -> list[Value]:
    pattern, width = LOADS[x.instruction.mode], x.settings.part
    elements = _address(x).load(unsigned(width), pattern.size(width) // width)
    if pattern.orders:
        return [elements.take(order) for order in pattern.orders(x.lanes(width))]
    return [elements.to(unsigned(width * pattern.ratio))]


def _store(x: InstructionInputs) -> Sequence[Value]:
    mode, width = x.instruction.mode, x.settings.part
    lanes, place = x.raw(0, width), _address(x)
    if mode == "first":
        place.store(lanes.lane(0))
    elif mode == "interleave":
        first, second = interleaved(lanes.lanes)
        place.store(lanes.take(first + second, x.raw(1, width)))
    else:
        kind = unsigned(width // STORES[mode].ratio)
        _guard(x, x.active(width), width // STORES[mode].ratio)
        place.store(x.choose(lanes.to(kind), place.load(kind, lanes.lanes), width))
    return ()


def _store_reads(live: LiveBytes) -> int:
    return 1 if live.instruction.mode == "first" else live.active


def _load_blocks(x: InstructionInputs) -> Value:
    """A block is fetched whole if any of its lanes is active."""
    active, doubts = x.active().to(unsigned(x.dtype.size)).in_memory(), x.doubt().in_memory()
    result = x.code.variable("u64", 32)
    with x.code.loop(8) as block:
        start = block * 32
        is_active = (active + start).load("u64", 4).fold("or").differs(0)
        fetched = is_active.choose(_address(x, x.values[1] * start).load("u8", 32), 0)
        if x.on_tags:
            fetched = fetched.max((doubts + start).load("u8", 32).fold("umax"))
        (result + start).store(fetched)
    return result.load("u64", 32)


def _store_blocks(x: InstructionInputs) -> Sequence[Value]:
    lanes, count = x.raw(0), 32 // x.dtype.size
    source, active, doubts = (part.in_memory() for part in (lanes, x.active().to(lanes.kind), x.doubt()))
    with x.code.loop(8) as block:
        start = block * 32
        place = _address(x, x.values[1] * start)
        new, is_active, doubt = ((part + start).load(lanes.kind, count) for part in (source, active, doubts))
        _guard(x, is_active.differs(0), x.dtype.size, x.values[1] * start)
        blended = is_active.differs(0).choose(new, place.load(lanes.kind, count))
        place.store(overlaid(blended, doubt) if x.on_tags else blended)
    return ()


def _append(x: InstructionInputs, added: Value) -> Value:
    """Adds bytes to an unaligned store, writes what is due, and returns the new carry register.

    Its scalar operands are the offset of the carried bytes, how many bytes to write now, and how many are carried.
    """
    stream = x.code.variable("u8", 2 * 256)
    stream.store(x.sources[0].take(range(32)))
    (stream + x.values[2]).store(added)
    _address(x).copy_from(stream, x.values[1])
    return (stream + x.values[1]).load("u8", 32).padded(256)


def bits_to_mask(x: InstructionInputs, packed: Value, bits: Sequence[int]) -> Value:
    """The mask whose bit i is bit `bits[i]` of some bytes."""
    spread = packed.take([bit // 8 for bit in bits])
    if x.on_tags:
        is_defined = spread < x.code.vector("u8", [RAGGED_TAGS.stop - bit % 8 for bit in bits])
        return is_defined.choose(0, spread | COMPUTED)
    return (spread & x.code.vector("u8", [1 << bit % 8 for bit in bits])).differs(0).to("u8")


def _load_mask(x: InstructionInputs) -> Value:
    """Each bit of memory sets `settings.part` bits of the mask. If that is 0, every second bit of 64 bytes is used."""
    bits = [bit // x.settings.part if x.settings.part else 2 * bit for bit in range(256)]
    return bits_to_mask(x, _address(x).load("u8", bits[-1] // 8 + 1), bits)


def _packed_mask(x: InstructionInputs) -> Value:
    lanes = x.raw(-1, x.settings.part).to("u8")
    if not x.on_tags:
        return lanes.to("bool").view("u8")
    first, *later = (lanes.take(range(bit, lanes.lanes, 8)) for bit in range(8))
    for tags, ragged in zip(later, reversed(RAGGED_TAGS), strict=True):
        first = first.max(tags.differs(0).choose(tags.like(ragged), 0))
    return first


def _store_mask(x: InstructionInputs) -> Sequence[Value]:
    _address(x).store(_packed_mask(x))
    return ()


def _loader(opcode: str, values: Meaning, *, steers: bool = False) -> TableRow:
    return TableRow(opcode, ANY, values, steers=steers, takes_pairs=False)


def _storer(opcode: str, values: Meaning, reads: Callable[[LiveBytes], int] | None = None) -> TableRow:
    return TableRow(opcode, ANY, values, reads=reads, writes=True, takes_pairs=False)


ROWS = {
    "load": _loader("VLDS", _load),
    "load_blocks": _loader("VSLDB", _load_blocks),
    "prime_unaligned": _loader("VLDAS", no_tags),
    "load_unaligned": _loader("VLDUS", lambda x: _address(x).load("u8", 256)),
    "load_mask": _loader("PLDS", _load_mask, steers=True),
    "store": _storer("VSTS", _store, _store_reads),
    "store_blocks": _storer("VSSTB", _store_blocks, active_lanes),
    "store_unaligned": _storer("VSTUS", lambda x: _append(x, x.sources[1]), active_lanes),
    "flush_unaligned": _storer("VSTAS", lambda x: _append(x, x.sources[0])),
    "store_mask": _storer("PSTS", _store_mask),
    "store_mask_unaligned": _storer("PSTU", lambda x: _append(x, _packed_mask(x))),
    "barrier": TableRow("MEMBAR", ANY, lambda x: ()),
}
