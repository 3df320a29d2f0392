"""A translated kernel that `launch` can run."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from perfmodel.ascendc.c.arguments import fields_of
from perfmodel.engine.source import user_error
from perfmodel.frontend.translation import Source, Translation, translate_source
from perfmodel.model.dtypes import as_dtype
from perfmodel.model.errors import InputError, KernelError

_IN_C: dict[type, str] = {
    ZeroDivisionError: "an integer is divided by zero",
    RecursionError: "a function calls itself without end, or deeper than Python's stack allows",
}


class Kernel:
    """A C++ kernel. `python` is its translation."""

    def __init__(self, source: Source, translation: Translation | None = None) -> None:
        self._source, self._translation = source, translation or translate_source(source)
        self.python, self.__name__ = self._translation.text, self._translation.entry
        self._function = _executed(self._translation, source.path)
        self._retyped: dict[frozenset[tuple[str, str]], Callable[..., None]] = {frozenset(): self._function}
        self.__signature__ = inspect.signature(self._function)

    def __call__(self, *args: Any) -> None:
        """Tiling data without a definition takes its types from the values, so it may need its own translation."""
        forms = (
            frozenset(pair for arg in args for pair in _forms(arg))
            if self._translation.reads_undeclared_tiling
            else frozenset()
        )
        if forms not in self._retyped:
            self._retyped[forms] = _executed(translate_source(self._source, dict(forms)), self._source.path)
        try:
            self._retyped[forms](*args)
        except (InputError, KernelError):
            raise
        except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
            if (finding := user_error(error)) is None:  # the launch gave the wrong number of arguments
                raise
            raise KernelError([replace(finding, message=_IN_C.get(type(error), finding.message))]) from error

    def __fingerprint__(self) -> tuple[tuple[Any, ...], bool]:
        """Generated code keeps no state outside a core's run, so only printing can tell how often it runs."""
        return (self.python,), "print(c.printed(" in self.python

    def __reduce__(self) -> tuple[Any, ...]:
        return Kernel, (self._source, self._translation)

    def __repr__(self) -> str:
        return f"<kernel {self.__name__}{self.__signature__} from {self._source.path}>"


def _executed(translation: Translation, path: str) -> Callable[..., None]:
    namespace: dict[str, Any] = {"__name__": f"translated_{translation.entry}"}
    try:
        code = compile(translation.text, f"<translation of {path}>", "exec")
    except (SyntaxError, RecursionError, MemoryError) as error:
        limits = "20 nested loops, 100 nested blocks and 200 nested brackets"
        raise InputError(f"{path} nests beyond Python's limits of {limits}: {error}") from None
    exec(code, namespace)
    function: Callable[..., None] = namespace[translation.entry]
    return function


def _forms(data: Any) -> Iterator[tuple[str, str]]:
    """The format of each field that is not a plain integer, by the field's name."""
    for name, value in (fields_of(data) or {}).items():
        if fields_of(value) is None and isinstance(value, list | tuple | np.ndarray):
            yield f"{name}[]", ""
            value = next((item for item in value if isinstance(item, float)), value[0]) if len(value) else 0
        if fields_of(value) is not None:
            yield name, "struct"
            yield from _forms(value)
        elif isinstance(value, float):
            yield name, "f32"
        elif isinstance(value, np.generic):
            yield name, as_dtype(value.dtype).name
