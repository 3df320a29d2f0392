"""Building a changed program from the commands of a recorded one. The result can only be timed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby

import numpy as np

from perfmodel.model.dtypes import Array
from perfmodel.model.intervals import counted
from perfmodel.model.program import Command, Program, operand_count


class Draft:
    """Each command has an origin: the recorded command whose operands it takes, and whose scalar work precedes it."""

    def __init__(self, program: Program) -> None:
        self.recorded = program
        self._changes: dict[int, Sequence[tuple[Command, int]]] = {}

    def put(self, index: int, *commands: tuple[Command, int]) -> None:
        """Puts commands, each with its origin, in the place of the recorded one at `index`."""
        self._changes[index] = commands

    def drop(self, indices: Sequence[int]) -> None:
        self._changes |= dict.fromkeys(indices, ())

    @cached_property
    def columns(self) -> Array:
        """Where the operands of each recorded command start."""
        return np.cumsum([0, *map(operand_count, self.recorded.commands)])

    def offsets(self, indices: Sequence[int]) -> Array:
        """The GM offsets of some recorded copies or scalar accesses, with a row for each core."""
        offsets: Array = self.recorded.operands[:, self.columns[indices]]
        return offsets

    def program(self, *, without_work: Sequence[int] = ()) -> Program:
        """The scalar work before the recorded commands `without_work` goes, even where they are origins."""
        recorded, changes = self.recorded, self._changes
        if not changes:
            return recorded
        pairs = [pair for at, old in enumerate(recorded.commands) for pair in changes.get(at, ((old, at),))]
        commands, origins = [command for command, _ in pairs], np.array([origin for _, origin in pairs], int)
        owners, places = counted(np.array(list(map(operand_count, commands)), int))
        padded = np.pad(recorded.operands, ((0, 0), (0, 1)))
        operands = padded[:, np.minimum(self.columns[origins[owners]] + places, padded.shape[1] - 1)]
        if work := recorded.scalar_work:
            counts = work.before([command.site for command in recorded.commands]).copy()
            counts[list(without_work)] = 0
            work = replace(work, sites=[c.site for c in commands], counts=counts[np.append(origins, -1)])
        return replace(recorded, commands=commands, operands=operands, scalar_work=work)


def stretches(commands: Sequence[Command], belongs: Callable[[Command], bool], least: int) -> Iterator[range]:
    """The places where at least `least` commands in a row belong."""
    start = 0
    for is_inside, group in groupby(commands, belongs):
        end = start + len(list(group))
        if is_inside and end - start >= least:
            yield range(start, end)
        start = end
