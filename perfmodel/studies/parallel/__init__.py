"""Calls one function on many tasks, in local processes or on an executor, with a progress bar."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from perfmodel.model.whole_numbers import whole_number
from perfmodel.studies.parallel.executors import as_executor, run_on
from perfmodel.studies.parallel.local import run_locally
from perfmodel.studies.parallel.tasks import Result, TaskList

__all__ = ["TaskList", "run_tasks"]

MOST_WORKERS = 1024


def run_tasks(
    tasks: TaskList[Result],
    executor: Any = None,
    workers: int | None = None,
    meanwhile: Callable[[], object] = lambda: None,
) -> dict[int, Result]:
    """The results by the tasks' positions. Some are missing only after an interruption, which is not raised.

    Tasks run on `executor` (of `concurrent.futures`, or a Dask client), or else in `workers` local processes: one for
    each processor by default, and with 0, in this process. `meanwhile` is called while local workers are busy.
    """
    if workers is not None:
        whole_number("workers", workers, 0, MOST_WORKERS)
    with suppress(KeyboardInterrupt), tasks.progress():
        if executor is not None:
            run_on(as_executor(executor), tasks)
        run_locally(tasks, workers, meanwhile)
    return tasks.results
