"""Chooses the cases that a search starts from, and gathers what it finds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from perfmodel.api.operators.operator import Operator
from perfmodel.cpp.operators.calls import OperatorCall, TensorSpec
from perfmodel.model.errors import InputError
from perfmodel.studies.shapes.axes import Axes
from perfmodel.studies.shapes.search import RunEntries, ShapeSearch
from perfmodel.studies.suites.calls import operator_call, with_integer_inputs
from perfmodel.studies.suites.cases import Entry, OperatorCase, SuiteSettings
from perfmodel.studies.suites.data import DEFAULT_RANGE
from perfmodel.studies.suites.results import CaseResult
from perfmodel.studies.suites.totals import SuiteResults

_USUAL_MIB, _MOST_GROWTH = 32, 4
"""Edges are small, so a made-up case is skipped if it is larger than this, and than so many times its start."""


def search_shapes(settings: SuiteSettings, entries: Sequence[Entry], run: RunEntries, max_mib: float) -> SuiteResults:
    """It starts from the smallest case of each combination of types and ranks."""
    cases = sorted((entry for entry in entries if isinstance(entry, OperatorCase)), key=lambda case: case.call.nbytes)
    if not cases:
        return SuiteResults([entry for entry in entries if isinstance(entry, CaseResult)], ())
    if len({case.folder for case in cases}) > 1:
        raise InputError("a search takes one operator; give its folder, or choose it with --operator")
    starts: dict[object, OperatorCase] = {}
    for case in cases:
        starts.setdefault(tuple((item.type, len(item.shape)) for place in case.call.inputs for item in place), case)
    searches: list[ShapeSearch] = []
    for case in starts.values():
        spec = f"{case.folder}:{case.operator_type}" if case.operator_type else case.folder
        operator = Operator(spec, settings.sources, settings.device)
        limit = min(max_mib, max(_USUAL_MIB, _MOST_GROWTH * case.call.nbytes / 2**20))
        searches.append(search := ShapeSearch(Axes(operator, _without_data(operator, case)), run, limit, settings.seed))
        search.run()
        if search.unfinished:
            break
    results = [case for search in searches for case in search.cases]
    return SuiteResults(results, (), searches[-1].unfinished, [axis for each in searches for axis in each.outcomes])


def _without_data(operator: Operator, case: OperatorCase) -> OperatorCall:
    """Random inputs get their ranges in place of their values, so that they can be drawn again at any size."""
    row = with_integer_inputs(operator, case.call) or case.call
    call = operator_call(operator, row, 0)
    inputs = dict(call.inputs)
    for definition, ranges in zip(call.definition.inputs, row.ranges, strict=False):
        if definition.name in inputs and not (definition.is_value_dependent or definition.name in row.attributes):
            inputs[definition.name] = tuple(map(_with_range, inputs[definition.name], ranges))
    return replace(call, inputs=inputs)


def _with_range(tensor: TensorSpec, limits: Sequence[float | None]) -> TensorSpec:
    low, high = (default if end is None else end for end, default in zip(limits, DEFAULT_RANGE, strict=False))
    return replace(tensor, values=None, range=(low, high))
