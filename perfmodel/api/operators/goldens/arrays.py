"""Tensors in the types and shapes that goldens are written for."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from perfmodel.api.operators.arrays import stored
from perfmodel.api.operators.goldens.errors import package_needed
from perfmodel.api.operators.goldens.stand_in.ttk.utilities.dtypes import torch_to_numpy_tensor
from perfmodel.cpp.operators.calls import TensorSpec, unpacked
from perfmodel.cpp.operators.tensor_types import TensorType, tensor_type
from perfmodel.model.dtypes import Array
from perfmodel.model.torch_tensors import is_torch

_IN_EN_DTYPES = ("hif8", "e8m0", "e2m1", "e1m2", "e2m3", "e3m2")
"""The kit takes these from the package en_dtypes. Without it, ml_dtypes serves for those that it has."""
_WIDER = {"f16": "f32", "bf16": "f32", "f32": "f64", "complex32": "complex64", "complex64": "complex128"}


def kit_name(of_type: TensorType) -> str:
    name = of_type.toolkit_name.lower()
    return {"float": "float32", "double": "float64", "bf16": "bfloat16"}.get(name, name)


@cache
def kit_type(of_type: TensorType) -> TensorType:
    """The same type, with the NumPy type that the kit gives its elements."""
    if of_type.name in _IN_EN_DTYPES and find_spec("en_dtypes"):
        return replace(of_type, scalar_type=getattr(import_module("en_dtypes"), kit_name(of_type)))
    return of_type


def check_has_elements(of_type: TensorType) -> None:
    """An input of a type that stays raw bytes here could be neither generated nor read by a golden."""
    if of_type.name in _IN_EN_DTYPES and kit_type(of_type).scalar_type is None:
        raise package_needed(f"an input of type {kit_name(of_type)}", "en_dtypes")


def for_kit(values: Array, tensor: TensorSpec) -> Array:
    """A scalar gets one axis, complex32 is a last axis of two halves, and single bits stay packed in bytes."""
    if tensor.type.scalar_type is None or kit_type(tensor.type) != tensor.type:
        tensor_in_kit = replace(tensor, type=kit_type(tensor.type), shape=tensor.shape or (1,))
        values = unpacked(stored(values, replace(tensor, shape=tensor_in_kit.shape)), tensor_in_kit)
    return np.atleast_1d(values)


def from_kit(values: Array, tensor: TensorSpec) -> Array:
    """The opposite of `for_kit`. Values of another type are converted."""
    in_kit = replace(tensor, type=kit_type(tensor.type))
    if in_kit.type.scalar_type is not None:
        values = values.astype(in_kit.type.scalar_type, order="C", copy=False).reshape(tensor.shape)
    elif tensor.type.name == "complex32":
        values = as_pairs(values).astype(np.float16)
    return values if in_kit == tensor and tensor.type.scalar_type else unpacked(stored(values, in_kit), tensor)


def as_pairs(values: Array) -> Array:
    """Complex numbers as their two parts, along a last axis."""
    return np.stack([values.real, values.imag], axis=-1) if values.dtype.kind == "c" else values


def wider_type(of_type: TensorType) -> TensorType:
    return tensor_type(_WIDER.get(of_type.name, of_type))


def widened(values: Array, of_type: TensorType) -> Array:
    """A copy in the next wider floating-point type, if there is one."""
    if of_type.name == "complex32":
        return values.astype(np.float32).view(np.complex64)[..., 0]
    return values.astype(wider_type(of_type).scalar_type) if of_type.name in _WIDER else values.copy()


def flattened(returned: Any) -> Iterator[Array | None]:
    """The arrays among what a golden returned, which may be nested lists, numbers or a framework's tensors."""
    if isinstance(returned, list | tuple):
        for item in returned:
            yield from flattened(item)
    elif is_torch(returned):
        yield torch_to_numpy_tensor(returned)
    elif returned is None:
        yield None
    elif (values := np.asarray(returned)).dtype.kind in "OSU":
        raise TypeError(f"it must return arrays of numbers, not {returned!r:.80}")
    else:
        yield values
