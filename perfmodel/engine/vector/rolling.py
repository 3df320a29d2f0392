"""Rolls a trace up into loops, so that its machine code is small and serves every size.

The shape holds the instructions; the tape holds every trip count and scalar operand in the order of use.
Running the shape over the tape repeats the trace exactly, whatever Python did to produce it.
"""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

from perfmodel.model.vector.ir import Body, Instruction, Step

_LONGEST_PERIOD = 512
_SHORT_ENOUGH = 48
"""Straight-line code up to this long is not searched for repeats."""


class RolledLoop(NamedTuple):
    """A loop whose trip count is next on the tape."""

    body: Shape


Shape: TypeAlias = "tuple[Instruction | RolledLoop, ...]"
_Piece: TypeAlias = "tuple[Shape, list[int] | tuple[int, ...]]"


def roll(body: Body) -> tuple[Shape, list[int]]:
    pieces: list[_Piece] = []
    for node in body:
        if isinstance(node, Step):
            pieces.append(((node.instruction,), node.values))
        else:
            pieces += _fold([roll(trip) for trip in node.trips], always=True)
    return _join(_fold(pieces, always=False) if len(pieces) > _SHORT_ENOUGH else pieces)


def size_of(shape: Shape) -> int:
    return sum(size_of(node.body) if isinstance(node, RolledLoop) else 1 for node in shape)


def _join(pieces: list[_Piece]) -> tuple[Shape, list[int]]:
    shape: list[Instruction | RolledLoop] = []
    tape: list[int] = []
    for piece_shape, piece_tape in pieces:
        shape += piece_shape
        tape += piece_tape
    return tuple(shape), tape


def _fold(pieces: list[_Piece], *, always: bool) -> list[_Piece]:
    """Runs of equal pieces as loops. With `always`, a lone piece becomes a loop too, to share its code."""
    shapes = [shape for shape, _ in pieces]
    folded: list[_Piece] = []
    start = 0
    while start < len(pieces):
        period, trips = _longest_run(shapes, start)
        end = start + period * trips
        if trips > 1 or always:
            body = _join(pieces[start : start + period])[0]
            folded.append(((RolledLoop(body),), [trips, *_join(pieces[start:end])[1]]))
        else:
            folded.append(pieces[start])
        start = end
    return folded


def _longest_run(shapes: list[Shape], start: int) -> tuple[int, int]:
    """The period and count of the repetition from `start` that covers most."""
    best = (1, 1)
    candidate = start
    for _ in range(8):
        try:
            candidate = shapes.index(shapes[start], candidate + 1, start + _LONGEST_PERIOD)
        except ValueError:
            break
        period, unit, trips = candidate - start, shapes[start:candidate], 1
        while shapes[start + trips * period : start + (trips + 1) * period] == unit:
            trips += 1
        if trips > 1 and period * trips > best[0] * best[1]:
            best = (period, trips)
        if start + best[0] * best[1] == len(shapes):
            break
    return best
