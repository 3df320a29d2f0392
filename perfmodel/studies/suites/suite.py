"""Runs the test cases of one operator, or of all the operators of a library."""

from __future__ import annotations

import math
import os
import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from perfmodel.api.launching import Options
from perfmodel.api.operators.goldens.files import golden_files
from perfmodel.api.operators.operator import Operator, split_type
from perfmodel.cpp.source.request import PathLike, checkouts_of
from perfmodel.cpp.toolchain import CompileError
from perfmodel.engine.checks.tolerances import Rule, tolerance_for
from perfmodel.model.device import load_device
from perfmodel.model.errors import InputError, KernelError
from perfmodel.model.whole_numbers import whole_number
from perfmodel.studies.comparison.figures import allowed_slowdown
from perfmodel.studies.parallel import TaskList, run_tasks
from perfmodel.studies.shapes.guessing import guessed_cases
from perfmodel.studies.shapes.starts import SEARCH_MIB, search_shapes
from perfmodel.studies.shapes.trials import Trials
from perfmodel.studies.suites.cases import Entry, OperatorCase, SuiteSettings, ended
from perfmodel.studies.suites.collecting import Collector, NoCases
from perfmodel.studies.suites.earlier import EarlierVersion
from perfmodel.studies.suites.isolation import run_isolated, stop_isolated
from perfmodel.studies.suites.listed import blank_result, keywords_text, listed_entries, stopped_by_host
from perfmodel.studies.suites.results import CaseResult
from perfmodel.studies.suites.totals import SuiteResults

DEFAULT_MAX_MIB = 256
DEFAULT_TIMEOUT = 60
_LONGEST_TIMEOUT = 1_000_000


def run_tests(
    folder: PathLike,
    *,
    sources: Sequence[PathLike] | PathLike = (),
    table: Sequence[PathLike] | PathLike = (),
    golden: PathLike | None = None,
    operators: Sequence[str] | str = (),
    cases: Sequence[str] | str = (),
    skip: Sequence[str] | str = (),
    per_operator: int | None = None,
    max_mib: float | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    rule: Rule | None = None,
    seed: int = 0,
    shapes: Sequence[Mapping[str, Any]] | Mapping[str, Any] = (),
    against: PathLike | None = None,
    max_slowdown: float | None = None,
    search: bool = False,
    executor: Any = None,
    workers: int | None = None,
    **options: Any,
) -> SuiteResults:
    """What `perfmodel test` does; see `docs/operator-tests.md`. After an interruption, it returns what has finished.

    `operators`, `cases` and `skip` are names, in which `*` stands for any text. `shapes` replace the tables: each is
    the keywords of `run` for one case. `max_mib` has a default for tables and for a search, and none for `shapes`.
    `options` are those of `launch`.
    """
    if "data" in options:
        raise InputError("a test always computes the outputs, so it does not take data")
    if rule is not None:
        tolerance_for(rule, "f32")
    if golden is not None:
        golden_files(golden)
    settings = SuiteSettings(
        identity=uuid.uuid4().hex,
        sources=tuple(map(_absolute, checkouts_of(sources))),
        options=Options.of(options),
        device=load_device(options["device"]) if "device" in options else None,
        golden=None if golden is None else _absolute(golden),
        rule=rule,
        seed=whole_number("seed", seed, 0),
        timeout=min(_positive("timeout", timeout), _LONGEST_TIMEOUT),
        max_slowdown=None if max_slowdown is None else allowed_slowdown(max_slowdown),
    )
    if against is None and max_slowdown is not None:
        raise InputError("max_slowdown needs the earlier version to compare with: give its folder with --against")
    listed = _listed(shapes)
    root, operator_type = split_type(os.fspath(folder)) if listed or search else (Path(folder), None)
    limit = None if max_mib is None else _positive("max_mib", max_mib)
    collector = Collector(
        root=_absolute(root),
        device=settings.device,
        tables=list(map(_absolute, _as_list(table))),
        operators=_as_list(operators),
        cases=_as_list(cases),
        skip=_as_list(skip),
        per_operator=None if per_operator is None else whole_number("per_operator", per_operator, 1),
        max_mib=limit or DEFAULT_MAX_MIB,
        old_root=None if against is None else _absolute(split_type(os.fspath(against))[0]),
    )
    if listed and (collector.tables or collector.cases):
        raise InputError("listed shapes take the place of a table, so they cannot go with --table or --case")
    earlier = EarlierVersion(collector.root, collector.old_root, settings.sources) if collector.old_root else None
    test = _Test(settings, collector, earlier, executor, workers)
    if listed or search:
        return test.of_one_operator(operator_type, listed, limit, search=search)
    entries, without_cases = collector.collect()
    return SuiteResults.of(test.run(test.with_earlier(entries)), without_cases)


@dataclass(frozen=True)
class _Test:
    settings: SuiteSettings
    collector: Collector
    earlier: EarlierVersion | None
    executor: Any
    workers: int | None

    def with_earlier(self, entries: Sequence[Entry]) -> list[Entry]:
        if (earlier := self.earlier) is None:
            return list(entries)
        return [
            replace(each, earlier=earlier.of(each.folder)) if type(each) is OperatorCase else each for each in entries
        ]

    def run(self, entries: Sequence[Entry]) -> list[CaseResult | None]:
        """Gives None for a case that an interruption left unfinished."""
        results = {at: entry for at, entry in enumerate(entries) if isinstance(entry, CaseResult)}
        to_run = {at: entry for at, entry in enumerate(entries) if isinstance(entry, OperatorCase)}
        results |= _run_all(self.settings, to_run, self.executor, self.workers)
        return list(map(results.get, range(len(entries))))

    def of_one_operator(
        self, operator_type: str | None, listed: Sequence[Mapping[str, Any]], max_mib: float | None, *, search: bool
    ) -> SuiteResults:
        """Its host code is built here too, since it must complete the calls that no table gives."""
        folder, settings = self.collector.only_folder(), self.settings
        try:
            operator = Operator(
                f"{folder}:{operator_type}" if operator_type else folder, settings.sources, settings.device
            )
        except (CompileError, KernelError) as error:
            names = list(map(keywords_text, listed)) or ["search"]
            return SuiteResults([stopped_by_host(blank_result(folder, name), error) for name in names], ())
        entries = self.with_earlier(listed_entries(operator, listed, max_mib or math.inf))
        if not search:
            return SuiteResults.of(self.run(entries))
        trials = Trials(settings, (max_mib or SEARCH_MIB) * 2**20)
        try:
            starts = entries or self.with_earlier(self._own_or_guessed(operator, trials))
            return search_shapes(operator, starts, self.run, trials, are_listed=bool(listed))
        finally:
            stop_isolated()

    def _own_or_guessed(self, operator: Operator, trials: Trials) -> Sequence[Entry]:
        try:
            return replace(self.collector, max_mib=DEFAULT_MAX_MIB).collect()[0]
        except NoCases:
            if self.collector.tables:
                raise
            return guessed_cases(operator, trials)


def _listed(shapes: Any) -> list[Mapping[str, Any]]:
    listed = list(shapes) if isinstance(shapes, Iterable) and not isinstance(shapes, Mapping) else [shapes]
    if not all(isinstance(each, Mapping) for each in listed):
        raise InputError(f"shapes is a dict such as {{'x': 'f32:8x64'}}, or a list of them, and not {shapes!r:.80}")
    return listed


def _run_all(
    settings: SuiteSettings, cases: dict[int, OperatorCase], executor: Any, workers: int | None
) -> dict[int, CaseResult]:
    """Cases that stand side by side tend to go to one worker, so those that may share a kernel are put together."""
    order = sorted(cases, key=lambda at: _kernel_order(cases[at]))
    tasks: TaskList[CaseResult | str] = TaskList(
        partial(run_isolated, settings), [cases[at] for at in order], crashed=str, name="test", unit="case"
    )
    try:
        stop_isolated()  # Workers that are forked must not inherit the process of a search's earlier steps.
        finished = run_tasks(tasks, executor, workers)
    finally:
        stop_isolated()
    return {
        order[at]: ended(cases[order[at]].blank, "error", result) if isinstance(result, str) else result
        for at, result in finished.items()
    }


def _kernel_order(case: OperatorCase) -> tuple[Any, ...]:
    types = [[tensor.type.name for tensor in place[:1]] for place in (*case.call.inputs, *case.call.outputs)]
    return case.folder, case.operator_type, types, case.call.nbytes


def _absolute(path: PathLike) -> Path:
    return Path(os.path.abspath(os.path.expanduser(path)))


def _as_list(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | os.PathLike) else list(given or ())


def _positive(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value <= math.inf:
        raise InputError(f"{name} must be a number above zero, not {value!r}")
    return value
