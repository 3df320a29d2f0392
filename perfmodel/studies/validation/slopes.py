"""How each case's errors change with each figure, found by timing the cases as few times as possible."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from perfmodel.model.dtypes import Array
from perfmodel.studies.validation.figures import FreeFigures, Values

NEGLIGIBLE = 0.002
"""A case is taken not to depend on figures whose probes, all together, move it by less than this."""
MUCH_EFFORT = 20_000
"""A case with a greater `effort` takes its slopes from a like case that is quicker to time."""


class CaseSize(NamedTuple):
    kind: Hashable
    """Cases of one kind run the same code, and have the same figures measured."""
    measured: float
    effort: int


def measured_slopes(
    figures: FreeFigures,
    values: Values,
    cases: Sequence[CaseSize],
    errors: Sequence[Array],
    errors_of: Callable[[int, Values], Array],
) -> Array:
    """A row for each of the cases' `errors` at `values`, and a column for each figure. `errors_of` times one case."""
    probes, keys = figures.probes(values), list(values)
    lengths = figures.positions({**values, **probes}) - figures.positions(values)
    tables = [list(group) for _, group in groupby(probes, lambda key: key.partition(".")[0])]

    def effect_of(number: int, probed: list[str]) -> Array:
        effect: Array = errors_of(number, {**values, **{key: probes[key] for key in probed}}) - errors[number]
        return effect

    stand_ins = _stand_ins(cases)
    blocks = {number: np.zeros((len(errors[number]), len(keys))) for number in stand_ins}
    for number, block in blocks.items():
        for table in tables:
            for key, effect in _effects(partial(effect_of, number), table, effect_of(number, table)):
                block[:, keys.index(key)] = effect / lengths[keys.index(key)]
    return np.concatenate([blocks[number] for number in stand_ins])


def _stand_ins(cases: Sequence[CaseSize]) -> list[int]:
    """For each case, the one whose slopes it takes: itself, or the quickest of its kind within a factor of four."""
    bands = [(case.kind, math.floor(math.log(case.measured, 4))) for case in cases]
    quickest = {bands[number]: number for number in sorted(range(len(cases)), key=lambda n: -cases[n].effort)}
    return [quickest[bands[number]] if case.effort > MUCH_EFFORT else number for number, case in enumerate(cases)]


def _effects(effect_of: Callable[[list[str]], Array], keys: list[str], together: Array) -> Iterator[tuple[str, Array]]:
    """What each figure's probe does, given what they do `together`. Most do nothing, so they are tried in halves."""
    if abs(together).max() < NEGLIGIBLE:
        return
    if len(keys) == 1:
        yield keys[0], together
        return
    first, second = keys[: len(keys) // 2], keys[len(keys) // 2 :]
    yield from _effects(effect_of, first, of_first := effect_of(first))
    yield from _effects(effect_of, second, together - of_first)
