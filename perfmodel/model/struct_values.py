"""The Python values that stand for a C++ struct or array."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np


def fields_of(data: Any) -> dict[str, Any] | None:
    """The fields of a dict, a dataclass, a named tuple or a namespace. None for anything else."""
    if isinstance(data, Mapping):
        return {str(name): value for name, value in data.items()}
    if dataclasses.is_dataclass(data):
        return {field.name: getattr(data, field.name) for field in dataclasses.fields(data)}
    if isinstance(data, SimpleNamespace):
        return dict(vars(data))
    return dict(data._asdict()) if isinstance(data, tuple) and hasattr(data, "_asdict") else None


def is_list(data: Any) -> bool:
    return fields_of(data) is None and (
        isinstance(data, list | tuple | range) or isinstance(data, np.ndarray) and data.ndim > 0
    )
