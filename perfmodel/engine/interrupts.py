"""What happens on Ctrl-C, and on the other signals that ask a process to stop."""

from __future__ import annotations

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

STOP_SIGNALS = tuple(getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name))

_SAME_REQUEST_SECONDS = 2


@contextmanager
def _handled(numbers: list[int], handler: Callable[[int, Any], None]) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, handler) for number in numbers if is_main}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)


@contextmanager
def stops_as_interrupts(received: list[int]) -> Iterator[None]:
    """Makes SIGTERM and SIGHUP act like Ctrl-C, and notes each in `received`. Ignored signals stay ignored."""
    quiet_until = 0.0

    def interrupt(number: int, _: Any) -> None:
        nonlocal quiet_until
        # `timeout` and a closing terminal both send their signal twice. The second must not cut the saving short.
        if time.monotonic() >= quiet_until:
            quiet_until = time.monotonic() + _SAME_REQUEST_SECONDS
            received.append(number)
            raise KeyboardInterrupt

    defaults = (signal.SIG_DFL, signal.default_int_handler)
    with _handled([number for number in STOP_SIGNALS if signal.getsignal(number) in defaults], interrupt):
        yield


@contextmanager
def interrupts_deferred() -> Iterator[None]:
    """Holds back signals that would raise an exception, until a step that must not be left half done is over."""
    received: list[int] = []
    raising = [number for number in STOP_SIGNALS if callable(signal.getsignal(number))]
    try:
        with _handled(raising, lambda number, _: received.append(number)):
            yield
    finally:
        if received:
            signal.raise_signal(received[0])


@contextmanager
def interrupts_hidden_from_children() -> Iterator[None]:
    """A process spawned meanwhile would otherwise print a traceback if Ctrl-C met it during its imports."""
    if sys.platform == "win32":
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # Starting it later would unblock the signal.
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)
