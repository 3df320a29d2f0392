"""The registers of a compiled kernel, by the numbers that its log gives them."""

from __future__ import annotations

from typing import Any

from perfmodel.ascendc.reg.registers import Register
from perfmodel.engine.record.per_trip import PerTrip

DECLARATION_SHIFT = 24
"""A register's number is its declaration, and then so many bits that count upwards."""


class ScopeRegisters(dict[int, Register]):
    """A register that a loop declares has a new number in each trip, so skipped trips leave some out."""

    def __init__(self) -> None:
        self.lacks_some = False
        """A register of a skipped trip may have been used after all."""
        self._highest: dict[int, int] = {}
        """For each declaration, the highest number that has been used or skipped."""
        self._with_gaps: set[int] = set()
        self._strides: dict[int, int] = {}
        """For each register that the running model trip has declared, how its number grows."""

    def plain(self, number: Any) -> int:
        """The number in this trip. One that varies must be higher than all before, and belong to this trip alone."""
        value: int = number.value if type(number) is PerTrip else number
        if value not in self:
            is_highest = value >= self._highest.get(declaration := value >> DECLARATION_SHIFT, value)
            self.lacks_some |= not is_highest and declaration in self._with_gaps
            if is_highest:
                self._highest[declaration] = value
            if is_highest and type(number) is PerTrip and number.stride > 0:
                self._strides[value] = number.stride
        if type(number) is PerTrip and self._strides.get(value) != number.stride:
            number.horizon.close()
        return value

    def pass_over(self, times: int) -> None:
        """After a model trip that stands for so many."""
        strides, self._strides = self._strides, {}
        for first, stride in strides.items() if times > 1 else ():
            self._with_gaps.add(declaration := first >> DECLARATION_SHIFT)
            self._highest[declaration] = max(self._highest[declaration], first + (times - 1) * stride + 1)
