"""Sets the sizes of a case's outputs beside the golden's, and mends a table that gives a wrong one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from perfmodel.api.operators.memory import item_names
from perfmodel.api.operators.operator import Operator
from perfmodel.cpp.operators.calls import OperatorCall
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import InputError, KernelError


def with_golden_shapes(operator: Operator, call: OperatorCall, expected: Mapping[str, Array]) -> OperatorCall | None:
    """The call with the outputs' sizes that the golden gives, if its table has others. Otherwise None.

    The kit allocates outputs by the golden, so wrong shapes in tables go unnoticed. Here the golden is believed only if
    the operator's own inference agrees, or if it needs more room for an output whose shape the kernel finds out.
    """
    outputs, inferred = dict(call.outputs), _inferred_sizes(operator, call)
    for each in (each for each in call.definition.outputs if each.name in outputs):
        items = list(outputs[each.name])
        for index, name in enumerate(item_names(each, items)):
            item, values = items[index], expected.get(name)
            if values is None or values.size == item.size or item.type.scalar_type is None:
                continue
            if values.size > item.size if each.is_shaped_by_kernel else values.size == inferred.get(name):
                items[index] = replace(item, shape=values.shape, origin_shape=None)
        outputs[each.name] = tuple(items)
    return None if outputs == call.outputs else replace(call, outputs=outputs)


def check_golden_sizes(call: OperatorCall, expected: Mapping[str, Array]) -> None:
    """Outputs whose size the kernel finds out, or whose elements a golden may pack or split, can have any."""
    for each in (each for each in call.definition.outputs if not each.is_shaped_by_kernel):
        items = call.outputs.get(each.name, ())
        for name, item in zip(item_names(each, items), items, strict=True):
            is_plain = item.type.scalar_type is not None and item.type.bits >= 8
            if is_plain and name in expected and expected[name].size != item.size:
                raise InputError(
                    f"the golden for '{name}' has the shape {expected[name].shape}, and the output is {item}"
                )


def _inferred_sizes(operator: Operator, call: OperatorCall) -> dict[str, int]:
    wanted: dict[str, int | str | None] = {}
    for each in call.definition.outputs:
        items = call.outputs.get(each.name)
        wanted[each.name] = None if not items else len(items) if each.presence == "list" else items[0].type.name
    try:
        outputs = operator.call(call.inputs, call.attributes, wanted).outputs
    except (InputError, KernelError):
        return {}
    groups = [(each, outputs.get(each.name, ())) for each in call.definition.outputs]
    return {
        name: item.size for each, items in groups for name, item in zip(item_names(each, items), items, strict=True)
    }
