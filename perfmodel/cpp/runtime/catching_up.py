"""Runs a group's commands on real bytes while its kernel is still going, because scalar code needs those bytes."""

from __future__ import annotations

from copy import copy

from perfmodel.engine.record.backlog import known
from perfmodel.engine.record.core import Core
from perfmodel.engine.record.per_core import operand_table
from perfmodel.engine.replay.core_memory import CoreMemory, write_script
from perfmodel.engine.replay.global_memory import GlobalMemory
from perfmodel.engine.replay.programs import can_track_without_data
from perfmodel.model.program import Command, ScalarAccess, operand_count, stored_arrays


class EarlyReplay:
    """Without data, only the first core of the launch is followed."""

    def __init__(self, core: Core, gm: GlobalMemory) -> None:
        self._core, self._gm = core, gm
        self.has_started = False
        """From then on, the replay after the recording leaves these cores alone."""
        self.memory: CoreMemory | None = None
        self.cores: list[int] = []
        """Those that `memory` holds."""
        self.due_stores: set[int] = set()
        """The arrays that the commands which have yet to run store to."""
        self.commands_run = self.operands_run = self._commands_seen = 0

    def part(self, core: Core, cores: list[int]) -> EarlyReplay:
        """For some of the cores, whose commands `core` holds from now on."""
        part, positions = copy(self), [position for position, each in enumerate(self.cores) if each in cores]
        part._core, part.cores, part.due_stores = core, [self.cores[at] for at in positions], set()
        part.memory = self.memory.part(positions) if self.memory and positions else None
        part._commands_seen = self.commands_run
        return part

    def note_new_stores(self) -> set[int]:
        commands = self._core.stream.commands
        stored, self._commands_seen = stored_arrays(commands[self._commands_seen :]), len(commands)
        self.due_stores |= stored
        return stored

    def run(self, cores: list[int], end: int) -> None:
        """Runs the commands before index `end`. Raises `KernelError` if one finds a fault, after which none runs."""
        stream, gm = self._core.stream, self._gm
        commands = stream.commands[self.commands_run : end]
        if not self.has_started:
            self.has_started, self.cores = True, cores if gm.has_data else [core for core in cores if core == 0]
            size = self._core.setup.device.chip.ub_total_bytes
            self.memory = CoreMemory(size, tracking=True, cores=len(self.cores)) if self.cores else None
        first, self.operands_run = self.operands_run, self.operands_run + sum(map(operand_count, commands))
        self.commands_run = end
        if self.commands_run == len(stream.commands):
            self.due_stores = set()
        memory, cores, self.memory, self.cores = self.memory, self.cores, None, []
        if memory and (gm.has_data or can_track_without_data(commands)):
            script = write_script(list(map(_without_ub_store, commands)), gm, tracking=True)
            memory.run(
                script, operand_table(known(stream.operands[first : self.operands_run]), cores), self._core.buffers
            )
            self.memory, self.cores = memory, cores


def _without_ub_store(command: Command) -> Command:
    """Machine code has made its scalar stores to UB itself."""
    is_ub_store = type(command) is ScalarAccess and command.array is None and command.writes
    return command._replace(size=0) if is_ub_store else command  # type: ignore[call-arg]
