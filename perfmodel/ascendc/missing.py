"""Refuses, by name, the calls that the kernel language does not have."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NoReturn, TypeVar

from perfmodel.engine.source import here
from perfmodel.model.errors import Finding, KernelError

Class = TypeVar("Class", bound=type)


class MissingCall(KernelError, AttributeError):
    """A kernel's fault that is also an `AttributeError`, so that `hasattr` and tools that probe modules work."""


def missing_call(namespace: str, name: str, known: Iterable[str]) -> AttributeError:
    """The error for a module's `__getattr__` to raise."""
    if name.startswith("_"):
        return AttributeError(f"{namespace} has no attribute {name!r}")
    from difflib import get_close_matches

    nearest = get_close_matches(name.lower(), list(known), n=1)
    hint = f"; did you mean {namespace}.{nearest[0]}?" if nearest else ""
    return MissingCall([Finding("unsupported", f"{namespace}.{name} is not modelled{hint}", (here(),))])


def lacking(*methods: str) -> Callable[[Class], Class]:
    """Makes a class refuse these methods of the vendor's class by name."""

    def decorate(owner: Class) -> Class:
        for method in methods:

            def refuse(self: object, method: str = method) -> NoReturn:
                raise MissingCall([Finding("unsupported", f"{owner.__name__}.{method} is not modelled", (here(),))])

            setattr(owner, method, property(refuse))
        return owner

    return decorate
