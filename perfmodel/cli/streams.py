"""Standard output and error that cannot stop a command.

A reader may leave, as `head` does, or a disk may fill up. The command still has to save its files and to end with
the status that the kernel deserves.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO


class GuardedStream:
    """After a write has failed, it drops all further text."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.is_used = False
        self.loss: str | None = None
        """Why text was lost, unless the reason is that its reader wanted no more."""

    def write(self, text: str) -> int:
        self.is_used = True
        encoding = self._stream.encoding or "utf-8"
        with self._failure_noted():
            self._stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        return len(text)

    def flush(self) -> None:
        with self._failure_noted():
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    @contextmanager
    def _failure_noted(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if not isinstance(error, ConnectionError):
                self.loss = error.strerror or str(error)
            # Python flushes the stream again as it exits, and would then replace the exit status with 120.
            with suppress(OSError), open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())


@contextmanager
def guarded_streams() -> Iterator[GuardedStream]:
    """Replaces both streams, and gives standard output."""
    with ExitStack() as stack:
        # A stream is None if the process was started with it closed.
        output, errors = (
            GuardedStream(stream or stack.enter_context(open(os.devnull, "w"))) for stream in (sys.stdout, sys.stderr)
        )
        stack.callback(output.flush)
        stack.callback(errors.flush)
        with redirect_stdout(output), redirect_stderr(errors):
            yield output
