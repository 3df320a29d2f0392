"""Replays cores that cannot affect each other in several threads, while the caller goes on in Python.

Each thread makes one call to machine code, which takes cores from a shared list until none is left. A thread thus needs
no turn at the interpreter lock, and the caller can join in whenever its own work is done.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from perfmodel.engine.native.context import Word
from perfmodel.engine.replay.core_memory import CoreMemory, entry_point, write_script
from perfmodel.engine.replay.global_memory import GlobalMemory
from perfmodel.engine.threads import shares_of, start_threads
from perfmodel.model.dtypes import Array
from perfmodel.model.program import Program

_CONTEXT_WORDS = 32
"""Leaves a gap between contexts, so that two threads never write to one line of the host's cache."""


class SideBySide:
    """Nothing is tracked. A thread's cores use one UB in turn, so nothing that a core finds there may reach GM.

    Machine code has only addresses. This object keeps what they point at for as long as any thread runs.
    """

    def __init__(self, programs: Sequence[Program], gm: GlobalMemory, ub_bytes: int) -> None:
        self._programs, self._gm, self._core_loop = programs, gm, entry_point("core_loop")
        self._scripts = [write_script(program.commands, gm, tracking=False) for program in programs]
        self._counts = [len(program.cores) for program in programs]
        count = sum(self._counts)
        self._memories = [CoreMemory(ub_bytes, tracking=False) for _ in shares_of(range(count))]
        self._contexts = np.zeros((count, _CONTEXT_WORDS), np.int64)
        self._contexts[:, : len(Word)] = self._memories[0].context
        self._contexts[:, Word.NEXT_OPERAND] = np.concatenate([_row_addresses(each.operands) for each in programs])
        scripts = np.repeat([script.words.ctypes.data for script in self._scripts], self._counts)
        self._waiting = np.append([0, count], np.column_stack([_row_addresses(self._contexts), scripts]))

    def start(self) -> Callable[[], object]:
        """Returns a function that helps to finish the work."""
        return start_threads(self._work, self._memories)

    def _work(self, memory: CoreMemory) -> None:
        self._core_loop(memory.context.ctypes.data, self._waiting.ctypes.data)

    def contexts(self) -> list[Array]:
        """For each program, a row of words for each core."""
        return np.split(self._contexts, np.cumsum(self._counts[:-1], dtype=int))


def _row_addresses(table: Array) -> Array:
    addresses: Array = table.ctypes.data + np.arange(len(table)) * table.strides[0]
    return addresses
