"""The arithmetic and the branches that a core's scalar unit runs between its commands, as counts without times."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum, auto

import numpy as np

from perfmodel.model.dtypes import Array


class ScalarCount(IntEnum):
    """The columns of a table of scalar work."""

    INSTRUCTIONS = 0
    """Those that no other column counts."""
    BRANCHES = auto()
    DIVISIONS = auto()
    """Of integers, in units of 32 bits."""
    FLOAT_OPERATIONS = auto()
    FLOAT_DIVISIONS = auto()
    NEW_INSTRUCTIONS = auto()
    """Those of any kind that the core has not run before, and so has to fetch."""


ROUGH_CYCLES = np.array([1, 2, 16, 2, 32, 0])
"""For each `ScalarCount`. It only tells which cores have more work than others, and sets no time."""


def is_about_equal(cycles: Array | float, others: Array | float) -> Array:
    """Whether cores with these amounts of scalar work are so alike that the busier can stand for both."""
    found: Array = np.abs(cycles - others) <= 500 + 0.2 * np.maximum(cycles, others)
    return found


@dataclass(frozen=True, eq=False)
class ScalarWork:
    sites: Sequence[str]
    """Of the commands that it was recorded with."""
    counts: Array
    """A row for the work before each of those commands, and one for the work after the last."""
    lines: Sequence[str]
    counts_by_line: Array
    """The same work, with a row for each of those lines of the source."""

    @property
    def rough_cycles(self) -> float:
        return float((self.counts_by_line @ ROUGH_CYCLES).sum())

    def before(self, sites: Sequence[str]) -> Array:
        """The rows for commands that may have been rewritten. Each line's commands take that line's rows in order."""
        if sites == self.sites:
            return self.counts
        rows: dict[str, deque[int]] = defaultdict(deque)
        for row, site in enumerate(self.sites):
            rows[site].append(row)
        taken = np.array([*(rows[site].popleft() if rows[site] else -1 for site in sites), len(self.sites)])
        counts: Array = self.counts[taken] * (taken >= 0)[:, None]
        return counts
