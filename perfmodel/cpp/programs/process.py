"""Runs a built program as a child process, within limits, and carries its requests to the device runtime."""

from __future__ import annotations

import codecs
import json
import os
import selectors
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from perfmodel.cpp.host.crashes import crash_finding
from perfmodel.cpp.operators.architectures import platform_figures
from perfmodel.model.device import Device
from perfmodel.model.errors import Finding, InputError, fault

MOST_MEMORY = 32 << 30
"""Of address space. It stops a runaway, and leaves room for the scripts that a program starts."""
MOST_OUTPUT = 32 << 20
WAITING_FACTOR = 2
"""A program that only waits is given this many times its limit of processor time."""
_MOST_EXTENSIONS = 10
"""On a crowded machine, a program that is at work needs longer to use up its processor time."""
_SECONDS_BETWEEN_LOOKS = 0.2


class ProgramProcess:
    """`runtime/requests.cpp` is the other end. `on_output` gets what it prints, on either stream."""

    def __init__(self, executable: Path, seconds: int, on_output: Callable[[str], object]) -> None:
        self._executable, self._seconds, self._on_output = executable, seconds, on_output
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self._last_words: dict[str, list[Any]] = defaultdict(list)
        self._printed, self._is_waiting_too_long = 0, False

    @contextmanager
    def started(
        self, arguments: Sequence[str], folder: Path, beside: Mapping[str, Path], device: Device, memory_file: int
    ) -> Iterator[None]:
        """It runs in `folder`. `beside` are the files that its build would put next to it."""
        with ExitStack() as stack:
            program = self._copied(stack, folder, beside)
            (self._requests, replies), (answers, self._answers), (self._output, printed) = (os.pipe() for _ in range(3))
            for file in (self._requests, self._answers, self._output):
                stack.callback(os.close, file)
            os.set_blocking(self._output, False)
            files = {"REPLY_FILE": replies, "ANSWER_FILE": answers, "MEMORY_FILE": memory_file}
            try:
                self._child = subprocess.Popen(
                    [program, *arguments],
                    stdout=printed,
                    stderr=printed,
                    cwd=folder,
                    pass_fds=list(files.values()),
                    env=self._environment(device, files),
                    start_new_session=True,
                )
            except OSError as error:
                raise InputError(f"cannot start the program: {error.strerror}: {error.filename}") from None
            finally:
                for file in (replies, answers, printed):
                    os.close(file)
            stack.callback(self._end)
            yield

    def _copied(self, stack: ExitStack, folder: Path, beside: Mapping[str, Path]) -> str:
        """Programs read and write files beside themselves, so the one in the cache is never run where it is.

        One that looks up its own path expects its data there, unless its build brings a script to make them.
        """
        if not beside and b"/proc/self/exe" in self._executable.read_bytes() and os.access(folder, os.W_OK):
            program = os.path.abspath(folder / f".perfmodel-{os.urandom(6).hex()}")
            stack.callback(Path(program).unlink, missing_ok=True)
            return shutil.copy(self._executable, program)
        home = stack.enter_context(tempfile.TemporaryDirectory(prefix="perfmodel-", ignore_cleanup_errors=True))
        for name, file in beside.items():
            Path(home, name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, Path(home, name))
        return shutil.copy(self._executable, home)

    def _environment(self, device: Device, files: dict[str, int]) -> dict[str, str]:
        rows = ((section, *row) for section, table in platform_figures(device).items() for row in table.items())
        settings = {"MOST_SECONDS": self._seconds, "MOST_MEMORY": MOST_MEMORY, **files}
        ours = {f"PERFMODEL_{name}": str(value) for name, value in settings.items()}
        # Programs run `python3` to make their data, and ours is known to have NumPy.
        path = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
        return os.environ | ours | {"PATH": path, "PERFMODEL_FIGURES": " ".join(str(w) for row in rows for w in row)}

    def _end(self) -> None:
        """Ends whatever the program started, too."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._child.pid, signal.SIGKILL)
        self._child.wait()

    def requests(self) -> Iterator[list[Any]]:
        """Each request, until the program ends. It waits for `answer`, and that time does not count against it."""
        unfinished, seconds_left, extensions = b"", float(WAITING_FACTOR * self._seconds), _MOST_EXTENSIONS
        with selectors.DefaultSelector() as selector:
            for file in (self._requests, self._output):
                selector.register(file, selectors.EVENT_READ)
            while True:
                has_ended, start = self._child.poll() is not None, time.monotonic()
                patience = 0 if has_ended else _SECONDS_BETWEEN_LOOKS if selector.get_map() else 0.001
                ready = [key.fd for key, _ in selector.select(patience)]
                seconds_left -= min(time.monotonic() - start, 2 * _SECONDS_BETWEEN_LOOKS)  # We may have been suspended.
                if not self._pass_on_output() and self._output in selector.get_map():
                    selector.unregister(self._output)
                if self._requests not in ready and has_ended:
                    return
                if seconds_left < 0 and extensions and self._is_busy():
                    seconds_left, extensions = self._seconds, extensions - 1
                elif seconds_left < 0:
                    # The first signal makes it say where it is.
                    self._child.send_signal(signal.SIGKILL if self._is_waiting_too_long else signal.SIGXCPU)
                    self._is_waiting_too_long, seconds_left, extensions = True, 5, 0
                if self._requests in ready:
                    if not (received := os.read(self._requests, 1 << 16)):
                        selector.unregister(self._requests)
                    *lines, unfinished = (unfinished + received).split(b"\n")
                    for name, value in (item for line in lines for item in json.loads(line).items()):
                        if name == "request":
                            yield value
                        elif name == "error":
                            self._on_output(f"{value}\n")
                        else:
                            self._last_words[name].append(value)

    def _is_busy(self) -> bool:
        import psutil

        with suppress(psutil.Error):
            child = psutil.Process(self._child.pid)
            return any(each.status() == psutil.STATUS_RUNNING for each in (child, *child.children(recursive=True)))
        return True

    def _pass_on_output(self) -> bool:
        """Returns whether more can come."""
        with suppress(BlockingIOError):
            while received := os.read(self._output, 1 << 16):
                self._printed += len(received)
                if self._printed > MOST_OUTPUT:
                    raise fault("host_hang", f"the program has printed more than the limit of {MOST_OUTPUT >> 20} MiB")
                self._on_output(self._decode(received))
            return False
        return True

    def answer(self, status: int, value: int) -> None:
        with suppress(BrokenPipeError):
            os.write(self._answers, struct.pack("=qQ", status, value))

    @property
    def exit_status(self) -> int:
        """Once it has ended. As in a shell, it is 128 plus the number of any signal that ended it."""
        number = self._signal
        return 128 + number if number else self._child.returncode

    @property
    def _signal(self) -> int:
        return int(next(iter(self._last_words["signal"]), max(-self._child.returncode, 0)))

    @property
    def bad_addresses(self) -> list[int]:
        """If it used a bad pointer: the words of which one was that pointer."""
        return self._last_words["address"]

    def crash(self) -> Finding | None:
        if not self._signal:
            return None
        exception, frames = next(iter(self._last_words["exception"]), None), self._last_words["frame"]
        finding = crash_finding("the program", self._executable, self._signal, exception, frames, self._seconds)
        if self._is_waiting_too_long:
            message = f"the program has not ended after {WAITING_FACTOR * self._seconds} s, apart from its launches"
            finding = replace(finding, kind="host_hang", message=message)
        advice = "; --time-limit (time_limit in Python) allows more" * (finding.kind == "host_hang")
        return replace(finding, message=finding.message + advice)
