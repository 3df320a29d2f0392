"""Neighbouring element-wise calls as one vector function, which hands their results on in registers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from perfmodel.engine.checks.order import possible_footprint
from perfmodel.engine.timing.vector_unit.hoisting import renamed
from perfmodel.model.intervals import Span
from perfmodel.model.pipes import V
from perfmodel.model.program import (
    AcquireMutex,
    Barrier,
    Call,
    Command,
    Program,
    ReleaseMutex,
    SetFlag,
    TakeSlot,
    WaitFlag,
)
from perfmodel.model.vector.ir import Instruction, Loop, Step
from perfmodel.report.analysis.advice.advised_run import Advice, AdvisedRun
from perfmodel.report.analysis.advice.drafts import Draft, stretches
from perfmodel.report.analysis.advice.loops import bytes_of, is_store, lengths_of, new_binding, streaming_loop
from perfmodel.report.analysis.phrases import joined
from perfmodel.report.analysis.source_lines import short_source

_MOST_CALLS, _MOST_CHAINS = 16, 3
_LOOK_AHEAD = 2000
"""A result that none of so many later commands has read or overwritten is taken to be needed."""
_BETWEEN = (Barrier, AcquireMutex, ReleaseMutex, SetFlag, WaitFlag)

Chain = tuple[Call, ...]


class _Stream(NamedTuple):
    """What one access of a loop walks through."""

    address: int
    step: int
    length: int
    writes: bool

    def clashes_with(self, other: _Stream) -> bool:
        """In one loop, only accesses that walk through the same bytes in step keep their order."""
        overlaps = self.address < other.address + other.length and other.address < self.address + self.length
        return overlaps and (self.writes or other.writes) and self[:2] != other[:2]


def fused_calls(run: AdvisedRun) -> Iterator[Advice]:
    if run.timeline.device.repeat_unit.exists or not run.could_gain("hbm", "l2", "copy"):
        return
    fusable = [call for call in run.calls_on_path if streaming_loop(call.binding.trace)]
    if not run.could_pay(run.time_on_path(call.site for call in fusable)):
        return
    chains = {program: list(_chains(program)) for program in run.timeline.programs}
    commands = run.last_program.commands
    by_lines = {tuple(commands[at].site for at in chain): chain for chain in chains[run.last_program]}
    times = Counter({lines: round(run.time_on_path(lines)) for lines in by_lines})
    chosen = [lines for lines, cycles in times.most_common(_MOST_CHAINS) if run.is_worth_naming(cycles)]
    if not run.could_pay(run.time_on_path(site for lines in chosen for site in lines)):
        return
    cycles = run.cycles_of([_with_fused(program, own, chosen) for program, own in chains.items()])
    described = ([commands[at] for at in by_lines[lines]] for lines in chosen)
    parts = [f"{joined(call.name for call in calls)}, {_whence(calls)}" for calls in described]
    change = f"fuse {parts[0]}, into one @vector_function that hands the results on in registers"
    change += "".join(f". Do the same for {part}" for part in parts[1:])
    ends = (site for lines in chosen for site in (lines[0], lines[-1]))
    yield run.advice("fuse_calls", change, cycles, ends)


def _whence(calls: Sequence[Command]) -> str:
    first, last = short_source(calls[0].site), short_source(calls[-1].site)
    return f"at {first}" if first == last else f"from {first} to {last}"


def _streams_of(call: Call) -> tuple[int, list[_Stream]]:
    """Its trips, of which there are none if it cannot be fused, and its accesses."""
    trace = call.binding.trace
    if not (loop := streaming_loop(trace)):
        return 0, []
    lengths, addresses = lengths_of(trace), call.binding.addresses
    accesses = ((step, pointer) for step in loop.trips[0] if (pointer := step.instruction.pointer) is not None)
    streams = [_Stream(addresses[at], bytes_of(step), lengths.get(at, 0), is_store(step)) for step, at in accesses]
    return len(loop.trips), streams


def _chains(program: Program) -> Iterator[list[int]]:
    """The indices of calls that can be fused. Only the vector pipe's own synchronisation stands between them."""
    commands, streams_of = program.commands, cache(_streams_of)

    @cache
    def can_follow(earlier: Call, later: Call) -> bool:
        (trips, streams), (later_trips, later_streams) = streams_of(earlier), streams_of(later)
        return 0 < trips == later_trips and not any(a.clashes_with(b) for a in streams for b in later_streams)

    def belongs(command: Command) -> bool:
        return type(command) is TakeSlot or command.pipe == V and type(command) in (Call, *_BETWEEN)

    for stretch in stretches(commands, belongs, 2):
        chain: dict[int, Call] = {}
        for index in stretch:
            if type(call := commands[index]) is Call:
                # A line that comes round again is in a loop, whose trips have no neighbours in the source.
                fits = all(each.site != call.site and can_follow(each, call) for each in chain.values())
                if not fits or len(chain) == _MOST_CALLS:
                    yield from [list(chain)] * (len(chain) > 1)
                    chain = {}
                chain[index] = call
        yield from [list(chain)] * (len(chain) > 1)


def _with_fused(program: Program, chains: list[list[int]], chosen: list[tuple[str, ...]]) -> Program:
    """The fused call comes after every wait that stood between the calls, and before every signal."""
    draft, commands = Draft(program), program.commands
    fused: dict[Chain, Call] = {}
    for chain in chains:
        calls = tuple(call for at in chain if type(call := commands[at]) is Call)
        if tuple(call.site for call in calls) not in chosen:
            continue
        if calls not in fused:
            fused[calls] = _fused(calls, commands[chain[-1] + 1 : chain[-1] + _LOOK_AHEAD + 1])
        between = [(commands[at], at) for at in range(chain[0], chain[-1])]
        waits = [pair for pair in between if type(pair[0]) in (AcquireMutex, WaitFlag, TakeSlot)]
        signals = [pair for pair in between if type(pair[0]) in (ReleaseMutex, SetFlag)]
        draft.drop(range(chain[0], chain[-1]))
        draft.put(chain[-1], *waits, (fused[calls], chain[0]), *signals)
    return draft.program()


def _is_read_later(span: Span, later: Sequence[Command]) -> bool:
    low, high = span
    for command in later:
        reads, writes = possible_footprint(command)
        if any(start < high and low < end for start, end in reads):
            return True
        if any(start <= low and high <= end for start, end in writes):
            return False
    return len(later) == _LOOK_AHEAD


def _fused(calls: Chain, later: Sequence[Command]) -> Call:
    before: list[Step] = []
    columns: list[tuple[Instruction, _Stream | None, list[Step]]] = []  # An instruction, and its step in each trip.
    held: dict[object, str] = {}  # The register that already holds a mask, or the bytes at an address.
    for number, call in enumerate(calls):
        loop, streams = streaming_loop(call.binding.trace), iter(_streams_of(call)[1])
        assert loop is not None
        names = {name: f"{name}.call{number}" for step in (*loop.before, *loop.trips[0]) for name in step[0].dst}
        before += [step._replace(instruction=renamed(step.instruction, names)) for step in loop.before]
        for steps in zip(*loop.trips, strict=True):
            instruction = renamed(steps[0].instruction, names)
            stream = None if instruction.pointer is None else next(streams)
            key = stream[:2] if stream else (instruction.dtype, steps[-1].values)
            if stream and stream.writes:
                held[key] = instruction.src[0]
            elif (stream or instruction.opcode == "PLT") and held.setdefault(
                key, instruction.dst[0]
            ) not in instruction.dst:
                instruction, stream = Instruction("move", "", instruction.dtype, instruction.dst, (held[key],)), None
            columns.append((instruction, stream, list(steps)))
    last_stores = {stream[:2]: at for at, (_, stream, _) in enumerate(columns) if stream and stream.writes}
    pointers: dict[int, int] = {}
    lengths: dict[tuple[int, bool], int] = {}
    kept: list[list[Step]] = []
    for at, (instruction, stream, column) in enumerate(columns):
        if stream:
            span = stream.address, stream.address + stream.length
            is_result = at == max(last_stores.values())
            if stream.writes and not is_result and (last_stores[stream[:2]] > at or not _is_read_later(span, later)):
                continue
            instruction = instruction._replace(pointer=(pointer := pointers.setdefault(span[0], len(pointers))))
            lengths[pointer, stream.writes] = stream.length
        kept.append([Step(instruction, step.values) for step in column])
    binding = new_binding("fused", [*before, Loop(list(zip(*kept, strict=True)))], list(pointers), lengths)
    binding.trace = replace(binding.trace, scalars=[each for call in calls for each in call.binding.trace.scalars])
    return calls[0]._replace(binding=binding)
