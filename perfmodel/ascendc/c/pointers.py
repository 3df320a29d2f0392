"""C's pointers and references. What refers to a scalar has a `value`; a pointer to a struct is the struct."""

from __future__ import annotations

import operator
from typing import Any

from perfmodel.ascendc.arguments import unsupported
from perfmodel.ascendc.c.numbers import bit_cast, f64
from perfmodel.ascendc.global_tensor import GlobalAddress, GlobalTensor
from perfmodel.ascendc.local_tensor import LocalTensor, Pointer
from perfmodel.engine.record.core import current
from perfmodel.engine.record.queues import Allocation
from perfmodel.engine.source import here
from perfmodel.model.dtypes import DType, uint8
from perfmodel.model.errors import fault
from perfmodel.model.program import GlobalArray


class Reference:
    """Something with a `value`. As a pointer, it reaches that one element."""

    __slots__ = ()
    value: Any

    def __add__(self, elements: int) -> Reference:
        if elements:
            raise fault("out_of_bounds", f"a pointer to one variable is moved by {elements}", here())
        return self

    def __sub__(self, elements: int) -> Reference:
        return self + -elements

    def __getitem__(self, index: int) -> Any:
        return (self + index).value

    def __setitem__(self, index: int, value: Any) -> None:
        (self + index).value = value

    def position(self) -> tuple[Any, int]:
        """What it lies in, and where."""
        return id(self), 0


class Box(Reference):
    """A variable that something refers to. It also serves as a `reg.Counter` or a `reg.Cursor`."""

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value

    def __fingerprint__(self) -> tuple[tuple[Any, ...], bool]:
        return (self.value,), True


class Member(Reference):
    """A field of a struct."""

    __slots__ = ("_name", "_owner")

    def __init__(self, owner: Any, name: str) -> None:
        self._owner, self._name = owner, name

    @property
    def value(self) -> Any:
        return getattr(self._owner, self._name)

    @value.setter
    def value(self, value: Any) -> None:
        setattr(self._owner, self._name, value)

    def position(self) -> tuple[Any, int]:
        return (id(self._owner), self._name), 0

    def __fingerprint__(self) -> tuple[tuple[Any, ...], bool]:
        return (self.value,), True


class Item(Reference):
    """An element of an array."""

    __slots__ = ("array", "offset")

    def __init__(self, array: Any, offset: int = 0) -> None:
        self.array, self.offset = array, offset

    def __add__(self, elements: int) -> Item:
        return Item(self.array, self.offset + elements)

    @property
    def value(self) -> Any:
        return self.array[index(self.offset, len(self.array))]

    @value.setter
    def value(self, value: Any) -> None:
        self.array[index(self.offset, len(self.array))] = value

    def position(self) -> tuple[Any, int]:
        return id(self.array), self.offset

    def __fingerprint__(self) -> tuple[tuple[Any, ...], bool]:
        return (self.array, self.offset), True


class Among:
    """A pointer to one of an array's structs. Its attributes are that struct's."""

    _item: Item

    def __init__(self, array: Any, offset: int = 0) -> None:
        vars(self)["_item"] = Item(array, offset)

    def __add__(self, elements: int) -> Among:
        return Among(self._item.array, self._item.offset + elements)

    def __sub__(self, elements: int) -> Among:
        return self + -elements

    def __getattr__(self, name: str) -> Any:
        return getattr(self._item.value, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._item.value, name, value)

    def __fingerprint__(self) -> tuple[tuple[Any, ...], bool]:
        return (self._item,), True


class Punned(Reference):
    """A variable seen through a pointer to another type of its size."""

    __slots__ = ("_actual", "_seen", "_target")

    def __init__(self, target: Reference, actual: str, seen: str) -> None:
        self._target, self._actual, self._seen = target, actual, seen

    def __add__(self, elements: int) -> Punned:
        return Punned(self._target + elements, self._actual, self._seen)

    @property
    def value(self) -> Any:
        return bit_cast(self._target.value, self._actual, self._seen)

    @value.setter
    def value(self, value: Any) -> None:
        self._target.value = bit_cast(value, self._seen, self._actual)

    def __fingerprint__(self) -> tuple[tuple[Any, ...], bool]:
        return (self._target, self._seen), True


class Element(Reference):
    """What a pointer to GM or UB points at. The scalar unit reads and writes it."""

    __slots__ = ("_tensor",)

    def __init__(self, pointer: GlobalAddress | Pointer) -> None:
        self._tensor: Any = as_tensor(pointer) if isinstance(pointer, Pointer) else pointer
        if isinstance(pointer, GlobalAddress):
            self._tensor = GlobalTensor(pointer)

    @property
    def value(self) -> Any:
        value = self._tensor.get_value(0)
        return f64(value) if value is not self._tensor and self._tensor.dtype.is_float else value

    @value.setter
    def value(self, value: Any) -> None:
        self._tensor.set_value(0, value)


def index(position: Any, length: int) -> int:
    """A subscript, once it is known to be inside its array."""
    number = operator.index(position)
    if not 0 <= number < length:
        raise fault("out_of_bounds", f"index {number:,} is outside an array of {length:,} elements", here())
    return number


def target(pointer: Any) -> Any:
    """The struct that a pointer points at."""
    if pointer is None:
        raise fault("out_of_bounds", "a pointer is followed that is null or was never set", here())
    return pointer._item.value if type(pointer) is Among else pointer


def store(reference: Reference, value: Any) -> Any:
    """An assignment inside an expression."""
    reference.value = value
    return value


def resized(tensor: LocalTensor, size: int) -> LocalTensor:
    """For `SetSize`, which leaves the tensor's copies as they were."""
    copy = tensor + 0
    copy.set_size(size)
    return copy


def _position(pointer: Any) -> tuple[Any, Any]:
    if isinstance(pointer, GlobalAddress):
        return id(pointer.array), pointer.offset // pointer.dtype.size
    if isinstance(pointer, Pointer):
        return pointer.argument, pointer.address // pointer.dtype.size
    if type(pointer) is Among:
        return pointer._item.position()
    return pointer.position() if isinstance(pointer, Reference) else (id(pointer), 0)


def same(a: Any, b: Any) -> bool:
    return _position(a) == _position(b) if a and b else not a and not b


def distance(a: Any, b: Any) -> Any:
    """`a - b`, in elements."""
    (home, first), (other, second) = _position(a), _position(b)
    if home != other:
        raise unsupported("these two pointers point into different objects, so they have no distance or order")
    return first - second


class Absent(GlobalAddress):
    """A GM pointer with nothing behind it. It can be cast, moved and bound to a tensor, and not read."""

    __slots__ = ("_is_null",)

    def __init__(self, name: str, dtype: DType = uint8, *, is_null: bool = True) -> None:
        super().__init__(GlobalArray(name, dtype, (0,), 0, None, True))
        self._is_null = is_null

    def __bool__(self) -> bool:
        return self._is_null is False

    def reinterpret_cast(self, dtype: DType) -> Absent:
        return Absent(self.array.name, dtype, is_null=self._is_null)


class _NoTensor:
    """A `LocalTensor` or a UB pointer that points nowhere yet."""

    def _itself(self, *_: Any) -> _NoTensor:
        return self

    __add__ = __sub__ = __getitem__ = reinterpret_cast = get_phy_addr = _itself

    def __bool__(self) -> bool:
        return False

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "value":
            raise AttributeError(name)
        raise fault("out_of_bounds", "a LocalTensor or a UB pointer is used before it is given any memory", here())

    def __fingerprint__(self) -> tuple[tuple[Any, ...], bool]:
        return (), False


_NoTensor.__name__ = "a tensor that was never given memory"
NULL, NO_TENSOR = Absent("a null pointer"), _NoTensor()


def as_tensor(pointer: Pointer) -> LocalTensor:
    return LocalTensor.at(pointer.dtype, pointer.address, pointer.limit, pointer.allocation, pointer.argument)


def ub_pointer(address: Any, dtype: DType) -> Any:
    """An integer as a pointer to UB."""
    if isinstance(address, Pointer | _NoTensor):
        return address.reinterpret_cast(dtype)
    return Pointer.at(dtype, operator.index(address), current().setup.device.chip.ub_total_bytes, Allocation(0))


def gm_pointer(address: Any, dtype: DType) -> GlobalAddress:
    """An integer as a pointer to GM. It must have come from one."""
    if not isinstance(address, GlobalAddress):
        raise unsupported("a number cannot become a GM pointer: the model's arrays have no fixed addresses")
    return address.reinterpret_cast(dtype)


class Recast(Reference):
    """A pointer variable seen as a pointer to another type."""

    __slots__ = ("_actual", "_seen", "_target")

    def __init__(self, target: Reference, seen: DType, actual: DType) -> None:
        self._target, self._seen, self._actual = target, seen, actual

    @property
    def value(self) -> Any:
        return self._target.value.reinterpret_cast(self._seen)

    @value.setter
    def value(self, value: Any) -> None:
        self._target.value = value.reinterpret_cast(self._actual)

    def __fingerprint__(self) -> tuple[tuple[Any, ...], bool]:
        return (self._target, self._seen), True
