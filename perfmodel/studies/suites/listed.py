"""Cases that no table holds: shapes that the user lists, or that the search makes up."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from perfmodel.api.operators.operator import Operator
from perfmodel.api.operators.workload import OperatorWorkload
from perfmodel.cpp.host.program import ShapesRefused
from perfmodel.cpp.operators.calls import OperatorCall, TensorSpec
from perfmodel.model.errors import KernelError
from perfmodel.studies.suites.cases import Entry, OperatorCase, SuiteSettings, ended, of_faults, within_size
from perfmodel.studies.suites.results import CaseResult
from perfmodel.studies.suites.rows import TableCall


def combinations(values: Mapping[str, Sequence[Any]]) -> Iterator[dict[str, Any]]:
    """Lists of one length go together, item by item. Lists of different lengths are combined in every way."""
    by_length: dict[int, list[str]] = defaultdict(list)
    for name, items in values.items():
        by_length[len(items)].append(name)
    for places in itertools.product(*map(range, by_length)):
        place_in = dict(zip(by_length, places, strict=True))
        yield {name: items[place_in[len(items)]] for name, items in values.items()}


def listed_entries(settings: SuiteSettings, shapes: Sequence[Mapping[str, Any]], max_mib: float) -> list[Entry]:
    """A mistake in a name or a tensor is bad input. Shapes that the operator refuses are a case that fails."""
    operator = Operator(settings.root, settings.sources, settings.device)
    workload, entries = OperatorWorkload(operator), list[Entry]()
    for keywords in shapes:
        try:
            entries.append(entry_of(operator, workload.call_of(keywords), max_mib))
        except (ShapesRefused, KernelError) as error:
            name = " ".join(f"{name}={value}" for name, value in keywords.items())
            entries.append(stopped_by_host(blank_result(operator, name), error))
    return entries


def blank_result(operator: Operator, name: str) -> CaseResult:
    folder = operator.folder.path.name
    return CaseResult(operator=folder, name=name, folder=folder, table="", line=0)


def arguments_text(call: OperatorCall) -> str:
    """As `perfmodel run` takes them, without the attributes that have their defaults."""
    given = (each for each in call.definition.attributes if call.attributes[each.name] != each.default)
    attributes = (f"{each.name}={call.attributes[each.name]}".replace(" ", "") for each in given)
    return " ".join([str(call), *attributes])


def entry_of(operator: Operator, call: OperatorCall, max_mib: float) -> Entry:
    definition = operator.definition
    inputs = tuple(call.inputs.get(each.name, ()) for each in definition.inputs)
    row = TableCall(
        inputs=tuple(tuple(replace(item, range=None, values=None) for item in place) for place in inputs),
        ranges=tuple(tuple(item.range or (None, None) for item in place) for place in inputs),
        outputs=tuple(call.outputs.get(each.name, ()) for each in definition.outputs),
        gives_output_shapes=True,
        attributes={**call.attributes, **dict(_given_values(call))},
        in_place=(),
        input_files=(),
        golden_files=(),
    )
    blank = blank_result(operator, arguments_text(call))
    return within_size(OperatorCase(blank, operator.folder.path, definition.type, row), max_mib)


def _given_values(call: OperatorCall) -> Iterator[tuple[str, Any]]:
    """A table gives an input's values as an attribute of its name."""
    for each in call.definition.inputs:
        items: Sequence[TensorSpec] = call.inputs.get(each.name, ())
        if items and all(item.values is not None for item in items):
            yield each.name, [item.values for item in items] if each.presence == "list" else items[0].values


def stopped_by_host(blank: CaseResult, error: ShapesRefused | KernelError) -> CaseResult:
    """For a call whose outputs the host code would not infer."""
    return of_faults(blank, error.findings) if isinstance(error, KernelError) else ended(blank, "refused", str(error))
