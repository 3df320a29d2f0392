"""The arguments and results of the `pre_compare` and `compare` functions that an operator may have."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any

from perfmodel.api.operators.goldens.calling import CaseDetails, input_arrays
from perfmodel.api.operators.memory import item_names
from perfmodel.cpp.operators.calls import OperatorCall
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import Finding


def hook_arguments(call: OperatorCall, actual: Mapping[str, Array], expected: Mapping[str, Array]) -> list[Any]:
    """Copies of all the outputs, in the shapes of their expected values, and then of those."""
    shaped = {
        name: values.reshape(expected[name].shape)
        if name in expected and expected[name].size == values.size
        else values
        for name, values in actual.items()
    }
    both: list[Any] = []
    for arrays in (shaped, expected):
        for each in call.definition.outputs:
            names = item_names(each, call.outputs.get(each.name, ()))
            items = [arrays[name].copy() if name in arrays else None for name in names]
            both.append(items if each.presence == "list" else next(iter(items), None))
    return both


def own_findings(compare: Any, call: OperatorCall, case: CaseDetails, arrays: list[Any]) -> Iterator[Finding]:
    """The function returns a dict for each output, with `pass` and `precision`."""
    keywords = {}
    if "compare_context" in inspect.signature(compare).parameters:
        keywords["compare_context"] = SimpleNamespace(
            api_name=call.definition.type,
            testcase_name=case.name,
            input_tensors=input_arrays(call),
            input_scalars=(),
            attributes=case.attributes or call.attributes,
            csv_fields={},
        )
    returned = compare(*arrays, **keywords)
    groups = [returned] if isinstance(returned, Mapping) else returned
    if not (verdicts := [each for group in groups for each in ([group] if isinstance(group, Mapping) else group)]):
        raise ValueError("it returned no verdict")
    for position, verdict in enumerate(verdicts):
        if not verdict["pass"]:
            why = verdict.get("error_info") or f"precision {verdict.get('precision')}"
            yield Finding("mismatch", f"the operator's own compare function fails output {position}: {why}")
