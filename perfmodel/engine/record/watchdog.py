"""Stops a kernel that never ends, whether or not its loop issues commands."""

from __future__ import annotations

import ctypes
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from perfmodel.engine.authorship import is_kernels_work, is_users_frame
from perfmodel.engine.record.core import MOST_COMMANDS, Core
from perfmodel.engine.record.gm_progress import GmProgress
from perfmodel.engine.record.trace_cache import traces
from perfmodel.engine.source import location
from perfmodel.model.errors import fault

_TICK_SECONDS = 0.05
_SECONDS = 10.0
"""For the default `max_commands`, and in proportion for a higher one."""
_FEWEST_IDLE_SECONDS = 1.0
_SLEEPING = 0.02
"""A process that uses less than this share of a processor is asleep, and not just kept waiting by others."""
_SHARE_OF_TRACING = 0.1
"""A kernel that calls vector functions in new ways is most likely making progress, so that time counts for less."""


class _Endless(BaseException):
    """Raised inside the kernel. It is no `Exception`, so that the kernel's own handlers let it through."""


class Heartbeat:
    """What the recording tells the watchdog."""

    core: Core | None = None
    """The one that is running."""
    finished = 0
    """How many cores, or groups of them, have reached their end."""
    suspended_at: str | None = None
    """The line at which a core last let the others run."""


class _Watchdog(threading.Thread):
    """Counts the kernel's processor time, and its time asleep. A pause in a debugger is neither."""

    def __init__(self, progress: Heartbeat, max_commands: int) -> None:
        super().__init__(name="perfmodel watchdog", daemon=True)
        self._progress, self._watched = progress, threading.get_ident()
        self._clock = time.pthread_getcpuclockid(self._watched) if hasattr(time, "pthread_getcpuclockid") else None
        self._idle_limit = max(_SECONDS * max_commands / MOST_COMMANDS, _FEWEST_IDLE_SECONDS)
        self._limit = max(self._idle_limit, _SECONDS)
        self.ended, self.lock = threading.Event(), threading.Lock()
        self.complaint = ""

    def _used(self) -> tuple[float, float]:
        """Processor seconds of the kernel's thread, and of the process."""
        return time.process_time() if self._clock is None else time.clock_gettime(self._clock), time.process_time()

    def run(self) -> None:
        progress, used = self._progress, self._used()
        finished, issued, running_for, idle_for = 0, None, 0.0, 0.0
        made, followed = traces.traces_made, dict[Core, GmProgress]()
        while not self.ended.wait(_TICK_SECONDS):
            frame, core = sys._current_frames()[self._watched], progress.core
            before, used = used, self._used()
            is_asleep = used[1] - before[1] < _SLEEPING * _TICK_SECONDS and _is_kernels_own_wait(frame)
            seconds = _TICK_SECONDS if is_asleep else used[0] - before[0]
            tracing = core.tracing if core else None
            now = core and (core, progress.finished, core.stream.issued, tracing and tracing.events_so_far)
            issued, idle_for = now, idle_for + seconds * is_kernels_work(frame) if now == issued else 0
            seconds *= _SHARE_OF_TRACING if self._watched in traces.tracers or traces.traces_made > made else 1
            made = traces.traces_made
            if progress.finished != finished:
                finished, running_for, followed = progress.finished, 0.0, {}
            if core and core not in followed:
                followed[core] = GmProgress(core.stream)
            # A look halfway notes where the cores are, and one at the limit sees whether they have got further.
            half = self._limit / 2
            is_due, running_for = (running_for + seconds) // half > running_for // half, running_for + seconds
            if is_due and sum(each.has_advanced() for each in followed.values()):
                running_for = half
            if idle_for >= self._idle_limit:
                self._stop_kernel(f"has run for {self._idle_limit:g} s without issuing a command")
            elif running_for >= self._limit:
                self._stop_kernel(f"has run for {self._limit:g} s, and no further core has ended or got further in GM")

    def _stop_kernel(self, complaint: str) -> None:
        with self.lock:
            if not self.ended.is_set():
                self.complaint = self.complaint or complaint
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(self._watched), ctypes.py_object(_Endless))

    def end(self) -> None:
        """An exception that is still on its way arrives in here. Withdrawing it would hang a traced Python 3.11."""
        with self.lock:
            self.ended.set()
        self.join()


def _is_kernels_own_wait(frame: FrameType) -> bool:
    return is_users_frame(frame) and not any(each.f_trace for each, _ in traceback.walk_stack(frame))


@contextmanager
def endless_loops_stopped(max_commands: int) -> Iterator[Heartbeat]:
    progress = Heartbeat()
    watchdog = _Watchdog(progress, max_commands)
    watchdog.start()
    try:
        try:
            yield progress
        finally:
            watchdog.end()
    except _Endless as error:
        watchdog.end()  # in case the exception cut the first attempt short
        frames = [(frame, line) for frame, line in traceback.walk_tb(error.__traceback__) if is_users_frame(frame)]
        message = f"the kernel {watchdog.complaint}. If it is meant to, raise max_commands, which raises this limit too"
        raise fault("runaway", message, location(*frames[-1]) if frames else progress.suspended_at) from None
