"""The machine code of a trace. It is made on first use and kept with the trace."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from perfmodel.engine.native.compiler import MachineCode
from perfmodel.engine.vector.codegen import machine_code
from perfmodel.engine.vector.rolling import RolledCode, roll, size_of
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import fault
from perfmodel.model.vector.trace import Trace

MOST_COMPILED_INSTRUCTIONS = 5_000
"""The most instructions that a vector function may have once its repetitions are rolled up into loops."""


class RolledTrace(NamedTuple):
    """A trace's instructions as loops, and the trip counts and offsets that those loops read."""

    code: RolledCode
    immediates: Array


def rolled(trace: Trace) -> RolledTrace:
    if RolledTrace not in trace.memo:
        code, immediates = roll(trace.body)
        if size_of(code) > MOST_COMPILED_INSTRUCTIONS:
            message = f"{trace.name} has over {MOST_COMPILED_INSTRUCTIONS:,} instructions that form no loop"
            raise fault("unsupported", message, trace.steps[0].site or None)
        trace.memo[RolledTrace] = RolledTrace(code, np.array(immediates, np.int64))
    found: RolledTrace = trace.memo[RolledTrace]
    return found


def compiled(trace: Trace, tracking: bool) -> MachineCode:
    """With `tracking`, the code also follows undefined bytes."""
    if (MachineCode, tracking) not in trace.memo:
        trace.memo[MachineCode, tracking] = machine_code(rolled(trace).code, tracking)
    found: MachineCode = trace.memo[MachineCode, tracking]
    return found
