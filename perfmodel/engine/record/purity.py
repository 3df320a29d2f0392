"""Everything outside itself that a function can see, as a hashable key.

Two calls with equal keys do the same thing, so a trace can be reused. A function that has changed none of it cannot
tell how often it runs, so one run can serve many cores. Whatever is not understood is `Opaque`, and callers then take
the plain, slower way.
"""

from __future__ import annotations

import builtins
from collections.abc import Callable
from dataclasses import Field
from enum import Enum
from functools import partial
from types import (
    BuiltinFunctionType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

import numpy as np

from perfmodel.engine.authorship import is_own_module
from perfmodel.engine.record.global_reads import Identity, Opaque, global_reads
from perfmodel.engine.record.watches import (
    ABSENT,
    Watch,
    watch_array,
    watch_attribute,
    watch_class,
    watch_dict,
    watch_list,
    watch_name,
    watch_set,
)
from perfmodel.model.dtypes import DType

_MOST_VALUES = 20_000
_MOST_ARRAY_BYTES = 4096
_HARMLESS_NAMES = """abs all any bool dict divmod enumerate filter float frozenset getattr int iter len list map max min
next object pow range reversed round set slice sorted str sum super tuple zip"""
_HARMLESS_BUILTINS = {
    id(value)
    for name, value in vars(builtins).items()
    if name in _HARMLESS_NAMES.split() or (isinstance(value, type) and issubclass(value, Exception))
}
_HARMLESS_MODULES = ("math", "_operator", "itertools")
_PLAIN_BASES = ("enum", "abc", "typing")
"""Modules whose classes are only inherited from, and hold nothing of the user's."""
_ENUM_AND_TUPLE_PARTS = frozenset(
    [
        *(name for name in vars(Enum("Empty", ())) if name[0] == name[-1] == "_"),
        "_fields",
        "_field_defaults",
        "_abc_impl",
    ]
)
_CONTAINER_WATCHES: dict[type, Callable[[Any, str], Watch]] = {list: watch_list, set: watch_set, dict: watch_dict}


class Snapshot:
    """The key of a value at one moment, with a watch on every part of it that can change. Raises `Opaque`."""

    def __init__(self, value: Any) -> None:
        self.unwatched = ""
        """Names a part that can change without `changed` noticing, if there is one."""
        self._seen: dict[int, tuple[int, Any]] = {}
        self._watches: list[Watch] = []
        self._budget = _MOST_VALUES
        try:
            self.key = self._key(value)
        except RecursionError:
            raise Opaque("it reaches values that are nested too deeply") from None

    def changed(self) -> str | None:
        """Names a part that has changed since."""
        for what, look, seen, _ in self._watches:
            if look() is not seen:
                return what
        return None

    def is_current(self) -> bool:
        """Whether the key certainly still holds."""
        return not (self.unwatched or self.changed())

    def restore(self) -> None:
        for _, look, seen, restore in self._watches:
            if look() is not seen:
                restore()

    def _key(self, value: Any) -> Any:
        self._budget -= 1
        kind = type(value)
        if self._budget < 0:
            raise Opaque(f"it reaches over {_MOST_VALUES:,} values")
        if value is None or kind in (int, str, bytes, range) or value is Ellipsis or isinstance(value, DType):
            return value
        if kind in (float, bool) or isinstance(value, np.generic | np.dtype):
            return kind, repr(value)
        if kind is slice:
            return kind, self._key((value.start, value.stop, value.step))
        if kind in (tuple, frozenset):
            return kind, *map(self._key, value)
        if value is ABSENT or _is_harmless(kind if isinstance(value, Enum) else value):
            return Identity(value)
        if id(value) in self._seen:
            return "seen", self._seen[id(value)][0]
        self._seen[id(value)] = len(self._seen), value
        return self._composite_key(value)

    def _composite_key(self, value: Any) -> Any:
        kind = type(value)
        if hasattr(kind, "__fingerprint__"):
            parts, can_change = value.__fingerprint__()
            self.unwatched = f"a {kind.__name__}" if can_change else self.unwatched
            return kind, self._key(parts)
        if kind is FunctionType:
            return self._function_key(value)
        if isinstance(value, type):
            return self._class_key(value)
        if kind in (staticmethod, classmethod, MethodType):
            return kind, self._key((value.__func__, getattr(value, "__self__", None)))
        if kind is property:
            return kind, self._key((value.fget, value.fset, value.fdel))
        if kind is partial:
            return kind, self._key((value.func, value.args, value.keywords))
        if kind in (list, set, dict):
            return kind, self._contents_key(value, kind, f"a {kind.__name__} from outside the kernel")
        if kind is np.ndarray and value.nbytes <= _MOST_ARRAY_BYTES and not value.dtype.hasobject:
            self._watches.append(watch_array(value, "a NumPy array from outside the kernel"))
            return kind, value.dtype, value.shape, value.tobytes()
        return self._object_key(value)

    def _contents_key(self, value: Any, base: type, what: str) -> Any:
        if base in _CONTAINER_WATCHES:
            self._watches.append(_CONTAINER_WATCHES[base](value, what))
        return self._key(tuple(dict.items(value) if base is dict else value))

    def _object_key(self, value: Any) -> Any:
        kind = type(value)
        base: Any = native_base(kind)
        if base not in (object, SimpleNamespace, int, float, str, tuple, list, set, dict):
            name = getattr(value, "__name__", None)
            raise Opaque(f"it uses {name}" if isinstance(name, str) else f"it uses a {kind.__name__}")
        what = f"a {kind.__name__} from outside the kernel"
        members = (item for base in kind.__mro__[:-1] for item in vars(base).items())
        slots = [name for name, member in members if type(member) is MemberDescriptorType and name != "__dict__"]
        parts = [self._watched(watch_attribute(value, slot, what)) for slot in slots]
        if hasattr(value, "__dict__"):
            parts.append(self._contents_key(vars(value), dict, what))
        if base in (int, float, str):
            parts.append(self._key(base(value)))
        elif base not in (object, SimpleNamespace):
            parts.append(self._contents_key(value, base, what))
        return Identity(value) if kind is object else kind if kind is base else self._key(kind), *parts

    def _class_key(self, kind: type) -> Any:
        if kind.__module__ == "builtins" or not _is_written_in_python(kind):
            raise Opaque(f"it uses {kind.__name__}")
        if kind.__module__ in _PLAIN_BASES:
            return Identity(kind)
        generated = hasattr(kind, "__dataclass_fields__") or issubclass(kind, tuple)
        self._watches.append(watch_class(kind))
        members = [(name, member) for name, member in vars(kind).items() if not _is_machinery(name, member, generated)]
        metaclass = None if type(kind) is type else type(kind)
        return Identity(kind), self._key((kind.__bases__, metaclass, *members))

    def _function_key(self, function: FunctionType) -> Any:
        what = f"the function {function.__name__}"
        cells = [self._watched(watch_attribute(cell, "cell_contents", what)) for cell in function.__closure__ or ()]
        # A notebook's autoreload replaces these in place.
        self._watches.append(watch_attribute(function, "__code__", what))
        defaults = [self._watched(watch_attribute(function, part, what)) for part in ("__defaults__", "__kwdefaults__")]
        self._watches.append(watch_dict(vars(function), what))
        attributes = self._key(tuple(item for item in vars(function).items() if not item[0].startswith("__")))
        found = [self._global(function.__globals__, path) for path in global_reads(Identity(function.__code__))]
        return Identity(function.__code__), *defaults, *cells, *found, attributes

    def _global(self, namespace: dict[str, Any], path: tuple[str, ...]) -> Any:
        """The value of `name.attribute...`, followed for as long as it names a module."""
        if path[0] not in namespace and path[0] in vars(builtins):
            self._watches.append(watch_name(namespace, path[0]))
            return self._key(vars(builtins)[path[0]])
        for name, attribute in zip(path, (*path[1:], None), strict=True):
            value = namespace.get(name, ABSENT)
            if value is ABSENT:
                raise Opaque(f"it uses {'.'.join(path)}")
            if not isinstance(value, ModuleType) or _is_harmless(value) or attribute is None:
                break
            self._watches.append(watch_name(namespace, name))
            namespace = vars(value)
        return self._watched(watch_name(namespace, name))

    def _watched(self, watch: Watch) -> Any:
        self._watches.append(watch)
        return self._key(watch.seen)


def native_base(kind: type) -> type:
    """The nearest of its bases that is not written in Python, and so may hold state that no attribute shows."""
    return next(base for base in kind.__mro__ if not _is_written_in_python(base))


def _is_written_in_python(kind: type) -> bool:
    """A heap type that is not marked immutable, as those of extension modules are."""
    return kind.__flags__ >> 8 & 3 == 2


def _is_harmless(value: Any) -> bool:
    """This package's own API, or a built-in that neither inspects types nor touches the world."""
    if isinstance(value, ModuleType):
        return value.__name__ == "math" or is_own_module(value.__name__)
    if isinstance(value, np.ufunc):
        return getattr(np, value.__name__, None) is value
    if not isinstance(value, type | FunctionType | BuiltinFunctionType):
        return False
    # A wrapper takes over `__module__` from what it wraps, but keeps its own globals.
    module = (value.__globals__.get("__name__") if isinstance(value, FunctionType) else value.__module__) or ""
    is_scalar_type = isinstance(value, type) and issubclass(value, np.generic)
    return (
        id(value) in _HARMLESS_BUILTINS
        or module in _HARMLESS_MODULES
        or is_own_module(module)
        or (is_scalar_type or value in (np.finfo, np.iinfo))
    )


def _is_machinery(name: str, member: Any, generated: bool) -> bool:
    """Members that Python itself put in a class, as opposed to the author's methods and constants."""
    if type(member).__name__ in ("member_descriptor", "getset_descriptor", "_tuplegetter") or type(member) is Field:
        return True
    if name == "__annotate_func__" or (generated and name == "__repr__"):
        return True
    code = getattr(getattr(member, "__func__", member), "__code__", None)
    if code is None:
        return name.startswith("__") or name in _ENUM_AND_TUPLE_PARTS
    return (
        code.co_filename.endswith("enum.py")
        or generated
        and code.co_filename.endswith((">", "dataclasses.py", "collections/__init__.py"))
    )
