"""Gives each core its own copy of the kernel's arguments, as the device gives each its own tiling data."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from typing import Any


def own_arguments(args: Sequence[Any]) -> list[Any]:
    """Arrays are shared. So is whatever cannot be copied, such as an open file or a bare `object()` marker."""
    copies: dict[int, Any] = {}
    own = []
    for arg in args:
        try:
            own.append(arg if type(arg) is object else deepcopy(arg, copies))
        except TypeError:
            own.append(arg)
    return own
