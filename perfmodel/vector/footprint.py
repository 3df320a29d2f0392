"""Which UB bytes each instruction of a trace reads and writes.

Loads have no mask and routinely run past their data. Only the bytes that can reach a store count as read.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from perfmodel.dtypes import as_dtype
from perfmodel.intervals import Span
from perfmodel.vector.ir import Instruction, Step
from perfmodel.vector.table import TABLE
from perfmodel.vector.table.accesses import LOADS, STORES
from perfmodel.vector.table.masks import ALL_BITS, LANE_BITS
from perfmodel.vector.table.row import Settings

_WRITERS = {"store", "store_blocks", "store_unaligned", "flush_unaligned", "store_mask", "scatter"}
_MASK_PICKS_A_SOURCE = {"select", "merge", "mask_select"}


class Access(NamedTuple):
    """One load or store. Offsets are from its pointer's address."""

    position: int
    pointer: int
    writes: bool
    spans: tuple[Span, ...]
    """The bytes that matter. A gather or scatter stands for its first element: data decides the rest."""
    reach: Span
    """The bytes touched, whether or not they matter."""


def accesses_of(steps: list[Step]) -> list[Access]:
    masks = _possible_masks(steps)
    needed: dict[str, int] = {}  # by register: how many leading bytes a later store can depend on
    found = []
    for position in range(len(steps) - 1, -1, -1):
        instruction, values, _ = steps[position]
        wanted = max([needed.pop(register, 0) for register in instruction.dst], default=256)
        if instruction.pointer is not None:
            spans, reach = _spans(instruction, values, masks[position], wanted)
            found.append(Access(position, instruction.pointer, instruction.name in _WRITERS, spans, reach))
        if wanted or instruction.name in _WRITERS:
            from_sources, from_mask = _needs(instruction, wanted, masks[position].bit_length())
            for register in instruction.src:
                needed[register] = max(needed.get(register, 0), from_sources)
            if instruction.mask:
                needed[instruction.mask] = max(needed.get(instruction.mask, 0), from_mask)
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
        if rule and (exact or instruction.name not in ("mask_not", "mask_xor", "mask_select")):
            results = rule(instruction, values, [possible[source] for source in instruction.src], governing)
        else:
            results = [ALL_BITS if instruction.name == "mask_select" else governing]
        possible.update(zip(instruction.dst, results, strict=True))
        (from_data.difference_update if exact else from_data.update)(instruction.dst)
    return masks


@lru_cache(maxsize=4096)
def _needs(instruction: Instruction, wanted: int, mask_end: int) -> tuple[int, int]:
    """How many leading bytes of its sources and of its mask matter, if `wanted` bytes of its result do."""
    size = max(as_dtype(instruction.dtype).size, as_dtype(instruction.source_dtype or "u8").size)
    name = instruction.name
    if name == "store":
        size = Settings(*instruction.options).part
        mask_end = {"first": 1, "interleave": 256}.get(instruction.mode, mask_end)
    elif name == "duplicate_lane":
        mask_end = 1
    elif name in _MASK_PICKS_A_SOURCE:
        mask_end = 256
    if name in ("interleave", "unpack") and len(instruction.dst) == 1 and not Settings(*instruction.options).part:
        return -(-wanted // 2 // size) * size + size, 256
    wanted = -(-wanted // size) * size if TABLE[name].lanewise else 256
    return min(wanted, -(-mask_end // size) * size), wanted


def _spans(instruction: Instruction, values: tuple[int, ...], mask: int, wanted: int) -> tuple[tuple[Span, ...], Span]:
    name, start, width = instruction.name, values[0], instruction.options[-1]
    if name == "load":
        size = LOADS[instruction.mode].size(width)
        in_order = instruction.mode not in ("broadcast", "block")
        used = -(-wanted * size // (256 * width)) * width if in_order else size * (wanted > 0)
        return ((start, start + used),) * (used > 0), (start, start + size)
    if name == "load_unaligned":
        return ((start, start + wanted),) * (wanted > 0), (start, start + 256)
    if name == "store" and instruction.mode not in ("first", "interleave"):
        runs = _runs(mask, width, STORES[instruction.mode].ratio)
        spans = tuple([(start + low, start + high) for low, high in runs])
    elif name in ("load_blocks", "store_blocks"):
        spans = tuple(_block_spans(start, values[1], _runs(mask, width, 1)))
    else:
        spans = ((start, start + size),) if (size := _plain_size(instruction, values, width)) else ()
    reach = (min(spans)[0], max(end for _, end in spans)) if spans else (start, start)
    return spans, reach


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


def _block_spans(start: int, stride: int, runs: tuple[Span, ...]) -> list[Span]:
    if stride == 1:
        return [(start + low, start + high) for low, high in runs]
    return [
        (origin + max(low, 32 * block), origin + min(high, 32 * block + 32))
        for low, high in runs
        for block in range(low // 32, (high + 31) // 32)
        for origin in [start + 32 * block * (stride - 1)]
    ]
