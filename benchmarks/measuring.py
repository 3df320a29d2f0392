"""How a benchmark row is measured: two things, timed in turn in one run, and their ratio."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

ROUNDS = 5


class Row(NamedTuple):
    what: str
    value: float
    against: str
    baseline: float
    must: float | None = None
    aim: float | None = None
    unit: str = "ms"

    @property
    def misses(self) -> bool:
        return self.must is not None and self.value / self.baseline > self.must

    def __str__(self) -> str:
        targets = " | ".join("" if target is None else f"{target:g}" for target in (self.must, self.aim))
        ratio = f"{self.value / self.baseline:.2f}" + " **missed**" * self.misses
        measured = f"{self.value:,.1f} {self.unit} | {self.against}: {self.baseline:,.1f} {self.unit}"
        return f"| {self.what} | {measured} | {ratio} | {targets} |"


HEADER = "| Measured | Value | Against | Ratio | Must | Aim |\n|---|--:|---|--:|--:|--:|"


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1e3


def versus(
    what: str,
    work: Callable[[], object],
    against: str,
    baseline: Callable[[], object],
    must: float | None = None,
    aim: float | None = None,
    rounds: int = ROUNDS,
) -> Row:
    """The best of several rounds each, after one to warm up. They take turns, so that noise hits both."""
    times = [(milliseconds(work), milliseconds(baseline)) for _ in range(rounds + 1)][1:]
    ours, theirs = map(min, zip(*times, strict=True))
    return Row(what, ours, against, theirs, must, aim)


def python(*arguments: str) -> str:
    return subprocess.run([sys.executable, *arguments], check=True, capture_output=True, text=True).stdout


def in_fresh_process(setup: str, work: str) -> float:
    """Milliseconds, with nothing cached."""
    clock = "time.perf_counter()"
    code = f"import time, perfmodel as pm\n{setup}\nstart = {clock}\n{work}\nprint({clock} - start)"
    return 1e3 * float(python("-c", code))


def command(words: str) -> Callable[[], str]:
    return lambda: python("-m", "perfmodel", *words.split())


def peak_mib(code: str) -> float:
    """The peak resident memory of a fresh process that runs `code`."""
    report = "print(next(line for line in open('/proc/self/status') if 'VmHWM' in line).split()[1])"
    return int(python("-c", f"import perfmodel as pm\n{code}\n{report}").split()[-1]) / 1024


@contextmanager
def environment(**values: str) -> Iterator[None]:
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            del os.environ[name]
