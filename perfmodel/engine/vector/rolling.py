"""Rolls a trace back up into loops, so that its machine code is small and serves every size.

The result has two parts. The code holds only instructions and loops. The immediates are every trip count, offset
and scalar operand, in the order in which the code uses them. Running the code on the immediates repeats the trace
exactly, whatever Python did to produce it.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable, Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple, TypeAlias

import numpy as np

from perfmodel.model.vector.ir import AlikeTrips, Body, Instruction, Loop, Step, parts_of

_LONGEST_PERIOD = 512
_SHORT_ENOUGH = 48
"""Straight-line code up to this long is not searched for repeats."""


class RolledLoop(NamedTuple):
    """A loop whose trip count is the next of the immediates."""

    body: RolledCode


RolledCode: TypeAlias = "tuple[Instruction | RolledLoop, ...]"
_Fragment: TypeAlias = "tuple[RolledCode, Sequence[int]]"


def roll(body: Body, rewrite: Callable[[Step], Step] | None = None) -> _Fragment:
    fragments: list[_Fragment] = []
    for node in body:
        if isinstance(node, Step):
            step = rewrite(node) if rewrite else node
            fragments.append(((step.instruction,), step.values))
        else:
            fragments += _rolled_loop(node, rewrite)
    return _join(_fold(fragments, always=False) if len(fragments) > _SHORT_ENOUGH else fragments)


def _rolled_loop(loop: Loop, rewrite: Callable[[Step], Step] | None) -> list[_Fragment]:
    rolled = [_rolled_trips(part, rewrite) for part in parts_of(loop)]
    loops: list[_Fragment] = []
    others: list[_Fragment] = []  # These may yet repeat with a longer period.
    for code, equal in groupby(rolled, itemgetter(0)):
        _, immediates, trips = zip(*equal, strict=True)
        if sum(trips) == len(trips):
            others += [(code, each) for each in immediates]
            continue
        alike = _join([((), each) for each in immediates], sum(trips))[1]
        loops, others = [*loops, *_fold(others, always=True), ((RolledLoop(code),), alike)], []
    return loops + _fold(others, always=True)


def _rolled_trips(
    part: Body | AlikeTrips, rewrite: Callable[[Step], Step] | None
) -> tuple[RolledCode, Sequence[int], int]:
    """The code of one trip, the immediates of them all, and how many there are."""
    if not isinstance(part, AlikeTrips):
        return *roll(part, rewrite), 1
    (code, first), (_, second) = (roll(part.trip(number), rewrite) for number in (0, 1))
    start = np.array(first)
    rows = start + np.arange(part.times)[:, None] * (np.array(second) - start)
    return code, array("q", rows.tobytes()), part.times


def size_of(code: RolledCode) -> int:
    return sum(size_of(node.body) if isinstance(node, RolledLoop) else 1 for node in code)


def _join(fragments: list[_Fragment], *leading: int) -> _Fragment:
    code: list[Instruction | RolledLoop] = []
    immediates = array("q", leading)
    for fragment_code, fragment_immediates in fragments:
        code += fragment_code
        immediates.extend(fragment_immediates)
    return tuple(code), immediates


def _fold(fragments: list[_Fragment], *, always: bool) -> list[_Fragment]:
    """Turns each run of equal fragments into a loop.

    With `always`, a lone fragment becomes a loop too, so that its machine code also serves other trip counts.
    """
    codes = [code for code, _ in fragments]
    folded: list[_Fragment] = []
    start = 0
    while start < len(fragments):
        period, trips = _longest_run(codes, start)
        end = start + period * trips
        if trips > 1 or always:
            body = _join(fragments[start : start + period])[0]
            folded.append(((RolledLoop(body),), _join(fragments[start:end], trips)[1]))
        else:
            folded.append(fragments[start])
        start = end
    return folded


def _longest_run(codes: list[RolledCode], start: int) -> tuple[int, int]:
    """The period and the count of the repetition that begins at `start` and covers the most fragments."""
    best = (1, 1)
    candidate = start
    for _ in range(8):
        try:
            candidate = codes.index(codes[start], candidate + 1, start + _LONGEST_PERIOD)
        except ValueError:
            break
        period, unit, trips = candidate - start, codes[start:candidate], 1
        while codes[start + trips * period : start + (trips + 1) * period] == unit:
            trips += 1
        if trips > 1 and period * trips > best[0] * best[1]:
            best = (period, trips)
        if start + best[0] * best[1] == len(codes):
            break
    return best
