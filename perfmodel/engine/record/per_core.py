"""Numbers that differ from core to core, so that one run of a kernel can stand for many cores."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from perfmodel.engine.record.per_trip import PerTrip, concrete_trip
from perfmodel.model.dtypes import FLOAT_TYPES, Array
from perfmodel.model.symbolic import Symbolic, concrete


class LockstepGroup:
    """The cores that have taken the same path so far. Those that leave it are run later."""

    def __init__(self, cores: Sequence[int]) -> None:
        self.cores = list(cores)
        self.left: list[int] = []

    def spread(self, values: Sequence[Any]) -> Any:
        """A value for each of `cores`, as one plain value if they are all the same."""
        first = values[0]
        if all(type(value) is int for value in values):
            lowest, highest = min(values), max(values)
            if lowest != highest:
                return PerCore(self, dict(zip(self.cores, values, strict=True)), (lowest, highest))
        elif not all(_same(value, first) for value in values):
            return PerCore(self, dict(zip(self.cores, values, strict=True)), None)
        return first

    def settle(self, values: Sequence[Any]) -> Any:
        """The first core's value. Cores with another one leave the group."""
        stays = [_same(value, values[0]) for value in values]
        self.left += [core for core, same in zip(self.cores, stays, strict=True) if not same]
        self.cores = [core for core, same in zip(self.cores, stays, strict=True) if same]
        return values[0]


def _same(a: Any, b: Any) -> bool:
    kind = type(a)
    if kind is not type(b) or kind is int or kind is bool:
        return kind is type(b) and a == b
    return np.array(a).tobytes() == np.array(b).tobytes() if kind in FLOAT_TYPES else repr(a) == repr(b)


class PerCore(Symbolic):
    """`base[core] * scale + offset`. Address arithmetic and bounds tests need no pass over the cores.

    The offset may be a `PerTrip` number, which is then asked whatever this one is asked.
    """

    __slots__ = ("_base", "_bounds", "_group", "_offset", "_scale")

    def __init__(
        self,
        group: LockstepGroup,
        base: dict[int, Any],
        bounds: tuple[int, int] | None,
        scale: int = 1,
        offset: Any = 0,
    ) -> None:
        self._group, self._base, self._scale, self._offset = group, base, scale, offset
        self._bounds = bounds
        """The range of `base`, or None if it holds anything but ints."""

    @property
    def is_float(self) -> bool:  # type: ignore[override]
        return self._bounds is None and FLOAT_TYPES.issuperset(map(type, self._base.values()))

    @property
    def holds_trips(self) -> bool:  # type: ignore[override]
        return self._bounds is not None

    def parts(self) -> tuple[Any, Any]:
        """What differs between the cores, and the offset. It must hold whole numbers."""
        return self._affine(self._scale, 0), self._offset

    def values(self) -> list[Any]:
        if self._bounds is None:
            return [self._base[core] for core in self._group.cores]
        base, scale, offset = self._base, self._scale, concrete_trip(self._offset)
        return [base[core] * scale + offset for core in self._group.cores]

    def on_first_core(self) -> Any:
        """Unlike `concrete`, it parts no cores and no trips."""
        base, offset = next(iter(self._base.values())), self._offset
        return base if self._bounds is None else base * self._scale + (offset if type(offset) is int else offset.value)

    def concrete(self) -> Any:
        return self._group.settle(self.values())

    def combine(self, function: Callable[..., Any], operands: tuple[Any, ...]) -> Any:
        if function is operator.index and self._bounds:
            return self
        count = len(self._group.cores)
        columns = [o.values() if type(o) is PerCore else [concrete_trip(o)] * count for o in operands]
        try:
            return self._group.spread(list(map(function, *columns)))
        except Exception:
            # Perhaps only some cores fail, and the kernel may catch it: go on with those that are like the first.
            return function(*map(concrete, operands))

    def _affine(self, scale: int, offset: Any) -> Any:
        group = self._group
        if scale == 0 or len(group.cores) == 1:
            return self._base[group.cores[0]] * scale + offset
        return PerCore(group, self._base, self._bounds, scale, offset)

    def _plus(self, other: Any, sign: int) -> Any:
        if type(other) is PerTrip and self._bounds:
            return self._affine(self._scale, self._offset + sign * other)
        if type(other) is PerCore and self._bounds and other._base is self._base:
            return self._affine(self._scale + sign * other._scale, self._offset + sign * other._offset)
        return self.combine(operator.add if sign > 0 else operator.sub, (self, other))

    def __add__(self, other: Any) -> Any:
        if type(other) is int and self._bounds:
            return self._affine(self._scale, self._offset + other) if other else self
        return self._plus(other, 1)

    def __sub__(self, other: Any) -> Any:
        return self + -other if type(other) is int and self._bounds else self._plus(other, -1)

    def __mul__(self, other: Any) -> Any:
        if type(other) is int and self._bounds:
            return self._affine(self._scale * other, self._offset * other)
        return self.combine(operator.mul, (self, other))

    def __neg__(self) -> Any:
        return self * -1 if self._bounds else self.combine(operator.neg, (self,))

    def __mod__(self, other: Any) -> Any:
        if type(self._offset) is PerTrip and type(other) is int and other > 0:
            return self.combine(operator.mod, (self._affine(self._scale, self._offset % other), other))
        return self.combine(operator.mod, (self, other))

    def __rsub__(self, other: Any) -> Any:
        return -self + other if type(other) is int and self._bounds else self.combine(operator.sub, (other, self))

    def __radd__(self, other: Any) -> Any:
        if type(other) is int and self._bounds:
            return self._affine(self._scale, self._offset + other) if other else self
        return self.combine(operator.add, (other, self))

    def __rmul__(self, other: Any) -> Any:
        return self * other if type(other) is int else self.combine(operator.mul, (other, self))

    def _compare(self, relation: Callable[[Any, Any], Any], other: Any) -> Any:
        if bounds := self._bounds:
            if type(other) is int or type(other) is PerTrip:
                scale, margin = self._scale, other - self._offset
                if (answer := relation(bounds[0] * scale, margin)) == relation(bounds[1] * scale, margin):
                    return answer
            elif type(other) is PerCore and other._base is self._base:
                return relation(self - other, 0)
        return self._decide(relation, other)

    def _decide(self, relation: Callable[[Any, Any], Any], other: Any) -> Any:
        answers = self.combine(relation, (self, other))
        return answers.concrete() if type(answers) is PerCore else answers

    def __lt__(self, other: Any) -> Any:
        return self._compare(operator.lt, other)

    def __le__(self, other: Any) -> Any:
        return self._compare(operator.le, other)

    def __gt__(self, other: Any) -> Any:
        return self._compare(operator.gt, other)

    def __ge__(self, other: Any) -> Any:
        return self._compare(operator.ge, other)

    def __eq__(self, other: object) -> Any:
        return self._decide(operator.eq, other)

    def __ne__(self, other: object) -> Any:
        return self._decide(operator.ne, other)

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __hash__(self) -> int:
        return hash(self.concrete())

    def __repr__(self) -> str:
        return repr(self.concrete())


def operand_table(operands: Sequence[Any], cores: Sequence[int]) -> Array:
    """Integers, some of them `PerCore`, as a row for each core."""
    varying = [position for position, operand in enumerate(operands) if type(operand) is PerCore]
    bases: dict[int, tuple[int, list[int]]] = {0: (0, [0] * len(cores))}
    which, scales, offsets = [0] * len(operands), [0] * len(operands), list(operands)
    for position in varying:
        operand = operands[position]
        base, scales[position], offsets[position] = operand._base, operand._scale, operand._offset
        if id(base) not in bases:
            bases[id(base)] = len(bases), [base[core] for core in cores]
        which[position] = bases[id(base)][0]
    table: Array = np.array([values for _, values in bases.values()], np.int64).T.take(which, axis=1)
    table *= np.array(scales, np.int64)
    table += np.array(list(map(concrete_trip, offsets)), np.int64)
    return table
