"""The source lines that gained or lost time between the runs of two versions of an operator."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from perfmodel.api.results import Run
from perfmodel.cpp.operators.folder import OperatorFolder
from perfmodel.report.analysis.lines import START_UP, lines_of
from perfmodel.studies.suites.results import LineChange

_MOST_LINES, _LEAST_SHARE = 6, 0.005
"""A case lists so many lines, of those that moved by at least this share of its time."""
_LEAST_LIKENESS = 0.6
"""Two lines that share less of their text are not taken for one that was edited."""

_Place = tuple[str, int]


class _Cost(NamedTuple):
    us: float = 0
    calls: int = 0


def line_changes(old: Run, old_folder: OperatorFolder, new: Run, folder: OperatorFolder) -> tuple[LineChange, ...]:
    """Times are on the critical path, so the changes add up to that of the whole."""
    before, after = _costs(old), _costs(new)
    earlier = _kept_lines(before, old_folder, after, folder)
    earlier |= _alike_lines(before.keys() - earlier.values(), after.keys() - earlier.keys())
    changes = [_change(place, folder, before[earlier[place]], after[place]) for place in earlier]
    changes += (_change(place, folder, _Cost(), after[place]) for place in after.keys() - earlier.keys())
    for place in before.keys() - earlier.values():
        changes.append(_change(place, old_folder, before[place], _Cost(), " (earlier version)"))
    changes.append(_remainder("launch and start-up", changes, old, new))
    changes.sort(key=lambda each: (-abs(each.new_us - each.old_us), each.source))
    least = _LEAST_SHARE * old.task_us
    shown = [each for each in changes[:_MOST_LINES] if abs(each.new_us - each.old_us) >= least]
    rest = _remainder("all other lines", shown, old, new)
    return (*shown, rest) if shown and abs(rest.new_us - rest.old_us) >= least else tuple(shown)


def _costs(run: Run) -> dict[_Place, _Cost]:
    """Fetching the code is no one line's doing, so it is left to count as part of the launch."""
    costs, lines = defaultdict[_Place, _Cost](_Cost), lines_of(run.timeline, run.path)
    for site, spent in ((site, spent) for (site, name), spent in lines.items() if name != START_UP):
        file, _, line = site.rpartition(":")
        us, calls = costs[file, int(line)]
        costs[file, int(line)] = _Cost(us + run.device.microseconds(spent.critical), calls + spent.calls)
    return dict(costs)


def _change(place: _Place, folder: OperatorFolder, old: _Cost, new: _Cost, remark: str = "") -> LineChange:
    file = Path(place[0])
    root = next((root for root in _roots(folder) if file.is_relative_to(root)), file.parent)
    label = f"{file.relative_to(root).as_posix()}:{place[1]}{remark}"
    return LineChange(label, _text(place), old.us, new.us, old.calls, new.calls)


def _remainder(label: str, changes: Collection[LineChange], old: Run, new: Run) -> LineChange:
    old_us, new_us = sum(each.old_us for each in changes), sum(each.new_us for each in changes)
    return LineChange(label, "", old.task_us - old_us, new.task_us - new_us)


def _roots(folder: OperatorFolder) -> list[Path]:
    return [folder.path, *folder.libraries, *folder.checkouts]


def _kept_lines(
    before: Collection[_Place], old_folder: OperatorFolder, after: Collection[_Place], folder: OperatorFolder
) -> dict[_Place, _Place]:
    """For each line that a diff finds unchanged, where it was."""
    new_files, kept = {file for file, _ in after}, dict[_Place, _Place]()
    for file, line in sorted(before):
        for twin in (twin for twin in _twins(file, old_folder, folder) if twin in new_files):
            if (place := (twin, line if twin == file else _new_numbers(file, twin).get(line, -1))) in after:
                kept.setdefault(place, (file, line))
            break
    return kept


def _twins(file: str, old_folder: OperatorFolder, folder: OperatorFolder) -> Iterator[str]:
    """Where a file of the earlier version may be now. Both versions may also use the very same file."""
    for old_root in (root for root in _roots(old_folder) if Path(file).is_relative_to(root)):
        yield from (os.path.join(root, os.path.relpath(file, old_root)) for root in _roots(folder))
    yield file


def _alike_lines(before: Collection[_Place], after: Collection[_Place]) -> dict[_Place, _Place]:
    """Pairs the lines that were edited, or moved within a file or to another. Equal lines keep their order."""
    ranked = []
    for new in after:
        matcher = SequenceMatcher(None, b=_text(new), autojunk=False)
        for old in before:
            matcher.set_seq1(_text(old))
            if matcher.quick_ratio() >= _LEAST_LIKENESS and (likeness := matcher.ratio()) >= _LEAST_LIKENESS:
                ranked.append((-likeness, os.path.basename(old[0]) != os.path.basename(new[0]), new, old))
    pairs: dict[_Place, _Place] = {}
    taken: set[_Place] = set()
    for *_, new, old in sorted(ranked):
        if new not in pairs and old not in taken:
            pairs[new] = old
            taken.add(old)
    return pairs


@lru_cache(maxsize=256)
def _lines(file: str) -> list[str]:
    """A process serves one test, so a file does not change while it is remembered."""
    path = Path(file)
    return [line.strip() for line in path.read_text("utf-8-sig", "replace").split("\n")] if path.is_file() else []


def _text(place: _Place) -> str:
    file, line = place
    return "".join(_lines(file)[line - 1 : line])


@lru_cache(maxsize=256)
def _new_numbers(old_file: str, new_file: str) -> dict[int, int]:
    blocks = SequenceMatcher(None, _lines(old_file), _lines(new_file)).get_matching_blocks()
    return {start + step: new_start + step for start, new_start, count in blocks for step in range(1, count + 1)}
