"""The search from one call: which shapes it tries, and how it shrinks those that fail."""

from __future__ import annotations

import random
from collections.abc import Iterator
from dataclasses import replace

from perfmodel.studies.shapes.axes import CallFamily, Sizes, with_size
from perfmodel.studies.shapes.edges import KeyProbes, edges, extent
from perfmodel.studies.shapes.ties import untied
from perfmodel.studies.shapes.trials import Trials, input_bytes, is_clean
from perfmodel.studies.suites.cases import Entry, OperatorCase, ended
from perfmodel.studies.suites.results import CaseResult
from perfmodel.studies.suites.totals import AxisOutcome

_BASE_BYTES, _BASE_SIZES = 2**18, (256, 8)
"""While a start's inputs are larger than this, its axes are cut to these sizes."""
_PROBES, _FEW_PROBES = 120, 30
_PAIRS, _PAIR_BYTES = 16, 2**22
_MOST_KINDS_SHRUNK, _SMALLER_SIZES_TRIED, _LONGEST_SCAN = 8, 4, 16


class ShapeSearch:
    """Axes change one at a time from the **base**, which is the start or a smaller call that passes.

    Unless it `is_thorough`, it only looks for tiling keys that no other search has reached.
    """

    def __init__(self, family: CallFamily, trials: Trials, *, is_thorough: bool) -> None:
        self._family, self._trials, self._is_thorough = family, trials, is_thorough
        self._random = random.Random(trials.settings.seed)
        self._base = family.start
        self._entries: dict[Sizes, Entry | None] = {}
        self.results: dict[Sizes, CaseResult] = {}
        self._asks_golden = False

    def plan(self, reached: set[object]) -> dict[Sizes, Entry]:
        """The first cases, which can all run at once. It adds their types and keys to `reached`."""
        self._prepare()
        family, base = self._family, self._base
        probes, planned = KeyProbes(family, base, self._trials.most_bytes), list[Sizes]()
        if self._is_thorough:
            planned += [family.start, base, *probes.boundaries()]
            for at, size in enumerate(family.start):
                planned += (with_size(base, at, edge) for edge in edges(size, family.operator.device.chip.cores))
                planned.append(with_size(family.start, at, size + 1))
        types = tuple(items[0].type for items in family.first_call.inputs.values())
        for key, sizes in probes.smallest_by_key(_PROBES if self._is_thorough else _FEW_PROBES, self._random).items():
            if (types, key) not in reached:
                reached.add((types, key))
                planned += [sizes, *(with_size(sizes, at, size + 1) for at, size in enumerate(sizes))]
        return {sizes: entry for sizes in planned if (entry := self._entry(sizes))}

    def _prepare(self) -> None:
        family, trials = self._family, self._trials
        for limit in _BASE_SIZES:
            for at in sorted(range(len(self._base)), key=lambda at: -self._base[at]):
                smaller = with_size(self._base, at, limit)
                is_large = self._base[at] > limit and input_bytes(family, self._base) > _BASE_BYTES
                if is_large and trials.passes(family, smaller):
                    self._base = smaller
        self._asks_golden = trials.suits_golden(family, self._base)
        can_untie = self._is_thorough and self._asks_golden and input_bytes(family, self._base) <= _PAIR_BYTES
        if can_untie and trials.passes(family, self._base):
            self._family, self._base = untied(family, self._base, trials)

    def record(self, sizes: Sizes, result: CaseResult) -> None:
        """A made-up shape that the golden will not take breaks the operator's contract, so it proves nothing."""
        entry = self._entries[sizes]
        is_doubtful = result.is_failure and self._asks_golden and sizes != self._family.start
        if is_doubtful and isinstance(entry, OperatorCase) and (objection := self._trials.objection(entry)):
            result = ended(replace(entry.blank, seconds=result.seconds), "skipped", objection)
        self.results[sizes] = result

    def follow_up(self) -> None:
        """Combines sizes that pass by themselves, and shrinks the smallest failure of each kind."""
        passing = [[size for size in outcome.passing if size] for outcome in self.outcomes]
        varied = [at for at, sizes in enumerate(passing) if len(sizes) > 1]
        pairs = (self._random_pair(varied, passing) for _ in range(10 * _PAIRS * (len(varied) > 1)))
        for sizes in [sizes for sizes in pairs if input_bytes(self._family, sizes) <= _PAIR_BYTES][:_PAIRS]:
            self._kind_of_failure(sizes)
        smallest: dict[object, Sizes] = {}
        for sizes in sorted(self.results, key=extent):
            if kind := self._kind_of_failure(sizes):
                smallest.setdefault(kind, sizes)
        for sizes in list(smallest.values())[:_MOST_KINDS_SHRUNK]:
            for at in sorted(range(len(passing)), key=lambda at: sizes[at] not in passing[at]):
                sizes = self._shrunk(sizes, at, passing[at])

    @property
    def outcomes(self) -> Iterator[AxisOutcome]:
        if not self._is_thorough or self._base not in self.results:
            return
        for at, axis in enumerate(self._family.axes):
            tried = {
                sizes[at]: result
                for sizes, result in sorted(self.results.items())
                if sizes == with_size(self._base, at, sizes[at]) and result.status != "skipped"
            }
            passing = [size for size, result in tried.items() if is_clean(result)]
            failing = [size for size in tried if size not in passing]
            yield AxisOutcome(self.results[self._base].name, self._family.name_of(axis), failing, passing)

    def _entry(self, sizes: Sizes) -> Entry | None:
        if sizes not in self._entries:
            self._entries[sizes] = self._trials.entry(self._family, sizes)
        return self._entries[sizes]

    def _kind_of_failure(self, sizes: Sizes) -> object:
        """It runs the case unless that has been done, and gives None if the kernel does not fail."""
        if sizes not in self.results and (entry := self._entry(sizes)):
            self.record(sizes, self._trials.result(entry))
        result = self.results.get(sizes)
        return (result.status, result.causes) if result and result.status in ("wrong", "fault") else None

    def _random_pair(self, varied: list[int], passing: list[list[int]]) -> Sizes:
        sizes = self._base
        for at in self._random.sample(varied, 2):
            sizes = with_size(sizes, at, self._random.choice(passing[at]))
        return sizes

    def _shrunk(self, sizes: Sizes, at: int, passing: list[int]) -> Sizes:
        """The smallest size found for one axis that keeps the kind of failure."""
        kind, smaller = self._kind_of_failure(sizes), [size for size in passing if size < sizes[at]]

        def fails_alike(size: int) -> bool:
            return self._kind_of_failure(with_size(sizes, at, size)) == kind

        if size := next(filter(fails_alike, smaller[:_SMALLER_SIZES_TRIED]), None):
            return with_size(sizes, at, size)
        low, high = 0 if sizes[at] in passing else max(smaller, default=0), sizes[at]
        while high - low > _LONGEST_SCAN:
            middle = (low + high) // 2
            low, high = (low, middle) if fails_alike(middle) else (middle, high)
        return with_size(sizes, at, next(filter(fails_alike, range(low + 1, high)), high))
