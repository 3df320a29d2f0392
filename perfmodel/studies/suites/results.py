"""What came of one test case."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Literal, get_args

from perfmodel.cpp.toolchain import CompileError

Status = Literal["passed", "wrong", "fault", "refused", "unsupported", "skipped", "error"]
STATUSES: tuple[Status, ...] = get_args(Status)

NO_CUBE = "the cube unit is not modelled"

_CUBE_NAME = re.compile(r"error: .*\b(Mmad|Fixpipe|LoadData|[mM]atmul|REGIST_MATMUL_OBJ|TCubeTiling)")
_PARTICULARS = (
    (r" \(at [^()]*\)$|^cores? [-\d, .]+: ", ""),
    (r" \(\w+=\w+:[^()]*\):?$", ""),
    (r"(?<![\w.])/[^\s:'\"()]+(:\d+)*:?", "FILE"),
    (r"\b\w+=\w+:[\dx]*\S*", ""),
    (r"(?<![\w.])-?\d[\d,]*(\.\d+)?(e[-+]?\d+)?\b", "N"),
    (r"\s+", " "),
)


def needs_cube(error: Exception) -> bool:
    """Whether a build failed over a name of the cube unit's, which the headers do not declare."""
    return isinstance(error, CompileError) and bool(_CUBE_NAME.search(error.output))


def cause_of(reason: str) -> str:
    """A reason without the places, shapes and numbers that tell one case from another."""
    lines = reason.splitlines() or [""]
    cause = next(
        (line.partition("error: ")[2] for line in lines if re.search(r":\d+: (fatal )?error: ", line)), lines[0]
    )
    for pattern, replacement in _PARTICULARS:
        cause = re.sub(pattern, replacement, cause)
    return cause.strip()[:200]


@dataclass(frozen=True)
class LineChange:
    """A source line's time on the critical path, before and after a change."""

    source: str
    text: str
    old_us: float
    new_us: float
    old_calls: int = 0
    new_calls: int = 0
    """The calls that the line made, on all cores together."""


@dataclass(frozen=True, kw_only=True)
class CaseResult:
    operator: str
    """The name of its folder."""
    name: str
    status: Status = "error"
    reason: str | None = None
    """None if it passed."""
    task_us: float | None = None
    """None unless the kernel ran to its end."""
    causes: tuple[str, ...] = ()
    """What stopped it, in words that are the same for all the cases that one thing stops."""
    warnings: tuple[str, ...] = ()
    folder: str
    """Its operator's path from the folder that was tested."""
    table: str
    line: int
    seconds: float = 0
    """How long the case took on this machine, with any build that it waited for."""
    tiling_key: int | None = None
    old_task_us: float | None = None
    old_reason: str | None = None
    """Against an earlier version: its time, or why it has none."""
    slowdown: float | None = None
    """In per cent."""
    too_slow: bool = False
    lines: tuple[LineChange, ...] = ()

    @property
    def is_failure(self) -> bool:
        return self.status not in ("passed", "skipped")

    def with_warnings(self, *kinds: str) -> CaseResult:
        return replace(self, warnings=(*self.warnings, *kinds))
