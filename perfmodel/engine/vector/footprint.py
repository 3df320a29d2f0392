"""Which UB bytes each instruction of a trace reads and writes.

Loads have no mask and routinely run past their data. Only the bytes that can reach a store count as read.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

from perfmodel.engine.vector.table import TABLE
from perfmodel.engine.vector.table.accesses import LOADS, STORES
from perfmodel.engine.vector.table.casts import lane_sizes
from perfmodel.engine.vector.table.masks import ALL_BITS, LANE_BITS
from perfmodel.engine.vector.table.row import InstructionSettings, LiveBytes
from perfmodel.model.dtypes import as_dtype
from perfmodel.model.intervals import Span
from perfmodel.model.vector.ir import (
    BLOCK_BYTES,
    REGISTER_BYTES,
    AlikeTrips,
    Body,
    Instruction,
    Step,
    parts_of,
    steps_of,
)
from perfmodel.model.vector.outline import Access, Outline, Recurrence
from perfmodel.model.vector.trace import Evaluator, Trace

_GUARDED = InstructionSettings._fields.index("guarded")
_NOT_MONOTONE = ("mask_not", "mask_xor", "mask_select")
"""Clearing a bit of their operands can set a bit of their result."""


class _TripsDiffer(Exception):
    """Trips with the same instructions may yet differ in the bytes that matter, as values pass from one to the next."""


def trace_of(name: str, body: Body, scalars: Sequence[Evaluator] = ()) -> Trace:
    steps: list[Step] = []
    recurrences: list[Recurrence] = []
    _add_steps(body, steps, recurrences)
    try:
        outline = Outline(steps, _accesses_of(steps, recurrences), recurrences)
    except _TripsDiffer:
        steps = list(steps_of(body))
        outline = Outline(steps, _accesses_of(steps, []))
    is_steered = any(TABLE[row].steers for row in {step.instruction.name for step in steps})
    return Trace(name, body, outline, scalars, is_steered)


def _add_steps(body: Body, steps: list[Step], recurrences: list[Recurrence]) -> None:
    for node in body:
        if isinstance(node, Step):
            steps.append(node)
            continue
        for part in parts_of(node):
            start = len(steps)
            _add_steps(part.first if isinstance(part, AlikeTrips) else part, steps, recurrences)
            if isinstance(part, AlikeTrips) and len(steps) > start:
                recurrences.append(Recurrence(start, len(steps), part.times, part.strides))


def _accesses_of(steps: list[Step], recurrences: Sequence[Recurrence]) -> list[Access]:
    """A recurring trip stands for the others only if it leaves the analysis in the state in which it found it."""
    masks = _possible_masks(steps, recurrences)
    needed: dict[str, int] = {}  # by register: how many leading bytes a later store can depend on
    starts, lasts = {each.start for each in recurrences}, {each.end - 1 for each in recurrences}
    found, after_trip = [], needed
    for position in range(len(steps) - 1, -1, -1):
        if position in lasts:
            after_trip = needed.copy()
        instruction, values, _ = steps[position]
        writes = TABLE[instruction.name].writes
        results = tuple([needed.pop(register, 0) for register in instruction.dst])
        wanted = max(results, default=0)
        if instruction.pointer is not None:
            spans, extent = _spans(instruction, values, masks[position], REGISTER_BYTES if writes else wanted)
            guarded = writes and bool(instruction.options[_GUARDED])
            found.append(Access(position, instruction.pointer, writes, spans, extent, guarded))
        if wanted or writes:
            active = values[3] if instruction.name == "store_unaligned" else masks[position].bit_length()
            from_sources, from_mask = _needs(instruction, results, active)
            for register, size in from_sources:
                if size > needed.get(register, 0):
                    needed[register] = size
            if instruction.mask and from_mask > needed.get(instruction.mask, 0):
                needed[instruction.mask] = from_mask
        if position in starts and needed != after_trip:
            raise _TripsDiffer
    return found[::-1]


def _possible_masks(steps: list[Step], recurrences: Sequence[Recurrence]) -> list[int]:
    """For each step, the bits that may be set in its mask. They are exact unless data made the mask."""
    possible: dict[str, int] = {}
    from_data: set[str] = set()
    masks: list[int] = []
    handed_on = {at: _carried_masks(steps, each) for each in recurrences for at in (each.start, each.end)}
    starts, before_trip = {each.start for each in recurrences}, None
    for position, (instruction, values, _) in enumerate(steps):
        if position in handed_on:
            state = [(possible.get(name), name in from_data) for name in handed_on[position]]
            if position not in starts and state != before_trip:
                raise _TripsDiffer
            before_trip = state
        governing = possible[instruction.mask] if instruction.mask else ALL_BITS
        masks.append(governing)
        if not instruction.dst or instruction.dst[0][0] != "p":
            continue
        rule = TABLE[instruction.name].masks
        exact = rule is not None and from_data.isdisjoint((*instruction.src, instruction.mask))
        if rule and (exact or instruction.name not in _NOT_MONOTONE):
            results = rule(instruction, values, [possible[source] for source in instruction.src], governing)
        else:
            results = [ALL_BITS if instruction.name == "mask_select" else governing] * len(instruction.dst)
        possible.update(zip(instruction.dst, results, strict=True))
        (from_data.difference_update if exact else from_data.update)(instruction.dst)
    return masks


def _carried_masks(steps: list[Step], recurrence: Recurrence) -> list[str]:
    """The mask registers that a trip reads before it writes them."""
    carried: set[str] = set()
    for step, strides in zip(steps[recurrence.start : recurrence.end][::-1], recurrence.strides[::-1], strict=True):
        instruction = step.instruction
        if any(strides[1:]) and instruction.pointer is not None:
            raise _TripsDiffer
        carried.difference_update(instruction.dst)
        carried.update(instruction.src, (instruction.mask or "",))
    return [name for name in carried if name.startswith("p")]


@lru_cache(maxsize=4096)
def _needs(instruction: Instruction, results: tuple[int, ...], active: int) -> tuple[list[tuple[str, int]], int]:
    """How many leading bytes of each source and of its mask matter, if so many of each result do."""
    row, dtype = TABLE[instruction.name], as_dtype(instruction.dtype)
    size = (
        max(lane_sizes(as_dtype(instruction.source_dtype or dtype), dtype)) if instruction.source_dtype else dtype.size
    )
    if instruction.name in ("store", "store_unaligned"):
        size = instruction.options[-1]
    live = LiveBytes(tuple(_rounded_up(wanted, size) for wanted in results), _rounded_up(active, size), instruction)
    wanted = max(live.results) if row.lanewise else REGISTER_BYTES
    by_default = min(wanted, live.active) if row.lanewise else wanted
    used = _rounded_up(row.reads(live), size) if row.reads else by_default
    step = REGISTER_BYTES if row.joins_sources and not InstructionSettings(*instruction.options).pairs else 0
    return [(name, min(used - at * step, REGISTER_BYTES)) for at, name in enumerate(instruction.src)], wanted


def _rounded_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit


def _spans(instruction: Instruction, values: tuple[int, ...], mask: int, wanted: int) -> tuple[tuple[Span, ...], Span]:
    """The bytes that matter if `wanted` leading bytes of the register do, and the bytes touched."""
    name, start, width = instruction.name, values[0], instruction.options[-1]
    if name == "load":
        size = LOADS[instruction.mode].size(width)
        used = min(wanted, size) if instruction.mode == "block" else -(-wanted * size // REGISTER_BYTES)
        return ((start, start + _rounded_up(used, width)),) * (used > 0), (start, start + size)
    if name == "load_unaligned":
        return ((start, start + wanted),) * (wanted > 0), (start, start + REGISTER_BYTES)
    if name == "store" and instruction.mask:
        spans = tuple([(start + low, start + high) for low, high in _runs(mask, width, STORES[instruction.mode].ratio)])
        # The register's own start counts too, since machine code blends from there.
        return spans, (start, spans[-1][1] if spans else start)
    if name == "load_blocks":
        fetched = _whole_blocks(mask, width)
        used_runs = _runs(fetched & (1 << wanted) - 1, 1, 1)
        return _block_spans(start, values[1], used_runs), _hull(_block_spans(start, values[1], _runs(fetched, 1, 1)))
    if name == "store_blocks":
        spans = _block_spans(start, values[1], _runs(mask, width, 1))
    else:
        spans = ((start, start + size),) if (size := _plain_size(instruction, values, width)) else ()
    return spans, _hull(spans)


def _hull(spans: tuple[Span, ...]) -> Span:
    return (min(spans)[0], max(end for _, end in spans)) if spans else (0, 0)


@lru_cache(maxsize=4096)
def _whole_blocks(mask: int, width: int) -> int:
    blocks = [(1 << BLOCK_BYTES) - 1 << start for start in range(0, REGISTER_BYTES, BLOCK_BYTES)]
    return sum(block for block in blocks if block & mask & LANE_BITS[width])


def _plain_size(instruction: Instruction, values: tuple[int, ...], width: int) -> int:
    if instruction.name == "store":
        return STORES[instruction.mode].size(width)
    if instruction.mode == "mask":
        return 32 // width if width else 64
    if instruction.mode == "indexed":
        return width
    return 0 if instruction.name == "prime_unaligned" else values[1]


@lru_cache(maxsize=4096)
def _runs(mask: int, width: int, ratio: int) -> tuple[Span, ...]:
    """The bytes of memory under a mask's active lanes, when lanes of `width` shrink by `ratio`."""
    in_bytes = (mask & LANE_BITS[width]) * ((1 << width) - 1)
    return tuple((run.start() // ratio, run.end() // ratio) for run in re.finditer("1+", f"{in_bytes:b}"[::-1]))


def _block_spans(start: int, stride: int, runs: tuple[Span, ...]) -> tuple[Span, ...]:
    if stride == 1:
        return tuple([(start + low, start + high) for low, high in runs])
    return tuple(
        (origin + max(low, 32 * block), origin + min(high, 32 * block + 32))
        for low, high in runs
        for block in range(low // 32, (high + 31) // 32)
        for origin in [start + 32 * block * (stride - 1)]
    )
