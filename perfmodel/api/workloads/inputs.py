"""The arrays of a job: seeded, or the caller's own."""

from __future__ import annotations

import math
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from perfmodel.api.launching import global_array
from perfmodel.api.workloads.definition import InOut, Input, Output, Tensor, Workspace
from perfmodel.engine.host_memory import check_room
from perfmodel.engine.threads import map_in_threads
from perfmodel.model.device import Device
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import InputError
from perfmodel.model.program import GlobalArray
from perfmodel.model.torch_tensors import as_array

PERIOD = 131_071
"""Larger seeded inputs repeat after this many elements. It is prime, so no row or tile lines up with it."""

_PERIODS_PER_TASK = 64


def seeded(tensor: Input, seed: int) -> Array:
    rng = np.random.default_rng([seed, zlib.crc32(tensor.name.encode())])
    if callable(tensor.values):
        values = as_array(tensor.values(rng, tensor.shape), tensor.name)
        return np.ascontiguousarray(np.broadcast_to(values, tensor.shape), tensor.dtype.dtype)
    (low, high), size = tensor.values, math.prod(tensor.shape)
    if tensor.dtype.is_float:
        period = (rng.random(min(size, PERIOD), np.float32) * (high - low) + low).astype(tensor.dtype.dtype)
    else:
        limits = np.iinfo(tensor.dtype.dtype)
        bounds = max(int(low), limits.min), min(int(high), limits.max)
        period = rng.integers(*bounds, min(size, PERIOD), tensor.dtype.dtype, endpoint=True)
    if size <= PERIOD:
        return period.reshape(tensor.shape)
    period = period.view(f"u{period.itemsize}")
    array = np.empty(size, period.dtype)
    whole = array[: size - size % PERIOD].reshape(-1, PERIOD)
    map_in_threads(
        lambda row: np.copyto(whole[row : row + _PERIODS_PER_TASK], period),
        range(0, len(whole), _PERIODS_PER_TASK),
    )
    array[whole.size :] = period[: size % PERIOD]
    return array.view(tensor.dtype.dtype).reshape(tensor.shape)


def leading_axes(tensor: Tensor, array: Array) -> tuple[int, ...]:
    return array.shape[: max(array.ndim - len(tensor.shape) + 1, 0)]


def matching(tensor: Tensor, array: Array) -> Array:
    """The caller's array in the tensor's shape. Any number of leading axes may stand for its first."""
    _check_shape(tensor, array)
    dense = global_array(tensor.name, array)
    if dense.dtype.dtype != tensor.dtype.dtype:
        raise InputError(f"'{tensor.name}' has dtype {dense.dtype}, and the other types call for {tensor.dtype}")
    assert dense.data is not None
    return dense.data.reshape(tensor.shape)


def matching_golden(tensor: Tensor, array: Array) -> Array:
    """Like `matching`, but expected values may be more precise than the output: float64, or float32 for a float."""
    native = array.dtype.newbyteorder("=")
    if native == np.float64 or (native == np.float32 and tensor.dtype.is_float):
        _check_shape(tensor, array)
        return np.ascontiguousarray(array, native).reshape(tensor.shape)
    return matching(tensor, array)


def _check_shape(tensor: Tensor, array: Array) -> None:
    if array.shape[len(leading_axes(tensor, array)) :] != tensor.shape[1:] or array.size != math.prod(tensor.shape):
        raise InputError(f"'{tensor.name}' has shape {array.shape}, and the other sizes call for {tensor.shape}")


def check_same_batch(tensors: Mapping[str, Tensor], given: Mapping[str, Array]) -> None:
    """Leading axes may be flattened in some arrays, but (2, 3) beside (3, 2) is a mistake."""
    first: dict[tuple[int, bool], tuple[str, list[int]]] = {}
    for name, array in given.items():
        tensor = tensors[name]
        axes = [size for size in leading_axes(tensor, array) if size > 1]
        if len(axes) > 1:
            other, other_axes = first.setdefault((tensor.shape[0], len(tensor.shape) > 1), (name, axes))
            if axes != other_axes:
                shapes = f"'{other}' has shape {given[other].shape} and '{name}' has {array.shape}"
                raise InputError(f"{shapes}: their leading axes differ")


def check_fits(tensors: Sequence[Tensor], device: Device, given: Mapping[str, Any], *, data: bool) -> None:
    total = sum(tensor.nbytes for tensor in tensors)
    if total > device.chip.gm_bytes:
        raise InputError(
            f"the tensors need {total / 2**30:,.1f} GiB, and {device.name} has {device.chip.gm_bytes / 2**30:g} GiB"
        )
    if data:
        # An input that the caller gave is in memory already, unless the kernel needs a copy to update.
        check_room(sum(tensor.nbytes for tensor in tensors if tensor.name not in given or isinstance(tensor, InOut)))


def array_for(tensor: Tensor, values: Array | None, *, data: bool) -> GlobalArray:
    """The array in GM for a tensor. `values` are an input's, and None for an output or a seeded input without data."""
    is_written = type(tensor) is not Input
    if is_written and data:
        values = np.zeros(tensor.shape, tensor.dtype.dtype) if values is None else values.copy()
    return GlobalArray(
        tensor.name,
        tensor.dtype,
        tensor.shape,
        tensor.nbytes,
        values if data or not isinstance(tensor, InOut) else None,
        writable=is_written,
        is_output=isinstance(tensor, Output),
        is_workspace=isinstance(tensor, Workspace),
        is_uncleared=isinstance(tensor, Workspace),
    )
