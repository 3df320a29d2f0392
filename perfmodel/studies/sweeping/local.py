"""Runs a sweep's points on this machine, in processes that live for that sweep only and so never hold old code."""

from __future__ import annotations

import multiprocessing
import signal
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import wait
from types import ModuleType
from typing import Any

from perfmodel.engine.authorship import is_own_frame
from perfmodel.engine.threads import processors
from perfmodel.model.errors import InputError
from perfmodel.studies.sweeping.interrupts import interrupts_deferred, interrupts_hidden_from_children
from perfmodel.studies.sweeping.ledger import Ledger
from perfmodel.studies.sweeping.outcomes import Outcome, measure
from perfmodel.studies.sweeping.shipping import Parcel, is_built_in
from perfmodel.studies.sweeping.worker import IDLE, INTERRUPTED, Board, work

_SPAWN_SECONDS = 0.7
"""About what a fresh process needs to import the package and warm up. A fork needs a hundredth of that."""
_MOST_WORKERS_ON_WINDOWS = 60
_start_lock = threading.Lock()


def run_locally(ledger: Ledger, workers: int | None, meanwhile: Callable[[], object]) -> None:
    """With 0 workers, the points run in this process. So do any that no worker could take."""
    method, parcel = _start_method(), Parcel(ledger.grid)
    # Users' code may crash its process, so only a built-in kernel is tried here to see if workers would pay.
    if workers is None and is_built_in(ledger.grid.workload):
        if processors() == 1 or len(ledger.grid) == 1:
            workers = 0
        elif method == "spawn":
            _run_here(ledger, unless_longer_than=2 * _SPAWN_SECONDS)
    count = min(processors() if workers is None else workers, len(ledger.pending()))
    if count and not multiprocessing.current_process().daemon and (method == "fork" or _can_travel(parcel)):
        count = min(count, _MOST_WORKERS_ON_WINDOWS) if sys.platform == "win32" else count
        _Pool(ledger, parcel, count, method).run(meanwhile)
    _run_here(ledger)


def _run_here(ledger: Ledger, unless_longer_than: float = float("inf")) -> None:
    pending, start = ledger.pending(), time.perf_counter()
    for done, index in enumerate(pending, 1):
        ledger.record(index, measure(ledger.grid, index))
        # The first points are cold, so their pace says little.
        spent = time.perf_counter() - start
        if spent > unless_longer_than / 4 and spent / done * (len(pending) - done) > unless_longer_than:
            return


def _start_method() -> str:
    """A fork inherits imports, traces and machine code. It is unsafe while another thread may hold our locks."""
    me = threading.get_ident()
    is_alone = me == threading.main_thread().ident and not any(
        is_own_frame(frame)
        for thread, innermost in sys._current_frames().items()
        if thread != me
        for frame, _ in traceback.walk_stack(innermost)
    )
    is_allowed = sys.platform == "linux" and multiprocessing.get_start_method(allow_none=True) in (None, "fork")
    return "fork" if is_allowed and is_alone else "spawn"


def _can_travel(parcel: Parcel) -> bool:
    with suppress(InputError):
        return bool(parcel.packed)
    return False


class _Pool:
    """Unlike the standard pool, it knows which point a dead worker held, and the other workers go on."""

    def __init__(self, ledger: Ledger, parcel: Parcel, count: int, method: str) -> None:
        self._ledger, self._parcel = ledger, parcel
        self._context: Any = multiprocessing.get_context(method)
        order, shared = ledger.pending(), self._context.RawArray
        self._board = Board(order, shared("b", len(order)), shared("i", count))
        self._workers: dict[Any, tuple[int, Any]] = {}
        self._fatal: set[int] = set()

    def run(self, meanwhile: Callable[[], object]) -> None:
        try:
            for number in range(len(self._board.running)):
                self._start(number)
            with interrupts_deferred():
                meanwhile()
            while self._workers and not self._ledger.is_complete:
                for results in wait(list(self._workers), timeout=0.2):
                    with interrupts_deferred():
                        if not self._receive(results):
                            self._replace(results)
        finally:
            with interrupts_deferred():
                self._stop()

    def _start(self, number: int) -> None:
        results, sender = self._context.Pipe(duplex=False)
        self._board.running[number] = IDLE
        process = self._context.Process(target=work, args=(self._parcel, self._board, number, sender), daemon=True)
        # If the system has no room for another process, the others do its share.
        with interrupts_deferred(), sender, _starting(self._context.get_start_method()), suppress(OSError):
            process.start()
            self._workers[results] = number, process

    def _receive(self, results: Any) -> bool:
        """Records all that has come. False if the worker has gone."""
        try:
            while results.poll():
                self._ledger.record(*results.recv())
        except (EOFError, OSError):
            return False
        return True

    def _replace(self, results: Any) -> None:
        """A point gets a second try, since its worker may have been killed for no fault of its own."""
        number, process = self._workers.pop(results)
        results.close()
        process.join()
        if process.exitcode == INTERRUPTED:
            raise KeyboardInterrupt
        if (place := self._board.running[number]) == IDLE:
            return
        if place in self._fatal:
            self._ledger.record(self._board.order[place], _crash(process.exitcode))
        self._board.taken[place] = place in self._fatal
        self._fatal.add(place)
        self._start(number)

    def _stop(self) -> None:
        for _, process in self._workers.values():
            process.kill()
        for results, (_, process) in self._workers.items():
            process.join()
            self._receive(results)
            results.close()


def _crash(status: int) -> Outcome:
    cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    return Outcome(error=f"crash: its worker process died twice ({cause})", error_kind="crash")


@contextmanager
def _starting(method: str) -> Iterator[None]:
    if method == "fork":
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*multi-threaded", DeprecationWarning)  # see _start_method
            yield
        return
    # A spawned process would run the user's script again. It has no need to: the workload comes by value.
    with _start_lock, interrupts_hidden_from_children():
        main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            yield
        finally:
            sys.modules["__main__"] = main
