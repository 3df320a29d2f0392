"""Plays the body of a vector scope as a vector function of the kernel language."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

from perfmodel.ascendc import reg
from perfmodel.ascendc.reg.registers import DEEPEST_LOOPS
from perfmodel.ascendc.reg.scalar_accesses import note_scalar_load, store_leading_bytes
from perfmodel.ascendc.tracing import tracing
from perfmodel.cpp.protocol import EVENT_BITS, Event, split_pointer
from perfmodel.cpp.runtime.call_arguments import scalar, scope_data, ub_pointer
from perfmodel.cpp.runtime.calls import Calls
from perfmodel.cpp.runtime.played_core import played_core
from perfmodel.engine.record.values import Unknown
from perfmodel.engine.record.vector_recorder import Parameter
from perfmodel.model.dtypes import UNSIGNED, uint8
from perfmodel.model.vector.ir import UNROLL_ANY

_EVENT_MASK = (1 << EVENT_BITS) - 1
_numbers = itertools.count()


class _Repeated(NamedTuple):
    word: int
    trips: list[list[Any]]


def _depth(steps: list[Any]) -> int:
    """Of the loops that nest in their first trips."""
    return max((1 + _depth(step.trips[0]) for step in steps if type(step) is _Repeated), default=0)


def _scalar_access(size: int, pointer: int, *stored: int) -> None:
    place, dtype = ub_pointer(uint8, pointer), UNSIGNED[1 << (size - 1).bit_length()]
    if stored:
        store_leading_bytes(place, dtype, scalar(dtype, scope_data(*stored)), size)
    else:
        note_scalar_load(place, size)


class ScopeBody:
    """It is called with the scope's pointers and then its scalars."""

    def __init__(self, name: str, calls: Calls, body: bytes, *, in_library: bool) -> None:
        # Outside the library it passes for the user's own function, so that its instructions get their lines.
        self.__name__, self.__module__ = name, __name__ if in_library else "compiled_kernel"
        self._calls, self._body, self._number = calls, body, next(_numbers)
        self.pointers, self.scalars = memoryview(body).cast("q")[-2:].tolist()
        self.uses_addresses = False
        """Whether it was found to hold bare addresses, whose meaning depends on the launch's buffers."""
        self.is_unfinished = False
        """It is only the start of a scope, so an unaligned store may still be open."""
        self.texts: list[Any] = []
        """What it printed as it was traced."""

    def __fingerprint__(self) -> tuple[tuple[Any, ...], bool]:
        return (self._number,), False

    def __call__(self, *arguments: Any) -> None:
        core = played_core()
        tensors, core.tensors = core.tensors, [None, *arguments[: self.pointers]]
        core.scope_scalars, core.registers = arguments[self.pointers :], {}
        printed, core.printed = core.printed, []
        try:
            self._play(self._nested())
            if self.is_unfinished:
                tracing().carried.clear()
        finally:
            core.tensors, core.registers = tensors, {}
            self.texts, core.printed = core.printed, printed

    def printed(self, arguments: Sequence[Any]) -> list[Any]:
        """What one call prints. The body is played only when it is traced, and later calls bring other scalars."""
        texts = (text.evaluate(arguments) if type(text) is Parameter else text for text in self.texts)
        return [text for text in texts if type(text) is not Unknown]

    def _nested(self) -> list[Any]:
        """The calls, each with its words, inside the loops that made them."""
        words, position = memoryview(self._body).cast("q")[:-2].tolist(), 0
        open_loops = [_Repeated(0, [[]])]
        while position < len(words):
            word, position = words[position], position + 1
            event, place = word & _EVENT_MASK, word & ~_EVENT_MASK
            if event == Event.CALL:
                call = self._calls.played(word, in_scope=True)
                open_loops[-1].trips[-1].append((call.function, own := words[position : position + call.words]))
                self.uses_addresses |= any(not split_pointer(own[at])[1] for at in call.ub_pointers)
                position += call.words
                continue
            if event == Event.SCALARS:
                own = words[position + 1 : position + (5 if words[position] else 3)]
                open_loops[-1].trips[-1].append((self._calls.caller(word), [_scalar_access, *own]))
                self.uses_addresses |= not split_pointer(own[1])[1]
                position += 1 + len(own)
                continue
            depth = next((depth for depth, loop in enumerate(open_loops) if loop.word == place), None)
            if depth is None and event == Event.TRIP:
                open_loops[-1].trips[-1].append(loop := _Repeated(place, [[]]))
                open_loops.append(loop)
            elif depth is not None:
                del open_loops[depth + (event == Event.TRIP) :]
                if event == Event.TRIP:
                    open_loops[-1].trips.append([])
        return open_loops[0].trips[0]

    def _play(self, steps: list[Any]) -> None:
        for step in steps:
            if type(step) is not _Repeated:
                step[0](*step[1])
                continue
            # The last pass through the top of a loop only finds that it is over.
            trips = step.trips if step.trips[-1] else step.trips[:-1]
            if _depth([step]) > DEEPEST_LOOPS:
                self._play([inner for trip in trips for inner in trip])
                continue
            (factor, is_constant), from_line = self._calls.loop_form(step.word), self._calls.caller(step.word)
            counter = reg.loop(len(trips), unroll=True if factor == UNROLL_ANY else factor, constant=is_constant)
            for trip in trips:
                from_line(next, counter)
                self._play(trip)
            from_line(next, counter, None)
