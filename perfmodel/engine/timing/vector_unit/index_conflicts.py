"""The bank conflicts of gathers and scatters, from the addresses that they used when the program was replayed."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from perfmodel.engine.timing.vector_unit.banks import indexed_passes
from perfmodel.model.program import Program
from perfmodel.model.vector.ir import Body, Loop, Step
from perfmodel.model.vector.trace import LOG_ENTRY_WORDS, Binding

_MOST_SAMPLES = 32
"""Of one function's calls with differing indices, so many are looked at. Each other call counts as the last of them."""
_SAMPLED_CORES = 4
_ALIKE = 1.05
"""Calls whose total passes differ by less than about this factor are timed as one."""


def passes_by_command(program: Program) -> dict[int, bytes]:
    """For each call whose indices are known, by its index: the passes of each of its gathers and scatters."""
    calls: dict[Binding, dict[frozenset[bytes], list[int]]] = {}
    known = program.logs_for_timing
    for number, (index, call) in enumerate(program.indexed_calls() if known else ()):
        logs = known.get(number)
        # A program that advice has rearranged may no longer match its logs.
        if logs and len(next(iter(logs))) == 4 * call.binding.trace.log_words:
            calls.setdefault(call.binding, {}).setdefault(frozenset(logs), []).append(index)
    found: dict[int, bytes] = {}
    for by_logs in calls.values():
        typical: dict[int, bytes] = {}
        interval = math.ceil(len(by_logs) / _MOST_SAMPLES)
        for number, (own_logs, indices) in enumerate(by_logs.items()):
            if number % interval == 0:
                passes = max(map(_passes, sorted(own_logs)[:_SAMPLED_CORES]), key=sum)
                passes = typical.setdefault(round(math.log(sum(passes), _ALIKE)), passes)
            found.update(dict.fromkeys(indices, passes))
    return found


def _passes(log: bytes) -> bytes:
    addresses = np.frombuffer(log, np.int32).reshape(-1, LOG_ENTRY_WORDS)[:, 1:]
    return indexed_passes(addresses).astype(np.uint8).tobytes()


def with_passes(body: Body, passes: bytes) -> Body:
    """The body with each indexed access's passes after its offset. Without any, they stay unknown."""
    return _annotated(body, iter(passes)) if passes else body


def _annotated(body: Body, passes: Iterator[int]) -> list[Step | Loop]:
    return [
        Loop([_annotated(trip, passes) for trip in node.trips], node.form)
        if isinstance(node, Loop)
        else Step(node.instruction, (node.values[0], next(passes)), node.site)
        if node.instruction.mode == "indexed"
        else node
        for node in body
    ]
