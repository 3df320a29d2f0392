"""One core's commands, kept in an order in which its pipes can really run them."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from perfmodel.engine.checks import flags_and_mutexes
from perfmodel.model.errors import Finding, KernelError, fault
from perfmodel.model.handovers import Channel, CoreSignal, CoreWait
from perfmodel.model.pipes import ALL_PIPES, Pipe, S
from perfmodel.model.program import AcquireMutex, Call, Command, Copy, Flag, ReleaseMutex, SetFlag, WaitFlag

_PAIRED = frozenset([SetFlag, WaitFlag, CoreSignal, CoreWait])
"""The commands of which some have to wait for others."""


class _Held(NamedTuple):
    command: Command
    operands: tuple[Any, ...]
    number: int
    """Its place in program order."""


class Stream:
    """Keeps program order, with one exception.

    If a pipe waits for a flag that has not been set yet, its commands are held back until the kernel issues that set.
    That goes for a cross-core flag too, since it cannot rise before the waiting core has set it as well.
    """

    def __init__(self, limit: int, pipes: Sequence[Pipe], *, allows_spaced_sets: bool = False) -> None:
        self.pipes, self._allows_spaced_sets = pipes, allows_spaced_sets
        self.commands: list[Command] = []
        self.operands: list[Any] = []
        self.findings: list[Finding] = []
        self._raised: dict[Flag, list[SetFlag]] = defaultdict(list)
        """Sets that no wait has taken yet."""
        self._unanswered: Counter[Channel | None] = Counter()
        """How many more signals than waits this core has issued."""
        self.issued, self._limit = 0, limit
        self._held: dict[int, deque[_Held]] = {}

    def count(self, commands: int, site: str) -> None:
        """Counts work towards the limit, without recording any."""
        self.issued += commands
        if self.issued > self._limit:
            message = (
                f"the kernel has issued {self._limit:,} commands on one core and has not ended. "
                "If it is meant to be that long, raise max_commands"
            )
            raise fault("runaway", message, site)

    def issue(self, command: Command, *operands: Any) -> None:
        self.issued += 1
        if self.issued > self._limit:
            self.count(0, command.site)
        if not self._held and type(command) not in _PAIRED:
            self.commands.append(command)
            self.operands += operands
        elif self._held or not self._admit(command, operands):
            self._hold_or_release(command, operands)

    def _hold_or_release(self, command: Command, operands: tuple[Any, ...]) -> None:
        if command.pipe == ALL_PIPES:
            raise self.deadlock()
        self._held.setdefault(command.pipe, deque()).append(_Held(command, operands, self.issued))
        moved = True
        while moved:
            moved = False
            for pipe, waiting in list(self._held.items()):
                while waiting and not self._awaits_held_mutex(waiting[0]) and self._admit(*waiting[0][:2]):
                    waiting.popleft()
                    moved = True
                if not waiting:
                    del self._held[pipe]
        if S in self._held:
            raise self.deadlock()

    def _awaits_held_mutex(self, head: _Held) -> bool:
        """A pipe cannot acquire a mutex while an earlier use of it is held back on another pipe."""
        acquire = head.command
        if type(acquire) is not AcquireMutex:
            return False
        others = (waiting for pipe, waiting in self._held.items() if pipe != acquire.pipe)
        earlier = (held.command for waiting in others for held in takewhile(lambda h: h.number < head.number, waiting))
        return any(isinstance(use, AcquireMutex | ReleaseMutex) and use.mutex == acquire.mutex for use in earlier)

    def _admit(self, command: Command, operands: tuple[Any, ...]) -> bool:
        """Records a command, unless it waits for a flag that is not set."""
        if type(command) is WaitFlag:
            sets = self._raised[command.source, command.pipe, command.event]
            if not sets:
                return False
            del sets[0]
        elif type(command) is SetFlag:
            sets = self._raised[command.pipe, command.target, command.event]
            if sets and command.target not in self._held:
                is_spaced = self._allows_spaced_sets and len(sets) == 1 and self._has_work_since(sets[0])
                self.findings.append(flags_and_mutexes.set_twice(self.pipes, sets[-1], command, is_spaced=is_spaced))
            sets.append(command)
        elif operands:
            self.operands += operands
        elif type(command) is CoreSignal:
            self._unanswered[command.channel] += 1
        elif type(command) is CoreWait:
            if command.pipe != S and self._unanswered[command.channel] < 1:
                return False
            self._unanswered[command.channel] -= 1
        self.commands.append(command)
        return True

    def _has_work_since(self, earlier: Command) -> bool:
        since = takewhile(lambda command: command is not earlier, reversed(self.commands))
        return any(isinstance(command, Copy | Call) and command.pipe == earlier.pipe for command in since)

    @property
    def is_stuck(self) -> bool:
        return bool(self._held)

    def held_commands(self) -> list[Command]:
        return [held.command for waiting in self._held.values() for held in waiting]

    def deadlock(self) -> KernelError:
        blocked = {pipe: [(held.number, held.command) for held in waiting] for pipe, waiting in self._held.items()}
        return flags_and_mutexes.deadlock(self.pipes, self.commands, blocked)

    def leftovers(self) -> list[Finding]:
        return [
            *flags_and_mutexes.flags_left_set(self.pipes, (each for sets in self._raised.values() for each in sets))
        ]
