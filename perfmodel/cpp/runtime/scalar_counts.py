"""Turns what the machine code's counters saw into the scalar work of programs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from perfmodel.cpp.lowering.sites import WorkTable
from perfmodel.model.dtypes import Array
from perfmodel.model.program import Command
from perfmodel.model.scalar_work import ROUGH_CYCLES, ScalarCount, ScalarWork, is_about_equal


class LoggedWork:
    """The scalar work before each entry of a group's log, on the core that had done most by then."""

    def __init__(self) -> None:
        self.places: list[int] = []
        """For each entry, how many commands came before it."""
        self.rounds: list[bytes] = []

    def by_similar_cores(
        self, commands: Sequence[Command], table: WorkTable, runs: Array
    ) -> Iterator[tuple[list[int], ScalarWork]]:
        """Sorts the group's cores by their work, given a row for each of how often it passed each counter.

        Cores that differ little from a busier one are timed as that one is. Yields their rows and their work.
        """
        logged = np.frombuffer(b"".join(self.rounds), np.int64).reshape(-1, len(ScalarCount))[: len(self.places)]
        columns = (np.bincount(self.places, column, len(commands) + 1) for column in logged.T)
        counts, sites = np.column_stack([*columns]).astype(float), [command.site for command in commands]
        cycles = runs @ (table.by_counter[:, 0] @ ROUGH_CYCLES)
        waiting = np.arange(len(runs))
        while len(waiting):
            busiest = waiting[cycles[waiting].argmax()]
            is_near = is_about_equal(cycles[waiting], cycles[busiest])
            by_line = _by_line(table, runs[busiest])
            shares = by_line.sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
            yield waiting[is_near].tolist(), ScalarWork(sites, counts * shares, table.lines, by_line)
            waiting = waiting[~is_near]


def _by_line(table: WorkTable, runs: Array) -> Array:
    counters, lines, is_first_only = table.places.T
    times = np.where(is_first_only, runs[counters] > 0, runs[counters])
    by_line = np.zeros((len(table.lines), len(ScalarCount)))
    np.add.at(by_line, lines, table.counts * times[:, None])
    return by_line
