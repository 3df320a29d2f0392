"""The combinations of types that an operator's `_binary.json` lists, which are those that a build compiles."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from perfmodel.cpp.operators.definition import OperatorDefinition, TensorDefinition
from perfmodel.cpp.operators.folder import OperatorFolder
from perfmodel.cpp.operators.tensor_types import UNDEFINED, tensor_type
from perfmodel.model.errors import InputError


def as_prebuilt(definition: OperatorDefinition, folder: OperatorFolder) -> OperatorDefinition:
    """The definition with the file's combinations in place of its own, or as it is if the chip has no such file."""
    for file in sorted(folder.path.glob(f"op_host/config/*/{folder.name}_binary.json")):
        try:
            listed = json.loads(file.read_bytes()) if folder.architecture.is_named(file.parent.name) else {}
            if listed.get("op_type") == definition.type and (kernels := listed["op_list"]):
                inputs = _retyped(definition.inputs, [kernel["inputs"] for kernel in kernels])
                outputs = _retyped(definition.outputs, [kernel["outputs"] for kernel in kernels])
                return replace(definition, inputs=inputs, outputs=outputs)
        except (ValueError, TypeError, AttributeError, LookupError) as error:
            raise InputError(f"{file} is not a JSON list of an operator's kernels: {error}") from None
    return definition


def _retyped(tensors: Sequence[TensorDefinition], kernels: Sequence[list[Any]]) -> tuple[TensorDefinition, ...]:
    def retyped(position: int, tensor: TensorDefinition) -> TensorDefinition:
        entries = [_entry(kernel, position) for kernel in kernels]
        return replace(
            tensor,
            types=tuple(tensor_type(entry.get("dtype", UNDEFINED)) for entry in entries),
            formats=tuple(entry.get("format", "ND") for entry in entries),
            types_are_free=False,
            formats_are_free=False,
            # Values that differ by combination belong to the definition's own.
            initial_values=tensor.initial_values[:1] if len(set(tensor.initial_values)) == 1 else (),
        )

    return tuple(retyped(position, tensor) for position, tensor in enumerate(tensors))


def _entry(kernel: list[Any], position: int) -> dict[str, Any]:
    """A tensor list is a list of entries, and an absent tensor is null."""
    entry = kernel[position] if position < len(kernel) else None
    return (entry[0] if entry and isinstance(entry, list) else entry) or {}
