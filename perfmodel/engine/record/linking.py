"""Rewrites recorded programs so that all that orders their cores is signals and waits with numbered handovers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from perfmodel.engine.record.core import Setup
from perfmodel.engine.record.exchange import ExchangeLog, Issued
from perfmodel.engine.record.polls import Look, LoopAt, Moment, Moments, find_polls, operand_columns
from perfmodel.engine.record.recording import Recording
from perfmodel.engine.record.spins import Spins
from perfmodel.model.errors import on_cores
from perfmodel.model.handovers import CoreSignal, CoreWait, Means
from perfmodel.model.pipes import S
from perfmodel.model.program import CacheFlush, Command, Copy, GlobalArray, Program, ScalarAccess, SyncAll


@dataclass
class _Edits:
    """The changes to one core's commands, by their indices."""

    program: Program
    row: int
    dropped: set[int] = field(default_factory=set)
    changed: dict[int, Command] = field(default_factory=dict)
    before: dict[int, list[Command]] = field(default_factory=lambda: defaultdict(list))
    after: dict[int, list[Command]] = field(default_factory=lambda: defaultdict(list))

    def key(self) -> Hashable:
        inserted = (frozenset((at, *own) for at, own in each.items()) for each in (self.before, self.after))
        return self.program, frozenset(self.dropped), frozenset(self.changed.items()), *inserted

    def commands(self) -> Iterator[Command]:
        for index, command in enumerate(self.program.commands):
            if index not in self.dropped:
                yield from self.at(index, command)

    def at(self, index: int, command: Command) -> list[Command]:
        return [*self.before.get(index, ()), self.changed.get(index, command), *self.after.get(index, ())]


def link_cores(
    recording: Recording, log: ExchangeLog, setup: Setup, arrays: Sequence[GlobalArray], loop_at: LoopAt | None
) -> None:
    """`loop_at` is None if the kernel has no waiting loop."""
    if not (loop_at or log.spun_at or log.turns or log.follows_atomics or recording.is_stopped):
        return
    loop_at, moments, line_bytes = loop_at or (lambda site: None), Moments(log), setup.device.scalar.cache_line_bytes
    looks = find_polls(recording.programs, arrays, log, moments, loop_at)
    linker = _Linker(recording.programs, arrays, line_bytes, log, moments)
    for core, own in looks.items():
        if own:
            findings = linker.drop_spins(core, own).missing_flushes(arrays, line_bytes, loop_at)
            recording.findings[:0] = [on_cores(finding, [core]) for finding in findings]
    recording.programs = linker.linked(looks)


class _Linker:
    def __init__(
        self,
        programs: Sequence[Program],
        arrays: Sequence[GlobalArray],
        line_bytes: int,
        log: ExchangeLog,
        moments: Moments,
    ) -> None:
        self._arrays, self._line_bytes, self._log, self._moments = arrays, line_bytes, log, moments
        self._columns = {program: operand_columns(program) for program in programs}
        self._edits = {core: _Edits(p, row) for p in programs for row, core in enumerate(p.cores)}

    def drop_spins(self, core: int, looks: Sequence[Look]) -> Spins:
        edits = self._edits[core]
        commands, operands = edits.program.commands, edits.program.operands[edits.row]
        spins = Spins(commands, self._columns[edits.program], operands, looks, self._log.spun_at)
        atomics = {look.read for look in looks if getattr(commands[look.read], "atomic", None)}
        edits.dropped = spins.dropped({index for index in atomics if (core, index) not in self._log.idle_atomics})
        for fetch in {look.fetch for look in looks}:
            command = commands[fetch]
            assert isinstance(command, Copy | ScalarAccess)
            edits.changed[fetch] = command._replace(is_poll=True)
        return spins

    def linked(self, looks: dict[int, list[Look]]) -> list[Program]:
        sightings = [((core, look.read), store) for core, own in looks.items() for look in own for store in look.seen]
        sightings = sorted({*sightings, *self._log.follows_atomics})
        completions: dict[Hashable, Moment] = {store: self._moments.of_run(*store) for _, store in sightings}
        stores = list(dict.fromkeys(store for _, store in sightings))
        for issued, turn in self._log.turns.items():
            if type(self._command(issued)) is CoreSignal:
                completions[turn] = self._moments.of_run(*issued)
        numbers = {key: number for number, key in enumerate(sorted(completions, key=completions.__getitem__))}
        self._number_calls(numbers)
        self._add_waits(sightings, numbers)
        for store in stores:
            self._add_signals(store, numbers[store])
        alike: dict[Hashable, list[_Edits]] = defaultdict(list)
        for edits in self._edits.values():
            alike[edits.key()].append(edits)
        return [self._program(group) for group in alike.values()]

    def _command(self, issued: Issued) -> Command:
        return self._edits[issued[0]].program.commands[issued[1]]

    def _number_calls(self, numbers: dict[Hashable, int]) -> None:
        """A core's program ends at a call that was never carried out, since the core got no further."""
        calls = {
            program: [(index, c) for index, c in enumerate(program.commands) if isinstance(c, CoreSignal | CoreWait)]
            for program in self._columns
        }
        for core, edits in self._edits.items():
            for index, command in calls[edits.program]:
                if (core, index) not in self._log.turns:
                    edits.dropped.update(range(index, len(edits.program.commands)))
                    break
                if (turn := self._log.turns[core, index]) is None:
                    edits.dropped.add(index)
                else:
                    edits.changed[index] = command._replace(handover=numbers[turn])

    def _add_waits(self, sightings: list[tuple[Issued, Issued]], numbers: dict[Hashable, int]) -> None:
        """A core waits for each store once, at the first read that saw it or, if that is dropped, at the next.

        An atomic operation comes before its wait, since it could just as well have come before that store.
        """
        known: set[tuple[int, Issued]] = set()
        kept: Issued = (-1, 0)
        for (core, index), store in sightings:
            if (core, store) not in known:
                known.add((core, store))
                edits, read = self._edits[core], self._command((core, index))
                assert type(read) is ScalarAccess
                index, commands = max(kept, (core, index))[1], edits.program.commands
                while index < len(commands) and (index in edits.dropped or type(commands[index]) is CacheFlush):
                    index += 1
                kept = core, index
                wait = CoreWait(S, read.site, read.name, None, numbers[store], read.array is None)
                (edits.after if read.atomic else edits.before)[index].append(wait)

    def _add_signals(self, store: Issued, number: int) -> None:
        edits, index, command = self._edits[store[0]], store[1], self._command(store)

        def add(at: int, means: Means) -> None:
            edits.after[at].append(CoreSignal(command.pipe, command.site, command.name, means, None, number))

        if type(command) is not ScalarAccess:
            add(index, Means.COPY)
        elif command.atomic:
            add(index, Means.ATOMIC)
        else:
            add(index, Means.SCALAR_STORE)
            if not command.bypasses_cache and (flush := self._flush_of(edits, index, number)):
                add(flush, Means.FLUSH)

    def _flush_of(self, edits: _Edits, store: int, number: int) -> int | None:
        """The flush that sends a flag on its way. None if the core first waits for what may depend on that flag."""
        program, line = edits.program, self._line_of(edits, store)
        for index in range(store + 1, len(program.commands)):
            command = program.commands[index]
            waits = (each for each in edits.at(index, command) if type(each) is CoreWait)
            if type(command) is SyncAll or any(wait.handover >= number for wait in waits):
                break
            if (
                type(command) is CacheFlush
                and index not in edits.dropped
                and self._line_of(edits, index) in (None, line)
            ):
                return index
        return None

    def _line_of(self, edits: _Edits, index: int) -> int | None:
        command = edits.program.commands[index]
        assert isinstance(command, ScalarAccess | CacheFlush)
        if command.array is None:
            return None
        offset = int(edits.program.operands[edits.row, self._columns[edits.program][index]])
        return (self._arrays[command.array].base + offset) // self._line_bytes

    def _program(self, group: list[_Edits]) -> Program:
        program, rows = group[0].program, [edits.row for edits in group]
        kept = np.ones(len(program.commands), bool)
        kept[list(group[0].dropped)] = False
        operands = np.ascontiguousarray(program.operands[rows][:, np.repeat(kept, np.diff(self._columns[program]))])
        cores = [program.cores[row] for row in rows]
        return replace(program, cores=cores, commands=list(group[0].commands()), operands=operands)
