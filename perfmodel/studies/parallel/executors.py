"""Runs tasks on the caller's executor."""

from __future__ import annotations

import sys
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any

from perfmodel.model.errors import InputError
from perfmodel.studies.parallel.tasks import Result, TaskList

_BATCHES = 64
_MOST_IN_A_BATCH = 32
"""Batches save the executor's overhead. An interruption loses those under way, so they stay small."""

Batch = Future[list[tuple[int, Any]]]


def as_executor(given: Any) -> Any:
    """A Dask client stands for its executor."""
    if hasattr(given, "get_executor"):
        return given.get_executor(pure=False)
    if isinstance(given, type) or not hasattr(given, "submit"):
        raise InputError(f"executor must be a concurrent.futures executor or a Dask client, not {given!r}")
    return given


def run_on(executor: Any, tasks: TaskList[Any]) -> None:
    """Tasks that the executor loses stay pending. It is left running, for its owner to shut down."""
    if not isinstance(executor, ThreadPoolExecutor):
        tasks.check_picklable()
    pending = [(index, tasks.items[index]) for index in tasks.pending()]
    size = min(max(len(pending) // _BATCHES, 1), _MOST_IN_A_BATCH)
    batches: set[Batch] = set()
    problems: list[BaseException] = []
    try:
        for start in range(0, len(pending), size):
            try:
                batches.add(executor.submit(run_batch, tasks.function, pending[start : start + size]))
            except RuntimeError as error:
                if not start:
                    raise InputError(f"the executor takes no work: {error}") from None
                problems.append(error)
                break
        while batches:
            tasks.show_progress()
            # With a timeout, Ctrl-C gets through on Windows too.
            for batch in wait(batches, 0.2, FIRST_COMPLETED).done | {batch for batch in batches if batch.cancelled()}:
                problems += _collect(batch, tasks)
                batches.remove(batch)
            if any(isinstance(problem, KeyboardInterrupt) for problem in problems):
                raise KeyboardInterrupt
    finally:
        for batch in batches:
            if not batch.cancel() and batch.done():
                _collect(batch, tasks)
    if lost := len(tasks.pending()):
        cause = f"{type(problems[0]).__name__}: {problems[0]}" if problems else "cancelled"
        print(f"perfmodel: the executor lost {lost:,} {tasks.unit}s ({cause}); running them here", file=sys.stderr)


def run_batch(function: Callable[[Any], Result], items: list[tuple[int, Any]]) -> list[tuple[int, Result]]:
    return [(index, function(item)) for index, item in items]


def _collect(batch: Batch, tasks: TaskList[Any]) -> list[BaseException]:
    if batch.cancelled():
        return []
    if (problem := batch.exception()) is not None:
        return [problem]
    for index, result in batch.result():
        tasks.record(index, result)
    return []
