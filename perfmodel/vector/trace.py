"""A traced vector function, and that function at particular UB addresses."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from perfmodel.dtypes import Array
from perfmodel.errors import fault
from perfmodel.intervals import Span, merged
from perfmodel.native.compiler import MachineCode
from perfmodel.native.context import REACH_WORDS
from perfmodel.vector.codegen import machine_code
from perfmodel.vector.footprint import Access, accesses_of
from perfmodel.vector.ir import Body, Step, steps_of
from perfmodel.vector.recorder import Evaluator
from perfmodel.vector.rolling import Shape, roll, size_of
from perfmodel.vector.table import TABLE

MOST_COMPILED_INSTRUCTIONS = 5_000
"""Instructions in a vector function once its repeats are rolled up."""


class Trace:
    """What a vector function does for one set of integer arguments, wherever its tensors lie."""

    def __init__(self, name: str, body: Body, scalars: Sequence[Evaluator] = ()) -> None:
        self.name, self.body, self.scalars = name, body, scalars
        self.memo: dict[Any, Any] = {}
        """Results that later stages derived from this trace. They live as long as it does."""
        self._code: dict[bool, MachineCode] = {}

    @cached_property
    def steps(self) -> list[Step]:
        return list(steps_of(self.body))

    @cached_property
    def accesses(self) -> list[Access]:
        return accesses_of(self.steps)

    @cached_property
    def footprint(self) -> dict[tuple[int, bool], list[Span]]:
        """The bytes that matter, by pointer and by whether they are written."""
        return _footprint(self.accesses)

    @cached_property
    def indexed(self) -> list[Access]:
        """The accesses whose addresses come from data."""
        return [access for access in self.accesses if self.steps[access.position].instruction.mode == "indexed"]

    @cached_property
    def extremes(self) -> list[Access]:
        """The accesses that reach lowest and highest, for each pointer's loads and stores."""
        groups: dict[tuple[int, bool], list[Access]] = {}
        for access in self.accesses:
            if access.reach[0] < access.reach[1]:
                groups.setdefault((access.pointer, access.writes), []).append(access)
        return [
            access
            for group in groups.values()
            for access in (min(group, key=lambda a: a.reach[0]), max(group, key=lambda a: a.reach[1]))
        ]

    @cached_property
    def steered_by_data(self) -> bool:
        return any(TABLE[name].steers for name in {step.instruction.name for step in self.steps})

    @cached_property
    def _rolled(self) -> tuple[Shape, Array]:
        shape, tape = roll(self.body)
        if size_of(shape) > MOST_COMPILED_INSTRUCTIONS:
            message = f"{self.name} has over {MOST_COMPILED_INSTRUCTIONS:,} instructions that form no loop"
            raise fault("unsupported", message, self.steps[0].site or None)
        return shape, np.array(tape, np.int64)

    @property
    def shape(self) -> Shape:
        return self._rolled[0]

    @property
    def tape(self) -> Array:
        return self._rolled[1]

    def machine_code(self, tracking: bool) -> MachineCode:
        if tracking not in self._code:
            self._code[tracking] = machine_code(self.shape, tracking)
        return self._code[tracking]


def _footprint(accesses: Iterable[Access]) -> dict[tuple[int, bool], list[Span]]:
    spans: dict[tuple[int, bool], list[Span]] = {}
    for access in accesses:
        spans.setdefault((access.pointer, access.writes), []).extend(access.spans)
    return {key: merged(found) for key, found in spans.items()}


class Binding:
    """A trace whose pointers have addresses, each with the end of its tensor in `limits`."""

    def __init__(self, trace: Trace, addresses: tuple[int, ...], limits: tuple[int, ...]) -> None:
        self.trace, self.addresses, self.limits = trace, addresses, limits

    def spans(self, access: Access) -> list[Span]:
        """Where an access lands. What a load takes from beyond its tensor is of no account."""
        return self._placed(access.pointer, access.spans)

    def _placed(self, pointer: int, spans: Sequence[Span]) -> list[Span]:
        base, limit = self.addresses[pointer], self.limits[pointer]
        return [(base + start, min(base + end, limit)) for start, end in spans if base + start < limit]

    def _in_ub(self, footprint: dict[tuple[int, bool], list[Span]], writes: bool) -> list[Span]:
        return merged(span for key in footprint if key[1] == writes for span in self._placed(key[0], footprint[key]))

    @cached_property
    def reads(self) -> list[Span]:
        return self._in_ub(self.trace.footprint, False)

    @cached_property
    def writes(self) -> list[Span]:
        return self._in_ub(self.trace.footprint, True)

    @cached_property
    def certain(self) -> tuple[list[Span], list[Span]]:
        """The bytes read and written whatever the indices are."""
        if not self.trace.indexed:
            return self.reads, self.writes
        indexed = set(self.trace.indexed)
        footprint = _footprint(access for access in self.trace.accesses if access not in indexed)
        return self._in_ub(footprint, False), self._in_ub(footprint, True)

    @cached_property
    def possible(self) -> tuple[list[Span], list[Span]]:
        """The bytes that some indices could make it read and write."""
        reads, writes = (
            merged([*spans, *(self._rest_of_tensor(a) for a in self.trace.indexed if a.writes == is_write)])
            for is_write, spans in enumerate(self.certain)
        )
        return reads, writes

    @property
    def reach_words(self) -> int:
        """How many words a call takes to record where its indices led."""
        return REACH_WORDS * len(self.addresses) if self.trace.indexed else 0

    def _rest_of_tensor(self, access: Access) -> Span:
        return self.addresses[access.pointer] + access.reach[0], self.limits[access.pointer]

    def site_touching(self, address: int, writes: bool) -> str:
        """The line of the first load or store of that byte; empty inside a tensor-level call."""
        placed = chain(
            ((access, self.spans(access)) for access in self.trace.accesses),
            ((access, [self._rest_of_tensor(access)]) for access in self.trace.indexed),
        )
        for access, spans in placed:
            if access.writes == writes and any(low <= address < high for low, high in spans):
                return self.trace.steps[access.position].site
        return ""
