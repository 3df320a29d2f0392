"""`pm.sweep`."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

from perfmodel.api.workloads.definition import Workload
from perfmodel.engine.interrupts import interrupts_deferred
from perfmodel.studies.parallel import TaskList, run_tasks
from perfmodel.studies.parallel.tasks import Result
from perfmodel.studies.sweeping.grid import Grid
from perfmodel.studies.sweeping.outcomes import Outcome, crash, measure
from perfmodel.studies.sweeping.pickling import PointRunner, is_built_in
from perfmodel.studies.sweeping.tables import Row, columns_of, row_of, table_of

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class SweepResults:
    grid: Grid
    outcomes: dict[int, Outcome]
    """The finished points by their numbers, in the grid's order."""

    @property
    def interrupted(self) -> bool:
        return len(self.outcomes) < len(self.grid)

    @property
    def interruption(self) -> str:
        return f"interrupted; kept {len(self.outcomes):,} of {len(self.grid):,} points"

    @property
    def swept(self) -> list[str]:
        return columns_of(self.grid.swept)

    def rows(self) -> list[Row]:
        return [row_of(self.grid.point(index), outcome) for index, outcome in self.outcomes.items()]

    def table(self) -> pd.DataFrame:
        table = table_of(self.rows(), columns_of(self.grid.values))
        table.attrs.update(kernel=self.grid.workload.name, swept=self.swept, interrupted=self.interrupted)
        return table


def sweep(
    workload: str | os.PathLike[str] | Workload, /, executor: Any = None, *, workers: int | None = None, **values: Any
) -> pd.DataFrame:
    """A row for each combination of the values given as lists. Single values are fixed.

    Any keyword of `run` can be swept. Points are timing-only unless `data=True`. An illegal point has its reason
    in `error`. After Ctrl-C, the table holds the points that had finished.

    Points run on `executor` (of `concurrent.futures`, or a Dask client), or else in `workers` local processes:
    one for each processor by default, and with 0, in this process.
    """
    results = measure_all(Grid.of(workload, values), executor, workers, lambda: import_module("pandas"))
    with suppress(KeyboardInterrupt), interrupts_deferred():
        table = results.table()
    if results.interrupted:
        print(f"perfmodel: {results.interruption}", file=sys.stderr)
    return table


def measure_all(
    grid: Grid, executor: Any, workers: int | None, meanwhile: Callable[[], object] = lambda: None
) -> SweepResults:
    outcomes = measure_points(grid, grid.running_order(), measure, crash, executor, workers, meanwhile)
    return SweepResults(grid, dict(sorted(outcomes.items())))


def measure_points(
    grid: Grid,
    indices: Sequence[int],
    measure: Callable[[Grid, int], Result],
    crashed: Callable[[str], Result],
    executor: Any,
    workers: int | None,
    meanwhile: Callable[[], object] = lambda: None,
) -> dict[int, Result]:
    """The results by the points' numbers. Some are missing only after an interruption."""
    workload, runner = grid.workload, PointRunner(grid, measure)
    # Even a built-in kernel's process may be killed for the memory that its tensors take.
    may_crash = not is_built_in(workload) or any(grid.values.get("data", ()))
    tasks = TaskList(runner, indices, crashed=crashed, name=workload.name, unit="point", may_crash=may_crash)
    return {indices[position]: result for position, result in run_tasks(tasks, executor, workers, meanwhile).items()}
