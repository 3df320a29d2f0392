"""Tensors from `.npy` files, and from raw files such as those that `gen_data.py` scripts write."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from perfmodel.api.workloads.definition import InOut, Input, Output, Tensor
from perfmodel.model.dtypes import Array, as_dtype, bfloat16
from perfmodel.model.errors import InputError, unknown_name

Source = Array | str | os.PathLike[str]

_FLOAT64 = np.dtype(np.float64)
"""The device has no such type, but expected values are often saved in it."""


def read_tensor(path: str | os.PathLike[str], dtype: Any = None, shape: Sequence[int] | None = None) -> Array:
    """A `.npy` file says what it holds. Any other is raw and little-endian: it needs `dtype`, and may take `shape`."""
    file = Path(os.path.expanduser(path))
    if not os.path.isfile(file):
        raise InputError(f"there is no file {file}")
    try:
        return _read_npy(file) if _is_npy(file) else _read_raw(file, dtype, shape)
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None


def _is_npy(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() == ".npy"


def _read_npy(file: Path) -> Array:
    try:
        # Mapping it first refuses pickles, and a header that promises more than the file holds.
        array = np.array(np.lib.format.open_memmap(file, "r"))
    except (ValueError, OverflowError, TokenError) as error:
        raise InputError(f"{file} is not a whole .npy file of numbers: {error}") from None
    # NumPy saves bf16 as two bytes of no type.
    return array.view(bfloat16.dtype) if array.dtype == np.dtype("V2") else array


def _read_raw(file: Path, dtype: Any, shape: Sequence[int] | None) -> Array:
    if dtype is None:
        raise InputError(f"{file} is a raw file, so its dtype must be given")
    element = _FLOAT64 if dtype in (np.float64, "f64", "float64") else as_dtype(dtype)
    size = file.stat().st_size
    sizes = (size // element.itemsize,) if shape is None else tuple(shape)
    if size != (needed := math.prod(sizes) * element.itemsize):
        raise InputError(
            f"{file} has {size:,} bytes, and {element} of shape {sizes} takes {needed:,}. "
            "A raw file has no header, so the parameters must give its sizes and type"
        )
    return np.fromfile(file, element).reshape(sizes)


def with_files_read(role: str, given: Mapping[str, Source] | None, tensors: Callable[[], Sequence[Tensor]]) -> Any:
    """Replaces each path in `given` by its array. `tensors` is called only for a raw file, to find its shape."""
    if not isinstance(given, Mapping):
        return given
    arrays = dict(given)
    for name, path in given.items():
        if isinstance(path, str | os.PathLike) and _is_npy(path):
            arrays[name] = read_tensor(path)
        elif isinstance(path, str | os.PathLike):
            kinds = Input if role == "input" else (Output, InOut)
            known = {tensor.name: tensor for tensor in tensors() if isinstance(tensor, kinds)}
            if name not in known:
                raise unknown_name(role, name, known)
            is_float64 = role == "output" and _holds_float64(path, known[name])
            arrays[name] = read_tensor(path, _FLOAT64 if is_float64 else known[name].dtype, known[name].shape)
    return arrays


def _holds_float64(path: str | os.PathLike[str], tensor: Tensor) -> bool:
    """Only its size can tell. An integer tensor is left out, since eight bytes there more likely mean int64."""
    file = Path(os.path.expanduser(path))
    return tensor.dtype.is_float and os.path.isfile(file) and file.stat().st_size == 8 * math.prod(tensor.shape)
