"""Stops a kernel whose loop issues no command, and so never reaches the limit on them."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from perfmodel.engine.authorship import is_kernels_work
from perfmodel.engine.record.core import running
from perfmodel.engine.source import here
from perfmodel.model.errors import fault

_TICK_SECONDS = 0.05
_SECONDS_PER_COMMAND = 5e-6
_FEWEST_SECONDS = 1.0


@contextmanager
def idle_loops_stopped(max_commands: int) -> Iterator[None]:
    """Samples processor time, so a pause in a debugger does not count. Signals need POSIX and the main thread."""
    if not hasattr(signal, "setitimer") or threading.current_thread() is not threading.main_thread():
        yield
        return
    seconds = max(max_commands * _SECONDS_PER_COMMAND, _FEWEST_SECONDS)
    progress, ticks = None, 0

    def sample(_: int, frame: FrameType | None) -> None:
        nonlocal progress, ticks
        core = running.get(None)
        if core is None or frame is None:
            return
        now = (core, core.stream.issued, core.tracing and core.tracing.events_so_far)
        progress, ticks = now, ticks + is_kernels_work(frame) if now == progress else 0
        if ticks * _TICK_SECONDS >= seconds:
            message = (
                f"the kernel has computed for {seconds:g} s without issuing a command. "
                "If it is meant to, raise max_commands, which raises this limit too"
            )
            raise fault("runaway", message, here())

    handler = signal.signal(signal.SIGVTALRM, sample)
    timer = signal.setitimer(signal.ITIMER_VIRTUAL, _TICK_SECONDS, _TICK_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, *timer)
        # A last tick may still be on its way, and the default action would end the process.
        signal.signal(signal.SIGVTALRM, handler or signal.SIG_IGN)
