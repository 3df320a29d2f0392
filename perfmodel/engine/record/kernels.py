"""Records a kernel in the quickest way that gives the same commands as running every core by itself."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, cast

from perfmodel.engine.record.core import Setup
from perfmodel.engine.record.core_by_core import record_core_by_core
from perfmodel.engine.record.lockstep import record_in_lockstep
from perfmodel.engine.record.lookahead import LeftLockstep
from perfmodel.engine.record.recording import Recording
from perfmodel.engine.record.trace_cache import traces
from perfmodel.engine.record.watchdog import endless_loops_stopped
from perfmodel.engine.replay.global_memory import GlobalMemory
from perfmodel.model.struct_values import fields_of

_FIELD_BYTES = 8


def record(kernel: Callable[..., Any], args: Sequence[Any], setup: Setup, gm: GlobalMemory) -> Recording:
    """Raises `Stopped` if a fault or an exception stops a core."""
    traces.start_launch()
    if records_itself := getattr(kernel, "__record__", None):
        return cast("Recording", records_itself(args, setup, gm))
    recording = _record_python(kernel, args, setup, gm)
    size, by_pointer = _tiling_bytes(args), getattr(kernel, "__tiling_by_pointer__", False)
    for program in recording.programs:
        program.tiling_bytes, program.reads_tiling_in_gm = (0, size > 0) if by_pointer else (size, False)
    return recording


def _tiling_bytes(args: Sequence[Any]) -> int:
    """A Python kernel's dataclasses, named tuples and dicts stand for tiling data. Plain numbers are arguments."""
    return _FIELD_BYTES * sum(len(fields_of(each) or ()) for each in args)


def _record_python(kernel: Callable[..., Any], args: Sequence[Any], setup: Setup, gm: GlobalMemory) -> Recording:
    with endless_loops_stopped(setup.max_commands) as progress:
        try:
            return record_in_lockstep(kernel, args, setup, gm, progress)
        except LeftLockstep as departure:
            reason = str(departure)
        recording = record_core_by_core(kernel, args, setup, gm, progress)
    recording.left_lockstep = reason if setup.cores > 1 else None
    return recording
