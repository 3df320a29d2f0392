"""Vector functions that are one plain loop, as every element-wise call is. Such a function is easy to rewrite."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from perfmodel.engine.timing.vector_unit.banks import ACCESS_BYTES
from perfmodel.engine.timing.vector_unit.hoisting import instructions_of
from perfmodel.model.intervals import Span
from perfmodel.model.program import Call
from perfmodel.model.vector.ir import REGISTER_BYTES, Body, Loop, Step, steps_of
from perfmodel.model.vector.outline import Access, Outline
from perfmodel.model.vector.trace import Binding, Trace

_LINEAR_MODES = ("norm", "unpack", "unpack4", "pack", "pack4")


class PlainLoop(NamedTuple):
    before: list[Step]
    trips: list[list[Step]]
    """They all have the same instructions."""


def plain_loop(trace: Trace) -> PlainLoop | None:
    if PlainLoop not in trace.memo:
        trace.memo[PlainLoop] = _plain_loop(trace.body)
    found: PlainLoop | None = trace.memo[PlainLoop]
    return found


def _plain_loop(body: Body) -> PlainLoop | None:
    if not body or not isinstance(loop := body[-1], Loop) or not loop.trips:
        return None
    parts = [body[:-1], *loop.trips]
    if any(Loop in map(type, part) for part in parts):
        return None
    before, *trips = (list(steps_of(part)) for part in parts)
    # Only the first trip has the steps that stand for reading a register that was never written.
    trips[0] = [step for step in trips[0] if step.instruction.name != "unwritten"]
    code = instructions_of(trips[0])
    return PlainLoop(before, trips) if all(instructions_of(trip) == code for trip in trips) else None


def bytes_of(access: Step) -> int:
    return ACCESS_BYTES.get(access.instruction.mode, REGISTER_BYTES)


def streaming_loop(trace: Trace) -> PlainLoop | None:
    """The loop, if every access walks straight through its tensor from the start, as those of a call by count do."""
    if "streams" not in trace.memo:
        loop = plain_loop(trace)
        trace.memo["streams"] = loop if loop and _streams(loop) else None
    found: PlainLoop | None = trace.memo["streams"]
    return found


def _streams(loop: PlainLoop) -> bool:
    if any(step.instruction.pointer is not None for step in loop.before):
        return False
    if any(step.instruction.opcode == "MEMBAR" for step in loop.trips[0]):
        return False
    accesses = [(at, step) for at, step in enumerate(loop.trips[0]) if step.instruction.pointer is not None]
    return any(is_store(step) for _, step in accesses) and all(
        step.instruction.mode in _LINEAR_MODES and trip[at].values[0] == number * bytes_of(step)
        for at, step in accesses
        for number, trip in enumerate(loop.trips)
    )


def is_store(step: Step) -> bool:
    return step.instruction.pointer is not None and not step.instruction.dst


def is_tensor_level(trace: Trace) -> bool:
    """The library's instructions have no lines of their own."""
    return not any(step.site for step in trace.outline.steps[:1])


def is_by_count(call: Call) -> bool:
    trace = call.binding.trace
    return is_tensor_level(trace) and len(trace.by_repeats) == 1 and streaming_loop(trace) is not None


def lengths_of(trace: Trace) -> dict[int, int]:
    """By pointer, how many bytes from its start a streaming loop uses."""
    return {pointer: spans[-1][1] for (pointer, _), spans in trace.footprint.items() if spans}


def with_body(call: Call, body: Body) -> Call:
    """The call with other code that touches the same bytes. Its gathers and scatters must stay as they are."""
    return with_trace(call, replace(call.binding.trace, body=body, memo={}))


def with_trace(call: Call, trace: Trace) -> Call:
    return call._replace(binding=Binding(trace, call.binding.addresses, call.binding.limits))


def lengthened(call: Call, factor: int) -> Call:
    """A call by count, with `factor` times its count."""
    trace = call.binding.trace
    if (key := ("lengthened", factor)) not in trace.memo:
        loop = streaming_loop(trace)
        assert loop is not None
        store = next(filter(is_store, loop.trips[0]))
        used = trace.footprint[store.instruction.pointer or 0, True][-1][1]
        count = math.ceil(factor * used / bytes_of(store))
        repeats = [each._replace(repeats=count) for each in trace.by_repeats]
        body: Body = [*loop.before, streamed_trips(loop.trips[0], count)]
        trace.memo[key] = replace(trace, body=body, by_repeats=repeats, memo={})
    return with_trace(call, trace.memo[key])


def streamed_trips(first: Sequence[Step], count: int) -> Loop:
    """A loop in which each access of the `first` trip walks straight on."""

    def moved(step: Step, trip: int) -> Step:
        return step if step.instruction.pointer is None else Step(step.instruction, (trip * bytes_of(step),), step.site)

    return Loop([[moved(step, trip) for step in first] for trip in range(count)])


def new_binding(name: str, body: Body, addresses: Sequence[int], lengths: Mapping[tuple[int, bool], int]) -> Binding:
    """`lengths` has the bytes that it reads or writes, by pointer and by whether it writes them."""
    spans: dict[tuple[int, bool], Span] = {key: (0, length) for key, length in lengths.items()}
    accesses = [Access(0, pointer, writes, (span,), span) for (pointer, writes), span in spans.items()]
    limits = tuple(address + max(lengths.values()) for address in addresses)
    return Binding(Trace(name, body, Outline(list(steps_of(body)), accesses)), tuple(addresses), limits)
