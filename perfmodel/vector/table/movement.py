"""Rows that move bytes between registers without computing on them."""

from __future__ import annotations

from perfmodel.native.builder import Value
from perfmodel.native.context import POISON, UNWRITTEN_REGISTER
from perfmodel.vector.table.row import ANY, INTEGERS, Operands, Row, spread_tags


def interleaved(lanes: int) -> list[list[int]]:
    """For each of two results, its lanes as indices into the two sources laid end to end."""
    order = [index // 2 + lanes * (index % 2) for index in range(2 * lanes)]
    return [order[:lanes], order[lanes:]]


def deinterleaved(lanes: int) -> list[list[int]]:
    return [list(range(first, 2 * lanes, 2)) for first in (0, 1)]


def _interleave(x: Operands) -> list[Value]:
    return [x.raw(0).take(order, x.raw(1)) for order in interleaved(256 // x.dtype.size)]


def _deinterleave(x: Operands) -> list[Value]:
    return [x.raw(0).take(order, x.raw(1)) for order in deinterleaved(256 // x.dtype.size)]


def _pack(x: Operands) -> Value:
    halves = x.raw(0).to(f"u{8 * x.dtype.size}")
    filled, empty = list(range(halves.lanes)), [halves.lanes] * halves.lanes
    return halves.take(empty + filled if x.settings.part else filled + empty)


def _unpack(x: Operands) -> Value:
    lanes = 256 // x.dtype.size
    half = x.raw(0).take(range(x.settings.part * lanes, (x.settings.part + 1) * lanes))
    if x.on_tags:
        return spread_tags(half.to(f"u{8 * x.dtype.size}"), x.dtype.size)
    return half.view(x.source_dtype.name).to(x.dtype.name)


def _in_memory(lanes: Value) -> Value:
    place = lanes.code.variable(lanes.kind, lanes.lanes)
    place.store(lanes)
    return place


def _squeeze(x: Operands) -> Value:
    lanes, size = x.raw(0), x.dtype.size
    source, active = _in_memory(lanes), _in_memory(x.active().to("u8"))
    result, filled = _in_memory(lanes.like(0)), _in_memory(x.code.constant("i64", 0))
    with x.code.loop(lanes.lanes) as lane, x.code.when((active + lane).load("u8").differs(0)):
        (result + filled.load("i64")).store((source + lane * size).load(lanes.kind))
        filled.store(filled.load("i64") + size)
    return result.load("u8", 256)


def _permute(x: Operands) -> Value:
    lanes, size = x.raw(0), x.dtype.size
    source, result = _in_memory(lanes), _in_memory(lanes)
    indices = _in_memory(x.real_sources[1].view(lanes.kind) & lanes.lanes - 1)
    with x.code.loop(lanes.lanes) as lane:
        index = (indices + lane * size).load(lanes.kind).to("i64")
        (result + lane * size).store((source + index * size).load(lanes.kind))
    moved = result.load("u8", 256)
    return moved.max(spread_tags(x.sources[1], size).view("u8")) if x.on_tags else moved


ROWS = {
    "rename": Row("", ANY, lambda x: x.sources[0], lanewise=True, masks=lambda i, v, sources, m: sources),
    "unwritten": Row("", ANY, lambda x: x.code.constant("u8", UNWRITTEN_REGISTER if x.on_tags else POISON, 256)),
    "move": Row("VMOV", ANY, lambda x: x.zeroing(x.raw(0)), lanewise=True),
    "merge": Row("VMOV", ANY, lambda x: x.active().choose(x.raw(1), x.raw(0)), lanewise=True),
    "select": Row("VSEL", ANY, lambda x: x.active().choose(x.raw(0), x.raw(1)), lanewise=True),
    "broadcast": Row("VBR", ANY, Operands.scalar_lanes),
    "duplicate": Row("VDUP", ANY, lambda x: x.zeroing(x.scalar_lanes())),
    "duplicate_lane": Row("VDUP", ANY, lambda x: x.zeroing(x.raw(0).take([0] * (256 // x.dtype.size)))),
    "interleave": Row("VINTLV", ANY, _interleave),
    "deinterleave": Row("VDINTLV", ANY, _deinterleave),
    "pack": Row("VPACK", INTEGERS, _pack),
    "unpack": Row("VUNPACK", INTEGERS, _unpack),
    "squeeze": Row("VSQZ", ANY, _squeeze),
    "permute": Row("VSELR", ANY, _permute, steers=True),
}
