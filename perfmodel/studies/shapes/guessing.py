"""Guesses calls to start from, for an operator that has no table of cases."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, islice, product

from perfmodel.api.operators.inference import typed_calls
from perfmodel.api.operators.operator import Operator
from perfmodel.cpp.operators.calls import OperatorCall, TensorSpec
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
    definition = operator.definition
    needed = [each for each in definition.inputs if each.presence != "optional"]
    by_first_type: dict[object, OperatorCall] = {}
    if needed and not any(each.is_value_dependent for each in needed):
        for typed in (each for each in typed_calls(definition) if all(one.name in each.inputs for one in needed)):
            by_first_type.setdefault(typed.inputs[needed[0].name][0].type, typed)
    types = list(by_first_type.values())
    names = [each.name for each in needed]
    suitable = (
        family for typed in types[:_MOST_TYPES] for family in _suitable_families(operator, typed, names, trials)
    )
    for family in islice(suitable, _MOST_WIDENED):
        shapes = _widened(family, trials)
        cases = [case_of(operator, call) for typed in types if (call := _accepted(operator, typed, shapes))]
        cases = [case for case in cases if not trials.objection(case)]
        if any(trials.result(case).status == "passed" for case in cases):
            return cases
    words = [f"{each.name}=TYPE:DIMxDIM" for each in needed]
    words += [f"{each.name}=VALUE" for each in definition.attributes if each.default is None]
    raise InputError(
        f"{operator.folder.path.name} has no table of cases, and no shapes were found at which it matches a golden. "
        f"Give a call to start from after the folder, as {' '.join(words)}, and your golden with --golden."
        f"\n\n{operator}"
    )


def _suitable_families(
    operator: Operator, typed: OperatorCall, names: Sequence[str], trials: Trials
) -> Iterator[CallFamily]:
    """While all sizes are equal, only the ranks can be wrong. The tiling and the golden both judge them."""
    for size in _SIZES:
        for ranks in islice(_rank_patterns(len(names)), _MOST_RANKS_TRIED):
            shapes = {name: (size,) * rank for name, rank in zip(names, ranks, strict=True)}
            if (call := _accepted(operator, typed, shapes)) and not trials.objection(case := case_of(operator, call)):
                yield CallFamily.of(operator, case, call)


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
