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
from perfmodel.model.vector.ir import BLOCK_BYTES, REGISTER_BYTES, Body, Instruction, Step, steps_of
from perfmodel.model.vector.trace import Access, Evaluator, Trace

_GUARDED = InstructionSettings._fields.index("guarded")
_NOT_MONOTONE = ("mask_not", "mask_xor", "mask_select")
"""Clearing a bit of their operands can set a bit of their result."""


def trace_of(name: str, body: Body, scalars: Sequence[Evaluator] = ()) -> Trace:
    steps = list(steps_of(body))
    is_steered = any(TABLE[row].steers for row in {step.instruction.name for step in steps})
    return Trace(name, body, scalars, steps, accesses_of(steps), is_steered)


def accesses_of(steps: list[Step]) -> list[Access]:
    masks = _possible_masks(steps)
    needed: dict[str, int] = {}  # by register: how many leading bytes a later store can depend on
    found = []
    for position in range(len(steps) - 1, -1, -1):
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
    return found[::-1]


def _possible_masks(steps: list[Step]) -> list[int]:
    """For each step, the bits that may be set in its mask. They are exact unless data made the mask."""
    possible: dict[str, int] = {}
    from_data: set[str] = set()
    masks = []
    for instruction, values, _ in steps:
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
