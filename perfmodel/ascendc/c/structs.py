"""C's objects: structs that copy by value, unions, and variables that live as long as the kernel."""

from __future__ import annotations

import copy as shallow
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, TypeVar
from weakref import WeakKeyDictionary

from perfmodel.ascendc.c.numbers import bit_cast
from perfmodel.ascendc.c.pointers import Reference
from perfmodel.ascendc.local_tensor import Pointer
from perfmodel.ascendc.reg.registers import Register, RegTensor
from perfmodel.engine.record.core import Core, current, running
from perfmodel.engine.source import here
from perfmodel.model.dtypes import as_dtype
from perfmodel.model.errors import InputError

Object = TypeVar("Object")


class Struct:
    """The base of translated classes."""

    _pointers: ClassVar[tuple[str, ...]] = ()
    """The fields that point at other objects, which a copy shares."""
    _layout: ClassVar[tuple[tuple[Any, ...], ...]] = ()
    """For tiling data: each field's name, its format and, if it has one, its default."""

    def __fingerprint__(self) -> tuple[tuple[Any, ...], bool]:
        fields = vars(self)
        live = tuple(
            item for item in fields.items() if not (isinstance(item[1], Pointer) and item[1].allocation.freed_at)
        )
        return live, "_constant" not in fields


class Tiling(Struct):
    """A struct that the host fills in. A field may be left out as long as the kernel does not read it."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        from difflib import get_close_matches

        given = {field.lower().replace("_", ""): field for field in vars(self) if not field.startswith("_")}
        nearest = [] if self._layout else get_close_matches(name.lower().replace("_", ""), given, n=1)
        hint = f" Is '{given[nearest[0]]}' meant for it?" if nearest else ""
        raise InputError(f"the tiling data has no field '{name}', which the kernel reads at {here()}.{hint}")


class Overlay:
    """A member of a union of scalars."""

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._bits = 64 if kind == "f64" else 8 * as_dtype(kind).size

    def __get__(self, union: Any, owner: type | None = None) -> Any:
        return self if union is None else bit_cast(vars(union).get("_word", 0), "u64", self._kind)

    def __set__(self, union: Any, value: Any) -> None:
        union._word = vars(union).get("_word", 0) >> self._bits << self._bits | bit_cast(value, self._kind, "u64")

    def __fingerprint__(self) -> tuple[tuple[Any, ...], bool]:
        return (self._kind,), False


def record(kind: type[Object], /, *bases: Struct, **fields: Any) -> Object:
    """A struct from the values of its fields, as braces make one."""
    made = object.__new__(kind)
    for base in bases:
        vars(made).update(vars(base))
    for name, value in fields.items():
        setattr(made, name, value)
    return made


def construct(kind: type[Object], constructor: Callable[..., None], *arguments: Any) -> Object:
    """An object made by one of its class's further constructors."""
    made = object.__new__(kind)
    constructor(made, *arguments)
    return made


def constant(value: Any) -> Any:
    """Marks an array or a struct as never changing, which keeps a kernel that reads it fast."""
    if type(value) is list:
        return tuple(map(constant, value))
    if isinstance(value, Struct):
        vars(value).update({name: constant(field) for name, field in vars(value).items()}, _constant=True)
    return value


def _shared(value: Struct) -> set[str]:
    return {name for kind in type(value).__mro__ for name in vars(kind).get("_pointers", ())}


def _copy_pointers(value: Any) -> Any:
    return list(map(_copy_pointers, value)) if type(value) is list else value


def _is_object(value: Any) -> bool:
    """Whether it changes in place, so that a copy must be a new one."""
    return isinstance(value, Struct | list | Register) or any(
        hasattr(type(value), mark) for mark in ("__dataclass_fields__", "set_global_buffer")
    )


def copy(value: Any) -> Any:
    if type(value) in (list, tuple):
        return list(map(copy, value))
    if isinstance(value, Struct):
        made, shared = object.__new__(type(value)), _shared(value)
        for name, field in vars(value).items():
            if name != "_constant":
                vars(made)[name] = _copy_pointers(field) if name in shared else copy(field)
        return made
    if isinstance(value, Register):
        register = RegTensor(value.dtype) if isinstance(value, RegTensor) else type(value)()
        register.assign(value)
        return register
    return shallow.copy(value) if _is_object(value) else value


def part(value: Struct, *fields: str) -> Struct:
    """A copy of these fields alone: what is left of an object that is copied to its base class."""
    made: Struct = copy(value)
    for name in vars(made).keys() - fields:
        delattr(made, name)
    return made


def assign(target: Object, source: Any) -> Object:
    """Assignment in place, so that whatever refers to `target` or to its parts sees it."""
    if isinstance(target, Register):
        target.assign(source)
    elif isinstance(target, list):
        target[:] = map(_assigned, target, source)
    elif isinstance(target, Struct):
        fields, shared = vars(target), _shared(target)
        for name, field in vars(source).items():
            if name != "_constant":
                fields[name] = _copy_pointers(field) if name in shared else _assigned(fields.get(name), field)
    else:
        getattr(target, "__dict__", {}).update(getattr(source, "__dict__", {}))
        for name in (slot for kind in type(source).__mro__ for slot in getattr(kind, "__slots__", ())):
            if hasattr(source, name):
                setattr(target, name, getattr(source, name))
    return target


def _assigned(old: Any, new: Any) -> Any:
    return assign(old, new) if _is_object(old) else copy(new)


@contextmanager
def destroyed_by(destructor: Callable[[], None]) -> Iterator[None]:
    """Runs a destructor when its block is left, unless a fault ends the kernel."""
    yield
    destructor()


class Static(Reference):
    """A global or static variable. Each core has its own, made when the core first uses it."""

    def __init__(self, initial: Callable[[], Any]) -> None:
        self._initial = initial
        self._values: WeakKeyDictionary[Core, Any] = WeakKeyDictionary()

    @property
    def value(self) -> Any:
        core = current()
        if core not in self._values:
            self._values[core] = self._initial()
        return self._values[core]

    @value.setter
    def value(self, value: Any) -> None:
        self._values[current()] = value

    def __fingerprint__(self) -> tuple[tuple[Any, ...], bool]:
        core = running.get(None)
        return ((self._initial,), False) if core is None else ((self._initial, self._values.get(core)), True)
