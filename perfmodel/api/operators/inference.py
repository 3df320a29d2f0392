"""Completes a call: the formats of its inputs, and the types and shapes of its outputs."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from perfmodel.cpp.host.program import HostProgram, ShapesRefused
from perfmodel.cpp.operators.calls import OperatorCall, Tensors, TensorSpec
from perfmodel.cpp.operators.definition import OperatorDefinition, TensorDefinition
from perfmodel.cpp.operators.tensor_types import UNDEFINED, TensorType
from perfmodel.model.errors import InputError

_MOST_COMBINATIONS_SHOWN = 12
_NAMES_TYPE = re.compile(r"((dst|out|output|y)_?)?d?type", re.IGNORECASE)
"""Attributes that give an output's type by its number."""


def completed(
    host: HostProgram, call: OperatorCall, counts: Mapping[str, int], types: Mapping[str, TensorType]
) -> OperatorCall:
    """`call.outputs` holds those that the user described. `counts` gives the number of tensors of every output.

    `types` holds the outputs whose type alone the user gave.
    """
    definition = call.definition
    combinations = _combinations(definition, call.inputs)
    call = replace(call, inputs=_with_formats(definition.inputs, call.inputs, combinations))
    wanted = [output for output in definition.outputs if counts[output.name]]
    unknown = [output for output in wanted if output.name not in call.outputs]
    blank = TensorSpec(UNDEFINED, ())
    outputs = {output.name: call.outputs.get(output.name, (blank,) * counts[output.name]) for output in wanted}
    if unknown:
        inferred = iter(host.output_types(replace(call, outputs=outputs)) if definition.infers_types else ())
        for output in wanted:
            found = [next(inferred, UNDEFINED) for _ in outputs[output.name]]
            if output in unknown:
                chosen = [types.get(output.name) or _output_type(output, each, call, combinations) for each in found]
                outputs[output.name] = tuple(TensorSpec(each, ()) for each in chosen)
        outputs = _with_shapes(host, replace(call, outputs=outputs), unknown)
    fitting = [row for row in combinations if _fits(definition.outputs, outputs, row)]
    if not fitting:
        raise ShapesRefused(_unsupported(definition, call.inputs, outputs))
    return replace(call, outputs=_with_formats(definition.outputs, outputs, fitting))


def accepts(definition: OperatorDefinition, inputs: Tensors) -> bool:
    return any(_fits(definition.inputs, inputs, row) for row in range(combination_count(definition)))


def _combinations(definition: OperatorDefinition, inputs: Tensors) -> list[int]:
    """The supported combinations that fit the inputs, best first: those with their formats, and otherwise ND."""
    rows = [row for row in range(combination_count(definition)) if _fits(definition.inputs, inputs, row)]
    if not rows:
        raise ShapesRefused(_unsupported(definition, inputs, {}))

    def other_formats(row: int) -> int:
        given = ((each, tensor) for each in definition.inputs for tensor in inputs.get(each.name, ()))
        return sum(_format_in(each, row) != (tensor.format or "ND") for each, tensor in given)

    return sorted(rows, key=other_formats)


def combination_count(definition: OperatorDefinition) -> int:
    tensors = (*definition.inputs, *definition.outputs)
    return max((len(each.types) for each in tensors if not each.types_are_free), default=1) or 1


def types_in(definition: TensorDefinition, row: int) -> Sequence[TensorType]:
    """The types that a tensor may have in one combination."""
    return definition.types if definition.types_are_free or row >= len(definition.types) else [definition.types[row]]


def typed_calls(definition: OperatorDefinition) -> list[OperatorCall]:
    """A call without shapes for each combination of types and formats, with all its optional tensors."""
    tensors = (*definition.inputs, *definition.outputs)
    rows = combination_count(definition)
    # A tensor whose type is free takes each of its types in turn.
    count = max([rows, *(len(each.types) for each in tensors)])

    def side(definitions: Sequence[TensorDefinition], number: int) -> Tensors:
        typed = ((each, types_in(each, number % rows)) for each in definitions if each.types)
        return {
            each.name: (TensorSpec(types[number % len(types)], (), _format_in(each, number % rows)),)
            for each, types in typed
        }

    return [
        OperatorCall(definition, side(definition.inputs, number), side(definition.outputs, number), {})
        for number in range(count)
    ]


def _format_in(definition: TensorDefinition, row: int) -> str:
    if definition.formats_are_free or row >= len(definition.formats):
        return "ND" if "ND" in definition.formats or not definition.formats else definition.formats[0]
    return definition.formats[row]


def _fits(definitions: Sequence[TensorDefinition], tensors: Tensors, row: int) -> bool:
    """The runtime chooses a kernel by the first tensor of a list, and leaves the rest to the tiling."""
    present = (each for each in definitions if each.name in tensors and each.types)
    return all(tensors[each.name][0].type in types_in(each, row) for each in present)


def _with_formats(definitions: Sequence[TensorDefinition], tensors: Tensors, rows: Sequence[int]) -> Tensors:
    return {
        each.name: tuple(replace(item, format=item.format or _format_in(each, rows[0])) for item in tensors[each.name])
        for each in definitions
        if each.name in tensors
    }


def _output_type(output: TensorDefinition, inferred: TensorType, call: OperatorCall, rows: Sequence[int]) -> TensorType:
    """What type inference says, and where it is silent, what the definition leaves possible."""
    possible = list(dict.fromkeys(each for row in rows for each in types_in(output, row)))
    if inferred is not UNDEFINED and (inferred in possible or len(possible) != 1):
        return inferred
    if leader := call.inputs.get(output.takes_type_of or output.name):
        return leader[0].type
    named = [value for name, value in call.attributes.items() if _NAMES_TYPE.fullmatch(name) and type(value) is int]
    if by_attribute := [each for each in possible if each.code in named]:
        return by_attribute[0]
    like_input = [items[0].type for items in call.inputs.values() if items[0].type in possible]
    if len(possible) == 1 or like_input:
        return possible[0] if len(possible) == 1 else like_input[0]
    choices = " or ".join(f"{output.name}={each}" for each in possible) or f"{output.name}=TYPE"
    raise InputError(f"{call.definition.type} does not say which type its output {output.name} has; give {choices}")


def _with_shapes(
    host: HostProgram, call: OperatorCall, unknown: Sequence[TensorDefinition]
) -> dict[str, tuple[TensorSpec, ...]]:
    inferred = iter(host.output_shapes(call) if call.definition.infers_shapes else ())
    outputs = dict(call.outputs)
    for output in (each for each in call.definition.outputs if each.name in outputs):
        shapes = [next(inferred, None) for _ in outputs[output.name]]
        if output not in unknown:
            continue
        leader = call.inputs.get(output.name) or call.inputs.get(output.takes_shape_of, ())
        if leader and (output.name in call.inputs or None in shapes):
            shapes = [tensor.shape for tensor in leader]
        known = [shape for shape in shapes if shape is not None and min(shape, default=0) >= 0]
        if len(known) != len(outputs[output.name]):
            cause = "leaves it open" if call.definition.infers_shapes else "is not among its sources"
            cause += f", since {host.left_out}" if host.left_out else ""
            how = f"{output.name}={outputs[output.name][0].type}:DIMxDIM"
            raise InputError(f"give the shape of the output as {how}: {call.definition.type}'s shape inference {cause}")
        outputs[output.name] = tuple(
            replace(item, shape=shape) for item, shape in zip(outputs[output.name], known, strict=True)
        )
    return outputs


def _unsupported(definition: OperatorDefinition, inputs: Tensors, outputs: Tensors) -> str:
    sides = ((definition.inputs, inputs), (definition.outputs, outputs))
    present = [(each, tensors[each.name][0]) for side, tensors in sides for each in side if each.name in tensors]
    given = " ".join(f"{each.name}={tensor.type}" for each, tensor in present)
    rows = (
        " ".join(f"{each.name}={'|'.join(map(str, types_in(each, row)))}" for each, _ in present)
        for row in range(combination_count(definition))
    )
    listed = list(dict.fromkeys(rows))
    shown = listed[:_MOST_COMBINATIONS_SHOWN] + ["..."] * (len(listed) > _MOST_COMBINATIONS_SHOWN)
    return f"{definition.type}'s definition refused the types {given}. It has kernels for:\n  " + "\n  ".join(shown)
