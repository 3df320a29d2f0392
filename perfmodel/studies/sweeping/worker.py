"""What a local worker process does."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from perfmodel.engine.threads import THREADS_VARIABLE
from perfmodel.studies.sweeping.outcomes import measure
from perfmodel.studies.sweeping.shipping import Parcel

IDLE = -1
INTERRUPTED = 130


class Board(NamedTuple):
    """Shared memory on which workers pick their own points, so that none waits for the parent.

    It has no lock, which a dying worker could leave held. Two workers that take one point agree on its outcome.
    """

    order: list[int]
    taken: Any
    """A flag for each place in `order`."""
    running: Any
    """For each worker, the place that it is at, or `IDLE`."""

    def places(self, worker: int) -> Iterator[int]:
        """Its own stretch of the order, then what is left of the others' from their far ends."""
        count, size = len(self.running), len(self.order)
        first, *others = [
            range(size * share // count, size * (share + 1) // count)
            for share in (*range(worker, count), *range(worker))
        ]
        for stretch in (first, *map(reversed, others)):
            for place in stretch:
                if not self.taken[place]:
                    self.running[worker], self.taken[place] = place, True
                    yield place
                    self.running[worker] = IDLE


def work(parcel: Parcel, board: Board, worker: int, results: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ[THREADS_VARIABLE] = "1"
    sys.stdout = sys.stderr
    gc.freeze()  # a collection would touch, and so copy, every page inherited from the parent
    parent = multiprocessing.parent_process()
    assert parent is not None
    try:
        with suppress(BrokenPipeError):
            for place in board.places(worker):
                results.send((board.order[place], measure(parcel.grid, board.order[place])))
                if not parent.is_alive():
                    return
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
