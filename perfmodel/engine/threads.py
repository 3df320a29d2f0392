"""Spreads work that releases the interpreter lock (machine code, NumPy) over the host's processors."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

THREADS_VARIABLE = "PERFMODEL_THREADS"
_MOST_THREADS = 8
"""The work is bound by memory bandwidth, which more threads do not add to."""


def processors() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def shares_of(items: Sequence[Item]) -> list[Sequence[Item]]:
    """One even share for each thread: a task for each item would cost more than some items do."""
    wanted = os.environ.get(THREADS_VARIABLE, "")
    count = min(max(int(wanted), 1) if wanted.isdigit() else min(processors(), _MOST_THREADS), len(items))
    return [items[len(items) * share // count : len(items) * (share + 1) // count] for share in range(count)]


def start_threads(function: Callable[[Item], Result], tasks: Sequence[Item]) -> Callable[[], list[Result]]:
    """Starts a thread for each task but the first. The returned function runs that one, and gives all the results."""
    if len(tasks) <= 1:
        return lambda: list(map(function, tasks))
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(len(tasks) - 1)
    futures = [pool.submit(function, task) for task in tasks[1:]]

    def finish() -> list[Result]:
        with pool:
            return [function(tasks[0]), *(future.result() for future in futures)]

    return finish


def map_in_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    finish = start_threads(lambda share: list(map(function, share)), shares_of(items))
    return [result for part in finish() for result in part]
