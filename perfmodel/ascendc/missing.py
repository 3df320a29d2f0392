"""Refuses, by name, the calls that the kernel language does not have."""

from __future__ import annotations

from collections.abc import Iterable

from perfmodel.engine.source import here
from perfmodel.model.errors import Finding, KernelError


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
