"""The machine code of a trace. It is made on first use and kept with the trace."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from perfmodel.engine.native.compiler import MachineCode
from perfmodel.engine.vector.codegen import machine_code
from perfmodel.engine.vector.rolling import RolledCode, roll, size_of
from perfmodel.engine.vector.table import TABLE
from perfmodel.engine.vector.table.masks import LANE_BITS
from perfmodel.engine.vector.table.row import InstructionSettings
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import fault
from perfmodel.model.vector.ir import Instruction, Step
from perfmodel.model.vector.trace import Trace

MOST_COMPILED_INSTRUCTIONS = 5_000
"""The most instructions that a vector function may have once its repetitions are rolled up into loops."""
_MOST_ADDED_INSTRUCTIONS = 40
"""For the sake of running faster. Each takes about a millisecond to compile."""
_MASKS_FROM_SCALARS = ("update_mask", "move_mask")


class RolledTrace(NamedTuple):
    """A trace's instructions as loops, and the trip counts and offsets that those loops read."""

    code: RolledCode
    immediates: Array


class CompiledTrace(NamedTuple):
    code: MachineCode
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


def compiled(trace: Trace, tracking: bool) -> CompiledTrace:
    """With `tracking`, the code also follows undefined bytes.

    Only large jobs run without it, so that code is worth making quicker for the sizes at hand.
    """
    if (CompiledTrace, tracking) not in trace.memo:
        code, immediates = rolled(trace) if tracking else _with_full_masks_known(trace)
        trace.memo[CompiledTrace, tracking] = CompiledTrace(machine_code(code, tracking), immediates)
    found: CompiledTrace = trace.memo[CompiledTrace, tracking]
    return found


def _with_full_masks_known(trace: Trace) -> RolledTrace:
    """Trips whose masks select every lane get a loop of their own, from which LLVM removes all masking.

    Most processors have no mask registers, and spend more on the masking than on the arithmetic.
    """
    code, immediates = roll(trace.body, _constant_if_full)
    if size_of(code) > size_of(rolled(trace).code) + _MOST_ADDED_INSTRUCTIONS:
        return rolled(trace)
    return RolledTrace(code, np.array(immediates, np.int64))


@lru_cache(maxsize=256)
def _full_mask_step(instruction: Instruction, values: tuple[int, ...]) -> Step | None:
    rule = TABLE[instruction.name].masks
    assert rule is not None
    (bits,) = rule(instruction, values, [], 0)
    if bits not in LANE_BITS.values():
        return None
    return Step(instruction._replace(name="create_mask", options=tuple(InstructionSettings(part=bits))))


def _constant_if_full(step: Step) -> Step:
    return step.instruction.name in _MASKS_FROM_SCALARS and _full_mask_step(step.instruction, step.values) or step
