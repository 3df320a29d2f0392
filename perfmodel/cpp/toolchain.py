"""Runs compilers within limits of time and memory. The `ziglang` package supplies clang."""

from __future__ import annotations

import contextlib
import os
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from perfmodel.model.errors import InputError

Argument = str | os.PathLike[str]

VERSION = "ziglang 0.14.1"
"""The pinned compiler, for the keys of cached results."""

_SEARCH_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS")
"""These would change what a compiler reads without changing its command, and so without the cache knowing."""
_SECONDS_BETWEEN_LOOKS = 0.2
_MOST_LINES_SHOWN, _WIDEST_LINE_SHOWN = 40, 400


@dataclass(frozen=True, kw_only=True)
class CompilerLimits:
    """What one run of a compiler may use. The time is processor time, so a busy machine does not reach it sooner."""

    seconds: float = 60
    gibibytes: float = 4

    @property
    def seconds_waited(self) -> float:
        """Ends a compiler that is blocked, such as one that reads from a pipe."""
        return 20 * self.seconds


DEFAULT_LIMITS = CompilerLimits()


class CompileError(InputError):
    """The compiler refused the source. The message has the start of `output`, which is all that it printed."""

    def __init__(self, message: str, output: str = "") -> None:
        super().__init__(message)
        self.output = output


@cache
def zig_folder() -> Path:
    """Holds the `zig` program, and under `lib` the standard headers."""
    package = find_spec("ziglang")
    if package is None or package.origin is None:
        raise InputError(f"compiling C++ needs a package that is missing: pip install {VERSION.replace(' ', '==')}")
    return Path(package.origin).parent


def zig(tool: str) -> list[Argument]:
    """The start of a command. The tool `clang` is the bare compiler, and `c++` adds headers, libraries and a linker."""
    return [zig_folder() / "zig", tool]


def run_compiler(
    command: Sequence[Argument],
    subject: Argument,
    limits: CompilerLimits = DEFAULT_LIMITS,
    cwd: Path | None = None,
    variables: Mapping[str, str] | None = None,
) -> str:
    """Runs any compiler to its end and returns what it printed. `subject` names the source in messages.

    `variables` are added to its environment.
    """
    environment = {name: value for name, value in os.environ.items() if name not in _SEARCH_VARIABLES}
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        env=environment | {"LC_ALL": "C", **(variables or {})},
        cwd=cwd,
    ) as process:
        try:
            output = _wait_for(process, subject, limits)
        except BaseException:
            _kill(process)
            raise
    if process.returncode:
        raise refusal(subject, output or f"the compiler ended with status {process.returncode}")
    return output


def refusal(subject: Argument, output: str) -> CompileError:
    return CompileError(f"{subject} does not compile:\n{_shortened(output)}", output)


def _wait_for(process: subprocess.Popen[str], subject: Argument, limits: CompilerLimits) -> str:
    start = time.monotonic()
    while True:
        with contextlib.suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=_SECONDS_BETWEEN_LOOKS)[0]
        seconds, size = _usage(process.pid)
        if seconds > limits.seconds or time.monotonic() - start > limits.seconds_waited:
            raise InputError(f"compiling {subject} passes the limit of {limits.seconds:g} s of processor time")
        if size > limits.gibibytes * 2**30:
            raise InputError(f"compiling {subject} passes the limit of {limits.gibibytes:g} GiB of memory")


def _usage(pid: int) -> tuple[float, int]:
    """The processor seconds and the resident bytes of a process together with those that it started."""
    import psutil

    seconds, size = 0.0, 0
    with contextlib.suppress(psutil.Error):
        parent = psutil.Process(pid)
        for member in (parent, *parent.children(recursive=True)):
            times = member.cpu_times()
            seconds += times.user + times.system + times.children_user + times.children_system
            size += member.memory_info().rss
    return seconds, size


def _kill(process: subprocess.Popen[str]) -> None:
    import psutil

    with contextlib.suppress(psutil.Error):
        for child in psutil.Process(process.pid).children(recursive=True):
            child.kill()
    process.kill()


def _shortened(output: str) -> str:
    lines = [line[:_WIDEST_LINE_SHOWN] for line in output.strip().splitlines()]
    more = [f"... and {len(lines) - _MOST_LINES_SHOWN:,} more lines"] if len(lines) > _MOST_LINES_SHOWN else []
    return "\n".join(lines[:_MOST_LINES_SHOWN] + more)
