"""Guesses calls to start from, for an operator that has no table of cases."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, islice, product

from perfmodel.api.operators.inference import typed_calls
from perfmodel.api.operators.operator import Operator
from perfmodel.cpp.operators.calls import OperatorCall, TensorSpec
from perfmodel.cpp.operators.definition import OperatorDefinition, TensorDefinition
from perfmodel.model.errors import InputError, KernelError
from perfmodel.studies.shapes.axes import CallFamily
from perfmodel.studies.shapes.ties import parts_of
from perfmodel.studies.shapes.trials import Trials
from perfmodel.studies.suites.cases import OperatorCase
from perfmodel.studies.suites.listed import case_of

_SIZES, _WIDTH = (4, 32), 256
_RANKS = (2, 1, 3, 4)
_MOST_TYPES, _MOST_RANKS_TRIED, _MOST_WIDENED = 2, 200, 4

_Shapes = Mapping[str, tuple[int, ...]]


def guessed_cases(operator: Operator, trials: Trials) -> list[OperatorCase]:
    """One for each type of the first input, with shapes at which some type matches the golden."""
    needed = [each for each in operator.definition.inputs if each.presence != "optional"]
    types, setback, widened = _typed_calls(operator.definition, needed), "", 0
    for call in (call for typed in types[:_MOST_TYPES] for call in _of_equal_sizes(operator, typed, needed)):
        if objection := trials.objection(case := case_of(operator, call)):
            setback = setback or f"With {case.blank.name}, {objection}"
            continue
        shapes = _widened(CallFamily.of(operator, case, call), trials)
        cases = [case_of(operator, wide) for typed in types if (wide := _accepted(operator, typed, shapes))]
        cases = [case for case in cases if not trials.objection(case)]
        for result in map(trials.result, cases):
            if result.status == "passed":
                return cases
            setback = f"With {result.name}, {result.reason}"
        if (widened := widened + 1) == _MOST_WIDENED:
            break
    words = [f"{each.name}=TYPE:{'[VALUES]' if each.is_value_dependent else 'DIMxDIM'}" for each in needed]
    words += [f"{each.name}=VALUE" for each in operator.definition.attributes if each.default is None]
    problem = (
        f"{operator.folder.path.name} has no table of cases, and no shapes were found at which it matches a golden."
    )
    advice = f"Give a call to start from after the folder, as {' '.join(words)}"
    raise InputError("\n\n".join(filter(None, [f"{problem} {advice}", setback, str(operator)])))


def _typed_calls(definition: OperatorDefinition, needed: Sequence[TensorDefinition]) -> list[OperatorCall]:
    """There are none if the host code reads an input's values, since those cannot be guessed."""
    by_first_type: dict[object, OperatorCall] = {}
    if needed and not any(each.is_value_dependent for each in needed):
        for typed in (each for each in typed_calls(definition) if all(one.name in each.inputs for one in needed)):
            by_first_type.setdefault(typed.inputs[needed[0].name][0].type, typed)
    return list(by_first_type.values())


def _of_equal_sizes(
    operator: Operator, typed: OperatorCall, needed: Sequence[TensorDefinition]
) -> Iterator[OperatorCall]:
    """The calls that the tiling takes. While all sizes are equal, only the ranks can be wrong."""
    for size in _SIZES:
        for ranks in islice(_rank_patterns(len(needed)), _MOST_RANKS_TRIED):
            shapes = {each.name: (size,) * rank for each, rank in zip(needed, ranks, strict=True)}
            yield from filter(None, [_accepted(operator, typed, shapes)])


def _rank_patterns(count: int) -> Iterator[tuple[int, ...]]:
    """Most operators have inputs of only one or two ranks."""
    for different in range(1, min(count, len(_RANKS)) + 1):
        for ranks in combinations(_RANKS, different):
            yield from (each for each in product(ranks, repeat=count) if len(set(each)) == different)


def _widened(family: CallFamily, trials: Trials) -> _Shapes:
    """The shapes with a usual width for the first input, and for whatever the golden needs to be as wide."""
    (whole, *_), sizes = family.axes, family.start
    last = max(each for each in whole.dimensions if each.input == whole.dimensions[0].input)
    others = [each for each in whole.dimensions if each != last]
    parted = (family.with_part(0, (last, *part)) for part in parts_of(others, range(len(others) + 1)))
    wide = next((each for each in parted if trials.suits_golden(each, (*sizes, _WIDTH))), None)
    inputs = wide.inputs((*sizes, _WIDTH)) if wide else family.inputs(sizes)
    return {name: items[0].shape for name, items in inputs.items()}


def _accepted(operator: Operator, typed: OperatorCall, shapes: _Shapes) -> OperatorCall | None:
    inputs: dict[str, TensorSpec] = {name: replace(typed.inputs[name][0], shape=shapes[name]) for name in shapes}
    with suppress(InputError, KernelError):
        operator.tiling(call := operator.call(inputs))
        return call
    return None
