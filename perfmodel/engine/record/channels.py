"""Matches the signals and the waits of calls that order cores, as the cores' commands are carried out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from perfmodel.engine.record.scalar_atomics import is_defined
from perfmodel.engine.replay.global_memory import GlobalMemory
from perfmodel.model.errors import KernelError, fault, ranges
from perfmodel.model.handovers import Channel, CoreSignal, CoreWait, Means

Turn = tuple[Channel, int]
"""A channel's n-th handover, from 0."""

_ANY_CORE = -1


class Channels:
    def __init__(self, gm: GlobalMemory, most_pending: int) -> None:
        self._gm, self._most_pending = gm, most_pending
        self._signals: Counter[tuple[Channel, int]] = Counter()
        self._waits: Counter[tuple[Channel, int]] = Counter()
        """Both by channel and core."""
        self._senders: Counter[Turn] = Counter()

    def signal(self, signal: CoreSignal, core: int) -> Turn:
        channel, sender = self._place(signal, core)
        self._check_workspace(signal)
        turn = channel, self._signals[channel, sender]
        self._signals[channel, sender] += 1
        self._senders[turn] += 1
        if signal.means is Means.HARDWARE_FLAG and turn[1] - self._waits[channel, sender] >= self._most_pending:
            message = (
                f"{channel.name} is set {self._most_pending + 1} times more than it is waited for, and its counter "
                f"holds {self._most_pending}; wait for it sooner"
            )
            raise fault("queue_misuse", message, signal.site)
        return turn

    def can_pass(self, wait: CoreWait, core: int) -> bool:
        channel, number = self._next_turn(wait, core)
        return number < 0 or self._senders[channel, number] == len(channel.senders or [_ANY_CORE])

    def wait(self, wait: CoreWait, core: int) -> Turn | None:
        """None for a wait that needs no signal."""
        turn = self._next_turn(wait, core)
        self._waits[self._place(wait, core)] += 1
        self._check_workspace(wait)
        return turn if turn[1] >= 0 else None

    def deadlock(self, wait: CoreWait, cores: Sequence[int]) -> KernelError:
        channel, number = self._next_turn(wait, cores[0])
        if channel.senders:
            absent = ranges(core for core in channel.senders if self._signals[channel, core] <= number)
            cause = f"core(s) {absent} have set {'it too few times' if number else 'nothing'}; each must set it"
        else:
            cause = f"{self._signals[channel, _ANY_CORE]} of the {number + 1} signals that it needs have come"
        return fault("deadlock", f"waits in {wait.name} for {channel.name}, and {cause}", wait.site)

    def _place(self, command: CoreSignal | CoreWait, core: int) -> tuple[Channel, int]:
        assert command.channel is not None
        return command.channel, core if command.channel.senders else _ANY_CORE

    def _next_turn(self, wait: CoreWait, core: int) -> Turn:
        channel, waiter = self._place(wait, core)
        return channel, self._waits[channel, waiter] - channel.free_waits

    def _check_workspace(self, command: CoreSignal | CoreWait) -> None:
        """The model keeps the library's flags elsewhere, so only the kernel or the host can have set a bit here."""
        if not (self._gm.has_data and command.channel and (workspace := command.channel.workspace)):
            return
        array, part = self._gm.arrays[workspace.array], slice(workspace.offset, workspace.offset + workspace.size)
        assert array.data is not None
        if not (defined := is_defined(self._gm, array, part)) or array.data[part].any():
            message = (
                f"{command.name} keeps its flags in bytes {part.start:,} to {part.stop - 1:,} of '{array.name}', which "
                f"are {'not all zero' if defined else 'not cleared'}, so it can end too soon or never; "
                "clear them first, and use them for nothing else"
            )
            raise fault("undefined_output", message, command.site)
