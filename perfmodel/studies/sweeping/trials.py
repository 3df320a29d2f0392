"""The points that a tuning has tried, and which of the others can still matter."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from perfmodel.studies.sweeping.estimates import Estimate, crashed, in_full, only_outcome, sampled
from perfmodel.studies.sweeping.grid import Grid
from perfmodel.studies.sweeping.outcomes import Outcome
from perfmodel.studies.sweeping.sweeps import measure_points

_CLEARLY_SLOWER = 1.1
"""A point is left out if its pace promises this many times the best time, or more."""
_MOST_OVERESTIMATE = 1.05
_TRIED_FIRST = 2


@dataclass(eq=False)
class Trial:
    grid: Grid
    index: int
    known: Estimate = field(default_factory=lambda: Estimate(None))
    is_sampled: bool = False

    @property
    def outcome(self) -> Outcome:
        return self.known.outcome or Outcome()

    @property
    def is_finished(self) -> bool:
        return self.known.outcome is not None

    @property
    def tiling(self) -> dict[str, Any]:
        point = self.grid.point(self.index)
        return {name: point[name] for name in self.grid.swept}

    @property
    def time(self) -> float:
        return math.inf if self.outcome.task_us is None else self.outcome.task_us

    def estimated_us(self, needed_bytes: int) -> float | None:
        """The time that it would need at its pace, if its cores shared the work evenly and moved no byte twice."""
        return needed_bytes / self.known.bytes_per_us if needed_bytes and self.known.bytes_per_us else None

    def note(self, outcome: Outcome) -> None:
        self.known = self.known._replace(outcome=outcome)


def trials_of(grid: Grid | None) -> list[Trial]:
    return [Trial(grid, index) for index in grid.running_order()] if grid else []


@dataclass
class TrialRunner:
    """Its methods raise `KeyboardInterrupt` after an interruption, once they have noted all that had finished."""

    executor: Any
    workers: int | None
    margin: float

    def run_all(self, trials: Sequence[Trial]) -> None:
        self._measure([trial for trial in trials if not trial.is_finished], only_outcome)

    def run_promising(self, trials: Sequence[Trial]) -> None:
        """Runs trials until none of the others could beat the best by more than a tie."""
        while left := self._promising(trials):
            if unknown := [trial for trial in left if not trial.is_sampled]:
                self._measure(unknown, sampled)
            else:
                is_untested = _is_pace_telling(trials) is None and left[0].known.bytes_per_us
                self._measure(left[:_TRIED_FIRST] if is_untested else left, in_full)

    def run_one(self, trial: Trial) -> None:
        self._measure([trial], in_full)

    def _promising(self, trials: Sequence[Trial]) -> list[Trial]:
        """Those that are left, the most promising first."""
        best = min(trial.time for trial in trials)
        if best <= floor_us(trials) * (1 + self.margin):
            return []
        left = sorted((trial for trial in trials if not trial.is_finished), key=lambda t: -(t.known.bytes_per_us or 0))
        if not _is_pace_telling(trials):
            return left
        needed = needed_bytes(trials)
        return [trial for trial in left if (trial.estimated_us(needed) or 0) < best * _CLEARLY_SLOWER]

    def _measure(self, trials: Sequence[Trial], measure: Callable[[Grid, int], Estimate]) -> None:
        for grid in {id(trial.grid): trial.grid for trial in trials}.values():
            own = {trial.index: trial for trial in trials if trial.grid is grid}
            found = measure_points(grid, list(own), measure, crashed, self.executor, self.workers)
            for index, estimate in found.items():
                trial = own[index]
                trial.known = estimate._replace(bytes_per_us=estimate.bytes_per_us or trial.known.bytes_per_us)
                trial.is_sampled = True
            if len(found) < len(own):
                raise KeyboardInterrupt


def floor_us(trials: Sequence[Trial]) -> float:
    """No tiling can be faster. It is zero until one has been timed."""
    return min((trial.known.floor_us for trial in trials if trial.time < math.inf), default=0)


def needed_bytes(trials: Sequence[Trial]) -> int:
    return min((trial.known.needed_bytes for trial in trials if trial.time < math.inf), default=0)


def _is_pace_telling(trials: Sequence[Trial]) -> bool | None:
    """False if a first stretch has made any tiling of this kernel look slower than it is. None if that is untested."""
    needed = needed_bytes(trials)
    pairs = [(trial.estimated_us(needed), trial.time) for trial in trials if trial.time < math.inf]
    tested = [estimate <= time * _MOST_OVERESTIMATE for estimate, time in pairs if estimate]
    return all(tested) if tested else None
