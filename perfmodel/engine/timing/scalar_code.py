"""How many instructions of the vendor's library lie behind each command. The compiler inlines them at every call.

The counts are estimates, made by reading what the library's source does for each call.
"""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np

from perfmodel.model.dtypes import Array
from perfmodel.model.program import Call, Command, Copy, InitBuffer, Program, ScalarAccess, queue_step
from perfmodel.model.scalar_work import ScalarCount
from perfmodel.model.thread_calls import ThreadCall
from perfmodel.model.vector.ir import Body, Loop

PIPE_INSTRUCTIONS = 50
"""A `TPipe` clears its pools and resets the core's modes."""
_COPY, _QUEUE_CALL, _BUFFER, _SLOT, _FUNCTION_CALL, _PARAMETER, _OTHER = 20, 15, 10, 12, 6, 2, 2
_WRITTEN_AROUND: dict[type, int] = {Copy: 5, Call: 3, ThreadCall: 3, InitBuffer: 2, ScalarAccess: 8}


def parameters_of(call: Call) -> int:
    """What the scalar unit hands to a vector function: its pointers, its scalars and the trip counts of its loops."""
    trace = call.binding.trace
    if "loops" not in trace.memo:
        trace.memo["loops"] = _loops_in(trace.body)
    return len(call.binding.addresses) + len(trace.scalars) + int(trace.memo["loops"])


def library_code(command: Command) -> tuple[Hashable, int]:
    """What tells a command's code from that of others, and its instructions. The vector unit fetches its own."""
    if type(command) is Call:
        trace = command.binding.trace
        return (command.site, trace.name, trace.code_size), _FUNCTION_CALL + _PARAMETER * parameters_of(command)
    if type(command) is InitBuffer:
        return command, _BUFFER + _SLOT * command.slots
    if type(command) is Copy:
        return (command.site, command.pipe, command.array), _COPY
    if step := queue_step(command):
        return (command.site, step[0], step[1][0]), _QUEUE_CALL
    return (command.site, command.name), _COPY if type(command) is ThreadCall else _OTHER


def written_around(command: Command) -> int:
    """For a kernel that was not compiled: the instructions that its C++ would spend on addresses, lengths and loops."""
    return _WRITTEN_AROUND.get(type(command), 0)


def written_first(program: Program) -> Array:
    """For such a kernel: the work of finding its share of the job. With tiling data, that of a typical operator."""
    counts = np.zeros(len(ScalarCount))
    instructions, counts[ScalarCount.DIVISIONS] = (
        (80, 6) if program.tiling_bytes or program.reads_tiling_in_gm else (20, 0)
    )
    counts[[ScalarCount.INSTRUCTIONS, ScalarCount.NEW_INSTRUCTIONS]] = instructions
    return counts


def _loops_in(body: Body) -> int:
    return sum(1 + _loops_in(node.trips[0] if node.trips else ()) for node in body if isinstance(node, Loop))
