"""The times of a program's vector calls. Each distinct one is worked out once."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from functools import lru_cache
from itertools import repeat

import numpy as np

from perfmodel.engine.timing.vector_unit.banks import ADDRESS_PERIOD
from perfmodel.engine.timing.vector_unit.function_time import FunctionTime, time_function
from perfmodel.engine.timing.vector_unit.index_conflicts import passes_by_command, with_passes
from perfmodel.model.device.vector_unit import VectorUnit
from perfmodel.model.intervals import any_overlap
from perfmodel.model.program import Call
from perfmodel.model.timeline import Schedule
from perfmodel.model.vector.ir import AlikeTrips, Body, Loop, parts_of
from perfmodel.model.vector.trace import Binding

_MOST_REMEMBERED = 4096
"""Times for one trace. Indices that come from data would otherwise add to them with every run."""
_MOST_SHARED_STEPS = 256


def binding_time(binding: Binding, unit: VectorUnit, passes: bytes = b"") -> FunctionTime:
    """`passes` are those of its gathers and scatters, if they are known."""
    trace = binding.trace
    if FunctionTime not in trace.memo:
        is_short = len(trace.outline.steps) <= _MOST_SHARED_STEPS
        trace.memo[FunctionTime] = _shared_times(_timed_part(trace.body)) if is_short else {}
    times: dict[tuple[object, ...], FunctionTime] = trace.memo[FunctionTime]
    key = (unit, passes, *(address % ADDRESS_PERIOD for address in binding.addresses))
    if (time := times.get(key)) is None:
        if len(times) >= _MOST_REMEMBERED:
            times.clear()
        time = times[key] = time_function(with_passes(binding.trace.body, passes), binding.addresses, unit)
    return time


@lru_cache(maxsize=1024)
def _shared_times(timed_part: Hashable) -> dict[tuple[object, ...], FunctionTime]:
    return {}


def _timed_part(body: Body | AlikeTrips) -> Hashable:
    """The body without the counts of its masks. Lengths that differ only within their last trip take the same time."""
    if isinstance(body, AlikeTrips):
        return _timed_part(body.first), tuple(body.strides), body.times
    return tuple(
        (node.form, *map(_timed_part, parts_of(node)))
        if isinstance(node, Loop)
        else (node.instruction, node.site)
        if node.instruction.opcode == "PLT"
        else node
        for node in body
    )


def call_times(schedule: Schedule, pipe: int, unit: VectorUnit, *, is_cold: bool) -> list[FunctionTime]:
    """Of the vector functions on one pipe, in order. `is_cold` says that their code is not in the cache yet."""
    commands, passes = schedule.program.commands, passes_by_command(schedule.program)
    indices = (operation.command for operation in schedule.operations[pipe])
    calls = {index: call for index in indices if type(call := commands[index]) is Call}
    bindings = [call.binding for call in calls.values()]
    turns = list(zip([None, *bindings], bindings, map(passes.get, calls, repeat(b"")), strict=False))
    distinct = {turn: _time_after(*turn, unit) for turn in set(turns)}
    times = list(map(distinct.__getitem__, turns))
    for at, instructions in _first_runs(list(calls.values())) if is_cold else ():
        times[at] = replace(times[at], cycles=times[at].cycles + unit.cold_fetch_cycles * instructions)
    return times


def _time_after(before: Binding | None, binding: Binding, passes: bytes, unit: VectorUnit) -> FunctionTime:
    """A function that loads the results of the one before must wait for its stores, so less of it is hidden."""
    time = binding_time(binding, unit, passes)
    stored, loaded = before.possible[1] if before else [], binding.possible[0]
    if stored and loaded and any_overlap(*np.array([*stored, *loaded]).T):
        return replace(time, overlap=min(time.overlap, unit.dependent_overlap_cycles))
    return time


def _first_runs(calls: list[Call]) -> list[tuple[int, int]]:
    """Where each piece of code first runs, and its instructions. A line's calls share code whatever their sizes."""
    first_calls = dict(zip(reversed(calls), reversed(range(len(calls))), strict=True))
    firsts: dict[tuple[str, str, int], int] = {}
    for call, at in first_calls.items():
        code = call.site, call.binding.trace.name, call.binding.trace.code_size
        firsts[code] = min(at, firsts.get(code, at))
    return [(at, size) for (*_, size), at in firsts.items()]
