"""The times of a program's vector calls. Each distinct one is worked out once."""

from __future__ import annotations

from perfmodel.engine.timing.vector_unit.banks import ADDRESS_PERIOD
from perfmodel.engine.timing.vector_unit.function_time import FunctionTime, time_function
from perfmodel.engine.timing.vector_unit.index_conflicts import passes_by_command, with_passes
from perfmodel.model.device.vector_unit import VectorUnit
from perfmodel.model.program import Call
from perfmodel.model.timeline import Schedule
from perfmodel.model.vector.trace import Binding

_MOST_REMEMBERED = 4096
"""Times for one trace. Indices that come from data would otherwise add to them with every run."""


def binding_time(binding: Binding, unit: VectorUnit, passes: bytes = b"") -> FunctionTime:
    """`passes` are those of its gathers and scatters, if they are known."""
    times: dict[tuple[object, ...], FunctionTime] = binding.trace.memo.setdefault(FunctionTime, {})
    key = (unit, passes, *(address % ADDRESS_PERIOD for address in binding.addresses))
    if (time := times.get(key)) is None:
        if len(times) >= _MOST_REMEMBERED:
            times.clear()
        time = times[key] = time_function(with_passes(binding.trace.body, passes), binding.addresses, unit)
    return time


def call_times(schedule: Schedule, pipe: int, unit: VectorUnit) -> list[FunctionTime]:
    """Of the vector functions on one pipe, in order."""
    commands, passes = schedule.program.commands, passes_by_command(schedule.program)
    indices = [operation.command for operation in schedule.operations[pipe]]
    calls = [(call.binding, passes.get(index, b"")) for index in indices if type(call := commands[index]) is Call]
    times = {call: binding_time(call[0], unit, call[1]) for call in set(calls)}
    return [times[call] for call in calls]
