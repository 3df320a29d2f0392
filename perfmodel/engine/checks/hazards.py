"""Races inside one vector function, whose loads and stores run out of order.

Two accesses to a byte keep their order if a barrier of their classes stands between them, if they use the same
register, or if the second needs the value that the first loaded. Two loads into one register keep their order too, so
a store that needs the second also follows the first. The vendor's reductions rely on that to sum rows in place.

A store that none of this orders is only a warning if its value is ready too late to overtake; see `readiness.py`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from perfmodel.engine.checks.exclusive_masks import are_exclusive
from perfmodel.engine.checks.index_logs import logged_calls, logged_ranges
from perfmodel.engine.checks.readiness import Readiness, readiness_of_accesses
from perfmodel.engine.checks.recurrences import outline_shows_all_races
from perfmodel.engine.vector.table.special import SCALAR_ACCESSES
from perfmodel.model.errors import Finding, Severity, on_cores
from perfmodel.model.intervals import Span, any_overlap, conflicts
from perfmodel.model.program import Call, Program, describe_address
from perfmodel.model.vector.ir import BLOCK_BYTES, Instruction, Step
from perfmodel.model.vector.outline import Access
from perfmodel.model.vector.trace import Binding, Trace

_FIXES = {
    "store_load": ("load", "store", "VEC_STORE, MemType.VEC_LOAD"),
    "load_store": ("store", "load", "VEC_LOAD, MemType.VEC_STORE"),
    "store_store": ("store", "store", "VEC_STORE, MemType.VEC_STORE"),
}
_CLASSES = ("load", "store")
_TOO_LATE = (
    ". The earlier access waits for no result and is ready first, so only the vendor's rule asks for the barrier"
)


class _Hazard(NamedTuple):
    barrier: str
    earlier: Access
    later: Access
    is_too_late: bool
    """The later access is a store whose value is ready after the earlier access is."""


def hazards(program: Program) -> Iterator[Finding]:
    logs: dict[Call, set[bytes]] = defaultdict(set)
    for _, call, own in logged_calls(program):
        logs[call] |= own
    for call, count in program.call_counts.items():
        binding = call.binding
        for barrier, earlier, later, is_too_late in _hazards_of(binding, logs[call]):
            overtaking, overtaken, classes = _FIXES[barrier]
            place = describe_address(program.buffers, binding.spans(later)[0][0])
            sites = [binding.trace.steps[access.position].site for access in (earlier, later)]
            if is_too_late and not sites[0]:
                continue  # The warning asks for a barrier, which nobody can put inside a call.
            fix = f"add reg.local_mem_bar(MemType.{classes}) between them"
            message = (
                f"in {call.name}, a {overtaking} of {place} can overtake an earlier {overtaken} of the same bytes; "
                + (fix if sites[0] else "its operands overlap, so give its result bytes of its own")
            )
            locations = tuple(dict.fromkeys(filter(None, (*sites, call.site))))
            message += _TOO_LATE * is_too_late
            severity: Severity = "warning" if is_too_late else "fault"
            yield on_cores(Finding("race", message, locations, severity, count=count), program.cores)


def _indexed_conflicts(binding: Binding, logs: set[bytes]) -> dict[int, set[int]]:
    """By the position of an access, those of earlier ones that share a byte with it because of where indices led."""
    trace, found = binding.trace, defaultdict(set)
    if not logs or not _may_meet(*binding.possible, trace):
        return {}
    indexed = {access.position for access in trace.indexed}
    plain = [
        (a.position, *span, a.writes) for a in trace.accesses if a.position not in indexed for span in binding.spans(a)
    ]
    known = np.array(plain, np.int64).reshape(-1, 4).T
    for log in logs:
        ranges = np.hstack([known, logged_ranges(trace, log)])
        positions, starts, ends, writes = ranges[:, np.argsort(ranges[0], kind="stable")]
        for earlier, later, _ in conflicts(starts, ends, writes.astype(bool)) if any_overlap(starts, ends) else ():
            for pair in np.unique(positions[earlier] * len(trace.steps) + positions[later]).tolist():
                first, second = divmod(pair, len(trace.steps))
                if first != second and (first in indexed or second in indexed):
                    found[second].add(first)
    return found


def _may_meet(reads: list[Span], writes: list[Span], trace: Trace) -> bool:
    """False for the common function that only gathers, from bytes that it does not store to."""
    stores_by_index = any(access.writes for access in trace.indexed)
    return stores_by_index or any(start < high and low < end for start, end in reads for low, high in writes)


def _hazards_of(binding: Binding, logs: set[bytes]) -> list[_Hazard]:
    """Indices aside, the answer depends only on how the pointers overlap, so bindings that overlap alike share it."""
    if by_index := _indexed_conflicts(binding, logs):
        return _search(binding, by_index)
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
        trace.memo[key] = _search(binding, {}) if (overlaps or _revisits_bytes(binding)) and _may_race(binding) else []
    return trace.memo[key]  # type: ignore[no-any-return]


def _may_race(binding: Binding) -> bool:
    """False if the outline alone shows that there is no race, which takes no longer for many trips than for few."""
    trace = binding.trace
    if not trace.outline.recurrences or not outline_shows_all_races(binding):
        return True
    short = Trace(trace.name, (), trace.outline._replace(recurrences=()))
    return bool(_search(Binding(short, binding.addresses, binding.limits), {}))


def _revisits_bytes(binding: Binding) -> bool:
    """Whether any pointer that is stored to is also loaded from, or has a byte stored twice."""
    trace = binding.trace
    times = {access.position: recurrence.times for access, _, recurrence in trace.outline.recurring()}
    stores = (access for access in trace.outline.accesses if access.writes)
    stored = sum((end - start) * times.get(each.position, 1) for each in stores for start, end in each.spans)
    distinct = sum(end - start for (_, writes), spans in trace.footprint.items() if writes for start, end in spans)
    return stored > distinct or any((pointer, False) in trace.footprint for pointer, w in trace.footprint if w)


class _Seen(NamedTuple):
    """An access, with the bytes that it has in one block."""

    access: Access
    instruction: Instruction
    start: int
    end: int


def _search(binding: Binding, by_index: dict[int, set[int]]) -> list[_Hazard]:
    """Sets of accesses are integers with a bit for each. Only those in blocks that are stored to take part."""
    steps = binding.trace.steps
    accesses = {access.position: access for access in binding.trace.accesses}
    accesses = {at: access for at, access in accesses.items() if steps[at].instruction.name not in SCALAR_ACCESSES}
    indexed = {access.position for access in binding.trace.indexed}
    meeting = set(by_index).union(*by_index.values())
    history: dict[int, list[_Seen]] = {block: [] for span in binding.writes for block in _blocks(*span)}
    own_bit: dict[int, int] = {}
    done_by: dict[int, int] = {}  # by position: the accesses that have finished once that one has
    feeds: dict[str, int] = {}  # by register: the accesses that its value waited for
    loaded_into: dict[str, int] = {}  # by register: all the loads into it so far
    carried: dict[str, tuple[str, ...]] = {}  # by carry: the registers of the unaligned store that its flush ends
    issued, fenced = [0, 0], [0, 0]  # for loads and for stores
    found: dict[tuple[str, str, str], _Hazard] = {}
    ready: dict[int, Readiness] = {}
    for position, (instruction, _, site) in enumerate(steps):
        for barrier in _FIXES if instruction.name == "barrier" else ():
            if instruction.mode in (barrier, "all"):
                fenced[barrier.endswith("store")] |= issued[barrier.startswith("store")]
        before = 0
        for register in (*instruction.src, instruction.mask or ""):
            before |= feeds.get(register, 0)
        access = accesses.get(position)
        met = None
        if access is not None and position not in indexed:
            met = _visit(history, access, instruction, binding.spans(access))
        if position in meeting:
            met = [*(met or ()), *(accesses[at] for at in sorted(by_index.get(position, ())) if at in accesses)]
        if access is not None:
            before |= fenced[access.writes]
        if instruction.name == "store_unaligned":
            carried[instruction.dst[0]] = instruction.src
        if access is not None and met is not None:
            registers = _registers(steps[position], access)
            if instruction.name == "flush_unaligned":
                registers.update(carried.get(instruction.src[0], ()))
            for earlier in met:
                if _registers(steps[earlier.position], earlier) & registers:
                    before |= done_by[earlier.position]
            for earlier in (earlier for earlier in met if not before >> own_bit[earlier.position] & 1):
                if are_exclusive(binding, earlier, access):
                    continue
                barrier = f"{_CLASSES[earlier.writes]}_{_CLASSES[access.writes]}"
                ready = ready or readiness_of_accesses(binding.trace)
                first, second, first_site = ready[earlier.position], ready[position], steps[earlier.position].site
                # Depths ignore latencies, so they cannot order two computed values in a kernel's own code.
                is_sure = not first.depth or not earlier.writes and first.depth == 1 or not first_site
                is_too_late = access.writes and second.is_after(first) and is_sure
                key = barrier, first_site, site
                if key not in found or found[key].is_too_late > is_too_late:
                    found[key] = _Hazard(barrier, earlier, access, is_too_late)
            own_bit[position] = len(own_bit)
            before = done_by[position] = before | 1 << own_bit[position]
            issued[access.writes] |= before
            for register in () if access.writes else instruction.dst:
                loaded_into[register] = loaded_into.get(register, 0) | 1 << own_bit[position]
            if len(own_bit) % 8192 == 0:  # forget what has left the history, so that memory stays linear
                kept = meeting.union(each.access.position for seen in history.values() for each in seen)
                done_by = {earlier: done for earlier, done in done_by.items() if earlier in kept}
        for register in instruction.dst if access is not None and not access.writes else ():
            before |= loaded_into.get(register, 0)
        feeds.update(dict.fromkeys(instruction.dst, before))
    return list(found.values())


def _registers(step: Step, access: Access) -> set[str]:
    return set(step.instruction.src if access.writes else step.instruction.dst)


def _blocks(start: int, end: int) -> range:
    return range(start // BLOCK_BYTES, -(-end // BLOCK_BYTES))


def _visit(
    history: dict[int, list[_Seen]], access: Access, instruction: Instruction, spans: list[Span]
) -> list[Access] | None:
    """Records an access, and returns the earlier ones that it conflicts with. None if it is in no watched block."""
    met: dict[int, Access] | None = None
    for start, end in spans:
        for block in (block for block in _blocks(start, end) if block in history):
            met = met or {}
            low, high = max(start, block * BLOCK_BYTES), min(end, (block + 1) * BLOCK_BYTES)
            for seen in history[block]:
                if seen.start < high and low < seen.end and (access.writes or seen.access.writes):
                    met[seen.access.position] = seen.access
            # A store that is sure to write replaces every access that it covers. Any other access replaces only
            # earlier runs of itself.
            replaces_all = access.writes and not access.guarded
            history[block] = [
                seen
                for seen in history[block]
                if seen.start < low or high < seen.end or not (replaces_all or seen.instruction is instruction)
            ]
            history[block].append(_Seen(access, instruction, low, high))
    return None if met is None else [earlier for earlier in met.values() if earlier is not access]
