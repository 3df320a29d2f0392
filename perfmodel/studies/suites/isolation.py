"""Gives each operator a process of its own, which its golden may crash, hang or bloat without harm to the others."""

from __future__ import annotations

import gc
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection, Pipe
from typing import Any

from perfmodel.engine.host_memory import hoarded_bytes
from perfmodel.engine.threads import THREADS_VARIABLE
from perfmodel.studies.parallel.local import cause_of_death
from perfmodel.studies.suites.cases import OperatorCase, SuiteSettings, ended
from perfmodel.studies.suites.results import CaseResult
from perfmodel.studies.suites.running import CaseRunner, Stage

BUILD_SECONDS = 1800
"""The time limit of a case does not cover its builds, which the first case of an operator pays for."""
MOST_HANGS = 2
"""If an operator's Python code hangs in this many cases before any has finished, the other cases are not tried."""

_IDLE_SECONDS = 20
"""A process ends when it has had no case for this long, since nothing tells a cluster's worker that a test is over."""
_SECONDS_BETWEEN_MEMORY_CHECKS = 0.05
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
"""A golden's framework brings a million objects, which the collector would walk again and again during a build."""
_START = "import sys; from perfmodel.studies.suites.isolation import serve; serve(int(sys.argv[1]))"

_of_this_thread = threading.local()


def run_isolated(settings: SuiteSettings, case: OperatorCase) -> CaseResult:
    """Consecutive cases of one operator share a process, and with it their kernels and their golden's imports."""
    process: _OperatorProcess | None = getattr(_of_this_thread, "process", None)
    if process is None or (process.settings.identity, process.folder) != (settings.identity, case.folder):
        stop_isolated()
        process = _of_this_thread.process = _OperatorProcess(settings, case)
    start = time.perf_counter()
    return replace(process.result(case), seconds=round(time.perf_counter() - start, 3))


def stop_isolated() -> None:
    if process := vars(_of_this_thread).pop("process", None):
        process.stop()


class _Hoarding(Exception):
    """The child was about to use up the machine's memory."""


class _OperatorProcess:
    """The child is started when a case needs it, and again after it has died."""

    def __init__(self, settings: SuiteSettings, case: OperatorCase) -> None:
        self.settings, self.folder = settings, case.folder
        self._child: tuple[subprocess.Popen[bytes], Connection[Any, Any]] | None = None
        self._last_used = 0.0
        self._hangs: list[str] = []
        self._has_finished_a_case = False

    def result(self, case: OperatorCase) -> CaseResult:
        if len(self._hangs) >= MOST_HANGS and not self._has_finished_a_case:
            return ended(case.blank, "error", f"{self._hangs[-1]}\nThis case was not tried, as its first ones all hung")
        if time.monotonic() - self._last_used > _IDLE_SECONDS / 2:
            self.stop()
        stage: Stage = "build"
        try:
            connection = self._connection()
            connection.send((self.settings, case))
            while self._await_message(self._seconds_for(stage)):
                if isinstance(message := connection.recv(), CaseResult):
                    self._last_used = time.monotonic()
                    self._has_finished_a_case |= stage == "golden"
                    return message
                stage = message
        except (EOFError, OSError) as error:
            cause = cause_of_death(self.stop(patience=5)) if self._child else error
            return self._lost(case, stage, f"ended the process that ran it ({cause})")
        except _Hoarding as hoarding:
            self.stop()
            return self._lost(case, stage, str(hoarding))
        except BaseException:
            self.stop()
            raise
        self.stop()
        return self._timed_out(case, stage)

    def _await_message(self, seconds: float) -> bool:
        """False if none comes in time."""
        assert self._child is not None
        (child, connection), deadline = self._child, time.monotonic() + seconds
        while not connection.poll(min(seconds, _SECONDS_BETWEEN_MEMORY_CHECKS)):
            if held := hoarded_bytes(child.pid):
                raise _Hoarding(f"was stopped at {held / 2**30:.1f} GiB, as this machine was running out of memory")
            if time.monotonic() > deadline:
                return False
        return True

    def _lost(self, case: OperatorCase, stage: Stage, how: str) -> CaseResult:
        if stage == "earlier kernel":
            return self.result(replace(case, earlier=f"its {stage} {how}"))
        return ended(case.blank, "error", f"its {stage} {how}")

    def _seconds_for(self, stage: Stage) -> float:
        """A changed kernel gets longer, so that it cannot fail by being as near the limit as its earlier version."""
        return BUILD_SECONDS if stage == "build" else self.settings.timeout * (2 if stage == "changed kernel" else 1)

    def _timed_out(self, case: OperatorCase, stage: Stage) -> CaseResult:
        limit = f"{self._seconds_for(stage):g} s" + " (--timeout)" * (stage != "build")
        reason = f"its {stage} took longer than the limit of {limit}"
        if stage == "earlier kernel":
            return self.result(replace(case, earlier=reason))
        if stage == "changed kernel":
            return ended(case.blank, "error", f"{reason}, and the earlier version finished within half of that")
        if stage == "kernel":
            # The model itself reports a kernel that never ends, so this one is only long.
            return ended(case.blank, "skipped", reason)
        self._hangs.append(reason)
        return ended(case.blank, "error", reason)

    def _connection(self) -> Connection[Any, Any]:
        if self._child is None:
            ours, theirs = Pipe()
            threads = {"OMP_NUM_THREADS": os.environ[THREADS_VARIABLE]} if THREADS_VARIABLE in os.environ else {}
            quiet = {"TF_CPP_MIN_LOG_LEVEL": "3", "TF_ENABLE_ONEDNN_OPTS": "0"}
            paths = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
            with theirs:
                child = subprocess.Popen(
                    [sys.executable, "-P", "-c", _START, str(theirs.fileno())],
                    stdin=subprocess.DEVNULL,
                    stdout=2,  # What a golden prints must stay out of the results.
                    pass_fds=[theirs.fileno()],
                    env=threads | quiet | dict(os.environ) | paths,
                    start_new_session=True,
                )
            self._child = child, ours
        return self._child[1]

    def stop(self, patience: float = 0) -> int:
        """Ends the child and whatever it has started. Returns its exit status."""
        if self._child is None:
            return 0
        (child, connection), self._child = self._child, None
        with suppress(subprocess.TimeoutExpired):
            child.wait(patience)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        connection.close()
        return child.wait()


def serve(descriptor: int) -> None:
    """The child's main function."""
    os.set_inheritable(descriptor, False)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    connection: Connection[Any, Any] = Connection(descriptor)
    requests: queue.SimpleQueue[tuple[SuiteSettings, OperatorCase]] = queue.SimpleQueue()

    def listen() -> None:
        """It also notices that the parent has gone, however that ended, while a case is still running."""
        with suppress(EOFError, OSError):
            while True:
                requests.put(connection.recv())
        os.killpg(0, signal.SIGKILL)

    def send(message: Stage | CaseResult) -> None:
        with suppress(OSError, ValueError):
            sys.stdout.flush()
        connection.send(message)

    threading.Thread(target=listen, daemon=True).start()
    runner = None
    with suppress(queue.Empty, ConnectionError):
        while True:
            settings, case = requests.get(timeout=_IDLE_SECONDS)
            runner = runner or CaseRunner(settings, send)
            send(runner.result(case))
    os.killpg(0, signal.SIGKILL)
