"""`pm.sweep`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any

from perfmodel.api.workloads.definition import Workload
from perfmodel.model.errors import InputError
from perfmodel.model.whole_numbers import whole_number
from perfmodel.studies.sweeping.executors import as_executor, run_on
from perfmodel.studies.sweeping.grid import Grid
from perfmodel.studies.sweeping.interrupts import interrupts_deferred
from perfmodel.studies.sweeping.ledger import Ledger
from perfmodel.studies.sweeping.local import run_locally

if TYPE_CHECKING:
    import pandas as pd

MOST_WORKERS = 1024


def sweep(
    workload: str | Workload, /, executor: Any = None, *, workers: int | None = None, **values: Any
) -> pd.DataFrame:
    """A row for each combination of the values given as lists. Single values are fixed.

    Any keyword of `run` can be swept. Points are timing-only unless `data=True`. An illegal point has its reason
    in `error`. After Ctrl-C, the table holds the points that had finished.

    Points run on `executor` (of `concurrent.futures`, or a Dask client), or else in `workers` local processes:
    one for each processor by default, and with 0, in this process.
    """
    ledger = measure_all(Grid.of(workload, values), executor, workers, lambda: import_module("pandas"))
    if not ledger.is_complete:
        print(f"perfmodel: {interruption(ledger)}", file=sys.stderr)
    with suppress(KeyboardInterrupt), interrupts_deferred():
        table = ledger.table()
    return table


def measure_all(
    grid: Grid, executor: Any, workers: int | None, meanwhile: Callable[[], object] = lambda: None
) -> Ledger:
    """The ledger is incomplete only after Ctrl-C. `meanwhile` is something to do while local workers are busy."""
    if workers is not None and whole_number("workers", workers, 0) > MOST_WORKERS:
        raise InputError(f"workers must be at most {MOST_WORKERS:,}, not {workers:,}")
    ledger = Ledger(grid)
    with suppress(KeyboardInterrupt), ledger.progress():
        if executor is not None:
            run_on(as_executor(executor), ledger)
        run_locally(ledger, workers, meanwhile)
    return ledger


def interruption(ledger: Ledger) -> str:
    return f"interrupted; kept {len(ledger.outcomes):,} of {len(ledger.grid):,} points"
