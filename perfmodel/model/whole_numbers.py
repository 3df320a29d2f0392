"""The check of a whole number that comes from a user: an option, a parameter or a field of a file."""

from __future__ import annotations

from numbers import Integral
from typing import Any

from perfmodel.model.errors import InputError


def whole_number(name: str, value: Any, least: int | None = 1, most: int | None = None) -> int:
    """`value` as an `int`. NumPy's integers are accepted, and `True` is not. A limit of None is no limit."""
    if isinstance(value, bool) or not isinstance(value, Integral) or (least is not None and int(value) < least):
        bound = "" if least is None else f", {least} or more"
        raise InputError(f"{name} must be a whole number{bound}, not {value!r:.60}")
    if most is not None and int(value) > most:
        raise InputError(f"{name} is {value:,}, over the limit of {most:,}")
    return int(value)
