"""Cores whose logs have been equal so far, and so share one state in Python."""

from __future__ import annotations

import struct
from typing import Any

import numpy as np

from perfmodel.cpp.protocol import CoreWord, Event
from perfmodel.cpp.runtime.catching_up import EarlyReplay
from perfmodel.cpp.runtime.compiled_core import CompiledCore
from perfmodel.cpp.runtime.launch_state import LaunchState
from perfmodel.engine.record.backlog import known
from perfmodel.engine.record.core import running
from perfmodel.engine.record.per_core import PerCore, operand_table
from perfmodel.engine.record.polling import Polling
from perfmodel.engine.record.stream import Stream
from perfmodel.engine.record.watchdog import Heartbeat
from perfmodel.engine.replay.core_memory import CoreMemory, write_script
from perfmodel.engine.source import user_error
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import InputError, KernelError
from perfmodel.model.program import Call
from perfmodel.model.special_registers import BYTES_BEHIND_UB

_Round = tuple[bytes, list[Any]]
"""The words that the cores have in common, and the varying ones."""


class AlikeCores:
    def __init__(self, launch: LaunchState, cores: list[int]) -> None:
        self._launch, self.core = launch, CompiledCore(launch, cores)
        self.replay = EarlyReplay(self.core, launch.gm)
        self.stopped_at: tuple[int, int] = Event.CALL, 0
        """The event at the end of the last round's log, and its detail."""
        self.varying = b""
        """The first core's varying words in that round."""
        self.error: KernelError | None = None
        self.polling = Polling(self.core.stream)
        self._history: list[_Round] = []
        """The earlier rounds, from which the state of cores that part from these is made again."""
        self._last_round: list[_Round] = []
        self._rounds_before = 0
        self._bases: dict[bytes, tuple[dict[int, int], tuple[int, int]]] = {}
        self._told: object = None
        self._preview: tuple[Call, CoreMemory, CoreMemory] | None = None
        self._tensors, self._tensors_listed = np.array([[0, 0, self.core.ub_bytes]], np.int64), 0
        self._needs_tensors = False

    @property
    def cores(self) -> list[int]:
        return self.core.group.cores

    @property
    def stream(self) -> Stream:
        return self.core.stream

    @property
    def commands_run(self) -> int:
        return self.replay.commands_run

    @property
    def operands_run(self) -> int:
        return self.replay.operands_run

    @property
    def is_over(self) -> bool:
        return self.error is not None or self.stopped_at[0] == Event.END

    def start_round(self) -> None:
        self._history += self._last_round
        self._last_round, self._rounds_before = [], len(self.core.work.rounds)

    def split_off(self, cores: list[int], heartbeat: Heartbeat) -> AlikeCores:
        """These cores, as they were at the start of the round."""
        other = AlikeCores(self._launch, cores)
        heartbeat.core = other.core  # Playing a long history again is progress too.
        for log, varying in self._history:
            other._play(log, operand_table(varying, cores))
            other.start_round()
        other.core.work.rounds = self.core.work.rounds[: self._rounds_before]
        other._rounds_before = self._rounds_before
        other.replay, other._needs_tensors = self.replay.part(other.core, cores), self._needs_tensors
        return other

    def keep_only(self, cores: list[int]) -> None:
        self.core.group.cores, self.core.group.left = cores, []
        self.replay = self.replay.part(self.core, cores)
        self._bases.clear()

    def play_round(self) -> list[int]:
        """Plays what the cores have just logged. Returns those for which a call took another course."""
        log, table = self._launch.machine.logs(self.cores)
        self.varying = table[0].tobytes()
        self.core.work.rounds.append(self._launch.machine.work(self.cores))
        try:
            self._play(log, table)
        except KernelError as error:
            self.error = error
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            if isinstance(error, InputError) or (finding := user_error(error)) is None:
                raise
            self.error = KernelError([finding])
        return sorted(self.core.group.left)

    def _play(self, log: bytes, table: Array) -> None:
        varying, token = self._columns(table), running.set(self.core)
        self._last_round = [(log, varying)] if len(table) > 1 else []
        try:
            self.stopped_at = self.core.play(log, varying)
            if self.stopped_at[0] == Event.END:
                self.core.finish()
        finally:
            running.reset(token)

    def _columns(self, table: Array) -> list[Any]:
        """Columns that differ by a constant share their base, which keeps arithmetic on them cheap."""
        values: list[Any] = table[0].tolist()
        if len(table) == 1 or not values:
            return values
        differences = (table - table[0]).T.copy()
        for position in differences.any(axis=1).nonzero()[0].tolist():
            key = differences[position].tobytes()
            if key not in self._bases:
                steps = differences[position].tolist()
                self._bases[key] = dict(zip(self.cores, steps, strict=True)), (min(steps), max(steps))
            values[position] = PerCore(self.core.group, *self._bases[key], 1, values[position])
        return values

    def operand_rows(self, first: int, count: int) -> Array:
        return operand_table(known(self.stream.operands[first : first + count]), self.cores)

    def run_commands(self, end: int) -> None:
        try:
            self.replay.run(self.cores, end)
        except KernelError as error:
            self.fail(error)

    def fail(self, error: KernelError) -> None:
        self.error = self.error or error

    def tell_cores(self, answers: list[Any] | None) -> None:
        """Gives the cores all that they may have been waiting for. `answers` are those that differ between them."""
        core, cores, words, memory = self.core, self.cores, self._launch.machine.core_words, self._ub_to_show()
        if self.stopped_at[0] == Event.ASK:
            words[cores, CoreWord.ANSWER] = [_as_word(type(core.answer)(each)) for each in answers or [core.answer]]
        self._needs_tensors |= self.stopped_at[0] != Event.CALL
        if self._needs_tensors:
            self._list_tensors()
        if self._told != (told := (memory, cores, len(self._tensors))):
            self._told = told
            words[cores, CoreWord.UB : CoreWord.UB_TAGS + 1] = 0
            words[self.replay.cores, CoreWord.UB : CoreWord.UB_TAGS + 1] = memory.places if memory else 0
            words[cores, CoreWord.TENSORS] = self._tensors.ctypes.data

    def _ub_to_show(self) -> CoreMemory | None:
        """The cores' own, or inside a vector scope that reads its own stores, a copy on which those have been made."""
        memory, call = self.replay.memory, self.core.scope_so_far
        if call is None or memory is None:
            self._preview = None
            return memory
        if self._preview is None or self._preview[0] is not call or self._preview[1] is not memory:
            self._preview = call, memory, memory.copy()
            script = write_script([call], self._launch.gm, tracking=True)
            try:
                self._preview[2].run(script, operand_table([], self.replay.cores), self.core.buffers)
            except KernelError as error:
                self.fail(error)
        return self._preview[2]

    def _list_tensors(self) -> None:
        core = self.core
        if len(self._tensors) < len(core.tensors):
            self._tensors = np.resize(self._tensors, (2 * len(core.tensors), 3))
        end = core.ub_bytes + BYTES_BEHIND_UB
        for count in range(self._tensors_listed, core.tensor_count):
            tensor = core.tensors[number := core.tensor_number(count)]
            self._tensors[number] = tensor.address, max(tensor.allocation.start, 0), min(tensor.limit, end)
        self._tensors_listed = core.tensor_count


def _as_word(answer: int | float) -> int:
    bits = struct.pack("<d", answer) if type(answer) is float else struct.pack("<Q", answer % 2**64)
    return int(struct.unpack("<q", bits)[0])
