"""Cases that no table holds: shapes that the user lists, or that the search makes up."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from perfmodel.api.operators.arrays import seeded_range
from perfmodel.api.operators.operator import Operator
from perfmodel.api.operators.workload import OperatorWorkload
from perfmodel.cpp.host.program import ShapesRefused
from perfmodel.cpp.operators.calls import OperatorCall, TensorSpec
from perfmodel.model.errors import InputError, KernelError
from perfmodel.studies.suites.cases import Entry, OperatorCase, ended, of_error, of_faults, within_size
from perfmodel.studies.suites.results import CaseResult
from perfmodel.studies.suites.rows import TableCall

_MOST_VALUES_NAMED = 16


def combinations(values: Mapping[str, Sequence[Any]]) -> Iterator[dict[str, Any]]:
    """Lists of one length go together, item by item. Lists of different lengths are combined in every way."""
    by_length: dict[int, list[str]] = defaultdict(list)
    for name, items in values.items():
        by_length[len(items)].append(name)
    for places in itertools.product(*map(range, by_length)):
        place_in = dict(zip(by_length, places, strict=True))
        yield {name: items[place_in[len(items)]] for name, items in values.items()}


def listed_entries(operator: Operator, shapes: Sequence[Mapping[str, Any]], max_mib: float) -> list[Entry]:
    """A mistake in a name or a tensor is bad input. Shapes that the operator refuses are a case that fails."""
    workload, entries = OperatorWorkload(operator), list[Entry]()
    for keywords in shapes:
        try:
            entries.append(within_size(case_of(operator, workload.call_of(keywords), keywords), max_mib))
        except (ShapesRefused, KernelError) as error:
            entries.append(stopped_by_host(blank_result(operator.folder.path, keywords_text(keywords)), error))
    return entries


def blank_result(folder: Path, name: str) -> CaseResult:
    return CaseResult(operator=folder.name, name=name, folder=folder.name, table="", line=0)


def stopped_by_host(blank: CaseResult, error: InputError | KernelError) -> CaseResult:
    """For a call that got no further than the host code's build, or its inference of the outputs."""
    if isinstance(error, KernelError):
        return of_faults(blank, error.findings)
    return ended(blank, "refused", str(error)) if isinstance(error, ShapesRefused) else of_error(blank, error)


def keywords_text(keywords: Mapping[str, Any]) -> str:
    words = {
        name: f"{each.dtype}{list(each.shape)}" if hasattr(each, "shape") else each for name, each in keywords.items()
    }
    return " ".join(f"{name}={word}" for name, word in words.items())


def case_of(operator: Operator, call: OperatorCall, given_outputs: Collection[str] = ()) -> OperatorCase:
    """It is named by the arguments that `perfmodel run` takes for it, which include the `given_outputs`."""
    definition = operator.definition
    inputs = tuple(call.inputs.get(each.name, ()) for each in definition.inputs)
    row = TableCall(
        inputs=tuple(tuple(replace(item, range=None, values=None) for item in place) for place in inputs),
        ranges=tuple(tuple(map(seeded_range, place)) for place in inputs),
        outputs=tuple(call.outputs.get(each.name, ()) for each in definition.outputs),
        gives_output_shapes=True,
        attributes={**call.attributes, **dict(_given_values(call))},
        in_place=(),
        input_files=(),
        golden_files=(),
    )
    blank = blank_result(operator.folder.path, _arguments_text(call, given_outputs))
    return OperatorCase(blank, operator.folder.path, definition.type, row)


def _arguments_text(call: OperatorCall, given_outputs: Collection[str]) -> str:
    outputs = {each.name: call.outputs.get(each.name, ()) for each in call.definition.outputs}
    tensors = {name: items for name, items in outputs.items() if name in given_outputs and name not in call.inputs}
    words = {name: "+".join(map(_tensor_text, items)) or "none" for name, items in {**call.inputs, **tensors}.items()}
    for each in (each for each in call.definition.attributes if call.attributes[each.name] != each.default):
        words[each.name] = str(call.attributes[each.name]).replace(", ", ",")
    return keywords_text(words)


def _tensor_text(tensor: TensorSpec) -> str:
    if tensor.values is not None and 0 < tensor.size <= _MOST_VALUES_NAMED:
        return f"{tensor.type}:{np.atleast_1d(tensor.values).tolist()}".replace(" ", "")
    limits = seeded_range(tensor)
    if limits == seeded_range(replace(tensor, range=None)) or not math.isfinite(limits[1] - limits[0]):
        return str(tensor)
    return f"{tensor}:{limits[0]}..{limits[1]}"


def _given_values(call: OperatorCall) -> Iterator[tuple[str, Any]]:
    """A table gives an input's values as an attribute of its name."""
    for each in call.definition.inputs:
        items: Sequence[TensorSpec] = call.inputs.get(each.name, ())
        if items and all(item.values is not None for item in items):
            yield each.name, [item.values for item in items] if each.presence == "list" else items[0].values
