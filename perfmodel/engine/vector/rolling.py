"""Rolls a trace back up into loops, so that its machine code is small and serves every size.

The result has two parts. The code holds only instructions and loops. The immediates are every trip count, offset
and scalar operand, in the order in which the code uses them. Running the code on the immediates repeats the trace
exactly, whatever Python did to produce it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from perfmodel.model.vector.ir import Body, Instruction, Step

_LONGEST_PERIOD = 512
_SHORT_ENOUGH = 48
"""Straight-line code up to this long is not searched for repeats."""


class RolledLoop(NamedTuple):
    """A loop whose trip count is the next of the immediates."""

    body: RolledCode


RolledCode: TypeAlias = "tuple[Instruction | RolledLoop, ...]"
_Fragment: TypeAlias = "tuple[RolledCode, list[int] | tuple[int, ...]]"


def roll(body: Body, rewrite: Callable[[Step], Step] | None = None) -> tuple[RolledCode, list[int]]:
    fragments: list[_Fragment] = []
    for node in body:
        if isinstance(node, Step):
            step = rewrite(node) if rewrite else node
            fragments.append(((step.instruction,), step.values))
        else:
            fragments += _fold([roll(trip, rewrite) for trip in node.trips], always=True)
    return _join(_fold(fragments, always=False) if len(fragments) > _SHORT_ENOUGH else fragments)


def size_of(code: RolledCode) -> int:
    return sum(size_of(node.body) if isinstance(node, RolledLoop) else 1 for node in code)


def _join(fragments: list[_Fragment]) -> tuple[RolledCode, list[int]]:
    code: list[Instruction | RolledLoop] = []
    immediates: list[int] = []
    for fragment_code, fragment_immediates in fragments:
        code += fragment_code
        immediates += fragment_immediates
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
            folded.append(((RolledLoop(body),), [trips, *_join(fragments[start:end])[1]]))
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
