"""What the race checks share. A race is two accesses to a byte, one of them a write, with nothing to order them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from perfmodel.model.dtypes import Array
from perfmodel.model.errors import Finding
from perfmodel.model.pipes import Pipe, S, Work, working_pipes
from perfmodel.model.program import Command, Order, Program


class Precedence:
    """Whether one command of a program is certain to finish before another starts."""

    def __init__(self, program: Program, order: Order, *, auto_sync: bool) -> None:
        self.program, self.order, self._auto_sync = program, order, auto_sync
        self.operations = np.flatnonzero(order.numbers >= 0)
        self._numbers, self._clocks, self._pipes = order.numbers, order.clocks, program.command_pipes
        self._in_order = np.array([pipe.in_order for pipe in program.pipes])

    def holds(self, first: Array, second: Array) -> Array:
        pipe, other = self._pipes[first], self._pipes[second]
        in_order = (pipe == other) & self._in_order[pipe] | (pipe == S) & self._auto_sync
        ordered: Array = in_order | (self._clocks[second, pipe] > self._numbers[first]) | (first == second)
        return ordered

    def has_landed(self, earlier: Array, later: Array) -> Array:
        """Whether `earlier` is scalar, and `later` waits for an operation that was issued after it.

        A scalar store to UB is on its way for a few cycles, and any operation of another pipe takes longer than that.
        """
        landed = np.zeros(len(earlier), bool)
        for pipe in working_pipes(self.program.pipes):
            own = self.operations[self._pipes[self.operations] == pipe]
            landed |= self._clocks[later, pipe] > own.searchsorted(earlier)
        landed &= self._pipes[earlier] == S
        return landed


def by_kind(first: Array, second: Array, occurrences: Array) -> Iterator[tuple[int, int]]:
    """For each distinct `(first, second)`: its earliest pair, and how many distinct occurrences it has."""
    if len(first):
        kinds = first * (second.max() + 1) + second
        order = np.lexsort((occurrences, kinds))
        for group in np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1):
            yield int(group[0]), int(np.count_nonzero(np.diff(occurrences[group]))) + 1


def verb(writes: bool) -> str:
    return "write" if writes else "read"


def _word_for(pipe: Pipe) -> str:
    return pipe.name if pipe.work is Work.COPY else pipe.work.value


def race_within_core(
    pipes: Sequence[Pipe],
    sides: Sequence[tuple[Command, bool]],
    place: str,
    count: int,
    inner_sites: Sequence[str],
    *,
    has_landed: bool = False,
) -> Finding:
    """It is only a warning where the device keeps the order without the flag or barrier that its rules ask for."""
    (a, a_writes), (b, b_writes) = sides
    source, target = pipes[a.pipe].name, pipes[b.pipe].name
    if a.pipe == b.pipe:
        work = "copies on one pipe" if pipes[a.pipe].work is Work.COPY else "vector calls on this device"
        fix = f"{work} overlap in time; add pipe_barrier(PipeID.PIPE_{source}) between them"
    else:
        fix = f"add an {source}→{target} flag between them: set_flag and wait_flag with HardEvent.{source}_{target}"
    message = (
        f"the {_word_for(pipes[b.pipe])} {verb(b_writes)} of {place} in {b.name} is not ordered after the "
        f"{_word_for(pipes[a.pipe])} {verb(a_writes)} in {a.name}; {fix.replace('an V', 'a V')}"
    )
    sites = tuple(dict.fromkeys(filter(None, (a.site, b.site, *inner_sites))))
    if a.pipe == S and not a_writes:
        excuse = "The scalar unit reads before it issues the later call"
    elif has_landed:
        excuse = "The later call waits for other work that was issued after the store"
    elif a.pipe == b.pipe and pipes[a.pipe].work is Work.VECTOR and not a_writes:
        excuse = "A call reads before the next one writes"
    else:
        return Finding("race", message, sites, count=count)
    return Finding(
        "race", f"{message}. {excuse}, so only the vendor's rule asks for that", sites, "warning", count=count
    )
