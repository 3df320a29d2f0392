"""Rows whose UB addresses come from a register. Indices are checked against the tensor as they are used."""

from __future__ import annotations

from collections.abc import Sequence

from perfmodel.engine.native.builder import Value
from perfmodel.engine.native.context import Word
from perfmodel.engine.vector.table.row import (
    ANY,
    InstructionInputs,
    TableRow,
    active_lanes,
    overlaid,
    repeated,
    spread_tags,
    unsigned,
)
from perfmodel.model.vector.ir import BLOCK_BYTES
from perfmodel.model.vector.trace import LOG_ENTRY_WORDS

_SKIPPED = -1
"""Stands for the address of a lane that is not accessed."""


def report_index(x: InstructionInputs, index: Value) -> None:
    (x.code.context + 8 * Word.BAD_POINTER).store(x.code.constant("i64", (x.instruction.pointer or 0) + 1))
    (x.code.context + 8 * Word.BAD_INDEX).store(index.to("u64"))


def log_addresses(x: InstructionInputs, addresses: Value, size: Value) -> None:
    """Tells the race checks which bytes one step accessed: `size` from each address."""
    cursor = x.code.context + 8 * Word.NEXT_LOG_ENTRY
    entry = cursor.load("i64").to("ptr")
    entry.store(size.to("i32"))
    (entry + 4).store(addresses.to("i32"))
    cursor.store(cursor.load("i64") + 4 * LOG_ENTRY_WORDS)


def _addresses(x: InstructionInputs, indices: Value, active: Value, size: int) -> Value:
    """A pointer to each lane's address, as i32. Indices count `settings.part` bytes, and each reaches `size`."""
    start, unit = x.base + x.values[0], x.settings.part
    count = (start >= 0).choose((x.limit - start - size + unit) / unit, 0).max(0)
    indices = indices.to("u32") if indices.bits < 32 else indices
    valid = (indices < count.to(indices.kind)) & (indices & size // unit - 1).equals(0)
    addresses = (active & valid).choose(indices.to("i32") * unit + start.to("i32"), _SKIPPED)
    if not x.on_tags:
        log_addresses(x, addresses, x.code.constant("i32", size))
        with x.code.when((active & ~valid).fold("or")):
            report_index(x, (active & ~valid).choose(indices, 0).fold("umax"))
    return addresses.in_memory()


def _index_lanes(x: InstructionInputs, register: Value, count: int) -> Value:
    return register.view(unsigned(x.source_dtype.size)).take(range(count))


def _lane_size(x: InstructionInputs) -> int:
    return max(x.dtype.size, x.source_dtype.size)


def _element_addresses(x: InstructionInputs) -> Value:
    size = _lane_size(x)
    return _addresses(x, _index_lanes(x, x.real_sources[-1], x.lanes(size)), x.active(size), x.settings.part)


def _index_tags(x: InstructionInputs, count: int) -> Value:
    """A byte for each of the first `count` indices."""
    return _index_lanes(x, spread_tags(x.sources[-1], x.source_dtype.size), count).to("u8")


def _fetch(x: InstructionInputs, addresses: Value, count: int, size: int) -> Value:
    """The bytes of `count` pieces of `size`. Skipped ones come from address 0."""
    result = x.code.variable("u8", count * size)
    kind, lanes = (unsigned(size), 0) if size <= 8 else ("u8", size)
    with x.code.loop(count) as lane:
        address = (addresses + lane * 4).load("i32").max(0).to("i64")
        (result + lane * size).store((x.memory + address).load(kind, lanes))
    return result.load("u8", count * size)


def _gather(x: InstructionInputs) -> Value:
    size, width = _lane_size(x), x.settings.part
    lanes = _fetch(x, _element_addresses(x), x.lanes(size), width).view(unsigned(width))
    if x.on_tags:
        lanes = overlaid(lanes, repeated(_index_tags(x, lanes.lanes), width))
    return x.choose(lanes, 0, size).to(unsigned(size))


def _gather_blocks(x: InstructionInputs) -> Value:
    """Index b and the mask's 32-bit lane b belong to block b."""
    blocks = range(x.lanes(BLOCK_BYTES))
    owners = [byte // BLOCK_BYTES for byte in range(x.register_bytes)]
    addresses = _addresses(x, _index_lanes(x, x.real_sources[0], len(blocks)), x.active(4).take(blocks), BLOCK_BYTES)
    fetched = _fetch(x, addresses, len(blocks), BLOCK_BYTES)
    if x.on_tags:
        fetched = overlaid(fetched, _index_tags(x, len(blocks)).take(owners))
    return overlaid(x.active(4).to("u8").take(owners).to("bool").choose(fetched, 0), x.doubt(4).to("u8").take(owners))


def _scatter(x: InstructionInputs) -> Sequence[Value]:
    size, width = _lane_size(x), x.settings.part
    lanes = x.raw(0, size).to(unsigned(width))
    if x.on_tags:
        lanes = overlaid(overlaid(lanes, repeated(_index_tags(x, lanes.lanes), width)), x.doubt(size).to(lanes.kind))
    addresses, source = _element_addresses(x), lanes.in_memory()
    with x.code.loop(lanes.lanes) as lane:
        address = (addresses + lane * 4).load("i32")
        with x.code.when(address.differs(_SKIPPED)):
            (x.memory + address.to("i64")).store((source + lane * width).load(lanes.kind))
    if not x.on_tags:
        _note_collisions(x, addresses, lanes)
    return ()


def _note_collisions(x: InstructionInputs, addresses: Value, lanes: Value) -> None:
    """A lane that does not find its own value in memory after a scatter was overwritten by another lane."""
    stored = _fetch(x, addresses, lanes.lanes, x.settings.part).view(lanes.kind)
    lost = stored.differs(lanes) & addresses.load("i32", lanes.lanes).differs(_SKIPPED)
    flag = x.code.context + 8 * Word.SCATTER_COLLIDED
    flag.store(flag.load("i64") | lost.fold("or").to("i64"))


ROWS = {
    "gather": TableRow("VGATHER2", ANY, _gather, reads=active_lanes, steers=True),
    "gather_b": TableRow("VGATHERB", ANY, _gather_blocks, reads=lambda live: 32, steers=True, takes_pairs=False),
    "scatter": TableRow("VSCATTER", ANY, _scatter, reads=active_lanes, steers=True, writes=True),
}
