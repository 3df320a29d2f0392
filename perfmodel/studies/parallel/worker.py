"""What a local worker process does."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from perfmodel.engine.interrupts import STOP_SIGNALS
from perfmodel.engine.threads import THREADS_VARIABLE

IDLE = -1
INTERRUPTED = 130


class SharedQueue(NamedTuple):
    """Shared memory on which workers pick their own tasks, so that none waits for the parent.

    It has no lock, which a dying worker could leave held. At worst, two workers do the same task.
    """

    items: list[tuple[int, Any]]
    """Each task after its position in the whole list."""
    taken: Any
    """A flag for each place in `items`."""
    running: Any
    """For each worker, the place that it is at, or `IDLE`."""

    def places(self, worker: int) -> Iterator[int]:
        """A worker does its own share of the tasks, then steals from the far ends of the others' shares."""
        count, size = len(self.running), len(self.items)
        first, *others = [
            range(size * share // count, size * (share + 1) // count)
            for share in (*range(worker, count), *range(worker))
        ]
        for share in (first, *map(reversed, others)):
            for place in share:
                if not self.taken[place]:
                    self.running[worker], self.taken[place] = place, True
                    yield place
                    self.running[worker] = IDLE


def work(function: Callable[[Any], Any], queue: SharedQueue, worker: int, results: Any) -> None:
    # The parent's handlers came with the fork, but it is for the parent alone to save results and to react to Ctrl-C.
    for number in STOP_SIGNALS:
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ[THREADS_VARIABLE] = "1"
    sys.stdout = sys.stderr
    gc.freeze()  # A collection would touch, and so copy, every page inherited from the parent.
    parent = multiprocessing.parent_process()
    assert parent is not None
    try:
        with suppress(BrokenPipeError):
            for place in queue.places(worker):
                index, item = queue.items[place]
                results.send((index, function(item)))
                if not parent.is_alive():
                    return
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
