"""Refits figures of a device to measured cases.

Each case is recorded once, and then only timed again. Gauss-Newton steps reduce the weighted sum of the absolute
logarithmic errors, and a step is kept only if really timing the cases confirms it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from perfmodel.model.device import Device, device_names
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import InputError
from perfmodel.studies.validation.case_devices import chip_of
from perfmodel.studies.validation.case_files import CaseFile, Predictor
from perfmodel.studies.validation.figures import FreeFigures, Values, with_figures
from perfmodel.studies.validation.scoring import CaseScore, Pair, Scores, outcome_of
from perfmodel.studies.validation.slopes import CaseSize, measured_slopes

PIPE_WEIGHT = 0.15
"""Of the per-pipe busy times together, against the cases' own times together."""
VECTOR_WEIGHT = 3
"""Of a family of single vector functions, whose errors are about a third of whole kernels'."""
RESTRAINT = 0.02
"""Twice a figure's prior costs as much as 1% of error in one family. That holds what the cases do not determine."""
ERROR_FLOOR = 0.01
"""Smaller errors count as squares, since measurements are no better."""
LONGEST_STEP = np.log(2)
STEPS = 5

Family = tuple[int, str]
"""The number of a case file, and the name of a family in it."""


@dataclass(eq=False)
class _RecordedCase:
    file: int
    number: int
    device: Device
    predict: Predictor
    effort: int


class Fit(NamedTuple):
    values: Values
    scores: list[Scores]
    """For each file."""


class Fitter:
    """Holds the scored cases of some files. `on_timing` is called whenever one case has been timed."""

    def __init__(
        self,
        files: Sequence[CaseFile],
        device: Device | None = None,
        keys: Sequence[str] | None = None,
        on_timing: Callable[[], object] = lambda: None,
    ) -> None:
        self._files, self._on_timing = files, on_timing
        self.skipped: dict[str, str] = {}
        """Why each case that cannot be built is left out."""
        self._chip = ""
        """That of the first case. Chips share no figures, so each has a fit of its own."""
        self._cases = [case for index in range(len(files)) for case in self._recorded(index, device)]
        if not self._cases:
            raise InputError(": ".join(["no case can be built and scored", *list(self.skipped.values())[:1]]))
        self.devices = list(dict.fromkeys(case.device for case in self._cases))
        self.figures = FreeFigures(self.devices, self._usual_keys() if keys is None else keys)
        self._changed_devices: dict[tuple[object, ...], Device] = {}
        self._values, self._outcomes = self.figures.start, self._timed(self._cases, self.figures.start)
        self.before = self._by_file(self._outcomes)
        self._families = [
            (case.file, outcome.family) for case, outcome in zip(self._cases, self._outcomes, strict=True)
        ]
        self._slopes = np.zeros(0)

    def _recorded(self, index: int, device: Device | None) -> Iterator[_RecordedCase]:
        file = self._files[index]
        for number, case in enumerate(file.cases):
            if (outcome := outcome_of(file, number, None)).grade != "C" and outcome.measured is not None:
                try:
                    own = file.device_of(case, device)
                    if chip_of(own) != (chip := self._chip or chip_of(own)):
                        raise InputError(f"this fit is of {chip}; choose another chip's cases with --family")
                    self._chip = chip
                    if device is None and own.name not in device_names() and not file.states_parent(case):
                        raise InputError(f"a fit extends a device file, so give one for {own.name} with --device")
                    predictor = file.predictor(case, own)
                    yield _RecordedCase(index, number, own, predictor, predictor(own).effort)
                except InputError as error:
                    self.skipped[outcome.id] = str(error)
                self._on_timing()

    def _usual_keys(self) -> list[str] | None:
        """A few described kernels say little about the vector unit, and vector functions nothing about the rest."""
        if (kinds := {file.kind for file in self._files}) not in ({"vector"}, {"kernel"}):
            return None
        fitted = FreeFigures(self.devices[:1], None).start
        return [key for key in fitted if key.startswith("vector.") == ("vector" in kinds)]

    def fit(self) -> Fit:
        rows = list(zip(self._cases, self._families, self._outcomes, strict=True))
        sizes = [
            CaseSize((family, self._variant(case), o.style, *o.pipes), o.measured or 1, case.effort)
            for case, family, o in rows
        ]

        def errors_of(number: int, values: Values) -> Array:
            return _errors(self._timed([self._cases[number]], values))

        starts = [_errors([outcome]) for outcome in self._outcomes]
        self._slopes = measured_slopes(self.figures, self._values, sizes, starts, errors_of)
        # The vector unit answers to its figures in jumps. They take their own steps, so as not to spoil the others'.
        tables = np.array([key.partition(".")[0] for key in self._values])
        for is_free in (tables == "vector", tables != "vector"):
            for _ in range(STEPS):
                if not is_free.any() or not self._takes_step(is_free):
                    break
        # One table's poor slopes can spoil a joint step, so each also takes a step alone.
        if len(others := sorted(set(tables) - {"vector"})) > 1:
            for table in others:
                self._takes_step(tables == table)
        return Fit(self._values, self._by_file(self._outcomes))

    def _takes_step(self, is_free: Array) -> bool:
        position, step = self.figures.positions(self._values), self._step(weights := self._weights(()), is_free)
        step *= min(LONGEST_STEP / max(abs(step).max(), 1e-9), 1)
        candidates = (self.figures.values_at(position + step * length, self._values) for length in (1, 0.4))
        return any(self._moves_to(candidate, weights) for candidate in candidates)

    def _variant(self, case: _RecordedCase) -> str:
        """A program's macros choose its code, so one variant cannot stand in for another."""
        return repr(self._files[case.file].cases[case.number].get("variant"))

    def check_has_families(self) -> None:
        if len(set(self._families)) < 2:
            raise InputError("leaving a family out needs at least two families")

    def cross_validate(self) -> tuple[list[Scores], dict[Family, Values]]:
        """After `fit`: each case as timed by a fit without its family, and the values that each such fit gives.

        The slopes tell how far the best values move when a family is left out, so only that family is timed again.
        """
        position, refused = self.figures.positions(self._values), self._step(self._weights(()))
        evidence = np.maximum(self._weights(()) @ abs(self._slopes), 1e-12)
        outcomes, found = dict(zip(self._cases, self._outcomes, strict=True)), dict[Family, Values]()
        for family in dict.fromkeys(self._families):
            weights = self._weights(self._with_twins(family))
            # The step that real timing refused is an error of the slopes. It goes with the cases that have those
            # slopes, so that a figure which only this family determines returns to its prior.
            step = self._step(weights) - refused * (weights @ abs(self._slopes)) / evidence
            moved = self.figures.values_at(position + step, self._values)
            found[family] = {k: v if self.figures.allows({k: v}) else self._values[k] for k, v in moved.items()}
            members = [case for case, own in zip(self._cases, self._families, strict=True) if own == family]
            outcomes |= zip(members, self._timed(members, found[family]), strict=True)
        return self._by_file(list(outcomes.values())), found

    def _with_twins(self, family: Family) -> set[Family]:
        """The family, and those of other files that hold some of the very same measurements."""
        labelled = list(zip(self._families, self._outcomes, strict=True))
        own = {outcome.measured for each, outcome in labelled if each == family}
        shared = Counter(each for each, outcome in labelled if each[0] != family[0] and outcome.measured in own)
        # One equal number may be chance, unless it is all that a family has.
        sizes = Counter(self._families)
        return {family, *(each for each, count in shared.items() if count >= min(2, sizes[each], sizes[family]))}

    def _timed(self, cases: Sequence[_RecordedCase], values: Values) -> list[CaseScore]:
        outcomes = []
        for case in cases:
            prediction = case.predict(self._changed(case.device, values))
            outcomes.append(outcome_of(self._files[case.file], case.number, prediction))
            self._on_timing()
        return outcomes

    def _changed(self, device: Device, values: Values) -> Device:
        """Equal figures of the vector unit give the same object, under which functions' times are remembered."""
        vector = {key: value for key, value in values.items() if key.startswith("vector.")}
        if (key := (device, *vector.values())) not in self._changed_devices:
            self._changed_devices[key] = with_figures(device, vector)
        return with_figures(self._changed_devices[key], values)

    def _by_file(self, outcomes: Sequence[CaseScore]) -> list[Scores]:
        pairs = list(zip(self._cases, outcomes, strict=True))
        return [Scores(file.unit, [o for case, o in pairs if case.file == n]) for n, file in enumerate(self._files)]

    def _moves_to(self, values: Values, weights: Array) -> bool:
        """Takes these values if they are better than the present ones."""

        def cost(values: Values, outcomes: Sequence[CaseScore]) -> float:
            moves = self.figures.positions(values) - self.figures.priors
            return float(weights @ abs(_errors(outcomes)) + RESTRAINT * moves @ moves)

        if values == self._values or not self.figures.allows(values):
            return False
        if cost(values, outcomes := self._timed(self._cases, values)) >= cost(self._values, self._outcomes):
            return False
        self._values, self._outcomes = values, outcomes
        return True

    def _weights(self, left_out: set[Family] | tuple[()]) -> Array:
        """In the order of `_errors`. A family counts as nearly one, and as a half if it has a single case."""
        sizes, weights = Counter(self._families), []
        pipe = PIPE_WEIGHT * len(sizes) / max(sum(len(outcome.pipes) for outcome in self._outcomes), 1)
        for family, outcome in zip(self._families, self._outcomes, strict=True):
            own = (VECTOR_WEIGHT if self._files[family[0]].kind == "vector" else 1) / (sizes[family] + 1)
            weights += [weight * (family not in left_out) for weight in (own, *[pipe] * len(outcome.pipes))]
        return np.array(weights)

    def _step(self, weights: Array, is_free: Array | None = None) -> Array:
        """A figure that would leave its range stays where it is, and the others do without it."""
        position, errors = self.figures.positions(self._values), _errors(self._outcomes)
        is_free = np.ones(len(position), bool) if is_free is None else is_free.copy()
        while True:
            step, moves = np.zeros(len(position)), position - self.figures.priors
            step[is_free] = _best_step(errors, self._slopes[:, is_free], weights, moves[is_free])
            moved = self.figures.values_at(position + step, self._values)
            fits = np.array([self.figures.allows({key: value}) for key, value in moved.items()])
            if fits[is_free].all():
                return step
            is_free &= fits


def _errors(outcomes: Sequence[CaseScore]) -> Array:
    """The logarithm of predicted over measured: for each case, and after it for each of its pipes."""
    pairs = (pair for o in outcomes for pair in (Pair(o.predicted or 0, o.measured or 1), *o.pipes.values()))
    errors: Array = np.log(np.maximum([1 + pair.error for pair in pairs], 1e-3))
    return errors


def _best_step(errors: Array, slopes: Array, weights: Array, moves: Array) -> Array:
    """Least absolute errors of the linear model, by reweighted least squares. `moves` are from the priors."""
    step: Array = np.zeros(len(moves))
    for _ in range(30):
        weighted = slopes.T * (weights / np.maximum(abs(errors + slopes @ step), ERROR_FLOOR))
        curvature = weighted @ slopes + 2 * RESTRAINT * np.eye(len(moves))
        step = -np.linalg.solve(curvature, weighted @ errors + 2 * RESTRAINT * moves)
    return step
