"""The state of Python that one trip of a hardware loop hands to the next."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum
from functools import partial
from types import BuiltinFunctionType, CellType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

import numpy as np

from perfmodel.ascendc.local_tensor import Pointer
from perfmodel.ascendc.reg.registers import AddrReg, Counter, Cursor, Register
from perfmodel.engine.record.global_reads import Opaque
from perfmodel.engine.record.per_trip import Horizon, PerTrip, value_and_stride
from perfmodel.engine.record.purity import native_base
from perfmodel.engine.record.vector_recorder import Parameter
from perfmodel.model.dtypes import DType

_MOST_VALUES = 1000
_PLAIN = frozenset([int, bool, float, str, bytes, range, type(None), Pointer, Parameter, PerTrip])
_IMMUTABLE = (Register, Enum, DType, Pointer, type, ModuleType, BuiltinFunctionType, np.generic, np.dtype, np.ufunc)

_Advancing = Counter | Cursor | AddrReg


class LoopState:
    """All that can be reached from some variables at the top of a trip. Raises `Opaque` if that cannot be seen.

    Trips can be skipped only if it stays the same, apart from counters, cursors and address registers that advance
    evenly.
    """

    def __init__(self, variables: Iterable[Any]) -> None:
        self._fixed: list[Any] = []
        self.positions: dict[_Advancing, Any] = {}
        pending, seen = list(variables), set[int]()
        while pending:
            self._fixed.append(value := pending.pop())
            if type(value) not in _PLAIN and id(value) not in seen:
                seen.add(id(value))
                pending += self._parts(value)
                if len(self._fixed) + len(pending) > _MOST_VALUES:
                    raise Opaque("the loop reaches too many values")

    def _parts(self, value: Any) -> Iterable[Any]:
        kind = type(value)
        if kind is list or kind is tuple or kind is set or kind is frozenset:
            return *value, len(value)
        if isinstance(value, _IMMUTABLE):
            return ()
        if kind is Counter or kind is AddrReg:
            self.positions[value] = value.value if kind is Counter else value.bytes
            return (value.stride_bytes,) if kind is AddrReg else ()
        if kind is Cursor:
            pointer = value.value
            self.positions[value] = pointer.address
            return pointer.dtype, pointer.argument, pointer.limit
        if kind is dict:
            return *value, *value.values(), len(value)
        if kind is FunctionType:
            return *map(_contents, value.__closure__ or ()), value.__defaults__, value.__kwdefaults__
        if kind is MethodType:
            return value.__func__, value.__self__
        if kind is partial:
            return value.func, value.args, value.keywords
        if hasattr(kind, "__fingerprint__"):
            return tuple(value.__fingerprint__()[0])
        return _fields(value)

    def strides_since(self, earlier: LoopState) -> dict[_Advancing, int] | None:
        """How far each advanced in one trip. None if anything else has changed."""
        return (
            {each: at - earlier.positions[each] for each, at in self.positions.items()} if self._is(earlier) else None
        )

    def has_advanced(self, earlier: LoopState, strides: dict[_Advancing, int], horizon: Horizon) -> bool:
        """Whether a trip that began with `earlier` moved each by its stride, and would do so in every trip."""
        return self._is(earlier) and all(
            value_and_stride(self.positions[each], horizon) == (earlier.positions[each] + stride, stride)
            for each, stride in strides.items()
        )

    def _is(self, other: LoopState) -> bool:
        return len(self._fixed) == len(other._fixed) and all(
            a is b or (type(a) is type(b) is int and a == b) for a, b in zip(self._fixed, other._fixed, strict=True)
        )


def move_to(advancing: _Advancing, position: Any) -> None:
    if isinstance(advancing, Counter):
        advancing.value = position
    elif isinstance(advancing, AddrReg):
        advancing.bytes = position
    else:
        old = advancing.value
        advancing.value = old.at(old.dtype, position, old.limit, old.allocation, old.argument, old.end)


def _contents(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # The variable has not been assigned yet.
        return None


def _fields(value: Any) -> list[Any]:
    """Those of an object or a named tuple whose class is written in Python."""
    kind = type(value)
    base = native_base(kind)
    if base not in (object, tuple):
        raise Opaque(f"the loop uses a {kind.__name__}")
    slots = [
        name for each in kind.__mro__ for name, member in vars(each).items() if type(member) is MemberDescriptorType
    ]
    attributes = [*getattr(value, "__dict__", {}).values(), *(getattr(value, name, None) for name in slots)]
    return [*attributes, *(value if base is tuple else ())]
