"""Collects the instructions that a vector function executes while Python runs it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from itertools import count
from typing import Any, NamedTuple

from perfmodel.engine.record.per_trip import Horizon, PerTrip, value_and_stride
from perfmodel.engine.vector.table import TABLE
from perfmodel.engine.vector.table.row import InstructionSettings
from perfmodel.model.errors import fault
from perfmodel.model.symbolic import Symbolic, apply
from perfmodel.model.vector.ir import AlikeTrips, Body, FoldedTrips, Instruction, Loop, LoopForm, Step
from perfmodel.model.vector.trace import Evaluator

MOST_STEPS = 1_000_000
"""Executed instructions in one call of one vector function."""

cell_numbers = count()

_NEXT, _LEAVE = "next", "leave"
_UNWRITTEN = ("unwritten", "u8", None, "", None, False, InstructionSettings())


class ValueNeeded(BaseException):
    """The function's course depends on a scalar argument, so it must be traced for that very value."""


class Parameter(Symbolic):
    """A scalar argument, or arithmetic on some. It is worked out afresh for each call of the trace."""

    __slots__ = ("evaluate", "expression")

    def __init__(self, evaluate: Evaluator, expression: Any) -> None:
        self.evaluate, self.expression = evaluate, expression

    def combine(self, function: Callable[..., Any], operands: tuple[Any, ...]) -> Parameter:
        def evaluate(arguments: Sequence[Any]) -> Any:
            return apply(function, *(o.evaluate(arguments) if type(o) is Parameter else o for o in operands))

        parts = (o.expression if type(o) is Parameter else (type(o), repr(o)) for o in operands)
        return Parameter(evaluate, (function, *parts))

    def concrete(self) -> Any:
        raise ValueNeeded


class Cell:
    """The storage behind a register variable and its views."""

    __slots__ = ("last_use", "name", "number", "origin", "owner")

    def __init__(self, origin: tuple[str, Hashable]) -> None:
        self.origin = origin
        """Its register class and where it was declared."""
        self.owner: Recorder | None = None
        self.last_use = -1
        self.name = ""
        self.number = next(cell_numbers)
        """A cell that was made later has a higher one."""


class _Recurring(NamedTuple):
    """Follows the events of a trip that stands for several."""

    strides: list[tuple[int, ...]]
    times: int


class Recorder:
    """`form` is an `Instruction` without its registers: name, dtype, source dtype, mode, pointer, post-update
    and settings. Registers get their names at the end, when it is known how long each lives."""

    def __init__(self) -> None:
        self.scalars: list[Evaluator] = []
        self._events: list[Any] = []
        self._room = MOST_STEPS
        """The most events that it may have, given those that it has skipped."""
        self.has_tried_skipping = False

    @property
    def events_so_far(self) -> int:
        return len(self._events)

    @property
    def events_skipped(self) -> int:
        return MOST_STEPS - self._room

    def cells_since(self, start: int) -> set[Cell]:
        """The registers of the steps from that event on."""
        steps = [event for event in self._events[start:] if type(event) is tuple]
        return {cell for _, dst, src, mask, *_ in steps for cell in (*dst, *src, mask) if cell}

    def settle_trip(self, start: int, horizon: Horizon) -> list[tuple[int, ...]]:
        """Gives the steps from that event on their plain values, and returns the strides of those."""
        strides, events = [], self._events
        for position in range(start, len(events)):
            if type(event := events[position]) is tuple:
                pairs = [value_and_stride(value, horizon) for value in event[4]]
                events[position] = (*event[:4], tuple([value for value, _ in pairs]), event[5])
                strides.append(tuple([stride for _, stride in pairs]))
        return strides

    def repeat_trip(self, start: int, strides: list[tuple[int, ...]], times: int) -> None:
        """The trip that began at that event stands for so many."""
        self._room -= (len(self._events) - start + 1) * (times - 1)
        self._events.append(_Recurring(strides, times))

    def continues(self, start: int, end: int) -> bool:
        """Whether the trip that has just run is what would follow those of `repeat_trip(start, ...)` at `end`."""
        events, (strides, times) = self._events, self._events[end]
        expected, found = ([each for each in part if type(each) is tuple] for part in (events[start:end], events[end:]))
        return len(expected) == len(found) and all(
            step[0] == real[0] and [value + times * by for value, by in zip(step[4], own, strict=True)] == [*real[4]]
            for step, own, real in zip(expected, strides, found, strict=True)
        )

    def emit(
        self,
        form: tuple[Any, ...],
        dst: tuple[Cell, ...],
        src: tuple[Cell, ...],
        mask: Cell | None,
        values: tuple[int, ...],
        site: str,
    ) -> None:
        events = self._events
        for cell in src if mask is None else (*src, mask):
            if cell.owner is not self:
                if cell.owner is not None:
                    raise fault("unsupported", "a register does not outlive its vector function", site or None)
                self.emit(_UNWRITTEN, (cell,), (), None, (), site)
        position = len(events)
        for cell in (*dst, *src):
            cell.owner, cell.last_use = self, position
        if mask is not None:
            mask.last_use = position
        events.append((form, dst, src, mask, values, site))
        if position > self._room:
            raise _runaway(site)

    def enter_loop(self, form: LoopForm) -> None:
        self._events.append(form)

    def next_trip(self, site: str) -> None:
        self._events.append(_NEXT)
        if len(self._events) > self._room:
            raise _runaway(site)

    def leave_loop(self) -> None:
        self._events.append(_LEAVE)

    def body(self) -> Body:
        names = _Names()
        known: dict[tuple[Any, ...], Instruction] = {}
        top: list[Step | Loop] = []
        nodes = top
        open_loops: list[tuple[list[Step | Loop], list[Any]]] = []
        for position, event in enumerate(self._events):
            if type(event) is _Recurring:
                outer, trips = open_loops[-1]
                trips[-1] = AlikeTrips(nodes, *event)
                outer[-1] = outer[-1]._replace(trips=FoldedTrips(trips))  # type: ignore[call-arg]
            elif type(event) is LoopForm:
                open_loops.append((nodes, []))
                nodes.append(Loop(open_loops[-1][1], event))
            elif event is _NEXT:
                nodes = []
                open_loops[-1][1].append(nodes)
            elif event is _LEAVE:
                nodes = open_loops.pop()[0]
            else:
                form, dst, src, mask, values, site = event
                key = (form, *names.of_step(position, dst, src, mask))
                instruction = known.get(key)
                if instruction is None:
                    instruction = known[key] = Instruction(form[0], TABLE[form[0]].opcode, form[1], *key[1:], *form[2:])
                if self.has_tried_skipping and PerTrip in map(type, values):
                    values = tuple(map(int, values))  # Python kept the number from a trip that stood for no other.
                nodes.append(Step(instruction, values, site))
        return top


class _Names:
    """Gives each declaration's registers the same names again once they are dead, so loop trips look alike."""

    def __init__(self) -> None:
        self._free: dict[Hashable, list[str]] = {}
        self._count = 0

    def of_step(
        self, position: int, dst: tuple[Cell, ...], src: tuple[Cell, ...], mask: Cell | None
    ) -> tuple[tuple[str, ...], tuple[str, ...], str | None]:
        sources, governing = tuple([cell.name for cell in src]), mask.name if mask else None
        for cell in (*src, mask) if mask else src:
            if cell.last_use == position and cell not in dst:
                self._release(cell)
        for cell in dst:
            if not cell.name:
                free = self._free.get(cell.origin)
                self._count += not free
                cell.name = free.pop() if free else f"{cell.origin[0]}{self._count}"
        results = tuple([cell.name for cell in dst])
        for cell in dst:
            if cell.last_use == position:
                self._release(cell)
        return results, sources, governing

    def _release(self, cell: Cell) -> None:
        if cell.name:
            free = self._free.setdefault(cell.origin, [])
            free.append(cell.name)
            free.sort(reverse=True)
            cell.name = ""


def _runaway(site: str) -> Exception:
    message = f"one call of a vector function executes more than {MOST_STEPS:,} instructions"
    return fault("runaway", message, site or None)
