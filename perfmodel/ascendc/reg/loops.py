"""Hardware loops."""

from __future__ import annotations

import sys
from collections.abc import Generator, Iterator
from types import FrameType

from perfmodel.ascendc.arguments import field_value, unsupported
from perfmodel.ascendc.model_trips import FEWEST_TRIPS, ModelTrip, TripBefore, may_skip, note_failure
from perfmodel.ascendc.reg.loop_state import LoopState, move_to
from perfmodel.ascendc.reg.registers import DEEPEST_LOOPS
from perfmodel.ascendc.tracing import Tracing, tracing
from perfmodel.engine.record.global_reads import Opaque
from perfmodel.engine.record.live_variables import live_values
from perfmodel.model.vector.ir import UNROLL_ANY, LoopForm
from perfmodel.model.whole_numbers import whole_number


def loop(trips: int, *, unroll: int | bool = False, constant: bool = False) -> Iterator[int]:
    """A hardware loop, like `range(trips)`. A plain Python loop is timed as if it were written out.

    `unroll` is the count of `#pragma unroll`, or True for the pragma without one. `constant` says that C++ would know
    `trips` at compile time.
    """
    recorder, count = tracing(), trip_count(trips)
    factor = UNROLL_ANY if unroll is True else 1 if unroll is False else whole_number("unroll", unroll)
    site, trip = recorder.site(), 0
    enter_loop(recorder, LoopForm(factor, bool(constant)))
    try:
        while trip < count:
            recorder.next_trip(site)
            if count - trip > FEWEST_TRIPS and may_skip(recorder, place := _place(sys._getframe(1))):
                trip = yield from _skipping(recorder, place, site, range(trip, count))
            else:
                yield trip
                trip += 1
    finally:
        leave_loop(recorder)


def trip_count(trips: int) -> int:
    return field_value("a loop's trip count", trips, 16)


def enter_loop(recorder: Tracing, form: LoopForm) -> None:
    if recorder.depth >= DEEPEST_LOOPS:
        raise unsupported(f"hardware loops nest at most {DEEPEST_LOOPS} deep")
    recorder.depth += 1
    recorder.enter_loop(form)


def leave_loop(recorder: Tracing) -> None:
    recorder.depth -= 1
    recorder.leave_loop()


def _place(frame: FrameType) -> tuple[int, ...]:
    """Tells one loop of the source from another, even if a helper makes them both."""
    outer = frame.f_back or frame
    return id(frame.f_code), frame.f_lasti, id(outer.f_code), outer.f_lasti


def _state() -> LoopState | None:
    try:
        return LoopState(live_values(sys._getframe(2)))
    except Opaque:
        return None


def _skipping(recorder: Tracing, place: tuple[int, ...], site: str, trips: range) -> Generator[int, None, int]:
    """Runs the first of `trips`, and tries to let the second stand for others. Returns the next that is to run."""
    before, earlier = TripBefore(recorder), _state()
    yield trips[0]
    state = earlier and before.is_worth_following(recorder, len(trips) - 1) and _state()
    if not (earlier and state) or (strides := state.strides_since(earlier)) is None:
        note_failure(recorder, place)
        return trips[1]
    recorder.next_trip(site)
    model = ModelTrip(recorder, place, before, len(trips) - 1)
    try:
        for each, stride in strides.items():
            move_to(each, model.horizon.number(state.positions[each], stride))
        yield model.horizon.number(trips[1], 1)
        if not ((after := _state()) and after.has_advanced(state, strides, model.horizon)):
            model.horizon.close()
        if (times := model.end()) == 1:
            return trips[2]
        for each, stride in strides.items():
            move_to(each, state.positions[each] + times * stride)
        recorder.next_trip(site)
        yield trips[1] + times
        model.check()
        return trips[2] + times
    finally:
        model.abandon()
