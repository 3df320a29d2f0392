"""Predictions set against measurements."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations
from statistics import fmean
from typing import Any, NamedTuple

from perfmodel.model.device import Device
from perfmodel.model.device.system import SHORT_US
from perfmodel.model.errors import InputError
from perfmodel.studies.parallel import TaskList, run_tasks
from perfmodel.studies.validation.case_devices import LacksDevice, chip_of
from perfmodel.studies.validation.case_files import CaseFile
from perfmodel.studies.validation.fields import Case, given
from perfmodel.studies.validation.kernel_cases import SPANS
from perfmodel.studies.validation.recorded_launch import Prediction

LADDER_MARGIN = 0.05
"""Two versions of a kernel are ranked only if their measurements differ by more than this."""
CLOSE_MARGIN = 0.25
"""Two versions are close if their measurements differ by no more than this, as the best tilings of a kernel do."""


class Pair(NamedTuple):
    predicted: float
    measured: float

    @property
    def error(self) -> float:
        return self.predicted / self.measured - 1


@dataclass
class CaseScore:
    id: str
    family: str
    grade: str
    measured: float | None
    predicted: float | None = None
    reason: str | None = None
    """Why there is no prediction."""
    note: str | None = None
    pipes: dict[str, Pair] = field(default_factory=dict)
    unit: str = "us"
    style: str = "simd"
    measured_on: str = "unstated"
    """`silicon`, `simulator` or `unstated`."""
    ladder: str | None = None
    lacks_device: bool = False
    chip: str = ""
    """Such as `Ascend950`, which is the same for all its cards."""

    @property
    def error(self) -> float | None:
        """Signed: above zero if the model is too slow."""
        return None if self.predicted is None or self.measured is None else Pair(self.predicted, self.measured).error

    @property
    def is_scored(self) -> bool:
        return self.grade != "C" and self.error is not None


class LadderPair(NamedTuple):
    """Two versions of one kernel, by their measurements."""

    faster: CaseScore
    slower: CaseScore

    @property
    def is_in_order(self) -> bool:
        return (self.faster.predicted or 0) < (self.slower.predicted or 0)

    @property
    def measured_ratio(self) -> float:
        return (self.slower.measured or 0) / (self.faster.measured or 1)

    @property
    def ratio_error(self) -> float:
        """What both predictions have wrong in common cancels."""
        return abs(Pair((self.slower.predicted or 0) / (self.faster.predicted or 1), self.measured_ratio).error)


def _mean(values: Iterable[float]) -> float | None:
    listed = list(values)
    return fmean(listed) if listed else None


@dataclass
class Scores:
    unit: str
    outcomes: list[CaseScore]

    @property
    def scored(self) -> list[CaseScore]:
        return [outcome for outcome in self.outcomes if outcome.is_scored]

    @property
    def signed_errors(self) -> dict[str, list[float]]:
        """By family."""
        errors = defaultdict(list)
        for outcome in self.scored:
            errors[outcome.family].append(outcome.error or 0)
        return dict(errors)

    @property
    def families(self) -> dict[str, list[float]]:
        """The absolute errors of each family's scored cases."""
        return {family: list(map(abs, errors)) for family, errors in self.signed_errors.items()}

    @property
    def score(self) -> float | None:
        """The mean over families of each family's mean error."""
        return _mean(map(fmean, self.families.values()))

    @property
    def bias(self) -> float | None:
        """As `score`, of the signed errors."""
        return _mean(map(fmean, self.signed_errors.values()))

    @property
    def styles(self) -> dict[str, Scores]:
        """The scores of the SIMD cases and of the SIMT cases. A family may have both."""
        names = sorted({outcome.style for outcome in self.scored})
        return {name: Scores(self.unit, [each for each in self.outcomes if each.style == name]) for name in names}

    @property
    def chips(self) -> dict[str, Scores]:
        """The scores of each chip's cases."""
        names = dict.fromkeys(outcome.chip for outcome in self.outcomes)
        return {name: Scores(self.unit, [each for each in self.outcomes if each.chip == name]) for name in names}

    @property
    def short_errors(self) -> list[float]:
        return [abs(o.error or 0) for o in self.scored if o.unit == "us" and (o.measured or 0) < SHORT_US]

    @property
    def pipe_errors(self) -> dict[str, list[float]]:
        """The absolute errors of the scored cases' published busy times, by pipe."""
        errors = defaultdict(list)
        for name, pair in (item for outcome in self.scored for item in outcome.pipes.items()):
            errors[name.rpartition("_")[0]].append(abs(pair.error))
        return dict(errors)

    @property
    def pipe_score(self) -> float | None:
        return _mean(error for errors in self.pipe_errors.values() for error in errors)

    @property
    def difference_score(self) -> float | None:
        """The mean error of the ratio between close versions of one kernel."""
        return _mean(pair.ratio_error for pair in self._all_pairs(False) if pair.measured_ratio <= 1 + CLOSE_MARGIN)

    def ladder_pairs(self, *, with_doubtful: bool = False) -> list[LadderPair]:
        return [pair for pair in self._all_pairs(with_doubtful) if pair.measured_ratio > 1 + LADDER_MARGIN]

    def _all_pairs(self, with_doubtful: bool) -> list[LadderPair]:
        ladders = defaultdict(list)
        for outcome in self.outcomes:
            if outcome.ladder is not None and (outcome.is_scored or with_doubtful and outcome.error is not None):
                ladders[outcome.ladder, outcome.unit].append(outcome)
        return [
            LadderPair(faster, slower)
            for steps in ladders.values()
            for faster, slower in combinations(sorted(steps, key=lambda step: step.measured or 0), 2)
        ]

    @property
    def counts(self) -> dict[str, int]:
        ran = sum(outcome.predicted is not None for outcome in self.outcomes)
        elsewhere = sum(outcome.lacks_device for outcome in self.outcomes)
        counts = {"ran": ran, "cannot_run": len(self.outcomes) - ran - elsewhere, "lack_device": elsewhere}
        origins = Counter(outcome.measured_on for outcome in self.scored)
        return counts | {"scored": len(self.scored)} | {name: origins[name] for name in MEASURED_ON}

    def to_dict(self) -> dict[str, Any]:
        cases = [
            vars(outcome)
            | {"error": outcome.error, "scored": outcome.is_scored}
            | {"pipes": {name: pair._asdict() for name, pair in outcome.pipes.items()}}
            for outcome in self.outcomes
        ]
        chips = {name: scores._summary_by_style() for name, scores in self.chips.items() if name}
        return {"format": 1, "unit": self.unit, **self._summary_by_style(), "chips": chips, "cases": cases}

    def _summary_by_style(self) -> dict[str, Any]:
        return self._summary() | {"styles": {name: scores._summary() for name, scores in self.styles.items()}}

    def _summary(self) -> dict[str, Any]:
        families = {
            name: {"cases": len(errors), "error": fmean(map(abs, errors)), "bias": fmean(errors)}
            for name, errors in self.signed_errors.items()
        }
        pairs = self.ladder_pairs()
        return {
            "score": self.score,
            "bias": self.bias,
            "short_score": _mean(self.short_errors),
            "pipe_score": self.pipe_score,
            "difference_score": self.difference_score,
            "ladder_pairs": {"pairs": len(pairs), "in_order": sum(pair.is_in_order for pair in pairs)},
            "counts": self.counts,
            "families": families,
        }


MEASURED_ON = ("silicon", "simulator", "unstated")


def validate(file: CaseFile, device: Device | None = None, workers: int | None = None) -> Scores:
    """Each case runs on `device`, or else on the one it names. Cases that run from source are shared among workers."""
    numbers = range(len(file.cases))
    if file.kind != "operator":
        return Scores(file.unit, [_scored(file, device, number) for number in numbers])
    tasks = TaskList[CaseScore | str](partial(_scored, file, device), numbers, crashed=str, name="cases", unit="case")
    if len(results := run_tasks(tasks, workers=workers)) < len(numbers):
        raise KeyboardInterrupt
    outcomes = [results[number] for number in numbers]
    return Scores(
        file.unit, [_not_run(file, n, each) if isinstance(each, str) else each for n, each in enumerate(outcomes)]
    )


def _scored(file: CaseFile, device: Device | None, number: int) -> CaseScore:
    case, chip = file.cases[number], ""
    try:
        chip = chip_of(own := file.device_of(case, device))
        outcome = outcome_of(file, number, file.predictor(case, own)(own))
    except InputError as error:
        outcome = replace(_not_run(file, number, str(error)), lacks_device=isinstance(error, LacksDevice))
    return replace(outcome, chip=chip)


def _not_run(file: CaseFile, number: int, reason: str) -> CaseScore:
    return replace(outcome_of(file, number, None), reason=reason)


def outcome_of(file: CaseFile, number: int, prediction: Prediction | None) -> CaseScore:
    case = file.cases[number]
    labels = (given(case, "id", f"case {number}"), given(case, "family", "all"), given(case, "grade", "A"))
    outcome = CaseScore(str(labels[0]), str(labels[1]), str(labels[2]).upper(), file.measured(case))
    outcome.unit, outcome.style = file.unit_of(case), str(given(case, "style", "simd")).lower()
    outcome.measured_on, outcome.ladder = _measured_on(case), str(given(case, "ladder", "")) or None
    if prediction is not None:
        outcome.predicted, outcome.note = prediction.value, prediction.note
        measured = file.measured_pipes(case)
        outcome.pipes = {
            name: Pair(value, measured[name]) for name, value in prediction.pipes.items() if name in measured
        }
        if file.kind != "vector" and outcome.measured is None and case.get("measured"):
            outcome.note = f"not scored: its measurements have no {SPANS.get(str(case.get('span')), 'task_us')}"
    return outcome


def _measured_on(case: Case) -> str:
    """The older schemas say it in `provenance`. An operator's case names its `card`, which may be a simulator."""
    said = str(given(case, "provenance", given(case, "card", "unstated"))).lower()
    if any(word in said for word in ("simulator", "camodel", "cannsim")):
        return "simulator"
    return "unstated" if said == "unstated" else "silicon"
