"""Everything outside itself that a function can see, as a hashable key.

Two calls with equal keys do the same thing, so a trace can be reused. A function that sees nothing mutable
cannot tell how often it runs, so one run can serve many cores. Whatever is not understood is `Opaque`,
and callers then take the plain, slower way.
"""

from __future__ import annotations

import builtins
import dis
from collections.abc import Callable, Iterator, Mapping
from dataclasses import Field
from enum import Enum
from functools import lru_cache, partial
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from perfmodel.engine.authorship import is_own_module
from perfmodel.model.dtypes import DType

_MOST_VALUES = 20_000
_HARMLESS_NAMES = """abs all any bool dict divmod enumerate filter float frozenset getattr int iter len list map max min
next object pow range reversed round set slice sorted str sum super tuple zip"""
_HARMLESS_BUILTINS = {
    id(value)
    for name, value in vars(builtins).items()
    if name in _HARMLESS_NAMES.split() or (isinstance(value, type) and issubclass(value, Exception))
}
_HARMLESS_MODULES = ("math", "_operator", "itertools")
_SIDE_EFFECTS = {"STORE_GLOBAL", "DELETE_GLOBAL", "IMPORT_NAME", "MATCH_CLASS", "LOAD_BUILD_CLASS"}


class Opaque(Exception):
    """The value may act in ways that a key cannot capture."""


class _Identity:
    """Compares by identity, and keeps its object alive so that the identity stays unique."""

    __slots__ = ("target",)

    def __init__(self, target: object) -> None:
        self.target = target

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.target is self.target

    def __hash__(self) -> int:
        return id(self.target)


class Snapshot:
    """The key of a value at one moment. Raises `Opaque`."""

    def __init__(self, value: Any) -> None:
        self.mutable = False
        """It holds a list, a dict or an object that could be changed in place."""
        self._seen: dict[int, tuple[int, Any]] = {}
        self._lookups: list[tuple[Callable[[], Any], Any]] = []
        self._budget = _MOST_VALUES
        try:
            self.key = self._key(value)
        except RecursionError:
            raise Opaque from None

    def is_current(self) -> bool:
        """Whether the key certainly still holds: no name that it read has been bound again."""
        return not self.mutable and all(lookup() is value for lookup, value in self._lookups)

    def _key(self, value: Any) -> Any:
        self._budget -= 1
        kind = type(value)
        if self._budget < 0:
            raise Opaque
        if value is None or kind in (int, str, bytes, range, DType) or value is Ellipsis:
            return value
        if kind in (float, bool) or isinstance(value, np.generic | np.dtype):
            return kind, repr(value)
        if kind is slice:
            return kind, self._key((value.start, value.stop, value.step))
        if isinstance(value, tuple | frozenset):
            return (self._key(kind) if kind is not tuple else kind), *map(self._key, value)
        if isinstance(value, Enum | np.ufunc) or _is_harmless(value):
            return _Identity(value)
        if id(value) in self._seen:
            return "seen", self._seen[id(value)][0]
        self._seen[id(value)] = len(self._seen), value
        return self._composite_key(value)

    def _composite_key(self, value: Any) -> Any:
        kind = type(value)
        if hasattr(kind, "__fingerprint__"):
            parts, mutable = value.__fingerprint__()
            self.mutable |= mutable
            return kind, self._key(parts)
        if kind is FunctionType:
            return self._function_key(value)
        if isinstance(value, type):
            return self._class_key(value)
        if kind in (staticmethod, classmethod, MethodType):
            return kind, self._key((value.__func__, getattr(value, "__self__", None)))
        if kind is property:
            return kind, self._key((value.fget, value.fset))
        if kind is partial:
            return kind, self._key((value.func, value.args, tuple(value.keywords.items())))
        self.mutable |= not getattr(getattr(kind, "__dataclass_params__", None), "frozen", False)
        if kind in (list, set, dict):
            return kind, self._key(tuple(value.items() if kind is dict else value))
        if kind is np.ndarray and value.nbytes <= 4096 and not value.dtype.hasobject:
            return kind, value.dtype, value.shape, value.tobytes()
        slots = [slot for base in kind.__mro__ for slot in getattr(base, "__slots__", ())]
        fields = {slot: getattr(value, slot, None) for slot in slots} | getattr(value, "__dict__", {})
        return self._key(kind), self._key(tuple(fields.items())), self._built_in_part(value)

    def _built_in_part(self, value: Any) -> Any:
        """What an object holds besides its attributes, such as the number in a subclass of `int`."""
        base = next(base for base in type(value).__mro__ if not _is_written_in_python(base))
        if base is object:
            return None
        if base not in (int, float, str, list, set, dict):
            raise Opaque
        return self._key(base(value))

    def _class_key(self, kind: type) -> Any:
        if kind.__module__ == "builtins" or not _is_written_in_python(kind):
            raise Opaque
        if issubclass(kind, Enum):
            return _Identity(kind)
        generated = hasattr(kind, "__dataclass_fields__") or issubclass(kind, tuple)
        self._lookups.append((vars(kind).__len__, len(vars(kind))))  # a new member may hide an inherited one
        members = [
            self._looked_up(partial(vars(kind).get, name))
            for name, member in vars(kind).items()
            if not _is_machinery(name, member, generated)
        ]
        return _Identity(kind), self._key(kind.__bases__), *members

    def _function_key(self, function: FunctionType) -> Any:
        cells = [self._looked_up(partial(_contents, cell)) for cell in function.__closure__ or ()]
        # A notebook's autoreload replaces these in place.
        for part in ("__code__", "__defaults__", "__kwdefaults__"):
            self._lookups.append((partial(getattr, function, part), getattr(function, part)))
        self._lookups.append((vars(function).__len__, len(vars(function))))
        keywords = function.__kwdefaults__ or {}
        defaults = [self._key(function.__defaults__), *(self._looked_up(partial(keywords.get, k)) for k in keywords)]
        reads = _global_reads(_Identity(function.__code__))
        found = [self._global(function.__globals__, path) for path in reads]
        attributes = [self._looked_up(partial(vars(function).get, name)) for name in vars(function) if name[:2] != "__"]
        return _Identity(function.__code__), *defaults, *cells, *found, *attributes

    def _global(self, namespace: Mapping[str, Any], path: tuple[str, ...]) -> Any:
        """The value of `name.attribute...`, followed for as long as it names a module."""
        if path[0] not in namespace and path[0] in vars(builtins):
            self._lookups.append((partial(namespace.get, path[0]), None))
            return self._key(vars(builtins)[path[0]])
        for name, attribute in zip(path, (*path[1:], None), strict=True):
            value = namespace.get(name, self)
            if value is self:
                raise Opaque
            if not isinstance(value, ModuleType) or _is_harmless(value) or attribute is None:
                break
            self._lookups.append((partial(namespace.get, name), value))
            namespace = vars(value)
        return self._looked_up(partial(namespace.get, name))

    def _looked_up(self, lookup: Callable[[], Any]) -> Any:
        value = lookup()
        self._lookups.append((lookup, value))
        return self._key(value)


def _is_written_in_python(kind: type) -> bool:
    """A heap type that is not marked immutable, as those of extension modules are."""
    return kind.__flags__ >> 8 & 3 == 2


def _contents(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return None


def _is_harmless(value: Any) -> bool:
    """This package's own API, or a built-in that neither inspects types nor touches the world."""
    if isinstance(value, ModuleType):
        return value.__name__ == "math" or is_own_module(value.__name__)
    if not isinstance(value, type | FunctionType | BuiltinFunctionType):
        return False
    module = value.__module__ or ""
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
        return name.startswith("__") or (generated and name.startswith("_field"))
    return generated and code.co_filename.endswith((">", "dataclasses.py", "collections/__init__.py"))


@lru_cache(maxsize=4096)
def _global_reads(code: _Identity) -> tuple[tuple[str, ...], ...]:
    """The dotted names that a function and those nested in it read. Raises `Opaque` if it assigns to any."""
    assert isinstance(code.target, CodeType)
    return tuple(dict.fromkeys(_reads(code.target, set(code.target.co_freevars))))


def _reads(code: CodeType, outer_cells: set[str]) -> Iterator[tuple[str, ...]]:
    path: list[str] = []
    outside = False
    instructions = list(dis.get_instructions(code))
    names = {instruction.opname for instruction in instructions}
    for instruction in instructions:
        name = instruction.opname
        if name == "EXTENDED_ARG":
            continue
        if name in ("LOAD_ATTR", "LOAD_METHOD") and instruction.argval == "__class__":
            raise Opaque  # it tells a stand-in from a number, and reaches a class without naming it
        if name in ("LOAD_ATTR", "LOAD_METHOD") and outside:
            path += [instruction.argval] if path else []
            continue
        if path:
            yield tuple(path)
        is_outer_cell = name.endswith("_DEREF") and instruction.argval in outer_cells
        assigns = outside and (name in ("STORE_ATTR", "DELETE_ATTR") or (name, instruction.arg) == ("COPY", 1))
        # `cls.count += 1` reaches a class, which outlives the run, without naming it.
        is_class = name.startswith("LOAD_FAST") and instruction.argval == "cls"
        if (
            name in _SIDE_EFFECTS
            or (is_class and "STORE_ATTR" in names)
            or assigns
            or (is_outer_cell and name != "LOAD_DEREF")
        ):
            raise Opaque
        path = [instruction.argval] if name == "LOAD_GLOBAL" else []
        outside = bool(path) or is_outer_cell
    for constant in code.co_consts:
        if isinstance(constant, CodeType) and constant.co_name != "__annotate__":
            yield from _reads(constant, outer_cells & set(constant.co_freevars))
