"""Tries the edges of each axis and each tiling key, and then shrinks what failed."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from perfmodel.cpp.host.program import ShapesRefused
from perfmodel.model.errors import InputError, KernelError
from perfmodel.studies.shapes.axes import Axes, Sizes, with_size
from perfmodel.studies.suites.cases import Entry, OperatorCase, ended
from perfmodel.studies.suites.listed import blank_result, entry_of, stopped_by_host
from perfmodel.studies.suites.results import CaseResult
from perfmodel.studies.suites.totals import AxisOutcome

RunEntries = Callable[[Sequence[Entry]], Sequence[CaseResult | None]]
"""Gives None for a case that an interruption left unfinished."""

_KEY_PROBES, _LARGEST_PROBE = 200, 2**20
_SHRINKING_ROUNDS, _MOST_KINDS_SHRUNK, _SIZES_IN_A_ROUND = 3, 5, 8


class ShapeSearch:
    def __init__(self, axes: Axes, run: RunEntries, max_mib: float, seed: int) -> None:
        self._axes, self._run, self._max_mib, self._random = axes, run, max_mib, random.Random(seed)
        self._results: dict[Sizes, CaseResult] = {}
        self.unfinished = 0

    def run(self) -> None:
        axes = self._axes
        edges = [with_size(axes.start, axis, size) for axis in range(len(axes.start)) for size in axes.edges(axis)]
        self._try([axes.start, *edges, *self._for_other_keys()])
        for _ in range(_SHRINKING_ROUNDS):
            self._try(smaller for sizes in self._smallest_failures() for smaller in self._smaller(sizes))

    @property
    def cases(self) -> list[CaseResult]:
        """The smallest first."""
        return [self._results[sizes] for sizes in sorted(self._results, key=_extent)]

    @property
    def outcomes(self) -> Iterator[AxisOutcome]:
        axes = self._axes
        for axis, name in enumerate(axes.names):
            tried = {size: self._results.get(with_size(axes.start, axis, size)) for size in axes.edges(axis)}
            ran = {size: case.is_failure for size, case in tried.items() if case and case.status != "skipped"}
            start = self._results[axes.start].name if axes.start in self._results else ""
            yield AxisOutcome(start, name, [size for size in ran if ran[size]], [size for size in ran if not ran[size]])

    def _try(self, candidates: Iterable[Sizes]) -> None:
        untried = [sizes for sizes in dict.fromkeys(candidates) if sizes not in self._results]
        if self.unfinished or not untried:
            return
        for sizes, result in zip(untried, self._run(list(map(self._entry, untried))), strict=True):
            if result is None:
                self.unfinished += 1
            else:
                self._results[sizes] = result if sizes == self._axes.start else _unless_declined(result)

    def _entry(self, sizes: Sizes) -> Entry:
        operator = self._axes.operator
        words = (f"{name} = {size}" for name, size in zip(self._axes.names, sizes, strict=True))
        blank = blank_result(operator, ", ".join(words))
        try:
            return entry_of(operator, self._axes.call(sizes), self._max_mib)
        except (ShapesRefused, KernelError) as error:
            return stopped_by_host(blank, error)
        except InputError as error:
            return ended(blank, "refused", str(error))

    def _for_other_keys(self) -> Iterator[Sizes]:
        """Only the tiling runs for a probe, so many can be tried. The smallest one for each key is kept."""
        start, smallest = self._axes.start, dict[int, Sizes]()
        probes = [start, *(self._probe() for _ in range(_KEY_PROBES * bool(start)))]
        for sizes in sorted(dict.fromkeys(probes), key=lambda sizes: (sizes != start, _extent(sizes))):
            with suppress(InputError, KernelError):
                call = self._axes.call(sizes)
                if isinstance(entry_of(self._axes.operator, call, self._max_mib), OperatorCase):
                    smallest.setdefault(self._axes.operator.tiling(call).key, sizes)
        for sizes in (sizes for sizes in smallest.values() if sizes != start):
            yield sizes
            yield from (with_size(sizes, axis, size + 1) for axis, size in enumerate(sizes) if size != start[axis])

    def _probe(self) -> Sizes:
        """One or two axes change, to sizes that are whole powers of two as often as not."""
        sizes = self._axes.start
        for axis in self._random.choices(range(len(sizes)), k=2):
            exponent = self._random.uniform(0, math.log2(_LARGEST_PROBE))
            sizes = with_size(sizes, axis, round(2 ** self._random.choice([exponent, round(exponent)])))
        return sizes

    def _smallest_failures(self) -> list[Sizes]:
        kinds: dict[object, Sizes] = {}
        for sizes in sorted(self._results, key=_extent):
            if (case := self._results[sizes]).is_failure:
                kinds.setdefault((case.status, case.causes), sizes)
        return list(kinds.values())[:_MOST_KINDS_SHRUNK]

    def _smaller(self, sizes: Sizes) -> Iterator[Sizes]:
        """An axis shrinks only to sizes that pass by themselves, so that the failure stays the same one."""
        for axis, outcome in enumerate(self.outcomes):
            passing = [size for size in outcome.passing if 0 < size < sizes[axis]]
            yield from (with_size(sizes, axis, size) for size in passing[:_SIZES_IN_A_ROUND])


def _extent(sizes: Sizes) -> tuple[int, Sizes]:
    return math.prod(size or 1 for size in sizes), sizes


def _unless_declined(result: CaseResult) -> CaseResult:
    """An operator may refuse a shape that was made up, and so may its golden."""
    is_of_golden = result.task_us is not None or (result.reason or "").startswith("its input function")
    is_declined = result.status == "refused" or result.status == "error" and is_of_golden
    return replace(result, status="skipped") if is_declined else result
