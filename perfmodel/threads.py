"""Spreads work that releases the interpreter lock (machine code, NumPy) over the host's processors."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

THREADS_VARIABLE = "PERFMODEL_THREADS"
_MOST_THREADS = 8
"""The work is bound by memory bandwidth, which more threads do not add to."""


def processors() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    items = list(items)
    wanted = os.environ.get(THREADS_VARIABLE, "")
    count = min(int(wanted) if wanted.isdigit() else min(processors(), _MOST_THREADS), len(items))
    if count <= 1:
        return list(map(function, items))
    from concurrent.futures import ThreadPoolExecutor

    # One share for each thread: a future for each item would cost more than some items do.
    shares = [items[len(items) * share // count : len(items) * (share + 1) // count] for share in range(count)]
    with ThreadPoolExecutor(count) as pool:
        return [result for part in pool.map(lambda share: list(map(function, share)), shares) for result in part]
