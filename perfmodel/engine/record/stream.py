"""One core's commands, kept in an order in which its pipes can really run them."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from typing import Any, NamedTuple

from perfmodel.model.errors import Finding, KernelError, fault
from perfmodel.model.pipes import ALL_PIPES, Pipe, S
from perfmodel.model.program import Command, SetFlag, WaitFlag

Flag = tuple[int, int, int]
"""Setting pipe, waiting pipe and event id."""


def flag_of(command: SetFlag | WaitFlag) -> Flag:
    if type(command) is SetFlag:
        return command.pipe, command.target, command.event
    assert isinstance(command, WaitFlag)
    return command.source, command.pipe, command.event


class _Held(NamedTuple):
    command: Command
    operands: tuple[Any, ...]
    number: int
    """Its place in program order."""


class Stream:
    """Program order, except that a pipe whose wait comes before its set is held until that set is issued."""

    def __init__(self, limit: int, pipes: Sequence[Pipe]) -> None:
        self._names = [pipe.name for pipe in pipes]
        self.commands: list[Command] = []
        self.operands: list[Any] = []
        self.findings: list[Finding] = []
        self.raised: dict[Flag, list[SetFlag]] = defaultdict(list)
        """Sets that no wait has taken yet."""
        self.issued, self._limit = 0, limit
        self._held: dict[int, deque[_Held]] = {}

    def describe_flag(self, flag: Flag) -> str:
        return f"flag {self._names[flag[0]]}_{self._names[flag[1]]} id {flag[2]}"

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
        if self._held or not self._admit(command, operands):
            self._hold_or_release(command, operands)

    def _hold_or_release(self, command: Command, operands: tuple[Any, ...]) -> None:
        if command.pipe == ALL_PIPES:
            raise self.deadlock()
        self._held.setdefault(command.pipe, deque()).append(_Held(command, operands, self.issued))
        moved = True
        while moved:
            moved = False
            for pipe, waiting in list(self._held.items()):
                while waiting and self._admit(waiting[0].command, waiting[0].operands):
                    waiting.popleft()
                    moved = True
                if not waiting:
                    del self._held[pipe]
        if S in self._held:
            raise self.deadlock()

    def _admit(self, command: Command, operands: tuple[Any, ...]) -> bool:
        if type(command) is WaitFlag:
            sets = self.raised[command.source, command.pipe, command.event]
            if not sets:
                return False
            del sets[0]
        elif type(command) is SetFlag:
            sets = self.raised[command.pipe, command.target, command.event]
            if sets and command.target not in self._held:
                self._report_second_set(sets[-1], command)
            sets.append(command)
        elif operands:
            self.operands += operands
        self.commands.append(command)
        return True

    def _report_second_set(self, first: SetFlag, second: SetFlag) -> None:
        queued = first.slot is not None or second.slot is not None
        fix = "a queue uses this id: take one from alloc_event_id" if queued else "wait for it, or use another id"
        message = f"{self.describe_flag(flag_of(second))} is set again before any wait, which is undefined; {fix}"
        self.findings.append(Finding("queue_misuse", message, tuple(dict.fromkeys((first.site, second.site)))))

    @property
    def is_stuck(self) -> bool:
        return bool(self._held)

    def held_commands(self) -> list[Command]:
        return [held.command for waiting in self._held.values() for held in waiting]

    def deadlock(self) -> KernelError:
        issued = [*self.commands, *self.held_commands()]
        counts = Counter((type(c), flag_of(c)) for c in issued if isinstance(c, SetFlag | WaitFlag))
        heads = sorted((waiting[0] for waiting in self._held.values()), key=lambda held: held.number)
        waits = [held.command for held in heads if isinstance(held.command, WaitFlag)]
        reasons = []
        for wait, head in zip(waits, heads, strict=True):
            flag = flag_of(wait)
            behind = self._held.get(wait.source, ())
            stuck = next((h for h in behind if type(h.command) is SetFlag and flag_of(h.command) == flag), None)
            cause = f"the set is stuck on {self._names[wait.source]}" if stuck else "add the missing set_flag"
            if stuck and stuck.number > head.number:
                cause += " and comes only after this wait; prime the flag with a set_flag before it"
            reasons.append(
                f"{self._names[wait.pipe]} waits in {wait.name} for {self.describe_flag(flag)} "
                f"({counts[SetFlag, flag]} set, {counts[WaitFlag, flag]} waited for; {cause})"
            )
        return fault("deadlock", "; ".join(reasons), *(wait.site for wait in waits))
