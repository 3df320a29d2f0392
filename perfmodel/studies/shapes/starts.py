"""Chooses the cases that a search starts from, and gathers what it finds."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from perfmodel.api.operators.operator import Operator
from perfmodel.cpp.operators.calls import OperatorCall, TensorSpec
from perfmodel.model.errors import InputError, KernelError
from perfmodel.studies.shapes.axes import CallFamily
from perfmodel.studies.shapes.edges import extent
from perfmodel.studies.shapes.search import ShapeSearch
from perfmodel.studies.shapes.trials import Trials
from perfmodel.studies.suites.calls import operator_call, with_integer_inputs
from perfmodel.studies.suites.cases import Entry, OperatorCase
from perfmodel.studies.suites.data import DEFAULT_RANGE
from perfmodel.studies.suites.results import CaseResult
from perfmodel.studies.suites.totals import SuiteResults

RunEntries = Callable[[Sequence[Entry]], Sequence[CaseResult | None]]
"""Gives None for a case that an interruption left unfinished."""

SEARCH_MIB = 32
"""Edges are small, so by default no larger case is made up."""
_MOST_THOROUGH, _MOST_STARTS, _MOST_TRIED_OF_A_KIND = 3, 12, 5
_SMALL_BYTES, _ENOUGH_SIZES = 2**22, 3


def search_shapes(
    operator: Operator, entries: Sequence[Entry], run: RunEntries, trials: Trials, *, are_listed: bool
) -> SuiteResults:
    """Every case that the user has listed is a start. Of any others, a few are chosen."""
    cases = [entry for entry in entries if isinstance(entry, OperatorCase)]
    ended = [entry for entry in entries if isinstance(entry, CaseResult) and (are_listed or not cases)]
    families = [_family(operator, case) for case in cases] if are_listed else _chosen(operator, cases)
    if not families:
        return SuiteResults.of(run([*ended, *cases[:_MOST_STARTS]]))
    thorough = len(families) if are_listed else _MOST_THOROUGH
    searches = [ShapeSearch(family, trials, is_thorough=at < thorough) for at, family in enumerate(families)]
    unfinished = _run_all(searches, run)
    found = sorted((each for search in searches for each in search.results.items()), key=lambda each: extent(each[0]))
    by_name = {result.name: result for _, result in found}
    axes = [axis for search in searches for axis in sorted(search.outcomes)]
    return SuiteResults([*ended, *by_name.values()], (), unfinished, axes)


def _run_all(searches: Sequence[ShapeSearch], run: RunEntries) -> int:
    """Returns the number of cases that an interruption is known to have left."""
    reached: set[object] = set()
    try:
        planned = [(search, *each) for search in searches for each in search.plan(reached).items()]
        results = run([entry for *_, entry in planned])
        for (search, sizes, _), result in zip(planned, results, strict=True):
            if result:
                search.record(sizes, result)
        if unfinished := results.count(None):
            return unfinished
        for search in searches:
            search.follow_up()
    except KeyboardInterrupt:
        return 1
    return 0


def _chosen(operator: Operator, cases: Sequence[OperatorCase]) -> list[CallFamily]:
    """The best case of each combination of types and ranks. Those with another type of first input come first."""
    kinds: dict[object, list[OperatorCase]] = {}
    for case in sorted(cases, key=_unsuitability):
        kind = tuple((place[0].type, len(place[0].shape)) if place else None for place in case.call.inputs)
        kinds.setdefault(kind, []).append(case)
    firsts = {_first_type(group[0]): group for group in reversed(kinds.values())}
    groups = sorted(kinds.values(), key=lambda group: firsts[_first_type(group[0])] is not group)
    families = (next(_accepted(operator, group[:_MOST_TRIED_OF_A_KIND]), None) for group in groups)
    return list(islice(filter(None, families), _MOST_STARTS))


def _first_type(case: OperatorCase) -> object:
    return next((place[0].type for place in case.call.inputs if place), None)


def _unsuitability(case: OperatorCase) -> tuple[object, ...]:
    """A good start is small and has random data. Its sizes differ, so that its axes can be told apart."""
    row = case.call
    sizes = {size for place in (*row.inputs, *row.outputs) for item in place for size in item.shape}
    different = min(len(sizes - {1}), _ENOUGH_SIZES)
    return any(row.input_files), 0 in sizes, row.nbytes > _SMALL_BYTES, -different, 1 in sizes, row.nbytes


def _accepted(operator: Operator, cases: Sequence[OperatorCase]) -> Iterator[CallFamily]:
    for case in cases:
        with suppress(InputError, KernelError):
            operator.tiling((family := _family(operator, case)).first_call)
            yield family


def _family(operator: Operator, case: OperatorCase) -> CallFamily:
    case = replace(case, call=with_integer_inputs(operator, case.call) or case.call)
    return CallFamily.of(operator, case, _without_data(operator, case))


def _without_data(operator: Operator, case: OperatorCase) -> OperatorCall:
    """Random inputs get their ranges in place of their values, so that they can be drawn again at any size."""
    row = case.call
    call = operator_call(operator, row, 0)
    inputs = dict(call.inputs)
    for definition, ranges in zip(call.definition.inputs, row.ranges, strict=False):
        if definition.name in inputs and not (definition.is_value_dependent or definition.name in row.attributes):
            inputs[definition.name] = tuple(map(_with_range, inputs[definition.name], ranges))
    return replace(call, inputs=inputs)


def _with_range(tensor: TensorSpec, limits: Sequence[float | None]) -> TensorSpec:
    low, high = (default if end is None else end for end, default in zip(limits, DEFAULT_RANGE, strict=False))
    return replace(tensor, values=None, range=(low, high))
