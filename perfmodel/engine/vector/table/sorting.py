"""Rows that sort and merge records: a score in the low four bytes, and an index in the high four.

The device does these from UB to UB. Here they go through registers, 32 records at a time. A merge keeps its place
in each list in the words of a register of the carry class.
"""

from __future__ import annotations

from functools import reduce

from perfmodel.engine.native.builder import Value
from perfmodel.engine.vector.table.row import (
    ANY,
    FLOATS,
    InstructionInputs,
    TableRow,
    no_tags,
    overlaid,
    repeated,
    spread_tags,
)
from perfmodel.model.vector.ir import REGISTER_BYTES

RECORD_BYTES = 8
RECORDS = REGISTER_BYTES // RECORD_BYTES


def _score_bits(x: InstructionInputs, records: Value) -> Value:
    return (records << 64 - 8 * x.dtype.size >> 32).to("u32")


def _keys(x: InstructionInputs, records: Value) -> Value:
    """Maps the scores to positive integers that have the same order. Both zeros get the same one."""
    bits = _score_bits(x, records).to("i64")
    size = bits & 0x7FFFFFFF
    return bits.equals(size).choose(size, -size) + (1 << 31)


def _doubt(x: InstructionInputs, tags: Value) -> Value:
    """For each record, a tag if its score is undefined."""
    return spread_tags(_score_bits(x, tags), 4).to("u8")


def _with_doubt(records: Value, doubt: Value) -> Value:
    """One undefined score makes every record undefined, since it could stand anywhere in the order."""
    return overlaid(records, repeated(doubt, RECORD_BYTES).splat(RECORDS))


def _records(sources: list[Value]) -> Value:
    scores, indices = (source.view("u32").take(range(RECORDS)).to("u64") for source in sources)
    return scores | indices << 32


def _sort(x: InstructionInputs) -> Value:
    records = _records(x.sources)
    keys = _keys(x, _records(x.real_sources)) * RECORDS - x.code.vector("i64", range(RECORDS))
    unsorted, each_key, result = records.in_memory(), keys.in_memory(), records.in_memory()
    with x.code.loop(RECORDS) as lane:
        rank = (keys > (each_key + lane * 8).load("i64")).to("u8").fold("add").to("i64")
        (result + rank * RECORD_BYTES).store((unsorted + lane * RECORD_BYTES).load("u64"))
    ordered = result.load("u64", RECORDS)
    return _with_doubt(ordered, _doubt(x, records).fold("umax")) if x.on_tags else ordered


def _load_window(x: InstructionInputs) -> Value:
    """Loads the next records of a list. The scalar operands are the list's offset, its bytes and its number."""
    start, size, number = x.values
    done = (x.real_sources[0].in_memory() + number * 8).load("i64").min(size)
    window = x.code.constant("u8", 0, REGISTER_BYTES).in_memory()
    window.copy_from(x.memory + (x.base + start + done), (size - done).min(REGISTER_BYTES))
    return window.load("u8", REGISTER_BYTES)


def _merge(x: InstructionInputs) -> list[Value]:
    """Takes the position in each list and the next records of each. The scalar operands are the lists' bytes.

    With `settings.part`, it stands still once any list is used up.
    """
    code, places = x.code, x.real_sources[0].view("i64")
    offsets = code.vector("i64", range(0, REGISTER_BYTES, RECORD_BYTES))
    windows, keys = (code.variable("u64", RECORDS * len(x.values)) for _ in range(2))
    doubts = []
    for number, size in enumerate(x.values):
        window, is_in_list = x.sources[1 + number].view("u64"), offsets < size - places.lane(number)
        (windows + number * REGISTER_BYTES).store(window)
        (keys + number * REGISTER_BYTES).store(is_in_list.choose(_keys(x, x.real_sources[1 + number].view("u64")), 0))
        doubts += [_doubt(x, window).fold("umax")] if x.on_tags else []
    taken, result = code.constant("i64", 0, places.lanes).in_memory(), code.variable("u64", RECORDS)
    with code.loop(RECORDS) as lane:
        heads = [taken.word(number) + number * REGISTER_BYTES for number in range(len(x.values))]
        best = reduce(lambda a, b: ((keys + b).load("i64") > (keys + a).load("i64")).choose(b, a), heads)
        (result + lane * RECORD_BYTES).store((windows + best).load("u64"))
        count = taken + best / REGISTER_BYTES * 8
        step = count.load("i64").like(RECORD_BYTES)
        for number, size in enumerate(x.values) if x.settings.part else ():
            step = (places.lane(number) + taken.word(number) < size).choose(step, 0)
        count.store(count.load("i64") + step)
    merged = result.load("u64", RECORDS)
    if x.on_tags:
        return [_with_doubt(merged, reduce(Value.max, doubts)), x.sources[0]]
    return [merged, places + taken.load("i64", places.lanes)]


def _merged_mask(x: InstructionInputs) -> Value:
    """Selects the bytes of a merge's result, from the scalar operand on, that the positions in its lists add up to."""
    count = x.real_sources[0].view("i64").take(range(4)).fold("add") - x.values[0]
    return x.zeroing(
        (x.code.vector("i16", range(REGISTER_BYTES)) < count.max(0).min(REGISTER_BYTES).to("i16")).to("u8")
    )


ROWS = {
    "merged_mask": TableRow("", ANY, _merged_mask, no_tags, steers=True),
    "sort32": TableRow("VBS32", FLOATS, _sort, reads=lambda live: 4 * RECORDS, steers=True),
    "load_window": TableRow("VLDS", ANY, _load_window, steers=True),
    "merge_windows": TableRow("VMS4", FLOATS, _merge, steers=True),
}
