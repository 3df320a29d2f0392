"""The same case on an earlier version of the operator, and the source lines that gained or lost time since."""

from __future__ import annotations

import difflib
import os
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from perfmodel.api.launching import Options
from perfmodel.api.operators.goldens.comparison import FinishedCall
from perfmodel.api.operators.operator import Operator
from perfmodel.api.operators.running import run_call
from perfmodel.api.results import Run
from perfmodel.cpp.operators.calls import OperatorCall
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import Finding
from perfmodel.report.analysis.lines import lines_of
from perfmodel.studies.suites.results import CaseResult, LineChange

_MOST_LINES, _LEAST_SHARE = 6, 0.005
"""A case lists so many lines, of those that moved by at least this share of its time."""


@dataclass(frozen=True)
class Baseline:
    operator: Operator
    run: Run
    outputs: dict[str, Array]
    """As a golden would give them."""

    @classmethod
    def of(cls, operator: Operator, call: OperatorCall, options: Options) -> Baseline:
        """The time of a faulty version still counts, since the change may be its repair."""
        outputs: dict[str, Array] = {}

        def keep_outputs(finished: FinishedCall, _: object) -> list[Finding]:
            outputs.update(finished.actual())
            return []

        known = [each.name for each in operator.definition.attributes]
        attributes = {name: value for name, value in call.attributes.items() if name in known}
        absent = {each.name: None for each in operator.definition.outputs if each.presence == "optional"}
        own = replace(operator.call(call.inputs, attributes, absent | dict(call.outputs)), in_place=call.in_place)
        return cls(operator, run_call(operator, own, replace(options, keep_going=True), keep_outputs), outputs)

    def beside(self, result: CaseResult, operator: Operator, run: Run, max_slowdown: float | None) -> CaseResult:
        slowdown = 100 * (run.task_us / self.run.task_us - 1)
        return replace(
            result,
            old_task_us=self.run.task_us,
            slowdown=slowdown,
            too_slow=max_slowdown is not None and slowdown > max_slowdown,
            lines=self._line_changes(operator.folder.path, run),
        )

    def _line_changes(self, folder: Path, run: Run) -> tuple[LineChange, ...]:
        """Times are on the critical path, so the changes add up to that of the whole."""
        new, old = _time_by_line(run), defaultdict[tuple[str, int], float](float)
        for (file, line), time in _time_by_line(self.run).items():
            twin = os.path.normpath(folder / os.path.relpath(file, self.operator.folder.path))
            twin = twin if any(twin == other for other, _ in new) else file
            old[(twin, moved) if (moved := _new_numbers(file, twin).get(line)) else (file, line)] += time
        changes = [
            LineChange(self._label(*place, folder), _text(*place), old[place], new[place]) for place in {*old, *new}
        ]
        changes.append(LineChange("launch", "", self.run.task_us - sum(old.values()), run.task_us - sum(new.values())))
        least = _LEAST_SHARE * self.run.task_us
        moved_lines = [each for each in changes if abs(each.new_us - each.old_us) >= least]
        return tuple(sorted(moved_lines, key=lambda each: (-abs(each.new_us - each.old_us), each.source))[:_MOST_LINES])

    def _label(self, file: str, line: int, folder: Path) -> str:
        for root, version in (folder, ""), (self.operator.folder.path, " (removed)"):
            if Path(file).is_relative_to(root):
                return f"{Path(file).relative_to(root).as_posix()}:{line}{version}"
        return f"{os.path.basename(file)}:{line}"


def _time_by_line(run: Run) -> defaultdict[tuple[str, int], float]:
    times = defaultdict[tuple[str, int], float](float)
    for (site, _), spent in lines_of(run.timeline, run.path).items():
        file, _, line = site.rpartition(":")
        times[file, int(line)] += run.device.microseconds(spent.critical)
    return times


@lru_cache(maxsize=256)
def _lines(file: str) -> list[str]:
    path = Path(file)
    return [line.strip() for line in path.read_text("utf-8-sig", "replace").split("\n")] if path.is_file() else []


def _text(file: str, line: int) -> str:
    return "".join(_lines(file)[line - 1 : line])


@lru_cache(maxsize=256)
def _new_numbers(old_file: str, new_file: str) -> dict[int, int]:
    """Where each line is now, if it was kept or edited in its place."""
    numbers: dict[int, int] = {}
    matcher = difflib.SequenceMatcher(None, _lines(old_file), _lines(new_file))
    for _, start, end, new_start, new_end in matcher.get_opcodes():
        if end - start == new_end - new_start:
            numbers.update(zip(range(start + 1, end + 1), range(new_start + 1, new_end + 1), strict=True))
    return numbers
