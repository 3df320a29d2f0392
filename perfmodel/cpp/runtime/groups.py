"""Cores whose logs have been equal so far: their one state in Python, and their UBs once a core needs its own."""

from __future__ import annotations

import struct

import numpy as np

from perfmodel.cpp.protocol import CoreWord, Event
from perfmodel.cpp.runtime.compiled_core import CompiledCore, LaunchState
from perfmodel.engine.record.backlog import known
from perfmodel.engine.record.core import running
from perfmodel.engine.record.per_core import operand_table
from perfmodel.engine.replay.core_memory import CoreMemory, write_script
from perfmodel.engine.replay.programs import can_track_without_data
from perfmodel.engine.source import user_error
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import InputError, KernelError
from perfmodel.model.program import Command, Copy, ScalarAccess, SyncAll, operand_count, stored_arrays


class AlikeCores:
    def __init__(self, launch: LaunchState, cores: list[int]) -> None:
        self._launch, self.core = launch, CompiledCore(launch, cores)
        self.stopped_at: tuple[int, int] = Event.CALL, 0
        """The event at the end of the log, and its detail."""
        self.error: KernelError | None = None
        self._history: list[tuple[bytes, Array, list[int]]] = []
        """The earlier rounds, from which the state of cores that part from these is made again."""
        self._last_round: list[tuple[bytes, Array, list[int]]] = []
        self.varying = b""
        """The first core's varying words in the last round."""
        self.is_replaying = False
        """Whether its commands run on real bytes as the kernel goes, and not afterwards."""
        self.memory: CoreMemory | None = None
        self._in_memory: list[int] = []
        self.phase = self._commands_run = self._operands_run = self._commands_seen = 0
        self._stored: set[int] = set()
        self._is_asked_for_tensors = False
        self._told: tuple[CoreMemory | None, list[int]] = None, []
        self._tensors, self._tensors_listed = np.array([[0, 0, self.core.ub_bytes]], np.int64), 0

    @property
    def cores(self) -> list[int]:
        return self.core.group.cores

    @property
    def is_over(self) -> bool:
        return self.error is not None or self.stopped_at[0] == Event.END

    def start_round(self) -> None:
        self._history += self._last_round
        self._last_round = []

    def split_off(self, cores: list[int]) -> AlikeCores:
        """These cores, as they were at the start of the round."""
        other = AlikeCores(self._launch, cores)
        other._history = self._history.copy() if len(cores) > 1 else []
        for log, table, rows in self._history:
            other._play(log, table[[rows.index(core) for core in cores]])
        other.is_replaying, other.phase = self.is_replaying, self.phase
        other._is_asked_for_tensors = self._is_asked_for_tensors
        other._commands_run, other._operands_run = self._commands_run, self._operands_run
        other._in_memory = [core for core in self._in_memory if core in cores]
        if self.memory and other._in_memory:
            other.memory = self.memory.part([self._in_memory.index(core) for core in other._in_memory])
        return other

    def keep_only(self, cores: list[int]) -> None:
        self.core.keep_only(cores)
        positions = [position for position, core in enumerate(self._in_memory) if core in cores]
        self._in_memory = [self._in_memory[position] for position in positions]
        self.memory = self.memory.part(positions) if self.memory and positions else None

    def play_round(self) -> list[int]:
        """Plays what the cores have just logged. Returns those for which a call took another course."""
        log, table = self._launch.machine.logs(self.cores)
        self._last_round, self.varying = [(log, table, self.cores)] * (len(self.cores) > 1), table[0].tobytes()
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
        token = running.set(self.core)
        try:
            self.stopped_at = self.core.play(log, table)
            if self.stopped_at[0] == Event.END:
                self._launch.calls.caller(self.core.last_word)(self.core.finish)
        finally:
            running.reset(token)

    def stored(self) -> set[int]:
        """The arrays that these cores have stored to."""
        commands = self.core.stream.commands
        self._stored |= stored_arrays(commands[self._commands_seen :])
        self._commands_seen = len(commands)
        return self._stored

    def pending(self) -> list[Command]:
        """The commands that have not run on real bytes, up to and with the next `SyncAll`."""
        commands = self.core.stream.commands
        end = len(commands)
        if self.phase < len(self.core.barriers):
            end = next((at + 1 for at in range(self._commands_run, end) if type(commands[at]) is SyncAll), end)
        return commands[self._commands_run : end]

    def catch_up(self, *, passes_barrier: bool = False) -> None:
        """Runs the pending commands. Without data, only the first core of the launch is followed."""
        gm, commands = self._launch.gm, self.pending()
        if commands and type(commands[-1]) is SyncAll and not passes_barrier:
            commands.pop()
        if not self.is_replaying:
            self.is_replaying = True
            self._in_memory = self.cores if gm.has_data else [core for core in self.cores if core == 0]
            if self._in_memory:
                self.memory = CoreMemory(self.core.ub_bytes, tracking=True, cores=len(self._in_memory))
        first, self._operands_run = self._operands_run, self._operands_run + sum(map(operand_count, commands))
        self._commands_run, self.phase = self._commands_run + len(commands), self.phase + passes_barrier
        if not (gm.has_data or can_track_without_data(commands)):
            self.memory, self._in_memory = None, []
        if self.memory is None:
            return
        # Machine code has made its scalar stores to UB itself.
        to_run = [
            c._replace(size=0) if type(c) is ScalarAccess and c.array is None and c.writes else c for c in commands
        ]
        operands = operand_table(known(self.core.stream.operands[first : self._operands_run]), self._in_memory)
        try:
            self.memory.run(write_script(to_run, gm, tracking=True), operands, self.core.buffers)
        except KernelError as error:
            self.error, self.memory, self._in_memory = self.error or error, None, []

    def pending_loads(self) -> set[int]:
        return {command.array for command in self.pending() if type(command) is Copy and not command.writes_gm}

    def tell_cores(self) -> None:
        """Gives the cores all that they may have been waiting for."""
        core, cores, words = self.core, self.cores, self._launch.machine.core_words
        if self.stopped_at[0] == Event.ASK:
            bits = (
                struct.pack("<d", core.answer) if type(core.answer) is float else struct.pack("<Q", core.answer % 2**64)
            )
            words[cores, CoreWord.ANSWER] = struct.unpack("<q", bits)[0]
        if self._told != (told := (self.memory, cores)):
            self._told = told
            words[cores, CoreWord.UB : CoreWord.UB_TAGS + 1] = 0
            words[self._in_memory, CoreWord.UB : CoreWord.UB_TAGS + 1] = self.memory.places if self.memory else 0
            words[cores, CoreWord.TENSORS] = self._tensors.ctypes.data
        if len(self._tensors) < len(core.tensors):
            self._tensors = np.resize(self._tensors, (2 * len(core.tensors), 3))
            words[cores, CoreWord.TENSORS] = self._tensors.ctypes.data
        self._is_asked_for_tensors |= self.stopped_at[0] != Event.CALL
        if not self._is_asked_for_tensors:
            return
        for count in range(self._tensors_listed, core.tensor_count):
            tensor = core.tensors[number := core.tensor_number(count)]
            self._tensors[number] = tensor.address, max(tensor.allocation.start, 0), min(tensor.limit, core.ub_bytes)
        self._tensors_listed = core.tensor_count
