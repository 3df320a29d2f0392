"""Finds out which sizes of a call must be equal, and which only happen to be."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, combinations, islice

from perfmodel.studies.shapes.axes import MOST_AXES_VARIED, CallFamily, Dimension, Sizes
from perfmodel.studies.shapes.trials import Trials

_MOST_PARTS_TRIED = 130
"""Enough for every way to part eight dimensions."""


def parts_of(dimensions: Sequence[Dimension], counts: range) -> Iterator[tuple[Dimension, ...]]:
    """The smallest come first."""
    return islice(chain.from_iterable(combinations(dimensions, count) for count in counts), _MOST_PARTS_TRIED)


def untied(family: CallFamily, base: Sizes, trials: Trials) -> tuple[CallFamily, Sizes]:
    """Parts an axis wherever both the golden and the kernel get on with different sizes. `base` must pass."""
    at = 0
    while at < len(family.axes) < MOST_AXES_VARIED:
        if parted := _parted(family, at, base, trials):
            family, base = parted, (*base, base[at])
        else:
            at += 1
    return family, base


def _parted(family: CallFamily, at: int, base: Sizes, trials: Trials) -> CallFamily | None:
    """A size of one is left whole, since NumPy would broadcast it where the kernel does not."""
    axis, size = family.axes[at], base[at]
    if size < 2 or not axis.leads:
        return None
    for part in parts_of(axis.dimensions, range(1, len(axis.dimensions) // 2 + 1)):
        if not trials.suits_golden(family.with_part(at, part), (*base, 2 * size)):
            continue
        # One of the two sides may have a size that the kernel is written for. A golden may also ignore an input.
        for side in part, [each for each in axis.dimensions if each not in part]:
            parted = family.with_part(at, side)
            if all(trials.passes(parted, (*base, other)) for other in (2 * size, size // 2)):
                return parted
    return None
