"""The vector functions of a run, with what limits each."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from perfmodel.engine.timing.vector_unit import Explanation, explain_function
from perfmodel.engine.timing.vector_unit.index_conflicts import passes_by_command, with_passes
from perfmodel.model.device import Device
from perfmodel.model.pipes import Work, pipes_doing
from perfmodel.model.program import Call, Program
from perfmodel.model.timeline import Timeline
from perfmodel.model.vector.trace import Binding, Trace
from perfmodel.report.analysis.activity import exclusive_cycles

MOST_FUNCTIONS = 50
"""Explaining a function means following its every instruction, so only the costliest are listed."""


@dataclass
class CalledFunction:
    """The calls of one trace from one line. `calls` and `cycles` are sums over all cores."""

    first: Call
    calls: int = 0
    cycles: float = 0
    bindings: Counter[tuple[Binding, bytes]] = field(default_factory=Counter)
    """Each with the passes of its gathers and scatters."""

    @property
    def usual(self) -> tuple[Binding, bytes]:
        """The UB addresses and the passes that it was most often called with."""
        return self.bindings.most_common(1)[0][0]

    def explain(self, device: Device) -> Explanation:
        binding, passes = self.usual
        return explain_function(with_passes(binding.trace.body, passes), binding.addresses, device.vector)


def functions_of(timeline: Timeline) -> list[CalledFunction]:
    """The costliest first."""
    found: dict[tuple[Trace, str], CalledFunction] = {}
    passes: dict[Program, dict[int, bytes]] = {}
    for group in timeline.groups:
        cores, pipes = len(group.cores), pipes_doing(timeline.device.pipes, Work.VECTOR)
        times = [cycles for pipe in pipes for cycles in exclusive_cycles(group.tracks[pipe]).tolist()]
        program = group.schedule.program
        if program not in passes:
            passes[program] = passes_by_command(program)
        indices = [operation.command for pipe in pipes for operation in group.schedule.operations[pipe]]
        for index, cycles in zip(indices, times, strict=True):
            if type(call := program.commands[index]) is not Call:
                continue
            key = call.binding.trace, call.site
            function = found.get(key) or found.setdefault(key, CalledFunction(call))
            function.calls += cores
            function.cycles += cores * cycles
            function.bindings[call.binding, passes[program].get(index, b"")] += 1
    return sorted(found.values(), key=lambda function: -function.cycles)


def compute_instructions(timeline: Timeline) -> int:
    """The vector instructions of all cores, without loads, stores and barriers."""
    total = 0
    for program in timeline.programs:
        for trace, calls in Counter(c.binding.trace for c in program.commands if type(c) is Call).items():
            counts = trace.outline.instruction_counts().items()
            each = sum(count for i, count in counts if i.pointer is None and i.opcode not in ("", "MEMBAR"))
            total += each * calls * len(program.cores)
    return total
