"""Refits figures of a device to measured cases.

Damped Gauss-Newton steps reduce the weighted sum of absolute errors, and a step is kept only if a real run of the
cases confirms it. Figures that are whole numbers are then tried one higher and one lower.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from perfmodel.model.device import Device, device_names
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import InputError, unknown_name
from perfmodel.studies.validation.case_files import CaseFile
from perfmodel.studies.validation.scoring import Scores, outcome_of

PIPE_WEIGHT = 0.25
"""Of the per-pipe busy times together, against the cases' own times together."""
PROBE = 0.1
"""The relative change that finds a slope. The model has small steps in it, which a finer one would catch on."""
RESTRAINT = 0.002
"""The cost of doubling a figure. It keeps in place those that the cases do not determine."""
ERROR_FLOOR = 0.01
"""Smaller errors count as squares, since measurements are no better."""
STEPS = 4

Values = Mapping[str, float]


def with_figures(device: Device, values: Values) -> Device:
    """The device with other values at some dotted keys."""

    def changed(table: Any, path: Sequence[str], value: float) -> Any:
        if not path:
            return value
        if isinstance(table, Mapping):
            return {**table, path[0]: changed(table[path[0]], path[1:], value)}
        return replace(table, **{path[0]: changed(getattr(table, path[0]), path[1:], value)})

    for key, value in values.items():
        device = changed(device, key.split("."), value)
    return device


class Fit(NamedTuple):
    values: Values
    scores: Scores


class Fitter:
    """Holds the scored cases of a file, built once. `keys` defaults to the figures whose basis is `fitted`."""

    def __init__(
        self,
        file: CaseFile,
        device: Device | None = None,
        keys: Sequence[str] | None = None,
        on_run: Callable[[], object] = lambda: None,
    ) -> None:
        self._file, self._on_run, self._cases = file, on_run, []
        self.skipped: dict[str, str] = {}
        """Why each case that cannot be built is left out."""
        for number, case in enumerate(file.cases):
            outcome = outcome_of(file, number, None)
            if outcome.grade != "C" and outcome.measured is not None:
                try:
                    own = file.device_of(case, device)
                    if device is None and own.name not in device_names():
                        raise InputError(f"a fit extends a device file, so give one for {own.name} with --device")
                    predictor = file.predictor(case, own)
                    predictor(own)
                    self._cases.append((number, own, predictor))
                except InputError as error:
                    self.skipped[outcome.id] = str(error)
        if not self._cases:
            raise InputError(": ".join(["no case can be built and scored", *list(self.skipped.values())[:1]]))
        self.device = self._cases[0][1]
        self.start = self._starting_values(keys)
        self._origin = np.array(list(self.start.values()), float)
        self._scale = np.where(self._origin > 0, self._origin, 1)
        self._runs: dict[tuple[float, ...], Scores] = {}

    def _starting_values(self, keys: Sequence[str] | None) -> dict[str, float]:
        figures = {key: figure for key, figure in self.device.figures.items() if not key.startswith("accuracy.")}
        if keys is None:
            fitted = (key for key, figure in figures.items() if figure.basis == "fitted")
            # Sorted, because the search depends on their order, which the order in the device file must not set.
            keys = sorted(key for key in fitted if key.startswith("vector.") == (self._file.kind == "vector"))
        if not keys:
            raise InputError("the device marks no figure for these cases as fitted; name some with --figures")
        for key in keys:
            if key not in figures:
                raise unknown_name("figure", key, [known for known in figures if "opcodes" not in known])
            if len({device.figures.get(key, figures[key]).value for _, device, _ in self._cases}) > 1:
                raise InputError(f"the cases' devices differ in {key}; fit the cases of one device at a time")
        return {key: figures[key].value for key in keys}

    def scores(self, values: Values) -> Scores:
        if (key := tuple(values.values())) not in self._runs:
            devices = {device: with_figures(device, values) for device in {case[1] for case in self._cases}}
            outcomes = [outcome_of(self._file, number, predict(devices[own])) for number, own, predict in self._cases]
            self._runs[key] = Scores(self._file.unit, outcomes)
            self._on_run()
        return self._runs[key]

    def fit(self, without: str | None = None) -> Fit:
        """`without` names a family that is scored but not fitted to."""
        weights, best = _weights(self.scores(self.start), without), self.start
        slopes = self._slopes()

        def cost(values: Values) -> float:
            return float(weights @ abs(self._errors(values)) + RESTRAINT * (self._moves(values) ** 2).sum())

        def improves(values: Values) -> bool:
            return self._is_valid(values) and cost(values) < cost(best)

        for _ in range(STEPS):
            moves = self._moves(best)
            step = self._step(best, slopes, weights)
            candidates = (self._values(moves + step * length) for length in (1, 0.5, 0.25))
            if (found := next(filter(improves, candidates), None)) is None:
                break
            # Broyden's update: the slopes now give what this step really did.
            taken, effect = self._moves(found) - moves, self._errors(found) - self._errors(best)
            slopes = slopes + np.outer(effect - slopes @ taken, taken) / (taken @ taken)
            best = found
        for key in [key for key, value in self.start.items() if isinstance(value, int)]:
            for change in (1, -1):
                while improves(candidate := {**best, key: best[key] + change}):
                    best = candidate
        return Fit(best, self.scores(best))

    def cross_validate(self) -> dict[str, float]:
        """Each family's mean error after a fit without it."""
        families = self.scores(self.start).families
        if len(families) < 2:
            raise InputError("leaving a family out needs at least two families")
        return {family: fmean(self.fit(without=family).scores.families[family]) for family in families}

    def _step(self, values: Values, slopes: Array, weights: Array) -> Array:
        """A figure that would leave its range stays where it is, and the others do without it."""
        moves, is_free = self._moves(values), np.ones(len(values), bool)
        while True:
            step = np.zeros(len(moves))
            step[is_free] = _best_step(self._errors(values), slopes[:, is_free], weights, moves[is_free])
            fits = np.array([self._is_valid({**values, key: new}) for key, new in self._values(moves + step).items()])
            if fits[is_free].all():
                return step
            is_free &= fits

    def _errors(self, values: Values) -> Array:
        outcomes = self.scores(values).outcomes
        return np.array([*(o.error for o in outcomes), *(pair.error for o in outcomes for pair in o.pipes.values())])

    def _moves(self, values: Values) -> Array:
        """How far each figure is from its start, as a share of it."""
        moves: Array = (np.array(list(values.values())) - self._origin) / self._scale
        return moves

    def _values(self, moves: Array) -> dict[str, float]:
        values = np.maximum(self._origin + moves * self._scale, 0).tolist()
        return {
            key: round(value) if isinstance(start, int) else float(f"{value:.3g}") if move else start
            for (key, start), value, move in zip(self.start.items(), values, moves, strict=True)
        }

    def _is_valid(self, values: Values) -> bool:
        # Zero is left alone, since many figures divide.
        if all(value > 0 or value == self.start[key] for key, value in values.items()):
            with suppress(InputError):
                return bool(with_figures(self.device, values))
        return False

    def _slopes(self) -> Array:
        slopes = np.zeros((len(self._errors(self.start)), len(self.start)))
        for column, (key, value) in enumerate(self.start.items()):
            change = PROBE * self._scale[column].item()
            change = max(round(change), 1) if isinstance(value, int) else change
            for probe in filter(self._is_valid, ({**self.start, key: value + sign * change} for sign in (1, -1))):
                slopes[:, column] = (self._errors(probe) - self._errors(self.start)) / self._moves(probe)[column]
                break
        return slopes


def _weights(scores: Scores, without: str | None) -> Array:
    """In the order of `Fitter._errors`. Every family counts alike."""
    sizes = Counter(outcome.family for outcome in scores.outcomes if outcome.family != without)
    cases = [0 if outcome.family == without else 1 / sizes[outcome.family] / len(sizes) for outcome in scores.outcomes]
    pipes = np.array([outcome.family != without for outcome in scores.outcomes for _ in outcome.pipes], float)
    return np.append(cases, pipes * PIPE_WEIGHT / max(pipes.sum(), 1))


def _best_step(errors: Array, slopes: Array, weights: Array, moves: Array) -> Array:
    """Least absolute errors of the linear model, by reweighted least squares."""
    step: Array = np.zeros(len(moves))
    for _ in range(30):
        weighted = slopes.T * (weights / np.maximum(abs(errors + slopes @ step), ERROR_FLOOR))
        curvature = weighted @ slopes + 2 * RESTRAINT * np.eye(len(moves))
        step = -np.linalg.solve(curvature, weighted @ errors + 2 * RESTRAINT * moves)
    return step
