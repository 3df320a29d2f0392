"""Records a compiled kernel."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from perfmodel.cpp.lowering.sites import Executable, WorkTable
from perfmodel.cpp.protocol import CoreWord
from perfmodel.cpp.runtime.calls import Calls
from perfmodel.cpp.runtime.entry_arguments import Bytes
from perfmodel.cpp.runtime.groups import AlikeCores
from perfmodel.cpp.runtime.launch_state import LaunchState, LoadedKernel
from perfmodel.cpp.runtime.problems import unsupported_message
from perfmodel.cpp.runtime.rounds import Rounds
from perfmodel.cpp.runtime.wording import with_cpp_names
from perfmodel.engine.record.backlog import known
from perfmodel.engine.record.core import Setup
from perfmodel.engine.record.linking import link_cores
from perfmodel.engine.record.per_core import PerCore, operand_table
from perfmodel.engine.record.recording import Recording
from perfmodel.engine.record.watchdog import endless_loops_stopped
from perfmodel.engine.replay.global_memory import GlobalMemory
from perfmodel.engine.replay.programs import open_result_warnings
from perfmodel.engine.source import in_source_terms
from perfmodel.model.errors import Finding, KernelError, merge_findings

__all__ = ["Bytes", "record_compiled", "unsupported_calls"]

_loaded: WeakKeyDictionary[Executable, LoadedKernel] = WeakKeyDictionary()
_findings: WeakKeyDictionary[Executable, list[Finding]] = WeakKeyDictionary()


def unsupported_calls(executable: Executable) -> list[Finding]:
    """Faults for all that the entry can reach and the model lacks, and warnings about how the code is written."""
    if executable not in _findings:
        _findings[executable] = _static_findings(executable)
    return _findings[executable].copy()


def _static_findings(executable: Executable) -> list[Finding]:
    source, calls = executable.source, Calls(executable.source)
    lacking = [(source.site(word).text, word) for word in executable.unsupported]
    lacking += [(name, word) for word in source.calls() for name in calls.lacking(source.site(word))]
    places: dict[str, dict[str, None]] = {}
    for name, word in lacking:
        places.setdefault(name, {})[str.__str__(calls.site(source.first_reached(word)))] = None
    findings = [Finding("unsupported", unsupported_message(name), tuple(lines)) for name, lines in places.items()]
    located = (replace(each, locations=(calls.site(source.first_reached(word)),)) for word, each in executable.findings)
    findings += map(in_source_terms, merge_findings(located))
    return [replace(finding, count=1) for finding in findings]


def record_compiled(executable: Executable, arguments: Sequence[Any], setup: Setup, gm: GlobalMemory) -> Recording:
    """Takes a `GlobalAddress`, None, a number or `Bytes` for each of the entry's parameters."""
    if executable not in _loaded:
        _loaded[executable] = LoadedKernel(executable)
    launch = LaunchState(executable, _loaded[executable], arguments, setup, gm)
    with closing(launch):
        rounds = Rounds(launch)
        try:
            with endless_loops_stopped(setup.max_commands) as heartbeat:
                rounds.run(heartbeat)
        except KernelError as runaway:
            raise KernelError(
                list(map(in_source_terms, rounds.explain_runaway(runaway.findings[0]).findings))
            ) from None
        finally:
            _print_output(rounds.groups)
        races = launch.threads.finish() if launch.threads else None
    recording, source = _recording(rounds, launch, executable.work), launch.source
    link_cores(
        recording, rounds.exchange.log, setup, gm.arrays, source.waiting_loop_at if source.waiting_loops else None
    )
    recording.findings[:0] = races.findings(recording.programs) if races else []
    recording.raise_if_stopped()
    return recording


def _print_output(groups: list[AlikeCores]) -> None:
    """Core by core, however their rounds were mixed."""
    output: dict[int, list[str]] = {}
    for group in groups:
        output |= {core: [] for core in group.cores}
        for text in group.core.printed:
            texts = text.values() if type(text) is PerCore else [text] * len(group.cores)
            for core, own in zip(group.cores, texts, strict=True):
                output[core].append(own)
    sys.stdout.write("".join(text for core in sorted(output) for text in output[core]))


def _recording(rounds: Rounds, launch: LaunchState, table: WorkTable) -> Recording:
    recording, groups = Recording(), sorted(rounds.groups, key=lambda group: group.cores[0])
    is_stopped = any(group.error for group in groups)
    for group in groups:
        core, cores, deadlock = group.core, group.cores, rounds.deadlock_of(group)
        core.stream.commands[:] = with_cpp_names(core.stream.commands)
        if group.error or deadlock or not group.is_over:
            recording.stop(core, cores, group.error or (None if is_stopped else deadlock))
            continue
        if memory := group.replay.memory:
            core.stream.findings += open_result_warnings(memory.context, core.stream.commands, launch.gm)
        operands = operand_table(known(core.stream.operands), cores)
        for rows, work in core.work.by_similar_cores(core.stream.commands, table, launch.machine.passes[cores]):
            own = operands if len(rows) == len(cores) else operands[rows]
            program = recording.add(core, [cores[row] for row in rows], own, work)
            program.add_index_logs(memory.index_logs if memory else {})
            program.tiling_bytes = int(launch.machine.core_words[cores, CoreWord.TILING_BYTES].max())
        recording.replayed.update(cores if group.replay.has_started else ())
    return recording
