"""The happens-before order of one program, as vector clocks over its pipes."""

from __future__ import annotations

from collections import defaultdict, deque

import numpy as np

from perfmodel.model.handovers import CoreSignal, CoreWait, Means
from perfmodel.model.intervals import Span
from perfmodel.model.pipes import ALL_PIPES, S, working_pipes
from perfmodel.model.program import (
    AcquireMutex,
    Barrier,
    Call,
    Command,
    Copy,
    Flag,
    Order,
    Program,
    ReleaseMutex,
    ScalarAccess,
    SetFlag,
    SyncAll,
    WaitFlag,
)
from perfmodel.model.thread_calls import ThreadCall


def ub_footprint(command: Command) -> tuple[list[Span], list[Span]]:
    """The UB bytes that an operation reads, and those it writes."""
    if type(command) is Call:
        return command.binding.reads, command.binding.writes
    if type(command) is ThreadCall:
        return command.work.reads, command.work.writes
    if type(command) is Copy:
        return (command.ub_spans, []) if command.writes_gm else ([], command.ub_spans)
    if type(command) is ScalarAccess and command.array is None:
        spans = [(command.address, command.address + command.size)]
        return ([], spans) if command.writes else (spans, [])
    return [], []


def possible_footprint(command: Command) -> tuple[list[Span], list[Span]]:
    """The bytes that it could read and write with any gather or scatter indices. The scalar unit waits for these."""
    return command.binding.possible if type(command) is Call else ub_footprint(command)


_Clock = int
"""A row of `Order.clocks` as one integer, with a field of bits for each count. That is much quicker than a tuple."""
_FIELD_BITS = 32
_FIELD = (1 << _FIELD_BITS) - 1
_OPERATIONS = (Copy, Call, ScalarAccess, ThreadCall)
_MOST_SEARCHED = 12


def order_of(program: Program, *, auto_sync: bool) -> Order:
    """With `auto_sync`, a scalar access to UB waits for earlier operations that it conflicts with."""
    kinds = set(map(type, program.distinct))
    width = len(program.pipes) * (1 + (CoreWait in kinds))
    clocks = _clocks(program, width, watches=auto_sync and ScalarAccess in kinds)
    size = width * _FIELD_BITS // 8
    packed = b"".join([clock.to_bytes(size, "little") for clock in clocks])
    numbers, operations = np.full(len(clocks), -1), program.indices_of(*_OPERATIONS)
    for pipe in range(len(program.pipes)):
        own = operations[program.command_pipes[operations] == pipe]
        numbers[own] = np.arange(len(own))
    return Order(np.frombuffer(packed, "<i4").reshape(-1, width), numbers, CoreWait in kinds)


def _clocks(program: Program, width: int, *, watches: bool) -> list[_Clock]:
    pipes = len(program.pipes)
    ones = [1 << _FIELD_BITS * field for field in range(width)]
    top_bits = sum(ones) << _FIELD_BITS - 1
    without = [sum(ones) * _FIELD - one * _FIELD for one in ones]
    issued: list[_Clock] = [0] * width  # Each has only its own field.
    known: list[_Clock] = [0] * pipes
    flags: dict[Flag, deque[_Clock]] = defaultdict(deque)
    releases: dict[int, dict[int, _Clock]] = defaultdict(dict)  # by mutex: the latest release on each pipe
    unfinished, clocks = _Unfinished(), list[_Clock]()

    def later(a: _Clock, b: _Clock) -> _Clock:
        """The greater count in each field. A field keeps its top bit in the subtraction if that of `a` is no less."""
        a_leads = (a | top_bits) - b & top_bits
        return b ^ (a ^ b) & a_leads - (a_leads >> _FIELD_BITS - 1)

    def stall_scalar(until: _Clock) -> None:
        # Whatever the scalar unit issues from now on comes after what it waited for.
        known[S] = later(known[S], until)
        for pipe in working_pipes(program.pipes):
            known[pipe] = later(known[pipe], known[S] & without[S])

    for command in program.commands:
        pipe = command.pipe
        if type(command) is ReleaseMutex:
            clock = releases[command.mutex][pipe] = known[pipe] & without[pipe] | issued[pipe]
        elif type(command) is AcquireMutex:
            # A pipe's own release does not hold it up, so a mutex never orders two operations of one pipe by itself.
            clock, released = known[pipe], releases[command.mutex]
            for source in released:
                if source != pipe:
                    clock = known[pipe] = later(clock, released[source])
            releases[command.mutex] = {pipe: clock & without[pipe] | issued[pipe]}
            if pipe == S:
                stall_scalar(clock)
        elif type(command) in _OPERATIONS:
            issued[pipe] += ones[pipe]
            if watches and type(command) is ScalarAccess:
                for conflict in unfinished.conflicting(command, known[S]):
                    stall_scalar(conflict)
            elif watches:
                unfinished.add(command, known[pipe] & without[pipe] | issued[pipe])
            clock = known[pipe]
        elif type(command) is SetFlag:
            clock = known[pipe] & without[pipe] | issued[pipe]
            flags[pipe, command.target, command.event].append(clock)
        elif type(command) is WaitFlag:
            clock = known[pipe] = later(known[pipe], flags[command.source, pipe, command.event].popleft())
            if pipe == S:
                stall_scalar(clock)
        elif type(command) is Barrier or type(command) is SyncAll:
            if pipe == ALL_PIPES:
                known[:] = [sum(issued)] * pipes
            elif pipe == S:  # The scalar unit issues the work of every pipe, so they all wait.
                known[:] = [clock & without[S] | issued[S] for clock in known]
            else:
                known[pipe] = known[pipe] & without[pipe] | issued[pipe]
            clock = known[pipe]
        elif type(command) is CoreSignal:
            clock = known[pipe] if command.means is not Means.FLUSH else 0
            if command.means is Means.HARDWARE_FLAG:
                clock = clock & without[pipe] | issued[pipe]
        elif type(command) is CoreWait:
            waits = pipes + pipe
            issued[waits] += ones[waits]
            clock = known[pipe] = known[pipe] & without[waits] | issued[waits]
        else:
            clock = known[S]
        clocks.append(clock)
    return clocks


class _Unfinished:
    """The latest run of each distinct operation that the scalar unit has not yet waited for.

    A few are searched one by one. When there are more, they go into tables that have an entry for each byte of UB.
    """

    def __init__(self) -> None:
        self._latest: dict[Command, tuple[_Clock, list[Span], list[Span]]] = {}
        self._tables: dict[int, _LastUsers] = defaultdict(_LastUsers)

    def add(self, command: Command, finished: _Clock) -> None:
        reads, writes = possible_footprint(command)
        self._latest[command] = (finished, writes, reads + writes)

    def conflicting(self, access: ScalarAccess, known: _Clock) -> list[_Clock]:
        """Of those on one pipe, it may give only the last, since the others finish before that one."""
        if access.array is not None:
            return []
        found, low, high = [], access.address, access.address + access.size
        for command, (finished, writes, touches) in list(self._latest.items()):
            if _count(finished, command.pipe) <= _count(known, command.pipe):
                del self._latest[command]
            elif any(start < high and low < end for start, end in (touches if access.writes else writes)):
                found.append(finished)
        for pipe, table in self._tables.items():
            if table.last > (done := _count(known, pipe)) and (count := table.last_at(low, high, access.writes)) > done:
                found.append(table.clocks[count])
        if len(self._latest) > _MOST_SEARCHED:
            for command, entry in self._latest.items():
                self._tables[command.pipe].add(_count(entry[0], command.pipe), *entry)
            self._latest.clear()
        return found


def _count(clock: _Clock, pipe: int) -> int:
    return clock >> _FIELD_BITS * pipe & _FIELD


class _LastUsers:
    """For each byte of UB, the last of one pipe's operations to write it, and the last to touch it, by their counts."""

    def __init__(self) -> None:
        self._counts = np.zeros((2, 0), np.int32)
        self.clocks: dict[int, _Clock] = {}
        self.last = 0

    def add(self, count: int, finished: _Clock, writes: list[Span], touches: list[Span]) -> None:
        self.clocks[count], self.last = finished, max(self.last, count)
        if (top := max((end for _, end in touches), default=0)) > self._counts.shape[1]:
            self._counts = np.pad(self._counts, ((0, 0), (0, top)))
        for row, spans in zip(self._counts, (writes, touches), strict=True):
            for start, end in spans:
                np.maximum(part := row[max(start, 0) : end], count, out=part)

    def last_at(self, low: int, high: int, includes_reads: bool) -> int:
        return max(self._counts[int(includes_reads), low:high].tolist(), default=0)
