"""PyTorch's tensors as NumPy arrays. Whoever has a tensor has imported torch, so this package never does."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any

import ml_dtypes
import numpy as np

from perfmodel.model.errors import InputError

_AS_BITS = {"float4_e2m1fn_x2": np.uint8, "complex32": np.uint32}
"""NumPy has no such types, so an array holds their bits."""


def is_torch(value: Any, kind: str = "Tensor") -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), kind, ()))


def numpy_type(dtype: Any) -> np.dtype[Any]:
    name = str(dtype).removeprefix("torch.")
    is_small_float = name.startswith(("bfloat", "float8"))
    if (found := _AS_BITS.get(name) or getattr(ml_dtypes if is_small_float else np, name, None)) is None:
        raise InputError(f"{dtype} has no NumPy type; view the tensor as integers of the same size")
    return np.dtype(found)


def as_array(value: Any, name: str) -> Any:
    """A torch tensor as an array that shares its memory and its strides. Anything else stays as it is."""
    if not is_torch(value):
        return value
    if value.device.type != "cpu":
        raise InputError(
            f"'{name}' is a torch tensor on the device '{value.device}'; give one on the CPU, as .cpu() makes"
        )
    try:
        dtype, plain = numpy_type(value.dtype), value.detach().resolve_conj().resolve_neg()
        if dtype.kind == "c":
            return plain.numpy()
        return plain.view(getattr(sys.modules["torch"], f"int{8 * dtype.itemsize}")).numpy().view(dtype)
    except InputError as error:
        raise InputError(f"'{name}': {error}") from None
    except (RuntimeError, TypeError):
        raise InputError(f"'{name}' is a sparse, nested or other special torch tensor; give a dense one") from None


def with_arrays(value: Any, name: str) -> Any:
    """`as_array` for a tensor, or for those in a list or a tuple. One that has none stays the same object."""
    if "torch" not in sys.modules:
        return value
    if type(value) in (list, tuple) and any(map(is_torch, value)):
        return type(value)(as_array(item, f"{name}[{index}]") for index, item in enumerate(value))
    return as_array(value, name)


def each_with_arrays(given: Any) -> Any:
    """`with_arrays` for each value of a dict by names. Anything else stays as it is."""
    return {name: with_arrays(value, name) for name, value in given.items()} if isinstance(given, Mapping) else given
