"""The sizes of a call that can vary, and the case that results when they do."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from perfmodel.api.operators.operator import Operator
from perfmodel.cpp.operators.calls import OperatorCall, Tensors, TensorSpec
from perfmodel.model.errors import InputError, KernelError
from perfmodel.studies.suites.cases import OperatorCase
from perfmodel.studies.suites.listed import case_of

Sizes = tuple[int, ...]
"""One for each axis."""

MOST_AXES_VARIED = 8
_LEAST_NAMED_SIZE = 8
"""A smaller number in an attribute is more likely an axis or a mode than one of the call's sizes."""


class Dimension(NamedTuple):
    """A place in an input's shape. The tensors of a list share it if they have the same size there."""

    input: str
    position: int
    size: int


class Axis(NamedTuple):
    """Dimensions that have one size, and change together."""

    size: int
    dimensions: tuple[Dimension, ...]
    leads: bool = True
    """Whatever else has its size follows it: attributes, given values and outputs, and the ends of index ranges."""


@dataclass(frozen=True)
class CallFamily:
    """The calls that differ from one only in the sizes of its axes."""

    operator: Operator
    origin: OperatorCase
    first_call: OperatorCall
    """That of `origin`. Its random inputs have ranges and no values."""
    axes: tuple[Axis, ...]
    infers_outputs: bool = True

    @classmethod
    def of(cls, operator: Operator, origin: OperatorCase, call: OperatorCall) -> CallFamily:
        """At first, all equal sizes are taken to be one axis. A scalar keeps its shape if anything else can vary."""
        axes = tuple(_equal_sizes(call, with_scalars=False)) or tuple(_equal_sizes(call, with_scalars=True))
        family = cls(operator, origin, call, axes[:MOST_AXES_VARIED])
        with suppress(InputError, KernelError):
            if _extents(family.call(family.start).outputs) == _extents(call.outputs):
                return family
        return replace(family, infers_outputs=False)

    @property
    def start(self) -> Sizes:
        return tuple(axis.size for axis in self.axes)

    def name_of(self, axis: Axis) -> str:
        if not axis.dimensions:
            return f"the outputs' axis of {axis.size}"
        name, position, size = axis.dimensions[0]
        items = self.first_call.inputs[name]
        index = next(at for at, item in enumerate(items) if item.shape[position : position + 1] == (size,))
        return f"axis {position} of {name}" + f"[{index}]" * (len(items) > 1)

    def with_part(self, at: int, dimensions: Sequence[Dimension]) -> CallFamily:
        """Some dimensions of one axis become a further axis, which is the last."""
        whole = self.axes[at]
        rest = whole._replace(dimensions=tuple(each for each in whole.dimensions if each not in dimensions))
        part = Axis(whole.size, tuple(dimensions), leads=False)
        return replace(self, axes=(*self.axes[:at], rest, *self.axes[at + 1 :], part))

    def inputs(self, sizes: Sizes) -> Tensors:
        own = {each: size for axis, size in zip(self.axes, sizes, strict=True) for each in axis.dimensions}

        def resized(name: str, tensor: TensorSpec) -> TensorSpec:
            if tensor.values is not None:
                return _with_new_values(tensor, self._followed(sizes))
            shape = tuple(own.get(Dimension(name, *each), each[1]) for each in enumerate(tensor.shape))
            return replace(_with_shape(tensor, shape), range=_index_range(tensor, self._followed(sizes)))

        return {name: tuple(resized(name, item) for item in items) for name, items in self.first_call.inputs.items()}

    def call(self, sizes: Sizes) -> OperatorCall:
        """Raises what `Operator.call` does, if the operator refuses them."""
        new, first = self._followed(sizes), self.first_call
        outputs: dict[str, Any] = {each.name: None for each in first.definition.outputs}
        for name, items in first.outputs.items():
            resized = [_with_shape(item, tuple(new.get(size, size) for size in item.shape)) for item in items]
            outputs[name] = items[0].type.name if self.infers_outputs else resized
        return self.operator.call(self.inputs(sizes), _renamed(first.attributes, new), outputs)

    def case(self, sizes: Sizes, call: OperatorCall) -> OperatorCase:
        """It keeps what only its origin's row says: outputs in place, and attributes for the golden."""
        outputs = [each.name for each in call.definition.outputs]
        given = [name for name in outputs if not self.infers_outputs or name not in call.outputs]
        made, first = case_of(self.operator, call, given), self.origin.call
        row = replace(
            made.call,
            outputs=(*made.call.outputs, *(_unfilled(call.inputs[name]) for name in self.first_call.updated)),
            in_place=first.in_place,
            attributes=_renamed(first.attributes, self._followed(sizes)) | made.call.attributes,
        )
        return replace(made, call=row, earlier=self.origin.earlier, is_made_up=sizes != self.start)

    def _followed(self, sizes: Sizes) -> dict[int, int]:
        return {axis.size: size for axis, size in zip(self.axes, sizes, strict=True) if axis.leads}


def with_size(sizes: Sizes, at: int, size: int) -> Sizes:
    return (*sizes[:at], size, *sizes[at + 1 :])


def _equal_sizes(call: OperatorCall, *, with_scalars: bool) -> Iterator[Axis]:
    """An input that comes with its values keeps its shape."""
    tensors = [(name, item) for name, items in call.inputs.items() for item in items if item.values is None]
    by_size: dict[int, list[Dimension]] = defaultdict(list)
    for name, tensor in (each for each in tensors if with_scalars or each[1].shape != (1,)):
        for position, size in enumerate(tensor.shape):
            by_size[size].append(Dimension(name, position, size))
    yield from (Axis(size, tuple(dict.fromkeys(dimensions))) for size, dimensions in by_size.items())
    # An attribute or an input's values may give the size of an output, as they do for a fill or a broadcast.
    values = [item.values for items in call.inputs.values() for item in items if _holds_sizes(item)]
    for size in dict.fromkeys(size for items in call.outputs.values() for item in items for size in item.shape):
        is_in_values = size >= _LEAST_NAMED_SIZE and any(np.any(each == size) for each in values)
        if size not in by_size and (is_in_values or _renamed(call.attributes, {size: 0}) != call.attributes):
            yield Axis(size, ())


def _extents(outputs: Tensors) -> dict[str, list[object]]:
    return {name: [(item.type, item.size, item.range) for item in items] for name, items in outputs.items()}


def _unfilled(items: Sequence[TensorSpec]) -> tuple[TensorSpec, ...]:
    return tuple(replace(item, range=None, values=None) for item in items)


def _with_shape(tensor: TensorSpec, shape: tuple[int, ...]) -> TensorSpec:
    return tensor if shape == tensor.shape else replace(tensor, shape=shape, origin_shape=None)


def _holds_sizes(tensor: TensorSpec) -> bool:
    return tensor.values is not None and tensor.type.name in ("i32", "i64", "u32", "u64")


def _with_new_values(tensor: TensorSpec, new: Mapping[int, int]) -> TensorSpec:
    if tensor.values is None or not _holds_sizes(tensor):
        return tensor
    return replace(tensor, values=np.array(_renamed(tensor.values.tolist(), new), tensor.values.dtype))


def _index_range(tensor: TensorSpec, new: Mapping[int, int]) -> tuple[float, float] | None:
    """Indices that go up to the end of an axis go up to its new end, and likewise those that count back from it."""
    if tensor.range is None or tensor.type.name not in ("i32", "i64", "u32", "u64"):
        return tensor.range
    low, high = tensor.range
    for old, size in new.items():
        if high == old - 1 and low in (0, -old):
            return -size if low else 0, max(size - 1, 0)
    return tensor.range


def _renamed(value: Any, new: Mapping[int, int]) -> Any:
    if isinstance(value, Mapping):
        return {name: _renamed(item, new) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_renamed(item, new) for item in value)
    return new.get(value, value) if type(value) is int and value >= _LEAST_NAMED_SIZE else value
