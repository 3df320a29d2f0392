"""The vector functions of a run, with what limits each."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from perfmodel.engine.timing.vector_unit import Explanation, explain_function
from perfmodel.model.device import Device
from perfmodel.model.pipes import Work, pipes_doing
from perfmodel.model.program import Call
from perfmodel.model.timeline import Timeline
from perfmodel.model.vector.trace import Binding, Trace
from perfmodel.report.analysis.activity import commands_on, exclusive_cycles

MOST_FUNCTIONS = 50
"""Explaining a function means following its every instruction, so only the costliest are listed."""


@dataclass
class CalledFunction:
    """The calls of one trace from one line. `calls` and `cycles` are sums over all cores."""

    first: Call
    calls: int = 0
    cycles: float = 0
    bindings: Counter[Binding] = field(default_factory=Counter)

    def explain(self, device: Device) -> Explanation:
        """At the UB addresses that it was most often called with."""
        binding = self.bindings.most_common(1)[0][0]
        return explain_function(binding.trace.body, binding.addresses, device.vector)


def functions_of(timeline: Timeline) -> list[CalledFunction]:
    """The costliest first."""
    found: dict[tuple[Trace, str], CalledFunction] = {}
    for group in timeline.groups:
        cores, pipes = len(group.cores), pipes_doing(timeline.device.pipes, Work.VECTOR)
        times = [cycles for pipe in pipes for cycles in exclusive_cycles(group.tracks[pipe]).tolist()]
        calls = [call for pipe in pipes for call in commands_on(group.schedule, pipe)]
        for call, cycles in zip(calls, times, strict=True):
            if type(call) is not Call:
                continue
            key = call.binding.trace, call.site
            function = found.get(key) or found.setdefault(key, CalledFunction(call))
            function.calls += cores
            function.cycles += cores * cycles
            function.bindings[call.binding] += 1
    return sorted(found.values(), key=lambda function: -function.cycles)


def compute_instructions(timeline: Timeline) -> int:
    """The vector instructions of all cores, without loads, stores and barriers."""
    total = 0
    for program in timeline.programs:
        for trace, calls in Counter(c.binding.trace for c in program.commands if type(c) is Call).items():
            instructions = (step.instruction for step in trace.steps)
            each = sum(i.pointer is None and i.opcode not in ("", "MEMBAR") for i in instructions)
            total += each * calls * len(program.cores)
    return total
