"""The happens-before order that handovers put between the operations of different cores, within a phase."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from perfmodel.engine.checks.races import Precedence
from perfmodel.model.dtypes import Array
from perfmodel.model.handovers import CoreSignal, CoreWait, Means
from perfmodel.model.pipes import S

_FLAG_COPIES = -1
"""The last entry of a core's clock: the copies before this command index have finished if they store a flag."""


class _Waits:
    """One program's waits for other cores, and how its operations are found in the clocks of others."""

    def __init__(self, precedence: Precedence) -> None:
        self.program, self.order = program, order = precedence.program, precedence.order
        waits = [(index, command) for index, command in enumerate(program.commands) if type(command) is CoreWait]
        self.handovers: dict[int, list[int]] = defaultdict(list)
        """By the pipe that waits."""
        self.epochs = np.zeros(len(program.commands), np.int64)
        for index, wait in waits:
            self.handovers[wait.pipe].append(wait.handover)
            self.epochs[index] = wait.handover + 1
        self.epochs = np.maximum.accumulate(self.epochs)
        self._scalar_waits = np.array([index for index, wait in waits if wait.pipe == S], np.int64)
        self._clocks, self.pipes = order.clocks, program.command_pipes
        self.numbers = np.where(self.pipes == S, np.arange(len(self.pipes)), order.numbers)
        self.stores_flag = np.roll([type(c) is CoreSignal and c.means is Means.COPY for c in program.commands], -1)

    def passed(self, pipe: int, commands: Array) -> Array:
        """How many waits of this pipe are certain to have ended before each command starts."""
        column = len(self.program.pipes) + pipe
        counts: Array = np.searchsorted(self._scalar_waits, commands) if pipe == S else self._clocks[commands, column]
        return counts

    def vouched_for(self, index: int, signal: CoreSignal) -> list[int]:
        """The signalling core's own clock. The scalar unit's entry is a command index, so that it covers flushes."""
        clock = [*self.order.clocks[index][: len(self.program.pipes)].tolist(), index * (signal.means is Means.COPY)]
        clock[S] = index
        return clock


class OrderAcrossCores:
    """Keeps for each handover a clock of every core: how much of that core's work is then certain to have finished."""

    def __init__(self, precedences: Sequence[Precedence]) -> None:
        self._programs = list(map(_Waits, precedences))
        cores = 1 + max(max(each.program.cores) for each in self._programs)
        self._program_of = np.zeros(cores, np.int64)
        signals = []
        for number, each in enumerate(self._programs):
            self._program_of[each.program.cores] = number
            signals += [
                (c.handover, number, i, c) for i, c in enumerate(each.program.commands) if type(c) is CoreSignal
            ]
        lengths = np.array([len(each.program.commands) for each in self._programs])
        self._firsts = (np.cumsum(lengths) - lengths)[self._program_of]
        """For each core, where its commands start in the following columns."""
        columns = [(each.epochs, each.pipes, each.numbers, each.stores_flag) for each in self._programs]
        self._epochs, self._pipes, self._numbers, self._stores_flag = map(np.concatenate, zip(*columns, strict=True))
        count = 1 + max((handover for handover, *_ in signals), default=0)
        self._clocks = np.zeros((count, cores, len(precedences[0].program.pipes) + 1), np.int32)
        self._learned: dict[tuple[int, int], list[Array]] = defaultdict(lambda: [np.zeros_like(self._clocks[0])])
        self._tables: dict[tuple[int, int], Array] = {}
        for handover, number, index, signal in sorted(signals):
            own, clock = self._programs[number], self._clocks[handover]
            clock[own.program.cores] = np.maximum(clock[own.program.cores], own.vouched_for(index, signal))
            for pipe in own.handovers:
                np.maximum(clock, self._after(number, pipe, int(own.passed(pipe, np.array(index)))), out=clock)

    @classmethod
    def of(cls, precedences: Sequence[Precedence]) -> OrderAcrossCores | None:
        """None for the usual launch, in which no core waits for another except at `sync_all`."""
        return cls(precedences) if any(each.order.waits_for_cores for each in precedences) else None

    def _after(self, program: int, pipe: int, waits: int) -> Array:
        """What a program has learned from the first so many waits of a pipe."""
        learned = self._learned[program, pipe]
        for handover in self._programs[program].handovers[pipe][len(learned) - 1 : waits]:
            learned.append(np.maximum(learned[-1], self._clocks[handover]))
        return learned[waits]

    def _table(self, program: int, pipe: int) -> Array:
        if (program, pipe) not in self._tables:
            self._after(program, pipe, len(self._programs[program].handovers[pipe]))
            self._tables[program, pipe] = np.array(self._learned.pop((program, pipe)))
        return self._tables[program, pipe]

    def epochs(self, cores: Array, commands: Array) -> Array:
        """A number for each command. It is higher than that of any command on another core that comes before it."""
        epochs: Array = self._epochs[self._firsts[cores] + commands]
        return epochs

    def holds(self, cores: Array, commands: Array, later_cores: Array, later_commands: Array) -> Array:
        """For pairs of commands: whether handovers make the first finish before the second starts."""
        rows = self._firsts[cores] + commands
        pipes, numbers, stores_flag = self._pipes[rows], self._numbers[rows], self._stores_flag[rows]
        ordered, programs = np.zeros(len(cores), bool), self._program_of[later_cores]
        for number in np.flatnonzero(np.bincount(programs)).tolist():
            own, later = np.flatnonzero(programs == number), self._programs[number]
            for pipe in later.handovers:
                table, waits = self._table(number, pipe), later.passed(pipe, later_commands[own])
                ordered[own] |= table[waits, cores[own], pipes[own]] > numbers[own]
                ordered[own] |= table[waits, cores[own], _FLAG_COPIES] * stores_flag[own] > commands[own]
        return ordered
