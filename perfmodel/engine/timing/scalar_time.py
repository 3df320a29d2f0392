"""What the scalar unit spends on a program when it never has to wait: on its start, its code and each command."""

from __future__ import annotations

from collections.abc import Hashable
from functools import partial
from operator import attrgetter

import numpy as np

from perfmodel.engine.timing.repeat_unit import instruction_count
from perfmodel.engine.timing.scalar_code import (
    PIPE_INSTRUCTIONS,
    library_code,
    parameters_of,
    written_around,
    written_first,
)
from perfmodel.model.device import Device
from perfmodel.model.device.system import Scalar
from perfmodel.model.dtypes import Array
from perfmodel.model.handovers import CoreSignal, CoreWait
from perfmodel.model.program import Call, Command, Copy, InitBuffer, Program, ScalarAccess, queue_step
from perfmodel.model.scalar_work import ScalarCount
from perfmodel.model.thread_calls import ThreadCall
from perfmodel.model.timeline import ScalarCycles


def scalar_cycles(program: Program, device: Device, *, is_cold: bool, is_first_launch: bool) -> ScalarCycles:
    scalar, commands, work = device.scalar, program.commands, program.scalar_work
    distinct, kinds = program.distinct, program.kinds
    own = program.column(partial(_own_cycles, device=device, is_compiled=work is not None), float)
    new_code, arithmetic = np.zeros((2, len(commands) + 1))
    firsts = np.maximum.accumulate(kinds).searchsorted(np.arange(len(distinct)))
    new_code[firsts] = _new_library_code(distinct, is_compiled=work is not None)
    if work:
        counts = work.before(list(map(attrgetter("site"), commands)))
        arithmetic = arithmetic_cycles(counts, scalar)
        new_code += counts[:, ScalarCount.NEW_INSTRUCTIONS]
    elif commands:
        counts = written_first(program)
        own[0] += arithmetic_cycles(counts, scalar)
        new_code[0] += counts[ScalarCount.NEW_INSTRUCTIONS]
    cold, warm = device.launch.cold_fetch_cycles, device.launch.warm_fetch_cycles
    start_up = new_code * (cold if is_cold else min(cold, warm))
    if commands:
        start_up[0] += _argument_cycles(program, device, is_cold) + device.launch.cold_code_cycles * is_first_launch
    return ScalarCycles(start_up, arithmetic, own)


def arithmetic_cycles(counts: Array, scalar: Scalar) -> Array:
    """For rows of `ScalarCount`."""
    integers = (scalar.instruction_cycles, scalar.branch_cycles, scalar.division_cycles)
    cycles: Array = counts @ np.array([*integers, scalar.float_cycles, scalar.float_division_cycles, 0.0])
    return cycles


def _argument_cycles(program: Program, device: Device, is_cold: bool) -> float:
    """The miss on the arguments, and the miss on the tiling data or its copy from UB to the stack.

    The host writes the tiling data for each launch, so it is never in the cache.
    """
    launch, lines = device.launch, -(-program.tiling_bytes // device.scalar.cache_line_bytes)
    cold_cycles = launch.argument_cycles + device.simt.grid_cycles * program.is_grid
    tiling_cycles = device.scalar.cache_miss_cycles if program.reads_tiling_in_gm else launch.tiling_line_cycles * lines
    return cold_cycles * is_cold + tiling_cycles


def _own_cycles(command: Command, device: Device, *, is_compiled: bool) -> float:
    """What it costs to issue a command or to carry it out, without waits and misses."""
    scalar = device.scalar
    around = 0.0 if is_compiled else scalar.instruction_cycles * written_around(command)
    if type(command) is ScalarAccess:
        return (scalar.access_cycles + around) * command.repeats
    if type(command) is InitBuffer:
        return scalar.buffer_cycles * command.slots + around
    if type(command) is Call and device.repeat_unit.exists:
        return scalar.operation_cycles * instruction_count(command.binding.trace) + around
    if type(command) is Call:
        return scalar.operation_cycles + scalar.parameter_cycles * parameters_of(command) + around
    if isinstance(command, Copy | ThreadCall):
        return scalar.operation_cycles + around
    if isinstance(command, CoreSignal | CoreWait) and not command.channel:
        return 0.0  # It only marks the place of an access, which has its own cost.
    return scalar.queue_cycles if queue_step(command) else scalar.flag_cycles


def _new_library_code(commands: list[Command], *, is_compiled: bool) -> list[int]:
    """For distinct commands in order of their first use: the instructions that no earlier one has run."""
    seen: set[Hashable] = set()
    sizes, has_pipe = [], False
    for command in commands:
        place, size = library_code(command)
        size += 0 if is_compiled else written_around(command)
        if type(command) is InitBuffer and not has_pipe:
            size, has_pipe = size + PIPE_INSTRUCTIONS, True
        sizes.append(0 if place in seen else size)
        seen.add(place)
    return sizes
