"""Predictions set against measurements."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, NamedTuple

from perfmodel.model.device import Device
from perfmodel.model.errors import InputError
from perfmodel.studies.validation.case_files import CaseFile
from perfmodel.studies.validation.fields import Case, given
from perfmodel.studies.validation.kernel_cases import SPANS, Prediction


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

    @property
    def error(self) -> float | None:
        """Signed: above zero if the model is too slow."""
        return None if self.predicted is None or self.measured is None else Pair(self.predicted, self.measured).error

    @property
    def is_scored(self) -> bool:
        return self.grade != "C" and self.error is not None


@dataclass
class Scores:
    unit: str
    outcomes: list[CaseScore]

    @property
    def families(self) -> dict[str, list[float]]:
        """The absolute errors of each family's scored cases."""
        errors = defaultdict(list)
        for outcome in self.outcomes:
            if outcome.is_scored:
                errors[outcome.family].append(abs(outcome.error or 0))
        return dict(errors)

    @property
    def score(self) -> float | None:
        """The mean over families of each family's mean error."""
        return fmean(map(fmean, self.families.values())) if self.families else None

    @property
    def pipe_score(self) -> float | None:
        """The mean error over every published busy time of the scored cases."""
        errors = [abs(pair.error) for outcome in self.outcomes if outcome.is_scored for pair in outcome.pipes.values()]
        return fmean(errors) if errors else None

    def to_dict(self) -> dict[str, Any]:
        cases = [
            vars(outcome)
            | {"error": outcome.error, "scored": outcome.is_scored}
            | {"pipes": {name: pair._asdict() for name, pair in outcome.pipes.items()}}
            for outcome in self.outcomes
        ]
        families = {name: {"cases": len(errors), "error": fmean(errors)} for name, errors in self.families.items()}
        summary = {"score": self.score, "pipe_score": self.pipe_score, "families": families}
        return {"format": 1, "unit": self.unit, **summary, "cases": cases}


def validate(file: CaseFile, device: Device | None = None) -> Scores:
    """Each case runs on `device`, or else on the one it names."""
    outcomes = []
    for number, case in enumerate(file.cases):
        try:
            own = file.device_of(case, device)
            outcomes.append(outcome_of(file, number, file.predictor(case, own)(own)))
        except InputError as error:
            outcomes.append(outcome_of(file, number, None))
            outcomes[-1].reason = str(error)
    return Scores(file.unit, outcomes)


def outcome_of(file: CaseFile, number: int, prediction: Prediction | None) -> CaseScore:
    case = file.cases[number]
    labels = (given(case, "id", f"case {number}"), given(case, "family", "all"), given(case, "grade", "A"))
    outcome = CaseScore(str(labels[0]), str(labels[1]), str(labels[2]).upper(), file.measured(case))
    if prediction is not None:
        outcome.predicted = prediction.value
        measured = file.measured_pipes(case)
        outcome.pipes = {
            name: Pair(value, measured[name]) for name, value in prediction.pipes.items() if name in measured
        }
        if file.kind == "kernel" and _has_opaque_step(case):
            outcome.note = "its vector function is not published: only its loads and stores are timed"
        if file.kind == "kernel" and outcome.measured is None and case.get("measured"):
            outcome.note = f"not scored: its measurements have no {SPANS[given(case, 'span', 'task')]}"
    return outcome


def _has_opaque_step(case: Case) -> bool:
    return any("opaque_vf" in step for step in given(case, "compute", []))
