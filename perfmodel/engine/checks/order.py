"""The happens-before order of one program, as vector clocks over its pipes."""

from __future__ import annotations

from collections import defaultdict, deque

from perfmodel.model.handovers import CoreSignal, CoreWait, Means
from perfmodel.model.intervals import Span
from perfmodel.model.pipes import ALL_PIPES, S, working_pipes
from perfmodel.model.program import (
    AcquireMutex,
    Barrier,
    Call,
    Clock,
    Command,
    Copy,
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


def _later(a: Clock, b: Clock) -> Clock:
    return tuple([x if x > y else y for x, y in zip(a, b, strict=True)])


def _with(clock: Clock, pipe: int, count: int) -> Clock:
    changed = list(clock)
    changed[pipe] = count
    return tuple(changed)


def order_of(program: Program, *, auto_sync: bool) -> Order:
    """With `auto_sync`, a scalar access to UB waits for earlier operations that it conflicts with."""
    commands, pipes, kinds = program.commands, len(program.pipes), set(map(type, program.commands))
    order = Order([], [], CoreWait in kinds)
    issued = [0] * pipes * (1 + order.waits_for_cores)
    known: list[Clock] = [tuple(issued)] * pipes
    flags: dict[tuple[int, int, int], deque[Clock]] = {}
    releases: dict[int, dict[int, Clock]] = defaultdict(dict)  # by mutex: the latest release on each pipe
    watches = auto_sync and ScalarAccess in kinds
    unfinished = _Unfinished()

    def stall_scalar(until: Clock) -> None:
        # Whatever the scalar unit issues from now on comes after what it waited for.
        known[S] = _later(known[S], until)
        for pipe in working_pipes(program.pipes):
            known[pipe] = _later(known[pipe], _with(known[S], S, 0))

    for command in commands:
        pipe, number = command.pipe, -1
        if type(command) is ReleaseMutex:
            clock = releases[command.mutex][pipe] = _with(known[pipe], pipe, issued[pipe])
        elif type(command) is AcquireMutex:
            # A pipe's own release does not hold it up, so a mutex never orders two operations of one pipe by itself.
            for source, released in releases[command.mutex].items():
                if source != pipe:
                    known[pipe] = _later(known[pipe], released)
            clock = known[pipe]
            releases[command.mutex] = {pipe: _with(clock, pipe, issued[pipe])}
            if pipe == S:
                stall_scalar(clock)
        elif type(command) is SetFlag:
            clock = _with(known[pipe], pipe, issued[pipe])
            flags.setdefault((pipe, command.target, command.event), deque()).append(clock)
        elif type(command) is WaitFlag:
            clock = known[pipe] = _later(known[pipe], flags[command.source, pipe, command.event].popleft())
            if pipe == S:
                stall_scalar(clock)
        elif type(command) is Barrier or type(command) is SyncAll:
            if pipe == ALL_PIPES:
                known[:] = [tuple(issued)] * pipes
            elif pipe == S:  # The scalar unit issues the work of every pipe, so they all wait.
                known[:] = [_with(clock, S, issued[S]) for clock in known]
            else:
                known[pipe] = _with(known[pipe], pipe, issued[pipe])
            clock = known[pipe]
        elif isinstance(command, Copy | Call | ScalarAccess | ThreadCall):
            number = issued[pipe]
            issued[pipe] += 1
            if watches and isinstance(command, ScalarAccess):
                for conflict in unfinished.conflicting(command, known[S]):
                    stall_scalar(conflict)
            elif watches:
                unfinished.add(command, _with(known[pipe], pipe, number + 1))
            clock = known[pipe]
        elif type(command) is CoreSignal:
            clock = known[pipe] if command.means is not Means.FLUSH else (0,) * len(issued)
            if command.means is Means.HARDWARE_FLAG:
                clock = _with(clock, pipe, issued[pipe])
        elif type(command) is CoreWait:
            issued[pipes + pipe] += 1
            clock = known[pipe] = _with(known[pipe], pipes + pipe, issued[pipes + pipe])
        else:
            clock = known[S]
        order.clocks.append(clock)
        order.numbers.append(number)
    return order


class _Unfinished:
    """The latest run of each distinct operation that the scalar unit has not yet waited for."""

    def __init__(self) -> None:
        self._latest: dict[Command, tuple[Clock, list[Span], list[Span]]] = {}

    def add(self, command: Command, finished: Clock) -> None:
        reads, writes = possible_footprint(command)
        self._latest[command] = (finished, writes, reads + writes)

    def conflicting(self, access: ScalarAccess, known: Clock) -> list[Clock]:
        found = []
        low, high = access.address, access.address + access.size
        for command, (finished, writes, touches) in list(self._latest.items()) if access.array is None else ():
            if finished[command.pipe] <= known[command.pipe]:
                del self._latest[command]
            elif any(start < high and low < end for start, end in (touches if access.writes else writes)):
                found.append(finished)
        return found
