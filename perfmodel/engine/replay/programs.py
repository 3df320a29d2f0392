"""Runs recorded programs on real bytes, in machine code."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial

from perfmodel.engine.native.context import Word
from perfmodel.engine.replay.core_memory import CoreMemory, Script, write_script
from perfmodel.engine.replay.global_memory import GlobalMemory
from perfmodel.engine.replay.index_probes import probe_indices
from perfmodel.engine.replay.side_by_side import SideBySide
from perfmodel.engine.threads import map_in_threads
from perfmodel.model.device import Device
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import Finding, KernelError, on_cores
from perfmodel.model.program import Call, Command, Copy, Program

_LARGE_JOB_BYTES = 8 << 20
"""Copied by all cores. Above it, threads pay for themselves, and so does compiling code without tracking."""


def start_replay(
    programs: Sequence[Program], replayed: Collection[int], gm: GlobalMemory, device: Device, *, contested: set[int]
) -> Callable[[], list[Finding]]:
    """Returns a function that waits for the end. A large, clean job runs meanwhile; any other has already run.

    `contested` are the arrays that have races or atomic stores. If there are any, cores never run at once, so that
    the kernel always gives the same result.
    """
    ub_bytes = device.chip.ub_total_bytes
    rows = {p: [row for row, core in enumerate(p.cores) if core not in replayed] for p in programs}
    rows = {program: own for program, own in rows.items() if own}
    predictable = {program: own[:1] for program, own in rows.items() if can_track_without_data(program.distinct)}
    if not gm.has_data:
        for program in rows.keys() - predictable.keys():
            program.probed_logs = probe_indices(program, gm, ub_bytes)
        return _replay(predictable, gm, ub_bytes, tracking=True, threaded=False).copy
    reads_undefined = {
        index for program in programs for index in _arrays_read(program) if gm.arrays[index].starts_undefined
    }
    in_order = bool(contested)
    if not gm.encoded[True]:  # otherwise some stores have been replayed already
        gm.watched &= contested | reads_undefined
    copied = sum(len(own) * int(program.column(_bytes_copied).sum()) for program, own in rows.items())
    is_large = copied > _LARGE_JOB_BYTES
    tracking = True
    is_uniform = len(predictable) == len(rows) < sum(map(len, rows.values())) / 2 and not replayed
    if is_large and is_uniform and not reads_undefined:
        # Undefined bytes take the same path on every core of a program. If a dry run stores none, none will.
        dry = GlobalMemory(gm.arrays, has_data=False)
        _replay(predictable, dry, ub_bytes, tracking=True, threaded=False)
        tracking = any(dry.taint(array)[0] for array in gm.arrays)
    if tracking or in_order or any(len(program.phase_ends) > 1 for program in rows):
        return _replay(rows, gm, ub_bytes, tracking=tracking, threaded=is_large and not in_order).copy
    return _start_untracked(list(rows), gm, ub_bytes)


def _arrays_read(program: Program) -> set[int]:
    return {c.array for c in program.distinct if type(c) is Copy and (c.atomic or not c.writes_gm)}


def _bytes_copied(command: Command) -> int:
    if type(command) is not Copy:
        return 0
    return command.nd.ub_span if command.nd else command.bursts * command.burst_bytes


def _replay(
    rows: dict[Program, list[int]], gm: GlobalMemory, ub_bytes: int, *, tracking: bool, threaded: bool
) -> list[Finding]:
    """Every core's commands up to the first `sync_all`, then up to the next, and so on."""
    cores = [(program, row) for program, own in rows.items() for row in own]
    phases = max((len(program.phase_ends) for program in rows), default=0)
    suspended: dict[tuple[Program, int], tuple[CoreMemory, int]] = {}

    def run(scripts: dict[Program, Script], is_last: bool, core: tuple[Program, int]) -> list[Finding]:
        program, row = core
        memory, taken = suspended.pop(core) if core in suspended else (CoreMemory(ub_bytes, tracking=tracking), 0)
        try:
            taken += memory.run(scripts[program], program.operands[row, taken:], program.buffers)
        except KernelError as error:
            program.add_index_logs(memory.index_logs)
            return [on_cores(finding, [program.cores[row]]) for finding in error.findings]
        if not is_last:
            suspended[core] = memory, taken
            return []
        program.add_index_logs(memory.index_logs)
        return _warnings_of(program, row, memory.context, gm)

    for phase in range(phases):
        scripts = {program: write_script(program.phase(phase), gm, tracking=tracking) for program in rows}
        results = (map_in_threads if threaded else map)(partial(run, scripts, phase == phases - 1), cores)
        if findings := [finding for found in results for finding in found]:
            return findings
    return []


def _start_untracked(programs: Sequence[Program], gm: GlobalMemory, ub_bytes: int) -> Callable[[], list[Finding]]:
    work = SideBySide(programs, gm, ub_bytes)
    finish = work.start()

    def warnings() -> list[Finding]:
        finish()
        cores = ((p, *core) for p, own in zip(programs, work.contexts(), strict=True) for core in enumerate(own))
        return [finding for core in cores for finding in _warnings_of(*core, gm)]

    return warnings


def _warnings_of(program: Program, row: int, context: Array, gm: GlobalMemory) -> list[Finding]:
    return [on_cores(finding, [program.cores[row]]) for finding in open_result_warnings(context, program.distinct, gm)]


def can_track_without_data(commands: Iterable[Command]) -> bool:
    """Whether undefined bytes go the same way whatever the data."""
    return not any(type(command) is Call and command.binding.trace.steered_by_data for command in commands)


_OPEN_RESULTS = {
    Word.DIVIDED_BY_ZERO: (
        "division_by_zero",
        "div",
        "an integer is divided by zero; the device's result is unpublished, and the model gives all ones",
    ),
    Word.SCATTER_COLLIDED: (
        "scatter_collision",
        "scatter",
        "lanes of one scatter send different values to the same element; the model keeps the highest lane's, "
        "and the device may keep any",
    ),
}
"""For each event whose result the device leaves open: the kind of warning, the instruction and the message."""


def open_result_warnings(context: Array, commands: Sequence[Command], gm: GlobalMemory) -> list[Finding]:
    """For the events that machine code has noted in the `context` of a core."""
    warnings = []
    for event, (kind, name, message) in _OPEN_RESULTS.items():
        if gm.has_data and context[event]:
            calls = dict.fromkeys(command for command in commands if type(command) is Call)
            sites = [call.site for call in calls if any(s.instruction.name == name for s in call.binding.trace.steps)]
            warnings.append(Finding(kind, message, tuple(dict.fromkeys(sites)), "warning"))
    return warnings
