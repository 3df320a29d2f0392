"""Runs tasks on this machine, in processes that live for one list of tasks and so never hold old code."""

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
from perfmodel.engine.interrupts import interrupts_deferred, interrupts_hidden_from_children
from perfmodel.engine.threads import processors
from perfmodel.model.errors import InputError
from perfmodel.studies.parallel.tasks import TaskList
from perfmodel.studies.parallel.worker import IDLE, INTERRUPTED, SharedQueue, work

_SPAWN_SECONDS = 0.7
"""About what a fresh process needs to import the package and warm up. A fork needs a hundredth of that."""
_MOST_WORKERS_ON_WINDOWS = 60
_start_lock = threading.Lock()


def run_locally(tasks: TaskList[Any], workers: int | None, meanwhile: Callable[[], object]) -> None:
    """With 0 workers, the tasks run in this process. So do any that no worker could take."""
    method = _start_method()
    if workers is None and not tasks.may_crash:
        if processors() == 1 or len(tasks.items) == 1:
            workers = 0
        elif method == "spawn":
            _run_here(tasks, unless_longer_than=2 * _SPAWN_SECONDS)
    count = min(processors() if workers is None else workers, len(tasks.pending()))
    if count and not multiprocessing.current_process().daemon and (method == "fork" or _is_picklable(tasks)):
        count = min(count, _MOST_WORKERS_ON_WINDOWS) if sys.platform == "win32" else count
        deaths = _WorkerPool(tasks, tasks.pending(), count, method).run(meanwhile)
        # A worker may have been killed because all of them together took too much memory, so its task is tried alone.
        if again := [index for index in tasks.pending() if index in deaths]:
            for index, status in _WorkerPool(tasks, again, 1, method).run(lambda: None).items():
                tasks.record(index, tasks.crashed(f"its worker process died twice ({cause_of_death(status)})"))
    _run_here(tasks)


def _run_here(tasks: TaskList[Any], unless_longer_than: float = float("inf")) -> None:
    pending, start = tasks.pending(), time.perf_counter()
    for done, index in enumerate(pending, 1):
        tasks.record(index, tasks.function(tasks.items[index]))
        # The first tasks fill the caches, so their pace says little.
        spent = time.perf_counter() - start
        if spent > unless_longer_than / 4 and spent / done * (len(pending) - done) > unless_longer_than:
            return


def _start_method() -> str:
    """Forks if it is safe, since a fork inherits imports and caches. It is not while another thread runs our code."""
    me = threading.get_ident()
    is_alone = me == threading.main_thread().ident and not any(
        is_own_frame(frame)
        for thread, innermost in sys._current_frames().items()
        if thread != me
        for frame, _ in traceback.walk_stack(innermost)
    )
    is_allowed = sys.platform == "linux" and multiprocessing.get_start_method(allow_none=True) in (None, "fork")
    return "fork" if is_allowed and is_alone else "spawn"


def _is_picklable(tasks: TaskList[Any]) -> bool:
    try:
        tasks.check_picklable()
    except InputError:
        return False
    return True


class _WorkerPool:
    """Unlike the standard pool, it knows which task a dead worker held, and the other workers go on."""

    def __init__(self, tasks: TaskList[Any], indices: list[int], count: int, method: str) -> None:
        self._tasks = tasks
        self._context: Any = multiprocessing.get_context(method)
        items, shared = [(index, tasks.items[index]) for index in indices], self._context.RawArray
        self._queue = SharedQueue(items, shared("b", len(items)), shared("i", count))
        self._workers: dict[Any, tuple[int, Any]] = {}
        self._deaths: dict[int, int] = {}

    def run(self, meanwhile: Callable[[], object]) -> dict[int, int]:
        """Returns the tasks during which a worker died, with its exit code."""
        try:
            for number in range(len(self._queue.running)):
                self._start(number)
            with interrupts_deferred():
                meanwhile()
            while self._workers and len(self._tasks.results) < len(self._tasks.items):
                self._tasks.show_progress()
                for results in wait(list(self._workers), timeout=0.2):
                    with interrupts_deferred():
                        if not self._receive(results):
                            self._replace(results)
        finally:
            with interrupts_deferred():
                self._stop()
        return self._deaths

    def _start(self, number: int) -> None:
        results, sender = self._context.Pipe(duplex=False)
        self._queue.running[number] = IDLE
        process = self._context.Process(
            target=work, args=(self._tasks.function, self._queue, number, sender), daemon=True
        )
        # If the system has no room for another process, the others do its share.
        with interrupts_deferred(), sender, _starting(self._context.get_start_method()), suppress(OSError):
            process.start()
            self._workers[results] = number, process

    def _receive(self, results: Any) -> bool:
        """Records the results that have arrived. Returns False if the worker has exited."""
        try:
            while results.poll():
                self._tasks.record(*results.recv())
        except (EOFError, OSError):
            return False
        return True

    def _replace(self, results: Any) -> None:
        """Starts a new worker if this one died in the middle of a task."""
        number, process = self._workers.pop(results)
        results.close()
        process.join()
        if process.exitcode == INTERRUPTED:
            raise KeyboardInterrupt
        if (place := self._queue.running[number]) != IDLE:
            self._deaths[self._queue.items[place][0]] = process.exitcode
            self._start(number)

    def _stop(self) -> None:
        for _, process in self._workers.values():
            process.kill()
        for results, (_, process) in self._workers.items():
            process.join()
            self._receive(results)
            results.close()


def cause_of_death(status: int) -> str:
    if status >= 0:
        return f"exit status {status}"
    return "killed, perhaps because memory ran out" if -status == signal.SIGKILL else str(signal.strsignal(-status))


@contextmanager
def _starting(method: str) -> Iterator[None]:
    if method == "fork":
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*multi-threaded", DeprecationWarning)  # `_start_method` has checked.
            yield
        return
    # A spawned process would run the user's script again. It has no need to, since its tasks come pickled.
    with _start_lock, interrupts_hidden_from_children():
        main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            yield
        finally:
            sys.modules["__main__"] = main
