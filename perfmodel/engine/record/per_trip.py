"""Whole numbers that grow evenly from trip to trip, so that one run of a loop's body can stand for many trips."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

from perfmodel.model.symbolic import Symbolic, concrete

_LONGEST_PERIOD = 8


class Horizon:
    """How many trips, counting the one that is running, are sure to take the same course as that one so far."""

    __slots__ = ("period", "trips")

    def __init__(self, trips: int, *, of_kernel: bool = False) -> None:
        self.trips = trips
        self.period = int(of_kernel)
        """For a loop outside a vector function: the course holds only for trips that are a multiple of this apart.

        Inside a vector function it is 0.
        """

    def number(self, value: int, stride: int) -> Any:
        """A plain int, unless it changes within the horizon."""
        return PerTrip(value, stride, self) if stride and self.trips > 1 else value

    def is_negative(self, value: int, stride: int) -> bool:
        """Brings the horizon forward to the first trip in which the answer would differ."""
        if value < 0 < stride:
            self.trips = min(self.trips, -(value // stride))
        elif stride < 0 <= value:
            self.trips = min(self.trips, value // -stride + 1)
        return value < 0

    def close(self) -> None:
        """The running trip stands for no other. Its numbers act as plain ints from now on."""
        self.trips = 1


class PerTrip(Symbolic):
    """It is `value` in the running trip, and `stride` more in each later one.

    A comparison gives the running trip's answer and shortens the horizon to match. Any use other than comparing,
    adding, and multiplying or dividing by a constant closes the horizon.
    """

    __slots__ = ("horizon", "stride", "value")

    def __init__(self, value: int, stride: int, horizon: Horizon) -> None:
        self.value, self.stride, self.horizon = value, stride, horizon

    def concrete(self) -> int:
        self.horizon.close()
        return self.value

    def combine(self, function: Callable[..., Any], operands: tuple[Any, ...]) -> Any:
        if function is operator.index and self.horizon.period:
            return self
        return function(*(each.concrete() if type(each) is PerTrip else each for each in operands))

    def __add__(self, other: Any) -> Any:
        if type(other) is int:
            return self.horizon.number(self.value + other, self.stride)
        if type(other) is PerTrip and other.horizon is self.horizon:
            return self.horizon.number(self.value + other.value, self.stride + other.stride)
        if _holds_trips(other):
            return other + self
        return self.concrete() + concrete_trip(other)

    def __radd__(self, other: Any) -> Any:
        return self + other if type(other) is int else other + self.concrete()

    def __neg__(self) -> Any:
        return self * -1

    def __sub__(self, other: Any) -> Any:
        return self + -other if _is_linear(other) else self.concrete() - other

    def __rsub__(self, other: Any) -> Any:
        return -self + other if type(other) is int else other - self.concrete()

    def __mul__(self, other: Any) -> Any:
        if type(other) is int:
            return self.horizon.number(self.value * other, self.stride * other)
        return self.concrete() * concrete_trip(other)

    def __rmul__(self, other: Any) -> Any:
        return self * other if type(other) is int else other * self.concrete()

    def __floordiv__(self, other: Any) -> Any:
        if type(other) is not int or other <= 0:
            return self.concrete() // concrete_trip(other)
        (quotient, rest), horizon = divmod(self.value, other), self.horizon
        if self.stride % other == 0:
            return horizon.number(quotient, self.stride // other)
        horizon.is_negative(rest, self.stride)
        horizon.is_negative(rest - other, self.stride)
        return quotient

    def __mod__(self, other: Any) -> Any:
        if type(other) is not int or other <= 0:
            return self.concrete() % concrete_trip(other)
        period, horizon = other // math.gcd(self.stride, other), self.horizon
        if horizon.period and period <= _LONGEST_PERIOD:
            horizon.period = math.lcm(horizon.period, period)
        elif period > 1:
            return self - self // other * other
        return self.value % other

    def __and__(self, other: Any) -> Any:
        is_remainder = type(other) is int and other >= 0 and not other & other + 1
        return self % (other + 1) if is_remainder else self.concrete() & concrete_trip(other)

    def __lshift__(self, other: Any) -> Any:
        return self * (1 << other)

    def __rshift__(self, other: Any) -> Any:
        return self // (1 << other)

    def __abs__(self) -> Any:
        return -self if self < 0 else self

    def _is_below(self, other: Any, margin: int) -> bool:
        """Whether it is less than `other + margin`."""
        if type(other) is int:
            return self.horizon.is_negative(self.value - other - margin, self.stride)
        return bool(self - other < margin)

    def __lt__(self, other: Any) -> Any:
        return self._is_below(other, 0) if _is_linear(other) else self.concrete() < other

    def __le__(self, other: Any) -> Any:
        return self._is_below(other, 1) if _is_linear(other) else self.concrete() <= other

    def __gt__(self, other: Any) -> Any:
        return not self._is_below(other, 1) if _is_linear(other) else self.concrete() > other

    def __ge__(self, other: Any) -> Any:
        return not self._is_below(other, 0) if _is_linear(other) else self.concrete() >= other

    def __eq__(self, other: object) -> Any:
        return self <= other and self >= other if _is_linear(other) else self.concrete() == other

    def __ne__(self, other: object) -> Any:
        return not self == other if _is_linear(other) else self.concrete() != other

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __hash__(self) -> int:
        return hash(self.concrete())

    def __repr__(self) -> str:
        return repr(self.concrete())

    def __fingerprint__(self) -> tuple[tuple[Any, ...], bool]:
        return (self.concrete(),), False


def _holds_trips(value: Any) -> bool:
    return isinstance(value, Symbolic) and value.holds_trips


def _is_linear(value: Any) -> bool:
    return type(value) is int or type(value) is PerTrip or _holds_trips(value)


def concrete_trip(value: Any) -> Any:
    return concrete(value) if type(value) is PerTrip else value


def whole(value: Any) -> Any:
    """`operator.index` for an offset in UB, which inside a vector function may go on standing for many trips."""
    is_kept = type(value) is int or type(value) is PerTrip and not value.horizon.period
    return value if is_kept else operator.index(value)


def value_and_stride(number: Any, horizon: Horizon) -> tuple[int, int]:
    if type(number) is not PerTrip:
        return number, 0
    return number.value, number.stride if number.horizon is horizon else 0
