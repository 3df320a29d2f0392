"""Notices a core that spins: it reads the same place over and over, as it does while it waits for another's flag."""

from __future__ import annotations

from collections.abc import Hashable, Iterable

from perfmodel.engine.record.stream import Stream
from perfmodel.model.program import Call, Command, Copy, ScalarAccess

_READS_IN_WAITING_LOOP = 3
_READS = 61
"""Outside a loop that is known to wait. It is no round number, so that a counted loop seldom ends just there."""
_READS_BETWEEN_WORK = 997
"""The same for a loop that also computes or stores. Nearly always, that is just a loop over many tiles."""
LONGEST_TRIP = 4096
"""In commands."""
_USUAL_FLAG_BYTES = 128


def does_work(commands: Iterable[Command]) -> bool:
    """Whether any computes or stores to GM. An atomic operation may be just a look at a lock."""
    return any(
        type(command) is Call
        or (type(command) is Copy and command.writes_gm)
        or (type(command) is ScalarAccess and command.writes and command.array is not None and not command.atomic)
        for command in commands
    )


def may_set_flag(command: Command) -> bool:
    """Whether it is a store to GM that is as small as flags usually are."""
    if type(command) is Copy:
        return command.writes_gm and command.bursts * command.burst_bytes <= _USUAL_FLAG_BYTES
    return type(command) is ScalarAccess and does_work([command])


class Polling:
    def __init__(self, stream: Stream, *, even_between_work: bool = True) -> None:
        self._stream, self._even_between_work = stream, even_between_work
        self._commands_seen = 0
        self._reads: dict[Hashable, tuple[int, int]] = {}
        """For each place: how often it has been read, and how many commands there were the last time."""

    def spin_at(self, place: Hashable, *, in_waiting_loop: bool = False) -> int:
        """Counts one more read. Now and then, while the core spins, it returns the number of commands in one trip."""
        commands, (count, earlier) = self._stream.commands, self._reads.get(place, (0, 0))
        self._reads[place] = count + 1, len(commands)
        is_overdue = self._even_between_work and not (count + 1) % _READS_BETWEEN_WORK
        if (count + 1) % (_READS_IN_WAITING_LOOP if in_waiting_loop else _READS) and not is_overdue:
            return 0
        length = len(commands) - earlier
        if length > LONGEST_TRIP:
            return 0
        if in_waiting_loop or is_overdue:
            return length * (commands[earlier - length : earlier] == commands[earlier:])
        return length * (not does_work(commands[-max(length, _READS) :]))

    def has_new_flag(self, commands_run: int) -> bool:
        """Whether a store that may set a flag is pending, and has been issued since this was last asked.

        A core that polls lets the others run before such a store shows, since they may not have seen the one before.
        """
        first, self._commands_seen = max(commands_run, self._commands_seen), len(self._stream.commands)
        return any(map(may_set_flag, self._stream.commands[first:]))

    def start_again(self) -> None:
        """Other cores have run, so the earlier reads no longer show that nothing changes."""
        self._reads.clear()
