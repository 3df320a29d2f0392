"""What `get_value` returns."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from perfmodel.engine.source import here
from perfmodel.model.dtypes import Array, DType
from perfmodel.model.errors import InputError
from perfmodel.model.symbolic import Symbolic


def element(memory: Array, offset: int, dtype: DType) -> Any:
    """The element at a byte offset: a Python int, or a NumPy scalar of a float type."""
    value = np.ndarray((), dtype.dtype, memory, offset)[()]
    return value if dtype.is_float else int(value)


class Unknown(Symbolic):
    """A value read in a run without data. It can be computed with and stored, and cannot steer anything."""

    __slots__ = ("_site",)
    is_data = True

    def __init__(self, site: str) -> None:
        self._site = site

    def combine(self, function: Callable[..., Any], operands: tuple[Any, ...]) -> Unknown:
        return self

    def concrete(self) -> Any:
        raise InputError(
            f"the value read at {self._site} is needed at {here()}, so this kernel cannot be timed without data; "
            "run it with data (verify=False skips only the reference)"
        )
