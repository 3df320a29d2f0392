"""Rows that count active lanes, and that pack or store lanes by that count.

The AR register is a register of the carry class: word 0 has the bytes stored so far, and word 1 the bytes of
the latest squeeze. The carry of such a store has its held bytes first, and their number in word 4.
"""

from __future__ import annotations

from perfmodel.engine.native.builder import Value
from perfmodel.engine.vector.table.indexed import log_addresses, report_index
from perfmodel.engine.vector.table.row import (
    UP_TO_32_BITS,
    InstructionInputs,
    TableRow,
    active_lanes,
    overlaid,
    repeated,
    spread_tags,
)
from perfmodel.model.vector.ir import BLOCK_BYTES, REGISTER_BYTES

_BINS = 128
_HELD_WORD = 4


def _squeeze(x: InstructionInputs) -> list[Value]:
    """On tags, everything from the first undefined mask bit on is undefined."""
    lanes, size = x.raw(0), x.dtype.size
    source, result = lanes.in_memory(), lanes.in_memory()
    active, doubts = x.active().to("u8").in_memory(), x.doubt().in_memory()
    filled, doubt = x.code.constant("i64", 0).in_memory(), lanes.lane(0).like(0).in_memory()
    with x.code.loop(lanes.lanes) as lane:
        so_far = doubt.load(lanes.kind).max((doubts + lane * size).load(lanes.kind))
        doubt.store(so_far)
        (result + filled.load("i64") * size).store(
            so_far.equals(0).choose((source + lane * size).load(lanes.kind), so_far)
        )
        filled.store(filled.load("i64") + (active + lane).load("u8").to("i64"))
    count = filled.load("i64")
    is_filled = x.code.vector("u16", range(lanes.lanes)) < count.to("u16")
    squeezed = is_filled.choose(result.load(lanes.kind, lanes.lanes), doubt.load(lanes.kind))
    if len(x.sources) == 1:
        return [squeezed]
    counted = doubt.load(lanes.kind).to("i64") if x.on_tags else count * size
    return [squeezed, _with_word(x.sources[1], 1, counted)]


def _with_word(register: Value, index: int, word: Value) -> Value:
    words = register.view("i64")
    return words.take([words.lanes if at == index else at for at in range(words.lanes)], word)


def _store_squeezed(x: InstructionInputs) -> list[Value]:
    """Sources: AR, the carry, and the squeezed lanes. Without the lanes, it writes all that the carry holds."""
    ar, carry = (register.view("i64") for register in x.real_sources[:2])
    closes = len(x.sources) == 2
    held, added = carry.lane(_HELD_WORD) & BLOCK_BYTES - 1, ar.lane(1).like(0) if closes else ar.lane(1)
    stream = x.code.variable("u8", 3 * REGISTER_BYTES)
    stream.store(x.sources[1])
    (stream + held).store(x.sources[-1])

    start = x.base + x.values[0] + ar.lane(0) - held
    end = start + held + added
    written = ((end if closes else end & -BLOCK_BYTES) - start).max(0)
    inside = (ar.lane(0) >= 0) & (start >= 0) & (end <= x.limit)
    with x.code.when(inside):
        (x.memory + start).copy_from(stream, written)
    with x.code.when(~inside):
        report_index(x, (ar.lane(0) < 0).choose(-1, (ar.lane(0) + added) / x.settings.part - 1))

    rest = (stream + written).load("u8", BLOCK_BYTES).padded(REGISTER_BYTES)
    if x.on_tags:
        counts = x.sources[0].view("i64")
        return [_with_word(counts, 0, counts.lane(0).equals(0).choose(counts.lane(1), counts.lane(0))), rest]
    log_addresses(x, (inside & (written > 0)).choose(start, -1), written)
    return [_with_word(ar, 0, ar.lane(0) + added), _with_word(rest, _HELD_WORD, held + added - written)]


def _running_totals(lanes: Value, on_tags: bool) -> Value:
    distance = 1
    while distance < lanes.lanes:
        earlier = _moved_up(lanes, distance)
        lanes, distance = lanes.max(earlier) if on_tags else lanes + earlier, 2 * distance
    return lanes


def _moved_up(lanes: Value, distance: int) -> Value:
    return lanes.take([lane - distance if lane >= distance else lanes.lanes for lane in range(lanes.lanes)])


def _unsqueeze(x: InstructionInputs) -> Value:
    doubt = x.doubt()
    return _moved_up(_running_totals(doubt if x.on_tags else x.active().to(doubt.kind), x.on_tags), 1)


def _histogram(x: InstructionInputs) -> Value:
    counts = x.code.constant("u16", 0, 2 * _BINS).in_memory()
    source, active = x.sources[1].in_memory(), x.active(1).to("u8").in_memory()
    with x.code.loop(REGISTER_BYTES) as lane:
        count = counts + (source + lane).load("u8").to("i64") * 2
        count.store(count.load("u16") + (active + lane).load("u8").to("u16"))
    if x.instruction.mode == "accumulate":
        with x.code.loop(2 * _BINS - 1) as value:
            count = counts + value * 2
            (count + 2).store(count.load("u16") + (count + 2).load("u16"))
    return x.raw(0, 2) + (counts + 2 * _BINS * x.settings.part).load("u16", _BINS)


def _histogram_tags(x: InstructionInputs) -> Value:
    counted = x.zeroing(spread_tags(x.sources[1], 1)).fold("umax")
    return overlaid(spread_tags(x.sources[0], 2), repeated(counted, 2).splat(_BINS))


ROWS = {
    "squeeze": TableRow("VSQZ", UP_TO_32_BITS, _squeeze, reads=active_lanes),
    "store_squeezed": TableRow("VSTUR", UP_TO_32_BITS, _store_squeezed, steers=True, writes=True),
    "flush_squeezed": TableRow("VSTAR", UP_TO_32_BITS, _store_squeezed, steers=True, writes=True),
    "unsqueeze": TableRow("VUSQZ", ("i8", "u8", "i16", "u16", "i32", "u32"), _unsqueeze),
    "histograms": TableRow("VHIST", ("u16",), _histogram, _histogram_tags),
}
