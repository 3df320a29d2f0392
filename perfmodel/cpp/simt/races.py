"""The findings for races between threads, which their support code has found."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from perfmodel.cpp.simt.protocol import AccessKind, Distance, RaceHarm
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import Finding
from perfmodel.model.program import Buffer, GlobalArray, describe_address

_ATOMIC = (AccessKind.ATOMIC, AccessKind.FLOAT_SUM, AccessKind.FIRST_TERM)


class UsedSite(NamedTuple):
    line: str
    precedes_atomic: bool
    """Its loads are the first guess of a loop of atomic operations, or a look at whether one is needed."""


class _Side(NamedTuple):
    site: int
    block: int
    thread: int
    kind: int
    writes: int

    @property
    def verb(self) -> str:
        return "atomically updates" if self.kind in _ATOMIC else "writes" if self.writes else "reads"


def place_in(array: GlobalArray, offset: int) -> str:
    return f"element {offset // array.dtype.size:,} of '{array.name}'"


def place_in_ub(buffers: Sequence[Buffer], address: int) -> str:
    holder = next((buffer for buffer in reversed(buffers) if buffer.address <= address < buffer.end), None)
    within = f"byte {(address - holder.address) % holder.slot_bytes:,} of " if holder else ""
    return within + describe_address(buffers, address)


def race_findings(
    races: Array, sites: Sequence[UsedSite], arrays: Sequence[GlobalArray], buffers: Sequence[Buffer], *, is_grid: bool
) -> list[Finding]:
    """`races` has a row for each `Race` of the support code."""
    findings = []
    for row in races:
        space, offset, harm, distance, count = row[:5].tolist()
        sides = [_Side(*side) for side in row[5:15].reshape(2, 5).tolist()]
        looks_first = any(not side.writes and sites[side.site - 1].precedes_atomic for side in sides)
        if looks_first and any(side.kind in _ATOMIC for side in sides):
            continue
        place = place_in(arrays[space], offset) if space < len(arrays) else place_in_ub(buffers, offset)
        finding = _finding(sides, place, RaceHarm(harm), Distance(distance), is_grid=is_grid)
        cores = np.flatnonzero(np.unpackbits(row[15:].view(np.uint8), bitorder="little"))
        lines = tuple(dict.fromkeys(sites[side.site - 1].line for side in sides))
        findings.append(replace(finding, locations=lines, cores=tuple(cores.tolist()), count=count))
    harmful = {frozenset(finding.locations) for finding in findings if finding.severity == "fault"}
    return [each for each in findings if each.severity == "fault" or frozenset(each.locations) not in harmful]


def _finding(sides: Sequence[_Side], place: str, harm: RaceHarm, distance: Distance, *, is_grid: bool) -> Finding:
    if harm is RaceHarm.ROUNDING:
        message = (
            f"threads add floats atomically to {place} in no fixed order, so the last bits of the sum vary from run to "
            "run; for a repeatable result, give each sum to one thread or warp"
        )
        return Finding("atomic_order", message, severity="warning")
    (earlier, later), unit = sides, "block" if is_grid else "core"
    if distance is Distance.GRID:
        first, second = (f"thread {side.thread} of {unit} {side.block}" for side in sides)
        first = first if earlier.block != later.block else f"a thread of another {unit}"
        between = "nothing between them that orders blocks" if is_grid else "no SyncAll between"
        fix = f"give each {unit} its own bytes, or use an atomic operation"
    else:
        first = f"thread {earlier.thread}" if earlier.thread != later.thread else "another thread"
        second, between = f"thread {later.thread}" + f" of block {later.block}" * is_grid, "no barrier between"
        fix = (
            "add asc_syncthreads(), or use an atomic operation"
            if later.site != earlier.site
            else "give each thread its own bytes, or use an atomic operation"
        )
    message = f"{first} {earlier.verb} and {second} {later.verb} {place} with {between}"
    if harm is RaceHarm.SAME_VALUES:
        return Finding(
            "race", f"{message}. That is harmless while the value stays the same, as it did here", severity="warning"
        )
    return Finding("race", f"{message}; {fix}")
