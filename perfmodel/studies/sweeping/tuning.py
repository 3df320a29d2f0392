"""`pm.tune`: the fastest tiling that is legal and right."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from perfmodel.api.results import Run
from perfmodel.api.workloads.definition import Workload
from perfmodel.api.workloads.running import run
from perfmodel.model.errors import Finding, InputError, KernelError
from perfmodel.studies.sweeping.grid import label
from perfmodel.studies.sweeping.outcomes import ILLEGAL, NO_MEMORY, REFUSED, failure
from perfmodel.studies.sweeping.search import Search
from perfmodel.studies.sweeping.tables import Row, column_of, columns_of, row_of, table_of
from perfmodel.studies.sweeping.trials import Trial, TrialRunner, floor_us, needed_bytes, trials_of

if TYPE_CHECKING:
    import pandas as pd

_MOST_TIES_SHOWN = 5


@dataclass(eq=False, repr=False)
class Tuning:
    """What `tune` found."""

    kernel: str
    best: dict[str, Any]
    """The searched parameters of the winner, ready to pass to `run`."""
    task_us: float
    bound: str
    run: Run | None
    """The winner's run with data, if it could be made."""
    default_us: float | None
    """None if the default tiling is illegal."""
    margin: float
    """The model's relative error. Times within it of the best are ties."""
    rows: list[Row]
    """Every point, fastest first."""
    floor_us: float | None = None
    """For a search that could leave tilings out: the time that the memory needs for any tiling."""
    interrupted: bool = False
    unverified: str | None = None
    """Why the winner's results were not checked."""
    _parameters: list[str] = field(default_factory=list)

    @property
    def verified(self) -> bool | None:
        return self.run.verified if self.run else None

    @property
    def ties(self) -> list[Row]:
        """The other tilings that the model cannot tell from the winner. They were not run with data."""
        # Tilings with the very same figures are one launch, such as any number of cores above those it can use.
        distinct: dict[tuple[Any, ...], Row] = {}
        for row in self.rows:
            distinct.setdefault((row["task_us"], row["cores_used"], row["ub_kib"]), row)
        return [row for row in distinct.values() if row["tie"]][1:]

    @cached_property
    def table(self) -> pd.DataFrame:
        """As `sweep` gives, but fastest first and with the columns `tie`, `left_out` and `estimated_us`."""
        added = {name: [row[name] for row in self.rows] for name in ("tie", "left_out", "estimated_us")}
        table = table_of(self.rows, self._parameters).assign(**added).astype({"estimated_us": float})
        table.attrs.update(kernel=self.kernel, swept=columns_of(self.best), interrupted=self.interrupted)
        return table

    def to_dict(self) -> dict[str, Any]:
        """What `perfmodel tune --json` prints."""
        names = (
            "task_us",
            "bound",
            "verified",
            "unverified",
            "default_us",
            "floor_us",
            "margin",
            "interrupted",
            "ties",
        )
        best = {name: label(value) for name, value in self.best.items()}
        return {
            "kernel": self.kernel,
            "best": best,
            **{name: getattr(self, name) for name in names},
            "points": self.rows,
        }

    def __repr__(self) -> str:
        left_out = sum(row["left_out"] for row in self.rows)
        tried = f"{len(self.rows) - left_out:,} tiling{'s' * (len(self.rows) - left_out != 1)}"
        illegal = sum(row["error_kind"] in ILLEGAL for row in self.rows)
        failed = [row for row in self.rows if row["error_kind"] not in (None, *ILLEGAL)]
        ties = [f"{self._words(row)}  {row['task_us']:,.2f} us" for row in self.ties[:_MOST_TIES_SHOWN]]
        more = [f"and {len(self.ties) - len(ties):,} more"] if len(self.ties) > len(ties) else []
        return "\n".join(
            [
                f"best       {self.kernel} {self._words(self.rows[0])}",
                f"time       {self.task_us:,.2f} us on {self.rows[0]['cores_used']} cores, bound by {self.bound}",
                f"result     {'verified' if self.verified else f'not verified: {self.unverified}'}",
                *[f"warnings   {self.rows[0]['warnings']}"] * bool(self.rows[0]["warnings"]),
                f"default    {self._against_default()}",
                f"tried      {tried}, of which {illegal:,} illegal and {len(failed):,} wrong"
                + (", before the interruption" if self.interrupted else ""),
                *[f"left out   {left_out:,} more, {self._why_left_out()}"] * bool(left_out),
                *(f"wrong      {self._words(row)}  {row['error']}" for row in failed[:1]),
                f"ties       {len(self.ties) or 'none'} within the model's error of {self.margin:.1%}"
                + ", among those tried" * bool(left_out),
                *(" " * 11 + line for line in (*ties, *more)),
            ]
        )

    def _words(self, row: Row) -> str:
        """A tiling as it would be typed. Parameters that are None are left out, since the workload chooses them."""
        values = {name: row[column_of(name)] for name in self.best}
        return " ".join(f"{name}={value}" for name, value in values.items() if value is not None) or "the defaults"

    def _why_left_out(self) -> str:
        if self.floor_us and self.task_us <= self.floor_us * (1 + self.margin):
            return f"since the memory needs {self.floor_us:,.2f} us for any tiling, and that is a tie"
        return "which were clearly slower over their first tiles"

    def _against_default(self) -> str:
        if self.default_us is None:
            return "not timed" if self.interrupted else "is illegal or wrong here"
        ratio = self.default_us / self.task_us
        is_tie = max(ratio, 1 / ratio) <= 1 + self.margin
        verdict = (
            "a tie" if is_tie else f"the best is {max(ratio, 1 / ratio):.2f}× {'faster' if ratio > 1 else 'slower'}"
        )
        return f"{self.default_us:,.2f} us: {verdict}"


def tune(
    workload: str | Workload,
    /,
    executor: Any = None,
    *,
    workers: int | None = None,
    exhaustive: bool = False,
    **values: Any,
) -> Tuning:
    """Searches the workload's `tuning` values, and its `cores`. A list replaces a parameter's values; one fixes it.

    For a large problem it leaves out the tilings that cannot beat the best by more than a tie, unless `exhaustive`.
    The fastest tiling is run with data, and gives way to the next if it is wrong. Raises `KernelError` if every
    tiling has a fault, and `InputError` if the workload refuses them all. `executor` and `workers` are as in `sweep`.
    """
    if exhaustive not in (True, False):
        raise InputError(f"exhaustive must be true or false, not {exhaustive!r}")
    return best_of(Search.of(workload, values), executor, workers, exhaustive=exhaustive)


def best_of(search: Search, executor: Any, workers: int | None, *, exhaustive: bool) -> Tuning:
    margin = search.device.accuracy.difference_error
    runner, prunes = TrialRunner(executor, workers, margin), not exhaustive and search.is_large
    trials, default = trials_of(search.grid), trials_of(search.default)
    fewer_cores = trials_of(search.fewer_cores)
    if default and (twins := [trial for trial in (*trials, *fewer_cores) if trial.tiling == default[0].tiling]):
        default = twins[:1]
    if search.default_competes and default[0] not in trials:
        trials += default
        fewer_cores = [trial for trial in fewer_cores if trial is not default[0]]
    run_trials = runner.run_promising if prunes else runner.run_all
    result, unverified, finished = None, "interrupted", False
    with suppress(KeyboardInterrupt):
        if prunes and default:
            runner.run_one(default[0])
        run_trials(trials)
        if _fewer_cores_may_do(search, trials, margin):
            trials += fewer_cores
            run_trials(trials)
        runner.run_all(default)
        # A wrong tiling may have been the reason for leaving others out.
        while (checked := _verified(min(trials, key=_merit))) is None:
            run_trials(trials)
        (result, unverified), finished = checked, True
    floor, needed = floor_us(trials), needed_bytes(trials)
    trials = sorted((trial for trial in trials if finished or trial.is_finished), key=lambda t: _merit(t, needed))
    if not trials or trials[0].outcome.error:
        raise _no_tiling(search.grid.workload.name, trials) if finished else KeyboardInterrupt
    winner = trials[0]
    return Tuning(
        kernel=search.grid.workload.name,
        best=winner.tiling,
        task_us=winner.time,
        bound=str(winner.outcome.bound),
        run=result,
        default_us=default[0].outcome.task_us if default else None,
        margin=margin,
        rows=[_row(trial, winner.time * (1 + margin), needed) for trial in trials],
        floor_us=floor or None,
        interrupted=not finished,
        unverified=unverified or None,
        _parameters=columns_of(search.grid.values),
    )


def _row(trial: Trial, longest_tie_us: float, needed: int) -> Row:
    return row_of(trial.grid.point(trial.index), trial.outcome) | {
        "tie": trial.time <= longest_tie_us,
        "left_out": not trial.is_finished,
        "estimated_us": None if trial.is_finished else trial.estimated_us(needed),
    }


def _merit(trial: Trial, needed: int = 0) -> tuple[float, ...]:
    """Sorts by time. Among equals, fewer cores and less UB come first, then fewer parameters that are None."""
    outcome, left_open = trial.outcome, sum(value is None for value in trial.tiling.values())
    estimate = 0 if trial.is_finished else trial.estimated_us(needed) or math.inf
    size = outcome.cores_used or 0, outcome.ub_kib or 0
    return trial.time, estimate, *size, left_open, trial.tiling.get("cores") or 0, trial.index


def _fewer_cores_may_do(search: Search, trials: Sequence[Trial], margin: float) -> bool:
    if search.fewer_cores is None:
        return False
    fewest = search.grid.values["cores"][0]
    on_fewest = min(trial.time for trial in trials if trial.tiling["cores"] == fewest)
    return on_fewest <= min(trial.time for trial in trials) * (1 + margin)


def _verified(trial: Trial) -> tuple[Run | None, str] | None:
    """Its run with data, and why that is unchecked if it is. None if it is wrong, which then becomes its error."""
    if trial.outcome.error:
        return None, ""
    keywords: dict[str, Any] = trial.grid.keywords(trial.index) | {"data": True}
    try:
        result = run(trial.grid.workload, **keywords)
    except (Exception, SystemExit) as error:
        failed = failure(error)
        if failed.error_kind in (REFUSED, NO_MEMORY):
            return None, str(failed.error)
        trial.note(failed._replace(verified=False))
        return None
    trial.note(trial.outcome._replace(verified=result.verified))
    cause = "the workload has no reference" if keywords.get("verify", True) else "verify is off"
    if result.verdicts:
        cause = f"nothing was compared with {', '.join(map(repr, result.unchecked))}"
    return result, "" if result.verified else cause


def _no_tiling(name: str, trials: Sequence[Trial]) -> Exception:
    telling = min(trials, key=lambda trial: (trial.outcome.verified is not False, trial.outcome.error_kind == REFUSED))
    tiling = " ".join(f"{name}={value}" for name, value in telling.tiling.items())
    message = f"none of {len(trials):,} tilings of {name} works. At {tiling}: {telling.outcome.error}"
    kind = str(telling.outcome.error_kind)
    return InputError(message) if kind in (REFUSED, NO_MEMORY) else KernelError([Finding(kind, message)])
