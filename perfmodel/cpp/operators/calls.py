"""One call of an operator: the types and shapes of its tensors, and the values of its attributes."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from perfmodel.cpp.operators.definition import OperatorDefinition
from perfmodel.cpp.operators.tensor_types import TensorType
from perfmodel.model.dtypes import Array

_MOST_VALUES_SHOWN = 16


@dataclass(frozen=True)
class TensorSpec:
    type: TensorType
    shape: tuple[int, ...]
    format: str | None = None
    """None leaves the choice to the operator's definition."""
    origin_shape: tuple[int, ...] | None = None
    origin_format: str | None = None
    """What it was before the framework laid it out in `format`. None means that it has not been changed."""
    range: tuple[float, float] | None = None
    """The least and the greatest value, if it is seeded."""
    values: Array | None = field(default=None, compare=False, repr=False)
    """None for an output, and for an input that is to be seeded."""
    shape_for_golden: tuple[int, ...] | None = field(default=None, compare=False, repr=False)
    """The shape in which an input function returned the values. Host code and kernel go by `shape`."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return -(-self.size * self.type.bits // 8)

    def __str__(self) -> str:
        layout = f":{self.format}" if self.format not in (None, "ND") else ""
        return f"{self.type.name}:{'x'.join(map(str, self.shape))}{layout}"


Tensors = Mapping[str, tuple[TensorSpec, ...]]
"""By name. An absent tensor has no entry, and only a tensor list may have more than one item."""


@dataclass(frozen=True)
class OperatorCall:
    definition: OperatorDefinition
    inputs: Tensors
    outputs: Tensors
    attributes: Mapping[str, Any]
    """A value for each attribute of the definition."""
    in_place: Mapping[str, str] = field(default_factory=dict)
    """The outputs that the caller puts in the memory of an input with another name. An item of a list is `x[0]`."""
    updated: tuple[str, ...] = ()
    """Inputs that the caller takes as further results, although the definition has no outputs for them."""

    def with_updated_as_outputs(self) -> OperatorCall:
        """The call as a golden sees it. Host code and kernel know nothing of these outputs."""
        inputs = {each.name: each for each in self.definition.inputs}
        definition = replace(
            self.definition, outputs=(*self.definition.outputs, *map(inputs.__getitem__, self.updated))
        )
        outputs = {**self.outputs, **{name: self.inputs[name] for name in self.updated}}
        return replace(self, definition=definition, outputs=outputs, updated=())

    def __str__(self) -> str:
        """Its inputs as a user writes them, with the values that the host code reads if they are few."""
        words = {name: "+".join(map(str, items)) for name, items in self.inputs.items()}
        for name in (each.name for each in self.definition.inputs if each.is_value_dependent):
            match self.inputs.get(name):
                case [TensorSpec(values=np.ndarray() as values) as tensor] if tensor.size <= _MOST_VALUES_SHOWN:
                    words[name] = f"{tensor.type}:{np.atleast_1d(values).tolist()}".replace(" ", "")
        return " ".join(f"{name}={word}" for name, word in words.items())


def packed(values: Array, of_type: TensorType) -> Array:
    """Values as they lie in memory. Elements below a byte share one, the first in its lowest bits."""
    if of_type.bits >= 8 or of_type.scalar_type is None:
        return values
    bits = np.unpackbits(values.reshape(-1, 1).view(np.uint8), axis=1, count=of_type.bits, bitorder="little")
    return np.packbits(bits, bitorder="little")


def unpacked(data: Array, tensor: TensorSpec) -> Array:
    """The opposite of `packed`. A type that NumPy lacks stays as the bits that it is in memory."""
    if tensor.type.scalar_type is None:
        return data
    if tensor.type.bits < 8:
        bits = np.unpackbits(data.reshape(-1), count=tensor.size * tensor.type.bits, bitorder="little")
        data = np.packbits(bits.reshape(-1, tensor.type.bits), axis=1, bitorder="little")
    return data.reshape(-1).view(tensor.type.scalar_type).reshape(tensor.shape)
