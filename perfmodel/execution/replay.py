"""Runs recorded programs on real bytes, in machine code."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from perfmodel.errors import Finding, KernelError, on_cores
from perfmodel.execution.recording import Recording
from perfmodel.memory.core_memory import CoreMemory, Script, write_script
from perfmodel.memory.global_memory import GlobalMemory
from perfmodel.program import Call, Command, Copy, Program
from perfmodel.threads import map_in_threads

_WORTH_A_SECOND_COMPILE = 8 << 20
"""Bytes copied by a program's cores. Above it, code without tracking pays for itself, and so do threads."""


def replay(recording: Recording, gm: GlobalMemory, ub_bytes: int, *, in_order: bool) -> list[Finding]:
    """With `in_order`, cores never run at once, so that even a kernel with races gives one result."""
    findings: list[Finding] = []
    programs = [program for program in recording.programs if not recording.replayed.issuperset(program.cores)]
    if any(len(program.phase_ends) > 1 for program in programs):
        return _replay_in_phases(programs, gm, ub_bytes)
    for program in programs:
        rows = [row for row, core in enumerate(program.cores) if core not in recording.replayed]
        same_everywhere = can_track_without_data(program.commands)
        if not (gm.has_data or same_everywhere):
            continue
        script = write_script(program.commands, gm, tracking=True)
        findings += _run_cores(program, rows[:1], script, gm, ub_bytes, threaded=False)
        if gm.has_data and len(rows) > 1:
            copied = sum(c.bursts * c.burst_bytes for c in script.commands if type(c) is Copy) * len(rows)
            is_large = copied > _WORTH_A_SECOND_COMPILE
            # Undefined bytes take the same path on every core, so if the first stored none, none will.
            if is_large and same_everywhere and not any(gm.taint(array)[0] for array in gm.arrays):
                script = write_script(program.commands, gm, tracking=False)
            findings += _run_cores(program, rows[1:], script, gm, ub_bytes, threaded=is_large and not in_order)
    return findings


def _run_cores(
    program: Program, rows: Sequence[int], script: Script, gm: GlobalMemory, ub_bytes: int, *, threaded: bool
) -> list[Finding]:
    def run(row: int) -> list[Finding]:
        memory = CoreMemory(ub_bytes, tracking=script.tracking)
        try:
            memory.run(script, program.operands[row], program.buffers)
        except KernelError as error:
            return [on_cores(finding, [program.cores[row]]) for finding in error.findings]
        return [on_cores(f, [program.cores[row]]) for f in division_warning(memory, script.commands, gm)]

    return [finding for found in (map_in_threads if threaded else map)(run, rows) for finding in found]


def _replay_in_phases(programs: Sequence[Program], gm: GlobalMemory, ub_bytes: int) -> list[Finding]:
    if not gm.has_data:
        programs = [program for program in programs if can_track_without_data(program.commands)]
    cores = [
        (program, row, CoreMemory(ub_bytes, tracking=True))
        for program in programs
        for row in range(len(program.cores) if gm.has_data else 1)
    ]
    taken = [0] * len(cores)
    for phase in range(max((len(program.phase_ends) for program in programs), default=0)):
        scripts = {
            program: write_script(
                program.commands[slice(*[0, *program.phase_ends][phase : phase + 2])], gm, tracking=True
            )
            for program in programs
        }
        for index, (program, row, memory) in enumerate(cores):
            try:
                taken[index] += memory.run(scripts[program], program.operands[row, taken[index] :], program.buffers)
            except KernelError as error:
                return [on_cores(finding, [program.cores[row]]) for finding in error.findings]
    return [
        on_cores(finding, [program.cores[row]])
        for program, row, memory in cores
        for finding in division_warning(memory, program.commands, gm)
    ]


def can_track_without_data(commands: Iterable[Command]) -> bool:
    """Whether undefined bytes go the same way whatever the data."""
    return not any(type(command) is Call and command.binding.trace.steered_by_data for command in commands)


def division_warning(memory: CoreMemory, commands: Sequence[Command], gm: GlobalMemory) -> list[Finding]:
    if not (gm.has_data and memory.divided_by_zero):
        return []
    calls = dict.fromkeys(command for command in commands if type(command) is Call)
    sites = [call.site for call in calls if any(s.instruction.name == "div" for s in call.binding.trace.steps)]
    message = "an integer is divided by zero; the device's result is unpublished, and the model gives all ones"
    return [Finding("division_by_zero", message, tuple(dict.fromkeys(sites)), "warning")]
