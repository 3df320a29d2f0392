"""Tells a long kernel from an endless one: arrays are finite, so only the first keeps reaching new parts of them."""

from __future__ import annotations

from perfmodel.engine.record.per_core import PerCore
from perfmodel.engine.record.stream import Stream
from perfmodel.model.program import Copy, ScalarAccess, operand_count


class GmProgress:
    """Follows one core's commands from another thread, and so changes nothing in them."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._commands_seen = self._operands_seen = 0
        self._reached: dict[tuple[str, int], tuple[int, int]] = {}
        """The lowest and the highest offset so far, by line and array."""

    def has_advanced(self) -> bool:
        """Whether a line has gone beyond its earlier offsets since this was last asked."""
        before, operands = self._reached.copy(), self._stream.operands
        # The latest command may not have its operands yet.
        for command in self._stream.commands[self._commands_seen : -1]:
            first = self._operands_seen
            self._commands_seen, self._operands_seen = self._commands_seen + 1, first + operand_count(command)
            if isinstance(command, Copy | ScalarAccess) and command.array is not None and first < len(operands):
                offset = operands[first].on_first_core() if type(operands[first]) is PerCore else operands[first]
                if type(offset) is int:
                    lowest, highest = self._reached.get((command.site, command.array), (offset, offset))
                    self._reached[command.site, command.array] = min(lowest, offset), max(highest, offset)
        return self._reached != before
