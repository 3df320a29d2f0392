"""The sizes of a call that can vary, and the values at which kernels tend to break."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from perfmodel.api.operators.operator import Operator
from perfmodel.cpp.operators.calls import OperatorCall, TensorSpec
from perfmodel.model.errors import InputError

Sizes = tuple[int, ...]

_VECTOR_EDGES = (8, 16, 32, 64, 128, 256)
"""The elements in a block or a register, for the usual types."""
_TILE_EDGES = (1024, 2048, 4096, 8192, 16384)
_LEAST_NAMED_SIZE = 8
"""A smaller number in an attribute is more likely an axis or a mode than one of the call's sizes."""


class Axes:
    """Equal sizes in a call's inputs are taken to be one **axis**, and change together.

    An input that comes with its values keeps its shape.
    """

    def __init__(self, operator: Operator, call: OperatorCall) -> None:
        self.operator, self._call = operator, call
        names: dict[int, str] = {}
        for name, items in call.inputs.items():
            for place, size in (each for item in items if item.values is None for each in enumerate(item.shape)):
                names.setdefault(size, f"axis {place} of {name}")
        self.start: Sizes = tuple(names)
        self.names = list(names.values())
        self._infers_outputs = True
        with suppress(InputError):
            if self.call(self.start).outputs == call.outputs:
                return
        self._infers_outputs = False

    def call(self, sizes: Sizes) -> OperatorCall:
        """Raises what `Operator.call` does, if the operator refuses them."""
        new, call = dict(zip(self.start, sizes, strict=True)), self._call
        inputs = {name: [_resized(item, new) for item in items] for name, items in call.inputs.items()}
        outputs: dict[str, Any] = {each.name: None for each in call.definition.outputs}
        for name, items in call.outputs.items():
            outputs[name] = items[0].type.name if self._infers_outputs else [_resized(item, new) for item in items]
        return self.operator.call(
            inputs, {name: _renamed(value, new) for name, value in call.attributes.items()}, outputs
        )

    def edges(self, axis: int) -> list[int]:
        """Empty and single rows, tails around blocks, registers and tiles, and one row more or less than the cores."""
        size, cores = self.start[axis], self.operator.device.chip.cores
        sizes = {0, 1, 2, 3, 48, size // 2, 2 * size, 2 * cores + 1}
        sizes |= {edge + step for edge in (*_VECTOR_EDGES, cores, size) for step in (-1, 0, 1)}
        sizes |= {edge + tail for edge in (*_TILE_EDGES, size) for tail in (1, 8, 16, 64)}
        return sorted(each for each in sizes if each >= 0)


def with_size(sizes: Sizes, axis: int, size: int) -> Sizes:
    return (*sizes[:axis], size, *sizes[axis + 1 :])


def _resized(tensor: TensorSpec, new: Mapping[int, int]) -> TensorSpec:
    """Indices that go up to the end of an axis go up to its new end."""
    if tensor.values is not None:
        return tensor
    limits = tensor.range
    if limits and limits[0] == 0 and tensor.type.name[0] in "iu" and (end := int(limits[1]) + 1) in new:
        limits = 0, max(new[end] - 1, 0)
    shape = tuple(new.get(size, size) for size in tensor.shape)
    return replace(tensor, shape=shape, origin_shape=None, range=limits)


def _renamed(value: Any, new: Mapping[int, int]) -> Any:
    if isinstance(value, list | tuple):
        return [_renamed(item, new) for item in value]
    return new.get(value, value) if type(value) is int and value >= _LEAST_NAMED_SIZE else value
