"""Time by line of the kernel's source."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass

from perfmodel.engine.timing.schedule import scalar_cycles
from perfmodel.model.pipes import S
from perfmodel.model.timeline import ScalarSegment, Timeline
from perfmodel.report.analysis.activity import commands_on, exclusive_cycles
from perfmodel.report.analysis.critical_path import CriticalPath, command_of
from perfmodel.report.analysis.waits import waits_of


@dataclass
class Line:
    """`calls` is a sum over the cores, `critical` is cycles on the critical path, and the rest are a mean core's."""

    calls: int = 0
    busy: float = 0
    scalar: float = 0
    waiting: float = 0
    critical: float = 0


def lines_of(timeline: Timeline, path: CriticalPath) -> dict[tuple[str, str], Line]:
    """By location and name of the call."""
    scalar, cores = timeline.device.scalar, sum(len(group.cores) for group in timeline.groups)
    lines: dict[tuple[str, str], Line] = defaultdict(Line)
    for program in timeline.programs:
        for command, count in Counter(program.commands).items():
            line = lines[command.site, command.name]
            line.calls += count * len(program.cores)
            line.scalar += count * len(program.cores) / cores * scalar_cycles(command, scalar)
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
    for step in path.steps:
        commands, index, left = step.group.schedule.program.commands, command_of(step), step.end - step.start
        segments = step.group.schedule.segments
        last = index if step.pipe != S else _last_of_segment(segments, step.number, len(commands))
        for command in commands[index:last]:
            spent = min(scalar_cycles(command, scalar), left)
            lines[command.site, command.name].critical += spent
            left -= spent
        for command in commands[last : last + 1]:
            lines[command.site, command.name].critical += left
    return lines


def _last_of_segment(segments: list[ScalarSegment], number: int, commands: int) -> int:
    following = segments[number + 1].command if number + 1 < len(segments) else commands
    return max(following - 1, segments[number].command)
