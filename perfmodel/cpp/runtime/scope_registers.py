"""The registers of a compiled kernel, by the numbers that its log gives them."""

from __future__ import annotations

from typing import Any

from perfmodel.ascendc.reg.registers import Register
from perfmodel.engine.record.per_trip import PerTrip


class ScopeRegisters(dict[int, Register]):
    """A register that a loop declares has a new number in each trip, so skipped trips leave some out."""

    def __init__(self) -> None:
        self.lacks_some = False
        """A register of a skipped trip was used after all."""
        self._skipped: set[int] = set()
        self._strides: dict[int, int] = {}
        """For each register that the running model trip has declared, how its number grows."""

    def plain(self, number: Any) -> int:
        """The number in this trip. One that varies must belong to a register of this trip alone."""
        if type(number) is not PerTrip:
            self.lacks_some |= number in self._skipped
            return int(number)
        if number.value not in self:
            self._strides[number.value] = number.stride
        elif self._strides.get(number.value) != number.stride:
            number.horizon.close()
        self.lacks_some |= number.value in self._skipped
        return number.value

    def pass_over(self, times: int) -> None:
        """After a model trip that stands for so many."""
        strides, self._strides = self._strides, {}
        for first, stride in strides.items():
            numbers = range(first + stride, first + times * stride, stride)
            # They are all new if each trip declares them, but not if it picks them from an array.
            self.lacks_some |= not self.keys().isdisjoint(numbers)
            self._skipped.update(numbers)
