"""Rows that load from and store to UB. `Settings.part` is the element width that the access works in."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from perfmodel.native.builder import Value
from perfmodel.native.context import Word
from perfmodel.vector.table.movement import deinterleaved, interleaved
from perfmodel.vector.table.row import ANY, Operands, Row, spread_tags

UB_SPAN = 1 << 24
"""Above any UB address."""


class Pattern(NamedTuple):
    """How an aligned load or store lays a register over memory."""

    size: Callable[[int], int]
    """The bytes of memory it covers, by element width."""
    orders: Callable[[int], Sequence[Sequence[int]]] | None = None
    """Loads: from the lanes in a register, which element each lane of each result takes."""
    ratio: int = 1
    """How many times wider a register lane is than its element in memory."""

    def alignment(self, width: int) -> int:
        return min(32, self.size(width))


LOADS = {
    "norm": Pattern(lambda width: 256),
    "broadcast": Pattern(lambda width: width, lambda lanes: [[0] * lanes]),
    "unpack": Pattern(lambda width: 128, ratio=2),
    "unpack4": Pattern(lambda width: 64, ratio=4),
    "upsample": Pattern(lambda width: 128, lambda lanes: [[lane // 2 for lane in range(lanes)]]),
    "downsample": Pattern(lambda width: 512, lambda lanes: deinterleaved(lanes)[:1]),
    "block": Pattern(lambda width: 32, lambda lanes: [[lane % (lanes // 8) for lane in range(lanes)]]),
    "spread": Pattern(lambda width: 8 * width, lambda lanes: [[lane * 8 // lanes for lane in range(lanes)]]),
    "deinterleave": Pattern(lambda width: 512, deinterleaved),
}
STORES = {
    "norm": Pattern(lambda width: 256),
    "pack": Pattern(lambda width: 128, ratio=2),
    "pack4": Pattern(lambda width: 64, ratio=4),
    "first": Pattern(lambda width: width),
    "interleave": Pattern(lambda width: 512),
}


def _address(x: Operands, offset: Value | int = 0) -> Value:
    """An access with no active lane may point anywhere, so one outside UB is sent to address 0."""
    address = (x.base + x.values[0] + offset).view("u64")
    if x.mask is None:
        return x.memory + address
    return x.memory + (address < x.code.context.word(Word.UB_END)).choose(address, 0)


def _blend(place: Value, lanes: Value, active: Value) -> None:
    place.store(active.choose(lanes, place.load(lanes.kind, lanes.lanes)))


def _load(x: Operands) -> list[Value]:
    pattern, width = LOADS[x.instruction.mode], x.settings.part
    elements = _address(x).load(f"u{8 * width}", pattern.size(width) // width)
    if pattern.orders:
        return [elements.take(order) for order in pattern.orders(256 // width)]
    return [elements.to(f"u{8 * width * pattern.ratio}")]


def _store(x: Operands) -> Sequence[Value]:
    mode, width = x.instruction.mode, x.settings.part
    lanes = x.raw(0, width)
    if mode == "first":
        _address(x).store(lanes.lane(0))
    elif mode == "interleave":
        first, second = interleaved(lanes.lanes)
        _address(x).store(lanes.take(first + second, x.raw(1, width)))
    else:
        _blend(_address(x), lanes.to(f"u{8 * width // STORES[mode].ratio}"), x.active(width))
    return ()


def _blocks(x: Operands) -> list[tuple[Value, range]]:
    lanes = 32 // x.dtype.size
    return [(_address(x, x.values[1] * (32 * block)), range(block * lanes, (block + 1) * lanes)) for block in range(8)]


def _load_blocks(x: Operands) -> Value:
    parts = [x.active().take(lanes).fold("or").choose(place.load("u64", 4), 0) for place, lanes in _blocks(x)]
    while len(parts) > 1:
        parts = [a.take(range(2 * a.lanes), b) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def _store_blocks(x: Operands) -> Sequence[Value]:
    for place, lanes in _blocks(x):
        _blend(place, x.raw(0).take(lanes), x.active().take(lanes))
    return ()


def _store_unaligned(x: Operands) -> Value:
    """Operands: where the carried bytes belong, how many bytes to write now, and how many are carried."""
    stream = x.code.variable("u8", 3 * 256)
    stream.store(x.sources[0])
    (stream + x.values[2]).store(x.sources[-1] if len(x.sources) == 2 else x.sources[0].like(0))
    _address(x).copy_from(stream, x.values[1])
    return (stream + x.values[1]).load("u8", 256)


def _load_mask(x: Operands) -> Value:
    """One bit of memory for each `part` bits of the mask; with `part` 0, every second bit of 64 bytes."""
    bits = [bit // x.settings.part if x.settings.part else 2 * bit for bit in range(256)]
    loaded = _address(x).load("u8", bits[-1] // 8 + 1)
    return loaded.take([bit // 8 for bit in bits]) if x.on_tags else loaded.view("bool").take(bits).to("u8")


def _store_mask(x: Operands) -> Sequence[Value]:
    lanes = x.raw(0, x.settings.part).to("u8")
    # A byte counts as defined if its first bit is, since the last byte of a ragged row rarely is whole.
    _address(x).store(lanes.take(range(0, lanes.lanes, 8)) if x.on_tags else lanes.to("bool").view("u8"))
    return ()


def _indexed(x: Operands, visit: Callable[[Value, Value], None]) -> None:
    """Calls `visit(lane's byte in the register, its place in UB)` for active lanes that stay in the tensor."""
    code, width, index_size = x.code, x.settings.part, x.source_dtype.size
    indices, active = code.variable("u8", 256), code.variable("u8", 256)
    indices.store(x.real_sources[-1])
    lane_size = max(x.dtype.size, index_size)
    active.store(x.active(lane_size).to("u8").padded(256))
    with code.loop(256 // lane_size) as lane, code.when((active + lane).load("u8").differs(0)):
        index = (indices + lane * index_size).load(f"u{8 * index_size}").to("u64")
        address = x.base + x.values[0] + index.min(UB_SPAN).view("i64") * width
        inside = (address >= 0) & (address + width <= x.limit)
        with code.when(inside):
            visit(lane * lane_size, x.memory + address)
        with code.when(~inside):
            (code.context + 8 * Word.BAD_POINTER).store(code.constant("i64", (x.instruction.pointer or 0) + 1))
            (code.context + 8 * Word.BAD_INDEX).store(index)


def _gather(x: Operands) -> Value:
    result = x.code.variable("u8", 256)
    result.store(x.code.constant("u8", 0, 256))
    _indexed(x, lambda byte, place: (result + byte).store(place.load(f"u{8 * x.settings.part}")))
    gathered = result.load("u8", 256)
    if x.on_tags and x.dtype.size == x.source_dtype.size:
        return gathered.max(x.zeroing(spread_tags(x.sources[0], x.dtype.size)).view("u8"))
    return gathered


def _scatter(x: Operands) -> Sequence[Value]:
    source = x.code.variable("u8", 256)
    source.store(x.sources[0])
    _indexed(x, lambda byte, place: place.store((source + byte).load(f"u{8 * x.settings.part}")))
    return ()


ROWS = {
    "load": Row("VLDS", ANY, _load),
    "store": Row("VSTS", ANY, _store),
    "load_blocks": Row("VSLDB", ANY, _load_blocks),
    "store_blocks": Row("VSSTB", ANY, _store_blocks),
    "prime_unaligned": Row("VLDAS", ANY, lambda x: x.code.constant("u8", 0, 256)),
    "load_unaligned": Row("VLDUS", ANY, lambda x: _address(x).load("u8", 256)),
    "store_unaligned": Row("VSTUS", ANY, _store_unaligned),
    "flush_unaligned": Row("VSTAS", ANY, _store_unaligned),
    "load_mask": Row("PLDS", ANY, _load_mask, steers=True),
    "store_mask": Row("PSTS", ANY, _store_mask),
    "gather": Row("VGATHER2", ANY, _gather, steers=True),
    "scatter": Row("VSCATTER", ANY, _scatter, steers=True),
    "barrier": Row("MEMBAR", ANY, lambda x: ()),
}
