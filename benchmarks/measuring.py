"""How a benchmark row is measured: two things, timed in turn in one run, and their ratio."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

ROUNDS = 5


class Row(NamedTuple):
    """`must` and `aim` bound the ratio to `baseline`, or in a row that has none, the value itself."""

    what: str
    value: float
    against: str = ""
    baseline: float | None = None
    must: float | None = None
    aim: float | None = None
    unit: str = "ms"

    @property
    def misses(self) -> bool:
        return self.must is not None and self.value / (self.baseline or 1) > self.must

    def cells(self, *, with_targets: bool) -> list[str]:
        cells = [self.what, f"{self.value:,.1f} {self.unit}", "", ""]
        if self.baseline is not None:
            cells[2:] = f"{self.against}: {self.baseline:,.1f} {self.unit}", f"{self.value / self.baseline:.2f}"
        if with_targets:
            unit = f" {self.unit}" * (self.baseline is None)
            must, aim = ("" if target is None else f"{target:,g}{unit}" for target in (self.must, self.aim))
            cells += must + " **missed**" * self.misses, aim
        return cells


def table_line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def table_head(*, with_targets: bool) -> str:
    columns = {"Measured": "---", "Value": "--:", "Against": "---", "Ratio": "--:"}
    columns |= {"Must": "--:", "Aim": "--:"} if with_targets else {}
    return f"{table_line(columns)}\n|{'|'.join(columns.values())}|"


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


def rows_from_fresh_process(section: Callable[[], Iterator[Row]]) -> list[Row]:
    """For settings that a process reads only once."""
    imports = f"import json, sys; sys.path.insert(0, {str(Path(__file__).parent)!r}); import {section.__module__}"
    printed = python("-c", f"{imports}; print(json.dumps(list({section.__module__}.{section.__name__}())))")
    return [Row(*fields) for fields in json.loads(printed)]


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
