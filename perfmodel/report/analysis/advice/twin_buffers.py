"""A program that orders its pipes by hand, as it would be if each buffer that it copies to or from had a twin.

A flag against the flow of data says that a buffer may be used again. Setting each such flag once more at the start
makes every wait pair with the set before, which is what taking turns between twins allows. A mutex gets a twin
of its own, and the two take turns whenever the buffer is handed back.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from perfmodel.model.device import Device
from perfmodel.model.intervals import Span, merged
from perfmodel.model.pipes import ALL_PIPES, Pipe, S
from perfmodel.model.program import (
    AcquireMutex,
    Barrier,
    Call,
    Command,
    Copy,
    Program,
    ReleaseMutex,
    ScalarAccess,
    SetFlag,
    WaitFlag,
    stored_arrays,
)
from perfmodel.report.analysis.advice.ub_room import buffers_in, free_ub
from perfmodel.report.analysis.waits import frees_buffer

_FROM_BARRIER = -1
"""An event id that no real flag has."""


def with_twins(program: Program, device: Device) -> tuple[Program, list[Span]]:
    """The changed program and the UB that gets a twin: none if there is nothing to double, or no room."""
    if program.has_threads:  # They reach GM from the vector pipe, so a flag that seems to guard UB may guard GM.
        return program, []
    commands, guarded, twin_mutexes = _alternating_mutexes(_barriers_as_flags(program.commands), program.pipes)
    waits = (c for c in commands if type(c) is WaitFlag and c.slot is None and c.pipe != S)
    flags = list(dict.fromkeys(c.flag for c in waits if frees_buffer(program.pipes, c.source, c.pipe)))
    guarded |= {pipe for flag in flags for pipe in flag[:2]}
    copies = [command for command in commands if type(command) is Copy]
    queues = [buffer for buffer in program.buffers if buffer.queue]
    reused = Counter((copy.pipe, copy.address) for copy in copies)
    spans = merged(
        span
        for copy in set(copies)
        if copy.pipe in guarded and reused[copy.pipe, copy.address] > 1
        if not any(queue.address <= copy.address < queue.end for queue in queues)
        for span in copy.ub_spans
    )
    if not spans:
        return program, []
    # A buffer is doubled as a whole, however little of it the copies use.
    spans = merged([*spans, *((buffer.address, buffer.end) for buffer in buffers_in(program, spans))])
    events = max(Counter(flag[:2] for flag in flags).values(), default=0)
    mutexes = len({command.mutex for command in program.commands if type(command) is AcquireMutex}) + twin_mutexes
    has_ids = 2 * events <= device.sync.event_ids and mutexes <= device.sync.mutex_ids
    fits = sum(end - start for start, end in spans) <= free_ub(program, device)
    if not (fits and has_ids) or _may_read_its_stores(copies):
        return program, []
    primed = [SetFlag(source, commands[0].site, "set_flag", target, event) for source, target, event in flags]
    return replace(program, commands=[*primed, *commands]), spans


def _alternating_mutexes(commands: list[Command], pipes: Sequence[Pipe]) -> tuple[list[Command], set[int], int]:
    """The changed commands, the pipes that hand buffers back through a mutex, and how many mutexes get a twin."""
    changed: list[Command] = []
    guarded: set[int] = set()
    last_pipe: dict[int, int] = {}
    in_use: dict[int, int] = {}
    for command in commands:
        if isinstance(command, AcquireMutex | ReleaseMutex) and command.slot is None:
            mutex, pipe = command.mutex, command.pipe
            if type(command) is AcquireMutex and frees_buffer(pipes, last_pipe.get(mutex, pipe), pipe):
                in_use[mutex] = ~in_use.get(mutex, mutex)  # A twin has a negative id, which no real mutex has.
                guarded |= {last_pipe[mutex], pipe}
            last_pipe[mutex] = pipe
            command = command._replace(mutex=in_use.get(mutex, mutex))
        changed.append(command)
    return changed, guarded, len(in_use)


def _may_read_its_stores(copies: list[Copy]) -> bool:
    """If the kernel loads an array that it also stores, a flag from MTE3 may guard GM, and must not be relaxed."""
    return bool(stored_arrays(copies) & {copy.array for copy in copies if not copy.writes_gm})


def stops_all_pipes(command: Command) -> bool:
    return type(command) is Barrier and command.pipe == ALL_PIPES and not command.is_implied


def _barriers_as_flags(commands: list[Command]) -> list[Command]:
    """Each barrier on all pipes becomes flags from the pipes that worked before it to those that work after it."""
    if any(type(command) is ScalarAccess for command in commands):
        return commands
    changed: list[Command] = []
    before: list[int] = []
    for is_barrier, group in groupby(commands, stops_all_pipes):
        if not is_barrier:
            part = list(group)
            after = sorted({command.pipe for command in part if isinstance(command, Copy | Call)})
            for source, target in ((a, b) for a in before for b in after if a != b):
                changed.append(SetFlag(source, part[0].site, "set_flag", target, _FROM_BARRIER))
                changed.append(WaitFlag(target, part[0].site, "wait_flag", source, _FROM_BARRIER))
            changed += part
            before = after or before
    return changed
