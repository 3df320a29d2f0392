"""Takes the failed trips out of a core's polls. Their number is arbitrary, and must not show in the time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from perfmodel.engine.checks.scalar_cache import FLUSH
from perfmodel.engine.record.polling import LONGEST_TRIP
from perfmodel.engine.record.polls import Look, LoopAt
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import Finding
from perfmodel.model.program import (
    AcquireMutex,
    Barrier,
    CacheFlush,
    Call,
    Command,
    Copy,
    GlobalArray,
    ReleaseMutex,
    ScalarAccess,
    SetFlag,
    TakeSlot,
    WaitFlag,
)


class Spins:
    """The trips of one core's polls. A trip runs from a read of a flag up to the next read of it by the same line."""

    def __init__(
        self,
        commands: Sequence[Command],
        columns: Sequence[int],
        operands: Array,
        looks: Sequence[Look],
        spun_at: set[str],
    ) -> None:
        self._commands, self._columns, self._operands, self._looks = commands, columns, operands, looks
        self._spun_at = spun_at
        self._fetches = {commands[look.fetch] for look in looks}
        self._failed = list(self._failed_trips())

    def _failed_trips(self) -> Iterator[range]:
        following: dict[int, int] = {}
        latest: dict[object, int] = {}
        for look in reversed(self._looks):
            key = self._commands[look.read].site, look.span
            following[look.read], latest[key] = latest.get(key, len(self._commands) + LONGEST_TRIP + 1), look.read
        end = 0
        for look in self._looks:
            trip = range(look.read, following[look.read])
            if look.read >= end and len(trip) <= LONGEST_TRIP and self._only_waits(trip):
                end = trip.stop
                yield trip

    def _only_waits(self, trip: range) -> bool:
        """Whether the commands can go: they belong to the loop, and leave GM and the pipes' flags as they were."""
        commands, body = self._commands, self._commands[trip.start : trip.stop]
        around = {*commands[max(trip.start - len(trip), 0) : trip.start], *commands[trip.stop : trip.stop + len(trip)]}
        flags: Counter[object] = Counter()
        for command in body:
            if isinstance(command, SetFlag | WaitFlag):
                flags[command.flag] += 1 if type(command) is SetFlag else -1
            if not self._can_go(command, has_spun=body[0].site in self._spun_at):
                return False
            if command not in around and type(command) is not CacheFlush and command.site != body[0].site:
                return False
        return not any(flags.values())

    def _can_go(self, command: Command, *, has_spun: bool) -> bool:
        if isinstance(command, Copy | ScalarAccess):
            return command.array is None or command in self._fetches
        if type(command) is Call:
            return has_spun and not command.binding.trace.indexed
        return isinstance(command, SetFlag | WaitFlag | AcquireMutex | ReleaseMutex | TakeSlot | Barrier | CacheFlush)

    def _flushed(self, index: int) -> tuple[Command, int]:
        flush = self._commands[index]
        assert type(flush) is CacheFlush
        return flush, 0 if flush.array is None else int(self._operands[self._columns[index]])

    def _flushes_in(self, trip: range) -> list[int]:
        return [index for index in trip if type(self._commands[index]) is CacheFlush]

    def dropped(self, kept_atomics: set[int]) -> set[int]:
        """The indices of the commands to leave out. A row of trips keeps each flush once, as later code may need it."""
        dropped, flushed, end = set[int](), set[tuple[Command, int]](), 0
        for trip in (trip for trip in self._failed if kept_atomics.isdisjoint(trip)):
            flushed, end = flushed if trip.start == end else set(), trip.stop
            dropped.update(trip)
            for index in self._flushes_in(trip):
                if self._flushed(index) not in flushed:
                    flushed.add(self._flushed(index))
                    dropped.remove(index)
        return dropped

    def missing_flushes(self, arrays: Sequence[GlobalArray], line_bytes: int, loop_at: LoopAt) -> Iterator[Finding]:
        """For the lines that poll through the data cache and do not flush the flag each time round."""
        trips, reported = {index: trip for trip in self._failed for index in trip}, set()
        for look in self._looks:
            read = self._commands[look.read]
            assert type(read) is ScalarAccess
            if read.array is None or read.bypasses_cache or read.site in reported:
                continue
            loop, array = loop_at(read.site), arrays[read.array]
            lines = set()
            for flush, offset in map(self._flushed, self._flushes_in(trips.get(look.read, range(0)))):
                assert type(flush) is CacheFlush
                lines.add((look.span[0] if flush.array is None else arrays[flush.array].base + offset) // line_bytes)
            is_unflushed = look.read in trips and look.span[0] // line_bytes not in lines
            if is_unflushed or read.repeats > read.size or (loop and not loop.may_flush):
                reported.add(read.site)
                message = (
                    f"{read.name} polls element {(look.span[0] - array.base) // array.dtype.size:,} of '{array.name}' "
                    f"in the core's data cache, which never learns of another core's store; "
                    f"call {FLUSH} on it in the loop"
                )
                yield Finding("missing_flush", message, (read.site,))
