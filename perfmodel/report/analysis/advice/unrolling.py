"""The kernel's own vector functions, with their innermost loops unrolled."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from perfmodel.model.program import Call
from perfmodel.model.vector.ir import Body, Loop, steps_of
from perfmodel.report.analysis.advice.advised_run import Advice, AdvisedRun
from perfmodel.report.analysis.advice.loops import is_tensor_level, with_body
from perfmodel.report.analysis.phrases import joined

_USUAL_FACTOR, _FACTORS = 4, (2, 4, 8)
_LEAST_TRIPS = 4
_AS_GOOD = 1.02
"""A smaller factor makes less code, so it wins unless it is slower by more than this."""


def unrolled_loops(run: AdvisedRun) -> Iterator[Advice]:
    if not run.could_gain("hbm", "l2", "copy"):
        return
    own = [call for call in run.calls_on_path if not is_tensor_level(call.binding.trace) and _first_lines(call)]
    unrolled = cache(lambda call, factor: with_body(call, _unrolled(call.binding.trace.body, factor)))
    if not (sites := run.lines_that_gain(own, lambda call: unrolled(call, _USUAL_FACTOR))):
        return
    calls = [next(call for call in own if call.site == site) for site in sites]
    factors = {}
    for call in calls:
        cycles = {factor: run.call_cycles(unrolled(call, factor)) for factor in _FACTORS}
        factors[call.site] = next(factor for factor in _FACTORS if cycles[factor] <= _AS_GOOD * min(cycles.values()))
    changes = dict.fromkeys(f"'{call.name}' with reg.loop(..., unroll={factors[call.site]})" for call in calls)
    lines = [line for call in calls for line in _first_lines(call)]
    loops = "loops" if len(set(lines)) > 1 else "loop"
    change = f"unroll the innermost {loops} of {joined(changes)}, so that the trips overlap more"
    cycles_after = run.cycles_with_calls(lambda call: unrolled(call, factors[call.site]), sites)
    yield run.advice("unroll", change, cycles_after, lines)


def _can_be_unrolled(loop: Loop) -> bool:
    return loop.form.unroll == 1 and len(loop.trips) >= _LEAST_TRIPS and Loop not in map(type, loop.trips[0])


def _unrolled(body: Body, factor: int) -> Body:
    def changed(loop: Loop) -> Loop:
        if _can_be_unrolled(loop):
            return loop._replace(form=loop.form._replace(unroll=factor))
        return loop._replace(trips=[_unrolled(trip, factor) for trip in loop.trips])

    return [changed(node) if isinstance(node, Loop) else node for node in body] if Loop in map(type, body) else body


def _first_lines(call: Call) -> list[str]:
    """The first line inside each loop that could be unrolled."""

    def within(body: Body) -> Iterator[str]:
        for loop in (node for node in body if isinstance(node, Loop) and node.trips):
            if _can_be_unrolled(loop):
                yield from [step.site for step in steps_of(loop.trips[0]) if step.site][:1]
            else:
                yield from within(loop.trips[0])

    return list(within(call.binding.trace.body))
