"""The findings for races between threads, which their support code has found."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from perfmodel.cpp.simt.protocol import AccessKind, Distance, RaceHarm
from perfmodel.engine.checks.across_cores import OrderAcrossCores
from perfmodel.engine.checks.order import order_of
from perfmodel.engine.checks.races import Precedence
from perfmodel.engine.record.core import Setup
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import Finding
from perfmodel.model.handovers import CoreWait
from perfmodel.model.program import Buffer, GlobalArray, Program, describe_address
from perfmodel.model.thread_calls import ThreadCall

RACE_WORDS = 21
_COUNT, _SIDES, _CALLS, _CORES = 4, slice(5, 15), slice(15, 17), slice(17, RACE_WORDS)
_NO_COMMAND = -1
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


@dataclass(frozen=True)
class ThreadRaces:
    """Accesses that nothing in the threads' own code orders. `rows` has one for each `Race` of the support code."""

    rows: Array
    sites: Sequence[UsedSite]
    arrays: Sequence[GlobalArray]
    setup: Setup

    def findings(self, programs: Sequence[Program]) -> list[Finding]:
        """For those that the handovers between the cores of these linked programs do not order either."""
        alike: dict[tuple[int, ...], list[Array]] = defaultdict(list)
        for row in self.rows[~self._are_handed_over(programs)]:
            earlier, later = _sides(row)
            alike[row[0], row[2], earlier.site, earlier.writes, later.site, later.writes].append(row)
        buffers = max((program.buffers for program in programs), key=len, default=[])
        findings = list(filter(None, (self._finding_for(np.array(rows), buffers) for rows in alike.values())))
        harmful = {frozenset(finding.locations) for finding in findings if finding.severity == "fault"}
        return [each for each in findings if each.severity == "fault" or frozenset(each.locations) not in harmful]

    def _are_handed_over(self, programs: Sequence[Program]) -> Array:
        ordered, calls = np.zeros(len(self.rows), bool), self.rows[:, _CALLS]
        if not calls.any() or not any(type(each) is CoreWait for program in programs for each in program.commands):
            return ordered
        auto_sync = self.setup.auto_sync
        orders = [Precedence(each, order_of(each, auto_sync=auto_sync), auto_sync=auto_sync) for each in programs]
        across = OrderAcrossCores(orders)
        cores = self.rows[:, _SIDES].reshape(-1, 2, len(_Side._fields))[:, :, _Side._fields.index("block")]
        commands = np.full((self.setup.cores, calls.max() + 1), _NO_COMMAND)
        for program in programs:
            own = [index for index, each in enumerate(program.commands) if type(each) is ThreadCall][: calls.max()]
            commands[program.cores, 1 : len(own) + 1] = own
        known = np.flatnonzero((commands[cores, calls] != _NO_COMMAND).all(axis=1))
        (first, second), (earlier, later) = cores[known].T, commands[cores, calls][known].T
        # The core's own earlier access stands for those of other cores too. Which they were is no longer known.
        has_waited = across.epochs(second, later) > 0
        ordered[known] = np.where(first == second, has_waited, across.holds(first, earlier, second, later))
        return ordered

    def _finding_for(self, rows: Array, buffers: Sequence[Buffer]) -> Finding | None:
        (space, offset, harm, distance), sides, sites = rows[0, :_COUNT].tolist(), _sides(rows[0]), self.sites
        looks_first = any(not side.writes and sites[side.site - 1].precedes_atomic for side in sides)
        if looks_first and any(side.kind in _ATOMIC for side in sides):
            return None
        place = place_in(self.arrays[space], offset) if space < len(self.arrays) else place_in_ub(buffers, offset)
        finding = _finding(sides, place, RaceHarm(harm), Distance(distance), is_grid=bool(self.setup.threads))
        cores = np.flatnonzero(np.unpackbits(np.bitwise_or.reduce(rows[:, _CORES]).view(np.uint8), bitorder="little"))
        lines = tuple(dict.fromkeys(sites[side.site - 1].line for side in sides))
        return replace(finding, locations=lines, cores=tuple(cores.tolist()), count=int(rows[:, _COUNT].sum()))


def _sides(row: Array) -> list[_Side]:
    return [_Side(*side) for side in row[_SIDES].reshape(2, -1).tolist()]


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
        between = "nothing between them that orders blocks" if is_grid else "no SyncAll or flag that orders them"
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
