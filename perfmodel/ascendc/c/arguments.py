"""A launch's Python arguments as the values that a C++ kernel declares."""

from __future__ import annotations

import dataclasses
import keyword
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from types import SimpleNamespace
from typing import Any

import numpy as np

from perfmodel.ascendc.arguments import unsupported
from perfmodel.ascendc.c import numbers
from perfmodel.ascendc.c.pointers import Absent, Reference
from perfmodel.ascendc.c.structs import Struct, Tiling
from perfmodel.ascendc.global_tensor import GlobalAddress
from perfmodel.model.dtypes import DType, uint8
from perfmodel.model.errors import InputError, unknown_name


class HostData:
    """Tiling data behind a GM pointer."""

    def __init__(self, name: str, data: Any, offset: int = 0) -> None:
        self.name, self.data, self.offset = name, data, offset

    def reinterpret_cast(self, dtype: DType) -> HostData:
        return self

    def __add__(self, words: int) -> HostData:
        return HostData(self.name, self.data, self.offset + words)

    def get_value(self, index: int) -> HostData:
        """A word of it, which is good only for storing to `Words`."""
        return self

    def __index__(self) -> int:
        raise InputError(f"the kernel reads '{self.name}' as numbers: give it a NumPy array")

    __int__ = __float__ = __index__


class Words(Reference):
    """A struct seen as words, so that a kernel can copy its tiling data in a loop."""

    __slots__ = ("_kind", "_offset", "_struct")

    def __init__(self, struct: Struct, kind: type[Struct], offset: int = 0) -> None:
        self._struct, self._kind, self._offset = struct, kind, offset

    def __add__(self, elements: int) -> Words:
        return Words(self._struct, self._kind, self._offset + elements)

    @property
    def value(self) -> Any:
        raise unsupported("a struct cannot be read as words: objects have no byte layout in the model")

    @value.setter
    def value(self, word: Any) -> None:
        if not isinstance(word, HostData) or word.offset != self._offset:
            raise unsupported("a struct can be written word by word only to copy tiling data given as a dict")
        if not self._offset:
            vars(self._struct).clear()
            vars(self._struct).update(vars(tiling(word, self._kind)))


def fields_of(data: Any) -> dict[str, Any] | None:
    """The fields of a dict, a dataclass, a named tuple or a namespace. None for anything else."""
    if isinstance(data, Mapping):
        return {str(name): value for name, value in data.items()}
    if dataclasses.is_dataclass(data):
        return {field.name: getattr(data, field.name) for field in dataclasses.fields(data)}
    if isinstance(data, SimpleNamespace | Struct):
        return dict(vars(data))
    return dict(data._asdict()) if isinstance(data, tuple) and hasattr(data, "_asdict") else None


def gm_argument(value: Any, name: str, dtype: DType = uint8) -> Any:
    """A pointer parameter. None is a null pointer, except for the workspace, which a launch always has."""
    if value is None:
        is_workspace = "workspace" in name.lower().replace("_", "")
        return Absent(f"{name} (given as None)", dtype, is_null=not is_workspace)
    if isinstance(value, GlobalAddress | HostData):
        return value.reinterpret_cast(dtype)
    if fields_of(value) is None:
        raise InputError(f"'{name}' is a pointer: give a NumPy array, tiling data or None, not {type(value).__name__}")
    return HostData(name, value)


def tiling(data: Any, kind: type[Struct] = Tiling) -> Any:
    """Tiling data as a struct of class `kind`. Without a class, its fields are taken as they come."""
    if isinstance(data, GlobalAddress):
        raise InputError(f"the kernel reads its tiling data from '{data.array.name}': give a dict or a dataclass")
    if isinstance(data, kind):
        return data
    return argument(data.data, data.name, kind) if isinstance(data, HostData) else argument(data, "tiling", kind)


def argument(value: Any, name: str, form: Any) -> Any:
    """`form` is a number format such as "u32", a struct's class, `(form, length)`, or None for any."""
    if form is None:
        return _undeclared(value, name)
    if isinstance(form, type):
        return _struct(value, name, form)
    if isinstance(form, tuple):
        element, length = form
        if not isinstance(value, Sequence | np.ndarray) or len(value) > length:
            raise InputError(f"'{name}' must be a list of at most {length} values, not {value!r}")
        given = [argument(item, f"{name}[{index}]", element) for index, item in enumerate(value)]
        return given + [_zero(element) for _ in range(length - len(given))]
    return _number(value, name, form)


def _zero(form: Any) -> Any:
    return argument({} if isinstance(form, type) else [] if isinstance(form, tuple) else 0, "", form)


def _number(value: Any, name: str, form: str) -> Any:
    plain = value.item() if isinstance(value, np.generic) else value
    is_whole = form[0] in "iu" or form == "boolean"
    if not isinstance(plain, Integral if is_whole else Real):
        raise InputError(f"'{name}' must be a {'whole ' if is_whole else ''}number, not {value!r}")
    converted = getattr(numbers, form)(plain)
    if is_whole and converted != plain:
        raise InputError(f"'{name}' is {plain}, which does not fit its type, {form}")
    return converted


def _undeclared(value: Any, name: str) -> Any:
    if fields_of(value) is not None:
        return _struct(value, name, Tiling)
    if isinstance(value, list | tuple | np.ndarray):
        return [_undeclared(item, f"{name}[{index}]") for index, item in enumerate(value)]
    plain = value.item() if isinstance(value, np.generic) else value
    if not isinstance(plain, Real):
        raise InputError(f"'{name}' must be a number, a list or a struct, not {value!r}")
    return numbers.f32(plain) if type(value) is float else plain


def attribute_name(field: str) -> str:
    """A C++ field's name in Python."""
    return f"{field}_" if keyword.iskeyword(field) else f"m{field}" if field.startswith("__") else field


def _struct(value: Any, name: str, kind: type[Struct]) -> Struct:
    given = fields_of(value)
    if given is None:
        raise InputError(f"'{name}' is a struct: give a dict or a dataclass, not {type(value).__name__}")
    made = object.__new__(kind)
    forms = {field: form for field, form, *_ in kind._layout}
    defaults = {field: default[0] for field, _, *default in kind._layout if default}
    for field, item in (defaults | given).items():
        if forms and field not in forms:
            raise unknown_name(f"field of {kind.__name__}", field, forms)
        vars(made)[attribute_name(field)] = argument(item, f"{name}.{field}", forms.get(field))
    return made
