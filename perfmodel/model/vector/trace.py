"""A traced vector function, and that function at particular UB addresses."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

from perfmodel.model.intervals import Span, merged
from perfmodel.model.vector.ir import Body, Loop, Step
from perfmodel.model.vector.outline import Access, Outline, footprint_of
from perfmodel.model.vector.repeats import RepeatInstruction

LOG_ENTRY_WORDS = 129
"""Each executed gather, scatter or squeezed store logs so many 32-bit words: the bytes that a lane accesses, and then
the UB address of every lane. Lanes that access nothing have a negative address."""

Evaluator = Callable[[Sequence[Any]], Any]
"""Works out one run-time scalar from the arguments of a call."""


@dataclass(eq=False)
class Trace:
    """What a vector function does for one set of integer arguments, wherever its tensors lie."""

    name: str
    body: Body
    outline: Outline
    scalars: Sequence[Evaluator] = ()
    steered_by_data: bool = False
    """The tensors' values decide some of its masks or addresses."""
    by_repeats: Sequence[RepeatInstruction] = ()
    """What it is on a vector unit that works by repeats. The high-level library's functions do not say."""
    memo: dict[Any, Any] = field(default_factory=dict)
    """Results that later stages derived from this trace. They live as long as it does."""

    @cached_property
    def steps(self) -> list[Step]:
        """The body with its loops written out. That takes time for every trip, so use `outline` where it will do."""
        return self.outline.all_steps()

    @cached_property
    def accesses(self) -> list[Access]:
        """Those of `steps`."""
        return self.outline.all_accesses()

    @cached_property
    def footprint(self) -> dict[tuple[int, bool], list[Span]]:
        """The bytes that matter, by pointer and by whether they are written."""
        return self.outline.footprint()

    @cached_property
    def indexed(self) -> list[Access]:
        """The accesses whose addresses come from data."""
        if all(step.instruction.mode != "indexed" for step in self.outline.steps):
            return []
        return [access for access in self.accesses if self.steps[access.position].instruction.mode == "indexed"]

    @cached_property
    def code_size(self) -> int:
        """Its instructions as they stand in the code, where a loop is one of them and its first trip."""
        return _code_size(self.body)

    @property
    def log_words(self) -> int:
        """The length of one call's log of where its indices led."""
        return LOG_ENTRY_WORDS * len(self.indexed)

    @cached_property
    def extremes(self) -> list[Access]:
        """The accesses that reach lowest and highest, among each pointer's loads, stores and guarded stores.

        Their positions are those in the outline.
        """
        groups: dict[tuple[int, bool, bool], list[Access]] = {}
        for access in self.outline.first_and_last_accesses():
            if access.extent[0] < access.extent[1]:
                groups.setdefault((access.pointer, access.writes, access.guarded), []).append(access)
        return [
            access
            for group in groups.values()
            for access in (min(group, key=lambda a: a.extent[0]), max(group, key=lambda a: a.extent[1]))
        ]


def _code_size(body: Body) -> int:
    loops = sum(1 + _code_size(node.trips[0] if node.trips else ()) for node in body if isinstance(node, Loop))
    return loops + sum(bool(node.instruction.opcode) for node in body if isinstance(node, Step))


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
        footprint = footprint_of(access for access in self.trace.accesses if access not in indexed)
        return self._in_ub(footprint, False), self._in_ub(footprint, True)

    @cached_property
    def possible(self) -> tuple[list[Span], list[Span]]:
        """The bytes that some indices could make it read and write."""
        reads, writes = (
            merged([*spans, *(self.rest_of_tensor(a) for a in self.trace.indexed if a.writes == is_write)])
            for is_write, spans in enumerate(self.certain)
        )
        return reads, writes

    def rest_of_tensor(self, access: Access) -> Span:
        return self.addresses[access.pointer] + access.extent[0], self.limits[access.pointer]

    def site_touching(self, address: int, writes: bool) -> str:
        """The line of the first load or store of that byte; empty inside a tensor-level call."""
        placed = chain(
            ((access, self.spans(access)) for access in self.trace.accesses),
            ((access, [self.rest_of_tensor(access)]) for access in self.trace.indexed),
        )
        for access, spans in placed:
            if access.writes == writes and any(low <= address < high for low, high in spans):
                return self.trace.steps[access.position].site
        return ""
