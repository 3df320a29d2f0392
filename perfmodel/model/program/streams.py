"""The stream of commands that some cores issued alike, and the order among those commands."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from operator import attrgetter

import numpy as np

from perfmodel.model.dtypes import Array
from perfmodel.model.pipes import Pipe
from perfmodel.model.program.buffers import Buffer
from perfmodel.model.program.commands import Call, Command, SyncAll
from perfmodel.model.scalar_work import ScalarWork
from perfmodel.model.thread_calls import ThreadCall

IndexLogs = dict[int, set[bytes]]
"""Where indices led, on any core. The key counts the calls that gather or scatter; see `LOG_ENTRY_WORDS`."""


@dataclass(eq=False)
class Program:
    """The commands that some cores issued alike. Every wait for a flag comes after its set.

    The numbers that may differ between those cores, such as GM offsets, are `operands`: a row per core.
    """

    cores: list[int]
    commands: list[Command]
    operands: Array
    pipes: Sequence[Pipe]
    buffers: Sequence[Buffer] = ()
    index_logs: IndexLogs = field(default_factory=dict)
    """Empty in a run without data."""
    scalar_work: ScalarWork | None = None
    """None unless the kernel was compiled. It is then estimated from the commands."""
    tiling_bytes: int = 0
    """The tiling data that the kernel copies from GM to its stack before it starts."""
    reads_tiling_in_gm: bool = False
    """It has tiling data that it does not copy, but reads through a pointer."""
    probed_logs: IndexLogs | None = None
    """In a run without data, the first core's logs, as far as its indices need no data. Only timing uses them."""

    @cached_property
    def _numbered(self) -> tuple[list[Command], Array]:
        # Commands are tuples, so two of different types can be equal.
        numbers: dict[tuple[type, Command], int] = defaultdict(count().__next__)
        keys = zip(map(type, self.commands), self.commands, strict=True)
        kinds = np.fromiter(map(numbers.__getitem__, keys), np.intp, len(self.commands))
        return [command for _, command in numbers], kinds

    @property
    def distinct(self) -> list[Command]:
        """Each command once, in order of first use. Loops repeat their commands, so there are usually few."""
        return self._numbered[0]

    @property
    def kinds(self) -> Array:
        """For each command, its place in `distinct`."""
        return self._numbered[1]

    def column(self, function: Callable[[Command], float], dtype: type = np.int64) -> Array:
        """The function's value for each command. It is called only for the distinct ones."""
        values: Array = np.fromiter(map(function, self.distinct), dtype, len(self.distinct))[self.kinds]
        return values

    def indices_of(self, *types: type) -> Array:
        """Where the commands of these types stand."""
        return self.column(lambda command: type(command) in types, bool).nonzero()[0]

    @cached_property
    def command_pipes(self) -> Array:
        return self.column(attrgetter("pipe"))

    @cached_property
    def call_counts(self) -> dict[Call, int]:
        """How often each distinct vector call is issued."""
        counts = zip(self.distinct, np.bincount(self.kinds).tolist(), strict=True)
        return {command: times for command, times in counts if type(command) is Call}

    @cached_property
    def phase_ends(self) -> list[int]:
        """The command after each `sync_all`, and the end."""
        return [*(self.indices_of(SyncAll) + 1).tolist(), len(self.commands)]

    @cached_property
    def has_threads(self) -> bool:
        return ThreadCall in map(type, self.distinct)

    @property
    def is_grid(self) -> bool:
        """Whether it is of a pure SIMT kernel, which has one call for all of a core's blocks."""
        return self.has_threads and any(type(each) is ThreadCall and each.work.is_grid for each in self.commands)

    def indexed_calls(self) -> list[tuple[int, Call]]:
        """The calls that write logs of their indices, each after its index. Logs are numbered in this order."""
        return [
            (at, call) for at, call in enumerate(self.commands) if type(call) is Call and call.binding.trace.indexed
        ]

    @property
    def logs_for_timing(self) -> IndexLogs:
        """Those of the replay or, in a run without data, those that were probed."""
        return self.index_logs or self.probed_logs or {}

    def add_index_logs(self, logs: IndexLogs) -> None:
        for call, own in logs.items():
            self.index_logs.setdefault(call, set()).update(own)

    def phase(self, number: int) -> list[Command]:
        return self.commands[self.phase_ends[number - 1] if number else 0 : self.phase_ends[number]]

    @property
    def ub_bytes(self) -> int:
        return max((buffer.end for buffer in self.buffers), default=0)


@dataclass(eq=False)
class Order:
    """The happens-before order of one program, by command index. It does not depend on any timing."""

    clocks: Array
    """A row for what has finished before an operation starts, a set or a release takes effect, or a wait ends.

    It gives for each pipe how many of its operations are certain to have finished. If the program waits for other
    cores, there follows for each pipe how many of those waits are certain to have ended.
    """
    numbers: Array
    """An operation's number on its pipe, from 0; -1 for the other commands."""
    waits_for_cores: bool = False
