"""Runs the stages in order: record, replay, time and check."""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, NoReturn

from perfmodel.engine.checks.causes import with_likely_causes
from perfmodel.engine.checks.program_checks import Checks
from perfmodel.engine.host_memory import reuse_freed_memory
from perfmodel.engine.record.core import Setup
from perfmodel.engine.record.kernels import record
from perfmodel.engine.record.recording import Recording, Stopped
from perfmodel.engine.replay.global_memory import GlobalMemory, lay_out
from perfmodel.engine.replay.lasting import update_undefined_ranges
from perfmodel.engine.replay.programs import start_replay
from perfmodel.engine.source import in_source_terms, user_error
from perfmodel.engine.timing.simulation import Conditions, simulate
from perfmodel.model.errors import Finding, KernelError, merge_findings
from perfmodel.model.gm_accesses import GmAccesses
from perfmodel.model.handovers import CoreWait
from perfmodel.model.program import GlobalArray, ScalarAccess, SyncAll
from perfmodel.model.thread_calls import ThreadCall
from perfmodel.model.timeline import Timeline


class Execution(NamedTuple):
    timeline: Timeline
    accesses: GmAccesses
    arrays: list[GlobalArray]
    """Those that were given, and then the kernel's own constant tables."""
    findings: list[Finding]
    left_lockstep: str | None
    """Why the kernel ran core by core, if it did."""


@contextmanager
def collector_paused() -> Iterator[None]:
    """A run makes up to millions of small records and no cycles among them, so collecting only costs time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@collector_paused()
def run_stages(
    kernel: Callable[..., Any],
    args: Sequence[Any],
    arrays: Sequence[GlobalArray],
    setup: Setup,
    conditions: Conditions,
    *,
    has_data: bool,
) -> Execution:
    """Returns all findings, faults included. It raises `KernelError` only if a fault stopped a core."""
    reuse_freed_memory()
    lay_out(arrays)
    gm, device = GlobalMemory(arrays, has_data=has_data), setup.device
    try:
        recording = record(kernel, args, setup, gm)
    except Stopped as stop:
        recording = stop.recording
    if recording.is_stopped and setup.times_start and _was_only_cut_short(recording):
        checks = Checks(recording.programs, gm.arrays, device, auto_sync=setup.auto_sync)
        timeline = simulate(recording.programs, checks.orders, checks.accesses, device, conditions)
        return Execution(timeline, checks.accesses, gm.arrays, _presented(recording.findings), recording.left_lockstep)
    if recording.is_stopped:
        _raise_why_stopped(recording, setup, gm)
    programs = recording.programs
    checks = Checks(programs, gm.arrays, device, auto_sync=setup.auto_sync)
    finish_replay = start_replay(programs, recording.replayed, gm, device, contested=checks.contested_arrays())
    try:
        timeline = simulate(programs, checks.orders, checks.accesses, device, conditions)
        ordering = checks.ordering(gm)  # A replay that is still running has no races for it to look at.
    finally:
        replayed = finish_replay()
    findings = [*ordering, *recording.findings, *replayed, *checks.contents(gm), *_caveats(timeline)]
    update_undefined_ranges(gm, checks.all_stores)
    return Execution(timeline, checks.all_stores, gm.arrays, _presented(findings), recording.left_lockstep)


def _was_only_cut_short(recording: Recording) -> bool:
    """Cores that wait for each other cannot be timed apart from the rest of their work."""
    faults = {finding.kind for finding in recording.findings if finding.severity == "fault"}
    kinds = {type(command) for program in recording.programs for command in program.distinct}
    return faults == {"runaway"} and not recording.exception and kinds.isdisjoint((SyncAll, CoreWait, ThreadCall))


def _raise_why_stopped(recording: Recording, setup: Setup, gm: GlobalMemory) -> NoReturn:
    """If the kernel has read values, a race may have given it the one that it stumbled over."""
    races = []
    commands = (command for program in recording.programs for command in program.commands)
    if any(type(c) is ThreadCall or type(c) is ScalarAccess and not c.writes for c in commands):
        ordering = Checks(recording.programs, gm.arrays, setup.device, auto_sync=setup.auto_sync).ordering()
        races = [finding for finding in ordering if finding.severity == "fault"]
    if recording.exception is None:
        raise KernelError(_presented([*races, *recording.findings]))
    if races and (raised := user_error(recording.exception)):
        raise KernelError(_presented([*races, raised, *recording.findings])) from recording.exception
    raise recording.exception


def _caveats(timeline: Timeline) -> Iterator[Finding]:
    if timeline.device.caveat:
        yield Finding("device", timeline.device.caveat, severity="warning")
    if timeline.assumed_opcodes:
        message = f"the time rests on assumed figures for {', '.join(sorted(timeline.assumed_opcodes))}"
        yield Finding("assumed_timing", message, severity="warning")


def _presented(findings: list[Finding]) -> list[Finding]:
    return list(map(in_source_terms, with_likely_causes(merge_findings(findings), findings)))
