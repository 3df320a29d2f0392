"""An operator's inputs, outputs and attributes, for someone who is about to call it."""

from __future__ import annotations

import json
from typing import Any

from perfmodel.api.operators.inference import combination_count, types_in
from perfmodel.cpp.operators.definition import AttributeDefinition, OperatorDefinition, TensorDefinition

_MOST_COMBINATIONS_SHOWN = 16
_KINDS = {"Bool": "bool", "Int": "int", "Float": "float", "String": "text"}


def listing(definition: OperatorDefinition) -> str:
    """Where they fit, the types stand in columns, one for each combination that the operator has a kernel for."""
    tensors, inputs = (*definition.inputs, *definition.outputs), {each.name for each in definition.inputs}
    combinations = dict.fromkeys(
        tuple("|".join(map(str, types_in(tensor, row))) for tensor in tensors)
        for row in range(combination_count(definition))
    )
    columns = list(combinations)
    if len(columns) > _MOST_COMBINATIONS_SHOWN:
        columns = [tuple(" ".join(map(str, dict.fromkeys(tensor.types))) for tensor in tensors)]
    columns = [tuple(cell.ljust(max(map(len, column))) for cell in column) for column in columns if column]
    width = max([0, *(len(each.name) for each in tensors), *(len(each.name) for each in definition.attributes)])
    rows = [
        f"  {tensor.name:<{width}}  {'  '.join(column[index] for column in columns)}  "
        + _remarks(tensor, index >= len(definition.inputs) and tensor.name in inputs)
        for index, tensor in enumerate(tensors)
    ]
    attributes = [f"  {each.name:<{width}}  {_kind(each)}{_default(each)}" for each in definition.attributes]
    lines = [f"{definition.type}, built for {', '.join(definition.socs)}"]
    for title, section in (
        ("inputs, each as NAME=TYPE:DIMxDIM", rows[: len(definition.inputs)]),
        ("outputs", rows[len(definition.inputs) :]),
        ("attributes", attributes),
    ):
        lines += [title, *section] if section else []
    return "\n".join(line.rstrip() for line in lines)


def listing_for_json(definition: OperatorDefinition) -> dict[str, Any]:
    def tensor(each: TensorDefinition) -> dict[str, Any]:
        return {"name": each.name, "presence": each.presence, "types": list(map(str, each.types))}

    def attribute(each: AttributeDefinition) -> dict[str, Any]:
        # JSON has no infinity or NaN, so those become text.
        return {
            "name": each.name,
            "type": _kind(each),
            "default": json.loads(json.dumps(each.default), parse_constant=str),
        }

    return {
        "operator": definition.type,
        "built_for": list(definition.socs),
        "inputs": list(map(tensor, definition.inputs)),
        "outputs": list(map(tensor, definition.outputs)),
        "attributes": list(map(attribute, definition.attributes)),
    }


def _remarks(tensor: TensorDefinition, is_in_place: bool) -> str:
    remarks = {
        "optional": tensor.presence == "optional",
        "a list, with + between its tensors": tensor.presence == "list",
        "the host code reads its values": tensor.is_value_dependent,
        "updates the input in place": is_in_place,
    }
    return "; ".join(remark for remark, applies in remarks.items() if applies)


def _kind(attribute: AttributeDefinition) -> str:
    return "list of " * attribute.depth + _KINDS.get(attribute.element, "unknown")


def _default(attribute: AttributeDefinition) -> str:
    return ", required" if attribute.default is None else f" = {json.dumps(attribute.default)}"
