"""Time by line of the kernel's source."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from perfmodel.engine.timing.scalar_time import arithmetic_cycles
from perfmodel.model.device.system import Scalar
from perfmodel.model.pipes import S
from perfmodel.model.program import Program
from perfmodel.model.timeline import ScalarSegment, Schedule, Timeline
from perfmodel.report.analysis.activity import commands_on, exclusive_cycles
from perfmodel.report.analysis.critical_path import CriticalPath, PathStep, command_of
from perfmodel.report.analysis.waits import waits_of

ELSEWHERE = "<library>:0"
START_UP, ARITHMETIC = "start-up", "arithmetic"

CriticalLines = dict[tuple[str, str, tuple[str, ...]], float]
"""Cycles by location, name of the call and, in C++, the lines that led there, innermost first."""


@dataclass
class Line:
    """`calls` is a sum over the cores, `critical` is cycles on the critical path, and the rest are a mean core's."""

    calls: int = 0
    busy: float = 0
    scalar: float = 0
    waiting: float = 0
    critical: float = 0


def lines_of(timeline: Timeline, path: CriticalPath) -> dict[tuple[str, str], Line]:
    """By location and name of the call. Compiled code has `arithmetic` too, and the first line has the `start-up`."""
    cores, lines = sum(len(group.cores) for group in timeline.groups), defaultdict[tuple[str, str], Line](Line)
    for schedule in dict.fromkeys(group.schedule for group in timeline.groups):
        program, spent = schedule.program, schedule.scalar_cycles
        weight = len(program.cores) / cores
        for command, own in zip(program.commands, spent.own.tolist(), strict=True):
            line = lines[command.site, command.name]
            line.calls += len(program.cores)
            line.scalar += own * weight
        for key, cycles in _arithmetic_by_line(program, timeline.device.scalar).items():
            lines[key].scalar += cycles * weight
        if spent.start_up.any():
            lines[_start_up(program)].scalar += float(spent.start_up.sum()) * weight
    for group in timeline.groups:
        commands, weight = group.schedule.program.commands, len(group.cores) / cores
        for pipe in group.schedule.operations:
            times = exclusive_cycles(group.tracks[pipe]).tolist()
            for command, cycles in zip(commands_on(group.schedule, pipe), times, strict=True):
                lines[command.site, command.name].busy += cycles * weight
        for pipe in range(len(group.tracks)):
            for wait in waits_of(group, pipe):
                cause = commands[wait.dependency.cause]
                lines[cause.site, cause.name].waiting += (wait.end - wait.start) * weight
    for (site, name, _), cycles in critical_by_line(timeline, path).items():
        lines[site, name].critical += cycles
    return lines


def critical_by_line(timeline: Timeline, path: CriticalPath) -> CriticalLines:
    """Only the cycles on the critical path, which are much quicker to find than the rest."""
    steps: dict[Schedule, list[PathStep]] = defaultdict(list)
    for step in path.steps:
        steps[step.group.schedule].append(step)
    critical: CriticalLines = defaultdict(float)
    for schedule, own_steps in steps.items():
        program, (by_command, fetching, computing) = schedule.program, _critical_parts(schedule, own_steps)
        for command, cycles in zip(program.commands, by_command, strict=False):
            if cycles:
                critical[command.site, command.name, getattr(command.site, "callers", ())] += cycles
        if schedule is path.steps[0].group.schedule:
            fetching -= schedule.start_up_cycles  # That much counts as the launch.
        if fetching > 0:
            critical[*_start_up(program), ()] += fetching
        arithmetic = _arithmetic_by_line(program, timeline.device.scalar)
        total = sum(arithmetic.values())
        for key, cycles in arithmetic.items():
            critical[*key, ()] += computing * cycles / total
    return dict(critical)


def _critical_parts(schedule: Schedule, steps: list[PathStep]) -> tuple[list[float], float, float]:
    """The steps' cycles for each command, and those spent on fetching and on the kernel's own code."""
    commands = len(schedule.program.commands)
    start_up, arithmetic, own = (cycles.tolist() for cycles in schedule.scalar_cycles)
    by_command, fetching, computing = [0.0] * (commands + 1), 0.0, 0.0
    for step in steps:
        first, left = command_of(step), step.end - step.start
        last = first if step.pipe != S else _last_of_segment(schedule.segments, step.number, commands)
        # What comes before a command that stalls belongs to the segment before that command.
        for at in range(first, min(last + 1, commands) + 1) if step.pipe == S else ():
            if (at > first or not step.number) and (start_up[at] or arithmetic[at]):
                fetched = min(start_up[at], left)
                computed = min(arithmetic[at], left - fetched)
                fetching, computing, left = fetching + fetched, computing + computed, left - fetched - computed
            if at <= last and at < commands:
                issuing = min(own[at], left)
                by_command[at] += issuing
                left -= issuing
            if left <= 0:
                break
        by_command[last] += left
    return by_command, fetching, computing


def _start_up(program: Program) -> tuple[str, str]:
    return program.commands[0].site if program.commands else ELSEWHERE, START_UP


def _arithmetic_by_line(program: Program, scalar: Scalar) -> dict[tuple[str, str], float]:
    if not (work := program.scalar_work):
        return {}
    by_line = zip(work.lines, arithmetic_cycles(work.counts_by_line, scalar).tolist(), strict=True)
    return {(line or ELSEWHERE, ARITHMETIC): cycles for line, cycles in by_line if cycles}


def _last_of_segment(segments: list[ScalarSegment], number: int, commands: int) -> int:
    following = segments[number + 1].command if number + 1 < len(segments) else commands
    return max(following - 1, segments[number].command)
