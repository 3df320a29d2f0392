"""Runs only a few trips of a long loop in Python, and repeats their commands for the others.

The loop's variable is a `PerTrip` number. Once the commands repeat, one more period of trips runs. If it leaves the
core and all that the function can reach as it found them, apart from the numbers that grow with the loop, then by
induction so would each later period, for as long as those numbers would give the same answers. The commands are
exactly those of running every trip.
"""

from __future__ import annotations

import dis
import math
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import lru_cache
from itertools import dropwhile, takewhile
from types import CodeType, FrameType
from typing import Any, NamedTuple

from perfmodel.engine.record.core import Core
from perfmodel.engine.record.kernel_state import KernelState
from perfmodel.engine.record.per_core import PerCore
from perfmodel.engine.record.per_trip import Horizon, value_and_stride

FEWEST_TRIPS = 16
FEWEST_SAVED_COMMANDS = 400
"""Comparing two states takes about as long as issuing this many."""
_LONGEST_SEARCH = 12
"""Trips in which the commands must repeat."""
_MOST_FAILURES = 2
"""For each loop in the source. It then runs as it is written."""
_HIDE_STATE = ("YIELD_VALUE", "LIST_APPEND", "SET_ADD", "MAP_ADD")
"""These change a caller's variables, or a comprehension's result, which no variable holds."""


class ForLoop(NamedTuple):
    """A running `for` statement over a range. Its start may differ between cores."""

    frame: FrameType
    start: Any
    step: int
    trips: int

    def variable(self, trip: int, horizon: Horizon) -> Any:
        return self.start + horizon.number(trip * self.step, self.step)


@lru_cache(maxsize=1024)
def starts_plain_loop(code: CodeType, call: int) -> bool:
    """Whether a `for` takes the result of the call at this offset, and keeps all its state in variables."""
    instructions = (each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG")
    following = dropwhile(lambda each: each.offset <= call, instructions)
    if next(following).opname != "GET_ITER" or (head := next(following)).opname != "FOR_ITER":
        return False
    return not any(each.opname in _HIDE_STATE for each in takewhile(lambda each: each.offset < head.argval, following))


class TripRepeater:
    """For one group of cores in lockstep. It follows one loop at a time, so the loops inside that one run in full.

    `unchanging` gives the parts of the core that only a read of a value changes. `check_outside` raises an exception
    if the kernel has changed anything outside itself.
    """

    def __init__(self, core: Core, unchanging: Callable[[], Iterable[object]], check_outside: Callable[[], None]):
        self._core, self._unchanging, self._check_outside = core, unchanging, check_outside
        self._horizon: Horizon | None = None
        self._failures: Counter[tuple[CodeType, int]] = Counter()
        self.has_tried = False

    def close_horizon(self) -> None:
        if self._horizon:
            self._horizon.close()

    def is_worth_trying(self, frame: FrameType, trips: int) -> bool:
        """For a range that this frame is making."""
        is_free = self._horizon is None and self._core.tracing is None
        return is_free and trips >= FEWEST_TRIPS and self._failures[frame.f_code, frame.f_lasti] < _MOST_FAILURES

    def values(self, loop: ForLoop) -> Iterator[Any]:
        """Those of the loop's variable, for the trips that have to run."""
        self.has_tried = True
        return self._values(loop, (loop.frame.f_code, loop.frame.f_lasti))

    def _values(self, loop: ForLoop, place: tuple[CodeType, int]) -> Iterator[Any]:
        done = 0
        while loop.trips - done >= FEWEST_TRIPS and self._failures[place] < _MOST_FAILURES:
            self._horizon = horizon = Horizon(0, of_kernel=True)
            self._failures[place] += 1
            try:
                done, period = yield from self._find_period(loop, horizon, done)
                if period:
                    done, repeats = yield from self._repeat_period(loop, horizon, done, period)
                    self._failures[place] -= repeats > 0
            finally:
                horizon.close()
                self._horizon = None
        for trip in range(done, loop.trips):
            yield loop.start + trip * loop.step

    def _find_period(self, loop: ForLoop, horizon: Horizon, done: int) -> Generator[Any, None, tuple[int, int]]:
        """Returns the trips done, and the period that is likely. That is 0 if there is none, or too little to gain."""
        commands, last_seen = self._core.stream.commands, dict[object, int]()
        for trip in range(done, min(done + _LONGEST_SEARCH, loop.trips)):
            horizon.trips, horizon.period, first = loop.trips, 1, len(commands)
            yield loop.variable(trip, horizon)
            issued, done = tuple(commands[first:]), trip + 1
            if issued in last_seen and horizon.trips > 1:
                period = math.lcm(trip - last_seen[issued], horizon.period)
                saved = (loop.trips - done - period) // period * period
                return done, period * (saved > 0 and saved * len(issued) >= FEWEST_SAVED_COMMANDS)
            last_seen[issued] = trip
        return done, 0

    def _repeat_period(
        self, loop: ForLoop, horizon: Horizon, done: int, period: int
    ) -> Generator[Any, None, tuple[int, int]]:
        """Runs one period and repeats it as often as is certain to be right. Returns the trips done and the repeats."""
        stream, before = self._core.stream, self._state(loop, horizon, done)
        first_command, first_operand, issued_before = len(stream.commands), len(stream.operands), stream.issued
        horizon.trips, horizon.period = loop.trips - done - period + 1, 1
        for trip in range(done, done + period):
            yield loop.variable(trip, horizon)
        done, issued, commands = done + period, stream.issued - issued_before, stream.commands[first_command:]
        room = self._core.setup.max_commands - stream.issued
        repeats = min((horizon.trips - 1) // period, room // max(issued, 1))
        # Some calls look back at earlier commands, so those must be as they will be in later periods too.
        follows_itself = commands == stream.commands[max(first_command - len(commands), 0) : first_command]
        if not repeats or period % horizon.period or not follows_itself:
            return done, 0
        if not (after := self._state(loop, horizon, done)).repeats(before):
            return done, 0

        operands = [_value_and_stride(each, horizon) for each in stream.operands[first_operand:]]
        stream.operands[first_operand:] = [
            value + stride * trips if stride else value
            for trips in range(0, repeats * period + 1, period)
            for value, stride in operands
        ]
        stream.commands += commands * repeats
        stream.issued += issued * repeats
        for number in after.growing.values():
            number.value += number.stride * repeats * period
        return done + repeats * period, repeats

    def _state(self, loop: ForLoop, horizon: Horizon, done: int) -> KernelState:
        self._check_outside()
        return KernelState((dict(loop.frame.f_locals), self._core), horizon, done, (self, *self._unchanging()))


def _value_and_stride(operand: Any, horizon: Horizon) -> tuple[Any, int]:
    if type(operand) is not PerCore:
        return value_and_stride(operand, horizon)
    by_core, offset = operand.parts()
    value, stride = value_and_stride(offset, horizon)
    return by_core + value, stride
