"""Rows that move bytes between registers without computing on them."""

from __future__ import annotations

from perfmodel.engine.native.builder import Value
from perfmodel.engine.native.context import POISON, UNWRITTEN_REGISTER
from perfmodel.engine.vector.table.bit_tags import constant_lanes
from perfmodel.engine.vector.table.row import (
    ANY,
    INTEGERS,
    UP_TO_32_BITS,
    InstructionInputs,
    InstructionSettings,
    LiveBytes,
    TableRow,
    no_tags,
    overlaid,
    repeated,
    spread_tags,
    unsigned,
    wanted_lanes,
)
from perfmodel.model.dtypes import as_dtype
from perfmodel.model.vector.ir import REGISTER_BYTES


def interleaved(lanes: int) -> list[list[int]]:
    """For each of two results, its lanes as indices into the two sources laid end to end."""
    order = [index // 2 + lanes * (index % 2) for index in range(2 * lanes)]
    return [order[:lanes], order[lanes:]]


def deinterleaved(lanes: int) -> list[list[int]]:
    return [list(range(first, 2 * lanes, 2)) for first in (0, 1)]


def _interleave(x: InstructionInputs) -> list[Value]:
    return [x.raw(0).take(order, x.raw(1)) for order in interleaved(x.lanes())]


def _deinterleave(x: InstructionInputs) -> list[Value]:
    return [x.raw(0).take(order, x.raw(1)) for order in deinterleaved(x.lanes())]


def _pack(x: InstructionInputs) -> Value:
    halves = x.raw(0).to(unsigned(x.dtype.size))
    filled, empty = list(range(halves.lanes)), [halves.lanes] * halves.lanes
    return halves.take(empty + filled if x.settings.part else filled + empty)


def _unpack(x: InstructionInputs) -> Value:
    half = x.raw(0).take(range(x.settings.part * x.lanes(), (x.settings.part + 1) * x.lanes()))
    wide = unsigned(x.dtype.size)
    if x.on_tags and x.source_dtype.is_signed:
        return half.to(wide) | repeated((half >> half.bits - 8).to("u8"), x.dtype.size) << half.bits
    return half.view(x.source_dtype.name).to(wide)


def _permute(x: InstructionInputs) -> Value:
    lanes, size = x.raw(0), x.dtype.size
    source, result = lanes.in_memory(), lanes.in_memory()
    indices = (x.real_sources[1].view(lanes.kind) & lanes.lanes - 1).in_memory()
    with x.code.loop(lanes.lanes) as lane:
        index = (indices + lane * size).load(lanes.kind).to("i64")
        (result + lane * size).store((source + index * size).load(lanes.kind))
    moved = result.load(lanes.kind, lanes.lanes)
    return overlaid(moved, spread_tags(x.sources[1], size)) if x.on_tags else moved


def _end_lane(x: InstructionInputs) -> Value:
    """The lowest lane in every lane, or with `settings.part`, the highest."""
    return x.raw(-1).take([x.lanes() - 1 if x.settings.part else 0] * x.lanes())


def _unwritten(x: InstructionInputs) -> Value:
    return x.code.constant("u8", UNWRITTEN_REGISTER if x.on_tags else POISON, x.register_bytes)


def _up_to_end_lane(live: LiveBytes) -> int:
    instruction = live.instruction
    return REGISTER_BYTES if InstructionSettings(*instruction.options).part else as_dtype(instruction.dtype).size


def _merged_lane_reads(live: LiveBytes) -> int:
    return max(_up_to_end_lane(live), wanted_lanes(live))


def _interleave_reads(live: LiveBytes) -> int:
    half = len(live.results) // 2
    first, second = max(live.results[:half]), max(live.results[half:])
    return 128 + second // 2 if second else first // 2


def _pack_reads(live: LiveBytes) -> int:
    return 2 * max(live.results[0] - 128 * InstructionSettings(*live.instruction.options).part, 0)


def _unpack_reads(live: LiveBytes) -> int:
    return 128 * InstructionSettings(*live.instruction.options).part + live.results[0] // 2


ROWS = {
    "rename": TableRow("", ANY, lambda x: x.sources[0], lanewise=True, masks=lambda i, v, sources, m: sources),
    "unwritten": TableRow("", ANY, _unwritten),
    "clear": TableRow("", ANY, no_tags),
    "move": TableRow("VMOV", ANY, lambda x: x.zeroing(x.raw(0)), lanewise=True),
    "merge": TableRow("VMOV", ANY, lambda x: x.choose(x.raw(1), x.raw(0)), lanewise=True, reads=wanted_lanes),
    "select": TableRow("VSEL", ANY, lambda x: x.choose(x.raw(0), x.raw(1)), lanewise=True, reads=wanted_lanes),
    "broadcast": TableRow("VBR", ANY, InstructionInputs.scalar_lanes, spreads_tags=True, possible_bits=constant_lanes),
    "duplicate": TableRow(
        "VDUP", ANY, lambda x: x.zeroing(x.scalar_lanes()), spreads_tags=True, possible_bits=constant_lanes
    ),
    "duplicate_lane": TableRow("VDUP", ANY, lambda x: x.zeroing(_end_lane(x)), reads=_up_to_end_lane),
    "merge_scalar": TableRow(
        "VBR", ANY, lambda x: x.choose(x.scalar_lanes(), x.raw(0)), lanewise=True, reads=wanted_lanes
    ),
    "merge_lane": TableRow("VDUP", ANY, lambda x: x.choose(_end_lane(x), x.raw(0)), reads=_merged_lane_reads),
    "interleave": TableRow("VINTLV", ANY, _interleave, reads=_interleave_reads),
    "deinterleave": TableRow(
        "VDINTLV", ANY, _deinterleave, reads=lambda live: 2 * wanted_lanes(live), joins_sources=True
    ),
    "pack": TableRow("VPACK", INTEGERS, _pack, reads=_pack_reads, takes_pairs=False),
    "unpack": TableRow("VUNPACK", INTEGERS, _unpack, reads=_unpack_reads, takes_pairs=False),
    "permute": TableRow("VSELR", UP_TO_32_BITS, _permute, steers=True),
}
