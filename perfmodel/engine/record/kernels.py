"""Stage 1: runs a kernel's Python for every core, recording commands, and replays them on real bytes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from perfmodel.engine.record.core import Setup
from perfmodel.engine.record.core_by_core import record_core_by_core
from perfmodel.engine.record.lockstep import record_in_lockstep
from perfmodel.engine.record.recording import Recording
from perfmodel.engine.record.watchdog import idle_loops_stopped
from perfmodel.engine.replay.global_memory import GlobalMemory


def record(kernel: Callable[..., Any], args: Sequence[Any], setup: Setup, gm: GlobalMemory) -> Recording:
    """Raises `KernelError` for a fault that stops a core."""
    with idle_loops_stopped(setup.max_commands):
        return record_in_lockstep(kernel, args, setup, gm) or record_core_by_core(kernel, args, setup, gm)
