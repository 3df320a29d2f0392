"""Races inside one vector function, whose loads and stores run out of order.

Two accesses to a byte keep their order if a barrier of their classes stands between them, if they use the same
register, or if the second needs the value that the first loaded.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from perfmodel.errors import Finding, on_cores
from perfmodel.program import Call, Program, describe_address
from perfmodel.vector.footprint import Access
from perfmodel.vector.ir import BLOCK_BYTES, Step
from perfmodel.vector.trace import Binding

_FIXES = {
    "store_load": ("load", "store", "VEC_STORE, MemType.VEC_LOAD"),
    "load_store": ("store", "load", "VEC_LOAD, MemType.VEC_STORE"),
    "store_store": ("store", "store", "VEC_STORE, MemType.VEC_STORE"),
}


class _Hazard(NamedTuple):
    barrier: str
    earlier: Access
    later: Access


def hazards(program: Program) -> Iterator[Finding]:
    calls = Counter(command for command in program.commands if type(command) is Call)
    for call, count in calls.items():
        binding = call.binding
        for barrier, earlier, later in _hazards_of(binding):
            overtaking, overtaken, classes = _FIXES[barrier]
            place = describe_address(program.buffers, binding.spans(later)[0][0])
            sites = [binding.trace.steps[access.position].site for access in (earlier, later)]
            if barrier == "load_store" and not sites[0]:
                continue  # tensor-level calls may overwrite sources that they have already read
            fix = f"add reg.local_mem_bar(MemType.{classes}) between them"
            message = (
                f"in {call.name}, a {overtaking} of {place} can overtake an earlier {overtaken} of the same bytes; "
                + (fix if sites[0] else "its operands must overlap fully or not at all")
            )
            locations = tuple(dict.fromkeys(filter(None, (*sites, call.site))))
            yield on_cores(Finding("race", message, locations, count=count), program.cores)


def _hazards_of(binding: Binding) -> list[_Hazard]:
    """The answer depends only on how the pointers overlap, so bindings that overlap alike share it."""
    trace = binding.trace
    hulls: dict[int, tuple[int, int]] = {}
    for (pointer, _), spans in trace.footprint.items():
        low, high = hulls.get(pointer, (binding.limits[pointer], 0))
        if spans:
            base = binding.addresses[pointer]
            hulls[pointer] = (
                min(low, base + spans[0][0]),
                max(high, min(base + spans[-1][1], binding.limits[pointer])),
            )
    overlaps = tuple(
        (a, b, binding.addresses[a] - binding.addresses[b], hulls[a][1] - hulls[b][1])
        for a, b in combinations(hulls, 2)
        if hulls[a][0] < hulls[b][1] and hulls[b][0] < hulls[a][1]
    )
    key = ("hazards", overlaps, tuple(high - low for low, high in hulls.values()))
    if key not in trace.memo:
        trace.memo[key] = _search(binding) if overlaps or _revisits_bytes(binding) else []
    return trace.memo[key]  # type: ignore[no-any-return]


def _revisits_bytes(binding: Binding) -> bool:
    """Whether any pointer that is stored to is also loaded from, or has a byte stored twice."""
    trace = binding.trace
    stored = sum(end - start for access in trace.accesses if access.writes for start, end in access.spans)
    distinct = sum(end - start for (_, writes), spans in trace.footprint.items() if writes for start, end in spans)
    return stored > distinct or any((pointer, False) in trace.footprint for pointer, w in trace.footprint if w)


class _Seen(NamedTuple):
    access: Access
    start: int
    end: int
    registers: frozenset[str]


def _search(binding: Binding) -> list[_Hazard]:
    steps = binding.trace.steps
    accesses = {access.position: access for access in binding.trace.accesses}
    written_blocks = {
        block for start, end in binding.writes for block in range(start // BLOCK_BYTES, -(-end // BLOCK_BYTES))
    }
    fenced = dict.fromkeys(_FIXES, -1)
    feeds: dict[str, int] = {}  # by register: a bit for each watched load that its value comes from
    load_bits: dict[int, int] = {}
    history: dict[int, list[_Seen]] = {}
    found: dict[tuple[str, str, str], _Hazard] = {}
    for position, step in enumerate(steps):
        instruction = step.instruction
        if instruction.name == "barrier":
            fenced.update(dict.fromkeys(_FIXES if instruction.mode == "all" else [instruction.mode], position))
            continue
        needs = feeds.get(instruction.mask or "", 0)
        for register in instruction.src:
            needs |= feeds.get(register, 0)
        access = accesses.get(position)
        if access is not None and instruction.mode != "indexed":
            registers = frozenset(instruction.src if access.writes else instruction.dst)
            for earlier in _visit(history, written_blocks, binding, access, registers):
                barrier = f"{'store' if earlier.access.writes else 'load'}_{'store' if access.writes else 'load'}"
                before = earlier.access.position
                is_kept = registers & earlier.registers or needs & load_bits.get(before, 0)
                if (
                    not is_kept
                    and fenced[barrier] < before
                    and not _bridged(barrier, before, steps, fenced, needs, load_bits)
                ):
                    found.setdefault((barrier, steps[before].site, step.site), _Hazard(barrier, earlier.access, access))
            if not access.writes and any(start // BLOCK_BYTES in written_blocks for start, _ in binding.spans(access)):
                load_bits[position] = 1 << len(load_bits)
                needs |= load_bits[position]
        for register in instruction.dst:
            feeds[register] = needs
    return list(found.values())


def _bridged(
    barrier: str,
    before: int,
    steps: list[Step],
    fenced: dict[str, int],
    needs: int,
    load_bits: dict[int, int],
) -> bool:
    """A store also follows an earlier store if it needs a load that a barrier put behind that store."""
    if barrier != "store_store" or fenced["store_load"] < before or not needs:
        return False
    latest_load = list(load_bits)[needs.bit_length() - 1]
    return any(
        step.instruction.name == "barrier" and step.instruction.mode in ("store_load", "all")
        for step in steps[before:latest_load]
    )


def _visit(
    history: dict[int, list[_Seen]],
    watched: set[int],
    binding: Binding,
    access: Access,
    registers: frozenset[str],
) -> list[_Seen]:
    """Records an access, and returns the earlier ones that it conflicts with and that nothing has replaced."""
    conflicting: dict[int, _Seen] = {}
    for start, end in binding.spans(access):
        seen = _Seen(access, start, end, registers)
        for block in range(start // BLOCK_BYTES, -(-end // BLOCK_BYTES)):
            if block not in watched:
                continue
            low, high = max(start, block * BLOCK_BYTES), min(end, (block + 1) * BLOCK_BYTES)
            kept = []
            for earlier in history.get(block, ()):
                overlaps = earlier.start < high and low < earlier.end and earlier.access is not access
                if overlaps and (access.writes or earlier.access.writes):
                    conflicting[earlier.access.position] = earlier
                covers = (
                    low <= max(earlier.start, block * BLOCK_BYTES)
                    and min(earlier.end, (block + 1) * BLOCK_BYTES) <= high
                )
                if not (covers and (access.writes or (not earlier.access.writes and earlier.registers == registers))):
                    kept.append(earlier)
            history[block] = [*kept, seen]
    return list(conflicting.values())
