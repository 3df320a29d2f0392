"""Cuts a long loop down to the trips that differ in time, since the banks that it accesses soon repeat."""

from __future__ import annotations

from collections.abc import Iterable
from math import gcd, lcm

from perfmodel.engine.timing.vector_unit.banks import ADDRESS_PERIOD
from perfmodel.engine.timing.vector_unit.blocks import Lap
from perfmodel.model.vector.ir import AlikeTrips, Body, Loop, parts_of, steps_of


class ShortenedTrips(list[Body]):
    """Trips, of which those in `laps` run several times."""

    def __init__(self, trips: Iterable[Body], laps: Iterable[Lap] = ()) -> None:
        super().__init__(trips)
        self.laps = tuple(laps)


def shortened(loop: Loop, group: int) -> ShortenedTrips:
    """Each lap starts and ends on a multiple of `group` trips, so that they can still be unrolled."""
    trips: list[Body] = []
    laps = []
    for part in parts_of(loop):
        if not isinstance(part, AlikeTrips):
            trips.append(part)
            continue
        length, lead = lcm(group, _period(part)), -len(trips) % group
        times = max((part.times - lead) // length, 1)
        if times > 1:
            laps.append(Lap(len(trips) + lead, length, times))
        trips += map(part.trip, range(part.times - (times - 1) * length))
    return ShortenedTrips(trips, laps)


def _period(trips: AlikeTrips) -> int:
    """After how many trips every access meets the same banks again."""
    period = 1
    for step, strides in zip(steps_of(trips.first), trips.strides, strict=True):
        if step.instruction.pointer is not None:
            if any(strides[1:]):
                return trips.times
            # A plain store reserves no banks.
            if step.instruction.name != "store":
                period = lcm(period, ADDRESS_PERIOD // gcd(strides[0], ADDRESS_PERIOD))
    return period
