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
from perfmodel.report.analysis.critical_path import CriticalPath, command_of
from perfmodel.report.analysis.waits import waits_of

_ELSEWHERE = "<library>:0"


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
    arithmetic: dict[Schedule, dict[tuple[str, str], float]] = {}
    for schedule in dict.fromkeys(group.schedule for group in timeline.groups):
        program, spent = schedule.program, schedule.scalar_cycles
        weight, arithmetic[schedule] = len(program.cores) / cores, _arithmetic_by_line(program, timeline.device.scalar)
        for command, own in zip(program.commands, spent.own.tolist(), strict=True):
            line = lines[command.site, command.name]
            line.calls += len(program.cores)
            line.scalar += own * weight
        for key, cycles in arithmetic[schedule].items():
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
    computing: dict[Schedule, float] = defaultdict(float)
    for step in path.steps:
        schedule, index, left = step.group.schedule, command_of(step), step.end - step.start
        commands, spent = schedule.program.commands, schedule.scalar_cycles
        last = index if step.pipe != S else _last_of_segment(schedule.segments, step.number, len(commands))
        # What comes before a command that stalls belongs to the segment before that command.
        for at in range(index, min(last + 1, len(commands)) + 1) if step.pipe == S else ():
            if at > index or not step.number:
                fetching = min(spent.start_up[at], left)
                own_code = min(spent.arithmetic[at], left - fetching)
                if fetching:
                    lines[_start_up(schedule.program)].critical += fetching
                computing[schedule] += own_code
                left -= fetching + own_code
            if at <= last and at < len(commands):
                issuing = min(spent.own[at], left)
                lines[commands[at].site, commands[at].name].critical += issuing
                left -= issuing
        for command in commands[last : last + 1]:
            lines[command.site, command.name].critical += left
    if launch := (first := path.steps[0].group.schedule).start_up_cycles:
        line = lines[_start_up(first.program)]
        line.critical = max(line.critical - launch, 0.0)
    for schedule, critical in computing.items():
        total = sum(arithmetic[schedule].values())
        for key, cycles in arithmetic[schedule].items():
            lines[key].critical += critical * cycles / total
    return lines


def _start_up(program: Program) -> tuple[str, str]:
    return program.commands[0].site if program.commands else _ELSEWHERE, "start-up"


def _arithmetic_by_line(program: Program, scalar: Scalar) -> dict[tuple[str, str], float]:
    if not (work := program.scalar_work):
        return {}
    by_line = zip(work.lines, arithmetic_cycles(work.counts_by_line, scalar).tolist(), strict=True)
    return {(line or _ELSEWHERE, "arithmetic"): cycles for line, cycles in by_line if cycles}


def _last_of_segment(segments: list[ScalarSegment], number: int, commands: int) -> int:
    following = segments[number + 1].command if number + 1 < len(segments) else commands
    return max(following - 1, segments[number].command)
