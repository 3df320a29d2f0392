"""The commands that a core has issued and that have not yet run on real bytes."""

from __future__ import annotations

from typing import Any

from perfmodel.engine.record.stream import Stream
from perfmodel.engine.record.values import Unknown
from perfmodel.model.program import Command, ScalarAccess, operand_count, stored_arrays


class Backlog:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._commands_taken = self._operands_taken = self._commands_seen = self._stores_seen = 0
        self._written: set[int] = set()

    def take(self, end: int | None = None) -> tuple[list[Command], list[Any]]:
        """The commands before index `end`, or all, and their operands. They are then no longer pending."""
        stream, first = self._stream, self._operands_taken
        commands = stream.commands[self._commands_taken : end]
        is_all = end is None or end == len(stream.commands)
        operands = stream.operands[first : None if is_all else first + sum(map(operand_count, commands))]
        self._commands_seen = self._commands_taken = self._commands_taken + len(commands)
        self._operands_taken += len(operands)
        self._written.clear()
        return commands, known(operands)

    def newly_stored(self) -> set[int]:
        """The arrays that commands have stored to since this was last asked."""
        first, self._stores_seen = self._stores_seen, len(self._stream.commands)
        return stored_arrays(self._stream.commands[first:])

    def leaves_alone(self, address: int, size: int) -> bool:
        """Whether all that is pending is scalar accesses to other bytes, as in a loop over elements."""
        commands = self._stream.commands
        for command in commands[self._commands_seen :]:
            if type(command) is not ScalarAccess:
                return False
            if command.writes:
                self._written.update(range(command.address, command.address + command.size))
        self._commands_seen = len(commands)
        return self._written.isdisjoint(range(address, address + size))


def known(operands: list[Any]) -> list[Any]:
    """Without data, any number will do for one that was read."""
    return [0 if type(value) is Unknown else value for value in operands]
