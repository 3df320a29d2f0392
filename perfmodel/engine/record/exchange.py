"""Decides when the commands that cores have issued run on real bytes, so that cores can wait for each other.

A core's commands run as late as possible: when it needs a value, or when another core needs them. A core that spins on
a flag is put to sleep, and the others' stores to that flag are then made one at a time. So a poll ends on the first
store that satisfies it, and not on a later one.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from perfmodel.engine.checks.order import order_of
from perfmodel.engine.record.channels import Channels, Turn
from perfmodel.engine.record.core import Setup
from perfmodel.engine.record.polling import does_work
from perfmodel.engine.record.scalar_atomics import apply_atomic, orders_cores
from perfmodel.engine.record.stream import Stream
from perfmodel.engine.record.values import Unknown
from perfmodel.engine.record.waiting_loops import WaitingLoop
from perfmodel.engine.replay.global_memory import GlobalMemory
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import KernelError, fault
from perfmodel.model.handovers import CoreSignal, CoreWait
from perfmodel.model.intervals import Span, merged
from perfmodel.model.pipes import S
from perfmodel.model.program import Command, Copy, Program, ScalarAccess, SyncAll, operand_count

Issued = tuple[int, int]
"""A core, and the index of one of its commands."""

_FRUITLESS_SPINS = 500
"""Over all cores. After so many, with no store in between, loops that can only wait are taken to be stuck."""


class Participant(Protocol):
    """A core, or some cores that have issued the same commands."""

    @property
    def commands_run(self) -> int: ...

    @property
    def operands_run(self) -> int: ...

    @property
    def cores(self) -> list[int]: ...

    @property
    def stream(self) -> Stream: ...

    def operand_rows(self, first: int, count: int) -> Array: ...

    def run_commands(self, end: int) -> None:
        """Runs the commands from `commands_run` up to `end`, and moves both counts on."""

    def fail(self, error: KernelError) -> None: ...


@dataclass
class ExchangeLog:
    """What happened in which order. Each replay of some commands is one tick."""

    runs: list[tuple[Sequence[int], int]] = field(default_factory=list)
    """For each tick: the cores, and the index of the command after the last that ran."""
    reads: list[tuple[Sequence[int], int, int]] = field(default_factory=list)
    """Some cores, a command index, and how many ticks had passed when they made their scalar reads before it."""
    turns: dict[Issued, Turn | None] = field(default_factory=dict)
    """Of the signals and the waits that were carried out."""
    follows_atomics: list[tuple[Issued, Issued]] = field(default_factory=list)
    """An atomic operation whose result is used, and an earlier one of another core that the result comes from."""
    idle_atomics: set[Issued] = field(default_factory=set)
    """Those that changed nothing."""
    spun_at: set[str] = field(default_factory=set)
    """The lines of the reads in the trips that cores were put to sleep after."""


class _Sleeper(NamedTuple):
    watched: list[Span]
    site: str
    is_endless: bool


class Exchange:
    def __init__(self, setup: Setup, gm: GlobalMemory) -> None:
        self.participants: list[Participant] = []
        self.log = ExchangeLog()
        self.found: dict[int, Any] = {}
        """By core: what its last atomic operation found."""
        self._gm, self._cores = gm, setup.cores
        self._channels = Channels(gm, setup.device.sync.cross_core_counter)
        self._at_sync_all: set[int] = set()
        self._released: set[int] = set()
        self._sleepers: dict[Participant, _Sleeper] = {}
        self._woken: set[Participant] = set()
        """They go on watching until they run, so that two loops that wake each other cannot shut out the rest."""
        self._wakers: set[Participant] = set()
        """Those that have woken others in this round."""
        self._last_watched: dict[Participant, list[Span]] = {}
        self._fruitless_spins = 0
        self._last_atomics: dict[int, dict[int, int]] = {}
        """By address and core: the latest change that no later one has taken over the order of."""
        self._without_gates: dict[Participant, int] = {}
        """Where the search for a participant's next gate goes on."""

    def catch_up(self, own: Participant, end: int | None = None) -> bool:
        """Runs the pending commands. False means that other cores must run first; then ask again."""
        end = len(own.stream.commands) if end is None else end
        while own.commands_run < end:
            gate = min(self._next_gate(own), end)
            is_at_gate = gate == own.commands_run
            if is_at_gate and not self._pass_gate(own):
                return False
            index, woken = self._next_waking_store(own, gate + is_at_gate)
            if not is_at_gate and not self._woken.isdisjoint(woken):
                return False  # They have yet to look at the store before this one.
            self._run(own, index + 1, woken)
            if woken and own.commands_run < end:
                return False
        return True

    @property
    def has_sleepers(self) -> bool:
        return bool(self._sleepers)

    def was_idle(self, own: Participant) -> bool:
        """Whether its last command to run was an atomic operation that changed nothing."""
        return all((core, own.commands_run - 1) in self.log.idle_atomics for core in own.cores)

    def note_reads(self, own: Participant) -> None:
        """The scalar reads of GM that it has issued have now been made."""
        reads, ticks = self.log.reads, len(self.log.runs)
        if reads and reads[-1][0] is own.cores and reads[-1][2] == ticks:
            reads.pop()
        reads.append((own.cores, len(own.stream.commands), ticks))

    def put_to_sleep(self, own: Participant, trip: int, site: str, loop: WaitingLoop | None) -> bool:
        """For cores that spin, with `trip` commands each time round. False if they read nothing that can change."""
        commands = own.stream.commands
        first, reads = len(commands) - trip, commands[len(commands) - trip :]
        operand = len(own.stream.operands) - sum(map(operand_count, reads))
        accesses = self._accesses(own, first, len(commands), operand, stores=False)
        if not (watched := merged(span for _, spans in accesses for span in spans)):
            return False
        if self._last_watched.get(own) != watched:
            self._last_watched[own], self._fruitless_spins = watched, 0
        self._sleepers[own] = _Sleeper(watched, site, bool(loop and not loop.is_bounded and not does_work(reads)))
        self.log.spun_at |= {c.site for c in reads if type(c) is ScalarAccess and (c.atomic or not c.writes)}
        return True

    def may_run(self, own: Participant) -> bool:
        """Asked as its turn comes."""
        if own in self._woken:
            self._woken.remove(own)
            del self._sleepers[own]
        return own not in self._sleepers

    def end_round(self, *, has_run: bool, gives_up: bool) -> bool:
        """To be called when all have had a turn, of which any `has_run`. False if none can ever go on.

        With `gives_up`, as after a fault, even a loop that may end by itself counts as stuck when it has spun for long.
        """
        ticks = len(self.log.runs)
        for own in self.participants:
            if (gate := self._next_gate(own)) < len(own.stream.commands):
                while self.catch_up(own, gate + 1) and (gate := self._next_gate(own)) < len(own.stream.commands):
                    pass
            elif own not in self._wakers:
                index, woken = self._next_waking_store(own, gate, or_itself=True)
                if woken:
                    self._run(own, index + 1, woken)
        self._wakers.clear()
        if has_run or len(self.log.runs) > ticks or self._released or self._woken:
            return True
        # Nothing will change what they read, but their loops may end by themselves.
        is_stuck = self._fruitless_spins > _FRUITLESS_SPINS
        self._woken = {
            own for own, sleeper in self._sleepers.items() if not (is_stuck and (gives_up or sleeper.is_endless))
        }
        self._fruitless_spins += len(self._woken)
        return bool(self._woken)

    def deadlock_of(self, own: Participant) -> KernelError | None:
        """Once nothing can go on: what it waits for, unless that is a `sync_all`."""
        for overtaken in filter(None, map(_wait_that_a_signal_overtakes, self.participants)):
            message = (
                f"{overtaken.name} on one pipe may need a later signal that another pipe of the same core gives; "
                "that is not modelled, so give the signal before the wait"
            )
            return fault("unsupported", message, overtaken.site)
        if own in self._sleepers:
            message = (
                "polls a flag that no core sets to a value which ends the loop; the others have ended, or wait too"
            )
            return fault("deadlock", message, self._sleepers[own].site)
        for wait in own.stream.commands[own.commands_run : own.commands_run + 1]:
            if type(wait) is CoreWait:
                return self._channels.deadlock(wait, own.cores)
        return None

    def _next_gate(self, own: Participant) -> int:
        """The index of the next command that concerns other cores, or else of the end."""
        commands, index = own.stream.commands, max(self._without_gates.get(own, 0), own.commands_run)
        while index < len(commands) and not _is_gate(commands[index]):
            index += 1
        self._without_gates[own] = index
        return index

    def _pass_gate(self, own: Participant) -> bool:
        index, cores = own.commands_run, own.cores
        gate = own.stream.commands[index]
        if type(gate) is SyncAll:
            return self._pass_sync_all(cores)
        if type(gate) is CoreWait and not self._channels.can_pass(gate, cores[0]):
            return False
        try:
            if type(gate) is CoreWait:
                self.log.turns |= {(core, index): self._channels.wait(gate, core) for core in cores}
            elif type(gate) is CoreSignal:
                self.log.turns |= {(core, index): self._channels.signal(gate, core) for core in cores}
            elif type(gate) is ScalarAccess:
                for core, operands in zip(cores, own.operand_rows(own.operands_run, 3).tolist(), strict=True):
                    self._carry_out(gate, (core, index), operands)
        except KernelError as error:
            own.fail(error)
        return True

    def _pass_sync_all(self, cores: Sequence[int]) -> bool:
        if cores[0] not in self._released:
            self._at_sync_all.update(cores)
            if len(self._at_sync_all) < self._cores:
                return False
            self._released, self._at_sync_all = self._at_sync_all, set()
            self._last_atomics.clear()
        self._released.difference_update(cores)
        return True

    def _carry_out(self, access: ScalarAccess, issued: Issued, operands: list[int]) -> None:
        assert access.array is not None
        address, core = self._gm.arrays[access.array].base + operands[0], issued[0]
        done = apply_atomic(self._gm, access, operands) if self._gm.has_data else (Unknown(access.site), True)
        self.found[core], has_changed = done
        if has_changed:
            self._fruitless_spins = 0
        else:
            self.log.idle_atomics.add(issued)
        if orders_cores(access):
            earlier = self._last_atomics.setdefault(address, {})
            if access.is_heeded:
                self.log.follows_atomics += [(issued, other) for other in earlier.items() if other[0] != core]
            if access.is_heeded and has_changed:
                earlier.clear()
            if has_changed:
                earlier[core] = issued[1]

    def _run(self, own: Participant, end: int, woken: list[Participant]) -> None:
        if woken or (self._fruitless_spins and does_work(own.stream.commands[own.commands_run : end])):
            self._fruitless_spins = 0
        own.run_commands(end)
        self.log.runs.append((own.cores, end))
        if woken:
            self._woken.update(woken)
            self._wakers.add(own)

    def _next_waking_store(
        self, own: Participant, end: int, *, or_itself: bool = False
    ) -> tuple[int, list[Participant]]:
        """The first store before `end` that sleepers watch, and those sleepers; or else the last command, and none."""
        stores = self._accesses(own, own.commands_run, end, own.operands_run, stores=True) if self._sleepers else ()
        for index, spans in stores:
            woken = [
                other
                for other, sleeper in self._sleepers.items()
                if (other is not own or or_itself)
                and any(low < last and first < high for low, high in spans for first, last in sleeper.watched)
            ]
            if woken and any((core, index) not in self.log.idle_atomics for core in own.cores):
                return index, woken
        return end - 1, []

    def _accesses(
        self, own: Participant, first: int, end: int, operand: int, *, stores: bool
    ) -> Iterator[tuple[int, list[Span]]]:
        """The stores or the reads of writable arrays among some commands, each with its extent on every core."""
        for index in range(first, end):
            command = own.stream.commands[index]
            if isinstance(command, Copy | ScalarAccess) and command.array is not None:
                array = self._gm.arrays[command.array]
                writes, size = _direction_and_extent(command)
                if array.writable and (writes == stores or (type(command) is ScalarAccess and command.atomic)):
                    starts = (own.operand_rows(operand, 1)[:, 0] + array.base).tolist()
                    yield index, merged((start, start + size) for start in starts)
            operand += operand_count(command)


def _wait_that_a_signal_overtakes(own: Participant) -> CoreWait | None:
    """The wait that some cores are stuck at, if the device would let one of their later signals go ahead of it."""
    commands, at, pipes = own.stream.commands, own.commands_run, own.stream.pipes
    if at == len(commands) or type(wait := commands[at]) is not CoreWait or wait.pipe == S:
        return None
    clocks = order_of(Program(own.cores, commands, own.operand_rows(0, 0), pipes), auto_sync=True).clocks
    waits = len(pipes) + wait.pipe
    for index in range(at + 1, len(commands)):
        if clocks[index][waits] < clocks[at][waits] and type(commands[index]) is CoreSignal:
            return wait
        if type(commands[index]) is CoreWait and commands[index].pipe == S:
            break
    return None


def _is_gate(command: Command) -> bool:
    if type(command) is ScalarAccess:
        return command.atomic is not None
    return type(command) is SyncAll or type(command) is CoreSignal or type(command) is CoreWait


def _direction_and_extent(command: Copy | ScalarAccess) -> tuple[bool, int]:
    if isinstance(command, Copy):
        return command.writes_gm, (command.bursts - 1) * command.gm_pitch + command.burst_bytes
    return command.writes, command.size
