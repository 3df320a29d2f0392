"""Finds the indices of gathers and scatters in a run without data, where the kernel works them out by itself."""

from __future__ import annotations

from perfmodel.engine.replay.core_memory import CoreMemory, write_script
from perfmodel.engine.replay.global_memory import GlobalMemory
from perfmodel.model.errors import KernelError
from perfmodel.model.program import IndexLogs, Program

_GATHERS_AND_SCATTERS = ("gather", "gather_b", "scatter")


def probe_indices(program: Program, gm: GlobalMemory, ub_bytes: int) -> IndexLogs:
    """Replays the first core with poison in place of its data. An index that comes from data then leaves its tensor,
    which ends the replay, so only the calls before that one have logs."""
    calls = program.indexed_calls()
    traces = {call.binding.trace for _, call in calls}
    rows = (trace.steps[access.position].instruction.name for trace in traces for access in trace.indexed)
    if not any(row in _GATHERS_AND_SCATTERS for row in rows):
        return {}
    without_data, memory = GlobalMemory(gm.arrays, has_data=False), CoreMemory(ub_bytes, tracking=False)
    script = write_script(program.commands[: calls[-1][0] + 1], without_data, tracking=False)
    try:
        memory.run(script, program.operands[0], program.buffers)
    except KernelError:
        finished = memory.finished_logs(script)
        return {number: logs for number, logs in memory.index_logs.items() if number < finished}
    return memory.index_logs
