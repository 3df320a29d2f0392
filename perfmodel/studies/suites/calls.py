"""Matches a row's tensors with an operator's definition, and gives the inputs their values."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from ml_dtypes import bfloat16

from perfmodel.api.operators.arrays import read_values
from perfmodel.api.operators.goldens.arrays import from_kit, kit_type
from perfmodel.api.operators.memory import item_names
from perfmodel.api.operators.operator import Operator
from perfmodel.cpp.host.program import ShapesRefused
from perfmodel.cpp.operators.calls import OperatorCall, TensorSpec
from perfmodel.cpp.operators.definition import OperatorDefinition, TensorDefinition
from perfmodel.cpp.operators.tensor_types import TensorType
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import InputError
from perfmodel.studies.suites.data import random_values
from perfmodel.studies.suites.rows import Places, TableCall, ValueRange

_SYNONYMS = {"axis": "axes", "axes": "axis"}
"""The kit takes either name for the other."""
_GENERATED_SUFFIX = "_in__"
"""The vendor's build adds this to names in the Python that it generates, and the kit takes either form."""


def operator_call(operator: Operator, row: TableCall, seed: int) -> OperatorCall:
    """Every input has its values: from a file, from an attribute of its name, or random."""
    definition = operator.definition
    inputs = _by_name("input", definition.inputs, row.inputs)
    updated = _updated_inputs(definition, inputs, row)
    outputs = _by_name("output", definition.outputs, row.outputs[: len(row.outputs) - len(updated)])
    files = iter(row.input_files)
    for (name, items), ranges in zip(inputs.items(), row.ranges, strict=False):
        rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
        paths = [next(files, None) for _ in range(len(items) or 1)]
        is_list = next(each.presence for each in definition.inputs if each.name == name) == "list"
        written = _per_tensor(name, _attribute(row.attributes, name, operator), len(items), is_list=is_list)
        sources = zip(items, paths, written, ranges, strict=False)
        inputs[name] = [
            replace(item, values=_values(name, item, path, given, limits, rng)) for item, path, given, limits in sources
        ]
    attributes = {each.name: _attribute(row.attributes, each.name, operator) for each in definition.attributes}
    described = {
        name: (items if row.gives_output_shapes else items[0].type.name) if items else None
        for name, items in outputs.items()
    }
    call = operator.call({name: items or None for name, items in inputs.items()}, attributes, described)
    return replace(call, in_place=dict(_in_place(call, row.in_place)), updated=updated)


def _updated_inputs(
    definition: OperatorDefinition, inputs: Mapping[str, Sequence[TensorSpec]], row: TableCall
) -> tuple[str, ...]:
    """The inputs in whose memory a row puts outputs that the definition lacks. Empty unless it does so for all."""
    owners = dict(enumerate(name for name, items in inputs.items() for _ in range(len(items) or 1)))
    indexes, names = iter(row.in_place), []
    for place in row.outputs:
        shared = {None if index is None else owners.get(index) for index in islice(indexes, len(place) or 1)}
        names.append(shared.pop() if len(shared) == 1 else None)
    further = names[len(definition.outputs) :]
    return tuple(filter(None, further)) if all(further) else ()


def with_integer_inputs(operator: Operator, row: TableCall) -> TableCall | None:
    """The row with the definition's type for integer inputs that it gives a float type. None if it has no such.

    The kit does not compare a row with the definition, so tables often give an axis or a count the type of the data.
    This is mended only where the row's attributes list the input's values, and those are integers.
    """
    inputs = list(row.inputs)
    for index, (each, place) in enumerate(zip(operator.definition.inputs, row.inputs, strict=False)):
        if len(place) == 1 and each.types and _is_a(place[0].type, np.floating, bfloat16):
            values = np.array(_attribute(row.attributes, each.name, operator), object).ravel()
            if all(type(value) is int for value in values) and all(_is_a(of, np.integer) for of in each.types):
                inputs[index] = (replace(place[0], type=each.types[0]),)
    return None if tuple(inputs) == row.inputs else replace(row, inputs=tuple(inputs))


def check_layouts(definition: OperatorDefinition, row: TableCall) -> None:
    """The framework lays an input out anew only in a format that the definition lists, so no kernel gets another."""
    for each, place in zip(definition.inputs, row.inputs, strict=False):
        laid_out = (item for item in place if item.origin_shape and item.origin_format not in (None, item.format))
        for item in laid_out:
            if each.formats and {item.format, "ALL"}.isdisjoint(each.formats):
                raise ShapesRefused(f"{definition.type}'s definition lacks the format {item.format} for {each.name}")


def _is_a(of: TensorType, *kinds: type) -> bool:
    return of.scalar_type is not None and issubclass(of.scalar_type, kinds)


def _by_name(side: str, definitions: Sequence[TensorDefinition], places: Places) -> dict[str, list[TensorSpec]]:
    """Tensors that are left out at the end are absent."""
    if any(places[len(definitions) :]):
        names = ", ".join(each.name for each in definitions)
        raise InputError(f"its row has {len(places)} {side}s, and the definition has {len(definitions)}: {names}")
    return {
        each.name: list(place) for each, place in zip(definitions, [*places, *[()] * len(definitions)], strict=False)
    }


def _attribute(attributes: Mapping[str, Any], name: str, operator: Operator) -> Any:
    definition = operator.definition
    own_names = [each.name for each in definition.inputs] + [each.name for each in definition.attributes]
    synonym = _SYNONYMS.get(name, name)
    names = [name] if synonym in own_names else [name, synonym]
    keys = (each + suffix for each in names for suffix in ("", _GENERATED_SUFFIX))
    return next((attributes[key] for key in keys if key in attributes), None)


def _per_tensor(name: str, value: Any, count: int, *, is_list: bool) -> Sequence[Any]:
    if not is_list or not isinstance(value, list | tuple):
        return [value] * count
    if len(value) not in (1, count):
        raise InputError(f"its attribute {name} has {len(value)} entries for a list of {count} tensors")
    return value if len(value) == count else [value[0]] * count


def _values(
    name: str, tensor: TensorSpec, path: Path | None, given: Any, limits: ValueRange, rng: np.random.Generator
) -> Array:
    if path is None:
        return random_values(tensor, limits, rng) if given is None else _filled(name, tensor, given)
    values = read_values(name, path, tensor)
    if tensor.type.scalar_type and (values.size != tensor.size or values.dtype.type is not tensor.type.scalar_type):
        raise InputError(f"{path} holds {values.dtype} {values.shape}, and the input {name} is {tensor}")
    return values.reshape(tensor.shape) if tensor.type.scalar_type else values


def _filled(name: str, tensor: TensorSpec, given: Any) -> Array:
    try:
        with np.errstate(all="ignore"):
            values = np.array(given, kit_type(tensor.type).scalar_type)
        values = values.reshape(tensor.shape) if values.size == tensor.size else values
        return from_kit(np.broadcast_to(values if tensor.size else 0, tensor.shape).copy(), tensor)
    except (ValueError, TypeError, OverflowError):
        raise InputError(f"its attribute {name} is {given!r:.60}, which does not fit the input {tensor}") from None


def flat_names(
    definitions: Sequence[TensorDefinition], tensors: Mapping[str, Sequence[TensorSpec]]
) -> list[str | None]:
    """The name of each tensor in the order that a table counts them, with None for one that is absent."""
    groups = (item_names(each, tensors.get(each.name, ())) for each in definitions)
    return [name or None for names in groups for name in names or [""]]


def _in_place(call: OperatorCall, indexes: Sequence[int | None]) -> Iterator[tuple[str, str]]:
    inputs = flat_names(call.definition.inputs, call.inputs)
    for output, index in zip(flat_names(call.definition.outputs, call.outputs), indexes, strict=False):
        if index is not None and index >= len(inputs):
            raise InputError(f"its output_inplace_indexes names input {index}, and there are only {len(inputs)}")
        if output and index is not None and (shared := inputs[index]) and shared != output:
            yield output, shared
