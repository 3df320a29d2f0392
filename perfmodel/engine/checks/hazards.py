"""Races inside one vector function, whose loads and stores run out of order.

Two accesses to a byte keep their order if a barrier of their classes stands between them, if they use the same
register, or if the second needs the value that the first loaded.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from perfmodel.model.errors import Finding, on_cores
from perfmodel.model.intervals import Span
from perfmodel.model.program import Call, Program, describe_address
from perfmodel.model.vector.ir import BLOCK_BYTES, Instruction, Step
from perfmodel.model.vector.trace import Access, Binding, Trace

_FIXES = {
    "store_load": ("load", "store", "VEC_STORE, MemType.VEC_LOAD"),
    "load_store": ("store", "load", "VEC_LOAD, MemType.VEC_STORE"),
    "store_store": ("store", "store", "VEC_STORE, MemType.VEC_STORE"),
}


_CLASSES = ("load", "store")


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
    """An access, with the bytes that it has in one block."""

    access: Access
    instruction: Instruction
    start: int
    end: int


def _search(binding: Binding) -> list[_Hazard]:
    """Sets of accesses are integers with a bit for each. Only those in blocks that are stored to take part."""
    steps = binding.trace.steps
    accesses = {access.position: access for access in _with_known_places(binding.trace)}
    history: dict[int, list[_Seen]] = {block: [] for span in binding.writes for block in _blocks(*span)}
    own_bit: dict[int, int] = {}
    done_by: dict[int, int] = {}  # by position: the accesses that have finished once that one has
    feeds: dict[str, int] = {}  # by register: the accesses that its value waited for
    issued, fenced = [0, 0], [0, 0]  # for loads and for stores
    found: dict[tuple[str, str, str], _Hazard] = {}
    for position, (instruction, _, site) in enumerate(steps):
        for barrier in _FIXES if instruction.name == "barrier" else ():
            if instruction.mode in (barrier, "all"):
                fenced[barrier.endswith("store")] |= issued[barrier.startswith("store")]
        before = 0
        for register in (*instruction.src, instruction.mask or ""):
            before |= feeds.get(register, 0)
        access = accesses.get(position)
        conflicts = None if access is None else _visit(history, access, instruction, binding.spans(access))
        if access is not None:
            before |= fenced[access.writes]
        if access is not None and conflicts is not None:
            for earlier in conflicts:
                if _registers(steps[earlier.position], earlier) & _registers(steps[position], access):
                    before |= done_by[earlier.position]
            for earlier in (earlier for earlier in conflicts if not before >> own_bit[earlier.position] & 1):
                barrier = f"{_CLASSES[earlier.writes]}_{_CLASSES[access.writes]}"
                found.setdefault((barrier, steps[earlier.position].site, site), _Hazard(barrier, earlier, access))
            own_bit[position] = len(own_bit)
            before = done_by[position] = before | 1 << own_bit[position]
            issued[access.writes] |= before
            if len(own_bit) % 8192 == 0:  # forget what has left the history, so that memory stays linear
                done_by = {s.access.position: done_by[s.access.position] for seen in history.values() for s in seen}
        feeds.update(dict.fromkeys(instruction.dst, before))
    return list(found.values())


def _with_known_places(trace: Trace) -> Iterator[Access]:
    """The first gather or scatter from a base is taken to touch it. Later ones have usually moved on."""
    bases, indexed = set(), {access.position for access in trace.indexed}
    for access in trace.accesses:
        if access.position in indexed:
            if (base := (access.pointer, access.reach, access.writes)) in bases:
                continue
            bases.add(base)
        yield access


def _registers(step: Step, access: Access) -> set[str]:
    return set(step.instruction.src if access.writes else step.instruction.dst)


def _blocks(start: int, end: int) -> range:
    return range(start // BLOCK_BYTES, -(-end // BLOCK_BYTES))


def _visit(
    history: dict[int, list[_Seen]], access: Access, instruction: Instruction, spans: list[Span]
) -> list[Access] | None:
    """Records an access, and returns the earlier ones that it conflicts with. None if it is in no watched block."""
    conflicts: dict[int, Access] | None = None
    for start, end in spans:
        for block in (block for block in _blocks(start, end) if block in history):
            conflicts = conflicts or {}
            low, high = max(start, block * BLOCK_BYTES), min(end, (block + 1) * BLOCK_BYTES)
            for seen in history[block]:
                if seen.start < high and low < seen.end and (access.writes or seen.access.writes):
                    conflicts[seen.access.position] = seen.access
            # An access stands in for those that it covers: a store for any, a load for earlier runs of itself.
            history[block] = [
                seen
                for seen in history[block]
                if seen.start < low or high < seen.end or not (access.writes or seen.instruction is instruction)
            ]
            history[block].append(_Seen(access, instruction, low, high))
    return None if conflicts is None else [earlier for earlier in conflicts.values() if earlier is not access]
