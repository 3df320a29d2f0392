"""What a kernel's log calls before and after its threads run. Forms know this module as `threads`."""

from __future__ import annotations

from math import prod
from typing import TYPE_CHECKING, cast

from perfmodel.cpp.simt.limits import check_block, data_cache_bytes
from perfmodel.engine.record.core import scalar_core
from perfmodel.engine.source import here
from perfmodel.model.errors import fault
from perfmodel.model.pipes import V
from perfmodel.model.thread_calls import ThreadCall

if TYPE_CHECKING:
    from perfmodel.cpp.runtime.compiled_core import CompiledCore


def prepare(function: str, bound: int, *sizes: int) -> None:
    """A grid's blocks have the launch's sizes."""
    core = cast("CompiledCore", scalar_core())
    assert core.launch.threads is not None
    check_block(function, bound, sizes or core.setup.threads or ())
    if not core.setup.device.simt.exists:
        raise fault("unsupported", f"device {core.setup.device.name} has no SIMT threads to run {function}", here())
    if any(command.pipe == V for command in core.stream.held_commands()):
        message = f"starting {function} while the vector pipe waits for a flag that is set only later is not modelled"
        raise fault("unsupported", message, here())
    cache_bytes = data_cache_bytes(core.setup, core.launch.static_ub_bytes, core.buffers)
    core.launch.threads.prepare(core.group.cores, len(core.barriers), cache_bytes)


def issue(function: str, number: int, *sizes: int) -> None:
    """`number` counts the core's earlier calls."""
    core = cast("CompiledCore", scalar_core())
    assert core.launch.threads is not None
    work = core.launch.threads.work(function, prod(sizes or core.setup.threads or ()), core.group.cores, number)
    core.issue(ThreadCall(V, here(), function, work))
