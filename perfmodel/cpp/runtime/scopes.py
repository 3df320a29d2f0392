"""Plays the body of a vector scope as a vector function of the kernel language."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from perfmodel.ascendc.model_trips import FEWEST_TRIPS, ModelTrip, TripBefore, may_skip
from perfmodel.ascendc.reg.loops import enter_loop, leave_loop, trip_count
from perfmodel.ascendc.reg.registers import DEEPEST_LOOPS
from perfmodel.ascendc.tracing import Tracing, tracing
from perfmodel.cpp.runtime.calls import Calls
from perfmodel.cpp.runtime.played_core import played_core
from perfmodel.cpp.runtime.scope_logs import EvenTrips, LoggedLoop, ScopeLog
from perfmodel.cpp.runtime.scope_registers import ScopeRegisters
from perfmodel.engine.record.values import Unknown
from perfmodel.engine.record.vector_recorder import Parameter
from perfmodel.model.vector.ir import LoopForm

_numbers = itertools.count()


def _depth(steps: Any) -> int:
    """Of the loops that nest in their first trips."""
    return max((1 + _depth(step.trips[0]) for step in steps if type(step) is LoggedLoop), default=0)


class ScopeBody:
    """It is called with the scope's pointers and then its scalars."""

    def __init__(self, name: str, calls: Calls, body: bytes, *, in_library: bool) -> None:
        # Outside the library it passes for the user's own function, so that its instructions get their lines.
        self.__name__, self.__module__ = name, __name__ if in_library else "compiled_kernel"
        self._calls, self._body, self._number = calls, body, next(_numbers)
        self.pointers, self.scalars = memoryview(body).cast("q")[-2:].tolist()
        self.log = ScopeLog(calls)
        self.is_unfinished = False
        """It is only the start of a scope, so an unaligned store may still be open."""
        self.texts: list[Any] = []
        """What it printed as it was traced."""

    def __fingerprint__(self) -> tuple[tuple[Any, ...], bool]:
        return (self._number,), False

    def __call__(self, *arguments: Any) -> None:
        core = played_core()
        tensors, core.tensors = core.tensors, [None, *arguments[: self.pointers]]
        core.scope_scalars, core.registers = arguments[self.pointers :], ScopeRegisters()
        printed, core.printed = core.printed, []
        try:
            self._play(self.log.steps(memoryview(self._body).cast("q")[:-2], np.frombuffer(self._body, np.int64)[:-2]))
            if self.is_unfinished:
                tracing().carried.clear()
        finally:
            tracing().is_spoilt |= core.registers.lacks_some
            core.tensors, core.registers = tensors, ScopeRegisters()
            self.texts, core.printed = core.printed, printed

    def printed(self, arguments: Sequence[Any]) -> list[Any]:
        """What one call prints. The body is played only when it is traced, and later calls bring other scalars."""
        texts = (text.evaluate(arguments) if type(text) is Parameter else text for text in self.texts)
        return [text for text in texts if type(text) is not Unknown]

    def _play(self, steps: list[Any]) -> None:
        for step in steps:
            if type(step) is LoggedLoop:
                self._play_loop(step)
            else:
                step[0](*step[1])

    def _play_loop(self, loop: LoggedLoop) -> None:
        # The last pass through the top of a loop only finds that it is over.
        parts = loop.trips if loop.trips[-1] else loop.trips[:-1]
        if _depth([loop]) > DEEPEST_LOOPS:
            for part in parts:
                for trip in map(self.log.steps, part.rows.tolist()) if isinstance(part, EvenTrips) else [part]:
                    self._play(trip)
            return
        recorder, from_line = tracing(), self._calls.caller(loop.word)
        factor, is_constant = self._calls.loop_form(loop.word)
        from_line(trip_count, sum(len(part.rows) if isinstance(part, EvenTrips) else 1 for part in parts))
        from_line(enter_loop, recorder, LoopForm(factor, bool(is_constant)))
        site = from_line(_site, recorder)
        for part, following in itertools.zip_longest(parts, parts[1:]):
            if isinstance(part, EvenTrips):
                continue
            recorder.next_trip(site)
            before = TripBefore(recorder) if isinstance(following, EvenTrips) else None
            self._play(part)
            if before and isinstance(following, EvenTrips):
                self._play_even_trips(recorder, loop.word, site, following, before)
        leave_loop(recorder)

    def _play_even_trips(self, recorder: Tracing, word: int, site: str, even: EvenTrips, before: TripBefore) -> None:
        (rows, strides), done = even, 0
        while (left := len(rows) - done) > 0:
            model, may_follow = None, left >= FEWEST_TRIPS and may_skip(recorder, word)
            recorder.next_trip(site)
            if may_follow and before.is_worth_following(recorder, left):
                model = ModelTrip(recorder, word, before, left)
                self._play(self.log.steps(list(map(model.horizon.number, rows[done].tolist(), strides))))
                done += (times := model.end())
                played_core().registers.pass_over(times)
                recorder.next_trip(site)
            before = TripBefore(recorder) if may_follow else before
            self._play(self.log.steps(rows[done].tolist(), rows[done]))
            done += 1
            if model:
                model.check()


def _site(recorder: Tracing) -> str:
    return recorder.site()
