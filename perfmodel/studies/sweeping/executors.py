"""Runs a sweep's points on the caller's executor."""

from __future__ import annotations

import sys
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any

from perfmodel.model.errors import InputError
from perfmodel.studies.sweeping.ledger import Ledger
from perfmodel.studies.sweeping.outcomes import Outcome, measure
from perfmodel.studies.sweeping.shipping import Parcel

_BATCHES = 64
_MOST_IN_A_BATCH = 32
"""Batches save a task's overhead and share traces. An interruption loses those under way, so they stay small."""

Batch = Future[list[tuple[int, Outcome]]]


def as_executor(given: Any) -> Any:
    """A Dask client stands for its executor."""
    if hasattr(given, "get_executor"):
        return given.get_executor(pure=False)
    if isinstance(given, type) or not hasattr(given, "submit"):
        raise InputError(f"executor must be a concurrent.futures executor or a Dask client, not {given!r}")
    return given


def run_on(executor: Any, ledger: Ledger) -> None:
    """Points that the executor loses stay pending. It is left running, for its owner to shut down."""
    parcel, pending = Parcel(ledger.grid), ledger.pending()
    if not isinstance(executor, ThreadPoolExecutor):
        _ = parcel.packed  # refuses a workload that cannot travel now, and not once for each batch
    size = min(max(len(pending) // _BATCHES, 1), _MOST_IN_A_BATCH)
    batches: set[Batch] = set()
    problems: list[BaseException] = []
    try:
        for start in range(0, len(pending), size):
            try:
                batches.add(executor.submit(measure_batch, parcel, pending[start : start + size]))
            except RuntimeError as error:
                if not start:
                    raise InputError(f"the executor takes no work: {error}") from None
                problems.append(error)
                break
        while batches:
            # With a timeout, Ctrl-C gets through on Windows too.
            for batch in wait(batches, 0.2, FIRST_COMPLETED).done | {batch for batch in batches if batch.cancelled()}:
                problems += _collect(batch, ledger)
                batches.remove(batch)
            if any(isinstance(problem, KeyboardInterrupt) for problem in problems):
                raise KeyboardInterrupt
    finally:
        for batch in batches:
            if not batch.cancel() and batch.done():
                _collect(batch, ledger)
    if lost := len(ledger.pending()):
        cause = f"{type(problems[0]).__name__}: {problems[0]}" if problems else "cancelled"
        print(f"perfmodel: the executor lost {lost:,} points ({cause}); running them here", file=sys.stderr)


def measure_batch(parcel: Parcel, indices: list[int]) -> list[tuple[int, Outcome]]:
    return [(index, measure(parcel.grid, index)) for index in indices]


def _collect(batch: Batch, ledger: Ledger) -> list[BaseException]:
    if batch.cancelled():
        return []
    if (problem := batch.exception()) is not None:
        return [problem]
    for index, outcome in batch.result():
        ledger.record(index, outcome)
    return []
